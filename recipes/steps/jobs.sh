# shellcheck shell=bash disable=SC2154
# Jobs are calls of the recipe's own functions. `job` queues one, and `submit` runs the queue as a
# single array, because a submission to a cluster costs seconds.

queued=()
runner=()

# Split $cmd into words, and keep any that names a file valid from the experiment folder.
choose_runner() {
  local word words
  read -ra words <<<"$cmd"
  [[ ! -f $cmd ]] || words=("$cmd")
  for word in "${words[@]}"; do
    if [[ -f $word && $word == */* ]]; then word=$(absolute "$word"); fi
    runner+=("$word")
  done
  command -v "${runner[0]}" >/dev/null || die "--cmd ${runner[0]} is not a program."
}

# job COMMAND...
job() {
  queued+=("$(printf '%q ' "$@")")
}

# A script that holds the recipe's options and functions, and runs the job whose number it is given.
job_script() {
  local number
  echo 'set -euo pipefail'
  # Kaldi's runners do not say how many cores a job has; without this each would take them all.
  # shellcheck disable=SC2016
  echo 'export EMOTK_NUM_THREADS=${EMOTK_NUM_THREADS:-${SLURM_CPUS_PER_TASK:-${NSLOTS:-1}}}'
  declare -p "${option_names[@]}"
  declare -f
  # shellcheck disable=SC2016
  echo 'case $1 in'
  for number in "${!queued[@]}"; do echo "  $((number + 1))) ${queued[number]};;"; done
  echo 'esac'
}

# submit NAME [RUNNER...]: run the queued jobs through $cmd and wait. Logs are log/NAME.N.log.
submit() {
  local name=$1 count=${#queued[@]}
  shift
  (($#)) || set -- "${runner[@]}"
  set_results_aside
  job_script | publish "jobs/$name.sh"
  queued=()
  rm -f "log/$name".[0-9]*.log
  "$@" --max-jobs-run "$nj" "JOB=1:$count" "log/$name.JOB.log" bash "jobs/$name.sh" JOB
}

# run_here NAME: the same on this machine, for work that takes less time than a submission.
run_here() {
  submit "$1" run-jobs
}

# What the jobs warned of, each once.
warnings() {
  find log -name '*.log' -exec grep -h '^[a-z-]*: warning: ' {} + | sort -u || true
}
