#!/usr/bin/env bash
# Sethu, Ambikairajah and Epps (2008): which phones carry emotion, and do speakers or phones matter
# more? It prints Tables 1 to 4 for LDC2002S28 or any other corpus.
# Without --corpus it runs on a small synthetic corpus, as a demonstration.
set -euo pipefail
# shellcheck source=recipes/steps/recipe.sh
. "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/steps/features.sh
. "$steps/features.sh"

sample_rate=22050; option sample-rate "$positive" "The rate of analysis, in Hz"
num_gauss=16; option num-gauss "$positive" "Gaussians in each GMM"
phone_labels=""; option phone-labels '.+' "A file or folder of phone labels to import, in place of alignment"
phone_map=sethu; option phone-map '.+' "The classes of phones: sethu, none, or a file"
folds=each; option folds "each|auto|$positive" "Speaker-independent folds: one for each speaker, or fewer"
begin "$@"
[[ -z $phone_labels ]] || phone_labels=$(absolute "$phone_labels")
[[ $phone_map =~ ^(sethu|none)$ ]] || phone_map=$(absolute "$phone_map")

split_trials() {
  run-step split-data --per-speaker --test-share 0.3 --seed "$seed" data dependent
  run-step split-data --folds "$folds" --seed "$seed" data independent
}

if stage 1 "the last take of each phrase; speaker-dependent and -independent trials"; then
  if [[ -z $labels && (-z $corpus || $(find "$corpus" -name '*_[0-9]*.sph' -print -quit)) ]]; then
    labels="anger=hot anger,sadness,happiness=happy,boredom,neutral"
  fi
  import_or_generate ldc
  job split_trials
  job shard data shards
  submit trials
fi

