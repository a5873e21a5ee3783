// TOSA's convolutions, pools, matrix product and resizing. Channels come last.
#pragma once

#include "graft/dialect/tosa/common.hpp"

namespace graft::tosa {
namespace detail {

inline constexpr auto pad_attribute = attribute<"pad", Ints>;
inline constexpr auto stride_attribute = attribute<"stride", Ints>;
inline constexpr auto acc_type = attribute<"acc_type", DType>(completed);
inline constexpr auto local_bound = attribute<"local_bound", bool>(false);
inline constexpr auto conv_operands = operands<"input", "weight", "bias", "input_zp?", "weight_zp?">;

constexpr DType accumulator_for(DType dtype) { return integers.contains(dtype) ? DType::i32 : DType::f32; }

/// Whether a convolution is of i16 by i8, which sums in i48.
constexpr bool is_16_by_8(DType input, DType weight) { return input == DType::i16 && weight == DType::i8; }

inline void check_acc_type(const Signature& op, DTypes allowed) {
  const DType given = op.attr<DType>("acc_type");
  require(allowed.contains(given), "cannot accumulate ", op.dtype(0), " in ", given);
}

inline void check_acc_type(const Signature& op) {
  check_acc_type(op, accumulator_for(op.dtype(0)) | widened(op.dtype(0)));
}

inline void complete_acc_type(Draft& draft) {
  if (graft::detail::find_attribute(draft.attributes, "acc_type") == nullptr) {
    const DType input = draft.operands[0].dtype();
    draft.attributes.push_back(
        {"acc_type", is_16_by_8(input, draft.operands[1].dtype()) ? DType::i48 : accumulator_for(input)});
  }
}

/// The number of windows along each spatial axis, between the input's batch and `channels`.
inline Shape slide(const Signature& op, const Shape& input, const Ints& kernel, const Ints& dilation,
                   std::int64_t channels) {
  const Ints& padding = checked_list(op, "pad", 2 * kernel.size(), 0);
  const Ints& stride = checked_list(op, "stride", kernel.size(), 1);
  Shape shape(input.size(), dynamic);
  shape.front() = input.front();
  shape.back() = channels;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    require(kernel[i] != 0, "the kernel is empty");
    if (input[i + 1] != dynamic && kernel[i] != dynamic) {
      const std::int64_t padded = input[i + 1] + padding[2 * i] + padding[(2 * i) + 1];
      const std::int64_t window = times(kernel[i] - 1, dilation[i]) + 1;
      require(padded - window >= -stride[i] && (padded - window) % stride[i] == 0, "windows of ", window,
              " at a stride of ", stride[i], " do not cover a padded size of ", padded, " exactly");
      shape[i + 1] = ((padded - window) / stride[i]) + 1;
    }
  }
  return shape;
}

inline void check_conv_types(const Signature& op) {
  check_dtype(op, 0, numbers);
  if (is_16_by_8(op.dtype(0), op.dtype(1))) {
    check_dtype(op, 2, DType::i48);
    check_acc_type(op, DType::i48);
  } else {
    check_same_dtype(op, 1, 0);
    check_dtype(op, 2, widened(op.dtype(0)));
    check_acc_type(op);
  }
  check_single(op, 3, op.dtype(0));
  check_single(op, 4, op.dtype(1));
}

/// The number of output channels, once the bias has been checked against it.
inline std::int64_t with_bias(const Signature& op, std::int64_t channels) {
  const std::int64_t length = sizes_of(op, 2, 1)[0];
  return length == 1 ? channels : same_size(channels, length, "the output channels");
}

template <std::size_t Axes>
Type infer_conv(const Signature& op) {
  check_conv_types(op);
  const Shape input = sizes_of(op, 0, Axes + 2);
  const Shape weight = sizes_of(op, 1, Axes + 2);
  same_size(input.back(), weight.back(), "the input channels");
  return {op.dtype(2), slide(op, input, Ints(weight.begin() + 1, weight.end() - 1),
                             checked_list(op, "dilation", Axes, 1), with_bias(op, weight[0]))};
}

inline Type infer_depthwise(const Signature& op) {
  check_conv_types(op);
  const Shape input = sizes_of(op, 0, 4);
  const Shape weight = sizes_of(op, 1, 4);
  const std::int64_t channels = times(same_size(input[3], weight[2], "the input channels"), weight[3]);
  return {op.dtype(2), slide(op, input, {weight[0], weight[1]}, checked_list(op, "dilation", 2, 1),
                             with_bias(op, channels))};
}

inline Type infer_transpose_conv(const Signature& op) {
  check_conv_types(op);
  const Shape input = sizes_of(op, 0, 4);
  const Shape weight = sizes_of(op, 1, 4);
  same_size(input[3], weight[3], "the input channels");
  const Ints& padding = checked_list(op, "out_pad", 4, INT32_MIN);
  const Ints& stride = checked_list(op, "stride", 2, 1);
  Shape shape{input[0], dynamic, dynamic, with_bias(op, weight[0])};
  for (std::size_t i = 0; i < 2; ++i) {
    const std::int64_t kernel = weight[i + 1];
    if (input[i + 1] != dynamic && kernel != dynamic) {
      shape[i + 1] =
          times(input[i + 1], stride[i]) - stride[i] + kernel + padding[2 * i] + padding[(2 * i) + 1];
      require(std::min(padding[2 * i], padding[(2 * i) + 1]) > -kernel && shape[i + 1] >= 0,
              "attribute 'out_pad' takes too much away: ", padding);
    }
  }
  return {op.dtype(2), std::move(shape)};
}

inline void complete_conv(Builder& builder, Draft& draft) {
  draft.operands[2] = with_rank(builder, draft.operands[2], 1);
  complete_single(builder, draft, 3, draft.operands[0].dtype());
  complete_single(builder, draft, 4, draft.operands[1].dtype());
  complete_acc_type(draft);
}

/// Draws a stride, and padding with which windows of these sizes cover the input exactly.
inline void sample_strides(Sampler& sampler, const Type& input, const Ints& windows) {
  Ints stride;
  Ints padding;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const std::int64_t size = input.dim(static_cast<std::int64_t>(i) + 1);
    const std::int64_t before = sampler.integer(0, windows[i] - 1);
    const std::int64_t after = std::max(sampler.integer(0, windows[i] - 1), windows[i] - size - before);
    const std::int64_t step = sampler.integer(1, 3);
    stride.push_back((size + before + after - windows[i]) % step == 0 ? step : 1);
    padding.insert(padding.end(), {before, after});
  }
  sampler.attr<Ints>("stride", stride);
  sampler.attr<Ints>("pad", padding);
}

