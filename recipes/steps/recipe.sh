# shellcheck shell=bash disable=SC2034
# What every recipe shares: options, the experiment folder, stages and RESULTS.md.

steps=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
recipes=$(dirname "$steps")
# shellcheck source=recipes/cmd.sh
. "$recipes/cmd.sh"
# shellcheck source=recipes/path.sh
. "$recipes/path.sh"
# shellcheck source=recipes/steps/environment.sh
. "$steps/environment.sh"
# shellcheck source=recipes/steps/jobs.sh
. "$steps/jobs.sh"

caller=$PWD
recipe=$(basename "$(cd "$(dirname "$0")" && pwd)")
option_names=()
option_help=
extra=

die() {
  printf '%s/run.sh: error: %s\n' "$recipe" "$*" >&2
  exit 1
}

# option NAME PATTERN HELP: let --NAME set the variable of that name, to a value that matches PATTERN.
option() {
  local variable=${1//-/_}
  option_names+=("$variable")
  printf -v "pattern_of_$variable" %s "$2"
  option_help+=$(printf '\n  --%-15s %s%s' "$1" "$3" "${!variable:+ [${!variable}]}")
}

whole='0|[1-9][0-9]{0,8}'
positive='[1-9][0-9]{0,8}'
corpus=""; option corpus '.+' "The corpus: in its own layout, as a table, or as a data directory"
exp="exp/$recipe"; option exp '.+' "The experiment folder"
stage=0; option stage "$whole" "The first stage to run"
stop_stage=99; option stop-stage "$whole" "The last stage to run"
option nj "$positive" "Shards, and the most jobs at once"
option cmd '.+' "The job runner"
seed=0; option seed "$whole" "The seed of splits and training"
labels=""; option labels '.+' "Keep only these labels, and perhaps rename them: sadness,anger=hot anger"
channel=""; option channel "$whole" "The audio channel to use, counted from 0"

parse_options() {
  local name value pattern
  while (($#)); do
    case $1 in
      -h | --help)
        sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
        printf '\nOptions:%s\n' "$option_help"
        exit 0
        ;;
      --*=*) name=${1%%=*} value=${1#*=} && shift ;;
      --*) (($# > 1)) || die "$1 needs a value."; name=$1 value=$2 && shift 2 ;;
      *) die "'$1' is not an option. See --help." ;;
    esac
    local variable=${name#--}
    variable=${variable//-/_}
    [[ " ${option_names[*]} " == *" $variable "* ]] || die "there is no option $name. See --help."
    pattern=pattern_of_$variable
    [[ $value =~ ^(${!pattern})$ ]] || die "$name is '$value', but must match ${!pattern}."
    printf -v "$variable" %s "$value"
  done
}

absolute() {
  case $1 in
    /*) printf '%s\n' "$1" ;;
    *) printf '%s\n' "$caller/$1" ;;
  esac
}

# begin ARGUMENTS...: read the options, find emotk, and move into the experiment folder.
# Kaldi's runners parse a command again and replace each JOB in it, so from here on jobs get only
# relative names of the recipe's own making.
begin() {
  parse_options "$@"
  if [[ $corpus ]]; then
    [[ -e $corpus ]] || die "--corpus $corpus does not exist."
    corpus=$(absolute "$corpus")
  fi
  use_emotk "$extra"
  choose_runner
  exp=$(absolute "$exp")
  if [[ -d $exp && ! -d $exp/.stamps && $(ls -A "$exp") ]]; then
    for name in data path.sh RESULTS.md report.html scores.tsv model.h5; do
      [[ ! -e $exp/$name ]] || die "$exp has its own $name, which would be overwritten. Name a new --exp."
    done
  fi
  mkdir -p "$exp/.stamps" "$exp/jobs" "$exp/log"
  cd "$exp" || exit
  [[ -e conf || ! -d $caller/conf ]] || ln -sfn "$caller/conf" conf # where Kaldi's runners look
  # shellcheck disable=SC2016
  printf '. %q\nexport PATH=%q:"$PATH"\n' "$recipes/path.sh" "${PATH%%:*}" | publish path.sh
  ((stage <= 1)) || [[ -e data/wav.scp ]] || die "--stage $stage needs the earlier stages, and $exp has none."
  find . -name '.*.partial' -prune -exec rm -rf {} + # what a killed run left
}

# Once jobs begin to change things, the last results must not pass for this run's.
set_results_aside() {
  [[ ! -e RESULTS.md ]] || { mkdir -p previous && mv RESULTS.md previous/; }
  trap '(($? == 0)) || set_products_aside' EXIT
}

set_products_aside() {
  local name
  for name in report.html scores.tsv scores.tsv.lineage model.h5; do
    [[ ! -e $name ]] || { mkdir -p previous && mv "$name" previous/; }
  done
}

# stage N TITLE: whether stage N is to run.
stage() {
  ((stage <= $1 && $1 <= stop_stage)) || return 1
  printf '%s: stage %s: %s\n' "$recipe" "$1" "$2" >&2
}

# publish FILE: write standard input to FILE, whole or not at all.
publish() {
  local aside
  aside=$(dirname "$1")/.$(basename "$1").$$.partial
  cat >"$aside"
  mv -f "$aside" "$1"
}

# import KIND SOURCE [OPTIONS...]: make data/, with the corpus's relative paths read as the caller's.
import() {
  (cd "$caller" && prepare-data ${labels:+--labels "$labels"} ${channel:+--channel "$channel"} \
    "${@:3}" "$1" "$2" "$exp/data")
  if [[ -e $2/DEMONSTRATION ]]; then touch data/DEMONSTRATION; else rm -f data/DEMONSTRATION; fi
}

# import_or_generate KIND: without --corpus, import a generated corpus in that layout.
import_or_generate() {
  [[ $corpus ]] || run-step make-demo "$1" demo
  import "$1" "${corpus:-$exp/demo}"
}

# import_or_download KIND URL
import_or_download() {
  [[ $corpus || -d download ]] || fetch-corpus "$2" download
  import "$1" "${corpus:-$exp/download}"
}

# trials FOLDER: the parts that split-data wrote there, a line each.
trials() {
  local number
  for number in $(seq "$(<"$1/count")"); do echo "$1/$number"; done
}

# paragraph TEXT...
paragraph() {
  printf '\n%s\n' "$*"
}

# table TITLE ARGUMENTS...: a titled table from tabulate-results.
table() {
  printf '\n## %s\n\n' "$1"
  tabulate-results "${@:2}"
}

# results TITLE FUNCTION NAME=JSON...: write report.html of those results, and write and print
# RESULTS.md, whose body is what FUNCTION prints. Jobs in the queue run beside the report.
results() {
  local caution=
  [[ ! -e data/DEMONSTRATION ]] ||
    caution="A demonstration on synthetic speech. These figures say nothing about accuracy."
  job run-step write-report --title "$1" ${caution:+--caution "$caution"} "${@:3}" report.html
  run_here report
  {
    printf '# %s\n' "$1"
    [[ -z $caution ]] || paragraph "**$caution**"
    "$2"
    local notes
    notes=$(cat data/notes && warnings)
    # shellcheck disable=SC2016
    [[ -z $notes ]] || printf '\n## Notes\n\n```text\n%s\n```\n' "$notes"
  } >.RESULTS.md.partial
  mv .RESULTS.md.partial RESULTS.md
  cat RESULTS.md
  echo "$recipe: the results are in $exp/RESULTS.md" >&2
}
