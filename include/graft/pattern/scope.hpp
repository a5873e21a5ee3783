// Finds the first mistake in a rule. It is ordinary C++, which the compiler runs on a rule's table, and the
// parser on one that it has read.
#pragma once

#include <string_view>

#include "graft/pattern/expand.hpp"
#include "graft/pattern/term_checker.hpp"

namespace graft::detail {

/// Learns the variables of a left side.
class Scope : public TermChecker {
 public:
  constexpr explicit Scope(const Node& written) {
    const Expansion expansion(written, true);
    const Node& left = expansion.root();
    declare({.name = result_name}, Sort::value);
    if (left.size > limits::pattern_terms) {
      report(Mistake::rule_too_large, left);
    }
    results_ = check_root(left);
    if (left.binds_gradient) {
      bind_gradient(left);
    } else {
      bind(left, Sort::value);
    }
    forget_those_of_phrases();
  }

  constexpr void check_replacement(const Node& right) { check(right, results_); }

 private:
  /// Gives the most results that it can have.
  constexpr std::size_t check_root(const Node& wrapped) {
    const Node& node = wrapped.unwrapped();
    if (node.form != Form::either && node.form != Form::roots) {
      if (node.form != Form::op && node.form != Form::family) {
        report(node.form == Form::misuse ? node.mistake : Mistake::misplaced_term, node);
      }
      root_name_ = node.name;
      return node.form == Form::op && node.sort == Sort::value ? 1 : any_number;
    }
    std::size_t results = 0;
    for (const Node& child : node) {
      const std::size_t own = check_root(child);
      results = node.form == Form::roots ? results + own : std::max(results, own);
    }
    return results;
  }

  /// The right side gives a result for each float operand, and only a graph tells which those are.
  constexpr void bind_gradient(const Node& left) {
    const Node& op = left.child();
    if (!belongs(op, left)) {
      report(Mistake::misplaced_term, op);
    }
    bind(op, Sort::value);
    require_new({.form = Form::variable, .place = left.place, .name = left.name});
    declare(left, results_ == 1 ? Sort::value : (op.sort == Sort::values ? Sort::values : Sort::any));
    results_ = any_number;
  }

  /// Whether a child of this form can stand under its parent on the left.
  static constexpr bool belongs(const Node& child, const Node& parent) {
    if (child.form == Form::roots) {
      return false;
    }
    switch (parent.form) {
      case Form::op:
      case Form::family: return child.sort != Sort::text || child.form != Form::literal;
      case Form::ints: return child.form == Form::literal && child.sort == Sort::integer;
      case Form::matrix: return child.form == Form::ints;
      case Form::pick: return child.form == Form::op;
      case Form::many: return child.form == Form::variable || child.form == Form::any;
      case Form::attrs_of: return child.form == Form::variable;
      case Form::guarded: return &child != &parent.child() || !child.is_list();
      case Form::extract: return !child.is_list();
      default: return !child.is_list() && child.form != Form::attrs_of;
    }
  }

  /// `sort` is what stands at this place of the graph.
  constexpr void bind(const Node& node, Sort sort) {
    for (const Node& child : node) {
      if (child.form != Form::misuse && !belongs(child, node)) {
        report(Mistake::misplaced_term, child);
      }
    }
    switch (node.form) {
      case Form::variable: declare(node, sort); return;
      case Form::as:
        declare(node, node.unwrapped().form == Form::constant ? Sort::tensor : sort);
        bind(node.child(), sort);
        return;
      case Form::guarded:
        bind(node.child(), sort);
        check_guard(node.child(1));
        return;
      case Form::extract: bind_record(node, sort); return;
      case Form::constant: bind(node.child(), Sort::tensor); return;
      case Form::many: bind(node.child(), Sort::values); return;
      case Form::each: bind_each(node); return;
      case Form::attribute:
        check_attribute(node, node.child());
        bind(node.child(), node.sort);
        return;
      case Form::attrs_of:
        expect(check(node.child()), Sort::value, Mistake::wrong_argument_type, node);
        return;
      case Form::either: bind_alternatives(node, sort); return;
      case Form::maybe: bind_optional(node); return;
      case Form::roots: bind_roots(node); return;
      default: break;
    }
    if (node.form >= Form::call) {
      report(node.form == Form::misuse ? node.mistake : Mistake::misplaced_term, node);
    }
    for (const Node& child : node) {
      bind(child, Sort::value);
    }
  }

