// Rules that must not compile. Each `#elif` is a test: its comment gives the error, the rule and the culprit.
// With no case defined, this is the control, and compiles.
#include "dialect.hpp"

using namespace tiny;
using namespace graft::vars;

// clang-format off
#if !defined(MISTAKEN)
constexpr auto a = rule<"a">(add(x, neg(y)) >> roll(y, attr<"by"> = rank_of(x))).when(one_use(y));
constexpr auto b = rule<"b">(roll(x, attr<"by"> = c) >> [](Builder& at, auto m) { return neg(at, m[x]); })
                       .when([](auto m) { return m[c] == 0; });
[[maybe_unused]] constexpr auto table = rule_table(a, b, rule<"c">(either(neg(x), sum(x, many(xs))) >> x));
RuleSet both() { return rule_set(a, b); }

#elif defined(OPERANDS_ON_THE_LEFT)  // wrong_operand_count r tiny.neg
constexpr auto r = rule<"r">(add(x, neg(y, z)) >> add(y, z)).when(one_use(y));
#elif defined(OPERANDS_ON_THE_RIGHT)  // wrong_operand_count r tiny.add
constexpr auto r = rule<"r">(neg(x) >> neg(add(x)));
#elif defined(OPERANDS_UNDER_A_PICK)  // wrong_operand_count r tiny.add
constexpr auto r = rule<"r">(neg(x) >> add(x)[0]);
#elif defined(OPERANDS_OF_A_GUARD)  // wrong_operand_count r same_shape
constexpr auto r = rule<"r">(neg(x) >> x).when(same_shape(x));
#elif defined(OPERANDS_ON_A_BUILDER)  // wrong_operand_count builder tiny.add
Value twice(Builder& at, Value v) { return add(at, v); }

#elif defined(GRADIENT_OF_A_STRANGER)  // unbound_variable gradient::r y
constexpr auto r = gradient<"r">(neg(x) >> add(dy, y));

#elif defined(UNKNOWN_ATTRIBUTE)  // unknown_attribute r bye
constexpr auto r = rule<"r">(roll(x, attr<"bye"> = c) >> x).when(c == 0);
#elif defined(UNKNOWN_ATTRIBUTE_BEFORE_A_LAMBDA)  // unknown_attribute r bye
constexpr auto r = rule<"r">(roll(x, attr<"bye"> = c) >> x).when([](auto m) { return m[c] < 0; });
#elif defined(UNKNOWN_ATTRIBUTE_ON_A_BUILDER)  // unknown_attribute tiny.roll bye
Value shift(Builder& at, Value v) { return roll(at, v, attr<"bye"> = 1); }
#elif defined(MISSING_ATTRIBUTE)  // missing_attribute r by
constexpr auto r = rule<"r">(neg(x) >> roll(x));
#elif defined(LITERAL_ATTRIBUTE)  // wrong_attribute_type r by
constexpr auto r = rule<"r">(roll(x, attr<"by"> = "one") >> x);
#elif defined(CAPTURED_ATTRIBUTE)  // wrong_attribute_type r by
constexpr auto r = rule<"r">(roll(x, attr<"mode"> = c) >> roll(x, attr<"by"> = c));
#elif defined(ARGUMENT_NOT_CONSTANT)  // wrong_argument_type r dim_of
constexpr auto r = rule<"r">(add(x, y) >> x).when(dim_of(x, y) == 1);
#elif defined(GUARD_NOT_BOOLEAN)  // wrong_argument_type r when
constexpr auto r = rule<"r">(neg(x) >> x).when(rank_of(x));
#elif defined(HALF_A_GUARD_NOT_BOOLEAN)  // wrong_argument_type r &&
constexpr auto r = rule<"r">(neg(x) >> x).when(is_float(x) && rank_of(x));
#elif defined(ARITHMETIC_ON_OPERANDS)  // wrong_argument_type r -
constexpr auto r = rule<"r">(add(x, neg(y)) >> x - y);
#elif defined(TEXT_AS_AN_OPERAND)  // wrong_argument_type r tiny.add
constexpr auto r = rule<"r">(roll(x, attr<"mode"> = c) >> add(x, c));

#elif defined(UNBOUND_ON_THE_RIGHT)  // unbound_variable r y
constexpr auto r = rule<"r">(neg(x) >> add(y, z));
#elif defined(UNBOUND_IN_A_GUARD)  // unbound_variable r y
constexpr auto r = rule<"r">(neg(x) >> x).when(is_float(x) && one_use(y));
#elif defined(UNBOUND_IN_A_GUARD_LAMBDA)  // unbound_variable r y
constexpr auto r = rule<"r">(neg(x) >> x).when([](auto m) { return m[y].rank() == 0; });
#elif defined(UNBOUND_NUMBER_IN_A_LAMBDA)  // unbound_variable r axis
constexpr auto r = rule<"r">(neg(x) >> x).when([](auto m) { return m[axis] < 0; });
#elif defined(UNBOUND_IN_A_RIGHT_LAMBDA)  // unbound_variable r y
constexpr auto r = rule<"r">(neg(x) >> [](Builder& at, auto m) { return add(at, m[x], m[y]); });
#elif defined(UNBOUND_IN_A_TABLE)  // unbound_variable r y
constexpr auto table = rule_table(rule<"a">(neg(x) >> x), rule<"r">(neg(x) >> y).priority(1));
RuleSet all() { return table; }
#elif defined(ONE_ALTERNATIVE)  // bound_in_only_one_alternative r y
constexpr auto r = rule<"r">(either(add(x, y), neg(x)) >> y);
#elif defined(ONLY_WITH_THE_OPTIONAL_OP)  // bound_in_only_one_alternative r y
constexpr auto r = rule<"r">(neg(maybe(add(x, y))) >> y);
#elif defined(BOUND_TWICE)  // variable_bound_twice r x
constexpr auto r = rule<"r">(roll(x, attr<"by"> = x) >> x);

