# Shell functions for the scripts that build graft. Source it from the root of the repository.

# `a|b` is satisfied by either, and installs the first: Debian's Boost packages evict each other.
build_packages=(g++ cmake ninja-build 'libboost1.81-dev|libboost-dev' librange-v3-dev libeigen3-dev
                libprotozero-dev libflatbuffers-dev libcli11-dev doctest-dev)
# The tests have MLIR and NumPy judge graft's output from outside.
judge_packages=(mlir-22-tools libmlir-22-dev llvm-22 python3-numpy)
bench_packages=(libbenchmark-dev libmlir-22-dev llvm-22-dev)

is_installed() {
  local package
  for package in ${1//|/ }; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]]; then
      return 0
    fi
  done
  return 1
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "note: there is no apt here. If the build fails, install what Debian calls: ${*%%|*}" >&2
    return 0
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("${package%%|*}")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  echo "Installing ${missing[*]}" >&2
  if "${as_root[@]}" true; then
    "${apt[@]}" update >&2 || true  # One unreachable source need not stop the installation.
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 && return 0
  fi
  echo "error: packages are missing. As root, run: apt-get update && apt-get install ${missing[*]}" >&2
  return 1
}

# Makes the virtual environment $1, unless it already holds the requirements that follow.
install_python() {
  local folder=$1
  shift
  if [[ $(cat "$folder/requirements" 2>/dev/null) != "$*" ]]; then
    install_packages python3-venv
    PATH=/usr/bin:$PATH python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
    echo "$*" >"$folder/requirements"
  fi
}

# Configures a preset, with any further CMake options. Ninja and ccache are defaults for a new build folder.
configure() (
  if command -v ninja >/dev/null; then
    export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
  fi
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER:-ccache}
  fi
  cmake --log-level=WARNING --preset "$@"
)

cores=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

# Builds build/graft, and no tests.
build_command() {
  install_packages "${build_packages[@]}"
  configure release
  cmake --build --preset release --parallel "$cores" --target graft
}
