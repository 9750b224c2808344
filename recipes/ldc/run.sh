#!/usr/bin/env bash
# Sethu, Ambikairajah and Epps (2008): which phones carry emotion, and do speakers or phones matter
# more? It prints Tables 1 to 4 for LDC2002S28 or any other corpus.
# Without --corpus it runs on a small synthetic corpus, as a demonstration.
set -euo pipefail
. "$(dirname "$0")/../steps/defaults.sh"

sample_rate=22050  # The rate of analysis, in Hz
num_gauss=16  # Gaussians in each GMM
phone_labels=  # PATH: a file or folder of phone labels to import, in place of alignment
phone_map=sethu  # The classes of phones: sethu, none, or a file
folds=each  # each|auto|N: speaker-independent folds, one for each speaker or fewer
. "$steps/parse_options.sh"
if [[ $phone_map != sethu && $phone_map != none ]]; then
  phone_map=$(absolute "$phone_map") || die "--phone-map names no file."
fi
. "$steps/stages.sh"
begin dependent independent phones phones.ctm results

if stage 1 "the last take of each phrase; the trials (section 3)" corpus labels column audio_dir channel seed folds; then
  import ldc
  if [[ -z ${labels[*]} && $(<data/layout) == ldc ]]; then
    labels=("anger=hot anger" sadness happiness=happy boredom neutral)
    import ldc
  fi
  step split-data --folds "$folds" --speaker-norm true --seed "$seed" data independent
  job
  step split-data --per-speaker true --test-share 0.3 --seed "$seed" data dependent
  step split-data --shards "$(shard_count data)" data shards
  submit trials
  cat independent/cautions >>cautions
  for trials in dependent independent; do "$steps/join_tests.sh" "$trials"; done
fi

