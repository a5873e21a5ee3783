// The whole way from TensorFlow to TOSA: random graphs, refusals, warnings, and optimisations that must not
// happen.
#include <doctest/doctest.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "graft/ir/dump.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/verify/check/tolerance.hpp"
#include "graft/verify/verify.hpp"
#include "rules/random_graph.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;

namespace {

struct Lowered {
  Graph graph;
  RuleCounts counts{};
  std::vector<std::string> warnings{};
  std::string refusal{};

  [[nodiscard]] std::size_t count(const OpSpec& spec) const {
    std::size_t found = 0;
    walk(graph, [&](Op op) { found += op.is(spec) ? 1U : 0U; });
    return found;
  }
};

Lowered lower(const Graph& source, Assumption granted = Assumption::none) {
  Lowered out{source.clone()};
  const auto warn = [&](const std::string& warning) { out.warnings.push_back(warning); };
  try {
    out.counts =
        lower_to_tosa(out.graph, shipped::rules(), shipped::kernels(), {.granted = granted, .warn = warn})
            .counts;
  } catch (const Error& error) {
    out.refusal = error.what();
    CHECK_MESSAGE(error.kind() == Error::Kind::unsupported, out.refusal, "\n", dump(source.main()));
  }
  return out;
}

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

/// A graph under construction, with data for its inputs.
struct Model {
  Graph graph;
  Builder b{graph};
  Tensors inputs;
  detail::ElementSource elements{1, detail::Flavour::plain};

  Value input(const Tensor& data) {
    inputs.push_back(data);
    return b.argument(data.type(), str("in", inputs.size()));
  }
  Value input(Shape shape, DType dtype = DType::f32) {
    return input(elements.draw(Type(dtype, std::move(shape)), {}));
  }
  Value weights(Shape shape, DType dtype = DType::f32) {
    return b.constant(elements.draw(Type(dtype, std::move(shape)), {}));
  }
  Builder& at(std::string_view node) {
    b.locate({.node = node, .op = {}});
    return b;
  }
  Value cast(Value x, DType to) { return tf::Cast(b, x, attr<"DstT"> = to); }
  Value conv(Value x, Value w) {
    return tf::Conv2D(b, x, w, attr<"strides"> = Ints{1, 1, 1, 1}, attr<"padding"> = "VALID");
  }

  std::string refusal(const Values& results) {
    b.set_results(results);
    return lower(graph).refusal;
  }

  /// The lowering, which must exist and give the same results.
  Lowered verified(const Values& results, Assumption granted = Assumption::none) {
    b.set_results(results);
    Lowered lowered = lower(graph, granted);
    REQUIRE(lowered.refusal == "");
    const Verification verification = verify(graph, lowered.graph, shipped::kernels(), inputs);
    CHECK_MESSAGE(verification.agrees(), to_string(verification));
    return lowered;
  }
};

/// Where the lowered graph differs by more than rounding explains. Empty if nowhere.
std::string difference(const support::RandomGraph& source, const Graph& lowered) {
  // As for the lowerings of Erfc and LogSoftmax, which these graphs have.
  detail::Conditions conditions{{.exact_if = Assumption::unit_scale}};
  Interpreter interpreter(shipped::kernels());
  interpreter.on_result = [&](Value value, const Tensor& tensor) { conditions.note(value, tensor); };
  const Tensors expected = interpreter.run(source.graph, source.inputs);
  const Tensors actual = run(lowered, shipped::kernels(), source.inputs);
  detail::Tolerance tolerance(source.graph, source.inputs, shipped::kernels(), conditions);
  for (std::size_t k = 0; k < expected.size(); ++k) {
    const Comparison comparison = compare(expected[k], actual.at(k), 0);
    bool is_rounding = dtypes::floats.contains(expected[k].dtype()) && expected[k].type() == actual[k].type();
    for (std::int64_t at = 0; is_rounding && at < expected[k].size(); ++at) {
      is_rounding = tolerance.allows(expected[k].at<double>(at), actual[k].at<double>(at), k, at);
    }
    if (!comparison.agrees() && !is_rounding) {
      return str("result ", k, ": ", comparison.difference);
    }
  }
  return {};
}

/// Whether each node is refused for a limit that the documentation states.
bool is_stated(const std::string& refusal) {
  std::istringstream lines(refusal.substr(refusal.find('\n') + 1));
  bool stated = true;
  for (std::string line; std::getline(lines, line);) {
    stated = stated && (has(line, "f64") || has(line, "does not fit in i32") || has(line, "never_repeats"));
  }
  return stated;
}

}  // namespace

