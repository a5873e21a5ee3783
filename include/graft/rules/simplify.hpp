// TensorFlow to simpler TensorFlow, before anything is lowered.
#pragma once

#include <algorithm>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/pattern/splat.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// Whether paddings, two for each axis, leave an image's batch and channels alone, and are not too wide to
/// fold.
inline constexpr auto pads_only_space =
    function<"pads_only_space">([](const Ints& paddings, const Text& format) {
      require_length(paddings, 8);
      const std::size_t channels = format == "NCHW" ? 2 : 6;
      return paddings[0] + paddings[1] + paddings[channels] + paddings[channels + 1] == 0 &&
             *std::max_element(paddings.begin(), paddings.end()) <= tosa::level::kernel;
    });

/// The terms of a sum that come after `before`, without those that are zero. One stays if the sum needs it.
inline constexpr auto without_zeros =
    function<"without_zeros">([](const Values& before, const Values& terms) {
      Values kept = terms;
      std::erase_if(kept, [](Value term) { return graft::detail::is_splat_of(term, 0); });
      return before.empty() && kept.empty() && !terms.empty() ? Values{terms.front()} : kept;
    });

// clang-format off
/// Never below zero, if it is a float.
inline constexpr auto non_negative = phrase<"non_negative">(x)(
    one_of(tf::Abs, tf::Square, tf::Exp, tf::Sigmoid, tf::Softmax, tf::Relu, tf::Relu6)(x));

inline constexpr auto simplify = rule_table(
    rule<"drop-identity">(one_of(tf::Identity, tf::StopGradient, tf::PreventGradient, tf::Snapshot)(x) >> x)
        .priority(1),
    rule<"drop-identity-n">(tf::IdentityN(many(xs)) >> xs),
    rule<"inv-as-reciprocal">(tf::Inv(x) >> tf::Reciprocal(x)),
    rule<"drop-zeros-from-add-n">(tf::AddN(many(xs), zeros, many(ys)) >> tf::AddN(xs, without_zeros(xs, ys)))
        .when(length_of(xs) + length_of(ys) > 0),
    rule<"drop-implied-broadcast">(elementwise(many(xs), tf::BroadcastTo(y, _), many(ys))
        >> like(result)(xs, y, ys))
        .when(keeps_its_type(result, xs, y, ys)),

    // Floats only: in i32, 46341 squared wraps to a negative number.
    rule<"drop-relu-of-squared-difference">(tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d)
        .when(is_float(x)),
    rule<"drop-relu-of-integer-squared-difference">(tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d)
        .when(is_integer(x))
        .assuming(Assumption::no_overflow),
    rule<"drop-relu-of-non-negative">(tf::Relu(non_negative(x).as(y)) >> y).when(is_float(x)),

    rule<"fold-pad-into-convolution">(
        one_of(tf::Conv2D, tf::DepthwiseConv2dNative)(
            tf::Pad(x, constant(p)), w, attr<"padding"> = "VALID", attr<"data_format"> = order)
        >> like(result)(x, w, attr<"padding"> = "EXPLICIT", attr<"explicit_paddings"> = p))
        .when(pads_only_space(p, order)));
// clang-format on

}  // namespace graft::rules::detail
