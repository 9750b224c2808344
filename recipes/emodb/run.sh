#!/usr/bin/env bash
# The Berlin Database of Emotional Speech (Burkhardt et al. 2005), one fold a speaker.
# Without --corpus it downloads the corpus.
set -euo pipefail
# shellcheck source=recipes/steps/recipe.sh
. "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/steps/cross_validate_neiberg.sh
. "$steps/cross_validate_neiberg.sh"

system=neiberg; option system neiberg "The system"
url=https://zenodo.org/record/7447302/files/emodb.zip; option url '.+' "Where to download the corpus"
begin "$@"

if stage 1 "the corpus, and a fold for each speaker"; then
  import_or_download emodb "$url"
  job run-step split-data --folds each data folds
  submit folds
fi

cross_validate_neiberg EmoDB
