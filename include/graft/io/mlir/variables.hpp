// Parses `tosa.variable`, which stands in the module, and hands each declaration to the ops that name it.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graft/io/mlir/attributes.hpp"
#include "graft/ir/builder.hpp"

namespace graft::detail::mlir {

class Variables {
 public:
  Variables(Source& in, AttributeParser& attributes) : in_(in), attributes_(attributes) {}

  /// Reads a declaration in either form, if one is next. Without an initial value, TOSA promises nothing of
  /// a read before the first write, so zeros serve.
  bool declaration() {
    const std::size_t offset = in_.offset();
    const bool is_custom = in_.accept("tosa.variable");
    if (!is_custom && !in_.accept("\"tosa.variable\"")) {
      return false;
    }
    auto [name, initial] = is_custom ? custom_form() : generic_form();
    if (missed_.contains(name) || !initial_values_.emplace(name, std::move(initial)).second) {
      in_.error(offset, str("variable ", quote(name), " is declared twice, or after its use"));
    }
    return true;
  }

  /// The initial value of the variable that a `tosa.variable_read` or `variable_write` names. Null for any
  /// other op, or if it is not declared.
  const Tensor* initial_value(std::string_view op, const Entries& attributes) {
    if (op != "tosa.variable_read" && op != "tosa.variable_write") {
      return nullptr;
    }
    const std::string name = find_text(attributes, "name");
    const auto found = initial_values_.find(name);
    if (found == initial_values_.end()) {
      missed_.insert(name);
      return nullptr;
    }
    return &found->second;
  }

 private:
  using Declaration = std::pair<std::string, Tensor>;

  static Tensor zeros(const Type& type) {
    if (!type.is_static() || !dtypes::all.contains(type.dtype())) {
      decline("a variable of ", type, " is not supported");
    }
    return Tensor::splat(type, 0);
  }

  static Tensor elements(const Parsed& parsed) {
    const auto* initial = parsed.get_if<Tensor>();
    if (initial == nullptr) {
      decline("the initial value of the variable is no tensor that graft can hold");
    }
    return *initial;
  }

  /// `@name = dense<...> : type`, or `@name : type`.
  Declaration custom_form() {
    std::string name = in_.unquote(in_.expect_named('@', "the name of a variable"));
    if (in_.accept("=")) {
      return {std::move(name), elements(*attributes_.attribute())};
    }
    in_.expect(":");
    return {std::move(name), zeros(parse_type(in_))};
  }

  Declaration generic_form() {
    Entries entries;
    in_.expect("(");
    in_.expect(")");
    if (in_.accept("<")) {
      attributes_.dictionary(entries);
      in_.expect(">");
    }
    attributes_.dictionary(entries);
    in_.expect(":");
    parse_function_type(in_);
    std::string name = find_text(entries, find_entry(entries, "name") != nullptr ? "name" : "sym_name");
    const Parsed* dtype = find_entry(entries, "type");
    const Parsed* shape = find_entry(entries, "var_shape");
    require(!name.empty() && dtype != nullptr && shape != nullptr,
            "a variable needs 'sym_name', 'type' and 'var_shape'");
    const Tensor sizes = elements(*shape);
    require(sizes.size() <= limits::rank, "a shape cannot be as long as ", sizes.type());
    const DType* element = dtype->get_if<DType>();
    const Tensor blank = zeros(Type(element == nullptr ? DType::opaque : *element, sizes.ints()));
    const Parsed* given = find_entry(entries, "initial_value");
    Tensor initial = given == nullptr ? blank : elements(*given);
    require(initial.type() == blank.type(), "the variable is ", blank.type(), ", but its initial value is ",
            initial.type());
    return {std::move(name), std::move(initial)};
  }

  Source& in_;
  AttributeParser& attributes_;
  std::unordered_map<std::string, Tensor> initial_values_;
  std::unordered_set<std::string> missed_;
};

}  // namespace graft::detail::mlir
