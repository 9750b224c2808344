# shellcheck shell=bash disable=SC2154
# The parts of Neiberg, Elenius and Laskowski (2006) that its experiments share.

# shellcheck source=recipes/steps/features.sh
. "$steps/features.sh"
# shellcheck source=recipes/steps/gmm_ubm.sh
. "$steps/gmm_ubm.sh"

mfcc_low_top=300; option mfcc-low-top "$positive" "Neiberg: upper edge of MFCC-low in Hz; the paper's conclusion proposes 600"

# MFCC-low is named by its frame shift in ms.
# shellcheck disable=SC2034
low_streams=(low10 low25 low50)

# neiberg_features RATE STREAM...: section 3.
neiberg_features() {
  local rate=(--sample-rate "$1") band=(--type mfcc-low --high-freq "$mfcc_low_top") stream
  shift
  for stream; do
    case $stream in
      mfcc) extract mfcc "${rate[@]}" --type mfcc ;;
      low10) extract low10 "${rate[@]}" "${band[@]}" --frame-length 25.6 --frame-shift 10 ;;
      low25) extract low25 "${rate[@]}" "${band[@]}" --frame-length 64 --frame-shift 25 ;;
      low50) extract low50 "${rate[@]}" "${band[@]}" --frame-length 128 --frame-shift 50 ;;
      pitch) extract pitch "${rate[@]}" --type pitch --tracker amdf ;;
    esac
  done
  submit features
  list_shards "$@"
}

# combine PRIORS TRIAL NAME SCORES STREAM...: section 4.1. The matrix comes from SCORES.tsv, each
# stream's scores on the training set. Its constants are where the priors lie, so equal priors
# have none.
combine() {
  local trial=$2 system=$2/$3 streams=("${@:5}") intercept=true
  [[ $1 != equal ]] || intercept=false
  streams=("${streams[@]/#/$trial/}")
  run-step fuse --method regression --priors "$1" --intercept "$intercept" \
    --train "$trial/train/utt2label" "${streams[@]/%//$4.tsv}" "$system/fuser.h5"
  [[ ! -d $trial/test ]] ||
    run-step fuse --apply "$system/fuser.h5" "${streams[@]/%//test.tsv}" "$system/test.tsv"
}

# judge SYSTEM SET [OPTIONS...]: evaluate SYSTEM/SET.tsv into SYSTEM/SET.json.
judge() {
  local trial=${1%/*}
  run-step evaluate --priors "$trial/train/utt2label" --json "$1/$2.json" "${@:3}" \
    "$1/$2.tsv" "$trial/$2/utt2label"
}

# best_low TRIAL SET: the MFCC-low stream with the highest average recall there.
best_low() {
  local stream results=()
  for stream in "${low_streams[@]}"; do results+=("$stream=$1/$stream/$2.json"); done
  tabulate-results --show best "${results[@]}"
}

# pool SET OUT STREAM TRIAL...: join the trials' scores of one stream as OUT/STREAM/SET.tsv.
pool() {
  local parts=("${@:4}")
  run-step copy-table "${parts[@]/%//$3/$1.tsv}" "$2/$3/$1.tsv"
}
