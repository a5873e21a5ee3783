// Removes the TOSA ops that do nothing, so that lowerings need no special cases for them.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto tidy = rule_table(
    rule<"drop-idle-move">(either(tosa::reshape(x, _), tosa::slice(x, _, _), tosa::pad(x, _, _),
                                  tosa::tile(x, _), tosa::concat(x)) >>
                           x)
        .when(same_shape(x, result)),
    rule<"drop-idle-cast">(tosa::cast(x) >> x).when(dtype_of(x) == dtype_of(result)),
    rule<"drop-idle-transpose">(tosa::transpose(x, attr<"perms"> = p) >> x)
        .when(p == range_of(0, rank_of(x))),
    rule<"merge-reshapes">(tosa::reshape(tosa::reshape(x, _), y) >> tosa::reshape(x, y)),
    rule<"merge-transposes">(tosa::transpose(tosa::transpose(x, attr<"perms"> = p), attr<"perms"> = q) >>
                             transposed(x, permuted(p, q))));

}  // namespace graft::rules::detail
