// What graft says about rules: traces, counts, reasons, pictures and listings.
#include "graft/rewrite/trace.hpp"

#include <doctest/doctest.h>

#include "graft/io/dot.hpp"
#include "graft/rules/listing.hpp"
#include "support/toy.hpp"

using namespace graft;
using namespace graft::vars;
using doctest::Contains;
using toy::add, toy::Bench, toy::message_of, toy::mul, toy::neg, toy::scale, toy::sub;
using Lines = std::vector<std::string>;

namespace {

constexpr auto expand_sub = rule<"expand-sub">(sub(x, y) >> add(x, neg(y)));
constexpr auto expand_neg = rule<"expand-neg">(neg(x) >> mul(x, -1));
constexpr auto cancel_neg = rule<"cancel-neg">(neg(neg(x)) >> x);

Builder& named(Builder& builder, std::string_view node) {
  builder.locate({.node = node, .op = {}});
  return builder;
}

doctest::String text(const std::string& content) { return content.c_str(); }

}  // namespace

TEST_CASE_FIXTURE(Bench, "a trace has a line for each firing") {
  Lines lines;
  const Value inner = neg(named(at, "inner"), b);
  after(rule_set(expand_sub, cancel_neg, expand_neg), {sub(named(at, "d"), a, inner)},
        {.observer = [&](const Firing& firing) { lines.push_back(to_string(firing)); }});
  CHECK(lines == Lines{"expand-sub at node 'd' (toy.sub): toy.sub -> toy.neg, toy.add",
                       "cancel-neg at node 'd' (toy.sub): toy.neg -> no new op"});
}

TEST_CASE("counts are aligned, the busiest first") {
  CHECK(tabulate({{"a", 2}, {"b", 10}, {"c", 2}}) == "10 b\n 2 a\n 2 c\n14 in all\n");
  CHECK(tabulate({}) == "0 in all\n");
}

TEST_CASE_FIXTURE(Bench, "a rule that never fired is explained where it came closest") {
  const Value inner = neg(named(at, "inner"), n);
  const Value outer = neg(named(at, "outer"), inner);
  at.set_results({outer, neg(named(at, "last"), a)});
  const RuleSet rules = rule_set(cancel_neg.when(is_float(x)), expand_sub);
  const RuleCounts counts = rewrite(graph, rules);
  const std::string guard = "the guard is_float(x) does not hold; x is tensor<2xi32>";
  const std::string closest = "rule 'cancel-neg' never fired; it came closest at node 'outer' (toy.neg): ";
  CHECK(explain_idle_rules(graph, rules, counts) == Lines{closest + guard});
  CHECK(explain_idle_rules(graph, rules, {{"cancel-neg", 1}}, Assumption::none, {"expand-sub"}) ==
        Lines{"rule 'expand-sub' never fired; no op is left that could start toy::sub(x, y)"});

  const Lines each = explain_remaining_ops(graph, rules);
  REQUIRE(each.size() == 3);
  CHECK(text(each[0]) == Contains("operand 'x' of toy.neg must be toy::neg(x), but is an input"));
  CHECK(each[1] == "node 'outer' (toy.neg): rule 'cancel-neg' came closest: " + guard);
}

TEST_CASE_FIXTURE(Bench, "an attribute, an assumption or a phase can stop a rule") {
  at.set_results({scale(at, a, attr<"by"> = 2), neg(at, a), sub(at, a, b)});
  const auto reason = [&](const RuleSet& rules, Assumption granted = Assumption::none) {
    const Lines lines =
        explain_idle_rules(graph, rules, rewrite(graph, rules, {.granted = granted}), granted);
    return text(lines.empty() ? "all fired" : lines.front());
  };
  CHECK(reason(rule_set(rule<"unit">(scale(x, attr<"by"> = 1.0) >> x))) ==
        Contains("attribute 'by' of toy.scale must be 1"));

  const RuleSet assuming = rule_set(expand_neg.assuming(Assumption::finite | Assumption::no_overflow));
  CHECK(reason(assuming) == Contains("it assumes no-overflow, finite, which is not granted"));
  CHECK(reason(assuming, Assumption::finite) == Contains("not granted"));
  CHECK(reason(assuming, Assumption::finite | Assumption::no_overflow) == "all fired");

  CHECK(reason(rule_set(expand_neg, expand_sub.phase(1))) == Contains("did not in its own phase"));
}

