// Holds what each op's declaration says against what its kernel does, on draws of the op's own sampler.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/verify/inputs.hpp"
#include "support/op_draw.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using support::OpDraw;

namespace {

/// The op on arguments, but for the operands that its sampler wants constant.
Graph graph_of(const OpSpec& spec, const OpDraw& draw) {
  Graph graph;
  Builder b(graph);
  Draft draft{.attributes = draw.attributes};
  for (const Tensor& operand : draw.operands) {
    draft.operands.push_back(draw.variables.contains(draft.operands.size()) ? b.argument(operand.type())
                                                                            : b.constant(operand));
  }
  b.set_results(b.build(spec, draft).results());
  return graph;
}

/// Nothing if the op is ill-typed, or undefined on the drawn elements.
std::optional<Tensors> results_for(const OpSpec& spec, const OpDraw& draw) {
  Tensors inputs;
  for (const std::size_t i : draw.variables) {
    inputs.push_back(draw.operands[i]);
  }
  try {
    return run(graph_of(spec, draw), shipped::kernels(), inputs);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Null if the sampler throws the draw away.
std::unique_ptr<OpDraw> try_draw(const OpSpec& spec, std::uint64_t seed) {
  try {
    return std::make_unique<OpDraw>(spec, seed);
  } catch (const Error&) {
    return nullptr;
  }
}

bool declares(const OpSpec& spec, OperandRole role) {
  return std::any_of(spec.fact_table.begin(), spec.fact_table.end(),
                     [&](const OperandFact& declared) { return declared.role == role; });
}

OperandRole role_of(const OpSpec& spec, const OpDraw& draw, std::size_t i) {
  return spec.fact(i, draw.operands.size()).role;
}

/// Calls `test` with draws of each op that `applies` accepts. It says if it could use the draw, and some it
/// must.
void for_draws(const std::function<bool(const OpSpec&)>& applies,
               const std::function<bool(const OpSpec&, OpDraw&, const Tensors& results)>& test) {
  const Dialect all = tf::dialect() + tfl::dialect() + tosa::dialect();
  for (const OpSpec* spec : all.ops()) {
    if (spec->sample == nullptr || spec->has(Trait::effectful) || !applies(*spec)) {
      continue;
    }
    int used = 0;
    for (std::uint64_t seed = 0; seed < 200 && used < 12; ++seed) {
      INFO(str(spec->name, " with seed ", seed));
      const std::unique_ptr<OpDraw> draw = try_draw(*spec, seed);
      const std::optional<Tensors> results = draw ? results_for(*spec, *draw) : std::nullopt;
      used += results && results->front().size() > 0 && test(*spec, *draw, *results) ? 1 : 0;
    }
    CHECK_MESSAGE(used > 0, str("no draw tests ", spec->name));
  }
}

/// Its numbers, with one that no draw holds in place of NaN.
std::vector<double> numbers(const Tensor& tensor) {
  std::vector<double> elements = tensor.to_vector<double>();
  std::replace_if(elements.begin(), elements.end(), [](double v) { return std::isnan(v); }, 1e99);
  return elements;
}

bool has_only_finite(const Tensor& tensor) {
  const std::vector<double> elements = detail::as_pairs(tensor).to_vector<double>();
  return std::all_of(elements.begin(), elements.end(), [](double v) { return std::isfinite(v); });
}

bool has_activation(const OpDraw& draw) {
  return std::any_of(draw.attributes.begin(), draw.attributes.end(), [](const NamedAttribute& given) {
    return given.name == "fused_activation_function" && given.value.get<Text>() != "NONE";
  });
}

/// Whether the result jumps as the first operand passes that number.
bool jumps_at(double point, const OpSpec& spec, OpDraw& draw) {
  const auto result_at = [&](double number) {
    draw.operands[0] = Tensor::splat(draw.operands[0].type(), number);
    return results_for(spec, draw).value().front().at<double>(0);
  };
  return std::fabs(result_at(point + 1e-4) - result_at(point - 1e-4)) > 0.1;
}

}  // namespace

TEST_CASE("the facts of a list hold for each of its operands, and for none after it") {
  CHECK(tf::ConcatV2.fact(0, 4).role == OperandRole::moved);
  CHECK(tf::ConcatV2.fact(2, 4).role == OperandRole::moved);
  CHECK(tf::ConcatV2.fact(3, 4).role == OperandRole::other);
  CHECK(tf::Split.fact(0, 2).role == OperandRole::other);
  CHECK(tf::Split.fact(1, 2).role == OperandRole::moved);
  CHECK(builtin::yield.fact(20, 30).role == OperandRole::other);
}

TEST_CASE("every op is defined and finite on the inputs that its declaration asks for") {
  for_draws([](const OpSpec&) { return true; },
            [](const OpSpec& spec, OpDraw& draw, const Tensors&) {
              if (draw.operands[0].size() == 0 ||
                  !std::all_of(draw.operands.begin(), draw.operands.end(), has_only_finite)) {
                return false;
              }
              const Graph graph = graph_of(spec, draw);
              Tensors results;
              CHECK_NOTHROW(results = run(graph, shipped::kernels(), draw_inputs(graph, 1)));
              CHECK(std::all_of(results.begin(), results.end(), has_only_finite));
              return true;
            });
}

TEST_CASE("an op that moves gives only elements of the moved operands, and zeros") {
  for_draws([](const OpSpec& spec) { return declares(spec, OperandRole::moved); },
            [](const OpSpec& spec, OpDraw& draw, const Tensors& results) {
              const Quantization& levels = results[0].type().quantization();
              std::set<double> moved{levels.empty() ? 0 : static_cast<double>(levels.zero_point())};
              for (std::size_t i = 0; i < draw.operands.size(); ++i) {
                const std::vector<double> elements = numbers(draw.operands[i]);
                if (&spec == &tfl::concatenation && draw.operands[i].type().quantization() != levels) {
                  return false;  // It moves the real numbers, and so stores other integers.
                }
                if (role_of(spec, draw, i) == OperandRole::moved) {
                  moved.insert(elements.begin(), elements.end());
                }
              }
              for (const Tensor& result : results) {
                const std::vector<double> given = numbers(result);
                CHECK(std::all_of(given.begin(), given.end(), [&](double v) { return moved.contains(v); }));
              }
              return true;
            });
}

TEST_CASE("an op that copies gives its operands' bytes") {
  for_draws([](const OpSpec& spec) { return spec.has(Trait::copies); },
            [](const OpSpec&, OpDraw& draw, const Tensors& results) {
              REQUIRE(results.size() == draw.operands.size());
              for (std::size_t k = 0; k < results.size(); ++k) {
                CHECK(results[k].with(Quantization()) == draw.operands[k].with(Quantization()));
              }
              return true;
            });
}

TEST_CASE("an op that adds, subtracts or multiplies gives that sum or product") {
  for_draws(
      [](const OpSpec& spec) {
        return declares(spec, OperandRole::added) || declares(spec, OperandRole::subtracted) ||
               declares(spec, OperandRole::multiplied);
      },
      [](const OpSpec& spec, OpDraw& draw, const Tensors& results) {
        if (results[0].dtype() != DType::f32 || has_activation(draw)) {
          return false;
        }
        double expected = declares(spec, OperandRole::multiplied) ? 1 : 0;
        for (const std::size_t i : draw.variables) {
          const double number = 3.0 + static_cast<double>(i);
          draw.operands[i] = Tensor::splat(draw.operands[i].type(), number);
          expected += role_of(spec, draw, i) == OperandRole::added ? number : 0;
          expected -= role_of(spec, draw, i) == OperandRole::subtracted ? number : 0;
          expected *= role_of(spec, draw, i) == OperandRole::multiplied ? number : 1;
        }
        CHECK(results_for(spec, draw) == Tensors{Tensor::splat(results[0].type(), expected)});
        return true;
      });
}

TEST_CASE("a signless op gives the same bits for i8 and for u8") {
  for_draws([](const OpSpec& spec) { return spec.has(Trait::signless); },
            [](const OpSpec& spec, OpDraw& draw, const Tensors& results) {
              if (results[0].dtype() != DType::i8) {
                return false;
              }
              for (Tensor& operand : draw.operands) {
                operand = operand.dtype() == DType::i8 ? operand.cast(DType::u8) : operand;
              }
              CHECK(results_for(spec, draw) == Tensors{results[0].cast(DType::u8)});
              return true;
            });
}

TEST_CASE("a function of one float jumps if and only if it is declared to step") {
  const Dialect all = tf::dialect() + tfl::dialect() + tosa::dialect();
  int stepping = 0;
  for (const OpSpec* spec : all.ops()) {
    if (!spec->has(Trait::elementwise) || spec->fixed_operands != 1) {
      continue;
    }
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      OpDraw draw(*spec, seed);
      const std::optional<Tensors> results = results_for(*spec, draw);
      if (results && results->front().dtype() == DType::f32 && draw.operands[0].dtype() == DType::f32) {
        const bool has_pole = spec->fact(0, 1).domain != nullptr;
        const bool jumps =
            jumps_at(0.5, *spec, draw) || jumps_at(1, *spec, draw) || (!has_pole && jumps_at(0, *spec, draw));
        CHECK_MESSAGE(jumps == spec->has(Trait::steps), str(spec->name));
        stepping += jumps ? 1 : 0;
      }
    }
  }
  CHECK(stepping > 10);
}
