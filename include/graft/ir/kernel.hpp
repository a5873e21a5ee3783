// The interface between whoever evaluates an op and the kernel that computes it. It needs no Eigen.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <span>
#include <utility>

#include "graft/ir/function_ref.hpp"
#include "graft/ir/signature.hpp"

namespace graft {

/// What a kernel may ask of whoever runs it.
class Runtime {
 public:
  /// Refers to a function of a task's number.
  using Task = detail::FunctionRef<std::int64_t>;

  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  /// Runs a branch, or one step of a loop.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): overriders consume the arguments.
  virtual Tensors run(Region /*region*/, Tensors /*arguments*/) { decline("regions cannot run here"); }

  /// Calls `task` with 0 to `count` - 1, perhaps on several threads; tasks must leave the runtime alone.
  /// `cost` is roughly the multiplications in one. Cut work up by its size only, so that results do not
  /// depend on the number of threads.
  virtual void parallel_for(std::int64_t count, std::int64_t cost, Task task) {
    announce(count, cost);
    for (std::int64_t i = 0; i < count; ++i) {
      task(i);
    }
  }

  /// Call it before other work that can outgrow the operands and results, with what `parallel_for` would be
  /// told. Folding throws here if it cannot afford that.
  virtual void announce(std::int64_t /*count*/, std::int64_t /*cost*/) {}

  /// A tensor for the kernel to fill.
  virtual Tensor allocate(const Type& type) { return Tensor::uninitialized(type); }

  /// Whether nothing else holds these elements, so that the kernel may write its result over them.
  [[nodiscard]] virtual bool is_spare(const Tensor& /*operand*/) const { return false; }

  /// The variable of that name, which lasts from call to call. It holds `initial` until it is written.
  virtual Tensor& variable(const std::string& /*name*/, const Tensor& /*initial*/) {
    decline("variables cannot be used here");
  }

  /// Set by a kernel whose integer arithmetic wrapped. `check` needs to know: a rule may assume that it
  /// does not happen, and TOSA promises nothing where it does.
  bool wrapped = false;
};

class Kernels;

namespace detail {
/// Ends work that is no longer wanted. It is no `Error`, so that nothing takes it for a rule's refusal.
struct Stopped : std::exception {};
/// The same kernels, but once `flag` is set each throws `Stopped` before it starts.
inline Kernels stoppable(Kernels kernels, const std::atomic<bool>& flag);
}  // namespace detail

/// One evaluation of one op. Operands are dense, and inference has accepted them.
class Call {
 public:
  /// Everything given must outlive the call.
  Call(Op op, std::span<const Tensor> operands, std::span<const Type> results, Runtime& runtime,
       const Kernels* kernels = nullptr)
      : op_(op), operands_(operands), results_(results), runtime_(&runtime), kernels_(kernels) {}

  /// The op, and the elements of its operands.
  [[nodiscard]] Op op() const { return op_; }
  [[nodiscard]] std::span<const Tensor> operands() const { return operands_; }
  [[nodiscard]] const Tensor& operand(std::size_t i) const { return operands_[i]; }
  /// Static, except for an op with regions.
  [[nodiscard]] const Type& result_type(std::size_t i = 0) const { return results_[i]; }
  [[nodiscard]] std::size_t result_count() const { return results_.size(); }
  /// For threads, buffers and regions.
  [[nodiscard]] Runtime& runtime() const { return *runtime_; }
  /// The table that the kernel was found in, for an op that is made of others.
  [[nodiscard]] const Kernels& kernels() const {
    require(kernels_ != nullptr, "this kernel runs only from a table");
    return *kernels_;
  }

  /// As `Op::attr`.
  template <AttributeType T>
  [[nodiscard]] const T& attr(std::string_view name) const {
    return op_.attr<T>(name);
  }

