// TOSA has no i64 and no unsigned types. This pass changes i64 to i32, and u8 to i8 with the same bits.
//
// The first keeps every result as long as all values fit in i32. A constant that does not is refused, and
// one warning names the rest that might not: inputs, results, and the ops that can make a number grow.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "graft/dialect/tosa.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/pass.hpp"
#include "graft/rewrite/cleanup.hpp"

namespace graft::detail {

inline constexpr std::array wide_dtypes{DType::i64, DType::u8};

constexpr DType narrowed(DType dtype) {
  return dtype == DType::i64 ? DType::i32 : (dtype == DType::u8 ? DType::i8 : dtype);
}

inline bool touches(Op op, DType dtype) {
  const auto has_it = [dtype](Value value) { return value.dtype() == dtype; };
  return ranges::any_of(views::operands(op), has_it) || ranges::any_of(views::results(op), has_it);
}

inline bool takes_floats(Op op) {
  return op.operand_count() != 0 && dtypes::floats.contains(op.operand(0).dtype());
}

/// Whether an op gives the same bits on i8 as on u8, or the same numbers on i32 as on i64 if those fit.
inline bool keeps_meaning(Op op, DType wide) {
  if (op.spec().dialect() == builtin::constant.dialect()) {
    return true;
  }
  if (op.spec().dialect() != "tosa" || !op.spec().is_declared()) {
    return false;
  }
  if (wide == DType::u8) {
    // Of the casts, only one that drops high bits does.
    return op.is(tosa::cast) ? byte_width(op.result().dtype()) == 1 && !takes_floats(op)
                             : op.spec().has(Trait::signless);
  }
  // A shift that rounds looks at the last bit that it drops, which a shorter shift would not.
  const Attribute* rounds = find_attribute(op.attributes(), "round");
  return !op.spec().has(Trait::counts_bits) && (rounds == nullptr || !rounds->get<bool>());
}

/// Whether an op's result may not fit in i32 though its operands do.
inline bool may_outgrow(Op op) {
  return op.spec().has(Trait::grows) || (op.is(tosa::cast) && takes_floats(op));
}

inline Tensor saturated_to_i32(const Tensor& elements) {
  Tensor out = elements.cast(DType::i32);
  std::ranges::transform(
      elements.data<std::int64_t>(), out.mutable_data<std::int32_t>().begin(), [](std::int64_t wide) {
        return static_cast<std::int32_t>(std::clamp<std::int64_t>(wide, INT32_MIN, INT32_MAX));
      });
  return out;
}

/// Whether the op is a minimum or a maximum that never picks those elements of a constant which do not fit in
/// i32. The ends of i32 then serve as well, as they do for a clip to the largest i64.
inline bool is_idle_bound(Op op, const Tensor& bound) {
  if (!op.is(tosa::minimum) && !op.is(tosa::maximum)) {
    return false;
  }
  return std::ranges::all_of(bound.data<std::int64_t>(), [&](std::int64_t element) {
    return op.is(tosa::minimum) ? element >= INT32_MIN : element <= INT32_MAX;
  });
}

/// A constant that the op is or computes with, and that i32 cannot stand in for. False if there is none.
inline Value wide_constant_of(Op op) {
  for (const Value value : op.is(builtin::constant) ? op.results() : op.operands()) {
    const Tensor* elements =
        value.dtype() == DType::i64 && !op.is(builtin::yield) ? value.constant() : nullptr;
    if (elements == nullptr || elements->cast(DType::i32).cast(DType::i64) == *elements) {
      continue;
    }
    const auto needs_it = [&](Op user) { return !is_idle_bound(user, *elements); };
    if (op.is(builtin::constant) ? ranges::any_of(views::users(value), needs_it) : needs_it(op)) {
      return value;
    }
  }
  return {};
}

inline bool may_narrow(Op op, DType wide) { return keeps_meaning(op, wide) && !wide_constant_of(op); }

/// i32 has no longer shift, and for values that fit, one gives the same. Nothing folds after this pass.
inline Value at_most_31(Builder& builder, Value count) {
  if (count.constant() == nullptr) {
    return tosa::minimum(builder, count, 31);
  }
  const Tensor given = count.constant()->cast(DType::i32);
  std::vector<std::int32_t> counts;
  for (const std::int32_t bits : given.data<std::int32_t>()) {
    counts.push_back(std::min(bits, 31));
  }
  return builder.constant(given.is_splat() ? Tensor::splat(given.type(), counts[0])
                                           : Tensor::of(given.shape(), counts));
}

class Narrower {
 public:
  Narrower(Graph& graph, DType wide) : graph_(graph), wide_(wide) {}

