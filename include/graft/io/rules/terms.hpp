// Reads one term of a rule.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "graft/io/rules/trees.hpp"

namespace graft::detail::rule_text {

/// A word of the language whose arguments are plain terms.
struct Combinator {
  Node head;
  std::size_t least = 0;
  std::size_t most = SIZE_MAX;
};

inline constexpr std::array<Combinator, 16> combinators{{
    {{.form = Form::ints, .sort = Sort::ints, .name = "ints"}},
    {{.form = Form::matrix, .sort = Sort::tensor, .name = "matrix"}},
    {{.form = Form::results_of, .sort = Sort::values, .name = "results_of"}, 1, 1},
    {{.form = Form::attrs_of, .name = "attrs_of"}, 1, 1},
    {{.form = Form::constant, .name = "constant"}, 1, 1},
    {{.form = Form::many, .name = "many"}, 1, 1},
    {{.form = Form::either, .name = "either"}, 1},
    {{.form = Form::maybe, .name = "maybe"}, 1, 1},
    {{.form = Form::roots, .name = "roots"}, 1},
    {{.form = Form::results, .sort = Sort::values, .name = "results"}},
    {{.form = Form::if_else, .name = "if_else"}, 3, 3},
    {{.form = Form::family, .sort = Sort::value, .traits = Trait::elementwise, .name = "elementwise"}},
    {{.form = Form::family, .sort = Sort::value, .name = "any_op"}},
    {{.form = Form::op, .sort = Sort::value, .name = "first_op"}},
    {{.form = Form::op, .sort = Sort::value, .name = "second_op"}},
    {{.form = Form::like, .name = "like"}, 1, 1},
}};

/// The others.
inline constexpr std::array<std::string_view, 8> special_forms{"splat", "about", "scalar", "one_of",
                                                               "each",  "fold",  "scan",   "let"};

/// Whether a phrase of this name could be called.
inline bool can_name_a_phrase(std::string_view name) {
  const auto is_it = [&](const Combinator& combinator) { return combinator.head.name == name; };
  return print_variable(name) == name && name.find('.') == std::string_view::npos &&
         std::ranges::none_of(combinators, is_it) && std::ranges::count(special_forms, name) == 0;
}

class TermParser {
 public:
  TermParser(Lexer& in, const Words& words) : in_(in), words_(words), maker_(in) {}

  [[nodiscard]] TreeMaker& maker() { return maker_; }

  /// A term, or an attribute with its term.
  Tree argument() { return nested(1); }

  /// With `is_side`, it ends at any operator that is looser than `>>`.
  Tree term(bool is_side = false) {
    Tree tree = nested(is_side ? side_precedence : 1);
    maker_.refuse_attribute(tree);
    return tree;
  }

  /// A term that comes to a number.
  Literal number(bool must_be_whole) {
    const Token first = in_.next();
    const Node found = term().root();
    if (found.form == Form::variable && found.name == first.text) {
      unknown(first);
    }
    if (found.form != Form::literal ||
        (found.sort != Sort::integer && (must_be_whole || found.sort != Sort::real))) {
      in_.error(found.place, must_be_whole ? "expected an integer" : "expected a number");
    }
    return found.literal;
  }

  int small_integer() {
    const std::size_t offset = in_.next().offset;
    const std::int64_t integer = number(true).integer;
    constexpr std::int64_t most = 1'000'000'000;  // Phases are added to each other.
    if (integer < -most || integer > most) {
      in_.error(offset, str(integer, " is out of range"));
    }
    return static_cast<int>(integer);
  }

  Tree variable() {
    Tree tree = primary();
    if (tree.root().form != Form::variable) {
      in_.error(tree.root().place, "expected a variable");
    }
    return tree;
  }

  const OpSpec& op() {
    const Token name = in_.expect(Token::Kind::word, "an op");
    const OpSpec* found = find_op(name.text);
    if (found == nullptr) {
      unknown(name);
    }
    return *found;
  }

 private:
  static constexpr int side_precedence = 5;

  static std::string_view unqualified(std::string_view name) {
    for (const std::string_view space : {"graft::", "vars::", "rules::", "detail::"}) {
      name.remove_prefix(name.starts_with(space) ? space.size() : 0);
    }
    return name;
  }

