// The logistic function and tanh in 16-bit fixed point, with every rounding of TFLite's integer LSTM.
#pragma once

#include <array>

#include "graft/kernels/tfl/int8/fixed_point.hpp"

namespace graft::tfl::detail::recurrent {

using int8::Multiplier;
using int8::saturate;
using int8::shift_right;
using int8::two_to;
using int8::Wide;

constexpr Wide times16(Wide x, Wide y) { return int8::times_fraction(x, y, 16); }

/// `exp(x)` with 15 fractional bits, for a negative `x` with so many.
constexpr Wide exp16(Wide x, int fraction_bits) {
  // exp(-1/8), and then exp(-1/4), exp(-1/2) and so on. From exp(-16) on, they are 0.
  constexpr Wide at_an_eighth = 28918;
  constexpr std::array<Wide, 6> decays{25520, 19875, 12055, 4435, 600, 11};
  constexpr Wide third = 10923;
  const Wide quarter = two_to(fraction_bits - 2);
  const Wide rest = (x & (quarter - 1)) - quarter;
  const Wide first = (rest * two_to(15 - fraction_bits)) + two_to(12);
  const Wide second = times16(first, first);
  const Wide higher = times16(shift_right(times16(second, second), 2) + times16(second, first), third);
  Wide power = saturate(at_an_eighth + times16(at_an_eighth, first + shift_right(higher + second, 1)), 16);
  Wide quarters = (rest - x) / quarter;
  for (const Wide decay : decays) {
    power = quarters % 2 == 1 ? times16(power, decay) : power;
    quarters /= 2;
  }
  return quarters == 0 ? power : 0;
}

/// `2 / (1 + x)` with 13 fractional bits, for `x` from 0 to 1 with 15.
constexpr Wide two_over_one_plus(Wide x) {
  const Wide half_sum = shift_right(x + INT16_MAX, 1);
  Wide guess = 23130 + times16(half_sum, -15420);  // 48/17 and -32/17.
  for (int step = 0; step < 3; ++step) {
    guess += saturate(4 * times16(guess, two_to(13) - times16(half_sum, guess)), 16);
  }
  return guess;
}

/// From 12 fractional bits to 15.
constexpr Wide logistic16(Wide x) {
  if (x == 0) {
    return two_to(14);
  }
  const Wide upper = saturate(2 * two_over_one_plus(exp16(x < 0 ? x : -x, 12)), 16);
  return x > 0 ? upper : INT16_MAX - upper;
}

/// From so many bits before the point to none.
constexpr Wide tanh16(Wide x, int integer_bits) {
  if (x == 0) {
    return 0;
  }
  const Wide size =
      saturate(4 * (two_over_one_plus(exp16(x < 0 ? x : -x, 14 - integer_bits)) - two_to(13)), 16);
  return x > 0 ? size : -size;
}

}  // namespace graft::tfl::detail::recurrent
