#!/usr/bin/env bash
# usage: tests/conformance/reference.sh GRAFT [PATTERN...] [--cases FOLDER] [--vela]
# Installs the judges from PyPI beside GRAFT, each in a virtual environment, and runs reference.py.
set -euo pipefail
kit=$(dirname "${BASH_SOURCE[0]}")
source "$kit/../../examples/setup.sh"
judges=$(dirname "${1:?give the path of the graft command}")/judges

install_python "$judges/tosa" tosa-tools==2026.11.0
if [[ " $* " == *" --vela "* ]]; then
  install_python "$judges/vela" ethos-u-vela==5.2.0
  PATH=$judges/vela/bin:$PATH
fi
exec "$judges/tosa/bin/python" -B "$kit/reference.py" "$@"
