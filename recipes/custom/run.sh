#!/usr/bin/env bash
# Your own corpus: a table of path, speaker and label, a folder of class folders, or a data
# directory. It leaves a cross-validated result, report.html, scores.tsv and model.h5.
set -euo pipefail
. "$(dirname "$0")/../steps/defaults.sh"

test_corpus=()  # PATH: train on all of --corpus, and test on this one
layout=auto  # The corpus's layout, as prepare-data names it
url=  # Where to download the corpus, if there is no --corpus
md5=  # The checksum of that download
name=  # The corpus's name in the title
target=()  # Predict these rated columns, such as arousal,valence, in place of the label
raters=  # The columns of several raters, such as 'rater*'
levels=  # What the levels of a corpus's folders name, such as speaker,label
folds=auto  # auto|each|corpus|none|N: at most ten folds, one a speaker, one a corpus, no test, or N folds
system=classic  # classic|encoder|neiberg: no pretrained model, a frozen encoder, or the paper's GMMs
streams=()  # Streams to use in place of the system's own, from mfcc,low,voice,intonation,encoder; or none
vectors=()  # PATH: NAME=FILE adds your own features, a vector an utterance, as a stream
use_text=false  # Fuse a model of the transcripts too
sample_rate=16000  # The rate of analysis in Hz; 8000 for telephone speech
augment=2  # Perturbed copies of each training utterance; 0 for none
noises=  # PATH: a folder of your own noises, for the copies
rooms=  # PATH: a folder of your own room impulse responses, for the copies
speaker_norm=false  # Normalise by each speaker's other, unlabelled audio
encoder=openai/whisper-small  # The encoder: a name on the hub, or a folder
precision=  # int8|float32: the encoder's arithmetic; int8 where it can be
num_gauss=512  # Neiberg: Gaussians for the cepstral streams
pitch_gauss=64  # Neiberg: Gaussians for pitch
num_iters=10  # Neiberg: passes of EM
mfcc_low_top=300  # Neiberg: upper edge of MFCC-low in Hz; the paper's conclusion proposes 600
split_em=auto  # auto|true|false: Neiberg: split each pass of EM into jobs; auto does from 500 MB of features
by=()  # Break the result down by these columns, such as gender
robustness=false  # Also test under noise, babble, rooms, equalisers, telephones and codecs
. "$steps/parse_options.sh"
. "$steps/stages.sh"
# This sets `streams` to the built-in streams in use, `classic` to those of them that share one model,
# `own` to the names of --vectors, and `classifiers` to all that give scores; `acoustic` need only audio.
. "$steps/../custom/check_options.sh"
begin augmented conditions final folds pooled

all=augmented # the corpus with its copies
((augment > 0)) || all=data

if stage 1 "the corpus, its augmented copies, and speaker-disjoint folds" corpus test_corpus labels target \
  layout url md5 raters levels column audio_dir channel folds augment noises rooms seed; then
  if [[ -z ${corpus[*]} ]]; then
    download=download/$(cksum <<<"$url $md5" | cut -d' ' -f1) # so another address is another corpus
    [[ -d $download ]] || fetch-corpus ${md5:+--md5 "$md5"} "$url" "$download"
    corpus=("$exp/$download")
  fi
  import "$layout" "${test_corpus[@]/#/--test=}" "${targets[@]}" ${raters:+"--raters=$raters"} ${levels:+"--levels=$levels"}
  [[ $rated || -e data/utt2label ]] || die "the corpus has no labels. A table needs a column named label or emotion."
  [[ $use_text == false || -e data/text ]] || die "--use-text needs transcripts, and the corpus has none."
  for each in $(tr ' ,[:upper:]' '_ [:lower:]' <<<"$(IFS=, && echo "${by[*]}")" | sed 's/ _*/ /g'); do
    [[ -e data/utt2$each || $each == speaker || $each == *[!a-z0-9_]* ]] || die "--by $each: the corpus has no such column."
  done
  ((augment == 0)) ||
    step augment-data --copies "$augment" --seed "$seed" ${noises:+--noises "$noises"} ${rooms:+--rooms "$rooms"} data "$all"
  split=(--folds "$folds")
  [[ $folds != auto || ! -e data/utt2split ]] || split=(--test-share 0.2)
  if [[ $folds == none ]]; then
    step --stdout out/validation validate-data data
  else
    step split-data "${split[@]}" --speaker-norm "$speaker_norm" --seed "$seed" "$all" folds
  fi
  step split-data --shards "$(shard_count data)" "$all" shards
  submit folds
  if [[ $folds == none ]]; then
    sed -n '/^[[:upper:]]/p' out/validation >>cautions # its whole sentences
  else
    cat folds/cautions >>cautions
    "$steps/join_tests.sh" folds
  fi
  # The final model learns from everything but a test corpus.
  mkdir -p final && ln -sfn "../$all" final/train
  [[ -z ${test_corpus[*]} ]] || ln -sfn ../folds/1/train final/train
