#!/usr/bin/env bash
# The Berlin Database of Emotional Speech (Burkhardt et al. 2005), one fold a speaker.
# Without --corpus it downloads the corpus. It takes the options of the custom recipe.
download=(--url https://zenodo.org/record/7447302/files/emodb.zip
  --md5 9d21362dbc5676ef3ab4745d83ced0db)
if [[ " $*" == *" --url"* ]]; then download=(); fi # another URL has another checksum
exec "$(dirname "$0")/../custom/run.sh" --layout emodb --name EmoDB --exp exp/emodb --folds each \
  ${download[@]+"${download[@]}"} "$@"
