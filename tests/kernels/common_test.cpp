// The loops that kernels share, against their definitions written out element by element.
#include <doctest/doctest.h>

#include <functional>
#include <numeric>

#include "graft/kernels/common/convolution.hpp"
#include "graft/kernels/common/map.hpp"
#include "graft/kernels/common/reduce.hpp"
#include "graft/kernels/interpreter.hpp"

using namespace graft;
using namespace graft::detail;
using std::int64_t;

namespace {

Tensor counting(const Shape& shape, DType dtype = DType::i32) {
  Ints elements(static_cast<std::size_t>(element_count(shape)));
  std::iota(elements.begin(), elements.end(), 0);
  return Tensor::of(shape, elements).cast(dtype);
}

/// Small integers, whose sums of products are exact in every type.
Tensor scrambled(const Shape& shape, DType dtype = DType::f32) {
  return map_elements<int64_t>([](int64_t i) { return (i * i % 101 % 7) - 3; }, counting(shape)).cast(dtype);
}

/// A convolution along one axis. The weights are `[taps, channels of a group, outputs]`.
Ints convolve_by_definition(const Tensor& x, const Tensor& weights, WindowAxis axis, const Shape& shape) {
  const Ints elements = x.ints();
  const Ints factors = weights.ints();
  const int64_t width = x.dim(1);
  const int64_t channels = x.dim(2);
  const int64_t group = weights.dim(1);
  const int64_t outputs = shape[2];
  Ints out;
  for (int64_t i = 0; i < element_count(shape); ++i) {
    const int64_t output = i % outputs;
    const int64_t window = i / outputs % shape[1];
    const int64_t image = i / outputs / shape[1];
    const int64_t first = output / (outputs * group / channels) * group;
    int64_t sum = 0;
    for (int64_t j = 0; j < axis.size * group; ++j) {
      const int64_t at = (window * axis.stride) + (j / group * axis.dilation) - axis.padding;
      if (0 <= at && at < width) {
        sum += elements[static_cast<std::size_t>((((image * width) + at) * channels) + first + (j % group))] *
               factors[static_cast<std::size_t>((j * outputs) + output)];
      }
    }
    out.push_back(sum);
  }
  return out;
}

int64_t dot(const Tensor& x, const Tensor& y) {
  const Ints left = x.ints();
  return std::inner_product(left.begin(), left.end(), y.ints().begin(), int64_t{0});
}

}  // namespace

TEST_CASE("maps broadcast") {
  const auto subtract = [](auto x, auto y) { return x - y; };
  CHECK(map_elements<float>(subtract, counting({2, 1}), counting({3})) ==
        Tensor::of<float>({2, 3}, {0, -1, -2, 1, 0, -1}));
  CHECK(map_elements<float>(subtract, counting({0, 1}), counting({3})).shape() == Shape{0, 3});
  CHECK(map_elements<double, bool>(std::less<>{}, counting({}), counting({2})).ints() == Ints{0, 1});
  CHECK(select(counting({2, 1}, DType::boolean), counting({2}), Tensor::of<int>({}, {7})) ==
        Tensor::of<int>({2, 2}, {7, 7, 0, 1}));
  CHECK_THROWS_WITH(map_elements<float>(subtract, counting({2}), counting({3})),
                    "shapes [2] and [3] do not broadcast");

  const Ints long_rows = map_elements<int64_t>(subtract, counting({2, 5000}), counting({2, 1})).ints();
  for (const int64_t i : {0, 2047, 2048, 4999, 5000, 9999}) {
    CHECK(long_rows[static_cast<std::size_t>(i)] == i - (i / 5000));
  }
}

