#!/usr/bin/env bash
# Run the tests, first installing what they need if it is missing. Arguments go to pytest:
# `tests/run.sh -m 'not slow'` is the quick run.
set -euo pipefail
# shellcheck source=recipes/steps/environment.sh
. "$(dirname "$0")/../recipes/steps/environment.sh"
cd "$checkout"

needs='import hypothesis, kaldi_native_fbank, kaldi_native_io, parselmouth, sklearn, xdist'
found=$(command -v emotk) || true
if [[ -z $found || $found == "$checkout"/* ]] || ! python3 -c "$needs" 2>/dev/null; then
  use_own_environment test
fi
PYTHONPATH=$checkout exec python3 -m pytest --numprocesses auto --dist worksteal "$@"
