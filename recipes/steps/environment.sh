# shellcheck shell=bash
# Finds emotk, or installs this checkout into .venv, and puts its commands on PATH.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# has_own_environment [EXTRAS]: whether .venv was installed with these extras, from this pyproject.toml.
has_own_environment() {
  local extra extras=${1:-}
  for extra in core ${extras//,/ }; do
    cmp -s "$checkout/pyproject.toml" "$checkout/.venv/installed-$extra" || return 1
  done
}

# use_own_environment [EXTRAS]: install again only when the extras or the requirements change.
use_own_environment() {
  local venv=$checkout/.venv extras=${1:-} extra
  if ! grep -qs '^name = "emotk"' "$checkout/pyproject.toml"; then
    echo "error: install emotk first. In its folder, run: pip install \".${extras:+[$extras]}\"" >&2
    exit 1
  fi
  if ! has_own_environment "$extras"; then
    echo "Installing emotk${extras:+[$extras]} into $venv" >&2
    if [[ ! -x $venv/bin/pip ]]; then "${PYTHON:-python3}" -m venv "$venv"; fi
    (cd "$checkout" && "$venv/bin/python" -m pip install --quiet --editable ".${extras:+[$extras]}" >&2)
    "$venv/bin/python" -m compileall -q "$checkout/emotk" >&2 # as pip does for a wheel
    extras=${extras/torch/torch,encoder} # the torch extra includes the encoder extra
    for extra in core ${extras//,/ }; do cp "$checkout/pyproject.toml" "$venv/installed-$extra"; done
  fi
  PATH=$venv/bin:$PATH
}

# use_emotk [EXTRA]: take the emotk that is installed, if there is one and it has the extra.
use_emotk() {
  local found
  found=$(command -v emotk) || true
  if [[ -z $found || $found == "$checkout"/bin/* || $found == "$checkout"/.venv/* ]] ||
    { [[ ${1:-} ]] && ! "$found" --has-extra "$1"; }; then
    use_own_environment "${1:-}"
  else
    PATH=$(cd "$(dirname "$found")" && pwd):$PATH
  fi
}
