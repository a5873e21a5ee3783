// Lowers quantised bilinear resizing.
#pragma once

#include <bit>
#include <numeric>

#include "graft/rules/lower/resize.hpp"
#include "graft/rules/tfl/int8/common.hpp"

namespace graft::rules::detail::int8 {

/// TFLite rounds the step from one pixel to the next to 1024ths. `up` stays a power of two, and at least 2.
inline ResizeRatio rounded_ratio(Op op, Int along) {
  ResizeRatio ratio(op, along);
  const auto [step, offset] = rounded_steps(op, along);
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
  return ratio;
}

/// Whether `tosa.resize` gives TFLite's sums, within 32 bits. TFLite blends uint8 in floats, which must then
/// be exact.
inline constexpr auto blends_in_one_op = function<"blends_in_one_op">([](Op op) {
  const DType dtype = op.result().dtype();
  Int weights = 1;
  for (const Int along : {1, 2}) {
    const ResizeRatio ratio = rounded_ratio(op, along);
    const Int ends = op.attr<bool>("align_corners") && ratio.out > 1 ? 1 : 0;
    const bool is_exact = 512 * (ratio.in - ends) % (ratio.out - ends) == 0;
    if (!ratio.is_legal() || (dtype == DType::u8 && !is_exact)) {
      return false;
    }
    weights *= ratio.up;
  }
  return dtype == DType::i8 || weights <= 1 << 14;
});

/// How far each output pixel lies beyond the first that it reads, in a shape that broadcasts along an axis.
inline constexpr auto pixel_distances = function<"pixel_distances">([](Op op, Int along, double unit) {
  const Int count = op.result().dim(along);
  Tensor distances =
      new_table(op.result(), Type(DType::f32, {1, along == 1 ? count : 1, along == 1 ? 1 : count, 1}));
  Int k = 0;
  for (float& distance : distances.mutable_data<float>()) {
    distance = static_cast<float>(
        unit * (resize_position(op, along, k) - static_cast<double>(resize_pixel(op, along, k, false))));
    ++k;
  }
  return distances;
});

inline constexpr auto rounded_resizing = extractor<"rounded_resizing">([](Op op) {
  const ResizeRatio rows = rounded_ratio(op, 1);
  return resizing_by(rows, rounded_ratio(op, 2));
});

/// The exponent of a power of two.
inline constexpr auto exponent_of = function<"exponent_of">(
    [](Int power) -> Int { return std::countr_zero(static_cast<std::uint64_t>(power)); });

// clang-format off
/// For each pixel of the result, one of the four of `x` around it.
inline constexpr auto corner = phrase<"corner">(x, p, q)(
    let(y = with_axis_of_result(gathered_pixels(x, 2, q), x, 2),
        as_i32(as_result(gathered_pixels(y, 1, p)))));

/// Two corners of a row, blended in 1024ths.
inline constexpr auto blended_row = phrase<"blended_row">(x, p)(
    let(first = corner(x, p, false),
        tosa::add(tosa::mul(first, 1024),
                  tosa::mul(tosa::sub(corner(x, p, true), first),
                            as_i32(pixel_distances(result, 2, 1024.0))))));

inline constexpr auto corner_weight = phrase<"corner_weight">(axis, after)(
    let(d = pixel_distances(result, axis, 1.0),
        if_else(after, d, tosa::sub(filled(ints(), 1, DType::f32), d))));

inline constexpr auto weighted_corner = phrase<"weighted_corner">(x, p, q)(
    tosa::mul(tosa::mul(as_f32(tosa::add(corner(x, p, q), 128)), corner_weight(1, p)), corner_weight(2, q)));

/// One less where it is negative, so that halves then round away from zero.
inline constexpr auto nudged = phrase<"nudged">(x, y)(
    tosa::add(x, tosa::arithmetic_right_shift(y, 31, attr<"round"> = false)));

inline constexpr auto resizes = rule_table(
    rule<"int8-resize-one-pixel">(tfl::resize_bilinear(x, _)
        >> like_result(tf::BroadcastTo(stored(x), shape_of(result))))
        .when(is_quantized(x) && dim_of(x, 1) == 1 && dim_of(x, 2) == 1),
    rule<"int8-resize-bilinear">(
        tfl::resize_bilinear(x, constant(d)).when(is_quantized(x) && blends_in_one_op(result))
            .as(rounded_resizing(r))
        >> let(y = tosa::resize(stored(x), r.scale, r.offset, r.border, attr<"mode"> = "BILINEAR"),
               total = if_else(is_byte(x), y, saturated_to(y, DType::i32)),
               // TOSA's weights add up to this power of two.
               bits = exponent_of(item_of(r.scale, 0) * item_of(r.scale, 2)),
               // The extra 1 takes halves away from zero.
               factor = single(if_else(is_u8(x), 1 << 30, (1 << 30) + 1), DType::i32),
               like_result(tosa::rescale(total, factor, single(30 + bits, DType::i8),
                                         attr<"to"> = level_type(x)))))
        .priority(-1),
    // The whole blend has up to 36 bits, so the lowest 10 of the difference of two rows are weighed apart.
    rule<"int8-resize-by-gathers">(tfl::resize_bilinear(x, constant(d))
        >> let(first = blended_row(stored(x), false),
               excess = tosa::sub(blended_row(stored(x), true), first),
               w = as_i32(pixel_distances(result, 1, 1024.0)),
               high = tosa::add(first, tosa::mul(tosa::arithmetic_right_shift(excess, 10), w)),
               low = tosa::mul(tosa::bitwise_and(excess, 1023), w),
               rough = tosa::add(high, tosa::arithmetic_right_shift(low, 10)),
               total = tosa::add(high, tosa::arithmetic_right_shift(nudged(low, rough), 10)),
               like_result(cast_back(halved_up(total, 10)))))
        .when(is_quantized(x) && !is_u8(x))
        .priority(-2),
    rule<"uint8-resize-in-floats">(tfl::resize_bilinear(x, constant(d))
        >> let(z = stored(x),
               first = tosa::add(weighted_corner(z, false, false), weighted_corner(z, true, false)),
               total = tosa::add(tosa::add(first, weighted_corner(z, false, true)),
                                 weighted_corner(z, true, true)),
               like_result(as_i8(tosa::sub(tosa::floor(tosa::add(total, 0.5)), 128)))))
        .when(is_quantized(x) && is_u8(x))
        .priority(-2));
// clang-format on

}  // namespace graft::rules::detail::int8
