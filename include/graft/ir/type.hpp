// Tensor types: static, partly dynamic or unranked; plain or quantised.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/dtype.hpp"
#include "graft/ir/error.hpp"
#include "graft/ir/limits.hpp"
#include "graft/ir/quantization.hpp"

namespace graft {

using Ints = std::vector<std::int64_t>;
using Shape = Ints;

/// The size of a dimension that is not known yet.
inline constexpr std::int64_t dynamic = -1;

/// The number of elements, or `dynamic`. Refuses negative sizes and shapes past the limits.
[[gnu::noinline]] inline std::int64_t element_count(const Shape& shape) {
  if (std::ssize(shape) > limits::rank) {
    fail(Error::Kind::limit, "rank ", shape.size(), " is past the limit of ", limits::rank);
  }
  std::int64_t count = 1;
  std::int64_t least = 1;
  for (const std::int64_t size : shape) {
    require(size >= dynamic, "shape ", shape, " has a negative size");
    least = std::min(least, size);
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(size, 1), &count) || count > limits::elements) {
      fail(Error::Kind::limit, "shape ", shape, " is past the limit of ", limits::elements, " elements");
    }
  }
  return least < 1 ? least : count;
}

/// An axis counted from the front. Negative axes count from the back.
inline std::size_t normalize_axis(std::int64_t axis, std::int64_t rank) {
  require(-rank <= axis && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

/// The shape that NumPy's broadcasting gives, if the two fit.
[[gnu::noinline]] inline std::optional<Shape> broadcast(const Shape& left, const Shape& right) {
  Shape out = left.size() >= right.size() ? left : right;
  const Shape& other = left.size() >= right.size() ? right : left;
  for (std::size_t i = 0; i < other.size(); ++i) {
    std::int64_t& size = out[out.size() - other.size() + i];
    if (size == 1 || (size == dynamic && other[i] != 1)) {
      size = other[i];
    } else if (other[i] != size && other[i] != 1 && other[i] != dynamic) {
      return std::nullopt;
    }
  }
  return out;
}

/// The type of a value. Graphs intern these.
class Type {
 public:
  [[gnu::noinline]] Type(DType dtype, Shape shape)
      : dtype_(dtype), size_(element_count(shape)), shape_(std::move(shape)) {}

  // Out of line, or every inference function would repeat them.
  [[gnu::noinline]] Type(const Type&) = default;
  [[gnu::noinline]] Type(Type&&) noexcept = default;
  [[gnu::noinline]] Type& operator=(const Type&) = default;
  [[gnu::noinline]] Type& operator=(Type&&) noexcept = default;
  [[gnu::noinline]] ~Type() = default;

  static Type unranked(DType dtype) { return {dtype, Form::unranked, {}}; }

  /// A tensor of an element type that graft only carries, spelt as in MLIR: `!tf_type.string`.
  static Type of_opaque(std::string element) { return {DType::opaque, Form::unranked, std::move(element)}; }

  /// A type that is no tensor, spelt as in MLIR.
  static Type foreign(std::string spelling) { return {DType::opaque, Form::foreign, std::move(spelling)}; }

  /// Of a quantised type, the integers that store it.
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Quantization& quantization() const { return quantization_; }
  [[nodiscard]] bool is_quantized() const { return !quantization_.empty(); }
  [[nodiscard]] bool is_tensor() const { return form_ != Form::foreign; }
  [[nodiscard]] bool is_ranked() const { return form_ == Form::ranked; }
  [[nodiscard]] bool is_static() const { return size_ != dynamic; }

  /// The number of elements, or `dynamic`.
  [[nodiscard]] std::int64_t size() const { return size_; }

  /// The sizes, of which some may be `dynamic`. Declines if the type is unranked.
  [[nodiscard]] const Shape& shape() const {
    if (!is_ranked()) {
      decline_unranked();
    }
    return shape_;
  }
  [[nodiscard]] std::int64_t rank() const { return std::ssize(shape()); }
  [[nodiscard]] std::int64_t dim(std::int64_t axis) const { return shape_[normalize_axis(axis, rank())]; }

  /// The element type as MLIR spells it.
  [[nodiscard, gnu::noinline]] std::string element() const {
    if (is_quantized()) {
      return str("!quant.uniform<", dtype_ == DType::u8 ? "u8" : str(dtype_), ':', quantization_, '>');
    }
    return spelling_.empty() ? graft::to_string(dtype_) : spelling_;
  }

  /// The same elements in another shape.
  [[nodiscard, gnu::noinline]] Type with(Shape shape) const {
    Type type(dtype_, std::move(shape));
    type.spelling_ = spelling_;
    type.quantization_ = quantization_;
    return type;
  }

  /// The same stored elements under another quantisation, or none. A template, so that `with({2, 3})` is a
  /// shape.
  [[nodiscard, gnu::noinline]] Type with(std::same_as<Quantization> auto quantization) const {
    Type type = *this;
    type.quantization_ = std::move(quantization);
    if (type.is_quantized()) {
      type.check_quantization();
    }
    return type;
  }

  /// The same shape with other elements, which are not quantised.
  [[nodiscard, gnu::noinline]] Type with(DType dtype) const {
    return is_ranked() ? Type(dtype, shape_) : unranked(dtype);
  }

  /// The same elements, with nothing known of the shape.
  [[nodiscard]] Type without_shape() const {
    Type type(dtype_, is_tensor() ? Form::unranked : form_, spelling_);
    type.quantization_ = quantization_;
    return type;
  }

  [[nodiscard]] std::size_t hash() const {
    auto hash =
        (static_cast<std::size_t>(dtype_) * 4) + static_cast<std::size_t>(form_) + quantization_.hash();
    for (const std::int64_t size : shape_) {
      hash = (hash * 0x100000001B3U) ^ static_cast<std::size_t>(size);
    }
    return spelling_.empty() ? hash : hash ^ std::hash<std::string>{}(spelling_);
  }

  friend bool operator==(const Type&, const Type&) = default;

  /// As in MLIR: `tensor<?x3xf32>`.
  [[gnu::noinline]] friend std::string to_string(const Type& type) {
    if (!type.is_tensor()) {
      return type.spelling_;
    }
    if (type.dtype_ == DType::index && type.shape_.size() == 1) {
      return str("!tosa.shape<", type.size_, ">");
    }
    std::string out = type.is_ranked() ? "tensor<" : "tensor<*x";
    for (const std::int64_t size : type.shape_) {
      out += size == dynamic ? str("?x") : str(size, "x");
    }
    return str(out, type.element(), ">");
  }

  /// All that two descriptions of one value say together, or nothing if they contradict each other.
  [[gnu::noinline]] friend std::optional<Type> merge(const Type& left, const Type& right) {
    if (left.dtype_ != right.dtype_ || left.spelling_ != right.spelling_ ||
        left.quantization_ != right.quantization_) {
      return std::nullopt;
    }
    if (!left.is_ranked() || !right.is_ranked()) {
      return left.is_ranked() ? left : right;
    }
    if (left.rank() != right.rank()) {
      return std::nullopt;
    }
    Shape shape = left.shape_;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == dynamic) {
        shape[i] = right.shape_[i];
      } else if (right.shape_[i] != dynamic && right.shape_[i] != shape[i]) {
        return std::nullopt;
      }
    }
    return left.with(std::move(shape));
  }

 private:
  enum class Form : std::uint8_t { ranked, unranked, foreign };

  [[gnu::noinline]] Type(DType dtype, Form form, std::string spelling)
      : dtype_(dtype), form_(form), size_(dynamic), spelling_(std::move(spelling)) {}

  [[noreturn, gnu::cold]] void decline_unranked() const { decline("the rank of ", *this, " is not known"); }

  [[gnu::cold]] void check_quantization() const {
    require(dtypes::integers.contains(dtype_), dtype_, " cannot be quantised");
    for (const std::int64_t zero_point : quantization_.zero_points()) {
      require(holds(dtype_, zero_point), "the zero point ", zero_point, " is not a value of ", dtype_);
    }
    if (quantization_.is_per_channel() && is_ranked()) {
      const std::int64_t channels = dim(quantization_.axis());
      require(channels == dynamic || channels == std::ssize(quantization_.scales()), "there are ",
              quantization_.scales().size(), " scales for ", channels, " channels");
    }
  }

  static bool holds(DType integers, std::int64_t number) {
    const std::int64_t signs = number >> ((8 * byte_width(integers)) - 1);
    return signs == 0 || signs == (integers == DType::u8 ? 1 : -1);
  }

  DType dtype_;
  Form form_ = Form::ranked;
  std::int64_t size_;
  Shape shape_;
  std::string spelling_;
  Quantization quantization_;
};

using Types = std::vector<Type>;

}  // namespace graft
