// Drops the channels of an integer network that the next convolution ignores. Training leaves many such.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// The input channels for which some weight differs from the zero point, or else the first.
inline constexpr auto channels_read =
    function<"channels_read">([](const Tensor& weights, std::int64_t zero_point) {
      require(weights.dtype() == DType::i8 && weights.rank() > 0, weights.type(), " are no weights");
      const std::int64_t channels = weights.dim(-1);
      const Tensor dense = weights.dense();
      const std::span<const std::int8_t> all = dense.data<std::int8_t>();
      Ints read;
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        auto k = static_cast<std::size_t>(channel);
        while (k < all.size() && all[k] == zero_point) {
          k += static_cast<std::size_t>(channels);
        }
        if (k < all.size()) {
          read.push_back(channel);
        }
      }
      return read.empty() ? Ints{0} : read;
    });

/// A constant with only these positions along an axis. One that has a single position serves them all.
inline Value picked_along(Builder& builder, Value v, std::int64_t along, const Ints& positions) {
  if (v.constant() == nullptr) {
    decline("the weights of a layer are not constant");
  }
  if (v.dim(along) == 1) {
    return v;
  }
  const Tensor all = v.constant()->dense();
  Shape shape = v.shape();
  const auto index = static_cast<std::ptrdiff_t>(normalize_axis(along, v.rank()));
  const std::int64_t run = element_count({shape.begin() + index + 1, shape.end()}) *
                           static_cast<std::int64_t>(byte_width(v.dtype()));
  const std::int64_t length = std::exchange(shape.begin()[index], std::ssize(positions));
  Tensor some = Tensor::uninitialized(v.type().with(shape));
  auto out = some.mutable_bytes().begin();
  for (auto row = all.bytes().begin(); row != all.bytes().end(); row += length * run) {
    for (const std::int64_t position : positions) {
      require(0 <= position && position < length, v.type(), " has no channel ", position);
      out = std::copy_n(row + (position * run), run, out);
    }
  }
  return builder.constant(std::move(some));
}

/// Whether each channel of the result comes from the same one of the first operand.
inline bool keeps_channels(Op op) {
  const bool is_of_a_kind = op.is(tosa::rescale) || op.is(tosa::clamp) || op.is(tosa::table) ||
                            op.is(tosa::depthwise_conv2d) || op.is(tosa::max_pool2d) ||
                            op.is(tosa::avg_pool2d) || op.is(tosa::reshape) || op.is(tosa::slice);
  return is_of_a_kind && op.operand(0).rank() > 0 && op.operand(0).dim(-1) == op.result().dim(-1);
}

/// Computes only these channels of `v`, from the convolution on that makes them.
inline Value some_channels(Builder& builder, Value v, const Ints& channels, std::int64_t depth) {
  const Op op = v.op();
  if (!v.has_one_use() || depth > 16 || !(op.is(tosa::conv2d) || keeps_channels(op))) {
    decline("the channels do not come from a convolution that nothing else reads");
  }
  Values operands = op.operands();
  const auto pick = [&](std::size_t i, std::int64_t along) {
    operands[i] = picked_along(builder, operands[i], along, channels);
  };
  if (!op.is(tosa::conv2d)) {
    operands[0] = some_channels(builder, operands[0], channels, depth + 1);
  }
  if (op.is(tosa::conv2d) || op.is(tosa::depthwise_conv2d) || op.is(tosa::rescale)) {
    pick(1, op.is(tosa::depthwise_conv2d) ? 2 : 0);
    pick(2, 0);
  } else if (op.is(tosa::reshape) || op.is(tosa::slice)) {
    Shape shape = v.shape();
    shape.back() = std::ssize(channels);
    operands.back() = tosa::detail::shape_constant(builder, shape);
  }
  return builder.create(op.spec(), operands, op.attributes()).result();
}

inline constexpr auto only_channels =
    function<"only_channels">([](Builder& builder, Value v, const Ints& channels) {
      return v.constant() != nullptr ? picked_along(builder, v, -1, channels)
                                     : some_channels(builder, v, channels, 0);
    });

// clang-format off
inline constexpr auto dense_layer = phrase<"dense_layer">()(
    tosa::rescale(tosa::conv2d(_, constant(_), constant(_), _, _), many(_)));
inline constexpr auto separable_layer = phrase<"separable_layer">()(
    tosa::rescale(tosa::depthwise_conv2d(dense_layer(), constant(_), constant(_), _, _), many(_)));

inline constexpr auto idle_channels = rule_table(
    // Not for floats, where zero times infinity is NaN. The two layers are named so that `check` draws them.
    rule<"drop-unread-channels">(
        tosa::conv2d(either(dense_layer(), separable_layer(), _).as(x), constant(w), bias, p, constant(q))
        >> let(kept = channels_read(w, q),
               like(result)(only_channels(x, kept), only_channels(w, kept), bias, p, q)))
        .when(dtype_of(w) == DType::i8 && size_of(x) > 0 && length_of(channels_read(w, q)) < dim_of(x, 3)));
// clang-format on

}  // namespace graft::rules::detail
