// A rule for each word of the language, on the toy dialect, for the tests of C++ and of text alike.
#pragma once

#include "support/toy.hpp"

namespace toy {

using namespace graft::vars;  // NOLINT(google-build-using-namespace)

inline constexpr auto e = var<"e">;

// clang-format off
inline constexpr auto squared = phrase<"squared">(x)(mul(x, x));
inline constexpr auto norm = phrase<"norm">(x, y)(add(squared(x), squared(y)));
inline constexpr auto is_matrix = phrase<"is_matrix">(x)(rank_of(x) == 2);
inline constexpr auto doubled = phrase<"doubled">(x)(either(add(x, x), mul(x, 2)));
/// Its `y` and its `e` are its own.
inline constexpr auto offset = phrase<"offset">(x)(sub(x, constant(y)));
inline constexpr auto gap = phrase<"gap">(x, y)(let(e = neg(x), sub(e, y)));
inline constexpr auto negated = phrase<"negated">(xs)(each(x.in(xs), neg(x)));

GRAFT_RECORD(Turn, (std::int64_t, axis), (Ints, shape), (Value, source));
inline constexpr auto turn = extractor<"turn">([](Op op) {
  if (op.attr<Text>("mode") != "wrap") {
    decline("only a wrap is a turn");
  }
  return Turn{op.attr<std::int64_t>("axis") + 10, op.result().shape(), op.operand(0)};
});
inline constexpr auto g = record<"g", Turn>;

inline constexpr auto is_first = function<"is_first">([](Op op) { return op.operand(0).op().is(builtin::argument); });

inline constexpr auto language = rule_table(
    rule<"phrases">(sum(y, x) >> norm(neg(y), x)).when(is_matrix(y)),
    rule<"pattern-phrase">(neg(doubled(y)) >> mul(y, -2)),
    rule<"own-variables">(add(offset(y), offset(z)) >> add(y, z)),
    rule<"let">(sum(x, y) >> let(e = add(x, y), d = neg(e), c = rank_of(d) + 1, scale(sub(d, e), attr<"by"> = c))),
    rule<"lets-apart">(sum(x, y) >> add(let(e = neg(x), toy::abs(e)), let(e = neg(y), toy::abs(e)))),
    rule<"let-in-phrase">(sum(x, y) >> let(e = toy::abs(y), gap(x, e))),
    rule<"let-of-several">(sum(x) >> let(e = copies(x, attr<"count"> = 2), sub(e[1], e[0]))),
    rule<"extractor">(roll(_).as(turn(g)) >> scale(g.source, attr<"by"> = g.axis + sum_of(g.shape))),
    rule<"inner-guard">(mul(x.when(is_constant(x)), y) >> sub(y, x)),
    rule<"attribute-guard">(roll(x, attr<"axis"> = axis.when(axis < 0)) >> neg(x)),
    rule<"each">(sum(each(x.in(xs), neg(x))) >> neg(sum(xs))),
    rule<"each-shares">(sum(each(x.in(xs), mul(x, y))) >> mul(sum(xs), y)),
    rule<"each-two">(sum(each(x.in(xs), y.in(ys), sub(x, y))) >> sub(sum(xs), sum(ys))),
    rule<"each-alone">(sum(each(x.in(xs), neg(x).as(d).when(one_use(d)))) >> neg(sum(xs))),
    rule<"each-first">(sum(each(x.in(xs), neg(x)), toy::abs(y), many(ys)) >> sum(y, xs, ys)),
    rule<"each-axis">(sum(each(axis.in(axes), roll(x, attr<"axis"> = axis))) >> scale(x, attr<"by"> = product_of(axes))),
    rule<"zip">(sum(sum(many(xs)), sum(many(ys))) >> sum(each(x.in(xs), y.in(ys), add(x, y)))),
    rule<"list-phrase">(sum(negated(ys)) >> sum(negated(each(y.in(ys), toy::abs(y))))).when(length_of(ys) == 3),
    rule<"attrs-of">(add(roll(x).as(d), roll(y, attrs_of(d))) >> like(d)(add(x, y))),
    rule<"attrs-of-but">(sub(roll(x).as(d), roll(y, attrs_of(d), attr<"axis"> = _)) >> x),
    rule<"same-op">(add(any_op(x).as(c), any_op(y).as(d)) >> like(c)(add(x, y))).when(same_op(c, d)),
    rule<"scalar">(mul(x, scalar(1)) >> x),
    rule<"matrix">(shift(x, matrix(ints(0, 1), ints(2, 3))) >> shift(x, matrix(ints(rank_of(x), 5, 6)))),
    rule<"extremes">(scale(x, attr<"by"> = c) >> roll(x, attr<"axis"> = min(use_count(x), 2) + max(rank_of(x), 7))).when(max(c, 0) == 0.5),
    rule<"suffix">(sum(x, y) >> x).when(is_suffix(shape_of(y), shape_of(x))),
    rule<"unary">(first_op(first_op(x)) >> second_op(x)).when(is_float(x))
        .for_pairs(paired<"neg-neg">(neg, scale), paired<"abs-abs">(toy::abs, toy::abs)),
    rule<"the-rest">(roots(sub(maybe(neg(x)), about(0.25)), sum(x, copies(_)[-1], results_of(copies(zeros)), ints(1, -2))) >>
                     results(if_else(!is_bool(x) || -rank_of(x) % (2 - size_of(x)) >= 1e-30, fold(add, results(x, x)), -INFINITY),
                             fold(y.from(x), axis.in(range_of(0, 2)), cast(roll(y, attr<"axis"> = axis), attr<"to"> = DType::u8))))
        .when(dtype_of(x) != DType::boolean && (true || 2.0 > rank_of(x))).phase(-3).lasting(2).priority(4)
        .assuming(Assumption::finite | Assumption::no_overflow).exact_if(Assumption::moderate).warns("a \"b\"", is_first));
// clang-format on

}  // namespace toy