TEST_CASE("layout copies work at every element width") {
  for (const DType dtype : {DType::i8, DType::f16, DType::f32, DType::i64}) {
    CAPTURE(to_string(dtype));
    const Tensor x = counting({2, 3}, dtype);
    CHECK(transpose(x, {1, 0}).ints() == Ints{0, 3, 1, 4, 2, 5});
    CHECK(slice(x, {1, 2}, {1, 2}, {INT64_MAX, -2}).ints() == Ints{5, 3});
    CHECK(reverse(x, {0}).ints() == Ints{3, 4, 5, 0, 1, 2});
    CHECK(tile(x, {1, 2}).ints() == Ints{0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
    CHECK(pad(x, {0, 1}, {3, 4}, Tensor::of<int>({1}, {9})).ints() ==
          Ints{9, 0, 1, 2, 9, 3, 4, 5, 9, 9, 9, 9});
    CHECK(concat(Tensors{x, counting({2, 0}, dtype), counting({2, 1}, dtype)}, 1).ints() ==
          Ints{0, 1, 2, 0, 3, 4, 5, 1});
    CHECK(broadcast_to(counting({2, 1}, dtype), {2, 2, 2}).ints() == Ints{0, 0, 1, 1, 0, 0, 1, 1});
    CHECK(reverse(counting({0, 2}, dtype), {0}).size() == 0);
  }
}

TEST_CASE("a transposition crosses its tiles") {
  Ints expected;
  for (int64_t i = 0; i < int64_t{135} * 3 * 70; ++i) {
    expected.push_back((i % 70 * 405) + (i / 70 % 3 * 135) + (i / 210));
  }
  for (const DType dtype : {DType::i16, DType::i32, DType::i64}) {
    CHECK(transpose(counting({70, 3, 135}, dtype), {2, 1, 0}).ints() == expected);
  }
}

TEST_CASE("reductions keep their axes") {
  const auto sum = [](const Shape& shape, const Ints& axes) {
    return reduce<int64_t>(counting(shape), axes, 0, std::plus<>{});
  };
  CHECK(sum({2, 2, 2}, {0, -1}) == Tensor::of<int64_t>({1, 2, 1}, {10, 18}));
  CHECK(sum({2, 2, 2}, {1}) == Tensor::of<int64_t>({2, 1, 2}, {2, 4, 10, 12}));
  CHECK(sum({2}, {}).ints() == Ints{0, 1});
  CHECK(sum({2, 0}, {1}).ints() == Ints{0, 0});
}

TEST_CASE("narrowing notices what wraps") {
  bool wrapped = false;
  narrow(Tensor::of<int64_t>({2}, {-128, 127}), DType::i8, wrapped);
  CHECK_FALSE(wrapped);
  CHECK(narrow(Tensor::of<int64_t>({1}, {128}), DType::i8, wrapped).ints() == Ints{-128});
  CHECK(wrapped);
}

TEST_CASE("workers run each task once, pass errors on, and serve again") {
  for (const int64_t threads : {1, 2, 5}) {
    Workers workers(threads);
    CHECK_THROWS_WITH(workers.run(100, [](int64_t i) { require(i != 57, "task ", i); }), "task 57");
    for (std::size_t count = 0; count < 50; ++count) {
      Ints runs(count);
      workers.run(std::ssize(runs), [&](int64_t i) { ++runs[static_cast<std::size_t>(i)]; });
      CHECK(runs == Ints(count, 1));
    }
  }
}

TEST_CASE("maps join short rows, whichever way an operand repeats") {
  const Shape shape{3, 401, 5};
  for (const Shape& other : {Shape{5}, {401, 1}, {3, 1, 5}, {3, 1, 1}, {401, 5}, {3, 401, 1}, {}}) {
    CAPTURE(str(other));
    CHECK(map_elements<int64_t>(std::minus<>{}, broadcast_to(counting(other), shape), counting(other)) ==
          detail::zeros(DType::i64, shape));
  }
}

TEST_CASE("a map writes only over a result that nothing else holds") {
  Interpreter runtime(Kernels{});
  const Tensor given = counting({10'000}, DType::f32);
  const auto start = [](const Tensor& x) { return static_cast<const void*>(x.bytes().data()); };
  const Tensor first = map_in_place<float>(runtime, std::negate<>{}, given);
  const Tensor second = map_in_place<float>(runtime, std::negate<>{}, first);
  CHECK(start(first) != start(given));
  CHECK(start(second) == start(first));
  CHECK(start(map_in_place<float>(runtime, std::negate<>{}, second)) != start(second));
  CHECK(second == counting({10'000}, DType::f32));
}

TEST_CASE("a buffer is not spare while a view shares it, nor as a splat") {
  Interpreter runtime(Kernels{});
  Tensor block = map_in_place<float>(runtime, std::negate<>{}, counting({10'000}, DType::f32));
  {
    const Tensor view = block.reshaped({100, 100});
    CHECK_FALSE(runtime.is_spare(block));
    CHECK_FALSE(runtime.is_spare(view));
  }
  CHECK(runtime.is_spare(block));
  block = block.repeated({1'000'000});
  CHECK_FALSE(runtime.is_spare(block));
}

TEST_CASE_TEMPLATE("matrix products cross their tiles", T, float, double, int64_t) {
  constexpr DType dtype = dtype_for<T>;
  Runtime runtime;
  for (const Ints& sizes : {Ints{259, 3, 70}, {7, 290, 64}, {10, 17, 43}, {1, 520, 1}}) {
    CAPTURE(str(sizes));
    const Tensor left = scrambled({1, sizes[0], sizes[1]}, dtype);
    const Tensor right = scrambled({1, sizes[1], sizes[2]}, dtype);
    const Ints expected = convolve_by_definition(left, right, {}, {1, sizes[0], sizes[2]});
    CHECK(matmul(runtime, left, right).ints() == expected);
    CHECK(matmul(runtime, left, transpose(right, {0, 2, 1}), true).ints() == expected);
  }
  CHECK(matmul(runtime, counting({2, 1, 2}, dtype), counting({2, 2, 1}, dtype)).ints() == Ints{1, 13});
  CHECK(matmul(runtime, counting({2, 0}, dtype), counting({0, 1}, dtype)).ints() == Ints{0, 0});
}

TEST_CASE("sums of integers are exact past the precision of float") {
  Runtime runtime;
  for (const int64_t depth : {259, 1041, 1043}) {
    const Tensor x = Tensor::splat(Type(DType::i8, {1, depth}), 127);
    const Tensor y = Tensor::splat(Type(DType::i32, {1, depth}), -255);
    CHECK(matmul(runtime, x, x, true).ints() == Ints{depth * 127 * 127});
    CHECK(matmul(runtime, y, y, true).ints() == Ints{depth * 255 * 255});
  }
}

TEST_CASE("wide convolutions add their bias once") {
  Runtime runtime;
  const WindowAxis axis{4, 1, 1, 1};
  const Shape shape{1, 7, 85};
  const Tensor x = scrambled(shape);
  const Tensor bias = counting({85}, DType::f32);
  for (const int64_t group : {85, 1}) {
    const Tensor weights = scrambled({4, group, 85});
    const Tensor sums =
        group == 1 ? convolve_depthwise(runtime, x, weights.reshaped({4, 85, 1}), {axis}, shape, &bias)
                   : convolve(runtime, x, weights, WeightLayout::spatial_first, {axis}, shape, &bias);
    CHECK(map_elements<float>(std::minus<>{}, sums, bias).ints() ==
          convolve_by_definition(x, weights, axis, shape));
  }
}

TEST_CASE_TEMPLATE("convolutions follow their definition", T, float, double, int64_t) {
  Runtime runtime;
  const Tensor x = scrambled({2, 140, 4}, dtype_for<T>);
  for (const WindowAxis axis : {WindowAxis{}, {1, 2, 1, 0}, {3, 1, 1, 1}, {3, 2, 3, 4}, {2, 3, 1, -2}}) {
    CAPTURE(str(Ints{axis.size, axis.stride, axis.dilation, axis.padding}));
    for (const int64_t group : {4, 2, 1}) {
      for (const int64_t outputs : {4, 8}) {
        const Tensor weights = scrambled({axis.size, group, outputs}, dtype_for<T>);
        const Shape shape{2, 140 / axis.stride, outputs};
        const Ints expected = convolve_by_definition(x, weights, axis, shape);
        CHECK(convolve(runtime, x, weights, WeightLayout::spatial_first, {axis}, shape).ints() == expected);
        CHECK(convolve(runtime, x, transpose(weights, {2, 0, 1}), WeightLayout::output_first, {axis}, shape)
                  .ints() == expected);
        if (group == 1) {
          const Tensor split = weights.reshaped({axis.size, 4, outputs / 4});
          CHECK(convolve_depthwise(runtime, x, split, {axis}, shape).ints() == expected);
        }
      }
    }
  }
}

TEST_CASE("a transposed convolution is the adjoint of a convolution") {
  Runtime runtime;
  const Window window{{2, 1, 2, 1}, {3, 2, 1, 1}, {2, 2, 1, -1}};
  const Tensor x = scrambled({2, 4, 5, 6, 2});
  const Tensor y = scrambled({2, 4, 3, 2, 3});
  const Tensor weights = scrambled({2, 3, 2, 2, 3});
  const Tensor back =
      convolve_transposed(runtime, y, weights, WeightLayout::spatial_first, window, x.shape());
  CHECK(dot(back, x) != 0);
  CHECK(dot(back, x) ==
        dot(y, convolve(runtime, x, weights, WeightLayout::spatial_first, window, y.shape())));
  CHECK(convolve_transposed(runtime, y, transpose(weights, {3, 0, 1, 2, 4}), WeightLayout::output_first,
                            window, x.shape()) == back);
}

TEST_CASE("pools leave the padding out, however large it is") {
  Runtime runtime;
  const Tensor x = counting({1, 5, 1});
  const Window window{{3, 2, 1, 1}};
  CHECK(pool<int64_t>(runtime, x, window, {1, 3, 1}, 0, std::plus<>{}).ints() == Ints{1, 6, 7});
  CHECK(pool_counts(runtime, x.shape(), window, {1, 3, 1}).ints() == Ints{2, 3, 2});
  CHECK(pool_counts(runtime, x.shape(), {{INT32_MAX, 1, 1, INT32_MAX / 2}}, {1, 2, 1}).ints() == Ints{5, 5});
}
