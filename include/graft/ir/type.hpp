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

/// A list of integers, such as strides or axes.
using Ints = std::vector<std::int64_t>;
/// The size of each axis, outermost first.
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

/// The type of a value. It never changes, so copies share it.
class Type {
 public:
  /// A ranked tensor. Sizes may be `dynamic`.
  [[gnu::noinline]] Type(DType dtype, Shape shape) : Type(Facts{dtype, Form::ranked, std::move(shape)}) {}

  /// A tensor of which only the element type is known.
  [[gnu::noinline]] static Type unranked(DType dtype) { return Type(Facts{dtype, Form::unranked}); }

  /// A tensor of an element type that graft only carries, spelt as in MLIR: `!tf_type.string`.
  static Type of_opaque(std::string element) {
    return Type(Facts{DType::opaque, Form::unranked, {}, std::move(element)});
  }

  /// A type that is no tensor, spelt as in MLIR.
  static Type foreign(std::string spelling) {
    return Type(Facts{DType::opaque, Form::foreign, {}, std::move(spelling)});
  }

  /// Of a quantised type, the integers that store it.
  [[nodiscard]] DType dtype() const { return facts().dtype; }
  /// Empty unless it is quantised.
  [[nodiscard]] const Quantization& quantization() const { return facts().quantization; }
  [[nodiscard]] bool is_quantized() const { return !quantization().empty(); }
  /// Each of these three implies the one before.
  [[nodiscard]] bool is_tensor() const { return facts().form != Form::foreign; }
  [[nodiscard]] bool is_ranked() const { return facts().form == Form::ranked; }
  [[nodiscard]] bool is_static() const { return size() != dynamic; }

  /// The number of elements, or `dynamic`.
  [[nodiscard]] std::int64_t size() const { return facts().size; }

  /// The sizes, of which some may be `dynamic`. Declines if the type is unranked.
  [[nodiscard]] const Shape& shape() const {
    if (!is_ranked()) {
      decline_unranked();
    }
    return facts().shape;
  }
  [[nodiscard]] std::int64_t rank() const { return std::ssize(shape()); }
  /// A negative axis counts from the back.
  [[nodiscard]] std::int64_t dim(std::int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }

  /// The element type as MLIR spells it.
  [[nodiscard, gnu::noinline]] std::string element() const {
    if (is_quantized()) {
      return str("!quant.uniform<", dtype() == DType::u8 ? "u8" : str(dtype()), ':', quantization(), '>');
    }
    return facts().spelling.empty() ? graft::to_string(dtype()) : facts().spelling;
  }

  /// The same elements in another shape.
  [[nodiscard, gnu::noinline]] Type with(Shape sizes) const {
    return Type(Facts{dtype(), Form::ranked, std::move(sizes), facts().spelling, quantization()});
  }

  /// The same stored elements under another quantisation, or none. A template, so that `with({2, 3})` is a
  /// shape.
  [[nodiscard, gnu::noinline]] Type with(const std::same_as<Quantization> auto& other) const {
    if (other.empty() && !is_quantized()) {
      return *this;
    }
    Type type(Facts{dtype(), facts().form, facts().shape, facts().spelling, other});
    if (type.is_quantized()) {
      type.check_quantization();
    }
    return type;
  }

  /// The same shape with other elements, which are not quantised.
  [[nodiscard, gnu::noinline]] Type with(DType elements) const {
    return is_ranked() ? Type(elements, shape()) : unranked(elements);
  }

  /// The same elements, with nothing known of the shape.
  [[nodiscard, gnu::noinline]] Type without_shape() const {
    return is_ranked() ? Type(Facts{dtype(), Form::unranked, {}, facts().spelling, quantization()}) : *this;
  }

  /// Equal types have equal hashes.
  [[nodiscard]] std::size_t hash() const { return facts().hash; }

