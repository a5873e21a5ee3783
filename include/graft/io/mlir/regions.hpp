// Parses regions and their ops: the generic form, and the custom forms of func, arith.constant, TOSA and
// TFLite.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/mlir/importer.hpp"
#include "graft/io/mlir/variables.hpp"

namespace graft::detail::mlir {

/// An argument of a region, as it was written.
struct Parameter {
  Token value;
  Type type;
  std::string name;
};
using Parameters = std::vector<Parameter>;

class RegionParser {
 public:
  RegionParser(Source& in, AttributeParser& attributes, Variables& variables, const Dialect& dialect)
      : in_(in), attributes_(attributes), variables_(variables), importer_(in, dialect) {}

  /// From after the opening brace: the arguments that a label gives, or else `given`.
  Parameters label(Parameters given = {}) {
    if (!in_.peek().is_named('^')) {
      return given;
    }
    Parameters parameters;
    in_.take();
    if (in_.accept("(")) {
      in_.list_until(")", [&] {
        const Token value = in_.expect_named('%', "an argument");
        in_.expect(":");
        parameters.push_back({value, parse_type(in_), attributes_.location()});
      });
    }
    in_.expect(":");
    return parameters;
  }

  /// From after the label through the closing brace. Returns the stated types of the results.
  Types block(Builder& builder, const Parameters& parameters) {
    const Nesting level(depth_, in_);
    const std::size_t outer_names = names_.size();
    const std::size_t outer_values = values_.size();
    for (const Parameter& parameter : parameters) {
      builder.locate({.node = parameter.name, .op = "input"});
      bind(parameter.value, 1);
      values_.push_back({builder.argument(parameter.type), parameter.type});
    }
    Types results;
    while (!in_.at("}")) {
      results = statement(builder);
    }
    if (!builder.region().yield()) {
      builder.locate(place(no_terminator));
      builder.set_results({});
    }
    in_.take();
    for (; names_.size() > outer_names; names_.pop_back()) {
      bindings_[names_.back()].in_scope = false;
    }
    erase_unused_placeholders(outer_values);
    values_.erase(values_.begin() + static_cast<std::ptrdiff_t>(outer_values), values_.end());
    return results;
  }

 private:
  /// Inference may know more of a value than the text does, but its uses must repeat what the text said.
  struct Stated {
    Value value;
    Type type;
  };
  struct Binding {
    std::string_view name;
    std::size_t first = 0;
    std::size_t count = 0;
    bool in_scope = false;
  };
  struct Operand {
    std::size_t offset;
    std::size_t index;
  };
  using Operands = std::vector<Operand>;

  /// Of the values from `first` on, those that only stood for biases which are now zeros.
  void erase_unused_placeholders(std::size_t first) {
    for (std::size_t i = first; i < values_.size(); ++i) {
      const Op op = values_[i].value.op();
      if (op.name() == "tfl.no_value" && op.result_count() == 1 && !op.result().is_used()) {
        op.erase();
      }
    }
  }

  /// The row of `bindings_` for a name. It is made on first sight, and serves every later scope too.
  Id row_of(std::string_view name) {
    const std::size_t hash = std::hash<std::string_view>{}(name);
    Id row = by_name_.find(hash, [&](Id other) { return bindings_[other].name == name; });
    if (row == no_id) {
      row = Storage::next_id(bindings_);
      bindings_.push_back({name});
      by_name_.add(hash, row);
    }
    return row;
  }

  /// Names the next `count` values, after `skipped` others.
  void bind(const Token& name, std::size_t count, std::size_t skipped = 0) {
    names_.push_back(row_of(name.text));
    Binding& binding = bindings_[names_.back()];
    if (binding.in_scope) {
      in_.error(name.offset, str("value ", quote(name.text), " is defined twice"));
    }
    binding = {name.text, values_.size() + skipped, count, true};
  }

  /// The line and column of the next token. Lines are counted once, as the parser passes them.
  Location place(std::string_view op = {}) {
    const std::string_view before = in_.text().substr(0, in_.offset());
    for (std::size_t end = 0; (end = before.find('\n', counted_)) != std::string_view::npos; ++line_) {
      counted_ = line_start_ = end + 1;
    }
    counted_ = before.size();
    return {{}, op, line_, static_cast<std::uint32_t>(before.size() - line_start_ + 1)};
  }

  /// Returns the stated types of the operands if the op ends its region.
  Types statement(Builder& builder) {
    if (in_.peek().is_named('^')) {
      in_.error(in_.offset(), "a region may have only one block", Error::Kind::unsupported);
    }
    const std::vector<std::pair<Token, std::size_t>> names = result_names();
    const std::size_t offset = in_.offset();
    Location location = place();
    Statement op;
    resolve(in_.at(Token::Kind::string) ? generic_form(builder, op) : custom_form(builder, op), op, offset);
    const std::string node = attributes_.location();
    location.node = node;
    std::size_t named = 0;
    for (const auto& [name, count] : names) {
      bind(name, count, std::exchange(named, named + count));
    }
    if (!names.empty() && named != op.type.results.size()) {
      in_.error(offset, str("the op has ", op.type.results.size(), " results, but names ", named));
    }
    if (in_.at("}") && op.type.results.empty() && op.attributes.empty() && op.regions.empty()) {
      location.op = builder.opaque_spec(op.name).name;
      builder.locate(location);
      builder.set_results(op.operands);
      return std::move(op.type.inputs);
    }
    if (op.name == "func.return" || op.name == "tosa.yield" || op.name == "tf.Yield") {
      in_.expected(str("'}' after a plain ", op.name));
    }
    builder.locate(location);
    const Op made = create(builder, op, offset);
    for (std::size_t i = 0; i < named; ++i) {
      values_.push_back({made.result(i), std::move(op.type.results[i])});
    }
    return {};
  }

