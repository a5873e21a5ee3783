#include "graft/kernels/interpreter.hpp"

#include <doctest/doctest.h>

#include "graft/pattern/declare.hpp"

using namespace graft;

namespace {

Type first_type(const Signature& op) { return op.type(0); }

constexpr auto add = declare<"test.add">(operands<"x", "y">, first_type);
constexpr auto twice = declare<"test.twice">(operands<"x">, regions<1>, first_type);

Tensor number(int value) { return Tensor::of<int>({}, {value}); }

Tensor run_add(const Call& call) { return number(call.operand(0).at<int>(0) + call.operand(1).at<int>(0)); }

Tensors run_twice(const Call& call) {
  const Region body = call.op().region(0);
  return call.runtime().run(body, call.runtime().run(body, {call.operand(0)}));
}

Kernels kernels() { return {{add, run_add}, {twice, run_twice}}; }

Value sum(Builder& b, Value x, Value y) { return b.create(add, Values{x, y}).result(); }

Graph identity(const Type& type) {
  Graph graph;
  Builder b(graph);
  b.set_results({b.argument(type, "x")});
  return graph;
}

}  // namespace

TEST_CASE("a region sees the values that it captures, at every step") {
  Graph graph;
  Builder b(graph);
  const Value x = b.argument(Type(DType::i32, {}));
  const Value step = sum(b, x, b.constant(number(10)));
  Builder body = b.new_region();
  body.set_results({sum(body, body.argument(x.type()), step)});
  b.set_results({b.create(twice, Values{x}, {}, std::vector{body.region()}).result(), x});

  Interpreter interpreter(kernels());
  Ints seen;
  interpreter.on_result = [&](Value, const Tensor& tensor) { seen.push_back(tensor.at<std::int64_t>(0)); };
  CHECK(interpreter.run(graph, {number(1)}) == Tensors{number(23), number(1)});
  CHECK(seen == Ints{1, 10, 11, 1, 12, 12, 23, 23});

  b.set_results({sum(b, step, step)});
  CHECK(interpreter.run(graph, {number(1)}) == Tensors{number(22)});
}

TEST_CASE("a tensor is freed after its last use") {
  Graph graph;
  Builder b(graph);
  const Value x = b.argument(Type(DType::i32, {}));
  b.set_results({sum(b, sum(b, x, x), b.constant(number(1)))});

  int element = 3;
  bool freed = false;
  Tensors inputs;
  inputs.push_back(
      Tensor::view(x.type(), {reinterpret_cast<std::byte*>(&element), [&](std::byte*) { freed = true; }}));
  std::vector<bool> history;
  Interpreter interpreter(kernels());
  interpreter.on_result = [&](Value, const Tensor&) { history.push_back(freed); };
  CHECK(interpreter.run(graph, std::move(inputs)) == Tensors{number(7)});
  CHECK_FALSE(history.front());
  CHECK(history.back());
}

TEST_CASE("inputs are checked, and narrowed where nothing is lost") {
  const Graph graph = identity(Type(DType::i32, {dynamic}));
  CHECK(run(graph, {}, {Tensor::of<std::int64_t>({1}, {-5})})[0] == Tensor::of<int>({1}, {-5}));
  CHECK_FALSE(run(graph, {}, {number(1).repeated({3})})[0].is_splat());
  CHECK(run(identity(Type(DType::i8, {})), {}, {Tensor::of<std::uint8_t>({}, {255})})[0].ints() == Ints{-1});
  CHECK_THROWS_WITH(run(graph, {}, {}), "expected 1 input, but was given 0");
  CHECK_THROWS_WITH(run(graph, {}, {number(1)}),
                    "input 'x': expected tensor<?xi32>, but was given tensor<i32>");
  CHECK_THROWS_WITH(run(graph, {}, {Tensor::of<std::int64_t>({1}, {2147483648})}),
                    "input 'x': the value 2147483648 does not fit in i32");
}

TEST_CASE("endless recursion is refused") {
  Graph graph;
  Builder b(graph);
  const Value x = b.argument(Type(DType::i32, {}));
  b.set_results({sum(b, x, x)});
  const auto recurse = [](const Call& call) {
    return call.runtime().run(call.op().parent(), {call.operand(0)});
  };
  CHECK_THROWS_WITH(run(graph, {{add, +recurse}}, {number(1)}),
                    "test.add: regions and calls are nested past the limit of 64");
}

TEST_CASE("a run that would hold too much at once is refused before it starts") {
  Graph graph;
  Builder b(graph);
  const Type gibibyte(DType::i32, {1 << 28});
  const Value x = b.constant(Tensor::splat(gibibyte, 1));
  Values sums;
  while (std::ssize(sums) << 30 <= limits::run_bytes) {
    sums.push_back(sum(b, x, x));
  }
  b.set_results(sums);
  CHECK_THROWS_WITH(run(graph, kernels(), {}), doctest::Contains("bytes here, past the limit of 8589934592"));
}
