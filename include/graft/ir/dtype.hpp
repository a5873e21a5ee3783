// Element types, and sets of them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "graft/ir/error.hpp"

namespace graft {

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  i32,
  i64,
  f16,
  f32,
  f64,
  index,      ///< The elements of a `!tosa.shape`, stored as i64.
  complex64,  ///< Two f32. Such elements are moved as any others, and have no C++ type here.
  i48,        ///< TOSA's sums of 16-bit products, stored as i64.
  opaque,     ///< Anything else (strings, resources). Carried through, never computed with.
};

/// The name that MLIR gives the type.
[[gnu::noinline]] inline std::string to_string(DType dtype) {
  constexpr std::array<std::string_view, 13> names{
      "i1", "i8", "ui8", "i16", "i32", "i64", "f16", "f32", "f64", "index", "complex<f32>", "i48", "opaque"};
  return std::string(names[static_cast<std::size_t>(dtype)]);
}

/// Bytes per element in memory; a boolean takes one.
constexpr std::size_t byte_width(DType dtype) {
  constexpr std::array<std::size_t, 13> widths{1, 1, 1, 2, 4, 8, 2, 4, 8, 8, 8, 8, 0};
  return widths[static_cast<std::size_t>(dtype)];
}

namespace detail {

/// Bytes per element in MLIR's and TOSA's files.
constexpr std::size_t packed_width(DType dtype) { return dtype == DType::i48 ? 6 : byte_width(dtype); }

/// The type that holds an element in memory.
constexpr DType held_as(DType dtype) {
  return dtype == DType::index || dtype == DType::i48 ? DType::i64 : dtype;
}

}  // namespace detail

/// A set of element types: `dtypes::floats | DType::i32`.
class DTypes {
 public:
  constexpr DTypes() = default;
  /// The set of one.
  constexpr DTypes(DType dtype) : bits_(1U << static_cast<unsigned>(dtype)) {}

  /// Whether `dtype` is a member.
  [[nodiscard]] constexpr bool contains(DType dtype) const { return (bits_ & DTypes(dtype).bits_) != 0; }

  /// In the order of `DType`.
  [[nodiscard]] std::vector<DType> members() const {
    std::vector<DType> found;
    for (unsigned rest = bits_; rest != 0; rest &= rest - 1) {
      found.push_back(static_cast<DType>(std::countr_zero(rest)));
    }
    return found;
  }

  /// The number of members.
  [[nodiscard]] constexpr int size() const { return std::popcount(bits_); }

  /// The member at `index`, which must be below `size()`.
  [[nodiscard]] constexpr DType operator[](std::int64_t index) const {
    unsigned rest = bits_;
    for (; index > 0; --index) {
      rest &= rest - 1;
    }
    return static_cast<DType>(std::countr_zero(rest));
  }

  /// The union.
  friend constexpr DTypes operator|(DTypes left, DTypes right);

  /// Such as "f16, f32 or f64".
  [[gnu::cold]] friend std::string to_string(std::same_as<DTypes> auto set) {
    std::string out;
    for (int i = 0; i < set.size(); ++i) {
      out += i == 0 ? "" : (i + 1 == set.size() ? " or " : ", ");
      out += to_string(set[i]);
    }
    return out;
  }

 private:
  unsigned bits_ = 0;
};

/// The union of sets or of single types.
constexpr DTypes operator|(DTypes left, DTypes right) {
  left.bits_ |= right.bits_;
  return left;
}
constexpr DTypes operator|(DType left, DType right) { return DTypes(left) | DTypes(right); }

/// The usual sets. None holds `index`, `complex64`, `i48` or `opaque`.
namespace dtypes {
inline constexpr DTypes floats = DType::f16 | DType::f32 | DType::f64;
inline constexpr DTypes signed_integers = DType::i8 | DType::i16 | DType::i32 | DType::i64;
inline constexpr DTypes integers = signed_integers | DType::u8;
inline constexpr DTypes indices = DType::i32 | DType::i64;
inline constexpr DTypes numbers = floats | integers;
inline constexpr DTypes all = numbers | DType::boolean;
}  // namespace dtypes

namespace detail {

/// Whether graft has few ops for the type, or none, so that a model which has it elsewhere is not at fault.
constexpr bool is_exotic(DType dtype) { return dtype == DType::opaque || dtype == DType::complex64; }

}  // namespace detail

/// An IEEE binary16 number. It only converts: arithmetic happens in `float`.
struct Half {
  std::uint16_t bits = 0;  ///< Sign, exponent and mantissa.

  Half() = default;

  /// Rounds to nearest, ties to even.
  [[gnu::noinline]] explicit Half(double value) : bits(std::signbit(value) ? 0x8000 : 0) {
    const double size = std::fabs(value);
    if (std::isnan(size)) {
      bits |= 0x7E00U;
    } else if (size >= 65520) {
      bits |= 0x7C00U;
    } else if (size != 0) {
      // A mantissa that rounds up to 2048 carries into the exponent by itself.
      const int exponent = std::max(std::ilogb(size), -14);
      const auto mantissa = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
      bits |= static_cast<std::uint16_t>(((exponent + 14) << 10) + mantissa);
    }
  }

  /// Exact.
  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const int mantissa = bits & 1023;
    float size = mantissa == 0 ? INFINITY : NAN;
    if (exponent != 31) {
      size =
          std::ldexp(static_cast<float>(mantissa + (exponent == 0 ? 0 : 1024)), std::max(exponent, 1) - 25);
    }
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

/// The C++ types that store elements.
template <class T>
concept Element =
    std::same_as<T, bool> || std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t> ||
    std::same_as<T, std::int16_t> || std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t> ||
    std::same_as<T, Half> || std::same_as<T, float> || std::same_as<T, double>;

/// The element type that `T` stores.
template <Element T>
inline constexpr DType dtype_for = [] {
  constexpr std::array is{
      std::same_as<T, bool>,         std::same_as<T, std::int8_t>,  std::same_as<T, std::uint8_t>,
      std::same_as<T, std::int16_t>, std::same_as<T, std::int32_t>, std::same_as<T, std::int64_t>,
      std::same_as<T, Half>,         std::same_as<T, float>,        std::same_as<T, double>};
  return static_cast<DType>(std::find(is.begin(), is.end(), true) - is.begin());
}();

/// Calls `visit(T{})` with the C++ type that stores `dtype`.
template <std::invocable<float> Visit>
decltype(auto) with_element_type(DType dtype, Visit&& visit) {
  switch (dtype) {
    case DType::boolean: return visit(bool{});
    case DType::i8: return visit(std::int8_t{});
    case DType::u8: return visit(std::uint8_t{});
    case DType::i16: return visit(std::int16_t{});
    case DType::i32: return visit(std::int32_t{});
    case DType::i64:
    case DType::i48:
    case DType::index: return visit(std::int64_t{});
    case DType::f16: return visit(Half{});
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::complex64:
    case DType::opaque: break;
  }
  decline("there is no arithmetic on ", dtype, " elements");
}

/// Converts as C++ does, but defined for every value: integers wrap, floats truncate and saturate at
/// the ends of i64 first, and NaN becomes 0.
template <Element To, Element From>
To convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (std::same_as<From, Half>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::same_as<To, Half>) {
    return Half(static_cast<double>(value));
  } else if constexpr (std::same_as<To, bool>) {
    return value != From{};
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    if (std::fabs(value) < From{0x1p63}) {
      return static_cast<To>(static_cast<std::int64_t>(value));
    }
    return std::isnan(value) ? To{} : static_cast<To>(value < 0 ? INT64_MIN : INT64_MAX);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace graft
