// Forms that give the same bits as the usual ones, and take fewer cycles on an Ethos-U. Most are those in
// which Vela can fuse the rescales around an op into it.
#pragma once

#include <cstdint>

#include "graft/rules/tfl/int8/arithmetic.hpp"
#include "graft/rules/tfl/int8/conversions.hpp"
#include "graft/rules/tfl/int8/reduce.hpp"
#include "graft/rules/tosa/rank.hpp"
#include "graft/targets/ethos/limits.hpp"

namespace graft::rules::detail::ethos {

using int8::fused;
using int8::is_byte;
using int8::shifted;
using int8::single;

/// The one op that takes a value, or its one reshape; false if there is none.
inline Op sole_user(Value v) {
  const Op user = v.has_one_use() ? v.first_use().user() : Op();
  return user && user.is(tosa::reshape) ? sole_user(user.result()) : user;
}

/// Whether an op on constants brings one to arithmetic whose other operand is widened too. Vela fuses the
/// rescales of both operands or of neither.
inline bool is_fused_widening(Op op) {
  const Op user = op.is(tosa::rescale) && op.operand(0).dtype() != DType::i32 ? sole_user(op.result()) : Op();
  if (!user || op.result().dtype() != DType::i32) {
    return user && user.is(tosa::rescale) && user.result().dtype() == DType::i32;  // As `staged` makes it.
  }
  return !op.operand(0).constant()->is_uniform() &&
         (user.is(tosa::add) || user.is(tosa::sub) || user.is(tosa::mul)) &&
         std::ranges::any_of(user.operands(), [&](Value v) {
           return v != op.result() && v.op().is(tosa::rescale) && v.op().operand(0).constant() == nullptr;
         });
}

// A value as a batch of images, and the window that covers the axes of a reduction. There is none if those
// are the channels.
GRAFT_RECORD(Pooling, (Ints, image), (Ints, kernel));

inline constexpr auto pooling_of = extractor<"pooling_of">([](Op op) {
  const Value input = operand_of(op, 0);
  const Tensor* given = operand_of(op, 1).constant();
  Ints reduced = given != nullptr ? given->ints() : Ints();
  for (std::int64_t& k : reduced) {
    k = static_cast<std::int64_t>(normalize_axis(k, input.rank()));
  }
  std::ranges::sort(reduced);
  if (reduced.empty() || input.size() == 0 ||
      std::ranges::adjacent_find(reduced, [](auto a, auto b) { return b != a + 1; }) != reduced.end()) {
    decline("its axes are not neighbours");
  }
  const auto between = [&](std::int64_t begin, std::int64_t end) {
    return element_count({input.shape().begin() + begin, input.shape().begin() + end});
  };
  const std::int64_t height = between(reduced.front(), reduced.back());
  const std::int64_t width = input.dim(reduced.back());
  const std::int64_t images = between(0, reduced.front());
  const std::int64_t channels = between(reduced.back() + 1, input.rank());
  if (channels == 1 && height * width <= tosa::level::kernel) {
    return Pooling{.image = {1, 1, images, height * width}, .kernel = {}};
  }
  if (std::max(height, width) > tosa::level::kernel || height * width > deepest_sum) {
    decline("its window is too large");
  }
  // Vela runs the images of a batch one by one, but the rows of one image together.
  return Pooling{
      .image = height == 1 ? Ints{1, images, width, channels} : Ints{images, height, width, channels},
      .kernel = {height, width}};
});

// clang-format off
/// The same bytes, in the NPU's own memory. Vela would drop a rescale that had no zero points.
inline constexpr auto staged = phrase<"staged">(x)(shifted(x, 1, 0, 1, DType::i8));

inline constexpr auto in_pooling = record<"in_pooling", Pooling>;

inline constexpr auto is_unpadded = attr<"pad"> = ints(0, 0, 0, 0);
inline constexpr auto has_unit_strides = attr<"stride"> = ints(1, 1);

/// A term with its multiplier nudged, unless it has the larger scale. Ethos-U55 fuses two rescales only if
/// the larger is by 2^19, and the other is not.
inline constexpr auto nudged_term = phrase<"nudged_term">(x, y, is_high, nudge)(
    int8::term_at_once(x, int8::common_unit(x, y), if_else(is_high, 0, nudge)));
inline constexpr auto nudged_terms = phrase<"nudged_terms">(x, y, nudge)(
    results(nudged_term(x, y, scale_of(x) >= scale_of(y), nudge),
            nudged_term(y, x, scale_of(x) < scale_of(y), nudge)));
inline constexpr auto nudged_sum = phrase<"nudged_sum">(x, y, nudge, activation)(
    let(xs = nudged_terms(x, y, nudge), int8::settled(tosa::add(xs[0], xs[1]), x, y, 1 << 20, activation)));

inline constexpr auto unsigned_zero = phrase<"unsigned_zero">(x)(
    single(if_else(zero_point_of(x) < 128, zero_point_of(x), zero_point_of(x) - 256), DType::i8));

inline constexpr auto quantized_forms = rule_table(
    rule<"sums-nudged">(first_op(x, y, fused = activation)
        >> let(xs = nudged_terms(x, y, -1),
               int8::settled(second_op(xs[0], xs[1]), x, y, 1 << 20, activation)))
        .when(is_quantized(x) && is_byte(x))
        .if_exact()
        .priority(2)
        .for_pairs(
            paired<"add-nudged">(tfl::add, tosa::add),
            paired<"sub-nudged">(tfl::sub, tosa::sub)),
    // About one sum in a hundred has a pair of inputs that lies on the edge between two levels.
    rule<"add-nudged-up">(tfl::add(x, y, fused = activation) >> nudged_sum(x, y, 64, activation))
        .when(is_quantized(x) && is_byte(x))
        .if_exact()
        .priority(1),
    rule<"add-nudged-down">(tfl::add(x, y, fused = activation) >> nudged_sum(x, y, -64, activation))
        .when(is_quantized(x) && is_byte(x))
        .if_exact()
        .priority(1),
    rule<"mean-as-convolution">(tfl::mean(x.when(is_quantized(x) && is_byte(x)), _).as(pooling_of(in_pooling))
        >> let(n = item_of(in_pooling.image, 3),
               z = tosa::reshape(stored(x), in_pooling.image),
               total = if_else(length_of(in_pooling.kernel) == 0,
                               tosa::conv2d(z, filled(ints(1, 1, 1, n), 1, DType::i8), int8::no_zero(),
                                            int8::zero_of(x), is_unpadded, has_unit_strides),
                               tosa::depthwise_conv2d(z, filled(ints(in_pooling.kernel, n, 1), 1, DType::i8),
                                                      filled(ints(n), 0, DType::i32), int8::zero_of(x),
                                                      is_unpadded, has_unit_strides)),
               like_result(as_result(int8::fitted(total, int8::mean_factor(x, result, reduced_count(x)),
                                                  int8::largest_total(x, result))))))
        .priority(1),
    // A table would have to be loaded, and is never fused into what comes after it.
    rule<"unsigned-by-rescale">(tfl::quantize(x)
        >> let(factors = int8::conversion_factor(x, result),
               z = tosa::rescale(as_i8(bits_of(x)), int8::multipliers_of(factors), int8::shifts_of(factors),
                                 unsigned_zero(x), unsigned_zero(result),
                                 attr<"rounding_mode"> = "DOUBLE_ROUND",
                                 attr<"input_unsigned"> = is_u8(x), attr<"output_unsigned"> = is_u8(result),
                                 attr<"to"> = DType::i8),
               quantized_like(result, cast_back(z))))
        .when(is_quantized(x) && int8::has_unsigned_end(x) && dtype_of(x) != dtype_of(result))
        .when(int8::can_rescale(int8::conversion_factor(x, result), int8::span))
        .phase(1)
        .priority(1));

inline constexpr auto fused_forms = rule_table(
    // Vela fuses rescales into the op, but not casts.
    rule<"extremum-between-rescales">(one_of(tosa::maximum, tosa::minimum)(x, y)
        >> shifted(like(result)(shifted(x, 0, 0, 0, DType::i32), shifted(y, 0, 0, 0, DType::i32)), 0, 0, 0,
                   dtype_of(x)))
        .when(is_i8_or_i16(x))
        .priority(1),
    // It fuses no activation across a reshape.
    rule<"activate-before-reshape">(one_of(tosa::clamp, tosa::table)(tosa::reshape(x, _).as(y), many(ys))
        >> as_result(like(result)(x, ys)))
        .when(one_use(y) && is_integer(x) && !is_past_rank(x)));
// clang-format on

}  // namespace graft::rules::detail::ethos
