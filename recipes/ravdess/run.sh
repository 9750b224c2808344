#!/usr/bin/env bash
# The speech of RAVDESS (Livingstone and Russo 2018; CC BY-NC-SA 4.0), in the six folds of EmoBox.
# Without --corpus it downloads the corpus. It takes the options of the custom recipe.
download=(--url https://zenodo.org/record/1188976/files/Audio_Speech_Actors_01-24.zip
  --md5 bc696df654c87fed845eb13823edef8a)
if [[ " $*" == *" --url"* ]]; then download=(); fi # another URL has another checksum
exec "$(dirname "$0")/../custom/run.sh" --layout ravdess --name RAVDESS --exp exp/ravdess --folds auto \
  ${download[@]+"${download[@]}"} "$@"
