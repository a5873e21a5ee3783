// Calls a model several times, with the tensors of all calls stacked along a first axis.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include "graft/kernels/interpreter.hpp"

namespace graft {
namespace detail {

/// The part of `stacked` that belongs to one call.
inline Tensor step_of(const Tensor& stacked, std::int64_t step) {
  const Shape shape(stacked.shape().begin() + 1, stacked.shape().end());
  if (stacked.is_splat()) {
    return stacked.repeated(shape);
  }
  const std::size_t size = stacked.bytes().size() / static_cast<std::size_t>(stacked.dim(0));
  return Tensor::from_bytes(stacked.type().with(Quantization()).with(shape),
                            stacked.bytes().subspan(static_cast<std::size_t>(step) * size, size));
}

/// Stacks the tensors that `call` gives for each step, as plain numbers. They must be dense.
template <std::invocable<std::int64_t> Step>
Tensors stack_steps(std::int64_t steps, const Step& call) {
  if (steps < 1 || steps > limits::loop_steps) {
    fail(Error::Kind::limit, "cannot take ", steps, " steps; the limits are 1 and ", limits::loop_steps);
  }
  Tensors stacks;
  for (std::int64_t step = 0; step < steps; ++step) {
    const Tensors parts = call(step);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Shape shape = parts[i].shape();
      shape.insert(shape.begin(), steps);
      if (step == 0) {
        stacks.push_back(Tensor::uninitialized(Type(parts[i].dtype(), shape)));
      }
      require(shape == stacks[i].shape(), "result ", i, " changes its shape at step ", step);
      const std::span<const std::byte> bytes = parts[i].bytes();
      std::ranges::copy(bytes, stacks[i].mutable_bytes().begin() + (step * std::ssize(bytes)));
    }
  }
  return stacks;
}

/// One call for each step. `ports` start the state that the graph takes and gives after its own tensors.
inline Tensors run_steps(Interpreter& interpreter, const Graph& graph, const Tensors& inputs,
                         std::int64_t steps, Tensors ports) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require(inputs[i].rank() > 0 && inputs[i].dim(0) == steps, "input ", i, " is ", inputs[i].type(),
            ", but its first axis must count the ", steps, " steps");
  }
  return stack_steps(steps, [&](std::int64_t step) {
    Tensors given;
    for (const Tensor& stacked : inputs) {
      given.push_back(step_of(stacked, step));
    }
    given.insert(given.end(), ports.begin(), ports.end());
    Tensors results = interpreter.run(graph, std::move(given));
    require(results.size() >= ports.size(), "the graph does not give back the state that it takes");
    const auto own = results.end() - std::ssize(ports);
    ports.assign(own, results.end());
    results.erase(own, results.end());
    return results;
  });
}

}  // namespace detail

/// Calls the graph's entry `steps` times, and keeps its variables in between. The first axis of each input
/// and result counts the calls. `threads` is as for `Interpreter`.
inline Tensors run_steps(const Graph& graph, const Kernels& kernels, const Tensors& inputs,
                         std::int64_t steps, std::int64_t threads = 0) {
  Interpreter interpreter(kernels, threads);
  return detail::run_steps(interpreter, graph, inputs, steps, {});
}

}  // namespace graft
