#!/usr/bin/env bash
# Usage: ablate.sh [OPTIONS] FOLD
# In an experiment folder, queue the system of run.sh again without each stream in turn, with
# FOLD's UBMs and other classifiers. The scores are FOLD/without-STREAM/test.tsv.
# Lists of streams are separated by spaces.
set -euo pipefail
steps=$(dirname "$0")/../../steps

classic=  # The streams that share the classic classifier
separate=  # The streams that have a classifier each
with_ubm=  # The streams that become supervectors
with_statistics=  # The streams that become statistics
linear_options=  # The classic classifier's options of train-linear
target=  # The rated columns, if the models predict ratings
. "$steps/parse_options.sh"
. "$steps/jobs.sh"
. "$steps/lists.sh"
. "$(dirname "$0")/functions.sh"
(($# == 1)) || die "name the fold. See --help."
fold=$1
set_truth "$target"
read -ra classic_streams <<<"$classic"
read -ra separate_streams <<<"$separate"
read -ra options <<<"$linear_options"

if ((${#classic_streams[@]} > 1)); then
  supervectors=$fold/ablation-supervectors
  list_inputs "$supervectors" "${classic_streams[@]}"
  step mkdir -p "$supervectors"
  for stream in "${ubm_streams[@]}"; do
    and_then pool-feats --ubm "$fold/ubm-$stream.h5" --keys "$fold/keys.txt" "feats/$stream.scp" "$supervectors/$stream.pipe"
  done
  for stream in "${classic_streams[@]}"; do
    dir=$fold/classic-without-$stream
    list_without "$stream" "${classic_streams[@]}"
    list_inputs "$supervectors" "${rest[@]}"
    and_then train-linear "${targets[@]}" "${options[@]}" --held-out-scores "$dir/held-out.tsv" \
      "${inputs[@]}" "$fold/$truth" "$dir/model.h5"
    and_then score --keys "$fold/test/utt2spk" "$dir/model.h5" "${inputs[@]}" "$dir/test.tsv"
  done
  and_then rm -r "$supervectors"
  for stream in "${classic_streams[@]}"; do
    fuse_fold "$fold" "without-$stream" "classic-without-$stream" "${separate_streams[@]}"
  done
elif [[ $classic ]]; then
  fuse_fold "$fold" "without-$classic" "${separate_streams[@]}"
fi

for stream in "${separate_streams[@]}"; do
  list_without "$stream" ${classic:+classic} "${separate_streams[@]}"
  fuse_fold "$fold" "without-$stream" "${rest[@]}"
done
