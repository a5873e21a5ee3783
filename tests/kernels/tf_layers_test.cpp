// Expected values are TensorFlow 2.18's on the CPU, without oneDNN, or plain arithmetic.
#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>

#include "graft/dialect/tf/layers.hpp"
#include "graft/kernels/interpreter.hpp"
#include "support/one_op.hpp"
#include "support/op_draw.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using doctest::Contains;
using support::one_op::all_ones, support::one_op::window;

namespace {

using Floats = std::vector<float>;

/// Element `i` is `5 * i % 11 - 4`.
Tensor data(const Shape& shape, DType dtype = DType::f32) {
  Ints elements;
  for (std::int64_t i = 0; i < element_count(shape); ++i) {
    elements.push_back((5 * i % 11) - 4);
  }
  return Tensor::of(shape, elements).cast(dtype);
}

Tensor floats(const Floats& elements) { return Tensor::of({std::ssize(elements)}, elements); }
Type f32(const Shape& shape) { return {DType::f32, shape}; }

Graph one_op(const OpSpec& spec, const Types& types, const Attributes& attributes) {
  Graph graph;
  Builder b(graph);
  Values arguments;
  for (const Type& type : types) {
    arguments.push_back(b.argument(type));
  }
  b.set_results(b.create(spec, arguments, attributes).results());
  return graph;
}

std::string inferred(const OpSpec& spec, const Types& types, const Attributes& attributes = {}) {
  return to_string(one_op(spec, types, attributes).main().results()[0].type());
}

struct Outcome {
  Tensors results;
  bool wrapped;
};

Outcome evaluate(const OpSpec& spec, const Tensors& inputs, const Attributes& attributes = {}) {
  Types types;
  for (const Tensor& input : inputs) {
    types.push_back(input.type());
  }
  Interpreter interpreter(shipped::tf_kernels());
  Tensors results = interpreter.run(one_op(spec, types, attributes), inputs);
  return {std::move(results), interpreter.wrapped};
}

Tensor result(const OpSpec& spec, const Tensors& inputs, const Attributes& attributes = {}) {
  return evaluate(spec, inputs, attributes).results[0];
}

bool near(const Tensor& actual, const Floats& expected) {
  const Floats elements = actual.to_vector<float>();
  return std::equal(elements.begin(), elements.end(), expected.begin(), expected.end(), [](float a, float e) {
    return std::isfinite(e) ? std::fabs(a - e) <= 1e-6F * std::fabs(e)
                            : a == e || (std::isnan(a) && std::isnan(e));
  });
}

}  // namespace

TEST_CASE("Conv2D") {
  for (const DType dtype : {DType::f16, DType::f32, DType::f64, DType::i32}) {
    CAPTURE(to_string(dtype));
    const auto conv = [&](const Shape& x, const Shape& filter, const Attributes& attributes) {
      return result(tf::Conv2D, {data(x, dtype), data(filter, dtype)}, attributes).ints();
    };
    CHECK(conv({1, 4, 5, 2}, {3, 2, 2, 2}, window("SAME", {1, 2, 2, 1})) ==
          Ints{58, 23, -22, 32, -30, 7, 13, -6, 12, 1, -23, -9});
    CHECK(conv({1, 4, 5, 1}, {2, 2, 1, 1}, window("SAME", {1, 1, 2, 1}, {{"dilations", Ints{1, 3, 2, 1}}})) ==
          Ints{0, -24, 36, 1, -10, -12, 4, -13, -12, -4, 22, -24});
    CHECK(conv({1, 2, 3, 4}, {2, 2, 2, 4}, window("VALID", all_ones())) ==
          Ints{26, -18, 23, -28, -40, -21, -5, -26});
    CHECK(conv({1, 2, 2, 1}, {2, 2, 1, 1},
               window("EXPLICIT", all_ones(), {{"explicit_paddings", Ints{0, 0, 0, 1, 2, 0, 0, 0}}})) ==
          Ints{0, -4, 53, 0, 6, -24});
    CHECK(conv({1, 2, 3, 4}, {2, 2, 2, 2},
               window("EXPLICIT", {1, 1, 1, 2},
                      {{"data_format", "NCHW"}, {"explicit_paddings", Ints{0, 0, 0, 0, 1, 0, 0, 1}}})) ==
          Ints{-9, 18, 63, 2, -15, -32, 44, 7, -14, -5, -7, -9});
  }
}

