// The types and the constant elements of a TFLite file's tensors.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/flatbuffer.hpp"
#include "graft/ir/tensor.hpp"

namespace graft::detail::tflite {

/// An entry of a subgraph's list of tensors.
class TensorEntry {
 public:
  explicit TensorEntry(flat::Table table) : table_(table) {}

  [[nodiscard]] std::string_view name() const { return table_.string(name_slot); }
  [[nodiscard]] std::size_t buffer() const { return table_.scalar<std::uint32_t>(buffer_slot); }

  /// With the sizes that hold until an input is resized.
  [[nodiscard]] Type allocated_type() const { return type(sizes(shape_slot)); }

  /// With the sizes that hold for any input. No sizes mean a scalar only in files that say so.
  [[nodiscard]] Type stated_type() const {
    return is_resource() ? carried_type().without_shape() : unless_unranked(type(stated_sizes()));
  }

  /// The same without declining, for an op that graft only carries. An element type may be opaque.
  [[nodiscard]] Type carried_type() const {
    if (element().dtype == DType::opaque) {
      return unless_unranked(Type::of_opaque(std::string(element().in_mlir)).with(stated_sizes()));
    }
    const Type plain(element().dtype, stated_sizes());
    return unless_unranked(
        plain.with(has_custom_quantization() || has_dead_channel() ? Quantization() : quantization(plain)));
  }

  [[nodiscard]] bool is_resource() const { return element().name == "resource"; }
  /// Whether it keeps its elements from call to call, for an operator to update in place.
  [[nodiscard]] bool is_variable() const { return table_.scalar<bool>(is_variable_slot); }

  struct ElementType {
    std::string_view name;
    DType dtype = DType::opaque;
    std::string_view in_mlir = "!graft.opaque";
  };

  /// By its number in the file.
  static ElementType element(std::size_t code) {
    constexpr DType none = DType::opaque;
    static constexpr std::array<ElementType, 19> types{{{"float32", DType::f32},
                                                        {"float16", DType::f16},
                                                        {"int32", DType::i32},
                                                        {"uint8", DType::u8},
                                                        {"int64", DType::i64},
                                                        {"string", none, "!tf_type.string"},
                                                        {"bool", DType::boolean},
                                                        {"int16", DType::i16},
                                                        {"complex64", none, "complex<f32>"},
                                                        {"int8", DType::i8},
                                                        {"float64", DType::f64},
                                                        {"complex128", none, "complex<f64>"},
                                                        {"uint64", none, "ui64"},
                                                        {"resource", none, "!tf_type.resource"},
                                                        {"variant", none, "!tf_type.variant"},
                                                        {"uint32", none, "ui32"},
                                                        {"uint16", none, "ui16"},
                                                        {"int4", none, "i4"},
                                                        {"bfloat16", none, "bf16"}}};
    return code < types.size() ? types[code] : ElementType{};
  }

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

  [[nodiscard]] bool has_custom_quantization() const {
    return table_.table(quantization_slot).scalar<std::uint8_t>(details_slot) != 0;
  }

  [[nodiscard]] bool has_dead_channel() const {
    const std::vector<float> scales = table_.table(quantization_slot).numbers<float>(scale_slot);
    return scales.size() > 1 && std::find(scales.begin(), scales.end(), 0.0F) != scales.end();
  }

  [[nodiscard]] Type type(Shape shape) const {
    try {
      if (table_.has(sparsity_slot)) {
        decline("sparse tensors are not supported");
      }
      if (element().dtype == DType::opaque) {
        decline("the element type ",
                element().name.empty() ? str(table_.scalar<std::uint8_t>(type_slot)) : str(element().name),
                " is not supported");
      }
      if (has_custom_quantization()) {
        decline("custom and blockwise quantisation are not supported");
      }
      if (has_dead_channel()) {
        decline("a channel has a scale of 0, which is not supported");
      }
      const Type plain(element().dtype, std::move(shape));
      return plain.with(quantization(plain));
    } catch (const Error& error) {
      throw Error(error.kind(), str("tensor ", quote(name()), ": ", error.cause()), error.place());
    }
  }

  [[nodiscard]] ElementType element() const { return element(table_.scalar<std::uint8_t>(type_slot)); }

  /// Converters leave ranges on floats, and zero points or a scale of 0 on plain integers.
  [[nodiscard]] Quantization quantization(const Type& plain) const {
    const flat::Table parameters = table_.table(quantization_slot);
    if (!dtypes::integers.contains(plain.dtype())) {
      return {};
    }
    std::vector<double> scales = parameters.numbers<float, double>(scale_slot);
    if (scales.empty() || (scales.size() == 1 && scales[0] == 0)) {
      return {};
    }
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

/// The model's buffers. Tensors that share one share its copy too.
class Buffers {
 public:
  Buffers(const flat::File& file, std::vector<flat::Table> tables)
      : file_(&file), tables_(std::move(tables)) {}

  /// Nothing if the file holds no elements for the tensor.
  std::optional<Tensor> elements(const TensorEntry& tensor) {
    const Type type = tensor.allocated_type();
    const std::size_t index = tensor.buffer();
    const std::string_view data = bytes(index);
    if (data.empty() && type.size() != 0) {
      return std::nullopt;
    }
    require(
        type.is_static() && data.size() == static_cast<std::size_t>(type.size()) * byte_width(type.dtype()),
        "tensor ", quote(tensor.name()), " is ", type, ", but its buffer has ", data.size(), " bytes");
    auto copy = copies_.find({index, type.dtype()});
    if (copy == copies_.end()) {
      file_->spend(data.size(), data.empty() ? 0 : tables_[index].offset());
      const Tensor flat =
          Tensor::from_bytes(Type(type.dtype(), {type.size()}), std::as_bytes(std::span(data)));
      copy = copies_.emplace(std::pair(index, type.dtype()), flat).first;
    }
    return copy->second.reshaped(type.shape()).with(type.quantization());
  }

  /// The bytes of a tensor whose type graft lacks, as they are.
  [[nodiscard]] Tensor raw(const TensorEntry& tensor) const {
    const std::string_view data = bytes(tensor.buffer());
    file_->spend(data.size(), data.empty() ? 0 : tables_[tensor.buffer()].offset());
    return Tensor::from_bytes(Type(DType::u8, {std::ssize(data)}), std::as_bytes(std::span(data)));
  }

 private:
  enum : std::uint8_t { data_slot, offset_slot, size_slot };

  /// Buffer 0 stands for none. A model past 2 GiB keeps its data after the flatbuffer, at offsets above 1.
  [[nodiscard]] std::string_view bytes(std::size_t index) const {
    if (index == 0) {
      return "";
    }
    require(index < tables_.size(), "there is no buffer ", index);
    const flat::Table& buffer = tables_[index];
    const auto offset = buffer.scalar<std::uint64_t>(offset_slot);
    if (offset <= 1) {
      return buffer.bytes(data_slot);
    }
    const auto size = buffer.scalar<std::uint64_t>(size_slot);
    const std::string_view all = file_->bytes();
    if (offset > all.size() || size > all.size() - offset) {
      throw Error(Error::Kind::invalid, str("the data of buffer ", index, " ends after the file"),
                  buffer.place());
    }
    return all.substr(offset, size);
  }

  const flat::File* file_;
  std::vector<flat::Table> tables_;
  std::map<std::pair<std::size_t, DType>, Tensor> copies_;
};

}  // namespace graft::detail::tflite
