#!/usr/bin/env bash
# Usage: test_conditions.sh [OPTIONS] FOLDS OUT CONDITION...
# In an experiment folder, score each fold's test set with its packed model, FOLDS/N/model.h5,
# degraded by each condition of augment-data. The pooled results are OUT/CONDITION.json.
set -euo pipefail
steps=$(dirname "$0")
. "$steps/../cmd.sh"

target=  # The rated columns, if the models predict ratings
seed=0  # The seed of the degradations
. "$steps/parse_options.sh"
. "$steps/jobs.sh"
(($# > 2)) || die "name the folds, the output folder and a condition. See --help."
folds=$1 out=$2

for condition in "${@:3}"; do
  dir=$out/$condition scores=()
  job
  step augment-data --condition "$condition" --seed "$seed" "$folds/tested" "$dir/data"
  for fold in $(parts "$folds"); do
    scores+=("$dir/${fold##*/}.tsv")
    step score --keys "$fold/test/utt2spk" "$fold/model.h5" "$dir/data" "$dir/${fold##*/}.tsv"
  done
  step copy-table "${scores[@]}" "$dir/test.tsv"
  step evaluate ${target:+--target "$target"} --json "$dir.json" "$dir/test.tsv" "$folds/tested"
done
submit conditions
