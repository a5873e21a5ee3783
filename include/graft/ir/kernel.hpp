// The interface between whoever evaluates an op and the kernel that computes it. It needs no Eigen.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <unordered_map>
#include <utility>

#include "graft/ir/signature.hpp"

namespace graft {

/// What a kernel may ask of whoever runs it.
class Runtime {
 public:
  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  /// Runs a branch, or one step of a loop.
  virtual Tensors run(Region /*region*/, Tensors /*arguments*/) { decline("regions cannot run here"); }

  /// Set by a kernel whose integer arithmetic wrapped. `check` needs to know: a rule may assume that it
  /// does not happen, and TOSA promises nothing where it does.
  bool wrapped = false;
};

/// One evaluation of one op. Operands are dense, and inference has accepted them.
class Call {
 public:
  Call(Op op, std::span<const Tensor> operands, std::span<const Type> results, Runtime& runtime)
      : op_(op), operands_(operands), results_(results), runtime_(&runtime) {}

  [[nodiscard]] Op op() const { return op_; }
  [[nodiscard]] std::span<const Tensor> operands() const { return operands_; }
  [[nodiscard]] const Tensor& operand(std::size_t i) const { return operands_[i]; }
  /// Static, except for an op with regions.
  [[nodiscard]] const Type& result_type(std::size_t i = 0) const { return results_[i]; }
  [[nodiscard]] std::size_t result_count() const { return results_.size(); }
  [[nodiscard]] Runtime& runtime() const { return *runtime_; }

  template <AttributeType T>
  [[nodiscard]] const T& attr(std::string_view name) const {
    return op_.attr<T>(name);
  }

 private:
  Op op_;
  std::span<const Tensor> operands_;
  std::span<const Type> results_;
  Runtime* runtime_;
};

/// An op and the function that computes its one result, or all of them.
struct Kernel {
  const OpSpec* op;
  Tensor (*one)(const Call&) = nullptr;
  Tensors (*many)(const Call&) = nullptr;

  constexpr Kernel(const OpSpec& spec, Tensor (*compute)(const Call&)) : op(&spec), one(compute) {}
  constexpr Kernel(const OpSpec& spec, Tensors (*compute)(const Call&)) : op(&spec), many(compute) {}
};

/// A table of kernels. Join tables with `+`; the right one wins where both have an op.
class Kernels {
 public:
  Kernels() = default;
  [[gnu::noinline]] Kernels(std::initializer_list<Kernel> kernels) {
    for (const Kernel& kernel : kernels) {
      table_.insert_or_assign(kernel.op->id, kernel);
    }
  }

  /// Null if the op has none.
  [[nodiscard]] const Kernel* find(const OpSpec& op) const {
    const auto found = table_.find(op.id);
    return found == table_.end() ? nullptr : &found->second;
  }

  /// The ops that have one, by name.
  [[nodiscard]] std::vector<const OpSpec*> ops() const {
    std::vector<const OpSpec*> out;
    out.reserve(table_.size());
    for (const auto& entry : table_) {
      out.push_back(entry.second.op);
    }
    std::sort(out.begin(), out.end(), [](const OpSpec* a, const OpSpec* b) { return a->name < b->name; });
    return out;
  }

  [[gnu::noinline]] friend Kernels operator+(Kernels left, const Kernels& right) {
    for (const auto& [id, kernel] : right.table_) {
      left.table_.insert_or_assign(id, kernel);
    }
    return left;
  }

  /// Computes an op's results from its operands'. Inference runs again on the actual operands, so
  /// kernels never see shapes that do not fit. Errors carry the op's place.
  Tensors evaluate(Op op, Tensors operands, Runtime& runtime) const {
    try {
      const Kernel* kernel = find(op.spec());
      if (kernel == nullptr) {
        decline("there is no kernel for ", detail::quote(op.name()));
      }
      const std::vector<Region> regions = op.regions();
      const Types types = Signature(op.spec(), operands, op.attributes(), regions).infer();
      if (!op.spec().has(Trait::types_only)) {
        for (Tensor& operand : operands) {
          operand = operand.dense();
        }
      }
      const Call call(op, operands, types, runtime);
      Tensors results = kernel->one != nullptr ? Tensors{kernel->one(call)} : kernel->many(call);
      require(results.size() == op.result_count(), "the kernel gave ", results.size(), " results");
      for (std::size_t i = 0; i < results.size(); ++i) {
        detail::merge_result(i, op.result(i).type(), results[i].type());
      }
      return results;
    } catch (const Error& error) {
      throw error.at(op.place());
    }
  }

 private:
  std::unordered_map<std::uint64_t, Kernel> table_;
};

}  // namespace graft
