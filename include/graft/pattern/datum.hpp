// What a term of a rule stands for at run time.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/builder.hpp"

namespace graft::detail {

/// The C++ types that rules compute with.
template <class T>
concept DatumSource = sort_of<T> < Sort::type || std::same_as<T, Op>;

/// Whether a term of one sort can stand where another is expected. A constant's sort is `tensor`.
constexpr bool fits(Sort given, Sort expected) {
  if (given == expected || given == Sort::any || expected == Sort::any) {
    return true;
  }
  if (expected == Sort::type) {
    return fits(given, Sort::value);
  }
  if (given == Sort::tensor) {
    return expected == Sort::value || expected == Sort::ints || expected <= Sort::real;
  }
  return given == Sort::integer && expected == Sort::real;
}

/// A list of values. A run of an op's operands is only copied when it is wanted whole, since the matcher
/// tries a run of each length and drops nearly all.
class ValueList {
 public:
  explicit ValueList(Values items) : count_(items.size()), items_(std::move(items)) {}
  /// If `swapped`, the op's first two operands trade places.
  ValueList(Op op, std::size_t first, std::size_t count, bool swapped)
      : op_(op), first_(first), count_(count), swapped_(swapped) {}

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] Value operator[](std::size_t i) const {
    const std::size_t position = first_ + i;
    return op_ ? op_.operand(swapped_ && position < 2 ? 1 - position : position) : items_[i];
  }

  [[nodiscard, gnu::noinline]] const Values& whole() const {
    if (items_.size() != count_) {
      items_ = Values(count_);
      for (std::size_t i = 0; i < count_; ++i) {
        items_[i] = (*this)[i];
      }
    }
    return items_;
  }

 private:
  Op op_;
  std::size_t first_ = 0;
  std::size_t count_;
  bool swapped_ = false;
  mutable Values items_;
};

template <>
inline constexpr Sort sort_of<ValueList> = Sort::values;

/// A function that takes this for a value cannot depend on its shape, which `prove` needs to know.
struct ElementKind {
  DType dtype;
  bool is_quantized;
};

template <>
inline constexpr Sort sort_of<ElementKind> = Sort::type;

/// Nothing, a value, a list of values, or anything that an attribute can hold.
class Datum {
 public:
  Datum() = default;
  Datum(Value value) : cell_(value ? Cell(value) : Cell()) {}
  [[gnu::noinline]] Datum(Values values) : cell_(ValueList(std::move(values))) {}
  [[gnu::noinline]] explicit Datum(ValueList values) : cell_(std::move(values)) {}
  Datum(const Attribute& attribute) : cell_(attribute.cell_) {}
  Datum(Op op) : Datum(op.result_count() == 1 ? Datum(op.result()) : Datum(op.results())) {}
  template <AttributeSource T>
  Datum(T held) : cell_(std::move(held)) {}

  [[nodiscard]] Sort sort() const { return cell_.sort; }
  [[nodiscard]] bool empty() const { return sort() == Sort::any; }
  /// False, or null, if it is something else.
  [[nodiscard]] Value value() const {
    return sort() == Sort::value ? Value(cell_.plain.storage, cell_.id) : Value();
  }
  [[nodiscard]] const Values* values() const {
    return sort() == Sort::values ? &cell_.as<ValueList>().whole() : nullptr;
  }

  void clear() {
    cell_.sort = Sort::any;
    if (cell_.boxed) [[unlikely]] {
      cell_.boxed = {};
    }
  }
  /// For one that is empty or a value.
  void set(Value value) {
    cell_.sort = Sort::value;
    cell_.id = value.id();
    cell_.plain.storage = value.storage();
  }

  /// As an attribute of the wanted sort, where `fits` allows it.
  [[nodiscard, gnu::noinline]] Attribute attribute(Sort wanted = Sort::any) const {
    if (const Tensor* elements = tensor()) {
      require(wanted > Sort::real || elements->size() == 1, "expected ", wanted, ", but found ",
              elements->type());
      if ((wanted <= Sort::real || wanted == Sort::ints) && elements->type().is_quantized()) {
        decline("the stored integers of a quantised constant are not its numbers");
      }
      switch (wanted) {
        case Sort::boolean: return elements->at<bool>(0);
        case Sort::integer: return elements->at<std::int64_t>(0);
        case Sort::real: return elements->at<double>(0);
        case Sort::ints: return elements->ints();
        default: return *elements;
      }
    }
    if (wanted == Sort::ints && values() != nullptr && values()->empty()) {
      return Ints{};  // `each` over an empty list cannot tell which kind of list it makes.
    }
    if (sort() >= Sort::value) {
      decline("expected a constant, but found ", sort());
    }
    if (wanted == Sort::real && sort() == Sort::integer) {
      return static_cast<double>(cell_.plain.integer);
    }
    return Attribute(cell_);
  }

