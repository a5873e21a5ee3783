// usage: bench_kernels MODEL INPUT.npy OUTPUT.npy THREADS [--benchmark_...]
// Times one inference, and writes its result for kernels.py to check.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "graft/graft.hpp"

namespace {

void measure(const std::vector<std::string>& arguments) {
  graft::require(arguments.size() == 4, "expected MODEL INPUT.npy OUTPUT.npy THREADS");
  const graft::Tensor input = graft::read_npy(arguments[1]);
  graft::Graph graph =
      graft::read_model(arguments[0], graft::tf::dialect() + graft::tfl::dialect() + graft::tosa::dialect(),
                        {.inputs = {{"", input.shape(), input.dtype()}}});
  const graft::Kernels kernels = graft::tf::kernels() + graft::tfl::kernels() + graft::tosa::kernels();
  // TensorFlow, too, folds constants before the run that is timed.
  graft::fold_constants(graph, kernels);

  const graft::Tensors inputs{input};
  graft::Interpreter interpreter(kernels, std::stoi(arguments[3]));
  graft::Tensors results = interpreter.run(graph, inputs);
  benchmark::RegisterBenchmark("inference",
                               [&](benchmark::State& state) {
                                 while (state.KeepRunning()) {
                                   results = interpreter.run(graph, inputs);
                                 }
                               })
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
  benchmark::RunSpecifiedBenchmarks();

  graft::OutputFile file(arguments[2]);
  graft::write_npy(file, results.front());
  file.commit();
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  try {
    measure({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
