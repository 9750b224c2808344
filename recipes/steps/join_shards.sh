#!/usr/bin/env bash
# Usage: join_shards.sh [--shards DIR] FEATS
# For each stream in the folder FEATS, join the shards' lists STREAM.N.scp as STREAM.scp.
set -euo pipefail

shards=shards  # PATH: the output of split-data --shards
. "$(dirname "$0")/parse_options.sh"
(($# == 1)) || die "name the folder of features. See --help."

count=$(<"$shards/count")
for first in "$1"/*.1.scp; do
  stream=${first%.1.scp} lists=()
  for ((number = 1; number <= count; number++)); do lists+=("$stream.$number.scp"); done
  # A stream of an earlier run may have fewer shards.
  if [[ -e $stream.$count.scp ]]; then cat "${lists[@]}" >"$stream.scp"; fi
done
