// Forms that take fewer cycles on Ethos-U55.
#pragma once

#include "graft/targets/ethos/forms.hpp"

namespace graft::rules::detail::ethos {

/// Vela reads a slice in place, but would copy it for a reshape.
inline constexpr auto is_slice = function<"is_slice">([](Op op) { return op.is(tosa::slice); });

// clang-format off
/// How many steps Ethos-U55 takes for a window on up to 8 channels: it works on four positions at a time.
inline constexpr auto window_steps = phrase<"window_steps">(rows, columns)(((rows * columns) + 3) / 4);

/// Each two pixels of a row as one, with twice the channels.
inline constexpr auto paired_pixels = phrase<"paired_pixels">(x)(
    tosa::reshape(x, ints(dim_of(x, 0), dim_of(x, 1), dim_of(x, 2) / 2, 2 * dim_of(x, 3))));

/// Weights for `n` such pairs, of which the first few pixels and the last do not count.
inline constexpr auto paired_taps = phrase<"paired_taps">(w, first, n, d)(
    tosa::reshape(tosa::pad(w, ints(0, 0, 0, 0, first, (2 * n) - first - dim_of(w, 2), 0, 0), d),
                  ints(dim_of(w, 0), dim_of(w, 1), n, 2 * dim_of(w, 3))));

/// The padding `p` of `x`, for a row of so many windows of `n` pairs.
inline constexpr auto paired_padding = phrase<"paired_padding">(x, p, n, count)(
    let(low = (item_of(p, 2) + 1) / 2,
        ints(item_of(p, 0), item_of(p, 1), low, count + n - 1 - low - (dim_of(x, 2) / 2))));

/// How many pairs hold a window that is so wide.
inline constexpr auto pairs_for = phrase<"pairs_for">(p, columns)(((item_of(p, 2) % 2) + columns + 1) / 2);

/// Whether pairs fill more of the multipliers.
inline constexpr auto pairs_pay = phrase<"pairs_pay">(x, w, n)(
    is_integer(x) && !is_slice(x) && dim_of(x, 2) % 2 == 0 && dim_of(x, 3) <= 4 &&
    window_steps(dim_of(w, 1), n) < window_steps(dim_of(w, 1), dim_of(w, 2)));

inline constexpr auto twice = phrase<"twice">(x)(tosa::concat(x, x, attr<"axis"> = 0));
inline constexpr auto for_pairs_of = phrase<"for_pairs_of">(x)(if_else(size_of(x) == 1, x, twice(x)));
inline constexpr auto is_undilated = attr<"dilation"> = ints(1, 1);

inline constexpr auto u55_forms = rule_table(
    // It would read a constant from flash again for each pixel that it is broadcast to.
    rule<"stage-constant">(tosa::rescale(constant(c), many(ys)) >> like(result)(staged(c), ys))
        .when(dtype_of(c) == DType::i8 && dtype_of(result) == DType::i32 && size_of(c) <= 4096),
    rule<"pair-strided-pixels">(
        tosa::conv2d(x, constant(w), bias, c, constant(d), attr<"pad"> = p, attr<"stride"> = steps,
                     is_undilated)
        >> let(n = pairs_for(p, dim_of(w, 2)),
               like(result)(paired_pixels(x), paired_taps(w, item_of(p, 2) % 2, n, d), bias, c, d,
                            attr<"stride"> = ints(item_of(steps, 0), 1),
                            attr<"pad"> = paired_padding(x, p, n, dim_of(result, 2)))))
        .when(item_of(steps, 1) == 2 && pairs_pay(x, w, pairs_for(p, dim_of(w, 2)))),
    // Each window gives two pixels.
    rule<"pair-pixels">(
        tosa::rescale(tosa::conv2d(x, constant(w), constant(bias), c, constant(d), attr<"pad"> = p,
                                   has_unit_strides, is_undilated).as(y),
                      constant(factors), constant(bits), origin, q)
        >> let(n = pairs_for(p, dim_of(w, 2) + 1),
               first = item_of(p, 2) % 2,
               taps = tosa::concat(paired_taps(w, first, n, d), paired_taps(w, first + 1, n, d),
                                   attr<"axis"> = 0),
               total = like(y)(paired_pixels(x), taps, for_pairs_of(bias), c, d,
                               attr<"pad"> = paired_padding(x, p, n, dim_of(y, 2) / 2)),
               as_result(like(result)(total, for_pairs_of(factors), for_pairs_of(bits), origin, q,
                                      attr<"per_channel"> = size_of(factors) > 1))))
        .when(one_use(y) && dim_of(y, 2) % 2 == 0 && pairs_pay(x, w, pairs_for(p, dim_of(w, 2) + 1))));
// clang-format on

}  // namespace graft::rules::detail::ethos
