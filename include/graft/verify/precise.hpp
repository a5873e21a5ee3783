// Runs a graph with f64 in the place of f32, to tell how much of a difference is rounding.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "graft/kernels/interpreter.hpp"

namespace graft::detail {

/// Types say f32, so inference sees that, and the kernel gets f64. An op whose kernel cannot take that runs
/// as it is.
class PreciseRun {
 public:
  /// `coarse` are the types that it widens.
  explicit PreciseRun(const Kernels& kernels, DTypes coarse = DType::f32, std::int64_t threads = 0)
      : kernels_(kernels), coarse_(coarse), runtime_(kernels, threads) {}

  Tensors run(Region function, const Tensors& inputs) {
    known_.clear();
    const Values arguments = function.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      known_.emplace(arguments[i].id(), widened(as_argument(inputs.at(i), arguments[i].type())));
    }
    for (const auto& [op, last_uses] : plan_region(function)) {
      const Tensors results = op.is(builtin::constant) ? Tensors() : evaluate(op, look_up(op.operands()));
      for (std::size_t i = 0; i < results.size(); ++i) {
        known_.emplace(op.result(i).id(), widened(results[i]));
      }
      for (const Value value : last_uses) {
        known_.erase(value.id());
      }
    }
    return look_up(function.results());
  }

  /// One op, on operands that are wide already.
  Tensors evaluate(Op op, const Tensors& wide) {
    Tensors narrow;
    for (const Tensor& operand : wide) {
      const DType dtype = op.operand(narrow.size()).dtype();
      narrow.push_back(operand.dtype() == dtype ? operand : operand.cast(dtype));
    }
    std::optional<Tensors> results = evaluate_wide(op, wide, narrow);
    return results ? *std::move(results) : kernels_.evaluate(op, std::move(narrow), runtime_);
  }

 private:
  [[nodiscard]] Tensor widened(const Tensor& x) const {
    return coarse_.contains(x.dtype()) ? x.cast(DType::f64) : x;
  }

  [[nodiscard]] Tensors look_up(const Values& values) const {
    Tensors tensors;
    for (const Value value : values) {
      tensors.push_back(
          (value.constant() != nullptr ? widened(*value.constant()) : known_.at(value.id())).dense());
    }
    return tensors;
  }

  std::optional<Tensors> evaluate_wide(Op op, const Tensors& wide, const Tensors& narrow) {
    const Kernel* kernel = kernels_.find(op.spec());
    // Bits, levels and whole numbers are those of the f32.
    const auto is_real = [this](Value result) { return coarse_.contains(result.dtype()); };
    if (kernel == nullptr || op.region_count() != 0 || !op.is_pure() || op.spec().has(Trait::steps) ||
        !std::ranges::all_of(op.results(), is_real)) {
      return std::nullopt;
    }
    try {
      Types types = Signature(op.spec(), narrow, op.attributes()).infer();
      std::ranges::transform(types, types.begin(), [](const Type& type) { return type.with(DType::f64); });
      const Call call(op, wide, types, runtime_, &kernels_);
      Tensors results = kernel->one != nullptr ? Tensors{kernel->one(call)} : kernel->many(call);
      return std::ranges::equal(results, types, {}, &Tensor::shape, &Type::shape)
                 ? std::optional(std::move(results))
                 : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  const Kernels& kernels_;
  DTypes coarse_;
  Interpreter runtime_;
  std::unordered_map<Id, Tensor> known_;
};

/// None if the graph cannot be run so, as when its regions capture values.
inline std::optional<Tensors> run_precisely(const Graph& graph, const Kernels& kernels,
                                            const Tensors& inputs) {
  try {
    return PreciseRun(kernels).run(graph.main(), inputs);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace graft::detail
