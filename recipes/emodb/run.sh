#!/usr/bin/env bash
# The Berlin Database of Emotional Speech (Burkhardt et al. 2005), one fold a speaker.
# Without --corpus it downloads the corpus.
set -euo pipefail
# shellcheck source=recipes/steps/recipe.sh
. "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/steps/systems.sh
. "$steps/systems.sh"

url=https://zenodo.org/record/7447302/files/emodb.zip; option url '.+' "Where to download the corpus"
begin_system "$@"

if stage 1 "the corpus, and a fold for each speaker"; then
  import_or_download emodb "$url"
  make_folds --folds each
fi

run_system EmoDB
