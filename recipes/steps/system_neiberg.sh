# shellcheck shell=bash disable=SC2034,SC2154
# Neiberg's acoustic system, with the MFCC-low that the paper chose for its 16 kHz corpus.

neiberg_system_features() {
  neiberg_features "$sample_rate" mfcc low25 pitch
}

# combinations TRIAL: the matrix from held-out training speakers, and as the paper estimates it.
combinations() {
  local stream
  for stream in mfcc low25 pitch; do
    run-step score-held-out "$1/$stream/ubm.h5" "feats/$stream.scp" "$1/train/utt2label" \
      "$1/$stream/held-out.tsv"
  done
  combine equal "$1" fused held-out mfcc low25 pitch
  combine equal "$1" paper train mfcc low25 pitch
}

neiberg_system_train() {
  local trial stream systems=()
  for stream in mfcc low25 pitch; do
    for trial in final $(trials folds); do systems+=("$trial/$stream"); done
  done
  gmm_ubm gmms "${systems[@]}"
  for trial in final $(trials folds); do job combinations "$trial"; done
  submit combine
}

neiberg_system_results() {
  compared=(
    "Combination, matrix from held-out speakers=pooled/fused/test.json"
    "Combination, matrix from training scores=pooled/paper/test.json"
    "MFCC=pooled/mfcc/test.json"
    "MFCC-low 25 ms=pooled/low25/test.json"
    "Pitch=pooled/pitch/test.json"
  )
  parts=(--result pooled/fused/test.json final/{mfcc,low25,pitch}/model.h5 final/fused/fuser.h5)
}
