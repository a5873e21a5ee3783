// Lowers Pow. TOSA's is defined only for finite floats with a positive base.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "graft/rules/lower/elementwise.hpp"

namespace graft::rules::detail {

/// The one whole number that fills a constant. Each factor adds a rounding error, so it must be small.
inline constexpr auto small_exponent = function<"small_exponent">([](const Tensor& elements) {
  const double number = elements.size() > 0 && elements.is_uniform() ? elements.at<double>(0) : not_a_number;
  if (number != std::floor(number) || std::fabs(number) > 16) {
    decline("the exponent is not one small whole number");
  }
  return static_cast<std::int64_t>(number);
});

/// The binary digits of a number's magnitude that follow its leading one.
inline constexpr auto later_digits = function<"later_digits">([](std::int64_t number) {
  Ints digits;
  for (std::int64_t rest = number; rest / 2 != 0; rest /= 2) {
    digits.insert(digits.begin(), rest % 2 != 0 ? 1 : 0);
  }
  return digits;
});

/// Each bit that an exponent may have, from the highest. An i64 will become an i32.
inline constexpr auto exponent_bits = function<"exponent_bits">([](Value v) {
  std::int64_t possible = (std::int64_t{1} << (std::min<std::size_t>(8 * byte_width(v.dtype()), 32) - 1)) - 1;
  if (v.constant() != nullptr) {
    possible = 0;
    for (const std::int64_t element : v.constant()->ints()) {
      if (element < 0) {
        decline("an integer cannot be raised to the negative power ", element);
      }
      possible |= element;
    }
  }
  Ints masks;
  for (auto mask = std::bit_floor(static_cast<std::uint64_t>(possible)); mask != 0; mask /= 2) {
    masks.push_back(static_cast<std::int64_t>(mask));
  }
  return masks;
});

// clang-format off
inline constexpr auto by_squaring = phrase<"by_squaring">(x, n)(
    fold(z.from(x), i.in(later_digits(n)), if_else(i == 1, tosa::mul(squared(z), x), squared(z))));

/// `|x|^y`. Where TOSA's pow is undefined, the result is 0, 1, infinity or NaN, and the logarithm tells
/// which.
inline constexpr auto power_magnitude = phrase<"power_magnitude">(x, y)(
    let(base = tosa::abs(x),
        exponent = tosa::mul(y, tosa::log(base)),
        is_sound = tosa::greater(infinity, tosa::abs(exponent)),
        tosa::select(is_sound,
                     tosa::pow(tosa::select(is_sound, base, 1), tosa::select(is_sound, y, 1)),
                     tosa::select(tosa::logical_or(tosa::equal(y, 0), tosa::equal(base, 1)), 1,
                                  tosa::exp(exponent)))));

/// The factor that a negative `x` adds: 1 or -1 for a whole `y`, and else NaN, unless `x` is 0 or infinite.
inline constexpr auto power_sign = phrase<"power_sign">(x, y)(
    tosa::select(tosa::equal(tosa::floor(y), y),
                 tosa::select(tosa::greater(tosa::mul(y, 0.5), tosa::floor(tosa::mul(y, 0.5))), -1, 1),
                 tosa::select(tosa::equal(x, tosa::add(x, x)), 1, not_a_number)));

inline constexpr auto powers = rule_table(
    rule<"small-power">(tf::Pow(x, constant(c))
        >> let(n = small_exponent(c),
               base = if_else(n < 0, tosa::reciprocal(x), x),
               if_else(n == 0, full_of(1), by_squaring(base, n))))
        .when(is_single(x) && same_shape(x, result)),
    rule<"pow">(tf::Pow(x, y)
        >> tosa::mul(power_magnitude(x, y), tosa::select(has_sign_bit(x), power_sign(x, y), 1)))
        .when(is_single(x)),
    // TOSA's product wraps as TensorFlow's does.
    rule<"integer-pow">(tf::Pow(x, y)
        >> fold(z.from(tf::Identity(full_of(1))), i.in(exponent_bits(y)),
                tosa::mul(squared(z), tosa::select(tosa::equal(tosa::bitwise_and(y, i), 0), 1, x))))
        .when(is_integer(x)));
// clang-format on

}  // namespace graft::rules::detail
