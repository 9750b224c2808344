# shellcheck shell=bash disable=SC2154
# Sourced by setup.sh. The ablation calls run.sh's own classify and calibrate, so that it follows
# any edit to them.

# ablate FOLD: queue the system again without each stream in turn, as FOLD/without-STREAM/test.tsv.
ablate() {
  local left_out kept
  for left_out in "${ablated[@]}"; do
    list_without "$left_out" "${classic[@]}"
    if [[ -z ${rest[*]} ]]; then
      kept=()
    elif contains "$left_out" "${classic[@]}"; then
      kept=("classic-without-$left_out")
      classify "$1" "classic-without-$left_out" "${rest[@]}"
    else
      kept=(classic)
    fi
    list_without "$left_out" "${separate[@]}" "${others[@]}"
    calibrate "$1" "without-$left_out" "${kept[@]}" "${rest[@]}"
  done
}
