#include <doctest/doctest.h>

#include "support/toy.hpp"

using namespace graft;
using namespace graft::vars;
using toy::add, toy::Bench, toy::copies, toy::mul, toy::neg, toy::roll, toy::scale, toy::sub, toy::sum;

TEST_CASE_FIXTURE(Bench, "a repeated variable matches one value, and `as` names an inner one") {
  const RuleSet rules =
      rule_set(rule<"twice">(add(x, x) >> mul(x, 2)), rule<"idempotent">(toy::abs(toy::abs(_).as(d)) >> d));
  CHECK(after(rules, {add(at, a, a), add(at, a, b), toy::abs(at, toy::abs(at, b))}) ==
        "mul(a, 2) | add(a, b) | abs(b)");
}

TEST_CASE_FIXTURE(Bench, "an op that the right side names twice is built once, for each firing") {
  const RuleSet rules = rule_set(rule<"square">(sum(x, y) >> mul(sub(x, y), sub(x, y))));
  CHECK(after(rules, {sum(at, a, b), sum(at, b, a)}) ==
        "mul(sub(a, b), sub(a, b)) | mul(sub(b, a), sub(b, a))");
  CHECK(op_count() == 4);
}

TEST_CASE_FIXTURE(Bench, "a commutative op is tried the other way when a later operand or a guard fails") {
  const RuleSet rules = rule_set(rule<"cancel">(sub(add(x, y), y) >> x),
                                 rule<"guarded">(mul(x, y) >> sub(x, y)).when(is_constant(y)));
  CHECK(after(rules, {sub(at, add(at, a, b), a), mul(at, Tensor::splat(floats, 3), a), mul(at, a, b)}) ==
        "b | sub(a, [3, 3, 3, 3, 3, 3]) | mul(a, b)");
}

TEST_CASE_FIXTURE(Bench, "constants match by value") {
  const RuleSet rules =
      rule_set(rule<"zero">(add(x, zeros) >> x), rule<"one">(mul(x, ones) >> x),
               rule<"tenth">(mul(x, splat(0.1)) >> neg(x)), rule<"same">(toy::reshape(x, ints(2, 3)) >> x),
               rule<"clear">(sub(x, x) >> zeros));
  const Tensor mixed = Tensor::of<float>({2}, {0, 1});
  const Tensor huge = Tensor::splat(Type(DType::i32, {1 << 20, 1 << 20}), 2);
  CHECK(after(rules, {add(at, a, 0), mul(at, b, 1), mul(at, a, 0.1), add(at, a, mixed), sub(at, n, n)}) ==
        "a | b | neg(a) | add(a, [0, 1]) | [0, 0]");
  CHECK(after(rules, {toy::reshape(at, a, Ints{2, 3}), toy::reshape(at, a, Ints{3, 2})}) ==
        "a | reshape(a, [3, 2])");
  at.set_results({sum(at, n, huge)});
  CHECK(rewrite(graph, rule_set(rule<"pair">(sum(x, ints(2, 2)) >> x))).empty());
}

TEST_CASE_FIXTURE(Bench, "attributes are matched, captured, computed and copied") {
  const RuleSet rules =
      rule_set(rule<"unit">(scale(x, attr<"by"> = 1) >> x),
               rule<"merge">(scale(scale(x, attr<"by"> = c), attr<"by"> = d) >> scale(x, attr<"by"> = c * d)),
               rule<"front">(roll(x, attr<"axis"> = axis, attr<"mode"> = either("wrap", "edge")) >>
                             roll(x, attrs_of(result), attr<"axis"> = axis + rank_of(x)))
                   .when(axis < 0));
  const Value six = scale(at, scale(at, a, attr<"by"> = 2), attr<"by"> = 3);
  CHECK(after(rules, {six, scale(at, b), roll(at, a, attr<"axis"> = -1, attr<"mode"> = "edge"),
                      roll(at, a, attr<"axis"> = -1, attr<"mode"> = "zero")}) ==
        "scale(a; 6) | b | roll(a; 1; 'edge'; [1]) | roll(a; -1; 'zero'; [1])");
}

