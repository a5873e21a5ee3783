// TOSA has no i64 and no unsigned types. This pass changes i64 to i32, and u8 to i8 with the same bits.
//
// The first keeps every result as long as all values fit in i32. A constant that does not is refused, and
// one warning names the rest that might not: inputs, results, and the ops that can make a number grow.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graft/dialect/tosa/validate.hpp"

namespace graft::detail {

constexpr DType narrowed(DType dtype) {
  return dtype == DType::i64 ? DType::i32 : (dtype == DType::u8 ? DType::i8 : dtype);
}

/// Whether an op gives the same bits on i8 as on u8.
inline bool ignores_sign(Op op) {
  if (op.is(tosa::cast)) {
    // Only dropping high bits is the same for both.
    return byte_width(op.result().dtype()) == 1 && !dtypes::floats.contains(op.operand(0).dtype());
  }
  return tosa::detail::is_any(op,
                              tosa::reshape,
                              tosa::transpose,
                              tosa::slice,
                              tosa::tile,
                              tosa::pad,
                              tosa::concat,
                              tosa::reverse,
                              tosa::gather,
                              tosa::scatter,
                              tosa::select,
                              tosa::identity,
                              tosa::cond_if,
                              tosa::while_loop,
                              tosa::bitwise_and,
                              tosa::bitwise_or,
                              tosa::bitwise_xor,
                              tosa::bitwise_not,
                              tosa::logical_left_shift,
                              tosa::logical_right_shift);
}

/// Whether an op gives on i32 what it gives on i64, if its operands and its result fit.
inline bool ignores_width(Op op) {
  return op.spec().is_declared() && op.spec().dialect() == "tosa" &&
         !tosa::detail::is_any(op, tosa::logical_right_shift, tosa::clz, tosa::rescale) &&
         !(op.is(tosa::arithmetic_right_shift) && op.attr<bool>("round"));
}

/// Whether an op's result may not fit in i32 though its operands do.
inline bool may_outgrow(Op op) {
  return op.is(tosa::cast) ? dtypes::floats.contains(op.operand(0).dtype())
                           : tosa::detail::is_any(op,
                                                  tosa::add,
                                                  tosa::sub,
                                                  tosa::mul,
                                                  tosa::intdiv,
                                                  tosa::negate,
                                                  tosa::abs,
                                                  tosa::reduce_sum,
                                                  tosa::logical_left_shift);
}

inline bool touches(Op op, DType dtype) {
  bool found = false;
  for (std::size_t i = 0; i < op.operand_count() + op.result_count() && !found; ++i) {
    found = (i < op.operand_count() ? op.operand(i) : op.result(i - op.operand_count())).dtype() == dtype;
  }
  return found;
}

inline bool is_wide_constant(Value value) {
  const Tensor* elements = value.dtype() == DType::i64 ? value.constant() : nullptr;
  return elements != nullptr && elements->cast(DType::i32).cast(DType::i64) != *elements;
}

/// Why an op that touches `wide` needs that type as it is, if it does.
inline std::optional<std::string> why_not_narrow(Op op, DType wide) {
  if (tosa::detail::is_any(op, builtin::argument, builtin::yield)) {
    return std::nullopt;
  }
  if (!op.is(builtin::constant) && !(wide == DType::u8 ? ignores_sign(op) : ignores_width(op))) {
    return tosa::why_illegal(op);
  }
  for (const Value value : op.is(builtin::constant) ? op.results() : op.operands()) {
    if (is_wide_constant(value)) {
      return str("TOSA has no i64, and the constant ", *value.constant(), " does not fit in i32");
    }
  }
  return std::nullopt;
}

/// `tosa::why_illegal`, for a graph that has been through `narrow_types`. Where a type had to stay, only the
/// ops that need it are to blame.
inline std::optional<std::string> why_illegal_once_narrowed(Op op) {
  bool waits = false;
  for (const DType wide : {DType::i64, DType::u8}) {
    if (touches(op, wide)) {
      if (std::optional<std::string> reason = why_not_narrow(op, wide)) {
        return reason;
      }
      waits = true;
    }
  }
  return waits ? std::nullopt : tosa::why_illegal(op);
}

class Narrower {
 public:
  Narrower(Graph& graph, DType wide) : graph_(graph), wide_(wide) {}

