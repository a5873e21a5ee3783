// TOSA has no i64 and no unsigned types. This pass changes i64 to i32, and u8 to i8 with the same bits.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "graft/dialect/tosa.hpp"

namespace graft::detail {

constexpr DType narrowed(DType dtype) {
  return dtype == DType::i64 ? DType::i32 : (dtype == DType::u8 ? DType::i8 : dtype);
}

/// Whether an op gives the same bits on i8 as on u8.
inline bool ignores_sign(Op op) {
  const std::initializer_list<const OpSpec*> movers{&builtin::constant,
                                                    &tosa::reshape,
                                                    &tosa::transpose,
                                                    &tosa::slice,
                                                    &tosa::tile,
                                                    &tosa::pad,
                                                    &tosa::concat,
                                                    &tosa::reverse,
                                                    &tosa::gather,
                                                    &tosa::scatter,
                                                    &tosa::select,
                                                    &tosa::identity,
                                                    &tosa::cond_if,
                                                    &tosa::while_loop,
                                                    &tosa::bitwise_and,
                                                    &tosa::bitwise_or,
                                                    &tosa::bitwise_xor,
                                                    &tosa::bitwise_not};
  if (op.is(tosa::cast)) {
    // Only dropping high bits is the same for both.
    return byte_width(op.result().dtype()) == 1 && !dtypes::floats.contains(op.operand(0).dtype());
  }
  return std::any_of(movers.begin(), movers.end(), [&](const OpSpec* mover) { return op.is(*mover); });
}

inline bool touches(Op op, DType dtype) {
  const auto has = [&](const Values& values) {
    return std::any_of(values.begin(), values.end(), [&](Value value) { return value.dtype() == dtype; });
  };
  return has(op.operands()) || has(op.results());
}

class Narrower {
 public:
  Narrower(Graph& graph, DType wide) : graph_(graph), wide_(wide) {}

  /// Changes all values of the type or none: if some op needs it as it is, validation then names that op.
  void run(const std::function<void(const std::string&)>& warn) {
    std::vector<Op> ops;
    bool possible = true;
    walk(graph_, [&](Op op) {
      if (touches(op, wide_)) {
        ops.push_back(op);
        possible = possible && can_narrow(op);
      }
    });
    if (!possible) {
      return;
    }
    std::for_each(ops.begin(), ops.end(), [&](Op op) { refuse_wide_constant(op); });
    for (const Region function : graph_.functions()) {
      if (const std::string names = interface_names(function); warn && !names.empty()) {
        warn(str("TOSA has no ",
                 wide_,
                 ", so these become ",
                 narrowed(wide_),
                 wide_ == DType::u8 ? " with the same bits:" : ":",
                 names));
      }
      retype(function.arguments());
    }
    std::for_each(ops.begin(), ops.end(), [&](Op op) { narrow(op); });
  }

 private:
  [[nodiscard]] bool can_narrow(Op op) const {
    const bool is_tosa =
        op.is(builtin::constant) || (op.spec().is_declared() && op.spec().dialect() == "tosa");
    return wide_ == DType::u8 ? ignores_sign(op) : is_tosa;
  }

  void refuse_wide_constant(Op op) const {
    const Tensor* elements = op.is(builtin::constant) ? op.result().constant() : nullptr;
    if (elements != nullptr && elements->cast(narrowed(wide_)).cast(wide_) != *elements) {
      throw Error(Error::Kind::unsupported,
                  str("TOSA has no i64, and the constant ", *elements, " does not fit in i32"),
                  op.place());
    }
  }

  [[nodiscard]] std::string interface_names(Region function) const {
    std::string names;
    const auto add = [&](std::string_view role, Value value, std::string_view name, std::size_t index) {
      if (value.dtype() == wide_) {
        names += str(names.empty() ? " " : ", ", role, ' ', name.empty() ? str(index) : quote(name));
      }
    };
    const Values arguments = function.arguments();
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      add("input", arguments[k], arguments[k].op().location().node, k);
    }
    const Values results = function.results();
    for (std::size_t k = 0; k < results.size(); ++k) {
      add("result", results[k], function.result_names()[k], k);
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

  /// Constants and casts state their type in an attribute, so they are made anew.
  void narrow(Op op) const {
    retype(op.results());
    for (const Region nested : op.regions()) {
      retype(nested.arguments());
    }
    if (!op.is(builtin::constant) && !op.is(tosa::cast)) {
      return;
    }
    Builder builder(op.parent());
    builder.derive_from(op);
    const DType to = op.result().dtype();
    if (op.is(builtin::constant)) {
      op.result().replace_uses(builder.constant(op.result().constant()->cast(to)));
    } else {
      const Value from = op.operand(0);
      op.result().replace_uses(from.dtype() == to ? from : tosa::cast(builder, from, attr<"to"> = to));
    }
    op.erase();
  }

  Graph& graph_;
  DType wide_;
};

inline void narrow_types(Graph& graph, const std::function<void(const std::string&)>& warn) {
  Narrower(graph, DType::i64).run(warn);
  Narrower(graph, DType::u8).run(warn);
}

}  // namespace graft::detail
