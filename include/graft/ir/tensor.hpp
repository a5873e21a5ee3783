// Tensors: a static type and shared, row-major bytes.
#pragma once

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "graft/ir/containers.hpp"
#include "graft/ir/type.hpp"

namespace graft {

/// Copies share their bytes, so a tensor is filled once, by whoever allocated it, and then only read.
/// A splat stores one element for all.
class Tensor {
 public:
  // Out of line, or every rule and kernel would repeat them.
  [[gnu::noinline]] Tensor(const Tensor&) = default;
  [[gnu::noinline]] Tensor(Tensor&&) noexcept = default;
  [[gnu::noinline]] Tensor& operator=(const Tensor&) = default;
  [[gnu::noinline]] Tensor& operator=(Tensor&&) noexcept = default;
  [[gnu::noinline]] ~Tensor() = default;

  /// A tensor to be filled through `mutable_data` or `mutable_bytes`.
  [[gnu::noinline]] static Tensor uninitialized(Type type) {
    const std::size_t count = byte_count(type);
    return {std::move(type), allocate(count), false};
  }

  /// A tensor over bytes that `bytes` keeps alive. They must be aligned for the element type.
  static Tensor view(Type type, std::shared_ptr<std::byte> bytes) {
    return {std::move(type), std::move(bytes), false};
  }

  /// Copies little-endian elements. Any non-zero byte is a true boolean.
  [[gnu::noinline]] static Tensor from_bytes(Type type, std::span<const std::byte> bytes) {
    require(bytes.size() == byte_count(type), type, " needs ", byte_count(type), " bytes, but has ",
            bytes.size());
    Tensor out = uninitialized(std::move(type));
    if (out.dtype() == DType::boolean) {
      std::transform(bytes.begin(), bytes.end(), out.bytes_.get(),
                     [](std::byte b) { return std::byte{b != std::byte{}}; });
    } else {
      std::copy(bytes.begin(), bytes.end(), out.bytes_.get());
    }
    return out;
  }

  /// `Tensor::of<float>({2, 2}, {1, 2, 3, 4})`.
  template <Element T>
  [[gnu::noinline]] static Tensor of(Shape shape, const std::vector<T>& elements) {
    Tensor out = uninitialized(Type(dtype_for<T>, std::move(shape)));
    require(std::ssize(elements) == out.size(), out.type(), " cannot hold ", elements.size(), " elements");
    std::copy(elements.begin(), elements.end(), out.mutable_data<T>().begin());
    return out;
  }

  /// A tensor whose elements all equal `value`, converted to the type.
  template <Element T>
  [[gnu::noinline]] static Tensor splat(const Type& type, T value) {
    if (type.dtype() == DType::complex64) {
      return splat(type.with(DType::f32), value).as_complex();
    }
    Tensor out(type, allocate(byte_width(type.dtype())), true);
    with_element_type(type.dtype(), [&]<Element To>(To) { convert_run<To, T>(&value, out.bytes_.get(), 1); });
    return out;
  }

  /// Its static type, and parts of that. A negative axis counts from the back.
  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] DType dtype() const { return type().dtype(); }
  [[nodiscard]] const Shape& shape() const { return type().shape(); }
  [[nodiscard]] std::int64_t rank() const { return type().rank(); }
  [[nodiscard]] std::int64_t dim(std::int64_t axis) const { return type().dim(axis); }
  [[nodiscard]] std::int64_t size() const { return type().size(); }

  /// Whether one element is stored for several. See `is_uniform` for whether all are equal.
  [[nodiscard]] bool is_splat() const { return splat_; }

