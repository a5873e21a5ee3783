// The passes that quantise a float graph, in order.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/ir/entry.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/quantize/noise_report.hpp"
#include "graft/quantize/samples.hpp"
#include "graft/targets/tosa_1_0.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_QUANTIZE)
#include <algorithm>
#include <map>
#include <memory>

#include "graft/passes/unroll.hpp"
#include "graft/quantize/calibrate.hpp"
#include "graft/quantize/noise.hpp"
#include "graft/quantize/state.hpp"
#include "graft/quantize/tables.hpp"
#include "graft/quantize/weights.hpp"
#endif

namespace graft {

/// How a model is quantised.
struct QuantizeOptions {
  /// i8, or i16 for the scheme 16x8. Weights are i8 in both.
  DType activations = DType::i8;
  /// May be left out if the model states its ranges.
  SampleCalls samples{};
  /// What the noise is measured on; by default the first 8 of the samples.
  std::optional<SampleCalls> trials{};
  /// Whom the result is for. Loops are unrolled first if it has none, and the ops that it keeps stay whole.
  Target target = targets::tosa_1_0();
  /// Told what is being done, and how many calls of how many are over.
  std::function<void(std::string_view, std::int64_t, std::int64_t)> progress{};
};

/// Quantises the graph in place. Its ports stay floats, and it is then lowered as any other is. `rules` are
/// those of a lowering, which fold batch norms first. An op that stays in floats gets a warning.
GRAFT_ENTRY NoiseReport quantize_model(Graph& graph, const RuleSet& rules, const Kernels& kernels,
                                       const QuantizeOptions& options, const PipelineOptions& hooks = {});

namespace detail::ptq {

/// It refers to `options`.
GRAFT_ENTRY Pipeline pipeline(const RuleSet& rules, const Kernels& kernels, const QuantizeOptions& options);

}  // namespace detail::ptq

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_QUANTIZE)

namespace detail::ptq {

namespace own = rules::detail::ptq;

/// Fewer calls seldom show how far a value goes.
inline constexpr std::int64_t enough_calls = 10;

inline void refuse_quantized(Graph& graph) {
  for_each_op(graph, [](Op op) {
    for (const Value operand : op.operands()) {
      if (operand.type().is_quantized() && operand.constant() == nullptr) {
        throw Error(Error::Kind::invalid, "the model is already quantised", op.place());
      }
    }
  });
}

inline void judge_samples(const Graph& graph, const Observations& seen, std::int64_t calls,
                          const PassContext& context) {
  require(calls > 0 || has_op(graph, [](Op op) { return op.is(quantfork::stats); }),
          "the model states no ranges, so it needs samples, as in --calibration NAME=FILE.npy");
  const Values inputs = graph.main().arguments();
  const std::vector<std::string> names = input_names(graph.main());
  if (0 < calls && calls < enough_calls) {
    context.warn(
        str("the samples make only ", calls, calls == 1 ? " call" : " calls",
            ", which is too few to show the ranges; other inputs may saturate. About 100 are usual"));
  }
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const auto found = seen.find(inputs[k].id());
    if (found != seen.end() && found->second.range.low == found->second.range.high) {
      context.warn(str("all samples of input ", quote(names[k]), " hold only ", found->second.range.low + 0.0,
                       "; other inputs will saturate"));
    }
  }
}

/// One warning for each kind of op.
inline void name_floats(Graph& graph, const PassContext& context) {
  const auto is_float = [](Value value) { return dtypes::floats.contains(value.dtype()); };
  std::map<std::string_view, std::vector<std::string>> places;
  walk(graph, [&](Op op) {
    const bool converts = op.is(tfl::quantize) || op.is(tfl::dequantize) || op.is(builtin::constant);
    if (!converts &&
        (std::ranges::any_of(op.operands(), is_float) || std::ranges::any_of(op.results(), is_float))) {
      std::vector<std::string>& alike = places[op.location().op.empty() ? op.name() : op.location().op];
      if (alike.empty() || alike.back() != op.place()) {
        alike.push_back(op.place());
      }
    }
  });
  for (const auto& [kind, alike] : places) {
    context.warn(str(alike[0], alike.size() == 1 ? " stays" : str(" and ", alike.size() - 1, " more stay"),
                     " in floats, for want of an integer form or of a range"));
  }
}

