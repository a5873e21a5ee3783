// Turns a parsed op into a constant, a declared op or an opaque op of the graph.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/dialect/resources.hpp"
#include "graft/io/hints.hpp"
#include "graft/io/implied.hpp"
#include "graft/io/mlir/attributes.hpp"
#include "graft/io/tfl_operands.hpp"
#include "graft/io/tosa/custom.hpp"
#include "graft/ir/builder.hpp"

namespace graft::detail::mlir {

/// An op as it was written, whichever form it had.
struct Statement {
  std::string name;
  Values operands;
  Entries attributes;
  std::vector<Region> regions;
  FunctionType type;
};

class Importer {
 public:
  Importer(Source& in, const Dialect& dialect) : in_(in), dialect_(dialect) {}

  /// An op that says more than its declaration can hold stays opaque, so that nothing is lost in silence.
  Op create(Builder& builder, const Statement& op) {
    if (const Op made = constant(builder, op)) {
      return made;
    }
    if (const Op made = declared(builder, op)) {
      return made;
    }
    Attributes attributes;
    for (const Entry& entry : op.attributes) {
      attributes.push_back({entry.name, carried(op, *entry.parsed)});
    }
    if (op.name == CustomCall::op && op.regions.empty()) {
      if (const std::optional<CustomCall> call = CustomCall::from(attributes)) {
        return create_custom(builder, dialect_, *call, op.operands, op.type.results);
      }
    }
    return builder.create_opaque(op.name, op.operands, op.type.results, std::move(attributes), op.regions);
  }

 private:
  static bool is_harmless(const Entry& entry) {
    const Parsed& parsed = *entry.parsed;
    if (parsed.is_type || is_hint(entry.name)) {
      return true;
    }
    const Text* text = parsed.get_if<Text>();
    return parsed.value && is_neutral_setting(str(
                               entry.name, '=', text != nullptr ? str('"', *text, '"') : str(*parsed.value)));
  }

  static bool is_harmless(const OpSpec& spec, const Entry& entry) {
    if (spec.name == "quantfork.stats" && entry.name.starts_with("axis")) {
      return true;  // Activations have one scale, so ranges by channel are of no use.
    }
    return spec.dialect() == custom_dialect ? is_bookkeeping(spec, entry.name, entry.parsed->is_type)
                                            : is_harmless(entry);
  }

  static bool any_opaque(std::span<const Type> types, bool but_handles = false) {
    return std::any_of(types.begin(), types.end(), [&](const Type& type) {
      return type.dtype() == DType::opaque && !(but_handles && resources::is_handle(type));
    });
  }

  /// The kernels and rules of these dialects would take stored integers for the numbers that they stand for.
  static bool misreads_quantization(const OpSpec& spec, const Statement& op) {
    const auto any_quantized = [](const Types& types) {
      return std::any_of(types.begin(), types.end(), [](const Type& type) { return type.is_quantized(); });
    };
    return (is_tf(spec.name) || is_tosa(spec.name)) &&
           (any_quantized(op.type.inputs) || any_quantized(op.type.results));
  }

  static bool comes_from_opaque_op(Value value) {
    const Op op = value.op();
    return !op.spec().is_declared() && !op.is(builtin::constant) && !op.is(builtin::argument);
  }

  static Op constant(Builder& builder, const Statement& op) {
    if (op.name != "tosa.const" && op.name != "tosa.const_shape" && op.name != "tf.Const" &&
        op.name != "arith.constant" && op.name != "tfl.pseudo_const" && op.name != "tfl.pseudo_qconst") {
      return {};
    }
    require(op.operands.empty() && op.regions.empty() && op.type.results.size() == 1,
            "a constant has one result, and no operands or regions");
    const Parsed* given = nullptr;
    for (const Entry& entry : op.attributes) {
      if (given == nullptr && (entry.name == "value" || entry.name == "values")) {
        given = entry.parsed.get();
      } else if (!is_harmless(entry)) {
        return {};
      }
    }
    require(given != nullptr, "the constant has no value");
    const auto* elements = given->get_if<Tensor>();
    if (elements == nullptr || any_opaque(op.type.results)) {
      return {};
    }
    const Type& stated = op.type.results[0];
    // TensorFlow writes the bytes of a quantised u8 as i8.
    const bool is_unsigned =
        stated.is_quantized() && stated.dtype() == DType::u8 && elements->dtype() == DType::i8;
    const Tensor stored = is_unsigned ? elements->cast(DType::u8) : elements->with(Quantization());
    require(merge(stated.with(Quantization()), stored.type()).has_value(), "the result is said to be ",
            stated, ", but the value is ", elements->type());
    return builder.constant(stored.with(stated.quantization())).op();
  }

  /// TFLite's branches and loops mean the same as TensorFlow's, as long as the condition is a scalar.
  [[nodiscard]] const OpSpec* spec_of(const Statement& op) const {
    const auto starts_with_scalar = [](const Values& values) {
      return !values.empty() && values[0].type() == Type(DType::boolean, {});
    };
    if (op.name == "tfl.if" && starts_with_scalar(op.operands)) {
      return dialect_.find("tf.IfRegion");
    }
    if (op.name == "tfl.while" && !op.regions.empty() && starts_with_scalar(op.regions[0].results())) {
      return dialect_.find("tf.WhileRegion");
    }
    const OpSpec* custom =
        is_tf(op.name) ? find_custom(dialect_, op.name.substr(op.name.find('.') + 1)) : nullptr;
    return custom != nullptr ? custom : dialect_.find(op.name);
  }

