// Writes SMT-LIB: IEEE floats, and integers as bit-vectors or without bounds.
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/verify/check/floats.hpp"

namespace graft::detail::smt {

class Formula;

/// One element.
struct Expr {
  Formula* formula;
  DType dtype;
  std::string text;
  std::optional<double> known{};

  [[nodiscard]] bool is_float() const { return dtypes::floats.contains(dtype); }
  [[nodiscard]] bool is_signed() const { return dtype != DType::u8; }
  [[nodiscard]] std::int64_t bits() const { return 8 * static_cast<std::int64_t>(byte_width(dtype)); }
};

/// What evaluating a graph involves besides its result.
struct Effects {
  std::vector<Expr> needs;      // Or it is undefined.
  std::vector<Expr> wraps;      // An integer wrapped.
  std::vector<Expr> overflows;  // It did so where TOSA leaves that unpredictable.
};

class Formula {
 public:
  /// Without bounds, a solver is far better at division, but there are no floats or bit operations.
  explicit Formula(bool is_unbounded = false) : is_unbounded_(is_unbounded) {}
  Formula(const Formula&) = delete;
  Formula& operator=(const Formula&) = delete;
  ~Formula() = default;

  Effects effects;
  /// False where it is assumed that nothing wraps, which spares the solver the remainders.
  bool may_wrap = true;

  [[nodiscard]] bool is_unbounded() const { return is_unbounded_; }
  /// Whether it has a function of which the solver knows only the name.
  [[nodiscard]] bool has_functions() const { return !functions_.empty(); }

  /// Each term is named once, so the text grows as the graph does. z3 is far slower with `define-fun`.
  template <std::same_as<Expr>... Operands>
  Expr apply(DType dtype, std::string_view function, const Operands&... operands) {
    std::string term = str('(', function);
    ((term += ' ' + operands.text), ...);
    const auto [entry, is_new] = names_.try_emplace(term + ')', str('t', names_.size()));
    lets_ += is_new ? str("(let ((", entry->second, ' ', entry->first, "))\n") : "";
    return {this, dtype, entry->second};
  }

  /// A function of which only the name is known.
  Expr call(DType dtype, std::string_view name, const std::vector<Expr>& operands) {
    std::string symbol = str(name, '.', static_cast<int>(dtype));
    std::string sorts;
    std::string arguments;
    for (const Expr& operand : operands) {
      symbol += str('.', static_cast<int>(operand.dtype));
      sorts += sort(operand.dtype) + ' ';
      arguments += ' ' + operand.text;
    }
    declarations_ += functions_.insert(symbol).second
                         ? str("(declare-fun ", symbol, " (", sorts, ") ", sort(dtype), ")\n")
                         : "";
    return apply(dtype, symbol + arguments);
  }

  /// The model gives the bits of each, in this order.
  Expr unknown(DType dtype) {
    const std::string name = str('u', unknowns_++);
    const std::string bits = str("(_ BitVec ", 8 * byte_width(dtype), ')');
    if (is_unbounded_ && dtypes::integers.contains(dtype)) {
      const Expr whole{this, dtype, name + 'i'};
      declarations_ +=
          str("(declare-const ", whole.text, " Int)\n(assert ", fits(whole.text, dtype), ")\n(define-fun ",
              name, " () ", bits, " ((_ int2bv ", whole.bits(), ") ", whole.text, "))\n");
      return whole;
    }
    declarations_ += str("(declare-const ", name, ' ', bits, ")\n",
                         dtype == DType::boolean ? str("(assert (bvule ", name, " #x01))\n") : "");
    return from_bits(dtype, name);
  }

  /// The first element.
  Expr constant(const Tensor& elements) {
    const DType dtype = elements.dtype();
    std::string digits;
    for (const std::byte byte : elements.bytes().first(byte_width(dtype))) {
      constexpr std::string_view hex = "0123456789abcdef";
      digits.insert(
          0, {hex[std::to_integer<std::size_t>(byte >> 4U)], hex[std::to_integer<std::size_t>(byte) % 16]});
    }
    const bool is_whole = is_unbounded_ && dtypes::integers.contains(dtype);
    Expr made =
        is_whole ? Expr{this, dtype, numeral(elements.at<std::int64_t>(0))} : from_bits(dtype, "#x" + digits);
    made.known = dtype == DType::complex64 ? std::nullopt : std::optional(elements.at<double>(0));
    return made;
  }

  Expr number(DType dtype, double value) { return constant(Tensor::splat(Type(dtype, {}), value)); }
  Expr least(DType dtype) { return constant(Tensor::splat(Type(dtype, {}), limits_of(dtype).first)); }
  Expr most(DType dtype) { return constant(Tensor::splat(Type(dtype, {}), limits_of(dtype).second)); }

  /// Whether an integer without bounds is a value of the type.
  static std::string fits(const std::string& whole, DType dtype) {
    return str("(<= ", numeral(limits_of(dtype).first), ' ', whole, ' ', numeral(limits_of(dtype).second),
               ')');
  }

  static std::string float_layout(DType dtype) {
    const int significant = float_format(dtype).fraction_bits + 1;
    return str(static_cast<int>(8 * byte_width(dtype)) - significant, ' ', significant);
  }

  void assume(const Expr& truth) { truths_ += ' ' + truth.text; }

  /// All of it, with the questions.
  [[nodiscard]] std::string script() const {
    std::string names;
    for (std::size_t i = 0; i < unknowns_; ++i) {
      names += str(" u", i);
    }
    return str(declarations_, "(assert\n", lets_, "(and true", truths_, ')', std::string(names_.size(), ')'),
               ")\n(check-sat)\n", names.empty() ? "" : str("(get-value (", names, "))\n"));
  }

 private:
  static std::pair<std::int64_t, std::int64_t> limits_of(DType dtype) {
    const std::int64_t most = INT64_MAX >> (64 - (8 * byte_width(dtype)));
    return dtype == DType::u8 ? std::pair<std::int64_t, std::int64_t>(0, UINT8_MAX)
                              : std::pair(-most - 1, most);
  }

  static std::string numeral(std::int64_t whole) {
    return whole < 0 ? str("(- ", str(whole).substr(1), ')') : str(whole);
  }

  Expr from_bits(DType dtype, const std::string& bits) {
    if (dtypes::floats.contains(dtype)) {
      return apply(dtype, str("(_ to_fp ", float_layout(dtype), ") ", bits));
    }
    return dtype == DType::boolean ? apply(dtype, "= #x01 " + bits) : Expr{this, dtype, bits};
  }

  [[nodiscard]] std::string sort(DType dtype) const {
    if (dtypes::floats.contains(dtype)) {
      return str("(_ FloatingPoint ", float_layout(dtype), ')');
    }
    if (dtype == DType::boolean) {
      return "Bool";
    }
    return is_unbounded_ ? "Int" : str("(_ BitVec ", 8 * byte_width(dtype), ')');
  }

  bool is_unbounded_;
  std::string declarations_;
  std::string lets_;
  std::string truths_;
  std::map<std::string, std::string> names_;
  std::set<std::string> functions_;
  std::size_t unknowns_ = 0;
};

}  // namespace graft::detail::smt
