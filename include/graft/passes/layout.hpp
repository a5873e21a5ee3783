// Chooses the order of axes in which TOSA's ops work, so that few transposes are left between them.
//
// No rule can, because turning one op seldom pays: the gain only shows once all the users of a value turn.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/ir/clone.hpp"
#include "graft/passes/layout/patch.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/targets/target.hpp"

namespace graft::detail {
namespace layout {

inline Value reshaped(Builder builder, Value value, const Shape& shape) {
  if (value.shape() == shape) {
    return value;
  }
  return builder.create(tosa::reshape, Values{value, tosa::detail::shape_constant(builder, shape)}).result();
}

/// A transpose, or a reshape if that will do.
inline Value turned(Builder builder, Value value, const Ints& perms) {
  return is_idle(value, perms) ? reshaped(builder, value, turned(value.shape(), perms))
                               : builder.create(tosa::transpose, {&value, 1}, {{"perms", perms}}).result();
}

inline std::vector<Op> transposes_of(Value value) {
  std::vector<Op> found;
  for (Use use = value.first_use(); use; use = use.next()) {
    if (is_transpose(use.user())) {
      found.push_back(use.user());
    }
  }
  return found;
}

/// Makes one of two transposes in a row. Prices are only right where there are no such pairs.
inline void merge_with_producer(Op transpose) {
  const Value value = transpose.operand(0);
  if (!is_transpose(value.op())) {
    return;
  }
  const Builder builder = builder_at(transpose);
  const Ints perms = perms_of(transpose);
  transpose.result().replace_uses(
      is_idle(value, perms) ? turned(builder, value, perms)
                            : turned(builder, value.op().operand(0), turned(perms_of(value.op()), perms)));
  Eraser().erase(transpose);
}

class Chooser {
 public:
  explicit Chooser(LacksTranspose lacks) : lacks_(std::move(lacks)) {}

  /// Tries to do without a transpose, by turning the ops after it, or else those before.
  void try_both_sides(Op transpose) {
    const Ints perms = perms_of(transpose);
    try_patch(transpose.result(), undone(perms), transpose.parent());
    if (!transpose.is_erased()) {
      try_patch(transpose.operand(0), perms, transpose.parent());
    }
  }

 private:
  void try_patch(Value seed, const Ints& perms, Region region) {
    if (visits_.has_tried(seed, perms)) {
      return;
    }
    const Patch patch(seed, perms, region, visits_);
    if (const std::optional<std::vector<bool>> chosen = Prices(patch, lacks_).best()) {
      apply(patch, *chosen);
    }
  }

  /// Each link gets one transpose for the members that read it, and each member one that turns its result
  /// back. Between two members these cancel.
  void apply(const Patch& patch, const std::vector<bool>& chosen) {
    std::vector<Op> entrances;
    entrances_.clear();
    for (const auto& [value, perms] : patch.links()) {
      entrances.push_back(turned(builder_at(value.op()), value, perms).op());
      entrances_.emplace(value.id(), entrances.back().result());
    }
    // All are built before any is replaced, as links are known by the old values.
    std::vector<std::pair<Op, Value>> replacements;
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      if (const auto& [op, turn] = patch.members()[k]; chosen[k]) {
        replacements.emplace_back(op, rebuilt(op, turn));
      }
    }
    for (const auto& [op, value] : replacements) {
      op.result().replace_uses(value);
    }
    for (const auto& [op, value] : replacements) {
      Eraser().erase(op);
    }
    for (const Op entrance : entrances) {
      share(entrance);
    }
  }

  Value rebuilt(Op op, const Turn& turn) {
    Builder builder = builder_at(op);
    Values operands = op.operands();
    for (Value& operand : operands) {
      if (is_shape(operand)) {
        const Ints& perms = op.is(tosa::reshape) ? turn.result : turn.operands;
        operand = tosa::detail::shape_constant(builder, turned(operand.constant()->ints(), perms));
      } else if (is_data(op, operand)) {
        operand = turned_operand(builder, operand, turn.operands);
      }
    }
    Attributes attributes = op.attributes();
    if (op.spec().find_attribute("axis") != nullptr) {
      attributes.push_back({"axis", undone(turn.operands)[as_index(op.attr<std::int64_t>("axis"))]});
    }
    const Op successor = builder.create(op.spec(), operands, std::move(attributes));
    visits_.hand_on(op, successor);
    return turned(builder, successor.result(), undone(turn.result));
  }

  Value turned_operand(Builder& builder, Value operand, const Ints& perms) {
    const Shape shape = turned(operand.shape(), perms);
    if (const Tensor* elements = operand.constant()) {
      const auto [known, is_new] = constants_.try_emplace({operand.id(), perms}, *elements);
      if (is_new) {
        known->second = is_idle(operand, perms) ? elements->reshaped(shape) : turned(*elements, perms);
      }
      return builder.constant(known->second);
    }
    return reshaped(builder, is_idle(operand, perms) ? operand : entrances_.at(operand.id()), shape);
  }

  /// Lets a link's transpose serve for all that give the same order, and drops what is then not needed.
  static void share(Op entrance) {
    const Value value = entrance.operand(0);
    for (const Op other : transposes_of(value)) {
      if (other != entrance && is_same_order(value, perms_of(other), perms_of(entrance))) {
        replace_op(other, {reshaped(builder_at(other), entrance.result(), other.result().shape())});
      }
    }
    if (entrance.is_dead()) {
      Eraser().erase(entrance);
    }
    for (const Op other : transposes_of(value)) {
      merge_with_producer(other);
    }
  }

  LacksTranspose lacks_;
  Visits visits_;
  std::unordered_map<Id, Value> entrances_;          // The turned form of each link of the patch at hand.
  std::map<std::pair<Id, Ints>, Tensor> constants_;  // So that users of one constant still share its bytes.
};

inline bool lacks_transpose(const Target& target, DType dtype) {
  Graph scratch;
  Builder builder(scratch);
  return target.why_lacking(turned(builder, builder.argument(Type(dtype, {2, 2})), {1, 0}).op()).has_value();
}

}  // namespace layout

/// Neither the number of transposes nor their bytes ever rise, and no op is turned unless one of them falls.
inline void choose_layouts(Graph& graph, const Target& target) {
  if (!has_op(graph, layout::is_transpose)) {
    return;
  }
  const auto for_each_transpose = [&](const auto& visit) {
    walk(graph, [&](Op op) {
      if (layout::is_transpose(op)) {
        visit(op);
      }
    });
  };
  std::map<DType, bool> lacking;
  layout::Chooser chooser([&](DType dtype) {
    if (!lacking.contains(dtype)) {
      lacking[dtype] = layout::lacks_transpose(target, dtype);
    }
    return lacking[dtype];
  });
  remove_dead_code(graph);
  for_each_transpose(layout::merge_with_producer);
  for_each_transpose([&](Op op) { chooser.try_both_sides(op); });
}

}  // namespace graft::detail
