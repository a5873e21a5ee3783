// How TFLite scales the 64-bit sums of int16 products: by a multiplier of 16 bits, rounding once.
#pragma once

#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

inline constexpr auto short_multipliers_of = function<"short_multipliers_of">([](const Ints& list) {
  return for_each_factor(list, DType::i16, [](Factor f) { return f.in_16_bits().multiplier; });
});
inline constexpr auto short_shifts_of = function<"short_shifts_of">([](const Ints& list) {
  return for_each_factor(list, DType::i8, [](Factor f) { return f.in_16_bits().shift; });
});

/// The same factors with multipliers of 32 bits. From 2^15 on, all make any result but zero saturate.
inline constexpr auto shortened = function<"shortened">([](const Ints& list) {
  return changed(
      list, [](Factor f) { return Factor{f.in_16_bits().multiplier << 16, std::max<Int>(f.shift, 15)}; });
});

/// Whether sums up to `largest` in size give an i32 with each factor, as `rescale` needs. Otherwise the sums
/// themselves must be such, or this declines.
inline constexpr auto can_rescale_wide = function<"can_rescale_wide">([](const Ints& list, Int largest) {
  const bool can = largest < Int{1} << 47 && std::ranges::all_of(
                                                 factors_in(list),
                                                 [&](Factor f) {
                                                   const Factor cut = f.in_16_bits();
                                                   return 2 <= cut.shift && cut.shift <= 62 &&
                                                          (largest * cut.multiplier) >> cut.shift < INT32_MAX;
                                                 });
  if (!can && largest > INT32_MAX) {
    decline("sums up to ", largest, " could overflow when they are scaled");
  }
  return can;
});

// clang-format off
/// An i48 total of up to `largest` in size, times the factors, as int16.
inline constexpr auto fitted_wide = phrase<"fitted_wide">(total, factors, largest)(
    if_else(can_rescale_wide(factors, largest),
            tosa::rescale(total, short_multipliers_of(factors), short_shifts_of(factors),
                          attr<"scale32"> = false,
                          attr<"per_channel"> = length_of(factors) > 2, attr<"to"> = DType::i16),
            let(rest = shortened(factors),
                tosa::rescale(within_reach(saturated_to(total, DType::i32), rest), multipliers_of(rest),
                              shifts_of(rest),
                              attr<"per_channel"> = length_of(factors) > 2, attr<"to"> = DType::i16))));
// clang-format on

}  // namespace graft::rules::detail::int8
