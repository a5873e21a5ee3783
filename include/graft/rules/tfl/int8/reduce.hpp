// Lowers quantised sums, means and products along axes.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>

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

/// For each int8 level but the first, the least sum of centred elements that reaches it. The only kernel for
/// this that works in TensorFlow 2.19 scales in floats.
inline Ints sum_thresholds(Value from, Value to) {
  const Int count = from.size() / std::max<Int>(to.size(), 1);
  const Int reach = count * span;
  const float ratio = scale(from) / scale(to);
  const float offset = static_cast<float>(-zero(from)) * ratio * static_cast<float>(count);
  if (reach >= INT32_MAX || !std::isfinite(offset)) {
    decline("the sum of ", from.type(), " overflows");
  }
  Ints thresholds;
  for (Int level = INT8_MIN + 1; level <= INT8_MAX; ++level) {
    Int low = -reach;
    for (Int high = reach + 1; low < high;) {
      const Int middle = std::midpoint(low, high);
      if (level_near(to, (static_cast<float>(middle + (count * zero(from))) * ratio) + offset) >= level) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    thresholds.push_back(low);
  }
  return thresholds;
}

inline constexpr auto sum_threshold_table = function<"sum_threshold_table">([](Value from, Value to) {
  return Tensor::of<Int>({1, span, 1}, sum_thresholds(from, to)).cast(DType::i32);
});

/// A factor with which one rounding crosses each of those thresholds in the same place, as nearly always some
/// does; or else nothing.
inline constexpr auto sum_factor = function<"sum_factor">([](Value from, Value to) {
  const Ints thresholds = sum_thresholds(from, to);
  const Int reach = from.size() / std::max<Int>(to.size(), 1) * span;
  const Factor ratio = Factor::of(scale(from) / scale(to));
  for (const Int nudge : {1, -64, 64, -256, 256}) {
    const Factor tried{ratio.multiplier + nudge, ratio.shift};
    const auto level = [&](Int sum) {
      return zero(to) + fixed::product(sum, tried.multiplier, static_cast<int>(tried.shift));
    };
    Int next = INT8_MIN;
    const auto is_crossed_there = [&](Int least) {
      ++next;
      return (least > reach || level(least) >= next) && (least == -reach || level(least - 1) < next);
    };
    if (0 < tried.multiplier && tried.multiplier <= INT32_MAX && tried.reaches(reach) &&
        std::ranges::all_of(thresholds, is_crossed_there)) {
      return listed(tried);
    }
  }
  return Ints();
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

/// How many of 255 rising thresholds each element has reached, by halving the range eight times.
inline constexpr auto rank_among = phrase<"rank_among">(x, table)(
    let(z = tosa::reshape(x, ints(1, size_of(x))),
        fold(y.from(as_i32(filled(shape_of(z), 0, DType::i32))), n.in(ints(128, 64, 32, 16, 8, 4, 2, 1)),
             tosa::select(tosa::greater_equal(
                              z, tosa::reshape(tosa::gather(table, tosa::add(y, n - 1)), shape_of(z))),
                          tosa::add(y, n), y))));

inline constexpr auto totals = rule_table(
    rule<"int8-mean">(tfl::mean(x, constant(axes)) >> scaled_sum(x, axes, reduced_count(x)))
        .when(is_quantized(x)),
    rule<"int8-sum">(tfl::sum(x, constant(axes))
        >> let(total = summed(centred(x), axes_of(x, axes)),
               factors = sum_factor(x, result),
               like_result(if_else(
                   length_of(factors) != 0,
                   tosa::rescale(total, multipliers_of(factors), shifts_of(factors), no_zero(),
                                 zero_of(result), attr<"to"> = DType::i8),
                   as_result(as_i8(tosa::sub(rank_among(total, sum_threshold_table(x, result)), 128)))))))
        .when(is_quantized(x) && dtype_of(x) == DType::i8 && has_elements(x)),
    rule<"int16-and-uint8-sum">(tfl::sum(x, constant(axes)) >> scaled_sum(x, axes, 1))
        .when(is_quantized(x) && dtype_of(x) != DType::i8),
    // TFLite rounds after each factor, so their order matters.
    rule<"int8-reduce-prod">(tfl::reduce_prod(x, constant(axes))
        >> let(n = reduced_count(x),
               factors = part_factor(x, result, n),
               bits = single(item_of(factors, 1), DType::i8),
               rows = tosa::reshape(transposed(centred(x), axes_last(x, axes_of(x, axes))),
                                    ints(size_of(result), n)),
               z = tosa::mul(rows, item_of(factors, 0)),
               total = fold(y.from(slice_along(rows, 1, 0, 1)), i.in(range_of(1, n)),
                            tosa::mul(y, slice_along(z, 1, i, 1), bits)),
               last = clamped(tosa::mul(total, item_of(factors, 0), bits), -65536, 65536),
               like_result(as_result(fitted(last, exactly(1.0), 65536)))))
        .when(is_quantized(x) && has_elements(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
