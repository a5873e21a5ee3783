// The constant elements of a TFLite file's tensors, however they are stored.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "graft/io/tflite/sparse.hpp"
#include "graft/io/tflite/tensors.hpp"
#include "graft/ir/budget.hpp"

namespace graft::detail::tflite {

/// The model's buffers. Tensors that share one share its copy too.
class Buffers {
 public:
  Buffers(const flat::File& file, std::vector<flat::Table> tables)
      : file_(&file), tables_(std::move(tables)) {}

  /// Dense, and at least a byte each. Nothing if the file holds no elements for the tensor.
  std::optional<Tensor> elements(const TensorEntry& tensor) {
    const Type type = tensor.allocated_type();
    if (tensor.sparsity() && type.is_static()) {
      return spread(tensor, type).with(type.quantization());
    }
    if (bytes(tensor.buffer()).empty() && type.size() != 0) {
      return std::nullopt;
    }
    return held(tensor, type, type.size()).reshaped(type.shape()).with(type.quantization());
  }

  /// Call it before making something as large of elements that many tensors may share.
  void spend_on_copy(const Tensor& elements) const { file_->spend(elements.bytes().size(), 0); }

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

  /// The first element of a byte has its lowest bits.
  static Tensor unpacked(std::string_view data, const TensorEntry::ElementType& element, std::int64_t count) {
    const auto bits = static_cast<std::size_t>(element.packed_bits);
    const unsigned sign = element.name.starts_with('u') ? 0 : 1U << (bits - 1);
    Tensor all = Tensor::uninitialized(Type(DType::i8, {count}));
    std::size_t position = 0;
    for (std::int8_t& number : all.mutable_data<std::int8_t>()) {
      const unsigned byte = static_cast<unsigned char>(data[position / 8]);
      number = static_cast<std::int8_t>((((byte >> (position % 8)) & ((1U << bits) - 1)) ^ sign) - sign);
      position += bits;
    }
    return all;
  }

  /// The `count` elements of a tensor's buffer, as a vector.
  Tensor held(const TensorEntry& tensor, const Type& type, std::int64_t count) {
    const std::size_t index = tensor.buffer();
    const std::string_view data = bytes(index);
    const TensorEntry::ElementType element = tensor.element();
    const std::int64_t bits = element.packed_bits != 0
                                  ? element.packed_bits
                                  : 8 * static_cast<std::int64_t>(byte_width(type.dtype()));
    require(count != dynamic && std::ssize(data) == ((count * bits) + 7) / 8, "tensor ", quote(tensor.name()),
            " is ", type, ", but its buffer has ", data.size(), " bytes");
    const std::tuple key(index, element.name, count);
    auto copy = copies_.find(key);
    if (copy == copies_.end()) {
      file_->spend(data.size(), data.empty() ? 0 : tables_[index].offset());
      const Tensor flat = element.packed_bits != 0 ? unpacked(data, element, count)
                                                   : Tensor::from_bytes(Type(type.dtype(), {count}),
                                                                        std::as_bytes(std::span(data)));
      copy = copies_.emplace(key, flat).first;
    }
    return copy->second;
  }

  /// A few bytes can stand for any number of zeros, so those beyond what pruning leaves out are counted.
  Tensor spread(const TensorEntry& tensor, const Type& type) {
    constexpr std::int64_t zeros_per_element = 64;
    const SparseLayout layout =
        about_tensor(tensor.name(), [&] { return SparseLayout(tensor.sparsity(), type.shape()); });
    const Tensor elements = held(tensor, type, layout.count());
    file_->spend(elements.bytes().size(), tensor.sparsity().offset());
    zeros_ += std::max<std::int64_t>(type.size() - (zeros_per_element * layout.count()), 0);
    if (zeros_ > limits::table_elements) {
      fail_past_limit(str("tensor ", quote(tensor.name()), " would take the zeros of sparse tensors"),
                      limits::table_elements, "table_elements");
    }
    return layout.spread(elements);
  }

  const flat::File* file_;
  std::vector<flat::Table> tables_;
  std::map<std::tuple<std::size_t, std::string_view, std::int64_t>, Tensor> copies_;
  std::int64_t zeros_ = 0;
};

}  // namespace graft::detail::tflite
