#!/usr/bin/env bash
# Usage: join_tests.sh FOLDS
# Join the test sets that split-data wrote under FOLDS into one data directory, FOLDS/tested.
set -euo pipefail

. "$(dirname "$0")/parse_options.sh"
(($# == 1)) || die "name the folder of folds. See --help."

cd "$1"
rm -rf tested
mkdir tested
lists=()
for number in $(seq "$(<count)"); do lists+=("$number"/test/*); done
# Copy each distinct line to the list of the same name. A speaker's line in spk2utt would be partial.
awk '{ list = FILENAME; sub(".*/", "tested/", list) }
     list != "tested/spk2utt" && !seen[list, $0]++ { print > list }' "${lists[@]}"
