// Runs a graph, one op at a time, with whatever kernels it is given.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/ir/complex.hpp"
#include "graft/ir/graph.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/buffers.hpp"
#include "graft/kernels/common/parallel.hpp"

namespace graft {
namespace detail {

/// An op, and the values of its region that nothing needs after it.
struct PlannedOp {
  Op op;
  Values last_uses;
};

/// Constants stay in the graph, so they are steps only for one who watches.
inline std::vector<PlannedOp> plan_region(Region region, bool with_constants = true) {
  std::vector<PlannedOp> plan;
  for (const Op op : region.ops()) {
    if (with_constants || !op.is(builtin::constant)) {
      plan.push_back({op, {}});
    }
  }
  HashIndex needed;
  const auto is_newly_needed = [&](Value value) {
    const bool is_new = needed.find(value.id(), [&](Id other) { return other == value.id(); }) == no_id;
    if (is_new) {
      needed.add(value.id(), value.id());
    }
    return is_new;
  };
  std::ranges::for_each(region.results(), is_newly_needed);
  for (auto step = plan.rbegin(); step != plan.rend(); ++step) {
    const auto note = [&](Value value) {
      if (value.constant() == nullptr && value.op().parent() == region && is_newly_needed(value)) {
        step->last_uses.push_back(value);
      }
    };
    for (std::size_t i = 0; i < step->op.result_count(); ++i) {
      note(step->op.result(i));
    }
    for_each_dependency(step->op, note);
  }
  return plan;
}

/// What a value counts for against the limit on memory. Constants belong to the graph.
inline std::int64_t bytes_held(Value value, const Type& type) {
  const bool counts = type.is_static() && type.dtype() != DType::opaque && value.constant() == nullptr;
  return counts ? type.size() * static_cast<std::int64_t>(byte_width(type.dtype())) : 0;
}

inline void require_room(Op op, std::int64_t bytes) {
  if (bytes > limits::run_bytes) {
    throw Error(Error::Kind::limit,
                str("the run would hold ", bytes, " bytes here, past the limit of ", limits::run_bytes),
                op.place());
  }
}

/// Refuses a plan before it starts, where the types show that it needs too much memory.
inline void require_room(const std::vector<PlannedOp>& plan, std::int64_t held) {
  for (const PlannedOp& step : plan) {
    for (std::size_t i = 0; i < step.op.result_count(); ++i) {
      held += bytes_held(step.op.result(i), step.op.result(i).type());
      require_room(step.op, held);
    }
    for (const Value value : step.last_uses) {
      held -= bytes_held(value, value.type());
    }
  }
}

/// `given` as the argument's type. Lowering narrows i64, drops u8's sign and pairs complex numbers, and
/// the source's inputs should still serve.
inline Tensor as_argument(Tensor given, const Type& wanted) {
  if (given.dtype() == DType::i64 && wanted.dtype() == DType::i32) {
    for (const std::int64_t element : given.data<std::int64_t>()) {
      require(std::in_range<std::int32_t>(element), "the value ", element, " does not fit in i32");
    }
    given = given.cast(DType::i32);
  } else if (given.dtype() == DType::u8 && wanted.dtype() == DType::i8) {
    given = given.cast(DType::i8);
  } else if (wanted.dtype() == DType::f32) {
    given = as_pairs(given);
  } else if (wanted.dtype() == DType::complex64 && holds_pairs(given.type())) {
    given = from_pairs(given);
  }
  // Files hold quantised tensors as plain integers, and so does a lowered graph.
  if (given.dtype() == wanted.dtype() && given.type().is_quantized() != wanted.is_quantized()) {
    given = given.with(wanted.quantization());
  }
  require(merge(wanted, given.type()).has_value(), "expected ", wanted, ", but was given ", given.type());
  return given;
}

}  // namespace detail

/// Runs regions, and frees each tensor after its last use. One interpreter serves one thread.
class Interpreter : public Runtime {
 public:
  /// Large ops use up to `threads` threads, the caller's included; 0 is one for each core. Results are the
  /// same, bit for bit, for any number. The threads and a few buffers are kept from run to run.
  explicit Interpreter(Kernels kernels, std::int64_t threads = 0)
      : workers_(threads), kernels_(std::move(kernels)) {
    if (threads < 0 || threads > limits::threads) {
      fail(Error::Kind::limit, "cannot use ", threads, " threads; the limit is ", limits::threads);
    }
  }

  /// If set, sees each argument and each op's results as they appear. The tensor may be a splat.
  std::function<void(Value, const Tensor&)> on_result;

  /// Runs the graph's entry. An i32 argument also takes i64 values that fit, and an i8 one u8 bits.
  /// Complex numbers and floats with a last axis of two stand for each other.
  Tensors run(const Graph& graph, Tensors inputs) { return run(graph.main(), std::move(inputs)); }

  /// Runs a function, or a region of the op that is running. The results are dense.
  Tensors run(Region region, Tensors arguments) override {
    if (std::ssize(frames_) > limits::nesting) {
      fail(Error::Kind::limit, "regions and calls are nested past the limit of ", limits::nesting);
    }
    if (frames_.empty()) {
      plans_.clear();  // The graph may have changed since the last run.
    }
    const Frame frame(*this);
    bind(region, std::move(arguments));
    for (const detail::PlannedOp& step : plan(region)) {
      execute(step);
    }
    Tensors results = region.yield() ? operands_of(region.yield()) : Tensors();
    for (Tensor& result : results) {
      result = result.dense();
    }
    return results;
  }

