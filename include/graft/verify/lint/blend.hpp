// Lays one example over another, root on root, to get a graph that the rules of both may match.
//
// A draw for `f(g(x), y)` never has an op for `y`, so it never shows what that rule has in common with
// `f(x, h(y))`. Their blend is `f(g(x), h(y))`. This is unification, on graphs in place of patterns.
#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "graft/verify/check/generate.hpp"

namespace graft::detail {

/// Throws an `Error` when the two do not make a valid graph.
class Blender {
 public:
  /// Where the two disagree, `upper` has its way. `swapped` exchanges the first operands of the lower root.
  Example run(const Example& upper, const Example& lower, bool swapped) && {
    Values others = lower.root.operands();
    if (swapped && others.size() > 1) {
      std::swap(others[0], others[1]);
    }
    unify_all(upper.root.operands(), others);
    Values results;
    for (const Value result : upper.graph.main().results()) {
      results.push_back(copy(result));
    }
    builder_.set_results(results);
    blend_.root = copy(upper.root);
    return std::move(blend_);
  }

 private:
  /// Ids repeat from graph to graph, so a key also says whether it is of the first graph seen.
  template <class Handle>
  std::pair<bool, Id> key(Handle handle) {
    first_ = first_ != nullptr ? first_ : handle.storage();
    return {handle.storage() == first_, handle.id()};
  }

  /// An input can stand for anything. A constant may have been drawn in place of one.
  static int detail_of(Value value) {
    if (value.op().is(builtin::argument)) {
      return 0;
    }
    return value.constant() != nullptr ? 1 : 2;
  }

  Value resolve(Value value) {
    for (auto found = heirs_.find(key(value)); found != heirs_.end(); found = heirs_.find(key(value))) {
      value = found->second;
    }
    return value;
  }

  void unify(Value upper, Value lower) {
    if (key(upper) == key(lower)) {
      return;
    }
    if (detail_of(upper) < detail_of(lower)) {
      std::swap(upper, lower);
    }
    heirs_.emplace(key(lower), upper);
    if (upper.op().is(lower.op().spec())) {
      unify_all(upper.op().operands(), lower.op().operands());
    }
  }

  void unify_all(const Values& upper, const Values& lower) {
    for (std::size_t i = 0; i < upper.size() && i < lower.size(); ++i) {
      unify(resolve(upper[i]), resolve(lower[i]));
    }
  }

  Value copy(Value value) {
    const Value source = resolve(value);
    return copy(source.op()).result(source.index());
  }

  Op copy(Op op) {
    const auto [place, is_new] = copies_.try_emplace(key(op));
    if (is_new) {
      place->second = build(op);
    }
    require(static_cast<bool>(place->second), "an op would depend on itself");
    return place->second;
  }

  Op build(Op op) {
    if (op.is(builtin::argument)) {
      return builder_.argument(op.result().type(), str("in", ++inputs_)).op();
    }
    if (op.is(builtin::constant)) {
      return builder_.constant(*op.result().constant()).op();
    }
    Values operands;
    for (const Value operand : op.operands()) {
      operands.push_back(copy(operand));
    }
    const Op made = builder_.create(op.spec(), operands, op.attributes());
    require(made.result_count() == op.result_count(), "the op has other results");
    return made;
  }

  Example blend_;
  Builder builder_{blend_.graph};
  const Storage* first_ = nullptr;
  std::map<std::pair<bool, Id>, Value> heirs_;
  std::map<std::pair<bool, Id>, Op> copies_;
  std::size_t inputs_ = 0;
};

/// How likely two roots are to blend; 0 if they cannot.
inline int likeness(Op one, Op other) {
  if (!one.is(other.spec())) {
    return 0;
  }
  if (one.result_count() == 0 || other.result_count() == 0 || one.result().type() == other.result().type()) {
    return 3;
  }
  return one.result().dtype() == other.result().dtype() ? 2 : 1;
}

/// Each of `upper` over the most like of some of `lower`, where that makes a graph.
inline std::vector<Example> blends(const std::vector<Example>& upper, const std::vector<Example>& lower) {
  constexpr std::size_t longest_search = 100;
  std::vector<Example> made;
  for (std::size_t turn = 0; turn < upper.size(); ++turn) {
    const Op root = upper[turn].root;
    const Example* partner = nullptr;
    int best = 0;
    for (std::size_t k = 0; k < std::min(lower.size(), longest_search); ++k) {
      const Example& other = lower[(turn + k) % lower.size()];
      if (const int score = likeness(root, other.root); score > best) {
        best = score;
        partner = &other;
      }
    }
    try {
      if (partner != nullptr) {
        made.push_back(
            Blender().run(upper[turn], *partner, turn % 2 == 1 && root.spec().has(Trait::commutative)));
      }
    } catch (const Error&) {
      continue;  // Their types do not fit.
    }
  }
  return made;
}

}  // namespace graft::detail
