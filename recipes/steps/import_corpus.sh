#!/usr/bin/env bash
# Usage: import_corpus.sh [OPTIONS] KIND [SOURCE...]
# Make the data directory data/ with prepare-data, and begin the file `cautions`. Without a SOURCE,
# generate a synthetic corpus in KIND's layout.
set -euo pipefail

from=.  # PATH: the folder from which the corpus's relative paths count
labels=()  # Keep only these labels, and perhaps rename them
import_option=()  # One more option for prepare-data, as --NAME=VALUE. May be repeated
. "$(dirname "$0")/parse_options.sh"
(($#)) || die "name the kind of corpus. See --help."
kind=$1 here=$PWD
shift

if (($# == 0)); then
  run-step make-demo "$kind" demo
  set -- "$here/demo"
fi
((${#labels[@]} == 0)) || import_option+=("--labels=$(IFS=, && echo "${labels[*]}")")
(cd "$from" && prepare-data "${import_option[@]}" "$kind" "$@" "$here/data")

if [[ -e $1/DEMONSTRATION ]]; then
  echo "A demonstration on synthetic speech. These figures say nothing about accuracy."
fi >cautions
[[ ! -e data/cautions ]] || cat data/cautions >>cautions
