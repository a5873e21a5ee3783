// `check` catches planted faults, passes their right twins, and reports what a rule's author needs.
#include "graft/verify/check.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <limits>
#include <string>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/dsl.hpp"
#include "graft/kernels/common/copy.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using namespace graft::vars;

namespace {

constexpr auto slope = var<"slope">;
constexpr auto first = var<"first">;
constexpr auto second = var<"second">;

// A host's op, which has no sampler.
Type infer_broadcast(const Signature& op) {
  op.require_dtype(0, DType::i32);
  op.require_same_dtype(1, 0);
  const std::optional<Shape> shape = broadcast(op.shape(0), op.shape(1));
  require(shape.has_value(), "the shapes do not broadcast");
  return op.type(0).with(shape.value_or(Shape{}));
}
constexpr auto left_of = declare<"host.left_of">(operands<"x", "y">, Trait::elementwise, infer_broadcast);

Tensor run_left_of(const Call& call) {
  return detail::broadcast_to(call.operand(0), call.result_type().shape());
}

std::string report(const Rule& rule, std::uint64_t seed = 0) {
  return to_string(check(rule, shipped::kernels(), {.seed = seed}));
}

void contains(const std::string& text, const std::string& part) {
  CAPTURE(text);
  CAPTURE(part);
  CHECK(text.find(part) != std::string::npos);
}

/// `how` is part of the reason that the report must give.
void caught(const Rule& rule, const std::string& how = "differs") {
  for (const std::uint64_t seed : {0U, 1U, 2U}) {
    const std::string text = report(rule, seed);
    contains(text, str("rule '", rule.name(), "' is wrong (seed ", seed, ')'));
    contains(text, how);
  }
}

void passes(const Rule& rule) {
  for (const std::uint64_t seed : {0U, 1U}) {
    CHECK(check(rule, shipped::kernels(), {.trials = 100, .seed = seed}));
  }
}

}  // namespace

TEST_CASE("planted: Relu dropped after an integer SquaredDifference") {
  constexpr auto drop = rule<"drop-relu">(tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d);
  caught(drop);
  caught(drop.when(dtype_of(x) == DType::i32));
  passes(drop.when(is_float(x)));
  passes(drop.assuming(Assumption::no_overflow));
  // What is assumed of floats says nothing of integers.
  caught(drop.assuming(Assumption::moderate));
}

TEST_CASE("planted: Less as not GreaterEqual") {
  constexpr auto less = rule<"less">(tf::Less(x, y) >> tf::LogicalNot(tf::GreaterEqual(x, y)));
  caught(less, "nan");
  passes(less.when(is_integer(x)));
  passes(less.assuming(Assumption::finite));
}

TEST_CASE("planted: a comparison that is wrong at ties") {
  caught(rule<"ties">(tf::Less(x, y) >> tf::GreaterEqual(y, x))
             .when(is_float(x))
             .assuming(Assumption::moderate));
  passes(rule<"ties">(tf::Less(x, y) >> tf::Greater(y, x)));
}

TEST_CASE("planted: Round as floor(x + 0.5)") {
  constexpr auto round = rule<"round">(tf::Round(x) >> tosa::floor(tosa::add(x, 0.5)));
  caught(round);
  caught(round.assuming(Assumption::moderate));
}

TEST_CASE("planted: LeakyRelu as max(x, slope * x)") {
  constexpr auto leaky =
      rule<"leaky">(tf::LeakyRelu(x, attr<"alpha"> = slope) >> tosa::maximum(x, tosa::mul(x, slope)));
  caught(leaky);
  passes(leaky.when(slope > 0 && slope <= 1));
  // The wrong guard: a slope of 0 makes NaN of infinity.
  caught(leaky.when(slope >= 0 && slope <= 1), "inf");
}

TEST_CASE("planted: MatMul ignoring transpose_b") {
  constexpr auto plain = tf::MatMul(x, y);
  constexpr auto ignoring = rule<"matmul">(tf::MatMul(x, y, attr<"transpose_a"> = false) >> plain);
  caught(ignoring, "transpose_b = true");
  // With square matrices only the numbers can tell.
  caught(ignoring.when(dim_of(y, 0) == dim_of(y, 1)));
  passes(rule<"matmul">(tf::MatMul(x, y, attr<"transpose_a"> = false, attr<"transpose_b"> = false) >> plain));
}

