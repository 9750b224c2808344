# shellcheck shell=bash disable=SC2034,SC2154
# Functions that run.sh shares with the scripts of local/.

# set_truth RATED: what models learn from. That is TRIAL/$truth, with the options in `targets`.
set_truth() {
  if [[ $1 ]]; then
    truth=train
    targets=(--target "$1")
  else
    truth=train/utt2label
    targets=()
  fi
}

# The folds, as folds/1, folds/2 and so on. A trial is one of these, or `final`, which has no test.
test_folds() {
  if [[ $folds != none ]]; then parts folds; fi
}

# list_inputs SUPERVECTORS STREAM...: set `inputs` to the tables that a classifier of these streams
# takes, and `ubm_streams` to the streams whose supervectors must first be put in that folder.
list_inputs() {
  local stream
  inputs=()
  ubm_streams=()
  for stream in "${@:2}"; do
    if contains "$stream" "${with_ubm[*]}"; then
      ubm_streams+=("$stream")
      inputs+=("$1/$stream.pipe")
    fi
    if contains "$stream" "${with_statistics[*]}"; then
      inputs+=("feats/$stream-stats.scp")
    elif ! contains "$stream" "${with_ubm[*]}"; then
      inputs+=("feats/$stream.scp") # one vector an utterance already
    fi
  done
}

# join_folds SYSTEM: the test scores of all folds, as pooled/SYSTEM/test.tsv.
join_folds() {
  local fold scores=()
  for fold in $(parts folds); do scores+=("$fold/$1/test.tsv"); done
  step copy-table "${scores[@]}" "pooled/$1/test.tsv"
}

# evaluate_against BASELINE SYSTEM [OPTION...]: write pooled/SYSTEM/test.json, with the paired
# difference from the system BASELINE.
evaluate_against() {
  join_folds "$2"
  step evaluate "${targets[@]}" "${@:3}" --against "pooled/$1/test.tsv" \
    --json "pooled/$2/test.json" "pooled/$2/test.tsv" folds/tested
}
