// Lowers int8 sums, products and means.
#pragma once

#include <bit>

#include "graft/rules/lower/products.hpp"
#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

/// Terms are added in steps of twice the larger scale, over this.
inline constexpr double fine_steps = 1 << 20;

inline double common_scale(Op sum) {
  return 2 * std::max(wide_scale(sum.operand(0)), wide_scale(sum.operand(1)));
}

inline constexpr auto share_of =
    function<"share_of">([](Value term, Op sum) { return wide_scale(term) / common_scale(sum); });

inline constexpr auto sum_factor = function<"sum_factor">([](Op sum) {
  const double real = common_scale(sum) / (fine_steps * wide_scale(sum.result()));
  return listed(Factor::of(real).reaching(span * static_cast<Int>(fine_steps)));
});

/// A term in the fine steps of its sum. Halving the one with the larger scale needs no rounding.
constexpr auto aligned(Term auto term) {
  return if_else(
      share_of(term, result) == 0.5,
      centred(term, fine_steps / 2),
      rescaled(centred(term, fine_steps), exactly(share_of(term, result)), no_zero, no_zero, DType::i32));
}

inline constexpr auto product_factor = function<"product_factor">([](Value left, Value right, Value to) {
  return listed(Factor::of(scale(left) * scale(right) / scale(to)).reaching(span * span));
});

inline constexpr auto product = narrowed(tosa::mul(centred(x), centred(y)), product_factor(x, y, result));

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

inline constexpr auto matmul_factor = function<"matmul_factor">([](Value left, Value right, Op op) {
  const Int terms = left.dim(op.attr<bool>("adj_x") ? -2 : -1);
  return listed(
      Factor::of(scale(left) * scale(right) / wide_scale(op.result())).reaching(span * span * terms));
});

constexpr auto matrices(Term auto value, Term auto is_adjoint) {
  return stacked(if_else(is_adjoint, adjoint(stored(value)), stored(value)));
}

inline constexpr auto matrix_products = tosa::matmul(matrices(x, p), matrices(y, q), zero_of(x), zero_of(y));

inline constexpr auto arithmetic = rule_table(
    rule<"int8-add">(tfl::add(x, y) >>
                     like_result(activated(narrowed(tosa::add(aligned(x), aligned(y)), sum_factor(result)))))
        .when(on_int8),
    rule<"int8-sub">(tfl::sub(x, y) >>
                     like_result(activated(narrowed(tosa::sub(aligned(x), aligned(y)), sum_factor(result)))))
        .when(on_int8),
    rule<"int8-mul">(tfl::mul(x, y) >> like_result(activated(product))).when(on_int8),
    rule<"int8-mean">(tfl::mean(x, constant(axes)) >>
                      like_result(narrowed(tf::Sum(centred(x), axes_of(x, axes), attrs_of(result)),
                                           mean_factor(x, result))))
        .when(on_int8),
    rule<"int8-batch-matmul">(tfl::batch_matmul(x, y, attr<"adj_x"> = p, attr<"adj_y"> = q) >>
                              like_result(as_result(narrowed(matrix_products, matmul_factor(x, y, result)))))
        .when(on_int8),
    rule<"int8-prelu">(tfl::prelu(x, y) >>
                       like_result(tosa::select(tosa::greater_equal(centred(x), 0),
                                                requantised(scale_ratio(x, result)), product)))
        .when(on_int8));

}  // namespace graft::rules::detail::int8
