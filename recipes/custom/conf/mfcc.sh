# shellcheck shell=bash disable=SC2034,SC2154,SC2168
# MFCCs of the speech frames. local/streams.sh says what a stream's file may set.

# Codecs and resamplers alter the band just under the Nyquist frequency, so its top 5% is left out.
local high_freq=7600
if ((sample_rate < 16000)); then high_freq=$((sample_rate * 95 / 200)); fi

features=(--type mfcc --low-freq 50 --high-freq "$high_freq" --rasta false --speech-only true --dynamic-range 50)
ubm_size=64
statistics=true
