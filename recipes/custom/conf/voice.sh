# shellcheck shell=bash disable=SC2034
# Pitch and voice quality. The report's acoustic cues come from these features too.
features=(--type voice)
statistics=true
