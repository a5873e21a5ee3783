// Lowers int8 bilinear resizing.
#pragma once

#include <bit>
#include <numeric>

#include "graft/rules/lower/resize.hpp"
#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

/// TFLite rounds the step from one pixel to the next to 1024ths. `up` stays a power of two, and at least 2.
inline ResizeRatio rounded_ratio(Op op, Int along) {
  ResizeRatio ratio(op, along);
  const Int ends = op.attr<bool>("align_corners") && ratio.out > 1 ? 1 : 0;
  const Int gaps = ratio.out - ends;
  const Int step = ((1024 * (ratio.in - ends)) + (gaps / 2)) / gaps;
  const Int offset = op.attr<bool>("half_pixel_centers") ? (step / 2) - 512 : 0;
  const Int common = std::gcd(std::gcd(step, offset), 512);
  ratio.up = 1024 / common;
  ratio.down = step / common;
  ratio.offset = offset / common;
  if (ratio.in == 1 && ratio.out > 1) {
    // Every position reads the one pixel, so any step will do.
    ratio.up = 2 * static_cast<Int>(std::bit_ceil(static_cast<std::uint64_t>(ratio.out)));
    ratio.down = 2;
    ratio.offset = 0;
  }
  if (!ratio.is_legal()) {
    decline("TOSA cannot resize ", ratio.in, " int8 pixels to ", ratio.out, " in TFLite's steps");
  }
  return ratio;
}

inline constexpr auto rounded_scale = function<"rounded_scale">([](Op op, Int along) {
  const ResizeRatio ratio = rounded_ratio(op, along);
  return Ints{ratio.up, ratio.down};
});
inline constexpr auto rounded_offset =
    function<"rounded_offset">([](Op op, Int along) { return rounded_ratio(op, along).offset; });
inline constexpr auto rounded_border =
    function<"rounded_border">([](Op op, Int along) { return rounded_ratio(op, along).border(); });

/// TOSA's weights add up to this power of two.
inline constexpr auto weight_bits = function<"weight_bits">([](Op op) -> Int {
  return std::countr_zero(static_cast<std::uint64_t>(rounded_ratio(op, 1).up * rounded_ratio(op, 2).up));
});

constexpr auto for_both_axes(const auto& part) { return ints(part(result, 1), part(result, 2)); }

inline constexpr auto blends =
    tosa::resize(stored(x), for_both_axes(rounded_scale), for_both_axes(rounded_offset),
                 for_both_axes(rounded_border), attr<"mode"> = "BILINEAR");

/// One less where it is negative, so that halves round away from zero.
inline constexpr auto nudged_blends =
    tosa::add(blends, tosa::arithmetic_right_shift(blends, 31, attr<"round"> = false));

inline constexpr auto resizes =
    rule_table(rule<"int8-resize-bilinear">(tfl::resize_bilinear(x, constant(d)) >>
                                            like_result(cast_back(tosa::arithmetic_right_shift(
                                                nudged_blends, weight_bits(result), attr<"round"> = true))))
                   .when(on_int8));

}  // namespace graft::rules::detail::int8