  Op create(Builder& builder, Statement& op, std::size_t offset) {
    try {
      if (const Tensor* initial = variables_.initial_value(op.name, op.attributes)) {
        op.operands.insert(op.operands.begin(), builder.constant(*initial));
        op.type.inputs.insert(op.type.inputs.begin(), initial->type());
      }
      return importer_.create(builder, op);
    } catch (const Error& error) {
      if (!error.place().empty()) {
        throw;
      }
      in_.error(offset, str(quote(op.name), ": ", error.cause()), error.kind());
    }
  }

  /// `%a, %b:2 =`, if that is next.
  std::vector<std::pair<Token, std::size_t>> result_names() {
    std::vector<std::pair<Token, std::size_t>> names;
    if (in_.peek().is_named('%')) {
      in_.list_until("=", [&] {
        const Token name = in_.expect_named('%', "the name of a result");
        names.emplace_back(name, in_.accept(":") ? in_.natural() : 1);
      });
    }
    return names;
  }

  Operand operand() {
    const Token name = in_.expect_named('%', "a value");
    const Id row = row_of(name.text);
    const Binding found = bindings_[row];
    if (!found.in_scope) {
      in_.error(name.offset, str("value ", quote(name.text), " is not defined before this use"));
    }
    std::size_t index = 0;
    if (in_.peek().is_named('#')) {
      index = in_.natural(in_.peek().text.substr(1));
      in_.take();
    }
    if (index >= found.count) {
      in_.error(name.offset, str(quote(name.text), " has no result ", index));
    }
    return {name.offset, found.first + index};
  }

  /// `%a, %b`, or nothing.
  Operands operands() {
    Operands all;
    if (in_.peek().is_named('%')) {
      do {
        all.push_back(operand());
      } while (in_.accept(","));
    }
    return all;
  }

  Operands bracketed_operands() {
    Operands all;
    in_.expect("(");
    in_.list_until(")", [&] { all.push_back(operand()); });
    return all;
  }

  void resolve(const Operands& uses, Statement& op, std::size_t offset) {
    if (uses.size() != op.type.inputs.size()) {
      in_.error(offset, str("the op has ", uses.size(), " operands, but types for ", op.type.inputs.size()));
    }
    for (std::size_t i = 0; i < uses.size(); ++i) {
      const Stated& stated = values_[uses[i].index];
      if (stated.type != op.type.inputs[i]) {
        in_.error(uses[i].offset, str("this value is ", stated.type, ", but is used as ", op.type.inputs[i]));
      }
      op.operands.push_back(stated.value);
    }
  }

  void region(const Builder& builder, Statement& op, Parameters given = {}) {
    Builder inner = builder.new_region();
    in_.expect("{");
    block(inner, label(std::move(given)));
    op.regions.push_back(inner.region());
  }

  /// The end of most forms: `{attributes} : (inputs) -> results`.
  void attributes_and_type(Statement& op) {
    attributes_.dictionary(op.attributes);
    in_.expect(":");
    op.type = parse_function_type(in_);
  }

  void properties(Statement& op) {
    if (in_.accept("<")) {
      attributes_.dictionary(op.attributes);
      in_.expect(">");
    }
  }

  Operands generic_form(const Builder& builder, Statement& op) {
    op.name = in_.unquote(in_.take());
    Operands uses = bracketed_operands();
    if (in_.at("[")) {
      in_.error(in_.offset(), "branches between blocks are not supported", Error::Kind::unsupported);
    }
    properties(op);
    if (in_.accept("(")) {
      in_.list_until(")", [&] { region(builder, op); });
    }
    attributes_and_type(op);
    return uses;
  }

  Operands custom_form(const Builder& builder, Statement& op) {
    if (!in_.at(Token::Kind::word)) {
      in_.expected("an op");
    }
    const Token name = in_.take();
    op.name = str(name.text == "return" || name.text == "call" ? "func." : "", name.text);
    if (op.name == "func.return" || op.name == "tosa.yield") {
      return terminator_form(op);
    }
    if (op.name == "tosa.cond_if" || op.name == "tosa.while_loop") {
      return op.name == "tosa.cond_if" ? cond_if_form(builder, op) : while_loop_form(builder, op);
    }
    if (op.name == "arith.constant") {
      constant_form(op);
      return {};
    }
    if (op.name == "tosa.variable_read" || op.name == "tosa.variable_write") {
      return access_form(op);
    }
    if (is_tfl(op.name)) {
      return tfl_form(op);
    }
    if (op.name == "func.call") {
      op.attributes.push_back({"callee", name.end(), attributes_.attribute()});
    } else if (!is_tosa(op.name) || op.name == "tosa.variable") {
      in_.error(
          name.offset,
          str("the custom form of ", quote(op.name), " is not known; print it with --mlir-print-op-generic"),
          Error::Kind::unsupported);
    }
    Operands uses = is_tosa(op.name) ? operands() : bracketed_operands();
    if (is_tosa(op.name)) {
      attributes_.clauses(op.attributes);
    }
    properties(op);
    attributes_and_type(op);
    return uses;
  }

