#!/usr/bin/env bash
# usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
# Fuzzes the readers side by side under ASan and UBSan: by default all of seeds/, for 600 seconds.
# Corpora, logs and findings are kept in build/fuzz. With 0 seconds, it only builds.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source examples/setup.sh
install_packages "${build_packages[@]}" clang-22 libclang-rt-22-dev

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)
work=build/fuzz
mkdir -p $work

if [[ ! -x $work/readers || -n $(find include tests/fuzz/readers.cpp -newer $work/readers) ]]; then
  clang++-22 -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -D_GLIBCXX_ASSERTIONS -Iinclude -isystem /usr/include/eigen3 tests/fuzz/readers.cpp -o $work/readers
fi
((seconds > 0)) || exit 0

declare -A process
for target in "${targets[@]}"; do
  mkdir -p "$work/$target"
  GRAFT_FUZZ_TARGET=$target nice $work/readers -max_total_time="$seconds" -max_len=8192 -timeout=60 \
    -artifact_prefix="$work/$target-" "$work/$target" "tests/fuzz/seeds/$target" >"$work/$target.log" 2>&1 &
  process[$target]=$!
done

status=0
for target in "${targets[@]}"; do
  if wait "${process[$target]}"; then
    echo "$target: $(tail -n 1 "$work/$target.log")"
  else
    echo "$target: FAILED, see $work/$target.log"
    status=1
  fi
done
exit $status
