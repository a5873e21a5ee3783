// TOSA's branches and loops, from its `controlflow` extension.
#pragma once

#include "graft/dialect/branches.hpp"
#include "graft/dialect/tosa/common.hpp"

namespace graft::tosa {
namespace detail {

inline void check_condition(const Type& type) {
  require(type.dtype() == DType::boolean && (!type.is_static() || type.size() == 1),
          "a condition must be one boolean, but is ", type);
}

/// Fails unless the operands from `first` on can stand for `values`.
inline void check_passed(const Signature& op, std::size_t first, const Values& values, const char* what) {
  require(values.size() == op.operand_count() - first, "passes ", op.operand_count() - first,
          " values, but a region has ", values.size(), what);
  for (std::size_t i = 0; i < values.size(); ++i) {
    check_dtype(op, first + i, anything);
    check_type(op, first + i, values[i].type());
  }
}

inline Types infer_cond_if(const Signature& op) {
  check_condition(op.type(0));
  check_passed(op, 1, op.region(0).arguments(), " arguments");
  check_passed(op, 1, op.region(1).arguments(), " arguments");
  return graft::detail::branch_results(op, [](const Type& left, const Type& right) {
    refuse_f64(left.dtype());
    return merge(left, right).has_value();
  });
}

inline Types infer_while_loop(const Signature& op) {
  const Values condition = op.region(0).results();
  require(condition.size() == 1, "the condition must have one result, but has ", condition.size());
  check_condition(condition[0].type());
  const Values carried = op.region(1).arguments();
  check_passed(op, 0, op.region(0).arguments(), " arguments");
  check_passed(op, 0, carried, " arguments");
  check_passed(op, 0, op.region(1).results(), " results");
  Types types;
  for (const Value value : carried) {
    types.push_back(value.type());
  }
  return types;
}

}  // namespace detail

/// The regions are the branches for true and for false. Each takes `input_list` as its arguments.
inline constexpr auto cond_if = declare<"tosa.cond_if">(operands<"condition", "input_list...">, regions<2>,
                                                        Trait::signless, detail::infer_cond_if);

/// The regions are the condition and the body.
inline constexpr auto while_loop = declare<"tosa.while_loop">(operands<"input_list...">, regions<2>,
                                                              Trait::signless, detail::infer_while_loop);

namespace detail {

inline Dialect control_ops() { return Dialect(cond_if, while_loop); }

}  // namespace detail
}  // namespace graft::tosa
