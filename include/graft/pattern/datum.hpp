// What a term of a rule stands for at run time, and how such things become operands and attributes.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/builder.hpp"

namespace graft::detail {

/// The C++ types that rules compute with.
template <class T>
concept DatumSource = sort_of<T> != Sort::any || std::same_as<T, Op>;

/// Whether a term of one sort can stand where another is expected. A constant's sort is `tensor`.
constexpr bool fits(Sort given, Sort expected) {
  if (given == expected || given == Sort::any || expected == Sort::any) {
    return true;
  }
  if (given == Sort::tensor) {
    return expected == Sort::value || expected == Sort::ints || expected <= Sort::real;
  }
  return given == Sort::integer && expected == Sort::real;
}

/// Nothing, a value, a list of values, or anything that an attribute can hold.
class Datum {
 public:
  Datum() = default;
  Datum(Value value) : value_(value) {}
  [[gnu::noinline]] Datum(Values values) : held_(Shared::of(std::move(values))) {}
  [[gnu::noinline]] Datum(Attribute attribute)
      : held_(Shared::of(std::move(attribute))), attribute_(&held_.as<Attribute>()) {}
  [[gnu::noinline]] Datum(Op op) : Datum(op.result_count() == 1 ? Datum(op.result()) : Datum(op.results())) {}
  Datum(bool truth) : truth_(truth) {}
  template <AttributeSource T>
  [[gnu::noinline]] Datum(T held) : Datum(Attribute(std::move(held))) {}

  /// Refers to an attribute of a matched op, which outlives the match.
  static Datum borrow(const Attribute& attribute) {
    Datum datum;
    datum.attribute_ = &attribute;
    return datum;
  }

  [[nodiscard]] bool empty() const { return !value_ && !truth_ && !held_ && attribute_ == nullptr; }
  /// False, or null, if it is something else.
  [[nodiscard]] Value value() const { return value_; }
  [[nodiscard]] const Values* values() const {
    return held_ && attribute_ == nullptr ? &held_.as<Values>() : nullptr;
  }

  [[nodiscard]] Sort sort() const {
    if (attribute_ != nullptr) {
      return attribute_->sort();
    }
    return truth_ ? Sort::boolean : (value_ ? Sort::value : (held_ ? Sort::values : Sort::any));
  }

  /// As an attribute of the wanted sort, where `fits` allows it.
  [[nodiscard, gnu::noinline]] Attribute attribute(Sort wanted = Sort::any) const {
    if (const Tensor* elements = tensor()) {
      require(wanted > Sort::real || elements->size() == 1, "expected ", wanted, ", but found ",
              elements->type());
      switch (wanted) {
        case Sort::boolean: return elements->at<bool>(0);
        case Sort::integer: return elements->at<std::int64_t>(0);
        case Sort::real: return elements->at<double>(0);
        case Sort::ints: return elements->ints();
        default: return *elements;
      }
    }
    if (truth_) {
      return *truth_;
    }
    if (wanted == Sort::ints && values() != nullptr && values()->empty()) {
      return Ints{};  // `each` over an empty list cannot tell which kind of list it makes.
    }
    if (attribute_ == nullptr) {
      decline("expected a constant, but found ", sort());
    }
    if (wanted == Sort::real && attribute_->sort() == Sort::integer) {
      return static_cast<double>(attribute_->get<std::int64_t>());
    }
    return *attribute_;
  }

  template <class T>
    requires DatumSource<T> || std::same_as<T, Datum>
  [[nodiscard, gnu::noinline]] T as() const {
    if constexpr (std::same_as<T, Datum>) {
      return *this;
    } else if constexpr (std::same_as<T, Value>) {
      require(static_cast<bool>(value_), "expected a value, but found ", sort());
      return value_;
    } else if constexpr (std::same_as<T, Op>) {
      return as<Value>().op();
    } else if constexpr (std::same_as<T, Values>) {
      return values() != nullptr ? *values() : Values{as<Value>()};
    } else if constexpr (std::same_as<T, bool>) {
      return truth_ ? *truth_ : attribute(Sort::boolean).get<bool>();
    } else {
      return attribute(sort_of<T>).template get<T>();
    }
  }

  /// The items of a list of values or of integers.
  [[nodiscard, gnu::noinline]] auto items() const {
    Table<Datum> out;
    if (values() != nullptr) {
      for (const Value item : *values()) {
        out.push_back(item);
      }
    } else if (value_ && value_.constant() == nullptr) {
      out.push_back(*this);  // The results of an op that happens to have one.
    } else {
      for (const std::int64_t item : as<Ints>()) {
        out.push_back(item);
      }
    }
    return out;
  }

  /// Whether it is an integer or a tensor of integers.
  [[nodiscard]] bool is_whole() const {
    const Tensor* elements = tensor();
    return elements != nullptr ? !dtypes::floats.contains(elements->dtype()) : sort() == Sort::integer;
  }

