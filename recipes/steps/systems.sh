# shellcheck shell=bash disable=SC2034,SC2154
# What custom, emodb and ravdess share: a system, cross-validated over folds/, then trained on
# final/ and packed as model.h5.

# shellcheck source=recipes/steps/neiberg.sh
. "$steps/neiberg.sh"
# shellcheck source=recipes/steps/system_neiberg.sh
. "$steps/system_neiberg.sh"
# shellcheck source=recipes/steps/system_linear.sh
. "$steps/system_linear.sh"

system=classic; option system 'classic|encoder|neiberg' "classic, encoder or neiberg"
sample_rate=16000; option sample-rate "$positive" "The rate of analysis in Hz; 8000 for telephone speech"

# begin_system ARGUMENTS...: begin, with the encoder extra if the system needs it.
begin_system() {
  parse_options "$@"
  [[ $system != neiberg || $speaker_norm$use_text == falsefalse ]] ||
    die "--system neiberg takes neither --speaker-norm nor --use-text."
  [[ ! -d $encoder ]] || encoder=$(absolute "$encoder")
  [[ $system != encoder ]] || extra=encoder
  begin
}

# make_folds SPLIT_OPTIONS...: final/train is all the data, or with --test-corpus the training side.
make_folds() {
  job run-step split-data --seed "$seed" "$@" data folds
  job shard data shards
  submit folds
  local fold all=data
  [[ -z ${test_corpus:-} ]] || all=folds/1/train
  mkdir -p final
  ln -sfn "../$all" final/train
  for fold in $(trials folds); do cat "$fold/test/utt2label"; done | publish folds/tested
}

# pool_folds NAME: evaluate all folds' NAME/test.tsv together.
pool_folds() {
  # shellcheck disable=SC2046 # the names are the recipe's own, and hold no spaces
  pool test pooled "$1" $(trials folds)
  run-step evaluate --json "pooled/$1/test.json" "pooled/$1/test.tsv" folds/tested
}

system_tables() {
  grep -q '"protocol": "unknown"' pooled/fused/test.json &&
    paragraph "**The speakers are not known, so the same voices may be in training and test." \
      "The result may be optimistic.**"
  table "Out-of-fold decisions (folds: $(<folds/count))" "${compared[@]}" \
    "Random with equal priors=pooled/fused/test.json#random_equal_priors"
  printf '\n## %s\n\n' "${compared[0]%=*}"
  evaluate scores.tsv folds/tested
}

# run_system CORPUS_NAME. A system's steps are SYSTEM_features, SYSTEM_train, and SYSTEM_results,
# which sets `compared` to its results as NAME=JSON, and `parts` to the arguments of pack-model.
run_system() {
  local family=linear compared=() parts=() result
  [[ $system != neiberg ]] || family=neiberg_system
  if stage 2 "features"; then
    "${family}_features"
  fi
  if stage 3 "training and testing in each fold, and training on all"; then
    "${family}_train"
  fi
  if stage 4 "results, report and model"; then
    "${family}_results"
    for result in "${compared[@]##*=pooled/}"; do job pool_folds "${result%%/*}"; done
    run_here evaluate
    job run-step copy-table pooled/fused/test.tsv scores.tsv
    job run-step pack-model "${parts[@]}" model.h5
    results "$1: the $system system" system_tables "${compared[@]}"
  fi
}
