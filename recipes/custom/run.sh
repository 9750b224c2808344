#!/usr/bin/env bash
# Your own corpus: a table of path, speaker and label, a folder of class folders, or a data
# directory. It leaves a cross-validated result, report.html, scores.tsv and model.h5.
set -euo pipefail
. "$(dirname "$0")/../steps/defaults.sh"

folds=auto  # auto|each|corpus|none|N: at most ten folds, one a speaker, one a corpus, no test, or N folds
augment=2  # Perturbed copies of each training utterance; 0 for none
sample_rate=16000  # The rate of analysis in Hz; 8000 for telephone speech
speaker_norm=false  # Normalise by each speaker's other, unlabelled audio
. "$(dirname "$0")/local/options.sh" # the options that the default system does not need
. "$steps/parse_options.sh"
. "$steps/stages.sh"

# conf/STREAM.sh has each stream's settings. As shipped, these streams become:
#   mfcc        MFCCs: a supervector of 64 Gaussians, and statistics
#   low         cepstra under 600 Hz: a supervector of 64 Gaussians
#   voice       pitch and voice quality, always at 8 kHz: statistics
#   intonation  contours of pitch and energy, at 8 kHz: a supervector of 32 Gaussians, and statistics
default_streams=(mfcc low voice intonation)
classic_options=(--copy-stretch 2) # rely less on what differs between a clip and its augmented copies

# This checks the options, and sets the variables below. By default, `classic` and `extracted` are the
# four streams, `separate` is empty, `all` is the data directory `augmented`, `truth` is train/utt2label,
# `targets` is empty, `audio_classifiers` is (classic), and `audio_system` is fused.
. "$(dirname "$0")/local/setup.sh"
begin augmented conditions final folds pooled

if stage 1 "the corpus, its augmented copies, and speaker-disjoint folds" "${corpus_options[@]}" folds augment seed; then
  import_corpus
  if ((augment > 0)); then step augment-data --copies "$augment" --seed "$seed" "${sounds[@]}" data "$all"; fi
  step split-data --shards "$(shard_count data)" "$all" shards
  make_folds "$all" # folds/N/train and folds/N/test; and final/train, for the model to keep
fi

# extract SHARD STREAM...: the features of these streams, from one pass over the audio, with pauses of over 1 s cut short.
extract() {
  local n=${1##*/} audio=(--sample-rate "$sample_rate" --max-pause 1) also=() stream
  for stream in "${@:3}"; do
    read_stream "$stream"
    also+=(--also "$(quoted "${audio[@]}" "${features[@]}")" "feats/$stream.$n.scp")
  done
  read_stream "$2"
  step extract-feats "${audio[@]}" "${features[@]}" "${also[@]}" "$1" "feats/$2.$n.scp"
}

if stage 2 "features, and their statistics over each utterance" "${stream_options[@]}" sample_rate; then
  for shard in $(parts shards); do
    n=${shard##*/}
    job
    if [[ ${extracted[*]} ]]; then extract "$shard" "${extracted[@]}"; fi
    for stream in "${separate[@]}"; do extract "$shard" "$stream"; done # such as the encoder
    for stream in "${with_statistics[@]}"; do
      read_stream "$stream"
      step pool-feats --max-gap 30 "${statistics_options[@]}" "feats/$stream.$n.scp" "feats/$stream-stats.$n.scp"
    done
  done
  queue_other_features # for --vectors and --system neiberg
  submit features
  "$steps/join_shards.sh" feats
fi

# classify TRIAL NAME STREAM...: one ridge classifier on the streams' MAP supervectors and statistics. Its
# penalty is chosen on held-out training speakers. `and_then` makes one step of several commands.
classify() {
  local trial=$1 dir=$1/$2 options=("${targets[@]}" --speaker-norm "$speaker_norm") stream
  if [[ $2 == classic* ]]; then options+=("${classic_options[@]}"); fi
  list_inputs "$dir/supervectors" "${@:3}" # sets ubm_streams, and inputs: their supervectors and statistics
  for stream in "${ubm_streams[@]}"; do
    read_stream "$stream"
    step train-ubm --num-gauss "$ubm_size" --num-iters 5 --seed "$seed" \
      --keys "$trial/train/utt2spk" "feats/$stream.scp" "$trial/ubm-$stream.h5"
  done
  step mkdir -p "$dir/supervectors"
  for stream in "${ubm_streams[@]}"; do
    and_then pool-feats --ubm "$trial/ubm-$stream.h5" --keys "$trial/keys.txt" "feats/$stream.scp" "$dir/supervectors/$stream.pipe"
  done
  and_then train-linear "${options[@]}" --held-out-scores "$dir/held-out.tsv" "${inputs[@]}" "$trial/$truth" "$dir/model.h5"
  if [[ $trial != final ]]; then and_then score --in-order --keys "$trial/test/utt2spk" "$dir/model.h5" "${inputs[@]}" "$dir/test.tsv"; fi
  and_then rm -r "$dir/supervectors" # or each fold would keep its own copy
}

# calibrate TRIAL NAME CLASSIFIER...: logistic regression from the classifiers' scores to probabilities, fitted
# on held-out training speakers. With one classifier, as by default, `fuse` only calibrates.
calibrate() {
  list_files "$1/%s/held-out.tsv" "${@:3}" # sets files
  step fuse "${targets[@]}" --train "$1/$truth" "${files[@]}" "$1/$2/fuser.h5"
  list_files "$1/%s/test.tsv" "${@:3}"
  if [[ $1 != final ]]; then step fuse --apply "$1/$2/fuser.h5" --in-order "${files[@]}" "$1/$2/test.tsv"; fi
}

if stage 3 "training and testing in each fold, and training on all" "${training_options[@]}" speaker_norm; then
  for trial in $(test_folds) final; do
    job
    if [[ ${classic[*]} ]]; then classify "$trial" classic "${classic[@]}"; fi
    for stream in "${separate[@]}"; do classify "$trial" "$stream" "$stream"; done
    if [[ ${audio_streams[*]} ]]; then calibrate "$trial" "$audio_system" "${audio_classifiers[@]}"; fi
    queue_other_classifiers "$trial" # for --vectors, --use-text and the ablation
  done
  if [[ $system == neiberg ]]; then train_neiberg; else submit train; fi
fi

if stage 4 "the result over all folds, the model and the report"; then
  if [[ $folds != none ]]; then
    join_folds fused # as pooled/fused/test.tsv
    list_breakdowns  # by the columns of --by, by corpus, and by acoustic cue
    step evaluate "${targets[@]}" "${breakdowns[@]}" --json pooled/fused/test.json pooled/fused/test.tsv folds/tested
    queue_other_results # for --vectors and --use-text
  fi
  if [[ ${audio_classifiers[*]} ]]; then
    list_files final/%s/model.h5 "${audio_classifiers[@]}"
    step pack-model --in-order "${model_result[@]}" "${files[@]}" "final/$audio_system/fuser.h5" out/model.h5
  fi
  report # submits these steps with its own, and writes RESULTS.md
fi
