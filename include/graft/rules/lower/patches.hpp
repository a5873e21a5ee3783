// Lowers the convolutions and pools that TOSA's own cannot express, for their integers or their size, by
// gathering every window. These rules come after those of window.hpp.
#pragma once

#include <algorithm>

#include "graft/rules/lower/window.hpp"

namespace graft::rules::detail {

// One entry for each spatial axis. `before` is the padding in front.
GRAFT_RECORD(Patches, (Ints, kernel), (Ints, stride), (Ints, dilation), (Ints, before));

inline constexpr auto patches = extractor<"patches">([](Op op) {
  const Sweeps sweeps = sweeps_of(op);
  return Patches{.kernel = list_of(sweeps, &Sweep::taps),
                 .stride = list_of(sweeps, &Sweep::stride),
                 .dilation = list_of(sweeps, &Sweep::dilation),
                 .before = list_of(sweeps, &Sweep::before)};
});

/// The rows and the columns of the windows that take `image` to `grid`.
inline Sweeps sweeps_over(Value image, Value grid, const Patches& given) {
  for (const Ints* list : {&given.kernel, &given.stride, &given.dilation, &given.before}) {
    require_length(*list, 2);
  }
  require_rank(image, 4, 4);
  require_rank(grid, 4, 4);
  Sweeps sweeps;
  for (const std::size_t k : {0U, 1U}) {
    sweeps.push_back({image.shape()[k + 1], grid.shape()[k + 1], given.kernel[k], given.stride[k],
                      given.dilation[k], given.before[k]});
  }
  return sweeps;
}

/// For each image, each window and each tap, the row-major position of a pixel. A tap in the padding gets
/// the nearest pixel if `clamps`, and else the position after the last.
inline Tensor window_pixels(Value image, Value grid, const Patches& given, bool clamps) {
  const Sweeps sweeps = sweeps_over(image, grid, given);
  const Sweep& down = sweeps[0];
  const Sweep& across = sweeps[1];
  const std::int64_t per_image = element_count({down.count, across.count, down.taps, across.taps});
  Tensor pixels = new_table(grid, Type(DType::i32, {grid.dim(0), per_image}));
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

inline constexpr auto padded_pixels = function<"padded_pixels">(
    [](Value image, Value grid, const Ints& kernel, const Ints& stride, const Ints& dilation,
       const Ints& before) { return window_pixels(image, grid, {kernel, stride, dilation, before}, false); });

inline constexpr auto nearest_pixels = function<"nearest_pixels">(
    [](Value image, Value grid, const Ints& kernel, const Ints& stride, const Ints& before) {
      return window_pixels(image, grid, {kernel, stride, {1, 1}, before}, true);
    });

/// For each window of a pool, one over the number of its taps that are not in the padding.
inline constexpr auto window_shares = function<"window_shares">([](Value image, Value grid,
                                                                   const Ints& kernel, const Ints& stride,
                                                                   const Ints& before) {
  const auto inside = [](const Sweep& sweep, std::int64_t window) {
    const std::int64_t start = (window * sweep.stride) - sweep.before;
    return static_cast<float>(std::min(start + sweep.taps, sweep.size) - std::max<std::int64_t>(start, 0));
  };
  const Sweeps sweeps = sweeps_over(image, grid, {kernel, stride, {1, 1}, before});
  Tensor shares = new_table(grid, Type(DType::f32, {1, sweeps[0].count, sweeps[1].count, 1}));
  std::int64_t window = 0;
  for (float& share : shares.mutable_data<float>()) {
    share = 1 / (inside(sweeps[0], window / sweeps[1].count) * inside(sweeps[1], window % sweeps[1].count));
    ++window;
  }
  return shares;
});

// clang-format off
inline constexpr auto h = record<"h", Patches>;

inline constexpr auto pixel_list = phrase<"pixel_list">(x)(
    tosa::reshape(x, ints(dim_of(x, 0), dim_of(x, 1) * dim_of(x, 2), dim_of(x, 3))));

inline constexpr auto zero_padded_windows = phrase<"zero_padded_windows">(x, taps, steps, rates, p)(
    tosa::gather(tosa::pad(pixel_list(x), ints(0, 0, 0, 1, 0, 0)),
                 padded_pixels(x, result, taps, steps, rates, p)));

inline constexpr auto window_count = phrase<"window_count">()(
    dim_of(result, 0) * dim_of(result, 1) * dim_of(result, 2));

/// Gathered pixels as [windows, taps, channels].
inline constexpr auto by_window = phrase<"by_window">(x, taps)(
    tosa::reshape(x, ints(window_count(), product_of(taps), dim_of(x, -1))));

inline constexpr auto gathered_windows = rule_table(
    rule<"conv2d-as-matmul">(tf::Conv2D(x, w, nhwc).as(patches(h))
        >> let(z = zero_padded_windows(x, h.kernel, h.stride, h.dilation, h.before),
               length = product_of(h.kernel) * dim_of(w, 2),
               as_result(tf::MatMul(tosa::reshape(z, ints(window_count(), length)),
                                    tosa::reshape(w, ints(length, dim_of(w, 3)))))))
        .when(group_count(x, w) == 1),
    rule<"avg-pool-as-sum">(tf::AvgPool(x, nhwc).as(patches(h))
        >> let(z = zero_padded_windows(x, h.kernel, h.stride, h.dilation, h.before),
               total = as_result(tosa::reduce_sum(as_f32(by_window(z, h.kernel)), attr<"axis"> = 1)),
               cast_back(tosa::mul(total, window_shares(x, result, h.kernel, h.stride, h.before)))))
        .when(dtype_of(x) != DType::f64),
    // A pixel that stands in for padding is in the window already, so it changes no maximum.
    rule<"max-pool-as-reduction">(
        tf::MaxPool(x, nhwc, attr<"ksize"> = taps, attr<"strides"> = steps).as(patches(h))
        >> let(z = tosa::gather(pixel_list(x), nearest_pixels(x, result, h.kernel, h.stride, h.before)),
               as_result(tosa::reduce_max(by_window(z, h.kernel), attr<"axis"> = 1, ignoring_nan))))
        .when(pools_in_space(taps, steps))
        .exact_if(Assumption::finite));
// clang-format on

}  // namespace graft::rules::detail
