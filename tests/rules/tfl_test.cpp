// Where TFLite's optimisations fire and where they must not, and the forms in which TFLite is not TensorFlow.
#include "graft/dialect/tfl.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/rules/tfl_optimizations.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;

namespace {

constexpr auto fused = attr<"fused_activation_function">;

Type int8(double scale, std::int64_t zero_point, Shape shape = {4}) {
  return Type(DType::i8, std::move(shape)).with(Quantization(scale, zero_point));
}

auto stored_as(const Type& type) { return attr<"quantization"> = type.quantization(); }

/// A graph with one input.
struct Model {
  Graph graph;
  Builder b{graph};
  Value x;

  explicit Model(const Type& type = Type(DType::f32, {4})) : x(b.argument(type)) {}

  /// The ops that the group "tfl" leaves, but for constants.
  std::string optimised(const Values& results) {
    b.set_results(results);
    rewrite(graph, graft::rules::tfl_optimizations(), {.kernels = &shipped::kernels()});
    std::string names;
    walk(graph, [&](Op op) {
      if (!op.is(builtin::constant)) {
        names += str(names.empty() ? "" : " ", op.name().substr(op.name().find('.') + 1));
      }
    });
    return names;
  }

  [[nodiscard]] Op last() const { return graph.main().results().front().op(); }

  /// Runs it, and checks that its lowering gives the same.
  std::vector<double> run(Value result, const Tensor& input) {
    b.set_results({result});
    const auto results = [&](const Tensor& given) {
      return Interpreter(shipped::kernels()).run(graph, {given}).front().to_vector<double>();
    };
    std::vector<double> before = results(input);
    lower_to_tosa(graph, shipped::rules(), shipped::kernels());
    CHECK(results(input.with(Quantization())) == before);
    return before;
  }

  /// Why it neither runs nor lowers.
  void refuses(Value result, const char* when_run, const char* when_lowered) {
    b.set_results({result});
    CHECK_THROWS_WITH(graft::run(graph, shipped::kernels(), {Tensor::splat(x.type(), 1)}),
                      doctest::Contains(when_run));
    CHECK_THROWS_WITH(lower_to_tosa(graph, shipped::rules(), shipped::kernels()),
                      doctest::Contains(when_lowered));
  }

  Value half_x_times(Value gate) { return tfl::mul(b, tfl::mul(b, 0.5, x), gate); }
  Value erf_gate(double factor = 0.70710678) { return tfl::add(b, 1.0, tf::Erf(b, tfl::mul(b, x, factor))); }
  Value tanh_gate(Value cube, double slope = 0.7978845608) {
    const Value inner = tfl::mul(b, slope, tfl::add(b, x, tfl::mul(b, 0.044715, cube)));
    return tfl::add(b, 1.0, tfl::tanh(b, inner));
  }
};

}  // namespace

TEST_CASE("an activation fuses into a binary op or a convolution") {
  Model sum;
  CHECK(sum.optimised({tfl::relu6(sum.b, tfl::sub(sum.b, sum.x, 2.0))}) == "sub");
  CHECK(sum.last().attr<Text>("fused_activation_function") == "RELU6");

  Model image(Type(DType::f32, {1, 4, 4, 1}));
  const Value convolved =
      tfl::conv_2d(image.b, image.x, Tensor::of<float>({1, 1, 2, 1}, {1, -1}), Tensor::of<float>({1}, {0}),
                   attr<"padding"> = "SAME", attr<"stride_w"> = 2);
  CHECK(image.optimised({tfl::relu(image.b, convolved)}) == "conv_2d");
  CHECK(image.last().attr<Text>("fused_activation_function") == "RELU");
  CHECK(image.last().attr<std::int64_t>("stride_w") == 2);

  Model stored(int8(0.5, 3));
  const Value product = tfl::mul(stored.b, stored.x, stored.x, stored_as(int8(0.25, -7)));
  CHECK(stored.optimised({tfl::relu_n1_to_1(stored.b, product, stored_as(int8(0.25, -7)))}) == "mul");
}

