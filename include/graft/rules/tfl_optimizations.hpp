// Optimisations that TFLite's converter makes, from `tfl` ops to fewer of them. Lowering does not run them.
#pragma once

#include <numbers>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/ir/entry.hpp"
#include "graft/pattern/combinators.hpp"
#include "graft/pattern/rule_table.hpp"
#include "graft/pattern/vocabulary.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)
#include "graft/rules/tfl/phrases.hpp"
#endif

namespace graft::rules {

/// The group "tfl".
GRAFT_ENTRY RuleSet tfl_optimizations();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

namespace detail::tflite {

// clang-format off
/// A binary op or a convolution that has no activation yet.
inline constexpr auto unactivated = phrase<"unactivated">(xs)(
    one_of(tfl::add, tfl::sub, tfl::mul, tfl::div, tfl::conv_2d, tfl::depthwise_conv_2d, tfl::conv_3d,
           tfl::transpose_conv)(many(xs), unfused));

/// An activation that changes the quantisation rounds a second time, which a fused one does not.
inline constexpr auto may_fuse = phrase<"may_fuse">(y)(
    one_use(y) && quantization_of(y) == quantization_of(result));

inline constexpr auto fusions = rule_table(
    rule<"fuse-relu">(tfl::relu(unactivated(xs).as(y)) >> like(y)(xs, fused = "RELU")).when(may_fuse(y)),
    rule<"fuse-relu6">(tfl::relu6(unactivated(xs).as(y)) >> like(y)(xs, fused = "RELU6")).when(may_fuse(y)),
    rule<"fuse-relu-n1-to-1">(tfl::relu_n1_to_1(unactivated(xs).as(y)) >> like(y)(xs, fused = "RELU_N1_TO_1"))
        .when(may_fuse(y)),
    // A quantised sum is rounded and saturated in between. Floats round too: (x + 2^24) - 2^24 is not x.
    rule<"fuse-constant-adds">(tfl::add(tfl::add(x, constant(c), unfused).as(y), constant(d))
        >> like(result)(x, tfl::add(c, d)))
        .when(one_use(y) && !is_constant(x) && !is_quantized(x) && rank_of(result) <= 4)
        .exact_if(Assumption::moderate));

inline constexpr auto removals = rule_table(
    // Floats only: in i32, 46341 squared wraps to a negative number.
    rule<"drop-relu-after-squared-difference">(tfl::relu(tfl::squared_difference(x, y).as(d)) >> d)
        .when(is_float(x)),
    // An exclusive sum over one element is zero.
    rule<"drop-cumsum-of-one">(tfl::cumsum(x, constant(axis), attr<"exclusive"> = false) >> x)
        .when(dim_of(x, axis) == 1),
    // With a larger scale, the float in between may be infinite.
    rule<"cancel-dequantize-quantize">(tfl::quantize(tfl::dequantize(x)) >> x)
        .when(dtype_of(x) == dtype_of(result) && quantization_of(x) == quantization_of(result) &&
              scale_of(x) < 1e33));

inline constexpr auto plus = phrase<"plus">(x, y)(tfl::add(x, y, unfused));
inline constexpr auto times = phrase<"times">(x, y)(tfl::mul(x, y, unfused));

inline constexpr auto cubed = phrase<"cubed">(x)(
    either(tfl::pow(x, 3), times(x, either(tfl::square(x), times(x, x)))));

inline constexpr auto over_root_two = phrase<"over_root_two">(x)(
    either(times(x, about(std::numbers::sqrt2 / 2)), tfl::div(x, about(std::numbers::sqrt2), unfused)));

/// `x * y / 2`, however it is bracketed.
inline constexpr auto half_product = phrase<"half_product">(x, y)(
    either(times(times(x, 0.5), y), times(x, times(y, 0.5)), times(times(x, y), 0.5)));

/// The gates of the two forms of GELU. Each binds `z` to its curve.
inline constexpr auto erf_gate = phrase<"erf_gate">(x, z)(
    either(plus(1, tf::Erf(over_root_two(x)).as(z)),
           tf::Erfc(either(over_root_two(tfl::neg(x)), times(x, about(-std::numbers::sqrt2 / 2)))).as(z)));
inline constexpr auto tanh_gate = phrase<"tanh_gate">(x, z)(
    plus(1, tfl::tanh(times(about(gelu_slope), plus(x, times(about(gelu_cubic), cubed(x))))).as(z)));

/// Nothing else needs the gate `y` or its curve `z`, and no constant broadcasts `x`.
inline constexpr auto is_whole_gelu = phrase<"is_whole_gelu">(x, y, z)(
    one_use(y) && one_use(z) && shape_of(x) == shape_of(result));

inline constexpr auto gelus = rule_table(
    rule<"recognise-gelu">(half_product(x, erf_gate(x, z).as(y)) >> tfl::gelu(x))
        .when(is_whole_gelu(x, y, z))
        .exact_if(Assumption::mid_range),
    rule<"recognise-tanh-gelu">(half_product(x, tanh_gate(x, z).as(y))
        >> tfl::gelu(x, attr<"approximate"> = true))
        .when(is_whole_gelu(x, y, z))
        .exact_if(Assumption::mid_range));
// clang-format on

}  // namespace detail::tflite

GRAFT_ENTRY RuleSet tfl_optimizations() {
  return (RuleSet(detail::tflite::gelus) + detail::tflite::removals + detail::tflite::fusions)
      .named("tfl")
      .written_as(graft::detail::Provenance::shipped);
}

#endif

}  // namespace graft::rules
