// What each target takes, its workarounds, and targets that a host makes of them.
#include "graft/io/tosa.hpp"
#include "support/lowering.hpp"

using namespace graft;
using namespace graft::vars;
using namespace lowering_test;
using doctest::Contains;

namespace {

constexpr auto clamp_as_min_max = rule<"clamp-as-min-max">(
    tosa::clamp(x, attr<"min_val"> = c, attr<"max_val"> = d, attr<"nan_mode"> = "PROPAGATE") >>
    tosa::minimum(tosa::maximum(x, c), d));

constexpr auto own_tanh = declare<"npu.tanh">(operands<"x">, [](const Signature& op) { return op.type(0); });

Target npu() { return targets::tosa_1_0().named("npu"); }

template <std::invocable<Builder&, Value> Body>
Graph function_of(const Type& type, const Body& body) {
  Graph graph;
  Builder b(graph);
  b.set_results({body(b, b.argument(type))});
  return graph;
}

doctest::String ops_for(const Target& target, const Graph& source) {
  return verified(lowering_for(target), source).ops;
}
doctest::String refusal_of(const Target& target, const Graph& source) {
  return run(lowering_for(target), source).refusal;
}

const Type image(DType::f32, {1, 2, 2, 3});

}  // namespace

TEST_CASE("a target is parsed from its name and its adjustments") {
  const Target target = targets::parse("tosa-1.0-no-pro-fp+variable-no-int16+int16-no-controlflow");
  CHECK(
      (target.has("pro-int") && target.has("variable") && target.has("int16") && target.has("doubleround")));
  CHECK(!(target.has("pro-fp") || target.has("controlflow") || target.has("bf16")));
  CHECK(targets::parse("iree+fft").needs_generic_form());
  CHECK(!targets::parse("portable").needs_generic_form());
  CHECK_THROWS_WITH(targets::parse("protable"), Contains("did you mean 'portable'?"));
  CHECK_THROWS_WITH(targets::parse("iree+int61"), Contains("TOSA 1.0 has no profile or extension 'int61'"));
  CHECK_THROWS_WITH(targets::parse("iree+"), Contains("no profile or extension ''"));
}

TEST_CASE("only the target that needs a workaround gets it") {
  const Graph padded = function_of(image, [](Builder& b, Value v) {
    return tf::Pad(b, v, Tensor::of<std::int32_t>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0}));
  });
  CHECK(ops_for(targets::tosa_1_0(), padded) == "tosa.pad");
  CHECK(ops_for(targets::portable(), padded) == "tosa.depthwise_conv2d");

  const Graph zeroed = function_of(image, [](Builder& b, Value v) { return tf::Mul(b, v, 0.0); });
  CHECK(ops_for(targets::tosa_1_0(), zeroed) == "tosa.mul");
  CHECK(ops_for(targets::portable(), zeroed) == "tosa.sub");
  CHECK(ops_for(targets::iree(), zeroed) == "tosa.sub");
  CHECK(ops_for(targets::iree(), padded) == "tosa.pad");

  const Graph resized = function_of(Type(DType::i8, {1, 2, 2, 1}), [](Builder& b, Value v) {
    return tosa::resize(b, v, Ints{4, 2, 4, 2}, Ints{-1, -1}, Ints{1, 1}, attr<"mode"> = "BILINEAR");
  });
  CHECK(ops_for(targets::tosa_1_0(), resized) == "tosa.resize");
  CHECK(ops_for(targets::portable(), resized) == "tosa.slice tosa.concat tosa.slice tosa.concat tosa.resize");

  const Graph column = function_of(Type(DType::f32, {4, 3}), [](Builder& b, Value v) {
    return tosa::reverse(b, tosa::slice(b, v, Ints{0, 1}, Ints{4, 1}), attr<"axis"> = 0);
  });
  CHECK(ops_for(targets::portable(), column) == "tosa.slice tosa.reverse");
  CHECK(ops_for(targets::iree(), column) ==
        "tosa.slice tosa.reshape tosa.slice tosa.slice tosa.concat tosa.reshape tosa.reverse");
}

