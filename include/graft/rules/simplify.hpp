// TensorFlow to simpler TensorFlow, before anything is lowered.
#pragma once

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto simplify =
    rule_table(rule<"drop-identity">(one_of(tf::Identity, tf::StopGradient)(x) >> x),
               rule<"drop-identity-n">(tf::IdentityN(many(xs)) >> xs),

               // Floats only: in i32, 46341 squared wraps to a negative number.
               rule<"drop-relu-of-squared-difference">(tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d)
                   .when(is_float(x)));

}  // namespace graft::rules::detail
