#!/usr/bin/env bash
# Installs what is missing, builds everything in build/, and runs the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source examples/setup.sh

install_packages "${build_packages[@]}" "${test_packages[@]}"
configure release -DBUILD_TESTING=ON "$@"
cmake --build --preset release --parallel "$cores"
ctest --preset release --parallel "$cores"
