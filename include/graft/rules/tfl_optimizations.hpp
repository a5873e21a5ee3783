// Optimisations that TFLite's converter makes, from `tfl` ops to fewer of them. Lowering does not run them.
#pragma once

#include <numbers>

#include "graft/ir/entry.hpp"
#include "graft/rules/tfl/phrases.hpp"

namespace graft::rules {

/// The group "tfl".
GRAFT_ENTRY RuleSet tfl_optimizations();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

namespace detail::tflite {

/// A binary op or a convolution that has no activation yet.
inline constexpr auto fusable =
    one_of(tfl::add, tfl::sub, tfl::mul, tfl::div, tfl::conv_2d, tfl::depthwise_conv_2d, tfl::conv_3d,
           tfl::transpose_conv)(many(xs), unfused)
        .as(y);
/// An activation that changes the quantisation rounds a second time, which a fused one does not.
inline constexpr auto may_fuse = one_use(y) && quantization_of(y) == quantization_of(result);

inline constexpr auto fusions = rule_table(
    rule<"fuse-relu">(tfl::relu(fusable) >> like(y)(xs, fused = "RELU")).when(may_fuse),
    rule<"fuse-relu6">(tfl::relu6(fusable) >> like(y)(xs, fused = "RELU6")).when(may_fuse),
    rule<"fuse-relu-n1-to-1">(tfl::relu_n1_to_1(fusable) >> like(y)(xs, fused = "RELU_N1_TO_1"))
        .when(may_fuse),
    // A quantised sum is rounded and saturated in between. Floats round too: (x + 2^24) - 2^24 is not x.
    rule<"fuse-constant-adds">(tfl::add(tfl::add(x, constant(c), unfused).as(y), constant(d)) >>
                               like(result)(x, tfl::add(c, d)))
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
              scale_of(x) < 1e36));

constexpr auto plus(Term auto left, Term auto right) { return tfl::add(left, right, unfused); }
constexpr auto times(Term auto left, Term auto right) { return tfl::mul(left, right, unfused); }

constexpr auto over_root_two(Term auto value) {
  return either(times(value, about(std::numbers::sqrt2 / 2)),
                tfl::div(value, about(std::numbers::sqrt2), unfused));
}

/// `x * gate / 2`, however it is bracketed.
constexpr auto half_x_times(Term auto gate) {
  return either(times(times(x, 0.5), gate), times(x, times(gate, 0.5)), times(times(x, gate), 0.5));
}

inline constexpr auto erf_gate =
    either(plus(1, tf::Erf(over_root_two(x)).as(z)),
           tf::Erfc(either(over_root_two(tfl::neg(x)), times(x, about(-std::numbers::sqrt2 / 2)))).as(z));

inline constexpr auto x_cubed = either(tfl::pow(x, 3), times(x, either(tfl::square(x), times(x, x))));
inline constexpr auto tanh_gate =
    plus(1, tfl::tanh(times(about(gelu_slope), plus(x, times(about(gelu_cubic), x_cubed)))).as(z));

/// Nothing else needs the gate, and no constant broadcasts `x`.
inline constexpr auto is_whole_gelu = one_use(y) && one_use(z) && shape_of(x) == shape_of(result);

inline constexpr auto gelus = rule_table(
    rule<"recognise-gelu">(half_x_times(erf_gate.as(y)) >> tfl::gelu(x)).when(is_whole_gelu),
    rule<"recognise-tanh-gelu">(half_x_times(tanh_gate.as(y)) >> tfl::gelu(x, attr<"approximate"> = true))
        .when(is_whole_gelu));

}  // namespace detail::tflite

GRAFT_ENTRY RuleSet tfl_optimizations() {
  return (RuleSet(detail::tflite::gelus) + detail::tflite::removals + detail::tflite::fusions)
      .named("tfl")
      .written_as(graft::detail::Provenance::shipped);
}

#endif

}  // namespace graft::rules
