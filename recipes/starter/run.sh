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
extra=encoder
begin corpora final

classes=anger,happiness,neutral,sadness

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

  # CREMA-D's clips in which the listeners heard the emotion that the actor was asked for.
  prepare-data --labels "$classes" cremad "$cremad" corpora/cremad
  (
    cd corpora/cremad
    [[ -e utt2heard && -e utt2race ]] || die "$cremad needs tabulatedVotes.csv and VideoDemographics.csv."
    printf 'path\tspeaker\tlabel\theard\tsex\tage\trace\n'
    for list in wav.scp utt2{spk,label,heard,sex,age,race}; do cut -d' ' -f2- "$list" >"../$list.column"; done
    paste ../{wav.scp,utt2{spk,label,heard,sex,age,race}}.column |
      awk -F'\t' -v OFS='\t' '$3 == $4 { $6 = $6 < 30 ? "20-29" : $6 < 50 ? "30-49" : "50-74"; print }'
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
  step augment-data --copies 1 --excerpts 1 --seed "$seed" data final/train
  step split-data --shards "$(shard_count data)" final/train shards
  submit copies
fi

if stage 2 "encoder vectors" encoder; then
  for shard in $(parts shards); do
    job
    step extract-feats --type encoder --model "$encoder" --max-pause 0.3 --window 4 \
      --normalise-frames true --deviation-step 3 "$shard" "feats/encoder.${shard##*/}.scp"
  done
  submit features
  "$steps/join_shards.sh" feats
fi