 private:
  Op op_;
  std::span<const Tensor> operands_;
  std::span<const Type> results_;
  Runtime* runtime_;
  const Kernels* kernels_;
};

/// An op and the function that computes its one result, or all of them.
struct Kernel {
  const OpSpec* op;  ///< Its declaration.
  /// One of these two is set.
  Tensor (*one)(const Call&) = nullptr;
  Tensors (*many)(const Call&) = nullptr;

  /// `{tf::Neg, run_neg}`, among the entries of `Kernels`.
  constexpr Kernel(const OpSpec& spec, Tensor (*compute)(const Call&)) : op(&spec), one(compute) {}
  constexpr Kernel(const OpSpec& spec, Tensors (*compute)(const Call&)) : op(&spec), many(compute) {}
};

/// A table of kernels. Join tables with `+`; the right one wins where both have an op.
class Kernels {
 public:
  Kernels() = default;
  /// Of two kernels for one op, the last counts.
  [[gnu::noinline]] Kernels(std::initializer_list<Kernel> kernels) {
    for (const Kernel& kernel : kernels) {
      put(kernel);
    }
  }

  /// Null if the op has none.
  [[nodiscard]] const Kernel* find(const OpSpec& op) const {
    const detail::Id row = row_of(op);
    return row == detail::no_id ? nullptr : &table_[row];
  }

  /// Whether no op has one.
  [[nodiscard]] bool empty() const { return table_.empty(); }

  /// The ops that have one, by name.
  [[nodiscard]] std::vector<const OpSpec*> ops() const {
    std::vector<const OpSpec*> out;
    out.reserve(table_.size());
    for (const Kernel& kernel : table_) {
      const auto place = std::upper_bound(out.begin(), out.end(), kernel.op,
                                          [](const OpSpec* a, const OpSpec* b) { return a->name < b->name; });
      out.insert(place, kernel.op);
    }
    return out;
  }

  /// The kernels of both.
  [[gnu::noinline]] friend Kernels operator+(Kernels left, const Kernels& right) {
    for (const Kernel& kernel : right.table_) {
      left.put(kernel);
    }
    return left;
  }

  /// Computes an op's results from its operands'. Inference runs again on the actual operands, so
  /// kernels never see shapes that do not fit. Errors carry the op's place.
  Tensors evaluate(Op op, Tensors operands, Runtime& runtime) const {
    if (stop_ != nullptr && *stop_) {
      throw detail::Stopped();
    }
    try {
      const Kernel* kernel = find(op.spec());
      if (kernel == nullptr) {
        decline("there is no kernel for ", detail::quote(op.name()));
      }
      const std::vector<Region> regions = op.regions();
      const Types types = Signature(op.spec(), operands, op.attributes(), regions).infer();
      if (!op.spec().has(Trait::types_only)) {
        for (Tensor& operand : operands) {
          if (operand.is_splat()) {
            operand = operand.dense();
          }
        }
      }
      const Call call(op, operands, types, runtime, this);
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
  friend Kernels detail::stoppable(Kernels kernels, const std::atomic<bool>& flag);

  [[nodiscard]] detail::Id row_of(const OpSpec& op) const {
    return index_.find(op.id, [&](detail::Id row) { return table_[row].op->id == op.id; });
  }

  void put(const Kernel& kernel) {
    detail::keep_alive(*kernel.op, kept_);
    if (const detail::Id row = row_of(*kernel.op); row != detail::no_id) {
      table_[row] = kernel;
    } else {
      table_.push_back(kernel);
      index_.add(kernel.op->id, table_.size() - 1);
    }
  }

  detail::Table<Kernel> table_;
  detail::HashIndex index_;
  detail::Table<detail::Shared> kept_;
  const std::atomic<bool>* stop_ = nullptr;
};

namespace detail {
inline Kernels stoppable(Kernels kernels, const std::atomic<bool>& flag) {
  kernels.stop_ = &flag;
  return kernels;
}
}  // namespace detail

}  // namespace graft