  [[nodiscard]] const OpSpec* find_op(std::string_view word) const {
    if (const auto custom = words_.custom_ops.find(word); custom != words_.custom_ops.end()) {
      return custom->second;
    }
    std::string name;
    for (const char c : unqualified(word)) {
      name += c != ':' ? str(c) : (name.ends_with('.') ? "" : ".");
    }
    return words_.ops.find(name);
  }

  [[noreturn]] void unknown(const Token& name) const {
    std::vector<std::string> known(special_forms.begin(), special_forms.end());
    for (const Combinator& combinator : combinators) {
      known.emplace_back(combinator.head.name);
    }
    for (const OpSpec* op : words_.ops.ops()) {
      known.push_back(print_op_name(op->name));
    }
    for (const auto& entry : words_.callees) {
      known.push_back(entry.first);
    }
    for (const auto& entry : words_.constants) {
      known.push_back(entry.first);
    }
    in_.error(name.offset, str("nothing is called ", quote(name.text), did_you_mean(name.text, known)));
  }

  /// Every level of brackets, and every sign before a term, comes through here.
  Tree nested(int least_precedence) {
    if (++depth_ > limits::nesting) {
      in_.error_past(in_.next().offset, "terms are nested", limits::nesting, "nesting");
    }
    Tree tree = binary(least_precedence);
    --depth_;
    return tree;
  }

  Tree binary(int least_precedence) {
    Tree left = unary();
    for (int own = next_precedence(); own >= least_precedence; own = next_precedence()) {
      const Token sign = in_.take();
      left = maker_.operation(callee(sign, 2), sign.offset, {left, binary(own + 1)});
    }
    return left;
  }

  [[nodiscard]] int next_precedence() const {
    return in_.at(Token::Kind::sign) && !in_.at("!")
               ? precedence({.form = Form::call, .name = in_.next().text})
               : 0;
  }

  Tree unary() {
    if (!in_.at("!") && !in_.at("-")) {
      return postfix(primary());
    }
    const Token sign = in_.take();
    constexpr int tightest = 8;
    return maker_.operation(callee(sign, 1), sign.offset, {nested(tightest)});
  }

  Tree postfix(Tree tree) {
    while (in_.at(".") || in_.at("[")) {
      const Token sign = in_.take();
      if (sign.text == ".") {
        tree = method(tree);
        continue;
      }
      tree = maker_.make({.form = Form::pick, .sort = Sort::value, .literal = Literal(small_integer())},
                         sign.offset, {tree});
      in_.expect("]");
    }
    return tree;
  }

  Tree method(const Tree& subject) {
    const Token name = in_.expect(Token::Kind::word, "'as' or 'when'");
    if (name.text != "as" && name.text != "when") {
      in_.error(
          name.offset,
          str("a term has only .as and .when; a rule's options, and its own .when, follow its last bracket"));
    }
    in_.expect("(");
    Tree tree = name.text == "when"
                    ? maker_.make({.form = Form::guarded, .name = "when"}, name.offset, {subject, term()})
                    : binding(subject);
    in_.expect(")");
    return tree;
  }

  /// The inside of `.as(...)`.
  Tree binding(const Tree& subject) {
    Lexer ahead = in_;
    const Token name = ahead.take();
    if (name.kind != Token::Kind::word || !ahead.at("(")) {
      return maker_.make({.form = Form::as, .name = variable().root().name}, name.offset, {subject});
    }
    const Callee& extractor = callee(in_.take(), 1);
    if (extractor.head.form != Form::extract) {
      in_.error(name.offset, str(quote(name.text), " is not an extractor; a guard goes into .when"));
    }
    in_.expect("(");
    const Node record = variable().root();
    in_.expect(")");
    Trees children{subject};
    for (const std::string_view field : extractor.fields) {
      children.push_back(named_variable(str(record.name, field), record.place));
    }
    return maker_.make(extractor.head, name.offset, children);
  }