TEST_CASE("random graphs lower to legal TOSA with the same results") {
  // For a longer run, set GRAFT_RANDOM_GRAPHS.
  const char* asked = std::getenv("GRAFT_RANDOM_GRAPHS");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t graphs = asked != nullptr ? std::stoull(asked) : 400;
  const Dialect dialect = tf::dialect();
  std::vector<const OpSpec*> ops = dialect.ops();
  std::erase_if(ops,
                [](const OpSpec* op) { return op->regions != 0 || shipped::kernels().find(*op) == nullptr; });
  std::uint64_t compared = 0;
  for (std::uint64_t seed = 0; seed < graphs; ++seed) {
    const support::RandomGraph source(seed, ops, shipped::kernels());
    INFO("seed ", seed, "\n", dump(source.graph.main()));
    const Lowered lowered = lower(source.graph);
    if (!lowered.refusal.empty()) {
      CHECK_MESSAGE(is_stated(lowered.refusal), lowered.refusal);
      continue;
    }
    std::string found;
    CHECK_NOTHROW(found = difference(source, lowered.graph));
    CHECK(found == "");
    compared += source.graph.main().results().empty() ? 0U : 1U;
  }
  CHECK(compared >= graphs * 3 / 4);
}

TEST_CASE_FIXTURE(Model, "all that cannot be lowered is listed at once, with node, op and reason") {
  const Value x = input({2, 2});
  const Value order = input({2}, DType::i32);
  const Value turned = tf::Transpose(at("turn"), x, order);
  const Value wide = tf::Cast(at("widen"), x, attr<"DstT"> = DType::f64);
  const Types text{Type(DType::opaque, {2, 2})};
  const Value spelled = at("spell").create_opaque("tf.AsString", {&x, 1}, text).result();
  const std::string listed = refusal({turned, wide, spelled, tf::Relu(at("fine"), x)});
  CAPTURE(listed);
  for (const char* part : {"3 nodes", "'turn'", "Transpose", "must be a constant", "'widen'", "Cast",
                           "TOSA has no f64", "'spell'", "AsString", "does not know this op"}) {
    CHECK_MESSAGE(has(listed, part), std::string(part));
  }
  CHECK(!has(listed, "'fine'"));
}

TEST_CASE_FIXTURE(Model, "an op that keeps i64 from narrowing is listed alone") {
  const Value x = input({2, 2});
  const Value order = input({2}, DType::i64);
  const std::string listed = refusal({tf::Transpose(at("turn"), x, order), tf::ArgMax(at("fine"), x, 0)});
  CAPTURE(listed);
  CHECK(has(listed, "1 node cannot"));
  CHECK(has(listed, "'turn'"));
}

TEST_CASE_FIXTURE(Model, "inputs and results that TOSA cannot hold are refused") {
  SUBCASE("an empty input") { CHECK(has(refusal({tf::Sum(b, input({0, 3}), 0)}), "no empty tensors")); }
  SUBCASE("an empty result") {
    CHECK(has(refusal({tf::Slice(b, input({3}), Ints{1}, Ints{0})}), "no empty tensors"));
  }
  SUBCASE("a result of rank 7") {
    CHECK(has(refusal({tf::Reshape(b, input({128}), Ints(7, 2))}), "limit of rank 6"));
  }
}