TEST_CASE_FIXTURE(Bench, "lists are bound, mapped, folded and spliced") {
  const Value nested = sum(at, a, sum(at, b, a), b);
  SUBCASE("splice") {
    CHECK(after(rule_set(rule<"flatten">(sum(many(xs), sum(many(ys)), many(z)) >> sum(xs, ys, z))),
                {nested}) == "sum(a, b, a, b)");
  }
  SUBCASE("chain") {
    CHECK(after(rule_set(rule<"chain">(sum(many(xs)) >> fold(add, xs))), {nested}) ==
          "add(add(a, add(b, a)), b)");
  }
  SUBCASE("each builds its body anew for every item") {
    const RuleSet rules =
        rule_set(rule<"each">(neg(sum(many(xs))) >> sum(each(x.in(xs), mul(toy::abs(x), toy::abs(x))))));
    CHECK(after(rules, {neg(at, sum(at, a, b))}) == "sum(mul(abs(a), abs(a)), mul(abs(b), abs(b)))");
  }
  SUBCASE("a fold's list may reuse the name of its total") {
    const RuleSet rules = rule_set(rule<"fold">(
        neg(x) >> fold(y.from(x), axis.in(each(y.in(shape_of(x)), y * 2)), scale(y, attr<"by"> = axis))));
    CHECK(after(rules, {neg(at, a)}) == "scale(scale(a; 4); 6)");
  }
  SUBCASE("a scan gives its total after each item, which may be several values") {
    const RuleSet rules =
        rule_set(rule<"scan">(neg(x) >> sum(scan(ys.from(results(x, x)), axis.in(ints(2, 3)),
                                                 results(scale(ys[1], attr<"by"> = axis), ys[0])))));
    CHECK(after(rules, {neg(at, a)}) == "sum(scale(a; 2), a, scale(a; 3), scale(a; 2))");
  }
  SUBCASE("each over no integers gives no integers") {
    const RuleSet rules = rule_set(
        rule<"steps">(neg(x) >> roll(x, attr<"axis"> = 0, attr<"steps"> = each(d.in(shape_of(x)), d + 1))));
    CHECK(after(rules, {neg(at, a), neg(at, 5)}) == "roll(a; 0; 'wrap'; [3, 4]) | roll(5; 0; 'wrap'; [])");
  }
  SUBCASE("and those are an operand still") {
    const RuleSet rules = rule_set(rule<"sizes">(neg(x) >> toy::reshape(x, each(d.in(shape_of(x)), d * 1))));
    CHECK(after(rules, {neg(at, 5)}) == "reshape(5, [])");
  }
  SUBCASE("each over the results of an op that has one") {
    const RuleSet rules =
        rule_set(rule<"one">(neg(x) >> sum(each(y.in(copies(x, attr<"count"> = 1)), toy::abs(y)))));
    CHECK(after(rules, {neg(at, a)}) == "sum(abs(copies(a; 1)))");
  }
}

TEST_CASE_FIXTURE(Bench, "ops with several results stand on either side") {
  const Op one = copies(at, a, attr<"count"> = 2);
  const Op other = copies(at, a, attr<"count"> = 2);
  SUBCASE("picks of one pattern mean one op") {
    CHECK(after(rule_set(rule<"picks">(sub(copies(x)[0], copies(x)[1]) >> x)),
                {sub(at, one.result(0), one.result(1)), sub(at, one.result(0), other.result(1))}) ==
          "a | sub(copies(a; 2)#0, copies(a; 2)#1)");
  }
  SUBCASE("a negative pick counts from the back") {
    CHECK(after(rule_set(rule<"last">(neg(copies(x)[-1]) >> copies(x, attr<"count"> = 3)[-1])),
                {neg(at, one.result(1)), neg(at, one.result(0))}) == "copies(a; 3)#2 | neg(copies(a; 2)#0)");
  }
  SUBCASE("results_of takes all of them, in order") {
    CHECK(after(rule_set(rule<"all">(sum(results_of(copies(x))) >> x)),
                {sum(at, one.results()), sum(at, one.result(1), one.result(0))}) ==
          "a | sum(copies(a; 2)#1, copies(a; 2)#0)");
  }
  SUBCASE("results that are left out must be unused") {
    const Op three = copies(at, b, attr<"count"> = 3);
    CHECK(after(rule_set(rule<"two">(copies(x) >> results(x, neg(x)))),
                {one.result(0), one.result(1), three.result(2)}) == "a | neg(a) | copies(b; 3)#2");
  }
}

