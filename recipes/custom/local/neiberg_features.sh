#!/usr/bin/env bash
# Usage: neiberg_features.sh [OPTIONS] SHARDS
# In an experiment folder, queue a job for each shard, for the features of Neiberg, Elenius and
# Laskowski (2006): MFCC, pitch, and the MFCC-low that they chose for their 16 kHz corpus.
set -euo pipefail
steps=$(dirname "$0")/../../steps

sample_rate=16000  # The rate of analysis in Hz
mfcc_low_top=300  # Upper edge of MFCC-low in Hz
. "$steps/parse_options.sh"
. "$steps/jobs.sh"
(($# == 1)) || die "name the folder of shards. See --help."

extract=(extract-feats --sample-rate "$sample_rate")
for shard in $(parts "$1"); do
  n=${shard##*/}
  job
  step "${extract[@]}" --type mfcc "$shard" "feats/mfcc.$n.scp"
  step "${extract[@]}" --type mfcc-low --high-freq "$mfcc_low_top" --frame-length 64 --frame-shift 25 "$shard" "feats/low25.$n.scp"
  step "${extract[@]}" --type pitch --tracker amdf "$shard" "feats/pitch.$n.scp"
done
