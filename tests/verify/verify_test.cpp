#include "graft/verify.hpp"

#include <doctest/doctest.h>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;

namespace {

template <Element T = float>
Tensor list(const std::vector<T>& elements) {
  return Tensor::of<T>({std::ssize(elements)}, elements);
}

/// A graph of one argument and one result.
Graph graph_of(const Type& type, const std::function<Value(Builder&, Value)>& body) {
  Graph graph;
  Builder builder(graph);
  builder.set_results({body(builder, builder.argument(type, "x"))}, {"y"});
  return graph;
}

std::pair<double, double> drawn_range(const Graph& graph) {
  const std::vector<double> elements = draw_inputs(graph, 0).front().to_vector<double>();
  const auto [low, high] = std::minmax_element(elements.begin(), elements.end());
  return {*low, *high};
}

Value all_zeros(Builder& b, const Shape& shape, DType dtype = DType::f32) {
  return b.constant(Tensor::splat(Type(dtype, shape), 0));
}

const Type floats(DType::f32, {400});
const Type integers(DType::i32, {400});

Type infer_last(const Signature& op) { return op.type(op.operand_count() - 1); }

constexpr auto look_up = declare<"host.pick">(operands<"table", "indices">, infer_last);
constexpr auto mark = declare<"host.mark">(operands<"indices", "depth">, infer_last);
constexpr auto column =
    declare<"host.column">(operands<"table", "which">, fact::index_into<"which", "table", -1>, infer_last);

}  // namespace

TEST_CASE("plain integers may stand for a quantised result, but those of another scale may not") {
  const Tensor levels = list<std::int8_t>({-3, 7});
  const Tensor expected = levels.with(Quantization(0.5, 1));
  CHECK(compare(expected, levels).agrees());
  CHECK(compare(expected, list<std::int8_t>({-3, 8})).error == 1);
  CHECK(!compare(expected, levels.with(Quantization(0.25, 1))).agrees());
  CHECK(compare(list<std::uint8_t>({253, 7}).with(Quantization(0.5, 1)), levels).agrees());
}

TEST_CASE("a quantised input is drawn from all of its levels") {
  const Type type = Type(DType::i8, {4000}).with(Quantization(0.5, 1));
  CHECK(drawn_range(graph_of(type, [](Builder&, Value x) { return x; })) == std::pair(-128.0, 127.0));
}

TEST_CASE("integers are exact, whatever the tolerance") {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  CHECK(compare(list<std::int64_t>({large}), list<std::int64_t>({large + 1}), 10).error == 1);
  CHECK(!compare(list<std::int64_t>({INT64_MIN}), list<std::int64_t>({INT64_MAX})).agrees());
  CHECK(!compare(list<bool>({true}), list<bool>({false}), 10).agrees());
}

TEST_CASE("types may differ only as lowering changes them") {
  CHECK(compare(list<std::int64_t>({-5}), list<std::int32_t>({-5})).agrees());
  CHECK(!compare(list<std::int64_t>({std::int64_t{1} << 32}), list<std::int32_t>({0})).agrees());
  CHECK(compare(list<std::uint8_t>({200}), list<std::int8_t>({-56})).agrees());
  CHECK(!compare(list<std::int32_t>({1}), list<std::int64_t>({1})).agrees());
  CHECK(!compare(list<double>({1}), list<float>({1})).agrees());
  CHECK(compare(list<float>({1}), list<float>({1}).reshaped({})).difference ==
        "the type is tensor<f32>, expected tensor<1xf32>");
}

TEST_CASE("NaN and infinity must be in place, and the sign of zero is free") {
  const std::vector<float> kinds{0, 1, NAN, INFINITY, -INFINITY};
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    for (std::size_t j = 0; j < kinds.size(); ++j) {
      CHECK(compare(list<float>({kinds[i]}), list<float>({kinds[j]})).agrees() == (i == j));
    }
  }
  CHECK(compare(list<float>({0.0F}), list<float>({-0.0F})).agrees());
  CHECK(!compare(list<float>({INFINITY, 1}), list<float>({INFINITY, 2})).agrees());
}

