// The types of a TFLite file's tensors.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/flatbuffer.hpp"
#include "graft/ir/tensor.hpp"

namespace graft::detail::tflite {

/// Stands for the scale 0 of a dead tensor or channel, which no type may have. It gives the same multipliers.
inline constexpr double dead_scale = std::numeric_limits<float>::min();

/// What `read` gives. Its errors name a tensor.
template <std::invocable Read>
auto about_tensor(std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error(error.kind(), str("tensor ", quote(name), ": ", error.cause()), error.place());
  }
}

/// An entry of a subgraph's list of tensors.
class TensorEntry {
 public:
  explicit TensorEntry(flat::Table table) : table_(table) {}

  [[nodiscard]] std::string_view name() const { return table_.string(name_slot); }
  [[nodiscard]] std::size_t buffer() const { return table_.scalar<std::uint32_t>(buffer_slot); }

  /// With the sizes that hold until an input is resized, and as a constant is once it is unpacked.
  [[nodiscard]] Type allocated_type() const { return type(sizes(shape_slot), true); }

  /// With the sizes that hold for any input. No sizes mean a scalar only in files that say so.
  [[nodiscard]] Type stated_type() const {
    const bool is_handle = is_resource() || element().name == "variant";
    return is_handle ? carried_type().without_shape() : unless_unranked(type(stated_sizes(), false));
  }

  /// The same for a tensor that holds only elements of constants, and so may be of a type narrower than a
  /// byte.
  [[nodiscard]] Type unpacked_type() const { return unless_unranked(type(stated_sizes(), true)); }

  /// The same without declining, for an op that graft only carries. An element type may be opaque.
  [[nodiscard]] Type carried_type() const {
    if (element().dtype == DType::opaque) {
      return unless_unranked(Type::of_opaque(std::string(element().in_mlir)).with(stated_sizes()));
    }
    const Type plain(element().dtype, stated_sizes());
    return unless_unranked(plain.with(details_kind() != 0 ? Quantization() : quantization(plain)));
  }

  [[nodiscard]] bool is_resource() const { return element().name == "resource"; }
  /// Whether it keeps its elements from call to call, for an operator to update in place.
  [[nodiscard]] bool is_variable() const { return table_.scalar<bool>(is_variable_slot); }

  /// Absent for a dense tensor.
  [[nodiscard]] flat::Table sparsity() const { return table_.table(sparsity_slot); }

  /// The numbers of the tensors with the scales and the zero points of blocks, and the size of a block.
  struct Blocks {
    std::int64_t scales;
    std::int64_t zero_points;
    std::int64_t size;
  };

  [[nodiscard]] std::optional<Blocks> blocks() const {
    if (details_kind() != blockwise) {
      return std::nullopt;
    }
    const flat::Table details = table_.table(quantization_slot).table(details_slot + 1);
    return Blocks{details.scalar<std::int32_t>(0), details.scalar<std::int32_t>(1),
                  details.scalar<std::int32_t>(2)};
  }

  struct ElementType {
    std::string_view name;
    DType dtype = DType::opaque;
    std::string_view in_mlir = "!graft.opaque";
    std::int64_t packed_bits = 0;  ///< Of an integer that shares its byte.
  };

  /// By its number in the file.
  static ElementType element(std::size_t code) {
    constexpr DType none = DType::opaque;
    static constexpr std::array<ElementType, 21> types{{{"float32", DType::f32},
                                                        {"float16", DType::f16},
                                                        {"int32", DType::i32},
                                                        {"uint8", DType::u8},
                                                        {"int64", DType::i64},
                                                        {"string", none, "!tf_type.string"},
                                                        {"bool", DType::boolean},
                                                        {"int16", DType::i16},
                                                        {"complex64", DType::complex64},
                                                        {"int8", DType::i8},
                                                        {"float64", DType::f64},
                                                        {"complex128", none, "complex<f64>"},
                                                        {"uint64", none, "ui64"},
                                                        {"resource", none, "!tf_type.resource"},
                                                        {"variant", none, "!tf_type.variant"},
                                                        {"uint32", none, "ui32"},
                                                        {"uint16", none, "ui16"},
                                                        {"int4", none, "i4", 4},
                                                        {"bfloat16", none, "bf16"},
                                                        {"int2", none, "i2", 2},
                                                        {"uint4", none, "ui4", 4}}};
    return code < types.size() ? types[code] : ElementType{};
  }

