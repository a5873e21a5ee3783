// Lowers quantised sums, means and products along axes.
#pragma once

#include <algorithm>
#include <bit>

#include "graft/rules/lower/reduce.hpp"
#include "graft/rules/tfl/int8/wide.hpp"

namespace graft::rules::detail::int8 {

/// The largest size of the sum of the elements that each one of `to` stands for.
inline constexpr auto largest_total = function<"largest_total">([](Value from, Value to) {
  const Int count = to.size() == 0 ? 0 : from.size() / to.size();
  if (count == 0) {
    decline("TFLite has no quantised total of no elements");
  }
  return count * largest_distance(from);
});

/// The division by the count goes into the multiplier, which is cut short and not normalised again.
inline constexpr auto mean_factor = function<"mean_factor">([](Value from, Value to, Int count) {
  require(count > 0, "there is no mean of ", count, " elements");
  const Factor ratio = Factor::of(wide_scale(from) / wide_scale(to));
  const Int log_count = 63 - std::countl_zero(static_cast<std::uint64_t>(count));
  const Int bits = std::min({log_count, Int{32}, 62 - ratio.shift});
  return listed({(ratio.multiplier << bits) / count, ratio.shift + bits});
});

/// Each of so many factors brings an equal part of the change of scale.
inline constexpr auto part_factor = function<"part_factor">([](Value from, Value to, Int count) {
  const Factor part =
      Factor::of(wide_scale(from) / std::pow(wide_scale(to), 1.0 / static_cast<double>(count))).in_16_bits();
  if (part.shift < 1) {
    decline("TFLite's product overflows for the scales of ", from.type(), " and ", to.type());
  }
  return listed(part);
});

/// The permutation that puts these axes last.
inline constexpr auto axes_last = function<"axes_last">([](Value v, const Ints& axes) {
  Ints perms;
  for (Int k = 0; k < v.rank(); ++k) {
    if (std::ranges::find(axes, k) == axes.end()) {
      perms.push_back(k);
    }
  }
  perms.insert(perms.end(), axes.begin(), axes.end());
  return perms;
});

// clang-format off
inline constexpr auto scaled_sum = phrase<"scaled_sum">(x, axes, count)(
    let(largest = largest_total(x, result),
        like_result(fitted(summed(centred(x), axes_of(x, axes)), mean_factor(x, result, count), largest))));

inline constexpr auto totals = rule_table(
    rule<"int8-mean">(tfl::mean(x, constant(axes)) >> scaled_sum(x, axes, reduced_count(x)))
        .when(is_quantized(x)),
    rule<"int8-sum">(tfl::sum(x, constant(axes)) >> scaled_sum(x, axes, 1)).when(is_quantized(x)),
    // TFLite rounds after each factor, so their order matters.
    rule<"int8-reduce-prod">(tfl::reduce_prod(x, constant(axes))
        >> let(n = reduced_count(x),
               factors = part_factor(x, result, n),
               bits = single(item_of(factors, 1), DType::i8),
               rows = tosa::reshape(transposed(centred(x), axes_last(x, axes_of(x, axes))), ints(size_of(result), n)),
               z = tosa::mul(rows, item_of(factors, 0)),
               total = fold(y.from(slice_along(rows, 1, 0, 1)), i.in(range_of(1, n)),
                            tosa::mul(y, slice_along(z, 1, i, 1), bits)),
               last = clamped(tosa::mul(total, item_of(factors, 0), bits), -65536, 65536),
               like_result(as_result(fitted(last, exactly(1.0), 65536)))))
        .when(is_quantized(x) && has_elements(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