TEST_CASE("an activation stays after a result with two uses, another activation or another quantisation") {
  Model shared;
  const Value sum = tfl::add(shared.b, shared.x, 2.0);
  CHECK(shared.optimised({tfl::relu(shared.b, sum), sum}) == "add relu");

  Model twice;
  CHECK(twice.optimised({tfl::relu(twice.b, tfl::add(twice.b, twice.x, 2.0, fused = "RELU_N1_TO_1"))}) ==
        "add relu");

  Model stored(int8(0.5, 3));
  const Value doubled = tfl::add(stored.b, stored.x, stored.x);
  CHECK(stored.optimised({tfl::relu(stored.b, doubled, stored_as(int8(0.25, 3)))}) == "add relu");
}

TEST_CASE("two constant adds become one, which keeps the outer activation") {
  Model m(Type(DType::f32, {1, 1, 1, 4}));
  CHECK(m.optimised({tfl::add(m.b, 3.0, tfl::add(m.b, m.x, 2.0), fused = "RELU")}) == "add");
  CHECK(m.last().operand(1).constant()->at<double>(0) == 5);
  CHECK(m.last().attr<Text>("fused_activation_function") == "RELU");
}

TEST_CASE("constant adds stay apart at rank 5, with two uses, around an activation, and when quantised") {
  Model high(Type(DType::f32, {1, 1, 1, 1, 4}));
  CHECK(high.optimised({tfl::add(high.b, tfl::add(high.b, high.x, 2.0), 3.0)}) == "add add");

  Model raised;
  const Tensor high_constant = Tensor::of<float>({1, 1, 1, 1, 1}, {3});
  CHECK(raised.optimised({tfl::add(raised.b, tfl::add(raised.b, raised.x, 2.0), high_constant)}) ==
        "add add");

  Model shared;
  const Value sum = tfl::add(shared.b, shared.x, 2.0);
  CHECK(shared.optimised({tfl::add(shared.b, sum, 3.0), sum}) == "add add");

  Model clamped;
  CHECK(clamped.optimised({tfl::add(clamped.b, tfl::add(clamped.b, clamped.x, 2.0, fused = "RELU"), 3.0)}) ==
        "add add");

  Model stored(int8(0.5, 0));
  const Tensor step = Tensor::splat(int8(0.5, 0), 100);
  CHECK(stored.optimised({tfl::add(stored.b, tfl::add(stored.b, stored.x, step), step)}) == "add add");
}

TEST_CASE("a relu goes after a squared difference of floats, and not of integers") {
  for (const DType dtype : {DType::f32, DType::i32}) {
    Model m(Type(dtype, {4}));
    CHECK(m.optimised({tfl::relu(m.b, tfl::squared_difference(m.b, m.x, 1))}) ==
          (dtype == DType::f32 ? "squared_difference" : "squared_difference relu"));
  }
}

TEST_CASE("only an inclusive cumsum over one element goes") {
  const auto optimised = [](std::int64_t axis, bool exclusive) {
    Model m(Type(DType::f32, {3, 1}));
    return m.optimised({tfl::cumsum(m.b, m.x, axis, attr<"exclusive"> = exclusive, attr<"reverse"> = true)});
  };
  CHECK(optimised(-1, false).empty());
  CHECK(optimised(1, true) == "cumsum");
  CHECK(optimised(0, false) == "cumsum");
}

TEST_CASE("a quantize cancels a dequantize only if it gives the same type back") {
  const auto optimised = [](const Type& from, const Type& to) {
    Model m(from);
    return m.optimised({tfl::quantize(m.b, tfl::dequantize(m.b, m.x), stored_as(to))});
  };
  CHECK(optimised(int8(0.5, 3), int8(0.5, 3)).empty());
  CHECK(optimised(int8(0.5, 3), int8(0.5, 4)) == "dequantize quantize");
  CHECK(optimised(int8(0.5, 3), int8(0.25, 3)) == "dequantize quantize");
  CHECK(optimised(Type(DType::f16, {4}), int8(0.5, 3)) == "dequantize quantize");
}

