# shellcheck shell=bash disable=SC2034
# As in Kaldi, a script sets its defaults and then sources this file. `--num-gauss 64` then sets
# num_gauss, "$@" keeps the other arguments, and $given lists the variables that were set.
#
# The comment after a default is its help. One that begins `a|b|N:` allows only those values, N
# being a number, and one that begins `PATH:` asks for a file, which is made absolute. A default that
# is a number, true or false allows only the like. An array collects a repeated option.

# Before version 4.4, bash takes an empty array for an unset variable.
((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || set +u

die() {
  local folder=${0%/*}
  printf '%s/%s: error: %s\n' "${folder##*/}" "${0##*/}" "$*" >&2
  exit 1
}

# absolute PATH or NAME=PATH
absolute() {
  if [[ -d $1 ]]; then
    (CDPATH='' cd -- "$1" && pwd)
  elif [[ -e $1 ]]; then
    echo "$(absolute "$(dirname -- "$1")")/${1##*/}"
  else
    [[ $1 == ?*=* && -e ${1#*=} ]] && echo "${1%%=*}=$(absolute "${1#*=}")"
  fi
}

# The lines that set defaults, as NAME#HELP.
declared_options() {
  local script
  for script in "$0" "${BASH_SOURCE[0]%/*}"/{defaults.sh,../cmd.sh}; do
    sed -n -E '/^\. .*parse_options/q; s/^([a-z][a-z0-9_]*)=.*  # (.*)/\1#\2/p' "$script"
  done
}

print_help() {
  local _name _help
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  printf '\nOptions:\n'
  declared_options | awk -F'#' '!seen[$1]++' | while IFS='#' read -r _name _help; do
    [[ $(declare -p "$_name" 2>/dev/null) ]] || continue
    printf '  --%-15s %s%s\n' "${_name//_/-}" "$_help" "${!_name:+ [${!_name}]}"
  done
}

# set_option OPTION VALUE
set_option() {
  local _name=${1#--} _value=$2 _declared _allowed='.*' _values _number='(0|[1-9][0-9]{0,8})'
  _name=${_name//-/_}
  _declared=$(declare -p -- "$_name" 2>/dev/null) || true
  [[ $_declared && $_name == [a-z]* ]] || die "there is no option $1. See --help."
  [[ ! ${!_name:-} =~ ^(true|false)$ ]] || _allowed='true|false'
  [[ ! ${!_name:-} =~ ^$_number$ ]] || _allowed='N|N.[0-9]+'
  [[ ! $declared =~ $'\n'$_name#(PATH|[[:alnum:]-]+(\|[[:alnum:]-]+)+): ]] || _allowed=${BASH_REMATCH[1]}
  if [[ $_allowed == PATH ]]; then
    _value=$(absolute "$2") || die "$1 $2 does not exist."
  elif [[ ! $2 =~ ^(${_allowed//N/$_number})$ ]]; then
    die "$1 is '$2', but must be ${_allowed/#N|N*/a number}."
  fi
  given+="$_name "
  if [[ $_declared == "declare -a"* ]]; then
    _values="${_name}[@]" && _values=("${!_values}") && _name+="[${#_values[@]}]"
  fi
  IFS= read -r "${_name?}" <<<"$_value"
}

given=" " declared=$'\n'$(declared_options)
while [[ ${1:-} == -* ]]; do
  case $1 in
    -h | --help) print_help && exit ;;
    --*=*) set_option "${1%%=*}" "${1#*=}" && shift ;;
    *) if (($# > 1)); then set_option "$1" "$2" && shift 2; else die "$1 needs a value."; fi ;;
  esac
done
unparsed=${1:-}
