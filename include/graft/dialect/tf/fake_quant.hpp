// TensorFlow's ops that round floats to the steps of a quantised range.
#pragma once

#include <cstdint>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

inline Type fake_quant_type(const Signature& op) {
  op.require_dtype(0, DType::f32);
  const auto bits = op.attr<std::int64_t>("num_bits");
  require(2 <= bits && bits <= 16, "attribute 'num_bits' must be from 2 to 16, but is ", bits);
  return op.type(0);
}

inline Type infer_fake_quant_args(const Signature& op) {
  require(op.attr<double>("min") < op.attr<double>("max"), "attribute 'min' must be less than 'max'");
  return fake_quant_type(op);
}

template <bool PerChannel>
Type infer_fake_quant_vars(const Signature& op) {
  Type range(DType::f32, {});
  if constexpr (PerChannel) {
    op.require_rank(0, 1, limits::rank);
    range = range.with(Shape{op.type(0).is_ranked() ? op.shape(0).back() : dynamic});
  }
  merge_operand(op, 2, merge_operand(op, 1, range));
  return fake_quant_type(op);
}

inline void sample_fake_quant_args(Sampler& draw) {
  draw_tensor(draw, 0, DType::f32);
  draw.attr<std::int64_t>("num_bits", draw.integer(2, 16));
  const double least = draw.attr<double>("min", static_cast<double>(draw.integer(-12, 4)) / 4);
  draw.attr<double>("max", least + (static_cast<double>(draw.integer(1, 24)) / 4));
}

template <bool PerChannel>
void sample_fake_quant_vars(Sampler& draw) {
  const Type type = draw_tensor(draw, 0, DType::f32, 1);
  draw.attr<std::int64_t>("num_bits", draw.integer(2, 16));
  const Type range = type.with(PerChannel ? Shape{type.shape().back()} : Shape{});
  const auto middle = static_cast<double>(draw.integer(-1, 1));
  const double reach = draw.one_in(8) && middle == 0 ? 0 : 2;
  draw.operand(1, range, Range{middle - reach, middle});
  draw.operand(2, range, Range{middle, middle + reach});
}

template <Name N, bool PerChannel>
constexpr auto fake_quant_vars() {
  return declare<N>(operands<"inputs", "min", "max">, Trait::steps, attribute<"num_bits", std::int64_t>(8),
                    attribute<"narrow_range", bool>(false), infer_fake_quant_vars<PerChannel>,
                    sample_fake_quant_vars<PerChannel>);
}

}  // namespace detail

/// The range is first moved so that zero is one of its steps.
inline constexpr auto FakeQuantWithMinMaxArgs = declare<"tf.FakeQuantWithMinMaxArgs">(
    operands<"inputs">, Trait::steps, attribute<"min", double>(-6.0), attribute<"max", double>(6.0),
    attribute<"num_bits", std::int64_t>(8), attribute<"narrow_range", bool>(false),
    detail::infer_fake_quant_args, detail::sample_fake_quant_args);
/// A range from zero to zero gives zeros.
inline constexpr auto FakeQuantWithMinMaxVars =
    detail::fake_quant_vars<"tf.FakeQuantWithMinMaxVars", false>();
/// Has a range for each position along the last axis.
inline constexpr auto FakeQuantWithMinMaxVarsPerChannel =
    detail::fake_quant_vars<"tf.FakeQuantWithMinMaxVarsPerChannel", true>();

namespace detail {

inline Dialect fake_quant_ops() {
  return Dialect(FakeQuantWithMinMaxArgs, FakeQuantWithMinMaxVars, FakeQuantWithMinMaxVarsPerChannel);
}

}  // namespace detail
}  // namespace graft::tf
