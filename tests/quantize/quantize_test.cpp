// The quantiser. Scales are held to TFLite's published scheme, and results to the float graph's.
#include "graft/quantize.hpp"

#include <random>
#include <set>

#include "graft/passes/quantized_io.hpp"
#include "graft/rules/quantize/integers.hpp"
#include "graft/verify/check.hpp"
#include "support/lowering.hpp"
#include "support/op_draw.hpp"

using namespace graft;  // NOLINT(google-build-using-namespace)
using doctest::Approx;
using doctest::Contains;

namespace {

Tensor uniform(const Shape& shape, double low, double high, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> elements(static_cast<std::size_t>(element_count(shape)));
  for (double& element : elements) {
    element = low + ((high - low) * static_cast<double>(random() % 10001) / 10000);
  }
  return Tensor::of(shape, elements).cast(DType::f32);
}

SampleCalls uniform_samples(const Graph& graph, double low = -1, double high = 1) {
  return {12, [ports = graph.main().arguments(), low, high](std::int64_t call) {
            Tensors inputs;
            for (const Value port : ports) {
              inputs.push_back(
                  uniform(port.shape(), low, high, (static_cast<std::uint64_t>(call) * 8) + inputs.size()));
            }
            return inputs;
          }};
}

struct Quantized {
  Graph graph;
  NoiseReport noise{};
  std::set<std::string> rules{};
  doctest::String warnings{};

  [[nodiscard]] double decibels() const { return noise.outputs.at(0).decibels; }
  [[nodiscard]] std::vector<Op> ops(const OpSpec& kind) const {
    return views::ops(graph.main(), kind) | ranges::to<std::vector>();
  }
  /// What the first result is dequantised from.
  [[nodiscard]] Quantization output() const {
    return graph.main().results()[0].op().operand(0).type().quantization();
  }
};

Quantized quantized(const Graph& source, const QuantizeOptions& options) {
  Quantized out{source.clone()};
  out.noise =
      quantize_model(out.graph, shipped::rules(), shipped::kernels(), options,
                     {.observer = [&](const Firing& firing) { out.rules.emplace(firing.rule.name()); },
                      .warn = [&](const std::string& warning) { out.warnings += warning.c_str(); }});
  return out;
}

Quantized quantized(const Graph& source, DType activations = DType::i8) {
  return quantized(source, {.activations = activations, .samples = uniform_samples(source)});
}

Graph graph_of(const Shape& shape, const std::function<Value(Builder&, Value)>& body) {
  Graph graph;
  Builder b(graph);
  b.set_results({body(b, b.argument(Type(DType::f32, shape), "x"))}, {"y"});
  return graph;
}

Value number(Builder& b, float value) { return b.constant(Tensor::of<float>({}, {value})); }
Value weights(Builder& b, const Shape& shape, std::uint64_t seed = 1) {
  return b.constant(uniform(shape, -1, 1, seed));
}

Value last_axis(Builder& b) { return b.constant(Tensor::of<std::int32_t>({}, {-1})); }

Value convolved(Builder& b, Value x, Value filter) {
  return tf::Conv2D(b, x, filter, attr<"strides"> = Ints{1, 1, 1, 1}, attr<"padding"> = "SAME");
}

/// The op as its sampler draws it, on f32. Only the first `inputs` of its floats are no constants.
std::optional<Graph> drawn(const OpSpec& spec, std::size_t inputs, std::uint64_t seed) {
  const support::OpDraw draw(spec, seed);
  Graph graph;
  Builder b(graph);
  Values operands;
  for (const Tensor& given : draw.operands) {
    if (!dtypes::floats.contains(given.dtype()) || given.size() == 0) {
      operands.push_back(b.constant(given));
    } else if (graph.main().arguments().size() < inputs) {
      operands.push_back(b.argument(given.type().with(DType::f32)));
    } else {
      operands.push_back(weights(b, given.shape(), seed));
    }
  }
  if (graph.main().arguments().empty() ||
      std::ranges::any_of(operands, [](Value v) { return v.size() == 0; })) {
    return std::nullopt;
  }
  const Op op = b.create(spec, operands, draw.attributes);
  b.set_results({op.result()});
  return op.result().size() > 0 ? std::optional(std::move(graph)) : std::nullopt;
}

/// All but the conversions at the ports is in integers, and it lowers to the same numbers.
void check_whole(const Graph& source, const Quantized& out, double least_decibels) {
  CHECK(out.warnings == "");
  for (const NoiseReport::Output& output : out.noise.outputs) {
    CHECK((output.unchanged ? output.unchanged > 0.8 : output.decibels > least_decibels));
  }
  static const Pipeline pipeline = lowering_test::lowering_for(targets::tosa_1_0());
  Graph lowered = out.graph.clone();
  pipeline.run(lowered);
  CHECK(verify(out.graph, lowered, shipped::kernels(), uniform_samples(source).inputs_of(0)).agrees());
}

}  // namespace

