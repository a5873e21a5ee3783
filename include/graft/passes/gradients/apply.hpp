// Applies one gradient rule at one op. The reverse pass and `check` both do so through this.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graft/rewrite/apply.hpp"

namespace graft::detail {

/// Whether values of this type have gradients.
inline bool is_real(const Type& type) {
  return dtypes::floats.contains(type.dtype()) && !type.is_quantized();
}

inline bool has_static_types(Op op) {
  const auto has_sizes = [](Value value) { return value.type().is_static(); };
  return std::ranges::all_of(op.operands(), has_sizes) && std::ranges::all_of(op.results(), has_sizes);
}

class GradientApplier {
 public:
  /// Whether the gradient of an operand must be given.
  using Need = CallableRef<bool, Value>;

  explicit GradientApplier(MissListener* listener = nullptr) : matcher_(listener) {
    workbench_.listener = listener;
  }

  /// From a gradient for each result, one for each operand, or false if the rule leaves it out. Each has a
  /// shape that its operand broadcasts to. The op's types must be static. What a rule builds before it
  /// declines stays, as dead code.
  std::optional<Values> apply(const Rule& rule, Op op, const Values& incoming, Need is_needed) {
    refusal_.reset();
    std::optional<Values> found;
    matcher_.match(rule, op, [&] {
      Datum& slot = matcher_.slots()[rule.left().slot];
      const Datum matched =
          std::exchange(slot, incoming.size() == 1 && op.spec().infer_one != nullptr ? Datum(incoming.front())
                                                                                     : Datum(incoming));
      try {
        found = build(rule, op, is_needed);
      } catch (const Error& error) {
        refusal_ = !refusal_ || error.kind() == Error::Kind::invalid ? error : refusal_;
      }
      slot = matched;
      return found.has_value();
    });
    return found;
  }

  /// As for `Applier`.
  [[nodiscard]] const std::optional<Error>& refusal() const { return refusal_; }

 private:
  Values build(const Rule& rule, Op op, Need is_needed) {
    Builder builder(op.parent());
    builder.derive_from(op);
    const Allowance allowance(op);
    workbench_.builder = &builder;
    Table<Datum> given;
    Evaluator(rule.right(), matcher_.slots(), &workbench_).run_for_results(given);
    Values gradients(op.operand_count());
    std::size_t taken = 0;
    for (std::size_t position = 0; position < op.operand_count(); ++position) {
      const std::size_t i = matcher_.is_root_swapped() && position < 2 ? 1 - position : position;
      const Type type = op.operand(i).type();
      if (is_real(type) && taken < given.size()) {
        gradients[i] = as_gradient(builder, given[taken++], type);
      }
      require(gradients[i] || !is_needed(op.operand(i)), "it gives no gradient for operand ", i);
    }
    require(taken == given.size(), "it gives ", given.size(), " gradients, but the op has ", taken,
            taken == 1 ? " float operand" : " float operands");
    return gradients;
  }

  static Value as_gradient(Builder& builder, const Datum& given, const Type& operand) {
    Value value = given.value();
    if (!value) {
      value = builder.constant(given.sort() == Sort::tensor ? given.as<Tensor>()
                                                            : number_as_tensor(given.attribute(), operand));
    }
    const Type found = value.type();
    require(found.is_static() && found.dtype() == operand.dtype() &&
                broadcast(operand.shape(), found.shape()) == found.shape(),
            "it gives ", found, " as the gradient of ", operand);
    return value;
  }

  Matcher matcher_;
  Workbench workbench_;
  std::optional<Error> refusal_;
};

}  // namespace graft::detail
