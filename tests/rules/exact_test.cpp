// `if_exact`, and the shipped rules that shorten integer graphs.
#include "graft/rule_files.hpp"
#include "graft/verify/check.hpp"
#include "support/lowering.hpp"
#include "support/quantized.hpp"

using namespace graft;
using namespace graft::vars;
using namespace lowering_test;
using namespace quantized_test;
using doctest::Contains;

namespace {

constexpr auto drop_maximum = rule<"drop-maximum">(tf::Maximum(x, constant(c)) >> x).if_exact();
constexpr auto sum_as_or = rule<"sum-as-or">(tosa::add(x, y) >> tosa::bitwise_or(x, y)).if_exact();

std::size_t firings(const RuleSet& rules, const Graph& source, const Kernels* kernels = &shipped::kernels()) {
  Graph graph = source.clone();
  const RuleCounts counts = rewrite(graph, rules, {.kernels = kernels});
  return counts.empty() ? 0 : counts.begin()->second;
}

Graph maximum_with(DType dtype, const Ints& numbers) {
  const Tensor bound = Tensor::of<std::int64_t>({std::ssize(numbers)}, numbers).cast(dtype);
  return function_of({Type(dtype, {2, 3})},
                     [&](Builder& b, const Values& in) { return tf::Maximum(b, in[0], bound); });
}

Graph masked_sum(int left, int right) {
  const Type bytes(DType::i8, {4});
  return function_of({bytes, bytes}, [&](Builder& b, const Values& in) {
    return tosa::add(b, tosa::bitwise_and(b, in[0], left), tosa::bitwise_and(b, in[1], right));
  });
}

doctest::String lowered(const Graph& source) {
  return verified(lowering_for(targets::tosa_1_0()), source).ops;
}

}  // namespace

TEST_CASE("a rule with if_exact applies only where every input and every element of a constant agree") {
  const RuleSet rules = rule_set(drop_maximum);
  CHECK(firings(rules, maximum_with(DType::i8, {-128})) == 1);
  CHECK(firings(rules, maximum_with(DType::i8, {-127})) == 0);
  CHECK(firings(rules, maximum_with(DType::i8, {-128, -128, -127})) == 0);
  CHECK(firings(rules, maximum_with(DType::i16, {-32768})) == 1);
  CHECK(firings(rules, maximum_with(DType::i16, {-32767})) == 0);
  CHECK(firings(rules, maximum_with(DType::u8, {0, 0, 0})) == 1);
}

TEST_CASE("what cannot be tried in full is not exact") {
  CHECK(firings(rule_set(drop_maximum), maximum_with(DType::i32, {INT32_MIN})) == 0);
  CHECK(firings(rule_set(drop_maximum), maximum_with(DType::i8, {-128}), nullptr) == 0);

  // The two sides agree on a row of equal elements, but do not work element by element.
  static constexpr auto drop_reverse = rule<"drop-reverse">(tosa::reverse(x) >> x).if_exact();
  const Graph reversed = function_of({Type(DType::i8, {4})}, [](Builder& b, const Values& in) {
    return tosa::reverse(b, in[0], attr<"axis"> = 0);
  });
  CHECK(firings(rule_set(drop_reverse), reversed) == 0);
}

TEST_CASE("the inputs are the values that the right side uses") {
  CHECK(firings(rule_set(sum_as_or), masked_sum(0x0F, 0x70)) == 0);

  const RuleSet deeper = parse_rules(R"(
    rule<"masked-sum">(tosa::add(tosa::bitwise_and(x, constant(c)), tosa::bitwise_and(y, constant(d)))
        >> tosa::bitwise_or(tosa::bitwise_and(x, c), tosa::bitwise_and(y, d))).if_exact();)",
                                     rules::lexicon());
  CHECK(firings(deeper, masked_sum(0x0F, 0x70)) == 1);
  CHECK(firings(deeper, masked_sum(0x1F, 0x70)) == 0);
  CHECK(to_source(*deeper.begin()).ends_with(".if_exact()"));
}