  /// Whether the last operand is of the type `none`, which TFLite gives a bias that is left out.
  static bool lacks_bias(const OpSpec& spec, const Statement& op) {
    return has_bias(spec) && op.operands.size() == spec.operands.names.size() &&
           op.type.inputs.back() == Type::foreign("none");
  }

  /// TensorFlow writes a recurrent layer without results for its states, and does not say which are
  /// variables.
  static bool updates_in_place(const OpSpec& spec, const Statement& op) {
    return !op.type.results.empty() && op.type.results.size() <= state_count(spec);
  }

  Op declared(Builder& builder, const Statement& op) {
    const OpSpec* spec = spec_of(op);
    if (spec == nullptr || updates_in_place(*spec, op)) {
      return {};
    }
    const auto ends_as_usual = [&](Region region) {
      return region.yield().location().op == usual_terminator(op.name);
    };
    const std::ptrdiff_t absent = lacks_bias(*spec, op) ? 1 : 0;
    const bool hands_on = is_tf(spec->name) && spec->regions != 0;
    if (any_opaque({op.type.inputs.begin(), op.type.inputs.end() - absent}, hands_on) ||
        any_opaque(op.type.results, hands_on) ||
        (op.name.starts_with("tosa.variable") &&
         op.operands.size() < spec->fixed_operands) ||  // It is not declared.
        misreads_quantization(*spec, op) ||
        !std::all_of(op.regions.begin(), op.regions.end(), ends_as_usual)) {
      return {};
    }
    Attributes attributes = implied_attributes(*spec, op.type.results);
    for (const Entry& entry : op.attributes) {
      const AttributeSpec* wanted = spec->find_attribute(entry.name);
      if (wanted != nullptr && wanted->sort == Sort::verbatim) {
        attributes.push_back({entry.name, verbatim(in_, *entry.parsed)});
      } else if (const std::optional<Tensor> reals = listed_reals(wanted, *entry.parsed)) {
        attributes.push_back({entry.name, *reals});
      } else if (wanted != nullptr && entry.parsed->value) {
        attributes.push_back({entry.name, as_sort(*entry.parsed->value, wanted->sort)});
      } else if (wanted != nullptr || !is_harmless(*spec, entry)) {
        return {};
      }
    }
    Values operands(op.operands.begin(), op.operands.end() - absent);
    Value zeros;
    try {
      zeros = supply_bias(builder, *spec, operands);
      regularize_operands({builder, dialect_}, *spec, operands);
      return builder.create(*spec, operands, std::move(attributes), op.regions, &op.type.results);
    } catch (const Error& error) {
      if (zeros) {
        zeros.op().erase();
      }
      // The result types of an opaque op may be another reader's guesses.
      const bool guessed = std::any_of(op.operands.begin(), op.operands.end(), comes_from_opaque_op);
      if (error.kind() == Error::Kind::unsupported || (error.kind() == Error::Kind::invalid && guessed)) {
        return {};
      }
      throw;
    }
  }

  /// TensorFlow writes a list of floats where an op here has a vector.
  static std::optional<Tensor> listed_reals(const AttributeSpec* wanted, const Parsed& list) {
    if (wanted == nullptr || wanted->sort != Sort::tensor || list.entries.empty()) {
      return std::nullopt;
    }
    std::vector<double> reals;
    for (const Entry& item : list.entries) {
      const auto* real = item.parsed->get_if<double>();
      if (real == nullptr || !item.name.empty()) {
        return std::nullopt;
      }
      reals.push_back(*real);
    }
    return Tensor::of({std::ssize(reals)}, reals).cast(DType::f32);
  }

  /// Bridges the spellings that differ only in form. The builder reports any other mismatch.
  static Attribute as_sort(const Attribute& value, Sort wanted) {
    if (wanted == Sort::real && value.sort() == Sort::integer) {
      return static_cast<double>(value.get<std::int64_t>());
    }
    const auto* tensor = value.get_if<Tensor>();
    if (wanted == Sort::ints && tensor != nullptr && tensor->rank() == 1 &&
        dtypes::integers.contains(tensor->dtype()) && tensor->size() <= limits::results) {
      return tensor->ints();
    }
    return value;
  }

  /// An opaque op's attribute gets a type only if it would be printed back as the same attribute.
  Attribute carried(const Statement& op, const Parsed& parsed) {
    if (parsed.value && parsed.is_usual) {
      const Sort sort = parsed.value->sort();
      if (!is_tosa(op.name) || parsed.is_untyped ||
          (sort != Sort::integer && sort != Sort::real && sort != Sort::ints)) {
        return *parsed.value;
      }
    }
    return verbatim(in_, parsed);
  }

  Source& in_;
  const Dialect& dialect_;
};

}  // namespace graft::detail::mlir