TEST_CASE("the tolerance follows the tensor's scale, however large or small") {
  for (const float scale : {1e-30F, 1.0F, 1e30F}) {
    CHECK(compare(list<float>({scale, 0}), list<float>({scale * 1.00001F, scale * 1e-5F})).agrees());
    CHECK(!compare(list<float>({scale, 0}), list<float>({scale, scale * 1e-3F})).agrees());
  }
  CHECK(!compare(list<double>({1e300, 1e300}), list<double>({1e300, 1.000001e300})).agrees());
  CHECK(!compare(list<float>({0, 0}), list<float>({0, 1e-20F})).agrees());
}

TEST_CASE("the worst element is reported, even against a splat") {
  const Comparison result =
      compare(Tensor::splat(Type(DType::f32, {2, 2}), 2), Tensor::of<float>({2, 2}, {2, 2.5, 3, 2}));
  CHECK(to_string(result) ==
        "largest error 0.5, tolerance 0.0001: element [1, 0] is 3, expected 2 (2 of 4 differ)");
}

TEST_CASE("inputs follow from the seed alone") {
  Graph graph;
  Builder b(graph);
  b.set_results({b.argument(floats), b.argument(floats)});
  const Tensors first = draw_inputs(graph, 1);
  CHECK(first == draw_inputs(graph, 1));
  CHECK(first != draw_inputs(graph, 2));
  CHECK(first[0] != first[1]);
  CHECK(draw_inputs(graph, 1, {first[1]}) == Tensors{first[1], first[1]});
}

TEST_CASE("indices cover their table and stay inside it, through casts and reshapes") {
  const Graph cast = graph_of(Type(DType::i64, {400}), [](Builder& b, Value x) {
    const Value row = tf::Reshape(b, x, b.constant(list<std::int32_t>({1, 400})));
    const Value narrow = b.create(tf::Cast, Values{row}, {{"DstT", DType::i32}}).result();
    return tosa::gather(b, all_zeros(b, {1, 20, 2}), narrow);
  });
  CHECK(drawn_range(cast) == std::pair{0.0, 19.0});

  const Graph twice = graph_of(Type(DType::i32, {1, 400}), [](Builder& b, Value x) {
    return tosa::add(b, tosa::gather(b, all_zeros(b, {1, 20, 2}), x),
                     tosa::gather(b, all_zeros(b, {1, 3, 2}), x));
  });
  CHECK(drawn_range(twice) == std::pair{0.0, 2.0});
}

TEST_CASE("divisors and roots get positive inputs, and others both signs") {
  const auto divisor = [](Builder& b, Value x) { return tosa::intdiv(b, all_zeros(b, {1}, DType::i32), x); };
  CHECK(drawn_range(graph_of(integers, divisor)).first == 1);
  CHECK(drawn_range(graph_of(floats, [](Builder& b, Value x) { return tf::Rsqrt(b, x); })).first > 0);
  const auto [low, high] = drawn_range(graph_of(floats, [](Builder& b, Value x) { return tf::Relu(b, x); }));
  CHECK(low < -1);
  CHECK(high > 1);
}

TEST_CASE("an input of unknown size is not drawn") {
  CHECK_THROWS_WITH(
      draw_inputs(graph_of(Type(DType::f32, {2, dynamic}), [](Builder&, Value x) { return x; }), 0),
      "cannot draw input 'x', which is tensor<2x?xf32>");
}

TEST_CASE("verification tells a right rewrite from a wrong one, and from one that it cannot judge") {
  const Graph relu = graph_of(floats, [](Builder& b, Value x) { return tf::Relu(b, x); });
  const Graph right =
      graph_of(floats, [](Builder& b, Value x) { return tf::Maximum(b, x, all_zeros(b, {})); });
  const Graph wrong = graph_of(floats, [](Builder&, Value x) { return x; });
  const Kernels& kernels = shipped::tf_kernels();

  const Verification good = verify(relu, right, kernels, draw_inputs(relu, 0));
  CHECK(good.agrees());
  CHECK(good.warnings.empty());
  CHECK(to_string(good) == "output 'y' (tensor<400xf32>) agrees: largest error 0, tolerance 0.0001\n");
  CHECK(verify(relu, wrong, kernels, draw_inputs(relu, 0)).differs());

  const Verification blind = verify(wrong, wrong, kernels, {Tensor::splat(floats, NAN)});
  CHECK(!blind.differs());
  CHECK(!blind.agrees());
  CHECK(blind.warnings.size() == 1);
  CHECK(verify(relu, right, kernels, {Tensor::splat(floats, -1)}).warnings.size() == 1);
}

