// Whether a well-typed op is legal TOSA 1.0: profiles PRO-INT and PRO-FP at level 8K, with the extensions
// int16, doubleround, controlflow, variable and fft.
#pragma once

#include <bit>
#include <optional>
#include <string>

#include "graft/dialect/tosa.hpp"

namespace graft::tosa {

/// The limits of level 8K.
namespace level {
inline constexpr std::int64_t rank = 6;                  ///< Of any tensor.
inline constexpr std::int64_t kernel = 8192;             ///< Also bounds strides and padding.
inline constexpr std::int64_t scale = 256;               ///< The factor by which `resize` may enlarge.
inline constexpr std::int64_t tensor_bytes = INT32_MAX;  ///< Of any tensor.
inline constexpr std::size_t list_length = 64;           ///< Tensors in a list of operands or results.
inline constexpr std::int64_t nesting = 6;  ///< Regions within each other, the function included.
}  // namespace level

/// The limits of any level; by default, those of 8K.
struct Level {
  /// As in the namespace `level`.
  std::int64_t rank = level::rank;
  std::int64_t kernel = level::kernel;
  std::int64_t scale = level::scale;
  std::int64_t tensor_bytes = level::tensor_bytes;
  std::size_t list_length = level::list_length;
  std::int64_t nesting = level::nesting;
};

namespace detail {

using Objection = std::optional<std::string>;

inline constexpr DTypes legal_integers = DType::i8 | DType::i16 | DType::i32;
inline constexpr DTypes legal_dtypes = legal_integers | floats | booleans;

template <std::derived_from<OpSpec>... Kinds>
bool is_any(Op op, const Kinds&... kinds) {
  const std::uint64_t id = op.spec().id;
  return ((id == kinds.id) || ...);
}

inline bool is_convolution(Op op) { return is_any(op, conv2d, conv3d, depthwise_conv2d, transpose_conv2d); }

inline bool is_fft(const OpSpec& op) { return op.id == fft2d.id || op.id == rfft2d.id; }

inline bool is_fft_length(std::int64_t length) {
  return length > 0 && std::has_single_bit(static_cast<std::uint64_t>(length));
}

inline Objection object_to_type(const Type& type, const Level& level) {
  if (!(legal_dtypes | DType::i48).contains(type.dtype()) || type.is_quantized()) {
    return type.dtype() == DType::index ? "a shape must be a constant operand"
                                        : str("TOSA has no ", type.element());
  }
  if (!type.is_static()) {
    return str("the shape of ", type, " is not static");
  }
  if (type.size() == 0) {
    return str("TOSA has no empty tensors such as ", type);
  }
  if (type.rank() > level.rank) {
    return str(type, " is past TOSA's limit of rank ", level.rank);
  }
  if (type.size() * static_cast<std::int64_t>(graft::detail::packed_width(type.dtype())) >
      level.tensor_bytes) {
    return str(type, " is past TOSA's limit of ",
               level.tensor_bytes == level::tensor_bytes ? "2 GiB" : str(level.tensor_bytes, " bytes"));
  }
  return std::nullopt;
}

inline Objection object_to_types(Op op, const Level& level) {
  // Inference has seen to it that a shape operand of such an op is where one belongs.
  const bool takes_shapes = is_any(op, reshape, slice, tile, pad, resize);
  for (std::size_t i = 0; i < op.operand_count() + op.result_count(); ++i) {
    const Value value = i < op.operand_count() ? op.operand(i) : op.result(i - op.operand_count());
    const bool is_shape = value.dtype() == DType::index && (takes_shapes || op.is(builtin::constant));
    if (Objection objection = is_shape ? std::nullopt : object_to_type(value.type(), level)) {
      return objection;
    }
  }
  return std::nullopt;
}

/// The element types that an op's first operand may have, where inference accepts more.
inline DTypes legal_inputs(Op op) {
  using namespace detail;
  if (is_any(op, add, sub, abs, maximum, minimum, equal, greater, greater_equal, reduce_sum, intdiv, clz)) {
    return is_any(op, intdiv, clz) ? DTypes(DType::i32) : floats | DType::i32;
  }
  if (is_any(op, clamp, argmax, avg_pool2d, max_pool2d, resize)) {
    return floats | DType::i8 | DType::i16;
  }
  if (is_convolution(op) || op.is(matmul)) {
    const bool sums_in_i48 = op.result().dtype() == DType::i48;
    return sums_in_i48 ? DTypes(DType::i16) : floats | DType::i8;
  }
  if (is_any(op, rescale, identity)) {
    return legal_dtypes | DType::i48;
  }
  if (is_fft(op.spec())) {
    return DType::f32;
  }
  return op.is(reduce_product) ? floats : legal_dtypes;
}

inline Objection object_to_dtypes(Op op) {
  const DType from = op.operand(0).dtype();
  const DType to = op.result().dtype();
  if (!legal_inputs(op).contains(from)) {
    return str(op.name(), " takes ", legal_inputs(op), ", not ", from);
  }
  const bool skips_integers =
      (from == DType::boolean && floats.contains(to)) || (to == DType::boolean && floats.contains(from));
  if ((op.is(cast) && (from == to || skips_integers || to == DType::i48)) ||
      (op.is(mul) && to != widened(from))) {
    return str(op.name(), " cannot give ", to, " from ", from);
  }
  if (is_any(op, gather, scatter) && (from == DType::boolean || op.operand(1).dtype() != DType::i32)) {
    return str(op.name(), " takes numbers and i32 indices, not ", from, " and ", op.operand(1).dtype());
  }
  if (is_any(op, pad, slice, tile, transpose) && op.operand(0).rank() == 0) {
    return str(op.name(), " takes no scalar");
  }
  return std::nullopt;
}

inline bool is_legal_zero_point(Op op, std::string_view name, const Tensor& zero_point) {
  const auto value = zero_point.at<double>(0);
  const bool is_unsigned =
      op.is(rescale) && op.attr<bool>(name == "input_zp?" ? "input_unsigned" : "output_unsigned");
  return value == 0 || zero_point.dtype() == DType::i8 || (is_unsigned && value == INT16_MIN);
}

inline Objection object_to_constants(Op op) {
  const OperandList& declared = op.spec().operands;
  for (std::size_t i = 0; i < declared.names.size(); ++i) {
    const std::string_view name = declared.names[i];
    if (!name.ends_with('?') && !(i > 0 && is_any(op, rescale, table))) {
      continue;
    }
    const Tensor* elements = op.operand(i).constant();
    if (elements == nullptr) {
      return str("operand '", declared.name(i, op.operand_count()), "' must be constant");
    }
    if (name.ends_with("_zp?") && !is_legal_zero_point(op, name, *elements)) {
      return str("the zero point of ", elements->dtype(), " must be 0");
    }
  }
  return std::nullopt;
}

inline Objection object_to_rescale(Op op) {
  const Ints multipliers = op.operand(1).constant()->ints();
  const Ints shifts = op.operand(2).constant()->ints();
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    if (multipliers[i] < 0 || shifts[i] < 2 || shifts[i] > 62) {
      return str("TOSA cannot rescale by ", multipliers[i], " with a shift of ", shifts[i]);
    }
  }
  return std::nullopt;
}

inline Objection object_to_resize(Op op, const Level& level) {
  const Ints scale = op.operand(1).constant()->ints();
  if (std::max(scale[0] / scale[1], scale[2] / scale[3]) > level.scale) {
    return str("the scale ", scale, " is past TOSA's limit of ", level.scale);
  }
  return std::nullopt;
}

inline Objection object_to_window(Op op, const Level& level) {
  for (const NamedAttribute& given : op.attributes()) {
    const Ints* list = given.value.get_if<Ints>();
    if (list != nullptr && *std::max_element(list->begin(), list->end()) > level.kernel) {
      return str("the ", given.name, " ", *list, " is past TOSA's limit of ", level.kernel);
    }
  }
  if (!is_convolution(op)) {
    return std::nullopt;
  }
  const Shape& weight = op.operand(1).shape();
  const Ints dilation = op.is(transpose_conv2d) ? Ints{1, 1} : op.attr<Ints>("dilation");
  for (std::size_t i = 0; i < dilation.size(); ++i) {
    const std::int64_t extent = weight[op.is(depthwise_conv2d) ? i : i + 1] * dilation[i];
    if (extent > level.kernel) {
      return str("a dilated kernel of ", extent, " is past TOSA's limit of ", level.kernel);
    }
  }
  return std::nullopt;
}

inline Objection object_to_fft(Op op, const Level& level) {
  for (const std::int64_t length : {op.operand(0).dim(1), op.operand(0).dim(2)}) {
    if (!is_fft_length(length)) {
      return str(op.name(), " takes lengths that are powers of two, not ", length);
    }
    if (length > level.kernel) {
      return str("a transform of length ", length, " is past TOSA's limit of ", level.kernel);
    }
  }
  return std::nullopt;
}

inline Objection object_to_lists(Op op, const Level& level) {
  const std::size_t longest = std::max(op.operand_count() - op.spec().fixed_operands, op.result_count());
  if (longest > level.list_length) {
    return str("a list of ", longest, " tensors is past TOSA's limit of ", level.list_length);
  }
  for (const Region region : op.regions()) {
    if (!region.captures().empty()) {
      return "TOSA's regions cannot use values from outside";
    }
    std::int64_t depth = 1;
    for (Op owner = op; owner; owner = owner.parent().owner()) {
      ++depth;
    }
    if (depth > level.nesting) {
      return str("regions are nested past TOSA's limit of ", level.nesting);
    }
  }
  return std::nullopt;
}

inline Objection object_to_variable(Op op) {
  if (!variable_dtypes.contains(op.operand(0).dtype())) {
    return str("a variable holds ", variable_dtypes, ", not ", op.operand(0).dtype());
  }
  return is_declarable(op) ? Objection() : "operand 'initial_value' must be constant";
}

/// TOSA asks of a custom op only that its tensors are legal, and not too many.
inline Objection object_to_custom(Op op, const Level& level) {
  const Objection objection = object_to_types(op, level);
  return objection ? objection : object_to_lists(op, level);
}

/// Why TOSA does not allow the op at that level, even with every extension.
[[gnu::noinline]] inline Objection object_to(Op op, const Level& level) {
  if (is_any(op, builtin::constant, builtin::argument, builtin::yield)) {
    return object_to_types(op, level);
  }
  if (op.name() == "tosa.custom") {
    return object_to_custom(op, level);
  }
  if (op.spec().dialect() != "tosa" || !op.spec().is_declared()) {
    return str(graft::detail::quote(op.name()), " is not a TOSA op");
  }
  if (Objection objection = object_to_types(op, level)) {
    return objection;
  }
  if (is_access(op)) {
    return object_to_variable(op);
  }
  if (op.spec().variadic) {
    return object_to_lists(op, level);
  }
  for (const auto check : {object_to_dtypes, object_to_constants}) {
    if (Objection objection = check(op)) {
      return objection;
    }
  }
  if (is_convolution(op) || is_any(op, avg_pool2d, max_pool2d)) {
    return object_to_window(op, level);
  }
  if (is_fft(op.spec())) {
    return object_to_fft(op, level);
  }
  if (op.is(resize)) {
    return object_to_resize(op, level);
  }
  return op.is(rescale) ? object_to_rescale(op) : std::nullopt;
}

}  // namespace detail

/// Why TOSA does not allow the op, or nothing if it does. It also judges constants, and the ops that stand
/// for a region's arguments and results. Nested ops must be asked about in turn.
inline std::optional<std::string> why_illegal(Op op) {
  if (op.is(rescale) && op.attr<Text>("rounding_mode") == "INEXACT_ROUND") {
    return "INEXACT_ROUND needs the extension inexactround";
  }
  return detail::object_to(op, {});
}

}  // namespace graft::tosa