fi

# extract SHARD: the classic streams, from one pass over the audio, and the encoder's vectors.
extract() {
  local n=${1##*/} pass=() audio="--sample-rate $sample_rate --max-pause 1" speech="--speech-only true --dynamic-range 50 --rasta false"
  # Codecs and resamplers alter the band just under Nyquist, so it is left out.
  local top=$((sample_rate < 16000 ? sample_rate * 19 / 40 : 7600))
  if uses mfcc; then pass+=(--also "--type mfcc $audio $speech --low-freq 50 --high-freq $top" "feats/mfcc.$n.scp"); fi
  if uses low; then pass+=(--also "--type mfcc-low $audio $speech --high-freq 600 --frame-length 64" "feats/low.$n.scp"); fi
  if uses voice || [[ $shows_cues == true ]]; then pass+=(--also "--type voice $audio" "feats/voice.$n.scp"); fi
  # Next to voice, it shares that stream's pitch track.
  if uses intonation; then pass+=(--also "--type intonation $audio" "feats/intonation.$n.scp"); fi
  # shellcheck disable=SC2086 # the first stream stands in the command itself, and the others follow --also
  ((${#pass[@]} == 0)) || step extract-feats ${pass[1]} "${pass[@]:3}" "$1" "${pass[2]}"
  if uses mfcc; then step pool-feats --max-gap 30 "feats/mfcc.$n.scp" "feats/mfcc-stats.$n.scp"; fi
  if uses voice; then step pool-feats --max-gap 30 "feats/voice.$n.scp" "feats/voice-stats.$n.scp"; fi
  if uses intonation; then step pool-feats --max-gap 30 --correlations false "feats/intonation.$n.scp" "feats/intonation-stats.$n.scp"; fi
  if uses encoder; then
    step extract-feats --type encoder --model "$encoder" ${precision:+--precision "$precision"} --sample-rate "$sample_rate" \
      --max-pause 1 --normalise-frames true --deviation-step 3 "$1" "feats/encoder.$n.scp"
  fi
}

# extract_neiberg SHARD: the paper's streams, with the MFCC-low that it chose for its 16 kHz corpus.
extract_neiberg() {
  local n=${1##*/} extract=(extract-feats --sample-rate "$sample_rate")
  step "${extract[@]}" --type mfcc "$1" "feats/mfcc.$n.scp"
  step "${extract[@]}" --type mfcc-low --high-freq "$mfcc_low_top" --frame-length 64 --frame-shift 25 "$1" "feats/low25.$n.scp"
  step "${extract[@]}" --type pitch --tracker amdf "$1" "feats/pitch.$n.scp"
}

if stage 2 "features" system streams vectors sample_rate encoder precision mfcc_low_top; then
  for shard in $(parts shards); do
    job
    if [[ $system == neiberg ]]; then extract_neiberg "$shard"; else extract "$shard"; fi
  done
  for each in "${vectors[@]}"; do
    job
    step import-vectors --name "${each%%=*}" "$all" "${each#*=}" "feats/${each%%=*}.h5"
  done
  submit features
  "$steps/join_shards.sh" feats
fi

# truth_of TRIAL: what its models learn from.
truth_of() {
  if [[ $rated ]]; then echo "$1/train"; else echo "$1/train/utt2label"; fi
}

# classify TRIAL NAME STREAM...: one ridge model of the streams, with its scores of held-out training
# speakers and of the test set. Frames give MAP supervectors, statistics, or both.
classify() {
  local dir=$1/$2 stream size options=() inputs=()
  [[ ${2%%-*} != classic ]] || options=(--copy-stretch 2)
  for stream in "${@:3}"; do
    case $stream in
      mfcc) size=64 inputs+=(feats/mfcc.scp feats/mfcc-stats.scp) ;;
      low) size=64 inputs+=(feats/low.scp) ;;
      intonation) size=32 inputs+=(feats/intonation.scp feats/intonation-stats.scp) ;;
      voice) size=0 inputs+=(feats/voice-stats.scp) ;;
      encoder) size=0 inputs+=(feats/encoder.scp) ;;
      *) size=0 inputs+=("feats/$stream.h5") ;;
    esac
    ((size > 0)) || continue
    step train-ubm --num-gauss "$size" --num-iters 5 --seed "$seed" --keys "$1/train/utt2spk" "feats/$stream.scp" "$1/ubm-$stream.h5"
    options+=(--ubm "$1/ubm-$stream.h5")
  done
  step train-linear "${targets[@]}" "${options[@]}" --speaker-norm "$speaker_norm" --held-out-scores "$dir/held-out.tsv" \
    "${inputs[@]}" "$(truth_of "$1")" "$dir/model.h5"
  [[ $1 == final ]] || step score --keys "$1/test/utt2spk" "$dir/model.h5" "${inputs[@]}" "$dir/test.tsv"
}

