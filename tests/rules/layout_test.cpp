// What `check` does not draw: bounds that are packed from scalars, and chains of layout rules.
#include <doctest/doctest.h>

#include <numeric>
#include <string>

#include "graft/dialect/tf.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/passes/lowering.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;

namespace {

Tensor pairs(const Ints& amounts) { return Tensor::of({std::ssize(amounts) / 2, 2}, amounts); }

/// Lowers what `pick` makes of a 3 x 4 matrix of 0 to 11 and an index, and runs that.
template <std::invocable<Builder&, Value, Value> Pick>
Ints picked(std::int32_t index, Pick pick) {
  Ints elements(12);
  std::iota(elements.begin(), elements.end(), 0);
  const Tensors inputs{Tensor::of({3, 4}, elements).cast(DType::i32), Tensor::of<std::int32_t>({}, {index})};
  Graph graph;
  Builder b(graph);
  const Value matrix = b.argument(inputs[0].type());
  b.set_results({pick(b, matrix, b.argument(inputs[1].type()))});
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());
  return Interpreter(shipped::kernels()).run(graph, inputs).front().ints();
}

}  // namespace

TEST_CASE("a slice may start at an index that only the run knows") {
  const auto column = [](Builder& b, Value x, Value i) -> Value {  // x[1:3, i]
    return tf::StridedSlice(b, x, tf::Pack(b, 1, i), tf::Pack(b, 3, tf::AddV2(b, i, 1)), Ints{1, 1},
                            attr<"shrink_axis_mask"> = 2);
  };
  CHECK(picked(2, column) == Ints{6, 10});
  CHECK(picked(-1, column) == Ints{7, 11});
  CHECK(picked(1, [](Builder& b, Value x, Value i) -> Value {
          return tf::Slice(b, x, tf::Pack(b, i, 2), Ints{2, -1});
        }) == Ints{6, 7, 10, 11});
}

TEST_CASE("a slice whose size only the run knows is refused") {
  const auto rest = [](Builder& b, Value x, Value i) -> Value {
    return tf::Slice(b, x, tf::Pack(b, i, 0), Ints{-1, 4});
  };
  CHECK_THROWS_WITH(picked(1, rest), doctest::Contains("only known at run time"));
}

TEST_CASE("a causal 1-D convolution on batched blocks becomes a dilated one") {
  Graph graph;
  Builder b(graph);
  const Value padded = tf::Pad(b, b.argument(Type(DType::f32, {1, 5, 1})), pairs({0, 0, 2, 0, 0, 0}));
  const Value row = tf::ExpandDims(b, tf::SpaceToBatchND(b, padded, Ints{2}, pairs({0, 1})), -3);
  const Value convolved = tf::Conv2D(b, row, Tensor::of<float>({1, 2, 1, 1}, {10, 1}),
                                     attr<"strides"> = Ints{1, 1, 1, 1}, attr<"padding"> = "VALID");
  b.set_results({tf::BatchToSpaceND(b, tf::Squeeze(b, convolved, attr<"squeeze_dims"> = Ints{-3}), Ints{2},
                                    pairs({0, 1}))});
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());

  std::string names;
  walk(graph, [&](Op op) { names += op.is(builtin::constant) ? "" : str(op.name(), ' '); });
  CHECK_EQ(names, "tosa.pad tosa.reshape tosa.conv2d tosa.reshape ");
  const Tensors results =
      Interpreter(shipped::kernels()).run(graph, {Tensor::of<float>({1, 5, 1}, {1, 2, 3, 4, 5})});
  CHECK(results.front().ints() == Ints{1, 2, 13, 24, 35});
}
