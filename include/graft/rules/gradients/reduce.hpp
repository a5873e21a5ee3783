// The gradients of reductions, and of running sums and products.
#pragma once

#include "graft/rules/gradients/common.hpp"

namespace graft::rules::detail::backward {

// clang-format off
inline constexpr auto keeping_axes = attr<"keep_dims"> = true;

/// `y` is a reduction of `x`, and gets those axes back with size 1.
inline constexpr auto unreduced = phrase<"unreduced">(y, x, axes)(
    tf::Reshape(y, fold(sizes.from(shape_of(x)), axis.in(axes_of(x, axes)), with_item(sizes, axis, 1))));

inline constexpr auto repeated_over = phrase<"repeated_over">(g, x, axes)(
    tf::BroadcastTo(unreduced(g, x, axes), shape_of(x)));

/// For each element, the product of the others along an axis. Dividing would fail at a zero.
inline constexpr auto product_of_others = phrase<"product_of_others">(x, axis)(
    tf::Mul(tf::Cumprod(x, axis, attr<"exclusive"> = true),
            tf::Cumprod(x, axis, attr<"exclusive"> = true, attr<"reverse"> = true)));

/// The running sum from the other end than that of the op.
inline constexpr auto summed_from_end = phrase<"summed_from_end">(g, axis, backwards)(
    tf::Cumsum(g, axis, attrs_of(result), attr<"reverse"> = !backwards));

inline constexpr auto reductions = rule_table(
    gradient<"sum">(tf::Sum(x, constant(axes)) >> repeated_over(dy, x, axes)),
    gradient<"mean">(tf::Mean(x, constant(axes))
        >> repeated_over(tf::Mul(dy, 1.0 * size_of(result) / max(size_of(x), 1)), x, axes)),
    // Elements that tie share equally.
    gradient<"max-or-min">(one_of(tf::Max, tf::Min)(x, constant(axes))
        >> let(c = typed_like(tf::Equal(x, unreduced(result, x, axes)), x),
               tf::Mul(c, tf::RealDiv(unreduced(dy, x, axes), tf::Sum(c, axes, keeping_axes))))),
    gradient<"prod">(tf::Prod(x, constant(p))
        >> let(axes = axes_of(x, p),
               fold(g.from(unreduced(dy, x, axes)), i.in(range_of(0, length_of(axes))),
                    tf::Mul(g, product_of_others(tf::Prod(x, permuted(axes, range_of(0, i)), keeping_axes),
                                                 item_of(axes, i)))))),
    gradient<"l2-loss">(tf::L2Loss(x) >> tf::Mul(x, dy)),
    gradient<"cumsum">(tf::Cumsum(x, axis, attr<"reverse"> = backwards)
        >> summed_from_end(dy, axis, backwards)),
    // The first zero cannot be divided out, so the products are taken again without it.
    gradient<"cumprod">(tf::Cumprod(x, axis, attr<"reverse"> = backwards)
        >> let(c = tf::Equal(x, 0),
               count = tf::Cumsum(typed_like(c, x), axis, attr<"reverse"> = backwards),
               first = tf::LogicalAnd(c, tf::Equal(count, 1)),
               z = like(result)(tf::SelectV2(first, 1.0, x), axis),
               tf::SelectV2(first, summed_from_end(tf::Mul(dy, z), axis, backwards),
                            tf::DivNoNan(summed_from_end(tf::Mul(dy, result), axis, backwards), x)))));
// clang-format on

}  // namespace graft::rules::detail::backward
