#!/usr/bin/env bash
# Usage: make_folds.sh [OPTIONS] DATA
# In an experiment folder, split the data directory DATA into folds/N/train and folds/N/test, and
# link final/train to the data of the final model. Each of these trials lists its utterances in
# TRIAL/keys.txt. Steps that are already queued run first.
set -euo pipefail
steps=$(dirname "$0")/../../steps
. "$steps/../cmd.sh"

folds=auto  # auto|each|corpus|none|N: as in run.sh. auto follows the corpus's own split, if it has one
has_test_corpus=false  # Whether the test set is a corpus that the final model must not learn from
speaker_norm=false  # Add a caution if normalising by speaker would erase the emotion
seed=0  # The seed of the split
. "$steps/parse_options.sh"
. "$steps/jobs.sh"
(($# == 1)) || die "name the data directory. See --help."

if [[ $folds == none ]]; then
  step --stdout out/validation validate-data data
  submit folds
  sed -n '/^[[:upper:]]/p' out/validation >>cautions # its whole sentences are cautions
else
  split=(--folds "$folds")
  if [[ $folds == auto && -e data/utt2split ]]; then split=(--test-share 0.2); fi
  step split-data "${split[@]}" --speaker-norm "$speaker_norm" --seed "$seed" "$1" folds
  submit folds
  cat folds/cautions >>cautions
  "$steps/join_tests.sh" folds
  for fold in $(parts folds); do sort "$fold/train/utt2spk" "$fold/test/utt2spk" >"$fold/keys.txt"; done
fi

mkdir -p final
if [[ $has_test_corpus == true ]]; then
  ln -sfn ../folds/1/train final/train
else
  ln -sfn "../$1" final/train
fi
cp final/train/utt2spk final/keys.txt