TEST_CASE("a rule that keeps firing is still tried at each match") {
  const Graph long_chain = function_of({Type(DType::i8, {3})}, [](Builder& b, const Values& in) {
    Value last = in[0];
    for (int k = 0; k < 60; ++k) {
      last = tf::Neg(b, tf::Maximum(b, last, k % 20 == 0 ? -100 : -128));
    }
    return last;
  });
  CHECK(firings(rule_set(drop_maximum), long_chain) == 57);
}

TEST_CASE("a sum of bytes takes one rescale for each term") {
  CHECK(lowered(sum_of_scales(0.03, 0.05)) == "tosa.rescale tosa.rescale tosa.add tosa.rescale");
}

TEST_CASE("a chain on one tensor of bytes becomes one table") {
  const auto swish = [](Builder& b, Value v) {
    const Value gate = tfl::logistic(b, v, attr<"quantization"> = Quantization(1.0 / 256, -128));
    return tfl::mul(b, v, gate, attr<"quantization"> = Quantization(0.03125, -100));
  };
  const Type input = levels({256}, 0.0625, 3);
  CHECK(lowered(function_of({input}, [&](Builder& b, const Values& in) { return swish(b, in[0]); })) ==
        "tosa.table");
  CHECK(lowered(function_of({input}, [&](Builder& b, const Values& in) {
          return swish(b, swish(b, in[0]));
        })) == "tosa.table");
}

TEST_CASE("padding goes into a convolution, unless it is not the zero point") {
  const auto padded_with = [](int level) {
    return function_of({levels({1, 6, 6, 2}, 0.0625, 3)}, [&](Builder& b, const Values& in) {
      const Value padded = tfl::padv2(b, in[0], Tensor::of<std::int32_t>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0}),
                                      Tensor::splat(in[0].type().with(Shape{}), level));
      return convolved(b, padded, weights({4, 3, 3, 2}), 2);
    });
  };
  CHECK(lowered(padded_with(3)) == "tosa.conv2d tosa.rescale");
  CHECK(lowered(padded_with(4)) == Contains("tosa.pad"));
}

TEST_CASE("channels that no layer reads are not computed") {
  const Graph source = function_of({levels({1, 4, 4, 2}, 0.0625, 3)}, [](Builder& b, const Values& in) {
    const Tensor sparse =
        Tensor::of<std::int8_t>({2, 1, 1, 4}, {0, 5, 0, -7, 0, 0, 0, 9}).with(Quantization(0.0625, 0));
    return convolved(b, convolved(b, in[0], weights({4, 3, 3, 2})), sparse);
  });
  Ints channels;
  walk(verified(lowering_for(targets::tosa_1_0()), source).graph, [&](Op op) {
    if (op.is(tosa::conv2d)) {
      channels.push_back(op.result().dim(3));
    }
  });
  CHECK(channels == Ints{2, 2});
}

TEST_CASE("a softmax of two has TFLite's bits for every difference") {
  Ints pairs;
  for (int level = -128; level < 128; ++level) {
    pairs.insert(pairs.end(), {level, -128, 127, level});
  }
  for (const double scale : {0.001953125, 0.0625, 0.5}) {
    const Graph source = function_of({levels({512, 2}, scale, 7)}, [](Builder& b, const Values& in) {
      return tfl::softmax(b, in[0], attr<"beta"> = 1.0, attr<"quantization"> = Quantization(1.0 / 256, -128));
    });
    const Outcome out = run(lowering_for(targets::tosa_1_0()), source);
    CHECK(out.counts.contains("int8-softmax-of-two"));
    const Tensor input =
        Tensor::of<std::int64_t>({512, 2}, pairs).cast(DType::i8).with(Quantization(scale, 7));
    CHECK(verify(source, out.graph, shipped::kernels(), {input}).agrees());
  }
}