/// Integers are small, so that their sums stay within what TOSA defines.
inline Type sample_terms(Sampler& sampler, std::size_t i, const Type& proposed) {
  return sampler.operand(i, proposed,
                         floats.contains(proposed.dtype()) ? std::nullopt : std::optional(Range{-4, 4}));
}

inline Type sample_image(Sampler& sampler, std::int64_t rank) {
  return sample_terms(sampler, 0,
                      Type(sampler.dtype(floats | DType::i8 | DType::i16), sampler.shape(rank, rank)));
}

inline void sample_bias(Sampler& sampler, const Type& input, std::int64_t channels) {
  const std::int64_t length = sampler.one_in(4) ? 1 : channels;
  if (input.dtype() == DType::i16) {
    sampler.ints(2, sampler.integers(length, -4, 4), DType::i48);
  } else {
    sample_terms(sampler, 2, Type(widened(input.dtype()), {length}));
  }
}

/// Now and then, integer weights that ignore one channel.
inline Type sample_filter(Sampler& sampler, const Type& input, const Shape& shape) {
  if (integers.contains(input.dtype()) && sampler.one_in(4)) {
    Ints weights = sampler.integers(element_count(shape), -4, 4);
    for (std::int64_t k = sampler.integer(0, shape.back() - 1); k < std::ssize(weights); k += shape.back()) {
      weights.begin()[k] = 0;
    }
    return sampler.constant(1, Tensor::of<std::int64_t>(shape, weights).cast(DType::i8)).type();
  }
  return sample_terms(sampler, 1, Type(input.dtype() == DType::i16 ? DType::i8 : input.dtype(), shape));
}