TEST_CASE_FIXTURE(Model, "narrowing warns once for each type, and only where a value may change") {
  SUBCASE("inputs and results") {
    const Value x = input({3}, DType::i64);
    const Value y = input({3}, DType::u8);
    const Lowered lowered = verified({tf::Maximum(b, x, 1), tf::Maximum(b, y, 1)});
    REQUIRE(lowered.warnings.size() == 2);
    CHECK(has(lowered.warnings[0], "i64, so these become i32"));
    CHECK(has(lowered.warnings[0], "input 'in1', result"));
    CHECK(has(lowered.warnings[1], "i8 with the same bits: input 'in2', result"));
  }
  SUBCASE("arithmetic on values that were cast up") {
    const Value x = cast(input({3}, DType::i32), DType::i64);
    const Value square = tf::Mul(at("grow"), x, x);
    const Lowered lowered = verified({tf::Cast(at("fine"), square, attr<"DstT"> = DType::f32)});
    REQUIRE(lowered.warnings.size() == 1);
    CHECK(has(lowered.warnings[0], "'grow'"));
    CHECK(!has(lowered.warnings[0], "'fine'"));
  }
  SUBCASE("a cast from floats") {
    const Value whole = tf::Cast(at("grow"), input({3}), attr<"DstT"> = DType::i64);
    CHECK(verified({cast(whole, DType::f32)}).warnings.size() == 1);
  }
  SUBCASE("indices, which always fit") {
    CHECK(verified({cast(tf::ArgMax(b, input({3, 4}), 1), DType::f32)}).warnings.empty());
  }
}

TEST_CASE_FIXTURE(Model, "i64 that cannot be narrowed is refused by node") {
  const Value x = input({3}, DType::i64);
  const Value sum = tf::AddV2(at("far"), x, std::int64_t{1} << 40);
  const std::string listed = refusal({sum, tosa::logical_right_shift(at("shift"), x, 1)});
  CAPTURE(listed);
  CHECK(has(listed, "2 nodes"));
  CHECK(has(listed, "'far'"));
  CHECK(has(listed, "does not fit in i32"));
  CHECK(has(listed, "'shift'"));
}

TEST_CASE_FIXTURE(Model, "an i64 shift past 31 bits survives narrowing") {
  const Value x = input(Tensor::of<std::int64_t>({3}, {-5, 7, INT32_MAX}));
  verified({tosa::arithmetic_right_shift(b, x, input(Tensor::of<std::int64_t>({3}, {40, 63, 32})))});
}

TEST_CASE_FIXTURE(Model, "Relu after an integer SquaredDifference only goes if overflow is ruled out") {
  const auto relu = [&](std::int32_t first) {
    return tf::Relu(b, tf::SquaredDifference(b, input(Tensor::of<std::int32_t>({2}, {first, 3})), 0));
  };
  // 46341 squared wraps to a negative number.
  SUBCASE("by default") { CHECK(verified({relu(46341)}).count(tosa::maximum) == 1); }
  SUBCASE("granted") { CHECK(verified({relu(5)}, Assumption::no_overflow).count(tosa::maximum) == 0); }
}

TEST_CASE_FIXTURE(Model, "a scale folds into a convolution only where that is the same") {
  const Value x = input({1, 3, 3, 3});
  const Value w = weights({1, 1, 3, 3});
  const Value y = conv(x, w);
  SUBCASE("one for each channel") { CHECK(verified({tf::Mul(b, y, weights({3}))}).count(tosa::mul) == 0); }
  SUBCASE("as many, but along the width") {
    CHECK(verified({tf::Mul(b, y, weights({3, 1}))}).count(tosa::mul) == 1);
  }
  SUBCASE("along the last axis, once channels come first") {
    CHECK(verified({tf::Mul(b, tf::Transpose(b, y, Ints{0, 3, 1, 2}), weights({3}))}).count(tosa::mul) == 1);
  }
  SUBCASE("a second user") {
    const Lowered lowered = verified({tf::Mul(b, y, weights({3})), y});
    CHECK(lowered.count(tosa::mul) == 1);
    CHECK(lowered.count(tosa::conv2d) == 1);
  }
  SUBCASE("weights that another convolution shares") {
    CHECK(verified({tf::Mul(b, y, weights({3})), conv(tf::Neg(b, x), w)}).count(tosa::mul) == 0);
  }
  SUBCASE("an activation in between") {
    CHECK(verified({tf::Mul(b, tf::Relu(b, y), weights({3}))}).count(tosa::mul) == 1);
  }
  SUBCASE("an infinite scale") {
    const Value scale = b.constant(Tensor::of<float>({3}, {1, INFINITY, 2}));
    CHECK(verified({tf::Mul(b, y, scale)}).count(tosa::mul) == 1);
  }
  SUBCASE("f16, whose weights could overflow") {
    const Value half = conv(cast(x, DType::f16), weights({1, 1, 3, 3}, DType::f16));
    CHECK(verified({tf::Mul(b, half, weights({3}, DType::f16))}).count(tosa::mul) == 1);
  }
}

