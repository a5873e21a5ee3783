// What each elementwise op does to single numbers, for a solver. A test holds each line to the op's kernel.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/handles.hpp"
#include "graft/verify/prove/algebra.hpp"

namespace graft::detail::smt {

/// The term that each stand-in for a real attribute is.
using StandIns = std::map<double, Expr>;

/// One op on its operands.
struct Scalars {
  Op op;
  const std::vector<Expr>& operands;
  const StandIns& stand_ins;
  const Expr& x = operands.front();
  const Expr& y = operands[std::min<std::size_t>(1, operands.size() - 1)];
  const Expr& z = operands.back();
  Formula& formula = *x.formula;
  DType result = op.result().dtype();

  [[nodiscard]] Expr real(std::string_view name) const {
    const auto found = stand_ins.find(op.attr<double>(name));
    return found != stand_ins.end() && !std::isnan(op.attr<double>(name))
               ? found->second
               : formula.number(DType::f64, op.attr<double>(name));
  }

  /// An operand that must be a constant.
  [[nodiscard]] std::int64_t setting(std::size_t i) const {
    const std::optional<double> known = operands[i].known;
    if (!known) {
      decline("a setting of ", op.name(), " is not constant");
    }
    return convert<std::int64_t>(*known);
  }

  void needs(const Expr& truth) const { formula.effects.needs.push_back(truth); }

  /// Says that the rest has no meaning here unless this holds.
  void only_if(bool holds) const {
    if (!holds) {
      decline("this form of ", op.name(), " has no meaning for a solver");
    }
  }