/// It takes floats, and has the target's loops and own ops.
inline Target float_target(const Target& target) {
  Target floats = has_loops(target) ? targets::tosa_1_0() : targets::tosa_1_0().without("controlflow");
  for (const OpSpec* op : target.kept()) {
    floats = floats.with(*op);
  }
  return floats;
}

inline RuleSet shipped(const RuleSet& rules) { return rules.written_as(Provenance::shipped); }

/// The lowering as far as its optimiser.
inline Pipeline float_lowering(RuleSet rules, const Kernels& kernels, const Target& target) {
  for (const std::string_view name : own::undoing_rules) {
    rules = rules.find(name) != nullptr ? rules.without(name) : rules;
  }
  Pipeline passes = lowering(float_target(target), shipped(own::float_rules()) + rules, kernels);
  for (const char* name :
       {"store-ports", "state-ports", "control-flow", "narrow", "split-state", "validate"}) {
    passes.remove(name);
  }
  return passes.remove("legalize");
}

GRAFT_ENTRY Pipeline pipeline(const RuleSet& rules, const Kernels& kernels, const QuantizeOptions& options) {
  require(options.activations == DType::i8 || options.activations == DType::i16,
          "activations can be i8 or i16, not ", options.activations);
  const auto seen = std::make_shared<Observations>();
  const auto calibrate = [&options, seen](Graph& graph, const PassContext& context) {
    const Bench bench{options.samples, context.kernels, options.progress};
    *seen = observe(graph, bench);
    judge_samples(graph, *seen, options.samples.count, context);
    Calibrator(graph, bench, *seen, options.activations).run();
  };
  const auto correct = [seen](Graph& graph, const PassContext& context) {
    round_weights(graph, *seen, context.kernels);
  };
  const auto tabulate = [](Graph& graph, const PassContext& context) {
    tabulate_curves(graph, context.kernels);
  };
  const RuleSet as_levels =
      options.activations == DType::i16
          ? RuleSet(own::int16_ranges)
          : (options.target.has("int16") ? RuleSet(own::wide_variances) : RuleSet()) + own::int8_ranges;
  // Equal ops are not merged, since each range must keep its place for the noise to be traced.
  const auto by_rules = [](const char* name, const RuleSet& set, const char* purpose) {
    return rules_pass(name, purpose, shipped(set), {}, nullptr);
  };

  Pipeline passes = float_lowering(rules, kernels, options.target);
  // clang-format off
  passes.insert_before("tflite", by_rules("given-ranges", own::given_ranges, "FakeQuant to quantfork.stats"));
  passes.insert_before("tflite", pass("check-floats", refuse_quantized, "refuses a model that is already quantised"));
  std::string last = "merge";
  for (const Pass& next : {
           pass("calibrate",        calibrate,            "runs the samples, and notes each range as quantfork.stats"),
           pass("round-weights",    correct,              "rounds weights, and corrects biases for that"),
           by_rules("levels",       as_levels,            "ranges to QUANTIZE and DEQUANTIZE"),
           pass("tabulate",         tabulate,             "turns functions of one value into tables"),
           pass("quantize-state",   quantize_state,       "keeps variables as integers"),
           by_rules("quantize",     own::integer_rules(), "float ops with ranges to quantised ones"),
           pass("name-floats",      name_floats,          "names the nodes that stay in floats")}) {
    passes.insert_after(std::exchange(last, next.name()), next);
  }
  // clang-format on
  return passes;
}

}  // namespace detail::ptq

GRAFT_ENTRY NoiseReport quantize_model(Graph& graph, const RuleSet& rules, const Kernels& kernels,
                                       const QuantizeOptions& options, const PipelineOptions& hooks) {
  Graph source;
  Graph noted;
  PipelineOptions watching = hooks;
  watching.after_pass = [&](const Pass& done, const Graph& now) {
    if (done.name() == "host" || done.name() == "calibrate") {
      (done.name() == "host" ? source : noted) = now.clone();
    }
    detail::call_if_set(hooks.after_pass, done, now);
  };
  detail::ptq::pipeline(rules, kernels, options).run(graph, watching);
  const SampleCalls trials = options.trials.value_or(
      SampleCalls{std::min<std::int64_t>(options.samples.count, 8), options.samples.inputs_of});
  return detail::ptq::NoiseProbe(source, noted, graph).measure({trials, kernels, options.progress});
}

#endif

}  // namespace graft
