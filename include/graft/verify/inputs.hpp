// Draws inputs on which a model's results mean something.
//
// Each argument is followed through the ops that only move or convert its elements, and takes its range
// from the ops that it then reaches: an index stays inside its table, a divisor away from zero, and so on.
// Nothing is known of a value that arithmetic has changed on the way.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "graft/ir/graph.hpp"
#include "graft/ir/sampler.hpp"

namespace graft {
namespace detail {

/// Ops are matched by name, so that this serves those that a host declares too.
inline bool is_named(Op op, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), op.name()) != names.end();
}

/// Whether the op's results hold elements of that operand, at most converted.
inline bool passes_through(Op op, std::size_t operand) {
  if (is_named(op, {"tf.IdentityN", "tf.Pack", "tf.ConcatV2", "tosa.concat"})) {
    return true;
  }
  if (is_named(op, {"tf.Split", "tf.Select", "tf.SelectV2", "tosa.select"})) {
    return operand != 0;
  }
  return operand == 0 &&
         is_named(op, {"tf.Identity", "tf.StopGradient", "tf.Snapshot",  "tf.Cast",        "tf.Reshape",
                       "tf.Squeeze",  "tf.ExpandDims",   "tf.Transpose", "tf.BroadcastTo", "tf.Tile",
                       "tf.Slice",    "tf.StridedSlice", "tf.SplitV",    "tf.Unpack",      "tf.ReverseV2",
                       "tf.Pad",      "tf.PadV2",        "tf.MirrorPad", "tf.Gather",      "tf.GatherV2",
                       "tf.GatherNd", "tosa.identity",   "tosa.cast",    "tosa.reshape",   "tosa.transpose",
                       "tosa.tile",   "tosa.slice",      "tosa.reverse", "tosa.pad",       "tosa.gather"});
}

/// Operand `i` as a list of integers, if it is a small constant that is not empty.
inline std::optional<Ints> known_ints(Op op, std::size_t i) {
  const Tensor* elements = i < op.operand_count() ? op.operand(i).constant() : nullptr;
  if (elements == nullptr || elements->size() == 0 || elements->size() > limits::rank) {
    return std::nullopt;
  }
  return elements->ints();
}

/// The sizes of the axes that the op's `indices` select from; empty if they are not known.
inline Shape indexed_sizes(Op op, Value indices) {
  if (is_named(op, {"tf.OneHot"})) {
    return known_ints(op, 1).value_or(Ints{});
  }
  const Type& table = op.operand(0).type();
  Shape sizes = table.is_ranked() ? table.shape() : Shape{};
  if (is_named(op, {"tf.ScatterNd"})) {
    sizes = known_ints(op, 2).value_or(Ints{});
  }
  std::optional<Ints> axis;
  if (is_named(op, {"tf.GatherV2"})) {
    axis = known_ints(op, 2);
  } else if (is_named(op, {"tf.Gather", "tosa.gather", "tosa.scatter"})) {
    axis = Ints{op.spec().dialect() == "tosa" ? 1 : 0};
  } else if (op.name().find("Nd") != std::string_view::npos || op.name().starts_with("tf.TensorScatter")) {
    // The last axis of the indices holds coordinates along the leading axes.
    const Type& type = indices.type();
    if (type.is_ranked() && type.rank() > 0 && type.dim(-1) > 0 && type.dim(-1) < std::ssize(sizes)) {
      sizes.resize(static_cast<std::size_t>(type.dim(-1)));
    }
  }
  return axis && !sizes.empty() ? Shape{sizes[normalize_axis(axis->front(), std::ssize(sizes))]} : sizes;
}

/// The highest start that a slice can have along any axis for which that is not known.
inline std::int64_t latest_start(Op op) {
  const Type& input = op.operand(0).type();
  const Op begin = op.operand(1).op();
  const Ints sizes = op.name() == "tf.Slice" ? known_ints(op, 2).value_or(Ints{}) : Ints{};
  std::optional<std::int64_t> latest;
  for (std::size_t k = 0; input.is_ranked() && k < input.shape().size(); ++k) {
    const bool sized = k < sizes.size();
    if (!(sized && begin.name() == "tf.Pack" && known_ints(begin, k))) {
      latest =
          std::min(latest.value_or(INT64_MAX), input.shape()[k] - (sized && sizes[k] > 0 ? sizes[k] : 1));
    }
  }
  return std::max<std::int64_t>(latest.value_or(0), 0);
}

