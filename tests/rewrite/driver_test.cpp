#include <doctest/doctest.h>

#include <climits>
#include <map>
#include <random>
#include <stdexcept>

#include "graft/ir/dump.hpp"
#include "support/toy.hpp"

using namespace graft;
using namespace graft::vars;
using toy::add, toy::Bench, toy::message_of, toy::mul, toy::neg, toy::scale, toy::sub, toy::sum;

namespace {

constexpr auto expand_sub = rule<"expand-sub">(sub(x, y) >> add(x, neg(y)));
constexpr auto expand_neg = rule<"expand-neg">(neg(x) >> mul(x, -1));
constexpr auto cancel_neg = rule<"cancel-neg">(neg(neg(x)) >> x);
constexpr auto abs_of_neg = rule<"abs-of-neg">(toy::abs(neg(x)) >> toy::abs(x));

Value block_of(Builder& builder, Value captured) {
  Builder inner = builder.new_region();
  inner.set_results({neg(inner, captured)});
  return toy::block(builder, captured, inner.region());
}

Type infer_joined(const Signature& op) {
  return op.type(0).with(Shape{op.type(0).size() + op.type(1).size()});
}
constexpr auto joined = declare<"toy.joined">(operands<"x", "y">, infer_joined);

/// The elements are never read, so the memory is never touched.
Tensor run_blank(const Call& call) { return Tensor::uninitialized(call.result_type()); }

}  // namespace

TEST_CASE_FIXTURE(Bench, "one pass leaves new ops alone, and the fixed point does not") {
  at.locate({.node = "difference", .op = {}});
  at.set_results({sub(at, a, b)});
  CHECK(rewrite_once(graph, rule_set(expand_sub, expand_neg)) == RuleCounts{{"expand-sub", 1}});
  CHECK(shown() == "add(a, neg(b))");
  CHECK(rewrite(graph, rule_set(expand_sub, expand_neg)) == RuleCounts{{"expand-neg", 1}});
  const Op product = graph.main().results()[0].op().operand(1).op();
  CHECK(product.place() == "node 'difference' (toy.sub)");
  CHECK(product.made_by() == "expand-neg");
}

TEST_CASE_FIXTURE(Bench, "users go before producers, new ones included") {
  const RuleSet rules = rule_set(expand_neg, abs_of_neg, rule<"sum">(sum(x) >> neg(x)));
  CHECK(after(rules, {toy::abs(at, neg(at, a)), toy::abs(at, sum(at, b))}) == "abs(a) | abs(b)");
}

TEST_CASE_FIXTURE(Bench, "phases go before priorities, and those before the set's order") {
  constexpr auto other = rule<"other">(neg(x) >> sum(x));
  CHECK(after(rule_set(expand_neg, other), {neg(at, a)}) == "mul(a, -1)");
  CHECK(after(rule_set(expand_neg, other.priority(1)), {neg(at, a)}) == "sum(a)");
  CHECK(after(rule_set(expand_neg.phase(-1), other.priority(1)), {neg(at, a)}) == "mul(a, -1)");
  CHECK(after(rule_set(expand_neg) + rule_set(expand_sub).delayed(1), {sub(at, a, b)}) == "add(a, neg(b))");
  CHECK(after(rule_set(expand_neg.phase(1).lasting(INT_MAX), expand_sub.phase(2)), {sub(at, a, b)}) ==
        "add(a, mul(b, -1))");
}

TEST_CASE_FIXTURE(Bench, "a rule with an assumption runs only when that is granted") {
  const RuleSet rules = rule_set(expand_neg.assuming(Assumption::finite));
  CHECK(after(rules, {neg(at, a)}, {.granted = Assumption::no_overflow}) == "neg(a)");
  CHECK(after(rules, {neg(at, a)}, {.granted = Assumption::finite}) == "mul(a, -1)");
}