TEST_CASE("every rule that quantises keeps the results of ops with random attributes") {
  std::set<std::string> fired;
  const auto take = [&](const Graph& source, std::uint64_t seed) {
    const Quantized out = quantized(source, seed % 2 == 0 ? DType::i8 : DType::i16);
    // Rounding to 8 bits leaves about 45 dB, and a wrong operand or axis about none.
    check_whole(source, out, 25);
    fired.insert(out.rules.begin(), out.rules.end());
  };
  const std::initializer_list<std::pair<const OpSpec*, std::size_t>> ops{{&tf::Conv2D, 1},
                                                                         {&tf::DepthwiseConv2dNative, 1},
                                                                         {&tf::Conv2DBackpropInput, 2},
                                                                         {&tf::BatchMatMulV2, 2},
                                                                         {&tf::MatMul, 1},
                                                                         {&tf::AddV2, 2},
                                                                         {&tf::Sub, 1},
                                                                         {&tf::Mul, 2},
                                                                         {&tf::Mean, 1},
                                                                         {&tf::Sum, 1},
                                                                         {&tf::Max, 1},
                                                                         {&tf::Softmax, 1},
                                                                         {&tf::Sigmoid, 1},
                                                                         {&tf::Tanh, 1},
                                                                         {&tf::Relu6, 1},
                                                                         {&tf::Elu, 1},
                                                                         {&tf::MaxPool, 1},
                                                                         {&tf::AvgPool, 1},
                                                                         {&tf::ResizeBilinear, 1},
                                                                         {&tf::ConcatV2, 2},
                                                                         {&tf::PadV2, 1},
                                                                         {&tf::GatherV2, 1},
                                                                         {&tf::ArgMax, 1},
                                                                         {&tf::Greater, 2},
                                                                         {&tfl::prelu, 1}};
  for (const auto& [spec, inputs] : ops) {
    for (std::uint64_t seed = 0, taken = 0; taken < 4; ++seed) {
      INFO(spec->name, ", seed ", seed);
      REQUIRE(seed < 100);
      std::optional<Graph> source = drawn(*spec, inputs, seed);
      if (source && spec == &tf::Conv2DBackpropInput) {  // Its filter comes before its input.
        const Value filter = source->main().arguments()[0];
        detail::fix_arguments(source->main(), {uniform(filter.shape(), -1, 1, seed)});
      }
      if (source) {
        take(*source, taken++);
      }
    }
  }
  take(graph_of({2, 9},
                [](Builder& b, Value x) {
                  const Value places = tf::ArgMax(b, x, b.constant(Tensor::of<std::int32_t>({}, {1})),
                                                  attr<"output_type"> = DType::i32);
                  return tf::Cast(b, places, attr<"DstT"> = DType::f32);
                }),
       1);
  take(graph_of({3, 20}, [](Builder& b, Value x) { return tf::Mean(b, tf::Square(b, x), last_axis(b)); }), 0);
  take(graph_of({3, 20}, [](Builder& b, Value x) { return tf::Sum(b, tf::Square(b, x), last_axis(b)); }), 1);
  for (const Rule& rule : rules::detail::ptq::integer_rules()) {
    CHECK_MESSAGE((fired.contains(std::string(rule.name())) || rule.name() == "drop-idle-range"),
                  rule.name());
  }
}

