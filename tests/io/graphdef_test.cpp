#include "graft/io/graphdef.hpp"

#include <doctest/doctest.h>

#include <random>
#include <string>
#include <vector>

#include "graft/io/graphdef/decode.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/pattern/declare.hpp"
#include "io/graphdef_writer.hpp"

namespace {

using namespace graft;
using namespace graphdef_writer;
using doctest::Contains;

Type infer_same(const Signature& op) { return op.type(0); }
Types infer_twice(const Signature& op) { return {op.type(0), op.type(0)}; }
Type infer_sum(const Signature& op) {
  op.require_same_dtype(1, 0);
  return op.type(0);
}

constexpr auto Neg = declare<"tf.Neg">(operands<"x">, infer_same);
constexpr auto Leaky = declare<"tf.LeakyRelu">(operands<"x">, attribute<"alpha", double>(0.25), infer_same);
constexpr auto Add = declare<"tf.AddV2">(operands<"x", "y">, infer_sum);
constexpr auto AddN = declare<"tf.AddN">(operands<"inputs...">, infer_same);
constexpr auto Twice = declare<"tf.Twice">(operands<"x">, infer_twice);

Graph parse(const Bytes& bytes, const Selection& selection = {}) {
  Graph graph = parse_graphdef(bytes, "m.pb", Dialect(Neg, Leaky, Add, AddN, Twice), selection);
  check_well_formed(graph);
  return graph;
}

/// The entry on one line; `?` marks an opaque op.
std::string outline(const Bytes& bytes, const Selection& selection = {}) {
  const Graph graph = parse(bytes, selection);
  std::string out;
  for (const Value argument : graph.main().arguments()) {
    out += str(argument.op().location().node, ' ', argument.type(), ' ');
  }
  out += '|';
  for (const Op op : graph.main().ops()) {
    out += str(' ', op.location().node, op.spec().is_declared() || op.is(builtin::constant) ? "" : "?");
  }
  out += " |";
  for (const std::string& name : graph.main().result_names()) {
    out += ' ' + name;
  }
  return out;
}

Tensor tensor(DataType dtype, const Shape& sizes, const Bytes& values) {
  return *parse(constant("c", dtype, sizes, values)).main().results().at(0).constant();
}

Bytes x() { return placeholder("x", {2}); }

TEST_CASE("every encoding of a tensor is read") {
  const Tensor floats = Tensor::of<float>({2}, {1.5F, -2});
  CHECK(tensor(dt_float, {2}, field(4, raw<float>({1.5F, -2}))) == floats);
  CHECK(tensor(dt_float, {2}, field(5, raw<float>({1.5F, -2}))) == floats);
  CHECK(tensor(dt_float, {2}, fixed32(5, 1.5F) + fixed32(5, -2)) == floats);
  CHECK(tensor(dt_double, {2}, fixed64(6, 1.5) + field(6, raw<double>({-2}))) == floats.cast(DType::f64));
  CHECK(tensor(dt_half, {2}, packed(13, {0x3E00, 0xC000})) == floats.cast(DType::f16));
  CHECK(tensor(dt_int32, {2}, varint(7, -7) + varint(7, 9)) == Tensor::of<std::int32_t>({2}, {-7, 9}));
  CHECK(tensor(dt_int16, {1}, packed(7, {-300})) == Tensor::of<std::int16_t>({1}, {-300}));
  CHECK(tensor(dt_int8, {}, packed(7, {-128})) == Tensor::of<std::int8_t>({}, {-128}));
  CHECK(tensor(dt_uint8, {}, packed(7, {255})) == Tensor::of<std::uint8_t>({}, {255}));
  CHECK(tensor(dt_int64, {}, packed(10, {INT64_MIN})) == Tensor::of<std::int64_t>({}, {INT64_MIN}));
  CHECK(tensor(dt_bool, {2}, packed(11, {1, 0})) == Tensor::of<bool>({2}, {true, false}));
  CHECK(tensor(dt_float, {3, 0}, {}).type() == Type(DType::f32, {3, 0}));
}

TEST_CASE("the last value of a tensor repeats, and a splat is stored once") {
  CHECK(tensor(dt_int32, {2, 2}, packed(7, {1, 2})).ints() == Ints{1, 2, 2, 2});
  const Shape huge{1 << 18, 1 << 18};
  CHECK(tensor(dt_float, huge, fixed32(5, 3)) == Tensor::splat(Type(DType::f32, huge), 3));
  CHECK(tensor(dt_float, huge, {}) == Tensor::splat(Type(DType::f32, huge), 0));
}

TEST_CASE("a tensor must match its shape") {
  CHECK_THROWS_WITH(tensor(dt_float, {2}, field(4, "1234")),
                    "node 'c' (tf.Const): tensor<2xf32> needs 8 bytes, but has 4");
  CHECK_THROWS_WITH(tensor(dt_int32, {1}, packed(7, {1, 2})), Contains("cannot hold 2 values"));
  CHECK_THROWS_WITH(tensor(dt_float, {1}, field(5, "12345")), Contains("ends inside one"));
  CHECK_THROWS_WITH(tensor(dt_float, {-1}, {}), Contains("cannot have the type tensor<?xf32>"));
  CHECK_THROWS_WITH(tensor(dt_int32, {1 << 18, 1 << 18}, packed(7, {1, 2})), Contains("past the limit"));
}

TEST_CASE("nodes come in any order, and only those that the outputs need are read") {
  const Bytes model = node("b", "Neg", {"a:0"}) + node("a", "Neg", {"x"}) + x() + placeholder("unused", {}) +
                      node("t", "Twice", {"x"});
  CHECK(outline(model) == "x tensor<2xf32> | a b t | b t t:1");
  CHECK(outline(model + node("bad", "Neg", {"gone"}), {.outputs = {"t:1", "x", "a:0"}}) ==
        "x tensor<2xf32> | t a | t:1 x a");
}

TEST_CASE("a long chain needs no deep stack") {
  constexpr int length = 50000;
  Bytes model = placeholder("0", {1});
  for (int i = length; i > 0; --i) {
    model += node(str(i), "Neg", {str(i - 1)});
  }
  CHECK(parse(model).main().ops().size() == length);
}

TEST_CASE("inputs are ordered, pinned and bound by position") {
  const Bytes model = placeholder("a", {-1, 3}) + placeholder("b", {-1, 3}) + node("s", "AddV2", {"b", "a"});
  std::vector<std::string> notes;
  CHECK(outline(model, {.inputs = {{"b:0", Shape{4, 3}, DType::f64}}, .note = [&](const std::string& note) {
                          notes.push_back(note);
                        }}) == "b tensor<4x3xf32> a tensor<1x3xf32> | s | s");
  CHECK(notes == std::vector<std::string>{"input 'a' is tensor<?x3xf32>; taking a batch of 1"});
  CHECK(outline(model, {.inputs = {{"", Shape{2, 3}}, {"a"}}}) ==
        "b tensor<2x3xf32> a tensor<1x3xf32> | s | s");
  CHECK_THROWS_WITH(parse(model, {.inputs = {{"a", Shape{4, 4}}}}), Contains("cannot have the shape [4, 4]"));
  CHECK_THROWS_WITH(parse(model, {.inputs = {{"a"}, {"a:0"}}}), Contains("given twice"));
  CHECK_THROWS_WITH(parse(model, {.inputs = {{}, {}, {}}}), Contains("too many inputs"));
  CHECK_THROWS_WITH(parse(model, {.inputs = {{"c"}}}), "m.pb: input 'c' names no node of the graph");
  CHECK_THROWS_WITH(parse(model, {.outputs = {"s:1"}}), "m.pb: node 's' has no output 1");
}

TEST_CASE("placeholders mean what they do in TensorFlow") {
  const Selection pinned{.inputs = {{"p", Shape{5}}}};
  CHECK(outline(placeholder("p", {}) + producer(21), pinned) == "p tensor<5xf32> | | p");
  CHECK_THROWS_WITH(parse(placeholder("p", {}) + producer(22), pinned), Contains("cannot have the shape"));
  CHECK(outline(node("p", "Placeholder", {}, type_attr("dtype", dt_int32))) == "p tensor<*xi32> | | p");

  const Bytes optional = constant("c", dt_float, {}, {}) + node("n", "Neg", {"p"}) +
                         node("p", "PlaceholderWithDefault", {"c"}, type_attr("dtype", dt_float));
  CHECK(outline(optional) == "| c n | n");
  CHECK(outline(optional, pinned) == "p tensor<5xf32> | n | n");
}

TEST_CASE("an inner node can be cut") {
  const Bytes model =
      x() + node("t", "Twice", {"x"}) + node("s", "AddV2", {"t", "t:1"}) + node("n", "Neg", {"s"});
  CHECK(outline(model, {.inputs = {{"s"}}}) == "s tensor<2xf32> | n | n");
  CHECK(outline(model, {.inputs = {{"s", Shape{7}, DType::i32}}}) == "s tensor<7xf32> | n | n");
  CHECK(outline(model, {.inputs = {{"t:1"}}}) == "t:1 tensor<2xf32> x tensor<2xf32> | t s n | n");

  const Bytes types = attr_field("output_types", field(1, packed(6, {dt_float, dt_int64})));
  const Bytes shapes = attr_field("output_shapes", field(1, field(7, shape({})) + field(7, shape({-1, 4}))));
  CHECK(outline(node("i", "IteratorGetNext", {}, types + shapes) + node("n", "Neg", {"i:1", "^i"}),
                {.inputs = {{"i:1"}}}) == "i:1 tensor<1x4xi64> | n | n");
  CHECK(outline(x() + node("m", "Custom", {"x"}) + node("n", "Neg", {"m"}),
                {.inputs = {{"m", Shape{3}, DType::i32}}}) == "m tensor<3xi32> | n | n");
}

TEST_CASE("attributes take defaults, and are dropped only if harmless") {
  const auto alpha = [](const Bytes& attrs) {
    return parse(x() + node("y", "LeakyRelu", {"x"}, attrs)).main().ops().at(0).attr<double>("alpha");
  };
  CHECK(alpha({}) == 0.25);
  CHECK(alpha(attr_field("alpha", fixed32(4, 1)) + attr_field("alpha", fixed32(4, 0.5F))) == 0.5);
  CHECK_THROWS_WITH(alpha(attr_field("alpha", varint(3, 1))), Contains("must be a real number"));

  const auto with = [](const Bytes& attrs) { return outline(x() + node("y", "Neg", {"x"}, attrs)); };
  CHECK(with(type_attr("T", dt_float) + attr_field("_class", field(2, "a")) +
             attr_field("grad_a", varint(5, 1)) + attr_field("data_format", field(2, "NHWC"))) ==
        "x tensor<2xf32> | y | y");
  CHECK(with(attr_field("data_format", field(2, "NCHW"))) == "x tensor<2xf32> | y? | y");
  CHECK(with(type_attr("out_type", dt_int64)) == "x tensor<2xf32> | y? | y");
}

TEST_CASE("an unknown op is carried with its attributes and likeliest types") {
  const Bytes attrs =
      type_attr("T", dt_int32) + type_attr("key", dt_string) + attr_field("n", varint(3, -1)) +
      attr_field("mixed", field(1, field(2, "a\"\n") + fixed32(4, 1) + field(7, shape({-1, 2}))));
  const Graph graph = parse(x() + node("u", "Custom", {"x"}, attrs) + node("n", "Neg", {"u:2"}));
  const Op op = graph.main().ops().at(0);
  CHECK(op.place() == "node 'u' (tf.Custom)");
  REQUIRE(op.result_count() == 3);
  CHECK(op.result(2).type() == Type::unranked(DType::i32));
  CHECK(op.attr<std::int64_t>("n") == -1);
  CHECK(op.attr<Verbatim>("key").text == "!tf_type.string");
  CHECK(op.attr<Verbatim>("mixed").text == R"(["a\22\0A", 0x3F800000 : f32, #tf_type.shape<?x2>])");

  CHECK(outline(constant("s", dt_string, {}, field(8, "text")) + node("n", "Neg", {"s"})) == "| s? n? | n");
  // A wrong guess at a result type is not the model's fault.
  CHECK(outline(x() + node("u", "Custom", {"x"}) + node("n", "Neg", {"u"}, type_attr("T", dt_int32))) ==
        "x tensor<2xf32> | u? n? | n");
}

TEST_CASE("control edges keep only what may have an effect") {
  const Bytes checks = x() + placeholder("p", {}) + node("m", "Neg", {"p"}) + node("a", "Assert", {"m"}) +
                       node("y", "Neg", {"x", "^group"});
  CHECK(outline(checks + node("group", "NoOp", {"^a", "^p"})) == "x tensor<2xf32> | y | y");
  const Bytes update = node("v", "VarHandleOp") + node("set", "AssignVariableOp", {"v", "x"});
  CHECK(outline(checks + update + node("group", "NoOp", {"^a", "^set"})) ==
        "x tensor<2xf32> | v? set? y | y");
}

TEST_CASE("a TensorFlow 1 loop is carried, and is no cycle") {
  const Bytes loop = x() + node("merge", "Merge", {"x", "next"}) + node("body", "Neg", {"merge"}) +
                     node("next", "NextIteration", {"body"}) + node("exit", "Exit", {"merge"});
  CHECK(outline(loop, {.outputs = {"exit"}}) == "x tensor<2xf32> | next? merge? exit? body next? | exit");
}

TEST_CASE("a malformed graph is refused with cause and place") {
  CHECK_THROWS_WITH(parse(""), "m.pb: the graph has no nodes");
  CHECK_THROWS_WITH(parse(x() + x()), "node 'x' (tf.Placeholder): another node has the same name");
  CHECK_THROWS_WITH(parse(node("a", "Neg", {"b\n"})),
                    "node 'a' (tf.Neg): input 'b\\x0A' names no node of the graph");
  CHECK_THROWS_WITH(parse(x() + node("a", "Neg", {"b"}) + node("b", "Neg", {"x", "^a"})),
                    "node 'b' (tf.Neg): input '^a' depends on this node, so the graph has a cycle");
  CHECK_THROWS_WITH(parse(x() + node("a", "Neg", {"x:1"})), "node 'a' (tf.Neg): node 'x' has no output 1");
  CHECK_THROWS_WITH(parse(x() + placeholder("i", {2}, dt_int32) + node("a", "AddV2", {"x", "i"})),
                    "node 'a' (tf.AddV2): operand 'y' is i32, but operand 'x' is f32");
  CHECK_THROWS_WITH(parse(x() + node("a", "Neg", {"x"}, type_attr("T", dt_int32))),
                    Contains("attribute 'T' is i32"));
  CHECK_THROWS_WITH(parse(x() + node("a", "AddN", {"x"}, attr_field("N", varint(3, 2)))),
                    Contains("attribute 'N' is 2"));
  CHECK_THROWS_WITH(parse(varint(1, 1)), Contains("m.pb: byte 0: the file is damaged or of another format"));
}

TEST_CASE("a file that ends inside a node is refused at that node's offset") {
  const Bytes last = constant("c", dt_float, {2}, field(4, raw<float>({1, 2})));
  const std::string expected = str("m.pb: byte ", x().size(), ": the file is truncated");
  for (std::size_t size = 1; size < last.size(); ++size) {
    CHECK_THROWS_WITH(parse(x() + last.substr(0, size)), Contains(expected.c_str()));
  }
}

TEST_CASE("damaged bytes give a well-formed graph or an error with a place") {
  const Bytes model =
      x() + constant("c", dt_float, {2}, field(5, raw<float>({1, 2}))) +
      node("s", "AddV2", {"x", "c"}, type_attr("T", dt_float)) + node("t", "Twice", {"s", "^c"}) +
      node("u", "Custom", {"t:1"}, attr_field("l", field(1, packed(3, {1, 2})))) + producer(27);
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    Bytes damaged = model;
    damaged[random() % model.size()] = static_cast<char>(random() % (trial % 2 == 0 ? 256 : 24));
    Graph graph;
    try {
      graph = parse_graphdef(damaged, "m.pb", Dialect(Add, Twice));
    } catch (const Error& error) {
      CHECK(!error.place().empty());
      continue;
    }
    CHECK_NOTHROW(check_well_formed(graph));
  }
}