TEST_CASE("a saturated softmax, which hides errors in its logits, gets a warning") {
  const Graph graph = graph_of(Type(DType::f32, {3}), [](Builder& b, Value x) { return tf::Softmax(b, x); });
  const auto warnings = [&](float logit) {
    return verify(graph, graph, shipped::tf_kernels(), {list<float>({0, logit, 1})}).warnings.size();
  };
  CHECK(warnings(3) == 0);
  CHECK(warnings(50) == 1);
}

TEST_CASE("drawn indices cover the axis that TensorFlow's op picks from, and stay inside it") {
  const auto range = [](const Type& type, const std::function<Value(Builder&, Value, Value)>& pick) {
    return drawn_range(
        graph_of(type, [&](Builder& b, Value x) { return pick(b, all_zeros(b, {20, 5, 30}), x); }));
  };
  CHECK(range(integers, [](Builder& b, Value table, Value x) { return tf::Gather(b, table, x); }) ==
        std::pair(0.0, 19.0));
  CHECK(range(integers, [](Builder& b, Value table, Value x) { return tf::GatherV2(b, table, x, -1); }) ==
        std::pair(0.0, 29.0));
  CHECK(range(Type(DType::i64, {200, 2}), [](Builder& b, Value table, Value x) {
          return tf::GatherNd(b, table, x);
        }) == std::pair(0.0, 4.0));
  CHECK(range(integers, [](Builder& b, Value, Value x) {
          return tf::OneHot(b, x, 12, all_zeros(b, {}), all_zeros(b, {}));
        }) == std::pair(0.0, 11.0));
  CHECK(range(integers, [](Builder& b, Value table, Value x) {
          return tf::Slice(b, table, tf::Slice(b, x, Ints{0}, Ints{3}), Ints{10, 2, 20});
        }) == std::pair(0.0, 3.0));
}

TEST_CASE("exponents and shifts are small, through a concatenation too, and narrow types are filled") {
  const auto exponent = [](Builder& b, Value x) {
    return tf::Pow(b, all_zeros(b, {}, DType::i32), tosa::concat(b, Values{x, x}, attr<"axis"> = 0));
  };
  CHECK(drawn_range(graph_of(integers, exponent)) == std::pair(0.0, 7.0));
  const auto same = [](Builder& /*builder*/, Value x) { return x; };
  CHECK(drawn_range(graph_of(Type(DType::boolean, {400}), same)) == std::pair(0.0, 1.0));
  CHECK(drawn_range(graph_of(Type(DType::u8, {8000}), same)) == std::pair(0.0, 255.0));
  CHECK(drawn_range(graph_of(Type(DType::i16, {400}), same)) == std::pair(-8.0, 8.0));
}

TEST_CASE("TFLite's indices and divisors are drawn as TensorFlow's are") {
  const auto divisor = [](Builder& b, Value x) { return tfl::div(b, all_zeros(b, {}, DType::i32), x); };
  CHECK(drawn_range(graph_of(integers, divisor)) == std::pair(1.0, 8.0));
  const auto reshaped = [](Builder& b, Value x) {
    return tfl::gather(b, all_zeros(b, {5, 3}), tfl::reshape(b, x, Ints{20, 20}));
  };
  CHECK(drawn_range(graph_of(integers, reshaped)) == std::pair(0.0, 4.0));
  // The levels that stand for 0.25 to 2.
  const auto root = [](Builder& b, Value x) { return tfl::rsqrt(b, tfl::dequantize(b, x)); };
  CHECK(drawn_range(graph_of(Type(DType::i8, {400}).with(Quantization(0.125, -10)), root)) ==
        std::pair(-8.0, 6.0));
}

