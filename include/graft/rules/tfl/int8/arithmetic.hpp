// Lowers int8 sums, products and means.
#pragma once

#include <bit>

#include "graft/rules/lower/products.hpp"
#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

/// Terms are added in steps of twice the larger scale, over this.
inline constexpr double fine_steps = 1 << 20;

inline constexpr auto sum_factor = function<"sum_factor">([](double common_scale, Value to) {
  const double real = common_scale / (fine_steps * wide_scale(to));
  return listed(Factor::of(real).reaching(span * static_cast<Int>(fine_steps)));
});

inline constexpr auto product_factor = function<"product_factor">([](Value left, Value right, Value to) {
  return listed(Factor::of(scale(left) * scale(right) / scale(to)).reaching(span * span));
});

/// The division by the count goes into the multiplier, which is cut short and not normalised again.
inline constexpr auto mean_factor = function<"mean_factor">([](Value from, Value to) {
  const Int count = to.size() == 0 ? 0 : from.size() / to.size();
  if (count == 0 || count > INT32_MAX / span) {
    decline("cannot take an int8 mean of ", count, " elements");
  }
  const Factor ratio = Factor::of(wide_scale(from) / wide_scale(to));
  const Int bits = std::min(Int{63} - std::countl_zero(static_cast<std::uint64_t>(count)), 62 - ratio.shift);
  return listed(Factor{(ratio.multiplier << bits) / count, ratio.shift + bits}.reaching(span * count));
});

inline constexpr auto matmul_factor =
    function<"matmul_factor">([](Value left, Value right, Value to, Int terms) {
      return listed(Factor::of(scale(left) * scale(right) / wide_scale(to)).reaching(span * span * terms));
    });

// clang-format off
/// A term in the fine steps of a common scale. Halving the one with the larger scale needs no rounding.
inline constexpr auto aligned = phrase<"aligned">(x, unit)(
    let(share = scale_of(x) / unit,
        if_else(share == 0.5, centred_times(x, fine_steps / 2),
                rescaled(centred_times(x, fine_steps), exactly(share), no_zero(), no_zero(), DType::i32))));

/// The product of two int8 values, in the steps of the result.
inline constexpr auto int8_product = phrase<"int8_product">(x, y)(
    narrowed(tosa::mul(centred(x), centred(y)), product_factor(x, y, result)));

inline constexpr auto stored_matrices = phrase<"stored_matrices">(x, is_adjoint)(
    let(y = stored(x), z = if_else(is_adjoint, adjoint(y), y), stacked(z)));

inline constexpr auto arithmetic = rule_table(
    rule<"int8-sums">(first_op(x, y, fused = activation)
        >> let(unit = 2 * max(scale_of(x), scale_of(y)),
               total = second_op(aligned(x, unit), aligned(y, unit)),
               like_result(activated(narrowed(total, sum_factor(unit, result)), activation))))
        .when(is_quantized(x))
        .for_pairs(
            paired<"int8-add">(tfl::add, tosa::add),
            paired<"int8-sub">(tfl::sub, tosa::sub)),
    rule<"int8-mul">(tfl::mul(x, y, fused = activation)
        >> like_result(activated(int8_product(x, y), activation)))
        .when(is_quantized(x)),
    rule<"int8-mean">(tfl::mean(x, constant(axes))
        >> like_result(narrowed(tf::Sum(centred(x), axes_of(x, axes), attrs_of(result)),
                                mean_factor(x, result))))
        .when(is_quantized(x)),
    rule<"int8-batch-matmul">(tfl::batch_matmul(x, y, attr<"adj_x"> = p, attr<"adj_y"> = q)
        >> let(total = tosa::matmul(stored_matrices(x, p), stored_matrices(y, q), zero_of(x), zero_of(y)),
               factors = matmul_factor(x, y, result, dim_of(x, if_else(p, -2, -1))),
               like_result(as_result(narrowed(total, factors)))))
        .when(is_quantized(x)),
    rule<"int8-prelu">(tfl::prelu(x, y)
        >> like_result(tosa::select(tosa::greater_equal(centred(x), 0),
                                    requantised(x, scale_ratio(x, result)), int8_product(x, y))))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