TEST_CASE("a function library is decoded") {
  const Bytes signature =
      field(1, "f") + field(2, field(1, "a") + varint(3, dt_float)) + field(3, field(1, "r"));
  const Bytes function = field(1, signature) + field(3, field(1, "n") + field(2, "Neg") + field(3, "a")) +
                         field(4, field(1, "r") + field(2, "n:y:0"));
  const Bytes bytes = field(2, field(1, function));
  const detail::graphdef::Source source{bytes, "m.pb"};
  const detail::graphdef::FunctionDef decoded =
      detail::graphdef::decode_graph({source, bytes}).functions.at(0);
  CHECK(str(decoded.name, ' ', decoded.inputs.at(0).name, ' ', decoded.outputs.at(0).name, ' ',
            decoded.nodes.at(0).op, ' ', decoded.returns.at(0).source) == "f a r Neg n:y:0");
}

TEST_CASE("lists of every kind, and functions, are carried as MLIR spells them") {
  const Bytes list = varint(3, -7) + varint(5, 1) + field(9, field(1, "g"));
  const Bytes attrs = attr_field("list", field(1, list)) + attr_field("f", field(10, field(1, "h"))) +
                      attr_field("open", field(9, "T"));
  const Graph graph = parse(x() + node("u", "Custom", {"x"}, attrs));
  const Op op = graph.main().ops().at(0);
  CHECK(op.attr<Verbatim>("list").text == R"([-7, true, @"g"])");
  CHECK(op.attr<Symbol>("f").name == "h");
  CHECK(op.attr<Verbatim>("open").text == R"(#tf_type.placeholder<"T">)");
}

TEST_CASE("a constant may not repeat its last number past the limit") {
  const Bytes values = field(5, raw<float>({1, 2}));
  CHECK_THROWS_WITH(parse(constant("c", dt_float, {limits::table_elements + 3}, values)),
                    Contains("(table_elements)"));
}

TEST_CASE("attributes and frames that are nested past the limit are refused") {
  Bytes value;
  Bytes frames = placeholder("0", {1});
  for (std::int64_t i = 1; i <= limits::nesting + 2; ++i) {
    value = field(10, field(2, field(1, "f") + field(2, value)));
    frames += node(str(i), "Enter", {str(i - 1)}, attr_field("frame_name", field(2, str("loop", i))));
  }
  CHECK_THROWS_WITH(parse(node("u", "Custom", {}, attr_field("f", value))),
                    Contains("attributes are nested past"));
  CHECK_THROWS_WITH(parse(frames), Contains("loops and conditions are nested past"));
}

}  // namespace
