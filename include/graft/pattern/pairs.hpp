// One rule for a table of paired ops:
//
//   rule<"unary">(first_op(x) >> second_op(x))
//       .for_pairs(paired<"abs">(tf::Abs, tosa::abs), paired<"exp">(tf::Exp, tosa::exp))
#pragma once

#include <span>

#include "graft/pattern/operator.hpp"

namespace graft {
namespace detail {

struct OpPair {
  const OpSpec* first = nullptr;
  const OpSpec* second = nullptr;
};

/// No declared op has these names, which lack a dialect.
constexpr bool is_first_op(const Node& node) { return node.form == Form::op && node.name == "first_op"; }
constexpr bool is_second_op(const Node& node) { return node.form == Form::op && node.name == "second_op"; }

/// Whether the op can stand wherever the rule has the placeholder.
constexpr bool fits_placeholder(const OpFacts& op, std::span<const Node> rule,
                                bool (*is_placeholder)(const Node&)) {
  bool fits = true;
  for (std::size_t i = 0; i < rule.size(); ++i) {
    if (is_placeholder(rule[i])) {
      const CallFacts call = inspect_call(op, rule[i]);
      fits = fits && call.operands_fit && call.unknown_attribute.empty() &&
             (i < rule.front().size || call.missing_attribute.empty());
    }
  }
  return fits;
}

inline void put_in_place(const OpPair& pair, std::span<Node> rule) {
  for (Node& node : rule) {
    if (is_first_op(node) || is_second_op(node)) {
      node.op = is_first_op(node) ? pair.first : pair.second;
      node.name = node.op != nullptr ? node.op->name : node.name;
    }
  }
}

template <Name N, IsDeclaration First, IsDeclaration Second>
struct Pair : OpPair {
  static constexpr auto name = N;

  static constexpr void require_fit(std::span<const Node> rule) {
    if (!fits_placeholder(First::facts, rule, is_first_op)) {
      error::unfit_pair<N, name_of<First>>{};
    }
    if (!fits_placeholder(Second::facts, rule, is_second_op)) {
      error::unfit_pair<N, name_of<Second>>{};
    }
  }
};

template <std::size_t Size>
constexpr auto gradient_name(const Name<Size>& name) {
  Name<gradient_prefix.size() + Size> whole;
  std::copy_n(name.text, Size, std::copy(gradient_prefix.begin(), gradient_prefix.end(), whole.text));
  return whole;
}

template <class T>
concept IsPair = std::derived_from<T, OpPair>;

/// The name of a pair's rule.
template <Name N, bool IsGradient>
inline constexpr auto member_name = N;
template <Name N>
inline constexpr auto member_name<N, true> = gradient_name(N);

/// What `for_pairs` returns.
template <std::destructible Typed, IsPair... Pairs>
struct RuleFamily {
  static constexpr std::string_view names[]{member_name<Pairs::name, Typed::is_gradient>.view()...};

  Typed rule;
  OpPair pairs[sizeof...(Pairs)];
};

}  // namespace detail

/// Two ops for `for_pairs`, and the name of their rule.
template <Name N, detail::IsDeclaration First, detail::IsDeclaration Second>
constexpr detail::Pair<N, First, Second> paired(const Operator<First>& first,
                                                const Operator<Second>& second) {
  return {{&first, &second}};
}

}  // namespace graft
