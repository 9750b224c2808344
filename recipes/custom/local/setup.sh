# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by run.sh: define its functions, check its options, and turn them into arguments.

recipe=$(absolute "$(dirname "$0")")
scripts=$recipe/local
. "$scripts/functions.sh"
. "$scripts/streams.sh"
. "$scripts/variants.sh"
. "$scripts/ablate.sh"

rated=$(join_with , "${target[@]}")
if [[ -d $encoder ]]; then encoder=$(absolute "$encoder"); fi

# The report's acoustic cues come from the voice stream, whether or not the system uses it.
shows_cues=true
if [[ $rated || $folds == none || $system == neiberg ]]; then shows_cues=false; fi

choose_streams
choose_classifiers
. "$scripts/check_options.sh"

# The data directory that holds the corpus and its augmented copies.
if [[ -z ${audio_streams[*]} ]]; then augment=0; fi
if ((augment > 0)); then all=augmented; else all=data; fi
sounds=()
if [[ $noises ]]; then sounds+=(--noises "$noises"); fi
if [[ $rooms ]]; then sounds+=(--rooms "$rooms"); fi

set_truth "$rated"

# model.h5 records the result of the system that it holds.
model_result=()
if [[ $folds != none ]]; then model_result=(--result "pooled/$audio_system/test.json"); fi

# `begin` installs this extra, where it installs emotk from a checkout.
if contains encoder "${audio_streams[@]}"; then
  extra=encoder
  if [[ -d $encoder ]]; then
    grep -qs '"model_type": *"whisper"' "$encoder/config.json" || extra=torch
  elif grep -qiE 'wav2vec|hubert|wavlm|xls-?r|mms-' <<<"$encoder"; then
    extra=torch
  fi
fi
