// Lowers the convolutions and pools that TOSA's own cannot express, for their integers or their size, by
// gathering every window. These rules come after those of window.hpp.
#pragma once

#include <algorithm>
#include <vector>

#include "graft/rules/lower/window.hpp"

namespace graft::rules::detail {

/// For each image, each window and each tap, the row-major position of a pixel. A tap in the padding gets
/// the nearest pixel if `clamps`, and else the position after the last.
inline Tensor window_pixels(Op op, bool clamps) {
  const std::vector<Sweep> sweeps = sweeps_of(op);
  const Sweep& down = sweeps[0];
  const Sweep& across = sweeps[1];
  const std::int64_t per_image = element_count({down.count, across.count, down.taps, across.taps});
  Tensor pixels = new_table(op, Type(DType::i32, {op.result().dim(0), per_image}));
  std::int64_t position = 0;
  for (std::int32_t& pixel : pixels.mutable_data<std::int32_t>()) {
    const std::int64_t tap = position % (down.taps * across.taps);
    const std::int64_t window = position++ % per_image / (down.taps * across.taps);
    const std::int64_t row =
        (window / across.count * down.stride) + (tap / across.taps * down.dilation) - down.before;
    const std::int64_t column =
        (window % across.count * across.stride) + (tap % across.taps * across.dilation) - across.before;
    const std::int64_t near_row = std::max<std::int64_t>(std::min(row, down.size - 1), 0);
    const std::int64_t near_column = std::max<std::int64_t>(std::min(column, across.size - 1), 0);
    const bool inside = row == near_row && column == near_column;
    pixel = static_cast<std::int32_t>(clamps || inside ? (near_row * across.size) + near_column
                                                       : down.size * across.size);
  }
  return pixels;
}

inline constexpr auto window_indices =
    function<"window_indices">([](Op op, bool clamps) { return window_pixels(op, clamps); });

/// For each window of a pool, one over the number of its taps that are not in the padding.
inline constexpr auto window_shares = function<"window_shares">([](Op op) {
  const auto inside = [](const Sweep& sweep, std::int64_t window) {
    const std::int64_t start = (window * sweep.stride) - sweep.before;
    return static_cast<float>(std::min(start + sweep.taps, sweep.size) - std::max<std::int64_t>(start, 0));
  };
  const std::vector<Sweep> sweeps = sweeps_of(op);
  Tensor shares = new_table(op, Type(DType::f32, {1, sweeps[0].count, sweeps[1].count, 1}));
  std::int64_t window = 0;
  for (float& share : shares.mutable_data<float>()) {
    share = 1 / (inside(sweeps[0], window / sweeps[1].count) * inside(sweeps[1], window % sweeps[1].count));
    ++window;
  }
  return shares;
});

inline constexpr auto pixel_list =
    tosa::reshape(x, ints(dim_of(x, 0), dim_of(x, 1) * dim_of(x, 2), dim_of(x, 3)));
inline constexpr auto window_total = dim_of(result, 0) * dim_of(result, 1) * dim_of(result, 2);
inline constexpr auto zero_padded_windows =
    tosa::gather(tosa::pad(pixel_list, ints(0, 0, 0, 1, 0, 0)), window_indices(result, false));
inline constexpr auto filter_length = dim_of(w, 0) * dim_of(w, 1) * dim_of(w, 2);

/// Gathered pixels as [windows, taps, channels].
constexpr auto by_window(Term auto pixels) {
  return tosa::reshape(pixels, ints(window_total, item_of(taps, 1) * item_of(taps, 2), dim_of(x, 3)));
}

inline constexpr auto gathered_windows = rule_table(
    rule<"conv2d-as-matmul">(
        tf::Conv2D(x, w, nhwc) >>
        as_result(tf::MatMul(tosa::reshape(zero_padded_windows, ints(window_total, filter_length)),
                             tosa::reshape(w, ints(filter_length, dim_of(w, 3))))))
        .when(group_count == 1),
    rule<"avg-pool-as-sum">(
        tf::AvgPool(x, nhwc, with_ksize) >>
        cast_to(tosa::mul(as_result(tosa::reduce_sum(cast_to(by_window(zero_padded_windows), DType::f32),
                                                     attr<"axis"> = 1)),
                          window_shares(result)),
                dtype_of(x)))
        .when(dtype_of(x) != DType::f64),
    // A pixel that stands in for padding is in the window already, so it changes no maximum.
    rule<"max-pool-as-reduction">(
        tf::MaxPool(x, nhwc, with_ksize, with_strides) >>
        as_result(tosa::reduce_max(by_window(tosa::gather(pixel_list, window_indices(result, true))),
                                   attr<"axis"> = 1, ignoring_nan_in_pool)))
        .when(pools_in_space)
        .exact_if(Assumption::finite));

}  // namespace graft::rules::detail
