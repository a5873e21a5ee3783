// Measures the noise of a quantised graph, at its outputs and after each layer.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graft/quantize/noise_report.hpp"
#include "graft/quantize/observe.hpp"

namespace graft::detail::ptq {

/// Sums the squares of a signal and of its errors.
class NoiseMeter {
 public:
  /// The signal counts only within `matters`, since nothing reads what lies beyond.
  void add(const Tensor& exact, const Tensor& rough, Range matters = all_numbers) {
    const Quantization& levels = rough.type().quantization();
    const double scale = levels.empty() ? 1 : levels.scale();
    const double zero = levels.empty() ? 0 : static_cast<double>(levels.zero_point());
    const std::vector<float> wanted = exact.to_vector<float>();
    const std::vector<float> found = rough.with(Quantization()).to_vector<float>();
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      if (std::isfinite(wanted[k])) {
        const double signal = std::clamp<double>(wanted[k], matters.low, matters.high);
        const double error = std::clamp((found[k] - zero) * scale, matters.low, matters.high) - signal;
        signal_ += signal * signal;
        ++count_;
        changed_ += error != 0 ? 1 : 0;
        noise_ += std::isnan(error) ? endless : error * error;
      }
    }
  }

  /// The noise's power over the signal's.
  [[nodiscard]] double share() const { return noise_ == 0 ? 0 : noise_ / signal_; }

  [[nodiscard]] double changed_share() const { return changed_ / std::max(count_, 1.0); }

 private:
  double count_ = 0;
  double changed_ = 0;
  double signal_ = 0;
  double noise_ = 0;
};

/// One for each result.
struct OutputMeters {
  std::vector<NoiseMeter> meters;

  void add(const Tensors& exact, const Tensors& rough) {
    meters.resize(exact.size());
    for (std::size_t k = 0; k < exact.size(); ++k) {
      meters[k].add(exact[k], rough[k]);
    }
  }

  [[nodiscard]] double total_share() const {
    double total = 0;
    for (const NoiseMeter& meter : meters) {
      total += meter.share();
    }
    return total;
  }
};

inline double decibels_of(double share) { return 0 - (10 * std::log10(share)); }

/// The rules hand an op's location on to what replaces it, so that pairs a range with the value that got it.
inline Id location_of(Op op) { return op.storage()->ops[op.id()].location; }

class NoiseProbe {
 public:
  /// `source` is the model, and `noted` is in floats too, with the ranges that made `quantized`.
  NoiseProbe(const Graph& source, const Graph& noted, const Graph& quantized)
      : source_(source), noted_(noted), quantized_(quantized) {
    walk(quantized, [&](Op op) {
      if (op.result_count() == 1 && op.result().type().is_quantized() && op.result().constant() == nullptr) {
        last_at_[location_of(op)] = op.result();
      }
    });
  }

  NoiseReport measure(const Bench& bench) {
    Interpreter exact(bench.kernels);
    Interpreter floats(bench.kernels);
    Interpreter integers(bench.kernels);
    std::unordered_map<Id, std::pair<Op, Tensor>> wanted;  // By the quantised value.
    floats.on_result = [&](Value value, const Tensor& elements) {
      const auto twin = last_at_.find(location_of(value.op()));
      if (value.op().is(quantfork::stats) && twin != last_at_.end() && value.op().parent() == noted_.main()) {
        wanted.insert_or_assign(twin->second.id(), std::pair(value.op(), elements));
      }
    };
    integers.on_result = [&](Value value, const Tensor& elements) {
      if (const auto twin = wanted.extract(value.id());
          twin && twin.mapped().second.shape() == elements.shape()) {
        const auto& [stats, floats_there] = twin.mapped();
        layers_[stats.id()].add(floats_there, elements,
                                range_of_levels(elements.type().quantization(), elements.dtype()));
      }
    };
    bench.for_calls(source_, "measuring noise", bench.samples.count, [&](const Tensors& inputs) {
      floats.run(noted_, inputs);
      outputs_.add(exact.run(source_, inputs), integers.run(quantized_, inputs));
    });
    return {bench.samples.count, outputs(), layers()};
  }

 private:
  [[nodiscard]] std::vector<NoiseReport::Output> outputs() const {
    const std::vector<std::string> names = output_names(source_.main());
    std::vector<NoiseReport::Output> all;
    for (const NoiseMeter& meter : outputs_.meters) {
      const bool is_float = dtypes::floats.contains(source_.main().yield().operand(all.size()).dtype());
      all.push_back({names[all.size()], decibels_of(meter.share()),
                     is_float ? std::nullopt : std::optional(1 - meter.changed_share())});
    }
    return all;
  }

  [[nodiscard]] std::vector<NoiseReport::Layer> layers() const {
    std::unordered_map<Id, double> shares;  // By op.
    std::vector<NoiseReport::Layer> all;
    for (const Op op : noted_.main().ops()) {
      double before = 0;
      for (const Value operand : op.operands()) {
        before = std::max(before, shares[operand.op().id()]);
      }
      const auto meter = layers_.find(op.id());
      const double after = shares[op.id()] = meter != layers_.end() ? meter->second.share() : before;
      if (after > before * 1.03) {  // A tenth of a decibel.
        all.push_back({op.place(), decibels_of(before), decibels_of(after)});
      }
    }
    std::ranges::stable_sort(all, std::greater(), [](const NoiseReport::Layer& layer) {
      return std::pow(10, -layer.after / 10) - std::pow(10, -layer.before / 10);
    });
    std::unordered_set<std::string> listed;
    std::vector<NoiseReport::Layer> worst;
    std::ranges::copy_if(all, std::back_inserter(worst),
                         [&](const NoiseReport::Layer& layer) { return listed.insert(layer.place).second; });
    return worst;
  }

  const Graph& source_;
  const Graph& noted_;
  const Graph& quantized_;
  OutputMeters outputs_;
  std::unordered_map<Id, Value> last_at_;      // By location.
  std::unordered_map<Id, NoiseMeter> layers_;  // By the `stats` op.
};

}  // namespace graft::detail::ptq
