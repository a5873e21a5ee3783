#!/usr/bin/env bash
# usage: bench/run.sh NAME [--runs N | FOLDER | RULE...]
#   engine    1,000,000 rewrites, beside MLIR 22's greedy and walk drivers
#   convert   `graft lower` on three networks, beside TensorFlow 2.18's legalizer, and on three .tflite files, beside Arm's converter
#   kernels   one inference of four networks, beside TensorFlow 2.18 and TOSA's reference model
#   compile   g++ -O2 on 3 rules, on 200 and on the whole lowering, beside 3 MLIR patterns; -O0 on a rule with `check`
#   scale     `graft lower` on graphs of up to 1,000,000 ops, long and wide, in several formats
#   npu       Vela's cycles and SRAM through graft, over those of its own route; give a folder of .tflite files, or it makes eight
#   quantize  signal to noise of `--quantize`, beside TFLite's quantiser; give a folder of float cases, or it trains four networks
#   mutants   the share of mutated rules that `check` fails, and a list of the others
#   plot      draws the picture of docs/performance.md from that page's tables
# GRAFT_BENCH_PYTHON names a Python that has TensorFlow 2.18, and GRAFT_BENCH_MODELS a folder that
# tests/conformance/make_models.py has filled or will fill. By default both are made under build/bench.
# GRAFT_BENCH_VWW names a case with the published visual wake words; by default one like it is made.
set -euo pipefail
models=${GRAFT_BENCH_MODELS:+$(realpath -m "$GRAFT_BENCH_MODELS")}
vww=${GRAFT_BENCH_VWW:+$(realpath "$GRAFT_BENCH_VWW")}
folder=$(realpath -m -- "${2:-.}")
python=${GRAFT_BENCH_PYTHON:-}
if [[ $python == */* ]]; then
  python=$(realpath -s "$python")
fi
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source examples/setup.sh
export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$PWD/tests/conformance

# Sets `python`.
find_tensorflow() {
  if [[ -z $python ]]; then
    install_python build/bench/venv tensorflow-cpu==2.18.0
    python=build/bench/venv/bin/python
  fi
}

# Sets `networks`, the folders of the named ones.
make_networks() {
  find_tensorflow
  models=${models:-build/bench/models}
  "$python" tests/conformance/make_models.py "$models" "$@" >&2
  networks=("${@/#/"$models/frozen/"}")
}

# Sets `vww`, the folder of a small int8 network. Call it after `make_networks`.
make_vww() {
  if [[ -z $vww ]]; then
    "$python" bench/npu_networks.py build/bench/npu vww >&2
    vww=build/bench/npu/int8/vww
  fi
}

case ${1:-} in
  engine)
    install_packages "${build_packages[@]}" "${bench_packages[@]}"
    configure release -DGRAFT_BENCHMARKS=ON >&2
    cmake --build --preset release --parallel "$cores" --target bench_engine >&2
    build/bench/bench_engine --benchmark_repetitions="${3:-3}" --benchmark_enable_random_interleaving
    ;;
  convert)
    build_command >&2
    make_networks MobileNetV2 ResNet50 EfficientNetB0
    "$python" tests/conformance/make_models.py "$models" --form tflite MobileNetV2 ResNet50 >&2
    make_vww
    install_python build/bench/arm tosa-converter-for-tflite==2026.2.0
    mkdir -p build/bench
    c++ -std=c++20 -O2 -Iinclude bench/floor.cpp -o build/bench/floor
    "$python" bench/convert.py build/graft build/bench/floor build/bench/arm/bin/python \
      "${networks[@]}" "$models"/tflite/{MobileNetV2,ResNet50} "$vww" "${@:2}"
    ;;
  kernels)
    install_packages "${build_packages[@]}" libbenchmark-dev
    configure release -DGRAFT_BENCHMARKS=ON >&2
    cmake --build --preset release --parallel "$cores" --target graft bench_kernels >&2
    install_python build/judges/tosa tosa-tools==2026.11.0
    make_networks MobileNetV2 ResNet50 transformer
    make_vww
    "$python" bench/kernels.py build/graft build/bench/bench_kernels build/judges/tosa/bin/python \
      "${networks[@]}" "$vww" "${@:2}"
    ;;
  compile)
    install_packages "${build_packages[@]}" "${bench_packages[@]}" python3
    python3 bench/compile.py "${@:2}"
    ;;
  scale)
    build_command >&2
    install_packages python3
    python3 bench/scale.py build/graft "${@:2}"
    ;;
  npu)
    build_command >&2
    install_python build/judges/vela ethos-u-vela==5.2.0
    if (($# < 2)); then
      find_tensorflow
      folder=build/bench/npu
      "$python" bench/npu_networks.py $folder >&2
    fi
    build/judges/vela/bin/python bench/npu.py build/graft build/judges/vela/bin/vela "$folder"
    ;;
  quantize)
    build_command >&2
    find_tensorflow
    if (($# < 2)); then
      folder=build/bench/quantize
      "$python" bench/quantize_networks.py $folder >&2
    fi
    "$python" bench/quantize.py build/graft "$folder"
    ;;
  mutants)
    install_packages "${build_packages[@]}" "${bench_packages[@]}" z3
    configure release -DGRAFT_BENCHMARKS=ON >&2
    cmake --build --preset release --parallel "$cores" --target bench_mutants >&2
    build/bench/bench_mutants bench/mutants/equivalent.txt "${@:2}"
    ;;
  plot)
    install_python build/bench/plot matplotlib==3.11.2
    build/bench/plot/bin/python bench/plot.py
    ;;
  *)
    sed -n '2,14s/^# //p' bench/run.sh >&2
    exit 2
    ;;
esac