TEST_CASE("DepthwiseConv2dNative") {
  CHECK(result(tf::DepthwiseConv2dNative, {data({1, 3, 3, 2}), data({2, 2, 2, 2})},
               window("SAME", {1, 2, 2, 1}))
            .ints() == Ints{61, -4, 2, -7, -14, -1, -14, 16, -4, 1, 56, -10, 4, -1, 24, 0});
}

TEST_CASE("an infinite weight over padding gives NaN") {
  const Tensors inputs{data({1, 1, 2, 1}), floats({1, INFINITY}).reshaped({1, 2, 1, 1})};
  CHECK(near(result(tf::Conv2D, inputs, window("SAME", all_ones())), {INFINITY, NAN}));
  CHECK(near(result(tf::DepthwiseConv2dNative, inputs, window("SAME", all_ones())), {INFINITY, NAN}));
}

TEST_CASE("pools") {
  const auto pool = [](const OpSpec& spec, const Tensor& x, const Ints& size, Attributes attributes) {
    attributes.push_back({"ksize", size});
    return result(spec, {x}, attributes);
  };
  CHECK(near(pool(tf::AvgPool, data({1, 3, 4, 1}), {1, 2, 3, 1}, window("SAME", {1, 2, 2, 1})),
             {1.8333334F, 2, 0.6666667F, -1}));
  CHECK(
      pool(tf::MaxPool, data({1, 3, 3, 1}, DType::i32), {1, 2, 2, 1}, window("SAME", {1, 2, 2, 1})).ints() ==
      Ints{5, 6, 4, 3});
  CHECK(pool(tf::MaxPool, data({1, 2, 3, 1}), {1, 2, 2, 1},
             window("EXPLICIT", {1, 1, 2, 1}, {{"explicit_paddings", Ints{0, 0, 1, 0, 1, 1, 0, 0}}}))
            .ints() == Ints{-4, 6, 0, 6});
  CHECK(pool(tf::MaxPool, data({1, 1, 2, 4}), {1, 1, 1, 2}, window("SAME", {1, 1, 1, 2})).ints() ==
        Ints{1, 6, 5, 4});
  const Tensor odd = floats({1, NAN, NAN, 3, NAN, NAN, -INFINITY, -INFINITY}).reshaped({1, 1, 8, 1});
  CHECK(
      near(pool(tf::MaxPool, odd, {1, 1, 2, 1}, window("VALID", {1, 1, 2, 1})), {1, 3, -FLT_MAX, -FLT_MAX}));
}

TEST_CASE("MatMul and BiasAdd") {
  const Tensors pair{Tensor::of<float>({2, 2}, {1, 2, 3, 4}), Tensor::of<float>({2, 2}, {0, 1, 10, 0})};
  CHECK(result(tf::MatMul, pair).ints() == Ints{20, 1, 40, 3});
  CHECK(result(tf::MatMul, pair, {{"transpose_a", true}}).ints() == Ints{30, 1, 40, 2});
  CHECK(result(tf::MatMul, pair, {{"transpose_b", true}}).ints() == Ints{2, 10, 4, 30});
  const Tensors biased{Tensor::splat(f32({1, 2, 1, 2}), 0), floats({1, 2})};
  CHECK(result(tf::BiasAdd, biased).ints() == Ints{1, 2, 1, 2});
  CHECK(result(tf::BiasAdd, biased, {{"data_format", "NCHW"}}).ints() == Ints{1, 1, 2, 2});
}

