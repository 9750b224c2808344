#!/usr/bin/env bash
# Rebuilds the starter model from folders of its five corpora, which docs/starter.md describes.
# It leaves model.h5, and RESULTS.md with the results on held-out speakers.
set -euo pipefail
. "$(dirname "$0")/../steps/defaults.sh"
unset corpus labels column audio_dir channel # each corpus has an option of its own

emodb=  # PATH: EmoDB
cremad=  # PATH: CREMA-D's WAV files, with tabulatedVotes.csv and VideoDemographics.csv
common_voice=  # PATH: Common Voice, as LANGUAGE/clips/*.mp3
librispeech=  # PATH: LibriSpeech's FLAC files, in any folders
speechocean=  # PATH: speechocean762, with its WAVE folder
encoder=openai/whisper-small  # The encoder: a Whisper model on the hub, or a folder
. "$steps/parse_options.sh"
. "$steps/stages.sh"
for each in emodb cremad common_voice librispeech speechocean; do
  [[ ${!each} ]] || ((stage > 1)) || die "give --${each//_/-}. See --help."
done
if [[ -d $encoder ]]; then encoder=$(absolute "$encoder"); fi
extra=encoder
begin corpora final

classes=anger,happiness,neutral,sadness
priors=anger=0.05,happiness=0.05,neutral=0.85,sadness=0.05

# ordinary NAME MOST SECONDS: a table of neutral speech, from lines of GROUP and PATH, with MOST
# files of each group. A group stands for a speaker, and SECONDS may cut the files short.
ordinary() {
  LC_ALL=C sort | awk -F'\t' -v OFS='\t' -v most="$2" -v end="${3:-}" '
    BEGIN { print "speaker", "path", "label", "start", "end" }
    ++count[$1] <= most { print $1, $2, "neutral", end ? 0 : "", end }' >"corpora/$1.tsv"
}

if stage 1 "the corpora and their copies" emodb cremad common_voice librispeech speechocean seed; then
  mkdir -p corpora
  prepare-data --labels "$classes" emodb "$emodb" corpora/emodb

  # CREMA-D's clips in which at least 30% of the listeners heard the emotion that was asked for.
  prepare-data --labels "$classes" cremad "$cremad" corpora/cremad
  (
    cd corpora/cremad
    [[ -e utt2heard && -e utt2race ]] || die "$cremad needs tabulatedVotes.csv and VideoDemographics.csv."
    printf 'path\tspeaker\tlabel\tsex\tage\trace\n'
    awk -v OFS='\t' '
      { key = $1; sub(/^[^ ]+ /, ""); cell[FILENAME, key] = $0 }
      FILENAME == "utt2label" && cell["utt2share_" $0, key] >= 0.3 {
        age = cell["utt2age", key] + 0
        print cell["wav.scp", key], cell["utt2spk", key], $0, cell["utt2sex", key],
          age < 30 ? "20-29" : age < 50 ? "30-49" : "50-74", cell["utt2race", key]
      }' wav.scp utt2{spk,sex,age,race} utt2share_* utt2label
  ) >corpora/cremad.tsv

  # Common Voice must not be used to tell who speaks, so a language stands for a speaker.
  find -L "$common_voice" -path '*/clips/*.mp3' | awk -F/ '{ print $(NF - 2) "\t" $0 }' | ordinary commonvoice 40
  find -L "$speechocean" -iname '*.wav' | awk -F/ '{ print $(NF - 1) "\t" $0 }' | ordinary speechocean 3
  # A file over 160 kB lasts over 5 s.
  find -L "$librispeech" -name '*-*-*.flac' -size +160k | awk -F/ '{ split($NF, id, "-"); print id[1] "\t" $0 }' |
    ordinary librispeech 3 5

  prepare-data auto emodb=corpora/emodb cremad=corpora/cremad.tsv commonvoice=corpora/commonvoice.tsv \
    librispeech=corpora/librispeech.tsv speechocean=corpora/speechocean.tsv data
  : >cautions
  step augment-data --copies 2 --excerpts 1 --seed "$seed" data final/train
  step split-data --shards "$(shard_count data)" final/train shards
  submit copies
fi

if stage 2 "encoder vectors" encoder; then
  for shard in $(parts shards); do
    job
    step extract-feats --type encoder --model "$encoder" --max-pause 0.3 --window 4 "$shard" "feats/encoder.${shard##*/}.scp"
  done
  submit features
  "$steps/join_shards.sh" feats
fi

truth=final/train/utt2label

if stage 3 "the classifier, and its calibration for conversation"; then
  # These settings did best on corpora left out in turn. Held-out speakers would choose weaker ones.
  step train-linear --reference-class neutral --speaker-stretch 4 --copy-stretch 3 --penalty 40 \
    --held-out-scores final/held-out.tsv feats/encoder.scp "$truth" final/linear.h5
  step fuse --train "$truth" --class-priors "$priors" --calm-class neutral final/held-out.tsv final/fuser.h5
  submit train
fi

# held_out NAME PATTERN PRIORS OPTION...: evaluate the original clips whose keys match PATTERN.
held_out() {
  mkdir -p "final/$1"
  grep -E "^($2)-" data/utt2label >"final/$1/utt2label"
  step fuse --apply final/fuser.h5 --class-priors "$3" --keys "final/$1/utt2label" final/held-out.tsv "final/$1/scores.tsv"
  step evaluate --in-sample --data data "${@:4}" --json "final/$1/result.json" "final/$1/scores.tsv" "final/$1/utt2label"
}

if stage 4 "results on held-out speakers, and the model"; then
  held_out corpora '[a-z]+' "$priors" --by corpus
  held_out actors cremad "$priors" --by sex --by age --by race
  held_out actors-equal cremad equal --by sex --by age --by race
  table corpora "Each corpus" --show groups "Starter=final/corpora/result.json"
  table actors "CREMA-D's actors" --show groups "Starter=final/actors/result.json"
  table actors-equal "CREMA-D's actors, with equal priors" --show groups "Starter=final/actors-equal/result.json"
  paragraph "Each speaker was scored by a classifier trained without them. The five numbers of the calibration were fitted on these scores, so they are marked as in-sample."
  step pack-model final/linear.h5 final/fuser.h5 out/model.h5
  submit --local results
  "$steps/write_results.sh" --title "The starter model" model.h5
fi
