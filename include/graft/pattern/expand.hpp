// Spells out the phrases of a rule, so that nothing but the printer meets one. An argument is put wherever
// its parameter stands. Every other variable of a phrase gets the call as its owner, and so cannot meet one
// of the same name outside.
#pragma once

#include <span>

#include "graft/ir/limits.hpp"
#include "graft/pattern/node.hpp"

namespace graft::detail {

constexpr Node misuse(Mistake mistake, const Node& culprit) {
  return {.form = Form::misuse, .mistake = mistake, .place = culprit.place, .name = culprit.name};
}

constexpr bool has_phrase(std::span<const Node> nodes) {
  for (const Node& node : nodes) {  // NOLINT(readability-use-anyofallof): cheaper for the compiler to run.
    if (node.form == Form::phrase) {
      return true;
    }
  }
  return false;
}

class Expander {
 public:
  /// With no room in `out`, it only counts.
  constexpr Expander(std::span<const Node> terms, std::span<Node> out) : out_(out) {
    for (std::size_t at = 0; at < terms.size(); at += terms[at].size) {
      copy(terms[at], Call{}, 0);
    }
  }

  static constexpr std::size_t most_depth = 4 * limits::nesting;

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr bool is_too_large() const { return is_too_large_; }

 private:
  // Phrases that only pass their arguments on take steps and stack, and add no term.
  static constexpr std::size_t most_steps = 3 * limits::rule_terms;

  struct Call {
    const Node* node = nullptr;
    const Call* caller = nullptr;
    std::uint16_t number = 0;  // 0 for the rule itself.
    std::uint32_t place = 0;   // Of the outermost call.
  };

  /// A term, and the call in whose body it is written.
  struct Closure {
    const Node* node;
    const Call* call;
    bool is_other_term = false;  // Whether a parameter led to it, and it is no variable.
  };

  /// What a variable stands for: the argument if it is a parameter, and else itself.
  static constexpr Closure resolve(const Node& variable, const Call& call) {
    if (call.number != 0) {
      Node::Iterator parameter = call.node->definition->begin();
      for (const Node& argument : *call.node) {
        if ((*parameter).name == variable.name) {
          return argument.form == Form::variable ? resolve(argument, *call.caller)
                                                 : Closure{&argument, call.caller, true};
        }
        ++parameter;
      }
    }
    return {&variable, &call};
  }

  constexpr void copy(const Node& node, const Call& call, std::size_t depth) {
    is_too_large_ =
        is_too_large_ || ++steps_ > most_steps || depth > most_depth || size_ == limits::rule_terms;
    if (is_too_large_) {
      return;
    }
    if (node.form == Form::phrase) {
      const Call inner{&node, &call, ++calls_, call.number == 0 ? node.place : call.place};
      copy(node.definition->body(), inner, depth + 1);
      return;
    }
    const Closure meant = node.names_variable() ? resolve(node, call) : Closure{&node, &call};
    if (!meant.is_other_term) {
      const std::size_t at = emit(node, meant);
      for (const Node& child : node) {
        copy(child, call, depth + 1);
      }
      if (!out_.empty()) {
        out_[at].size = static_cast<std::uint16_t>(size_ - at);
      }
    } else if (node.form == Form::variable) {
      copy(*meant.node, *meant.call, depth + 1);
    } else if (meant.node->form == Form::any) {
      copy(node.child(), call, depth + 1);
    } else {  // Only a variable can name a match.
      emit(misuse(Mistake::misplaced_term, *meant.node), meant);
    }
  }

  constexpr std::size_t emit(const Node& node, const Closure& meant) {
    if (!out_.empty()) {
      Node& made = out_[size_];
      made = node;
      made.name = meant.node->name;
      made.owner = node.names_variable() && made.name == result_name ? 0 : meant.call->number;
      made.place = meant.call->number == 0 ? meant.node->place : meant.call->place;
    }
    return size_++;
  }

  std::span<Node> out_;
  std::size_t size_ = 0;
  std::size_t steps_ = 0;
  std::uint16_t calls_ = 0;
  bool is_too_large_ = false;
};

/// One term without phrases, for as long as it is being checked.
class Expansion {
 public:
  constexpr explicit Expansion(const Node& written) : root_(&written) {
    if (!has_phrase(written.subtree())) {
      return;
    }
    const Expander count(written.subtree(), {});
    size_ = count.is_too_large() ? 1 : count.size();
    root_ = own_ = new Node[size_];  // Not a vector, which takes the compiler several times as long to run.
    if (count.is_too_large()) {
      *own_ = misuse(Mistake::rule_too_large, written);
    } else {
      Expander(written.subtree(), {own_, size_});
    }
  }
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;
  constexpr ~Expansion() {
    if (size_ != 0) {
      delete[] own_;
    }
  }

  [[nodiscard]] constexpr const Node& root() const { return *root_; }

 private:
  const Node* root_;
  Node* own_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace graft::detail