TEST_CASE_FIXTURE(Bench, "alternatives, optional ops and optional operands") {
  const RuleSet rules = rule_set(rule<"one-of">(one_of(sub, sum)(x, x) >> x),
                                 rule<"maybe">(toy::abs(maybe(one_of(neg, scale)(x))) >> mul(x, x)),
                                 rule<"no-shift">(toy::shift(x) >> x));
  CHECK(after(rules, {sub(at, a, a), sum(at, b, b), toy::abs(at, scale(at, a)), toy::abs(at, b),
                      toy::shift(at, a), toy::shift(at, a, b)}) ==
        "a | b | mul(a, a) | mul(b, b) | a | shift(a, b)");
}

TEST_CASE_FIXTURE(Bench, "a family matches by trait, and `like` rebuilds what it matched") {
  const RuleSet rules = rule_set(rule<"hoist">(elementwise(toy::shift(x)).as(y) >> toy::shift(like(y)(x))));
  CHECK(after(rules, {scale(at, toy::shift(at, a), attr<"by"> = 2), sum(at, toy::shift(at, b))}) ==
        "shift(scale(a; 2), 0) | sum(shift(b, 0))");
}

TEST_CASE_FIXTURE(Bench, "`like` declines what is not a declared op") {
  CHECK(after(rule_set(rule<"like">(sub(x, y) >> like(y)(x))),
              {sub(at, a, b), sub(at, a, 1), sub(at, a, neg(at, b))}) == "sub(a, b) | sub(a, 1) | neg(a)");
}

TEST_CASE_FIXTURE(Bench, "several roots are replaced together, unless that would make a cycle") {
  const RuleSet rules =
      rule_set(rule<"pair">(roots(neg(x), sub(x, y)) >> copies(add(x, y), attr<"count"> = 2)));
  CHECK(after(rules, {neg(at, a), sub(at, a, b)}) == "copies(add(a, b); 2)#0 | copies(add(a, b); 2)#1");
  CHECK(after(rules, {sub(at, a, toy::abs(at, neg(at, a)))}) == "sub(a, abs(neg(a)))");
}

TEST_CASE_FIXTURE(Bench, "guards compose, and one that cannot be decided does not hold") {
  const RuleSet rules =
      rule_set(rule<"guard">(neg(x) >> x).when(!is_float(x) || (dim_of(x, 0) == 2 && one_use(x))));
  const Value vague = at.argument(Type::unranked(DType::f32), "v");
  CHECK(after(rules, {neg(at, n), neg(at, a), neg(at, b), b, neg(at, vague)}) ==
        "n | a | neg(b) | b | neg(v)");
}

TEST_CASE_FIXTURE(Bench, "a float constant equals an integer only if it is that integer") {
  const RuleSet rules = rule_set(rule<"right">(sub(x, constant(c)) >> x).when(c == 0),
                                 rule<"left">(sum(x, constant(c)) >> x).when(1 == c));
  CHECK(after(rules, {sub(at, a, 0.5), sub(at, a, 0.0), sum(at, b, 1.5), sum(at, b, 1.0)}) ==
        "sub(a, 0.5) | a | sum(b, 1.5) | b");
}