  /// The stored bytes: one element's if this is a splat.
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {bytes_.get(), stored() * byte_width(dtype())};
  }
  [[nodiscard]] std::span<std::byte> mutable_bytes() { return {bytes_.get(), bytes().size()}; }

  /// The stored elements: one if this is a splat. `T` must be the type that stores them.
  template <Element T>
  [[nodiscard]] std::span<const T> data() const {
    require(detail::held_as(dtype()) == dtype_for<T>, type(), " does not hold ", dtype_for<T>);
    return {reinterpret_cast<const T*>(bytes_.get()), stored()};
  }
  template <Element T>
  [[nodiscard]] std::span<T> mutable_data() {
    return {reinterpret_cast<T*>(bytes_.get()), data<T>().size()};
  }

  /// The element at a row-major position, converted to `T`.
  template <Element T>
  [[nodiscard, gnu::noinline]] T at(std::int64_t position) const {
    require(0 <= position && position < size(), type(), " has no element ", position);
    const std::int64_t index = splat_ ? 0 : position;
    return dtypes::floats.contains(dtype()) ? convert<T>(widened<double>(index))
                                            : convert<T>(widened<std::int64_t>(index));
  }

  /// Every element, converted to `T`.
  template <Element T>
  [[nodiscard, gnu::noinline]] std::vector<T> to_vector() const {
    const Tensor converted = cast(dtype_for<T>).dense();
    const std::span<const T> elements = converted.data<T>();
    return {elements.begin(), elements.end()};
  }
  /// Every element as an integer.
  [[nodiscard]] Ints ints() const { return to_vector<std::int64_t>(); }

  /// The same bytes in another shape of the same size.
  [[nodiscard, gnu::noinline]] Tensor reshaped(Shape shape) const {
    Type target = type().with(std::move(shape));
    require(target.size() == size(), "cannot reshape ", type(), " to ", target);
    return {std::move(target), bytes_, splat_};
  }

  /// The same bytes under another quantisation, or none.
  [[nodiscard, gnu::noinline]] Tensor with(const Quantization& quantization) const {
    return {type().with(quantization), bytes_, splat_};
  }

  /// A splat of the first element.
  [[nodiscard, gnu::noinline]] Tensor repeated(Shape shape) const {
    require(size() > 0, "an empty tensor has no element to repeat");
    return {type().with(std::move(shape)), bytes_, true};
  }

  /// The same elements, each stored.
  [[nodiscard, gnu::noinline]] Tensor dense() const {
    if (!splat_) {
      return *this;
    }
    Tensor out = uninitialized(type());
    const std::span<std::byte> target = out.mutable_bytes();
    std::memcpy(target.data(), bytes_.get(), byte_width(dtype()));
    for (std::size_t done = byte_width(dtype()); done < target.size(); done *= 2) {
      std::memcpy(target.data() + done, target.data(), std::min(done, target.size() - done));
    }
    return out;
  }

  /// The elements as another type, converted as by `convert`. Complex ones cannot become any other.
  [[nodiscard, gnu::noinline]] Tensor cast(DType target) const {
    if (target == dtype()) {
      return *this;
    }
    if (target == DType::complex64) {
      return cast(DType::f32).as_complex();
    }
    Tensor out(type().with(target), allocate(byte_count(Type(target, {static_cast<std::int64_t>(stored())}))),
               splat_);
    // Going through the widest type of the kind is exact, and needs 18 loops instead of 81.
    if (dtypes::floats.contains(dtype())) {
      convert_through<double>(out);
    } else {
      convert_through<std::int64_t>(out);
    }
    return out;
  }

  /// Whether there are elements and all have the same bits.
  [[nodiscard]] bool is_uniform() const {
    const std::size_t width = byte_width(dtype());
    return size() > 0 && std::memcmp(bytes_.get(), bytes_.get() + width, bytes().size() - width) == 0;
  }

  /// Equal types and equal bits, however they are stored.
  [[gnu::noinline]] friend bool operator==(const Tensor& left, const Tensor& right) {
    if (left.type() != right.type() ||
        (left.splat_ != right.splat_ && !(left.is_uniform() && right.is_uniform()))) {
      return false;
    }
    const std::size_t count = std::min(left.bytes().size(), right.bytes().size());
    return left.bytes_ == right.bytes_ || std::memcmp(left.bytes_.get(), right.bytes_.get(), count) == 0;
  }

 private:
  [[gnu::noinline]] Tensor(Type type, std::shared_ptr<std::byte> bytes, bool splat)
      : type_(std::move(type)), bytes_(std::move(bytes)), splat_(splat && size() > 1) {
    require(size() != dynamic, "a tensor cannot have the type ", this->type());
  }

  [[gnu::noinline]] static std::size_t byte_count(const Type& type) {
    require(type.is_static() && type.dtype() != DType::opaque, "a tensor cannot have the type ", type);
    const std::int64_t count = type.size() * static_cast<std::int64_t>(byte_width(type.dtype()));
    if (count > limits::tensor_bytes) {
      fail(Error::Kind::limit, type, " is past the limit of ", limits::tensor_bytes, " bytes for a tensor");
    }
    return static_cast<std::size_t>(count);
  }

  [[gnu::noinline]] static std::shared_ptr<std::byte> allocate(std::size_t count) {
    return {static_cast<std::byte*>(::operator new(count)),
            [](std::byte* bytes) { ::operator delete(bytes); }};
  }

  [[nodiscard]] std::size_t stored() const { return splat_ ? 1 : static_cast<std::size_t>(size()); }

  /// Gives each f32 an imaginary part of zero.
  [[nodiscard, gnu::cold]] Tensor as_complex() const {
    const Type held(DType::complex64, {static_cast<std::int64_t>(stored())});
    Tensor out(type().with(DType::complex64), allocate(byte_count(held)), splat_);
    auto* next = reinterpret_cast<float*>(out.bytes_.get());
    for (const float real : data<float>()) {
      *next++ = real;
      *next++ = 0;
    }
    return out;
  }

  template <Element To, Element From>
  static void convert_run(const void* from, void* to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      static_cast<To*>(to)[i] = convert<To>(static_cast<const From*>(from)[i]);
    }
  }

  template <Element Wide>
  [[nodiscard]] auto widener() const {
    return with_element_type(dtype(), []<Element From>(From) { return &convert_run<Wide, From>; });
  }

  template <Element Wide>
  [[nodiscard]] Wide widened(std::int64_t index) const {
    Wide element{};
    widener<Wide>()(bytes_.get() + (static_cast<std::size_t>(index) * byte_width(dtype())), &element, 1);
    return element;
  }

  template <Element Wide>
  void convert_through(Tensor& out) const {
    const auto widen = widener<Wide>();
    const auto narrow = with_element_type(out.dtype(), []<Element To>(To) { return &convert_run<To, Wide>; });
    Wide block[256];
    for (std::size_t start = 0; start < stored(); start += std::size(block)) {
      const std::size_t count = std::min(std::size(block), stored() - start);
      widen(bytes_.get() + (start * byte_width(dtype())), block, count);
      narrow(block, out.bytes_.get() + (start * byte_width(out.dtype())), count);
    }
  }

  Type type_;
  std::shared_ptr<std::byte> bytes_;
  bool splat_;
};

