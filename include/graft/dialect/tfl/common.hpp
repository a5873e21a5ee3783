// What TFLite's ops share: fused activations, quantised operands, and ways to borrow TensorFlow's
// declarations.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tfl::detail {

namespace tfd = graft::tf::detail;
using graft::detail::Decision;

inline constexpr DTypes reals = DType::f32;
inline constexpr DTypes numbers = DType::f32 | dtypes::indices;
inline constexpr DTypes booleans = DType::boolean;
inline constexpr DTypes comparables = numbers | DType::boolean;

/// The integers that store quantised activations.
inline constexpr DTypes bytes = DType::i8 | DType::u8;
inline constexpr DTypes levels = bytes | DType::i16;

/// "NONE", "RELU", "RELU6" or "RELU_N1_TO_1": the op clamps its result so.
inline constexpr auto fused_activation = attribute<"fused_activation_function", Text>.among(
    texts<"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT">)("NONE");

inline constexpr auto new_quantization = result_quantization<"quantization">;

inline void check_activation(const Signature& op) {
  if (op.spec().find_attribute("fused_activation_function") == nullptr) {
    return;
  }
  const Text& name = op.attr<Text>("fused_activation_function");
  if (name != "NONE" && name != "RELU" && name != "RELU6" && name != "RELU_N1_TO_1") {
    decline("the fused activation ", graft::detail::quote(name), " is not supported");
  }
}

/// Declines unless operand `i` is plain, or has one scale and is stored as one of `stored`.
inline void check_scheme(const Signature& op, std::size_t i, DTypes stored = levels | DType::i32) {
  const Type& type = op.type(i);
  if (type.is_quantized() && (!stored.contains(type.dtype()) || type.quantization().is_per_channel())) {
    decline(op.describe_operand(i), " is ", type, ", but only ", stored,
            " with one scale is supported there");
  }
}

/// As in TFLite and in TOSA, int16 arithmetic has no zero points.
inline void check_symmetric(const Type& type) {
  if (type.dtype() == DType::i16 && type.is_quantized() && type.quantization().zero_point() != 0) {
    decline("int16 arithmetic needs the zero point 0, but meets ", type.element());
  }
}

/// The type that stores the same numbers in the other kind of byte.
inline Type with_other_sign(const Type& type) {
  const bool is_signed = type.dtype() == DType::i8;
  const Quantization& given = type.quantization();
  return type.with(is_signed ? DType::u8 : DType::i8)
      .with(Quantization(given.scale(), given.zero_point() + (is_signed ? 128 : -128)));
}

/// Declines unless no operand is quantised.
inline void check_plain(const Signature& op) {
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    if (op.type(i).is_quantized()) {
      decline(op.describe_operand(i), " is quantised, which is not supported for this op");
    }
  }
}

/// Checks an operand that the op computes with: it is quantised, or else of an allowed type.
inline void check_computed(const Signature& op, std::size_t i, DTypes allowed, DTypes stored = levels) {
  check_scheme(op, i, stored);
  check_symmetric(op.type(i));
  if (!op.type(i).is_quantized()) {
    op.require_dtype(i, allowed);
  }
}

/// Checks the two operands of arithmetic.
inline void check_pair(const Signature& op, DTypes allowed, DTypes stored = levels) {
  check_computed(op, 0, allowed, stored);
  check_computed(op, 1, allowed, stored);
  op.require_same_dtype(1, 0);
  require(op.type(0).is_quantized() == op.type(1).is_quantized(), "only one operand is quantised");
}

/// `type` under the op's `quantization`. Where that is left out, a quantised type keeps its own.
inline Type relabelled(const Signature& op, const Type& type) {
  check_activation(op);
  const auto& quantization = op.attr<Quantization>("quantization");
  if (quantization.empty()) {
    return type;
  }
  require(type.is_quantized(), "the result is quantised, but the input is ", type.element());
  if (quantization.is_per_channel()) {
    decline("a result with a scale for each channel is not supported");
  }
  return type.with(quantization);
}

/// The same, for a result that is computed.
inline Type requantized(const Signature& op, const Type& type) {
  Type result = relabelled(op, type);
  check_symmetric(result);
  return result;
}

/// TensorFlow's inference, for an op that has no quantised form here.
template <auto Infer>
auto plain(const Signature& op) {
  check_plain(op);
  check_activation(op);
  return Infer(op);
}

/// TensorFlow's inference, for an op that only picks among elements and so keeps their quantisation.
template <auto Infer>
auto moving(const Signature& op) {
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    check_scheme(op, i);
  }
  return Infer(op);
}

/// A scale near `typical` that a file could hold.
inline double draw_scale(Sampler& draw, double typical) {
  return static_cast<float>(typical * static_cast<double>(draw.decide(Decision::element, 32, 255)) / 96);
}

