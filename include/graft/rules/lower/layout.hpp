// Lowers the ops that move elements without changing them.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

constexpr auto to_nhwc(Term auto image) { return transposed(image, ints(0, 2, 3, 1)); }
constexpr auto to_nchw(Term auto image) { return transposed(image, ints(0, 3, 1, 2)); }

inline constexpr auto nhwc = attr<"data_format"> = "NHWC";
inline constexpr auto nchw = attr<"data_format"> = "NCHW";

/// How often each axis of a value must repeat to reach a shape of the same or a higher rank.
inline constexpr auto repeats = function<"repeats">([](Value v, Ints shape) {
  for (std::int64_t k = 1; k <= v.rank(); ++k) {
    shape[shape.size() - static_cast<std::size_t>(k)] /= std::max<std::int64_t>(v.dim(-k), 1);
  }
  return shape;
});

/// A value's shape with leading ones, up to a rank.
inline constexpr auto shape_at_rank = function<"shape_at_rank">([](Value v, std::int64_t rank) {
  Ints shape = v.shape();
  shape.insert(shape.begin(), static_cast<std::size_t>(rank - v.rank()), 1);
  return shape;
});

inline constexpr auto shapes = rule_table(
    rule<"reshape">(either(tf::Reshape(x, _), tf::ExpandDims(x, _), tf::Squeeze(x)) >> as_result(x)),
    rule<"shape">(tf::Shape(x) >> shape_of(x)),
    rule<"fill-with-constant">(tf::Fill(_, constant(c)) >> filled(shape_of(result), c, dtype_of(c))),
    rule<"fill">(tf::Fill(d, x) >> tf::BroadcastTo(x, d)),
    rule<"broadcast-to-same">(tf::BroadcastTo(x, _) >> as_result(x)).when(size_of(x) == size_of(result)),
    rule<"broadcast-to">(
        tf::BroadcastTo(x, _) >>
        tosa::tile(tosa::reshape(x, shape_at_rank(x, rank_of(result))), repeats(x, shape_of(result)))));

inline constexpr auto layout = rule_table(
    // These ops have nothing to do on a scalar, and TOSA's need an axis.
    rule<"move-scalar">(either(tf::Transpose(x, _), tf::Pad(x, _), tf::PadV2(x, _, _), tf::Slice(x, _, _)) >>
                        x)
        .when(rank_of(x) == 0),
    rule<"transpose">(tf::Transpose(x, constant(p)) >> transposed(x, p)),
    rule<"pad">(tf::Pad(x, constant(p)) >> tosa::pad(x, ints(p))),
    rule<"pad-with-value">(tf::PadV2(x, constant(p), constant(c)) >> tosa::pad(x, ints(p), c)),
    rule<"slice">(tf::Slice(x, constant(p), _) >> tosa::slice(x, ints(p), shape_of(result))),

    rule<"concat">(tf::ConcatV2(many(xs), constant(axis)) >>
                   tosa::concat(xs, attr<"axis"> = axis_of(result, axis))),
    rule<"pack">(tf::Pack(many(xs), attr<"axis"> = axis) >>
                 tf::ConcatV2(each(x.in(xs), tf::ExpandDims(x, axis)), axis)),
    rule<"split">(
        tf::Split(constant(axis), x, attr<"num_split"> = n) >>
        each(i.in(range_of(0, n)), slice_along(x, axis, dim_of(result, axis) * i, dim_of(result, axis)))),
    rule<"unpack">(tf::Unpack(x, attr<"num"> = n, attr<"axis"> = axis) >>
                   each(i.in(range_of(0, n)), as_result(slice_along(x, axis, i, 1)))));

inline constexpr auto nested_slices = rule_table(rule<"merge-slices">(
    tosa::slice(tosa::slice(x, constant(p), _), constant(q), _) >>
    tosa::slice(x, each(i.in(range_of(0, rank_of(x))), item_of(p, i) + item_of(q, i)), shape_of(result))));

/// Views `x` as `rows` x `left` x `right` x the rest, and swaps the middle two.
constexpr auto swap_middle(Term auto rows, Term auto left, Term auto right) {
  return as_result(transposed(tosa::reshape(x, ints(rows, left, right, size_of(x) / (rows * left * right))),
                              ints(0, 2, 1, 3)));
}

inline constexpr auto blocks =
    rule_table(rule<"blocks-channels-last">(one_of(tf::DepthToSpace, tf::SpaceToDepth)(x, nchw) >>
                                            to_nchw(like(result)(to_nhwc(x), nhwc))),
               rule<"depth-to-space">(tf::DepthToSpace(x, attr<"block_size"> = n, nhwc) >>
                                      swap_middle(dim_of(x, 0) * dim_of(x, 1), dim_of(x, 2), n)),
               rule<"space-to-depth">(tf::SpaceToDepth(x, attr<"block_size"> = n, nhwc) >>
                                      swap_middle(dim_of(x, 0) * dim_of(result, 1), n, dim_of(result, 2))));

}  // namespace graft::rules::detail
