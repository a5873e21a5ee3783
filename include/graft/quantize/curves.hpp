// Finds the values that are a function of one other, element by element, such as GELU or swish however they
// are spelt. One table then serves for all their ops, with one rounding.
#pragma once

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <vector>

#include "graft/ir/views.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/rules/quantize/integers.hpp"

namespace graft::detail::ptq {

using rules::detail::ptq::picks_elements;

inline bool is_f32(Value value) { return value.dtype() == DType::f32; }

/// The results of some ops, by the id of each, on a list of points.
using Plots = std::unordered_map<Id, Tensor>;

class Curves {
 public:
  Curves(const Graph& graph, const Kernels& kernels) : interpreter_(kernels, 1) {
    walk(graph, [&](Op op) {
      if (const Value input = sole_input(op)) {
        input_[op.result().id()] = input;
        ops_[input.id()].push_back(op);
      }
    });
  }

  /// What `value` is a function of, or null.
  [[nodiscard]] Value input_of(Value value) const {
    const auto found = input_.find(value.id());
    return found == input_.end() ? Value() : found->second;
  }

  /// Whether a table stands for the op, or for all that use it.
  [[nodiscard]] bool absorbs(Op op) const {
    if (op.result_count() != 1 || !input_of(op.result())) {
      return false;
    }
    return is_f32(op.result()) || std::ranges::all_of(views::users(op.result()), [&](Op user) {
             return user.result_count() == 1 && input_of(user.result());
           });
  }

  /// Whether it is one op, which has an integer form of its own.
  [[nodiscard]] bool is_single_op(Value value) const {
    const Op op = value.op();
    const auto is_direct = [&](Value operand) {
      return operand.constant() != nullptr || operand == input_of(value);
    };
    const bool squares = op.is(tosa::mul) && op.operand(0) == op.operand(1);
    return (picks_elements(op) || op.is(tosa::clamp) || op.is(tosa::sigmoid) || op.is(tosa::tanh) ||
            squares) &&
           std::ranges::all_of(op.operands(), is_direct);
  }

  /// The floats that are functions of `input` and that some other op needs.
  [[nodiscard]] Values ends_of(Value input) const {
    Values ends;
    if (const auto found = ops_.find(input.id()); found != ops_.end()) {
      for (const Op op : found->second) {
        if (is_f32(op.result()) &&
            !std::ranges::all_of(views::users(op.result()), [&](Op user) { return absorbs(user); })) {
          ends.push_back(op.result());
        }
      }
    }
    return ends;
  }

  /// Those ends at `count` evenly spaced points. Nothing if TOSA leaves an op undefined at one.
  std::optional<Plots> plot(Value input, Range over, std::int64_t count) {
    std::vector<double> points;
    points.reserve(static_cast<std::size_t>(count));
    for (std::int64_t k = 0; k < count; ++k) {
      points.push_back(point(over, k, count));
    }
    const Values ends = ends_of(input);
    try {
      const Tensors results =
          interpreter_.run(on_vector(input, ends, count), {Tensor::of({count}, points).cast(DType::f32)});
      Plots plots;
      for (std::size_t k = 0; k < ends.size(); ++k) {
        plots.emplace(ends[k].id(), results[k]);
      }
      return plots;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  static double point(Range over, std::int64_t k, std::int64_t count) {
    const auto [before, after] = std::pair(static_cast<double>(k), static_cast<double>(count - 1 - k));
    return ((over.low * after) + (over.high * before)) / (before + after);
  }

 private:
  [[nodiscard]] Value sole_input(Op op) const {
    if (!op.spec().has(Trait::elementwise) || op.spec().dialect() != "tosa") {
      return {};
    }
    Value sole;
    for (const Value operand : op.operands()) {
      const Value input = input_of(operand) ? input_of(operand) : operand;
      const Tensor* elements = operand.constant();
      if (elements != nullptr ? elements->size() == 0 || !elements->is_uniform() : sole && sole != input) {
        return {};
      }
      sole = elements != nullptr ? sole : input;
    }
    const bool fits =
        sole && is_f32(sole) && sole.type().is_static() && sole.type() == op.result().type().with(DType::f32);
    return fits ? sole : Value();
  }

  [[nodiscard]] Graph on_vector(Value input, const Values& ends, std::int64_t count) const {
    Graph graph;
    Builder builder(graph);
    std::unordered_map<Id, Value> copies{{input.id(), builder.argument(Type(DType::f32, {count}))}};
    const auto copied = [&](Values values) {
      for (Value& value : values) {
        value = value.constant() != nullptr ? builder.constant(value.constant()->repeated({1}))
                                            : copies.at(value.id());
      }
      return values;
    };
    for (const Op op : ops_.at(input.id())) {
      copies[op.result().id()] = builder.create(op.spec(), copied(op.operands()), op.attributes()).result();
    }
    builder.set_results(copied(ends));
    return graph;
  }

  Interpreter interpreter_;
  std::unordered_map<Id, Value> input_;
  std::unordered_map<Id, std::vector<Op>> ops_;  // By their input, producers first.
};

}  // namespace graft::detail::ptq
