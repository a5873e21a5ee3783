// Phrases, `let`, extractors, lists on the left, families of rules, and the vocabulary that goes with them.
#include <doctest/doctest.h>

#include "support/toy_rules.hpp"

using namespace graft;
using namespace graft::vars;
using toy::add, toy::Bench, toy::mul, toy::neg, toy::roll, toy::scale, toy::sub, toy::sum;

namespace {

RuleSet only(const std::string& name) { return RuleSet(toy::language).select({name}); }

std::string reason(Bench& bench, const std::string& name, Value root) {
  bench.at.set_results({root});
  return why_not(bench.graph, only(name), root.op()).value_or(NearMiss{}).reason;
}

}  // namespace

TEST_CASE_FIXTURE(Bench, "a phrase stands for its body, builds an argument once, and prints by its name") {
  CHECK(after(only("phrases"), {sum(at, a, b), sum(at, n, n)}) ==
        "add(mul(neg(a), neg(a)), mul(b, b)) | sum(n, n)");
  CHECK(op_count() == 5);
  CHECK(to_string(*only("phrases").begin()) == "toy::sum(y, x) >> norm(toy::neg(y), x) when is_matrix(y)");
}

TEST_CASE_FIXTURE(Bench, "a phrase can be a pattern") {
  CHECK(after(only("pattern-phrase"),
              {neg(at, add(at, a, a)), neg(at, mul(at, b, 2)), neg(at, add(at, a, b))}) ==
        "mul(a, -2) | mul(b, -2) | neg(add(a, b))");
}

TEST_CASE_FIXTURE(Bench, "an argument that a pattern phrase uses twice matches one value") {
  static constexpr auto passed_on = phrase<"passed_on">(y)(toy::squared(y));
  const Values roots{mul(at, a, a), mul(at, a, b)};
  CHECK(after(rule_set(rule<"any">(passed_on(_) >> ones)), roots) == "[1, 1, 1, 1, 1, 1] | mul(a, b)");
  const Value twice = scale(at, a, attr<"by"> = 2);
  CHECK(after(rule_set(rule<"op">(toy::squared(scale(x)) >> x)),
              {mul(at, twice, twice), mul(at, twice, scale(at, a, attr<"by"> = 3))}) ==
        "a | mul(scale(a; 2), scale(a; 3))");
}

TEST_CASE_FIXTURE(Bench, "each call of a phrase has variables of its own") {
  CHECK(after(only("own-variables"), {add(at, sub(at, a, 1), sub(at, b, 2))}) == "add(a, b)");
  CHECK(after(only("let-in-phrase"), {sum(at, a, b)}) == "sub(neg(a), abs(b))");
}

TEST_CASE_FIXTURE(Bench, "a lambda reads what a phrase bound") {
  const RuleSet rules = rule_set(rule<"r">(sub(toy::offset(z), toy::doubled(y)) >>
                                           [](Builder& to, auto m) { return sum(to, m[y], m[z]); }));
  CHECK(after(rules, {sub(at, sub(at, a, 1), add(at, b, b))}) == "sum(b, a)");
}

TEST_CASE_FIXTURE(Bench, "`let` names values, numbers and several results") {
  CHECK(after(only("let"), {sum(at, a, b)}) == "scale(sub(neg(add(a, b)), add(a, b)); 3)");
  CHECK(op_count() == 4);
  CHECK(after(only("lets-apart"), {sum(at, a, b)}) == "add(abs(neg(a)), abs(neg(b)))");
  CHECK(after(only("let-of-several"), {sum(at, a)}) == "sub(copies(a; 2)#1, copies(a; 2)#0)");
}

TEST_CASE_FIXTURE(Bench, "an extractor binds its record, or declines with a reason") {
  const Value edge = roll(at, b, attr<"axis"> = 0, attr<"mode"> = "edge");
  CHECK(reason(*this, "extractor", edge) == "only a wrap is a turn");
  CHECK(after(only("extractor"), {roll(at, a, attr<"axis"> = 1), edge}) ==
        "scale(a; 16) | roll(b; 0; 'edge'; [1])");
}