# fuse_scores TRIAL NAME CLASSIFIER...: calibrate and combine them, by their held-out scores.
fuse_scores() {
  local dir=$1/$2 classifiers=("${@:3}")
  classifiers=("${classifiers[@]/#/$1/}")
  step fuse "${targets[@]}" --train "$(truth_of "$1")" "${classifiers[@]/%//held-out.tsv}" "$dir/fuser.h5"
  [[ $1 == final ]] || step fuse --apply "$dir/fuser.h5" "${classifiers[@]/%//test.tsv}" "$dir/test.tsv"
}

# shellcheck disable=SC2046 # names of streams hold no spaces
train_linear() {
  local trial=$1 stream
  ((${#classic[@]} == 0)) || classify "$trial" classic "${classic[@]}"
  ! uses encoder || classify "$trial" encoder encoder
  # Only what predict can compute from audio goes into the packed model.
  ((${#acoustic[@]} == 0)) || fuse_scores "$trial" "$packed" "${acoustic[@]}"
  [[ $trial != final ]] || return 0
  for stream in "${own[@]}"; do classify "$trial" "$stream" "$stream"; done
  if [[ $use_text == true ]]; then
    step train-text --held-out-scores "$trial/text/held-out.tsv" "$trial/train/text" "$trial/train/utt2label" "$trial/text/model.h5"
    step score "$trial/text/model.h5" "$trial/test/text" "$trial/text/test.tsv"
  fi
  [[ $packed == fused ]] || fuse_scores "$trial" fused "${classifiers[@]}"
  # A stream's worth is what the system loses without it.
  for stream in "${ablated[@]}"; do
    if [[ " ${classic[*]} " != *" $stream "* ]]; then
      fuse_scores "$trial" "without-$stream" $(without "$stream" "${classifiers[@]}")
    elif ((${#classic[@]} > 1)); then
      classify "$trial" "classic-without-$stream" $(without "$stream" "${classic[@]}")
      fuse_scores "$trial" "without-$stream" "classic-without-$stream" $(without classic "${classifiers[@]}")
    else
      fuse_scores "$trial" "without-$stream" $(without classic "${classifiers[@]}")
    fi
  done
}

# train_gmms TRIAL STREAM: Neiberg's root GMM, a GMM a class, and their scores.
train_gmms() {
  local dir=$1/$2 feats=feats/$2.scp size=$num_gauss set
  [[ $2 != pitch ]] || size=$pitch_gauss
  step train-ubm --num-gauss "$size" --num-iters "$num_iters" --seed "$seed" --keys "$1/train/utt2spk" "$feats" "$dir/ubm.h5"
  step map-adapt "$dir/ubm.h5" "$feats" "$1/train/utt2label" "$dir/model.h5"
  step score-held-out "$dir/ubm.h5" "$feats" "$1/train/utt2label" "$dir/held-out.tsv"
  [[ $1 != final ]] || return 0
  for set in train test; do step score --keys "$1/$set/utt2spk" "$dir/model.h5" "$feats" "$dir/$set.tsv"; done
}

# combine_gmms TRIAL NAME SCORES: the paper's regression, estimated on each stream's SCORES.
combine_gmms() {
  local scores=("${streams[@]/#/$1/}")
  step fuse --method regression --priors equal --intercept false --train "$1/train/utt2label" "${scores[@]/%//$3}" "$1/$2/fuser.h5"
  [[ $1 == final ]] || step fuse --apply "$1/$2/fuser.h5" "${scores[@]/%//test.tsv}" "$1/$2/test.tsv"
}

trials=
[[ $folds == none || ! -e folds/count ]] || trials=$(parts folds)

if stage 3 "training and testing in each fold, and training on all" use_text speaker_norm num_gauss pitch_gauss num_iters; then
  if [[ $system == neiberg ]]; then
    for stream in "${streams[@]}"; do
      for trial in final $trials; do job && train_gmms "$trial" "$stream"; done
    done
    submit --split-em "$split_em" gmms
    for trial in final $trials; do combine_gmms "$trial" fused held-out.tsv; done
    for trial in $trials; do combine_gmms "$trial" paper train.tsv; done
    submit --local combine
  else
    for trial in $trials final; do job && train_linear "$trial"; done
    submit train
  fi
fi

# pack TRIAL MODEL [OPTION...]: one file that runs from audio.
pack() {
  local parts=("${acoustic[@]/#/$1/}")
  parts=("${parts[@]/%//model.h5}")
  [[ $system == neiberg ]] || ! uses mfcc || parts=(--feats feats/mfcc.scp "${parts[@]}")
  step pack-model "${@:3}" "${parts[@]}" "$1/$packed/fuser.h5" "$2"
}

# pool SYSTEM [OPTION...]: evaluate the folds' test scores together, into pooled/SYSTEM/test.json.
pool() {
  local trial scores=()
  for trial in $trials; do scores+=("$trial/$1/test.tsv"); done
  step copy-table "${scores[@]}" "pooled/$1/test.tsv"
  step evaluate "${targets[@]}" "${@:2}" --json "pooled/$1/test.json" "pooled/$1/test.tsv" folds/tested
}

# compare TITLE SYSTEM: add a row to `rows`, with its paired difference from the whole system.
compare() {
  pool "$2" --against pooled/fused/test.tsv
  rows+=("$1=pooled/$2/test.json")
}

# The whole system, and then its parts.
system_tables() {
  local each breakdowns=("${by[@]/#/--by=}") cues=() rows=("$headline")
  [[ ! -e folds/tested/utt2corpus ]] || breakdowns+=(--by corpus)
  [[ $shows_cues == false ]] || cues=(--cues feats/voice.scp)
  pool fused "${breakdowns[@]}" "${cues[@]}"
  if [[ $system == neiberg ]]; then
    compare "Combination, matrix from training scores" paper
    for each in "${streams[@]}"; do compare "$(title_of "$each")" "$each"; done
  elif ((${#classifiers[@]} > 1)); then
    [[ $packed == fused || -z ${acoustic[*]} ]] || compare "Audio alone${own[0]:+, without your vectors}" "$packed"
    for each in "${classifiers[@]}"; do compare "$(title_of "$each") alone" "$each"; done
  fi
  report+=("${rows[@]}")
  [[ $rated ]] || table systems "Out-of-fold decisions (folds: $(<folds/count))" "${rows[@]}" \
    "Random with equal priors=pooled/fused/test.json#random_equal_priors"
  table intervals "Out-of-fold results, with intervals" --show intervals "${rows[@]}"
  ((${#breakdowns[@]} == 0)) || table groups "By group" --show groups "$headline"
  rows=("$headline")
  for each in "${ablated[@]}"; do compare "Without $each" "without-$each"; done
  ((${#ablated[@]} == 0)) || table streams "Each stream's worth" --show intervals "${rows[@]}"
}

adaptation_table() {
  if (($(cut -d' ' -f2- folds/tested/utt2corpus | sort | uniq -c | sort -n | awk 'NR == 1 { print $1 }') < 20)); then
    paragraph "There is no table after adaptation, which needs 20 utterances of each corpus."
    return
  fi
  "$steps/adapt_folds.sh" --cmd "$cmd" --nj "$nj" folds
  pool adapted --by corpus --against "pooled/$packed/test.tsv"
  table adapted "After adaptation to each test corpus's unlabelled audio" --show groups "Adapted=pooled/adapted/test.json"
  paragraph "These models heard the test audio, though not its labels or speakers. No other table uses them."
}

robustness_table() {
  local each conditions=(noise babble room equaliser telephone codec) rows=()
  "$steps/test_conditions.sh" --cmd "$cmd" --nj "$nj" --target "$rated" --seed "$seed" folds conditions "${conditions[@]}"
  for each in "${conditions[@]}"; do rows+=("$each=conditions/$each.json"); done
  report=("${rows[@]/#/--condition=}" "${report[@]}")
  table robustness "The same folds, tested on degraded audio" --show conditions "clean=pooled/$packed/test.json" "${rows[@]}"
  paragraph "These degradations are simulated as augment-data's copies are. Real channels may cost more."
}

in_a_row() {
  paste -sd, - | sed 's/,/, /g'
}

if stage 4 "results, report and model"; then
  [[ $name || ! -e data/utt2corpus ]] || name=$(cut -d' ' -f2- data/utt2corpus | sort -u | in_a_row)
  source=${corpus[0]:-$url}
  name=${name:-$(basename "${source%/corpus.[ct]sv}")}
  title="$name: the $system system"
  if [[ $folds == none ]]; then
    pack final out/model.h5
    submit --local results
    paragraph "The model was trained on all the data, and has not been tested."
    "$steps/write_results.sh" --title "$title" model.h5
    exit
  fi
  headline="Calibrated system=pooled/fused/test.json" report=()
  [[ $system != neiberg ]] || headline="Combination, matrix from held-out speakers=pooled/fused/test.json"
  protocol=$(grep '^Trained on ' data/notes || true)
  [[ $folds != corpus ]] || protocol="Each of $(in_a_row <folds/names) was tested by a system trained on the others."
  protocol=${protocol:+$protocol No test audio was used to adapt it.}
  system_tables
  if [[ $robustness == true || $adapts == true ]]; then
    for trial in $trials; do pack "$trial" "$trial/model.h5"; done
    submit --local pooled
  fi
  [[ $robustness == false ]] || robustness_table
  [[ $adapts == false ]] || adaptation_table
  step copy-table pooled/fused/test.tsv out/scores.tsv
  ((${#acoustic[@]} == 0)) || pack final out/model.h5 --result "pooled/$packed/test.json"
  step write-report --title "$title" --subtitle "$protocol" --cautions cautions "${report[@]}" out/report.html
  section result "${headline%=*}" --show result "$headline"
  submit --local results
  "$steps/write_results.sh" --title "$title" --subtitle "$protocol" report.html report-figures scores.tsv{,.lineage} ${acoustic[0]:+model.h5}
fi
