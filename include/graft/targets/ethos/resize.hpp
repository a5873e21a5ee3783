// Resizing by whole factors, from the one kind of it that Ethos-U55 has.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/rules/lower/window.hpp"
#include "graft/targets/ethos/limits.hpp"

namespace graft::rules::detail::ethos {

/// One axis of a `tosa.resize`: output pixel `k` lies at `(k * down + offset) / up`.
struct ResizedAxis {
  std::int64_t in;
  std::int64_t out;
  std::int64_t up;
  std::int64_t down;
  std::int64_t offset;

  ResizedAxis(Op op, std::int64_t along) : in(operand_of(op, 0).dim(along)), out(op.result().dim(along)) {
    require(op.is(tosa::resize), op.name(), " is no resize");
    up = op.operand(1).constant()->at<std::int64_t>((2 * along) - 2);
    down = op.operand(1).constant()->at<std::int64_t>((2 * along) - 1);
    offset = op.operand(2).constant()->at<std::int64_t>(along - 1);
  }
};

// How often each row and each column is repeated.
GRAFT_RECORD(Repeats, (Ints, times));

inline constexpr auto repeats_of = extractor<"repeats_of">([](Op op) {
  Repeats out;
  for (const std::int64_t along : {1, 2}) {
    const ResizedAxis line(op, along);
    const std::int64_t times = out.times.emplace_back(line.out / line.in);
    for (std::int64_t k = 0; k < line.out; ++k) {
      const std::int64_t pixel = ((2 * ((k * line.down) + line.offset)) + line.up) / (2 * line.up);
      if (times * line.in != line.out || std::clamp<std::int64_t>(pixel, 0, line.in - 1) != k / times) {
        decline("it does not repeat every pixel equally often");
      }
    }
  }
  if (is_native_resize(op)) {
    decline("Ethos-U55 takes it as it is");
  }
  return out;
});

/// A blend is the sum over a box of one pixel's size, which slides over the repeated pixels. This is how much
/// of each it covers.
inline Ints covered_by_box(const ResizedAxis& line) {
  if (line.up % line.down != 0 || line.up > INT8_MAX) {
    decline("it does not enlarge by a small whole factor");
  }
  Ints covered(static_cast<std::size_t>(line.up / line.down), line.down);
  if (const std::int64_t part = (line.offset + line.up) % line.down; part != 0) {
    covered.front() -= part;
    covered.push_back(part);
  }
  return covered;
}

// `edges` are the copies of the outer pixels that the box needs: top, bottom, left, right. It then slides
// over `size` of the repeated pixels, from `start`.
GRAFT_RECORD(Boxes, (Ints, times), (Ints, edges), (Ints, start), (Ints, size));

inline constexpr auto boxes_of = extractor<"boxes_of">([](Op op) {
  Boxes out;
  for (const std::int64_t along : {1, 2}) {
    const ResizedAxis line(op, along);
    const std::int64_t length = out.size.emplace_back(line.out + std::ssize(covered_by_box(line)) - 1);
    const std::int64_t times = out.times.emplace_back(line.up / line.down);
    const std::int64_t before = out.edges.emplace_back(line.offset < 0 ? 1 : 0);
    const std::int64_t end = out.start.emplace_back((line.offset + (before * line.up)) / line.down) + length;
    out.edges.push_back(std::max<std::int64_t>(((end + times - 1) / times) - before - line.in, 0));
  }
  return out;
});

inline constexpr auto box_filter = function<"box_filter">([](Op op) {
  const Ints down = covered_by_box(ResizedAxis(op, 1));
  const Ints across = covered_by_box(ResizedAxis(op, 2));
  if (std::ranges::max(down) * std::ranges::max(across) > INT8_MAX) {
    decline("its weights are no bytes");
  }
  const std::int64_t channels = op.result().dim(3);
  Tensor weights =
      new_table(op.result(), Type(DType::i8, {std::ssize(down), std::ssize(across), channels, 1}));
  auto weight = weights.mutable_data<std::int8_t>().begin();
  for (const std::int64_t height : down) {
    for (const std::int64_t width : across) {
      weight = std::fill_n(weight, channels, static_cast<std::int8_t>(height * width));
    }
  }
  return weights;
});

// clang-format off
inline constexpr auto in_repeats = record<"in_repeats", Repeats>;
inline constexpr auto in_boxes = record<"in_boxes", Boxes>;

inline constexpr auto repeated_along = phrase<"repeated_along">(x, axis, n)(
    let(z = tosa::reshape(x, ints(size_before(x, axis + 1), 1, size_from(x, axis + 1))),
        tosa::reshape(tosa::concat(each(i.in(range_of(0, n)), z), attr<"axis"> = 1),
                      with_item(shape_of(x), axis, dim_of(x, axis) * n))));

inline constexpr auto repeated_pixels = phrase<"repeated_pixels">(x, sizes)(
    let(n = item_of(sizes, 0),
        if_else(n == item_of(sizes, 1) && (n == 2 || n == 4 || n == 8) && dim_of(x, 0) == 1 &&
                    size_between(x, 1, 3) > 1,
                tosa::resize(x, ints(2 * n, 2, 2 * n, 2), ints(1 - n, 1 - n), ints(n - 1, n - 1),
                             attr<"mode"> = "NEAREST_NEIGHBOR"),
                let(y = repeated_along(x, 2, item_of(sizes, 1)), repeated_along(y, 1, n)))));

inline constexpr auto with_edges = phrase<"with_edges">(x, p)(
    fold(y.from(x), axis.in(ints(1, 2)),
         tosa::concat(each(i.in(range_of(0, item_of(p, (2 * axis) - 2))), slice_along(y, axis, 0, 1)), y,
                      each(i.in(range_of(0, item_of(p, (2 * axis) - 1))),
                           slice_along(y, axis, dim_of(y, axis) - 1, 1)),
                      attr<"axis"> = axis)));

inline constexpr auto box_filtered = phrase<"box_filtered">(x, p, rates, start, sizes)(
    let(y = with_edges(x, p),
        z = repeated_pixels(y, rates),
        tosa::depthwise_conv2d(tosa::slice(z, ints(0, start, 0), ints(dim_of(x, 0), sizes, dim_of(x, 3))),
                               box_filter(result), no_bias(), attr<"pad"> = ints(0, 0, 0, 0),
                               attr<"stride"> = ints(1, 1))));

inline constexpr auto u55_resizes = rule_table(
    rule<"resize-by-repeating">(
        tosa::resize(x, _, _, _, attr<"mode"> = "NEAREST_NEIGHBOR").as(repeats_of(in_repeats))
        >> repeated_pixels(x, in_repeats.times)),
    rule<"resize-by-box-filter">(tosa::resize(x, _, _, _, attr<"mode"> = "BILINEAR").as(boxes_of(in_boxes))
        >> box_filtered(x, in_boxes.edges, in_boxes.times, in_boxes.start, in_boxes.size))
        .when(dtype_of(x) == DType::i8));
// clang-format on

}  // namespace graft::rules::detail::ethos
