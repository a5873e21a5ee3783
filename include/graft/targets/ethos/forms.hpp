// Forms that give the same bits as the usual ones, and take fewer cycles on an Ethos-U. Most are those in
// which Vela can fuse the rescales around an op into it.
#pragma once

#include <cstdint>

#include "graft/rules/tfl/int8/arithmetic.hpp"
#include "graft/rules/tfl/int8/conversions.hpp"
#include "graft/rules/tfl/int8/reduce.hpp"

namespace graft::rules::detail::ethos {

using int8::fused;
using int8::is_byte;
using int8::shifted;
using int8::single;

/// Whether it widens a constant for arithmetic. Vela fuses the rescales of both operands or of neither.
inline bool is_fused_widening(Op op) {
  if (!op.is(tosa::rescale) || op.result().dtype() != DType::i32 || !op.result().has_one_use() ||
      op.operand(0).dtype() == DType::i32 || op.operand(0).constant()->is_uniform()) {
    return false;
  }
  const Op user = op.result().first_use().user();
  if (!user.is(tosa::add) && !user.is(tosa::sub) && !user.is(tosa::mul)) {
    return false;
  }
  const Op partner = user.operand(user.operand(0) == op.result() ? 1 : 0).op();
  return partner.is(tosa::rescale) && partner.operand(0).constant() == nullptr;
}

// A value as a batch of images, and the window that covers the axes of a reduction. There is none if those are
// the channels.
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
  if (channels == 1) {
    return Pooling{.image = {1, 1, images, height * width}, .kernel = {}};
  }
  if (std::max(height, width) > tosa::level::kernel) {
    decline("its window is too large");
  }
  // Vela runs the images of a batch one by one, but the rows of one image together.
  return Pooling{.image = height == 1 ? Ints{1, images, width, channels} : Ints{images, height, width, channels},
                 .kernel = {height, width}};
});

/// Whether it is an input of the graph, perhaps in another shape or with another sign.
inline constexpr auto is_input = function<"is_input">([](Value v) {
  while (v.op().is(tosa::reshape) || v.op().is(tosa::cast) ||
         (v.op().is(tosa::rescale) && v.op().attr<bool>("input_unsigned"))) {
    v = v.op().operand(0);
  }
  return v.op().is(builtin::argument);
});

/// Vela reads a slice in place, but would copy it for a reshape.
inline constexpr auto is_slice = function<"is_slice">([](Op op) { return op.is(tosa::slice); });
inline constexpr auto is_rescale = function<"is_rescale">([](Op op) { return op.is(tosa::rescale); });

// clang-format off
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

inline constexpr auto unsigned_zero = phrase<"unsigned_zero">(x)(
    single(if_else(zero_point_of(x) < 128, zero_point_of(x), zero_point_of(x) - 256), DType::i8));

inline constexpr auto quantized_forms = rule_table(
    rule<"sums-nudged">(first_op(x, y, fused = activation)
        >> let(xs = nudged_terms(x, y, -1), int8::settled(second_op(xs[0], xs[1]), x, y, 1 << 20, activation)))
        .when(is_quantized(x) && is_byte(x))
        .if_exact()
        .priority(2)
        .for_pairs(
            paired<"add-nudged">(tfl::add, tosa::add),
            paired<"sub-nudged">(tfl::sub, tosa::sub)),
    // About one sum in a hundred has a pair of inputs that lies on the edge between two levels.
    rule<"add-nudged-up">(tfl::add(x, y, fused = activation)
        >> let(xs = nudged_terms(x, y, 64), int8::settled(tosa::add(xs[0], xs[1]), x, y, 1 << 20, activation)))
        .when(is_quantized(x) && is_byte(x))
        .if_exact()
        .priority(1),
    rule<"add-nudged-down">(tfl::add(x, y, fused = activation)
        >> let(xs = nudged_terms(x, y, -64), int8::settled(tosa::add(xs[0], xs[1]), x, y, 1 << 20, activation)))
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
                                 unsigned_zero(x), unsigned_zero(result), attr<"rounding_mode"> = "DOUBLE_ROUND",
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
        .when(one_use(y) && is_integer(x)));

/// How many steps Ethos-U55 takes for a window on up to 8 channels: it works on four positions at a time.
inline constexpr auto window_steps = phrase<"window_steps">(rows, columns)(((rows * columns) + 3) / 4);

/// Each two pixels of a row as one, with twice the channels.
inline constexpr auto paired_pixels = phrase<"paired_pixels">(x)(
    tosa::reshape(x, ints(dim_of(x, 0), dim_of(x, 1), dim_of(x, 2) / 2, 2 * dim_of(x, 3))));

/// Weights for `n` such pairs, of which the first few pixels and the last do not count.
inline constexpr auto paired_taps = phrase<"paired_taps">(w, first, n, d)(
    tosa::reshape(tosa::pad(w, ints(0, 0, 0, 0, first, (2 * n) - first - dim_of(w, 2), 0, 0), d),
                  ints(dim_of(w, 0), dim_of(w, 1), n, 2 * dim_of(w, 3))));

