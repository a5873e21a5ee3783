// The graphs that both engines rewrite, and how each run is measured.
#pragma once

#include <benchmark/benchmark.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdint>
#include <fstream>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

inline constexpr std::size_t rewrites = 1'000'000;

enum class Rewrite : std::uint8_t {
  one_to_one,          ///< Sub(x, y) to sub(x, y).
  squared_difference,  ///< SquaredDifference(x, y) to mul(d, d), where d is sub(x, y).
  nested,              ///< Relu6(LeakyRelu(Sub(x, y))) to clamp(sub(x, y)), if four guards hold.
  computed,            ///< Softmax(x) to four ops, of which one has an axis that is worked out.
  constant,            ///< LeakyRelu(x) to maximum(x, mul(x, c)), with a new constant c for the slope.
};

/// A graph is one chain of steps for each type, interleaved. A step is what one rewrite matches. It takes the
/// latest value of its chain, and the one before that or, if `distant`, any earlier one.
struct Row {
  std::string_view name;
  Rewrite rewrite;
  bool distant = false;
  std::size_t types = 1;
  bool all_rules = false;
};

inline constexpr std::array rows = {
    Row{.name = "one-to-one", .rewrite = Rewrite::one_to_one},
    Row{.name = "one-to-one-distant", .rewrite = Rewrite::one_to_one, .distant = true},
    Row{.name = "squared", .rewrite = Rewrite::squared_difference},
    Row{.name = "squared-distant", .rewrite = Rewrite::squared_difference, .distant = true},
    Row{.name = "squared-1000-types", .rewrite = Rewrite::squared_difference, .types = 1000},
    Row{.name = "squared-all-rules", .rewrite = Rewrite::squared_difference, .all_rules = true},
    Row{.name = "nested", .rewrite = Rewrite::nested},
    Row{.name = "computed", .rewrite = Rewrite::computed},
    Row{.name = "constant", .rewrite = Rewrite::constant},
};

inline std::vector<std::int64_t> shape_of_chain(std::size_t chain) {
  return {1, 8, 8, static_cast<std::int64_t>(chain) + 1};
}

/// Adds the steps to `values`, which holds two arguments for each chain. Returns the chains' ends.
template <class Value, std::invocable<Value, Value, float> Step>
std::vector<Value> build_chains(const Row& row, std::vector<Value> values, Step step) {
  std::mt19937_64 random(1);
  values.reserve(values.size() + rewrites);
  for (std::size_t i = 0; i < rewrites; ++i) {
    const std::size_t next = values.size();
    const std::size_t back = 2 + (row.distant ? random() % ((next / row.types) - 1) : 0);
    const float slope = static_cast<float>(i % 8) / 8;
    values.push_back(step(values[next - row.types], values[next - (back * row.types)], slope));
  }
  return {values.end() - static_cast<std::ptrdiff_t>(row.types), values.end()};
}

/// A hash of what it is given, in order.
struct Hash {
  std::uint64_t bits = 0;

  Hash& add(std::uint64_t word) {
    bits = (std::rotl(bits, 27) + word + 1) * 0x9e3779b97f4a7c15;
    return *this;
  }
  Hash& add(double number) { return add(std::bit_cast<std::uint64_t>(number)); }
  Hash& add(std::string_view text) { return add(std::hash<std::string_view>{}(text)); }
  Hash& add(std::span<const std::int64_t> shape) {
    for (const std::int64_t size : shape) {
      add(static_cast<std::uint64_t>(size));
    }
    return *this;
  }
};

/// An op's hash covers its name, its type, its attributes and its operands' hashes, so equal fingerprints
/// mean equal graphs, in whatever order their ops are stored. A constant counts as part of each user.
struct Fingerprint {
  std::size_t ops = 0;
  std::uint64_t sum = 0;  ///< Of the hashes of all ops, and of the results in order.

  void add_op(Hash hash) {
    ++ops;
    sum += hash.bits;
  }
  [[nodiscard]] std::string text() const { return std::to_string(ops) + " ops, hash " + std::to_string(sum); }
};

/// What the process holds in memory, once the allocator has given back its free pages.
inline double resident_bytes() {
  malloc_trim(0);
  double reserved = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> reserved >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// An `Engine` loads its rules when it is made. Only `rewrite` is timed.
template <class Engine>
void measure(benchmark::State& state, const Row& row, typename Engine::Driver driver) {
  Engine engine(row);
  const double empty = resident_bytes();
  engine.build();
  const double built = resident_bytes() - empty;
  for ([[maybe_unused]] const auto once : state) {
    engine.rewrite(driver);
  }
  const double rewritten = resident_bytes() - empty;
  const Fingerprint fingerprint = engine.fingerprint();
  state.counters["built"] = built / (row.rewrite == Rewrite::nested ? 3 * rewrites : rewrites);
  state.counters["rewritten"] = rewritten / static_cast<double>(fingerprint.ops);
  state.SetLabel(fingerprint.text());
}

/// Registers "row/name" for each row that the engine can run.
template <class Engine>
bool add_driver(std::string_view name, typename Engine::Driver driver) {
  for (const Row& row : rows) {
    if (Engine::can_run(row)) {
      const std::string full = std::string(row.name) + '/' + std::string(name);
      benchmark::RegisterBenchmark(full.c_str(), measure<Engine>, row, driver)->Iterations(1);
    }
  }
  return true;
}

}  // namespace bench
