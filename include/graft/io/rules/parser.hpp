// Reads the statements of a rule file.
#pragma once

#include <climits>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "graft/io/rules/custom_op.hpp"
#include "graft/io/rules/signature.hpp"
#include "graft/io/rules/slips.hpp"
#include "graft/io/rules/terms.hpp"

namespace graft::detail::rule_text {

inline constexpr std::int64_t version = 1;

/// What `Scope` found, in words.
inline std::string describe(const Diagnosis& found) {
  const std::string culprit = quote(print_op_name(found.culprit));
  const std::string name = quote(found.culprit);
  switch (found.mistake) {
    case Mistake::missing_attribute: return str("attribute ", name, " has no default, so it must be given");
    case Mistake::wrong_attribute_type: return str("attribute ", name, " is declared with another type");
    case Mistake::wrong_argument_type:
      if (found.culprit == "[]") {
        return "[i] picks a result of an op; for an item of a list or a constant, write item_of(list, i)";
      }
      return found.culprit == "when"
                 ? "a guard must be true or false"
                 : str(culprit,
                       " takes another type here; if it needs a number, match the operand with constant()");
    case Mistake::unbound_variable: return str("the left side does not bind ", name);
    case Mistake::not_a_parameter:
      return str("this phrase uses ", name, ", which is not one of its parameters");
    case Mistake::bound_in_only_one_alternative: return str("the left side can match without binding ", name);
    case Mistake::variable_bound_twice: return str(name, " already stands for something else");
    case Mistake::unconnected_root: return "each further root must share a variable with an earlier one";
    case Mistake::too_many_results: return str("the right side gives more results than ", culprit, " has");
    case Mistake::rule_too_large:
      return str("a rule may have 63 variables and ", limits::rule_terms, " terms (rule_terms), ",
                 limits::pattern_terms, " of them on the left (pattern_terms)");
    default: return str(found.culprit.empty() ? "this" : culprit, " cannot stand here");
  }
}

class Parser {
 public:
  Parser(std::string_view text, const Words& words, std::string_view file)
      : store_(std::make_shared<Store>(Store{words, {}})), in_(text, file), terms_(in_, store_->words) {}

  RuleSet parse() && {
    if (in_.accept("version")) {
      read_version();
    }
    while (!in_.at(Token::Kind::end)) {
      statement();
      in_.expect(";");
    }
    return std::move(rules_);
  }

 private:
  /// The rules keep it, for the definitions of their phrases.
  struct Store {
    Words words;
    std::deque<Tree> definitions;
  };

  /// A rule that is being read.
  struct Written {
    std::string_view name;
    std::size_t offset;
    std::vector<Node> table{};
    RuleOptions options{};
  };

  void read_version() {
    in_.expect("(");
    const std::size_t offset = in_.next().offset;
    if (const int given = terms_.small_integer(); given != version) {
      in_.error(offset, str("this graft reads rule files of version ", version, ", and not ", given),
                Error::Kind::unsupported);
    }
    in_.expect(")");
    in_.expect(";");
  }

  [[nodiscard]] bool at_rule() const { return in_.at("rule") || in_.at("gradient"); }

  /// The full name of a rule, or of a pair's.
  std::string_view rule_name(bool is_gradient) {
    const std::string_view name = in_.name_in_angles();
    return is_gradient ? lasting(str(gradient_prefix, name)) : name;
  }

  void statement() {
    if (at_rule()) {
      rule();
    } else if (in_.at("custom_op")) {
      custom_op();
    } else if (in_.at("constexpr") || in_.accept("inline")) {
      constant();
    } else {
      in_.error(in_.next().offset,
                str("expected 'rule', 'gradient', 'custom_op' or 'constexpr auto', but found ", in_.found(),
                    did_you_mean(in_.next().text, {"rule", "gradient", "custom_op", "constexpr"})));
    }
  }

  /// `constexpr auto name = ...`.
  void constant() {
    in_.expect("constexpr");
    in_.expect("auto");
    const std::string_view name = in_.expect(Token::Kind::word, "a name").text;
    in_.expect("=");
    if (at_rule()) {
      rule();
    } else if (in_.accept("rule_table")) {
      in_.list([&] { rule(); });
    } else if (in_.accept("phrase")) {
      phrase(name);
    } else if (in_.accept("record")) {
      record(name);
    } else {
      store_->words.name(name, terms_.argument());
    }
  }