inline Quantization draw_quantization(Sampler& draw, double typical_scale, DType stored = DType::i8) {
  const double scale = draw_scale(draw, typical_scale);
  if (stored == DType::i16) {
    return {scale, 0};
  }
  const std::int64_t zero_point = draw.decide(Decision::element, 0, 1) == 1
                                      ? draw.decide(Decision::element, -128, 127)
                                      : -128 * draw.decide(Decision::element, 0, 1);
  return {scale, zero_point + (stored == DType::u8 ? 128 : 0)};
}

/// How many times more levels a type has than a byte.
constexpr double fineness(DType stored) { return stored == DType::i16 ? 256 : 1; }

/// The type of an operand that holds activations: quantised if the op's user wants that, or else half the
/// time.
inline Type draw_elements(Sampler& draw, DTypes allowed, Shape shape, DTypes stored = levels) {
  const Type* wanted = draw.wanted();
  if (wanted != nullptr ? !wanted->is_quantized() : !draw.one_in(2)) {
    return {draw.dtype(allowed), std::move(shape)};
  }
  const DType dtype = draw.dtype(stored);
  const auto typical = {0.05, 0.01, 0.15};
  const double scale = typical.begin()[draw.decide(Decision::element, 0, 2)] / fineness(dtype);
  return Type(dtype, std::move(shape)).with(draw_quantization(draw, scale, dtype));
}

/// Draws the fused activation.
inline void draw_activation(Sampler& draw) {
  draw.attr<Text>("fused_activation_function", draw.pick({"NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"}));
}

/// Draws the quantisation of the result, if `input` has one. Its scale is about `gain` times the input's,
/// or now and then as tiny as that of a dead layer.
inline void draw_result(Sampler& draw, const Type& input, double gain = 1) {
  Quantization proposed;
  if (input.is_quantized()) {
    const bool is_wanted = draw.wanted() != nullptr && draw.wanted()->is_quantized();
    const double scale = gain * input.quantization().scale() * (draw.one_in(12) ? 1e-7 : 1);
    proposed = is_wanted ? draw.wanted()->quantization() : draw_quantization(draw, scale, input.dtype());
  }
  draw.attr<Quantization>("quantization", proposed);
}

/// Lets a TensorFlow op's sampler draw for TFLite's form of the op. It asks for a result with the elements
/// of `wanted`, gives operands of that type their quantisation, and translates attributes.
class Borrowed final : public Sampler {
 public:
  Borrowed(Sampler& inner, Type wanted) : inner_(&inner), wanted_(std::move(wanted)) {}

  std::int64_t integer(std::int64_t low, std::int64_t high) override { return inner_->integer(low, high); }
  std::int64_t decide(Decision what, std::int64_t low, std::int64_t high) override {
    return inner_->decide(what, low, high);
  }
  Type operand(std::size_t i, const Type& proposed, std::optional<Range> range = {}) override {
    const bool holds_data = wanted_.is_quantized() && proposed.dtype() == wanted_.dtype();
    return inner_->operand(
        i, holds_data && !proposed.is_quantized() ? wanted_.with(proposed.shape()) : proposed, range);
  }
  Tensor constant(std::size_t i, const Tensor& proposed) override { return inner_->constant(i, proposed); }
  std::size_t list_length(std::size_t proposed) override { return inner_->list_length(proposed); }
  Attribute attribute(std::string_view name, Attribute proposed) override {
    return name == "data_format" ? Attribute("NHWC")
                                 : inner_->attribute(name == "num_split" ? "num_splits" : name, proposed);
  }
  [[nodiscard]] bool is_free(std::size_t i) const override { return inner_->is_free(i); }
  [[nodiscard]] const Type* wanted() const override { return &wanted_; }

 private:
  Sampler* inner_;
  Type wanted_;
};

/// TensorFlow's sampler, on plain operands of an allowed type.
template <auto Sample, const DTypes& Allowed>
void sample_plain(Sampler& draw) {
  const DType dtype = draw.dtype(Allowed);
  Borrowed borrowed(draw, Type(dtype, draw.shape()));
  Sample(borrowed);
}

/// TensorFlow's sampler, on operands that may be quantised.
template <auto Sample, const DTypes& Allowed = comparables>
void sample_moving(Sampler& draw) {
  const Type* wanted = draw.wanted();
  Borrowed borrowed(draw, wanted != nullptr ? *wanted : draw_elements(draw, Allowed, draw.shape()));
  Sample(borrowed);
}

/// The elements of `type`, or the same with a scale of their own, in a shape that broadcasts with it.
inline Type draw_partner(Sampler& draw, const Type& type) {
  const Type other = type.with(draw.related(type.shape()));
  return type.is_quantized() ? other.with(draw_quantization(draw, type.quantization().scale(), type.dtype()))
                             : other;
}

}  // namespace graft::tfl::detail
