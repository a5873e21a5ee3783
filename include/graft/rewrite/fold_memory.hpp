// Remembers folds of the weights that several ops use, so that each op does not get a copy of its own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "graft/rewrite/cleanup.hpp"

namespace graft::detail {

/// Copies of a smaller tensor cost about what their ops do, and merge as common subexpressions.
inline bool is_weight(const Tensor& tensor) { return tensor.size() > 256; }

inline bool is_only_user(Op op, Value value) {
  Use use = value.first_use();
  while (use && use.user() == op) {
    use = use.next();
  }
  return !use;
}

/// A set of tensors' bytes, known by their address.
class ByteSet {
 public:
  [[nodiscard]] bool contains(const Tensor& tensor) const {
    const std::uintptr_t address = address_of(tensor);
    return index_.find(address, [&](Id row) { return addresses_[row] == address; }) != no_id;
  }

  /// Returns whether they are new.
  bool insert(const Tensor& tensor) {
    const bool is_new = !contains(tensor);
    if (is_new) {
      index_.add(address_of(tensor), addresses_.size());
      addresses_.push_back(address_of(tensor));
    }
    return is_new;
  }

 private:
  Table<std::uintptr_t> addresses_;
  HashIndex index_;
};

/// Serves one pass over one graph.
class FoldMemory {
 public:
  struct Entry {
    const OpSpec* spec;
    Attributes attributes;
    Tensors operands;
    Tensors results;
    Op holder;  // A constant that had the first result.
  };

  /// The bytes of the constants that the model brought, without those that it only asked for.
  std::int64_t given_bytes(Storage& graph) {
    survey(graph);
    return given_bytes_;
  }

  /// An earlier fold of such an op on such operands, or null.
  Entry* find(Op op, const Tensors& operands) {
    if (entries_.empty()) {
      return nullptr;
    }
    const Id row = index_.find(hash_of(op, operands), [&](Id other) {
      const Entry& entry = entries_[other];
      return op.is(*entry.spec) && entry.attributes == op.attributes() && entry.operands == operands;
    });
    return row == no_id ? nullptr : &entries_[row];
  }

  /// Keeps the fold if another op may ask for it. Otherwise its operands must be free to go.
  void offer(Op op, Tensors operands, const Tensors& results, Op holder) {
    if (!uses_shared_weight(op)) {
      return;
    }
    // A result that the graph has dropped may still be the way to one that it holds.
    constexpr std::int64_t most_held = std::int64_t{1} << 28;
    std::int64_t added = 0;
    for (const Tensor& result : results) {
      shared_.insert(result);
      added += address_of(result) == address_of(operands.front()) ? 0 : std::ssize(result.bytes());
    }
    if (added != 0 && held_bytes_ + added > most_held) {
      entries_.clear();
      index_ = {};
      held_bytes_ = 0;
    }
    held_bytes_ += added;
    index_.add(hash_of(op, operands), entries_.size());
    entries_.push_back({&op.spec(), op.attributes(), std::move(operands), results, holder});
  }

 private:
  static std::uint64_t hash_of(Op op, const Tensors& operands) {
    constexpr std::size_t worth_reading = 1 << 16;
    std::uint64_t hash = op.spec().id;
    for (const Tensor& operand : operands) {
      const bool is_long = operand.bytes().size() > worth_reading;
      hash = mix(hash + operand.type().hash(), is_long ? address_of(operand) : hash_bytes(operand.bytes()));
    }
    for (const NamedAttribute& attribute : op.attributes()) {
      hash = mix(hash, attribute.value.hash());
    }
    return hash;
  }

  bool uses_shared_weight(Op op) {
    for (std::size_t i = 0; i < op.operand_count() && !op.spec().has(Trait::types_only); ++i) {
      if (const Tensor& elements = *op.operand(i).constant(); is_weight(elements)) {
        survey(*op.storage());
        if (shared_.contains(elements) || !is_only_user(op, op.operand(i))) {
          return true;
        }
      }
    }
    return false;
  }

  /// Several constants may share their bytes, as do the copies of an inlined function's.
  void survey(Storage& graph) {
    if (std::exchange(has_surveyed_, true)) {
      return;
    }
    ByteSet seen;
    for (Id id = 0; id < graph.ops.size(); ++id) {
      const Op op(&graph, id);
      if (!op.is_erased() && op.is(builtin::constant)) {
        const Tensor& elements = *op.result().constant();
        if (seen.insert(elements)) {
          given_bytes_ += std::ssize(elements.bytes());
        } else if (is_weight(elements)) {
          shared_.insert(elements);
        }
      }
    }
    const std::int64_t made = graph.budget.folded_bytes + (8 * graph.budget.table_elements);
    given_bytes_ = std::max<std::int64_t>(given_bytes_ - made, 0);
  }

  Table<Entry> entries_;
  HashIndex index_;
  std::int64_t held_bytes_ = 0;
  ByteSet shared_;  // An address that has gone stale only costs an entry.
  std::int64_t given_bytes_ = 0;
  bool has_surveyed_ = false;
};

}  // namespace graft::detail
