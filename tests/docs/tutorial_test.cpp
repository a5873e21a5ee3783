// The code of docs/writing-rules.md, dsl.md and ir.md. What those pages show as output must be what it
// prints.
#include <doctest/doctest.h>

#include <fstream>
#include <sstream>

#include "graft/io/dot.hpp"
#include "graft/verify/check.hpp"
#include "graft/verify/lint.hpp"
#include "support/shipped_kernels.hpp"

// clang-format off
// [first]
#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/dsl.hpp"

using namespace graft;
using namespace graft::vars;  // x, y, d, ...

constexpr auto squared_difference = rule<"squared-difference">(
    tf::SquaredDifference(x, y) >> tosa::mul(tosa::sub(x, y), tosa::sub(x, y)));
// [end]

// [wrong]
constexpr auto drop_relu = rule<"drop-relu">(
    tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d);
// [end]

// [guard]
constexpr auto drop_float_relu = drop_relu.when(is_float(x));
// [end]

// [lists]
constexpr auto lists = rule_table(
    rule<"add-n">(tf::AddN(many(xs)) >> fold(tf::AddV2, xs)),
    rule<"pack">(tf::Pack(many(xs), attr<"axis"> = axis) >>
                 tf::ConcatV2(each(x.in(xs), tf::ExpandDims(x, axis)), axis)));
// [end]

// [function]
constexpr auto reversed = function<"reversed">([](const Ints& list) { return Ints(list.rbegin(), list.rend()); });

constexpr auto flip_twice = rule<"flip-twice">(tf::Transpose(tf::Transpose(x, constant(c)), c) >> x)
    .when(c == reversed(range_of(0, rank_of(x))));
// [end]

// [lambda]
constexpr auto sum_in_a_loop = rule<"sum-in-a-loop">(tf::AddN(x, many(xs)) >> [](Builder& b, auto m) {
  Value total = m[x];
  for (const Value term : m[xs]) {
    total = tf::AddV2(b, total, term);
  }
  return total;
});
// [end]

constexpr auto e = var<"e">;

// [phrases]
constexpr auto squared = phrase<"squared">(x)(tf::Mul(x, x));
constexpr auto is_matrix = phrase<"is_matrix">(x)(rank_of(x) == 2);

constexpr auto named = rule_table(
    rule<"distance">(tf::SquaredDifference(x, y) >> squared(tf::Sub(x, y))).when(is_matrix(x)),
    rule<"to-square">(squared(x) >> tf::Square(x)),
    rule<"fourth-power">(tf::Square(tf::Square(x)) >> let(e = squared(x), tf::Mul(e, e))));
// [end]

// [extractor]
GRAFT_RECORD(Margins, (Ints, start), (Ints, size));

constexpr auto margins = extractor<"margins">([](Op pad) {
  const Tensor* amounts = pad.operand(1).constant();
  if (amounts == nullptr) {
    decline("the padding is not constant");
  }
  Margins out{.size = pad.operand(0).shape()};
  for (std::int64_t k = 0; k < amounts->dim(0); ++k) {
    out.start.push_back(amounts->at<std::int64_t>(2 * k));
  }
  return out;
});
constexpr auto g = record<"g", Margins>;

constexpr auto unpad = rule<"unpad">(tf::Slice(tf::Pad(x, _).as(margins(g)), constant(c), _) >> x)
    .when(c == g.start && shape_of(result) == g.size);
// [end]

// [items]
// Not if the two counts add up to the width or more.
constexpr auto merge_shifts = rule<"merge-shifts">(
    tosa::logical_left_shift(tosa::logical_left_shift(x, constant(c)), constant(d)) >>
    tosa::logical_left_shift(x, tosa::add(c, d))).if_exact();

constexpr auto on_items = rule_table(
    rule<"hoist-relu">(tf::ConcatV2(each(x.in(xs), tf::Relu(x)), axis) >> tf::Relu(tf::ConcatV2(xs, axis))),
    rule<"unary">(first_op(x) >> second_op(x)).when(is_float(x))
        .for_pairs(paired<"abs">(tf::Abs, tosa::abs), paired<"floor">(tf::Floor, tosa::floor)));
// [end]

// Not shown, but `check` must be able to draw these too.
constexpr auto words = rule_table(
    rule<"join-leaks">(tf::AddN(tf::LeakyRelu(x).as(d), tf::LeakyRelu(y, attrs_of(d))) >> tf::AddV2(d, like(d)(y))),
    rule<"same-op">(tf::Maximum(tf::LeakyRelu(x).as(c), tf::LeakyRelu(x).as(d)) >> d).when(same_op(c, d)),
    rule<"times-one">(tf::Mul(x, scalar(1)) >> x),
    rule<"no-pad">(tf::Pad(x, matrix(ints(0, 0), ints(0, 0))) >> x));
// clang-format on

namespace {

/// Whether a block of the tutorial holds exactly this text.
bool is_shown(const std::string& output) {
  std::ostringstream page;
  page << std::ifstream(GRAFT_SOURCE_DIR "/docs/writing-rules.md").rdbuf();
  return page.str().find("```text\n" + output + "\n```") != std::string::npos;
}

Graph example(DType dtype) {
  // [graph]
  Graph graph;
  Builder b(graph);
  const Value image = b.argument(Type(dtype, {2, 3}), "image");
  const Value mean = b.argument(Type(dtype, {3}), "mean");
  b.set_results({tf::Relu(b, tf::SquaredDifference(b, image, mean))});
  // [end]
  return graph;
}

}  // namespace

TEST_CASE("the pictures") {
  Graph graph = example(DType::f32);
  std::ofstream("before.dot") << to_dot(graph);
  rewrite(graph, rule_set(squared_difference));
  std::ofstream("after.dot") << to_dot(graph);
  CHECK(graph.main().results()[0].op().operand(0).op().is(tosa::mul));
}

TEST_CASE("a counterexample, and its fix") {
  const Kernels& kernels = shipped::kernels();
  const CheckResult checked = check(drop_relu, kernels);
  CHECK_FALSE(checked);
  CHECK_MESSAGE(is_shown(to_string(checked)), checked);

  CHECK(check(rule_set(drop_float_relu, squared_difference), kernels));
  CHECK(lint(rule_set(drop_float_relu, squared_difference), kernels));
}

TEST_CASE("why not") {
  Graph graph = example(DType::i32);
  const Op relu = graph.main().results()[0].op();
  const std::optional<NearMiss> miss = why_not(graph, rule_set(drop_float_relu), relu);
  const std::string reason = miss ? to_string(*miss) : "it fires";
  CHECK_MESSAGE(is_shown(reason), reason);
}

TEST_CASE("the reference's rules are true") {
  const RuleSet rules =
      RuleSet(lists) + named + on_items + words + rule_set(flip_twice, sum_in_a_loop, unpad, merge_shifts);
  CHECK(check(rules, shipped::kernels(), {.trials = 20}));
}

TEST_CASE("a walk") {
  const Graph graph = example(DType::f32);
  std::int64_t elements = 0;
  walk(graph, [&](Op op) {
    if (op.is(tf::Relu) && op.operand(0).has_one_use()) {
      elements += op.result().size();
    }
  });
  CHECK(elements == 6);
}
