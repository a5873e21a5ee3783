// Lowers the ops that cut boxes out of images, by gathering pixels.
#pragma once

#include "graft/rules/lower/elementwise.hpp"
#include "graft/rules/lower/gather.hpp"
#include "graft/rules/lower/patches.hpp"

namespace graft::rules::detail {

// clang-format off
/// Where the boxes read along axis 1 or 2 of the image `x`, laid along that axis of [box, row, column, 1].
/// The last bit decides whether a box that ends on the edge is inside, so the steps are TensorFlow's own.
inline constexpr auto crop_positions = phrase<"crop_positions">(x, box, axis)(
    let(z = tosa::reshape(box, ints(dim_of(box, 0), 1, 1, 4)),
        low = slice_along(z, 3, axis - 1, 1),
        high = slice_along(z, 3, axis + 1, 1),
        last = dim_of(x, axis) - 1.0,
        n = dim_of(result, axis),
        if_else(n == 1, tosa::mul(tosa::add(low, high), 0.5 * last),
                tosa::add(tosa::mul(low, last),
                          tosa::mul(lying_along(counting(n, DType::f32), result, axis),
                                    tf::Div(tosa::mul(tosa::sub(high, low), last), n - 1.0))))));

/// The nearest position in the image. One that overflowed to NaN gets one too.
inline constexpr auto on_image = phrase<"on_image">(x, p, axis)(
    tosa::clamp(p, attr<"min_val"> = 0.0, attr<"max_val"> = dim_of(x, axis) - 1.0, ignoring_nan));

/// The pixels at whole positions, in the images `i` of `x`.
inline constexpr auto pixels_at = phrase<"pixels_at">(x, i, rows, columns)(
    let(first = tosa::mul(lying_along(i, result, 0), dim_of(x, 1)),
        p = tosa::add(tosa::mul(tosa::add(first, as_i32(rows)), dim_of(x, 2)), as_i32(columns)),
        as_result(tosa::gather(tosa::reshape(x, ints(1, size_before(x, 3), dim_of(x, 3))),
                               tosa::reshape(p, ints(1, size_of(p)))))));

/// From `x` towards `y`, by the fraction of the position `p`.
inline constexpr auto part_way = phrase<"part_way">(x, y, p)(
    tosa::add(x, tosa::mul(tosa::sub(y, x), tosa::sub(p, tosa::floor(p)))));

inline constexpr auto blended_across = phrase<"blended_across">(x, i, rows, q)(
    part_way(pixels_at(x, i, rows, tosa::floor(q)), pixels_at(x, i, rows, tosa::ceil(q)), q));

/// The padding in front of an axis. Windows that end within the image need none.
inline constexpr auto patch_margin = phrase<"patch_margin">(x, taps, steps, rates, axis)(
    let(last = (dim_of(result, axis) - 1) * item_of(steps, axis),
        reach = ((item_of(taps, axis) - 1) * item_of(rates, axis)) + 1,
        max(last + reach - dim_of(x, axis), 0) / 2));

inline constexpr auto in_space = phrase<"in_space">(sizes)(permuted(sizes, ints(1, 2)));

inline constexpr auto croppings = rule_table(
    rule<"crop-and-resize">(
        tf::CropAndResize(x, box, i, constant(_), attr<"method"> = mode, attr<"extrapolation_value"> = c)
        >> let(z = as_f32(x),
               rows = crop_positions(x, box, 1),
               columns = crop_positions(x, box, 2),
               p = on_image(x, rows, 1),
               q = on_image(x, columns, 2),
               tosa::select(tosa::logical_and(tosa::equal(p, rows), tosa::equal(q, columns)),
                            if_else(mode == "nearest",
                                    pixels_at(z, i, rounded_half_up(p), rounded_half_up(q)),
                                    part_way(blended_across(z, i, tosa::floor(p), q),
                                             blended_across(z, i, tosa::ceil(p), q), p)),
                            c))),
    rule<"patches-that-tile">(
        tf::ExtractImagePatches(x, attr<"ksizes"> = taps, attr<"strides"> = taps,
                                attr<"rates"> = ints(1, 1, 1, 1))
        >> blocks_swapped(x, dim_of(x, 0) * dim_of(result, 1), item_of(taps, 1), dim_of(result, 2)))
        .when(dim_of(x, 1) % item_of(taps, 1) == 0 && dim_of(x, 2) % item_of(taps, 2) == 0),
    rule<"image-patches">(
        tf::ExtractImagePatches(x, attr<"ksizes"> = taps, attr<"strides"> = steps, attr<"rates"> = rates)
        >> let(p = each(axis.in(ints(1, 2)), patch_margin(x, taps, steps, rates, axis)),
               as_result(zero_padded_windows(x, in_space(taps), in_space(steps), in_space(rates), p))))
        .priority(-1));
// clang-format on

}  // namespace graft::rules::detail
