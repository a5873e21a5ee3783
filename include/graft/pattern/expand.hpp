// Spells out the phrases of a rule, so that nothing but the printer meets one. An argument is put wherever
// its parameter stands. Every other variable of a phrase gets the call as its owner, and so cannot meet one
// of the same name outside. On the left, an argument that stands in several places means one match.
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
  constexpr Expander(std::span<const Node> terms, std::span<Node> out, bool starts_with_left)
      : out_(out), is_left_(starts_with_left) {
    for (std::size_t at = 0; at < terms.size(); at += terms[at].size) {
      copy(terms[at], Call{}, 0);
      is_left_ = false;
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
    /// If it is an argument, and no variable: its parameter, and the call that takes it.
    const Node* parameter = nullptr;
    const Call* taker = nullptr;
    bool is_repeated = false;
  };

  static constexpr bool is_used_twice(const Node& parameter, const Node& definition) {
    std::size_t mentions = 0;
    for (const Node& node : definition.subtree()) {
      mentions += node.names_variable() && node.name == parameter.name ? 1U : 0U;
    }
    return mentions > 2;
  }

  /// Whether it is a pattern that can match in more than one way, for one operand or attribute.
  static constexpr bool is_open(const Node& term, std::size_t depth) {
    if (term.form == Form::phrase) {
      return depth < most_depth && is_open(term.definition->body(), depth + 1);
    }
    return term.sort != Sort::values && !term.is_list() &&
           (term.form == Form::op || term.form == Form::pick ||
            (Form::any <= term.form && term.form < Form::roots));
  }

  /// What a variable stands for: the argument if it is a parameter, and else itself.
  [[nodiscard]] constexpr Closure resolve(const Node& variable, const Call& call, bool is_repeated) const {
    if (call.number != 0) {
      Node::Iterator parameter = call.node->definition->begin();
      for (const Node& argument : *call.node) {
        if ((*parameter).name == variable.name) {
          is_repeated = is_repeated || (is_left_ && is_used_twice(*parameter, *call.node->definition));
          return argument.form == Form::variable
                     ? resolve(argument, *call.caller, is_repeated)
                     : Closure{&argument, call.caller, &*parameter, &call, is_repeated};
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
    Closure meant = node.names_variable() ? resolve(node, call, false) : Closure{&node, &call};
    if (meant.is_repeated && meant.node->form == Form::any) {
      meant = {meant.parameter, meant.taker};
    }
    if (meant.parameter == nullptr) {
      copy_whole(node, meant, call, depth);
    } else if (node.form == Form::variable && meant.is_repeated && is_open(*meant.node, depth)) {
      const std::size_t at = emit({.form = Form::as}, {meant.parameter, meant.taker});
      copy(*meant.node, *meant.call, depth + 1);
      close(at);
    } else if (node.form == Form::variable) {
      copy(*meant.node, *meant.call, depth + 1);
    } else if (meant.node->form == Form::any) {
      copy(node.child(), call, depth + 1);
    } else {  // Only a variable can name a match.
      emit(misuse(Mistake::misplaced_term, *meant.node), meant);
    }
  }

  constexpr void copy_whole(const Node& node, const Closure& meant, const Call& call, std::size_t depth) {
    const std::size_t at = emit(node, meant);
    const bool was_left = is_left_;
    for (const Node& child : node) {
      copy(child, call, depth + 1);
      is_left_ = is_left_ && node.form != Form::guarded;
    }
    is_left_ = was_left;
    close(at);
  }

  constexpr void close(std::size_t at) {
    if (!out_.empty()) {
      out_[at].size = static_cast<std::uint16_t>(size_ - at);
    }
  }

  constexpr std::size_t emit(const Node& node, const Closure& meant) {
    if (!out_.empty()) {
      Node& made = out_[size_];
      made = node;
      made.name = meant.node->name;
      // A table that was spelt out before keeps its owners.
      const std::uint16_t owner = meant.call->number == 0 ? meant.node->owner : meant.call->number;
      made.owner = node.names_variable() && made.name == result_name ? 0 : owner;
      made.place = meant.call->number == 0 ? meant.node->place : meant.call->place;
    }
    return size_++;
  }

  std::span<Node> out_;
  bool is_left_;
  std::size_t size_ = 0;
  std::size_t steps_ = 0;
  std::uint16_t calls_ = 0;
  bool is_too_large_ = false;
};

/// One term without phrases, for as long as it is being checked.
class Expansion {
 public:
  constexpr explicit Expansion(const Node& written, bool is_left = false) : root_(&written) {
    if (!has_phrase(written.subtree())) {
      return;
    }
    const Expander count(written.subtree(), {}, is_left);
    size_ = count.is_too_large() ? 1 : count.size();
    root_ = own_ = new Node[size_];  // Not a vector, which takes the compiler several times as long to run.
    if (count.is_too_large()) {
      *own_ = misuse(Mistake::rule_too_large, written);
    } else {
      Expander(written.subtree(), {own_, size_}, is_left);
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
