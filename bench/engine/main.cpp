// Runs the registered benchmarks, checks that all drivers end with the same graph, and prints their medians.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "workload.hpp"

namespace bench {
namespace {

class Table : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const std::string& name = run.run_name.function_name;
      if (run.run_type == Run::RT_Iteration) {
        const std::string row = name.substr(0, name.find('/'));
        const std::string& expected = graphs_.try_emplace(row, run.report_label).first->second;
        if (run.report_label != expected) {
          std::fprintf(stderr, "error: %s ends with %s, not %s\n", name.c_str(), run.report_label.c_str(),
                       expected.c_str());
          agree_ = false;
        }
      }
      // The median comes after the runs, unless there is only one.
      if (run.run_type == Run::RT_Iteration || run.aggregate_name == "median") {
        results_[name] = {run.GetAdjustedCPUTime() / 1e6, run.counters.at("built"),
                          run.counters.at("rewritten")};
      }
    }
  }

  [[nodiscard]] bool graphs_agree() const { return agree_; }

  void print() const {
    std::printf("%zu rewrites: CPU time in ms, and resident bytes an op as built and as rewritten\n",
                rewrites);
    std::printf("%-19s %8s %8s %6s %13s %8s %6s %12s %12s\n", "", "rewrite", "greedy", "ratio",
                "rewrite_once", "walk", "ratio", "graft bytes", "MLIR bytes");
    double worst = NAN;
    for (const Row& row : rows) {
      const Result ours = find(row, "rewrite");
      const Result once = find(row, "rewrite_once");
      const Result walk = find(row, "walk");
      const double greedy = std::fmin(find(row, "greedy-down").time, find(row, "greedy-up").time);
      std::printf("%-19s %8.0f %8.0f %6.2f %13.0f %8.0f %6.2f %7.0f %4.0f %7.0f %4.0f\n",
                  std::string(row.name).c_str(), ours.time, greedy, greedy / ours.time, once.time, walk.time,
                  walk.time / once.time, ours.built, ours.rewritten, walk.built, walk.rewritten);
      worst = std::fmin(worst, greedy / ours.time);
    }
    std::printf("ratio: %.2f\n", worst);
  }

 private:
  /// NaN for a driver that did not run.
  struct Result {
    double time = NAN;
    double built = NAN;
    double rewritten = NAN;
  };

  [[nodiscard]] Result find(const Row& row, const char* driver) const {
    const auto found = results_.find(std::string(row.name) + '/' + driver);
    return found == results_.end() ? Result() : found->second;
  }

  std::map<std::string, Result> results_;
  std::map<std::string, std::string> graphs_;
  bool agree_ = true;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  bench::Table table;
  if (benchmark::RunSpecifiedBenchmarks(&table) == 0 || !table.graphs_agree()) {
    return 1;
  }
  table.print();
}