/// The range in which an op is defined for that operand, and far from its poles.
inline std::optional<Range> range_for(Op op, std::size_t operand) {
  const Value value = op.operand(operand);
  const bool is_float = dtypes::floats.contains(value.dtype());
  const std::string role = op.spec().operands.name(operand, op.operand_count());
  if (role == "indices") {
    const Shape sizes = indexed_sizes(op, value);
    const std::int64_t size = sizes.empty() ? 1 : *std::min_element(sizes.begin(), sizes.end());
    return Range{0, static_cast<double>(std::max<std::int64_t>(size, 1) - 1)};
  }
  if (operand == 1 && is_named(op, {"tf.Slice", "tf.StridedSlice"})) {
    return Range{0, static_cast<double>(latest_start(op))};
  }
  const bool divides =
      operand == 1 && is_named(op, {"tf.Div", "tf.RealDiv", "tf.FloorDiv", "tf.TruncateDiv", "tf.Mod",
                                    "tf.FloorMod", "tf.TruncateMod", "tosa.intdiv"});
  const bool is_base = operand == 0 && is_float && is_named(op, {"tf.Pow", "tosa.pow"});
  if (divides || is_base || role == "variance" ||
      is_named(op, {"tf.Log", "tf.Log1p", "tf.Sqrt", "tf.Rsqrt", "tf.Reciprocal", "tf.Inv", "tosa.log",
                    "tosa.rsqrt", "tosa.reciprocal"})) {
    return Range{0.25, is_float ? 2.0 : 8.0};
  }
  if (operand == 1 && !is_float &&
      is_named(op, {"tf.Pow", "tf.LeftShift", "tf.RightShift", "tosa.logical_left_shift",
                    "tosa.logical_right_shift", "tosa.arithmetic_right_shift"})) {
    return Range{0, 7};
  }
  if (is_named(op, {"tf.Asin", "tf.Acos", "tf.Atanh"})) {
    return Range{-0.9, 0.9};
  }
  if (is_named(op, {"tf.Acosh"})) {
    return Range{1, 4};
  }
  return std::nullopt;
}

/// What all the ops that an argument reaches ask of it, if any asks.
inline std::optional<Range> needed_range(Value argument) {
  std::optional<Range> needed;
  std::unordered_set<Id> seen;
  for (Values pending{argument}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    for (Use use = value.first_use(); use; use = use.next()) {
      const Op op = use.user();
      const std::size_t operand = use.id() - op.use(0).id();
      if (std::optional<Range> range = range_for(op, operand)) {
        // A float that is cast to an integer on the way must not be rounded out of the range.
        range->low = dtypes::floats.contains(value.dtype()) ? range->low : std::ceil(range->low);
        needed =
            needed ? Range{std::max(needed->low, range->low), std::min(needed->high, range->high)} : range;
      } else if (passes_through(op, operand) && seen.insert(op.id()).second) {
        const Values results = op.results();
        pending.insert(pending.end(), results.begin(), results.end());
      }
    }
  }
  return needed;
}

/// Signed integers are small, so that arithmetic on them seldom overflows and equal ones do occur.
inline Range usual_range(const Type& type) {
  const DType dtype = type.dtype();
  if (type.is_quantized() && dtype == DType::i8) {
    return {INT8_MIN, INT8_MAX};
  }
  if (dtype == DType::boolean || dtype == DType::u8) {
    return {0, dtype == DType::u8 ? 255.0 : 1.0};
  }
  return dtypes::floats.contains(dtype) ? Range{-2, 2} : Range{-8, 8};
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
  const bool is_float = dtypes::floats.contains(type.dtype());
  const double low = is_float ? range.low : std::ceil(range.low);
  const double high = std::max(low, std::min(range.high, exact_limit(type.dtype())));
  Tensor drawn = Tensor::uninitialized(type.with(DType::f64));
  for (double& element : drawn.mutable_data<double>()) {
    const double unit = static_cast<double>(random() >> 11U) * 0x1p-53;
    element = low + (is_float ? unit * (high - low) : std::floor(unit * (std::floor(high) - low + 1)));
  }
  return drawn.cast(type.dtype()).with(type.quantization());
}

}  // namespace detail

/// One tensor for each argument of the entry: the one in `given` at its position, or else one drawn from
/// the seed. An argument's elements do not depend on which others are given.
inline Tensors draw_inputs(const Graph& graph, std::uint64_t seed,
                           const std::vector<std::optional<Tensor>>& given = {}) {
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
    if (!argument.type().is_static() || !dtypes::all.contains(argument.dtype())) {
      decline("cannot draw input ", detail::quote(input_names(graph.main())[inputs.size()]), ", which is ",
              argument.type());
    }
    const Range range = detail::needed_range(argument).value_or(detail::usual_range(argument.type()));
    inputs.push_back(detail::draw_tensor(argument.type(), range, random));
  }
  return inputs;
}

}  // namespace graft