TEST_CASE("the rules that prepare floats are right") {
  CHECK(check(rules::detail::ptq::float_rules(), shipped::kernels(), {.trials = 40}));
}

TEST_CASE("a convolution, its batch norm and its ReLU become one op of the published scheme") {
  const Graph source = graph_of({1, 6, 6, 2}, [](Builder& b, Value x) {
    const Value filter = b.constant(Tensor::of<float>({1, 1, 2, 2}, {1, -0.03F, 0.3F, 0.011F}));
    const Value scaled = tf::Mul(b, convolved(b, x, filter), b.constant(Tensor::of<float>({2}, {2, 10})));
    return tf::Relu(b, tf::AddV2(b, scaled, b.constant(Tensor::of<float>({2}, {0.5F, 0}))));
  });
  const Quantized out = quantized(source);
  REQUIRE(out.ops(tfl::conv_2d).size() == 1);
  CHECK(out.ops(tfl::add).size() + out.ops(tfl::mul).size() + out.ops(tfl::depthwise_conv_2d).size() == 0);
  const Op layer = out.ops(tfl::conv_2d)[0];
  const Quantization& filter = layer.operand(1).type().quantization();
  CHECK(filter.axis() == 0);
  CHECK(filter.zero_points() == Ints{0, 0});
  CHECK(layer.operand(1).constant()->at<int>(1) * filter.scales()[0] == Approx(0.6));
  CHECK(layer.operand(1).constant()->at<int>(2) * filter.scales()[1] == Approx(-0.3));
  CHECK(layer.operand(2).dtype() == DType::i32);
  CHECK(layer.operand(2).type().quantization().scales()[1] ==
        Approx(layer.operand(0).type().quantization().scale() * filter.scales()[1]).scale(0));
  CHECK(layer.result().type().quantization().zero_point() == -128);
  check_whole(source, out, 40);

  const Quantized wide = quantized(source, DType::i16);
  const Op wide_layer = wide.ops(tfl::conv_2d).at(0);
  CHECK(wide_layer.operand(1).dtype() == DType::i8);
  CHECK(wide_layer.operand(2).dtype() == DType::i64);
  CHECK(wide_layer.result().type().quantization().zero_point() == 0);
  check_whole(source, wide, 75);
}

TEST_CASE("the scheme fixes the scales of softmax, logistic and tanh") {
  using lowering_test::chain;
  CHECK(quantized(chain({"tf.Softmax"})).output() == Quantization(1.0 / 256, -128));
  CHECK(quantized(chain({"tf.Sigmoid"})).output() == Quantization(1.0 / 256, -128));
  CHECK(quantized(chain({"tf.Tanh"})).output() == Quantization(1.0 / 128, 0));
  CHECK(quantized(chain({"tf.Softmax"}), DType::i16).output() == Quantization(1.0 / 32768, 0));
  CHECK(quantized(chain({"tf.Tanh"}), DType::i16).output() == Quantization(1.0 / 32768, 0));
}

TEST_CASE("the parts of a concatenation share its scale, so nothing is rounded twice") {
  const Graph source = graph_of({1, 4, 4, 3}, [](Builder& b, Value x) {
    const Value small = convolved(b, x, b.constant(uniform({1, 1, 3, 2}, -0.1, 0.1, 2)));
    return tf::ConcatV2(b, Values{small, convolved(b, x, weights(b, {3, 3, 3, 2}))},
                        b.constant(Tensor::of<std::int32_t>({}, {3})));
  });
  const Quantized out = quantized(source);
  REQUIRE(out.ops(tfl::conv_2d).size() == 2);
  for (const Op layer : out.ops(tfl::conv_2d)) {
    CHECK(layer.result().type().quantization() == out.output());
  }
  CHECK(out.ops(tfl::quantize).size() == 1);
  for (const Op layer : out.ops(tfl::conv_2d)) {
    const Ints levels = layer.operand(1).constant()->ints();
    CHECK(std::ranges::count_if(levels, [](std::int64_t level) { return std::abs(level) == 127; }) >= 2);
  }
}