TEST_CASE("an op that the target lacks gives way to its fallback, after the optimiser has had it") {
  const Target target = npu().without(tosa::clamp).with_rules(clamp_as_min_max);
  for (const char* relu6 : {"tf.Relu6", "tfl.relu6"}) {
    const Outcome out = verified(lowering_for(target), chain({"tf.Relu", relu6}));
    CHECK(out.ops == "tosa.maximum tosa.minimum");
    CHECK(out.warnings == "");
  }
  CHECK(ops_for(target.with(tosa::clamp), chain({"tf.Tanh"})) == "tosa.tanh");
}

TEST_CASE("a fallback may be written in TensorFlow's ops") {
  constexpr auto fallback =
      rule<"by-tanh">(tosa::sigmoid(x) >> tf::Mul(tf::AddV2(tf::Tanh(tf::Mul(x, 0.5)), 1), 0.5));
  CHECK(ops_for(npu().without(tosa::sigmoid).with_rules(fallback), chain({"tfl.logistic"})) ==
        "tosa.mul tosa.tanh tosa.add tosa.mul");
}

TEST_CASE("no optimisation makes what the target lacks") {
  const Graph bounded = function_of(image, [](Builder& b, Value v) { return tf::Maximum(b, v, 0.5); });
  CHECK(ops_for(npu(), bounded) == "tosa.clamp");
  CHECK(ops_for(npu().without(tosa::clamp), bounded) == "tosa.maximum");
  CHECK(ops_for(npu().without(tosa::clamp, DType::f32), bounded) == "tosa.maximum");
  CHECK(ops_for(npu().without(tosa::clamp, DType::f16), bounded) == "tosa.clamp");

  const Graph product = function_of(Type(DType::f32, {2, 2}), [](Builder& b, Value v) {
    return tf::MatMul(b, v, Tensor::of<float>({2, 3}, {1, 2, 3, 4, 5, 6}));
  });
  const auto no_convolution = [](Op op) {
    return op.is(tosa::conv2d) ? std::optional<std::string>("no") : std::nullopt;
  };
  CHECK(ops_for(npu().limited(no_convolution), product) == "tosa.reshape tosa.matmul tosa.reshape");
  // The weights are transposed by folding, and not by the target.
  CHECK(ops_for(npu().without(tosa::transpose), product) == "tosa.reshape tosa.conv2d tosa.reshape");
}

TEST_CASE("what a target lacks is refused by node, with what is missing") {
  CHECK(refusal_of(npu().without(tosa::clamp), chain({"tf.Tanh", "tf.Relu"})) ==
        "1 node cannot be lowered:\n  m:3:6 (tf.Relu): target 'npu' has no tosa.clamp");
  CHECK(refusal_of(npu().without(DType::f16), chain({"tf.Abs"}, "tensor<2xf16>")) ==
        Contains("m:2:6 (tf.Abs): target 'npu' has no f16"));
  CHECK(refusal_of(npu().without("pro-fp"), chain({"tf.Abs"})) ==
        Contains("m:2:6 (tf.Abs): target 'npu' has no profile pro-fp, which tosa.abs needs here"));
  CHECK(refusal_of(npu().without("pro-fp"), chain({"tf.Abs"}, "tensor<2xi32>")) == "");
  const Graph doubled =
      function_of(Type(DType::i32, {4}), [](Builder& b, Value v) { return tf::AddV2(b, v, v); });
  CHECK(refusal_of(npu().without("pro-int"), doubled) == "");
  CHECK(refusal_of(npu().without("pro-int").without("pro-fp"), doubled) == Contains("has no profile at all"));
  CHECK(refusal_of(npu().at({.rank = 1}), chain({"tf.Abs"})) == Contains("is past TOSA's limit of rank 1"));

  const Graph clamped = function_of(Type(DType::i16, {4}), [](Builder& b, Value v) {
    return tosa::clamp(b, v, attr<"min_val"> = 0.0, attr<"max_val"> = 3.0);
  });
  CHECK(refusal_of(npu(), clamped) == "");
  CHECK(refusal_of(npu().without("int16"), clamped) == Contains("has no extension int16"));
}

