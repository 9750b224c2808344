# shellcheck shell=bash disable=SC2154
# A root GMM and one adapted GMM a class. A system is TRIAL/STREAM: it learns from TRIAL/train, and
# leaves ubm.h5, model.h5 and the scores train.tsv and test.tsv in that folder.

num_gauss=512; option num-gauss "$positive" "Neiberg: Gaussians for the cepstral streams"
pitch_gauss=64; option pitch-gauss "$positive" "Neiberg: Gaussians for pitch"
num_iters=10; option num-iters "$positive" "Neiberg: passes of EM"
split_em=auto; option split-em 'auto|true|false' "Neiberg: split each pass of EM into jobs; auto does from 500 MB of features"

# sets_of TRIAL: one that trains a final model has no test set.
sets_of() {
  if [[ -d $1/test ]]; then echo train test; else echo train; fi
}

# train_root SYSTEM PASSES UBM
train_root() {
  local size=$num_gauss stream=${1##*/}
  [[ $stream != pitch ]] || size=$pitch_gauss
  run-step train-ubm --num-gauss "$size" --num-iters "$2" --seed "$seed" \
    --keys "${1%/*}/train/utt2spk" "feats/$stream.scp" "$3"
}

train_and_score() {
  local system=$1 trial=${1%/*} feats=feats/${1##*/}.scp set
  train_root "$system" "$num_iters" "$system/ubm.h5"
  run-step map-adapt "$system/ubm.h5" "$feats" "$trial/train/utt2label" "$system/model.h5"
  for set in $(sets_of "$trial"); do
    run-step score --keys "$trial/$set/utt2spk" "$system/model.h5" "$feats" "$system/$set.tsv"
  done
}

# The same in shards follows. Job N does shard N of every system that has one.

# in_shard N SET FUNCTION ARGUMENT SYSTEM...: call FUNCTION ARGUMENT SYSTEM SHARD for each.
in_shard() {
  local system shards
  for system in "${@:5}"; do
    shards=${system%/*}/$2-shards
    [[ ! -d $shards ]] || (($1 > $(<"$shards/count"))) || "$3" "$4" "$system" "$shards/$1"
  done
}

# across_shards SET FUNCTION ARGUMENT SYSTEM...
across_shards() {
  local number
  for number in $(seq "$nj"); do job in_shard "$number" "$@"; done
}

# parts_of SYSTEM SET PREFIX ENDING: the file that each shard wrote.
parts_of() {
  local part
  for part in $(trials "${1%/*}/$2-shards"); do echo "$1/parts/$3.${part##*/}.$4"; done
}

gather_for_em() {
  run-step acc-gmm-stats --keys "$3/utt2spk" "$2/parts/ubm.$(($1 - 1)).h5" \
    "feats/${2##*/}.scp" "$2/parts/em$1.${3##*/}.h5"
}

gather_for_map() {
  run-step acc-gmm-stats --utt2label "$3/utt2label" "$2/ubm.h5" \
    "feats/${2##*/}.scp" "$2/parts/$1.${3##*/}.h5"
}

score_shard() {
  run-step score --keys "$3/utt2spk" "$2/model.h5" "feats/${2##*/}.scp" "$2/parts/$1.${3##*/}.h5"
}

# shellcheck disable=SC2046 # the names are the recipe's own, and hold no spaces
train_and_score_in_shards() {
  local name=$1 system trial set pass updated
  shift
  for trial in $(printf '%s\n' "${@%/*}" | sort -u); do
    for set in $(sets_of "$trial"); do job shard "$trial/$set" "$trial/$set-shards"; done
  done
  run_here "$name-shards"
  for system; do job train_root "$system" 0 "$system/parts/ubm.0.h5"; done
  submit "$name-start"
  for pass in $(seq "$num_iters"); do
    across_shards train gather_for_em "$pass" "$@"
    submit "$name-em$pass"
    updated=parts/ubm.$pass.h5
    ((pass < num_iters)) || updated=ubm.h5
    for system; do
      job run-step update-ubm "$system/parts/ubm.$((pass - 1)).h5" \
        $(parts_of "$system" train "em$pass" h5) "$system/$updated"
    done
    run_here "$name-update$pass"
  done
  across_shards train gather_for_map map "$@"
  submit "$name-map"
  for system; do
    job run-step update-map "$system/ubm.h5" $(parts_of "$system" train map h5) "$system/model.h5"
  done
  run_here "$name-adapt"
  for set in train test; do across_shards "$set" score_shard "$set" "$@"; done
  submit "$name-score"
  for system; do
    for set in $(sets_of "${system%/*}"); do
      job run-step copy-table $(parts_of "$system" "$set" "$set" h5) "$system/$set.tsv"
    done
  done
  run_here "$name-join"
}

# gmm_ubm NAME SYSTEM...: train and score, a job a system or, if the corpus is large, a job a shard.
gmm_ubm() {
  local system kilobytes
  kilobytes=$(($(du -k feats/mfcc.1.h5 | cut -f1) * $(<shards/count)))
  if [[ $split_em == true ]] || { [[ $split_em == auto ]] && ((nj > 1 && kilobytes > 500000)); }; then
    train_and_score_in_shards "$@"
  else
    for system in "${@:2}"; do job train_and_score "$system"; done
    submit "$1"
  fi
}
