# shellcheck shell=bash disable=SC2034,SC2154
# A frozen pretrained encoder, for --system encoder. It gives one vector an utterance, so nothing is pooled.
features=(--type encoder --model "$encoder")
if [[ $precision ]]; then features+=(--precision "$precision"); fi
own_classifier=true
