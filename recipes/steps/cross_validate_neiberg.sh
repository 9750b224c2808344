# shellcheck shell=bash disable=SC2154
# Neiberg's acoustic system on data/, cross-validated over folds/. It takes the MFCC-low that the
# paper chose for its 16 kHz corpus.

# shellcheck source=recipes/steps/neiberg.sh
. "$steps/neiberg.sh"

# combinations FOLD: the matrix as the paper estimates it, and from held-out training speakers.
combinations() {
  local stream
  combine equal "$1" paper train mfcc low25 pitch
  for stream in mfcc low25 pitch; do
    run-step score-held-out "$1/$stream/ubm.h5" "feats/$stream.scp" "$1/train/utt2label" \
      "$1/$stream/held-out.tsv"
  done
  combine equal "$1" acoustic held-out mfcc low25 pitch
}

# pool_folds STREAM
pool_folds() {
  # shellcheck disable=SC2046
  pool test pooled "$1" $(trials folds)
  run-step evaluate --json "pooled/$1/test.json" "pooled/$1/test.tsv" data/utt2label
}

neiberg_tables() {
  table "Out-of-fold decisions of $(<folds/count) folds" \
    "Random with equal priors=pooled/mfcc/test.json#random_equal_priors" \
    "MFCC=pooled/mfcc/test.json" \
    "MFCC-low 25 ms=pooled/low25/test.json" \
    "Pitch=pooled/pitch/test.json" \
    "Combination, matrix from training scores=pooled/paper/test.json" \
    "Combination, matrix from held-out speakers=pooled/acoustic/test.json"
  printf '\n## The last combination, whose scores are in scores.tsv\n\n'
  evaluate scores.tsv data/utt2label
}

cross_validate_neiberg() {
  local fold stream systems=()
  if stage 2 "MFCC, MFCC-low and pitch"; then
    neiberg_features 16000 mfcc low25 pitch
  fi
  if stage 3 "root GMM and one adapted GMM a class, in each fold"; then
    for stream in mfcc low25 pitch; do
      for fold in $(trials folds); do systems+=("$fold/$stream"); done
    done
    gmm_ubm gmms "${systems[@]}"
  fi
  if stage 4 "the acoustic combination, in each fold"; then
    for fold in $(trials folds); do job combinations "$fold"; done
    submit combine
  fi
  if stage 5 "results"; then
    for stream in mfcc low25 pitch paper acoustic; do job pool_folds "$stream"; done
    run_here evaluate
    run-step copy-table pooled/acoustic/test.tsv scores.tsv
    results "Neiberg's acoustic system on $1" neiberg_tables
  fi
}
