// Whether two rules are one to the engine.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "graft/pattern/rule_set.hpp"

namespace graft::detail {

/// Their names, and the phrases that they are written with, do not count.
inline bool same_to_engine(const Rule& left, const Rule& right) {
  const auto parts = [](const Node& node) {
    // Which NaN it is does not matter, but the sign of a zero does.
    const double real = std::isnan(node.literal.real) ? 1 : node.literal.real;
    return std::tuple(node.form, node.binds_gradient, node.name, node.size, node.slot, node.traits, node.op,
                      node.function, node.extract, node.literal.sort, node.literal.integer,
                      std::isnan(node.literal.real), std::bit_cast<std::uint64_t>(real), node.literal.text);
  };
  const auto options = [](const RuleOptions& of) {
    return std::tuple(of.phase, of.later_phases, of.priority, of.assumed, of.exact_if, of.warning,
                      of.warns_at, of.if_exact, of.within);
  };
  return options(left.options()) == options(right.options()) &&
         std::ranges::equal(left.nodes(), right.nodes(), {}, parts, parts);
}

}  // namespace graft::detail
