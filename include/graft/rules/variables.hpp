// The variables of the shipped rules, beyond those of `graft::vars`. A name has no meaning of its own.
#pragma once

#include "graft/pattern/term.hpp"

/// Not in the rules' own namespace, where -Wshadow would keep every C++ function from using these names.
namespace graft::detail::rule_variables {

inline constexpr auto above = var<"above">;
inline constexpr auto activation = var<"activation">;
inline constexpr auto after = var<"after">;
inline constexpr auto alpha = var<"alpha">;
inline constexpr auto approximate = var<"approximate">;
inline constexpr auto backwards = var<"backwards">;
inline constexpr auto base = var<"base">;
inline constexpr auto batch = var<"batch">;
inline constexpr auto beta = var<"beta">;
inline constexpr auto bias = var<"bias">;
inline constexpr auto bits = var<"bits">;
inline constexpr auto block = var<"block">;
inline constexpr auto box = var<"box">;
inline constexpr auto cell = var<"cell">;
inline constexpr auto columns = var<"columns">;
inline constexpr auto count = var<"count">;
inline constexpr auto crops = var<"crops">;
inline constexpr auto distance = var<"distance">;
inline constexpr auto dtype = var<"dtype">;
inline constexpr auto epsilon = var<"epsilon">;
inline constexpr auto equation = var<"equation">;
inline constexpr auto excess = var<"excess">;
inline constexpr auto exclusive = var<"exclusive">;
inline constexpr auto exponent = var<"exponent">;
inline constexpr auto factor = var<"factor">;
inline constexpr auto factors = var<"factors">;
inline constexpr auto feedback = var<"feedback">;
inline constexpr auto first = var<"first">;
inline constexpr auto gamma = var<"gamma">;
inline constexpr auto gate = var<"gate">;
inline constexpr auto groups = var<"groups">;
inline constexpr auto head = var<"head">;
inline constexpr auto headroom = var<"headroom">;
inline constexpr auto high = var<"high">;
inline constexpr auto i = var<"i">;
inline constexpr auto inner = var<"inner">;
inline constexpr auto is_adjoint = var<"is_adjoint">;
inline constexpr auto is_earlier = var<"is_earlier">;
inline constexpr auto is_found = var<"is_found">;
inline constexpr auto is_high = var<"is_high">;
inline constexpr auto is_narrow = var<"is_narrow">;
inline constexpr auto is_sound = var<"is_sound">;
inline constexpr auto kept = var<"kept">;
inline constexpr auto largest = var<"largest">;
inline constexpr auto last = var<"last">;
inline constexpr auto length = var<"length">;
inline constexpr auto level = var<"level">;
inline constexpr auto low = var<"low">;
inline constexpr auto mean = var<"mean">;
inline constexpr auto mode = var<"mode">;
inline constexpr auto momentum = var<"momentum">;
inline constexpr auto mu = var<"mu">;
inline constexpr auto n = var<"n">;
inline constexpr auto nearest = var<"nearest">;
inline constexpr auto nudge = var<"nudge">;
inline constexpr auto order = var<"order">;
inline constexpr auto origin = var<"origin">;
inline constexpr auto other = var<"other">;
inline constexpr auto outer = var<"outer">;
inline constexpr auto p = var<"p">;
inline constexpr auto perms = var<"perms">;
inline constexpr auto picked = var<"picked">;
inline constexpr auto q = var<"q">;
inline constexpr auto rates = var<"rates">;
inline constexpr auto reach = var<"reach">;
inline constexpr auto rest = var<"rest">;
inline constexpr auto rough = var<"rough">;
inline constexpr auto rows = var<"rows">;
inline constexpr auto share = var<"share">;
inline constexpr auto sigma2 = var<"sigma2">;
inline constexpr auto sign = var<"sign">;
inline constexpr auto sizes = var<"sizes">;
inline constexpr auto slope = var<"slope">;
inline constexpr auto start = var<"start">;
inline constexpr auto step = var<"step">;
inline constexpr auto steps = var<"steps">;
inline constexpr auto table = var<"table">;
inline constexpr auto taken = var<"taken">;
inline constexpr auto taps = var<"taps">;
inline constexpr auto threshold = var<"threshold">;
inline constexpr auto total = var<"total">;
inline constexpr auto truncates = var<"truncates">;
inline constexpr auto unit = var<"unit">;
inline constexpr auto variance = var<"variance">;

}  // namespace graft::detail::rule_variables

namespace graft::rules::detail {

using namespace graft::vars;                    // NOLINT(google-build-using-namespace)
using namespace graft::detail::rule_variables;  // NOLINT(google-build-using-namespace)

}  // namespace graft::rules::detail
