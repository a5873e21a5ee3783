// Lowers resizing: to TOSA's where that reads the same pixels, and else to gathers.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "graft/rules/lower/layout.hpp"

namespace graft::rules::detail {

/// TOSA's view of one axis: output pixel `k` lies at `(k * down + offset) / up`.
struct ResizeRatio {
  std::int64_t in;
  std::int64_t out;
  std::int64_t up;
  std::int64_t down;
  std::int64_t offset = 0;

  ResizeRatio(Op op, std::int64_t along)
      : in(operand_of(op, 0).dim(along)), out(op.result().dim(along)), up(2 * out), down(2 * in) {
    if (op.attr<bool>("half_pixel_centers")) {
      offset = in - out;
    } else if (op.attr<bool>("align_corners") && in > 1 && out > 1) {
      up -= 2;
      down -= 2;
    } else if (op.is(tf::ResizeNearestNeighbor)) {
      offset = -out;  // TOSA rounds to the nearest pixel, and TensorFlow down.
    }
    const std::int64_t common = std::gcd(std::gcd(up, down), offset);
    up /= common;
    down /= common;
    offset /= common;
  }

  [[nodiscard]] std::int64_t border() const { return (down * (out - 1)) - (up * (in - 1)) + offset; }

  /// Whether the op and level 8K allow it.
  [[nodiscard]] bool is_legal() const {
    return std::max(in, out) < 16384 && up <= 2048 && up <= 256 * down && down < 16 * up && -up <= offset &&
           offset < 16 * up && -16 * up <= border() && border() < up;
  }

