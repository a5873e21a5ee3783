// Elementwise maps with NumPy's broadcasting.
//
//   map_elements<double, bool>([](double x, double y) { return x < y; }, left, right)
//   map_in_place<float>(runtime, on_arrays([](auto x, auto y) { return x * y; }), left, right)
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/complex.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/kernels/common/compute.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/common/eigen.hpp"
#include "graft/kernels/common/strides.hpp"

namespace graft::detail {

/// Where a run starts in each operand.
using RunStarts = std::array<const void*, 3>;

/// Fills a run of results, which overlaps no operand's.
using RunFunction = void (*)(const void* function, void* out, const RunStarts& in, std::int64_t count);

/// Cuts a map into runs that are consecutive in the result: a part of a long row, or several short ones.
/// An operand that repeats within a run is spelt out in a buffer, so that each function needs one loop.
class Map {
 public:
  /// With a `runtime`, the map uses its threads and its memory.
  [[gnu::noinline]] static Tensor run(Runtime* runtime, std::initializer_list<const Tensor*> operands,
                                      DType in, DType out, RunFunction compute, const void* function) {
    const Type type(out, joined_shape(operands));
    const auto is_spare = [&](const Tensor* x) {
      return runtime != nullptr && x->type() == type && runtime->is_spare(*x);
    };
    const auto* const spare = std::find_if(operands.begin(), operands.end(), is_spare);
    const bool in_place = spare != operands.end();
    Tensor result =
        in_place ? **spare : (runtime != nullptr ? runtime->allocate(type) : Tensor::uninitialized(type));
    if (result.size() == 0) {
      return result;
    }
    const Map map(operands, in, result, in_place, compute, function);
    if (runtime == nullptr) {
      map.compute_runs(0, map.runs_);
    } else {
      constexpr std::int64_t share = 32;
      runtime->parallel_for(divide_up(map.runs_, share), 16 * std::min(share * longest, result.size()),
                            [&](std::int64_t task) {
                              map.compute_runs(task * share, std::min(map.runs_, (task + 1) * share));
                            });
    }
    return result;
  }

 private:
  static constexpr std::int64_t longest = 1024;

  struct alignas(64) Buffer {
    std::array<std::byte, longest * sizeof(std::int64_t)> bytes;
  };

  static Shape joined_shape(std::initializer_list<const Tensor*> operands) {
    Shape shape = (*operands.begin())->shape();
    for (const Tensor* operand : operands) {
      if (operand->shape() != shape) {
        std::optional<Shape> joined = broadcast(shape, operand->shape());
        if (!joined) {
          fail("shapes ", shape, " and ", operand->shape(), " do not broadcast");
        }
        shape = *std::move(joined);
      }
    }
    return shape;
  }

  static LoopNest loops_over(std::initializer_list<const Tensor*> operands, const Shape& shape) {
    std::vector<Ints> strides;
    strides.reserve(operands.size());
    for (const Tensor* operand : operands) {
      strides.push_back(broadcast_strides(operand->shape(), shape.size()));
    }
    return {shape, strides};
  }

  Map(std::initializer_list<const Tensor*> operands, DType in, Tensor& result, bool in_place,
      RunFunction compute, const void* function)
      : planes_(loops_over(operands, result.shape())),
        row_(planes_.take_innermost()),
        rows_(planes_.take_innermost()),
        width_(static_cast<std::int64_t>(byte_width(in))),
        result_width_(static_cast<std::int64_t>(byte_width(result.dtype()))),
        result_(result.mutable_bytes().data()),
        in_place_(in_place),
        compute_(compute),
        function_(function),
        length_(std::min(row_.count, longest)),
        height_(std::min(rows_.count, longest / length_)),
        across_(divide_up(row_.count, length_)),
        down_(divide_up(rows_.count, height_)),
        runs_(result.size() / (row_.count * rows_.count) * down_ * across_) {
    operands_.reserve(operands.size());
    for (const Tensor* operand : operands) {
      operands_.push_back(as_dense(*operand, in));
      starts_.at(operands_.size() - 1) = operands_.back().bytes().data();
    }
  }

  void compute_runs(std::int64_t first, std::int64_t end) const {
    std::array<Buffer, std::tuple_size_v<RunStarts>> buffers;
    RunStarts buffered{};
    Buffer staged;
    for (std::int64_t run = first; run < end; ++run) {
      const std::int64_t plane = run / across_ / down_;
      const std::int64_t top = run / across_ % down_ * height_;
      const std::int64_t left = run % across_ * length_;
      const std::int64_t rows = std::min(height_, rows_.count - top);
      const std::int64_t count = rows * std::min(length_, row_.count - left);
      const Offsets at = planes_.at(plane);
      RunStarts in{};
      for (std::size_t i = 0; i < operands_.size(); ++i) {
        const std::byte* const source =
            starts_[i] + ((at[i] + (top * rows_.steps[i]) + (left * row_.steps[i])) * width_);
        const bool repeats = row_.steps[i] == 0 || (height_ > 1 && rows_.steps[i] != length_);
        if (repeats && std::exchange(buffered[i], source) != source) {
          spell_out(i, source, rows_.steps[i] == 0 ? height_ : rows, buffers[i].bytes.data());
        }
        in[i] = repeats ? buffers[i].bytes.data() : source;
      }
      std::byte* const out =
          result_ + (((((plane * rows_.count) + top) * row_.count) + left) * result_width_);
      compute_(function_, in_place_ ? staged.bytes.data() : out, in, count);
      if (in_place_) {
        std::memcpy(out, staged.bytes.data(), static_cast<std::size_t>(count * result_width_));
      }
    }
  }

