// What the families of TOSA ops share: type checks, and the steps that complete a draft.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "graft/pattern/declare.hpp"

namespace graft::tosa::detail {

// What inference accepts. It is more than TOSA does, so that rules can repair the rest; see `why_illegal`.
inline constexpr DTypes booleans = DType::boolean;
inline constexpr DTypes floats = DType::f16 | DType::f32;
inline constexpr DTypes integers = dtypes::integers;
inline constexpr DTypes numbers = floats | integers;
inline constexpr DTypes anything = numbers | booleans;

inline constexpr auto nan_mode = attribute<"nan_mode", Text>.among(texts<"PROPAGATE", "IGNORE">)("PROPAGATE");
inline constexpr auto axis_attribute = attribute<"axis", std::int64_t>;

/// The type of a sum of products.
constexpr DType widened(DType dtype) {
  return integers.contains(dtype) && dtype != DType::i64 ? DType::i32 : dtype;
}

/// The values of an integer type.
inline Range integer_range(DType dtype) {
  const double half = std::ldexp(1.0, (8 * static_cast<int>(graft::detail::packed_width(dtype))) - 1);
  return dtype == DType::u8 ? Range{0, 255} : Range{-half, half - 1};
}

// Inference.

inline void refuse_f64(DType dtype) {
  if (dtype == DType::f64) {
    decline("TOSA has no f64");
  }
}

inline void check_dtype(const Signature& op, std::size_t i, DTypes allowed) {
  refuse_f64(op.dtype(i));
  op.require_dtype(i, allowed);
}

inline void check_same_dtype(const Signature& op, std::size_t i, std::size_t as) {
  check_dtype(op, i, anything);
  op.require_same_dtype(i, as);
}

/// Fails unless what is known of the operand's type agrees with `expected`.
inline void check_type(const Signature& op, std::size_t i, const Type& expected) {
  if (op.type(i) != expected && !merge(op.type(i), expected)) {
    fail(op.describe_operand(i), " must be ", expected, ", but is ", op.type(i));
  }
}

/// For zero points and other operands of one element.
inline void check_single(const Signature& op, std::size_t i, DType dtype) {
  if (op.dtype(i) != dtype || !op.type(i).is_ranked() || op.type(i).rank() != 1 || op.type(i).size() != 1) {
    check_type(op, i, Type(dtype, {1}));
  }
}

inline void check_nan_mode(const Signature& op) {
  const Text& mode = op.attr<Text>("nan_mode");
  if (mode != "PROPAGATE" && mode != "IGNORE") {
    fail("attribute 'nan_mode' must be PROPAGATE or IGNORE, but is ", graft::detail::quote(mode));
  }
}

/// The sizes of an operand that must have this rank.
inline Shape sizes_of(const Signature& op, std::size_t i, std::int64_t rank) {
  op.require_rank(i, rank);
  return op.type(i).is_ranked() ? op.shape(i) : Shape(static_cast<std::size_t>(rank), dynamic);
}

/// What two sizes that must be equal say together.
inline std::int64_t same_size(std::int64_t left, std::int64_t right, const char* what) {
  require(left == right || left == dynamic || right == dynamic, "the operands disagree on ", what, ": ", left,
          " and ", right);
  return std::max(left, right);
}

/// The product of two sizes.
inline std::int64_t times(std::int64_t left, std::int64_t right) { return element_count({left, right}); }

/// The `axis` attribute, which TOSA counts from the front only.
inline std::size_t checked_axis(const Signature& op, const Type& type) {
  const std::int64_t axis = op.attr<std::int64_t>("axis");
  require(axis >= 0 && (!type.is_ranked() || axis < type.rank()), "axis ", axis, " is out of range for ",
          type);
  return static_cast<std::size_t>(axis);
}

/// A list attribute of `length` integers, each from `least` to the largest i32.
inline const Ints& checked_list(const Signature& op, const char* name, std::size_t length,
                                std::int64_t least) {
  const Ints& list = op.attr<Ints>(name);
  require(list.size() == length, "attribute '", name, "' must have ", length, " elements, but is ", list);
  for (const std::int64_t element : list) {
    require(least <= element && element <= INT32_MAX, "attribute '", name, "' is out of range: ", list);
  }
  return list;
}

/// The elements of a shape operand, each at least `least`. `length` may be `dynamic`.
inline Ints shape_operand(const Signature& op, std::size_t i, std::int64_t length, std::int64_t least = 0) {
  op.require_dtype(i, DType::index);
  op.require_rank(i, 1);
  if (op.constant(i) == nullptr) {
    decline(op.describe_operand(i), " must be constant");
  }
  require(op.type(i).size() <= 2 * limits::rank, "a shape cannot be as long as ", op.type(i));
  Ints elements = op.constant(i)->ints();
  if (length != dynamic && std::ssize(elements) != length) {
    fail(op.describe_operand(i), " must have ", length, " elements, but is ", elements);
  }
  for (const std::int64_t element : elements) {
    if (element < least || element > limits::elements) {
      fail(op.describe_operand(i), " is out of range: ", elements);
    }
  }
  return elements;
}

// Completion.

/// A constant of a `!tosa.shape` type.
inline Value shape_constant(Builder& builder, const Ints& elements) {
  return builder.constant(Tensor::of<std::int64_t>({std::ssize(elements)}, elements).cast(DType::index));
}

/// Turns operands `First` to `Last`, constant integers of any shape, into shape operands.
template <std::size_t First, std::size_t Last = First>
void complete_shapes(Builder& builder, Draft& draft) {
  for (std::size_t i = First; i <= Last; ++i) {
    Value& operand = draft.operands[i];
    if (operand.constant() == nullptr) {
      decline("TOSA needs a constant shape, but this one is only known at run time");
    }
    if (integers.contains(operand.dtype())) {
      operand = shape_constant(builder, operand.constant()->ints());
    }
  }
}

inline Type infer_reshape(const Signature& op) {
  check_dtype(op, 0, anything);
  Type result(op.dtype(0), shape_operand(op, 1, dynamic));
  require(!op.type(0).is_static() || op.type(0).size() == result.size(), "cannot reshape ", op.type(0),
          " to ", result);
  return result;
}

/// Now and then a shape that TOSA does not allow, for the rules that repair it: empty, or past rank 6.
inline Shape sample_shape(Sampler& sampler, std::int64_t least_rank = 0) {
  if (sampler.wanted() != nullptr) {
    return sampler.shape(least_rank, std::max<std::int64_t>(sampler.wanted()->rank(), 4));
  }
  if (sampler.one_in(8)) {
    return sampler.integers(sampler.integer(7, 8), 1, 2);
  }
  Shape shape = sampler.shape(least_rank);
  if (!shape.empty() && sampler.one_in(8)) {
    shape[static_cast<std::size_t>(sampler.integer(0, std::ssize(shape) - 1))] = 0;
  }
  return shape;
}

inline void sample_reshape(Sampler& sampler) {
  const Type input = sampler.operand(0, Type(sampler.dtype(anything), sample_shape(sampler)));
  Shape shape;
  for (const std::int64_t size : input.shape()) {
    if (!shape.empty() && sampler.one_in(2)) {
      shape.back() *= size;
    } else {
      shape.push_back(size);
    }
  }
  if (sampler.one_in(2)) {
    shape.insert(shape.begin() + sampler.integer(0, std::ssize(shape)), 1);
  }
  if (sampler.one_in(4)) {
    std::reverse(shape.begin(), shape.end());
  }
  sampler.ints(1, sampler.one_in(6) ? input.shape() : shape, DType::index);
}

}  // namespace graft::tosa::detail

