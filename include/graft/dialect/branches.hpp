// The inference that every dialect's `if` op shares.
#pragma once

#include <cstddef>
#include <utility>

#include "graft/ir/signature.hpp"

namespace graft::detail {

/// What holds of a value that has one type or the other. Their elements are the same.
inline Type either_type(const Type& left, const Type& right) {
  if (!left.is_ranked() || !right.is_ranked() || left.rank() != right.rank()) {
    return left.without_shape();
  }
  Shape shape = left.shape();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] = shape[i] == right.shape()[i] ? shape[i] : dynamic;
  }
  return left.with(std::move(shape));
}

/// The results of an op that runs one of its two regions. `agree` says which types may stand side by side.
inline Types branch_results(const Signature& op, bool (*agree)(const Type&, const Type&)) {
  const Values if_true = op.region(0).results();
  const Values if_false = op.region(1).results();
  require(if_true.size() == if_false.size(), "the branches give ", if_true.size(), " and ", if_false.size(),
          " results");
  Types types;
  for (std::size_t i = 0; i < if_true.size(); ++i) {
    const Type& left = if_true[i].type();
    const Type& right = if_false[i].type();
    require(agree(left, right), "the branches give ", left, " and ", right);
    types.push_back(either_type(left, right));
  }
  return types;
}

}  // namespace graft::detail