  void phrase(std::string_view name) {
    const std::size_t offset = in_.next().offset;
    const std::string_view printed = in_.name_in_angles();
    for (const std::string_view word : {name, printed}) {
      if (!can_name_a_phrase(word)) {
        in_.error(offset, str("a phrase cannot be called ", quote(word),
                              "; it needs a C++ name that is no word of the language"));
      }
    }
    Trees children;
    in_.list([&] { children.push_back(terms_.variable()); });
    in_.expect("(");
    children.push_back(terms_.term());
    in_.expect(")");
    const Tree& definition = store_->definitions.emplace_back(
        terms_.maker().make({.form = Form::definition, .name = printed}, offset, children));
    store_->words.define(name, {{.form = Form::phrase, .name = printed, .definition = &definition.root()},
                                children.size() - 1});
  }

  /// `record<"g", Window>`. The extractor tells the fields, so the type is not needed.
  void record(std::string_view name) {
    in_.expect("<");
    store_->words.name(name, Node{.form = Form::variable, .name = in_.text()});
    in_.expect(",");
    in_.expect(Token::Kind::word, "a type");
    in_.expect(">");
  }

  void rule() {
    const std::size_t offset = in_.next().offset;
    const bool is_gradient = in_.accept("gradient");
    if (!is_gradient) {
      in_.expect("rule");
    }
    Written written{rule_name(is_gradient), offset};
    in_.expect("(");
    const Tree left = terms_.term(true);
    written.table = (is_gradient ? terms_.maker().make(GradientHead::node, offset, {left}) : left).nodes;
    const Scope scope(written.table.front());
    in_.expect(">>");
    add_term(written, scope, terms_.term(true), Role::replacement);
    in_.expect(")");
    while (in_.accept(".")) {
      if (in_.accept("for_pairs")) {
        const std::size_t before = rules_.size();
        in_.list([&] { pair(written); });
        if (rules_.size() == before) {
          in_.error(offset, "'for_pairs' takes at least one pair");
        }
        return;
      }
      option(written, scope);
    }
    add(written, {});
  }

  /// `custom_op<"Name">(operand, attribute = default)(decomposition)`. Its rule runs after the host's own, so
  /// that they can match the op or build it, and stays in force to the end.
  void custom_op() {
    const std::size_t offset = in_.take().offset;
    const std::string_view name = lasting(str(custom_dialect, '.', in_.name_in_angles()));
    Written written{lasting(print_op_name(name)), offset};
    written.options = {.phase = 1, .later_phases = INT_MAX, .priority = -1};
    if (store_->words.custom_ops.contains(written.name)) {
      in_.error(offset, str(written.name, " is declared already"));
    }
    const OpParameters parameters(in_, terms_);
    in_.expect("(");
    const Tree body = terms_.term();
    in_.expect(")");
    const Expansion expanded(body.root());
    const auto op = parameters.declare(name, gives_one(expanded.root()));
    written.table = terms_.maker().op_call(*op, offset, parameters.patterns()).nodes;
    add_term(written, Scope(written.table.front()), body, Role::replacement);
    for (const Node& node : expanded.root().subtree()) {
      if (node.form == Form::variable && node.name == result_name) {
        in_.error(node.place, "a decomposition cannot use 'result', whose type follows from it");
      }
    }
    store_->words.learn(Dialect(*op));
    add(written, {});
    op->define(*(rules_.end() - 1));
    if (op->extent().terms > limits::rule_terms) {
      in_.error_past(offset, "with the custom ops in it, this decomposition is", limits::rule_terms,
                     "rule_terms");
    }
    if (op->extent().depth > Expander::most_depth) {
      in_.error_past(offset, "with the custom ops in it, this decomposition is nested", Expander::most_depth,
                     "nesting");
    }
  }

  void add_term(Written& written, const Scope& scope, const Tree& term, Role role) {
    if (const Diagnosis found = diagnose(scope, term.root(), role); found.mistake != Mistake::none) {
      in_.error(found.place, describe(found) + advice(found, scope),
                found.mistake == Mistake::rule_too_large ? Error::Kind::limit : Error::Kind::invalid);
    }
    terms_.maker().spend(Expander(term.nodes, {}, false).size(), term.root().place);
    written.table.insert(written.table.end(), term.nodes.begin(), term.nodes.end());
  }

  [[nodiscard]] std::string advice(const Diagnosis& found, const Scope& scope) const {
    if (found.mistake != Mistake::unbound_variable) {
      return {};
    }
    if (store_->words.callees.contains(found.culprit)) {
      return str("; to call it, give its arguments: ", found.culprit, "(...)");
    }
    std::vector<std::string> known;
    scope.for_each_name([&](std::string_view name) { known.emplace_back(name); });
    return did_you_mean(found.culprit, known);
  }

