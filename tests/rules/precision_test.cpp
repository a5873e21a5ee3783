// Where the last bit, or the end of a float's range, decides a result. The expected values are those of
// TensorFlow 2.19, or of IEEE arithmetic.
#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "graft/verify/check/random.hpp"
#include "support/lowering.hpp"

using namespace graft;

namespace {

using Floats = std::vector<float>;

constexpr float lowest = std::numeric_limits<float>::lowest();

/// A graph under construction, with data for its inputs.
struct Model {
  Graph graph;
  Builder b{graph};
  Tensors inputs;
  lowering_test::Outcome lowered{Graph()};

  Value input(const Floats& data, const Shape& shape = {}) {
    inputs.push_back(Tensor::of(shape.empty() ? Shape{std::ssize(data)} : shape, data));
    return b.argument(inputs.back().type());
  }
  Value constant(const Floats& data, const Shape& shape) { return b.constant(Tensor::of(shape, data)); }
  Builder& at(std::string_view node) {
    b.locate({.node = node, .op = {}});
    return b;
  }

  void lower(const Values& results) {
    b.set_results(results);
    lowered = lowering_test::run(lowering_test::lowering_for(targets::portable()), graph);
    REQUIRE(lowered.refusal == "");
  }

  /// What the lowered graph gives.
  Floats gives(Value result) {
    lower({result});
    return run(lowered.graph, shipped::kernels(), inputs).front().to_vector<float>();
  }