TEST_CASE("integers wrap, and say so") {
  const auto square = [](const Tensor& x) { return evaluate(tf::MatMul, {x, x}); };
  CHECK_FALSE(square(Tensor::of<int>({1, 1}, {46340})).wrapped);
  const Outcome large = square(Tensor::of<int>({1, 1}, {46341}));
  CHECK(large.wrapped);
  CHECK(large.results[0].ints() == Ints{-2147479015});
  CHECK(square(Tensor::splat(Type(DType::i32, {4, 4}), INT32_MIN)).wrapped);
  CHECK(square(Tensor::of<std::int64_t>({1, 1}, {std::int64_t{1} << 32})).wrapped);
  CHECK(evaluate(tf::BiasAdd, {Tensor::of<int>({1, 1}, {INT32_MAX}), Tensor::of<int>({1}, {1})}).wrapped);
}

TEST_CASE("FusedBatchNorm") {
  const Tensors inputs{data({1, 1, 3, 2}), floats({2, 3}), floats({1, -1}), floats({0.5, 1}), floats({4, 9})};
  CHECK(near(result(tf::FusedBatchNorm, inputs, {{"epsilon", 0.5}, {"is_training", false}}),
             {-3.242641F, -1, 6.18545F, -1.9733285F, 5.242641F, -2.946657F}));

  const Tensors trained =
      evaluate(tf::FusedBatchNormV2, inputs, {{"epsilon", 0.5}, {"exponential_avg_factor", 0.25}}).results;
  CHECK(near(trained[0], {-1.7825577F, 1.7774601F, 2.6109543F, -1, 2.1716032F, -3.77746F}));
  CHECK(near(trained[1], {0.9583334F, 0.75}));
  CHECK(near(trained[2], {10.583334F, 7}));
  CHECK(near(trained[3], {2.3333335F, 0}));
  CHECK(near(trained[4], {20.222223F, 0.6666667F}));

  const Tensors volume =
      evaluate(tf::FusedBatchNormV3, {data({1, 2, 1, 1, 2}), inputs[1], inputs[2], data({0}), data({0})},
               {{"data_format", "NCDHW"}})
          .results;
  CHECK(near(volume[0], {-0.9999839F, 2.9999838F, 1.9999833F, -3.9999833F}));
  CHECK(near(volume[2], {12.5, 18}));
  CHECK(near(volume[5], {0}));
}

TEST_CASE("Softmax") {
  const Tensor logits = floats({100, 100, 0, 1, -INFINITY, 0, INFINITY, 0, NAN, 0}).reshaped({5, 2});
  CHECK(near(result(tf::Softmax, {logits}), {0.5, 0.5, 0.26894143F, 0.7310586F, 0, 1, NAN, NAN, NAN, NAN}));
}

TEST_CASE("every draw of a layer's sampler is valid, and runs") {
  const Dialect layers = tf::detail::layer_ops();
  for (const OpSpec* spec : layers.ops()) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      CAPTURE(str(spec->name, " with seed ", seed));
      const support::OpDraw draw(*spec, seed);
      CHECK_NOTHROW(evaluate(*spec, draw.operands, draw.attributes));
    }
  }
}

TEST_CASE("Einsum reads and writes diagonals, and sums the labels that it drops") {
  const Tensor square = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
  const auto einsum = [](const char* equation, const Tensors& inputs) {
    return result(tf::Einsum, inputs, {{"equation", equation}});
  };
  CHECK(near(einsum("ii->i", {square}), {1, 4}));
  CHECK(near(einsum("ij->j", {square}), {4, 6}));
  CHECK(near(einsum("i->ii", {floats({5, 6})}), {5, 0, 0, 6}));
  CHECK(near(einsum("ij,jk->ki", {square, square}), {7, 15, 10, 22}));
  CHECK(near(einsum("...i,...i->...", {square, floats({1, 10})}), {21, 43}));
  CHECK_THROWS_WITH(einsum("ij", {square}), Contains("has no '->'"));
  CHECK_THROWS_WITH(einsum("i..j->i", {square}), Contains("at most one '...'"));
  CHECK_THROWS_WITH(einsum("ijk->i", {square}), Contains("names 3 axes"));
  CHECK_THROWS_WITH(einsum("ij->k", {square}), Contains("in no input"));
  CHECK_THROWS_WITH(einsum("...j->j", {square}), Contains("needs an ellipsis"));
  CHECK_THROWS_WITH(einsum("ij,j->i", {square, floats({1, 2, 3})}), Contains("both 2 and 3"));
}

