// The forms that the targets for Ethos-U choose, and what they refuse. The conformance tests give them to
// Vela.
#include "support/lowering.hpp"
#include "support/quantized.hpp"

using namespace graft;
using namespace lowering_test;
using namespace quantized_test;
using doctest::Contains;

namespace {

const Pipeline& u55() {
  static const Pipeline pipeline = lowering_for(targets::parse("ethos-u55"));
  return pipeline;
}

const Pipeline& u85() {
  static const Pipeline pipeline = lowering_for(targets::parse("ethos-u85"));
  return pipeline;
}

const Type image = levels({1, 4, 6, 3}, 0.0625, -7);

template <std::invocable<Builder&, Value> Body>
Graph on(const Type& type, const Body& body) {
  return function_of({type}, [&](Builder& b, const Values& in) { return body(b, in[0]); });
}

Graph resized(const OpSpec& op, std::int32_t height, std::int32_t width, bool half_pixels) {
  return on(image, [&](Builder& b, Value v) {
    const Value size = b.constant(Tensor::of<std::int32_t>({2}, {height, width}));
    return b.create(op, Values{v, size}, {{"half_pixel_centers", half_pixels}}).result();
  });
}

}  // namespace

TEST_CASE("the terms of a sum have the factors that Ethos-U55 fuses") {
  for (const double scale : {0.03, 0.05}) {
    std::vector<double> factors;
    walk(verified(u55(), sum_of_scales(scale, 0.05)).graph, [&](Op op) {
      if (op.is(tosa::rescale) && op.result().dtype() == DType::i32) {
        factors.push_back(
            std::ldexp(op.operand(1).constant()->at<double>(0), -op.operand(2).constant()->at<int>(0)));
      }
    });
    std::ranges::sort(factors);
    REQUIRE(factors.size() == 2);
    CHECK((factors[0] < 0x1p19 && factors[1] == 0x1p19));
  }
}

TEST_CASE("a constant operand keeps its bytes") {
  const Graph scaled = on(image, [](Builder& b, Value v) {
    return tfl::mul(b, v, weights({3}), attr<"quantization"> = Quantization(0.015625, 0));
  });
  CHECK(verified(lowering_for(targets::tosa_1_0()), scaled).ops == "tosa.rescale tosa.mul tosa.rescale");
  CHECK(verified(u85(), scaled).ops == "tosa.rescale tosa.rescale tosa.reshape tosa.mul tosa.rescale");
  CHECK(verified(u55(), scaled).counts.at("stage-constant") == 1);
}

TEST_CASE("a mean is a convolution") {
  const auto mean_along = [](const std::vector<std::int32_t>& axes) {
    return on(image, [&](Builder& b, Value v) {
      return tfl::mean(b, v, Tensor::of<std::int32_t>({std::ssize(axes)}, axes), attr<"keep_dims"> = true);
    });
  };
  CHECK(verified(u55(), mean_along({1, 2})).ops == "tosa.depthwise_conv2d tosa.rescale");
  CHECK(verified(u55(), mean_along({3})).ops == "tosa.reshape tosa.conv2d tosa.rescale tosa.reshape");
}

TEST_CASE("PReLU needs no comparison, whatever its slopes") {
  for (const double step : {0.0078125, 0.125}) {
    const Graph source = on(image, [&](Builder& b, Value v) {
      return tfl::prelu(b, v, Tensor::of<std::int8_t>({3}, {-20, 3, 100}).with(Quantization(step, 0)),
                        attr<"quantization"> = Quantization(0.046875, 10));
    });
    CHECK(verified(u55(), source).counts.contains(step < 0.01 ? "int8-prelu-as-maximum" : "int8-prelu"));
  }
}

TEST_CASE("Ethos-U55 resizes by whole factors") {
  for (const bool half_pixels : {false, true}) {
    CHECK(verified(u55(), resized(tfl::resize_nearest_neighbor, 8, 12, half_pixels)).ops == "tosa.resize");
    CHECK(verified(u55(), resized(tfl::resize_nearest_neighbor, 12, 12, half_pixels)).ops ==
          Contains("tosa.concat"));
    for (const std::int32_t times : {2, 4}) {
      CHECK(verified(u55(), resized(tfl::resize_bilinear, 4 * times, 6 * times, half_pixels)).ops ==
            Contains("tosa.depthwise_conv2d"));
    }
  }
  CHECK(run(u55(), resized(tfl::resize_nearest_neighbor, 6, 9, false)).refusal ==
        Contains("by whole factors"));
}

TEST_CASE("a first layer reads pairs of pixels on Ethos-U55, and a copy on Ethos-U85") {
  const Graph source = on(image, [](Builder& b, Value v) { return convolved(b, v, weights({8, 3, 3, 3})); });
  CHECK(verified(u55(), source).counts.contains("pair-pixels"));
  CHECK(verified(u85(), source).counts.contains("stage-input"));
}

TEST_CASE("Ethos-U55 shifts and wraps with what it has") {
  const Type integers(DType::i32, {64});
  for (const int bits : {0, 1, 7, 31}) {
    verified(u55(),
             on(integers, [&](Builder& b, Value v) { return tosa::arithmetic_right_shift(b, v, bits); }));
    verified(u55(), on(integers, [&](Builder& b, Value v) { return tosa::logical_right_shift(b, v, bits); }));
  }
  CHECK(verified(u55(),
                 on(integers, [](Builder& b, Value v) { return tosa::cast(b, v, attr<"to"> = DType::i8); }))
            .ops == "tosa.logical_left_shift tosa.rescale");
}

TEST_CASE("padding stays apart where the NPU could not take it in a window") {
  const auto padded = [](Builder& b, Value v, int amount) {
    return tfl::pad(b, v, Tensor::of<std::int32_t>({4, 2}, {0, 0, amount, 0, 0, 0, 0, 0}));
  };
  for (const int amount : {127, 128}) {
    const Graph source = on(image, [&](Builder& b, Value v) {
      return convolved(b, padded(b, v, amount), weights({2, 1, 1, 3}));
    });
    CHECK(verified(u85(), source).counts.contains("pad-into-convolution") == (amount == 127));
  }
  const Graph pooled = on(levels({1, 7, 2, 3}, 0.0625, -128), [&](Builder& b, Value v) {
    return tfl::max_pool_2d(b, padded(b, v, 1), attr<"padding"> = "VALID", attr<"stride_h"> = 4,
                            attr<"stride_w"> = 1, attr<"filter_height"> = 4, attr<"filter_width"> = 1);
  });
  CHECK(verified(u55(), pooled).ops == "tosa.pad tosa.max_pool2d");
  CHECK(verified(u85(), pooled).ops == "tosa.max_pool2d");
}

TEST_CASE("what Vela cannot take is refused, with the reason") {
  const Graph compared = on(Type(DType::i32, {4}),
                            [](Builder& b, Value v) { return tf::SelectV2(b, tf::Greater(b, v, 1), v, 0); });
  CHECK(run(u55(), compared).refusal == Contains("Ethos-U55 has no booleans"));
  CHECK(run(u85(), compared).refusal == "");
  CHECK(run(u85(), chain({"tf.Tanh"})).refusal == Contains("has no profile pro-fp"));
  CHECK(run(u55(), on(Type(DType::i8, {1, 200}),
                      [](Builder& b, Value v) { return tosa::argmax(b, v, attr<"axis"> = 1); }))
            .refusal == Contains("at most 127 channels"));
}
