// TOSA's elementwise ops that broadcast. Their operands have one rank, which the builder sees to.
#pragma once

#include "graft/dialect/tosa/common.hpp"

namespace graft::tosa {
namespace detail {

/// The elements of `right`, in the shape that it broadcasts to with `left`.
inline Type broadcast_type(const Type& left, const Type& right) {
  if (left == right || !right.is_ranked()) {
    return right;
  }
  if (!left.is_ranked()) {
    return right.without_shape();
  }
  require(left.rank() == right.rank(), "TOSA only broadcasts equal ranks, but has ", left, " and ", right);
  std::optional<Shape> shape = broadcast(left.shape(), right.shape());
  if (!shape) {
    fail("cannot broadcast ", left, " with ", right);
  }
  return right.with(*std::move(shape));
}

template <const DTypes& Allowed>
Type infer_binary(const Signature& op) {
  check_dtype(op, 0, Allowed);
  check_same_dtype(op, 1, 0);
  return broadcast_type(op.type(0), op.type(1));
}

inline Type infer_comparison(const Signature& op) { return infer_binary<numbers>(op).with(DType::boolean); }

inline Type infer_extremum(const Signature& op) {
  check_nan_mode(op);
  return infer_binary<numbers>(op);
}

inline Type infer_intdiv(const Signature& op) {
  Type result = infer_binary<integers>(op);
  if (const Tensor* divisor = op.constant(1); divisor != nullptr && result.size() != 0) {
    const Tensor nonzero = divisor->cast(DType::boolean);
    for (const bool element : nonzero.data<bool>()) {
      require(element, "division by zero");
    }
  }
  return result;
}

inline Type infer_mul(const Signature& op) {
  const Type product = infer_binary<numbers>(op);
  check_single(op, 2, DType::i8);
  if (const Tensor* given = op.constant(2)) {
    const auto shift = given->at<std::int64_t>(0);
    require(0 <= shift && shift <= (op.dtype(0) == DType::i32 ? 63 : 0), "a product of ", op.dtype(0),
            " cannot be shifted by ", shift);
  }
  return checked_product_type(op, product, op.dtype(0), widened(op.dtype(0)));
}

inline void complete_mul(Builder& builder, Draft& draft) {
  align_ranks<2>(builder, draft);
  complete_single(builder, draft, 2, DType::i8);
  complete_product_type(draft, draft.operands[0].dtype(), widened(draft.operands[0].dtype()));
}

inline Type infer_select(const Signature& op) {
  check_dtype(op, 0, booleans);
  check_dtype(op, 1, anything);
  check_same_dtype(op, 2, 1);
  return broadcast_type(op.type(0), broadcast_type(op.type(1), op.type(2)));
}

/// Draws operands `first` and `first + 1`, beginning with the one that the pattern has a say in.
/// Gives the type that they broadcast to.
inline Type sample_pair(Sampler& sampler, DTypes allowed, std::size_t first = 0) {
  const std::size_t leader = sampler.is_free(first) && !sampler.is_free(first + 1) ? 1 : 0;
  const Type type = sampler.operand(first + leader, Type(sampler.dtype(allowed), sample_shape(sampler)));
  return broadcast_type(type,
                        sampler.operand(first + 1 - leader, type.with(sampler.related(type.shape(), true))));
}

template <const DTypes& Allowed>
void sample_binary(Sampler& sampler) {
  sample_pair(sampler, Allowed);
}

inline void sample_mul(Sampler& sampler) {
  const bool shifts = sample_pair(sampler, numbers).dtype() == DType::i32;
  sampler.ints(2, {shifts ? sampler.integer(0, 2) : 0}, DType::i8);
}

inline void sample_extremum(Sampler& sampler) {
  sample_pair(sampler, numbers);
  sample_nan_mode(sampler);
}

inline void sample_integers(Sampler& sampler, Range right) {
  const Type left = sampler.operand(0, Type(sampler.dtype(integers), sample_shape(sampler)));
  sampler.operand(1, left.with(sampler.related(left.shape(), true)), right);
}

inline void sample_shift(Sampler& sampler) { sample_integers(sampler, {0, 7}); }
inline void sample_intdiv(Sampler& sampler) {
  sample_integers(sampler, sampler.one_in(3) ? Range{-9, -1} : Range{1, 9});
}

inline void sample_pow(Sampler& sampler) {
  const Type base = sampler.operand(0, Type(sampler.dtype(floats), sample_shape(sampler)), Range{0.125, 8});
  sampler.operand(1, base.with(sampler.related(base.shape(), true)), Range{-4, 4});
}

inline void sample_select(Sampler& sampler) {
  const Type chosen = sample_pair(sampler, anything, 1);
  sampler.operand(0, Type(DType::boolean, sampler.related(chosen.shape(), true)));
}

template <Name N, graft::detail::DeclarationPart... Parts>
constexpr auto broadcasting(Parts... parts) {
  return declare<N>(operands<"input1", "input2">, Trait::elementwise, &align_ranks<2>, parts...);
}

template <Name N, const DTypes& Allowed>
constexpr auto binary(graft::detail::DeclarationPart auto... more) {
  return broadcasting<N>(&infer_binary<Allowed>, &sample_binary<Allowed>, more...);
}

}  // namespace detail

/// Arithmetic, bit operations and logic. Operands broadcast, and the builder aligns their ranks.
inline constexpr auto add = detail::binary<"tosa.add", detail::numbers>(Trait::commutative | Trait::grows,
                                                                        fact::adds<"input1", "input2">);
inline constexpr auto sub = detail::binary<"tosa.sub", detail::numbers>(Trait::grows, fact::adds<"input1">,
                                                                        fact::subtracts<"input2">);
inline constexpr auto bitwise_and =
    detail::binary<"tosa.bitwise_and", detail::integers>(Trait::commutative | Trait::signless);
inline constexpr auto bitwise_or =
    detail::binary<"tosa.bitwise_or", detail::integers>(Trait::commutative | Trait::signless);
inline constexpr auto bitwise_xor =
    detail::binary<"tosa.bitwise_xor", detail::integers>(Trait::commutative | Trait::signless);
inline constexpr auto logical_and = detail::binary<"tosa.logical_and", detail::booleans>(Trait::commutative);
inline constexpr auto logical_or = detail::binary<"tosa.logical_or", detail::booleans>(Trait::commutative);
inline constexpr auto logical_xor = detail::binary<"tosa.logical_xor", detail::booleans>(Trait::commutative);

/// `nan_mode` says whether NaN wins or is ignored.
inline constexpr auto maximum = detail::broadcasting<"tosa.maximum">(
    detail::nan_mode, Trait::commutative, detail::infer_extremum, detail::sample_extremum);
inline constexpr auto minimum = detail::broadcasting<"tosa.minimum">(
    detail::nan_mode, Trait::commutative, detail::infer_extremum, detail::sample_extremum);

/// Comparisons, which give booleans.
inline constexpr auto equal = detail::broadcasting<"tosa.equal">(Trait::commutative, detail::infer_comparison,
                                                                 &detail::sample_binary<detail::numbers>);
inline constexpr auto greater =
    detail::broadcasting<"tosa.greater">(detail::infer_comparison, &detail::sample_binary<detail::numbers>);
inline constexpr auto greater_equal = detail::broadcasting<"tosa.greater_equal">(
    detail::infer_comparison, &detail::sample_binary<detail::numbers>);

/// Shifts, by less than the width. The arithmetic one may round.
inline constexpr auto logical_left_shift = detail::broadcasting<"tosa.logical_left_shift">(
    Trait::shifts | Trait::signless | Trait::grows, &detail::infer_binary<detail::integers>,
    detail::sample_shift);
inline constexpr auto logical_right_shift = detail::broadcasting<"tosa.logical_right_shift">(
    Trait::shifts | Trait::signless | Trait::counts_bits, &detail::infer_binary<detail::integers>,
    detail::sample_shift);
inline constexpr auto arithmetic_right_shift = detail::broadcasting<"tosa.arithmetic_right_shift">(
    attribute<"round", bool>(false), Trait::shifts, &detail::infer_binary<detail::integers>,
    detail::sample_shift);

/// Only defined for finite operands, and a base that is positive or is zero under a positive exponent.
inline constexpr auto pow = detail::broadcasting<"tosa.pow">(&detail::infer_binary<detail::floats>,
                                                             detail::sample_pow, fact::positive<"input1">);

/// Rounds towards zero.
inline constexpr auto intdiv = detail::broadcasting<"tosa.intdiv">(
    Trait::grows, detail::infer_intdiv, detail::sample_intdiv, fact::divisor<"input2">);

/// The result has the operands' type and wraps, unless `to` widens i8 or i16 to i32 as TOSA does.
inline constexpr auto mul =
    declare<"tosa.mul">(operands<"input1", "input2", "shift?">, fact::multiplies<"input1", "input2">,
                        result_dtype<"to">(completed), Trait::elementwise | Trait::commutative | Trait::grows,
                        detail::infer_mul, detail::complete_mul, detail::sample_mul);

/// The condition comes first.
inline constexpr auto select =
    declare<"tosa.select">(operands<"input1", "input2", "input3">, fact::moves<"input2", "input3">,
                           Trait::elementwise | Trait::signless, detail::infer_select,
                           &detail::align_ranks<3>, detail::sample_select);

namespace detail {

inline Dialect binary_ops() {
  return Dialect(add, sub, bitwise_and, bitwise_or, bitwise_xor, logical_and, logical_or, logical_xor,
                 maximum, minimum, equal, greater, greater_equal, logical_left_shift, logical_right_shift,
                 arithmetic_right_shift, pow, intdiv, mul, select);
}

}  // namespace detail
}  // namespace graft::tosa