TEST_CASE_FIXTURE(Bench,
                  "a rule that lacks a constant is closer than another's guard, but not than its own") {
  constexpr auto special = rule<"special">(mul(x, y) >> x).when(is_integer(x));
  constexpr auto general = rule<"general">(mul(x, constant(c)) >> x).when(is_integer(x));
  at.set_results({mul(at, a, b), mul(at, a, 2)});
  const auto reason = [&](const RuleSet& rules, std::size_t index) {
    return text(to_string(why_not(graph, rules, graph.main().results()[index].op()).value_or(NearMiss{})));
  };
  CHECK(reason(rule_set(special, general), 0) ==
        Contains("'general' came closest: operand 'y' of toy.mul must be a constant"));
  CHECK(reason(rule_set(general), 1) == Contains("the guard is_integer(x)"));
}

TEST_CASE_FIXTURE(Bench, "the default budget stops rules that undo each other, and one that grows") {
  at.set_results({sub(at, a, b)});
  const auto ending = [&](const RuleSet& rules) {
    const std::string message = message_of([&] { rewrite(graph, rules); });
    return message.substr(message.rfind(':') + 1);
  };
  CHECK(ending(rule_set(expand_sub, rule<"fuse-sub">(add(x, neg(y)) >> sub(x, y)))) ==
        " 'expand-sub', 'fuse-sub'");
  CHECK(ending(rule_set(expand_sub, rule<"grow">(neg(x) >> neg(scale(x))))) == " 'grow'");
  CHECK_NOTHROW(check_well_formed(graph));
}

TEST_CASE_FIXTURE(Bench, "a picture gives each rule a colour, and shows it in the legend") {
  after(rule_set(expand_sub, expand_neg), {toy::abs(at, sub(at, a, b))});
  const std::string picture = to_dot(graph);
  const auto colour_of = [&](std::string_view op) {
    constexpr std::string_view key = "fillcolor=\"";
    const std::size_t start = picture.find(key, picture.find(op)) + key.size();
    return picture.substr(start, picture.find('"', start) - start);
  };
  CHECK(colour_of("toy.abs") == "white");
  CHECK(colour_of("toy.add") != colour_of("toy.mul"));
  CHECK(text(picture) == Contains((colour_of("toy.add") + "\">expand-sub<").c_str()));
  CHECK(text(picture) == Contains((colour_of("toy.mul") + "\">expand-neg<").c_str()));
}