  /// Changes all values of the type or none: if some op needs it as it is, validation then names that op.
  void run(const std::function<void(const std::string&)>& warn) {
    bool possible = true;
    walk(graph_, [&](Op op) {
      if (touches(op, wide_)) {
        ops_.push_back(op);
        possible = possible && !why_not_narrow(op, wide_);
      }
    });
    if (!possible) {
      return;
    }
    if (const std::string names = names_to_warn_of(); warn && !names.empty()) {
      warn(str("TOSA has no ",
               wide_,
               ", so these become ",
               narrowed(wide_),
               wide_ == DType::u8 ? " with the same bits:" : ", and their values must fit:",
               names));
    }
    for (const Region function : graph_.functions()) {
      retype(function.arguments());
    }
    std::for_each(ops_.begin(), ops_.end(), [&](Op op) { narrow(op); });
  }

 private:
  static constexpr std::size_t most_nodes_named = 8;

  [[nodiscard]] std::string names_to_warn_of() const {
    std::string names;
    const auto add = [&](const std::string& name) { names += str(names.empty() ? " " : ", ", name); };
    const auto add_all = [&](std::string_view role, const Values& values, const auto& given) {
      for (std::size_t k = 0; k < values.size(); ++k) {
        if (values[k].dtype() == wide_) {
          add(str(role, ' ', quote(given[k])));
        }
      }
    };
    for (const Region function : graph_.functions()) {
      add_all("input", function.arguments(), input_names(function));
      add_all("result", function.results(), output_names(function));
    }
    std::set<std::string> places;
    for (const Op op : ops_) {
      if (may_outgrow(op) && places.insert(op.place()).second && places.size() <= most_nodes_named) {
        add(op.place());
      }
    }
    if (places.size() > most_nodes_named) {
      add(str("and ", places.size() - most_nodes_named, " more nodes"));
    }
    return names;
  }

  void retype(const Values& values) const {
    for (const Value value : values) {
      if (value.dtype() == wide_) {
        value.set_type(value.type().with(narrowed(wide_)));
      }
    }
  }

  void narrow(Op op) const {
    retype(op.results());
    for (const Region nested : op.regions()) {
      retype(nested.arguments());
    }
    if (const Value replacement = remade(op)) {
      op.result().replace_uses(replacement);
      op.erase();
    }
  }

  /// A new result for an op that more than retyping must change, such as one with its type in an attribute.
  [[nodiscard]] Value remade(Op op) const {
    Builder builder(op.parent());
    builder.derive_from(op);
    if (op.is(builtin::constant)) {
      return builder.constant(op.result().constant()->cast(narrowed(wide_)));
    }
    if (op.is(tosa::cast)) {
      const Value from = op.operand(0);
      const DType to = op.result().dtype();
      return from.dtype() == to ? from : tosa::cast(builder, from, attr<"to"> = to);
    }
    if (op.is(tosa::mul)) {
      return tosa::mul(builder, op.operand(0), op.operand(1));
    }
    if (wide_ == DType::i64 &&
        tosa::detail::is_any(op, tosa::logical_left_shift, tosa::arithmetic_right_shift)) {
      // i32 has no longer shift, and for values that fit, one gives the same.
      const Values operands{op.operand(0), tosa::minimum(builder, op.operand(1), 31)};
      return builder.create(op.spec(), operands).result();
    }
    return {};
  }

  Graph& graph_;
  DType wide_;
  std::vector<Op> ops_;
};

/// Whether any value has or once had the element type. Types are far fewer than ops.
inline bool has_had_dtype(const Graph& graph, DType dtype) {
  const auto& types = graph.main().storage()->types;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].dtype() == dtype) {
      return true;
    }
  }
  return false;
}

inline void narrow_types(Graph& graph, const std::function<void(const std::string&)>& warn) {
  for (const DType wide : {DType::i64, DType::u8}) {
    if (has_had_dtype(graph, wide)) {
      Narrower(graph, wide).run(warn);
    }
  }
}

}  // namespace graft::detail