TEST_CASE("a function of one value is one table, however many ops spell it") {
  const Graph mish =
      graph_of({4, 50}, [](Builder& b, Value x) { return tf::Mul(b, x, tf::Tanh(b, tf::Softplus(b, x))); });
  const Quantized out = quantized(mish);
  CHECK(out.ops(tosa::table).size() == 1);
  CHECK(out.ops(tfl::mul).empty());
  check_whole(mish, out, 40);
  check_whole(mish, quantized(mish, DType::i16), 75);
}

TEST_CASE("a step needs only the range around its jump, but the sums before it must not wrap") {
  for (const float threshold : {0.0F, 0.5F}) {
    const Graph source = graph_of({50, 8}, [&](Builder& b, Value x) {
      return tf::Greater(b, tf::MatMul(b, x, weights(b, {8, 8})), number(b, threshold));
    });
    const Graph sum = graph_of({400}, [&](Builder& b, Value x) {
      return tf::Sign(b, tf::Sub(b, tf::AddV2(b, x, b.argument(x.type())), number(b, threshold)));
    });
    for (const DType activations : {DType::i8, DType::i16}) {
      CHECK(quantized(source, activations).noise.outputs.at(0).unchanged > 0.98);
      CHECK(quantized(sum, activations).decibels() > 12);  // One sign in a hundred is wrong at 14 dB.
    }
  }
}

TEST_CASE("a normalisation serves rows whose sizes differ twentyfold") {
  const Graph source = graph_of({4, 64}, [](Builder& b, Value x) {
    const Value rows = tf::Mul(b, x, b.constant(Tensor::of<float>({4, 1}, {0.05F, 0.2F, 0.6F, 1})));
    const Value variance = tf::Mean(b, tf::Square(b, rows), last_axis(b), attr<"keep_dims"> = true);
    return tf::Mul(b, rows, tf::Rsqrt(b, tf::AddV2(b, variance, number(b, 1e-9F))));
  });
  // The smallest row has 13 levels of int8, which leaves it 22 dB.
  check_whole(source, quantized(source), 22);
  check_whole(source, quantized(source, DType::i16), 45);
}

TEST_CASE("a channel whose weights are nothing beside its bias overflows no sum") {
  const Graph source = graph_of({4, 2}, [](Builder& b, Value x) {
    const Value product = tf::MatMul(b, x, b.constant(Tensor::of<float>({2, 2}, {1, 1e-20F, -1, 3e-20F})));
    return tf::BiasAdd(b, product, b.constant(Tensor::of<float>({2}, {0, 1})));
  });
  check_whole(source, quantized(source), 40);
  check_whole(source, quantized(source, DType::i16), 70);
}

TEST_CASE("a mask of -1e9 does not drown the logits") {
  const Tensor mask = Tensor::of<float>({4}, {0, 0, -1e9F, 0});
  const Graph added = graph_of(
      {8, 4}, [&](Builder& b, Value x) { return tf::Softmax(b, tf::AddV2(b, x, b.constant(mask))); });
  const Graph chosen = graph_of({8, 4}, [&](Builder& b, Value x) {
    return tf::Softmax(b, tf::SelectV2(b, b.constant(mask.cast(DType::boolean)), number(b, -INFINITY), x));
  });
  const Graph computed = graph_of({8, 4}, [&](Builder& b, Value x) {
    const Value is_hidden =
        tf::Cast(b, tf::Greater(b, b.argument(x.type()), number(b, 0.95F)), attr<"DstT"> = DType::f32);
    return tf::Softmax(b, tf::AddV2(b, x, tf::Mul(b, is_hidden, number(b, -1e9F))));
  });
  const Graph padded = graph_of({2, 4}, [](Builder& b, Value x) {
    const Tensor rows = Tensor::of<float>({2, 4}, {0, 0, 0, -1e9F, -1e9F, -1e9F, -1e9F, -1e9F});
    return tf::Softmax(b, tf::AddV2(b, x, b.constant(rows)));
  });
  check_whole(padded, quantized(padded), 30);
  check_whole(added, quantized(added), 30);
  check_whole(chosen, quantized(chosen), 30);
  check_whole(computed, quantized(computed, DType::i16), 20);  // An input next to the threshold may cross it.
}