/// The padding `p` of `x`, for a row of so many windows of `n` pairs.
inline constexpr auto paired_padding = phrase<"paired_padding">(x, p, n, count)(
    let(low = (item_of(p, 2) + 1) / 2,
        ints(item_of(p, 0), item_of(p, 1), low, count + n - 1 - low - (dim_of(x, 2) / 2))));

/// How many pairs hold a window that is so wide.
inline constexpr auto pairs_for = phrase<"pairs_for">(p, columns)(((item_of(p, 2) % 2) + columns + 1) / 2);

/// Whether pairs fill more of the multipliers.
inline constexpr auto pairs_pay = phrase<"pairs_pay">(x, w, n)(
    is_integer(x) && !is_slice(x) && dim_of(x, 2) % 2 == 0 && dim_of(x, 3) <= 4 &&
    window_steps(dim_of(w, 1), n) < window_steps(dim_of(w, 1), dim_of(w, 2)));

inline constexpr auto twice = phrase<"twice">(x)(tosa::concat(x, x, attr<"axis"> = 0));
inline constexpr auto for_pairs_of = phrase<"for_pairs_of">(x)(if_else(size_of(x) == 1, x, twice(x)));
inline constexpr auto is_undilated = attr<"dilation"> = ints(1, 1);

inline constexpr auto u55_forms = rule_table(
    rule<"pair-strided-pixels">(
        tosa::conv2d(x, constant(w), bias, c, constant(d), attr<"pad"> = p, attr<"stride"> = steps, is_undilated)
        >> let(n = pairs_for(p, dim_of(w, 2)),
               like(result)(paired_pixels(x), paired_taps(w, item_of(p, 2) % 2, n, d), bias, c, d,
                            attr<"stride"> = ints(item_of(steps, 0), 1),
                            attr<"pad"> = paired_padding(x, p, n, dim_of(result, 2)))))
        .when(item_of(steps, 1) == 2 && pairs_pay(x, w, pairs_for(p, dim_of(w, 2)))),
    // Each window gives two pixels.
    rule<"pair-pixels">(
        tosa::rescale(tosa::conv2d(x, constant(w), constant(bias), c, constant(d), attr<"pad"> = p,
                                   has_unit_strides, is_undilated).as(y),
                      constant(factors), constant(bits), origin, q)
        >> let(n = pairs_for(p, dim_of(w, 2) + 1),
               first = item_of(p, 2) % 2,
               taps = tosa::concat(paired_taps(w, first, n, d), paired_taps(w, first + 1, n, d), attr<"axis"> = 0),
               total = like(y)(paired_pixels(x), taps, for_pairs_of(bias), c, d,
                               attr<"pad"> = paired_padding(x, p, n, dim_of(y, 2) / 2)),
               as_result(like(result)(total, for_pairs_of(factors), for_pairs_of(bits), origin, q,
                                      attr<"per_channel"> = size_of(factors) > 1))))
        .when(one_use(y) && dim_of(y, 2) % 2 == 0 && pairs_pay(x, w, pairs_for(p, dim_of(w, 2) + 1))));

/// The bytes of a first layer's input and result up to which both stay in Ethos-U85's own memory.
inline constexpr std::int64_t staged_bytes = 256 << 10;

inline constexpr auto u85_forms = rule_table(
    // An input lies in external memory, from where a convolution fetches its few channels pixel by pixel. A
    // copy reads whole rows. Vela would drop one that had no zero points.
    rule<"stage-input">(tosa::conv2d(x, w, bias, p, q)
        >> let(rows = tosa::reshape(x, ints(1, 1, size_before(x, 2), size_from(x, 2))),
               like(result)(tosa::reshape(shifted(rows, 1, 0, 1, DType::i8), shape_of(x)), w, bias, p, q)))
        .when(is_input(x) && dtype_of(x) == DType::i8 && dim_of(x, 3) <= 4 && dim_of(w, 1) > 1 &&
              size_of(x) + size_of(result) <= staged_bytes),
    // It finds the largest of a row's channels one by one, but works on many channels at once.
    rule<"maximum-across-rows">(tosa::reduce_max(x, attr<"axis"> = axis)
        >> let(rows = tosa::reshape(x, ints(1, 1, size_of(result), dim_of(x, axis))),
               as_result(tosa::reduce_max(transposed(rows, ints(0, 1, 3, 2)), attr<"axis"> = 2))))
        .when(is_i8_or_i16(x) && axis == rank_of(x) - 1 && size_of(result) >= 8),
    // A product of 32 bits cannot scale its result. A sum can, and is quicker than a rescale on its own.
    rule<"rescale-in-a-sum">(tosa::rescale(tosa::mul(x, y).as(z), many(ys), attr<"per_channel"> = false)
        >> like(result)(tosa::add(z, 0), ys))
        .when(dtype_of(x) == DType::i32 && !(is_rescale(x) && is_rescale(y))));
// clang-format on

}  // namespace graft::rules::detail::ethos
