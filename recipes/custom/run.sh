#!/usr/bin/env bash
# Your own corpus: a table of path, speaker and label, a folder of class folders, or a data
# directory. It leaves a cross-validated result, report.html, scores.tsv and model.h5.
set -euo pipefail
# shellcheck source=recipes/steps/recipe.sh
. "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/steps/systems.sh
. "$steps/systems.sh"

test_corpus=""; option test-corpus '.+' "Train on all of --corpus, and test on this one"
begin_system "$@"
[[ $corpus ]] || die "give --corpus, such as a CSV with the columns path, speaker and label."

if stage 1 "the corpus, and speaker-disjoint folds"; then
  import auto "$corpus" ${test_corpus:+--test "$test_corpus"}
  [[ -e data/utt2label ]] || die "$corpus has no labels. A table needs a column named label or emotion."
  if [[ -e data/utt2split ]]; then make_folds --test-share 0.2; else make_folds --folds auto; fi
fi

run_system "$(basename "$corpus")"
