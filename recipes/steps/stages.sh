# shellcheck shell=bash disable=SC2154
# The experiment folder, $exp, and the stages from $stage to $stop_stage.

. "$steps/environment.sh"
. "$steps/jobs.sh"
. "$steps/tables.sh"

products=(RESULTS.md report.html report-figures tables scores.tsv{,.lineage} model.h5 {phones,speakers}.png)

# begin NAME...: claim $exp and move into it. The recipe will write each NAME there.
begin() {
  [[ -z $unparsed ]] || die "'$unparsed' is not an option. See --help."
  [[ $nj =~ ^[1-9][0-9]*$ ]] || die "--nj is '$nj', but must be a whole number from 1."
  [[ $stage$stop_stage != *.* ]] || die "--stage and --stop-stage must be whole numbers."
  use_emotk "${extra:-}"
  cmd=$(portable_runner)
  caller=$PWD
  claim=$(emotk claim-experiment --pid $$ -- "$exp" "$@" "${products[@]}" \
    {cautions,data,demo,download,feats,jobs,log,out,path.sh,previous,shards})
  trap 'leave $?' EXIT
  exp=$(absolute "$exp") && cd "$exp" || exit
  ((stage <= 1)) || compgen -G '.stamps/stage.*' >/dev/null ||
    die "$exp has no record of the stages before $stage. Run without --stage."
  rm -f jobs/queue jobs/results.md
  [[ -e conf || ! -d $caller/conf ]] || ln -sfn "$caller/conf" conf # where Kaldi's runners look
  # Jobs source this. Kaldi's runners do not say how many cores a job has, so each would take all.
  # shellcheck disable=SC2016
  printf '%s\n' "$(printf '. %q\nexport PATH=%q:$PATH' "$steps/../path.sh" "${PATH%%:*}")" \
    'export EMOTK_NUM_THREADS=${EMOTK_NUM_THREADS:-${SLURM_CPUS_PER_TASK:-${NSLOTS:-1}}}' >path.sh
}

# Print $cmd with its words quoted, and its files named so that they are found from any folder.
portable_runner() {
  local word words quote="'\"'\"'"
  if [[ -f $cmd ]]; then words=("$cmd"); else read -ra words <<<"$cmd"; fi
  command -v "${words[0]:-}" >/dev/null || die "--cmd ${words[0]:-} is not a program."
  for word in "${words[@]}"; do
    if [[ -f $word && $word == */* ]]; then word=$(absolute "$word"); fi
    printf "'%s' " "${word//\'/$quote}"
  done
}

# stage N TITLE VARIABLE...: whether to run stage N, whose outputs depend on those variables.
# When --stage skips it, it must have run to its end with the same values, and files.
stage() {
  local record=.stamps/stage.$1 name values settings=() setting
  end_stage
  for name in "${@:3}"; do
    values="${name}[*]"
    # A later stage needs no corpus, so its options may be left out.
    [[ $1 == 1 && -z ${!values:-} ]] || settings+=("--${name//_/-} ${!values:-}")
  done
  if (($1 < stage)) && [[ -e $record ]]; then
    [[ -s $record ]] || die "stage $1 is unfinished or out of date in $exp. Run with --stage $1."
    for setting in "${settings[@]}"; do
      grep -qxFe "$setting" "$record" || die "stage $1 did not run with ${setting% }. Run with --stage $1."
    done
    for name in "${@:3}"; do
      values="${name}[@]" && name=$(changed_since "$record" "${!values}")
      [[ -z $name ]] || die "$name has changed since stage $1 ran. Run with --stage $1."
    done
  fi
  ((stage <= $1 && $1 <= stop_stage)) || return 1
  printf 'stage %s: %s\n' "$1" "$2" >&2
  for name in "$record" .stamps/stage.*; do
    [[ ${name##*.} == '*' ]] || ((${name##*.} < $1)) || : >"$name"
  done
  printf '%s\n' "$2" "${settings[@]}" >".stamps/open.$$.$1"
  (($1 > 1)) || remove_logs
  set_results_aside
}

# The last run's warnings must not be repeated as this one's.
remove_logs() {
  local scripts=(jobs/*.sh) logs
  logs=("${scripts[@]/#jobs/log}")
  rm -f "${scripts[@]}" "${logs[@]/%.sh/.log}"
}

# Nor may its results pass for this one's, even if this one is killed.
set_results_aside() {
  local name
  for name in "${products[@]}"; do
    [[ ! -e $name ]] || { mkdir -p previous && cp -pR "$name" previous/ && rm -r "$name"; } || exit
  done
}

# changed_since RECORD VALUE...: a newer file among, or under, those that the values name.
changed_since() {
  local path
  for path in "${@:2}"; do
    [[ $path == /* ]] || path=${path#*=}
    [[ $path != /* || ! -e $path ]] ||
      find -L "$path" -samefile . -prune -o -type f -cnewer "$1" -print -quit 2>/dev/null
  done
}

end_stage() {
  local open
  [[ ! -s jobs/queue ]] || die "steps were queued but never run. Add \`submit NAME\` after them."
  for open in ".stamps/open.$$".*; do
    [[ ! -e $open ]] || mv "$open" ".stamps/stage.${open##*.}"
  done
}

leave() {
  rm -f "$claim"
  if (($1 == 0)); then end_stage; else rm -f .stamps/open.*; fi
}

# import KIND [OPTION...]: make data/ from --corpus, with --labels, --column, --audio-dir and
# --channel. Each OPTION is one more for prepare-data.
import() {
  local options=("${column[@]/#/--column=}" "${audio_dir[@]/#/--audio-dir=}" ${channel:+"--channel=$channel"} "${@:2}")
  "$steps/import_corpus.sh" --from "$caller" "${labels[@]/#/--labels=}" \
    "${options[@]/#/--import-option=}" "$1" "${corpus[@]}"
}
