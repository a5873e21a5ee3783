// Makes small faults in a rule, one at a time. It changes the rule as it is written, and not its phrases.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/pattern/print.hpp"
#include "graft/verify/prove/cases.hpp"

namespace mutants {

using graft::detail::Form;
using graft::detail::Node;
using Table = std::vector<Node>;

struct Mutant {
  const graft::Rule* original;
  std::string change;
  Table table;

  [[nodiscard]] graft::Rule rule() const { return {original->name(), std::span(table), original->options()}; }
};

/// Each op and the one that it is most easily taken for, without their dialect.
inline constexpr auto lookalikes = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"add", "sub"},
     {"mul", "add"},
     {"maximum", "minimum"},
     {"greater", "greater_equal"},
     {"equal", "greater_equal"},
     {"floor", "ceil"},
     {"abs", "negate"},
     {"exp", "tanh"},
     {"log", "exp"},
     {"sin", "cos"},
     {"erf", "tanh"},
     {"sigmoid", "tanh"},
     {"rsqrt", "reciprocal"},
     {"intdiv", "mul"},
     {"logical_and", "logical_or"},
     {"logical_xor", "logical_or"},
     {"bitwise_and", "bitwise_or"},
     {"bitwise_xor", "bitwise_or"},
     {"arithmetic_right_shift", "logical_right_shift"},
     {"logical_left_shift", "logical_right_shift"},
     {"reduce_max", "reduce_min"},
     {"reduce_all", "reduce_any"},
     {"reduce_sum", "reduce_product"},
     {"AddV2", "Sub"},
     {"Mul", "AddV2"},
     {"Maximum", "Minimum"},
     {"Greater", "GreaterEqual"},
     {"Less", "LessEqual"},
     {"Equal", "NotEqual"},
     {"Floor", "Ceil"},
     {"Round", "Floor"},
     {"Abs", "Neg"},
     {"Relu", "Relu6"},
     {"Sin", "Cos"},
     {"Exp", "Expm1"},
     {"Log", "Log1p"},
     {"Sqrt", "Rsqrt"},
     {"Sigmoid", "Tanh"},
     {"Elu", "Selu"},
     {"Square", "Abs"},
     {"Div", "FloorDiv"},
     {"RealDiv", "Mul"},
     {"Mod", "FloorMod"},
     {"LogicalAnd", "LogicalOr"},
     {"Max", "Min"},
     {"Sum", "Mean"},
     {"Prod", "Sum"},
     {"All", "Any"},
     {"ArgMax", "ArgMin"},
     {"Real", "Imag"},
     {"MaxPool", "AvgPool"},
     {"Cumsum", "Cumprod"},
     {"LowerBound", "UpperBound"},
     {"Softmax", "LogSoftmax"},
     {"UnsortedSegmentSum", "UnsortedSegmentProd"},
     {"UnsortedSegmentMax", "UnsortedSegmentMin"}});

class Mutator {
 public:
  Mutator(const graft::Rule& rule, const graft::Dialect& ops)
      : rule_(rule), ops_(ops), nodes_(rule.written()) {}

  std::vector<Mutant> run() && {
    const Node& left = nodes_.front();
    visit(left, left, false);
    visit(*left.end(), *left.end(), true);
    for (Node::Iterator guard = (*left.end()).end(); guard.at != nodes_.data() + nodes_.size(); ++guard) {
      note_narrowing(*guard);
      visit(*guard, *guard, false);
      drop_guard(*guard, *guard, {});
    }
    return std::move(made_);
  }

 private:
  static std::string shown(const Node& node) {
    constexpr std::size_t most = 70;
    const std::string text = graft::detail::print_term(node);
    return text.size() > most ? text.substr(0, most) + "..." : text;
  }

  /// Puts `with` in the place of a term.
  void add(std::string change, const Node& old, std::span<const Node> with) {
    Table table;
    graft::detail::append_term(table, {nodes_.data(), &old});
    for (std::size_t i = 0; i < table.size(); ++i) {
      table[i].size =
          static_cast<std::uint16_t>(table[i].size + (nodes_[i].holds(&old) ? with.size() - old.size : 0));
    }
    graft::detail::append_term(table, with);
    graft::detail::append_term(table, {old.end().at, nodes_.data() + nodes_.size()});
    made_.push_back({&rule_, std::move(change), std::move(table)});
  }

  /// Each part of a conjunction goes alone. If all of it does, `without` takes the place of `holder`.
  void drop_guard(const Node& guard, const Node& holder, std::span<const Node> without) {
    if (guard.form == Form::all_of) {
      drop_guard(guard.child(), guard, guard.child(1).subtree());
      drop_guard(guard.child(1), guard, guard.child().subtree());
    } else {
      add("drop " + shown(guard), holder, without);
    }
  }

