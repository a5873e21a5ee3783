// TensorFlow's branches and loops, in the form with regions. A region may use values from outside it.
#pragma once

#include <optional>

#include "graft/dialect/branches.hpp"
#include "graft/dialect/tf/operands.hpp"

namespace graft::tf {
namespace detail {

/// Whether one value may have both types. Lists and resources are spelt in more or less detail.
inline bool may_be_same(const Type& left, const Type& right) {
  return (left.dtype() == DType::opaque && right.dtype() == DType::opaque) || merge(left, right).has_value();
}

inline Types infer_if_region(const Signature& op) {
  op.require_dtype(0, dtypes::all);
  require(op.region(0).arguments().empty() && op.region(1).arguments().empty(),
          "a branch takes no arguments");
  return graft::detail::branch_results(
      op, [](const Type& left, const Type& right) { return left.dtype() == right.dtype(); });
}

/// TensorFlow's MLIR may list the condition's arguments after its result.
inline void check_loop_condition(Region condition) {
  const Values results = condition.results();
  require(!results.empty(), "the condition has no result");
  require(results[0].dtype() != DType::opaque, "the condition is ", results[0].type());
  if (results.size() > 1 && Values(results.begin() + 1, results.end()) != condition.arguments()) {
    decline("the condition passes other values than its arguments to the body");
  }
}

inline void check_carried(const Signature& op, const Values& values, const char* what) {
  require(values.size() == op.operand_count(), "carries ", op.operand_count(), " values, but a region has ",
          values.size(), what);
  for (std::size_t i = 0; i < values.size(); ++i) {
    require(values[i].dtype() == op.dtype(i), "carried value ", i, " is both ", op.type(i), " and ",
            values[i].type());
  }
}

/// A result has the type of the body's argument, which must hold at every step.
inline Types infer_while_region(const Signature& op) {
  const Values tested = op.region(0).arguments();
  const Values carried = op.region(1).arguments();
  const Values next = op.region(1).results();
  check_loop_condition(op.region(0));
  check_carried(op, tested, " arguments");
  check_carried(op, carried, " arguments");
  check_carried(op, next, " results");
  Types types;
  for (std::size_t i = 0; i < carried.size(); ++i) {
    const Type& type = carried[i].type();
    require(may_be_same(type, op.type(i)) && may_be_same(tested[i].type(), op.type(i)), "carried value ", i,
            " starts as ", op.type(i), ", but the regions take ", tested[i].type(), " and ", type);
    if (!may_be_same(type, next[i].type())) {
      decline("carried value ", i, " changes its shape from ", type, " to ", next[i].type(),
              " in one step of the loop");
    }
    types.push_back(type);
  }
  return types;
}

}  // namespace detail

/// The regions are the branches for true and for false. A scalar is true unless it is zero, and any other
/// tensor unless it is empty.
inline constexpr auto IfRegion =
    declare<"tf.IfRegion">(operands<"cond">, attribute<"is_stateless", bool>(false), regions<2>,
                           Trait::branch, detail::infer_if_region);

/// The regions are the condition, whose result is read as `IfRegion` reads its operand, and the body.
inline constexpr auto WhileRegion =
    declare<"tf.WhileRegion">(operands<"input...">, attribute<"is_stateless", bool>(false), regions<2>,
                              Trait::loop, detail::infer_while_region);

namespace detail {

inline Dialect control_ops() { return Dialect(IfRegion, WhileRegion); }

}  // namespace detail
}  // namespace graft::tf
