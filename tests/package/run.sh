#!/usr/bin/env bash
# usage: tests/package/run.sh installed|archive|fetched|dsl [CMAKE_OPTION...]
# Builds and runs a host project outside the checkout. It gets graft in the given way; `dsl` gets only the rule
# language, with graft's other dependencies hidden. The options go to the host, as in:
#   CXX=clang++-22 tests/package/run.sh installed -DCMAKE_CXX_FLAGS=-fsanitize=thread
#   tests/package/run.sh fetched -DHOST_COMPILED=ON
#   tests/package/run.sh installed -DEigen3_DIR=PREFIX/share/eigen3/cmake
# GRAFT_HOST names another folder with the host project, such as that of a release.
# With GRAFT_HOST_BUILD=no it is only configured, which finds a missing target or source.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source examples/setup.sh
way=${1:-}
options=("${@:2}")
if has ninja; then
  export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
fi

# The space is there to find unquoted paths.
work=$(mktemp -d "${TMPDIR:-/tmp}/graft host.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/graft"
cp -R CMakeLists.txt bench examples include src tests "$work/graft"
cp -R "${GRAFT_HOST:-tests/package}" "$work/host"
cp examples/shapes.pb tests/fuzz/seeds/graphdef/loop.pb "$work"
cd "$work"

# The first two remove the sources, so that what they made must stand alone.
make_prefix() {
  cmake -S graft -B graft/build -DGRAFT_BUILD_COMMAND=OFF
  cmake --install graft/build --prefix "$PWD/prefix" >/dev/null
  rm -rf graft
}

make_archive() {
  cmake -S graft -B graft/build -DGRAFT_BUILD_COMMAND=OFF
  cpack --config graft/build/CPackConfig.cmake -B graft/build
  mkdir prefix
  tar -xf graft/build/graft-*.tar.gz -C prefix --strip-components=1
  rm -rf graft
}

make_repository() {
  unset $(git rev-parse --local-env-vars)  # Under a git hook, these name the checkout.
  cp -R graft repository
  git -C repository init --quiet --initial-branch=main
  git -C repository add .
  git -C repository -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet -m "The working tree"
}

# Configures the project $1 in the folder $2, unoptimised.
configure_host() {
  cmake -S "$1" -B "$2" --no-warn-unused-cli -DCMAKE_BUILD_TYPE= -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:3}" \
    "${options[@]}"
}

run_host() {
  configure_host host build "$@"
  grep '^Eigen3_DIR' build/CMakeCache.txt
  if grep -E -- '-isystem [^ ]*graft host[^ ]*/(prefix|build)' build/compile_commands.json; then
    echo "error: graft's headers count as system headers, which hides their warnings" >&2
    return 1
  fi
  if [[ ${GRAFT_HOST_BUILD:-} != no ]]; then
    cmake --build build --parallel 1
    build/host
  fi
}

run_dsl_host() {
  local hidden=(-DCMAKE_DISABLE_FIND_PACKAGE_{Eigen3,Threads,CLI11,doctest}=ON
                -DCMAKE_FIND_ROOT_PATH="$PWD/nowhere" -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY)
  configure_host host/dsl fetching "$fetched" "${hidden[@]}"
  configure_host host/dsl build "$installed" "${hidden[@]}"
  cmake --build build
  build/rewriter

  # A host that wants all of graft is told all that it lacks.
  if configure_host host lacking "$installed" "${hidden[@]}" >lacking.log 2>&1 ||
    ! tr -d '\n' <lacking.log | grep -q 'install *Eigen.*protozero.*FlatBuffers'; then
    cat lacking.log
    echo "error: find_package(graft) should have failed, and named what is missing" >&2
    return 1
  fi
}

installed=-DCMAKE_PREFIX_PATH=$PWD/prefix
fetched=-DGRAFT_URL=file://$PWD/repository
case $way in
  installed) make_prefix; run_host "$installed" ;;
  archive) make_archive; run_host "$installed" ;;
  fetched) make_repository; run_host "$fetched" ;;
  dsl) make_repository; make_prefix; run_dsl_host ;;
  *) echo "usage: tests/package/run.sh installed|archive|fetched|dsl [CMAKE_OPTION...]" >&2; exit 2 ;;
esac