  [[nodiscard]] std::int64_t nearest(std::int64_t k) const {
    return std::min(((2 * ((k * down) + offset)) + up) / (2 * up), in - 1);
  }
};

/// TFLite's step between two pixels of a blend of signed integers, and its first position, in 1024ths.
inline std::pair<std::int64_t, std::int64_t> rounded_steps(Op op, std::int64_t along) {
  const std::int64_t ends = op.attr<bool>("align_corners") && op.result().dim(along) > 1 ? 1 : 0;
  const std::int64_t gaps = op.result().dim(along) - ends;
  require(gaps > 0, "the image is empty");
  const std::int64_t step = ((1024 * (operand_of(op, 0).dim(along) - ends)) + (gaps / 2)) / gaps;
  return {step, op.attr<bool>("half_pixel_centers") ? (step / 2) - 512 : 0};
}

/// Where the source op reads output pixel `k`. TensorFlow computes in f32, so its nearest pixel is not always
/// the exact ratio's.
inline double resize_position(Op op, std::int64_t along, std::int64_t k) {
  if (op.result().type().is_quantized() && op.result().dtype() != DType::u8) {
    const auto [step, first] = rounded_steps(op, along);
    return static_cast<double>((k * step) + first) / 1024;
  }
  const bool aligned = op.attr<bool>("align_corners");
  const std::int64_t ends = aligned && op.result().dim(along) > 1 ? 1 : 0;
  const float step = static_cast<float>(operand_of(op, 0).dim(along) - ends) /
                     static_cast<float>(op.result().dim(along) - ends);
  const float half = op.attr<bool>("half_pixel_centers") ? 0.5F : 0;
  const float position = (static_cast<float>(k) + half) * step;
  if (!op.is(tf::ResizeNearestNeighbor)) {
    return position - half;
  }
  return aligned ? std::round(position) : std::floor(position);
}

/// The pixel at or before that position, or else the one at or after it.
inline std::int64_t resize_pixel(Op op, std::int64_t along, std::int64_t k, bool after) {
  const double position = resize_position(op, along, k);
  return std::clamp<std::int64_t>(std::llround(after ? std::ceil(position) : std::floor(position)), 0,
                                  operand_of(op, 0).dim(along) - 1);
}

inline constexpr auto tosa_can_resize = function<"tosa_can_resize">([](Op op) {
  for (const std::int64_t along : {1, 2}) {
    const ResizeRatio ratio(op, along);
    if (!ratio.is_legal()) {
      return false;
    }
    for (std::int64_t k = 0; op.is(tf::ResizeNearestNeighbor) && k < ratio.out; ++k) {
      if (ratio.nearest(k) != resize_pixel(op, along, k, false)) {
        return false;
      }
    }
  }
  return true;
});

/// Whether TensorFlow's rounded positions lie so far from TOSA's exact ones that noise would show it.
inline bool has_drift(Op op) {
  double both = 0;
  for (const std::int64_t along : {1, 2}) {
    const ResizeRatio ratio(op, along);
    double most = 0;
    for (std::int64_t k = 0; k < ratio.out; ++k) {
      const double exact =
          static_cast<double>((k * ratio.down) + ratio.offset) / static_cast<double>(ratio.up);
      most = std::max(most, std::fabs(resize_position(op, along, k) - exact));
    }
    both += ratio.in > 1 ? most : 0;
  }
  return both > 0x1p-16;
}

inline constexpr auto positions_drift = function<"positions_drift">([](Op op) { return has_drift(op); });

/// Gathers follow TensorFlow's positions, but need an index for each pixel of each line.
inline constexpr auto is_better_gathered = function<"is_better_gathered">([](Op op) {
  const Value image = operand_of(op, 0);
  return image.dim(0) * std::max(image.dim(1) * op.result().dim(2), op.result().dim(1)) <= (1 << 20) &&
         has_drift(op);
});

// The operands of `tosa.resize`.
GRAFT_RECORD(Resizing, (Ints, scale), (Ints, offset), (Ints, border));

inline Resizing resizing_by(const ResizeRatio& rows, const ResizeRatio& columns) {
  if (!rows.is_legal() || !columns.is_legal()) {
    decline("TOSA cannot resize ", rows.in, 'x', columns.in, " pixels to ", rows.out, 'x', columns.out);
  }
  return {.scale = {rows.up, rows.down, columns.up, columns.down},
          .offset = {rows.offset, columns.offset},
          .border = {rows.border(), columns.border()}};
}

inline constexpr auto resizing =
    extractor<"resizing">([](Op op) { return resizing_by(ResizeRatio(op, 1), ResizeRatio(op, 2)); });

/// The pixels that an axis reads, as the indices of a gather over `lines` lines.
inline constexpr auto resize_indices =
    function<"resize_indices">([](Op op, std::int64_t along, std::int64_t lines, bool after) {
      const std::int64_t count = op.result().dim(along);
      Tensor indices = new_table(op.result(), Type(DType::i32, {lines, count}));
      std::int32_t* const table = indices.mutable_data<std::int32_t>().data();
      for (std::int64_t k = 0, size = indices.size(); k < size; ++k) {
        table[k] =
            k < count ? static_cast<std::int32_t>(resize_pixel(op, along, k, after)) : table[k - count];
      }
      return indices;
    });

/// How far each output pixel lies from the pixel before it to the one after.
inline constexpr auto resize_weights = function<"resize_weights">([](Op op, std::int64_t along) {
  Tensor weights = new_table(op.result(), Type(DType::f32, {1, op.result().dim(along), 1}));
  std::int64_t k = 0;
  for (float& weight : weights.mutable_data<float>()) {
    const double position = resize_position(op, along, k++);
    weight = static_cast<float>(position - std::floor(position));
  }
  return weights;
});

// clang-format off
inline constexpr auto r = record<"r", Resizing>;

/// For each position of the result along an axis, the pixel of `x` before it, or else the one after.
inline constexpr auto gathered_pixels = phrase<"gathered_pixels">(x, axis, after)(
    tosa::gather(viewed_around(x, axis), resize_indices(result, axis, size_before(x, axis), after)));

inline constexpr auto blended_pixels = phrase<"blended_pixels">(x, axis)(
    let(low = gathered_pixels(x, axis, false),
        high = gathered_pixels(x, axis, true),
        tosa::add(low, tosa::mul(tosa::sub(high, low), resize_weights(result, axis)))));

inline constexpr auto resizes = rule_table(
    rule<"resize-bilinear-in-f32">(tf::ResizeBilinear(x, d) >> like(result)(as_f32(x), d))
        .when(dtype_of(x) != DType::f32),
    rule<"resize-to-same-size">(one_of(tf::ResizeBilinear, tf::ResizeNearestNeighbor)(x, constant(d)) >> x)
        .when(same_shape(x, result) && dtype_of(x) == dtype_of(result))
        .priority(1),
    // TensorFlow blends differences and TOSA the pixels themselves, so infinities spread differently.
    rule<"resize-bilinear">(tf::ResizeBilinear(x, constant(d)).when(tosa_can_resize(result)).as(resizing(r))
        >> tosa::resize(x, r.scale, r.offset, r.border, attr<"mode"> = "BILINEAR"))
        .when(is_single(x) && !is_better_gathered(result))
        .exact_if(Assumption::finite)
        .warns("TensorFlow rounds pixel positions and TOSA does not, so results at sharp edges differ",
               positions_drift),
    rule<"resize-nearest">(
        tf::ResizeNearestNeighbor(x, constant(d)).when(tosa_can_resize(result)).as(resizing(r))
        >> tosa::resize(x, r.scale, r.offset, r.border, attr<"mode"> = "NEAREST_NEIGHBOR"))
        .when(is_float(x) || dtype_of(x) == DType::i8),
    // First the width, then the height.
    rule<"resize-bilinear-by-gathers">(tf::ResizeBilinear(x, constant(d))
        >> fold(y.from(x), axis.in(ints(2, 1)), with_axis_of_result(blended_pixels(y, axis), y, axis)))
        .when(is_single(x) && !same_shape(x, result)),
    rule<"resize-nearest-by-gathers">(tf::ResizeNearestNeighbor(x, constant(d))
        >> fold(y.from(x), axis.in(ints(2, 1)),
                with_axis_of_result(gathered_pixels(y, axis, false), y, axis))));
// clang-format on

}  // namespace graft::rules::detail