TEST_CASE_FIXTURE(Bench,
                  "a guard compares constants by their elements, and takes no stored integer for a number") {
  const RuleSet equal = rule_set(rule<"equal">(sum(x, constant(c), constant(d)) >> x).when(c == d));
  CHECK(after(equal, {sum(at, a, 2.0, 2.0), sum(at, b, 2.0, 3.0)}) == "a | sum(b, 2, 3)");
  const Tensor five = Tensor::splat(Type(DType::i8, {}), 0).with(Quantization(0.5, -10));
  at.set_results({sum(at, at.argument(five.type(), "q"), five)});
  CHECK(rewrite(graph, rule_set(rule<"zero">(sum(x, constant(c)) >> x).when(c == 0),
                                rule<"less">(sum(x, constant(c)) >> x).when(c < 1),
                                rule<"list">(sum(x, ints(0)) >> x)))
            .empty());
}

TEST_CASE_FIXTURE(Bench, "a real attribute matches as a model stores it") {
  CHECK(after(rule_set(rule<"fifth">(scale(x, attr<"by"> = 0.2) >> x)),
              {scale(at, a, attr<"by"> = 0.2F), scale(at, b, attr<"by"> = 0.25)}) == "a | scale(b; 0.25)");
}

TEST_CASE_FIXTURE(Bench, "integer arithmetic declines where it would overflow") {
  const RuleSet rules =
      rule_set(rule<"divide">(roll(x, attr<"axis"> = c) >> scale(x, attr<"by"> = (INT64_MIN / c) * 4)));
  at.set_results(
      {roll(at, a, attr<"axis"> = -1), roll(at, a, attr<"axis"> = 0), roll(at, a, attr<"axis"> = 2)});
  CHECK(rewrite(graph, rules).empty());
  CHECK(after(rules, {roll(at, a, attr<"axis"> = INT64_MIN)}) == "scale(a; 4)");
}

TEST_CASE_FIXTURE(Bench, "a computed number has an opposite, and an integer has a remainder") {
  const auto on_axes = [&](const RuleSet& rules, std::int64_t first, std::int64_t second) {
    return after(rules, {roll(at, a, attr<"axis"> = first), roll(at, a, attr<"axis"> = second)});
  };
  CHECK(on_axes(rule_set(rule<"opposite">(roll(x, attr<"axis"> = c) >> scale(x, attr<"by"> = -c % 4))), 7,
                INT64_MIN) == "scale(a; -3) | roll(a; -9223372036854775808; 'wrap'; [1])");
  CHECK(on_axes(rule_set(rule<"least">(roll(x, attr<"axis"> = c) >> scale(x, attr<"by"> = INT64_MIN % c))),
                -1, 0) == "scale(a; 0) | roll(a; 0; 'wrap'; [1])");
  const RuleSet on_reals = rule_set(rule<"remainder">(scale(x, attr<"by"> = c) >> add(x, c % 2)),
                                    rule<"opposite">(scale(x, attr<"by"> = c) >> mul(x, -c)));
  CHECK(after(on_reals, {scale(at, a, attr<"by"> = 2.5)}) == "mul(a, -2.5)");
  CHECK(to_string(Rule(rule<"r">(roll(x, attr<"axis"> = c) >> mul(x, -(c + 1) % 2 - -(-c))))) ==
        "toy::roll(x, attr<\"axis\"> = c) >> toy::mul(x, -(c + 1) % 2 - -(-c))");
}

TEST_CASE_FIXTURE(Bench, "integers that the result's type cannot hold are not wrapped") {
  const Value wide = at.argument(Type(DType::f32, {std::int64_t{1} << 32, 1}), "wide");
  CHECK(after(rule_set(rule<"shape">(toy::reshape(_, sum(_, toy::cast(x))) >> shape_of(x))),
              {toy::reshape(at, n, sum(at, n, toy::cast(at, wide, attr<"to"> = DType::i32)))}) ==
        "reshape(n, sum(n, cast(wide; i32)))");
  CHECK(after(rule_set(rule<"shape">(toy::reshape(_, sum(_, toy::cast(x))) >> shape_of(x))),
              {toy::reshape(at, n, sum(at, n, toy::cast(at, a, attr<"to"> = DType::i32)))}) == "[2, 3]");
}