  [[nodiscard]] std::vector<Op> all(const OpSpec& spec) const {
    std::vector<Op> found;
    walk(lowered.graph, [&](Op op) {
      if (op.is(spec)) {
        found.push_back(op);
      }
    });
    return found;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Model, "a quotient just past a tie is rounded away from it") {
  const Value x = input({-4, 4, 1, -1});
  const Value y = input({0.49999997F, 0.49999997F, 0.99999994F, 0.99999994F});
  CHECK(gives(tf::FloorDiv(b, x, y)) == Floats{-9, 8, 1, -2});
}

TEST_CASE_FIXTURE(Model, "Div is IEEE division to the last bit") {
  detail::SplitMix random(1);
  Floats xs;
  Floats ys;
  const auto near_one = [](std::int32_t ulps) {
    return std::bit_cast<float>(std::bit_cast<std::int32_t>(1.0F) + ulps);
  };
  // Quotients of numbers beside a power of two lie nearest to ties.
  for (std::int32_t k = 0; k < 64 * 64; ++k) {
    xs.insert(xs.end(), {near_one((k / 64) - 32), static_cast<float>(random.uniform(-1e6, 1e6))});
    ys.insert(ys.end(), {near_one((k % 64) - 32), static_cast<float>(random.uniform(-3, 3))});
  }
  xs.insert(xs.end(), {0, 1, INFINITY, 1, lowest});
  ys.insert(ys.end(), {3, 0, 3, INFINITY, 2});
  Floats expected;
  for (std::size_t k = 0; k < xs.size(); ++k) {
    expected.push_back(xs[k] / ys[k]);
  }
  const Value x = input(xs);
  CHECK(gives(tf::Div(b, x, input(ys))) == expected);
}

TEST_CASE_FIXTURE(Model, "a whole quotient is still whole at a step, whatever lies between") {
  const Value x = input({41});
  const Value y = input({41});
  const Value one = tf::RealDiv(b, x, y);
  SUBCASE("as the second operand") { CHECK(gives(tf::Ceil(b, tf::Sub(b, 1, one))) == Floats{0}); }
  SUBCASE("a chain") {
    const Value moved = tf::Reshape(b, tf::Abs(b, tf::Neg(b, one)), Ints{1, 1});
    CHECK(gives(tf::Floor(b, tf::AddV2(b, tf::Mul(b, tf::Maximum(b, moved, 0), 4), -3))) == Floats{1});
  }
  SUBCASE("a reduction") { CHECK(gives(tf::Floor(b, tf::Max(b, one, 0))) == Floats{1}); }
  SUBCASE("another quotient") { CHECK(gives(tf::Floor(b, tf::RealDiv(b, one, 0.5))) == Floats{2}); }
  SUBCASE("a comparison") { CHECK(gives(tf::GreaterEqual(b, one, 1)) == Floats{1}); }
  SUBCASE("a remainder") { CHECK(gives(tf::FloorMod(b, one, 1)) == Floats{0}); }
  SUBCASE("a tie in ArgMax") {
    const Value both = tf::ConcatV2(b, Values{one, constant({1}, {1})}, 0);
    CHECK(gives(tf::ArgMax(b, both, 0)) == Floats{0});
  }
  SUBCASE("a way longer than the search") {
    Value far = one;
    for (int k = 0; k < 600; ++k) {
      far = tf::Abs(b, far);
    }
    CHECK(gives(tf::Floor(b, far)) == Floats{1});
  }
  SUBCASE("the end of a branch") {
    const auto branch = [&](bool divides) {
      Builder inner = b.new_region();
      inner.set_results({divides ? tf::RealDiv(inner, x, y) : x});
      return inner.region();
    };
    const Value equal = tf::Reshape(b, tf::Equal(b, x, y), Ints{});
    CHECK(gives(tf::Floor(b, tf::IfRegion(b, equal, branch(true), branch(false)).result())) == Floats{1});
  }
  SUBCASE("DivNoNan") { CHECK(gives(tf::Floor(b, tf::DivNoNan(b, x, y))) == Floats{1}); }
  SUBCASE("Mean") { CHECK(gives(tf::Floor(b, tf::Mean(b, input(Floats(41, 1)), 0))) == Floats{1}); }
  SUBCASE("TFLite's ops") { CHECK(gives(tfl::ceil(b, tfl::sub(b, 1.0, tfl::div(b, x, y)))) == Floats{0}); }
}

TEST_CASE_FIXTURE(Model, "a quotient that reaches no step stays one product") {
  const Value x = input({1, 2}, {1, 2});
  const Value quotient = tf::RealDiv(b, x, input({3, 4}, {1, 2}));
  SUBCASE("at all") { lower({tf::LeakyRelu(b, quotient), tf::Floor(b, x)}); }
  SUBCASE("but through a matrix product") {
    lower({tf::Floor(b, tf::MatMul(b, quotient, constant({1, 2}, {2, 1})))});
  }
  CHECK(all(tosa::sub).empty());
}

TEST_CASE_FIXTURE(Model, "constants fold into a product only where no rounding is lost") {
  const Value y = tf::MatMul(b, input({1.2F, -0.45F}, {1, 2}), constant({3, 0, 0, 3}, {2, 2}));
  SUBCASE("to whole numbers") {
    CHECK(gives(tf::Sub(b, tf::AddV2(b, y, 12582912), 12582912)) == Floats{4, -1});
  }
  SUBCASE("to sixteenths") {
    CHECK(gives(tf::AddV2(b, tf::Sub(b, y, 786432), 786432)) == Floats{3.625, -1.375});
  }
  SUBCASE("with a scale in between") {
    CHECK(gives(tf::Sub(b, tf::Mul(b, tf::AddV2(b, y, 12582912), 0.5), 6291456)) == Floats{2, -0.5});
  }
  SUBCASE("a scale before a floor") {
    lower({tf::Floor(b, tf::Mul(b, y, 0.1))});
    CHECK(all(tosa::mul).size() == 1);
  }
  SUBCASE("ordinary shifts") {
    lower({tf::Sub(b, tf::AddV2(b, y, 100), 3)});
    CHECK(all(tosa::add).size() + all(tosa::sub).size() == 0);
  }
}

TEST_CASE_FIXTURE(Model, "a wide bilinear resize reads where TensorFlow does, or warns") {
  const auto resized = [&](std::int64_t rows, std::int64_t width, bool centred) {
    Floats stripes(static_cast<std::size_t>(rows * 1920));
    for (std::size_t k = 1; k < stripes.size(); k += 2) {
      stripes[k] = 1;
    }
    const Value image = input(stripes, {1, rows, 1920, 1});
    return tf::ResizeBilinear(at("shrink"), image, Ints{rows, width}, attr<"half_pixel_centers"> = centred);
  };
  const auto ends_with = [&](const Floats& row, const Floats& end) {
    CHECK(Floats(row.end() - std::ssize(end), row.end()) == end);
    CHECK(lowered.warnings == "");
  };
  SUBCASE("from corners") {
    ends_with(gives(resized(1, 224, false)), {0.28564453F, 0.85705566F, 0.5715332F});
  }
  SUBCASE("from centres") { ends_with(gives(resized(1, 224, true)), {0.07141113F, 0.64282227F, 0.7857666F}); }
  SUBCASE("at exact positions") {
    lower({resized(1, 240, true)});
    CHECK(lowered.ops == "tosa.resize");
    CHECK(lowered.warnings == "");
  }
  SUBCASE("with too many lines to gather") {
    lower({resized(600, 1792, false)});
    CHECK(lowered.ops == "tosa.resize");
    CHECK(lowered.warnings == doctest::Contains("node 'shrink' (tf.ResizeBilinear): TensorFlow rounds"));
  }
}

TEST_CASE_FIXTURE(Model, "LRN is zero where a square overflows") {
  const Floats out = gives(tf::LRN(b, input({1e20F, 2, -3, 1, 2, -3}, {1, 1, 2, 3}), attr<"beta"> = 0.75));
  CHECK(Floats(out.begin(), out.begin() + 3) == Floats{0, 0, 0});
  CHECK(out[3] == doctest::Approx(0.13119929).epsilon(1e-6));
  CHECK(out[5] == doctest::Approx(-0.39359784).epsilon(1e-6));
}

TEST_CASE_FIXTURE(Model,
                  "a TFLite sum overflows as with XNNPACK, and warns where a constant shows that it may") {
  const Value x = input({lowest});
  const Value mask = constant({lowest}, {1});
  SUBCASE("a constant term") {
    CHECK(gives(tfl::add(at("mask"), x, mask)) == Floats{-INFINITY});
    CHECK(lowered.warnings == doctest::Contains("node 'mask' (tfl.add): a sum that overflows is infinite"));
  }
  SUBCASE("two masks") {
    const Value masked = tfl::mul(b, x, mask);
    lower({tfl::sub(b, masked, tfl::mul(b, input({1}), mask))});
    CHECK(lowered.warnings == doctest::Contains("(rule 'tfl-sub')"));
  }
  SUBCASE("one mask") {
    lower({tfl::add(b, x, tfl::mul(b, input({1}), mask))});
    CHECK(lowered.warnings == "");
  }
  SUBCASE("many sums, among others") {
    Value sum = tfl::add(at("first"), x, mask);
    for (int k = 0; k < 40; ++k) {
      sum = tfl::add(at("masked"), tfl::add(at("plain"), sum, x), mask);
    }
    lower({sum});
    CHECK(lowered.warnings ==
          "node 'first' (tfl.add) and 40 more: a sum that overflows is infinite, as with XNNPACK, where "
          "TFLite's reference kernel saturates (rule 'tfl-add')\n");
  }
}

TEST_CASE_FIXTURE(Model, "an op that is written as a convolution bounds its error locally") {
  const Value image = input(Floats(8, 1), {1, 2, 2, 2});
  const Value paddings = b.constant(Tensor::of<std::int32_t>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0}));
  const Value product = tf::MatMul(b, input({1, 2}, {1, 2}), constant({3, 4}, {2, 1}));
  lower({tf::Pad(b, image, paddings), tf::AddV2(b, tf::Mul(b, product, 2), 1), tf::LRN(b, image)});
  const std::vector<Op> dense = all(tosa::conv2d);
  const std::vector<Op> depthwise = all(tosa::depthwise_conv2d);
  REQUIRE(dense.size() == 2);
  REQUIRE(depthwise.size() == 1);
  for (const Op op : {dense[0], dense[1], depthwise[0]}) {
    CHECK(op.attr<bool>("local_bound"));
  }
}
