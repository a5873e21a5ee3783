// Puts terms together for the parser, with the checks that C++ makes when an op or a function is called.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "graft/io/rules/lexer.hpp"
#include "graft/io/rules/lexicon.hpp"

namespace graft::detail::rule_text {

using Trees = std::vector<Tree>;

/// "1 operand", "2 operands".
inline std::string counted(std::size_t count, std::string_view noun) {
  return str(count, ' ', noun, count == 1 ? "" : "s");
}

inline std::string joined(std::span<const std::string_view> names) {
  std::string out;
  for (const std::string_view name : names) {
    out += str(out.empty() ? "" : ", ", name);
  }
  return out;
}

/// What the compiler knows from an op's type, from its declaration.
class DeclaredFacts {
 public:
  explicit DeclaredFacts(const OpSpec& op) : op_(&op) {
    for (const AttributeSpec& attribute : op.attributes()) {
      attributes_.push_back(
          {attribute.name, attribute.sort, attribute.source == AttributeSpec::Source::none});
    }
  }

  [[nodiscard]] OpFacts facts() const {
    return {op_->name, op_->operands, attributes_, op_->infer_one != nullptr};
  }

 private:
  const OpSpec* op_;
  std::vector<AttributeFacts> attributes_;
};

class TreeMaker {
 public:
  explicit TreeMaker(const Lexer& in) : in_(in) {}

  /// Counts terms that a few characters stand for.
  void spend(std::size_t terms, std::size_t offset) {
    spent_ += terms;
    if (spent_ > limits::text_terms) {
      in_.error_past(offset, "the rules of this text are", limits::text_terms, "text_terms");
    }
  }

  [[nodiscard]] Tree make(Node head, std::size_t offset, const Trees& children) const {
    head.place = static_cast<std::uint32_t>(offset);
    head.slot = Node::no_slot;
    Tree tree(head);
    for (const Tree& child : children) {
      if (head.form != Form::op && head.form != Form::family && head.form != Form::like) {
        refuse_attribute(child);
      }
      tree.nodes.insert(tree.nodes.end(), child.nodes.begin(), child.nodes.end());
      tree.depth = std::max(tree.depth, child.depth + 1);
      if (tree.nodes.size() > limits::rule_terms) {
        in_.error_past(offset, "this term is", limits::rule_terms, "rule_terms");
      }
    }
    if (tree.depth > Expander::most_depth) {
      in_.error_past(offset, "this chain of operators is", Expander::most_depth, "nesting");
    }
    tree.root().size = static_cast<std::uint16_t>(tree.nodes.size());
    return tree;
  }

  void refuse_attribute(const Tree& term) const {
    if (term.root().form == Form::attribute) {
      in_.error(term.root().place, "an attribute stands only among the arguments of an op");
    }
  }

  [[nodiscard]] Tree op_call(const OpSpec& op, std::size_t offset, Trees arguments) const {
    for (Tree& argument : arguments) {
      if (argument.root().form == Form::attribute) {
        declare_attribute(op, argument.root());
      }
    }
    const Sort sort = op.infer_one != nullptr ? Sort::value : Sort::values;
    Tree call = make({.form = Form::op, .sort = sort, .name = op.name, .op = &op}, offset, arguments);
    const CallFacts facts = inspect_call(DeclaredFacts(op).facts(), call.root());
    if (!facts.operands_fit) {
      in_.error(offset, str(print_op_name(op.name), " takes the operands (", joined(op.operands.names), ')'));
    }
    call.root().culprit = facts.missing_attribute;
    return call;
  }

  /// An operator on literals alone is C++'s own, and gives a literal.
  [[nodiscard]] Tree operation(const Callee& callee, std::size_t offset, const Trees& operands) const {
    const bool are_literals = std::all_of(operands.begin(), operands.end(), [](const Tree& operand) {
      return operand.root().form == Form::literal;
    });
    if (!are_literals || callee.head.form != Form::call) {
      return make(callee.head, offset, operands);
    }
    const std::array<Datum, 2> numbers{operands.front().root().literal.attribute(),
                                       operands.back().root().literal.attribute()};
    try {
      return make(Tree(literal_of(callee.head.function(nullptr, numbers.data()))).root(), offset, {});
    } catch (const Error& error) {
      in_.error(offset, error.cause());
    }
  }

 private:
  static Literal literal_of(const Datum& number) {
    if (number.sort() == Sort::boolean) {
      return Literal(number.as<bool>());
    }
    return number.sort() == Sort::integer ? Literal(number.as<std::int64_t>()) : Literal(number.as<double>());
  }

  void declare_attribute(const OpSpec& op, Node& attribute) const {
    const AttributeSpec* declared = op.find_attribute(attribute.name);
    if (declared == nullptr) {
      std::vector<std::string> known;
      for (const AttributeSpec& other : op.attributes()) {
        known.emplace_back(other.name);
      }
      in_.error(attribute.place, str(print_op_name(op.name), " has no attribute ", quote(attribute.name),
                                     did_you_mean(attribute.name, known)));
    }
    attribute.sort = declared->sort;
    check_texts(*declared, attribute.child());
  }

  void check_texts(const AttributeSpec& attribute, const Node& term) const {
    if (term.literal.sort == Sort::text && !attribute.allows(term.literal.text)) {
      in_.error(term.place,
                str("attribute '", attribute.name, "' is one of ", joined(attribute.texts),
                    did_you_mean(term.literal.text, {attribute.texts.begin(), attribute.texts.end()})));
    }
    if (term.form == Form::variable && std::ranges::count(attribute.texts, term.name) != 0) {
      in_.error(term.place, str("a text needs its quotes: \"", term.name, '"'));
    }
    if (gives_a_child(term.form)) {
      for (const Node& child : term) {
        check_texts(attribute, child);
      }
    }
  }

  const Lexer& in_;
  std::size_t spent_ = 0;
};

}  // namespace graft::detail::rule_text