# analyse SHARD: sections 2.1 and 2.4. Table 4's frames are those of Table 1, the voiced ones.
analyse() {
  local n=${1##*/} frames=(--sample-rate "$sample_rate" --frame-length 40 --frame-shift 10)
  run-step extract-feats --type prosody "${frames[@]}" "$1" "$(feats_of prosody "$1")"
  run-step extract-feats --type mfcc "${frames[@]}" --low-freq 0 --rasta false --delta-order 0 \
    "$1" "feats/all-mfcc.$n.h5"
  run-step select-frames "feats/prosody.$n.h5" "feats/all-mfcc.$n.h5" "$(feats_of mfcc "$1")"
  for stream in prosody mfcc; do
    run-step compute-warp-stats "feats/$stream.$n.h5" "feats/$stream-stats.$n.h5"
  done
  [[ $phone_labels ]] || run-step align-phones --phone-map "$phone_map" "$1" "phones/$n.ctm"
}

if stage 2 "prosody, MFCCs and phones"; then
  for part in $(trials shards); do job analyse "$part"; done
  [[ -z $phone_labels ]] ||
    job run-step align-phones --labels "$phone_labels" --phone-map "$phone_map" data phones.ctm
  submit features
  list_shards prosody mfcc
  [[ $phone_labels ]] ||
    for part in $(trials shards); do cat "phones/${part##*/}.ctm"; done | publish phones.ctm
  for stream in prosody mfcc; do
    # shellcheck disable=SC2046 # the names are the recipe's own, and hold no spaces
    job run-step compute-warp-stats $(seq -f "feats/$stream-stats.%g.h5" "$(<shards/count)") \
      "feats/$stream-stats.h5"
  done
  run_here warp-stats
fi

# warp TRIAL STREAM: section 2.2. A speaker with little audio leans on this trial's training speakers.
warp() {
  sort "$1"/{train,test}/utt2spk | publish "$1/utt2spk"
  run-step warp-feats --stats "feats/$2-stats.h5" --population "$1/train/spk2utt" \
    --keys "$1/utt2spk" "feats/$2.scp" "$1/warped-$2.h5"
}

# classify TRIAL SYSTEM: section 2.3. SYSTEM is STREAM-plain|warped-shared|specific.
classify() {
  local system=$1/$2 feats=feats/${2%%-*}.scp per_phone=false
  [[ $2 != *-warped-* ]] || feats=$1/warped-${2%%-*}.h5
  [[ $2 != *-specific ]] || per_phone=true
  run-step train-gmm --num-gauss "$num_gauss" --seed "$seed" --phones phones.ctm \
    --per-phone "$per_phone" "$feats" "$1/train/utt2label" "$system/model.h5"
  run-step score --per-frame --phones phones.ctm --keys "$1/test/utt2spk" \
    "$system/model.h5" "$feats" "$system/frames.h5"
}

# run_trial TRIAL SYSTEM...
run_trial() {
  warp "$1" prosody
  [[ $* != *mfcc* ]] || warp "$1" mfcc
  for system in "${@:2}"; do classify "$1" "$system"; done
}

dependent_systems=(prosody-{plain,warped}-shared)
independent_systems=(prosody-{plain,warped}-{shared,specific} mfcc-warped-{shared,specific})

if stage 3 "warping, and a GMM for each emotion, in each trial"; then
  for trial in $(trials independent); do job run_trial "$trial" "${independent_systems[@]}"; done
  for trial in $(trials dependent); do job run_trial "$trial" "${dependent_systems[@]}"; done
  submit gmms
fi

# judge TRIALS SYSTEM: count the frames of all trials together.
judge() {
  local parts
  parts=$(trials "$1" | sed "s|\$|/$2/frames.h5|")
  # shellcheck disable=SC2086
  run-step copy-table $parts "results/$1-$2.h5"
  run-step evaluate --phones phones.ctm --json "results/$1-$2.json" "results/$1-$2.h5" "$1/tested"
}

draw_speakers() {
  run-step warp-feats --stats feats/prosody-stats.h5 feats/prosody.scp results/warped.h5
  run-step plot-speakers --column 0 "Pitch (Hz)=feats/prosody.scp" "Warped pitch=results/warped.h5" \
    speakers.png
}

tables() {
  local sd=results/dependent-prosody si=results/independent-prosody mfcc=results/independent-mfcc
  paragraph "SD is speaker-dependent (70% of a speaker's utterances train, 30% test), and SI is" \
    "speaker-independent ($(<independent/count) folds)."
  table "Table 1: test frames in each phonetic class" --show phone-counts \
    "SD=$sd-plain-shared.json" "SI=$si-plain-shared.json"
  table "Table 2: accuracy with GMMs that all phones share" --show phone-accuracy \
    "SD=$sd-plain-shared.json" "SI=$si-plain-shared.json" \
    "SD, warped=$sd-warped-shared.json" "SI, warped=$si-warped-shared.json"
  table "Table 3: SI accuracy with phone-specific GMMs" --show phone-accuracy \
    "Without warping=$si-plain-specific.json" "With warping=$si-warped-specific.json"
  table "Table 4: SI accuracy with warped MFCCs" --show phone-accuracy \
    "Shared GMMs=$mfcc-warped-shared.json" "Phone-specific GMMs=$mfcc-warped-specific.json"
  paragraph "![Accuracy by phone](phones.png)"
  paragraph "![Each speaker's pitch, before and after warping](speakers.png)"
}

if stage 4 "results"; then
  for kind in dependent independent; do
    for trial in $(trials "$kind"); do cat "$trial/test/utt2label"; done | publish "$kind/tested"
  done
  job draw_speakers
  for system in "${dependent_systems[@]}"; do job judge dependent "$system"; done
  for system in "${independent_systems[@]}"; do job judge independent "$system"; done
  submit evaluate
  job run-step plot-phones "Without warping=results/independent-prosody-plain-shared.json" \
    "With warping=results/independent-prosody-warped-shared.json" phones.png
  results "Sethu et al. 2008: phonetic and speaker variation" tables \
    "Speaker-independent, warped=results/independent-prosody-warped-shared.json" \
    "Speaker-independent=results/independent-prosody-plain-shared.json" \
    "Speaker-independent, warped, phone-specific=results/independent-prosody-warped-specific.json" \
    "Speaker-dependent=results/dependent-prosody-plain-shared.json"
fi
