#!/usr/bin/env bash
# Usage: import_corpus.sh [OPTIONS] KIND [SOURCE...]
# Make the data directory data/ with prepare-data, and begin the file `cautions`. Without a SOURCE,
# generate a synthetic corpus in KIND's layout.
set -euo pipefail

from=.  # PATH: the folder from which the corpus's relative paths count
labels=()  # Keep only these labels, and perhaps rename them
import_option=()  # One more option for prepare-data, as --NAME=VALUE. May be repeated
. "$(dirname "$0")/parse_options.sh"
. "$(dirname "$0")/lists.sh"
(($#)) || die "name the kind of corpus. See --help."
kind=$1 here=$PWD
shift

if (($# == 0)); then
  run-step make-demo "$kind" demo
  set -- "$here/demo"
fi
if ((${#labels[@]} > 0)); then import_option+=("--labels=$(join_with , "${labels[@]}")"); fi
(cd "$from" && prepare-data "${import_option[@]}" "$kind" "$@" "$here/data")

if [[ -e $1/DEMONSTRATION ]]; then
  echo "A demonstration on synthetic speech. These figures say nothing about accuracy."
fi >cautions
