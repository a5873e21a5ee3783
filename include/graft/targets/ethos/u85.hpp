// Forms that take fewer cycles on Ethos-U85.
#pragma once

#include <algorithm>
#include <cstdint>

#include "graft/targets/ethos/forms.hpp"
#include "graft/targets/ethos/resize.hpp"

namespace graft::rules::detail::ethos {

/// Whether it is an input of the graph, perhaps in another shape or with another sign.
inline constexpr auto is_input = function<"is_input">([](Value v) {
  while (v.op().is(tosa::reshape) || v.op().is(tosa::cast) ||
         (v.op().is(tosa::rescale) && v.op().attr<bool>("input_unsigned"))) {
    v = v.op().operand(0);
  }
  return v.op().is(builtin::argument);
});

/// The bytes of a first layer's input and result up to which both stay in the NPU's own memory.
inline constexpr std::int64_t staged_bytes = 256 << 10;

/// How many bytes a first layer may hold without raising the peak: as many as one of the next layers does.
inline constexpr auto room_for = function<"room_for">([](Value v) {
  std::int64_t most = 0;
  for (int ahead = 0; ahead < 32 && v.is_used() && v.first_use().user().result_count() == 1; ++ahead) {
    const Op user = v.first_use().user();
    most =
        std::max(most, user.spec().find_attribute("stride") != nullptr ? v.size() + user.result().size() : 0);
    v = user.result();
  }
  return most == 0 ? staged_bytes : std::min(most, staged_bytes);
});

/// Whether it goes into a rescale that only shifts, which is all that a resize can fuse.
inline constexpr auto is_only_shifted = function<"is_only_shifted">([](Value v) {
  const Op user = sole_user(v);
  const Tensor* multiplier = user && user.is(tosa::rescale) ? user.operand(1).constant() : nullptr;
  return multiplier != nullptr && multiplier->size() == 1 && multiplier->at<std::int64_t>(0) == 1 << 30;
});

/// Vela looks through a reshape.
inline constexpr auto is_rescale = function<"is_rescale">(
    [](Op op) { return (op.is(tosa::reshape) ? op.operand(0).op() : op).is(tosa::rescale); });

// clang-format off
inline constexpr auto unfused_product = phrase<"unfused_product">()(
    tosa::mul(x, y).when(dtype_of(x) == DType::i32 && !(is_rescale(x) && is_rescale(y))));
inline constexpr auto unfused_blend = phrase<"unfused_blend">()(
    tosa::resize(x, _, _, _).as(y)
        .when(dtype_of(y) == DType::i32 && size_of(y) > 4 * size_of(x) && !is_only_shifted(y)));

inline constexpr auto u85_forms = rule_table(
    // An input lies in external memory, from where a convolution fetches its few channels pixel by pixel. A
    // copy reads whole rows.
    rule<"stage-input">(tosa::conv2d(x, w, bias, p, q)
        >> let(rows = tosa::reshape(x, ints(1, 1, size_before(x, 2), size_from(x, 2))),
               like(result)(tosa::reshape(staged(rows), shape_of(x)), w, bias, p, q)))
        .when(is_input(x) && dtype_of(x) == DType::i8 && dim_of(x, 3) <= 4 && dim_of(w, 1) > 1 &&
              size_of(x) + size_of(result) <= room_for(result)),
    // It finds the largest of a row's channels one by one, but works on many channels at once.
    rule<"maximum-across-rows">(tosa::reduce_max(x, attr<"axis"> = axis)
        >> let(rows = tosa::reshape(x, ints(1, 1, size_of(result), dim_of(x, axis))),
               as_result(tosa::reduce_max(transposed(rows, ints(0, 1, 3, 2)), attr<"axis"> = 2))))
        .when(is_i8_or_i16(x) && axis == rank_of(x) - 1 && size_of(result) >= 8),
    // A blend that cannot round its own result would keep all of it in 32 bits.
    rule<"double-by-box-filter">(tosa::resize(x, _, _, _, attr<"mode"> = "BILINEAR").as(boxes_of(in_boxes))
        >> box_filtered(x, in_boxes.edges, in_boxes.times, in_boxes.start, in_boxes.size))
        .when(dtype_of(x) == DType::i8 && product_of(in_boxes.times) <= 4 && !is_only_shifted(result)),
    // These cannot scale their results. A sum can, and is quicker than a rescale on its own.
    rule<"rescale-in-a-sum">(
        tosa::rescale(either(unfused_product(), unfused_blend()).as(z), many(ys), attr<"per_channel"> = false)
        >> like(result)(tosa::add(z, 0), ys))
        .priority(-1));
// clang-format on

}  // namespace graft::rules::detail::ethos
