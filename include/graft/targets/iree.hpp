// The target for IREE.
#pragma once

#include "graft/ir/entry.hpp"
#include "graft/targets/portable.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

namespace graft::rules::detail {

// clang-format off
/// A vector, joined from two parts of itself.
inline constexpr auto rejoined = phrase<"rejoined">(x)(
    tosa::concat(slice_along(x, 0, 0, 1), slice_along(x, 0, 1, size_of(x) - 1), attr<"axis"> = 0));

/// IREE reads a slice in place. If no two of its elements are neighbours, it cannot compile an op that reads
/// them by index, so such an op gets a copy.
inline constexpr auto scattered_slices = rule_table(
    rule<"copy-scattered-slice">(
        one_of(tosa::reverse, tosa::gather, tosa::resize)(
            maybe(tosa::reshape(tosa::slice(_, _, _).as(d), _)).as(x), many(xs))
        >> like(result)(tosa::reshape(rejoined(flattened(x)), shape_of(x)), xs))
        .when(dim_of(d, -1) == 1 && size_of(d) > 1)
        .priority(-1));
// clang-format on

}  // namespace graft::rules::detail

#endif

namespace graft::targets {

/// What IREE 3.14 compiles. It reads only the generic form of graft's text, keeps one of MLIR 22's faults,
/// and has two of its own. For one it goes without the extension fft: some uses of `fft2d` do not compile.
GRAFT_ENTRY Target iree();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

GRAFT_ENTRY Target iree() {
  return tosa_1_0().named("iree").without("fft").in_generic_form().with_rules(
      rules::detail::workarounds(rules::detail::products_with_zero, rules::detail::scattered_slices));
}

#endif

}  // namespace graft::targets