TEST_CASE_FIXTURE(Bench, "a guard inside a pattern steers the match") {
  CHECK(reason(*this, "inner-guard", mul(at, a, b)).starts_with("the guard is_constant(x) does not hold"));
  CHECK(after(only("inner-guard"), {mul(at, a, 3), mul(at, a, b)}) == "sub(a, 3) | mul(a, b)");
  CHECK(after(only("attribute-guard"), {roll(at, a, attr<"axis"> = -1), roll(at, a, attr<"axis"> = 1)}) ==
        "neg(a) | roll(a; 1; 'wrap'; [1])");
}

TEST_CASE_FIXTURE(Bench, "`each` on the left needs every item to match") {
  CHECK(after(only("each"), {sum(at, neg(at, a), neg(at, b), neg(at, a)), sum(at, neg(at, a), b)}) ==
        "neg(sum(a, b, a)) | sum(neg(a), b)");
  CHECK(after(only("each-two"), {sum(at, sub(at, a, b), sub(at, b, 1))}) == "sub(sum(a, b), sum(b, 1))");
  CHECK(after(only("each-axis"), {sum(at, roll(at, a, attr<"axis"> = 2), roll(at, a, attr<"axis"> = 3))}) ==
        "scale(a; 6)");
}

TEST_CASE_FIXTURE(Bench, "the items of `each` share other variables, whichever way the first is read") {
  const Value p = toy::abs(at, a);
  CHECK(after(only("each-shares"),
              {sum(at, mul(at, p, a), mul(at, b, p)), sum(at, mul(at, a, a), mul(at, b, b))}) ==
        "mul(sum(a, b), abs(a)) | sum(mul(a, a), mul(b, b))");
}

TEST_CASE_FIXTURE(Bench, "`as` inside `each` names one item, for its guard") {
  const Value shared = neg(at, b);
  CHECK(after(only("each-alone"), {sum(at, neg(at, a), neg(at, b)), sum(at, neg(at, a), shared), shared}) ==
        "neg(sum(a, b)) | sum(neg(a), neg(b)) | neg(b)");
}

TEST_CASE_FIXTURE(Bench, "`each` before other operands takes as many as it must") {
  CHECK(after(only("each-first"), {sum(at, neg(at, a), neg(at, b), toy::abs(at, a), b),
                                   sum(at, toy::abs(at, a), b)}) == "sum(a, a, b, b) | sum(abs(a), b)");
}

TEST_CASE_FIXTURE(Bench, "`each` needs no stack for a long list") {
  constexpr std::size_t length = 50'000;
  at.set_results({sum(at, Values(length, neg(at, a)))});
  rewrite(graph, only("each"));
  CHECK(graph.main().results()[0].op().operand(0).op().operands() == Values(length, a));
}

TEST_CASE_FIXTURE(Bench, "`each` over two lists needs them of one length") {
  CHECK(after(only("zip"), {sum(at, sum(at, a, b), sum(at, b, b)), sum(at, sum(at, a, b), sum(at, b))}) ==
        "sum(add(a, b), add(b, b)) | sum(sum(a, b), sum(b))");
}

TEST_CASE_FIXTURE(Bench, "a phrase can be a list, on either side") {
  at.set_results({sum(at, neg(at, a), neg(at, b), neg(at, a))});
  rewrite_once(graph, only("list-phrase"));
  CHECK(shown() == "sum(neg(abs(a)), neg(abs(b)), neg(abs(a)))");
}

