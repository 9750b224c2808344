#!/usr/bin/env bash
# Usage: report.sh [OPTIONS]
# In an experiment folder, compare the system of pooled/fused with its parts, and write RESULTS.md,
# report.html and scores.tsv. Steps that are already queued run first. Lists are separated by spaces.
set -euo pipefail
steps=$(dirname "$0")/../../steps
. "$steps/../cmd.sh"

title=Results  # The heading
system=classic  # classic|encoder|neiberg: as in run.sh
folds=auto  # auto|each|corpus|none|N: as in run.sh
target=  # The rated columns, if the models predict ratings
audio_classifiers=  # The classifiers that need only audio
others=  # The classifiers of text and of your own vectors
ablated=  # The streams that ablate.sh left out
groups=false  # Show the result of each group that evaluate --by made
robustness=false  # Also test on degraded audio
adapt=false  # Also test after adaptation to each fold's unlabelled test audio
seed=0  # The seed of the degradations
. "$steps/parse_options.sh"
. "$steps/jobs.sh"
. "$steps/lists.sh"
. "$steps/tables.sh"
. "$(dirname "$0")/functions.sh"
(($# == 0)) || die "'$1' is not an option. See --help."

if [[ $folds == none ]]; then
  submit --local results
  paragraph "The model was trained on all the data, and has not been tested."
  "$steps/write_results.sh" --title "$title" model.h5
  exit
fi

set_truth "$target"
read -ra classifiers <<<"$audio_classifiers $others"
if [[ $others ]]; then audio_system=acoustic; else audio_system=fused; fi
heading="Calibrated system"
if [[ $system == neiberg ]]; then heading="Combination, matrix from held-out speakers"; fi
headline="$heading=pooled/fused/test.json"

# add_row TITLE SYSTEM: add a system to `rows`, with its paired difference from the whole system.
add_row() {
  evaluate_against fused "$2"
  rows+=("$1=pooled/$2/test.json")
}

# The whole system, and then its classifiers.
rows=("$headline")
if [[ $system == neiberg ]]; then
  add_row "Combination, matrix from training scores" paper
  for each in "${classifiers[@]}"; do add_row "$(title_of "$each")" "$each"; done
elif ((${#classifiers[@]} > 1)); then
  if [[ $audio_classifiers && $others == text ]]; then
    rows+=("Audio alone=pooled/acoustic/test.json")
  elif [[ $audio_classifiers && $others ]]; then
    rows+=("Audio alone, without your vectors=pooled/acoustic/test.json")
  fi
  for each in "${classifiers[@]}"; do add_row "$(title_of "$each") alone" "$each"; done
fi
systems=("${rows[@]}")
if [[ -z $target ]]; then
  table systems "Out-of-fold decisions (folds: $(<folds/count))" "${systems[@]}" \
    "Random with equal priors=pooled/fused/test.json#random_equal_priors"
fi
table intervals "Out-of-fold results, with intervals" --show intervals "${systems[@]}"
if [[ $groups == true ]]; then table groups "By group" --show groups "$headline"; fi

if [[ $ablated ]]; then
  rows=("$headline")
  for each in $ablated; do add_row "Without $each" "without-$each"; done
  table streams "Each stream's worth" --show intervals "${rows[@]}"
fi

# The further tests start from audio, so they need each fold's packed model.
if [[ $robustness == true || $adapt == true ]]; then
  for fold in $(parts folds); do
    models=()
    for each in $audio_classifiers; do models+=("$fold/$each/model.h5"); done
    step pack-model "${models[@]}" "$fold/$audio_system/fuser.h5" "$fold/model.h5"
  done
  submit --local pooled
fi

report_options=()
if [[ $robustness == true ]]; then
  conditions=(noise babble room equaliser telephone codec)
  "$steps/test_conditions.sh" --cmd "$cmd" --nj "$nj" --target "$target" --seed "$seed" folds conditions "${conditions[@]}"
  rows=("clean=pooled/$audio_system/test.json")
  for each in "${conditions[@]}"; do
    rows+=("$each=conditions/$each.json")
    report_options+=(--condition "$each=conditions/$each.json")
  done
  table robustness "The same folds, tested on degraded audio" --show conditions "${rows[@]}"
  paragraph "These degradations are simulated as augment-data's copies are. Real channels may cost more."
fi

# The number of utterances in the smallest corpus.
smallest_corpus() {
  cut -d' ' -f2- folds/tested/utt2corpus | sort | uniq -c | sort -n | awk 'NR == 1 { print $1 }'
}

if [[ $adapt == true ]] && (($(smallest_corpus) < 20)); then
  paragraph "There is no table after adaptation, which needs 20 utterances of each corpus."
elif [[ $adapt == true ]]; then
  "$steps/adapt_folds.sh" --cmd "$cmd" --nj "$nj" folds
  evaluate_against "$audio_system" adapted --by corpus
  table adapted "After adaptation to each test corpus's unlabelled audio" --show groups "Adapted=pooled/adapted/test.json"
  paragraph "These models heard the test audio, though not its labels or speakers. No other table uses them."
fi

if [[ $folds == corpus ]]; then
  protocol="Each of $(lines_as_list <folds/names) was tested by a system trained on the others."
else
  protocol=$(sed -n '/^Trained on /p' data/notes)
fi
if [[ $protocol ]]; then protocol+=" No test audio was used to adapt it."; fi

step copy-table pooled/fused/test.tsv out/scores.tsv
step write-report --title "$title" --subtitle "$protocol" --cautions cautions "${report_options[@]}" "${systems[@]}" out/report.html
section result "$heading" --show result "$headline"
submit --local results
"$steps/write_results.sh" --title "$title" --subtitle "$protocol" \
  report.html report-figures scores.tsv scores.tsv.lineage ${audio_classifiers:+model.h5}
