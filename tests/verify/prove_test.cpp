// `prove` gives each rule the label that it has earned, and no better one.
#include "graft/verify/prove.hpp"

#include <doctest/doctest.h>

#include <string>

#include "graft/verify/prove/elementwise.hpp"
#include "support/rule_text.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using detail::Judgement;
using doctest::Contains;
using shipped::rule_of;

namespace {

const ProveOptions quick{.check = {.trials = 5}, .sweep_seconds = 0, .graphs = 2000};

Proof proof_of(const std::string& identity, const std::string& options = "",
               const ProveOptions& how = quick) {
  return prove(rule_of(identity, options), shipped::kernels(), how).proofs.front();
}

/// Without `check`, which might find the fault by chance.
Judgement judged(const std::string& identity, const std::string& options) {
  const Rule rule = rule_of(identity, options);
  detail::ElementwiseProver prover(rule, shipped::kernels());
  prover.start(quick.solver, quick.solver_seconds);
  return prover.verdict();
}

void refuted(const std::string& identity, const std::string& options = "", const char* witness = "") {
  CAPTURE(identity + options);
  const Judgement judgement = judged(identity, options);
  CHECK(judgement.kind == Judgement::Kind::refuted);
  CHECK(doctest::String(judgement.text.c_str()) == Contains(witness));
}

void holds(const std::string& identity, const std::string& options = "") {
  CAPTURE(identity + options);
  CHECK(judged(identity, options).kind == Judgement::Kind::holds);
}

constexpr const char* singles = ".when(dtype_of(x) == DType::f32)";
constexpr const char* words = ".when(dtype_of(x) == DType::i32)";

}  // namespace

TEST_CASE("a wrong elementwise rule is refuted, with inputs on which the kernels differ") {
  refuted("tf::Sqrt(tf::Square(x)) >> tf::Abs(x)", ".when(dtype_of(x) == DType::f16)");
  refuted("tf::Sqrt(tf::Square(x)) >> tf::Abs(x)", singles);
  refuted("tf::Greater(tf::Mul(x, 0.5), 0) >> tf::Greater(x, 0)",
          ".when(dtype_of(x) == DType::f32 && same_shape(x, result))", "[1e-45]");
  refuted("tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d", words);
  refuted("tf::Less(x, y) >> tf::LogicalNot(tf::GreaterEqual(x, y))", singles, "nan");
  refuted("tf::Less(x, y) >> tf::GreaterEqual(y, x)", str(singles, ".assuming(Assumption::moderate)"));
  refuted("tf::Round(x) >> tosa::floor(tosa::add(x, 0.5))", singles);
  refuted("tf::Mul(x, zeros) >> zeros", singles, "nan");
  refuted("tf::Sub(x, y) >> tf::Sub(y, x)", words);
  refuted("tf::Abs(x) >> tosa::select(tosa::greater(tosa::abs(x), 1e6), INFINITY, tosa::abs(x))", singles,
          "inf");
  refuted("tf::Minimum(x, splat(1e30)) >> tosa::add(tf::Minimum(x, 1e30), 0.001)", singles);
  refuted("tf::FloorDiv(x, y) >> tosa::intdiv(x, y)", words);
  refuted("tf::Greater(x, y) >> tosa::greater(tosa::sub(x, y), 0)",
          str(words, ".assuming(Assumption::no_overflow)"), "overflows");
  refuted("either(tf::Neg(tf::Neg(x)), tf::Abs(x)) >> x", words);
}

TEST_CASE("a proof leaves out no case, no broadcast and no gross error") {
  const auto is_proved = [](const std::string& identity, const std::string& options) {
    return proof_of(identity, options).evidence == Evidence::proved;
  };
  // In f32 the right side needs c as a number, so that case cannot be put with c as an input.
  CHECK_FALSE(
      is_proved("tf::Maximum(x, constant(c)) >> if_else(is_float(x), tosa::clamp(x, attr<\"min_val\"> = c, "
                "attr<\"max_val\"> = 1e38), tf::Maximum(c, x))",
                ".when(rank_of(c) == 0 && (dtype_of(x) == DType::f32 || dtype_of(x) == DType::i8))"));
  const std::string absorb = "tf::BitwiseOr(x, tf::BitwiseAnd(x, y)) >> x";
  CHECK(is_proved(absorb, ".when(dtype_of(x) == DType::i8 && same_shape(x, result))"));
  CHECK_FALSE(is_proved(absorb, ".when(dtype_of(x) == DType::i8 && (same_shape(x, y) || !is_static(x)))"));
  const std::string halves = ".when(dtype_of(x) == DType::f16)";
  CHECK_FALSE(is_proved("tf::Sub(tf::AddV2(x, scalar(1536)), scalar(1536)) >> tf::AddV2(x, 7)", halves));
  refuted("tf::Floor(x) >> tf::SelectV2(tf::Greater(x, 300), tf::Ceil(x), tf::Floor(x))", halves);
  refuted(
      "tf::Mul(x, scalar(2)) >> tf::SelectV2(tf::IsFinite(x), tf::ClipByValue(tf::Mul(x, 2), -65504.0, "
      "65504.0), x)",
      halves + ".within(0)");
}