  /// A guard that holds less often leaves a right rule right, so such a step is not made.
  void note_narrowing(const Node& guard) {
    if (guard.form == Form::all_of || guard.form == Form::any_of) {
      note_narrowing(guard.child());
      note_narrowing(guard.child(1));
    } else if (guard.form == Form::call && (guard.name.starts_with('<') || guard.name.starts_with('>'))) {
      narrowing_[&guard.child(1)] = guard.name.starts_with('<') ? -1 : 1;
    }
  }

  void visit(const Node& node, const Node& parent, bool is_right) {
    if (node.form == Form::guarded && node.child_count() == 2) {
      drop_guard(node.child(1), node, node.child().subtree());
    }
    if (node.form == Form::literal || node.form == Form::splat) {
      change_literal(node, parent);
    }
    if (is_right && node.form == Form::op) {
      change_op(node);
    }
    if (is_right && (node.form == Form::op || node.form == Form::like || node.is_arithmetic())) {
      swap_operands(node);
    }
    for (const Node& child : node) {
      visit(child, node.form == Form::ints && parent.form == Form::attribute ? parent : node, is_right);
    }
  }

  void change_literal(const Node& node, const Node& parent) {
    Node changed = node;
    changed.name = node.form == Form::splat ? "splat" : node.name;
    const auto add_changed = [&] {
      add(graft::str(shown(node), " to ", shown(changed), " in ", shown(parent)), node, {&changed, 1});
    };
    if (node.literal.sort == graft::Sort::boolean) {
      changed.literal.integer = 1 - node.literal.integer;
      add_changed();
    }
    for (const int step : {1, -1}) {
      if (narrowing_[&node] == step) {
        continue;
      }
      if (node.literal.sort == graft::Sort::integer) {
        changed.literal.integer = node.literal.integer + step;
        add_changed();
      } else if (node.literal.sort == graft::Sort::real && node.literal.real + step != node.literal.real &&
                 !std::isnan(node.literal.real)) {
        changed.literal.real = node.literal.real + step;
        add_changed();
      }
    }
    constexpr auto opposites =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"NHWC", "NCHW"},
                                                                      {"NDHWC", "NCDHW"},
                                                                      {"SAME", "VALID"},
                                                                      {"NONE", "RELU"},
                                                                      {"RELU6", "RELU"},
                                                                      {"PROPAGATE", "IGNORE"},
                                                                      {"BILINEAR", "NEAREST_NEIGHBOR"},
                                                                      {"SINGLE_ROUND", "DOUBLE_ROUND"},
                                                                      {"REFLECT", "SYMMETRIC"}});
    if (const std::string_view other = partner(opposites, node.literal.text); !other.empty()) {
      changed.literal.text = other;
      add_changed();
    }
  }

  static std::string_view partner(std::span<const std::pair<std::string_view, std::string_view>> pairs,
                                  std::string_view name) {
    const auto found = std::ranges::find_if(
        pairs, [&](const auto& pair) { return pair.first == name || pair.second == name; });
    return found == pairs.end() ? "" : (found->first == name ? found->second : found->first);
  }

  void change_op(const Node& node) {
    const std::string_view dialect = node.op->dialect();
    const std::string_view other = partner(lookalikes, node.op->name.substr(dialect.size() + 1));
    if (const graft::OpSpec* spec = ops_.find(graft::str(dialect, '.', other))) {
      Table changed(node.subtree().begin(), node.subtree().end());
      changed.front().op = spec;
      changed.front().name = spec->name;
      add(graft::str(other, " for ", shown(node)), node, changed);
    }
  }

  /// The last two of a choice, and else the first two, unless their order is known not to matter.
  void swap_operands(const Node& node) {
    const bool chooses = node.name == "tosa.select" || node.name == "tf.SelectV2";
    const std::size_t first = node.form == Form::like || chooses ? 1 : 0;
    const bool commutes = node.form == Form::op ? node.op->has(graft::Trait::commutative)
                                                : node.is_arithmetic() && node.name != "-" &&
                                                      node.name != "/" && node.name != "%";
    if (commutes || node.child_count() < first + 2) {
      return;
    }
    const Node& left = node.child(first);
    const Node& right = node.child(first + 1);
    if (left.is_about_attributes() || right.is_about_attributes() ||
        graft::detail::print_term(left) == graft::detail::print_term(right)) {
      return;
    }
    Table changed(node.subtree().begin(), node.subtree().end());
    const auto start = changed.begin() + (&left - &node);
    std::rotate(start, start + left.size, start + left.size + right.size);
    add("swap in " + shown(node), node, changed);
  }

  const graft::Rule& rule_;
  const graft::Dialect& ops_;
  std::span<const Node> nodes_;
  std::map<const Node*, int> narrowing_;
  std::vector<Mutant> made_;
};

}  // namespace mutants