TEST_CASE("the bias makes up for the mean of what rounding takes from the weights") {
  // Each small weight is under half a step, and all of them add 0.3 for an input of 1.
  std::vector<float> column(101, 0.003F);
  column[0] = 1;
  const Graph source = graph_of({1, 101}, [&](Builder& b, Value x) {
    return tf::MatMul(b, x, b.constant(Tensor::of({101, 1}, column)));
  });
  const Quantized out =
      quantized(source, {.activations = DType::i16, .samples = uniform_samples(source, 0.99, 1.01)});
  const Tensor input = Tensor::splat(Type(DType::f32, {1, 101}), 1);
  CHECK(run(out.graph, shipped::kernels(), {input})[0].at<double>(0) == Approx(1.3).epsilon(1e-3));
}

TEST_CASE("a thin tail is clipped, unless the result lives on it") {
  // One element in 600,000 is 4, and the others are from -1 to 1. Least error is at an end of about 3.
  const SampleCalls samples{12, [](std::int64_t call) {
                              Tensor input = uniform({50000}, -1, 1, static_cast<std::uint64_t>(call));
                              input.mutable_data<float>()[0] = call == 0 ? 4 : 0;
                              return Tensors{input};
                            }};
  const auto reach = [&](const std::function<Value(Builder&, Value)>& body) {
    const Type input =
        quantized(graph_of({50000}, body), {.samples = samples}).ops(tfl::quantize).at(0).result().type();
    return (127 - static_cast<double>(input.quantization().zero_point())) * input.quantization().scale();
  };
  CHECK(reach([](Builder& b, Value x) { return tf::Neg(b, x); }) < 3.5);
  CHECK(reach([](Builder& b, Value x) { return tf::Square(b, tf::Square(b, x)); }) ==
        Approx(4).epsilon(0.01));
}

TEST_CASE("a model that states its ranges needs no samples") {
  const auto fake = [](Builder& b, Value x, double low, double high) {
    return tf::FakeQuantWithMinMaxArgs(b, x, attr<"min"> = low, attr<"max"> = high);
  };
  const Graph trained = graph_of({1, 5, 5, 2}, [&](Builder& b, Value x) {
    const Value filter = tf::FakeQuantWithMinMaxArgs(b, weights(b, {3, 3, 2, 4}), attr<"min"> = -1.27,
                                                     attr<"max"> = 1.27, attr<"narrow_range"> = true);
    const Value layer = fake(b, convolved(b, fake(b, x, -1.0, 1.55), filter), 0, 2.55);
    return tf::MaxPool(b, layer, attr<"ksize"> = Ints{1, 2, 2, 1}, attr<"strides"> = Ints{1, 1, 1, 1},
                       attr<"padding"> = "VALID");
  });
  const Quantized out = quantized(trained, {.trials = uniform_samples(trained)});
  const Op layer = out.ops(tfl::conv_2d).at(0);
  CHECK(layer.operand(0).type().quantization().scale() == Approx(0.01).scale(0));
  CHECK(layer.operand(0).type().quantization().zero_point() == -28);
  CHECK(layer.operand(1).type().quantization().scales()[0] == Approx(0.01).scale(0));
  CHECK(out.output().scale() == Approx(0.01).scale(0));
  CHECK(out.output().zero_point() == -128);
  check_whole(trained, out, 55);  // Only ties can differ.
  // int16 has negative levels, but the range still clips.
  check_whole(trained, quantized(trained, {.activations = DType::i16, .trials = uniform_samples(trained)}),
              40);

  const Graph coarse =
      lowering_test::chain({"tf.FakeQuantWithMinMaxArgs {min = 0.0 : f32, max = 0.9 : f32, num_bits = 2}"});
  check_whole(coarse, quantized(coarse, {.trials = uniform_samples(coarse)}), 55);

  const std::string stats = "quantfork.stats {layerStats = dense<[-1.28, 1.27]> : tensor<2xf32>";
  const Graph noted = lowering_test::chain(
      {stats + '}', "tf.Square", "tf.Neg", stats + ", axis = 0, axisStats = dense<0.0> : tensor<2x2xf32>}"});
  CHECK(quantized(noted, QuantizeOptions()).output().zero_point() == 0);
  CHECK(lowering_test::verified(lowering_test::lowering_for(targets::portable()), noted).ops ==
        "tosa.mul tosa.negate");
}