  constexpr void check_attribute(const Node& attribute, const Node& wrapped) {
    const Node& node = wrapped.unwrapped();
    expect(node.sort, attribute.sort, Mistake::wrong_attribute_type, attribute);
    if (node.form != Form::ints && node.form != Form::matrix) {
      for (const Node& child : node) {
        check_attribute(attribute, child);
      }
    }
  }

  constexpr void bind_record(const Node& node, Sort sort) {
    bind(node.child(), sort);
    for (std::size_t i = 0; i < node.parameters.size(); ++i) {
      bind(node.child(i + 1), node.parameters[i]);
    }
  }

  constexpr void bind_each(const Node& each) {
    const std::uint64_t before = always_bound();
    for (std::size_t i = 0; i < each.binder_count(); ++i) {
      require_new(each.child(2 * i));
    }
    bind(each.body(), Sort::value);
    for (std::size_t i = 0; i < each.binder_count(); ++i) {
      const Sort item = read(each.child(2 * i));
      const Node& list = each.child((2 * i) + 1);
      if (list.form != Form::variable) {
        report(Mistake::misplaced_term, list);
      } else if (item != Sort::integer) {
        expect(item, Sort::value, Mistake::wrong_argument_type, each);
      }
      declare(list, item == Sort::integer ? Sort::ints : Sort::values);
    }
    for (const Node& inner : each.body().subtree()) {
      if (inner.names_variable() && each.is_per_item(inner)) {
        forget(inner, before);
      }
    }
  }

  constexpr void bind_alternatives(const Node& node, Sort sort) {
    const std::uint64_t before = always_bound();
    std::uint64_t common = ~std::uint64_t{0};
    for (const Node& alternative : node) {
      keep_bound(before);
      bind(alternative, sort);
      common &= always_bound();
    }
    keep_bound(common);
  }

  constexpr void bind_optional(const Node& node) {
    if (node.bypass().is_list() || node.bypass().is_about_attributes()) {
      report(Mistake::misplaced_term, node);
    }
    const std::uint64_t before = always_bound();
    bind(node.bypass(), Sort::value);
    const std::uint64_t without = always_bound();
    keep_bound(before);
    bind(node.child(), Sort::value);
    keep_bound(without & always_bound());
  }

  constexpr void bind_roots(const Node& roots) {
    for (const Node& root : roots) {
      bool connected = &root == &roots.child();
      for (const Node& node : root.subtree()) {
        connected =
            connected || (node.names_variable() && is_always_bound(node) && fits(read(node), Sort::value));
      }
      if (!connected) {
        report(Mistake::unconnected_root, root);
      }
      bind(root, Sort::value);
    }
  }

  std::size_t results_ = 0;
};

/// Where in a rule a term stands that uses the left side's variables.
enum class Role : std::uint8_t { replacement, guard, capture };

constexpr Diagnosis diagnose(Scope scope, const Node& written, Role role) {
  if (scope.diagnosis.mistake != Mistake::none) {
    // A mistake on the left is reported once, and not the many that follow from it.
    return role == Role::replacement ? scope.diagnosis : Diagnosis{};
  }
  const Expansion term(written);
  if (role == Role::guard) {
    scope.check_guard(term.root());
  } else {
    scope.check_replacement(term.root());
  }
  return scope.diagnosis;
}

}  // namespace graft::detail
