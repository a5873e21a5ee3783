// Lowers the ops that roll, reverse or overwrite a part of a tensor, or write its diagonals.
#pragma once

#include <cstdint>

#include "graft/rules/lower/gather.hpp"

namespace graft::rules::detail {

/// The axes along which `part` is shorter than `whole`.
inline constexpr auto shorter_axes = function<"shorter_axes">([](Value part, Value whole) {
  Ints shorter;
  for (std::int64_t k = 0; k < part.rank(); ++k) {
    if (part.dim(k) < whole.dim(k)) {
      shorter.push_back(k);
    }
  }
  return shorter;
});

// clang-format off
inline constexpr auto entry_of = phrase<"entry_of">(p, i)(slice_along(flattened(p), 0, i, 1));
inline constexpr auto positions_along = phrase<"positions_along">(x, axis)(
    positions_for(result, dim_of(x, axis)));
inline constexpr auto kept_within = phrase<"kept_within">(i, last)(tosa::minimum(tosa::maximum(i, 0), last));

/// The position in the update `y` of each position along an axis of the result.
inline constexpr auto update_positions = phrase<"update_positions">(y, p, axis)(
    tosa::sub(positions_along(result, axis),
              as_i32(kept_within(entry_of(p, axis), dim_of(result, axis) - dim_of(y, axis)))));

inline constexpr auto displacements = rule_table(
    rule<"roll">(tf::Roll(x, constant(d), constant(axes))
        >> fold(y.from(x), i.in(range_of(0, length_of(ints(axes)))),
                let(axis = axis_of(x, item_of(ints(axes), i)),
                    n = dim_of(x, axis),
                    count = ((item_of(ints(d), i) % n) + n) % n,
                    if_else(count == 0, y,
                            tosa::concat(slice_along(y, axis, n - count, count),
                                         slice_along(y, axis, 0, n - count),
                                         attr<"axis"> = axis))))),
    rule<"roll-at-run-time">(tf::Roll(x, d, constant(axes))
        >> fold(y.from(x), i.in(range_of(0, size_of(d))),
                let(axis = item_of(ints(axes), i),
                    n = dim_of(x, axis),
                    p = tosa::sub(positions_along(x, axis), as_i32(tf::FloorMod(entry_of(d, i), n))),
                    tf::GatherV2(y, tosa::select(tosa::greater(0, p), tosa::add(p, n), p), axis))))
        .when(!is_constant(d)),
    // The gather needs the batch in front.
    rule<"reverse-sequence">(tf::ReverseSequence(x, n, attr<"seq_dim"> = axis, attr<"batch_dim"> = batch)
        >> let(perms = with_item(with_item(range_of(0, rank_of(x)), 0, batch), batch, 0),
               last = tosa::sub(tf::ExpandDims(as_i32(n), 1), 1),
               p = positions_along(x, axis),
               i = tosa::select(tosa::greater(p, last), p, tosa::sub(last, p)),
               z = tf::GatherV2(transposed(x, perms), i, item_of(perms, axis), attr<"batch_dims"> = 1),
               transposed(z, perms))),

    rule<"update-nothing">(tf::XlaDynamicUpdateSlice(x, y, _) >> x).when(size_of(y) == 0),
    // The update is spread to the size of the input, where it does not broadcast, and then cut to its box.
    rule<"update-slice">(tf::XlaDynamicUpdateSlice(x, y, p)
        >> let(w = fold(z.from(y), axis.in(shorter_axes(y, x)),
                        let(last = dim_of(y, axis) - 1,
                            if_else(last == 0, z,
                                    tf::GatherV2(z, kept_within(update_positions(y, p, axis), last), axis)))),
               fold(rest.from(w), inner.in(shorter_axes(y, x)),
                    let(i = lying_along(update_positions(y, p, inner), x, inner),
                        tosa::select(tosa::equal(i, kept_within(i, dim_of(y, inner) - 1)), rest, x)))))
        .when(size_of(y) > 0));

inline constexpr auto diagonals = rule_table(
    rule<"matrix-diag">(tf::MatrixDiag(y) >> tf::MatrixSetDiagV3(full_of(0), y, 0)),
    rule<"matrix-diag-v3">(tf::MatrixDiagV3(y, n, _, _, c)
        >> tf::MatrixSetDiagV3(tf::Fill(shape_of(result), c), y, n)),
    rule<"set-main-diagonal">(tf::MatrixSetDiag(x, y) >> tf::MatrixSetDiagV3(x, y, 0)),
    // Padded to a whole row, the diagonal has each element in its column.
    rule<"set-diagonal">(tf::MatrixSetDiagV3(x, y, constant(d))
        >> let(above = item_of(ints(d), 0),
               start = max(above, 0),
               rest = dim_of(x, -1) - dim_of(y, -1) - start,
               z = tosa::pad(viewed_around(y, -1), ints(0, 0, start, rest, 0, 0)),
               distance = tosa::sub(positions_along(x, -1), tf::ExpandDims(positions_along(x, -2), 1)),
               tosa::select(tosa::equal(distance, above),
                            tosa::reshape(z, with_item(shape_of(x), -2, 1)), x))));
// clang-format on

}  // namespace graft::rules::detail
