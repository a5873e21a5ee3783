# Shell functions for the scripts that build graft. Source it from the root of the repository.

# `a|b` is satisfied by either, and installs the first: Debian's Boost packages evict each other.
build_packages=(g++ cmake ninja-build 'libboost1.81-dev|libboost-dev' librange-v3-dev libeigen3-dev
                libprotozero-dev libflatbuffers-dev libcli11-dev)
# The tests fetch graft with git, and have MLIR and NumPy judge its output from outside.
test_packages=(doctest-dev git python3 mlir-22-tools libmlir-22-dev llvm-22 python3-numpy z3)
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

has() { command -v "$1" >/dev/null; }

# Installs those of the given Debian packages that are missing, or says how to.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("${package%%|*}")
  done
  ((${#missing[@]})) || return 0

  # Another system may have them all under other names, so the build gets its chance.
  if ! has apt-get; then
    if has cmake; then
      echo "note: there is no apt here. If a step fails, install what Debian calls: ${missing[*]}" >&2
      return 0
    fi
    echo "error: there is no apt here, and no CMake. Install what Debian calls: ${missing[*]}" >&2
    return 1
  fi

  ((EUID == 0)) || as_root=(sudo)
  if ((EUID == 0)) || { has sudo && sudo -p "Password, to install ${missing[*]}: " true; }; then
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    echo "Installing ${missing[*]}" >&2
    "${apt[@]}" update >&2 || true  # One unreachable source need not stop the installation.
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 && return 0
  fi
  echo "error: packages are missing. As root, run: apt-get update && apt-get install ${missing[*]}" >&2
  if [[ ${missing[*]} == *-22* ]]; then
    echo "note: Debian 12 has LLVM 22 in the suite bookworm-security, which must be among apt's sources." >&2
  fi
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
  if has ninja; then
    export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
  fi
  if has ccache; then
    export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER:-ccache}
  fi
  cmake --log-level=WARNING --preset "$@"
)

cores=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

# Builds build/graft, and no tests. A new build folder does not even look for what they need.
build_command() {
  install_packages "${build_packages[@]}"
  if [[ -f build/CMakeCache.txt ]]; then
    configure release
  else
    configure release -DBUILD_TESTING=OFF
  fi
  cmake --build --preset release --parallel "$cores" --target graft
}
