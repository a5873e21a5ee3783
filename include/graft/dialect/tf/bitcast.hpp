// TensorFlow's op that reads a tensor's bytes as elements of another type.
#pragma once

#include <cstdint>
#include <optional>

#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

/// How many elements of one type make one of another; 0 if it is wider.
inline std::int64_t parts_in(DType whole, DType part) {
  return static_cast<std::int64_t>(byte_width(whole) / byte_width(part));
}

inline Type infer_bitcast(const Signature& op) {
  op.require_dtype(0, dtypes::numbers);
  const DType from = op.dtype(0);
  Type type = op.type(0).with(dtype_attribute(op, "type", dtypes::numbers));
  if (!type.is_ranked() || byte_width(from) == byte_width(type.dtype())) {
    return type;
  }
  if (const std::int64_t parts = parts_in(from, type.dtype()); parts > 0) {
    return with_new_axis(type, -1, parts);
  }
  const std::int64_t parts = parts_in(type.dtype(), from);
  require(type.rank() > 0 && (type.dim(-1) == parts || type.dim(-1) == dynamic), "one ", type.dtype(),
          " takes ", parts, " elements along the last axis of ", op.type(0));
  return without_axis(type, type.shape().size() - 1);
}

inline void sample_bitcast(Sampler& draw) {
  const DType to = draw.attr<DType>("type", draw.dtype(dtypes::numbers));
  const DTypes sources = dtypes::floats.contains(to) ? dtypes::integers : dtypes::numbers;
  const DType from = sources[draw.integer(0, sources.size() - 1)];
  Shape shape = draw.shape(0, 3);
  if (parts_in(to, from) > 1) {
    shape.push_back(parts_in(to, from));
  }
  draw.operand(0, Type(from, shape));
}

/// Integers that spell only finite floats.
inline std::optional<Range> finite_patterns(Op op) {
  const DType from = op.operand(0).dtype();
  const DType to = op.result().dtype();
  if (dtypes::floats.contains(from) || !dtypes::floats.contains(to)) {
    return std::nullopt;
  }
  const std::size_t width = std::min(byte_width(from), byte_width(to));
  return Range{0, width == 1 ? 0x7B : (width == 2 ? 0x7BFF : double{0x7F7FFFFF})};
}

}  // namespace detail

/// A wider element becomes a last axis of narrower ones, the lowest bits first, and the other way round.
inline constexpr auto Bitcast =
    declare<"tf.Bitcast">(operands<"input">, fact::defined_within<"input">(detail::finite_patterns),
                          result_dtype<"type">, detail::infer_bitcast, detail::sample_bitcast);

namespace detail {

inline Dialect bitcast_ops() { return Dialect(Bitcast); }

}  // namespace detail
}  // namespace graft::tf
