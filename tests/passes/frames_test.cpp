// Loops and conditions made of Switch and Merge nodes, and lists, against what TensorFlow gave for them.
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/read.hpp"
#include "graft/verify/compare.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;

namespace {

Graph read(const Selection& selection) {
  return read_graphdef(GRAFT_SOURCE_DIR "/tests/passes/frames/frames.pb", tf::dialect(), selection);
}

Tensors recorded(const std::vector<std::string>& names) {
  return run(read({.outputs = names}), shipped::kernels(), {});
}

void check_results(const Graph& graph, const std::string& name) {
  for (int k = 0; k < 3; ++k) {
    const Tensors data = recorded({str("x/", k), str("n/", k), str(name, '/', k)});
    CAPTURE(k);
    CHECK(compare(data[2], run(graph, shipped::kernels(), {data[0], data[1]}).back()).agrees());
  }
}

/// All that is said while a case is read and fails to lower.
doctest::String refusal(const std::string& name) {
  std::string said;
  const auto hear = [&](const std::string& message) { said += message + '\n'; };
  Graph graph = read({.outputs = {name}, .note = hear});
  CHECK_THROWS_AS(lower_to_tosa(graph, shipped::rules(), shipped::kernels(), {.warn = hear}), Error);
  return said.c_str();
}

/// Lowers `ops`, which may use `%list`: three elements that are not yet written.
Graph lowered_with_list(std::string_view ops, std::string_view result = "tensor<*xi32>") {
  Graph graph = parse_mlir(str(R"(
    !l = tensor<!tf_type.variant>
    !n = tensor<i32>
    func.func @main(%x: tensor<2xi32>, %i: !n) -> )",
                               result, R"( {
      %any = "tf.Const"() {value = dense<-1> : !n} : () -> !n
      %n = "tf.Const"() {value = dense<3> : !n} : () -> !n
      %list = "tf.TensorListReserve"(%any, %n) : (!n, !n) -> !l
      )",
                               ops, "\nreturn %y : ", result, '}'),
                           "list.mlir", tf::dialect());
  std::string said;
  try {
    lower_to_tosa(graph, shipped::rules(), shipped::kernels(),
                  {.warn = [&](const std::string& warning) { said += warning; }});
  } catch (const Error& error) {
    throw Error(error.kind(), said + error.what());
  }
  return graph;
}

}  // namespace

TEST_CASE("frames and lists run and lower to TensorFlow's results") {
  for (const std::string name :
       {"nested_loops", "nested_conditions", "one_predicate_twice", "condition_in_loop", "loop_in_condition",
        "asserted", "two_exits", "two_merges", "branch_waits", "merge_waits", "array_scan",
        "array_of_integers", "array_scatter", "list_partly_written"}) {
    CAPTURE(name);
    Graph source = read({.inputs = {{"x"}, {"n"}}, .outputs = {name}});
    Graph lowered = source.clone();
    densify_lists(source, shipped::kernels());
    check_results(source, name);
    lower_to_tosa(lowered, shipped::rules(), shipped::kernels());
    check_results(lowered, name);
  }
}

TEST_CASE("a list that is no tensor of one shape is refused with the reason") {
  CHECK(refusal("array_of_any_size") ==
        doctest::Contains("(tf.TensorArrayV3): the length of the list is not static"));
  CHECK(refusal("array_that_grows") == doctest::Contains("(tf.TensorArrayV3): the list may grow"));
  CHECK(refusal("array_of_two_shapes") == doctest::Contains("holds both tensor<4x3xf32> and tensor<3xf32>"));
}

TEST_CASE("a Merge that ends no condition is refused by name") {
  CHECK(refusal("lone_switch") ==
        doctest::Contains("node 'Merge' (tf.Merge): it does not join the two branches"));
}

TEST_CASE("a list in MLIR text becomes a tensor, with zeros where nothing was written") {
  Graph graph = parse_mlir(R"(
    func.func @main(%x: tensor<2xi32>, %i: tensor<i32>) -> tensor<*xi32> {
      %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
      %n = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
      %0 = "tf.TensorListReserve"(%any, %n) : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<*xi32>>>
      %1 = "tf.TensorListSetItem"(%0, %i, %x)
          : (tensor<!tf_type.variant<tensor<*xi32>>>, tensor<i32>, tensor<2xi32>) -> tensor<!tf_type.variant>
      %2 = "tf.TensorListStack"(%1, %any) : (tensor<!tf_type.variant>, tensor<i32>) -> tensor<*xi32>
      return %2 : tensor<*xi32>
    })",
                           "list.mlir", tf::dialect());
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());
  const Tensors inputs{Tensor::of<std::int32_t>({2}, {5, 6}), Tensor::of<std::int32_t>({}, {1})};
  CHECK(run(graph, shipped::kernels(), inputs).front() ==
        Tensor::of<std::int32_t>({3, 2}, {0, 0, 5, 6, 0, 0}));
}

TEST_CASE("if no output is named, they are what nothing consumes outside all frames") {
  Graph graph = read_model(GRAFT_SOURCE_DIR "/tests/passes/frames/alone.pb", tf::dialect());
  CHECK(output_names(graph.main()) == std::vector<std::string>{"while/Exit", "condition_in_loop"});
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());
  check_results(graph, "condition_in_loop");
}

TEST_CASE("a library of functions is read from TensorFlow's text") {
  Graph graph = read_model(GRAFT_SOURCE_DIR "/tests/passes/frames/functions.pbtxt", tf::dialect(),
                           {.outputs = {"condition_in_loop"}});
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());
  check_results(graph, "condition_in_loop");
}

TEST_CASE("a list has the length that was reserved") {
  const Graph graph = lowered_with_list(R"(%y = "tf.TensorListLength"(%list) : (!l) -> !n)", "!n");
  const Tensors inputs{Tensor::of<std::int32_t>({2}, {5, 6}), Tensor::of<std::int32_t>({}, {1})};
  CHECK(run(graph, shipped::kernels(), inputs).front() == Tensor::of<std::int32_t>({}, {3}));
}

TEST_CASE("a list that is used as no tensor can be is refused with the reason") {
  using doctest::Contains;
  CHECK_THROWS_WITH(lowered_with_list(R"(%y = "tf.Identity"(%list) : (!l) -> !l)", "!l"),
                    Contains("the list is an input or an output"));
  CHECK_THROWS_WITH(lowered_with_list(R"(%0 = "tf.TensorListPushBack"(%list, %x) : (!l, tensor<2xi32>) -> !l
      %y = "tf.TensorListStack"(%0, %any) : (!l, !n) -> tensor<*xi32>)"),
                    Contains("this op is not supported on a list"));
  CHECK_THROWS_WITH(
      lowered_with_list(
          R"(%0 = "tf.TensorListScatterIntoExistingList"(%list, %x, %x) : (!l, tensor<2xi32>, tensor<2xi32>) -> !l
      %y = "tf.TensorListStack"(%0, %any) : (!l, !n) -> tensor<*xi32>)"),
      Contains("its indices are not constant"));
  CHECK_THROWS_WITH(
      lowered_with_list(R"(%y = "tf.TensorListStack"(%list, %any) : (!l, !n) -> tensor<*xi32>)"),
      Contains("which is not static"));
  CHECK_THROWS_WITH(
      lowered_with_list(R"(%y = "tf.TensorListGetItem"(%list, %i, %any) : (!l, !n, !n) -> !l)", "!l"),
      Contains("a list of !tf_type.variant is not supported"));
}