  Tree primary() {
    const std::size_t offset = in_.next().offset;
    if (in_.accept("(")) {
      Tree inner = argument();
      in_.expect(")");
      return inner;
    }
    if (in_.at(Token::Kind::number) || in_.at(Token::Kind::text)) {
      return maker_.make(Tree(in_.at(Token::Kind::number) ? in_.number() : Literal(in_.text())).root(),
                         offset, {});
    }
    if (Lexer ahead = in_; ahead.accept("[") && (ahead.at(Token::Kind::number) || ahead.at("-"))) {
      in_.error(offset, "a list of integers is written ints(1, 0)");
    }
    if (in_.at("[") || in_.at("lambda")) {
      in_.error(offset, "text cannot hold a lambda; write a phrase, or name a function that the program has");
    }
    const Token word = in_.expect(Token::Kind::word, "a term");
    const std::string_view name = unqualified(word.text);
    if (name == "var" && in_.at("<")) {
      return named_variable(in_.name_in_angles(), offset);
    }
    if (name == "attr") {
      const std::string_view attribute = in_.name_in_angles();
      in_.expect("=");
      return maker_.make({.form = Form::attribute, .name = attribute}, offset, {term()});
    }
    return in_.at("(") ? call(word) : named(word);
  }

  [[nodiscard]] Tree named_variable(std::string_view name, std::size_t offset) const {
    return maker_.make({.form = Form::variable, .name = lasting(name)}, offset, {});
  }

  /// A constant, a record's field, or else a variable, which needs no declaration.
  Tree named(const Token& word) {
    const std::string_view name = unqualified(word.text);
    std::optional<Tree> known;
    if (const auto found = words_.constants.find(name); found != words_.constants.end()) {
      maker_.spend(found->second.nodes.size(), word.offset);
      known = found->second;
      for (Node& node : known->nodes) {
        node.place = static_cast<std::uint32_t>(word.offset);
      }
    } else if (find_op(name) != nullptr && name.find(':') != std::string_view::npos) {
      in_.error(word.offset, str(name, " needs its operands in brackets"));
    } else if (name.find(':') != std::string_view::npos) {
      unknown(word);
    }
    Tree tree = known ? *std::move(known) : named_variable(name, word.offset);
    Lexer ahead = in_;
    if (tree.root().form == Form::variable && ahead.accept(".") && ahead.at(Token::Kind::word)) {
      const Token field = ahead.take();
      if (!ahead.at("(")) {
        in_ = ahead;
        return named_variable(str(tree.root().name, '.', field.text), word.offset);
      }
      if (const std::string op = str(name, "::", field.text); find_op(op) != nullptr) {
        in_.error(word.offset, str("a rule spells this op ", quote(op)));  // Models and messages have a dot.
      }
    }
    return tree;
  }

  Trees arguments() {
    Trees all;
    in_.list([&] {
      if (in_.at(Token::Kind::word) && at_binder("=")) {
        in_.error(in_.next().offset, str("an attribute is written attr<\"", in_.next().text, "\"> = ..."));
      }
      all.push_back(argument());
    });
    return all;
  }

  Tree call(const Token& word) {
    const std::string_view name = unqualified(word.text);
    for (const Combinator& combinator : combinators) {
      if (combinator.head.name == name) {
        return combine(combinator, word.offset);
      }
    }
    if (const auto* const form = std::find(special_forms.begin(), special_forms.end(), name);
        form != special_forms.end()) {
      return special(*form, word.offset);
    }
    if (const OpSpec* spec = words_.callees.contains(name) ? nullptr : find_op(name)) {
      return maker_.op_call(*spec, word.offset, arguments());
    }
    if (!words_.callees.contains(name)) {
      unknown(word);
    }
    const Trees given = arguments();
    const Callee& found = callee(word, given.size());
    if (found.head.form == Form::extract) {
      in_.error(word.offset, str("an extractor stands only inside .as, as in tf::Op(x).as(", name, "(g))"));
    }
    return maker_.make(found.head, word.offset, given);
  }

  [[nodiscard]] const Callee& callee(const Token& word, std::size_t arity) const {
    const auto found = words_.callees.find(unqualified(word.text));
    if (found == words_.callees.end()) {
      unknown(word);
    }
    for (const Callee& overload : found->second) {
      if (overload.arity == arity) {
        return overload;
      }
    }
    in_.error(word.offset, str(quote(word.text), " takes ", counted(found->second.back().arity, "argument"),
                               ", and not ", arity));
  }