  /// `%a, %b {attributes} : type` if all have one type, and else the generic form without its quotes.
  Operands tfl_form(Statement& op) {
    const bool is_generic = in_.at("(");
    Operands uses = is_generic ? bracketed_operands() : operands();
    properties(op);
    attributes_.dictionary(op.attributes);
    in_.expect(":");
    if (is_generic) {
      op.type = parse_function_type(in_);
    } else {
      op.type.results = {parse_type(in_)};
      op.type.inputs.assign(uses.size(), op.type.results[0]);
    }
    return uses;
  }

  /// `@name : type` for a read, and `@name, %a : type` for a write.
  Operands access_form(Statement& op) {
    const Token name = in_.expect_named('@', "the name of a variable");
    const Parsed text{.span = {name.offset + 1, name.end()}, .value = in_.unquote(name), .is_usual = true};
    op.attributes.push_back({"name", name.offset, std::make_shared<const Parsed>(text)});
    Operands uses = in_.accept(",") ? operands() : Operands();
    attributes_.dictionary(op.attributes);
    in_.expect(":");
    (uses.empty() ? op.type.results : op.type.inputs).push_back(parse_type(in_));
    return uses;
  }

  /// `%a, %b : type, type`.
  Operands terminator_form(Statement& op) {
    Operands uses = operands();
    for (std::size_t i = 0; i < uses.size(); ++i) {
      in_.expect(i == 0 ? ":" : ",");
      op.type.inputs.push_back(parse_type(in_));
    }
    return uses;
  }

  /// `{attributes} value`, where the value's type is the result's.
  void constant_form(Statement& op) {
    attributes_.dictionary(op.attributes);
    const std::size_t offset = in_.offset();
    const Parsed& value = *op.attributes.emplace_back(Entry{"value", offset, attributes_.attribute()}).parsed;
    if (!value.type) {
      in_.error(offset, "the value of a constant must have a type");
    }
    op.type.results.push_back(*value.type);
  }

  /// `(%inner = %outer, ...)`: adds the outer values to `uses`, and returns the inner names.
  std::vector<Token> assignments(Operands& uses) {
    std::vector<Token> names;
    if (in_.accept("(")) {
      in_.list_until(")", [&] {
        names.push_back(in_.expect_named('%', "an argument"));
        in_.expect("=");
        uses.push_back(operand());
      });
    }
    return names;
  }

  /// If the counts differ, `resolve` reports it.
  static Parameters typed(const std::vector<Token>& names, const Types& types) {
    Parameters parameters;
    for (std::size_t i = 0; i < std::min(names.size(), types.size()); ++i) {
      parameters.push_back({names[i], types[i], ""});
    }
    return parameters;
  }

  /// `%c (%a = %x) : condition (inputs) -> results {...} else {...} {attributes}`.
  Operands cond_if_form(const Builder& builder, Statement& op) {
    Operands uses{operand()};
    const std::vector<Token> names = assignments(uses);
    in_.expect(":");
    Type condition = parse_type(in_);
    op.type.inputs = in_.at("(") ? parse_type_list(in_) : Types{};
    op.type.results = in_.accept("->") ? parse_result_types(in_) : Types{};
    const Parameters parameters = typed(names, op.type.inputs);
    op.type.inputs.insert(op.type.inputs.begin(), std::move(condition));
    region(builder, op, parameters);
    in_.expect("else");
    region(builder, op, parameters);
    attributes_.dictionary(op.attributes);
    return uses;
  }

  /// `(%a = %x) : (inputs) -> results {...} do {...} attributes {...}`.
  Operands while_loop_form(const Builder& builder, Statement& op) {
    Operands uses;
    const std::vector<Token> names = assignments(uses);
    in_.expect(":");
    op.type = parse_function_type(in_);
    region(builder, op, typed(names, op.type.inputs));
    in_.expect("do");
    region(builder, op);
    attributes_.keyword_dictionary(op.attributes);
    return uses;
  }

  Source& in_;
  AttributeParser& attributes_;
  Variables& variables_;
  Importer importer_;
  // What is in scope, innermost last.
  std::vector<Stated> values_;
  std::vector<Id> names_;
  Table<Binding> bindings_;
  HashIndex by_name_;
  std::int64_t depth_ = -1;  // A function's body is not nested.
  std::size_t counted_ = 0;
  std::size_t line_start_ = 0;
  std::uint32_t line_ = 1;
};

}  // namespace graft::detail::mlir
