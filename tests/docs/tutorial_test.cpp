// The code of docs/writing-rules.md and docs/dsl.md. What those pages show as output must be what it prints.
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
  CHECK(check(RuleSet(lists) + rule_set(flip_twice, sum_in_a_loop), shipped::kernels(), {.trials = 20}));
}