  void spell_out(std::size_t operand, const std::byte* source, std::int64_t rows, std::byte* buffer) const {
    for (std::int64_t i = 0; i < rows; ++i) {
      const std::byte* const from = source + (i * rows_.steps[operand] * width_);
      std::byte* const to = buffer + (i * length_ * width_);
      if (row_.steps[operand] != 0) {
        std::memcpy(to, from, static_cast<std::size_t>(length_ * width_));
      } else if (width_ == sizeof(float)) {
        repeat<sizeof(float)>(from, to, length_);
      } else if (width_ == sizeof(double)) {
        repeat<sizeof(double)>(from, to, length_);
      } else {
        std::fill_n(to, length_, *from);
      }
    }
  }

  template <std::int64_t Width>
  static void repeat(const std::byte* __restrict from, std::byte* __restrict to, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + (i * Width), from, Width);
    }
  }

  Tensors operands_;
  std::array<const std::byte*, std::tuple_size_v<RunStarts>> starts_{};
  LoopNest planes_;
  Loop row_;
  Loop rows_;
  std::int64_t width_;
  std::int64_t result_width_;
  std::byte* result_;
  bool in_place_;
  RunFunction compute_;
  const void* function_;
  // The size of a run, and how many there are in a row, in a plane and in all.
  std::int64_t length_;
  std::int64_t height_;
  std::int64_t across_;
  std::int64_t down_;
  std::int64_t runs_;
};

template <class T>
concept Mapped = Computed<T> || std::same_as<T, bool> || std::same_as<T, std::int32_t>;

/// Marks a formula on Eigen's arrays of floats. Any other function is given one element at a time, as one
/// must be that checks its integers, or for which Eigen has only an approximation or other zeros and NaNs.
template <std::copy_constructible Formula>
struct OnArrays {
  Formula formula{};

  /// Only tells how many operands it takes.
  template <std::floating_point... T>
    requires std::invocable<Formula, Line<T>...>
  void operator()(T...) const {}
};

template <std::copy_constructible Formula>
constexpr OnArrays<Formula> on_arrays(Formula formula) {
  return {formula};
}

/// The only code that is compiled for each function.
template <Mapped T, Element Out, class Function, std::size_t Count>
void compute_run(const void* erased, void* __restrict out, const RunStarts& in, std::int64_t count) {
  const Function& function = *static_cast<const Function*>(erased);
  [[maybe_unused]] const T* const x = static_cast<const T*>(in[0]);
  [[maybe_unused]] const T* const y = static_cast<const T*>(in[1]);
  [[maybe_unused]] const T* const z = static_cast<const T*>(in[2]);
  if constexpr (requires { function.formula; }) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      line_at(static_cast<Out*>(out), count) =
          function.formula(line_at(static_cast<const T*>(in[I]), count)...);
    }(std::make_index_sequence<Count>());
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      if constexpr (Count == 1) {
        static_cast<Out*>(out)[i] = function(x[i]);
      } else if constexpr (Count == 2) {
        static_cast<Out*>(out)[i] = function(x[i], y[i]);
      } else {
        static_cast<Out*>(out)[i] = function(x[i], y[i], z[i]);
      }
    }
  }
}

/// Calls `function` with one to three `T`, in order and on the calling thread, so it may throw or set a flag.
template <Mapped T, Element Out = T, class Function, std::same_as<Tensor>... Operands>
  requires(sizeof...(Operands) <= std::tuple_size_v<RunStarts>)
Tensor map_elements(Function function, const Operands&... operands) {
  return Map::run(nullptr, {&operands...}, dtype_for<T>, dtype_for<Out>,
                  compute_run<T, Out, Function, sizeof...(Operands)>, static_cast<const void*>(&function));
}

/// Likewise, on several threads, for a function that only computes. The result may take an operand's
/// place, so the caller must not read them again.
template <Mapped T, Element Out = T, class Function, std::same_as<Tensor>... Operands>
  requires(sizeof...(Operands) <= std::tuple_size_v<RunStarts>)
Tensor map_in_place(Runtime& runtime, Function function, const Operands&... operands) {
  return Map::run(&runtime, {&operands...}, dtype_for<T>, dtype_for<Out>,
                  compute_run<T, Out, Function, sizeof...(Operands)>, static_cast<const void*>(&function));
}

/// `condition ? yes : no`, for any element type.
inline Tensor select(const Tensor& condition, const Tensor& yes, const Tensor& no) {
  if (yes.dtype() == DType::complex64) {
    return complex_from_parts(select(condition, complex_part(yes, 0), complex_part(no, 0)),
                              select(condition, complex_part(yes, 1), complex_part(no, 1)));
  }
  return with_compute_type(yes.dtype(), [&]<Computed T>(T) {
    return map_elements<T>([](T c, T x, T y) { return c != 0 ? x : y; }, condition, yes, no)
        .cast(yes.dtype());
  });
}

}  // namespace graft::detail