TEST_CASE_FIXTURE(Bench, "if_else builds one branch, and `where` takes any predicate") {
  const RuleSet rules = rule_set(
      rule<"branch">(mul(x, constant(c)) >> if_else(is_float(x), neg(x), filled(shape_of(x), c, dtype_of(x))))
          .when(where(c, [](const Tensor& t) { return t.at<double>(0) < 0; })));
  CHECK(after(rules, {mul(at, a, -1), mul(at, n, -2), mul(at, a, 1)}) == "neg(a) | [-2, -2] | mul(a, 1)");
}

TEST_CASE_FIXTURE(Bench, "a lambda's captures have the types that the left side gives them") {
  constexpr auto typed =
      rule<"typed">(sum(roll(x, attr<"axis"> = axis), constant(c), many(xs)) >> [](Builder& builder, auto m) {
        static_assert(std::same_as<decltype(m[x]), Value> && std::same_as<decltype(m[axis]), std::int64_t> &&
                      std::same_as<decltype(m[c]), Tensor> && std::same_as<decltype(m[xs]), Values>);
        return sum(builder, m[xs], m.value(c), scale(builder, m[x], attr<"by"> = m[axis]));
      }).when([](auto m) { return m.op().operand_count() == 3; });
  const Value rolled = roll(at, a, attr<"axis"> = 7);
  CHECK(after(rule_set(typed), {sum(at, rolled, 2.0, b), sum(at, rolled, 2.0)}) ==
        "sum(b, 2, scale(a; 7)) | sum(roll(a; 7; 'wrap'; [1]), 2)");
}

TEST_CASE("rules print as they are written") {
  CHECK(to_string(Rule(rule<"a">(add(x, neg(_).as(d)) >> scale(d, attr<"by"> = (rank_of(x) + 1) * 2))
                           .when(is_float(x) || !one_use(d))
                           .when(is_static(x))
                           .assuming(Assumption::finite))) ==
        "toy::add(x, toy::neg(_).as(d)) >> toy::scale(d, attr<\"by\"> = (rank_of(x) + 1) * 2) when "
        "(is_float(x) || !one_use(d)) && is_static(x) assuming finite");
  CHECK(to_string(
            Rule(rule<"b">(sum(copies(y)[1], many(xs)) >> fold(add, each(x.in(xs), mul(x, splat(0.5))))))) ==
        "toy::sum(toy::copies(y)[1], many(xs)) >> fold(toy::add, each(x.in(xs), toy::mul(x, splat(0.5))))");
  CHECK(to_string(Rule(rule<"c">(one_of(add, sub)(x, either(neg(y), toy::abs(neg(y)))) >> x))) ==
        "one_of(toy::add, toy::sub)(x, either(toy::neg(y), toy::abs(toy::neg(y)))) >> x");
}

TEST_CASE("sets are joined and selected by name") {
  const RuleSet first = rule_set(rule<"a">(neg(x) >> x), rule<"b">(neg(x) >> x)).named("group");
  const RuleSet all = first + rule_set(rule<"c">(neg(x) >> x));
  CHECK(all.select({"group"}).size() == 2);
  CHECK(all.select({"c", "a"}).begin()->name() == "a");
  CHECK(toy::message_of([&] { return all.select({"d"}); }) == "no rule or set is called 'd'");
  CHECK(toy::message_of([&] { return all + first; }) ==
        "two rules are called 'a'; to put one in the other's place, use RuleSet::replace");
}

TEST_CASE("a list outside an op's operands is a mistake") {
  using detail::Mistake, detail::scope_of;
  CHECK(scope_of<decltype(sum(many(xs).as(ys)))>.diagnosis.mistake == Mistake::misplaced_term);
  CHECK(scope_of<decltype(sum(either(many(xs), x)))>.diagnosis.mistake == Mistake::misplaced_term);
  CHECK(scope_of<decltype(neg(maybe(sum(many(xs)))))>.diagnosis.mistake == Mistake::misplaced_term);
}
