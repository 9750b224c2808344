# shellcheck shell=bash disable=SC2034
# Contours of pitch and energy. Extracted straight after voice, it reuses that stream's pitch track.
features=(--type intonation)
ubm_size=32
statistics=true
statistics_options=(--correlations false)
