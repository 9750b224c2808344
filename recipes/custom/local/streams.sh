# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by setup.sh: read the streams' files, and list the streams and classifiers in use.

# Folders and files of an experiment have these names, so a stream cannot.
reserved_names=(acoustic adapted classic fused test text train)

# read_stream NAME: set these variables from conf/NAME.sh, which may use any option of run.sh.
read_stream() {
  features=()           # options of extract-feats
  ubm_size=0            # Gaussians in the UBM of its MAP supervectors; 0 for no supervectors
  statistics=false      # whether its frames are also pooled into statistics
  statistics_options=() # options of pool-feats for those
  own_classifier=false  # whether it has a classifier of its own, and does not join the classic one
  # This sources the file, but without the byte order mark and line endings of a Windows editor.
  eval "$(LC_ALL=C sed -e $'1s/^\xef\xbb\xbf//' -e $'s/\r$//' "$recipe/conf/$1.sh")"
}

# The streams that --streams may name.
offered_streams() {
  local file stream
  for file in "$recipe"/conf/*.sh; do
    stream=$(basename "$file" .sh)
    if [[ $stream != encoder || $system == encoder ]]; then echo "$stream"; fi
  done
}

# Set these lists of streams. They follow the order of default_streams, whatever that of --streams.
choose_streams() {
  local chosen offered stream
  audio_streams=()   # all that are in use
  classic=()         # those that share the classic classifier
  separate=()        # those that have a classifier each
  with_ubm=()        # those that become supervectors
  with_statistics=() # those that become statistics
  extracted=()       # those of the first pass over the audio: the classic ones, and voice for the cues
  conf_files=()
  if [[ $system == neiberg ]]; then return; fi

  chosen=$(join_with , "${streams[@]}" | tr , ' ')
  if [[ -z $chosen && $system == encoder ]]; then chosen=encoder; fi
  if [[ -z $chosen ]]; then chosen=${default_streams[*]}; fi
  offered=$(offered_streams | paste -sd' ' -)
  for stream in $chosen; do
    contains "$stream" "$offered" none || die "--system $system has no stream $stream. It has $offered."
  done

  for stream in $(unique "${default_streams[@]}" voice "$offered"); do
    if contains "$stream" "$chosen"; then
      add_stream "$stream"
    elif [[ $stream == voice && $shows_cues == true ]]; then
      extracted+=(voice)
      conf_files+=("$recipe/conf/voice.sh")
    fi
  done
}

# add_stream NAME
add_stream() {
  local file=$recipe/conf/$1.sh name
  if contains "$1" "${reserved_names[@]}" || [[ $1 == none || $1 == classic* || $1 == *-stats ]]; then die "$file: that name is taken. Rename the file."; fi
  read_stream "$1"
  # shellcheck disable=SC2013 # names of variables have no spaces
  for name in $(sed -nE 's/^([a-z][a-z0-9_]*)\+?=.*/\1/p' "$file"); do
    contains "$name" features ubm_size statistics statistics_options own_classifier ||
      die "$file sets $name, which is no setting of a stream. Correct it, or declare it with \`local\`."
  done
  if [[ -z ${features[*]} || ${features[0]} == *' '* ]]; then die "$file must set features to an array, as in features=(--type pitch)."; fi
  if [[ $ubm_size == 0 && $statistics == false && ${features[*]} != *encoder* ]]; then
    die "$file gives frames, so it must set ubm_size, or statistics=true."
  fi
  [[ $ubm_size =~ ^(0|[1-9][0-9]*)$ ]] || die "$file: ubm_size must be a whole number."
  [[ $statistics =~ ^(true|false)$ ]] || die "$file: statistics must be true or false."
  [[ $own_classifier =~ ^(true|false)$ ]] || die "$file: own_classifier must be true or false."
  audio_streams+=("$1")
  conf_files+=("$file")
  if ((ubm_size > 0)); then with_ubm+=("$1"); fi
  if [[ $statistics == true ]]; then with_statistics+=("$1"); fi
  if [[ $own_classifier == true ]]; then
    separate+=("$1")
  else
    classic+=("$1")
    extracted+=("$1")
  fi
}

# Set these lists of classifiers. Each writes its model and scores to TRIAL/NAME.
choose_classifiers() {
  local each
  audio_classifiers=() # those that need only audio, and so go into model.h5
  others=()            # those of --vectors and --use-text
  if [[ $system == neiberg ]]; then audio_classifiers=(mfcc low25 pitch); fi
  if [[ ${classic[*]} ]]; then audio_classifiers+=(classic); fi
  audio_classifiers+=("${separate[@]}")

  for each in "${vectors[@]}"; do
    [[ $each =~ ^[[:alpha:]][[:alnum:]_]*= ]] || die "--vectors must read NAME=FILE, with letters, digits and _ in NAME."
    each=${each%%=*}
    if contains "$each" "${reserved_names[@]}" "${others[@]}" || [[ -e $recipe/conf/$each.sh ]]; then
      die "--vectors $each=...: that name is taken. Choose another."
    fi
    others+=("$each")
  done
  if [[ $use_text == true ]]; then others+=(text); fi

  # TRIAL/fused combines all classifiers, and TRIAL/$audio_system those that need only audio.
  if [[ ${others[*]} ]]; then audio_system=acoustic; else audio_system=fused; fi

  # Whoever chooses the streams also gets the result without each of them.
  ablated=()
  if [[ ${streams[*]} || ${vectors[*]} ]] && ((${#audio_streams[@]} + ${#others[@]} > 1)); then
    ablated=("${audio_streams[@]}" "${others[@]}")
  fi
}
