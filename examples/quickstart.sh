#!/usr/bin/env bash
# Installs what is missing, builds build/graft, then lowers a small trained network to TOSA and verifies it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source examples/setup.sh

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

build_command
show build/graft info examples/shapes.pb
show build/graft lower examples/shapes.pb -o build/shapes.mlir
show build/graft verify examples/shapes.pb --input examples/shapes_input.npy
printf '\nLowered and verified. The TOSA is in %s\n' "$PWD/build/shapes.mlir"