  /// For an op of which only the name matters.
  [[nodiscard]] Expr function(std::string_view name) const { return formula.call(result, name, operands); }
};

// ---- What the dialects share

inline Expr larger(const Expr& x, const Expr& y) { return choose(is_nan(y), y, choose(x < y, y, x)); }
inline Expr smaller(const Expr& x, const Expr& y) { return choose(is_nan(y), y, choose(y < x, y, x)); }

/// NaN in `x` stays, and in a bound is ignored.
inline Expr at_least(const Expr& x, const Expr& low) { return choose(x < low, low, x); }
inline Expr at_most(const Expr& x, const Expr& high) { return choose(high < x, high, x); }
inline Expr within(const Expr& x, double low, double high) {
  return at_most(at_least(x, like(x, low)), like(x, high));
}
inline Expr rectified(const Expr& x) { return at_least(x, like(x, 0)); }

inline Expr magnitude(const Expr& x) {
  return x.is_float() ? call("fp.abs", x) : choose(is_negative(x), -at_most(x, like(x, 0)), x);
}

/// In at least f32, and then rounded.
inline Expr reciprocal_root(const Expr& x) {
  const Expr wide = x.dtype == DType::f16 ? converted(x, DType::f32) : x;
  return converted(like(wide, 1) / call("fp.sqrt RNE", wide), x.dtype);
}

inline Expr shifted_right(const Expr& x, const Expr& count) {
  return on_bits(x.is_signed() ? "bvashr" : "bvlshr", x, count);
}

// ---- TensorFlow and TFLite

inline Expr opposes(const Expr& rest, const Expr& y) {
  return !is_zero(rest) && !equal(is_negative(rest), is_negative(y));
}

inline Expr floor_div(const Scalars& s) {
  if (s.x.is_float()) {
    // TFLite divides doubles.
    const DType dtype = s.op.spec().dialect() == "tfl" ? DType::f64 : s.result;
    return converted(whole("RTN", converted(s.x, dtype) / converted(s.y, dtype)), s.result);
  }
  return (s.x / s.y) - converted(opposes(s.x % s.y, s.y), s.result);
}

inline Expr floor_mod(const Scalars& s) {
  return s.x.is_float() ? s.function("floor_mod")
                        : (s.x % s.y) + choose(opposes(s.x % s.y, s.y), s.y, like(s.y, 0));
}

inline Expr power(const Scalars& s) {
  if (!s.y.is_float()) {
    s.needs(!is_negative(s.y));
  }
  return s.function("pow");
}

inline Expr sum(const Scalars& s) {
  Expr total = s.x;
  for (std::size_t i = 1; i < s.operands.size(); ++i) {
    total = total + s.operands[i];
  }
  return total;
}

inline Expr tf_cast(const Scalars& s) {
  Expr x = s.x;
  if (x.is_float() && dtypes::integers.contains(s.result)) {
    const Expr wide = float_to_i64(x);
    const Expr is_held = (magnitude(x) < like(x, 0x1p63) || (is_finite(x) && equal(x, like(x, -0x1p63)))) &&
                         equal(converted(converted(wide, s.result), DType::i64), wide);
    s.formula.effects.wraps.push_back(!is_held);
    return converted(wide, s.result);
  }
  const bool narrows =
      x.is_float() && dtypes::floats.contains(s.result) && byte_width(s.result) < byte_width(x.dtype);
  if (narrows && s.op.spec().find_attribute("Truncate") != nullptr && s.op.attr<bool>("Truncate")) {
    const int significant = float_format(s.result).fraction_bits + 1;
    x = s.formula.apply(x.dtype, str("(_ to_fp ", Formula::float_layout(x.dtype), ") RNE ((_ to_fp 11 ",
                                     significant, ") RTZ ", x.text, ')'));
  }
  return converted(s.result == DType::f16 && x.dtype != DType::f16 ? converted(x, DType::f32) : x, s.result);
}

inline Expr tf_shift_count(const Scalars& s) { return within(s.y, 0, static_cast<double>(s.y.bits() - 1)); }

inline Expr gated(const Scalars& s, const Expr& is_open) { return s.x * converted(is_open, s.result); }

inline Expr activated(const Scalars& s, const Expr& x) {
  if (s.op.spec().find_attribute("fused_activation_function") == nullptr) {
    return x;
  }
  const Text& name = s.op.attr<Text>("fused_activation_function");
  s.only_if(name == "NONE" || x.dtype != DType::complex64);
  return name == "NONE"
             ? x
             : (name == "RELU" ? rectified(x) : (name == "RELU6" ? within(x, 0, 6) : within(x, -1, 1)));
}

// ---- TOSA

/// For an op that may not wrap in 32 bits or more.
template <Expr (*Compute)(const Scalars&)>
Expr checked(const Scalars& s) {
  Effects& effects = s.formula.effects;
  const std::size_t before = effects.wraps.size();
  Expr made = Compute(s);
  while (byte_width(s.result) >= 4 && effects.wraps.size() > before) {
    effects.overflows.push_back(effects.wraps.back());
    effects.wraps.pop_back();
  }
  return made;
}

inline Expr difference(const Scalars& s) { return s.x - s.y; }
inline Expr quotient(const Scalars& s) { return s.x / s.y; }
inline Expr absolute(const Scalars& s) { return magnitude(s.x); }

inline Expr negate(const Scalars& s) {
  s.only_if(s.setting(1) == 0 && s.setting(2) == 0);
  const bool saturates = s.result == DType::i8 || s.result == DType::i16;
  return -(saturates ? at_least(s.x, -s.formula.most(s.result)) : s.x);
}

inline Expr extremum(const Scalars& s, const Expr& further) {
  return choose(is_nan(s.op.attr<Text>("nan_mode") == "IGNORE" ? s.x : s.y), s.y, further);
}

inline Expr clamp(const Scalars& s) {
  const std::array bounds{s.real("min_val"), s.real("max_val")};
  s.needs(converted(bounds[0], DType::f64) <= converted(bounds[1], DType::f64));
  for (const Expr& bound : bounds) {
    if (!s.x.is_float() && !bound.known) {
      s.needs(equal(converted(converted(bound, s.result), bound.dtype), bound));
    }
  }
  const auto in_type = [&](const Expr& bound) {
    return bound.known ? like(s.x, *bound.known) : converted(bound, s.result);
  };
  const Expr held = at_most(at_least(s.x, in_type(bounds[0])), in_type(bounds[1]));
  return s.op.attr<Text>("nan_mode") == "IGNORE" ? choose(is_nan(s.x), in_type(bounds[0]), held) : held;
}

inline Expr saturated(const Expr& wide, DType dtype) {
  const auto limit = [&](const Expr& end) { return converted(end, wide.dtype); };
  return converted(
      at_most(at_least(wide, limit(wide.formula->least(dtype))), limit(wide.formula->most(dtype))), dtype);
}

inline Expr tosa_cast(const Scalars& s) {
  s.only_if(s.result != DType::i48);
  if (!s.x.is_float() || !dtypes::integers.contains(s.result)) {
    return converted(s.x, s.result);
  }
  s.needs(!is_nan(s.x));
  return saturated(float_to_i64(whole("RNE", s.x)), s.result);
}

inline Expr tosa_shift_count(const Scalars& s) {
  s.needs(!is_negative(s.y) && s.y < like(s.y, static_cast<double>(s.y.bits())));
  return s.y;
}

inline Expr arithmetic_shift(const Scalars& s) {
  const Expr floored = shifted_right(s.x, tosa_shift_count(s));
  const Expr half = on_bits("bvand", shifted_right(s.x, call("bvsub", s.y, like(s.y, 1))), like(s.x, 1));
  return s.op.attr<bool>("round") ? call("bvadd", floored, choose(is_zero(s.y), s.y, half)) : floored;
}

inline Expr leading_zeros(const Scalars& s) {
  Expr count = like(s.x, static_cast<double>(s.x.bits()));
  for (std::int64_t bit = 0; bit < s.x.bits(); ++bit) {
    const Expr is_below = is_zero(on_bits("bvlshr", s.x, like(s.x, static_cast<double>(bit))));
    count = choose(is_below, count, like(s.x, static_cast<double>(s.x.bits() - 1 - bit)));
  }
  return count;
}

inline Expr rescale(const Scalars& s) {
  const std::int64_t shift = s.setting(2);
  s.only_if(s.op.attr<bool>("scale32") && !s.op.attr<bool>("input_unsigned") &&
            !s.op.attr<bool>("output_unsigned") && s.setting(1) >= 0 && 2 <= shift && shift <= 62 &&
            s.x.bits() <= 32);
  const auto number = [&](double value) { return s.formula.number(DType::i64, value); };
  const auto setting = [&](std::size_t i) { return number(static_cast<double>(s.setting(i))); };
  const auto is_beyond = [&](const Expr& x, std::int64_t bits) {
    return x < number(-std::exp2(bits)) || number(std::exp2(bits)) <= x;
  };
  const Expr centred = on_bits("bvsub", converted(s.x, DType::i64), setting(3));
  const double nudge = s.op.attr<Text>("rounding_mode") == "DOUBLE_ROUND" && shift > 31 ? 0x1p30 : 0;
  const Expr rounding = call("bvadd", number(std::exp2(shift - 1)),
                             choose(is_negative(centred), number(-nudge), number(nudge)));
  const Expr scaled = shifted_right(call("bvadd", call("bvmul", centred, setting(1)), rounding), setting(2));
  const Expr moved = call("bvadd", scaled, setting(4));
  s.formula.effects.overflows.push_back(is_beyond(centred, std::min<std::int64_t>(shift - 1, 31)) ||
                                        is_beyond(scaled, 31) || is_beyond(moved, 31));
  return saturated(moved, s.result);
}

// ---- The table

struct Meaning {
  /// With a space after each.
  std::string_view ops;
  /// Null if the ops are one function, of which the solver is told nothing more.
  Expr (*compute)(const Scalars&) = nullptr;
};

// clang-format off
inline constexpr auto meanings = std::to_array<Meaning>({
    {"tf.Add tf.AddV2 tf.AddN tfl.add tfl.add_n tfl.stablehlo_add ", sum},
    {"tf.Sub tfl.sub ", difference},
    {"tf.Mul tfl.mul tfl.stablehlo_multiply ", [](const Scalars& s) { return s.x * s.y; }},
    {"tf.RealDiv tf.Div tfl.div ", quotient},
    {"tf.Neg tfl.neg ", [](const Scalars& s) { return -s.x; }},
    {"tf.Abs tfl.abs ", absolute},
    {"tf.Square tfl.square ", [](const Scalars& s) { return s.x * s.x; }},
    {"tf.SquaredDifference tfl.squared_difference ", [](const Scalars& s) { return (s.x - s.y) * (s.x - s.y); }},
    {"tf.Maximum tfl.maximum tfl.stablehlo_maximum ", [](const Scalars& s) { return larger(s.x, s.y); }},
    {"tf.Minimum tfl.minimum tfl.stablehlo_minimum ", [](const Scalars& s) { return smaller(s.x, s.y); }},
    {"tf.ClipByValue ", [](const Scalars& s) { return at_least(at_most(s.x, s.z), s.y); }},
    {"tf.Reciprocal tf.Inv tosa.reciprocal ", [](const Scalars& s) { return like(s.x, 1) / s.x; }},
    {"tf.Sqrt tfl.sqrt ", [](const Scalars& s) { return call("fp.sqrt RNE", s.x); }},
    {"tf.Rsqrt tfl.rsqrt tosa.rsqrt ", [](const Scalars& s) { return reciprocal_root(s.x); }},
    {"tf.Sign tfl.sign ", [](const Scalars& s) {
       return choose(is_positive(s.x), like(s.x, 1), choose(is_negative(s.x), like(s.x, -1), s.x));
     }},

    {"tf.TruncateDiv ", [](const Scalars& s) { return whole("RTZ", s.x / s.y); }},
    {"tf.FloorDiv tfl.floor_div ", floor_div},
    {"tf.Mod tf.TruncateMod ", [](const Scalars& s) { return s.x.is_float() ? s.function("fmod") : s.x % s.y; }},
    {"tf.FloorMod tfl.floor_mod ", floor_mod},
    {"tf.DivNoNan ", [](const Scalars& s) { return choose(is_zero(s.y), like(s.x, 0), s.x / s.y); }},
    {"tf.MulNoNan ", [](const Scalars& s) { return choose(is_zero(s.y), like(s.x, 0), s.x * s.y); }},
    {"tf.Pow tfl.pow ", power},

    {"tf.Floor tfl.floor tosa.floor ", [](const Scalars& s) { return whole("RTN", s.x); }},
    {"tf.Ceil tfl.ceil tosa.ceil ", [](const Scalars& s) { return whole("RTP", s.x); }},
    {"tf.Round tf.Rint tfl.round ", [](const Scalars& s) { return whole("RNE", s.x); }},
    {"tf.Cast tfl.cast tfl.dequantize ", tf_cast},

    {"tf.Relu tfl.relu ", [](const Scalars& s) { return rectified(s.x); }},
    {"tf.Relu6 tfl.relu6 ", [](const Scalars& s) { return within(s.x, 0, 6); }},
    {"tfl.relu_n1_to_1 ", [](const Scalars& s) { return within(s.x, -1, 1); }},
    {"tfl.relu_0_to_1 ", [](const Scalars& s) { return within(s.x, 0, 1); }},
    {"tf.LeakyRelu tfl.leaky_relu ", [](const Scalars& s) {
       return choose(is_positive(s.x), s.x, s.x * converted(converted(s.real("alpha"), DType::f32), s.result));
     }},
    {"tfl.prelu ", [](const Scalars& s) { return choose(like(s.x, 0) <= s.x, s.x, s.x * s.y); }},
    {"tf.ReluGrad ", [](const Scalars& s) { return gated(s, is_positive(s.y)); }},
    {"tf.Relu6Grad ", [](const Scalars& s) { return gated(s, is_positive(s.y) && s.y < like(s.y, 6)); }},
    {"tf.SigmoidGrad ", [](const Scalars& s) { return s.y * s.x * (like(s.x, 1) - s.x); }},
    {"tf.TanhGrad ", [](const Scalars& s) { return s.y * (like(s.x, 1) - (s.x * s.x)); }},

    {"tf.Equal tfl.equal tosa.equal ", [](const Scalars& s) { return equal(s.x, s.y); }},
    {"tf.NotEqual tfl.not_equal tosa.logical_xor ", [](const Scalars& s) { return !equal(s.x, s.y); }},
    {"tf.Less tfl.less ", [](const Scalars& s) { return s.x < s.y; }},
    {"tf.LessEqual tfl.less_equal ", [](const Scalars& s) { return s.x <= s.y; }},
    {"tf.Greater tfl.greater tosa.greater ", [](const Scalars& s) { return s.y < s.x; }},
    {"tf.GreaterEqual tfl.greater_equal tosa.greater_equal ", [](const Scalars& s) { return s.y <= s.x; }},
    {"tf.ApproximateEqual ", [](const Scalars& s) {
       return magnitude(s.x - s.y) < converted(s.real("tolerance"), s.x.dtype);
     }},
    {"tf.IsNan ", [](const Scalars& s) { return is_nan(s.x); }},
    {"tf.IsInf ", [](const Scalars& s) { return ask("fp.isInfinite", s.x); }},
    {"tf.IsFinite ", [](const Scalars& s) { return is_finite(s.x); }},
    {"tf.LogicalAnd tfl.logical_and tosa.logical_and ", [](const Scalars& s) { return s.x && s.y; }},
    {"tf.LogicalOr tfl.logical_or tosa.logical_or ", [](const Scalars& s) { return s.x || s.y; }},
    {"tf.LogicalNot tfl.logical_not tosa.logical_not ", [](const Scalars& s) { return !s.x; }},
    {"tf.SelectV2 tfl.select_v2 tosa.select ", [](const Scalars& s) { return choose(s.x, s.y, s.z); }},

    {"tf.Invert tosa.bitwise_not ", [](const Scalars& s) { return on_bits("bvnot", s.x); }},
    {"tf.BitwiseAnd tosa.bitwise_and ", [](const Scalars& s) { return on_bits("bvand", s.x, s.y); }},
    {"tf.BitwiseOr tosa.bitwise_or ", [](const Scalars& s) { return on_bits("bvor", s.x, s.y); }},
    {"tf.BitwiseXor tfl.bitwise_xor tosa.bitwise_xor ", [](const Scalars& s) { return on_bits("bvxor", s.x, s.y); }},
    {"tf.LeftShift ", [](const Scalars& s) { return on_bits("bvshl", s.x, tf_shift_count(s)); }},
    {"tf.RightShift tfl.right_shift ", [](const Scalars& s) { return shifted_right(s.x, tf_shift_count(s)); }},

    {"tosa.add ", checked<sum>},
    {"tosa.sub ", checked<difference>},
    {"tosa.intdiv ", checked<quotient>},
    {"tosa.abs ", checked<absolute>},
    {"tosa.negate ", checked<negate>},
    {"tosa.mul ", [](const Scalars& s) {
       s.only_if(s.setting(2) == 0);
       return converted(s.x, s.result) * converted(s.y, s.result);
     }},
    {"tosa.maximum ", [](const Scalars& s) { return extremum(s, choose(s.x < s.y, s.y, s.x)); }},
    {"tosa.minimum ", [](const Scalars& s) { return extremum(s, choose(s.y < s.x, s.y, s.x)); }},
    {"tosa.clamp ", clamp},
    {"tosa.cast ", tosa_cast},
    {"tosa.rescale ", rescale},
    {"tosa.clz ", leading_zeros},
    {"tosa.logical_left_shift ", [](const Scalars& s) { return on_bits("bvshl", s.x, tosa_shift_count(s)); }},
    {"tosa.logical_right_shift ", [](const Scalars& s) { return on_bits("bvlshr", s.x, tosa_shift_count(s)); }},
    {"tosa.arithmetic_right_shift ", arithmetic_shift},

    {"tf.Exp tfl.exp tosa.exp "}, {"tf.Log tfl.log tosa.log "}, {"tf.Sin tfl.sin tosa.sin "},
    {"tf.Cos tfl.cos tosa.cos "}, {"tf.Tanh tfl.tanh tosa.tanh "}, {"tf.Sigmoid tfl.logistic tosa.sigmoid "},
    {"tf.Erf tosa.erf "}, {"tf.Erfc "}, {"tf.Expm1 "}, {"tf.Log1p "}, {"tf.Elu tfl.elu "}, {"tf.Selu "},
    {"tf.Softplus "}, {"tf.Softsign "}, {"tf.Atan2 tfl.atan2 "},
    {"tf.Real tfl.real "}, {"tf.Imag tfl.imag "}, {"tf.ComplexAbs tfl.complex_abs "},
});
// clang-format on

/// Null if the op has none.
inline const Meaning* meaning_of(const OpSpec& spec) {
  const auto* found = std::ranges::find_if(meanings, [word = str(spec.name, ' ')](const Meaning& meaning) {
    const std::size_t at = meaning.ops.find(word);
    return at == 0 || (at != std::string_view::npos && meaning.ops[at - 1] == ' ');
  });
  return found == meanings.end() ? nullptr : found;
}

/// Declines if the op has no meaning.
inline Expr evaluate(Op op, const std::vector<Expr>& operands, const StandIns& stand_ins = {}) {
  const Scalars s{op, operands, stand_ins};
  const bool converts = op.spec().fact(0, operands.size()).role == OperandRole::converted;
  if ((op.spec().has(Trait::copies) || converts) && operands.size() == 1 && s.x.dtype == s.result) {
    return s.x;
  }
  const Meaning* meaning = meaning_of(op.spec());
  if (meaning == nullptr) {
    decline(op.name(), " has no meaning for a solver");
  }
  const bool is_complex = s.result == DType::complex64 || s.x.dtype == DType::complex64;
  const bool is_known = meaning->compute != nullptr && !is_complex;
  return activated(
      s, is_known ? meaning->compute(s) : s.function(meaning->ops.substr(0, meaning->ops.find(' '))));
}

}  // namespace graft::detail::smt
