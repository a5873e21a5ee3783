// Replaces each curve between a `dequantize` and a `quantize` by a table.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ir/clone.hpp"
#include "graft/quantize/curves.hpp"
#include "graft/rewrite/cleanup.hpp"

namespace graft::detail::ptq {

/// TOSA interpolates a table of int16 between so many knots.
inline constexpr std::int64_t knots = 513;
/// They are too far apart for a pole, as of `rsqrt` or `log`. A second table mends the levels nearest to
/// zero, with knots that are 2 to this power times closer.
inline constexpr std::int64_t zoom_bits = 5;

inline Ints levels_of_plot(const Tensor& plot, const Type& output) {
  return to_levels(plot, output.quantization(), output.dtype()).with(Quantization()).ints();
}

/// With neighbours as near as TOSA requires.
inline Ints interpolable(Ints entries) {
  std::int64_t last = 0;
  for (std::int64_t& entry : entries) {
    last = entry = std::clamp(entry, INT16_MIN + std::max<std::int64_t>(last, 0),
                              INT16_MAX + std::min<std::int64_t>(last, 0));
  }
  return entries;
}

/// What `coarse` is off by, at the knots of `fine`.
inline Ints corrections(const Ints& coarse, Ints fine) {
  constexpr std::size_t zoom = 1U << zoom_bits;
  std::size_t place = (coarse.size() / 2 * zoom) - (fine.size() / 2);
  for (std::int64_t& entry : fine) {
    const std::int64_t below = coarse[place / zoom];
    entry -=
        below + ((coarse[(place / zoom) + 1] - below) * static_cast<std::int64_t>(place % zoom) >> zoom_bits);
    ++place;
  }
  return interpolable(fine);
}

inline Value looked_up(Builder& builder, Value stored, const Ints& entries) {
  return tosa::table(builder, stored,
                     builder.constant(Tensor::of({std::ssize(entries)}, entries).cast(stored.dtype())));
}

/// `x` times 2 to the power of `bits`, as int16.
inline Value shifted_to_i16(Builder& builder, Value x, std::int64_t bits) {
  return tosa::rescale(builder, x, builder.constant(Tensor::of<std::int32_t>({1}, {1 << 30})),
                       builder.constant(Tensor::splat(Type(DType::i8, {1}), 30 - bits)),
                       attr<"to"> = DType::i16);
}

inline Value byte_curve(Builder& builder, Value stored, const Ints& entries) {
  // A product with a positive number only changes the scale.
  const bool is_idle = std::ranges::equal(entries, ranges::views::iota(INT8_MIN, INT8_MAX + 1));
  return is_idle ? stored : looked_up(builder, stored, entries);
}

inline Value int16_curve(Builder& builder, Value stored, const Ints& whole, const Ints& near_zero) {
  constexpr std::int64_t fraction_bits = 7;
  constexpr std::int64_t tolerated = 64;  // About the noise that int8 weights bring.
  const Ints coarse = interpolable(whole);
  const Ints fine = corrections(coarse, near_zero);
  Value total = looked_up(builder, stored, coarse);
  if (std::ranges::any_of(fine, [](std::int64_t error) { return std::abs(error) > tolerated; })) {
    total = tosa::add(builder, total, looked_up(builder, shifted_to_i16(builder, stored, zoom_bits), fine));
  }
  return shifted_to_i16(builder, total, -fraction_bits);
}

/// The same range in another storage.
inline Type in_storage(const Type& type, DType stored) {
  const Range range = range_of_levels(type.quantization(), type.dtype());
  return type.dtype() == stored ? type : type.with(stored).with(quantization_for(range, stored));
}

inline void tabulate(Op dequantize, Curves& curves) {
  const Value input = dequantize.result();
  const Value levels = dequantize.operand(0);
  const bool is_byte = levels.dtype() == DType::i8;
  const Range over = range_of_levels(levels.type().quantization(), levels.dtype());
  const double near = std::ldexp(over.low, -zoom_bits);
  const std::optional<Plots> whole =
      is_byte ? curves.plot(input, over, 256) : curves.plot(input, {over.low, -over.low}, knots);
  const std::optional<Plots> near_zero = is_byte ? whole : curves.plot(input, {near, -near}, knots);
  for (const Value end : whole&& near_zero ? curves.ends_of(input) : Values()) {
    for (const Op user : views::users(end) | ranges::to<std::vector<Op>>()) {
      if (!user.is(tfl::quantize) || curves.is_single_op(end)) {
        continue;
      }
      Builder builder = builder_at(user);
      const Type wanted = user.result().type();
      const Type output = in_storage(wanted, levels.dtype());
      const Value stored = quant::scast(builder, levels);
      const Ints entries = levels_of_plot(whole->at(end.id()), output);
      const Value found =
          is_byte ? byte_curve(builder, stored, entries)
                  : int16_curve(builder, stored, entries, levels_of_plot(near_zero->at(end.id()), output));
      // The rules drop this conversion where it changes nothing.
      user.use(0).set(quant::scast(builder, found, attr<"quantization"> = output.quantization()));
    }
  }
}

inline void tabulate_curves(Graph& graph, const Kernels& kernels) {
  Curves curves(graph, kernels);
  for (const Op op : views::all_ops(graph)) {
    if (op.is(tfl::dequantize) && !curves.ends_of(op.result()).empty()) {
      tabulate(op, curves);
    }
  }
  remove_dead_code(graph);
}

}  // namespace graft::detail::ptq