TEST_CASE("an index is followed through sums and products") {
  const auto range = [](const std::function<Value(Builder&, Value)>& index) {
    return drawn_range(graph_of(
        integers, [&](Builder& b, Value x) { return tf::Gather(b, all_zeros(b, {20}), index(b, x)); }));
  };
  CHECK(range([](Builder& b, Value x) { return tf::Sub(b, x, 3); }) == std::pair(3.0, 22.0));
  CHECK(range([](Builder& b, Value x) { return tf::Sub(b, 5, x); }) == std::pair(-14.0, 5.0));
  CHECK(range([](Builder& b, Value x) { return tf::AddV2(b, tf::Mul(b, x, 4), 1); }) == std::pair(0.0, 4.0));
  CHECK(range([](Builder& b, Value x) { return tf::AddV2(b, x, x); }) == std::pair(0.0, 9.0));
}

TEST_CASE("an index is followed into and out of branches and loops") {
  const auto region = [](Builder& outer, const Types& types,
                         const std::function<Values(Builder&, Values)>& body) {
    Builder inner = outer.new_region();
    Values arguments;
    for (const Type& type : types) {
      arguments.push_back(inner.argument(type));
    }
    inner.set_results(body(inner, arguments));
    return inner.region();
  };
  const auto no = [](Builder& b, const Values&) { return Values{all_zeros(b, {}, DType::boolean)}; };
  const auto same = [](Builder&, const Values& arguments) { return arguments; };
  const auto branched = [&](Builder& b, Value x) {
    const Op choice = tosa::cond_if(b, all_zeros(b, {}, DType::boolean), x, region(b, {integers}, same),
                                    region(b, {integers}, same));
    return tf::Gather(b, all_zeros(b, {20}), choice.result());
  };
  CHECK(drawn_range(graph_of(integers, branched)) == std::pair(0.0, 19.0));

  // The argument only becomes an index in the second step.
  const auto swapped = [](Builder& b, const Values& carried) {
    return Values{tf::Gather(b, all_zeros(b, {7}, DType::i32), carried[1]), carried[0]};
  };
  const auto looped = [&](Builder& b, Value x) {
    const Types types{integers, integers};
    return tf::WhileRegion(b, x, all_zeros(b, {400}, DType::i32), region(b, types, no),
                           region(b, types, swapped))
        .result();
  };
  CHECK(drawn_range(graph_of(integers, looped)) == std::pair(0.0, 6.0));
}

TEST_CASE("a host's op declares its indices, or only names them") {
  const auto range = [](const std::function<Value(Builder&, Value)>& body) {
    return drawn_range(graph_of(integers, body));
  };
  CHECK(range([](Builder& b, Value x) { return column(b, all_zeros(b, {3, 12}), x); }) ==
        std::pair(0.0, 11.0));
  CHECK(range([](Builder& b, Value x) { return look_up(b, all_zeros(b, {12, 30}), x); }) ==
        std::pair(0.0, 11.0));
  CHECK(range([](Builder& b, Value x) { return mark(b, x, 12); }) == std::pair(0.0, 11.0));
}

TEST_CASE("a difference that the source's own rounding explains is forgiven, and a larger one is not") {
  // Adding 4096 rounds to 2^-11, which is five times the tolerance.
  const auto shifted = [](float up, float down) {
    return graph_of(floats, [=](Builder& b, Value x) {
      const auto number = [&](float value) { return b.constant(Tensor::of<float>({}, {value})); };
      return tf::Sub(b, tf::AddV2(b, x, number(up)), number(down));
    });
  };
  const Graph source = shifted(4096, 4096);
  const Tensors inputs = draw_inputs(source, 0);
  const Verification exact = verify(source, shifted(0, 0), shipped::kernels(), inputs);
  CHECK(exact.agrees());
  CHECK(exact.warnings.size() == 1);
  CHECK(verify(source, shifted(0.002F, 0), shipped::kernels(), inputs).differs());
  // A tolerance that is given is meant, and a source without such noise forgives nothing.
  CHECK(verify(source, shifted(0, 0), shipped::kernels(), inputs, 1e-4).differs());
  CHECK(verify(shifted(0, 0), source, shipped::kernels(), inputs).differs());
  // Nor does one that is mostly noise.
  CHECK(verify(shifted(0x1p22F, 0x1p22F), shifted(0, 0), shipped::kernels(), inputs).differs());
}
