# shellcheck shell=bash disable=SC2154
# Sourced by setup.sh: refuse options that contradict each other, or that would have no effect.

# refuse REASON VARIABLE...: stop if one of these options was given, other than to turn something off.
refuse() {
  local variable
  for variable in "${@:2}"; do
    if contains "$variable" "$given" && [[ ! ${!variable} =~ ^(false|0)$ ]]; then
      die "--${variable//_/-} $1. Leave it out."
    fi
  done
}

[[ ${corpus[*]} || $url ]] || die "give --corpus, such as a CSV with the columns path, speaker and label."

if [[ $system == neiberg ]]; then
  refuse "has no meaning for --system neiberg" speaker_norm use_text augment target streams vectors
else
  refuse "is only for --system neiberg" num_gauss pitch_gauss num_iters mfcc_low_top split_em
fi
if [[ -z ${audio_classifiers[*]} ]]; then
  [[ ${others[*]} ]] || die "--streams none needs --vectors or --use-text."
  refuse "needs a stream that is computed from the audio" augment robustness sample_rate
fi
if [[ $augment == 0 || -z ${audio_streams[*]} ]]; then
  refuse "needs --augment 1 or more" noises rooms
fi
if [[ $rated ]]; then
  refuse "cannot be used with --target" use_text
fi
if [[ $folds == none ]]; then
  refuse "needs a test, which --folds none leaves out" by robustness vectors use_text test_corpus
fi
if [[ ${test_corpus[*]} && $folds != auto ]]; then
  die "--test-corpus is the test, so leave out --folds."
fi
if ! contains encoder "${audio_streams[@]}"; then
  refuse "needs the encoder stream of --system encoder" encoder precision
fi
