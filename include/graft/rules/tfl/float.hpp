// TFLite's arithmetic on plain numbers as TensorFlow's, whose rules do the rest.
#pragma once

#include <algorithm>
#include <numbers>
#include <string_view>

#include "graft/rules/tfl/phrases.hpp"

namespace graft::rules::detail::tflite {

inline constexpr auto is_plain = !is_quantized(x);

inline constexpr auto activation = var<"activation">;
inline constexpr auto without_activation = like(result)(xs, unfused);

constexpr auto between(Term auto value, Term auto low, Term auto high) {
  return tf::Minimum(tf::Maximum(value, low), high);
}

/// One clamp for floats, which TOSA has for no wider integer.
constexpr auto limited(Term auto low, Term auto high) {
  return if_else(is_float(x), clamped(x, low, high), between(x, low, high));
}

inline constexpr auto gelu_gate = if_else(
    d,
    tf::AddV2(tf::Tanh(tf::Mul(x, tf::AddV2(tf::Mul(tf::Square(x), gelu_cubic* gelu_slope), gelu_slope))), 1),
    tf::Erfc(tf::Mul(x, -std::numbers::sqrt2 / 2)));

inline constexpr auto activations = rule_table(
    rule<"tfl-split-activation">(one_of(tfl::add, tfl::sub, tfl::mul, tfl::div, tfl::conv_2d,
                                        tfl::depthwise_conv_2d, tfl::conv_3d, tfl::transpose_conv,
                                        tfl::fully_connected, tfl::average_pool_2d, tfl::max_pool_2d,
                                        tfl::l2_normalization)(many(xs), fused = activation) >>
                                 if_else(activation == "RELU", tfl::relu(without_activation),
                                         if_else(activation == "RELU6", tfl::relu6(without_activation),
                                                 tfl::relu_n1_to_1(without_activation))))
        .when(activation != "NONE" && !is_quantized(result)),
    rule<"tfl-relu">(tfl::relu(x) >> tf::Relu(x)).when(is_plain),
    rule<"tfl-relu6">(tfl::relu6(x) >> tf::Relu6(x)).when(is_plain),
    rule<"tfl-relu-n1-to-1">(tfl::relu_n1_to_1(x) >> limited(-1, 1)).when(is_plain),
    rule<"tfl-relu-0-to-1">(tfl::relu_0_to_1(x) >> limited(0, 1)).when(is_plain),
    rule<"tfl-leaky-relu">(tfl::leaky_relu(x) >> tf::LeakyRelu(x, attrs_of(result))).when(is_plain),
    rule<"tfl-prelu">(tfl::prelu(x, y) >> tf::SelectV2(tf::GreaterEqual(x, 0), x, tf::Mul(x, y)))
        .when(is_plain),
    rule<"tfl-hard-swish">(tfl::hard_swish(x) >> tf::Mul(x, tf::Mul(tf::Relu6(tf::AddV2(x, 3)), 1.0 / 6)))
        .when(is_plain),
    rule<"tfl-logistic">(tfl::logistic(x) >> tf::Sigmoid(x)).when(is_plain),
    rule<"tfl-tanh">(tfl::tanh(x) >> tf::Tanh(x)).when(is_plain), rule<"tfl-elu">(tfl::elu(x) >> tf::Elu(x)),
    rule<"tfl-gelu">(tfl::gelu(x, attr<"approximate"> = d) >> tf::Mul(tf::Mul(x, 0.5), gelu_gate))
        .when(is_plain));

/// A constant with an element in the last binade of f32, or beyond. Masks are written so.
inline bool is_extreme(Value value) {
  return value.dtype() == DType::f32 && value.constant() != nullptr &&
         largest_magnitude(*value.constant()) >= 0x1p127;
}

/// Whether a term of a sum is such a constant, or both are made of one.
inline bool may_overflow(Op sum) {
  const auto is_mask = [](Value term) {
    return term.op().spec().has(Trait::elementwise) && std::ranges::any_of(term.op().operands(), is_extreme);
  };
  const Values terms = sum.operands();
  return std::ranges::any_of(terms, is_extreme) || std::ranges::all_of(terms, is_mask);
}

/// A clamp after each op would follow the reference kernels, but depart from what phones run.
inline constexpr std::string_view overflow_warning =
    "a sum that overflows is infinite, as with XNNPACK, where TFLite's reference kernel saturates";

inline constexpr auto arithmetic = rule_table(
    rule<"tfl-add">(tfl::add(x, y, unfused) >> tf::AddV2(x, y))
        .when(is_plain)
        .warns(overflow_warning, may_overflow),
    rule<"tfl-sub">(tfl::sub(x, y, unfused) >> tf::Sub(x, y))
        .when(is_plain)
        .warns(overflow_warning, may_overflow),
    rule<"tfl-mul">(tfl::mul(x, y, unfused) >> tf::Mul(x, y)).when(is_plain),
    rule<"tfl-div">(tfl::div(x, y, unfused) >> if_else(is_float(x), tf::RealDiv(x, y), tf::Div(x, y))),
    // TFLite takes the floor of the true quotient, and TensorFlow that of the rounded one: 1 and 0.1 give
    // 9 and 10. Without its remainder, `x` is a whole multiple of `y`.
    rule<"tfl-floor-div">(tfl::floor_div(x, y) >> tf::Round(tf::RealDiv(tf::Sub(x, tf::FloorMod(x, y)), y)))
        .when(is_float(x))
        .exact_if(Assumption::moderate),
    rule<"tfl-integer-floor-div">(tfl::floor_div(x, y) >> tf::FloorDiv(x, y)).when(is_integer(x)),
    rule<"tfl-floor-mod">(tfl::floor_mod(x, y) >> tf::FloorMod(x, y)),
    rule<"tfl-pow">(tfl::pow(x, y) >> tf::Pow(x, y)),
    rule<"tfl-squared-difference">(tfl::squared_difference(x, y) >> tf::SquaredDifference(x, y)),
    rule<"tfl-add-n">(tfl::add_n(many(xs)) >> tf::AddN(xs)),
    rule<"tfl-cast">(tfl::cast(x) >> tf::Cast(x, attr<"DstT"> = dtype_of(result))),
    rule<"tfl-dequantize-half">(tfl::dequantize(x) >> tf::Cast(x, attr<"DstT"> = DType::f32)).when(is_plain));

inline constexpr auto functions = rule_table(
    rule<"tfl-abs">(tfl::abs(x) >> tf::Abs(x)), rule<"tfl-neg">(tfl::neg(x) >> tf::Neg(x)),
    rule<"tfl-sign">(tfl::sign(x) >> tf::Sign(x)), rule<"tfl-square">(tfl::square(x) >> tf::Square(x)),
    rule<"tfl-ceil">(tfl::ceil(x) >> tf::Ceil(x)), rule<"tfl-floor">(tfl::floor(x) >> tf::Floor(x)),
    rule<"tfl-round">(tfl::round(x) >> tf::Round(x)), rule<"tfl-exp">(tfl::exp(x) >> tf::Exp(x)),
    rule<"tfl-log">(tfl::log(x) >> tf::Log(x)), rule<"tfl-sqrt">(tfl::sqrt(x) >> tf::Sqrt(x)),
    rule<"tfl-rsqrt">(tfl::rsqrt(x) >> tf::Rsqrt(x)), rule<"tfl-sin">(tfl::sin(x) >> tf::Sin(x)),
    rule<"tfl-cos">(tfl::cos(x) >> tf::Cos(x)));

inline constexpr auto logic =
    rule_table(rule<"tfl-equal">(tfl::equal(x, y) >> tf::Equal(x, y)),
               rule<"tfl-not-equal">(tfl::not_equal(x, y) >> tf::NotEqual(x, y)),
               rule<"tfl-less">(tfl::less(x, y) >> tf::Less(x, y)),
               rule<"tfl-less-equal">(tfl::less_equal(x, y) >> tf::LessEqual(x, y)),
               rule<"tfl-greater">(tfl::greater(x, y) >> tf::Greater(x, y)),
               rule<"tfl-greater-equal">(tfl::greater_equal(x, y) >> tf::GreaterEqual(x, y)),
               rule<"tfl-logical-and">(tfl::logical_and(x, y) >> tf::LogicalAnd(x, y)),
               rule<"tfl-logical-or">(tfl::logical_or(x, y) >> tf::LogicalOr(x, y)),
               rule<"tfl-logical-not">(tfl::logical_not(x) >> tf::LogicalNot(x)),
               rule<"tfl-select">(tfl::select(c, x, y) >> tf::Select(c, x, y)),
               rule<"tfl-select-v2">(tfl::select_v2(c, x, y) >> tf::SelectV2(c, x, y)));

inline constexpr auto row_length = tf::Sqrt(tf::Sum(tf::Square(x), -1, attr<"keep_dims"> = true));

inline constexpr auto reductions = rule_table(
    rule<"tfl-mean">(tfl::mean(x, axes) >> tf::Mean(x, axes, attrs_of(result))).when(is_plain),
    rule<"tfl-sum">(tfl::sum(x, axes) >> tf::Sum(x, axes, attrs_of(result))),
    rule<"tfl-reduce-prod">(tfl::reduce_prod(x, axes) >> tf::Prod(x, axes, attrs_of(result))),
    rule<"tfl-reduce-all">(tfl::reduce_all(x, axes) >> tf::All(x, axes, attrs_of(result))),
    rule<"tfl-reduce-any">(tfl::reduce_any(x, axes) >> tf::Any(x, axes, attrs_of(result))),
    rule<"tfl-cumsum">(tfl::cumsum(x, axis) >> tf::Cumsum(x, axis, attrs_of(result))),
    rule<"tfl-softmax">(tfl::softmax(x, attr<"beta"> = c) >> tf::Softmax(if_else(c == 1.0, x, tf::Mul(x, c))))
        .when(is_plain),
    rule<"tfl-log-softmax">(tfl::log_softmax(x) >> tf::LogSoftmax(x)),
    rule<"tfl-l2-normalization">(tfl::l2_normalization(x, unfused) >>
                                 tf::RealDiv(x, tf::Maximum(row_length, 1e-6))));

inline constexpr auto bias = var<"bias">;

/// An attribute of the op being replaced.
inline constexpr auto setting =
    function<"setting">([](Op op, const Text& name) { return op.attr<std::int64_t>(name); });

/// Some attributes as one of TensorFlow's lists, which also have entries for the batch and the channels.
constexpr auto listed(Term auto... names) { return ints(1, setting(result, names)..., 1); }

inline constexpr auto strided = attr<"strides"> = listed("stride_h", "stride_w");
inline constexpr auto dilated = attr<"dilations"> = listed("dilation_h_factor", "dilation_w_factor");
inline constexpr auto sized = attr<"ksize"> = listed("filter_height", "filter_width");

constexpr auto biased(Term auto sums) { return tf::BiasAdd(sums, bias); }

inline constexpr auto depthwise_filter =
    tf::Reshape(w, ints(dim_of(w, 1), dim_of(w, 2), dim_of(x, 3), dim_of(w, 3) / dim_of(x, 3)));
inline constexpr auto input_rows = tf::Reshape(x, ints(-1, dim_of(w, 1)));

inline constexpr auto layers = rule_table(
    rule<"tfl-conv-2d">(
        tfl::conv_2d(x, w, bias, unfused) >>
        biased(tf::Conv2D(x, tf::Transpose(w, ints(1, 2, 3, 0)), attrs_of(result), strided, dilated)))
        .when(is_plain),
    rule<"tfl-depthwise-conv-2d">(
        tfl::depthwise_conv_2d(x, w, bias, unfused) >>
        biased(tf::DepthwiseConv2dNative(x, depthwise_filter, attrs_of(result), strided, dilated)))
        .when(is_plain),
    rule<"tfl-conv-3d">(
        tfl::conv_3d(x, w, bias, unfused) >>
        biased(tf::Conv3D(
            x, w, attrs_of(result), attr<"strides"> = listed("stride_d", "stride_h", "stride_w"),
            attr<"dilations"> = listed("dilation_d_factor", "dilation_h_factor", "dilation_w_factor")))),
    rule<"tfl-transpose-conv">(
        tfl::transpose_conv(d, w, x, bias, unfused) >>
        biased(tf::Conv2DBackpropInput(d, tf::Transpose(w, ints(1, 2, 0, 3)), x, attrs_of(result), strided)))
        .when(is_plain),
    rule<"tfl-fully-connected">(
        tfl::fully_connected(x, w, bias, unfused) >>
        tf::Reshape(biased(tf::MatMul(input_rows, w, attr<"transpose_b"> = true)), shape_of(result)))
        .when(is_plain),
    rule<"tfl-batch-matmul">(tfl::batch_matmul(x, y) >> tf::BatchMatMulV2(x, y, attrs_of(result)))
        .when(is_plain),
    rule<"tfl-average-pool-2d">(tfl::average_pool_2d(x, unfused) >>
                                tf::AvgPool(x, attrs_of(result), sized, strided))
        .when(is_plain),
    rule<"tfl-max-pool-2d">(tfl::max_pool_2d(x, unfused) >> tf::MaxPool(x, attrs_of(result), sized, strided))
        .when(is_plain),
    rule<"tfl-resize-bilinear">(tfl::resize_bilinear(x, d) >> tf::ResizeBilinear(x, d, attrs_of(result)))
        .when(is_plain));

inline constexpr auto generators =
    rule_table(rule<"tfl-one-hot">(tfl::one_hot(i, n, x, y) >> tf::OneHot(i, n, x, y, attrs_of(result))),
               rule<"tfl-range">(tfl::range(x, y, d) >> tf::Range(x, y, d)),
               rule<"tfl-zeros-like">(tfl::zeros_like(x) >> tf::ZerosLike(x)));

inline RuleSet plain_rules() {
  return RuleSet(activations) + arithmetic + functions + logic + reductions + layers + generators;
}

}  // namespace graft::rules::detail::tflite
