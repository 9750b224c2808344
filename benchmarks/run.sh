#!/usr/bin/env bash
# Install the peers, and print the tables of docs/speed.md that need no other checkout.
# It takes about half an hour on two cores.
# Usage: benchmarks/run.sh DATA_FOLDER
set -euo pipefail
# shellcheck source=recipes/steps/environment.sh
. "$(dirname "$0")/../recipes/steps/environment.sh"

data=${1:?give the folder of real recordings}
python3 -c 'import emotk, librosa, opensmile, sklearn' 2>/dev/null || use_own_environment bench
python3 "$checkout/benchmarks/speed.py" "$data"
python3 "$checkout/benchmarks/substitutes.py"
python3 "$checkout/benchmarks/commands.py" "$data"