TEST_CASE("the exact GELU is recognised with erf or erfc") {
  Model m;
  Value gelu;
  SUBCASE("a product") { gelu = m.half_x_times(m.erf_gate()); }
  SUBCASE("a rounded constant") { gelu = m.half_x_times(m.erf_gate(0.707107)); }
  SUBCASE("halved last") { gelu = tfl::mul(m.b, tfl::mul(m.b, m.erf_gate(), m.x), 0.5); }
  SUBCASE("a quotient") {
    gelu = m.half_x_times(tfl::add(m.b, tf::Erf(m.b, tfl::div(m.b, m.x, 1.4142135623730951)), 1.0));
  }
  SUBCASE("erfc") { gelu = m.half_x_times(tf::Erfc(m.b, tfl::mul(m.b, tfl::neg(m.b, m.x), 0.70710678))); }
  CHECK(m.optimised({gelu}) == "gelu");
  CHECK(!m.last().attr<bool>("approximate"));
}

TEST_CASE("the tanh form of GELU is recognised") {
  Model m;
  Value gelu;
  SUBCASE("a power") { gelu = m.half_x_times(m.tanh_gate(tfl::pow(m.b, m.x, 3.0))); }
  SUBCASE("products") {
    gelu = tfl::mul(m.b, m.x, tfl::mul(m.b, 0.5, m.tanh_gate(tfl::mul(m.b, tfl::mul(m.b, m.x, m.x), m.x))));
  }
  CHECK(m.optimised({gelu}) == "gelu");
  CHECK(m.last().attr<bool>("approximate"));
}

TEST_CASE("what only looks like GELU stays") {
  Model m;
  Values results;
  SUBCASE("another factor") { results = {m.half_x_times(m.erf_gate(0.7071))}; }
  SUBCASE("another slope") { results = {m.half_x_times(m.tanh_gate(tfl::pow(m.b, m.x, 3.0), 0.8))}; }
  SUBCASE("another power") { results = {m.half_x_times(m.tanh_gate(tfl::pow(m.b, m.x, 2.0)))}; }
  SUBCASE("another input") {
    results = {tfl::mul(m.b, tfl::mul(m.b, tfl::neg(m.b, m.x), 0.5), m.erf_gate())};
  }
  SUBCASE("an activation") {
    results = {tfl::mul(m.b, tfl::mul(m.b, m.x, 0.5), m.erf_gate(), fused = "RELU")};
  }
  SUBCASE("a constant that broadcasts") {
    results = {tfl::mul(m.b, tfl::mul(m.b, m.x, Tensor::splat(Type(DType::f32, {2, 4}), 0.5)), m.erf_gate())};
  }
  SUBCASE("a gate with two uses") {
    const Value gate = m.erf_gate();
    results = {m.half_x_times(gate), gate};
  }
  CHECK(m.optimised(results).find("gelu") == std::string::npos);
}

TEST_CASE("lowering does not join constant adds, which may round on purpose") {
  Model m(Type(DType::f32, {2}));
  CHECK(m.run(tfl::add(m.b, tfl::add(m.b, m.x, 0x1p23), -0x1p23), Tensor::of<float>({2}, {1.25F, 2.75F})) ==
        std::vector<double>{1, 3});
}

TEST_CASE("floor_div takes the floor of the true quotient") {
  // The f32 nearest to 0.1 is above it.
  Model m(Type(DType::f32, {3}));
  CHECK(m.run(tfl::floor_div(m.b, m.x, 0.1), Tensor::of<float>({3}, {1, -1, 0.25F})) ==
        std::vector<double>{9, -10, 2});
}