  /// Changes all values of the type or none: if some op needs it as it is, validation then names that op.
  void run(const PassContext& context) {
    ops_ = views::all_ops(graph_) | ranges::views::filter([this](Op op) { return touches(op, wide_); }) |
           ranges::to<std::vector>();
    if (ranges::any_of(ops_, [this](Op op) { return !may_narrow(op, wide_); })) {
      return;
    }
    if (const std::string names = names_to_warn_of(); !names.empty()) {
      context.warn(str("TOSA has no ", wide_, ", so these become ", narrowed(wide_),
                       wide_ == DType::u8 ? " with the same bits:" : ", and their values must fit:", names));
    }
    for (const Region function : graph_.functions()) {
      retype(function.arguments());
    }
    // All types change first, since an op in a region is older than the op that holds the region.
    for (const Op op : ops_) {
      retype(op.results());
      for (const Region nested : op.regions()) {
        retype(nested.arguments());
      }
    }
    for (const Op op : ops_) {
      if (const Value replacement = remade(op)) {
        replace_op(op, {replacement});
      }
    }
    remove_dead_code(graph_);
  }

 private:
  static constexpr std::size_t most_ports_named = 64;
  static constexpr std::size_t most_nodes_named = 8;

  [[nodiscard]] std::string names_to_warn_of() const {
    std::string names;
    const auto add = [&](const std::string& name) { names += str(names.empty() ? " " : ", ", name); };
    std::size_t ports = 0;
    const auto add_all = [&](std::string_view role, const Values& values, const auto& given) {
      for (std::size_t k = 0; k < values.size(); ++k) {
        if (values[k].dtype() == wide_ && ++ports <= most_ports_named) {
          add(str(role, ' ', quote(given[k])));
        }
      }
    };
    for (const Region function : graph_.functions()) {
      add_all("input", function.arguments(), input_names(function));
      add_all("result", function.results(), output_names(function));
    }
    if (ports > most_ports_named) {
      add(str("and ", ports - most_ports_named, " more inputs and results"));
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

  /// A new result for an op that more than retyping must change; else false.
  [[nodiscard]] Value remade(Op op) const {
    Builder builder = builder_at(op);
    if (op.is(builtin::constant)) {
      const Tensor& elements = *op.result().constant();
      return builder.constant(wide_ == DType::i64 ? saturated_to_i32(elements)
                                                  : elements.cast(narrowed(wide_)));
    }
    if (op.is(tosa::cast) && op.operand(0).dtype() == op.result().dtype()) {
      return op.operand(0);
    }
    Values operands = op.operands();
    if (wide_ == DType::i64 && op.spec().has(Trait::shifts)) {
      operands[1] = at_most_31(builder, operands[1]);
    }
    Attributes attributes = op.attributes();
    for (NamedAttribute& attribute : attributes) {
      if (op.spec().find_attribute(attribute.name)->implied == AttributeSpec::Implied::by_result_dtype) {
        attribute.value = op.result().dtype();
      }
    }
    const bool is_same = operands == op.operands() && attributes == op.attributes();
    return is_same ? Value() : builder.create(op.spec(), operands, std::move(attributes)).result();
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

inline void narrow_types(Graph& graph, const PassContext& context) {
  for (const DType wide : wide_dtypes) {
    if (has_had_dtype(graph, wide)) {
      Narrower(graph, wide).run(context);
    }
  }
}

}  // namespace graft::detail
