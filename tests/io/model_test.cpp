#include "graft/io/model.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "graft/dialect/tf.hpp"
#include "graft/io/mlir/split.hpp"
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

/// A GraphDef in text form whose one node is a constant with these fields.
std::string text_constant(std::string_view fields) {
  return str("node { name: 'c' op: 'Const' attr { key: 'value' value { tensor {\n", fields, "\n} } } }");
}

template <Element T>
std::vector<T> elements(std::string_view fields) {
  return parse(text_constant(fields)).main().results()[0].constant()->template to_vector<T>();
}

}  // namespace

TEST_CASE("formats are told apart by content, though both start with a line feed") {
  const std::string binary =
      graphdef_writer::placeholder("x", {2}) + graphdef_writer::node("y", "Relu", {"x"});
  REQUIRE(binary.front() == text.front());
  CHECK(output_names(parse(binary).main()) == Names{"y"});
  CHECK(output_names(parse(text).main()) == Names{"sum", "result1"});
}

TEST_CASE("a stray control character or old line ends do not hide a text's format") {
  CHECK(refusal(str("// \x1B[1m", text)) == "accepted");
  CHECK(refusal(str("\x1B", text)).starts_with("model:1:1: expected a module"));
  CHECK(refusal("node\xC2\xA0{}").starts_with("model:1:5: expected '{', but found a no-break space"));
  CHECK(refusal("# a\rnode { name: 'x' op: 'Placeholder' # b\rattr { key: 'dtype' value { type: 1 } } }") ==
        "accepted");
}

