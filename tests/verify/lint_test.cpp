// `lint` finds each kind of planted fault, and is silent on the sets that only look like one.
#include "graft/verify/lint.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "support/toy.hpp"

using namespace graft;
using namespace graft::vars;
using doctest::Contains;
using toy::add;
using toy::mul;
using toy::neg;
using toy::scale;
using toy::sub;

namespace {

LintResult linted(const RuleSet& rules, const LintOptions& options = {}) {
  return lint(rules, toy::kernels(), options);
}

std::string summary(const LintResult& result) {
  constexpr std::array kinds{"shadowed", "overlap", "loop", "undrawn"};
  std::string out;
  for (LintFinding finding : result.findings) {
    if (finding.kind == LintFinding::Kind::loop) {
      std::ranges::sort(finding.rules);
    }
    out += str(out.empty() ? "" : "; ", kinds.at(static_cast<std::size_t>(finding.kind)));
    for (const std::string& name : finding.rules) {
      out += " " + name;
    }
  }
  return out;
}

/// The kinds and rules of the findings, which must be the same on several seeds.
doctest::String found(const RuleSet& rules, const std::vector<std::string>& only = {}) {
  const std::string first = summary(linted(rules, {.only = only}));
  CHECK(summary(linted(rules, {.only = only, .seed = 1})) == first);
  return first.c_str();
}

doctest::String report(const RuleSet& rules) { return to_string(linted(rules)).c_str(); }

constexpr auto general = rule<"general">(neg(x) >> scale(x, attr<"by"> = -1.0));
constexpr auto special = rule<"special">(neg(neg(x)) >> x);
constexpr auto on_floats = rule<"floats">(neg(x) >> toy::abs(x)).when(is_float(x));
constexpr auto on_others = rule<"others">(neg(x) >> mul(x, x)).when(!is_float(x));
constexpr auto on_matrices = rule<"matrices">(neg(x) >> add(x, x)).when(rank_of(x) == 2);

// No draw for one of these has the other's inner op.
constexpr auto on_left = rule<"left">(sub(neg(x), y) >> mul(x, y));
constexpr auto on_right = rule<"right">(sub(x, toy::abs(y)) >> add(x, y));

constexpr auto expand = rule<"expand">(sub(x, y) >> add(x, neg(y)));
constexpr auto contract = rule<"contract">(add(x, neg(y)) >> sub(x, y));

}  // namespace

TEST_CASE("a general rule shadows a special one after it") {
  CHECK(found(rule_set(general, special)) == "shadowed special general");
  CHECK(found(rule_set(special, general.priority(1))) == "shadowed special general");
  CHECK(found(rule_set(general.lasting(2), special.phase(1))) == "shadowed special general");
  CHECK(report(rule_set(general, special)) == Contains("rule 'special' is shadowed: each of 2000 graphs that "
                                                       "it matches goes to 'general' first\nexample:\n"));
}

TEST_CASE("several rules shadow one together") {
  CHECK(found(rule_set(on_floats, on_others, special)) == "shadowed special floats others");
}

TEST_CASE("a rule that gets a turn is not shadowed") {
  CHECK(found(rule_set(special, general)) == "");
  CHECK(found(rule_set(general, special.priority(1))) == "");
  CHECK(found(rule_set(general.phase(1), special.lasting(1))) == "");
  CHECK(found(rule_set(general.assuming(Assumption::finite), special.priority(-1))) == "");
  constexpr auto picky = rule<"picky">(neg(x) >> [](Builder& builder, auto m) {
    if (m[x].rank() == 1) {
      decline("a vector");
    }
    return toy::abs(builder, m[x]);
  });
  CHECK(found(rule_set(picky, general)) == "");
}

TEST_CASE("rules with graphs of their own overlap on a third") {
  CHECK(found(rule_set(on_floats, on_matrices)) == "overlap floats matrices");
  CHECK(found(rule_set(on_floats.lasting(1), on_matrices.phase(1))) == "overlap floats matrices");
  CHECK(report(rule_set(on_floats.priority(3), on_matrices.priority(3))) ==
        Contains("fix: give 'matrices' .priority(2) to keep this order, or part them with a guard"));
}

