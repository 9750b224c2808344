# shellcheck shell=bash disable=SC2034
# Cepstra of the band under 600 Hz, in frames long enough to resolve the harmonics of the pitch.
features=(--type mfcc-low --high-freq 600 --frame-length 64 --rasta false --speech-only true --dynamic-range 50)
ubm_size=64