namespace graft::tosa {

/// Declared here because the completions of other ops build it. No size may be -1.
inline constexpr auto reshape =
    declare<"tosa.reshape">(operands<"input1", "shape">, fact::moves<"input1">, Trait::signless,
                            detail::infer_reshape, &detail::complete_shapes<1>, detail::sample_reshape);

namespace detail {

/// The value with leading sizes of 1, up to `rank`.
inline Value with_rank(Builder& builder, Value value, std::int64_t rank) {
  if (value.rank() >= rank) {
    return value;
  }
  Shape shape = value.shape();
  shape.insert(shape.begin(), static_cast<std::size_t>(rank - value.rank()), 1);
  if (const Tensor* elements = value.constant()) {
    return builder.constant(elements->reshaped(std::move(shape)));
  }
  return builder.create(reshape, std::array{value, shape_constant(builder, shape)}).result();
}

/// Gives the first `Count` operands one rank, as TOSA's broadcasting requires.
template <std::size_t Count>
void align_ranks(Builder& builder, Draft& draft) {
  std::int64_t rank = 0;
  for (std::size_t i = 0; i < Count; ++i) {
    rank = std::max(rank, draft.operands[i].rank());
  }
  for (std::size_t i = 0; i < Count; ++i) {
    draft.operands[i] = with_rank(builder, draft.operands[i], rank);
  }
}

/// Makes operand `i`, which holds one element, a vector: of zero if it was left out.
inline void complete_single(Builder& builder, Draft& draft, std::size_t i, DType dtype) {
  if (i < draft.operands.size()) {
    draft.operands[i] = with_rank(builder, draft.operands[i], 1);
  } else {
    draft.operands.push_back(builder.zero(dtype));
  }
}

/// The last attribute of that name, which is the one that counts. Null if it is absent or no `T`.
template <AttributeType T>
const T* drafted(const Draft& draft, std::string_view name) {
  const T* found = nullptr;
  for (const NamedAttribute& given : draft.attributes) {
    found = given.name == name ? given.value.get_if<T>() : found;
  }
  return found;
}

/// The result of a product has the type `usual`, unless the draft asks for a `wide` one. So attributes that a
/// rule copies from an op on other types do no harm.
inline void complete_product_type(Draft& draft, DType usual, DTypes wide) {
  const DType* asked = drafted<DType>(draft, "to");
  if (asked == nullptr || !wide.contains(*asked)) {
    draft.attributes.push_back({"to", usual});
  }
}

inline Type checked_product_type(const Signature& op, const Type& shaped, DType usual, DTypes wide) {
  const DType to = op.attr<DType>("to");
  require(to == usual || wide.contains(to), "the result must be ", usual | wide, ", but is ", to);
  return shaped.dtype() == to ? shaped : shaped.with(to);
}

// Sampling.

inline void sample_nan_mode(Sampler& sampler) {
  sampler.attr<Text>("nan_mode", sampler.pick({"PROPAGATE", "IGNORE"}));
}

/// Draws the first operand, and an axis of it.
inline Type sample_axis(Sampler& sampler, DTypes allowed) {
  Type input = sampler.operand(0, Type(sampler.dtype(allowed), sample_shape(sampler, 1)));
  require(input.rank() > 0, "a scalar has no axis");
  sampler.attr<std::int64_t>("axis", sampler.integer(0, input.rank() - 1));
  return input;
}

}  // namespace detail
}  // namespace graft::tosa