inline void sample_dilated(Sampler& sampler, const Type& input, Ints kernel) {
  const Ints dilation = sampler.attr<Ints>("dilation", sampler.integers(std::ssize(kernel), 1, 2));
  for (std::size_t i = 0; i < std::min(kernel.size(), dilation.size()); ++i) {
    kernel[i] = ((kernel[i] - 1) * dilation[i]) + 1;
  }
  sample_strides(sampler, input, kernel);
}

/// Draws weights [OC, ..., IC] and a bias, and gives the kernel's sizes.
inline Ints sample_weights(Sampler& sampler, const Type& input) {
  Shape proposed = sampler.integers(input.rank() - 1, 1, 3);
  proposed.push_back(input.dim(-1));
  const Type weight = sample_filter(sampler, input, proposed);
  require(weight.rank() >= 4, "the weights have too few axes");
  sample_bias(sampler, input, weight.dim(0));
  return {weight.shape().begin() + 1, weight.shape().end() - 1};
}

template <std::size_t Axes>
void sample_conv(Sampler& sampler) {
  const Type input = sample_image(sampler, Axes + 2);
  sample_dilated(sampler, input, sample_weights(sampler, input));
}

inline void sample_depthwise(Sampler& sampler) {
  const Type input = sample_image(sampler, 4);
  const Shape proposed{sampler.integer(1, 3), sampler.integer(1, 3), input.dim(3), sampler.integer(1, 2)};
  const Type weight = sample_filter(sampler, input, proposed);
  sample_bias(sampler, input, weight.dim(2) * weight.dim(3));
  sample_dilated(sampler, input, {weight.dim(0), weight.dim(1)});
}

inline void sample_transpose_conv(Sampler& sampler) {
  Ints padding;
  for (const std::int64_t kernel : sample_weights(sampler, sample_image(sampler, 4))) {
    padding.insert(padding.end(),
                   {-sampler.integer(0, kernel / 2), 1 - sampler.integer(0, (kernel + 1) / 2)});
  }
  sampler.attr<Ints>("out_pad", padding);
  sampler.attr<Ints>("stride", sampler.integers(2, 1, 3));
}

inline Type infer_pool(const Signature& op) {
  check_dtype(op, 0, numbers);
  const Shape input = sizes_of(op, 0, 4);
  const Ints& kernel = checked_list(op, "kernel", 2, 1);
  const Ints& padding = checked_list(op, "pad", 4, 0);
  for (std::size_t i = 0; i < padding.size(); ++i) {
    require(padding[i] < kernel[i / 2], "the padding ", padding, " must be smaller than the kernel ", kernel);
  }
  return {op.dtype(0), slide(op, input, kernel, {1, 1}, input[3])};
}

inline Type infer_max_pool(const Signature& op) {
  check_nan_mode(op);
  return infer_pool(op);
}

inline Type infer_avg_pool(const Signature& op) {
  Type result = infer_pool(op);
  check_single(op, 1, op.dtype(0));
  check_single(op, 2, op.dtype(0));
  check_acc_type(op);
  return result;
}

inline void complete_avg_pool(Builder& builder, Draft& draft) {
  complete_single(builder, draft, 1, draft.operands[0].dtype());
  complete_single(builder, draft, 2, draft.operands[0].dtype());
  complete_acc_type(draft);
}

inline void sample_avg_pool(Sampler& sampler) {
  const Type input = sample_image(sampler, 4);
  sample_strides(sampler, input, sampler.attr<Ints>("kernel", sampler.integers(2, 1, 3)));
}

inline void sample_max_pool(Sampler& sampler) {
  const Type input = sampler.operand(0, Type(sampler.dtype(numbers), sampler.shape(4, 4)));
  sample_strides(sampler, input, sampler.attr<Ints>("kernel", sampler.integers(2, 1, 3)));
  sample_nan_mode(sampler);
}