TEST_CASE("a fault at one input in 2^32 or 2^64 is found") {
  refuted(
      "tf::BitwiseXor(x, y) >> tf::SelectV2(tf::Equal(tf::Mul(x, 3), 987654321), y, tf::BitwiseXor(x, y))",
      words, "[329218107]");
  refuted("tf::Exp(x) >> tf::SelectV2(tf::Equal(tf::Mul(x, 4), 4938.0), 0, tf::Exp(x))", singles, "[1234.5]");
}

TEST_CASE("the solver reads guards on constants and on attributes") {
  const std::string idle = "tf::Minimum(tf::Relu6(x).as(y), constant(c)) >> y";
  refuted(idle, ".when(dtype_of(x) == DType::f32 && same_shape(y, result) && c > 5 && c < 5.9)");
  holds(idle, ".when(same_shape(y, result) && c >= 6)");
  const std::string leaky =
      R"(tf::LeakyRelu(x, attr<"alpha"> = slope) >> tosa::maximum(x, tosa::mul(x, slope)))";
  refuted(leaky, ".when(dtype_of(x) == DType::f16 && slope >= 0 && slope <= 1)", "inf");
  holds(leaky, ".when(dtype_of(x) == DType::f16 && slope >= 0.5 && slope <= 1)");
}

TEST_CASE("a rule is proved under what it assumes") {
  holds("tf::Less(x, y) >> tf::LogicalNot(tf::GreaterEqual(x, y))",
        str(singles, ".assuming(Assumption::finite)"));
  holds("tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d", str(words, ".assuming(Assumption::no_overflow)"));
}

TEST_CASE("a guard on shapes proves nothing of the shapes that it lets through") {
  // Wrong for one number, and only at a rank at which no case is replayed.
  const Proof proof =
      proof_of("tf::Invert(x) >> tf::SelectV2(tf::Equal(tf::Mul(x, 3), 987654321), 0, tf::Invert(x))",
               str(words, ".when(rank_of(x) == 2)"));
  CHECK(proof.evidence != Evidence::proved);
  CHECK(proof_of("tf::Neg(tf::Neg(x)) >> if_else(rank_of(x) == 2, tf::Identity(x), x)", words).evidence ==
        Evidence::tested);
}

TEST_CASE("a missing solver, or one with no time or no answer, gives a weaker label") {
  const std::string rule = "tf::Relu(tf::Relu(x).as(y)) >> y";
  CHECK(proof_of(rule, words).evidence == Evidence::proved);
  ProveOptions options = quick;
  SUBCASE("missing") { options.solver = "no-such-solver"; }
  SUBCASE("late") { options.solver_seconds = 0; }
  SUBCASE("silent") { options.solver = "true"; }
  CHECK(proof_of(rule, words, options).evidence == Evidence::tested);
  CHECK(proof_of(rule, ".when(dtype_of(x) == DType::i8)", options).evidence == Evidence::proved);
  CHECK(detail::smt::read_answer("(error \"line 1\")\nunsat\n").kind == detail::smt::Answer::Kind::unknown);
}

TEST_CASE("a unary rule with rounding gets its worst error") {
  // Each product with 1 + 2^-10 adds one last place at the start of a binade, and two at its end.
  const Proof proof =
      proof_of("tf::Tanh(x) >> tf::Mul(tf::Tanh(x), 1.0009765625)", ".when(dtype_of(x) == DType::f16)");
  CHECK(proof.evidence == Evidence::proved);
  CHECK(proof.worst_ulps == 2);
}

TEST_CASE("a rule that only moves data is bounded") {
  const Proof twice = proof_of("tf::Transpose(tf::Transpose(x, ints(1, 0)), ints(1, 0)) >> x");
  CHECK(twice.evidence == Evidence::bounded);
  CHECK(doctest::String(twice.grounds.c_str()) == Contains("up to "));
  // One shape in the bound is wrong, and five trials hardly meet it.
  const Proof wrong = proof_of("tf::Transpose(x, ints(1, 0)) >> tf::Reshape(x, shape_of(result))",
                               ".when(min(dim_of(x, 0), dim_of(x, 1)) == 1 || size_of(x) == 4)");
  CHECK(wrong.evidence == Evidence::refuted);
  CHECK(proof_of("tf::Sum(x, axes) >> like(result)(tf::Identity(x), axes)").evidence == Evidence::tested);
}

TEST_CASE("the result counts the labels, and is false if a rule fails") {
  const RuleSet rules = shipped::rules_of(R"(
      rule<"right">(tf::LogicalNot(tf::LogicalNot(x)) >> x);
      rule<"sum">(tf::Sum(x, axes) >> like(result)(tf::Identity(x), axes));
      rule<"wrong">(tf::LogicalNot(x) >> x);)");
  const ProveResult some = prove(rules.without("wrong"), shipped::kernels(), quick);
  CHECK(some);
  CHECK(to_string(some) ==
        "right: proved: every input in 1 case\nsum: tested\n1 proved, 0 bounded, 1 tested");
  const ProveResult all = prove(rules, shipped::kernels(), quick);
  CHECK_FALSE(all);
  CHECK(to_string(all).ends_with("1 proved, 0 bounded, 1 tested, 1 refuted"));
}
