// Reads the operands and attributes of a `custom_op`.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "graft/io/rules/custom_op.hpp"
#include "graft/io/rules/terms.hpp"

namespace graft::detail::rule_text {

/// `(x, constant(axis), many(xs), beta = 1.0)`.
class OpParameters {
 public:
  OpParameters(Lexer& in, TermParser& terms) : in_(in), terms_(terms) {
    in_.list([&] { read(); });
  }

  /// The arguments of a left side that binds them all.
  [[nodiscard]] const Trees& patterns() const { return patterns_; }

  [[nodiscard]] std::shared_ptr<CustomOp> declare(std::string_view name, bool has_one_result) const {
    auto op = std::make_shared<CustomOp>(name, operands_, has_one_result);
    for (std::size_t i = 0; i < defaults_.size(); ++i) {
      op->declare_attribute(patterns_[operands_.size() + i].root().name, defaults_[i].root());
    }
    return op;
  }

 private:
  void read() {
    const Tree pattern = terms_.term();
    const Node& root = pattern.root();
    const bool is_wrapped = root.form == Form::constant || root.form == Form::many;
    const std::string_view name = new_name(is_wrapped ? root.child() : root);
    if (!is_wrapped && in_.accept("=")) {
      add_attribute(pattern, terms_.term());
      return;
    }
    if (!defaults_.empty()) {
      in_.error(root.place, "operands come first, and each attribute needs a default, as in beta = 1.0");
    }
    if (root.form == Form::many && OperandList{operands_}.is_variadic()) {
      in_.error(root.place, "an op can take only one list");
    }
    operands_.push_back(root.form == Form::many ? lasting(str(name, "...")) : name);
    patterns_.push_back(pattern);
  }

  std::string_view new_name(const Node& variable) {
    if (variable.form != Form::variable || !std::ranges::all_of(variable.name, is_word_character)) {
      in_.error(variable.place,
                "expected an operand or an attribute: x, constant(x), many(xs) or beta = 1.0");
    }
    if (variable.name == result_name || std::ranges::find(names_, variable.name) != names_.end()) {
      in_.error(variable.place, str(quote(variable.name), " already stands for something else"));
    }
    if (names_.size() == most_parameters) {
      in_.error(variable.place, str("an op may have ", most_parameters, " operands and attributes"),
                Error::Kind::limit);
    }
    return names_.emplace_back(variable.name);
  }

  void add_attribute(const Tree& variable, const Tree& fallback) {
    const Node& root = fallback.root();
    const auto is_integer = [](const Node& node) {
      return node.form == Form::literal && node.sort == Sort::integer;
    };
    if (root.form != Form::literal &&
        (root.form != Form::ints || !std::ranges::all_of(root.subtree().subspan(1), is_integer))) {
      in_.error(root.place,
                "a default is a number, true or false, text, an element type or ints(...) of numbers");
    }
    if (const std::size_t most = OpSpec().attribute_table.size(); defaults_.size() == most) {
      in_.error(variable.root().place, str("an op may have ", most, " attributes"), Error::Kind::limit);
    }
    defaults_.push_back(fallback);
    patterns_.push_back(terms_.maker().make({.form = Form::attribute, .name = variable.root().name},
                                            variable.root().place, {variable}));
  }

  static constexpr std::size_t most_parameters = 63;

  Lexer& in_;
  TermParser& terms_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> operands_;
  Trees defaults_;
  Trees patterns_;
};

}  // namespace graft::detail::rule_text