TEST_CASE("int8 ops pad with the zero point") {
  const Type type = int8(0.5, -7, {1, 3, 1});
  const Tensor input = Tensor::of<std::int8_t>({1, 3, 1}, {1, 2, 3}).with(type.quantization());
  Model padded(type);
  CHECK(padded.run(tfl::pad(padded.b, padded.x, Tensor::of<std::int32_t>({3, 2}, {0, 0, 1, 0, 0, 0})),
                   input) == std::vector<double>{-7, 1, 2, 3});
  Model batched(type);
  CHECK(batched.run(
            tfl::space_to_batch_nd(batched.b, batched.x, Ints{2}, Tensor::of<std::int32_t>({1, 2}, {1, 0})),
            input) == std::vector<double>{-7, 2, 1, 3});
}

TEST_CASE("forms that are not supported are declined by name") {
  Model m(Type(DType::f32, {1, 4}));
  const Value stored = m.b.argument(int8(0.5, 0));
  const Value wide = m.b.argument(Type(DType::i16, {4}).with(Quantization(0.5, 0)));
  CHECK_THROWS_WITH(tfl::add(m.b, m.x, m.x, fused = "TANH"), doctest::Contains("'TANH' is not supported"));
  CHECK_THROWS_WITH(tfl::sin(m.b, stored), doctest::Contains("is quantised"));
  CHECK_THROWS_WITH(tfl::hard_swish(m.b, wide), doctest::Contains("only i8 or ui8"));
  CHECK_THROWS_WITH(tfl::relu(m.b, m.b.argument(wide.type().with(Quantization(0.5, 1)))),
                    doctest::Contains("needs the zero point 0"));
  CHECK_THROWS_WITH(tfl::less(m.b, wide, m.b.argument(wide.type().with(Quantization(0.25, 0)))),
                    doctest::Contains("quantised differently"));
  CHECK_THROWS_WITH(tfl::maximum(m.b, stored, m.b.argument(int8(0.5, 1))),
                    doctest::Contains("quantised differently"));
  CHECK_THROWS_WITH(
      tfl::fully_connected(m.b, m.x, Tensor::splat(int8(0.5, 0, {1, 4}), 1), Tensor::of<float>({1}, {0})),
      doctest::Contains("hybrid"));
  CHECK_THROWS_WITH(tfl::strided_slice(m.b, stored, Ints{2}, Ints{3}, Ints{1}, attr<"begin_mask"> = 1,
                                       attr<"shrink_axis_mask"> = 1),
                    doctest::Contains("must begin at 0"));
}

TEST_CASE("each channel is dequantised with its own scale and zero point") {
  const Quantization by_row({0.5, 4}, {1, -2}, 0);
  Model m(Type(DType::i8, {2, 2}).with(by_row));
  CHECK(m.run(tfl::dequantize(m.b, m.x), Tensor::of<std::int8_t>({2, 2}, {3, -5, 3, -5}).with(by_row)) ==
        std::vector<double>{1, -3, 20, -12});
}

TEST_CASE("a factor whose 31 bits round up to a power of two is that power") {
  // The scales make (1 - 2^-23) * (1 + 2^-23) = 1 - 2^-46.
  Model m(int8(1 - 0x1p-23, 0, {1, 1, 3, 1}));
  const Value y =
      tfl::conv_2d(m.b, m.x, Tensor::splat(int8(1 + 0x1p-23, 0, {1, 1, 1, 1}), 1),
                   Tensor::of<std::int32_t>({1}, {0}), attr<"padding"> = "VALID", stored_as(int8(1, 0)));
  CHECK(m.run(y, Tensor::of<std::int8_t>({1, 1, 3, 1}, {-128, 1, 127}).with(m.x.type().quantization())) ==
        std::vector<double>{-128, 1, 127});
}

