#!/usr/bin/env bash
# Installs the last commit's package from git into a new environment outside the checkout, and the wheel that this built into
# another. Runs the package's tests in each.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PIP_CACHE_DIR=$work/cache PIP_DISABLE_PIP_VERSION_CHECK=1

try() {
  PATH=/usr/bin:$PATH python3 -m venv "$1"
  "$1/bin/pip" install --quiet "$2" pytest
  PATH=$work/$1/bin:$PATH graft --version
  PATH=$work/$1/bin:$PATH python -B -m pytest -q -p no:cacheprovider "$root/tests/python"
}

# With a commit's hash, pip keeps the wheel.
try from_git "git+file://$root@$(git -C "$root" rev-parse HEAD)#subdirectory=examples/python"
try from_wheel "$(find cache -name 'graft_tosa-*.whl')"

if ldd from_wheel/bin/graft from_wheel/lib/*/site-packages/graft/*.so | grep -E 'libstdc\+\+|not found'; then
  echo "error: the wheel needs more than the C library" >&2
  exit 1
fi
