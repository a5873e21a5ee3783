// The gradients of the ops that move, repeat or pick elements.
#pragma once

#include <algorithm>

#include "graft/rules/gradients/common.hpp"
#include "graft/rules/lower/strided_slice.hpp"

namespace graft::rules::detail::backward {

/// Those of the values that are floats.
inline constexpr auto floats_among = function<"floats_among">([](Values values) {
  std::erase_if(values, [](Value value) { return !dtypes::floats.contains(value.dtype()); });
  return values;
});

// clang-format off
/// The part of `g` that `x` became, when it got the paddings `p`.
inline constexpr auto unpadded = phrase<"unpadded">(g, x, p)(
    tf::Slice(g, permuted(p, each(i.in(range_of(0, rank_of(x))), 2 * i)), shape_of(x)));

inline constexpr auto moves = rule_table(
    gradient<"identity-n">(tf::IdentityN(many(xs)) >> floats_among(results(dy))),
    gradient<"reshape">(either(tf::Reshape(x, _), tf::ExpandDims(x, _), tf::Squeeze(x))
        >> shaped_like(dy, x)),
    gradient<"broadcast">(either(tf::BroadcastTo(x, _), tf::Fill(_, x)) >> dy),
    gradient<"transpose">(tf::Transpose(x, constant(p)) >> tf::Transpose(dy, inverse(p))),
    gradient<"reverse">(one_of(tf::ReverseV2, tf::ReverseSequence)(x, y) >> like(result)(dy, y)),
    gradient<"roll">(tf::Roll(x, n, axes) >> tf::Roll(dy, tf::Neg(n), axes)),
    gradient<"band-part">(tf::MatrixBandPart(x, p, q) >> tf::MatrixBandPart(dy, p, q)),
    gradient<"blocks">(first_op(x) >> second_op(dy, attrs_of(result)))
        .for_pairs(
            paired<"space-to-depth">(tf::SpaceToDepth, tf::DepthToSpace),
            paired<"depth-to-space">(tf::DepthToSpace, tf::SpaceToDepth)),
    gradient<"batched-blocks">(first_op(x, block, p) >> second_op(dy, block, p))
        .for_pairs(
            paired<"space-to-batch">(tf::SpaceToBatchND, tf::BatchToSpaceND),
            paired<"batch-to-space">(tf::BatchToSpaceND, tf::SpaceToBatchND)),

    gradient<"concat">(tf::ConcatV2(many(xs), constant(axis))
        >> tf::SplitV(dy, ints(each(x.in(xs), dim_of(x, axis))), axis, attr<"num_split"> = length_of(xs))),
    gradient<"split">(either(tf::Split(axis, x), tf::SplitV(x, _, axis)) >> tf::ConcatV2(dy, axis)),
    gradient<"pack">(tf::Pack(many(xs)) >> tf::Unpack(dy, attrs_of(result), attr<"num"> = length_of(xs))),
    gradient<"unpack">(tf::Unpack(x) >> tf::Pack(dy, attrs_of(result))),

    gradient<"slice">(tf::Slice(x, start, _)
        >> if_else(is_constant(start), tf::Pad(dy, margins_at(ints(start), shape_of(dy), shape_of(x))),
                   tf::XlaDynamicUpdateSlice(zeros_for(x), dy, start))),
    gradient<"strided-slice">(tf::StridedSlice(x, constant(_), constant(_), constant(_)).as(slice_bounds(b))
        >> let(z = tf::Reshape(dy, each(n.in(b.span), step.in(b.step), (n + step - 1) / step)),
               placed_at(fold(g.from(tf::ReverseV2(z, b.reversed)), axis.in(b.stepped),
                              spaced_out(g, axis, item_of(b.step, axis))),
                         b.start, shape_of(x)))),
    gradient<"pad">(tf::Pad(x, constant(p)) >> unpadded(dy, x, p)),
    gradient<"pad-with-value">(tf::PadV2(x, constant(p), y)
        >> results(unpadded(dy, x, p),
                   except_where(tf::Pad(filled(shape_of(x), true, DType::boolean), p), dy))),
    // Padding the positions along an axis tells where each element came from.
    gradient<"mirror-pad">(tf::MirrorPad(x, constant(p))
        >> fold(g.from(dy), axis.in(range_of(0, rank_of(x))),
                let(i = like(result)(tf::Range(0, dim_of(x, axis), 1),
                                     matrix(permuted(p, ints(2 * axis, (2 * axis) + 1)))),
                    if_else(size_of(i) == dim_of(x, axis), g,
                            handed_back(axis_first(g, axis), i, x, axis))))),
    gradient<"tile">(tf::Tile(x, constant(p))
        >> fold(g.from(dy), axis.in(range_of(0, rank_of(x))),
                let(sizes = with_item(shape_of(g), axis, dim_of(x, axis)),
                    rows = size_before(g, axis),
                    inner = dim_of(x, axis) * size_from(g, axis + 1),
                    n = item_of(ints(p), axis),
                    tf::Reshape(tf::Sum(tf::Reshape(g, ints(rows, n, inner)), 1), sizes)))));

/// Undoes gathering `y` along an axis of `x`, whose `first` axes are a batch. It sees `x` as
/// [batch, outer, the axis, inner], and adds up whole rows of [outer, inner].
inline constexpr auto ungathered = phrase<"ungathered">(g, x, y, axis, first)(
    let(batch = size_before(x, first),
        outer = size_between(x, first, axis),
        inner = size_from(x, axis + 1),
        picked = size_from(y, first),
        n = dim_of(x, axis),
        i = tf::AddV2(tf::Reshape(tf::Cast(y, attr<"DstT"> = DType::i32), ints(batch, picked)),
                      tf::ExpandDims(tf::Mul(tf::Range(0, batch, 1), n), 1)),
        rows = tf::Transpose(tf::Reshape(g, ints(batch, outer, picked, inner)), ints(0, 2, 1, 3)),
        total = tf::Reshape(tf::UnsortedSegmentSum(rows, i, batch * n), ints(batch, n, outer, inner)),
        shaped_like(tf::Transpose(total, ints(0, 2, 1, 3)), x)));

inline constexpr auto gathers = rule_table(
    gradient<"gather">(tf::Gather(x, y) >> tf::UnsortedSegmentSum(dy, y, dim_of(x, 0))),
    gradient<"gather-v2">(tf::GatherV2(x, y, constant(axis), attr<"batch_dims"> = n)
        >> ungathered(dy, x, y, axis_of(x, axis), if_else(n < 0, n + rank_of(y), n))),
    gradient<"gather-nd">(tf::GatherNd(x, y)
        >> if_else(dim_of(y, -1) == 0, dy, tf::TensorScatterAdd(zeros_for(x), y, dy))),
    gradient<"top-k">(tf::TopKV2(x, n)
        >> let(y = tf::TopKV2(x, n, attrs_of(result))[1],
               last = rank_of(x) - 1,
               ungathered(dy[0], x, y, last, last))),
    gradient<"scatter-nd">(tf::ScatterNd(y, z, _) >> tf::GatherNd(dy, y)),
    gradient<"scatter-add">(tf::TensorScatterAdd(x, y, z) >> results(dy, tf::GatherNd(dy, y))),
    gradient<"scatter-sub">(tf::TensorScatterSub(x, y, z) >> results(dy, tf::Neg(tf::GatherNd(dy, y)))),
    gradient<"sorted-segment-sum">(tf::SegmentSum(x, y) >> tf::Gather(dy, y)),
    // A row with a negative id is dropped, and so reads a new first row of zeros.
    gradient<"segment-sum">(tf::UnsortedSegmentSum(x, y, _)
        >> tf::Gather(tf::Pad(dy, margins_at(per_axis(dy, 0, 1, 0), shape_of(dy), shape_of(dy))),
                      tf::AddV2(tf::Maximum(y, -1), 1))));
// clang-format on

}  // namespace graft::rules::detail::backward