TEST_CASE("scales and zero points that TFLite cannot compute with neither run nor lower") {
  Model m(int8(1, 0, {1, 1, 1, 1}));
  const auto convolved = [&](const Type& weights, const Type& result) {
    return tfl::conv_2d(m.b, m.x, Tensor::splat(weights.with(m.x.shape()), 1),
                        Tensor::of<std::int32_t>({1}, {0}), attr<"padding"> = "VALID", stored_as(result));
  };
  SUBCASE("weights with a zero point") {
    m.refuses(convolved(int8(1, 3), int8(1, 0)), "zero point other than 0", "must be 0");
  }
  SUBCASE("another result of softmax") {
    m.refuses(tfl::softmax(m.b, m.x, stored_as(int8(0.5, 0))), "scale 1/256", "scale 1/256");
  }
  SUBCASE("a tiny beta") {
    m.refuses(tfl::softmax(m.b, m.x, attr<"beta"> = 0x1p-30, stored_as(int8(0x1p-8, -128))), "beta times",
              "beta times");
  }
  SUBCASE("a hard swish with a far finer result") {
    m.refuses(tfl::hard_swish(m.b, m.x, stored_as(int8(0x1p-8, 0))), "128 times", "128 times");
  }
  SUBCASE("a scale without a reciprocal") {
    m.refuses(tfl::logistic(m.b, m.x, stored_as(int8(0x1p-140, 0))), "out of float's range", "no reciprocal");
  }
}

TEST_CASE("a dead 16x8 layer saturates") {
  // Products are in steps of 2^-20, and the result in steps of 2^-33 or 2^-40.
  for (const int exponent : {33, 40}) {
    const Type input = Type(DType::i16, {5, 1}).with(Quantization(0x1p-10, 0));
    Model m(input);
    const Value y = tfl::fully_connected(m.b, m.x, Tensor::splat(int8(0x1p-10, 0, {1, 1}), 1),
                                         Tensor::of<std::int64_t>({1}, {1}),
                                         attr<"quantization"> = Quantization(std::ldexp(1, -exponent), 0));
    const double step = exponent == 33 ? 8192 : 32767;
    CHECK(m.run(y, Tensor::of<std::int16_t>({5, 1}, {-32768, -1, 0, 4, 32767}).with(input.quantization())) ==
          std::vector<double>{-32768, 0, step, 32767, 32767});
  }
}

TEST_CASE("an int8 layer whose sum is past 32 bits says that it wrapped") {
  Model m(int8(1, 0, {1, 1, 1, 1}));
  m.b.set_results(
      {tfl::conv_2d(m.b, m.x, Tensor::splat(m.x.type(), 1), Tensor::of<std::int32_t>({1}, {INT32_MAX}),
                    attr<"padding"> = "VALID", stored_as(int8(0x1p30, 0)))});
  Interpreter interpreter(shipped::kernels());
  CHECK(interpreter.run(m.graph, {Tensor::splat(m.x.type(), 0)}).front().ints() == Ints{2});
  CHECK(!interpreter.wrapped);
  CHECK(interpreter.run(m.graph, {Tensor::splat(m.x.type(), 1)}).front().ints() == Ints{-2});
  CHECK(interpreter.wrapped);
}