TEST_CASE("planted: x * 0 as 0") {
  constexpr auto zero = rule<"times-zero">(tf::Mul(x, zeros) >> zeros);
  caught(zero, "nan");
  passes(zero.when(is_integer(x)));
  passes(zero.exact_if(Assumption::finite));
  caught(zero.assuming(Assumption::no_overflow));
}

TEST_CASE("planted: a BroadcastTo dropped when the result needs it") {
  constexpr auto drop = rule<"drop-broadcast">(tf::Mul(x, tf::BroadcastTo(y, _)) >> tf::Mul(x, y));
  caught(drop, "must replace");
  passes(drop.when(broadcasts_to_result(x, y)));
}

TEST_CASE("planted: ArgMin moved through Relu") {
  caught(rule<"arg-min">(tf::ArgMin(tf::Relu(x), y) >> like(result)(x, y)).assuming(Assumption::finite));
  passes(rule<"arg-min">(tf::ArgMin(tf::Identity(x), y) >> like(result)(x, y)));
}

TEST_CASE("planted: a fusion along the wrong axis") {
  constexpr auto fuse = rule<"fuse">(tf::AddV2(x, y) >> tf::BiasAdd(x, tosa::reshape(y, ints(size_of(y)))))
                            .when(rank_of(x) >= 2 && same_shape(x, result) && size_of(y) == dim_of(x, -1));
  caught(fuse);
  passes(fuse.when(rank_of(y) > 0 && dim_of(y, -1) == size_of(y)));
}

TEST_CASE("planted: an overflow that the source does not have") {
  caught(rule<"by-difference">(tf::Greater(x, y) >> tosa::greater(tosa::sub(x, y), 0))
             .when(dtype_of(x) == DType::i32)
             .assuming(Assumption::no_overflow),
         "overflows");
  constexpr auto last = attr<"axis"> = rank_of(x) - 1;
  caught(
      rule<"plain-softmax">(tf::Softmax(x) >> tf::RealDiv(tosa::exp(x), tosa::reduce_sum(tosa::exp(x), last)))
          .assuming(Assumption::finite));
}

TEST_CASE("planted: an infinity for a finite number") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  caught(rule<"to-infinity">(tf::Abs(x) >>
                             tosa::select(tosa::greater(tosa::abs(x), 1e6), infinity, tosa::abs(x)))
             .when(dtype_of(x) == DType::f32),
         "inf");
}

TEST_CASE("planted: a later result of several") {
  caught(rule<"second">(tf::IdentityN(x, y) >> results(x, tf::Neg(y))).when(is_float(y)), "result 1 differs");
  passes(rule<"second">(tf::IdentityN(x, y) >> results(x, y)));
}

TEST_CASE("planted: an optional operand that is lost") {
  caught(rule<"pad">(tosa::pad(x, y, c) >> tosa::pad(x, y)));
  passes(rule<"pad">(tosa::pad(x, y, c) >> tosa::pad(x, y, c)));
  caught(rule<"shift">(tosa::mul(x, y, c) >> tosa::mul(x, y)).when(dtype_of(x) == DType::i32));
}

TEST_CASE("planted: a small fault beside a huge number") {
  constexpr auto bounded = tf::Minimum(x, splat(1e30));
  caught(rule<"huge">(bounded >> tosa::add(bounded, 0.001)).when(dtype_of(x) == DType::f32));
}

TEST_CASE("sums may round differently, even where they cancel") {
  passes(rule<"regroup">(tf::AddV2(tf::AddV2(x, y), z) >> tf::AddV2(x, tf::AddV2(y, z))));
  passes(rule<"distribute">(tf::Relu(tf::Mul(tf::Sub(x, y), z)) >>
                            tf::Relu(tf::Sub(tf::Mul(x, z), tf::Mul(y, z))))
             .when(dtype_of(x) == DType::f32)
             .assuming(Assumption::finite));
}

