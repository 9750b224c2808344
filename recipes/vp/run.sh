#!/usr/bin/env bash
# The Voice Provider experiment of Neiberg, Elenius and Laskowski (2006): Tables 1 and 3 to 5.
# Without --corpus it runs on a small synthetic corpus, as a demonstration.
set -euo pipefail
. "$(dirname "$0")/../steps/defaults.sh"

num_gauss=512  # Gaussians for the cepstral streams
pitch_gauss=64  # Gaussians for pitch
num_iters=10  # Passes of EM
mfcc_low_top=300  # Upper edge of MFCC-low in Hz; the paper's conclusion proposes 600
split_em=auto  # auto|true|false: split each pass of EM into jobs; auto does from 500 MB of features
neutral=neutral  # The label that stands for the paper's neutral
emphatic=emphatic  # The label that stands for its emphatic
negative=negative  # The label that stands for its negative
. "$steps/parse_options.sh"
. "$steps/stages.sh"
begin sets

streams=(mfcc pitch)      # these join the best MFCC-low in the acoustic combination
lows=(low10 low25 low50)  # MFCC-low, by its frame shift in ms
all=sets/1                # trains on the development set, and tests on the evaluation set

if stage 1 "sets that share no session (section 2.1)" corpus labels column audio_dir channel seed; then
  import vp
  step split-data --test-share 0.46 --by session --seed "$seed" data sets
  job
  step split-data --shards "$(shard_count data)" data shards
  submit sets
  cat sets/cautions >>cautions
fi

if stage 2 "MFCC, MFCC-low at three frame rates, and pitch, at 8 kHz (section 3)" mfcc_low_top; then
  extract=(extract-feats --sample-rate 8000)
  low_band=(--type mfcc-low --low-freq 20 --high-freq "$mfcc_low_top")
  for shard in $(parts shards); do
    n=${shard##*/}
    job
    step "${extract[@]}" --type mfcc --frame-length 25.6 --frame-shift 10 --num-filters 24 --low-freq 300 \
      --high-freq 3400 --num-ceps 12 --rasta-pole 0.94 --delta-order 2 "$shard" "feats/mfcc.$n.scp"
    step "${extract[@]}" "${low_band[@]}" --frame-length 25.6 --frame-shift 10 "$shard" "feats/low10.$n.scp"
    step "${extract[@]}" "${low_band[@]}" --frame-length 64 --frame-shift 25 "$shard" "feats/low25.$n.scp"
    step "${extract[@]}" "${low_band[@]}" --frame-length 128 --frame-shift 50 "$shard" "feats/low50.$n.scp"
    step "${extract[@]}" --type pitch --tracker amdf "$shard" "feats/pitch.$n.scp"
  done
  submit features
  "$steps/join_shards.sh" feats
fi

# adapt TRIAL STREAM: one GMM a class, adapted from the root GMM, and their scores (section 4).
adapt() {
  local dir=$1/$2 feats=feats/$2.scp set
  step map-adapt "$all/$2/ubm.h5" "$feats" "$1/train/utt2label" "$dir/model.h5"
  for set in train test; do step score --keys "$1/$set/utt2spk" "$dir/model.h5" "$feats" "$dir/$set.tsv"; done
}

if stage 3 "a root GMM, and one adapted GMM a class (section 4)" num_gauss pitch_gauss num_iters; then
  for stream in "${lows[@]}" "${streams[@]}"; do
    size=$num_gauss
    if [[ $stream == pitch ]]; then size=$pitch_gauss; fi
    job
    step train-ubm --num-gauss "$size" --num-iters "$num_iters" --seed "$seed" \
      --keys "$all/train/utt2spk" "feats/$stream.scp" "$all/$stream/ubm.h5"
    adapt "$all" "$stream"
  done
  submit --split-em "$split_em" gmms
fi

# measure TRIAL SYSTEM SET [OPTION...]: accuracy, average recall and f1 (section 6).
measure() {
  step evaluate --priors "$1/train/utt2label" --json "$1/$2/$3.json" "${@:4}" "$1/$2/$3.tsv" "$1/$3/utt2label"
}

# regress TRIAL: linear regression on the streams' scores of the training set (section 4.1).
regress() {
  local priors
  list_files "$1/%s/train.tsv" "${streams[@]}" "$low"
  # The priors lie in the intercept, so equal priors have none.
  step fuse --method regression --priors equal --intercept false \
    --train "$1/train/utt2label" "${files[@]}" "$1/equal/fuser.h5"
  step fuse --method regression --priors training \
    --train "$1/train/utt2label" "${files[@]}" "$1/training/fuser.h5"
  list_files "$1/%s/test.tsv" "${streams[@]}" "$low"
  for priors in equal training; do
    step fuse --apply "$1/$priors/fuser.h5" "${files[@]}" "$1/$priors/test.tsv"
    measure "$1" "$priors" test
  done
}

# two_classes TRIAL LABELS: the emphatic class joins another, and the class GMMs and the matrix are
# estimated again, so that equal priors are a half each (section 6.1).
two_classes() {
  local set stream
  job
  for set in train test; do step prepare-data --labels "$2" auto "$all/$set" "$1/$set"; done
  for stream in "${streams[@]}" "$low"; do adapt "$1" "$stream"; done
  regress "$1"
}

has_paper_classes() {
  [[ $(cut -d' ' -f2- data/utt2label | sort -u) == $(printf '%s\n' "$neutral" "$emphatic" "$negative" | sort) ]]
}

if stage 4 "MFCC-low chosen on the training set; the combinations (section 5)" neutral emphatic negative; then
  candidates=()
  for stream in "${lows[@]}"; do
    measure "$all" "$stream" train --in-sample
    candidates+=("$stream=$all/$stream/train.json")
  done
  step --stdout "$all/best-low" tabulate-results --show best "${candidates[@]}"
  submit --local choose
  low=$(<"$all/best-low")
  if has_paper_classes; then
    two_classes sets/table4 "$neutral,$neutral=$emphatic,$negative"
    two_classes sets/table5 "$neutral,$negative=$emphatic,$negative"
  fi
  regress "$all"
  for stream in "${streams[@]}" "$low"; do measure "$all" "$stream" test; done
  submit combine
fi

# combination_table NAME TITLE TRIAL [ROW...]
combination_table() {
  table "$1" "$2" "Random with equal priors=$3/equal/test.json#random_equal_priors" "${@:4}" \
    "Acoustic combination=$3/equal/test.json" \
    "Random using priors=$3/training/test.json#random_using_priors" \
    "Acoustic comb. using priors=$3/training/test.json"
}

if stage 5 "results"; then
  title="Neiberg et al. 2006: the Voice Provider experiment"
  low=$(<"$all/best-low") rows=()
  for stream in "${streams[0]}" "$low" "${streams[@]:1}"; do rows+=("$(title_of "$stream")=$all/$stream/test.json"); done
  step write-report --title "$title" --cautions cautions "Acoustic combination=$all/equal/test.json" \
    "With training priors=$all/training/test.json" "${rows[@]}" out/report.html
  job
  table table1 "Table 1: the material" --show class-counts "Development=$all/$low/train.json" "Evaluation=$all/$low/test.json"
  combination_table table3 "Table 3: all classes" "$all" "${rows[@]}"
  if has_paper_classes; then
    combination_table table4 "Table 4: neutral and emphatic against negative" sets/table4
    combination_table table5 "Table 5: neutral against emphatic and negative" sets/table5
  else
    paragraph "Tables 4 and 5 need three classes, named by --neutral, --emphatic and --negative."
  fi
  submit --local results
  "$steps/write_results.sh" --title "$title" report.html report-figures
fi
