// TFLite's arithmetic on plain numbers as TensorFlow's, whose rules do the rest.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <numbers>
#include <string_view>
#include <utility>

#include "graft/rules/tfl/phrases.hpp"

namespace graft::rules::detail::tflite {

/// A constant with an element in the last binade of f32, or beyond. Masks are written so.
inline bool is_extreme(Value value) {
  return value.dtype() == DType::f32 && value.constant() != nullptr &&
         largest_magnitude(*value.constant()) >= 0x1p127;
}

/// Whether a term of a sum is such a constant, or both are made of one.
inline constexpr auto may_overflow = function<"may_overflow">([](Op sum) {
  const auto is_mask = [](Value term) {
    return term.op().spec().has(Trait::elementwise) && std::ranges::any_of(term.op().operands(), is_extreme);
  };
  const Values terms = sum.operands();
  return std::ranges::any_of(terms, is_extreme) || std::ranges::all_of(terms, is_mask);
});

/// A clamp after each op would follow the reference kernels, but depart from what phones run.
inline constexpr std::string_view overflow_warning =
    "a sum that overflows is infinite, as with XNNPACK, where TFLite's reference kernel saturates";

/// Those of some attributes that an op has, as one of TensorFlow's lists, which also have entries for the
/// batch and the channels.
inline Ints axis_list(Op op, std::initializer_list<std::string_view> names) {
  Ints list{1};
  for (const std::string_view name : names) {
    if (op.spec().find_attribute(name) != nullptr) {
      list.push_back(op.attr<std::int64_t>(name));
    }
  }
  list.push_back(1);
  return list;
}

GRAFT_RECORD(AxisLists, (Ints, strides), (Ints, dilations), (Ints, ksize));

inline constexpr auto axis_lists = extractor<"axis_lists">([](Op op) {
  return AxisLists{
      .strides = axis_list(op, {"stride_d", "stride_h", "stride_w"}),
      .dilations = axis_list(op, {"dilation_d_factor", "dilation_h_factor", "dilation_w_factor"}),
      .ksize = axis_list(op, {"filter_height", "filter_width"})};
});

/// As many floats as `model` has: `start`, and then each the rounded sum of the one before and `delta`.
inline constexpr auto rounded_progression =
    function<"rounded_progression">([](const Tensor& start, const Tensor& delta, Value model) {
      Tensor numbers = new_table(model, Type(DType::f32, {model.size()}));
      std::ranges::generate(numbers.mutable_data<float>(),
                            [next = start.at<float>(0), step = delta.at<float>(0)]() mutable {
                              return std::exchange(next, next + step);
                            });
      return numbers;
    });

// clang-format off
/// One clamp for floats, which TOSA has for no wider integer.
inline constexpr auto limited = phrase<"limited">(x, low, high)(
    if_else(is_float(x), clamped(x, low, high), tf::Minimum(tf::Maximum(x, low), high)));

/// In each row, the logit that is largest once it is multiplied by `beta`.
inline constexpr auto leading_logit = phrase<"leading_logit">(x, beta)(
    if_else(beta < 0, tf::Min(x, -1, attr<"keep_dims"> = true), tf::Max(x, -1, attr<"keep_dims"> = true)));

/// From 0 to 2. As `1 + tanh` or `1 + erf` it would cancel below zero.
inline constexpr auto gelu_gate = phrase<"gelu_gate">(x, approximate)(
    if_else(approximate,
            let(slope = tf::AddV2(tf::Mul(tf::Square(x), 2 * gelu_cubic * gelu_slope), 2 * gelu_slope),
                tf::Mul(tf::Sigmoid(tf::Mul(x, slope)), 2)),
            tf::Erfc(tf::Mul(x, -std::numbers::sqrt2 / 2))));

inline constexpr auto activations = rule_table(
    rule<"tfl-split-activation">(
        one_of(tfl::add, tfl::sub, tfl::mul, tfl::div, tfl::conv_2d, tfl::depthwise_conv_2d, tfl::conv_3d,
               tfl::transpose_conv, tfl::conv_3d_transpose, tfl::fully_connected, tfl::average_pool_2d,
               tfl::max_pool_2d, tfl::l2_pool_2d, tfl::l2_normalization)(many(xs), fused = activation)
        >> let(z = like(result)(xs, unfused),
               if_else(activation == "RELU", tfl::relu(z),
                       if_else(activation == "RELU6", tfl::relu6(z), tfl::relu_n1_to_1(z)))))
        .when(activation != "NONE" && !is_quantized(result)),
    rule<"tfl-relu">(tfl::relu(x) >> tf::Relu(x)).when(!is_quantized(x)),
    rule<"tfl-relu6">(tfl::relu6(x) >> tf::Relu6(x)).when(!is_quantized(x)),
    rule<"tfl-relu-n1-to-1">(tfl::relu_n1_to_1(x) >> limited(x, -1, 1)).when(!is_quantized(x)),
    rule<"tfl-relu-0-to-1">(tfl::relu_0_to_1(x) >> limited(x, 0, 1)).when(!is_quantized(x)),
    rule<"tfl-leaky-relu">(tfl::leaky_relu(x) >> tf::LeakyRelu(x, attrs_of(result))).when(!is_quantized(x)),
    rule<"tfl-prelu">(tfl::prelu(x, y) >> tf::SelectV2(tf::GreaterEqual(x, 0), x, tf::Mul(x, y)))
        .when(!is_quantized(x)),
    rule<"tfl-hard-swish">(tfl::hard_swish(x) >> tf::Mul(x, tf::Mul(tf::Relu6(tf::AddV2(x, 3)), 1.0 / 6)))
        .when(!is_quantized(x)),
    rule<"tfl-logistic">(tfl::logistic(x) >> tf::Sigmoid(x)).when(!is_quantized(x)),
    rule<"tfl-tanh">(tfl::tanh(x) >> tf::Tanh(x)).when(!is_quantized(x)),
    rule<"tfl-elu">(tfl::elu(x) >> tf::Elu(x)).when(!is_quantized(x)),
    rule<"tfl-gelu">(tfl::gelu(x, attr<"approximate"> = approximate)
        >> tf::Mul(tf::Mul(x, 0.5), gelu_gate(x, approximate)))
        .when(!is_quantized(x))
        .exact_if(Assumption::mid_range));

inline constexpr auto arithmetic = rule_table(
    rule<"tfl-sums">(first_op(x, y, unfused) >> second_op(x, y))
        .when(!is_quantized(x))
        .warns(overflow_warning, may_overflow)
        .for_pairs(
            paired<"tfl-add">(tfl::add, tf::AddV2),
            paired<"tfl-sub">(tfl::sub, tf::Sub)),
    rule<"tfl-mul">(tfl::mul(x, y, unfused) >> tf::Mul(x, y)).when(!is_quantized(x)),
    rule<"tfl-div">(tfl::div(x, y, unfused) >> if_else(is_float(x), tf::RealDiv(x, y), tf::Div(x, y)))
        .when(!is_quantized(x)),
    // TFLite takes the floor of the true quotient, and TensorFlow that of the rounded one: 1 and 0.1 give
    // 9 and 10. Without its remainder, `x` is a whole multiple of `y`.
    rule<"tfl-floor-div">(tfl::floor_div(x, y) >> tf::Round(tf::RealDiv(tf::Sub(x, tf::FloorMod(x, y)), y)))
        .when(is_float(x) && dtype_of(x) != DType::f64)
        .exact_if(Assumption::moderate),
    rule<"tfl-integer-floor-div">(tfl::floor_div(x, y) >> tf::FloorDiv(x, y))
        .when(is_integer(x) || dtype_of(x) == DType::f64),
    rule<"tfl-binary">(first_op(x, y) >> second_op(x, y)).when(!is_quantized(x)).for_pairs(
        paired<"tfl-floor-mod">(tfl::floor_mod, tf::FloorMod),
        paired<"tfl-pow">(tfl::pow, tf::Pow),
        paired<"tfl-squared-difference">(tfl::squared_difference, tf::SquaredDifference)),
    rule<"tfl-add-n">(tfl::add_n(many(xs)) >> tf::AddN(xs)),
    rule<"tfl-cast">(tfl::cast(x) >> tf::Cast(x, attr<"DstT"> = dtype_of(result))),
    rule<"tfl-dequantize-half">(tfl::dequantize(x) >> tf::Cast(x, attr<"DstT"> = DType::f32))
        .when(!is_quantized(x)));

inline constexpr auto functions = rule_table(
    rule<"tfl-unary">(first_op(x) >> second_op(x)).when(!is_quantized(x)).for_pairs(
        paired<"tfl-abs">(tfl::abs, tf::Abs),
        paired<"tfl-neg">(tfl::neg, tf::Neg),
        paired<"tfl-sign">(tfl::sign, tf::Sign),
        paired<"tfl-square">(tfl::square, tf::Square),
        paired<"tfl-ceil">(tfl::ceil, tf::Ceil),
        paired<"tfl-floor">(tfl::floor, tf::Floor),
        paired<"tfl-round">(tfl::round, tf::Round),
        paired<"tfl-exp">(tfl::exp, tf::Exp),
        paired<"tfl-log">(tfl::log, tf::Log),
        paired<"tfl-sqrt">(tfl::sqrt, tf::Sqrt),
        paired<"tfl-rsqrt">(tfl::rsqrt, tf::Rsqrt),
        paired<"tfl-sin">(tfl::sin, tf::Sin),
        paired<"tfl-cos">(tfl::cos, tf::Cos)));

inline constexpr auto logic = rule_table(
    rule<"tfl-logic">(first_op(x, y) >> second_op(x, y)).when(!is_quantized(x)).for_pairs(
        paired<"tfl-equal">(tfl::equal, tf::Equal),
        paired<"tfl-not-equal">(tfl::not_equal, tf::NotEqual),
        paired<"tfl-less">(tfl::less, tf::Less),
        paired<"tfl-less-equal">(tfl::less_equal, tf::LessEqual),
        paired<"tfl-greater">(tfl::greater, tf::Greater),
        paired<"tfl-greater-equal">(tfl::greater_equal, tf::GreaterEqual),
        paired<"tfl-logical-and">(tfl::logical_and, tf::LogicalAnd),
        paired<"tfl-logical-or">(tfl::logical_or, tf::LogicalOr)),
    rule<"tfl-logical-not">(tfl::logical_not(x) >> tf::LogicalNot(x)));

inline constexpr auto reductions = rule_table(
    rule<"tfl-reduction">(first_op(x, axes) >> second_op(x, axes, attrs_of(result)))
        .when(!is_quantized(x))
        .for_pairs(
            paired<"tfl-mean">(tfl::mean, tf::Mean),
            paired<"tfl-sum">(tfl::sum, tf::Sum),
            paired<"tfl-reduce-prod">(tfl::reduce_prod, tf::Prod),
            paired<"tfl-reduce-all">(tfl::reduce_all, tf::All),
            paired<"tfl-reduce-any">(tfl::reduce_any, tf::Any)),
    rule<"tfl-cumsum">(tfl::cumsum(x, axis) >> tf::Cumsum(x, axis, attrs_of(result))),
    // The peak goes first, as in TFLite: rounding the products of large logits would blur their differences.
    rule<"tfl-softmax">(tfl::softmax(x, attr<"beta"> = beta)
        >> tf::Softmax(if_else(beta == 1.0, x, tf::Mul(tf::Sub(x, leading_logit(x, beta)), beta))))
        .when(!is_quantized(x))
        .exact_if(Assumption::mid_range),
    rule<"tfl-log-softmax">(tfl::log_softmax(x) >> tf::LogSoftmax(x)).when(!is_quantized(x)),
    rule<"tfl-l2-normalization">(tfl::l2_normalization(x, unfused)
        >> let(length = tf::Sqrt(tf::Sum(tf::Square(x), -1, attr<"keep_dims"> = true)),
               tf::RealDiv(x, tf::Maximum(length, 1e-6))))
        .when(!is_quantized(x))
        .exact_if(Assumption::mid_range));

inline constexpr auto a = record<"a", AxisLists>;

inline constexpr auto layers = rule_table(
    rule<"tfl-conv-2d">(tfl::conv_2d(x, w, bias, unfused).as(axis_lists(a))
        >> tf::BiasAdd(tf::Conv2D(x, tf::Transpose(w, ints(1, 2, 3, 0)), attrs_of(result),
                                  attr<"strides"> = a.strides, attr<"dilations"> = a.dilations),
                       bias))
        .when(!is_quantized(x)),
    rule<"tfl-depthwise-conv-2d">(tfl::depthwise_conv_2d(x, w, bias, unfused).as(axis_lists(a))
        >> tf::BiasAdd(tf::DepthwiseConv2dNative(x, tf::Reshape(w, depthwise_shape(w, x)), attrs_of(result),
                                                 attr<"strides"> = a.strides,
                                                 attr<"dilations"> = a.dilations),
                       bias))
        .when(!is_quantized(x)),
    rule<"tfl-conv-3d">(tfl::conv_3d(x, w, bias, unfused).as(axis_lists(a))
        >> tf::BiasAdd(tf::Conv3D(x, w, attrs_of(result), attr<"strides"> = a.strides,
                                  attr<"dilations"> = a.dilations),
                       bias)),
    rule<"tfl-transpose-conv">(tfl::transpose_conv(d, w, x, bias, unfused).as(axis_lists(a))
        >> tf::BiasAdd(tf::Conv2DBackpropInput(d, tf::Transpose(w, ints(1, 2, 0, 3)), x, attrs_of(result),
                                               attr<"strides"> = a.strides),
                       bias))
        .when(!is_quantized(x)),
    rule<"tfl-conv-3d-transpose">(tfl::conv_3d_transpose(d, w, x, bias, unfused).as(axis_lists(a))
        >> tf::BiasAdd(tf::Conv3DBackpropInputV2(d, w, x, attrs_of(result), attr<"strides"> = a.strides,
                                                 attr<"dilations"> = a.dilations),
                       bias)),
    rule<"tfl-fully-connected">(tfl::fully_connected(x, w, bias, unfused)
        >> let(z = tf::MatMul(tf::Reshape(x, ints(-1, dim_of(w, 1))), w, attr<"transpose_b"> = true),
               tf::Reshape(tf::BiasAdd(z, bias), shape_of(result))))
        .when(!is_quantized(x)),
    rule<"tfl-batch-matmul">(tfl::batch_matmul(x, y) >> tf::BatchMatMulV2(x, y, attrs_of(result)))
        .when(!is_quantized(x)),
    rule<"tfl-pool">(first_op(x, unfused).as(axis_lists(a))
        >> second_op(x, attrs_of(result), attr<"ksize"> = a.ksize, attr<"strides"> = a.strides))
        .when(!is_quantized(x))
        .for_pairs(
            paired<"tfl-average-pool-2d">(tfl::average_pool_2d, tf::AvgPool),
            paired<"tfl-max-pool-2d">(tfl::max_pool_2d, tf::MaxPool)),
    rule<"tfl-resize-bilinear">(tfl::resize_bilinear(x, d) >> tf::ResizeBilinear(x, d, attrs_of(result)))
        .when(!is_quantized(x)));

inline constexpr auto generators = rule_table(
    rule<"tfl-one-hot">(tfl::one_hot(i, n, x, y) >> tf::OneHot(i, n, x, y, attrs_of(result))),
    rule<"tfl-range">(tfl::range(x, y, d) >> tf::Range(x, y, d)).when(is_integer(x)).within(0),
    rule<"tfl-float-range">(tfl::range(constant(start), constant(_), constant(step))
        >> rounded_progression(start, step, result))
        .when(is_float(result))
        .within(0),
    rule<"tfl-zeros-like">(tfl::zeros_like(x) >> tf::ZerosLike(x)));
// clang-format on

inline RuleSet plain_rules() {
  return join({activations, arithmetic, functions, logic, reductions, layers, generators});
}

}  // namespace graft::rules::detail::tflite