TEST_CASE_FIXTURE(Bench, "a rewrite that fails leaves no trace") {
  at.set_results({neg(at, a)});
  SUBCASE("a result of the wrong type") {
    CHECK(rewrite(graph, rule_set(rule<"cast">(neg(x) >> toy::cast(toy::print(x), attr<"to"> = DType::i32))))
              .empty());
  }
  SUBCASE("a cycle") { CHECK(rewrite(graph, rule_set(rule<"cycle">(neg(x) >> add(x, result)))).empty()); }
  SUBCASE("a lambda that declines") {
    CHECK(rewrite(graph, rule_set(rule<"decline">(neg(x) >> [](Builder& builder, auto m) -> Value {
                    block_of(builder, m[x]);
                    decline("no");
                  })))
              .empty());
  }
  SUBCASE("a lambda that throws something else") {
    const RuleSet rules = rule_set(rule<"throw">(
        neg(x) >> [](Builder& builder, auto m) { return Values{toy::print(builder, m[x])}.at(1); }));
    CHECK_THROWS_AS(rewrite(graph, rules), std::out_of_range);
  }
  SUBCASE("an observer that throws") {
    CHECK_THROWS_AS(rewrite(graph, rule_set(expand_neg), {.observer = [](const Firing&) { fail("stop"); }}),
                    Error);
  }
  CHECK(shown() == "neg(a)");
  CHECK(op_count() == 1);
  CHECK(a.has_one_use());
}

TEST_CASE_FIXTURE(Bench, "a rule can hand a region on, and gives it back if it declines") {
  constexpr auto hand_on = rule<"hand-on">(toy::block(x) >> [](Builder& builder, auto m) {
    const Value made = toy::scope(builder, m[x], m.op().region(0));
    if (m[x].dtype() != DType::f32) {
      decline("floats only");
    }
    return made;
  });
  CHECK(after(rule_set(hand_on, expand_neg.phase(1)), {block_of(at, a), block_of(at, n)}) ==
        "scope(a) | block(n)");
  CHECK(toy::show(graph.main().results()[0].op().region(0).results().at(0)) == "mul(a, -1)");
  CHECK(toy::show(graph.main().results()[1].op().region(0).results().at(0)) == "mul(n, -1)");
}

TEST_CASE_FIXTURE(Bench, "rules that never settle are named") {
  const RuleSet rules = rule_set(expand_sub, rule<"there">(neg(x) >> sum(x)), rule<"back">(sum(x) >> neg(x)));
  CHECK(message_of([&] { after(rules, {sub(at, a, b)}, {.budget = 50}); }) ==
        "toy.sum: no fixed point after 50 rewrites; these rules undo each other or grow without end: "
        "'there', 'back'");
  CHECK_NOTHROW(check_well_formed(graph));
  CHECK(op_count() == 2);
}

TEST_CASE_FIXTURE(Bench, "folding computes what is known, and refines types on the way") {
  const Value reshaped = toy::reshape(at, a, neg(at, Ints{-3, -2}));
  CHECK_FALSE(reshaped.type().is_ranked());
  at.set_results({toy::size(at, reshaped), toy::print(at, 1.0), toy::abs(at, 2), neg(at, a)});
  fold_constants(graph, toy::kernels());
  CHECK(shown() == "6 | print(1) | abs(2) | neg(a)");
}

TEST_CASE_FIXTURE(Bench, "folding does not spell out a large splat") {
  at.set_results({neg(at, Tensor::splat(Type(DType::f32, {1 << 20}), 1))});
  fold_constants(graph, toy::kernels());
  CHECK(graph.main().results()[0].op().is(toy::neg));
}

TEST_CASE_FIXTURE(Bench, "folding stops doubling a constant") {
  Value doubled = at.constant(Tensor::of<float>({2}, {1, 2}));
  for (int i = 0; i < 30; ++i) {
    doubled = joined(at, doubled, doubled);
  }
  at.set_results({doubled});
  fold_constants(graph, {{joined, run_blank}});
  CHECK(graph.main().ops().back().is(joined));
  walk(graph, [](Op op) { CHECK((op.is(joined) || op.result().type().size() <= 2 * limits::fold_growth)); });
}

