#include "graft/verify/blame.hpp"

#include <doctest/doctest.h>

#include "graft/dialect/tf.hpp"
#include "graft/dsl.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/verify/parallel.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;
using namespace graft::vars;

namespace {

constexpr auto swap_sub = rule<"swap-sub">(tf::Sub(x, y) >> tf::AddV2(y, tf::Neg(x)));
constexpr auto drop_relu = rule<"drop-relu">(tf::Relu(x) >> x);
constexpr auto square_as_sum = rule<"square-as-sum">(tf::Square(x) >> tf::AddV2(x, x));
constexpr auto expand_sub = rule<"expand-sub">(tf::Sub(x, y) >> tf::AddV2(x, tf::Neg(y)));
constexpr auto neg_as_abs = rule<"neg-as-abs">(tf::Neg(x) >> tf::Abs(x));

struct Model {
  Graph graph;
  Builder builder{graph};
  Value input = builder.argument(Type(DType::f32, {4}), "input");
  Tensors inputs{Tensor::of<float>({4}, {-3, -1, 2, 5})};

  Builder& at(std::string_view node) {
    builder.locate({.node = node, .op = {}});
    return builder;
  }

  /// square(relu(abs(input) * 0.5 - k)), with a twin of `abs` to merge and a constant to fold.
  void build_chain() {
    const Value first = tf::Abs(at("abs"), input);
    const Value twin = tf::Abs(at("twin"), input);
    const Value larger = tf::Maximum(at("larger"), first, twin);
    const Value half = tf::Mul(at("half"), larger, 0.5);
    const Value known = tf::Abs(at("known"), builder.constant(Tensor::of<float>({4}, {-1, -1, 2, 1})));
    const Value difference = tf::Sub(at("difference"), half, known);
    const Value positive = tf::Relu(at("positive"), difference);
    builder.set_results({tf::Square(at("square"), positive)});
  }

  /// Lowers with the planted rules ahead of graft's own.
  [[nodiscard]] Blame blamed(const RuleSet& planted, std::optional<double> tolerance = {}) const {
    const auto pass = [&](Graph& clone, const std::function<void(const Firing&)>& observer) {
      lower_to_tosa(clone, planted + shipped::rules(), shipped::kernels(), {.observer = observer});
    };
    return blame(graph, pass, shipped::kernels(), inputs, tolerance).value_or(Blame{"nothing", "", ""});
  }
};

}  // namespace

TEST_CASE_FIXTURE(Model, "sound rules take no blame") {
  build_chain();
  CHECK(blamed(rule_set(expand_sub)).place == "nothing");
}

TEST_CASE_FIXTURE(Model, "a wrong rule is named with its node and the difference") {
  build_chain();
  CHECK(to_string(blamed(rule_set(square_as_sum))) ==
        "the first node that diverges is node 'square' (tf.Square), where rule 'square-as-sum' is at fault: "
        "element [0] is 1, expected 0.25 (2 of 4 differ)");
}

TEST_CASE_FIXTURE(Model, "the earliest wrong node takes the blame, whichever rule fires first") {
  build_chain();
  for (const int phase : {-1, 0, 1}) {
    const Blame found = blamed(rule_set(square_as_sum, drop_relu, swap_sub.phase(phase)));
    CHECK(found.place == "node 'difference' (tf.Sub)");
    CHECK(found.rule == "swap-sub");
    CHECK(blamed(rule_set(square_as_sum, drop_relu.phase(phase))).rule == "drop-relu");
  }
}

TEST_CASE_FIXTURE(Model, "of several rules that rewrite one node, the wrong one is named") {
  builder.set_results({tf::Sub(at("difference"), 1.0, input)});
  const Blame found = blamed(rule_set(expand_sub, neg_as_abs));
  CHECK(found.place == "node 'difference' (tf.Sub)");
  CHECK(found.rule == "neg-as-abs");
}

TEST_CASE_FIXTURE(Model, "a wrong rule is found behind a type that is narrowed") {
  const Value wide = tf::Cast(at("wide"), input, attr<"DstT"> = DType::i64);
  builder.set_results({tf::Neg(at("negated"), wide)});
  CHECK(blamed({}).place == "nothing");
  CHECK(blamed(rule_set(neg_as_abs)).rule == "neg-as-abs");
}

TEST_CASE_FIXTURE(Model, "errors that add up are laid at the first node past the tolerance") {
  Value last = input;
  for (const char* name : {"one", "two", "three", "four"}) {
    last = tf::Neg(at(name), last);
  }
  builder.set_results({last});
  const Blame found = blamed(rule_set(rule<"rough-neg">(tf::Neg(x) >> tf::Mul(x, -1.01))), 0.025);
  CHECK(found.place == "node 'three' (tf.Neg)");
  CHECK(found.rule == "rough-neg");
  CHECK_FALSE(found.is_rule_at_fault);
}

TEST_CASE_FIXTURE(Model, "a wrong rule is found inside a loop") {
  const Type counter(DType::f32, {});
  Builder condition = builder.new_region();
  condition.set_results({tf::Less(condition, condition.argument(counter), 100.0)});
  Builder body = builder.new_region();
  const Value previous = body.argument(counter);
  body.locate({.node = "step", .op = {}});
  body.set_results({tf::Square(body, previous)});
  const Value start = tf::Max(at("start"), input, Ints{0});
  builder.set_results(
      tosa::while_loop(at("loop"), Values{start}, condition.region(), body.region()).results());
  CHECK(blamed({}).place == "nothing");
  const Blame found = blamed(rule_set(square_as_sum));
  CHECK(found.place == "node 'step' (tf.Square)");
  CHECK(found.is_rule_at_fault);
}

TEST_CASE_FIXTURE(Model, "a source that cannot run blames no rule") {
  build_chain();
  inputs.clear();
  CHECK(blamed(rule_set(drop_relu)).place == "nothing");
}

TEST_CASE("checking in parallel gives the same report, in the same order") {
  const RuleSet rules = rule_set(drop_relu, expand_sub.when(is_float(x)), neg_as_abs);
  const CheckResult report = check_in_parallel(rules, shipped::kernels(), {.trials = 20});
  CHECK(report.failures.size() == 2);
  CHECK(to_string(report) == to_string(check(rules, shipped::kernels(), {.trials = 20})));
}