#elif defined(PATTERN_ON_THE_RIGHT)  // misplaced_term r many
constexpr auto r = rule<"r">(sum(many(xs)) >> sum(many(xs)));
#elif defined(WILDCARD_ON_THE_RIGHT)  // misplaced_term r _
constexpr auto r = rule<"r">(add(x, _) >> add(_, x));
#elif defined(AS_ON_THE_RIGHT)  // misplaced_term r d
constexpr auto r = rule<"r">(neg(x) >> add(x, x).as(d));
#elif defined(OP_IN_A_GUARD)  // misplaced_term r tiny.neg
constexpr auto r = rule<"r">(add(x, y) >> x).when(y == neg(x));
#elif defined(VARIABLE_AS_THE_ROOT)  // misplaced_term r x
constexpr auto r = rule<"r">(x >> neg(x));
#elif defined(UNCONNECTED_ROOT)  // unconnected_root r tiny.add
constexpr auto r = rule<"r">(roots(neg(x), add(y, z)) >> results(x, y));

#elif defined(PHRASE_CAPTURES)  // not_a_parameter r y
constexpr auto r = rule<"r">(add(x, y) >> plus_y(x));
#elif defined(OPERANDS_OF_A_PHRASE)  // wrong_operand_count r twice
constexpr auto r = rule<"r">(add(x, y) >> twice(x, y));
#elif defined(LET_HIDES)  // variable_bound_twice r x
constexpr auto r = rule<"r">(neg(x) >> let(x = add(x, x), x));
#elif defined(ITEM_OUTSIDE_ITS_LIST)  // unbound_variable r x
constexpr auto r = rule<"r">(sum(each(x.in(xs), neg(x))) >> x);
#elif defined(INNER_GUARD_LOOKS_AHEAD)  // unbound_variable r y
constexpr auto r = rule<"r">(add(x.when(same_shape(x, y)), y) >> x);

#elif defined(GUARD_NOT_CALLED)  // function_not_called r is_float
constexpr auto r = rule<"r">(neg(x) >> x).when(is_float);
#elif defined(HALF_A_GUARD_NOT_CALLED)  // function_not_called r one_use
constexpr auto r = rule<"r">(neg(x) >> x).when(is_float(x) && !one_use);
#elif defined(PHRASE_NOT_CALLED)  // function_not_called r twice
constexpr auto r = rule<"r">(neg(x) >> neg(twice));
#elif defined(RIGHT_SIDE_RETURNS_NOTHING)  // returns_nothing r
constexpr auto r = rule<"r">(neg(x) >> [](Builder& at, auto m) { neg(at, m[x]); });
RuleSet all() { return rule_set(r); }
#elif defined(GUARD_RETURNS_NOTHING)  // returns_nothing r
RuleSet all() { return rule_set(rule<"r">(neg(x) >> x).when([](auto m) { (void)m[x].rank(); })); }
#elif defined(FUNCTION_RETURNS_NOTHING)  // returns_nothing f
constexpr auto r = rule<"r">(neg(x) >> x).when(function<"f">([](Value /*v*/) {})(x));
#elif defined(INT_PARAMETER)  // unsupported_parameter f
constexpr auto r = rule<"r">(neg(x) >> x).when(function<"f">([](int n) { return n > 0; })(rank_of(x)));
#elif defined(TWO_RESULTS_FOR_ONE)  // too_many_results r tiny.neg
constexpr auto r = rule<"r">(neg(x) >> results(x, x));
#elif defined(UNKNOWN_TEXT)  // unknown_attribute_value tiny.roll mode
constexpr auto r = rule<"r">(roll(x, attr<"mode"> = either("edge", "Wrap")) >> x);
#elif defined(UNFIT_PAIR)  // unfit_pair b tiny.add
constexpr auto r = rule<"r">(first_op(x) >> x).for_pairs(paired<"a">(neg, neg), paired<"b">(add, neg));

#elif defined(DUPLICATE_IN_A_FAMILY)  // duplicate_rule_name r
constexpr auto table = rule_table(rule<"r">(neg(x) >> x), rule<"f">(first_op(x) >> x).for_pairs(paired<"r">(sum, neg)));
#elif defined(DUPLICATE_IN_A_SET)  // duplicate_rule_name r
RuleSet all() { return rule_set(rule<"r">(neg(x) >> x), rule<"a">(neg(x) >> x), rule<"r">(sum(x) >> x)); }
#elif defined(DUPLICATE_IN_A_TABLE)  // duplicate_rule_name r
constexpr auto table = rule_table(rule<"r">(neg(x) >> x), rule<"a">(neg(x) >> x), rule<"r">(sum(x) >> x));
#endif
// clang-format on
