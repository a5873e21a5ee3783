// Turns what a rule or a call on a builder gives an op into its operands and attributes.
#pragma once

#include <utility>

#include "graft/pattern/datum.hpp"

namespace graft::detail {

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
  OpCall() = default;
  [[gnu::noinline]] explicit OpCall(const OpSpec& spec) { start(spec); }
  [[gnu::noinline]] OpCall(const OpCall&) = default;
  OpCall& operator=(const OpCall&) = delete;
  [[gnu::noinline]] ~OpCall() = default;

  /// Begins another op, in the memory of the last.
  void start(const OpSpec& spec) {
    spec_ = &spec;
    draft_.operands.clear();
    draft_.attributes.clear();
    draft_.regions.clear();
    literals_.clear();
  }

  /// A list is spliced in. Anything but a value becomes a constant.
  void add_operand(const Datum& operand) {
    if (const Value value = operand.value()) {
      draft_.operands.push_back(value);
    } else {
      add_other(operand);
    }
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

  /// A bare number takes the element type of the first operand that is not boolean, or else `model`'s.
  /// An integer only does so in an elementwise op: elsewhere it is an axis or a count, and an i32.
  [[gnu::noinline]] Op finish(Builder& builder, Value model = {}) {
    try {
      if (!literals_.empty()) {
        build_literals(builder, first_numeric_dtype(model ? model.dtype() : DType::f32));
      }
      return builder.build(*spec_, draft_);
    } catch (const Error& error) {
      fail_with_name(error);
    }
  }

 private:
  [[gnu::noinline]] void add_other(const Datum& operand) {
    if (const Values* list = operand.values()) {
      for (const Value item : *list) {
        draft_.operands.push_back(item);
      }
    } else {
      literals_.push_back(operand);
      draft_.operands.push_back(Value());
    }
  }

  [[gnu::noinline]] void build_literals(Builder& builder, DType like) {
    std::size_t position = 0;
    for (const Datum& literal : literals_) {
      while (draft_.operands[position]) {
        ++position;
      }
      draft_.operands[position] = builder.constant(as_tensor(literal.attribute(), like));
    }
  }

  [[noreturn, gnu::cold, gnu::noinline]] void fail_with_name(const Error& error) const {
    throw Error(error.kind(), str(spec_->name, ": ", error.cause()), error.place());
  }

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

  const OpSpec* spec_ = nullptr;
  Draft draft_;
  Table<Datum> literals_;  // One for each operand that is still false.
};

}  // namespace graft::detail
