// Lowers the ops that repeat or mirror a tensor, cut it unevenly, or trade its space for batch.
#pragma once

#include <utility>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// The axes that have padding on one side: 0 is before, and 1 is after.
inline constexpr auto axes_padded_on =
    function<"axes_padded_on">([](const Ints& paddings, std::int64_t side) {
      require(side == 0 || side == 1, "there is no side ", side);
      Ints padded;
      for (std::int64_t k = 0; k < std::ssize(paddings) / 2; ++k) {
        if (paddings[static_cast<std::size_t>((2 * k) + side)] > 0) {
          padded.push_back(k);
        }
      }
      return padded;
    });

/// The sizes of a whole's parts, of which one may be -1, for the rest.
inline constexpr auto part_sizes = function<"part_sizes">(
    [](const Ints& sizes, std::int64_t whole) -> Ints { return tf::detail::completed_sizes(sizes, whole); });

/// Where each of a row of parts starts.
inline constexpr auto part_starts = function<"part_starts">([](Ints sizes) {
  std::int64_t next = 0;
  for (std::int64_t& size : sizes) {
    size = std::exchange(next, tf::detail::add_sizes(next, size));
  }
  return sizes;
});

// clang-format off
inline constexpr auto mirrored = phrase<"mirrored">(x, axis, start, length)(
    tosa::reverse(slice_along(x, axis, start, length), attr<"axis"> = axis));

/// `x` with its mirror image in the paddings on one side. The image leaves out `n` elements at the edge.
inline constexpr auto mirrored_before = phrase<"mirrored_before">(x, p, n)(
    fold(y.from(x), axis.in(axes_padded_on(p, 0)),
         tosa::concat(mirrored(y, axis, n, item_of(p, 2 * axis)), y, attr<"axis"> = axis)));
inline constexpr auto mirrored_after = phrase<"mirrored_after">(x, p, n)(
    fold(y.from(x), axis.in(axes_padded_on(p, 1)),
         let(length = item_of(p, (2 * axis) + 1),
             tosa::concat(y, mirrored(y, axis, dim_of(y, axis) - n - length, length), attr<"axis"> = axis))));

inline constexpr auto rearrangements = rule_table(
    rule<"tile">(tf::Tile(x, constant(p)) >> if_else(rank_of(x) == 0, x, tosa::tile(x, ints(p)))),
    rule<"reverse">(tf::ReverseV2(x, constant(axes)) >> reversed_along(x, axes_of(x, axes))),
    rule<"mirror-pad">(tf::MirrorPad(x, constant(p), attr<"mode"> = mode)
        >> let(n = if_else(mode == "REFLECT", 1, 0), mirrored_after(mirrored_before(x, p, n), p, n))),
    // TOSA pads only with a constant.
    rule<"pad-with-run-time-value">(tf::PadV2(x, constant(p), y)
        >> tosa::select(tf::Pad(filled(shape_of(x), true, DType::boolean), p), tf::Pad(x, p), y))
        .when(!is_constant(y)),
    rule<"split-unevenly">(tf::SplitV(x, constant(d), constant(axis))
        >> let(sizes = part_sizes(d, dim_of(x, axis)),
               each(start.in(part_starts(sizes)), length.in(sizes), slice_along(x, axis, start, length)))));
// clang-format on

// Between space and batch, a tensor is seen in one of two orders. With two axes of space, they are
//   spread:  [batch, rows, block height, columns, block width, the rest]
//   stacked: [block height, block width, batch, rows, columns, the rest]

/// The spread shape of a value that has its blocks in its batch.
inline constexpr auto spread_shape = function<"spread_shape">([](Value batched, const Ints& sizes) {
  const Shape& shape = batched.shape();
  require_rank(batched, 1 + std::ssize(sizes));
  require(element_count(sizes) > 0, "a block cannot have the sizes ", sizes);
  Ints spread{shape[0] / element_count(sizes)};
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    spread.insert(spread.end(), {shape[k + 1], sizes[k]});
  }
  spread.push_back(element_count({shape.begin() + 1 + std::ssize(sizes), shape.end()}));
  return spread;
});

/// The permutation from spread to stacked.
inline constexpr auto stacking = function<"stacking">([](const Ints& sizes) {
  Ints perms;
  for (std::int64_t k = 1; k <= std::ssize(sizes); ++k) {
    perms.push_back(2 * k);
  }
  perms.push_back(0);
  for (std::int64_t k = 0; k <= std::ssize(sizes); ++k) {
    perms.push_back((2 * k) + 1);
  }
  return perms;
});

/// The permutation from stacked to spread.
inline constexpr auto spreading = function<"spreading">([](const Ints& sizes) {
  const std::int64_t count = std::ssize(sizes);
  Ints perms{count};
  for (std::int64_t k = 0; k < count; ++k) {
    perms.insert(perms.end(), {count + 1 + k, k});
  }
  perms.push_back((2 * count) + 1);
  return perms;
});

/// Margins around the axes of space, as two amounts for every axis of a value.
inline constexpr auto on_every_axis = function<"on_every_axis">([](Value v, Ints margins) {
  margins.insert(margins.begin(), 2, 0);
  margins.resize(2 * v.shape().size());
  return margins;
});

// clang-format off
inline constexpr auto batched_blocks = rule_table(
    rule<"space-to-batch">(tf::SpaceToBatchND(x, constant(block), constant(p))
        >> as_result(transposed(tosa::reshape(tosa::pad(x, on_every_axis(x, p)), spread_shape(result, block)),
                                stacking(block)))),
    rule<"batch-to-space">(tf::BatchToSpaceND(x, constant(block), constant(p))
        >> let(crops = on_every_axis(result, p),
               axes = range_of(0, rank_of(result)),
               start = each(i.in(axes), item_of(crops, 2 * i)),
               sizes = each(i.in(axes), item_of(start, i) + dim_of(result, i) + item_of(crops, (2 * i) + 1)),
               z = tosa::reshape(x, permuted(spread_shape(x, block), stacking(block))),
               tosa::slice(tosa::reshape(transposed(z, spreading(block)), sizes), start, shape_of(result)))));
// clang-format on

}  // namespace graft::rules::detail
