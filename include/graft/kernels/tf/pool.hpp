// Kernels for TensorFlow's pools.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "graft/kernels/common/map.hpp"
#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/tf/image.hpp"
#include "graft/kernels/tf/reduce.hpp"

namespace graft::tf::detail {

inline graft::detail::Window pool_window(const ImageCall& image, const Tensor& input, const Ints& sizes,
                                         const Ints& strides) {
  return image.window(input.shape(), image.result_shape(), {sizes[1], sizes[2]}, strides, {1, 1, 1, 1});
}

inline Tensor run_avg_pool(const Call& call) {
  const ImageCall image(call);
  const Tensor input = image.input();
  const graft::detail::Window window = pool_window(image, input, image.list("ksize"), image.list("strides"));
  const Tensor sums =
      graft::detail::pool<double>(call.runtime(), input, window, image.result_shape(), 0, std::plus<>{});
  if (sums.size() == 0) {
    return image.result(sums);
  }
  const Tensor counts = graft::detail::pool_counts(call.runtime(), input.shape(), window, sums.shape());
  return image.result(graft::detail::map_elements<double>(std::divides<>{}, sums, counts));
}

inline Tensor run_max_pool(const Call& call) {
  const ImageCall image(call);
  const Tensor input = image.input();
  const bool is_v2 = call.operands().size() == 3;
  const Ints sizes = is_v2 ? image.channels_last(call.operand(1).ints()) : image.list("ksize");
  const Ints strides = is_v2 ? image.channels_last(call.operand(2).ints()) : image.list("strides");
  return image.result(graft::detail::with_compute_type(input.dtype(), [&]<graft::detail::Computed T>(T) {
    const auto larger = [](T best, T element) { return element > best ? element : best; };
    const T lowest = finite_end(input.dtype(), true).at<T>(0);
    if (sizes[3] == 1) {
      return graft::detail::pool<T>(call.runtime(), input, pool_window(image, input, sizes, strides),
                                    image.result_shape(), lowest, larger);
    }
    const T least = std::floating_point<T> ? -std::numeric_limits<T>::infinity() : lowest;
    const Tensor rows = input.reshaped({input.size() / sizes[3], sizes[3]});
    return graft::detail::reduce<T>(rows, {1}, least, larger).reshaped(image.result_shape());
  }));
}

}  // namespace graft::tf::detail
