#!/usr/bin/env bash
# Usage: adapt_folds.sh [OPTIONS] FOLDS
# In an experiment folder, adapt each fold's packed model, FOLDS/N/model.h5, to its test audio,
# without that audio's labels or speakers, and assuming that its classes are equally common.
# The adapted model's scores are FOLDS/N/adapted/test.tsv.
set -euo pipefail
steps=$(dirname "$0")
. "$steps/../cmd.sh"

. "$steps/parse_options.sh"
. "$steps/jobs.sh"
(($# == 1)) || die "name the folder of folds. See --help."

for fold in $(parts "$1"); do
  dir=$fold/adapted
  rm -rf "$dir/audio"
  mkdir -p "$dir/audio"
  for list in wav.scp segments reco2file_and_channel utt2channel; do
    if [[ -e $fold/test/$list ]]; then cp "$fold/test/$list" "$dir/audio"; fi
  done
  job
  step adapt-model --class-priors equal "$fold/model.h5" "$dir/audio" "$dir/model.h5"
  step score "$dir/model.h5" "$fold/test" "$dir/test.tsv"
done
submit adapt
