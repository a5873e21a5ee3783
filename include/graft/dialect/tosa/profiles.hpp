// Which of TOSA 1.0's profiles and extensions a target must have to run a graph.
#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "graft/dialect/tosa/validate.hpp"

namespace graft::tosa {

/// TOSA's profiles and extensions, each set if it is needed. If neither profile is, either will do.
struct Requirements {
  bool pro_int = false;       ///< PRO-INT
  bool pro_fp = false;        ///< PRO-FP
  bool int16 = false;         ///< EXT-INT16
  bool doubleround = false;   ///< EXT-DOUBLEROUND
  bool inexactround = false;  ///< EXT-INEXACTROUND
  bool controlflow = false;   ///< EXT-CONTROLFLOW
  bool variable = false;      ///< EXT-VARIABLE
  bool fft = false;           ///< EXT-FFT

  friend bool operator==(const Requirements&, const Requirements&) = default;
};

namespace detail {

/// A profile or an extension. graft's ops need only those that have a member.
struct Feature {
  std::string_view name;
  bool Requirements::* needed = nullptr;
};

inline constexpr std::array<Feature, 13> features{{{"pro-int", &Requirements::pro_int},
                                                   {"pro-fp", &Requirements::pro_fp},
                                                   {"int16", &Requirements::int16},
                                                   {"doubleround", &Requirements::doubleround},
                                                   {"inexactround", &Requirements::inexactround},
                                                   {"controlflow", &Requirements::controlflow},
                                                   {"int4"},
                                                   {"bf16"},
                                                   {"fp8e4m3"},
                                                   {"fp8e5m2"},
                                                   {"fft", &Requirements::fft},
                                                   {"variable", &Requirements::variable},
                                                   {"dynamic"}}};

/// An operand or a result with one of these element types, or false. Zero points and shifts do not count.
inline Value find_data(Op op, DTypes dtypes) {
  const std::size_t operands = op.operand_count() - op.spec().operands.optional();
  for (std::size_t i = 0; i < operands + op.result_count() && !op.is(builtin::constant); ++i) {
    if (const Value value = i < operands ? op.operand(i) : op.result(i - operands);
        dtypes.contains(value.dtype())) {
      return value;
    }
  }
  return {};
}

inline bool touches_floats(Op op) {
  return (op.operand_count() != 0 && floats.contains(op.operand(0).dtype())) ||
         (op.result_count() != 0 && floats.contains(op.result().dtype()));
}

/// For an op on integers or booleans. The floating-point profile has those that it needs for indices, loop
/// counters and conditions.
inline bool is_in_both_profiles(Op op) {
  if (is_any(op, identity, cond_if, while_loop, add, sub, intdiv, logical_left_shift, logical_right_shift)) {
    return true;
  }
  const DType dtype = op.operand(op.is(select) ? 1 : 0).dtype();
  return (dtype == DType::boolean && !op.is(cast)) || (dtype == DType::i32 && op.is(mul));
}

/// Ops of other dialects add nothing.
inline void add_requirements(Op op, Requirements& needs) {
  if (op.spec().dialect() != "tosa" || !op.spec().is_declared()) {
    needs.pro_fp = needs.pro_fp || (is_any(op, builtin::constant, builtin::argument) && touches_floats(op));
    return;
  }
  if (touches_floats(op)) {
    needs.pro_fp = true;
  } else if (!is_in_both_profiles(op)) {
    needs.pro_int = true;
  }
  needs.int16 = needs.int16 || static_cast<bool>(find_data(op, DType::i48));
  if (is_any(op, argmax, avg_pool2d, max_pool2d, clamp, table, concat, resize)) {
    needs.int16 = needs.int16 || op.operand(0).dtype() == DType::i16;
  } else if (op.is(rescale)) {
    const Text& rounding = op.attr<Text>("rounding_mode");
    needs.doubleround = needs.doubleround || rounding == "DOUBLE_ROUND";
    needs.inexactround = needs.inexactround || rounding == "INEXACT_ROUND";
  } else if (is_any(op, cond_if, while_loop)) {
    needs.controlflow = true;
  } else if (is_access(op)) {
    needs.variable = true;
  } else if (is_fft(op.spec())) {
    needs.fft = true;
  }
}

/// Such as "the profiles A and B", or nothing if none is wanted.
inline std::string list_wanted(std::string_view noun,
                               std::initializer_list<std::pair<bool, const char*>> all) {
  std::string most;
  std::string last;
  for (const auto& [wanted, name] : all) {
    if (wanted) {
      most += str(most.empty() ? "" : ", ", std::exchange(last, name));
    }
  }
  return last.empty() ? last : str("the ", noun, most.empty() ? " " : str("s ", most, " and "), last);
}

}  // namespace detail

/// The least that the graph needs. Ops of other dialects add nothing.
inline Requirements requirements(const Graph& graph) {
  Requirements needs;
  for (const Region function : graph.functions()) {
    for (const Value argument : function.arguments()) {
      detail::add_requirements(argument.op(), needs);
    }
  }
  graft::detail::for_each_op(graph, [&](Op op) { detail::add_requirements(op, needs); });
  return needs;
}

/// With the specification's names: "the profile PRO-INT, with the extension EXT-DOUBLEROUND".
inline std::string to_string(const Requirements& needs) {
  const std::string profiles =
      detail::list_wanted("profile", {{needs.pro_int, "PRO-INT"}, {needs.pro_fp, "PRO-FP"}});
  const std::string extensions = detail::list_wanted("extension", {{needs.int16, "EXT-INT16"},
                                                                   {needs.doubleround, "EXT-DOUBLEROUND"},
                                                                   {needs.inexactround, "EXT-INEXACTROUND"},
                                                                   {needs.controlflow, "EXT-CONTROLFLOW"},
                                                                   {needs.variable, "EXT-VARIABLE"},
                                                                   {needs.fft, "EXT-FFT"}});
  return str(profiles.empty() ? "the profile PRO-INT or PRO-FP" : profiles,
             extensions.empty() ? "" : ", with ", extensions);
}

}  // namespace graft::tosa