TEST_CASE_FIXTURE(Bench, "folding may pass a large constant on, but not copy it without end") {
  Value weights = at.constant(Tensor::uninitialized(Type(DType::f32, {limits::folded_bytes / 16})));
  Values results;
  for (int i = 0; i < 6; ++i) {
    results.push_back(weights = neg(at, weights));
  }
  SUBCASE("each copy replaces the last") {
    at.set_results({weights});
    fold_constants(graph, {{neg, run_blank}});
    CHECK(graph.main().results()[0].constant() != nullptr);
  }
  SUBCASE("all copies stay") {
    at.set_results(results);
    CHECK_THROWS_WITH(fold_constants(graph, {{neg, run_blank}}),
                      doctest::Contains("folding grows the constants past the limit"));
  }
}

TEST_CASE_FIXTURE(Bench, "the driver folds what a rule builds") {
  const Kernels kernels = toy::kernels();
  CHECK(after(rule_set(expand_sub), {sub(at, a, 4)}, {.kernels = &kernels}) == "add(a, -4)");
  CHECK(op_count() == 2);
}

TEST_CASE_FIXTURE(Bench, "dead code goes, and effects stay") {
  block_of(at, neg(at, a));
  toy::print(at, neg(at, b));
  Builder inner = at.new_region();
  inner.set_results({toy::print(inner, b)});
  toy::block(at, b, inner.region());
  at.set_results({b});
  remove_dead_code(graph);
  CHECK_FALSE(a.is_used());
  CHECK(op_count() == 3);
}

TEST_CASE_FIXTURE(Bench, "equal ops and constants merge, and no others") {
  const Tensor dense = Tensor::of<float>({2}, {1, 1});
  at.set_results({neg(at, add(at, a, dense)), neg(at, add(at, a, Tensor::splat(dense.type(), 1))),
                  scale(at, a), scale(at, a, attr<"by"> = 2), toy::print(at, a), toy::print(at, a)});
  remove_common_subexpressions(graph);
  const Values merged = graph.main().results();
  CHECK(merged[0] == merged[1]);
  CHECK(merged[2] != merged[3]);
  CHECK(merged[4] != merged[5]);
  CHECK(op_count() == 7);
}

TEST_CASE_FIXTURE(Bench, "ops merge even if a different one came first that looks alike") {
  const auto ones_but = [&](float second) {
    return at.constant(Tensor::of<float>({5}, {1, second, 1, 1, 1}));
  };
  at.set_results({ones_but(2), ones_but(3), ones_but(3), ones_but(1),
                  at.constant(Tensor::splat(Type(DType::f32, {5}), 1)), neg(at, a), scale(at, a),
                  scale(at, a)});
  remove_common_subexpressions(graph);
  const Values merged = graph.main().results();
  CHECK(merged[1] == merged[2]);
  CHECK(merged[3] == merged[4]);
  CHECK(merged[6] == merged[7]);
  CHECK(op_count() == 5);
}

TEST_CASE_FIXTURE(Bench, "legalize lists every node that is left, with the closest rule") {
  const Legality no_neg = [](Op op) {
    return op.name().ends_with("neg") ? std::optional<std::string>("not allowed") : std::nullopt;
  };
  const RuleSet rules = rule_set(expand_neg.when(is_float(x)));
  at.set_results({neg(at, a)});
  CHECK(legalize(graph, rules, no_neg) == RuleCounts{{"expand-neg", 1}});
  at.locate({.node = "whole", .op = {}});
  const Value whole = neg(at, n);
  at.locate({.node = "custom", .op = {}});
  at.set_results({whole, at.create_opaque("my.neg", Values{a}, Types{floats}).result()});
  CHECK(message_of([&] { legalize(graph, rules, no_neg); }) ==
        "2 nodes cannot be lowered:\n"
        "  node 'whole' (toy.neg): not allowed; rule 'expand-neg' came closest: the guard is_float(x) does "
        "not hold; x is tensor<2xi32>\n"
        "  node 'custom' (my.neg): graft does not know this op, or not with these attributes and types");
}