constexpr DType usual_matmul_type(DType dtype) { return dtype == DType::i8 ? DType::i32 : dtype; }
constexpr DTypes wide_matmul_types(DType dtype) {
  return dtype == DType::i16 ? DType::i32 | DType::i48
                             : DTypes(dtype == DType::f16 ? DType::f32 : widened(dtype));
}

inline Type infer_matmul(const Signature& op) {
  check_dtype(op, 0, numbers);
  check_same_dtype(op, 1, 0);
  const DType dtype = op.dtype(0);
  check_single(op, 2, dtype);
  check_single(op, 3, dtype);
  const Shape a = sizes_of(op, 0, 3);
  const Shape b = sizes_of(op, 1, 3);
  same_size(a[2], b[1], "the inner size");
  return checked_product_type(op, Type(dtype, {same_size(a[0], b[0], "the batch"), a[1], b[2]}),
                              usual_matmul_type(dtype), wide_matmul_types(dtype));
}

inline void complete_matmul(Builder& builder, Draft& draft) {
  const DType dtype = draft.operands[0].dtype();
  complete_single(builder, draft, 2, dtype);
  complete_single(builder, draft, 3, dtype);
  complete_product_type(draft, usual_matmul_type(dtype), wide_matmul_types(dtype));
}

inline void sample_matmul(Sampler& sampler) {
  const Type a =
      sample_terms(sampler, 0, Type(sampler.dtype(floats | dtypes::signed_integers), sampler.shape(3, 3)));
  sample_terms(sampler, 1, a.with({a.dim(0), a.dim(2), sampler.integer(1, 4)}));
}

/// The size of one axis after scaling by `up / down`. Declines what TOSA cannot express.
inline std::int64_t resized(std::int64_t size, std::int64_t up, std::int64_t down, std::int64_t offset,
                            std::int64_t border) {
  if (up > 2048 || down >= 16 * up || offset < -up || offset >= 16 * up || border < -16 * up ||
      border >= up) {
    decline("TOSA cannot resize by ", up, "/", down, " with offset ", offset, " and border ", border);
  }
  if (size == dynamic) {
    return dynamic;
  }
  const std::int64_t extent = ((size - 1) * up) - offset + border;
  require(size > 0 && extent >= 0 && extent % down == 0, "resizing ", size, " by ", up, "/", down,
          " with offset ", offset, " and border ", border, " gives no whole size");
  const std::int64_t result = (extent / down) + 1;
  if (std::max(size, result) >= 16384) {
    decline("TOSA only resizes sizes below 16384");
  }
  return result;
}

inline Type infer_resize(const Signature& op) {
  check_dtype(op, 0, numbers);
  const Text& mode = op.attr<Text>("mode");
  if (mode != "BILINEAR" && mode != "NEAREST_NEIGHBOR") {
    fail("attribute 'mode' must be BILINEAR or NEAREST_NEIGHBOR, but is ", graft::detail::quote(mode));
  }
  const Ints scale = shape_operand(op, 1, 4, 1);
  const Ints offset = shape_operand(op, 2, 2, -limits::elements);
  const Ints border = shape_operand(op, 3, 2, -limits::elements);
  Shape shape = sizes_of(op, 0, 4);
  for (std::size_t i = 0; i < 2; ++i) {
    shape[i + 1] = resized(shape[i + 1], scale[2 * i], scale[(2 * i) + 1], offset[i], border[i]);
  }
  const DType blended = op.dtype(0) == DType::i16 ? DType::i48 : widened(op.dtype(0));
  return {mode == "BILINEAR" ? blended : op.dtype(0), std::move(shape)};
}