TEST_CASE("a format that graft does not read is refused by name") {
  CHECK(refusal("") == "model: the file is empty");
  CHECK(
      refusal("PK\x03\x04 config.json model.weights.h5").starts_with("model: this is a Keras model; export"));
  CHECK(refusal("\x89HDF\r\n\x1A\n").starts_with("model: this is an HDF5 file; if it holds a Keras model"));
  CHECK(refusal("\x08\x07\x12\x07pytorch").starts_with("model: this is an ONNX model; export"));
  CHECK(refusal("version https://git-lfs").starts_with("model: this is a Git LFS pointer"));
  CHECK(refusal({"\x1C\0\0\0TFL3", 8}).starts_with("model: byte 0: an offset is"));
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

TEST_CASE("a name in MLIR text may end in :0") {
  const Graph graph = parse(text, {.inputs = {{"arg1:0"}}, .outputs = {"sum:0"}});
  CHECK(input_names(graph.main()) == Names{"arg1", "in/a:1"});
  CHECK(output_names(graph.main()) == Names{"sum"});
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

TEST_CASE("text GraphDef: comments, both brackets, separators, lists and adjacent strings") {
  const Graph graph =
      read_model(GRAFT_SOURCE_DIR "/tests/fuzz/seeds/text_graphdef/styles.pbtxt", tf::dialect());
  CHECK(graph.main().arguments()[0].type() == Type(DType::f32, {1, 2}));
  const Op product = graph.main().results()[0].op();
  CHECK(product.operand(1).constant()->at<float>(0) == 1);
  CHECK(product.operand(0).op().operand(1).constant()->to_vector<float>() ==
        std::vector{-1.5F, std::numeric_limits<float>::infinity()});
}

TEST_CASE("text GraphDef: every spelling of a number") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  CHECK(elements<double>("dtype: DT_DOUBLE tensor_shape { dim { size: 9 } } "
                         "double_val: [1, .5, 2., 1E+2F, - 25e-2, -Infinity, INF, 1e999, 1e-999]") ==
        std::vector<double>{1, 0.5, 2, 100, -0.25, -inf, inf, inf, 0});
  CHECK(std::isnan(elements<float>("dtype: DT_FLOAT float_val: NaN")[0]));
  CHECK(elements<float>("dtype: DT_FLOAT float_val: 3.40282347e+38")[0] == std::numeric_limits<float>::max());
  CHECK(elements<int>(
            "dtype: 3 tensor_shape { dim { size: 4 } } int_val: [0x1F, 017, 0] int_val: -2147483648") ==
        std::vector{31, 15, 0, std::numeric_limits<int>::min()});
  CHECK(elements<int>("dtype: DT_BOOL tensor_shape { dim { size: 4 } } bool_val: [t, False, 1, f]") ==
        std::vector{1, 0, 1, 0});
}

TEST_CASE("text GraphDef: every escape") {
  CHECK(elements<int>(R"(dtype: DT_UINT8 tensor_shape { dim { size: 20 } }
                         tensor_content: "\a\n\"'#\1011\xfF\0" '\u20AC' "\U0001F600\uD83D\uDE00")") ==
        std::vector{7,    10,   34,   39,   35,   65,   49,   255,  0,    0xE2,
                    0x82, 0xAC, 0xF0, 0x9F, 0x98, 0x80, 0xF0, 0x9F, 0x98, 0x80});
}

TEST_CASE("text GraphDef: a mistake has a line, a column and a caret") {
  CHECK(refusal("node {\n  inptu: 'x'\n}") ==
        "model:2:3: there is no field 'inptu' here\n    inptu: 'x'\n    ^");
  for (const auto& [fields, start] : {std::pair{"int_val: 2147483648", "2:10: this integer is not between"},
                                      {"int_val: 1.5", "2:10: expected an integer"},
                                      {"int_val: 08", "2:10: expected an integer"},
                                      {"int_val: [1 2]", "2:13: expected ',' or ']'"},
                                      {"int_val 1", "2:9: expected ':'"},
                                      {"float_val: 0x10", "2:12: expected a number"},
                                      {"dtype: DT_FLAOT", "2:8: expected an element type"},
                                      {"dtype: 1 dtype: 2", "2:10: field 'dtype' is given twice"},
                                      {"tensor_content: 'a", "2:17: this string is never closed"},
                                      {"tensor_content: '\\q'", "2:18: unknown escape"},
                                      {"tensor_shape < }", "2:16: expected the name of a field"},
                                      {"} i: 1", "2:3: an attribute has only one value"}}) {
    const std::string message = refusal(text_constant(fields));
    CHECK_MESSAGE(message.starts_with(str("model:", start)), message);
  }
  std::string deep = "debug_info {";
  for (int i = 0; i < 100000; ++i) {
    deep += "a {";
  }
  CHECK(refusal(deep).find("the nesting is past the limit") != std::string::npos);
}

TEST_CASE("text GraphDef: an old producer's empty shape is unknown") {
  const std::string placeholder =
      "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } "
      "attr { key: 'shape' value { shape {} } } }";
  const Selection pinned{.inputs = {{"x", Shape{5}}}};
  CHECK(refusal(placeholder, pinned) == "accepted");
  CHECK(refusal(placeholder + "versions { producer: 22 }", pinned).ends_with("cannot have the shape [5]"));
}

TEST_CASE("a picked function becomes the entry, and only what it needs stays") {
  const std::string functions = str(text, R"(
    func.func @unused() { return }
    func.func @needed() { return }
    func.func @picked() { "my.run"() {all = [@needed]} : () -> ()  return })");
  const Graph graph = parse(functions, {.function = "picked"});
  CHECK(graph.main().name() == "picked");
  CHECK(graph.functions().size() == 2);
  CHECK(graph.find_function("needed"));
  CHECK(refusal(text, {.function = "f"}) == "model: there is no function 'f'; the model has 'main'");
}

TEST_CASE("assertions in MLIR text are dropped, with a note") {
  Names notes;
  const Graph graph = parse(R"(func.func @main(%c: tensor<i1>) -> tensor<i1> {
    %why = "tf.Const"() {value = dense<"no"> : tensor<!tf_type.string>} : () -> tensor<!tf_type.string>
    "tf.Assert"(%c, %why) : (tensor<i1>, tensor<!tf_type.string>) -> ()
    return %c : tensor<i1>
  })",
                            {.note = [&](const std::string& note) { notes.push_back(note); }});
  CHECK(graph.main().ops().empty());
  CHECK(notes == Names{"assertions are not checked; the model has 1"});
}

TEST_CASE("a file is split at whole marker lines, and parts keep their line numbers") {
  const std::vector<MlirPart> parts = split_mlir("// RUN\n// -----\na // -----\n// ------\n  // -----\r\nb");
  REQUIRE(parts.size() == 2);
  CHECK(parts[0].text == "a // -----\n// ------\n");
  CHECK(parts[1].in_place() == "\n\n\n\n\nb");
}

TEST_CASE("a truncated text is read or refused, and nothing past its end is touched") {
  const Dialect dialect = tf::dialect();
  for (const char* seed : {"text_graphdef/styles.pbtxt", "mlir/styles.mlir"}) {
    const MappedFile file(str(GRAFT_SOURCE_DIR "/tests/fuzz/seeds/", seed));
    std::size_t refused = 0;
    for (std::size_t size = 0; size < file.text().size(); ++size) {
      const std::vector<char> exact(file.text().begin(), file.text().begin() + size);
      try {
        check_well_formed(parse_model({exact.data(), size}, "model", dialect));
      } catch (const Error& error) {
        refused += error.place().empty() ? 0U : 1U;
      }
    }
    CHECK(refused > file.text().size() * 9 / 10);
  }
}
