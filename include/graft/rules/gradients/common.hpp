// The functions and phrases that gradient rules share. They build only TensorFlow's ops, so that a gradient
// can be lowered for any target, or differentiated again.
#pragma once

#include <algorithm>

#include "graft/rules/common.hpp"

namespace graft::rules::detail::backward {

/// A gradient on its way.
inline constexpr auto g = var<"g">;

/// The paddings that put a tensor of one shape at `offsets` in one of another. None is negative.
inline constexpr auto margins_at =
    function<"margins_at">([](const Ints& offsets, const Ints& part, const Ints& whole) {
      require_length(part, std::ssize(offsets));
      require_length(whole, std::ssize(offsets));
      Ints amounts;
      for (std::size_t k = 0; k < offsets.size(); ++k) {
        const auto [least, most] = std::minmax({offsets[k], part[k], whole[k]});
        require(-limits::elements <= least && most <= limits::elements, "no axis is so long");
        amounts.push_back(std::max<std::int64_t>(offsets[k], 0));
        amounts.push_back(std::max<std::int64_t>(whole[k] - offsets[k] - part[k], 0));
      }
      return graft::detail::ints_as_tensor(amounts).reshaped({std::ssize(offsets), 2});
    });

// clang-format off
inline constexpr auto shaped_like = phrase<"shaped_like">(g, x)(tf::Reshape(g, shape_of(x)));
inline constexpr auto typed_like = phrase<"typed_like">(g, x)(tf::Cast(g, attr<"DstT"> = dtype_of(x)));
inline constexpr auto zeros_for = phrase<"zeros_for">(x)(filled(shape_of(x), 0, dtype_of(x)));

inline constexpr auto only_where = phrase<"only_where">(c, g)(tf::SelectV2(c, g, 0.0));
inline constexpr auto except_where = phrase<"except_where">(c, g)(tf::SelectV2(c, 0.0, g));

/// `x` at `start` among zeros of these sizes. What lies outside them is cut off.
inline constexpr auto placed_at = phrase<"placed_at">(x, start, sizes)(
    tf::Slice(tf::Pad(x, margins_at(start, shape_of(x), sizes)), each(i.in(start), max(-i, 0)), sizes));

/// `x` with `n` - 1 zeros after each element along an axis.
inline constexpr auto spaced_out = phrase<"spaced_out">(x, axis, n)(
    let(inner = size_from(x, axis + 1),
        if_else(n == 1, x,
                tf::Reshape(tf::Pad(tf::Reshape(x, ints(size_before(x, axis + 1), inner)),
                                    matrix(ints(0, 0), ints(0, inner * (n - 1)))),
                            with_item(shape_of(x), axis, dim_of(x, axis) * n)))));

/// An axis trades places with the first, so doing this twice changes nothing.
inline constexpr auto axis_first = phrase<"axis_first">(x, axis)(
    tf::Transpose(x, with_item(with_item(range_of(0, rank_of(x)), 0, axis), axis, 0)));

/// Undoes reading positions `i` along an axis of `x`. `g` has the axes of `i` first, in that one's place.
inline constexpr auto handed_back = phrase<"handed_back">(g, i, x, axis)(
    axis_first(tf::UnsortedSegmentSum(g, i, dim_of(x, axis)), axis));
// clang-format on

}  // namespace graft::rules::detail::backward
