#!/usr/bin/env bash
# The ISL Meeting Corpus experiment of Neiberg, Elenius and Laskowski (2006): Tables 2 and 6.
# Without --corpus it runs on a small synthetic corpus, as a demonstration.
set -euo pipefail
. "$(dirname "$0")/../steps/defaults.sh"

num_gauss=512  # Gaussians for the cepstral streams
pitch_gauss=64  # Gaussians for pitch
num_iters=10  # Passes of EM
mfcc_low_top=300  # Upper edge of MFCC-low in Hz; the paper's conclusion proposes 600
split_em=auto  # auto|true|false: split each pass of EM into jobs; auto does from 500 MB of features
. "$steps/parse_options.sh"
. "$steps/stages.sh"
begin sets halves

streams=(mfcc pitch)      # these join the best MFCC-low in the acoustic combination
lows=(low10 low25 low50)  # MFCC-low, by its frame shift in ms
final=sets/1              # trains on the development set, and tests on the evaluation set
dev=halves/both           # joins halves/1 and halves/2, which train on one half and test on the other

if stage 1 "majority labels; sets that share no meeting (section 2.2)" corpus labels column audio_dir channel seed; then
  import isl
  step split-data --test-share 0.37 --by session --seed "$seed" data sets
  step split-data --folds 2 --by session --seed "$seed" "$final/train" halves
  job
  step split-data --shards "$(shard_count data)" data shards
  submit sets
  cat sets/cautions >>cautions
fi

ngram=
if [[ -e data/text ]]; then ngram=ngram; fi