TEST_CASE("an op that the target keeps stays, and is written as tosa.custom") {
  const Kernels kernels = shipped::kernels() + Kernels{{own_tanh, shipped::kernels().find(tf::Tanh)->one}};
  const Target target = npu().with(own_tanh).with_rules(rule<"tanh">(tf::Tanh(x) >> own_tanh(x)));
  const Graph source = chain({"tfl.tanh", "tf.Exp"});
  const Outcome out = verified(lowering_for(target), source, kernels);
  CHECK(out.ops == "npu.tanh tosa.exp");
  CHECK(out.warnings == "");
  CHECK(doctest::String(to_mlir(out.graph).c_str()) == Contains("tosa.custom"));

  const Graph again = parse_tosa(to_tosa(out.graph), "m", tosa::dialect() + Dialect(own_tanh));
  CHECK(verify(source, again, kernels, draw_inputs(source, 0)).agrees());

  CHECK(ops_for(npu().with(tf::Softmax), chain({"tfl.softmax {beta = 1.0 : f32}"})) == "tf.Softmax");
  CHECK(refusal_of(npu().with_rules(target.rules()), source) == Contains("'npu.tanh' is not a TOSA op"));
  CHECK_THROWS_WITH((void)npu().with(tf::IfRegion), Contains("a target cannot keep tf.IfRegion"));
}

TEST_CASE("a Fourier transform is TOSA's only where the target has one of that length") {
  const auto fft_for = [](const char* target, std::int64_t length) {
    return ops_for(targets::parse(target), chain({"tf.FFT"}, str("tensor<2x", length, "xcomplex<f32>>")));
  };
  CHECK(fft_for("portable", 8) == Contains("tosa.fft2d"));
  CHECK(fft_for("portable", 16384) == Contains("tosa.fft2d"));
  CHECK(fft_for("portable", 6) != Contains("tosa.fft2d"));
  CHECK(fft_for("portable-no-fft", 8) != Contains("tosa.fft2d"));

  const auto refusal = [](const char* target, int length) {
    const std::string half = str("tensor<1x1x", (length / 2) + 1, "xf32>");
    const std::string whole = str("tensor<1x1x", length, "xf32>");
    const Graph graph =
        parse(str("func.func @main(%x: ", whole, ") -> ", half, " {\n%0:2 = tosa.rfft2d %x : (", whole,
                  ") -> (", half, ", ", half, ")\nreturn %0#1 : ", half, "\n}"));
    return refusal_of(targets::parse(target), graph);
  };
  CHECK(refusal("portable", 8192) == "");
  CHECK(refusal("portable", 6) == Contains("powers of two, not 6"));
  CHECK(refusal("portable", 16384) == Contains("past TOSA's limit of 8192"));
  CHECK(refusal("iree", 8) == Contains("has no extension fft"));
  CHECK(refusal_of(targets::portable(), chain({"tf.FFT"}, "tensor<65537xcomplex<f32>>")) ==
        Contains("table_elements"));
}

TEST_CASE("another op on complex numbers is refused alone, and by name") {
  const Graph graph = chain({"tf.Neg", "tf.Tanh", "tf.Conj"}, "tensor<3xcomplex<f32>>");
  const Outcome outcome = run(lowering_for(targets::portable()), graph);
  CHECK(outcome.refusal == Contains("1 node cannot be lowered"));
  CHECK(outcome.refusal == Contains("(tf.Tanh)"));
}

TEST_CASE("text opens that took the result of a transform for floats") {
  const Graph graph = parse(R"(func.func @main(%x: tensor<8xf32>, %n: tensor<1xi32>) -> tensor<*xf32> {
    %0 = "tf.RFFT"(%x, %n) {Tcomplex = complex<f32>, Treal = f32} : (tensor<8xf32>, tensor<1xi32>) -> tensor<*xf32>
    %1 = "tf.ComplexAbs"(%0) {T = complex<f32>, Tout = f32} : (tensor<*xf32>) -> tensor<*xf32>
    return %1 : tensor<*xf32>
  })");
  CHECK(!graph.main().results()[0].op().spec().is_declared());
}
