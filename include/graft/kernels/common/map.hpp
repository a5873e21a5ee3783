// Elementwise maps with NumPy's broadcasting. They run on the calling thread, so the function may throw
// or set a flag.
//
//   map_arrays<float>([](auto x, auto y) { return x * y; }, left, right)             vectorised
//   map_elements<double, bool>([](double x, double y) { return x < y; }, left, right)
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/eigen.hpp"
#include "graft/kernels/common/strides.hpp"

namespace graft::detail {

inline Shape broadcast_shape(const Tensors& operands) {
  Shape shape;
  for (const Tensor& operand : operands) {
    std::optional<Shape> joined = broadcast(shape, operand.shape());
    if (!joined) {
      fail("shapes ", shape, " and ", operand.shape(), " do not broadcast");
    }
    shape = *std::move(joined);
  }
  return shape;
}

/// Where a run starts in each operand.
using RunStarts = std::array<const void*, 3>;

/// Converts the operands to `in`, and has `compute` fill a tensor of `out`, a run at a time. An operand
/// that is constant along a run is spelt out in a buffer, so that `compute` needs only one loop.
[[gnu::noinline]] inline Tensor map_runs(Tensors operands, DType in, DType out,
                                         FunctionRef<void*, const RunStarts&, std::int64_t> compute) {
  constexpr std::int64_t longest = 2048;
  Tensor result = Tensor::uninitialized(Type(out, broadcast_shape(operands)));
  std::vector<Ints> strides{strides_of(result.shape())};
  for (Tensor& operand : operands) {
    operand = operand.cast(in).dense();
    strides.push_back(broadcast_strides(operand.shape(), result.shape().size()));
  }
  LoopNest nest(result.shape(), strides);
  const Loop inner = nest.take_innermost();
  const std::int64_t block = std::min(inner.count, longest);
  const auto width = static_cast<std::int64_t>(byte_width(in));
  Tensor buffers = Tensor::uninitialized(Type(in, {std::ssize(operands), block}));
  std::byte* const target = result.mutable_bytes().data();

  nest.for_each([&](const Offsets& at) {
    RunStarts starts{};
    for (std::int64_t done = 0; done < inner.count; done += block) {
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const std::byte* source = operands[i].bytes().data() + (at[i + 1] * width);
        if (inner.steps[i + 1] != 0) {
          starts[i] = source + (done * width);
        } else if (done == 0) {
          std::byte* buffer = buffers.mutable_bytes().data() + (static_cast<std::int64_t>(i) * block * width);
          copy_plane(byte_width(in), source, buffer, {}, {block, {0, 1}});
          starts[i] = buffer;
        }
      }
      compute(target + (static_cast<std::size_t>(at[0] + done) * byte_width(out)), starts,
              std::min(block, inner.count - done));
    }
  });
  return result;
}

/// Calls `function` with one to three `ConstRun<T>` and stores the Eigen expression that it returns.
template <Element T, Element Out = T, class Function, std::same_as<Tensor>... Operands>
  requires(sizeof...(Operands) <= std::tuple_size_v<RunStarts>)
Tensor map_arrays(const Function& function, const Operands&... operands) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return map_runs({operands...}, dtype_for<T>, dtype_for<Out>,
                    [&](void* out, const RunStarts& in, std::int64_t count) {
                      Run<Out>(static_cast<Out*>(out), count) =
                          function(ConstRun<T>(static_cast<const T*>(in[I]), count)...);
                    });
  }(std::index_sequence_for<Operands...>{});
}

/// Calls `function` with one to three `T`. Slower than `map_arrays`, but much quicker to compile.
template <Element T, Element Out = T, class Function, std::same_as<Tensor>... Operands>
  requires(sizeof...(Operands) <= std::tuple_size_v<RunStarts>)
Tensor map_elements(const Function& function, const Operands&... operands) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return map_runs({operands...}, dtype_for<T>, dtype_for<Out>,
                    [&](void* out, RunStarts in, std::int64_t count) {
                      for (std::int64_t i = 0; i < count; ++i) {
                        static_cast<Out*>(out)[i] = function(static_cast<const T*>(in[I])[i]...);
                      }
                    });
  }(std::index_sequence_for<Operands...>{});
}

/// `condition ? yes : no`, for any element type.
inline Tensor select(const Tensor& condition, const Tensor& yes, const Tensor& no) {
  return with_compute_type(yes.dtype(), [&]<Computed T>(T) {
    return map_elements<T>([](T c, T x, T y) { return c != 0 ? x : y; }, condition, yes, no)
        .cast(yes.dtype());
  });
}

}  // namespace graft::detail
