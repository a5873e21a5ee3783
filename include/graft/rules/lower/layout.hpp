// Lowers the ops that move elements without changing them.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto nhwc = attr<"data_format"> = "NHWC";
inline constexpr auto nchw = attr<"data_format"> = "NCHW";

/// How often each axis of a value must repeat to reach a shape of the same or a higher rank.
inline constexpr auto repeats = function<"repeats">([](Value v, Ints shape) {
  require_rank(v, 0, std::ssize(shape));
  for (std::int64_t k = 1; k <= v.rank(); ++k) {
    shape[shape.size() - static_cast<std::size_t>(k)] /= std::max<std::int64_t>(v.dim(-k), 1);
  }
  return shape;
});

/// A value's shape with leading ones, up to a rank.
inline constexpr auto shape_at_rank = function<"shape_at_rank">([](Value v, std::int64_t rank) {
  require(v.rank() <= rank && rank <= limits::rank, v.type(), " cannot be given the rank ", rank);
  Ints shape = v.shape();
  shape.insert(shape.begin(), static_cast<std::size_t>(rank - v.rank()), 1);
  return shape;
});

// clang-format off
inline constexpr auto to_nhwc = phrase<"to_nhwc">(x)(transposed(x, ints(0, 2, 3, 1)));
inline constexpr auto to_nchw = phrase<"to_nchw">(x)(transposed(x, ints(0, 3, 1, 2)));

inline constexpr auto shapes = rule_table(
    rule<"reshape">(either(tf::Reshape(x, _), tf::ExpandDims(x, _), tf::Squeeze(x)) >> as_result(x)),
    rule<"shape">(tf::Shape(x) >> shape_of(x)),
    rule<"fill-with-constant">(tf::Fill(_, constant(c)) >> filled(shape_of(result), c, dtype_of(c))),
    rule<"fill">(tf::Fill(d, x) >> tf::BroadcastTo(x, d)),
    rule<"broadcast-to-same">(tf::BroadcastTo(x, _) >> as_result(x)).when(size_of(x) == size_of(result)),
    rule<"broadcast-to">(tf::BroadcastTo(x, _)
        >> tosa::tile(tosa::reshape(x, shape_at_rank(x, rank_of(result))), repeats(x, shape_of(result)))));

inline constexpr auto layout = rule_table(
    // These ops have nothing to do on a scalar, and TOSA's need an axis.
    rule<"move-scalar">(either(tf::Transpose(x, _), tf::Pad(x, _), tf::PadV2(x, _, _), tf::Slice(x, _, _))
        >> x)
        .when(rank_of(x) == 0),
    rule<"transpose">(tf::Transpose(x, constant(p)) >> transposed(x, p)),
    rule<"pad">(tf::Pad(x, constant(p)) >> tosa::pad(x, ints(p))),
    rule<"pad-with-value">(tf::PadV2(x, constant(p), constant(c)) >> tosa::pad(x, ints(p), c)),
    rule<"slice">(tf::Slice(x, constant(p), _) >> tosa::slice(x, ints(p), shape_of(result))),

    rule<"concat">(tf::ConcatV2(many(xs), constant(axis))
        >> tosa::concat(xs, attr<"axis"> = axis_of(result, axis))),
    rule<"pack">(tf::Pack(many(xs), attr<"axis"> = axis)
        >> tf::ConcatV2(each(x.in(xs), tf::ExpandDims(x, axis)), axis)),
    rule<"split">(tf::Split(constant(axis), x, attr<"num_split"> = n)
        >> each(i.in(range_of(0, n)), slice_along(x, axis, dim_of(result, axis) * i, dim_of(result, axis)))),
    rule<"unpack">(tf::Unpack(x, attr<"num"> = n, attr<"axis"> = axis)
        >> each(i.in(range_of(0, n)), as_result(slice_along(x, axis, i, 1)))));

inline constexpr auto nested_slices = rule_table(
    rule<"merge-slices">(tosa::slice(tosa::slice(x, constant(p), _), constant(q), _)
        >> tosa::slice(x, each(outer.in(p), inner.in(q), outer + inner), shape_of(result))),
    rule<"join-slices">(
        tosa::concat(tosa::slice(x, constant(p), _).as(y), tosa::slice(x, constant(q), _),
                     attr<"axis"> = axis)
        >> tosa::slice(x, p, shape_of(result)))
        .when(q == with_item(p, axis, item_of(p, axis) + dim_of(y, axis))));

/// Views `x` with four sizes, and swaps the middle two.
inline constexpr auto middle_swapped = phrase<"middle_swapped">(x, sizes)(
    transposed(tosa::reshape(x, sizes), ints(0, 2, 1, 3)));

/// The same with the first three sizes, as the value being replaced.
inline constexpr auto blocks_swapped = phrase<"blocks_swapped">(x, rows, p, q)(
    as_result(middle_swapped(x, ints(rows, p, q, size_of(x) / (rows * p * q)))));

inline constexpr auto blocks = rule_table(
    rule<"blocks-channels-last">(one_of(tf::DepthToSpace, tf::SpaceToDepth)(x, nchw)
        >> to_nchw(like(result)(to_nhwc(x), nhwc))),
    rule<"depth-to-space">(tf::DepthToSpace(x, attr<"block_size"> = n, nhwc)
        >> blocks_swapped(x, dim_of(x, 0) * dim_of(x, 1), dim_of(x, 2), n)),
    rule<"space-to-depth">(tf::SpaceToDepth(x, attr<"block_size"> = n, nhwc)
        >> blocks_swapped(x, dim_of(x, 0) * dim_of(result, 1), n, dim_of(result, 2))));
// clang-format on

}  // namespace graft::rules::detail
