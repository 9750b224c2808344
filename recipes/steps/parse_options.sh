# shellcheck shell=bash disable=SC2034
# As in Kaldi, a script sets its defaults and then sources this file. `--num-gauss 64` then sets
# num_gauss, "$@" keeps the other arguments, and $given lists the variables that were set.
#
# The comment after a default is its help. One that begins `a|b|N:` allows only those values, N
# being a number, and one that begins `PATH:` asks for a file, which is made absolute. If the default is
# a number or a boolean, the value must be one too. An array collects a repeated option.
# A recipe may set further defaults in local/options.sh, which it then sources before this file.

# Before version 4.4, bash treats an empty array as an unset variable.
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then set +u; fi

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
  elif [[ $1 == ?*=* && -e ${1#*=} ]]; then
    echo "${1%%=*}=$(absolute "${1#*=}")"
  else
    return 1
  fi
}

# The lines that set defaults, as NAME#HELP.
declared_options() {
  local script shared=${BASH_SOURCE[0]%/*}
  for script in "$0" "$(dirname "$0")/local/options.sh" "$shared/defaults.sh" "$shared/../cmd.sh"; do
    if [[ -e $script ]]; then
      sed -n -E '/^\. .*parse_options/q; s/^([a-z][a-z0-9_]*)=.*  # (.*)/\1#\2/p' "$script"
    fi
  done
}

# These functions' own variables begin with _, so that they cannot hide an option's.
print_help() {
  local _name _help
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  printf '\nOptions:\n'
  declared_options | awk -F'#' '!seen[$1]++' | while IFS='#' read -r _name _help; do
    if declare -p "$_name" >/dev/null 2>&1; then
      printf '  --%-17s %s%s\n' "${_name//_/-}" "$_help" "${!_name:+ [${!_name}]}"
    fi
  done
}

# set_option OPTION VALUE
set_option() {
  local _name=${1#--} _value=$2 _declared _allowed='.*' _elements _values _number='(0|[1-9][0-9]{0,8})'
  _name=${_name//-/_}
  _declared=$(declare -p -- "$_name" 2>/dev/null) || true
  [[ $_declared && $_name == [a-z]* ]] || die "there is no option $1. See --help."
  if [[ $declared =~ $'\n'$_name#(PATH|[[:alnum:]-]+(\|[[:alnum:]-]+)+): ]]; then
    _allowed=${BASH_REMATCH[1]}
  elif [[ ${!_name:-} =~ ^(true|false)$ ]]; then
    _allowed='true|false'
  elif [[ ${!_name:-} =~ ^$_number$ ]]; then
    _allowed='N|N.[0-9]+'
  fi
  if [[ $_allowed == PATH ]]; then
    _value=$(absolute "$2") || die "$1 $2 does not exist."
  elif [[ ! $2 =~ ^(${_allowed//N/$_number})$ ]]; then
    die "$1 is '$2', but must be ${_allowed/#N|N*/a number}."
  fi
  given+="$_name "
  if [[ $_declared == "declare -a"* ]]; then # append, by naming the element after the last
    _elements="${_name}[@]"
    _values=("${!_elements}")
    _name+="[${#_values[@]}]"
  fi
  IFS= read -r "${_name?}" <<<"$_value"
}

given=" "
declared=$'\n'$(declared_options)
while [[ ${1:-} == -* ]]; do
  if [[ $1 == -h || $1 == --help ]]; then
    print_help
    exit
  elif [[ $1 == --*=* ]]; then
    set_option "${1%%=*}" "${1#*=}"
    shift
  else
    (($# > 1)) || die "$1 needs a value."
    set_option "$1" "$2"
    shift 2
  fi
done
unparsed=${1:-}
