// The names that rules in text may use.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/entry.hpp"
#include "graft/ir/op_spec.hpp"
#include "graft/pattern/combinators.hpp"
#include "graft/pattern/print.hpp"
#include "graft/pattern/vocabulary.hpp"

namespace graft {
namespace detail::rule_text {

/// A term, in the order of a rule's table.
struct Tree {
  std::vector<Node> nodes;
  std::size_t depth = 1;

  Tree(const Node& leaf) : nodes{leaf} { root().size = 1; }
  Tree(const Literal& literal)
      : Tree(Node{.form = Form::literal, .sort = literal.sort, .literal = literal}) {}

  [[nodiscard]] Node& root() { return nodes.front(); }
  [[nodiscard]] const Node& root() const { return nodes.front(); }
};

/// A function, a phrase or an extractor.
struct Callee {
  Node head;
  std::size_t arity = 0;
  std::vector<std::string_view> fields{};  // Of an extractor's record, each with its dot.
};

template <std::copyable T>
using ByName = std::map<std::string, T, std::less<>>;

/// What `Lexicon` holds. A later word hides an earlier one of the same name and number of arguments.
struct Words {
  Dialect ops;
  ByName<const OpSpec*> custom_ops;  // As rules spell them.
  ByName<std::vector<Callee>> callees;
  ByName<Tree> constants;
  ByName<bool (*)(Op)> warning_tests;
  std::vector<Shared> kept;  // What the definitions lie in.

  void define(std::string_view name, Callee callee) {
    std::vector<Callee>& overloads = callees[std::string(name)];
    std::erase_if(overloads, [&](const Callee& other) { return other.arity == callee.arity; });
    overloads.push_back(std::move(callee));
  }

  void name(std::string_view word, Tree term) {
    constants.insert_or_assign(std::string(word), std::move(term));
  }

  /// The words that some terms use. They must stay where they are.
  void learn(std::span<const Node> terms) {
    for (const Node& node : terms) {
      if (node.form == Form::phrase) {
        learn(node.definition->subtree());
        define(node.name, {node, node.definition->child_count() - 1});
      } else if (node.form == Form::all_of || node.form == Form::any_of) {
        define(node.name, {node, 2});
      } else if (node.form == Form::call && node.name != "where") {
        define(node.name, {node, node.parameters.size()});
      } else if (node.form == Form::extract) {
        define(node.name, {node, 1, fields_of(node)});
      } else if (node.op != nullptr && ops.find(node.op->name) == nullptr) {
        learn(Dialect(*node.op));
      }
    }
  }

  void learn(std::span<const PackedNode> terms) {
    Unpacked table(terms);
    learn(table.nodes.view());
    kept.push_back(Shared::of(std::move(table.definitions)));
  }

  template <IsHead H, IsTerm... Children>
  void learn(const Term<H, Children...>& term) {
    learn(std::span<const PackedNode>(term.nodes));
  }

  template <Name N, PlainLambda F>
  void learn(Function<N, F> /*function*/) {
    Node head = Function<N, F>::node;
    head.function = &Lifted<F>::call;
    define(head.name, {head, head.parameters.size()});
    if constexpr (std::convertible_to<F, bool (*)(Op)>) {
      warning_tests[std::string(head.name)] = F{};
    }
  }

  template <Name N, IsTerm Definition>
  void learn(const Phrase<N, Definition>& phrase) {
    PackedNode call = leaf(Phrase<N, Definition>::node);
    call.definition = phrase.definition.nodes;
    learn(std::span<const PackedNode>(&call, 1));
  }

  template <Name N, PlainLambda F>
  void learn(Extractor<N, F> extractor) {
    learn(vars::_.as(extractor(record<"r", typename Extractor<N, F>::Result>)));
  }

  void learn(const RuleSet& rules) {
    kept.push_back(Shared::of(rules));
    for (const Rule& rule : rules) {
      learn(rule.written());
      if (const RuleOptions& options = rule.options(); !options.warns_at_name.empty()) {
        warning_tests[std::string(options.warns_at_name)] = options.warns_at;
      }
    }
  }

  void learn(const Dialect& more) {
    ops = std::move(ops) + more;
    for (const OpSpec* op : more.ops()) {
      if (op->dialect() == custom_dialect) {
        custom_ops.emplace(print_op_name(op->name), ops.find(op->name));
      }
    }
  }

 private:
  static std::vector<std::string_view> fields_of(const Node& extract) {
    std::vector<std::string_view> fields;
    for (auto field = extract.child().end(); field != extract.end(); ++field) {
      fields.push_back((*field).name.substr((*field).name.rfind('.')));
    }
    return fields;
  }
};

template <class T>
concept Learnable = requires(Words words, const T& more) { words.learn(more); };

/// The rule language's own.
GRAFT_ENTRY Words plain_words();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULE_FILES)

inline void name_constants(Words& words) {
  words.name("_", Unpacked(vars::_.nodes).nodes.front());
  words.name("zeros", Unpacked(graft::zeros.nodes).nodes.front());
  words.name("ones", Unpacked(graft::ones.nodes).nodes.front());
  words.name("true", Literal(true));
  words.name("false", Literal(false));
  words.name("INFINITY", Literal(INFINITY));
  words.name("NAN", Literal(NAN));
  words.name("INT64_MIN", Literal(INT64_MIN));
  for (const DType named : (dtypes::all | DType::i48).members()) {
    const Literal dtype(named);
    words.name(print_literal(dtype), dtype);
  }
}

inline void learn_vocabulary(Words& words) {
  const auto learn = [&](const auto&... all) { (words.learn(all), ...); };
  using graft::dtype_of, graft::filled, graft::scale_of;  // Kernels and readers hide these in `detail`.
  using vars::x;
  learn(x && x, x || x, !x, x == 0, x != 0, x < 0, x <= 0, x > 0, x >= 0);
  learn(x + 1, x - 1, x * 1, x / 1, x % 1, -x, min(x, 0), max(x, 0));
  learn(one_use, is_constant, is_static, is_float, is_integer, is_complex, is_bool, is_quantized, same_shape,
        broadcastable, is_finite, in_dialect, same_op, is_suffix, broadcasts_to_result);
  learn(dtype_of, rank_of, shape_of, size_of, dim_of, use_count, quantization_of, scale_of, zero_point_of,
        axis_of, axes_of, broadcast_shape, length_of, sum_of, product_of, item_of, with_item, permuted,
        range_of, filled);
}

GRAFT_ENTRY Words plain_words() {
  Words words;
  name_constants(words);
  learn_vocabulary(words);
  return words;
}

#endif

}  // namespace detail::rule_text

/// The ops, functions, phrases and extractors that rules in text may name.
class Lexicon {
 public:
  /// These ops, and the rule language's own words.
  explicit Lexicon(const Dialect& ops) : words_(detail::rule_text::plain_words()) { words_.learn(ops); }

  /// With further dialects, functions, phrases and extractors; or with all that a `RuleSet` uses. A later
  /// word hides an earlier one of the same name and number of arguments.
  template <detail::rule_text::Learnable... More>
  [[nodiscard]] Lexicon with(const More&... more) const {
    Lexicon larger = *this;
    (larger.words_.learn(more), ...);
    return larger;
  }

  /// With a name for a number, such as a phase.
  [[nodiscard]] Lexicon with_number(std::string_view name, std::int64_t number) const {
    Lexicon larger = *this;
    larger.words_.name(name, detail::Literal(number));
    return larger;
  }

  /// For the parser.
  [[nodiscard]] const detail::rule_text::Words& words() const { return words_; }

 private:
  detail::rule_text::Words words_;
};

}  // namespace graft
