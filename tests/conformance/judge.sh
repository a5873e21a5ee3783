#!/usr/bin/env bash
# usage: tests/conformance/judge.sh reference|iree GRAFT [PATTERN...] [--cases FOLDER] [--flag=FLAG] [--vela]
# Installs a judge from PyPI beside GRAFT, in a virtual environment, and runs reference.py or iree_judge.py.
set -euo pipefail
kit=$(dirname "${BASH_SOURCE[0]}")
source "$kit/../../examples/setup.sh"
judges=$(dirname "${2:?give the judge, and the path of the graft command}")/judges

case $1 in
  reference)
    install_python "$judges/tosa" tosa-tools==2026.11.0
    if [[ " $* " == *" --vela "* ]]; then
      install_python "$judges/vela" ethos-u-vela==5.2.0
      PATH=$judges/vela/bin:$PATH
    fi
    exec "$judges/tosa/bin/python" -B "$kit/reference.py" "${@:2}"
    ;;
  iree)
    install_python "$judges/iree" iree-base-compiler==3.14.0 iree-base-runtime==3.14.0
    exec "$judges/iree/bin/python" -B "$kit/iree_judge.py" "${@:2}"
    ;;
  *)
    echo "error: the judges are reference and iree" >&2
    exit 2
    ;;
esac