TEST_CASE_FIXTURE(Bench, "names stay text in a picture") {
  at.set_results({neg(named(at, "\"]; \\N <b>&\n\xFF"), a)}, {std::string(20'000, 'x')});
  const std::string picture = to_dot(graph);
  CHECK(text(picture) == Contains(R"(\n&quot;]; \\N &lt;b&gt;&amp;\\x0A\\xFF\n)"));
  CHECK(picture.size() < 2'000);
}

TEST_CASE("a listing groups rules and counts those without a lambda") {
  constexpr auto by_hand = rule<"by-hand">(neg(x) >> [](Builder& /*builder*/, auto m) { return m[x]; });
  const RuleSet rules = rule_set(cancel_neg, by_hand).named("signs") + rule_set(expand_sub);
  CHECK(list_rules(rules) ==
        "// signs: 2 rules, 1 without a lambda\n"
        "rule<\"cancel-neg\">(toy::neg(toy::neg(x)) >> x);\n"
        "// rule<\"by-hand\">(toy::neg(x) >> lambda);\n\n"
        "// no group: 1 rule, 1 without a lambda\n"
        "rule<\"expand-sub\">(toy::sub(x, y) >> toy::add(x, toy::neg(y)));\n\n"
        "// 3 rules, 2 without a lambda\n");
  CHECK(text(list_rules_as_markdown(rules)) == Contains("| signs | 2 | 1 |\n"));

  CHECK(choose_rules(rules, {}).size() == 3);
  CHECK(choose_rules(rules, {"signs"}).size() == 2);
  CHECK(message_of([&] { choose_rules(rules, {"cancel_neg"}); }) ==
        "no rule or group is called 'cancel_neg'; did you mean 'cancel-neg'?");
  CHECK(message_of([&] { choose_rules(rules, {"pool"}); }) == "no rule or group is called 'pool'");
}

TEST_CASE("a long rule breaks between its clauses, then inside the fewest brackets") {
  CHECK(detail::wrap_statement("r(f(x) >> g(h(x, x), h(x, x))).when(p(x));", "// ", 22) ==
        "// r(f(x)\n//     >> g(h(x, x),\n//         h(x, x)))\n//     .when(p(x));\n");
  CHECK(detail::wrap_statement("r(unbreakable(\"a, \\\", b\") >> x);", "", 5) ==
        "r(unbreakable(\"a, \\\", b\")\n    >> x);\n");
}

TEST_CASE("a rule is declarative unless a function that handles ops is written for it alone") {
  static constexpr auto own = function<"own">([](Op op) { return op.operand_count() == 1; });
  static constexpr auto shared = function<"shared">([](Builder& at, Value v) { return neg(at, v); });
  const RuleSet rules = rule_set(rule<"a">(neg(x) >> x).when(own(result)), rule<"b">(neg(x) >> shared(x)),
                                 rule<"c">(sub(x, _) >> shared(x)).when(is_float(x)));
  CHECK(!detail::is_declarative(*rules.find("a"), rules));
  CHECK(detail::is_declarative(*rules.find("b"), rules));
  CHECK(!detail::is_declarative(*rules.find("b"), rules.without("c")));
}

GRAFT_RECORD(Counts, (std::int64_t, operands));

TEST_CASE("a phrase, an extractor or a warning does not hide a rule's own function") {
  static constexpr auto own = function<"own">([](Op op) { return op.operand_count() == 1; });
  static constexpr auto wrapped = phrase<"wrapped">(x)(own(x));
  static constexpr auto counts = extractor<"counts">([](Op op) { return Counts{std::ssize(op.operands())}; });
  const RuleSet rules = rule_set(rule<"phrase">(neg(x) >> x).when(wrapped(result)),
                                 rule<"extractor">(neg(x).as(counts(record<"g", Counts>)) >> x),
                                 rule<"warning">(neg(x) >> x).warns("text", own));
  for (const Rule& one : rules) {
    CAPTURE(one.name());
    CHECK(!detail::is_declarative(one, rules));
  }
}

TEST_CASE_FIXTURE(Bench, "the default budget goes by the ops that are left, not by those that were erased") {
  at.set_results({neg(at, a)});
  for (int i = 0; i < 10; ++i) {
    neg(at, b).op().erase();
  }
  // 10,000, and 200 each for the op and its operand.
  CHECK(text(message_of([&] { rewrite(graph, rule_set(rule<"grow">(neg(x) >> neg(scale(x))))); })) ==
        Contains("after 10400 rewrites"));
}

TEST_CASE_FIXTURE(Bench, "a picture puts a region in a box, and leads its results to the op that holds it") {
  Builder inner = at.new_region();
  inner.set_results({neg(inner, a)});
  const Op holder = at.create(toy::block, Values{b}, {}, std::array{inner.region()});
  at.set_results(holder.results());
  const std::string picture = to_dot(graph);
  const std::size_t box = picture.find("label=\"toy.block region 0\"");
  CHECK(box < picture.find("toy.neg"));
  CHECK(picture.find("toy.neg") < picture.find("  }\n", box));
  CHECK(text(picture) == Contains(str("-> op", holder.id(), " [style=dashed]").c_str()));
}

TEST_CASE_FIXTURE(Bench, "of several guards the one that fails is named, and a wrong constant is shown") {
  at.set_results({mul(at, a, 2)});
  const auto reason = [&](const RuleSet& rules) {
    return text(to_string(why_not(graph, rules, graph.main().results()[0].op()).value_or(NearMiss{})));
  };
  CHECK(reason(rule_set(rule<"both">(mul(x, y) >> x).when(is_float(x) && is_integer(y)))) ==
        Contains("the guard is_integer(y) does not hold"));
  CHECK(reason(rule_set(rule<"unit">(mul(x, 1) >> x))) == Contains("but is the constant"));
}