TEST_CASE("scales along the wrong axis, and options without a lowering, are declined") {
  using doctest::Contains;
  Model m(int8(1, 0, {1, 2}));
  const Quantization by_column({1, 2}, {0, 0}, 1);
  const Tensor weights = Tensor::splat(int8(1, 0, {2, 2}), 1);
  const Tensor bias = Tensor::of<std::int32_t>({2}, {0, 0});
  CHECK_THROWS_WITH(tfl::fully_connected(m.b, m.x, weights.with(by_column), bias),
                    Contains("only the output channels"));
  CHECK_THROWS_WITH(tfl::fully_connected(m.b, m.x, weights, bias, attr<"quantization"> = by_column),
                    Contains("a scale for each channel"));
  CHECK_THROWS_WITH(
      tfl::fully_connected(m.b, m.x, weights, bias, attr<"weights_format"> = "SHUFFLED4x16INT8"),
      Contains("weights format"));
  CHECK_THROWS_WITH(tfl::concatenation(m.b, Values{m.x, m.x}, attr<"axis"> = 0, fused = "RELU"),
                    Contains("with an activation"));
  CHECK_THROWS_WITH(tfl::strided_slice(m.b, m.x, Ints{0}, Ints{1}, Ints{1}, attr<"offset"> = true),
                    Contains("'offset'"));
}

TEST_CASE("an SVDF with a state of bytes saturates that around its zero point") {
  Model m(int8(1, 0, {1, 1}));
  const auto weights = [](const std::vector<std::int8_t>& row) {
    return Tensor::of<std::int8_t>({1, std::ssize(row)}, row).with(Quantization(1, 0));
  };
  const Tensor state = Tensor::of<std::int8_t>({1, 2}, {0, 103}).with(Quantization(2, 100));
  const Value y = tfl::svdf(m.b, m.x, weights({10}), weights({5, 2}), Tensor::of<std::int32_t>({1}, {1}),
                            state, attr<"rank"> = 1, stored_as(int8(2, -7)))
                      .result(0);
  // The product is 50 steps of the state, where only 27 fit. The one before it was 3.
  CHECK(m.run(y, Tensor::splat(m.x.type(), 10)) == std::vector<double>{(5 * 3) + (2 * 27) + 1 - 7});
}

TEST_CASE("an LSTM that TFLite does not define, or that is too long, is refused") {
  const auto refusal = [](const Type& input, double cell_scale, std::size_t intermediates,
                          const char* activation) {
    Model m(input);
    const auto tensor = [&](DType stored, const Shape& shape, double scale = 0.01) {
      const Type type =
          input.is_quantized() ? Type(stored, shape).with(Quantization(scale, 0)) : Type(DType::f32, shape);
      return m.b.constant(Tensor::splat(type, 1));
    };
    Values operands(24 + intermediates, tensor(DType::i8, {0}));
    operands[0] = m.x;
    std::fill_n(&operands[1], 8, tensor(DType::i8, {1, 1}));
    std::fill_n(&operands[12], 4, tensor(DType::i32, {1}));
    operands[18] = tensor(DType::i8, {1, 1});
    operands[19] = tensor(DType::i16, {1, 1}, cell_scale);
    try {
      const Attributes attributes{{"fused_activation_function", activation},
                                  {"quantization", input.quantization()}};
      m.b.set_results({m.b.create(tfl::unidirectional_sequence_lstm, operands, attributes).result(0)});
      lower_to_tosa(m.graph, shipped::rules(), shipped::kernels());
    } catch (const Error& error) {
      return doctest::String(error.what());
    }
    return doctest::String("accepted");
  };
  const Type bytes = int8(0.1, 0, {1, 2, 1});
  CHECK(refusal(bytes, 0x1p-11, 5, "TANH") == "accepted");
  CHECK(refusal(bytes, 0.0003, 5, "TANH") == doctest::Contains("must be a power of two from 2^-15 to 2^-9"));
  CHECK(refusal(bytes, 0x1p-8, 5, "TANH") == doctest::Contains("must be a power of two from 2^-15 to 2^-9"));
  CHECK(refusal(bytes, 0x1p-11, 12, "TANH") == doctest::Contains("(8x8->16) is supported, but this has 12"));
  CHECK(refusal(Type(DType::f32, {1, 2, 1}), 1, 0, "NONE") == doctest::Contains("needs an activation"));
  CHECK(refusal(Type(DType::f32, {1, 1 << 30, 1}), 1, 0, "TANH") == doctest::Contains("range_length"));
}
