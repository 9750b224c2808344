#!/usr/bin/env bash
# The speech of RAVDESS (Livingstone and Russo 2018; CC BY-NC-SA 4.0), in the six folds of EmoBox.
# Without --corpus it downloads the corpus.
set -euo pipefail
# shellcheck source=recipes/steps/recipe.sh
. "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/steps/systems.sh
. "$steps/systems.sh"

url=https://zenodo.org/record/1188976/files/Audio_Speech_Actors_01-24.zip
option url '.+' "Where to download the corpus"
begin_system "$@"

if stage 1 "the corpus, and its speaker-disjoint folds"; then
  import_or_download ravdess "$url"
  make_folds --folds auto
fi

run_system RAVDESS