  /// Values are equal if they are the same value; a constant equals the numbers that it holds.
  [[gnu::noinline]] friend bool operator==(const Datum& left, const Datum& right) {
    if ((left.value_ && right.value_) || left.values() != nullptr || right.values() != nullptr) {
      return left.as<Values>() == right.as<Values>();
    }
    const bool left_is_plain = left.tensor() == nullptr && left.sort() != Sort::integer;
    const Sort common = left_is_plain || right.tensor() != nullptr ? left.sort() : right.sort();
    if (left.loses_fractions(common) || right.loses_fractions(common)) {
      return false;
    }
    return left.attribute(common) == right.attribute(common);
  }

 private:
  [[nodiscard]] const Tensor* tensor() const {
    return value_ ? value_.constant() : (attribute_ != nullptr ? attribute_->get_if<Tensor>() : nullptr);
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

  // Captures and the answers of guards, which are nearly all data, need no allocation.
  Value value_;
  std::optional<bool> truth_;
  Shared held_;  // `Values`, or what `attribute_` points to.
  const Attribute* attribute_ = nullptr;
};

/// `number` in every element of `type`. An integer type must hold it exactly.
[[gnu::noinline]] inline Tensor number_as_tensor(const Attribute& number, const Type& type) {
  if (number.sort() == Sort::boolean) {
    return Tensor::splat(type, number.get<bool>());
  }
  const bool whole = number.sort() == Sort::integer;
  const double wanted = whole ? static_cast<double>(number.get<std::int64_t>()) : number.get<double>();
  const Type scalar = type.with(Shape{});
  const Tensor element =
      whole ? Tensor::splat(scalar, number.get<std::int64_t>()) : Tensor::splat(scalar, wanted);
  if (!dtypes::floats.contains(type.dtype()) && element.at<double>(0) != wanted) {
    decline(number, " is not a value of ", type.dtype());
  }
  return element.repeated(type.shape());
}

/// Integers as i32 if they all fit, else as i64.
[[gnu::noinline]] inline Tensor ints_as_tensor(const Ints& ints) {
  const Tensor wide = Tensor::of<std::int64_t>({std::ssize(ints)}, ints);
  const Tensor narrow = wide.cast(DType::i32);
  return narrow.ints() == ints ? narrow : wide;
}

/// Gathers the arguments of one op, from a rule's right side or from a call on a builder.
class OpCall {
 public:
  [[gnu::noinline]] explicit OpCall(const OpSpec& spec) : spec_(&spec) {
    draft_.operands.reserve(spec.fixed_operands);
  }
  OpCall(const OpCall&) = delete;
  OpCall& operator=(const OpCall&) = delete;
  [[gnu::noinline]] ~OpCall() = default;

  /// A list is spliced in. Anything but a value becomes a constant.
  [[gnu::noinline]] void add_operand(const Datum& operand) {
    if (const Values* list = operand.values()) {
      for (const Value item : *list) {
        draft_.operands.push_back(item);
      }
      return;
    }
    const Value value = operand.value();
    if (!value) {
      literals_.push_back(operand);
    }
    draft_.operands.push_back(value);
  }

  [[gnu::noinline]] void set_attribute(std::string_view name, const Datum& value) {
    const AttributeSpec* declared = spec_->find_attribute(name);
    draft_.attributes.push_back({name, value.attribute(declared != nullptr ? declared->sort : Sort::any)});
  }

  /// Copies those of `source` that this op also declares.
  [[gnu::noinline]] void copy_attributes(Op source) {
    for (const NamedAttribute& attribute : source.attributes()) {
      if (spec_->find_attribute(attribute.name) != nullptr) {
        draft_.attributes.push_back({attribute.name, attribute.value});
      }
    }
  }

  void add_region(Region region) { draft_.regions.push_back(region); }

  /// A bare number takes the element type of the first operand that is not boolean, or else `fallback`.
  /// An integer only does so in an elementwise op: elsewhere it is an axis or a count, and an i32.
  [[gnu::noinline]] Op finish(Builder& builder, DType fallback = DType::f32) {
    try {
      const DType like = literals_.empty() ? fallback : first_numeric_dtype(fallback);
      std::size_t position = 0;
      for (const Datum& literal : literals_) {
        while (draft_.operands[position]) {
          ++position;
        }
        draft_.operands[position] = builder.constant(as_tensor(literal.attribute(), like));
      }
      return builder.build(*spec_, draft_);
    } catch (const Error& error) {
      throw Error(error.kind(), str(spec_->name, ": ", error.cause()), error.place());
    }
  }

 private:
  [[nodiscard]] DType first_numeric_dtype(DType fallback) const {
    for (const Value operand : draft_.operands) {
      if (operand && operand.dtype() != DType::boolean) {
        return operand.dtype();
      }
    }
    return fallback;
  }

  [[nodiscard]] Tensor as_tensor(const Attribute& literal, DType like) const {
    switch (literal.sort()) {
      case Sort::boolean: return number_as_tensor(literal, Type(DType::boolean, {}));
      case Sort::integer:
        return number_as_tensor(literal, Type(spec_->has(Trait::elementwise) ? like : DType::i32, {}));
      case Sort::real: return number_as_tensor(literal, Type(like, {}));
      case Sort::ints: return ints_as_tensor(literal.get<Ints>());
      default: return literal.get<Tensor>();
    }
  }

  const OpSpec* spec_;
  Draft draft_;
  Table<Datum> literals_;  // One for each operand that is still false.
};

}  // namespace graft::detail
