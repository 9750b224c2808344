#!/usr/bin/env bash
# Usage: add_classifiers.sh [OPTIONS] FOLD NAME...
# In an experiment folder, queue a classifier for each NAME: `text` for the transcripts, or else
# your own vectors, feats/NAME.h5.
set -euo pipefail
steps=$(dirname "$0")/../../steps

target=  # The rated columns, if the models predict ratings
speaker_norm=false  # Normalise the vectors by speaker
. "$steps/parse_options.sh"
. "$steps/jobs.sh"
. "$steps/lists.sh"
. "$(dirname "$0")/functions.sh"
(($# > 1)) || die "name the fold and a classifier. See --help."
fold=$1
shift
set_truth "$target"

for name in "$@"; do
  dir=$fold/$name
  if [[ $name == text ]]; then
    step train-text --held-out-scores "$dir/held-out.tsv" "$fold/train/text" "$fold/train/utt2label" "$dir/model.h5"
    step score "$dir/model.h5" "$fold/test/text" "$dir/test.tsv"
  else
    step train-linear "${targets[@]}" --speaker-norm "$speaker_norm" --held-out-scores "$dir/held-out.tsv" \
      "feats/$name.h5" "$fold/$truth" "$dir/model.h5"
    step score --keys "$fold/test/utt2spk" "$dir/model.h5" "feats/$name.h5" "$dir/test.tsv"
  fi
done
