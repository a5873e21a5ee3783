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
    Shape shape = sizes(signature_slot);
    const Type found = type(shape.empty() ? sizes(shape_slot) : std::move(shape));
    return found.rank() == 0 && !table_.scalar<bool>(has_rank_slot) ? found.without_shape() : found;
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

  [[nodiscard]] Type type(Shape shape) const {
    try {
      if (table_.scalar<bool>(is_variable_slot)) {
        decline("variables are not supported");
      }
      if (table_.has(sparsity_slot)) {
        decline("sparse tensors are not supported");
      }
      const Type plain(dtype(), std::move(shape));
      return plain.with(quantization(plain));
    } catch (const Error& error) {
      throw Error(error.kind(), str("tensor ", quote(name()), ": ", error.cause()), error.place());
    }
  }

  [[nodiscard]] DType dtype() const {
    constexpr DType none = DType::opaque;
    constexpr std::array<std::pair<std::string_view, DType>, 19> types{{{"float32", DType::f32},
                                                                        {"float16", DType::f16},
                                                                        {"int32", DType::i32},
                                                                        {"uint8", DType::u8},
                                                                        {"int64", DType::i64},
                                                                        {"string", none},
                                                                        {"bool", DType::boolean},
                                                                        {"int16", DType::i16},
                                                                        {"complex64", none},
                                                                        {"int8", DType::i8},
                                                                        {"float64", DType::f64},
                                                                        {"complex128", none},
                                                                        {"uint64", none},
                                                                        {"resource", none},
                                                                        {"variant", none},
                                                                        {"uint32", none},
                                                                        {"uint16", none},
                                                                        {"int4", none},
                                                                        {"bfloat16", none}}};
    const std::size_t code = table_.scalar<std::uint8_t>(type_slot);
    if (code >= types.size() || types[code].second == none) {
      decline("the element type ", code < types.size() ? str(types[code].first) : str(code),
              " is not supported");
    }
    return types[code].second;
  }

  /// Converters leave ranges on floats, and zero points or a scale of 0 on plain integers.
  [[nodiscard]] Quantization quantization(const Type& plain) const {
    const flat::Table parameters = table_.table(quantization_slot);
    if (parameters.scalar<std::uint8_t>(details_slot) != 0) {
      decline("custom and blockwise quantisation are not supported");
    }
    if (!dtypes::integers.contains(plain.dtype())) {
      return {};
    }
    std::vector<double> scales = parameters.numbers<float, double>(scale_slot);
    if (scales.empty() || (scales.size() == 1 && scales[0] == 0)) {
      return {};
    }
    if (plain.dtype() == DType::i16 || plain.dtype() == DType::i64) {
      decline("int16 quantisation is not supported; quantise the model to int8");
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