TEST_CASE_FIXTURE(Model, "a transpose between two constants too large to fold comes to rest") {
  const auto large = [&](float number) {
    return b.constant(Tensor::splat(Type(DType::f32, {300, 300}), number));
  };
  verified({tf::Maximum(b, tf::Transpose(b, large(NAN), Ints{1, 0}), large(NAN)), input({1})});
}

TEST_CASE_FIXTURE(Model, "graphs past level 8K are brought within it") {
  const Value high = tf::Reshape(b, input({256}), Ints(8, 2));
  const auto flat = [&](Value x) { return tf::Reshape(b, x, Ints{-1}); };
  SUBCASE("a transpose in which no axes stay together") {
    verified({flat(tf::Transpose(b, high, Ints{7, 5, 3, 1, 6, 4, 2, 0}))});
  }
  SUBCASE("an operand that broadcasts along every other axis") {
    verified({flat(tf::Sub(b, high, tf::Reshape(b, input({16}), Ints{2, 1, 2, 1, 2, 1, 2, 1})))});
  }
  SUBCASE("a concat of more than 64 times 64") {
    CHECK(verified({tosa::concat(b, Values(4100, input({2})), attr<"axis"> = 0)}).count(tosa::concat) > 1);
  }
  SUBCASE("a convolution whose window is too wide") {
    CHECK(verified({conv(input({1, 1, 8194, 1}), weights({1, 8193, 1, 1}))})
              .counts.contains("conv2d-as-matmul"));
  }
  SUBCASE("a product over an empty axis, too large to fold") {
    const Value none = tf::Slice(b, input({300, 1}), Ints{0, 0}, Ints{300, 0});
    verified({tf::MatMul(b, none, none, attr<"transpose_b"> = true)});
  }
}

TEST_CASE("a whole quotient survives rounding and casting") {
  Model m;
  const Value a = m.input(Tensor::of<float>({3}, {41, 82, 123}));
  const Value b = m.input(Tensor::of<float>({3}, {41, 41, 41}));
  const Value quotient = tf::RealDiv(m.b, a, b);
  m.b.set_results({m.cast(quotient, DType::i32), tf::Floor(m.b, tf::Mul(m.b, quotient, 255))});
  const Tensors results = run(lower(m.graph).graph, shipped::kernels(), m.inputs);
  CHECK(results[0].ints() == Ints{1, 2, 3});
  CHECK(results[1].ints() == Ints{255, 510, 765});
}

TEST_CASE_FIXTURE(Model, "forms that TOSA cannot express are refused with the reason") {
  std::string listed;
  std::string_view reason;
  SUBCASE("inputs of unknown size") {
    const Value rows = b.argument(Type(DType::f32, {dynamic, 2}), "rows");
    listed = refusal({tf::AddV2(b, rows, b.argument(Type::unranked(DType::f32), "any"))});
    reason = "input 'rows' is tensor<?x2xf32>, and input 'any' is tensor<*xf32>";
  }
  SUBCASE("a negative power of an integer") {
    listed = refusal({tf::Pow(b, input({2}, DType::i32), -1)});
    reason = "negative power -1";
  }
  SUBCASE("a slice whose length is an input") {
    const Value end = input({1}, DType::i32);
    listed = refusal(
        {tf::Sum(b, tf::StridedSlice(b, input({5}), end, end, Tensor::of<std::int32_t>({1}, {1})), 0)});
    reason = "depends on bound 0";
  }
  CHECK_MESSAGE(has(listed, reason), listed);
}
