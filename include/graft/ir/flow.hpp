// Where a value goes unchanged: through copies, and into and out of branches and loops.
#pragma once

#include <cstddef>

#include "graft/ir/handles.hpp"

namespace graft::detail {

/// Which operand of its user it is.
inline std::size_t position_of(Use use) { return use.id() - use.user().use(0).id(); }

/// What the op's declaration says of the operand in that use.
inline const OperandFact& fact_of(Use use) {
  return use.user().spec().fact(position_of(use), use.user().operand_count());
}

inline const Table<Id>& argument_ids(Region region) {
  return region.storage()->regions[region.id()].arguments;
}

/// A loop hands all its operands to its regions, where a branch keeps the condition.
inline bool carries_operands(Op op) {
  return argument_ids(op.region(op.region_count() - 1)).size() == op.operand_count();
}

/// The regions' arguments that stand for operand `i`, and the result of a loop, which may take no step.
inline Values handed_in(Op op, std::size_t i) {
  Values out;
  for (const Region region : op.regions()) {
    const Table<Id>& arguments = argument_ids(region);
    if (i < op.operand_count() && op.operand_count() - i <= arguments.size()) {
      out.emplace_back(op.storage(), arguments[arguments.size() - (op.operand_count() - i)]);
    }
  }
  if (carries_operands(op) && i < op.result_count()) {
    out.push_back(op.result(i));
  }
  return out;
}

/// The values that may be the very value in this use, under another name.
inline Values aliases_of(Use use) {
  const Op user = use.user();
  const std::size_t i = position_of(use);
  if (user.region_count() != 0) {
    return handed_in(user, i);
  }
  const Op owner = user.is(builtin::yield) ? user.parent().owner() : Op();
  if (owner && carries_operands(owner)) {
    return user.parent() == owner.region(owner.region_count() - 1) ? handed_in(owner, i) : Values{};
  }
  const Op giver = user.spec().has(Trait::copies) ? user : owner;
  return giver && i < giver.result_count() ? Values{giver.result(i)} : Values{};
}

}  // namespace graft::detail
