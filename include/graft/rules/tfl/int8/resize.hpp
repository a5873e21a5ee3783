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

inline constexpr auto rounded_resizing = extractor<"rounded_resizing">([](Op op) {
  const ResizeRatio rows = rounded_ratio(op, 1);
  return resizing_by(rows, rounded_ratio(op, 2));
});

/// The exponent of a power of two.
inline constexpr auto exponent_of = function<"exponent_of">(
    [](Int power) -> Int { return std::countr_zero(static_cast<std::uint64_t>(power)); });

// clang-format off
inline constexpr auto resizes = rule_table(
    rule<"int8-resize-bilinear">(tfl::resize_bilinear(x, constant(d)).as(rounded_resizing(r))
        >> let(total = tosa::resize(stored(x), r.scale, r.offset, r.border, attr<"mode"> = "BILINEAR"),
               // One less where it is negative, so that halves round away from zero.
               z = tosa::add(total, tosa::arithmetic_right_shift(total, 31, attr<"round"> = false)),
               // TOSA's weights add up to this power of two.
               bits = exponent_of(item_of(r.scale, 0) * item_of(r.scale, 2)),
               like_result(cast_back(tosa::arithmetic_right_shift(z, bits, attr<"round"> = true)))))
        .when(is_quantized(x)));
// clang-format on

}  // namespace graft::rules::detail::int8
