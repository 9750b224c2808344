# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by setup.sh: the parts of run.sh's stages that vary with its options. Most of these
# functions only pass the options on to a script of local/.

# Make data/ from --corpus or a download, and check that it has what the options need.
import_corpus() {
  local download each options=()
  if [[ -z ${corpus[*]} ]]; then
    download=download/$(cksum <<<"$url $md5" | cut -d' ' -f1) # so that another URL gets another folder
    if [[ ! -d $download ]]; then fetch-corpus ${md5:+--md5 "$md5"} "$url" "$download"; fi
    local corpus=("$exp/$download")
  fi
  for each in "${test_corpus[@]}"; do options+=("--test=$each"); done
  import "$layout" "${options[@]}" ${rated:+"--target=$rated"} ${raters:+"--raters=$raters"} ${levels:+"--levels=$levels"}

  [[ $rated || -e data/utt2label ]] || die "the corpus has no labels. A table needs a column named label or emotion, or give --target for ratings."
  if [[ $use_text == true && ! -e data/text ]]; then die "--use-text needs transcripts, and the corpus has none."; fi
  # A column's file is named in lower case, with _ for a space. evaluate checks odder names later.
  for each in $(join_with , "${by[@]}" | sed 's/, */,/g' | tr ' ,[:upper:]' '_ [:lower:]'); do
    if [[ $each =~ ^[a-z0-9_]+$ && $each != speaker && ! -e data/utt2$each ]]; then
      die "--by $each: the corpus has no such column."
    fi
  done
}

# make_folds DATA
make_folds() {
  local has_test_corpus=false
  if [[ ${test_corpus[*]} ]]; then has_test_corpus=true; fi
  "$scripts/make_folds.sh" --cmd "$cmd" --nj "$nj" --folds "$folds" --has-test-corpus "$has_test_corpus" \
    --speaker-norm "$speaker_norm" --seed "$seed" "$1"
}

queue_other_features() {
  local each
  if [[ $system == neiberg ]]; then
    "$scripts/neiberg_features.sh" --sample-rate "$sample_rate" --mfcc-low-top "$mfcc_low_top" shards
  fi
  for each in "${vectors[@]}"; do # NAME=FILE
    job
    step import-vectors --name "${each%%=*}" "$all" "${each#*=}" "feats/${each%%=*}.h5"
  done
}

# queue_other_classifiers TRIAL: those that model.h5 will not hold, so `final` has none.
queue_other_classifiers() {
  if [[ $1 == final ]]; then return; fi
  if [[ ${others[*]} ]]; then
    "$scripts/add_classifiers.sh" --target "$rated" --speaker-norm "$speaker_norm" "$1" "${others[@]}"
    calibrate "$1" fused "${audio_classifiers[@]}" "${others[@]}"
  fi
  ablate "$1"
}

train_neiberg() {
  # shellcheck disable=SC2046 # the folds' names have no spaces
  "$scripts/neiberg_gmms.sh" --cmd "$cmd" --nj "$nj" --split-em "$split_em" --seed "$seed" \
    --num-gauss "$num_gauss" --pitch-gauss "$pitch_gauss" --num-iters "$num_iters" final $(test_folds)
}

# Set `breakdowns` to the options of evaluate that break the result down.
list_breakdowns() {
  local each
  breakdowns=()
  for each in "${by[@]}"; do breakdowns+=(--by "$each"); done
  if [[ -e folds/tested/utt2corpus ]]; then breakdowns+=(--by corpus); fi
  if [[ $shows_cues == true ]]; then breakdowns+=(--cues feats/voice.scp); fi
}

# If the system has more than audio, model.h5 needs the result of the audio alone.
queue_other_results() {
  if [[ ${others[*]} && ${audio_classifiers[*]} ]]; then evaluate_against fused acoustic; fi
}

report() {
  local source=${corpus[0]:-$url} groups=false adapt=false
  if [[ -z $name && -e data/utt2corpus ]]; then name=$(cut -d' ' -f2- data/utt2corpus | sort -u | lines_as_list); fi
  if [[ -z $name ]]; then name=$(basename "${source%/corpus.[ct]sv}"); fi
  if [[ ${by[*]} || -e folds/tested/utt2corpus ]]; then groups=true; fi
  if [[ $folds == corpus && ${audio_streams[*]} && -z $rated && $speaker_norm == false ]]; then adapt=true; fi
  "$scripts/report.sh" --cmd "$cmd" --nj "$nj" --seed "$seed" --title "$name: the $system system" \
    --system "$system" --folds "$folds" --target "$rated" --groups "$groups" --adapt "$adapt" --robustness "$robustness" \
    --audio-classifiers "${audio_classifiers[*]}" --others "${others[*]}" --ablated "${ablated[*]}"
}
