// The inputs that a model is calibrated on, and what the quantiser is told and tells.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "graft/kernels/steps.hpp"

namespace graft {

/// Typical inputs of a model. They are asked for one call at a time, in order, and several times over, so
/// they need not all be in memory. A model with state takes them as consecutive calls.
struct SampleCalls {
  /// How many calls there are.
  std::int64_t count = 0;
  /// A tensor for each input, for a call from 0 to `count` - 1.
  std::function<Tensors(std::int64_t)> inputs_of{};
};

namespace detail::ptq {

/// The shape of one call, for an input of type `wanted` whose samples are stacked in `all`.
inline Shape shape_of_call(const Type& wanted, const Type& all) {
  require(all.rank() > 0, "the first axis must count the samples, but they are ", all);
  const Shape whole(all.shape().begin() + 1, all.shape().end());
  Shape batched = all.shape();
  batched[0] = wanted.is_ranked() && wanted.rank() > 0 && wanted.dim(0) > 0 ? wanted.dim(0) : 1;
  const bool is_whole = wanted.is_ranked() ? wanted.rank() != all.rank() : !whole.empty() && whole[0] == 1;
  const Shape& shape = is_whole ? whole : batched;
  require(merge(wanted, wanted.with(shape)).has_value(), "it is ", wanted, ", so its samples cannot be ", all,
          ", whose first axis counts them");
  return shape;
}

/// Reads the calls of one input out of its samples.
class Stack {
 public:
  Stack(Tensor all, Type type) : all_(std::move(all)), type_(std::move(type)) {
    require(all_.dim(0) > 0, "there are no samples in ", all_.type());
    require(dtypes::floats.contains(type_.dtype()) || !dtypes::floats.contains(all_.dtype()), "it is ", type_,
            ", so its samples cannot be ", all_.dtype());
  }

  [[nodiscard]] std::int64_t calls() const { return (all_.dim(0) + rows() - 1) / rows(); }

  /// A batch that the samples do not fill starts them again.
  [[nodiscard]] Tensor at(std::int64_t call) const {
    const auto row = [&](std::int64_t k) {
      return Tensors{step_of(all_, ((call * rows()) + k) % all_.dim(0)).dense()};
    };
    const Tensor given = stack_steps(rows(), row)[0].reshaped(type_.shape());
    const Tensor taken = given.cast(type_.dtype());
    require(dtypes::floats.contains(taken.dtype()) || taken.cast(DType::i64) == given.cast(DType::i64),
            "sample ", call, " holds a number that does not fit in ", type_);
    return taken;
  }

 private:
  [[nodiscard]] std::int64_t rows() const { return all_.rank() == type_.rank() ? type_.dim(0) : 1; }

  Tensor all_;
  Type type_;
};

/// One call's inputs. No range would mean anything after a NaN.
inline Tensors checked_inputs(const Graph& graph, const SampleCalls& samples, std::int64_t call) {
  Tensors inputs = samples.inputs_of(call);
  const std::vector<std::string> names = input_names(graph.main());
  for (std::size_t k = 0; k < inputs.size() && k < names.size(); ++k) {
    if (dtypes::floats.contains(inputs[k].dtype())) {
      const Tensor floats = inputs[k].cast(DType::f32);
      for (const float element : floats.data<float>()) {
        require(std::isfinite(element), "sample ", call, " of input ", quote(names[k]), " holds ",
                std::isnan(element) ? "NaN" : "an infinity");
      }
    }
  }
  return inputs;
}

}  // namespace detail::ptq

/// The samples in one tensor for each input of the graph. Its first axis counts them, and either comes before
/// the input's own axes or is the batch. Sizes that the graph leaves open are set to those of the samples.
inline SampleCalls stacked_samples(Graph& graph, const Tensors& stacked) {
  const Values arguments = graph.main().arguments();
  const std::vector<std::string> names = input_names(graph.main());
  require(stacked.size() == arguments.size(), "the model has ", arguments.size(),
          " inputs, but there are samples for ", stacked.size());
  std::vector<detail::ptq::Stack> stacks;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    try {
      const Type type =
          arguments[k].type().with(detail::ptq::shape_of_call(arguments[k].type(), stacked[k].type()));
      stacks.emplace_back(stacked[k], type);
      require(stacks[k].calls() == stacks[0].calls(), "its samples make ", stacks[k].calls(),
              " calls, and those of ", detail::quote(names[0]), " make ", stacks[0].calls());
      arguments[k].set_type(type);
    } catch (const Error& error) {
      throw error.at("input " + detail::quote(names[k]));
    }
  }
  const std::int64_t count = stacks.empty() ? 0 : stacks[0].calls();
  return {count, [stacks = std::move(stacks)](std::int64_t call) {
            Tensors inputs;
            for (const detail::ptq::Stack& stack : stacks) {
              inputs.push_back(stack.at(call));
            }
            return inputs;
          }};
}

}  // namespace graft