TEST_CASE("an overlap is found where neither rule draws it") {
  CHECK(found(rule_set(on_left, on_right)) == "overlap left right");
  const doctest::String text = report(rule_set(on_left, on_right));
  for (const char* part :
       {"toy.neg(%in1)", "toy.abs(%in2)", "toy.sub(%0, %1)", "after 'left':", "after 'right':"}) {
    CHECK(text == Contains(part));
  }
  SUBCASE("through operands that commute") {
    CHECK(found(rule_set(rule<"a">(add(neg(x), y) >> sub(y, x)),
                         rule<"b">(add(toy::abs(x), y) >> mul(x, y)))) == "overlap a b");
  }
  SUBCASE("through a repeated variable") {
    CHECK(found(rule_set(rule<"same">(sub(x, x) >> mul(x, x)), on_right)) == "overlap same right");
  }
}

TEST_CASE("an overlap that something else decides is no finding") {
  CHECK(found(rule_set(on_floats, on_matrices.priority(-1))) == "");
  CHECK(found(rule_set(on_floats, on_matrices.phase(1))) == "");
  CHECK(found(rule_set(on_floats, on_matrices.when(!is_float(x)))) == "");
  constexpr auto both = rule<"both">(sub(neg(x), toy::abs(y)) >> mul(x, x));
  CHECK(found(rule_set(both, on_left, on_right)) == "");
  // Users go first.
  CHECK(found(rule_set(general, on_left)) == "");
}

TEST_CASE("an overlap whose results meet again is no finding") {
  constexpr auto one_way = rule<"one-way">(neg(x) >> add(x, toy::abs(x))).when(is_float(x));
  constexpr auto swapped = rule<"swapped">(neg(x) >> add(toy::abs(x), x)).when(rank_of(x) == 2);
  CHECK(found(rule_set(one_way, swapped)) == "");
  constexpr auto join = rule<"join">(add(x, x) >> toy::abs(x));
  CHECK(found(rule_set(on_floats, on_matrices, join)) == "");
  CHECK(found(rule_set(on_floats, on_matrices, join.phase(1))) == "");
  CHECK(found(rule_set(on_floats, on_matrices, join.phase(-1))) == "overlap floats matrices");
}

TEST_CASE("rules that undo each other") {
  CHECK(found(rule_set(expand, contract)) == "loop contract expand");
  CHECK(found(rule_set(expand.lasting(1), contract.phase(1))) == "loop contract expand");
  CHECK(found(rule_set(expand.assuming(Assumption::finite), contract.assuming(Assumption::no_overflow))) ==
        "loop contract expand");
  CHECK(report(rule_set(expand, contract)) == Contains("undo each other\nthis graph comes back:\n"));

  constexpr auto a = rule<"a">(neg(x) >> toy::abs(x));
  constexpr auto b = rule<"b">(toy::abs(x) >> scale(x));
  CHECK(found(rule_set(a, b, rule<"c">(scale(x) >> neg(x)), expand)) == "loop a b c");
}

TEST_CASE("a rule that never stops by itself") {
  CHECK(report(rule_set(rule<"swap">(sub(x, y) >> sub(y, x)))) == Contains("rule 'swap' undoes itself"));
  CHECK(report(rule_set(rule<"grow">(sub(x, y) >> neg(sub(y, x))))) == Contains("rule 'grow' never stops"));
}

TEST_CASE("opposite rules that end are no finding") {
  CHECK(found(rule_set(expand, contract.phase(1))) == "");
  CHECK(found(rule_set(expand.when(is_float(x)), contract.when(!is_float(x)))) == "");
}

TEST_CASE("a rule that never fires is not passed in silence") {
  CHECK(found(rule_set(general.when(rank_of(x) > 100))) == "undrawn general");
}

TEST_CASE("named rules are linted against the whole set") {
  const RuleSet rules = rule_set(general, special) + rule_set(on_left, on_right).named("sides");
  CHECK(found(rules) == "shadowed special general; overlap left right");
  CHECK(found(rules, {"special"}) == "shadowed special general");
  CHECK(found(rules, {"general"}) == "shadowed special general");
  CHECK(found(rules, {"left"}) == "overlap left right");
  CHECK(found(rules, {"right"}) == "overlap left right");
  CHECK(found(rule_set(expand, contract), {"contract"}) == "loop contract expand");
  CHECK(linted(rules, {.only = {"sides"}}).rules == 2);
  CHECK_THROWS_WITH(linted(rules, {.only = {"gone"}}), Contains("'gone'"));
  CHECK_THROWS_WITH(linted(rules, {.trials = 0}), Contains("0 trials"));
}

TEST_CASE("a seed gives the same report each time, and ops need no kernels") {
  const RuleSet rules = rule_set(on_left, on_right);
  CHECK(report(rules) == report(rules));
  CHECK(report(rules) == Contains("\n2 rules linted, 1 finding"));
  CHECK(summary(lint(rules, Kernels())) == "overlap left right");
}
