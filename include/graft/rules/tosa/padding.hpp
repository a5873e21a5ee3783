// Moves a pad into the convolution or the pool that reads it.
#pragma once

#include <algorithm>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// What is left of the padding `p` of `v` in a slice of the padded value. It declines if that cuts into `v`.
inline constexpr auto padding_in_slice =
    function<"padding_in_slice">([](Value v, Ints padding, const Ints& first, const Ints& size) {
      require_length(padding, 2 * v.rank());
      require_length(first, v.rank());
      require_length(size, v.rank());
      for (std::size_t k = 0; k < first.size(); ++k) {
        padding[2 * k] -= first[k];
        padding[(2 * k) + 1] = size[k] - padding[2 * k] - v.shape()[k];
      }
      if (std::ranges::any_of(padding, [](std::int64_t amount) { return amount < 0; })) {
        decline("the slice takes away more than padding");
      }
      return padding;
    });

/// Whether no window of a pool can lie wholly in the padding.
inline constexpr auto is_within_windows =
    function<"is_within_windows">([](const Ints& padding, const Ints& kernel) {
      require_length(padding, 4);
      require_length(kernel, 2);
      return std::max(padding[0], padding[1]) < kernel[0] && std::max(padding[2], padding[3]) < kernel[1];
    });

// clang-format off
/// Whether `p` pads only the height and the width of an image, and by no more than a window may.
inline constexpr auto pads_pixels = phrase<"pads_pixels">(p)(
    permuted(p, ints(0, 1, 6, 7)) == ints(0, 0, 0, 0) && sum_of(p) <= tosa::level::kernel / 2);

inline constexpr auto both_paddings = phrase<"both_paddings">(p, q)(
    ints(each(outer.in(permuted(p, ints(2, 3, 4, 5))), inner.in(q), outer + inner)));

inline constexpr auto padded_windows = rule_table(
    rule<"slice-of-pad">(tosa::slice(tosa::pad(x, constant(p), c), constant(q), _)
        >> tosa::pad(x, padding_in_slice(x, p, q, shape_of(result)), c)),
    // A convolution leaves out its own padding, where a product of zero and infinity would be NaN.
    rule<"pad-into-convolution">(
        one_of(tosa::conv2d, tosa::depthwise_conv2d)(
            tosa::pad(x, constant(p), constant(c)),
            either(z.when(is_integer(z)), constant(taps).when(is_finite(taps))).as(w), bias, constant(d), y,
            attr<"pad"> = q)
        >> like(result)(x, w, bias, d, y, attr<"pad"> = both_paddings(p, q)))
        .when(c == d && pads_pixels(p) && size_of(x) > 0),
    rule<"pad-into-max-pool">(
        tosa::max_pool2d(tosa::pad(x, constant(p), -128), attr<"pad"> = q, attr<"kernel"> = sizes)
        >> like(result)(x, attr<"pad"> = both_paddings(p, q)))
        .when(dtype_of(x) == DType::i8 && pads_pixels(p) && size_of(x) > 0 &&
              is_within_windows(both_paddings(p, q), sizes)));
// clang-format on

}  // namespace graft::rules::detail
