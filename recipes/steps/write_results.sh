#!/usr/bin/env bash
# Usage: write_results.sh [OPTIONS] [NAME...]
# In an experiment folder, copy each out/NAME to the top, then write and print RESULTS.md: the
# cautions, the tables and paragraphs of jobs/results.md, and notes on the corpus and the jobs.
set -euo pipefail

title=Results  # The heading
subtitle=  # A line under the cautions
. "$(dirname "$0")/parse_options.sh"

escape_markdown() {
  sed 's/[][\\`*<>&|]/\\&/g' "$@"
}

for name in "$@"; do
  if [[ -e out/$name ]]; then cp -pR "out/$name" .; fi
done
mkdir -p tables
{
  escape_markdown <<<"# $title"
  escape_markdown cautions | awk '{ print "\n**" $0 "**" }'
  if [[ $subtitle ]]; then escape_markdown <<<$'\n'"$subtitle"; fi
  while IFS= read -r line; do
    if [[ $line == @* ]]; then
      cp -p "out/tables/${line#@}".* tables/
      cat "tables/${line#@}.md"
    else
      printf '%s\n' "$line"
    fi
  done <jobs/results.md
  warnings=$(cat log/*.log | grep '^[a-z-]*: warning: ' | grep -vFf cautions | sort -u || true)
  notes=$(cat data/notes && echo "$warnings")
  # shellcheck disable=SC2016
  if [[ $notes ]]; then printf '\n## Notes\n\n```text\n%s\n```\n' "$notes"; fi
} >out/RESULTS.md
mv out/RESULTS.md .
cat RESULTS.md
echo "The results are in $PWD/RESULTS.md" >&2
