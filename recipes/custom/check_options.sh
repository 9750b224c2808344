# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by run.sh: refuse options that would do nothing, and work out what the system consists of.

[[ ${corpus[*]}$url ]] || die "give --corpus, such as a CSV with the columns path, speaker and label."

# refuse REASON VARIABLE...: an option that is given, and not to turn something off, must have an effect.
refuse() {
  local variable
  for variable in "${@:2}"; do
    [[ $given != *" $variable "* || ${!variable} =~ ^(false|0)$ ]] || die "--${variable//_/-} $1. Leave it out."
  done
}

# uses STREAM
uses() {
  [[ " ${streams[*]} " == *" $1 "* ]]
}

# without WORD LIST...
without() {
  printf '%s\n' "${@:2}" | grep -vx "$1" || true
}

case $system in
  classic) offered=(mfcc low voice intonation) ;;
  encoder) offered=(mfcc low voice intonation encoder) ;;
  neiberg) offered=(mfcc low25 pitch) ;;
esac
if [[ $system == neiberg ]]; then
  refuse "has no meaning for --system neiberg" speaker_norm use_text augment target streams vectors
  augment=0
else
  refuse "is only for --system neiberg" num_gauss pitch_gauss num_iters mfcc_low_top split_em
fi

# The built-in streams, in the system's order whatever the user's.
[[ ${streams[*]} || $system != encoder ]] || streams=(encoder)
IFS=', ' read -ra chosen <<<"${streams[*]:-${offered[*]}}"
for stream in "${chosen[@]}"; do
  [[ " ${offered[*]} none " == *" $stream "* ]] || die "--system $system has no stream $stream. It has ${offered[*]}."
done
streams=() classic=() acoustic=()
for stream in "${offered[@]}"; do
  [[ " ${chosen[*]} " == *" $stream "* ]] || continue
  streams+=("$stream")
  if [[ $system == neiberg || $stream == encoder ]]; then acoustic+=("$stream"); else classic+=("$stream"); fi
done
((${#classic[@]} == 0)) || acoustic=(classic "${acoustic[@]}")

own=()
for each in "${vectors[@]}"; do
  [[ $each =~ ^([[:alpha:]][[:alnum:]_]*)= ]] || die "--vectors must read NAME=FILE, with letters, digits and _ in NAME."
  own+=("${BASH_REMATCH[1]}")
  [[ " mfcc low voice intonation encoder classic acoustic fused adapted text train test ${own[*]:0:${#own[@]}-1} " != *" ${each%%=*} "* ]] ||
    die "--vectors ${each%%=*}=...: that name is taken. Choose another."
done

# Each classifier gives scores of its own. `fused` combines all, and $packed those that need only audio.
others=("${own[@]}")
[[ $use_text == false ]] || others+=(text)
classifiers=("${acoustic[@]}" "${others[@]}")
((${#classifiers[@]})) || die "--streams none needs --vectors or --use-text."
packed=fused
((${#others[@]} == 0)) || packed=acoustic
ablated=()
if [[ $given =~ \ (streams|vectors)\  ]] && ((${#streams[@]} + ${#others[@]} > 1)); then
  ablated=("${streams[@]}" "${others[@]}")
fi

rated=$(IFS=, && echo "${target[*]}")
targets=(${rated:+"--target=$rated"})
[[ -z $rated ]] || refuse "cannot be used with --target" use_text
((${#acoustic[@]})) || { refuse "needs a stream that hears the audio" augment robustness sample_rate && augment=0; }
((augment > 0)) || refuse "needs --augment 1 or more" noises rooms
[[ $folds != none ]] || refuse "needs a test, which --folds none leaves out" by robustness vectors use_text test_corpus
[[ $folds == auto || -z ${test_corpus[*]} ]] || die "--test-corpus is the test, so leave out --folds."

adapts=false
[[ $folds != corpus || $system == neiberg || $rated || $speaker_norm == true || -z ${acoustic[*]} ]] || adapts=true
# The report's cues come from the voice stream, whether or not the system uses it.
shows_cues=true
[[ -z $rated && $folds != none && $system != neiberg ]] || shows_cues=false

if ! uses encoder; then
  refuse "needs the encoder stream of --system encoder" encoder precision
elif [[ -d $encoder ]]; then
  encoder=$(absolute "$encoder")
  if grep -qs '"model_type": *"whisper"' "$encoder/config.json"; then extra=encoder; else extra=torch; fi
elif grep -qiE 'wav2vec|hubert|wavlm|xls-?r|mms-' <<<"$encoder"; then
  extra=torch
else
  extra=encoder
fi
