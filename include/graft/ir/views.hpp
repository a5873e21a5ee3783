// range-v3 views over a graph. The only header that includes range-v3, which costs a second to compile.
#pragma once

#include <range/v3/algorithm/any_of.hpp>
#include <range/v3/range/conversion.hpp>
#include <range/v3/view/facade.hpp>
#include <range/v3/view/filter.hpp>
#include <range/v3/view/iota.hpp>
#include <range/v3/view/transform.hpp>

#include <memory>
#include <vector>

#include "graft/ir/graph.hpp"

namespace graft {
namespace detail {

class UseView : public ranges::view_facade<UseView, ranges::finite> {
 public:
  UseView() = default;
  explicit UseView(Value value) : use_(value.first_use()) {}

 private:
  friend ranges::range_access;

  [[nodiscard]] Use read() const { return use_; }
  [[nodiscard]] bool equal(ranges::default_sentinel_t /*end*/) const { return !use_; }
  [[nodiscard]] bool equal(const UseView& other) const { return use_ == other.use_; }
  void next() { use_ = use_.next(); }

  Use use_;
};

template <std::invocable<std::size_t> Get>
auto indexed(std::size_t count, Get get) {
  return ranges::views::iota(std::size_t{0}, count) | ranges::views::transform(std::move(get));
}

/// The view owns the ops, so the graph may change while it is read.
inline auto owning(std::vector<Op> ops) {
  auto shared = std::make_shared<const std::vector<Op>>(std::move(ops));
  return indexed(shared->size(), [shared](std::size_t i) { return (*shared)[i]; });
}

}  // namespace detail

namespace views {

/// As `Op::operands`, without a copy.
inline auto operands(Op op) {
  return detail::indexed(op.operand_count(), [op](std::size_t i) { return op.operand(i); });
}

/// The uses that the op makes, one for each operand.
inline auto operand_uses(Op op) {
  return detail::indexed(op.operand_count(), [op](std::size_t i) { return op.use(i); });
}

/// As `Op::results`, without a copy.
inline auto results(Op op) {
  return detail::indexed(op.result_count(), [op](std::size_t i) { return op.result(i); });
}

/// Newest first. Changing a use while iterating invalidates the view.
inline auto uses(Value value) { return detail::UseView(value); }

/// The op of each use, so an op that uses the value twice appears twice.
inline auto users(Value value) { return uses(value) | ranges::views::transform(&Use::user); }

/// The region's ops as they are now, producers first.
inline auto ops(Region region) { return detail::owning(region.ops()); }

/// Those that are not pure, in the order of their effects.
inline auto effects(Region region) {
  return ops(region) | ranges::views::filter([](Op op) { return !op.is_pure(); });
}

/// The ops of all functions and regions as they are now, in the order of `walk`.
inline auto all_ops(const Graph& graph) {
  std::vector<Op> found;
  walk(graph, [&](Op op) { found.push_back(op); });
  return detail::owning(std::move(found));
}

/// Those of one kind: `views::ops(graph.main(), tf::Relu)`.
inline auto ops(Region region, const OpSpec& kind) {
  return ops(region) | ranges::views::filter([&kind](Op op) { return op.is(kind); });
}

}  // namespace views
}  // namespace graft
