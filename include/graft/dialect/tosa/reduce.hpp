// TOSA's reductions. Each works on one axis.
#pragma once

#include "graft/dialect/tosa/common.hpp"

namespace graft::tosa {
namespace detail {

template <const DTypes& Allowed>
Type infer_reduce(const Signature& op) {
  check_dtype(op, 0, Allowed);
  const std::size_t axis = checked_axis(op, op.type(0));
  if (!op.type(0).is_ranked()) {
    return op.type(0);
  }
  Shape shape = op.shape(0);
  shape[axis] = 1;
  return op.type(0).with(std::move(shape));
}

inline Type infer_reduce_extremum(const Signature& op) {
  check_nan_mode(op);
  return infer_reduce<numbers>(op);
}

inline Type infer_argmax(const Signature& op) {
  check_dtype(op, 0, numbers);
  check_nan_mode(op);
  const std::size_t axis = checked_axis(op, op.type(0));
  if (!op.type(0).is_ranked()) {
    return Type::unranked(DType::i32);
  }
  Shape shape = op.shape(0);
  require(shape[axis] != 0, "an empty axis has no largest element");
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  return {DType::i32, std::move(shape)};
}

inline void sample_argmax(Sampler& sampler) {
  const Type input = sampler.operand(0, Type(sampler.dtype(numbers), sampler.shape(1)));
  sampler.attr<std::int64_t>("axis", sampler.integer(0, input.rank() - 1));
  sample_nan_mode(sampler);
}

template <const DTypes& Allowed>
void sample_reduce(Sampler& sampler) {
  sample_axis(sampler, Allowed);
}

inline void sample_reduce_extremum(Sampler& sampler) {
  sample_axis(sampler, numbers);
  sample_nan_mode(sampler);
}

template <Name N, const DTypes& Allowed, Trait Traits = Trait::none>
inline constexpr auto reduction =
    declare<N>(operands<"input">, axis_attribute, Traits, &infer_reduce<Allowed>, &sample_reduce<Allowed>);

template <Name N>
inline constexpr auto extremum_reduction =
    declare<N>(operands<"input">, axis_attribute, nan_mode, infer_reduce_extremum, sample_reduce_extremum);

}  // namespace detail

/// These keep the axis, with size 1.
inline constexpr auto reduce_all = detail::reduction<"tosa.reduce_all", detail::booleans>;
inline constexpr auto reduce_any = detail::reduction<"tosa.reduce_any", detail::booleans>;
inline constexpr auto reduce_sum = detail::reduction<"tosa.reduce_sum", detail::numbers, Trait::grows>;
inline constexpr auto reduce_product =
    detail::reduction<"tosa.reduce_product", detail::numbers, Trait::grows>;
inline constexpr auto reduce_max = detail::extremum_reduction<"tosa.reduce_max">;
inline constexpr auto reduce_min = detail::extremum_reduction<"tosa.reduce_min">;

/// Drops the axis and gives i32. The first of equal elements wins.
inline constexpr auto argmax = declare<"tosa.argmax">(
    operands<"input">, detail::axis_attribute, detail::nan_mode, detail::infer_argmax, detail::sample_argmax);

namespace detail {

inline Dialect reduce_ops() {
  return Dialect(reduce_all, reduce_any, reduce_sum, reduce_product, reduce_max, reduce_min, argmax);
}

}  // namespace detail
}  // namespace graft::tosa
