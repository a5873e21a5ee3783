// C++'s operators on the terms of a formula, so that an op's meaning reads as its kernel does.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graft/verify/prove/formula.hpp"

namespace graft::detail::smt {

inline Expr like(const Expr& model, double number) { return model.formula->number(model.dtype, number); }

/// A function whose result has the type of its first operand.
template <std::same_as<Expr>... Others>
Expr call(std::string_view function, const Expr& x, const Others&... others) {
  return x.formula->apply(x.dtype, function, x, others...);
}

template <std::same_as<Expr>... Others>
Expr ask(std::string_view function, const Expr& x, const Others&... others) {
  return x.formula->apply(DType::boolean, function, x, others...);
}

inline Expr operator!(const Expr& x) { return ask("not", x); }
inline Expr operator&&(const Expr& x, const Expr& y) { return ask("and", x, y); }
inline Expr operator||(const Expr& x, const Expr& y) { return ask("or", x, y); }

inline Expr any_of(Formula& formula, const std::vector<Expr>& truths) {
  Expr any = formula.number(DType::boolean, 0);
  for (const Expr& truth : truths) {
    any = any || truth;
  }
  return any;
}

inline Expr all_of(Formula& formula, const std::vector<Expr>& truths) {
  Expr all = formula.number(DType::boolean, 1);
  for (const Expr& truth : truths) {
    all = all && truth;
  }
  return all;
}

inline Expr choose(const Expr& condition, const Expr& yes, const Expr& no) {
  return yes.formula->apply(yes.dtype, "ite", condition, yes, no);
}

inline Expr is_nan(const Expr& x) {
  return x.is_float() ? ask("fp.isNaN", x) : x.formula->number(DType::boolean, 0);
}
inline Expr is_finite(const Expr& x) {
  return x.is_float() ? !is_nan(x) && !ask("fp.isInfinite", x) : !is_nan(x);
}

inline Expr equal(const Expr& x, const Expr& y) { return ask(x.is_float() ? "fp.eq" : "=", x, y); }

inline Expr operator<(const Expr& x, const Expr& y) {
  if (x.is_float() || x.formula->is_unbounded()) {
    return ask(x.is_float() ? "fp.lt" : "<", x, y);
  }
  return ask(x.is_signed() ? "bvslt" : "bvult", x, y);
}
inline Expr operator<=(const Expr& x, const Expr& y) { return x.is_float() ? ask("fp.leq", x, y) : !(y < x); }

inline Expr is_zero(const Expr& x) { return equal(x, like(x, 0)); }
inline Expr is_negative(const Expr& x) { return x < like(x, 0); }
inline Expr is_positive(const Expr& x) { return like(x, 0) < x; }

/// The same result, whatever the sign of a zero and the bits of a NaN.
inline Expr agree(const Expr& x, const Expr& y) {
  return x.is_float() ? ask("=", x, y) || equal(x, y) : equal(x, y);
}

/// A function of bit-vectors, or of floats.
template <std::same_as<Expr>... Others>
Expr on_bits(std::string_view function, const Expr& x, const Others&... others) {
  if (x.formula->is_unbounded()) {
    decline(function, " needs bounded numbers");
  }
  return call(function, x, others...);
}

/// The low bits of an integer without bounds.
inline Expr wrapped(const Expr& x, DType dtype) {
  Formula& formula = *x.formula;
  const std::string low = formula.least(dtype).text;
  const std::string span = str("(+ 1 (- ", formula.most(dtype).text, ' ', low, "))");
  return formula.apply(dtype, str("ite ", Formula::fits(x.text, dtype), ' ', x.text, " (+ ", low, " (mod (- ",
                                  x.text, ' ', low, ") ", span, "))"));
}

inline std::string extended(const Expr& x, std::int64_t bits) {
  return str("((_ ", x.is_signed() ? "sign" : "zero", "_extend ", bits, ") ", x.text, ')');
}

/// Floats round to nearest. Integers wrap, which is noted.
inline Expr arithmetic(std::string_view name, char symbol, const Expr& x, const Expr& y) {
  Formula& formula = *x.formula;
  if (x.is_float()) {
    return call(str("fp.", name, " RNE"), x, y);
  }
  if (formula.is_unbounded()) {
    const Expr exact = call(str(symbol), x, y);
    if (symbol == '*' && x.text == y.text) {
      formula.assume(!is_negative(exact));  // z3 multiplies a square out, and then cannot see this.
    }
    formula.effects.wraps.push_back(
        formula.apply(DType::boolean, "not " + Formula::fits(exact.text, x.dtype)));
    return formula.may_wrap ? wrapped(exact, x.dtype) : exact;
  }
  Expr low = call(str("bv", name), x, y);
  const std::int64_t more = symbol == '*' ? x.bits() : 1;
  formula.effects.wraps.push_back(
      formula.apply(DType::boolean, str("distinct ", extended(low, more), " (bv", name, ' ',
                                        extended(x, more), ' ', extended(y, more), ')')));
  return low;
}

inline Expr operator+(const Expr& x, const Expr& y) { return arithmetic("add", '+', x, y); }
inline Expr operator-(const Expr& x, const Expr& y) { return arithmetic("sub", '-', x, y); }
inline Expr operator*(const Expr& x, const Expr& y) { return arithmetic("mul", '*', x, y); }
inline Expr operator-(const Expr& x) { return x.is_float() ? call("fp.neg", x) : like(x, 0) - x; }

inline Expr unbounded_quotient(const Expr& x, const Expr& y) {
  return choose(is_negative(x), call("-", call("div", call("-", x), y)), call("div", x, y));
}

/// Integers round towards zero.
inline Expr operator/(const Expr& x, const Expr& y) {
  if (x.is_float()) {
    return call("fp.div RNE", x, y);
  }
  Formula& formula = *x.formula;
  formula.effects.needs.push_back(!is_zero(y));
  const Expr overflows = x.is_signed() ? equal(x, formula.least(x.dtype)) && equal(y, like(y, -1))
                                       : formula.number(DType::boolean, 0);
  formula.effects.wraps.push_back(overflows);
  return formula.is_unbounded() ? choose(overflows, x, unbounded_quotient(x, y))
                                : call(x.is_signed() ? "bvsdiv" : "bvudiv", x, y);
}

/// Of integers, with the sign of `x`.
inline Expr operator%(const Expr& x, const Expr& y) {
  x.formula->effects.needs.push_back(!is_zero(y));
  return x.formula->is_unbounded() ? call("-", x, call("*", unbounded_quotient(x, y), y))
                                   : call(x.is_signed() ? "bvsrem" : "bvurem", x, y);
}

/// A float as a whole number, in one of SMT-LIB's rounding modes.
inline Expr whole(std::string_view mode, const Expr& x) {
  return x.is_float() ? call(str("fp.roundToIntegral ", mode), x) : x;
}

inline Expr converted(const Expr& x, DType to);

inline Expr between_integers(const Expr& x, DType to) {
  if (x.formula->is_unbounded()) {
    return wrapped(x, to);
  }
  const auto bits = static_cast<std::int64_t>(8 * byte_width(to));
  return x.formula->apply(
      to, str("(_ extract ", bits - 1, " 0) ", extended(x, std::max<std::int64_t>(bits - x.bits(), 0))));
}

/// Truncates, and saturates at the ends of i64. NaN becomes 0.
inline Expr float_to_i64(const Expr& x) {
  Formula& formula = *x.formula;
  const Expr beyond = choose(is_negative(x), formula.least(DType::i64), formula.most(DType::i64));
  return choose(on_bits("fp.abs", x) < like(x, 0x1p63), formula.apply(DType::i64, "(_ fp.to_sbv 64) RTZ", x),
                choose(is_nan(x), like(beyond, 0), beyond));
}

/// As `convert`.
inline Expr converted(const Expr& x, DType to) {
  Formula& formula = *x.formula;
  if (x.dtype == to) {
    return x;
  }
  if (to == DType::boolean || x.dtype == DType::boolean) {
    return to == DType::boolean ? !is_zero(x) : choose(x, formula.number(to, 1), formula.number(to, 0));
  }
  if (!dtypes::floats.contains(to)) {
    return between_integers(x.is_float() ? float_to_i64(x) : x, to);
  }
  const Expr source = x.is_float() ? x : on_bits("(_ zero_extend 0)", x);
  return formula.apply(
      to, str("(_ to_fp", x.is_signed() ? " " : "_unsigned ", Formula::float_layout(to), ") RNE"), source);
}

}  // namespace graft::detail::smt