  template <class T>
    requires DatumSource<T> || std::same_as<T, Datum> || (sort_of<T> == Sort::type)
  [[nodiscard]] std::conditional_t<std::same_as<T, Datum> || std::same_as<T, Type>, const T&, T> as() const {
    if constexpr (std::same_as<T, Datum>) {
      return *this;
    } else if constexpr (std::same_as<T, Value>) {
      if (sort() != Sort::value) [[unlikely]] {
        fail_to_be_value();
      }
      return {cell_.plain.storage, cell_.id};
    } else if constexpr (std::same_as<T, Type>) {
      return as<Value>().type();
    } else if constexpr (std::same_as<T, ElementKind>) {
      return {as<Type>().dtype(), as<Type>().is_quantized()};
    } else if constexpr (std::same_as<T, Op>) {
      return as<Value>().op();
    } else if constexpr (std::is_scalar_v<T>) {
      if constexpr (std::same_as<T, double>) {
        if (sort() == Sort::integer) {
          return static_cast<double>(cell_.plain.integer);
        }
      }
      return sort() == sort_of<T> ? cell_.as<T>() : converted<T>();
    } else {
      return converted<T>();
    }
  }

  /// Of a list of values or of integers.
  [[nodiscard, gnu::noinline]] std::size_t length() const {
    if (sort() == Sort::values) {
      return cell_.as<ValueList>().size();
    }
    if (const Tensor* elements = tensor()) {
      return static_cast<std::size_t>(elements->size());
    }
    if (value()) {
      return 1;  // The results of an op that happens to have one.
    }
    return sort() == Sort::ints ? cell_.as<Ints>().size() : as<Ints>().size();
  }

  /// `index` must be below `length`.
  [[nodiscard, gnu::noinline]] Datum item(std::size_t index) const {
    if (sort() == Sort::values) {
      return cell_.as<ValueList>()[index];
    }
    if (const Tensor* elements = tensor()) {
      return elements->at<std::int64_t>(static_cast<std::int64_t>(index));
    }
    return value() ? *this : Datum(cell_.as<Ints>()[index]);
  }

  /// Whether it is an integer or a tensor of integers.
  [[nodiscard]] bool is_whole() const {
    const Tensor* elements = tensor();
    return elements != nullptr ? !dtypes::floats.contains(elements->dtype()) : sort() == Sort::integer;
  }

  /// Values are equal if they are the same value; a constant equals the numbers that it holds.
  friend bool operator==(const Datum& left, const Datum& right) {
    if (left.sort() != right.sort() || left.sort() == Sort::real || left.sort() == Sort::values) {
      return left.equals_converted(right);
    }
    return left.sort() == Sort::value ? left.value() == right.value() : left.cell_.holds_same(right.cell_);
  }

  /// For `==` in a guard, where two constants of one type and the same elements are equal too.
  [[nodiscard]] bool is_equivalent(const Datum& other) const {
    return *this == other ||
           (tensor() != nullptr && other.tensor() != nullptr && *tensor() == *other.tensor());
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void fail_to_be_value() const {
    fail("expected a value, but found ", sort());
  }

  template <DatumSource T>
  [[nodiscard, gnu::noinline]] T converted() const {
    if constexpr (std::same_as<T, Values>) {
      return values() != nullptr ? *values() : Values{as<Value>()};
    } else {
      return attribute(sort_of<T>).template get<T>();
    }
  }

  [[nodiscard, gnu::noinline]] bool equals_converted(const Datum& other) const {
    if (values() != nullptr || other.values() != nullptr) {
      return as<Values>() == other.as<Values>();
    }
    const bool is_plain = tensor() == nullptr && sort() != Sort::integer;
    const Sort common = is_plain || other.tensor() != nullptr ? sort() : other.sort();
    if (loses_fractions(common) || other.loses_fractions(common)) {
      return false;
    }
    const Attribute left = attribute(common);
    const Attribute right = other.attribute(common);
    const bool reals = left.sort() == Sort::real && right.sort() == Sort::real;
    return reals ? left.get<double>() == right.get<double>() : left == right;
  }

  [[nodiscard]] const Tensor* tensor() const {
    return sort() == Sort::value ? value().constant()
                                 : (sort() == Sort::tensor ? &cell_.as<Tensor>() : nullptr);
  }

  /// Whether it is a tensor that reading as integers would round.
  [[nodiscard, gnu::noinline]] bool loses_fractions(Sort wanted) const {
    if ((wanted != Sort::integer && wanted != Sort::ints) || tensor() == nullptr || is_whole()) {
      return false;
    }
    for (std::int64_t i = 0; i < (tensor()->is_splat() ? 1 : tensor()->size()); ++i) {
      if (tensor()->at<double>(i) != static_cast<double>(tensor()->at<std::int64_t>(i))) {
        return true;
      }
    }
    return false;
  }

  Cell cell_;
};

}  // namespace graft::detail