/// The inputs or the results of a run or a kernel.
using Tensors = std::vector<Tensor>;

namespace detail {

/// The real and the imaginary part of one element of a complex tensor.
[[gnu::cold]] inline Tensor parts_at(const Tensor& tensor, std::int64_t position) {
  const std::size_t width = byte_width(DType::complex64);
  const std::size_t offset = tensor.is_splat() ? 0 : static_cast<std::size_t>(position) * width;
  return Tensor::from_bytes(Type(DType::f32, {2}), tensor.bytes().subspan(offset, width));
}

/// From little-endian elements of `packed_width` bytes each.
inline Tensor unpacked(Type type, std::span<const std::byte> bytes) {
  if (type.dtype() != DType::i48) {
    return Tensor::from_bytes(std::move(type), bytes);
  }
  constexpr std::size_t width = packed_width(DType::i48);
  const std::size_t needed = static_cast<std::size_t>(type.size()) * width;
  require(bytes.size() == needed, type, " needs ", needed, " bytes, but has ", bytes.size());
  Tensor out = Tensor::uninitialized(std::move(type));
  for (std::int64_t& element : out.mutable_data<std::int64_t>()) {
    element = 0;
    std::memcpy(&element, bytes.data(), width);
    element = (element << 16) >> 16;
    bytes = bytes.subspan(width);
  }
  return out;
}

[[gnu::cold]] inline std::string element_text(const Tensor& tensor, std::int64_t position) {
  if (tensor.dtype() == DType::complex64) {
    const Tensor parts = parts_at(tensor, position);
    return str('(', parts.at<float>(0), ", ", parts.at<float>(1), ')');
  }
  if (tensor.dtype() == DType::f64) {
    return str(tensor.at<double>(position));
  }
  return dtypes::floats.contains(tensor.dtype()) ? str(tensor.at<float>(position))
                                                 : str(tensor.at<std::int64_t>(position));
}

}  // namespace detail

/// The type and the first few elements, for messages: `tensor<2xf32> [1, nan]`.
[[gnu::cold]] inline std::string to_string(const Tensor& tensor) {
  constexpr std::int64_t shown = 24;
  std::string out = str(tensor.type(), " [");
  for (std::int64_t i = 0; i < std::min(tensor.size(), shown); ++i) {
    out += i == 0 ? "" : ", ";
    out += detail::element_text(tensor, i);
  }
  out += tensor.size() > shown ? ", ...]" : "]";
  return out;
}

}  // namespace graft
