# shellcheck shell=bash disable=SC2034,SC2154
# The classic and encoder systems: vectors an utterance, linear classifiers, and logistic fusion.

speaker_norm=false; option speaker-norm 'true|false' "Normalise by each speaker's other, unlabelled audio"
use_text=false; option use-text 'true|false' "Fuse a model of the transcripts too"
encoder=openai/whisper-small; option encoder '.+' "The encoder: a name on the hub, or a folder"

# describe SHARD STREAM POOL_OPTION OPTIONS...: frames, and their statistics.
describe() {
  run-step extract-feats --sample-rate "$sample_rate" "${@:4}" "$1" "$(feats_of "$2" "$1")"
  run-step pool-feats "$3" "feats/$2.${1##*/}.h5" "$(feats_of "$2-stats" "$1")"
}

linear_features() {
  local part streams=({mfcc,low,voice}{,-stats}) speech=(--speech-only --dynamic-range 50 --rasta=false)
  # Codecs and resamplers alter the band just under Nyquist, so it is left out.
  local top=$((sample_rate < 16000 ? sample_rate * 19 / 40 : 7600))
  for part in $(trials shards); do
    [[ $system != encoder ]] ||
      job run-step extract-feats --type encoder --model "$encoder" "$part" "$(feats_of encoder "$part")"
    job describe "$part" voice --correlations=true --type voice
    job describe "$part" mfcc --correlations=true --type mfcc "${speech[@]}" \
      --low-freq 50 --high-freq "$top"
    job describe "$part" low --correlations=false --type mfcc-low "${speech[@]}" \
      --high-freq 600 --frame-length 64
  done
  submit features
  [[ $system != encoder ]] || streams+=(encoder)
  list_shards "${streams[@]}"
}

# classify TRIAL NAME VECTORS...
classify() {
  local at=$1/$2
  run-step train-linear --speaker-norm "$speaker_norm" --held-out-scores "$at/held-out.tsv" \
    "${@:3}" "$1/train/utt2label" "$at/model.h5"
  [[ $1 == final ]] || run-step score --keys "$1/test/utt2spk" "$at/model.h5" "${@:3}" "$at/test.tsv"
}

# fuse_classifiers TRIAL NAME CLASSIFIER...
fuse_classifiers() {
  local at=$1/$2 classifiers=("${@:3}")
  classifiers=("${classifiers[@]/#/$1/}")
  run-step fuse --train "$1/train/utt2label" "${classifiers[@]/%//held-out.tsv}" "$at/fuser.h5"
  [[ $1 == final ]] || run-step fuse --apply "$at/fuser.h5" "${classifiers[@]/%//test.tsv}" "$at/test.tsv"
}

linear_trial() {
  local stream acoustic=(classic)
  for stream in mfcc low; do
    run-step train-ubm --num-gauss 64 --num-iters 5 --seed "$seed" --keys "$1/train/utt2spk" \
      "feats/$stream.scp" "$1/ubm-$stream.h5"
    run-step pool-feats --ubm "$1/ubm-$stream.h5" "feats/$stream.scp" "$1/supervectors-$stream.h5"
  done
  classify "$1" classic "$1"/supervectors-{mfcc,low}.h5 feats/{mfcc,low,voice}-stats.scp
  if [[ $system == encoder ]]; then
    classify "$1" encoder feats/encoder.scp
    acoustic+=(encoder)
  fi
  if [[ $use_text == false || $1 == final ]]; then
    fuse_classifiers "$1" fused "${acoustic[@]}"
    return
  fi
  run-step train-text --held-out-scores "$1/text/held-out.tsv" "$1/train/text" "$1/train/utt2label" \
    "$1/text/model.h5"
  run-step score "$1/text/model.h5" "$1/test/text" "$1/text/test.tsv"
  fuse_classifiers "$1" acoustic "${acoustic[@]}"
  fuse_classifiers "$1" fused "${acoustic[@]}" text
}

linear_train() {
  local trial
  [[ $use_text == false || -e data/text ]] || die "--use-text needs transcripts, and the corpus has none."
  for trial in final $(trials folds); do job linear_trial "$trial"; done
  submit train
}

linear_results() {
  local packed=fused
  compared=("Calibrated system=pooled/fused/test.json")
  if [[ $use_text == true ]]; then
    packed=acoustic
    compared+=("Audio alone=pooled/acoustic/test.json" "Text alone=pooled/text/test.json")
  fi
  parts=(--result "pooled/$packed/test.json" --feats feats/mfcc.scp)
  parts+=(final/ubm-{mfcc,low}.h5 final/classic/model.h5 final/fused/fuser.h5)
  if [[ $system == encoder ]]; then
    compared+=("Encoder alone=pooled/encoder/test.json" "Classic streams alone=pooled/classic/test.json")
    parts+=(final/encoder/model.h5)
  fi
}
