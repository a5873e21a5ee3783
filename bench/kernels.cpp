// usage: bench_kernels MODEL INPUT.npy OUTPUT.npy THREADS [--benchmark_...]
// Times one inference, and writes its result for kernels.py to check.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "command.hpp"
#include "graft/io/npy.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/rewrite/fold.hpp"

namespace {

void measure(const std::vector<std::string>& arguments) {
  graft::require(arguments.size() == 4, "expected MODEL INPUT.npy OUTPUT.npy THREADS");
  command::Options options;
  options.model = arguments[0];
  options.inputs = {arguments[1]};
  graft::Graph graph = command::load(options).graph;
  // TensorFlow, too, folds constants before the run that is timed.
  graft::fold_constants(graph, command::all_kernels(options));

  const graft::Tensors inputs{graft::read_npy(arguments[1])};
  graft::Interpreter interpreter(command::all_kernels(options), std::stoi(arguments[3]));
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
    command::report("error", error.what());
    return 1;
  }
}
