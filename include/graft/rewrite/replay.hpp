// Repeats a rewrite without evaluating its right side.
//
// Completion and inference see only types, attributes and constants. So a right side that is just ops on
// captured values gives the same ops whenever those values have the same types, and a large graph has few.
// The same graph comes out as without this, but that an op which only changes its kind does so in place.
#pragma once

#include <span>

#include "graft/pattern/first_match.hpp"

namespace graft::detail {

/// What one rule has built in one graph.
class Replayer {
 public:
  /// Whether the right side has only ops, variables and literals, and holds for any constants.
  static bool suits(const Rule& rule) {
    for (const Node& node : rule.right().subtree()) {
      if (node.form > Form::attribute) {
        return false;
      }
    }
    return !rule.options().if_exact;
  }

  [[gnu::cold]] Replayer(const Rule& rule, Storage& graph, bool in_place)
      : graph_(&graph), match_(rule, graph), may_recast_(in_place && is_flat(rule.left())) {
    for (const Node& node : rule.right().subtree()) {
      if (node.form == Form::variable && inputs_.find(node.slot) == inputs_.size()) {
        inputs_.push_back(node.slot);
      }
    }
    key_.grow_to(inputs_.size() + 2);
    values_.grow_to(inputs_.size());
  }

  /// If the rule matches at `root` as it did before, builds the same ops and returns the replacement. Else it
  /// returns `no_id`, and `record` can be told what the rule does there. The root's own result means that the
  /// root has become the new op.
  Id replay(Id root, std::uint16_t rule) {
    has_key_ = graph_->result_end(root) == graph_->ops[root].first_result + 1 && match_.holds_at(root) &&
               find_key(root);
    if (!has_key_ || row_ == no_id) {
      return no_id;
    }
    const Recipe& recipe = recipes_[row_];
    const Origin origin = graph_->origin_like(root, key_[0], rule);
    if (recipe.keeps_operands && graph_->recast(root, recipe.steps[0].kind, recipe.steps[0].extra, rule)) {
      return graph_->ops[root].first_result;
    }
    Id* next = values_.begin() + inputs_.size();
    for (const Id zero : recipe.zeros) {
      if (Value(graph_, zero).op().is_erased()) {
        return no_id;
      }
      *next++ = zero;
    }
    return build(recipe, origin, next);
  }

  /// Remembers what the rule built of its first match.
  [[gnu::noinline]] void record(Op root, std::span<const Op> created, Value replacement) {
    Recipe recipe;
    if (!has_key_ || recipes_.size() == most_recipes || !describe(created, replacement, recipe)) {
      return;
    }
    if (row_ == no_id) {
      row_ = static_cast<Id>(recipes_.size());
      recipes_.grow_to(row_ + 1);
      index_.add(hash_of_key(), row_);
    }
    values_.grow_to(inputs_.size() + recipe.zeros.size() + recipe.steps.size());
    recipe.key = key_;
    recipe.keeps_operands = created.size() == 1 && created[0].result() == replacement && may_recast_ &&
                            replacement.type() == root.result().type() &&
                            created[0].operands() == root.operands() &&
                            root.operand_count() == inputs_.size();
    recipes_[row_] = std::move(recipe);
  }

 private:
  static constexpr std::size_t most_recipes = 1 << 14;

  struct Step {
    std::uint16_t kind;
    Id extra;
    Id type;
    std::size_t operands;
  };

  /// Values are numbered in a row: the captures, the region's zeros, then each step's result.
  struct Recipe {
    Table<Id> key;
    Table<Id> zeros;
    Table<Step> steps;
    Table<Id> sources;            // The operands of each step, then the replacement.
    bool keeps_operands = false;  // Whether the one step takes the root's operands, and gives its type.
  };

  static bool is_flat(const Node& left) {
    for (const Node& child : left) {
      if (child.form != Form::variable && child.form != Form::attribute) {
        return false;
      }
    }
    return true;
  }

  /// The key is the region, the type being replaced and those of the captures. A constant has none, because
  /// inference may read its elements.
  bool find_key(Id root) {
    Id changes = 0;  // Mostly the key is the last one again.
    const auto set = [&](std::size_t i, Id part) { changes |= std::exchange(key_[i], part) ^ part; };
    set(0, graph_->ops[root].region);
    set(1, graph_->values[graph_->ops[root].first_result].type);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Value input = match_.capture(inputs_[i]).value();
      if (!input || input.op().id() == root || input.op().is(builtin::constant)) {
        row_ = no_id;
        return false;
      }
      values_[i] = input.id();
      set(i + 2, graph_->values[input.id()].type);
    }
    if (changes != 0 || row_ == no_id) {
      row_ = index_.find(hash_of_key(), [&](Id row) { return recipes_[row].key == key_; });
    }
    return true;
  }

  [[nodiscard]] std::uint64_t hash_of_key() const {
    std::uint64_t hash = 0;
    for (const Id part : key_) {
      hash = mix(hash, part);
    }
    return hash;
  }

  Id build(const Recipe& recipe, Origin origin, Id* next) {
    Storage& graph = *graph_;
    const Id* const values = values_.begin();
    const Id* source = recipe.sources.begin();
    Table<Id>& in_region = graph.regions[origin.region].ops;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      graph.note_use_in(origin.region, values[i]);
    }
    for (const Step& step : recipe.steps) {
      const Id op = graph.add_op(step.kind, step.extra, origin);
      for (const Id* end = source + step.operands; source != end; ++source) {
        graph.add_operand(op, values[*source]);
      }
      *next++ = graph.add_result(op, step.type);
      in_region.push_back(op);
    }
    return values[*source];
  }

  /// Fails where a replay could not tell which value to use, or would have to make a constant.
  bool describe(std::span<const Op> created, Value replacement, Recipe& recipe) const {
    Table<Id> numbered;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (numbered.find(values_[i]) != i) {
        return false;
      }
      numbered.push_back(values_[i]);
    }
    for (const Id zero : graph_->regions[key_[0]].zeros) {
      if (zero != 0 && Value(graph_, zero - 1).is_used()) {
        recipe.zeros.push_back(zero - 1);
        numbered.push_back(zero - 1);
      }
    }
    const auto use = [&](Value value) {
      recipe.sources.push_back(static_cast<Id>(numbered.find(value.id())));
      return recipe.sources.back() != numbered.size();
    };
    for (const Op op : created) {
      const OpRecord& made = graph_->ops[op.id()];
      if (op.result_count() != 1 || !op.is_pure() ||
          (made.extra != 0 && !graph_->extras[made.extra].is_shared)) {
        return false;
      }
      for (std::size_t i = 0; i < op.operand_count(); ++i) {
        if (!use(op.operand(i))) {
          return false;
        }
      }
      numbered.push_back(made.first_result);
      recipe.steps.push_back(
          {made.kind, made.extra, graph_->values[made.first_result].type, op.operand_count()});
    }
    return use(replacement);
  }

  Storage* graph_;
  FirstMatch match_;
  bool may_recast_;              // Only if the left side is one op on variables.
  Table<std::uint16_t> inputs_;  // The slots that the right side reads.
  Table<Recipe> recipes_;
  HashIndex index_;
  // Of the present match.
  bool has_key_ = false;
  Table<Id> key_;
  Id row_ = no_id;
  Table<Id> values_;
};

}  // namespace graft::detail