  Tree combine(const Combinator& combinator, std::size_t offset) {
    Trees given = arguments();
    if (given.size() < combinator.least || given.size() > combinator.most) {
      in_.error(offset, str('\'', combinator.head.name, "' takes ",
                            combinator.least == combinator.most ? "" : "at least ",
                            counted(combinator.least, "argument"), ", and not ", given.size()));
    }
    if (combinator.head.form == Form::like) {
      maker_.refuse_attribute(given.front());
      in_.list([&] { given.push_back(argument()); });
    }
    return maker_.make(combinator.head, offset, given);
  }

  Tree special(std::string_view name, std::size_t offset) {
    if (name == "one_of") {
      return one_of(offset);
    }
    in_.expect("(");
    Tree tree = special_arguments(name, offset);
    in_.expect(")");
    return tree;
  }

  Tree special_arguments(std::string_view name, std::size_t offset) {
    if (name == "each") {
      return each(offset);
    }
    if (name == "fold") {
      return fold(offset);
    }
    if (name == "scan") {
      return loop({.form = Form::scan, .sort = Sort::values, .name = "scan"}, offset);
    }
    return name == "let" ? let(offset) : uniform(name, offset);
  }

  Tree uniform(std::string_view name, std::size_t offset) {
    const Literal given = number(false);
    const double value = given.sort == Sort::real ? given.real : static_cast<double>(given.integer);
    return maker_.make({.form = Form::splat, .name = name, .literal = Literal(value)}, offset, {});
  }

  Tree one_of(std::size_t offset) {
    std::vector<const OpSpec*> ops;
    in_.list([&] { ops.push_back(&op()); });
    if (ops.empty()) {
      in_.error(offset, "'one_of' takes at least one op");
    }
    const Trees given = arguments();
    Trees alternatives;
    for (const OpSpec* spec : ops) {
      alternatives.push_back(maker_.op_call(*spec, offset, given));
      maker_.spend(alternatives.back().nodes.size(), offset);
    }
    return maker_.make({.form = Form::either, .name = "either"}, offset, alternatives);
  }

  /// Whether a variable comes next, and then these tokens.
  [[nodiscard]] bool at_binder(std::string_view first, std::string_view second = {}) const {
    Lexer ahead = in_;
    if (ahead.take().text == "var" && ahead.at("<")) {
      ahead.name_in_angles();
    }
    return ahead.accept(first) && (second.empty() || ahead.at(second));
  }

  /// `x.in(xs),` or `y.from(x),`.
  void binder(std::string_view method, Trees& out) {
    out.push_back(variable());
    in_.expect(".");
    in_.expect(method);
    in_.expect("(");
    out.push_back(term());
    in_.expect(")");
    in_.expect(",");
  }

  Tree each(std::size_t offset) {
    Trees children;
    binder("in", children);
    if (at_binder(".", "in")) {
      binder("in", children);
    }
    children.push_back(term());
    return maker_.make({.form = Form::each, .name = "each"}, offset, children);
  }

  Tree fold(std::size_t offset) {
    if (at_binder(",")) {
      const OpSpec& joining = op();
      in_.expect(",");
      return maker_.make({.form = Form::chain, .sort = Sort::value, .name = "fold", .op = &joining}, offset,
                         {term()});
    }
    return loop({.form = Form::fold, .name = "fold"}, offset);
  }

  Tree loop(const Node& head, std::size_t offset) {
    Trees children;
    binder("from", children);
    binder("in", children);
    children.push_back(term());
    return maker_.make(head, offset, children);
  }

  Tree let(std::size_t offset) {
    Trees names;
    while (names.empty() || at_binder("=")) {
      names.push_back(variable());
      in_.expect("=");
      names.push_back(term());
      in_.expect(",");
    }
    Tree body = term();
    for (std::size_t end = names.size(); end > 0; end -= 2) {
      body = maker_.make({.form = Form::let, .name = "let"}, offset, {names[end - 2], names[end - 1], body});
    }
    return body;
  }

  Lexer& in_;
  const Words& words_;
  TreeMaker maker_;
  std::int64_t depth_ = 0;
};

}  // namespace graft::detail::rule_text