// Each of these would overflow the stack if it recursed, and never end if it took quadratic time.
TEST_CASE_FIXTURE(Bench, "a chain of 200,000 ops") {
  Value last = toy::abs(at, a);
  for (int i = 0; i < 200'000; ++i) {
    last = neg(at, last);
  }
  at.set_results({last});
  SUBCASE("is ordered, verified, rewritten and erased") {
    graph.main().ops().front().use(0).set(toy::abs(at, b));
    check_well_formed(graph);
    Graph copy = graph.clone();
    CHECK(rewrite(copy, rule_set(cancel_neg)) == RuleCounts{{"cancel-neg", 100'000}});
    at.set_results({a});
    remove_dead_code(graph);
    CHECK(op_count() == 0);
  }
  SUBCASE("collapses under a pattern that only matches at its start") {
    CHECK(after(rule_set(rule<"deep">(neg(neg(toy::abs(x))) >> toy::abs(x))), {last}) == "abs(a)");
  }
}

TEST_CASE_FIXTURE(Bench, "a rule with two roots does not search all that is upstream") {
  Value last = a;
  for (int i = 0; i < 20'000; ++i) {
    last = add(at, neg(at, last), toy::abs(at, last));
  }
  at.set_results({last});
  const RuleSet rules =
      rule_set(rule<"both">(roots(neg(x), toy::abs(x)) >> toy::copies(x, attr<"count"> = 2)));
  CHECK(rewrite(graph, rules) == RuleCounts{{"both", 20'000}});
}

namespace {

int inferences = 0;

/// Its type tells its operands apart, and whether the second is a constant.
Type infer_telling(const Signature& op) {
  ++inferences;
  return op.constant(1) != nullptr ? op.type(0) : op.type(0).with(op.dtype(1));
}
void complete_telling(Builder& builder, Draft& draft) {
  draft.operands.push_back(builder.zero(draft.operands[1].dtype()));
}
constexpr auto telling = declare<"toy.telling">(operands<"x", "y", "zero?">, infer_telling, complete_telling);

/// Ops on recent values of two types, some constant, some repeated, and some inside a region.
Graph random_graph(unsigned seed) {
  std::mt19937 random(seed);
  Graph graph;
  Builder at(graph);
  Values all;
  for (const DType dtype : {DType::f32, DType::i32, DType::f32, DType::i32}) {
    all.push_back(at.argument(Type(dtype, {2}), str("in", all.size())));
  }
  const auto recent = [&] {
    const Value value = all[all.size() - 2 - (2 * (random() % 2))];
    return random() % 16 == 0 ? at.constant(Tensor::splat(value.type(), 2)) : value;
  };
  while (all.size() < 600) {
    const Value left = recent();
    const Value right = recent();
    switch (random() % 6) {
      case 0: all.push_back(sub(at, left, right)); break;
      case 1: all.push_back(mul(at, left, neg(at, right))); break;
      case 2: all.push_back(scale(at, left, attr<"by"> = random() % 2)); break;
      case 3: all.push_back(toy::shift(at, left, recent())); break;
      case 4: all.push_back(block_of(at, left)); break;
      default: all.push_back(add(at, left, right));
    }
  }
  at.set_results(all);
  return graph;
}

/// Covers names, types, attributes, wiring and origins, but not the order of the ops.
std::size_t fingerprint(const Graph& graph) {
  check_well_formed(graph);
  std::map<std::size_t, std::size_t> hashes;
  std::size_t sum = 0;
  walk(graph, [&](Op op) {
    std::string text = str(op.name(), op.made_by(), op.result().type());
    for (const Value operand : op.operands()) {
      text += str(' ', operand.op().location().node, hashes[operand.id()]);
    }
    for (const NamedAttribute& attribute : op.attributes()) {
      text += str(attribute.value);
    }
    sum += hashes[op.result().id()] = std::hash<std::string>{}(text);
  });
  return sum;
}

template <class Term>
RuleSet varied_rules(Term input) {
  constexpr auto has_one_use =
      function<"has_one_use">([](Value value) { return value.has_one_use() ? 1.0 : 2.0; });
  return rule_set(
      rule<"in-place">(neg(x) >> toy::abs(input)), rule<"swapped">(sub(x, y) >> sum(y, input)),
      rule<"nested">(mul(x, neg(y).as(d)) >> neg(sum(y, input, y))).when(one_use(d) && is_float(x)),
      rule<"on-attribute">(scale(x, attr<"by"> = 1.0) >> input),
      rule<"computed">(scale(x, attr<"by"> = c) >>
                       toy::roll(sum(input, c + 3), attr<"axis"> = rank_of(x) - 1))
          .when(c < 1),
      rule<"by-type">(toy::shift(x, y) >> telling(input, y)),
      rule<"past-types">(add(x, y) >> sum(input, y, has_one_use(result))));
}

}  // namespace

TEST_CASE("a rule that keeps firing builds from its program what it would have built anyway") {
  // An `Op` may tell anything, so a right side that takes one is evaluated each time.
  constexpr auto opaquely = function<"opaquely">([](Op op) { return op.result(); });
  for (unsigned seed = 0; seed < 6; ++seed) {
    for (const auto driver : {rewrite, rewrite_once}) {
      Graph evaluated = random_graph(seed);
      Graph programmed = evaluated.clone();
      inferences = 0;
      const RuleCounts counts = driver(evaluated, varied_rules(opaquely(x)), {});
      const int in_full = std::exchange(inferences, 0);
      CHECK(driver(programmed, varied_rules(x), {}) == counts);
      CHECK(inferences < in_full / 2);
      CHECK(fingerprint(programmed) == fingerprint(evaluated));
    }
  }
}

TEST_CASE("an observer changes neither the ops, nor their order, nor that of their uses") {
  const auto listing = [](const Graph& graph) {
    std::map<std::size_t, std::size_t> places;
    walk(graph, [&](Op op) { places.emplace(op.id(), places.size()); });
    std::string text = detail::dump(graph.main());
    walk(graph, [&](Op op) {
      for (Use use = op.result().first_use(); use; use = use.next()) {
        text += str(' ', places[use.user().id()]);
      }
    });
    return text;
  };
  for (unsigned seed = 0; seed < 6; ++seed) {
    for (const auto driver : {rewrite, rewrite_once}) {
      Graph watched = random_graph(seed);
      Graph alone = watched.clone();
      const auto observer = [](const Firing& firing) {
        REQUIRE(firing.replacements.size() == 1);
        REQUIRE(firing.replacements[0] != firing.replaced[0]);
      };
      CHECK(driver(watched, varied_rules(x), {.observer = observer}) == driver(alone, varied_rules(x), {}));
      CHECK(alone.op_id_bound() < watched.op_id_bound());  // Some ops only changed their kind.
      CHECK(listing(alone) == listing(watched));
    }
  }
}

TEST_CASE("a rule that failed at one op still fires at the next that differs only further away") {
  const RuleSet rules =
      rule_set(rule<"same">(sub(x, x) >> toy::print(x)), rule<"two">(toy::shift(x, 2) >> toy::print(x)),
               rule<"inner-kind">(mul(x, neg(sub(y, z))) >> toy::print(x)),
               rule<"inner-attribute">(add(x, scale(y, attr<"by"> = c)) >> toy::print(x)).when(c > 0),
               rule<"uses">(scale(x) >> toy::print(x)).when(is_float(x) && one_use(x)),
               rule<"type">(sub(x, y) >> toy::print(x)).when(is_integer(x) && is_constant(y)),
               rule<"later">(scale(x, attr<"by"> = 0.0) >> toy::print(x)).when(is_integer(x)).phase(1));
  for (unsigned seed = 0; seed < 6; ++seed) {
    Graph graph = random_graph(seed);
    CHECK(rewrite(graph, rules).contains("later"));
    walk(graph, [&](Op op) {
      for (const Rule& rule : rules) {
        const bool is_last = rule.options().phase == 1 || rule.name() != "uses";  // Phase 1 frees values.
        REQUIRE_FALSE(
            (is_last && rule.may_match(op.spec()) && detail::Matcher().match(rule, op, [] { return true; })));
      }
    });
  }
}

TEST_CASE_FIXTURE(Bench, "what lies behind a list is no part of an outline") {
  const auto fires = [&](const RuleSet& rules, Value first, Value hit, Value last) {
    at.set_results({first, hit, last});
    return rewrite(graph, rules).size() == 1;
  };
  SUBCASE("the number of results") {
    const auto miss = [&] {
      const Op two = toy::copies(at, a, attr<"count"> = 2);
      return sum(at, two.results(), two.result());
    };
    const Value first = miss();
    const Value hit = sum(at, toy::copies(at, a, attr<"count"> = 3).results());
    CHECK(fires(rule_set(rule<"all">(sum(results_of(toy::copies(x))) >> x)), first, hit, miss()));
  }
  SUBCASE("the items' attributes") {
    const auto rolls = [&](int axis) {
      const Value rolled = toy::roll(at, a, attr<"axis"> = axis);
      return sum(at, rolled, rolled);
    };
    constexpr auto ks = var<"ks">;
    const Value first = rolls(0);
    const Value hit = rolls(-1);
    CHECK(fires(
        rule_set(
            rule<"last">(sum(each(c.in(ks), toy::roll(x, attr<"axis"> = c))) >> x).when(sum_of(ks) == -2)),
        first, hit, rolls(0)));
  }
}

TEST_CASE_FIXTURE(Bench, "a function that counts uses sees those that its right side has made") {
  const Value twice = toy::abs(at, b);
  at.set_results({sub(at, a, a), sub(at, b, twice), twice});
  rewrite_once(graph, rule_set(rule<"count">(sub(x, y) >> scale(neg(x), attr<"by"> = use_count(y)))));
  CHECK(graph.main().results()[0].op().attr<double>("by") == 3);
  CHECK(graph.main().results()[1].op().attr<double>("by") == 2);
}

TEST_CASE_FIXTURE(Bench, "an observer does not change which further root a later run finds") {
  const Value negated = neg(at, a);
  at.set_results({negated, toy::abs(at, a), neg(at, b), scale(at, a)});
  Graph watched = graph.clone();
  rewrite(graph, rule_set(rule<"first">(neg(x) >> toy::abs(x))));
  rewrite(watched, rule_set(rule<"first">(neg(x) >> toy::abs(x))),
          {.observer = [](const Firing& /*firing*/) {}});
  for (Graph* each : {&graph, &watched}) {
    rewrite(*each, rule_set(rule<"both">(roots(scale(x), toy::abs(x)) >> results(sum(x), sub(x, x)))));
    CHECK(each->main().results()[0].op().is(sub));
  }
}

TEST_CASE_FIXTURE(Bench, "a graph that has shed its erased ops is whole") {
  constexpr std::size_t count = 140'000;  // Their operands fill two huge pages.
  Value last = a;
  for (std::size_t i = 0; i < count; ++i) {
    last = sub(at, last, b);
  }
  at.set_results({last});
  rewrite_once(graph, rule_set(rule<"swap">(sub(x, y) >> add(y, x))));
  CHECK((last.op().is_erased() && last.op().is(sub)));
  std::size_t length = 0;
  for (last = graph.main().results()[0]; last.op().is(add) && last.op().operand(0) == b; ++length) {
    last = last.op().operand(1);
  }
  CHECK((last == a && length == count));
}

TEST_CASE_FIXTURE(Bench, "a guard on types is asked once for all ops of one outline") {
  static int asked = 0;
  constexpr auto is_wide =
      function<"is_wide">([](const Type& type) { return ++asked < 0 || type.size() > 99; });
  Value last = a;
  for (int i = 0; i < 100; ++i) {
    last = neg(at, last);
  }
  at.set_results({last});
  CHECK(rewrite(graph, rule_set(rule<"wide">(neg(x) >> x).when(is_wide(x)))).empty());
  CHECK(asked == 2);  // After an argument, and after another neg.
}

TEST_CASE_FIXTURE(Bench, "a rule fires on an op or a type that another has made") {
  constexpr auto is_half = function<"is_half">([](const Type& type) { return type.dtype() == DType::f16; });
  const RuleSet rules =
      rule_set(abs_of_neg, rule<"sum">(sum(x) >> neg(x)),
               rule<"through-half">(scale(x) >> toy::cast(toy::print(toy::cast(x, attr<"to"> = DType::f16)),
                                                          attr<"to"> = DType::f32)),
               rule<"print-half">(toy::print(x) >> toy::abs(x)).when(is_half(x)));
  CHECK(after(rules, {toy::abs(at, sum(at, a)), scale(at, b)}) == "abs(a) | cast(abs(cast(b; f16)); f32)");
}

TEST_CASE_FIXTURE(Bench, "a rule fires once dead code is out of its way") {
  const Value negated = neg(at, a);
  scale(at, negated);
  const RuleSet rules = rule_set(rule<"only-user">(toy::abs(neg(x).as(d)) >> toy::abs(x)).when(one_use(d)));
  CHECK(after(rules, {toy::abs(at, negated)}) == "abs(a)");
}

TEST_CASE_FIXTURE(Bench, "a rule fires once folding has made its constant") {
  const Kernels kernels = toy::kernels();
  const RuleSet rules = rule_set(rule<"deep">(scale(sub(x, constant(c))) >> add(x, c)));
  CHECK(after(rules, {scale(at, sub(at, a, neg(at, 2.0)))}, {.kernels = &kernels}) == "add(a, -2)");
}

TEST_CASE_FIXTURE(Bench, "a rule with two roots fires once its second is made") {
  const RuleSet rules =
      rule_set(rule<"sum">(sum(x) >> toy::abs(x)),
               rule<"both">(roots(neg(x), toy::abs(x)) >> toy::copies(x, attr<"count"> = 2)));
  at.set_results({neg(at, a), sum(at, a)});
  CHECK(rewrite_once(graph, rules) == RuleCounts{{"both", 1}, {"sum", 1}});
}

TEST_CASE_FIXTURE(Bench, "a test of a type may throw for one that its rule never meets") {
  constexpr auto is_wide = function<"is_wide">([](const Type& type) { return type.shape().at(1) > 4; });
  const Value wide = at.argument(Type(DType::f32, {2, 5}), "wide");
  CHECK(after(rule_set(expand_neg.when(is_wide(x))), {neg(at, a), neg(at, wide), n}) ==
        "neg(a) | mul(wide, -1) | n");
}

namespace {

void complete_with_region(Builder& builder, Draft& draft) {
  Builder inner = builder.new_region();
  inner.set_results({draft.operands[0]});
  draft.regions.push_back(inner.region());
}
constexpr auto wrapped =
    declare<"toy.wrapped">(operands<"x">, regions<1>, toy::infer_block, complete_with_region);

}  // namespace

TEST_CASE_FIXTURE(Bench, "a region that a completion adds goes to no later op") {
  CHECK(after(rule_set(rule<"wrap">(neg(x) >> wrapped(x))), {neg(at, a), neg(at, b)}) ==
        "wrapped(a) | wrapped(b)");
}