  /// Uses the threads where the work is worth sharing.
  void parallel_for(std::int64_t count, std::int64_t cost, detail::FunctionRef<std::int64_t> task) override {
    constexpr std::int64_t worth_sharing = std::int64_t{1} << 19;
    if (count > 1 && cost > worth_sharing / count) {
      workers_.run(count, task);
    } else {
      Runtime::parallel_for(count, cost, task);
    }
  }

  /// Reuses a buffer where one is free.
  Tensor allocate(const Type& type) override { return buffers_.allocate(type); }

  /// Only a tensor from `allocate` can be, so a constant is never written over.
  [[nodiscard]] bool is_spare(const Tensor& operand) const override { return buffers_.is_alone(operand); }

  /// Variables are kept by name from run to run, so each run is the next call of a model with state.
  Tensor& variable(const std::string& name, const Tensor& initial) override {
    return variables_.try_emplace(name, initial).first->second;
  }

  /// Makes the next run a first call again.
  void reset_variables() { variables_.clear(); }

 private:
  /// Holds the values of one run of one region.
  class Frame {
   public:
    explicit Frame(Interpreter& owner) : owner_(&owner), held_before_(owner.held_) {
      owner_->frames_.emplace_back();
    }
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame() {
      owner_->frames_.pop_back();
      owner_->held_ = held_before_;
    }

   private:
    Interpreter* owner_;
    std::int64_t held_before_;
  };

  const std::vector<detail::PlannedOp>& plan(Region region) {
    const auto [entry, added] = plans_.try_emplace(region.id());
    if (added) {
      entry->second = detail::plan_region(region, static_cast<bool>(on_result));
      detail::require_room(entry->second, held_);
    }
    return entry->second;
  }

  void bind(Region region, Tensors given) {
    const Values arguments = region.arguments();
    require(given.size() == arguments.size(), "expected ", arguments.size(),
            arguments.size() == 1 ? " input" : " inputs", ", but was given ", given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      try {
        given[i] = detail::as_argument(std::move(given[i]), arguments[i].type());
      } catch (const Error& error) {
        const std::string_view name = arguments[i].op().location().node;
        throw error.at(region.owner() ? region.owner().place()
                                      : "input " + (name.empty() ? str(i) : detail::quote(name)));
      }
      define(arguments[i], std::move(given[i]));
    }
  }

  void execute(const detail::PlannedOp& step) {
    const Op op = step.op;
    if (op.is(builtin::constant)) {
      if (on_result) {
        on_result(op.result(), *op.result().constant());
      }
      return;
    }
    Tensors operands = operands_of(op);
    // A kernel may reuse an operand that only it holds. Regions still need what they capture.
    const bool frees_first = op.region_count() == 0;
    std::int64_t freed = 0;
    for (const Value value : step.last_uses) {
      freed += frees_first && value.op() != op ? forget(value) : 0;
    }
    Tensors results = kernels_.evaluate(op, std::move(operands), *this);
    for (std::size_t i = 0; i < results.size(); ++i) {
      define(op.result(i), std::move(results[i]));
    }
    for (const Value value : step.last_uses) {
      freed += frees_first && value.op() != op ? 0 : forget(value);
    }
    held_ -= freed;
  }

  /// Gives the bytes that the value counted for.
  std::int64_t forget(Value value) {
    const std::int64_t bytes = detail::bytes_held(value, look_up(value).type());
    frames_.back().erase(value.id());
    return bytes;
  }

  void define(Value value, Tensor tensor) {
    held_ += detail::bytes_held(value, tensor.type());
    detail::require_room(value.op(), held_);
    if (on_result) {
      on_result(value, tensor);
    }
    frames_.back().insert_or_assign(value.id(), std::move(tensor));
  }

  [[nodiscard]] const Tensor& look_up(Value value) const {
    for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
      if (const auto found = frame->find(value.id()); found != frame->end()) {
        return found->second;
      }
    }
    // Constants stay in the graph, where even a region that runs without the one around it finds them.
    if (value.constant() == nullptr) {
      decline("the result of ", value.op().place(), " is used, but was not computed");
    }
    return *value.constant();
  }

  [[nodiscard]] Tensors operands_of(Op op) const {
    Tensors tensors;
    tensors.reserve(op.operand_count());
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      tensors.push_back(look_up(op.operand(i)));
    }
    return tensors;
  }

  detail::Workers workers_;
  detail::Buffers buffers_;
  Kernels kernels_;
  std::int64_t held_ = 0;
  std::vector<std::unordered_map<detail::Id, Tensor>> frames_;
  std::unordered_map<detail::Id, std::vector<detail::PlannedOp>> plans_;
  std::unordered_map<std::string, Tensor> variables_;
};

/// The results of the graph's entry for these inputs. `threads` is as for `Interpreter`.
inline Tensors run(const Graph& graph, const Kernels& kernels, Tensors inputs, std::int64_t threads = 0) {
  return Interpreter(kernels, threads).run(graph, std::move(inputs));
}

}  // namespace graft