if stage 2 "prosody, MFCCs and phones (sections 2.1 and 2.4)" sample_rate phone_labels phone_map; then
  frames=(--sample-rate "$sample_rate" --frame-length 40 --frame-shift 10)
  for shard in $(parts shards); do
    n=${shard##*/}
    job
    step extract-feats --type prosody "${frames[@]}" "$shard" "feats/prosody.$n.scp"
    # Table 4's frames are those of Table 1, the voiced ones.
    step extract-feats --type mfcc "${frames[@]}" --low-freq 0 --rasta false --delta-order 0 "$shard" "feats/all-mfcc.$n.h5"
    step select-frames "feats/prosody.$n.scp" "feats/all-mfcc.$n.h5" "feats/mfcc.$n.scp"
    for stream in prosody mfcc; do step compute-warp-stats "feats/$stream.$n.scp" "feats/$stream-stats.$n.h5"; done
    if [[ -z $phone_labels ]]; then step align-phones --phone-map "$phone_map" "$shard" "phones/$n.ctm"; fi
  done
  if [[ $phone_labels ]]; then step align-phones --labels "$phone_labels" --phone-map "$phone_map" data phones.ctm; fi
  submit features
  "$steps/join_shards.sh" feats
  if [[ -z $phone_labels ]]; then
    for shard in $(parts shards); do cat "phones/${shard##*/}.ctm"; done >phones.ctm
  fi
  for stream in prosody mfcc; do
    stats=()
    for shard in $(parts shards); do stats+=("feats/$stream-stats.${shard##*/}.h5"); done
    step compute-warp-stats "${stats[@]}" "feats/$stream-stats.h5"
  done
  submit --local warp-stats
fi

# warp TRIAL STREAM: section 2.2. A speaker with little audio is smoothed towards this trial's training speakers.
warp() {
  sort "$1"/{train,test}/utt2spk >"$1/utt2spk"
  and_then warp-feats --stats "feats/$2-stats.h5" --population "$1/train/spk2utt" --keys "$1/utt2spk" \
    "feats/$2.scp" "$1/warped.h5"
}

# classify_frames TRIAL SYSTEM FEATS [OPTION...]: a GMM for each emotion, and a decision a frame (section 2.3).
classify_frames() {
  and_then train-gmm --num-gauss "$num_gauss" --num-iters 20 --seed "$seed" --phones phones.ctm "${@:4}" \
    "$3" "$1/train/utt2label" "$1/$2/model.h5"
  and_then score --per-frame true --phones phones.ctm --keys "$1/test/utt2spk" "$1/$2/model.h5" "$3" "$1/$2/frames.h5"
}

if stage 3 "warping, and a GMM for each emotion, in each trial (sections 2.2 and 2.3)" num_gauss; then
  for trial in $(parts independent) $(parts dependent); do
    job
    warp "$trial" prosody
    classify_frames "$trial" prosody-plain-shared feats/prosody.scp # Table 2
    classify_frames "$trial" prosody-warped-shared "$trial/warped.h5"
    if [[ $trial == independent/* ]]; then
      classify_frames "$trial" prosody-plain-specific feats/prosody.scp --per-phone true # Table 3
      classify_frames "$trial" prosody-warped-specific "$trial/warped.h5" --per-phone true
      warp "$trial" mfcc
      classify_frames "$trial" mfcc-warped-shared "$trial/warped.h5" # Table 4
      classify_frames "$trial" mfcc-warped-specific "$trial/warped.h5" --per-phone true
    fi
    and_then rm "$trial/warped.h5" # or each trial would keep a copy of the corpus
  done
  submit gmms
fi

# count_frames TRIALS SYSTEM: accuracy by phone, over the frames of all trials together.
count_frames() {
  local trial scores=()
  for trial in $(parts "$1"); do scores+=("$trial/$2/frames.h5"); done
  job
  step copy-table "${scores[@]}" "results/$1-$2.h5"
  step evaluate --phones phones.ctm --json "results/$1-$2.json" "results/$1-$2.h5" "$1/tested/utt2label"
}

if stage 4 "results"; then
  for system in prosody-{plain,warped}-shared; do count_frames dependent "$system"; done
  for system in {prosody-plain,prosody-warped,mfcc-warped}-{shared,specific}; do count_frames independent "$system"; done
  submit evaluate

  title="Sethu et al. 2008: phonetic and speaker variation"
  sd=results/dependent-prosody si=results/independent-prosody mfcc=results/independent-mfcc
  step write-report --title "$title" --cautions cautions "Speaker-independent, warped=$si-warped-shared.json" \
    "Speaker-independent=$si-plain-shared.json" "Speaker-independent, warped, phone-specific=$si-warped-specific.json" \
    "Speaker-dependent=$sd-plain-shared.json" out/report.html
  job
  step plot-phones "Without warping=$si-plain-shared.json" "With warping=$si-warped-shared.json" out/phones.png
  step warp-feats --stats feats/prosody-stats.h5 feats/prosody.scp results/warped.h5
  step plot-speakers --column 0 "Pitch (Hz)=feats/prosody.scp" "Warped pitch=results/warped.h5" out/speakers.png
  paragraph "SD is speaker-dependent (70% of a speaker's utterances train, 30% test), and SI is" \
    "speaker-independent ($(<independent/count) folds)."
  table table1 "Table 1: test frames in each phonetic class" --show phone-counts \
    "SD=$sd-plain-shared.json" "SI=$si-plain-shared.json"
  table table2 "Table 2: accuracy with GMMs that all phones share" --show phone-accuracy \
    "SD=$sd-plain-shared.json" "SI=$si-plain-shared.json" \
    "SD, warped=$sd-warped-shared.json" "SI, warped=$si-warped-shared.json"
  table table3 "Table 3: SI accuracy with phone-specific GMMs" --show phone-accuracy \
    "Without warping=$si-plain-specific.json" "With warping=$si-warped-specific.json"
  table table4 "Table 4: SI accuracy with warped MFCCs" --show phone-accuracy \
    "Shared GMMs=$mfcc-warped-shared.json" "Phone-specific GMMs=$mfcc-warped-specific.json"
  paragraph "![Accuracy by phone](phones.png)"
  paragraph "![Each speaker's pitch, before and after warping](speakers.png)"
  submit --local results
  "$steps/write_results.sh" --title "$title" report.html report-figures phones.png speakers.png
fi
