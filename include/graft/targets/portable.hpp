// The default target, and the ways round the faults of MLIR 22 that it takes.
#pragma once

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/ir/entry.hpp"
#include "graft/pattern/combinators.hpp"
#include "graft/pattern/rule_table.hpp"
#include "graft/pattern/vocabulary.hpp"
#include "graft/rules/phase.hpp"
#include "graft/targets/tosa_1_0.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)
#include "graft/rules/lower/window.hpp"
#include "graft/rules/tosa/rank.hpp"
#endif

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

namespace graft::rules::detail {

/// MLIR 22 holds the length of `pad`'s padding, which is twice the rank, to the limit for a rank.
inline constexpr std::int64_t highest_padded_rank = tosa::level::rank / 2;

// clang-format off
/// MLIR's canonicaliser folds a float product with zero to zero. Both sides are NaN for NaN and infinity.
inline constexpr auto products_with_zero = rule_table(
    rule<"mul-by-zero-as-sub">(tosa::mul(x, zeros.as(c)) >> tosa::add(tosa::sub(x, x), c))
        .when(is_float(x))
        .priority(1));

/// How much longer an axis of the result is than that of `x`.
inline constexpr auto growth = phrase<"growth">(x, axis)(dim_of(result, axis) - dim_of(x, axis));

inline constexpr auto high_pads = rule_table(
    // One op, where padding axis by axis takes five.
    rule<"pad-as-convolution">(tosa::pad(x, constant(p))
        >> tosa::depthwise_conv2d(x, filled(ints(1, 1, dim_of(x, 3), 1), 1, dtype_of(x)),
                                  filled(ints(dim_of(x, 3)), 0, dtype_of(x)),
                                  attr<"pad"> = permuted(p, ints(2, 3, 4, 5)), attr<"stride"> = ints(1, 1),
                                  attr<"local_bound"> = true))
        .when(is_float(x) && rank_of(x) == 4 && growth(x, 0) == 0 && growth(x, 3) == 0 &&
              max(growth(x, 1), growth(x, 2)) <= tosa::level::kernel),
    rule<"pad-axis-by-axis">(tosa::pad(x, constant(p), c) >> padded_axis_by_axis(x, p, c))
        .when(rank_of(x) > highest_padded_rank));

/// 0 for the rows if their offset in `q` is negative, and else 1 for the columns.
inline constexpr auto early_axis = phrase<"early_axis">(q)(if_else(item_of(q, 0) < 0, 0, 1));

/// MLIR 22 blends integers wrongly before the first pixel, so those positions read a copy of it instead.
inline constexpr auto early_pixels = rule_table(
    rule<"copy-first-pixel">(tosa::resize(x, constant(p), constant(q), d, attr<"mode"> = "BILINEAR")
        >> let(i = early_axis(q),
               like(result)(tosa::concat(slice_along(x, i + 1, 0, 1), x, attr<"axis"> = i + 1), p,
                            with_item(q, i, item_of(q, i) + item_of(p, 2 * i)), d)))
        .when(is_integer(x) && item_of(q, early_axis(q)) < 0));

/// MLIR 22 takes a strided transposed convolution apart with a pad of the weights' type for the input.
inline constexpr auto mixed_transposed_convolutions = rule_table(
    rule<"spread-int16-input">(tosa::transpose_conv2d(x, w, bias, p, q, attr<"stride"> = steps)
        >> let(z = fold(y.from(x), axis.in(ints(1, 2)), spread_taps(y, axis, item_of(steps, axis - 1))),
               like(result)(z, w, bias, p, q, attr<"stride"> = ints(1, 1))))
        .when(dtype_of(result) == DType::i48 && steps != ints(1, 1)));
// clang-format on

/// They join the groups of their phases.
inline RuleSet workarounds(const RuleSet& optimizing, const RuleSet& legalizing) {
  return (optimizing.named("optimize").delayed(phase::optimize) +
          legalizing.named("legalize").delayed(phase::legalize))
      .written_as(graft::detail::Provenance::workaround);
}

inline RuleSet mlir_22_workarounds() {
  return workarounds(products_with_zero, RuleSet(high_pads) + early_pixels + mixed_transposed_convolutions);
}

inline std::optional<std::string> why_mlir_22_refuses(Op op) {
  if (op.is(tosa::pad) && op.operand(0).rank() > highest_padded_rank) {
    return str("MLIR takes no tosa.pad above rank ", highest_padded_rank, " at level 8K");
  }
  return std::nullopt;
}

}  // namespace graft::rules::detail

#endif

namespace graft::targets {

/// What both MLIR 22 and TOSA's reference model take.
GRAFT_ENTRY Target portable();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

GRAFT_ENTRY Target portable() {
  return tosa_1_0()
      .named("portable")
      .limited(rules::detail::why_mlir_22_refuses)
      .with_rules(rules::detail::mlir_22_workarounds());
}

#endif

}  // namespace graft::targets
