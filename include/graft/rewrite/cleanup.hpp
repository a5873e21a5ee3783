// Removes dead code and common subexpressions.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "graft/ir/graph.hpp"

namespace graft {
namespace detail {

/// Erases ops, and then whatever only they kept alive.
class Eraser {
 public:
  /// Calls `survived` with each producer that lost a use but stays.
  template <std::invocable<Op> Survived>
  void erase(Op first, Survived&& survived) {
    release(first);
    while (!released_.empty()) {
      const Value value(first.storage(), released_.back());
      released_.pop_back();
      const Op op = value.op();
      if (value.is_used() || (!op.is_erased() && (has_used_sibling(value) || !op.is_pure()))) {
        survived(op);
      } else if (!op.is_erased()) {
        release(op);
      }
    }
  }

  void erase(Op first) {
    erase(first, [](Op /*survivor*/) {});
  }

 private:
  /// It looks outwards from the value, so that results which die in a row do not each pass all the others.
  static bool has_used_sibling(Value value) {
    const Op op = value.op();
    const std::size_t index = value.index();
    for (std::size_t step = 1, count = op.result_count(); step <= index || index + step < count; ++step) {
      if ((step <= index && op.result(index - step).is_used()) ||
          (index + step < count && op.result(index + step).is_used())) {
        return true;
      }
    }
    return false;
  }

  [[gnu::noinline]] void release(Op op) {
    for_each_dependency(op, [&](Value operand) { released_.push_back(operand.id()); });
    op.erase();
  }

  Table<Id> released_;  // Values that lost a use.
};

inline std::size_t hash_bytes(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

inline std::uintptr_t address_of(const Tensor& tensor) {
  return reinterpret_cast<std::uintptr_t>(tensor.bytes().data());
}

/// Of the type and of the first, middle and last element, which tell most weights apart.
inline std::size_t hash_sample(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  const std::size_t width = std::min(byte_width(tensor.dtype()), bytes.size());
  const std::size_t last = width == 0 ? 0 : (bytes.size() / width) - 1;
  std::size_t hash = tensor.type().hash();
  for (const std::size_t position : {std::size_t{0}, last / 2, last}) {
    hash = (hash * 31) + hash_bytes(bytes.subspan(position * width, width));
  }
  return hash;
}

inline std::size_t hash_attribute(const Attribute& attribute) {
  const Tensor* elements = attribute.get_if<Tensor>();
  if (elements == nullptr) {
    return attribute.hash();
  }
  return hash_sample(*elements) + (elements->is_uniform() ? 0 : hash_bytes(elements->bytes()));
}

inline std::size_t hash_computation(Op op) {
  std::size_t hash = op.spec().id + op.parent().id();
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    hash = (hash * 0x9E3779B97F4A7C15U) + op.operand(i).id();
  }
  for (const NamedAttribute& attribute : op.attributes()) {
    hash = (hash * 31) + hash_attribute(attribute.value);
  }
  return hash;
}

inline bool is_same_computation(Op left, Op right) {
  return left.is(right.spec()) && left.parent() == right.parent() && left.operands() == right.operands() &&
         left.attributes() == right.attributes();
}

/// Finds the first of each group of interchangeable ops.
///
/// Equal ops have the same cheap key: their first operand, or a sample of a constant. Most ops are
/// alone with their key, so only those that find it taken by a different op are hashed in full.
class Originals {
 public:
  explicit Originals(const Graph& graph) : by_operand_(graph.value_id_bound()) {}

  /// An earlier op that is the same as `op`, or else `op`.
  Op find_or_add(Op op) {
    constexpr std::size_t worth_reading = 1024;
    const Tensor* elements = op.is(builtin::constant) ? op.result().constant() : nullptr;
    if (elements == nullptr || elements->bytes().size() <= worth_reading) {
      return find_or_add_by_content(op);
    }
    // Constants that share their bytes need not each be read.
    const std::uint64_t hash = mix(address_of(*elements), op.parent().id()) + elements->type().hash();
    Id found =
        by_address_.find(hash, [op](Id other) { return is_same_computation(Op(op.storage(), other), op); });
    if (found == no_id) {
      found = find_or_add_by_content(op).id();
      by_address_.add(hash, found);
    }
    return {op.storage(), found};
  }

 private:
  Op find_or_add_by_content(Op op) {
    const Op holder(op.storage(), claim_key(op));
    if (holder == op || is_same_computation(holder, op)) {
      return holder;
    }
    return {op.storage(), claim(by_computation_, hash_computation(op), op,
                                [op](Id other) { return is_same_computation(Op(op.storage(), other), op); })};
  }

  struct Holder {
    Id op = no_id;
  };

  template <std::predicate<Id> Wanted>
  static Id claim(HashIndex& index, std::size_t hash, Op op, const Wanted& is_wanted) {
    const Id found = index.find(hash, is_wanted);
    if (found == no_id) {
      index.add(hash, op.id());
    }
    return found == no_id ? op.id() : found;
  }

  /// The first op that had the key of `op`.
  Id claim_key(Op op) {
    if (op.operand_count() == 0) {
      const std::size_t hash = op.is(builtin::constant) ? hash_sample(*op.result().constant()) : op.spec().id;
      return claim(by_sample_, hash, op, [](Id /*other*/) { return true; });
    }
    Id& first = by_operand_[op.operand(0).id()].op;
    first = first == no_id ? op.id() : first;
    return first;
  }

  Table<Holder> by_operand_;
  HashIndex by_address_;
  HashIndex by_sample_;
  HashIndex by_computation_;
};

inline void merge_common_ops(Region region, Originals& originals) {
  for (const Op op : region.ops()) {
    for (std::size_t i = 0; i < op.region_count(); ++i) {
      merge_common_ops(op.region(i), originals);
    }
    const Op first = op.region_count() == 0 && op.is_pure() ? originals.find_or_add(op) : op;
    if (first != op) {
      for (std::size_t i = 0; i < op.result_count(); ++i) {
        op.result(i).replace_uses(first.result(i));
      }
      op.erase();
    }
  }
}

}  // namespace detail

/// Erases the pure ops whose results nothing needs.
inline void remove_dead_code(Graph& graph) {
  detail::Eraser eraser;
  detail::for_each_op(graph, [&](Op op) {
    if (op.is_dead()) {
      eraser.erase(op);
    }
  });
}

/// Keeps one of each group of equal pure ops, or equal constants, within a region.
inline void remove_common_subexpressions(Graph& graph) {
  detail::Originals originals(graph);
  for (const Region function : graph.functions()) {
    detail::merge_common_ops(function, originals);
  }
}

}  // namespace graft
