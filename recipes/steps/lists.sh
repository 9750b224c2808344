# shellcheck shell=bash disable=SC2034
# Functions on lists of names, which have no spaces. Bash cannot return an array, so those named
# list_* set a variable.

# contains NAME LIST...
contains() {
  local name=$1
  shift
  [[ " $* " == *" $name "* ]]
}

# unique LIST...: print each name once, in the order of first appearance.
unique() {
  echo "$@" | tr ' ' '\n' | awk '!seen[$0]++'
}

# list_without NAME LIST...: set `rest` to the other names.
list_without() {
  local each
  rest=()
  for each in "${@:2}"; do
    if [[ $each != "$1" ]]; then rest+=("$each"); fi
  done
}

# list_files PATTERN LIST...: set `files` to PATTERN with each name in place of its %s.
list_files() {
  local each
  files=()
  for each in "${@:2}"; do files+=("${1%"%s"*}$each${1#*"%s"}"); done
}

# join_with CHARACTER WORD...
join_with() {
  local IFS=$1
  shift
  printf '%s\n' "$*"
}

# quoted WORD...: the words as one string that a shell would split into them again.
quoted() {
  printf '%q ' "$@"
}

# Print the lines of standard input as `a, b, c`.
lines_as_list() {
  paste -sd, - | sed 's/,/, /g'
}
