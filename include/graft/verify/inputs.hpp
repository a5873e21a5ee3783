// Draws inputs on which a model's results mean something.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "graft/ir/complex.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/graph.hpp"
#include "graft/pattern/facts.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)
#include "graft/verify/domain.hpp"
#endif

namespace graft {
/// One tensor for each argument of the entry: the one in `given` at its position, or else one drawn from
/// the seed. An argument's elements do not depend on which others are given.
GRAFT_ENTRY Tensors draw_inputs(const Graph& graph, std::uint64_t seed,
                                const std::vector<std::optional<Tensor>>& given = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_CHECKER)

namespace detail {

/// Signed integers are small, so that arithmetic on them seldom overflows and equal ones do occur.
inline Range usual_range(const Type& type) {
  const DType dtype = type.dtype();
  if (type.is_quantized() && dtype == DType::i8) {
    return {INT8_MIN, INT8_MAX};
  }
  if (dtype == DType::boolean || dtype == DType::u8) {
    return {0, dtype == DType::u8 ? 255.0 : 1.0};
  }
  return (dtypes::floats | DType::complex64).contains(dtype) ? Range{-2, 2} : Range{-8, 8};
}

/// The largest number up to which the type holds every integer.
inline double exact_limit(DType dtype) {
  switch (dtype) {
    case DType::boolean: return 1;
    case DType::i8: return INT8_MAX;
    case DType::u8: return UINT8_MAX;
    case DType::i16: return INT16_MAX;
    case DType::f16: return 0x1p11;
    case DType::f32: return 0x1p24;
    default: return INT32_MAX;
  }
}

/// The standard fixes an engine's output but not a distribution's, so this uses none.
inline Tensor draw_tensor(const Type& type, Range range, std::mt19937_64& random) {
  if (type.dtype() == DType::complex64) {
    return from_pairs(draw_tensor(as_pairs(type), range, random));
  }
  const bool is_float = dtypes::floats.contains(type.dtype());
  const double most = exact_limit(type.dtype());
  const double least = type.dtype() == DType::boolean || type.dtype() == DType::u8 ? 0 : -most - 1;
  const double low = std::clamp(is_float ? range.low : std::ceil(range.low), least, most);
  const double high = std::clamp(range.high, low, most);
  Tensor drawn = Tensor::uninitialized(type.with(DType::f64));
  for (double& element : drawn.mutable_data<double>()) {
    const double unit = static_cast<double>(random() >> 11U) * 0x1p-53;
    element = low + (is_float ? unit * (high - low) : std::floor(unit * (std::floor(high) - low + 1)));
  }
  return drawn.cast(type.dtype()).with(type.quantization());
}

}  // namespace detail

GRAFT_ENTRY Tensors draw_inputs(const Graph& graph, std::uint64_t seed,
                                const std::vector<std::optional<Tensor>>& given) {
  const Values arguments = graph.main().arguments();
  require(given.size() <= arguments.size(), "too many inputs are given: ", given.size(),
          ", and the model has ", arguments.size());
  std::mt19937_64 seeds(seed);
  Tensors inputs;
  for (const Value argument : arguments) {
    std::mt19937_64 random(seeds());
    if (const auto own = inputs.size() < given.size() ? given[inputs.size()] : std::nullopt) {
      inputs.push_back(*own);
      continue;
    }
    if (!argument.type().is_static() || !dtypes::all.contains(detail::as_pairs(argument.type()).dtype())) {
      decline("cannot draw input ", detail::quote(input_names(graph.main())[inputs.size()]), ", which is ",
              argument.type());
    }
    const Range range = detail::needed_range(argument).value_or(detail::usual_range(argument.type()));
    inputs.push_back(detail::draw_tensor(argument.type(), range, random));
  }
  return inputs;
}

#endif

}  // namespace graft