TEST_CASE_FIXTURE(Bench, "`attrs_of` and `same_op` compare attributes") {
  const auto rolled = [&](Value value, int along, const char* mode = "wrap") {
    return roll(at, value, attr<"axis"> = along, attr<"mode"> = mode);
  };
  for (const char* name : {"attrs-of", "same-op"}) {
    CHECK(after(only(name), {add(at, rolled(a, 1), rolled(b, 1)), add(at, rolled(a, 1), rolled(b, 0))}) ==
          "roll(add(a, b); 1; 'wrap'; [1]) | add(roll(a; 1; 'wrap'; [1]), roll(b; 0; 'wrap'; [1]))");
  }
  CHECK(after(only("same-op"), {add(at, neg(at, a), toy::abs(at, b))}) == "add(neg(a), abs(b))");
  CHECK(after(only("attrs-of-but"),
              {sub(at, rolled(a, 1), rolled(b, 0)), sub(at, rolled(a, 1), rolled(b, 1, "edge"))}) ==
        "a | sub(roll(a; 1; 'wrap'; [1]), roll(b; 1; 'edge'; [1]))");
  CHECK(reason(*this, "attrs-of", add(at, rolled(a, 1), rolled(b, 0))) ==
        "attribute 'axis' of toy.roll must be as in the op of d, but is 0");
}

TEST_CASE_FIXTURE(Bench, "`scalar` and `matrix` match a shape too") {
  CHECK(after(only("scalar"), {mul(at, a, 1), mul(at, a, Tensor::splat(Type(DType::f32, {1}), 1))}) ==
        "a | mul(a, [1])");
  const auto shifted = [&](const Shape& shape) {
    return toy::shift(at, n, Tensor::of<std::int32_t>(shape, {0, 1, 2, 3}));
  };
  CHECK(after(only("matrix"), {shifted({2, 2}), shifted({4}), shifted({1, 4})}) ==
        "shift(n, [1, 5, 6]) | shift(n, [0, 1, 2, 3]) | shift(n, [0, 1, 2, 3])");
  CHECK(graph.main().results()[0].op().operand(1).shape() == Shape{1, 3});
}

TEST_CASE_FIXTURE(Bench, "min, max, use_count and is_suffix") {
  CHECK(after(only("extremes"), {scale(at, a, attr<"by"> = 0.5), scale(at, b, attr<"by"> = 0.5), b, b}) ==
        "roll(a; 8; 'wrap'; [1]) | roll(b; 9; 'wrap'; [1]) | b | b");
  const Value row = at.argument(Type(DType::f32, {3}), "row");
  CHECK(
      after(only("suffix"), {sum(at, a, row), sum(at, a, at.argument(Type(DType::f32, {2, 1}), "column"))}) ==
      "a | sum(a, column)");
}

TEST_CASE_FIXTURE(Bench, "min and max take two terms that differ only in their numbers") {
  const RuleSet rules =
      rule_set(rule<"r">(neg(x) >> scale(x, attr<"by"> = max(dim_of(x, 0) + 1, dim_of(x, 1) + 2) -
                                                         min(dim_of(x, 0) + 1, dim_of(x, 1) + 2))));
  CHECK(after(rules, {neg(at, a)}) == "scale(a; 2)");
}

TEST_CASE_FIXTURE(Bench, "each pair is a rule of its own name") {
  CHECK(to_string(*only("neg-neg").begin()) == "toy::neg(toy::neg(x)) >> toy::scale(x) when is_float(x)");
  CHECK(after(only("neg-neg") + only("abs-abs"),
              {neg(at, neg(at, a)), toy::abs(at, toy::abs(at, b)), neg(at, neg(at, n))}) ==
        "scale(a; 1) | abs(b) | neg(neg(n))");
  CHECK(
      rule_set(rule<"r">(first_op(x) >> x).for_pairs(paired<"a">(neg, neg), paired<"b">(sum, neg))).size() ==
      2);
}

TEST_CASE("what only a value tells is an error at run time, where the rule is no constant") {
  const char* const mode = "Wrap";
  CHECK(toy::message_of([&] { (void)roll(x, attr<"mode"> = mode); }) ==
        "attribute 'mode' of toy.roll has no such value");
  CHECK(toy::message_of([] { (void)rule<"r">(first_op(x) >> x).for_pairs(paired<"a">(add, neg)); }) ==
        "rule 'a' gives toy.add the wrong operands or attributes");
  CHECK(toy::message_of([] {
          (void)rule_set(rule<"r">(first_op(x) >> x));
        }).starts_with("rule 'r' has first_op"));
}
