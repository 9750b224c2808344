# shellcheck shell=bash disable=SC2154
# The experiment folder, $exp, and the stages from $stage to $stop_stage.

. "$steps/environment.sh"
. "$steps/jobs.sh"
. "$steps/lists.sh"
. "$steps/tables.sh"

products=(RESULTS.md report.html report-figures tables scores.tsv scores.tsv.lineage model.h5 phones.png speakers.png)
running_stage=

# begin NAME...: claim $exp and move into it. The recipe will write each NAME there.
begin() {
  [[ -z $unparsed ]] || die "'$unparsed' is not an option. See --help."
  [[ $nj =~ ^[1-9][0-9]*$ ]] || die "--nj is '$nj', but must be a whole number from 1."
  [[ $stage$stop_stage != *.* ]] || die "--stage and --stop-stage must be whole numbers."
  use_emotk "${extra:-}"
  cmd=$(portable_runner)
  caller=$PWD
  claim=$(emotk claim-experiment --pid $$ -- "$exp" "$@" "${products[@]}" \
    cautions data demo download feats jobs log out path.sh previous shards)
  trap 'on_exit $?' EXIT
  export EMOTK_RECIPE_PID=$$ # jobs stop when this process does, whichever script submitted them
  exp=$(absolute "$exp")
  cd "$exp" || exit
  rm -f jobs/queue jobs/results.md
  if [[ -d $caller/conf && ! -e conf ]]; then
    ln -sfn "$caller/conf" conf # Kaldi's runners read conf/queue.conf or conf/slurm.conf
  fi
  # Jobs source this file. Kaldi's runners do not say how many cores a job has, so each would take all.
  # shellcheck disable=SC2016
  {
    printf '. %q\n' "$steps/../path.sh"
    printf 'export PATH=%q:$PATH\n' "${PATH%%:*}"
    echo 'export EMOTK_NUM_THREADS=${EMOTK_NUM_THREADS:-${SLURM_CPUS_PER_TASK:-${NSLOTS:-1}}}'
  } >path.sh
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
# --stage may skip it only if it has finished, and its stamps for those variables are up to date.
stage() {
  local name values folder
  end_stage
  stage_settings=()
  for name in "${@:3}"; do
    values="${name}[@]"
    values=$(printf '%s\n' "${!values}")
    # The later stages do not read the corpus, so the options of stage 1 may be left out.
    if [[ $values || $1 != 1 ]]; then stage_settings+=("--${name//_/-} $values"); fi
  done
  if (($1 < stage)); then
    [[ -e .stamps/stages/$1/finished ]] || die "stage $1 is unfinished or out of date in $exp. Run with --stage $1."
    stamp_stage --check=true "$1"
    return 1
  fi
  if (($1 > stop_stage)); then return 1; fi

  printf 'stage %s: %s\n' "$1" "$2" >&2
  running_stage=$1
  for folder in .stamps/stages/*; do # this stage and the later ones are now out of date
    if [[ -d $folder ]] && ((${folder##*/} >= $1)); then rm -r "$folder"; fi
  done
  if (($1 <= 1)); then remove_logs; fi
  move_results_to_previous
}

# stamp_stage [--check=true] N
stamp_stage() {
  if ((${#stage_settings[@]} > 0)); then emotk stamp-stage "$@" -- "${stage_settings[@]}" || exit; fi
}

end_stage() {
  if [[ -s jobs/queue ]]; then die "steps were queued but never run. Add \`submit NAME\` after them."; fi
  if [[ $running_stage ]]; then
    stamp_stage "$running_stage"
    mkdir -p ".stamps/stages/$running_stage"
    touch ".stamps/stages/$running_stage/finished"
    running_stage=
  fi
}

# RESULTS.md repeats the warnings in the logs, which must therefore be this run's.
remove_logs() {
  local script
  for script in jobs/*.sh; do
    script=${script#jobs/}
    rm -f "jobs/$script" "log/${script%.sh}.log"
  done
}

# If this run fails or is killed, the last run's results must not be mistaken for its own.
move_results_to_previous() {
  local name
  for name in "${products[@]}"; do
    if [[ -e $name ]]; then
      mkdir -p previous
      cp -pR "$name" previous/ || exit
      rm -r "$name" || exit
    fi
  done
}

# on_exit STATUS
on_exit() {
  rm -f "$claim"
  if (($1 == 0)); then end_stage; fi
}

# import KIND [OPTION...]: make data/ from --corpus, with --labels, --column, --audio-dir and
# --channel. Each OPTION is one more for prepare-data, written as --NAME=VALUE.
import() {
  local each options=(--from "$caller")
  for each in "${labels[@]}"; do options+=(--labels "$each"); done
  for each in "${column[@]}"; do options+=(--import-option "--column=$each"); done
  for each in "${audio_dir[@]}"; do options+=(--import-option "--audio-dir=$each"); done
  if [[ $channel ]]; then options+=(--import-option "--channel=$channel"); fi
  for each in "${@:2}"; do options+=(--import-option "$each"); done
  "$steps/import_corpus.sh" "${options[@]}" "$1" "${corpus[@]}"
}
