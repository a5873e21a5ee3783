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
    while (!producers_.empty()) {
      const Op op = producers_.back();
      producers_.pop_back();
      if (op.is_erased()) {
        continue;
      }
      if (op.is_dead()) {
        release(op);
      } else {
        survived(op);
      }
    }
  }

  void erase(Op first) {
    erase(first, [](Op /*survivor*/) {});
  }

 private:
  [[gnu::noinline]] void release(Op op) {
    for_each_dependency(op, [&](Value operand) { producers_.push_back(operand.op()); });
    op.erase();
  }

  Table<Op> producers_;
};

inline std::size_t hash_tensor(const Tensor& tensor) {
  // The ends and a few bytes between tell weights apart without reading them all.
  constexpr std::size_t whole = 4096;
  const std::span<const std::byte> bytes =
      tensor.bytes().first(tensor.is_uniform() ? byte_width(tensor.dtype()) : tensor.bytes().size());
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::hash<std::string_view> hash;
  std::size_t mixed = hash(text.substr(0, whole));
  for (std::size_t at = whole; at < text.size(); at += (text.size() / 64) + 64) {
    mixed = (mixed * 31) + hash(text.substr(at, 64));
  }
  return mixed;
}

/// What makes two ops interchangeable, as a hash and an equality.
struct SameComputation {
  std::size_t operator()(Op op) const {
    std::size_t hash = op.spec().id;
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      hash = (hash * 0x9E3779B97F4A7C15U) + op.operand(i).id();
    }
    for (const NamedAttribute& attribute : op.attributes()) {
      const Tensor* elements = attribute.value.get_if<Tensor>();
      hash = (hash * 31) + (elements != nullptr ? hash_tensor(*elements) + elements->type().hash()
                                                : std::hash<std::string>{}(to_string(attribute.value)));
    }
    return hash;
  }

  bool operator()(Op left, Op right) const {
    return left.is(right.spec()) && left.operands() == right.operands() &&
           left.attributes() == right.attributes();
  }
};

inline void merge_common_ops(Region region) {
  const SameComputation same;
  HashIndex seen;
  for (const Op op : region.ops()) {
    for (const Region nested : op.regions()) {
      merge_common_ops(nested);
    }
    if (op.region_count() != 0 || !op.is_pure()) {
      continue;
    }
    const std::size_t hash = same(op);
    const Op first(op.storage(),
                   seen.find(hash, [&](Id other) { return same(Op(op.storage(), other), op); }));
    if (!first) {
      seen.add(hash, op.id());
      continue;
    }
    for (std::size_t i = 0; i < op.result_count(); ++i) {
      op.result(i).replace_uses(first.result(i));
    }
    op.erase();
  }
}

}  // namespace detail

/// Erases the pure ops whose results nothing needs.
inline void remove_dead_code(Graph& graph) {
  detail::Eraser eraser;
  walk(graph, [&](Op op) {
    if (op.is_dead()) {
      eraser.erase(op);
    }
  });
}

/// Keeps one of each group of equal pure ops, or equal constants, within a region.
inline void remove_common_subexpressions(Graph& graph) {
  for (const Region function : graph.functions()) {
    detail::merge_common_ops(function);
  }
}

}  // namespace graft