TEST_CASE("a family is tried with many of its ops") {
  constexpr auto swap = rule<"swap">(elementwise(x, y) >> like(result)(y, x)).when(in_dialect(result, "tf"));
  caught(swap);
  passes(rule<"through-identity">(elementwise(tf::Identity(x)) >> like(result)(x)));
}

TEST_CASE("lists are tried at several lengths") {
  caught(rule<"first-two">(tf::AddN(x, y, many(_)) >> tf::AddV2(x, y)));
  passes(rule<"all">(tf::AddN(many(xs)) >> fold(tf::AddV2, xs)));
}

TEST_CASE("every root is compared") {
  constexpr auto both = roots(tf::Neg(x).as(first), tf::Abs(x).as(second));
  caught(rule<"roots">(both >> results(tosa::negate(x), x)).when(is_float(x)), "result 1 differs");
  passes(rule<"roots">(both >> results(tosa::negate(x), tosa::abs(x))).when(is_float(x)));
}

TEST_CASE("a counterexample is tiny, and has its inputs and its seed") {
  const Rule swapped = rule<"swapped">(tf::Sub(x, y) >> tf::Sub(y, x));
  const std::string text = report(swapped, 7);
  for (const char* part : {"(seed 7)", "tf.Sub(%x, %y) : tensor<f32>", "tf.Sub(%y, %x) : tensor<f32>",
                           "inputs:\n  %x = tensor<f32> [0]\n  %y = tensor<f32> ["}) {
    contains(text, part);
  }
  CHECK(text == report(swapped, 7));
}

TEST_CASE("a rule that fires too rarely fails, with the commonest reason") {
  const std::string guarded = report(rule<"never">(tf::Neg(x) >> x).when(rank_of(x) > 99));
  contains(guarded, "rule 'never' fires too rarely");
  contains(guarded, "the guard rank_of(x) > 99 does not hold");
  contains(
      report(rule<"shy">(tf::Neg(x) >> [](Builder& /*b*/, auto /*m*/) -> Value { decline("not today"); })),
      "it declines: not today");
  contains(report(rule<"ill-typed">(tf::Neg(tf::Less(x, y)) >> x)), "no valid graph is drawn");
  CHECK_FALSE(check(rule<"idle">(tf::Identity(x) >> x), shipped::kernels(), {.trials = 0}));
}

TEST_CASE("a missing kernel fails, on either side") {
  const Rule abs = rule<"abs">(tf::Abs(x) >> tosa::abs(x));
  contains(to_string(check(abs, shipped::tf_kernels())), "there is no kernel for tosa.abs");
  contains(to_string(check(abs, shipped::tosa_kernels())), "there is no kernel for tf.Abs");
}

TEST_CASE("a set's result counts its rules, and prints its failures in an assertion") {
  const CheckResult checked = check(
      rule_set(rule<"right">(tf::Identity(x) >> x), rule<"wrong">(tf::Abs(x) >> x)), shipped::kernels());
  CHECK_FALSE(checked);
  CHECK(checked.compared >= CheckOptions{}.trials);
  const std::string printed = doctest::toString(checked).c_str();
  contains(printed, "rule 'wrong' is wrong");
  contains(printed, "2 rules checked, 1 failed");
}

TEST_CASE("an elementwise op without a sampler gets operands that broadcast") {
  const Kernels kernels = shipped::kernels() + Kernels{{left_of, run_left_of}};
  constexpr auto drop = rule<"drop">(left_of(x, y) >> x);
  CHECK(check(drop.when(shape_of(x) == shape_of(result)), kernels));
  contains(to_string(check(drop, kernels)), "rule 'drop' is wrong");
}

TEST_CASE("a pattern may pick a later result, or spell out a list") {
  passes(rule<"second-row">(tf::Neg(tf::Neg(tf::Unpack(x)[1].as(y))) >> y));
  passes(rule<"same-order">(tf::Transpose(x, ints(0, 1)) >> x));
  caught(rule<"other-order">(tf::Transpose(x, ints(1, 0)) >> x), "");
}
