// Lowers the ops that make a tensor from types or from a few scalars. With static shapes, all are constants.
#pragma once

#include <utility>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// As many numbers as `model` has, from `start` in steps of `delta`, in the element type of those.
inline constexpr auto progression =
    function<"progression">([](const Tensor& start, const Tensor& delta, Value model) {
      const auto numbers = [&]<Element T>(T next, T step) {
        Tensor out = new_table(model, Type(dtype_for<T>, {model.size()}));
        bool first = true;
        for (T& element : out.mutable_data<T>()) {
          element = std::exchange(first, false) ? next : next += step;
        }
        return out.cast(start.dtype());
      };
      return dtypes::floats.contains(start.dtype())
                 ? numbers(start.at<double>(0), delta.at<double>(0))
                 : numbers(start.at<std::int64_t>(0), delta.at<std::int64_t>(0));
    });

// clang-format off
inline constexpr auto generators = rule_table(
    rule<"rank">(tf::Rank(x) >> rank_of(x)),
    rule<"size">(tf::Size(x) >> size_of(x)),
    rule<"shape-n">(tf::ShapeN(many(xs)) >> each(x.in(xs), tf::Shape(x, attrs_of(result)))),
    rule<"zeros-like">(tf::ZerosLike(x) >> filled(shape_of(x), 0, dtype_of(x))),
    rule<"ones-like">(tf::OnesLike(x) >> filled(shape_of(x), 1, dtype_of(x))),
    rule<"empty-as-zeros">(tf::Empty(_) >> zeros),
    rule<"broadcast-args">(tf::BroadcastArgs(x, y)
        >> let(p = tosa::pad(x, ints(size_of(result) - size_of(x), 0), ones),
               q = tosa::pad(y, ints(size_of(result) - size_of(y), 0), ones),
               tosa::select(tosa::equal(p, 1), q, p))),
    rule<"range">(tf::Range(constant(start), constant(_), constant(step))
        >> progression(start, step, result)),
    // Inference has compared the shapes, so nothing is left to check.
    rule<"ensure-shape">(tf::EnsureShape(x) >> x).when(is_static(x)));
// clang-format on

}  // namespace graft::rules::detail
