// Lowers the ops that repeat or mirror a tensor, cut it unevenly, or trade its space for batch.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// The axes that have padding on one side: 0 is before, and 1 is after.
inline constexpr auto axes_padded_on =
    function<"axes_padded_on">([](const Ints& paddings, std::int64_t side) {
      Ints padded;
      for (std::int64_t k = 0; 2 * k < std::ssize(paddings); ++k) {
        if (paddings[static_cast<std::size_t>((2 * k) + side)] > 0) {
          padded.push_back(k);
        }
      }
      return padded;
    });

inline constexpr auto mirror_mode = var<"mode">;
inline constexpr auto skipped_edge = if_else(mirror_mode == "REFLECT", 1, 0);

constexpr auto mirrored(Term auto value, Term auto start, Term auto length) {
  return tosa::reverse(slice_along(value, axis, start, length), attr<"axis"> = axis);
}

inline constexpr auto mirrored_before =
    fold(y.from(x), axis.in(axes_padded_on(p, 0)),
         tosa::concat(mirrored(y, skipped_edge, item_of(p, 2 * axis)), y, attr<"axis"> = axis));
inline constexpr auto amount_after = item_of(p, (2 * axis) + 1);
inline constexpr auto mirrored_around =
    fold(z.from(mirrored_before), axis.in(axes_padded_on(p, 1)),
         tosa::concat(z, mirrored(z, dim_of(z, axis) - skipped_edge - amount_after, amount_after),
                      attr<"axis"> = axis));

/// The parts of `whole` along an axis that have the sizes of an op's results. An `each` has no running
/// total, so it would take quadratic time to find where they start.
inline Values slice_into_results(Builder& b, Op op, Value whole, std::size_t index) {
  Values parts;
  Ints start(whole.shape().size(), 0);
  for (const Value part : op.results()) {
    parts.push_back(tosa::slice(b, whole, start, part.shape()));
    start[index] += part.shape()[index];
  }
  return parts;
}

inline constexpr auto rearrangements = rule_table(
    rule<"tile">(tf::Tile(x, constant(p)) >> if_else(rank_of(x) == 0, x, tosa::tile(x, ints(p)))),
    rule<"reverse">(tf::ReverseV2(x, constant(axes)) >>
                    fold(y.from(x), axis.in(axes_of(x, axes)), tosa::reverse(y, attr<"axis"> = axis))),
    rule<"mirror-pad">(tf::MirrorPad(x, constant(p), attr<"mode"> = mirror_mode) >> mirrored_around),
    // TOSA pads only with a constant.
    rule<"pad-with-run-time-value">(
        tf::PadV2(x, constant(p), y) >>
        tosa::select(tf::Pad(filled(shape_of(x), true, DType::boolean), p), tf::Pad(x, p), y))
        .when(!is_constant(y)),
    rule<"split-unevenly">(tf::SplitV(x, constant(_), constant(axis)) >> [](Builder& b, auto m) {
      return slice_into_results(b, m.op(), m[x], normalize_axis(m[axis].ints().front(), m[x].rank()));
    }));

// Between space and batch, a tensor is seen in one of two orders. With two axes of space, they are
//   spread:  [batch, rows, block height, columns, block width, the rest]
//   stacked: [block height, block width, batch, rows, columns, the rest]
inline constexpr auto block_shape = var<"block">;

/// The spread shape of a value that has its blocks in its batch.
inline constexpr auto spread_shape = function<"spread_shape">([](Value batched, const Ints& sizes) {
  const Shape& shape = batched.shape();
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

constexpr auto margin(Term auto side) { return item_of(on_every_axis(result, p), (2 * i) + side); }

inline constexpr auto every_axis = i.in(range_of(0, rank_of(result)));
inline constexpr auto stacked_input =
    tosa::reshape(x, permuted(spread_shape(x, block_shape), stacking(block_shape)));
inline constexpr auto uncropped = tosa::reshape(transposed(stacked_input, spreading(block_shape)),
                                                each(every_axis, margin(0) + dim_of(result, i) + margin(1)));

inline constexpr auto batched_blocks =
    rule_table(rule<"space-to-batch">(tf::SpaceToBatchND(x, constant(block_shape), constant(p)) >>
                                      as_result(transposed(tosa::reshape(tosa::pad(x, on_every_axis(x, p)),
                                                                         spread_shape(result, block_shape)),
                                                           stacking(block_shape)))),
               rule<"batch-to-space">(tf::BatchToSpaceND(x, constant(block_shape), constant(p)) >>
                                      tosa::slice(uncropped, each(every_axis, margin(0)), shape_of(result))));

}  // namespace graft::rules::detail
