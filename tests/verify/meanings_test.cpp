// What the solver is told of each op is what its kernel does: the result, where it is undefined, and where it
// wraps.
#include "graft/verify/prove/meanings.hpp"

#include <doctest/doctest.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graft/verify/check/generate.hpp"
#include "graft/verify/compare.hpp"
#include "graft/verify/prove/cases.hpp"
#include "graft/verify/prove/solver.hpp"
#include "support/rule_text.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using namespace graft::detail;

namespace {

/// The op of a draw, on one element of each operand.
struct Sample {
  Graph graph;
  Op op;
  Tensors operands;
};

bool is_setting(Op op, std::size_t i) {
  return (!op.spec().variadic && i >= op.spec().operands.required()) ||
         (i > 0 && op.spec().has(Trait::by_channel));
}

std::optional<Sample> draw(const OpSpec& spec, std::uint64_t seed) {
  static const Rule any = shipped::rule_of("any_op(many(xs)) >> xs");
  static const Clues clues(any, {1, 2, 6, 7, 31, 0.5, 2.5});
  const OpSpec* const only = &spec;
  try {
    Choices choices(seed);
    const Example example = Generator(any, clues, {&only, 1}, choices, seed).run();
    ElementSource elements(seed, static_cast<Flavour>(seed % flavour_count), Assumption::none,
                           clues.numbers());
    Sample sample;
    Builder builder(sample.graph);
    Values arguments;
    for (const Value operand : example.root.operands()) {
      const Type one = operand.type().with(Shape{1});
      const bool is_kept = is_setting(example.root, arguments.size());
      sample.operands.push_back(is_kept ? operand.constant()->repeated({1}) : elements.draw(one, {}));
      arguments.push_back(is_kept ? builder.constant(sample.operands.back()) : builder.argument(one));
    }
    sample.op = builder.create(spec, arguments, example.root.attributes());
    return has_quantized_values(sample.graph) ? std::nullopt : std::optional(std::move(sample));
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// True where the formula and the kernel disagree. None if the op has no meaning there, or is only a name.
std::optional<smt::Expr> disagreement(smt::Formula& formula, const Sample& sample) {
  const auto meaning_in = [&](smt::Formula& text) {
    std::vector<smt::Expr> operands;
    for (const Tensor& operand : sample.operands) {
      operands.push_back(text.constant(operand));
    }
    text.effects = {};
    return smt::evaluate(sample.op, operands);
  };
  try {
    smt::Formula alone(formula.is_unbounded());
    meaning_in(alone);
    if (alone.has_functions()) {
      return std::nullopt;
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  const smt::Expr meant = meaning_in(formula);
  const smt::Expr is_defined = all_of(formula, formula.effects.needs);
  const smt::Expr overflows = any_of(formula, formula.effects.overflows);
  Runtime runtime;
  try {
    const Tensor result = shipped::kernels().evaluate(sample.op, sample.operands, runtime).front();
    return !(is_defined && !overflows && agree(meant, formula.constant(result)) &&
             equal(any_of(formula, formula.effects.wraps), like(is_defined, runtime.wrapped ? 1 : 0)));
  } catch (const Error& error) {
    return error.kind() == Error::Kind::overflow ? !(is_defined && overflows) : is_defined;
  }
}

bool is_whole(const Sample& sample) {
  const DTypes whole = dtypes::integers | DType::boolean;
  return whole.contains(sample.op.result().dtype()) &&
         std::ranges::all_of(sample.operands, [&](const Tensor& x) { return whole.contains(x.dtype()); });
}

std::string shown(const Sample& sample) {
  std::string out = dump(sample.graph.main());
  for (const Tensor& operand : sample.operands) {
    out += to_string(operand) + '\n';
  }
  return out;
}

/// Gives the number of samples that were compared. If any disagrees, the solver names one.
std::size_t compare_meaning(const std::vector<Sample>& samples, bool is_unbounded) {
  smt::Formula formula(is_unbounded);
  const smt::Expr culprit = formula.unknown(DType::i32);
  std::vector<smt::Expr> faults;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (const auto fault =
            !is_unbounded || is_whole(samples[i]) ? disagreement(formula, samples[i]) : std::nullopt) {
      faults.push_back(*fault && equal(culprit, like(culprit, static_cast<double>(i))));
    }
  }
  if (!faults.empty()) {
    formula.assume(any_of(formula, faults));
    const smt::Answer answer = smt::solve("z3", formula.script(), 100);
    const std::string where =
        answer.model.empty() ? "z3 gives no answer" : shown(samples.at(answer.model.front()));
    CHECK_MESSAGE(answer.kind == smt::Answer::Kind::unsatisfiable, where);
  }
  return faults.size();
}

std::vector<const OpSpec*> ops_of(const smt::Meaning& meaning) {
  std::vector<const OpSpec*> ops = shipped::kernels().ops();
  std::erase_if(ops, [&](const OpSpec* op) { return smt::meaning_of(*op) != &meaning; });
  CHECK_MESSAGE(std::ssize(ops) == std::ranges::count(meaning.ops, ' '), std::string(meaning.ops));
  return ops;
}

Tensor result_of(const OpSpec& spec, const Tensors& operands) {
  Graph graph;
  Builder builder(graph);
  Values constants;
  for (const Tensor& operand : operands) {
    constants.push_back(builder.constant(operand));
  }
  Runtime runtime;
  return shipped::kernels().evaluate(builder.create(spec, constants), operands, runtime).front();
}

}  // namespace

TEST_CASE("each op's meaning is its kernel's") {
  constexpr std::uint64_t draws = 250;
  for (const smt::Meaning& meaning : smt::meanings) {
    for (const OpSpec* op : meaning.compute != nullptr ? ops_of(meaning) : std::vector<const OpSpec*>()) {
      CAPTURE(std::string(op->name));
      std::vector<Sample> samples;
      for (std::uint64_t seed = 0; seed < draws; ++seed) {
        if (std::optional<Sample> sample = draw(*op, seed)) {
          samples.push_back(*std::move(sample));
        }
      }
      // A power is only a name.
      CHECK((compare_meaning(samples, false) >= 10 || meaning.compute == smt::power));
      compare_meaning(samples, true);
    }
  }
}

TEST_CASE("ops that the solver knows by one name agree to the last places") {
  for (const smt::Meaning& meaning : smt::meanings) {
    const std::vector<const OpSpec*> ops = ops_of(meaning);
    const bool is_named =
        meaning.compute == nullptr || meaning.compute == smt::power || meaning.compute == smt::floor_mod;
    for (std::uint64_t seed = 0; is_named && seed < 200; ++seed) {
      const std::optional<Sample> sample = draw(*ops.front(), seed);
      if (sample && (DType::f32 | DType::complex64).contains(sample->operands.front().dtype()) &&
          sample->op.result().dtype() == DType::f32) {
        for (const OpSpec* op : ops) {
          const Comparison same =
              compare(result_of(*ops.front(), sample->operands), result_of(*op, sample->operands), 0x1p-22);
          CHECK_MESSAGE(same.agrees(), std::string(op->name), ": ", to_string(same));
        }
      }
    }
  }
}