if stage 2 "MFCC, MFCC-low at three frame rates, and pitch (section 3)" mfcc_low_top; then
  low_band=(--type mfcc-low --low-freq 20 --high-freq "$mfcc_low_top")
  for shard in $(parts shards); do
    n=${shard##*/}
    job
    step extract-feats --type mfcc --frame-length 25.6 --frame-shift 10 --num-filters 26 --low-freq 300 \
      --high-freq 8000 --num-ceps 12 --rasta-pole 0.94 --delta-order 2 "$shard" "feats/mfcc.$n.scp"
    step extract-feats "${low_band[@]}" --frame-length 25.6 --frame-shift 10 "$shard" "feats/low10.$n.scp"
    step extract-feats "${low_band[@]}" --frame-length 64 --frame-shift 25 "$shard" "feats/low25.$n.scp"
    step extract-feats "${low_band[@]}" --frame-length 128 --frame-shift 50 "$shard" "feats/low50.$n.scp"
    step extract-feats --type pitch --tracker amdf "$shard" "feats/pitch.$n.scp"
  done
  submit features
  "$steps/join_shards.sh" feats
fi

# gmms TRIAL STREAM SET...: a root GMM, one GMM a class adapted from it, and their scores (section 4).
gmms() {
  local dir=$1/$2 feats=feats/$2.scp size=$num_gauss set
  if [[ $2 == pitch ]]; then size=$pitch_gauss; fi
  job
  step train-ubm --num-gauss "$size" --num-iters "$num_iters" --seed "$seed" \
    --keys "$1/train/utt2spk" "$feats" "$dir/ubm.h5"
  step map-adapt "$dir/ubm.h5" "$feats" "$1/train/utt2label" "$dir/model.h5"
  for set in "${@:3}"; do step score --keys "$1/$set/utt2spk" "$dir/model.h5" "$feats" "$dir/$set.tsv"; done
}

if stage 3 "GMMs on each development half (section 4)" num_gauss pitch_gauss num_iters; then
  for stream in "${streams[@]}" "${lows[@]}"; do
    for half in halves/{1,2}; do gmms "$half" "$stream" train test; done
  done
  submit --split-em "$split_em" halves
fi

if stage 4 "3-grams of words and human noises (section 4)" && [[ $ngram ]]; then
  for trial in halves/{1,2} "$final"; do
    job
    step train-ngram --order 3 --smoothing katz "$trial/train/text" "$trial/train/utt2label" "$trial/ngram/model.h5"
    for set in train test; do step score "$trial/ngram/model.h5" "$trial/$set/text" "$trial/ngram/$set.tsv"; done
  done
  submit ngrams
fi

# test_system TRIAL SYSTEM [OPTION...]: accuracy, average recall and f1 (section 6).
test_system() {
  step evaluate --priors "$1/train/utt2label" --json "$1/$2/test.json" "${@:3}" "$1/$2/test.tsv" "$1/test/utt2label"
}

if stage 5 "the cross-wise test, which chooses MFCC-low (section 5)"; then
  for set in train test; do
    mkdir -p "$dev/$set"
    sort halves/{1,2}/"$set"/utt2label >"$dev/$set/utt2label"
  done
  for stream in "${streams[@]}" "${lows[@]}" $ngram; do
    for set in train test; do step copy-table halves/{1,2}/"$stream/$set.tsv" "$dev/$stream/$set.tsv"; done
    test_system "$dev" "$stream"
  done
  candidates=()
  for stream in "${lows[@]}"; do candidates+=("$stream=$dev/$stream/test.json"); done
  step --stdout "$dev/best-low" tabulate-results --show best "${candidates[@]}"
  submit --local cross-wise
fi

low=
if [[ -e $dev/best-low ]]; then low=$(<"$dev/best-low"); fi

if stage 6 "new GMMs on the whole development set (section 5)" num_gauss pitch_gauss num_iters; then
  for stream in "$low" "${streams[@]}"; do gmms "$final" "$stream" test; done
  submit --split-em "$split_em" final
fi

# combine NAME PRIORS STREAM...: linear regression on the streams' scores (section 4.1). One matrix,
# from each half's models on their own training data, serves both tests (section 5).
combine() {
  local name=$1-$2 intercept=true trial
  # The priors lie in the intercept, so equal priors have none.
  if [[ $2 == equal ]]; then intercept=false; fi
  list_files "$dev/%s/train.tsv" "${@:3}"
  step fuse --method regression --priors "$2" --intercept "$intercept" \
    --train "$dev/train/utt2label" "${files[@]}" "$dev/$name/fuser.h5"
  for trial in "$dev" "$final"; do
    list_files "$trial/%s/test.tsv" "${@:3}"
    step fuse --apply "$dev/$name/fuser.h5" "${files[@]}" "$trial/$name/test.tsv"
  done
  test_system "$dev" "$name" --in-sample
  test_system "$final" "$name"
}

if stage 7 "combinations, and the test on the evaluation set (sections 4.1 and 5)"; then
  for priors in equal training; do
    combine acoustic "$priors" "${streams[@]}" "$low"
    if [[ $ngram ]]; then combine all "$priors" "${streams[@]}" "$low" ngram; fi
  done
  for stream in "${streams[@]}" "$low" $ngram; do test_system "$final" "$stream"; done
  submit --local combine
fi

# list_rows TRIAL LOW...: set `rows` to the rows of Table 6, as NAME=RESULT.
list_rows() {
  local stream baseline=$1/${streams[0]}/test.json
  rows=("Random with equal priors=$baseline#random_equal_priors")
  for stream in "${streams[0]}" "${@:2}" "${streams[@]:1}" $ngram; do rows+=("$(title_of "$stream")=$1/$stream/test.json"); done
  rows+=(
    "Acoustic combination=$1/acoustic-equal/test.json"
    ${ngram:+"Acoustic + 3-gram combination=$1/all-equal/test.json"}
    "Random using priors=$baseline#random_using_priors"
    "Acoustic comb. using priors=$1/acoustic-training/test.json"
    ${ngram:+"Acoustic + 3-gram comb. using priors=$1/all-training/test.json"}
  )
}

if stage 8 "results"; then
  title="Neiberg et al. 2006: the ISL Meeting Corpus experiment"
  rows=(${ngram:+"Acoustic + 3-gram combination=$final/all-equal/test.json"} "Acoustic combination=$final/acoustic-equal/test.json")
  for stream in "${streams[@]}" "$low" $ngram; do rows+=("$(title_of "$stream")=$final/$stream/test.json"); done
  step write-report --title "$title" --cautions cautions "${rows[@]}" out/report.html
  job
  table table2 "Table 2: the corpus" --show class-counts "Development=$dev/$low/test.json" "Evaluation=$final/$low/test.json"
  list_rows "$dev" "${lows[@]}"
  table development "Development set, cross-wise" "${rows[@]}"
  paragraph "The combinations are in-sample here: their matrix was estimated on these utterances."
  list_rows "$final" "$low"
  table table6 "Table 6: evaluation set" "${rows[@]}"
  if [[ -z $ngram ]]; then paragraph "The corpus has no transcripts, so there are no 3-grams."; fi
  submit --local results
  "$steps/write_results.sh" --title "$title" report.html report-figures
fi
