# shellcheck shell=bash
# The body of RESULTS.md is gathered in jobs/results.md, for write_results.sh. There a line @NAME
# stands for the table out/tables/NAME.md.

# section NAME TITLE ARGUMENTS...: queue tabulate-results, for RESULTS.md and tables/NAME.md.
section() {
  rm -f "out/tables/$1".* # a command refuses to replace a file of another kind, as the last run's may be
  step --stdout "out/tables/$1.md" tabulate-results "${@:3}"
  printf '\n## %s\n\n@%s\n' "$2" "$1" >>jobs/results.md
}

# table NAME TITLE ARGUMENTS...: the same, and tables/NAME.csv and tables/NAME.tex.
table() {
  section "$@"
  step --stdout "out/tables/$1.csv" tabulate-results --format csv "${@:3}"
  step --stdout "out/tables/$1.tex" tabulate-results --format latex "${@:3}"
}

# paragraph TEXT...: add Markdown to RESULTS.md, after the tables so far.
paragraph() {
  printf '\n%s\n' "$*" >>jobs/results.md
}

# title_of STREAM: a stream's name in tables.
title_of() {
  case $1 in
    mfcc) echo MFCC ;;
    low[0-9]*) echo "MFCC-low ${1#low} ms" ;;
    pitch) echo Pitch ;;
    classic) echo Classic streams ;;
    encoder) echo Encoder ;;
    text) echo Text ;;
    ngram) echo 3-gram ;;
    *) echo "$1" ;;
  esac
}