TEST_CASE("batches broadcast from BatchMatMulV2 on") {
  const Types operands{f32({2, 1, 3, 4}), f32({5, 4, 6})};
  CHECK(inferred(tf::BatchMatMulV2, operands) == "tensor<2x5x3x6xf32>");
  CHECK_THROWS_WITH(inferred(tf::BatchMatMul, operands), Contains("differ"));
}

TEST_CASE("resizing honours its flags") {
  const Tensors operands{Tensor::of<float>({1, 1, 2, 1}, {0, 4}), Tensor::of<std::int32_t>({2}, {1, 4})};
  CHECK(near(result(tf::ResizeBilinear, operands), {0, 2, 4, 4}));
  CHECK(near(result(tf::ResizeBilinear, operands, {{"half_pixel_centers", true}}), {0, 1, 3, 4}));
  CHECK(near(result(tf::ResizeBilinear, operands, {{"align_corners", true}}), {0, 4.0F / 3, 8.0F / 3, 4}));
  CHECK(near(result(tf::ResizeNearestNeighbor, operands), {0, 0, 4, 4}));
}

TEST_CASE("a transposed convolution crops its padding") {
  const Tensors operands{Tensor::of<std::int32_t>({4}, {1, 1, 3, 1}),
                         Tensor::of<float>({1, 3, 1, 1}, {1, 2, 3}),
                         Tensor::of<float>({1, 1, 2, 1}, {1, 10})};
  const Attributes attributes =
      window("EXPLICIT", {1, 1, 2, 1}, {{"explicit_paddings", Ints{0, 0, 0, 0, 1, 1, 0, 0}}});
  CHECK(near(result(tf::Conv2DBackpropInput, operands, attributes), {2, 13, 20}));
}

TEST_CASE("results are the same, bit for bit, on any number of threads") {
  // Fractions, so that a sum in another order would round differently.
  const auto fractions = [](const Shape& shape) {
    Floats elements = data(shape).to_vector<float>();
    std::transform(elements.begin(), elements.end(), elements.begin(), [](float x) { return x / 7; });
    return Tensor::of(shape, elements);
  };
  const Tensors inputs{fractions({1, 32, 32, 8})};
  Graph graph;
  Builder b(graph);
  const Attributes same = window("SAME", {1, 1, 1, 1});
  const auto layer = [&](const OpSpec& spec, Value x, const Shape& weights, const Attributes& attributes) {
    return b.create(spec, Values{x, b.constant(fractions(weights))}, attributes).result();
  };
  const Value wide = layer(tf::Conv2D, b.argument(inputs[0].type()), {3, 3, 8, 72}, same);
  const Value mixed =
      layer(tf::BiasAdd, layer(tf::DepthwiseConv2dNative, wide, {3, 3, 72, 1}, same), {72}, {});
  const Value pooled =
      b.create(tf::MaxPool, Values{mixed}, window("SAME", {1, 2, 2, 1}, {{"ksize", Ints{1, 3, 3, 1}}}))
          .result();
  b.set_results({layer(tf::BiasAdd, wide, {72}, {}), mixed, layer(tf::BatchMatMulV2, pooled, {72, 40}, {})});

  const Tensors alone = run(graph, shipped::tf_kernels(), inputs, 1);
  CHECK(inputs[0] == fractions({1, 32, 32, 8}));
  for (const std::int64_t threads : {2, 5}) {
    CHECK(run(graph, shipped::tf_kernels(), inputs, threads) == alone);
  }
  CHECK_THROWS_WITH(run(graph, shipped::tf_kernels(), inputs, -1), Contains("cannot use -1 threads"));
}
