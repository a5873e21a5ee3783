#include "graft/io/model.hpp"

#include <doctest/doctest.h>

#include "graft/dialect/tf.hpp"
#include "graft/io/summary.hpp"
#include "graft/ir/verifier.hpp"
#include "io/graphdef_writer.hpp"

using namespace graft;
using Names = std::vector<std::string>;

namespace {

constexpr std::string_view text = R"(
func.func @main(%a: tensor<?x3xf32> {graft.name = "in/a:1"}, %b: tensor<3xf32>)
    -> (tensor<?x3xf32> {graft.name = "sum"}, tensor<3xf32>) {
  %c = "tf.Const"() {value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %0 = "tf.AddV2"(%a, %c) : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %1 = "tf.Relu"(%b) : (tensor<3xf32>) -> tensor<3xf32>
  %2 = "tf.Relu"(%1) : (tensor<3xf32>) -> tensor<3xf32>
  return %0, %2 : tensor<?x3xf32>, tensor<3xf32>
})";

Graph parse(std::string_view bytes, const Selection& selection = {}) {
  Graph graph = parse_model(bytes, "model", tf::dialect(), selection);
  check_well_formed(graph);
  return graph;
}

std::string refusal(std::string_view bytes, const Selection& selection = {}) {
  try {
    parse(bytes, selection);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("formats are told apart by content, though both start with a line feed") {
  const std::string binary =
      graphdef_writer::placeholder("x", {2}) + graphdef_writer::node("y", "Relu", {"x"});
  REQUIRE(binary.front() == text.front());
  CHECK(output_names(parse(binary).main()) == Names{"y"});
  CHECK(output_names(parse(text).main()) == Names{"sum", "result1"});
}

TEST_CASE("a format that graft does not read is refused by name") {
  CHECK(refusal("") == "model: the file is empty");
  CHECK(
      refusal("PK\x03\x04 config.json model.weights.h5").starts_with("model: this is a Keras model; export"));
  CHECK(refusal("\x89HDF\r\n\x1A\n").starts_with("model: this is an HDF5 file; if it holds a Keras model"));
  CHECK(refusal("\x08\x07\x12\x07pytorch").starts_with("model: this is an ONNX model; export"));
  CHECK(refusal("version https://git-lfs").starts_with("model: this is a Git LFS pointer"));
  CHECK(refusal({"\x1C\0\0\0TFL3", 8}).starts_with("model: this is a TensorFlow Lite model"));
  CHECK(
      input_names(parse(graphdef_writer::node("TFL3", "Placeholder", {},
                                              graphdef_writer::type_attr("dtype", graphdef_writer::dt_float)))
                      .main()) == Names{"TFL3"});
}

TEST_CASE("the arguments of MLIR text are ordered and pinned, and the results follow") {
  const Graph graph = parse(text, {.inputs = {{"arg1"}, {"", Shape{5, 3}}}});
  CHECK(input_names(graph.main()) == Names{"arg1", "in/a:1"});
  CHECK(graph.main().results()[0].type() == Type(DType::f32, {5, 3}));
}

TEST_CASE("an unknown batch in MLIR text is 1, with a note") {
  Names notes;
  const Graph graph = parse(text, {.note = [&](const std::string& note) { notes.push_back(note); }});
  CHECK(graph.main().results()[0].type() == Type(DType::f32, {1, 3}));
  CHECK(notes.size() == 1);
}

TEST_CASE("picking results drops the ops that only the others need") {
  const Graph graph = parse(text, {.outputs = {"result1", "result1"}});
  CHECK(output_names(graph.main()) == Names{"result1", "result1"});
  CHECK(graph.main().ops().size() == 2);
}

TEST_CASE("a selection that does not fit MLIR text is refused") {
  CHECK(refusal(text, {.inputs = {{"c"}}}) == "model: there is no input 'c'; the model has 'in/a:1', 'arg1'");
  CHECK(refusal(text, {.outputs = {"c"}}) == "model: there is no output 'c'; the model has 'sum', 'result1'");
  CHECK(refusal(text, {.inputs = {{}, {}, {}}}).starts_with("model: too many inputs"));
  CHECK(refusal(text, {.inputs = {{"arg1", Shape{4}}}}).ends_with("cannot have the shape [4]"));
}

TEST_CASE("a summary lists inputs and outputs, and counts ops") {
  CHECK(to_string(summarize(parse(text))) == R"(inputs: 2
  in/a:1: tensor<1x3xf32>
  arg1: tensor<3xf32>
outputs: 2
  sum: tensor<1x3xf32>
  result1: tensor<3xf32>
constants: 1 (12 bytes)
ops: 3
  tf.Relu: 2
  tf.AddV2: 1
)");
}

TEST_CASE("a name cannot forge a line of the summary") {
  CHECK(to_string(summarize(parse(graphdef_writer::placeholder("x\nops: 9", {2})))).find("\nops: 9") ==
        std::string::npos);
}