  void option(Written& written, const Scope& scope) {
    const Token word = in_.expect(Token::Kind::word, "an option");
    const std::string_view name = word.text;
    RuleOptions& options = written.options;
    in_.expect("(");
    if ((name == "lasting" || name == "within") && in_.at("-")) {
      in_.error(in_.next().offset, name == "within" ? "an error cannot be negative"
                                                    : "a rule cannot last a negative number of phases");
    }
    if (name == "when") {
      add_term(written, scope, terms_.term(), Role::guard);
    } else if (name == "phase" || name == "lasting" || name == "priority") {
      (name == "phase" ? options.phase : (name == "lasting" ? options.later_phases : options.priority)) =
          terms_.small_integer();
    } else if (name == "assuming" || name == "exact_if") {
      add_assumptions(name == "assuming" ? options.assumed : options.exact_if);
    } else if (name == "if_exact") {
      options.if_exact = true;
    } else if (name == "within") {
      options.within = terms_.small_integer();
    } else if (name == "warns") {
      warning(options);
    } else {
      in_.error(word.offset,
                str("a rule has no option ", quote(name),
                    did_you_mean(name, {"when", "phase", "lasting", "priority", "assuming", "exact_if",
                                        "if_exact", "within", "warns", "for_pairs"})));
    }
    in_.expect(")");
  }

  /// What the next word stands for.
  template <std::copyable T>
  const std::pair<const std::string, T>& one_of(const ByName<T>& choices, std::string_view what) {
    const Token word = in_.expect(Token::Kind::word, what);
    if (const auto found = choices.find(word.text); found != choices.end()) {
      return *found;
    }
    std::vector<std::string> known;
    for (const auto& choice : choices) {
      known.push_back(choice.first);
    }
    in_.error(word.offset, str(quote(word.text), " is not ", what, did_you_mean(word.text, known)));
  }

  void add_assumptions(Assumption& all) {
    ByName<Assumption> choices{{"Assumption::none", Assumption::none}};
    for (const auto& [assumption, name] : assumption_names) {
      choices[identifier_of(name)] = assumption;
    }
    for (bool more = true; more; more = in_.accept("|")) {
      all = all | one_of(choices, "an assumption").second;
    }
  }

  void warning(RuleOptions& options) {
    options.warning = in_.text();
    options.warns_at = nullptr;
    options.warns_at_name = {};
    if (in_.accept(",")) {
      const auto& [name, test] = one_of(store_->words.warning_tests, "a test of an op");
      options.warns_at = test;
      options.warns_at_name = lasting(name);
    }
  }

  /// `paired<"name">(first, second)`.
  void pair(Written family) {
    family.offset = in_.next().offset;
    in_.expect("paired");
    family.name = rule_name(family.table.front().binds_gradient);
    in_.expect("(");
    const OpSpec& first = member(family, is_first_op);
    in_.expect(",");
    const OpSpec& second = member(family, is_second_op);
    in_.expect(")");
    add(family, {&first, &second});
  }

  const OpSpec& member(const Written& family, bool (*is_placeholder)(const Node&)) {
    const Token name = in_.next();
    const OpSpec& op = terms_.op();
    if (!fits_placeholder(DeclaredFacts(op).facts(), family.table, is_placeholder)) {
      in_.error(name.offset, str("the rule gives ", name.text, " the wrong operands or attributes"));
    }
    return op;
  }

  void add(Written& written, const OpPair& pair) {
    if (rules_.find(written.name) != nullptr) {
      in_.error(written.offset, str("an earlier rule is called ", quote(written.name), " too"));
    }
    if (rules_.size() == limits::text_rules) {
      in_.error_past(written.offset, "the number of rules is", limits::text_rules, "text_rules");
    }
    refuse_slips(in_, written.table);
    put_in_place(pair, written.table);
    terms_.maker().spend(Expander(written.table, {}, true).size(), written.offset);
    try {
      rules_.add(
          Rule(written.name, std::span<const Node>(written.table), written.options, Shared::of(store_)));
    } catch (const Error& error) {
      in_.error(written.offset, error.cause(), error.kind());
    }
  }

  std::shared_ptr<Store> store_;
  Lexer in_;
  TermParser terms_;
  RuleSet rules_;
};

}  // namespace graft::detail::rule_text
