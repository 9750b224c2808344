#!/usr/bin/env bash
# Usage: neiberg_gmms.sh [OPTIONS] TRIAL...
# In an experiment folder, train the system of Neiberg, Elenius and Laskowski (2006) on the features
# of neiberg_features.sh. A TRIAL is a fold, which is also tested, or `final`.
set -euo pipefail
steps=$(dirname "$0")/../../steps
. "$steps/../cmd.sh"

num_gauss=512  # Gaussians for the cepstral streams
pitch_gauss=64  # Gaussians for pitch
num_iters=10  # Passes of EM
split_em=auto  # auto|true|false: split each pass of EM into jobs; auto does from 500 MB of features
seed=0  # The seed of the root GMMs
. "$steps/parse_options.sh"
. "$steps/jobs.sh"
. "$steps/lists.sh"
(($# > 0)) || die "name a trial. See --help."

streams=(mfcc low25 pitch)

# A root GMM, one GMM a class adapted from it, and their scores.
for stream in "${streams[@]}"; do
  feats=feats/$stream.scp
  if [[ $stream == pitch ]]; then size=$pitch_gauss; else size=$num_gauss; fi
  for trial in "$@"; do
    dir=$trial/$stream
    job
    step train-ubm --num-gauss "$size" --num-iters "$num_iters" --seed "$seed" --keys "$trial/train/utt2spk" "$feats" "$dir/ubm.h5"
    step map-adapt "$dir/ubm.h5" "$feats" "$trial/train/utt2label" "$dir/model.h5"
    step score-held-out "$dir/ubm.h5" "$feats" "$trial/train/utt2label" "$dir/held-out.tsv"
    if [[ $trial != final ]]; then
      for set in train test; do step score --keys "$trial/$set/utt2spk" "$dir/model.h5" "$feats" "$dir/$set.tsv"; done
    fi
  done
done
submit --split-em "$split_em" gmms

# combine TRIAL NAME SCORES: the paper's linear regression, estimated on each stream's SCORES.
combine() {
  list_files "$1/%s/$3" "${streams[@]}"
  step fuse --method regression --priors equal --intercept false --train "$1/train/utt2label" "${files[@]}" "$1/$2/fuser.h5"
  if [[ $1 != final ]]; then
    list_files "$1/%s/test.tsv" "${streams[@]}"
    step fuse --apply "$1/$2/fuser.h5" "${files[@]}" "$1/$2/test.tsv"
  fi
}

# The paper estimates it on the training scores. With held-out scores, rare classes are picked more often.
for trial in "$@"; do
  combine "$trial" fused held-out.tsv
  if [[ $trial != final ]]; then combine "$trial" paper train.tsv; fi
done
submit --local combine