  friend bool operator==(const Type& left, const Type& right) {
    return left.facts_ == right.facts_ || (left.hash() == right.hash() && left.equals(right));
  }

  /// As in MLIR: `tensor<?x3xf32>`.
  [[gnu::noinline]] friend std::string to_string(const Type& type) {
    const Facts& facts = type.facts();
    if (!type.is_tensor()) {
      return facts.spelling;
    }
    if (facts.dtype == DType::index && facts.shape.size() == 1) {
      return str("!tosa.shape<", facts.size, ">");
    }
    std::string out = type.is_ranked() ? "tensor<" : "tensor<*x";
    for (const std::int64_t size : facts.shape) {
      out += size == dynamic ? str("?x") : str(size, "x");
    }
    return str(out, type.element(), ">");
  }

  /// All that two descriptions of one value say together, or nothing if they contradict each other.
  [[gnu::noinline]] friend std::optional<Type> merge(const Type& left, const Type& right) {
    if (left == right) {
      return left;
    }
    if (!left.has_elements_of(right)) {
      return std::nullopt;
    }
    if (!left.is_ranked() || !right.is_ranked()) {
      return left.is_ranked() ? left : right;
    }
    if (left.rank() != right.rank()) {
      return std::nullopt;
    }
    Shape shape = left.shape();
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const std::int64_t other = right.facts().shape[i];
      if (shape[i] == dynamic) {
        shape[i] = other;
      } else if (other != dynamic && other != shape[i]) {
        return std::nullopt;
      }
    }
    return left.with(std::move(shape));
  }

 private:
  enum class Form : std::uint8_t { ranked, unranked, foreign };

  struct Facts {
    DType dtype;
    Form form;
    Shape shape{};
    std::string spelling{};
    Quantization quantization{};
    std::int64_t size = dynamic;
    std::size_t hash = 0;
  };

  [[gnu::noinline]] explicit Type(Facts&& given) {
    given.size = given.form == Form::ranked ? element_count(given.shape) : dynamic;
    given.hash = detail::hash_name(given.spelling) + (static_cast<std::size_t>(given.dtype) * 4) +
                 static_cast<std::size_t>(given.form) + given.quantization.hash();
    for (const std::int64_t size : given.shape) {
      given.hash = detail::mix(given.hash, static_cast<std::size_t>(size));
    }
    facts_ = detail::Shared::of(std::move(given));
  }

  [[nodiscard]] const Facts& facts() const { return facts_.as<Facts>(); }

  [[nodiscard]] bool has_elements_of(const Type& other) const {
    return dtype() == other.dtype() && facts().spelling == other.facts().spelling &&
           quantization() == other.quantization();
  }

  [[nodiscard, gnu::noinline]] bool equals(const Type& other) const {
    return has_elements_of(other) && facts().form == other.facts().form &&
           facts().shape == other.facts().shape;
  }

  [[noreturn, gnu::cold]] void decline_unranked() const { decline("the rank of ", *this, " is not known"); }

  [[gnu::cold]] void check_quantization() const {
    require(dtypes::integers.contains(dtype()), dtype(), " cannot be quantised");
    for (const std::int64_t zero_point : quantization().zero_points()) {
      require(holds(dtype(), zero_point), "the zero point ", zero_point, " is not a value of ", dtype());
    }
    if (quantization().is_per_channel() && is_ranked()) {
      const std::int64_t channels = dim(quantization().axis());
      require(channels == dynamic || channels == std::ssize(quantization().scales()), "there are ",
              quantization().scales().size(), " scales for ", channels, " channels");
    }
  }

  static bool holds(DType integers, std::int64_t number) {
    const std::int64_t signs = number >> ((8 * byte_width(integers)) - 1);
    return signs == 0 || signs == (integers == DType::u8 ? 1 : -1);
  }

  detail::Shared facts_;
};

/// Those of an op's results, in order.
using Types = std::vector<Type>;

}  // namespace graft