  [[nodiscard]] ElementType element() const { return element(table_.scalar<std::uint8_t>(type_slot)); }

 private:
  enum : std::uint8_t {
    shape_slot,
    type_slot,
    buffer_slot,
    name_slot,
    quantization_slot,
    is_variable_slot,
    sparsity_slot,
    signature_slot,
    has_rank_slot
  };
  enum : std::uint8_t { scale_slot = 2, zero_point_slot, details_slot, axis_slot = 6 };
  static constexpr std::uint8_t blockwise = 2;

  [[nodiscard]] Shape sizes(flat::Slot slot) const {
    return table_.numbers<std::int32_t, std::int64_t>(slot);
  }

  [[nodiscard]] Shape stated_sizes() const {
    Shape shape = sizes(signature_slot);
    return shape.empty() ? sizes(shape_slot) : shape;
  }

  [[nodiscard]] Type unless_unranked(const Type& found) const {
    return found.rank() == 0 && !table_.scalar<bool>(has_rank_slot) ? found.without_shape() : found;
  }

  /// 0 for scales and zero points, and else the number of another kind of quantisation.
  [[nodiscard]] std::uint8_t details_kind() const {
    return table_.table(quantization_slot).scalar<std::uint8_t>(details_slot);
  }

  [[nodiscard]] Type type(Shape shape, bool is_constant) const {
    return about_tensor(name(), [&] {
      if (!is_constant && table_.has(sparsity_slot)) {
        decline("only a constant may be sparse");
      }
      const DType dtype = is_constant && element().packed_bits != 0 ? DType::i8 : element().dtype;
      if (dtype == DType::opaque) {
        decline("the element type ",
                element().name.empty() ? str(table_.scalar<std::uint8_t>(type_slot)) : str(element().name),
                element().packed_bits != 0 ? " is only supported for constants" : " is not supported");
      }
      Type plain(dtype, std::move(shape));
      if (details_kind() == 0) {
        return plain.with(quantization(plain));
      }
      if (!is_constant || details_kind() != blockwise || dtype != DType::i8) {
        decline("custom quantisation is not supported, and blockwise only for signed weights");
      }
      return plain;
    });
  }

  /// Converters leave ranges on floats, and zero points or a scale of 0 on plain indices.
  [[nodiscard]] Quantization quantization(const Type& plain) const {
    const flat::Table parameters = table_.table(quantization_slot);
    if (!dtypes::integers.contains(plain.dtype())) {
      return {};
    }
    std::vector<double> scales = parameters.numbers<float, double>(scale_slot);
    if (scales.empty() || (scales.size() == 1 && scales[0] == 0 && dtypes::indices.contains(plain.dtype()))) {
      return {};
    }
    std::ranges::replace(scales, 0.0, dead_scale);
    Ints zero_points = parameters.numbers<std::int64_t>(zero_point_slot);
    if (zero_points.size() == 1) {
      zero_points = Ints(scales.size(), zero_points[0]);
    }
    require(zero_points.size() == scales.size(), "there are ", scales.size(), " scales, but ",
            zero_points.size(), " zero points");
    if (scales.size() == 1) {
      return {scales[0], zero_points[0]};
    }
    // Old converters give the bias of a depthwise convolution the axis of its filter.
    const std::int64_t axis = plain.rank() == 1 ? 0 : parameters.scalar<std::int32_t>(axis_slot);
    require(0 <= axis && axis < plain.rank() && plain.dim(axis) == std::ssize(scales), plain, " cannot have ",
            scales.size(), " scales along axis ", axis);
    return {std::move(scales), std::move(zero_points), axis};
  }

  flat::Table table_;
};

}  // namespace graft::detail::tflite