inline void sample_resize(Sampler& sampler) {
  const Type input =
      sample_terms(sampler, 0, Type(sampler.dtype(floats | DType::i8 | DType::u8), sampler.shape(4, 4)));
  Ints scale;
  Ints offset;
  Ints border;
  for (const std::int64_t size : {input.dim(1), input.dim(2)}) {
    const std::int64_t target = sampler.integer(1, 6);
    scale.insert(scale.end(), {target, size});
    offset.push_back(sampler.one_in(2) ? -sampler.integer(0, target) : 0);
    border.push_back(target - size + offset.back());
  }
  sampler.ints(1, scale, DType::index);
  sampler.ints(2, offset, DType::index);
  sampler.ints(3, border, DType::index);
  sampler.attr<Text>("mode", sampler.pick({"NEAREST_NEIGHBOR", "BILINEAR"}));
}

template <Name N, graft::detail::DeclarationPart... Parts>
constexpr auto convolution(Parts... parts) {
  return declare<N>(conv_operands, parts..., acc_type, local_bound, complete_conv);
}

}  // namespace detail

/// Weights are [OC, KH, KW, IC], and `pad` is top, bottom, left, right. The windows must cover the padded
/// input exactly. The bias has the result's element type, which is i48 for i16 by i8, and one element or one
/// for each channel.
inline constexpr auto conv2d = detail::convolution<"tosa.conv2d">(
    detail::pad_attribute, detail::stride_attribute, attribute<"dilation", Ints>(default_ints<1, 1>),
    &detail::infer_conv<2>, &detail::sample_conv<2>);

/// Weights are [OC, KD, KH, KW, IC].
inline constexpr auto conv3d = detail::convolution<"tosa.conv3d">(
    detail::pad_attribute, detail::stride_attribute, attribute<"dilation", Ints>(default_ints<1, 1, 1>),
    &detail::infer_conv<3>, &detail::sample_conv<3>);

/// Weights are [KH, KW, C, M].
inline constexpr auto depthwise_conv2d = detail::convolution<"tosa.depthwise_conv2d">(
    detail::pad_attribute, detail::stride_attribute, attribute<"dilation", Ints>(default_ints<1, 1>),
    detail::infer_depthwise, detail::sample_depthwise);

/// Weights are [OC, KH, KW, IC]. A negative `out_pad` crops, by less than the kernel.
inline constexpr auto transpose_conv2d =
    detail::convolution<"tosa.transpose_conv2d">(attribute<"out_pad", Ints>, detail::stride_attribute,
                                                 detail::infer_transpose_conv, detail::sample_transpose_conv);

/// Padding does not count towards the average.
inline constexpr auto avg_pool2d =
    declare<"tosa.avg_pool2d">(operands<"input", "input_zp?", "output_zp?">, attribute<"kernel", Ints>,
                               detail::stride_attribute, detail::pad_attribute, detail::acc_type,
                               detail::infer_avg_pool, detail::complete_avg_pool, detail::sample_avg_pool);

/// Padding is never the largest element.
inline constexpr auto max_pool2d = declare<"tosa.max_pool2d">(
    operands<"input">, attribute<"kernel", Ints>, detail::stride_attribute, detail::pad_attribute,
    detail::nan_mode, detail::infer_max_pool, detail::sample_max_pool);

/// [N, H, C] times [N, C, W]. i8 gives i32, and `to` may widen f16 to f32, or i16 to i48.
inline constexpr auto matmul =
    declare<"tosa.matmul">(operands<"a", "b", "a_zp?", "b_zp?">, result_dtype<"to">(completed),
                           detail::infer_matmul, detail::complete_matmul, detail::sample_matmul);

/// `scale` is a numerator and a denominator for the height, then for the width. Bilinear resizing of
/// i8 gives i32, and of i16 gives i48, multiplied by both numerators.
inline constexpr auto resize =
    declare<"tosa.resize">(operands<"input", "scale", "offset", "border">,
                           attribute<"mode", Text>.among(texts<"NEAREST_NEIGHBOR", "BILINEAR">),
                           detail::infer_resize, &detail::complete_shapes<1, 3>, detail::sample_resize);

namespace detail {

inline Dialect nn_ops() {
  return Dialect(conv2d, conv3d, depthwise_conv2d, transpose_conv2d, avg_pool2d, max_pool2d, matmul, resize);
}

}  // namespace detail
}  // namespace graft::tosa