TEST_CASE("an op with no integer form stays in floats, unrounded, and is named") {
  const Graph source = graph_of({3, 4}, [](Builder& b, Value x) {
    b.locate({.node = "product", .op = "tf.Prod"});
    return tf::Prod(b, x, b.constant(Tensor::of<std::int32_t>({}, {1})));
  });
  const Quantized out = quantized(source);
  CHECK(out.warnings == Contains("node 'product' (tf.Prod) stays in floats"));
  CHECK(out.decibels() > 120);
  CHECK(lowering_test::run(lowering_test::lowering_for(targets::ethos_u55()), out.graph).refusal ==
        Contains("'product'"));
}

TEST_CASE("state is kept in integers, and the samples are consecutive calls") {
  const Graph source = graph_of({4}, [](Builder& b, Value x) {
    const Value start = b.constant(Tensor::splat(x.type(), 0));
    const Value total = tf::AddV2(b, x, tosa::variable_read(b, start, attr<"name"> = "total"));
    b.create(tosa::variable_write, Values{start, total}, {{"name", "total"}});
    return total;
  });
  Quantized out = quantized(source, {.samples = uniform_samples(source, 0.9, 1)});
  CHECK(variables_of(out.graph).at(0).initial.dtype() == DType::i8);
  CHECK(out.output().scale() * 255 > 12 * 0.9);
  CHECK(out.decibels() > 35);
  Pipeline({quantized_io()}).run(out.graph);
  CHECK(lowering_test::run(lowering_test::lowering_for(targets::ethos_u55()), out.graph).refusal == "");
}

TEST_CASE("the report names the layer that loses most") {
  const Graph source = graph_of({20, 20}, [](Builder& b, Value x) {
    b.locate({.node = "near", .op = "tf.AddV2"});
    const Value near = tf::AddV2(b, x, b.constant(uniform({20, 20}, -0.02, 0.02, 3)));
    b.locate({.node = "cancels", .op = "tf.Sub"});
    return tf::Sub(b, near, x);
  });
  const NoiseReport noise = quantized(source).noise;
  CHECK(noise.calls == 8);
  CHECK(noise.layers.at(0).place == "node 'cancels' (tf.Sub)");
  CHECK(noise.layers[0].before > 40);
  // The noise of one rounding, a step of 2/255 over the root of 12, against a signal of 0.04 over the same.
  CHECK(noise.layers[0].after == Approx(20 * std::log10(0.04 * 255 / 2)).epsilon(0.1));
}

TEST_CASE("samples lie along a first axis of their own, or along the batch") {
  Graph graph = graph_of({2, dynamic}, [](Builder& b, Value x) { return tf::Neg(b, x); });
  const SampleCalls rows = stacked_samples(graph, {Tensor::of<double>({3, 1}, {1, 2, 3})});
  CHECK(graph.main().arguments()[0].shape() == Shape{2, 1});
  CHECK(rows.count == 2);
  CHECK(rows.inputs_of(1)[0] == Tensor::of<float>({2, 1}, {3, 1}));
  CHECK(stacked_samples(graph, {uniform({5, 2, 1}, 0, 1, 0)}).count == 5);
}

TEST_CASE("the manual's example") {
  Graph graph = lowering_test::chain({"tf.Softmax"}, "tensor<1x10xf32>");
  const Tensor images = uniform({100, 10}, -4, 4, 0);
  const NoiseReport noise = quantize_model(graph, {.samples = stacked_samples(graph, {images})});
  lowering(targets::tosa_1_0()).run(graph);
  CHECK(noise.outputs.at(0).decibels > 30);
}
