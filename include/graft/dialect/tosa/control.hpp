// TOSA's branches and loops, from its `controlflow` extension.
#pragma once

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

/// What holds of a value that has either type.
inline Type either_type(const Type& left, const Type& right) {
  require(merge(left, right).has_value(), "the branches give ", left, " and ", right);
  if (!left.is_ranked() || !right.is_ranked()) {
    return left.without_shape();
  }
  Shape shape = left.shape();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] = std::min(shape[i], right.shape()[i]);
  }
  return left.with(std::move(shape));
}

inline Types infer_cond_if(const Signature& op) {
  check_condition(op.type(0));
  check_passed(op, 1, op.region(0).arguments(), " arguments");
  check_passed(op, 1, op.region(1).arguments(), " arguments");
  const Values if_true = op.region(0).results();
  const Values if_false = op.region(1).results();
  require(if_true.size() == if_false.size(), "the branches give ", if_true.size(), " and ", if_false.size(),
          " results");
  Types types;
  for (std::size_t i = 0; i < if_true.size(); ++i) {
    refuse_f64(if_true[i].dtype());
    types.push_back(either_type(if_true[i].type(), if_false[i].type()));
  }
  return types;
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
inline constexpr auto cond_if =
    declare<"tosa.cond_if">(operands<"condition", "input_list...">, regions<2>, detail::infer_cond_if);

/// The regions are the condition and the body.
inline constexpr auto while_loop =
    declare<"tosa.while_loop">(operands<"input_list...">, regions<2>, detail::infer_while_loop);

}  // namespace graft::tosa
