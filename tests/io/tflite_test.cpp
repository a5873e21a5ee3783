#include "graft/io/tflite.hpp"

#include <doctest/doctest.h>

#include "graft/dialect/tf/control.hpp"
#include "graft/dialect/tf/layout.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/io/model.hpp"
#include "graft/ir/verifier.hpp"
#include "tflite_writer.hpp"

using namespace graft;
using namespace tflite_writer;
using Names = std::vector<std::string>;

namespace {

const Dialect& dialect() {
  static const Dialect all = tfl::dialect() + Dialect(tf::IfRegion, tf::WhileRegion, tf::Reshape);
  return all;
}

Graph parse(std::string_view bytes, const Selection& selection = {}) {
  Graph graph = parse_model(bytes, "m", dialect(), selection);
  check_well_formed(graph);
  return graph;
}

/// Also checks that the graph's MLIR text reads back as the same graph.
Graph parse(const ModelDraft& model, const Selection& selection = {}) {
  Graph graph = parse(Writer().write(model), selection);
  const Graph again = parse(to_mlir(graph));
  CHECK(to_mlir(again) == to_mlir(graph));
  walk(again, [](Op op) { CHECK((op.spec().is_declared() || op.is(builtin::constant))); });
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

std::string refusal(const ModelDraft& model, const Selection& selection = {}) {
  return refusal(Writer().write(model), selection);
}

Value result(const Graph& graph) { return graph.main().results().at(0); }

Names op_names(const Graph& graph) {
  Names names;
  walk(graph, [&](Op op) {
    if (!op.is(builtin::constant)) {
      names.emplace_back(op.name());
    }
  });
  return names;
}

ModelDraft unary(Code code, const TensorDraft& input = {"x"}, const TensorDraft& output = {"y"}) {
  return {{{{input, output}, {0}, {1}, {{code, {0}, {1}}}}}};
}

/// x -> RELU -> middle, and middle + w -> y.
ModelDraft chain() {
  const auto batch = [](const char* name) {
    return TensorDraft{.name = name, .shape{1, 2}, .signature{-1, 2}};
  };
  return {{{{batch("x"), batch("middle"), batch("w"), batch("y")},
            {0, 2},
            {3},
            {{relu, {0}, {1}}, {add, {1, 2}, {3}, 11, {{0, 3}}}}}}};
}

/// With the axis that old converters give a bias.
ModelDraft depthwise() {
  return {{{{{"x", {1, 4, 6, 2}, i8, 0, {0.5F}, {-3}},
             {"filter", {1, 1, 1, 2}, i8, 1, {0.25F, 0.125F}, {0, 0}, 3},
             {"bias", {2}, i32, 2, {0.125F, 0.0625F}, {0, 0}, 3},
             {"y", {1, 2, 2, 2}, i8, 0, {2.0F}, {5}}},
            {0},
            {3},
            {{depthwise_conv_2d, {0, 1, 2}, {3}, 2, {{0, 1}, {1, 3}, {2, 2}, {3, 1}, {4, 1}}}}}},
          {"\x07\xFF", bytes_of<std::int32_t>({10, -20})}};
}

ModelDraft dense(const Int32s& inputs) {
  return {
      {{{{"x", {1, 2}}, {"w", {3, 2}, f32, 1}, {"y", {1, 3}}}, {0}, {2}, {{fully_connected, inputs, {2}}}}},
      {bytes_of<float>({1, 2, 3, 4, 5, 6})}};
}

/// The condition is a vector of one element.
ModelDraft control(Code code) {
  const TensorDraft flag{"flag", {1}, boolean};
  const SubgraphDraft rectify = unary(relu).subgraphs[0];
  if (code == branch) {
    return {{{{flag, {"x"}, {"y"}}, {0, 1}, {2}, {{branch, {0, 1}, {2}, 92, {{0, 1}, {1, 2}}}}},
             rectify,
             {{{"x"}}, {0}, {0}, {}}}};
  }
  return {{{{flag, {"x"}, flag, {"y"}}, {0, 1}, {3}, {{loop, {0, 1}, {2, 3}, 93, {{0, 1}, {1, 2}}}}},
           {{flag, {"x"}}, {0, 1}, {0}, {}},
           {{flag, {"x"}, {"y"}}, {0, 1}, {0, 2}, {{relu, {1}, {2}}}}}};
}

}  // namespace

TEST_CASE("options, defaults and quantisation are read") {
  const Graph graph = parse(depthwise());
  const Op op = result(graph).op();
  CHECK(op.name() == "tfl.depthwise_conv_2d");
  CHECK(op.location().node == "y");
  CHECK(op.attr<Text>("padding") == "VALID");
  CHECK(op.attr<std::int64_t>("stride_w") == 3);
  CHECK(op.attr<std::int64_t>("stride_h") == 2);
  CHECK(op.attr<std::int64_t>("dilation_h_factor") == 1);
  CHECK(op.attr<Text>("fused_activation_function") == "RELU");
  CHECK(op.operand(0).type().quantization() == Quantization(0.5, -3));
  CHECK(op.operand(1).type().quantization() == Quantization({0.25, 0.125}, {0, 0}, 3));
  CHECK(op.operand(1).constant()->ints() == Ints{7, -1});
  CHECK(op.operand(2).type().quantization() == Quantization({0.125, 0.0625}, {0, 0}, 0));
  CHECK(to_string(op.result().type()) == "tensor<1x2x2x2x!quant.uniform<i8:f32, 2.0:5>>");
}

TEST_CASE("both fields of an operator's code are read") {
  ModelDraft old = unary(relu);
  old.has_wide_codes = false;
  CHECK(op_names(parse(old)) == Names{"tfl.relu"});
  CHECK(op_names(parse(unary(gelu))) == Names{"tfl.gelu"});
}

TEST_CASE("parameters on floats, and a scale of 0 on indices, are no quantisation") {
  CHECK(!result(parse(unary(relu, {"x", {2}, f32, 0, {0.5F}, {1}}))).type().is_quantized());
  CHECK(!result(parse(unary(relu, {"x", {2}, i32, 0, {0.0F}, {0}}, {"y", {2}, i32}))).type().is_quantized());
}

TEST_CASE("an absent bias is zeros, and no other input may be absent") {
  for (const Int32s& inputs : {Int32s{0, 1}, Int32s{0, 1, -1}}) {
    const Graph graph = parse(dense(inputs));
    CHECK(*result(graph).op().operand(2).constant() == Tensor::of<float>({3}, {0, 0, 0}));
  }
  CHECK(refusal(dense({0, -1, -1})) == "m: node 'y' (FULLY_CONNECTED): input 1 is not optional");
}

TEST_CASE("RESHAPE takes its shape from an input, or else from its option") {
  ModelDraft model = unary(reshape, {"x", {6}}, {"y", {}});
  SubgraphDraft& graph = model.subgraphs[0];
  graph.operators[0].options_tag = 17;
  graph.operators[0].new_shape = {-1, 2};
  CHECK(result(parse(model)).type().shape() == Shape{3, 2});
  graph.tensors.push_back({"shape", {2}, i32, 1});
  model.buffers = {bytes_of<std::int32_t>({2, 3})};
  graph.operators[0].inputs = {0, 2};
  CHECK(result(parse(model)).type().shape() == Shape{2, 3});
  graph.tensors[0].shape = {1};
  graph.operators[0].inputs = {0};
  graph.operators[0].new_shape = {0};
  CHECK(result(parse(model)).type().shape().empty());
}

TEST_CASE("a reduction may name an axis twice") {
  const ModelDraft model{
      {{{{"x", {2, 3}}, {"axes", {2}, i32, 1}, {"y", {2}}}, {0}, {2}, {{mean, {0, 1}, {2}}}}},
      {bytes_of<std::int32_t>({1, -1})}};
  CHECK(result(parse(model)).type().shape() == Shape{2});
}

TEST_CASE("a vector of one element serves as a scalar, also in MLIR text") {
  const ModelDraft model{
      {{{{"x", {2, 3}}, {"axis", {1}, i32, 1, {1}, {0}}, {"y", {2, 3}}}, {0}, {2}, {{cumsum, {0, 1}, {2}}}}},
      {bytes_of<std::int32_t>({1})}};
  const Graph text = parse(R"(func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %axis = arith.constant dense<[1]> : tensor<1xi32>
    %y = "tfl.cumsum"(%x, %axis) : (tensor<2x3xf32>, tensor<1xi32>) -> tensor<2x3xf32>
    return %y : tensor<2x3xf32>
  })");
  CHECK(*result(parse(model)).op().operand(1).constant() == Tensor::of<std::int32_t>({}, {1}));
  CHECK(*result(text).op().operand(1).constant() == Tensor::of<std::int32_t>({}, {1}));
}

TEST_CASE("dynamic-range weights, and an activation that TFLite ignores, get one note each") {
  ModelDraft model = dense({0, 1});
  SubgraphDraft& graph = model.subgraphs[0];
  model.buffers = {"\x1B\x0E"};
  graph.tensors[1] = {"w", {3, 2}, int2, 1, {0.5F}, {0}};
  graph.tensors.insert(graph.tensors.end(), {{"again", {1, 3}}, {"sum", {1, 3}}});
  graph.operators.insert(graph.operators.end(),
                         {{fully_connected, {0, 1}, {3}}, {add, {2, 3}, {4}, 11, {{0, 5}}}});
  graph.outputs = {4};
  Names notes;
  const Graph read = parse(model, {.note = [&](const std::string& note) { notes.push_back(note); }});
  REQUIRE(notes.size() == 2);
  CHECK(notes[0].starts_with("dynamic-range weights are taken as the floats that they stand for"));
  CHECK(notes[1] == "the fused activation SIGN_BIT of tfl.add is ignored, as TFLite's kernel does");
  const Op weights = result(read).op().operand(0).op().operand(1).op();
  CHECK(weights.name() == "tfl.dequantize");
  CHECK(weights.operand(0).constant()->ints() == Ints{-1, -2, 1, 0, -2, -1});
}

TEST_CASE("QUANTIZE may round constant weights by channel, as training with FakeQuant leaves them") {
  const TensorDraft rounded{
      .name = "q", .shape{2, 2}, .type = i8, .scales{0.5, 0.01F}, .zero_points{0, 0}, .axis = 1};
  const ModelDraft model{{{{{.name = "w", .shape{2, 2}, .buffer = 1}, rounded, {"y", {2, 2}}},
                           {},
                           {2},
                           {{quantize, {0}, {1}}, {dequantize, {1}, {2}}}}},
                         {bytes_of<float>({1.3F, 0.104F, -0.8F, -5})}};
  CHECK(result(parse(model)).op().operand(0).constant()->ints() == Ints{3, 10, -2, -128});
}

TEST_CASE("weights may have a scale for each block of a row") {
  ModelDraft model = dense({0, 1});
  SubgraphDraft& graph = model.subgraphs[0];
  model.buffers = {"\x21\xF3\x78", bytes_of<std::uint16_t>({0x3800, 0xC000, 0x3C00})};
  graph.tensors[1] = {.name = "w", .shape{3, 2}, .type = int4, .buffer = 1, .blocks{{0, 3}, {2, 2}}};
  graph.tensors.push_back({"scales", {3, 1}, f16, 2});
  CHECK(*result(parse(model)).op().operand(1).constant() ==
        Tensor::of<float>({3, 2}, {0.5, 1, -6, 2, -8, 7}));
  graph.tensors[1].blocks[2] = 1;
  CHECK(refusal(model).ends_with(
      "tensor 'w': tensor<3x2xi8> cannot have the scales tensor<3x1xf16> for blocks of 1"));
  graph.tensors[1].blocks[0] = 9;
  CHECK(refusal(model).ends_with("tensor 'w': the scales of its blocks are not a constant"));
}

TEST_CASE("a sparse layout must lie within its tensor") {
  const auto refused = [](const SparsityDraft& layout, const Int32s& shape = {2, 4}) {
    return refusal({{{{{.name = "w", .shape = shape, .buffer = 1, .sparsity = layout}, {"y", shape}},
                      {},
                      {1},
                      {{densify, {0}, {1}}}}},
                    {bytes_of<float>({1, 2})}});
  };
  const LevelDraft rows{2};
  const LevelDraft columns{0, {0, 1, 2}, {3, 0}};
  CHECK(refused({{0, 1}, {rows, columns}}) == "accepted");
  CHECK(refused({{0, 1}, {rows, {0, {0, 1, 2}, {4, 0}}}}) ==
        "m: node 'y' (DENSIFY): tensor 'w': index 4 is outside a sparse axis of 4");
  CHECK(refused({{0, 0}, {rows, columns}}).ends_with("must describe each of 2 axes once"));
  CHECK(refused({{0, 1}, {rows}}).ends_with("must describe each of 2 axes once"));
  CHECK(refused({{0, 1}, {{3}, columns}}).ends_with("a dense axis of 2 positions is said to have 3"));
  for (const Int32s& segments : {Int32s{0, 2}, Int32s{0, 3, 2}, Int32s{-1, 1, 2}, Int32s{0, 1, 3}}) {
    CHECK(refused({{0, 1}, {rows, {0, segments, {3, 0}}}}).ends_with("must cut its 2 indices into 2 runs"));
  }
  CHECK(refused({{0, 1}, {rows, {0, {0, 1, 3}, {3, 0, 1}}}}).ends_with("but its buffer has 8 bytes"));
  CHECK(refused({{0, 1, 2}, {rows, columns, {0}}, {1}}).ends_with("blocks of 0 do not divide an axis of 4"));
  CHECK(refused({{0, 1, 2}, {rows, columns, {1}}, {2}}).ends_with("blocks cannot lie along the axes [2]"));
  CHECK(refused({{0, 1}, {rows, columns}}, {2, 1 << 28}).ends_with("(table_elements)"));
}

TEST_CASE("MediaPipe's transposed convolution has the size in the file, or else that of its kernel") {
  const auto model = [](const Int32s& options, const Int32s& size) {
    return ModelDraft{
        {{{{"x", {1, 3, 4, 1}}, {"w", {1, 3, 2, 1}, f32, 1}, {"bias", {1}, f32, 2}, {"y", size}},
          {0},
          {3},
          {{.code = custom,
            .inputs{0, 1, 2},
            .outputs{3},
            .custom_name = "Convolution2DTransposeBias",
            .custom_options = bytes_of(options)}}}},
        {bytes_of<float>({1, 2, 3, 4, 5, 6}), bytes_of<float>({7})}};
  };
  const Graph same = parse(model({1, 3, 2}, {1, 6, 12, 1}));
  CHECK(op_names(same) == Names{"tfl.transpose_conv"});
  CHECK(result(same).op().attr<std::int64_t>("stride_w") == 3);
  CHECK(result(parse(model({1, 3, 2}, {}))).shape() == Shape{1, 5, 10, 1});
  CHECK(result(parse(model({2, 3, 2}, {}))).shape() == Shape{1, 7, 11, 1});
  CHECK(refusal(model({1, 3}, {})) ==
        "m: node 'y' (Convolution2DTransposeBias): its options have only 8 bytes");
  CHECK(refusal(model({1, 0, 2}, {})).ends_with("cannot be the padding 1 and the strides 0 and 2"));
}

TEST_CASE("f16 weights are read") {
  ModelDraft model{{{{{"w", {2}, f16, 1}, {"y"}}, {}, {1}, {{dequantize, {0}, {1}}}}}};
  model.buffers = {bytes_of<std::uint16_t>({0x3C00, 0xC000})};
  const Graph graph = parse(model);
  CHECK(result(graph).op().operand(0).constant()->to_vector<float>() == std::vector<float>{1, -2});
}

TEST_CASE("data may follow the flatbuffer") {
  ModelDraft model = dense({0, 1});
  model.buffer_offset = 4097;
  std::string bytes = Writer().write(model);
  bytes.resize(4097);
  bytes += model.buffers[0];
  const Graph graph = parse(bytes);
  CHECK(*result(graph).op().operand(1).constant() == Tensor::of<float>({3, 2}, {1, 2, 3, 4, 5, 6}));
  bytes.pop_back();
  CHECK(refusal(bytes).ends_with("the data of buffer 1 ends after the file"));
}

TEST_CASE("an unknown batch is 1 unless it is pinned") {
  Names notes;
  const Graph one = parse(chain(), {.note = [&](const std::string& note) { notes.push_back(note); }});
  CHECK(result(one).type().shape() == Shape{1, 2});
  CHECK(notes.size() == 2);
  CHECK(result(parse(chain(), {.inputs = {{"x", Shape{5, 2}}}})).type().shape() == Shape{5, 2});
  CHECK(refusal(chain(), {.inputs = {{"x", Shape{5, 3}}}}) ==
        "m: input 'x' is tensor<?x2xf32>, so it cannot have the shape [5, 3]");
}

TEST_CASE("any tensor can be an input or an output") {
  const Graph head = parse(chain(), {.outputs = {"middle"}});
  CHECK(input_names(head.main()) == Names{"x"});
  CHECK(output_names(head.main()) == Names{"middle"});
  CHECK(op_names(head) == Names{"tfl.relu"});
  const Graph tail = parse(chain(), {.inputs = {{"middle"}}});
  CHECK(input_names(tail.main()) == Names{"middle", "w"});
  CHECK(op_names(tail) == Names{"tfl.add"});
  CHECK(input_names(parse(chain(), {.inputs = {{"w"}, {}}}).main()) == Names{"w", "x"});
  CHECK(refusal(chain(), {.outputs = {"z"}}) == "m: there is no tensor 'z'; the model's outputs are 'y'");
}

TEST_CASE("tensors need no names") {
  ModelDraft model = chain();
  for (TensorDraft& tensor : model.subgraphs[0].tensors) {
    tensor.name = "";
  }
  CHECK(input_names(parse(model).main()) == Names{"arg0", "arg1"});
  model.subgraphs[0].tensors[0].name = model.subgraphs[0].tensors[1].name = "twin";
  CHECK(refusal(model, {.outputs = {"twin"}}) == "m: more than one tensor is called 'twin'");
}

TEST_CASE("a signature picks a subgraph, and its keys name tensors") {
  ModelDraft model = chain();
  model.subgraphs.push_back(unary(gelu).subgraphs[0]);
  model.signatures = {{"second", 1, {{"in", 0}}, {{"out", 1}}},
                      {"first", 0, {{"a", 2}, {"b", 0}}, {{"sum", 3}}}};
  CHECK(input_names(parse(model).main()) == Names{"x", "w"});
  const Graph by_key = parse(model, {.inputs = {{"a"}}, .outputs = {"sum"}});
  CHECK(input_names(by_key.main()) == Names{"a", "x"});
  CHECK(result(by_key).op().operand(1) == by_key.main().arguments()[0]);
  const Graph second = parse(model, {.signature = "second"});
  CHECK(op_names(second) == Names{"tfl.gelu"});
  CHECK(output_names(second.main()) == Names{"out"});
  CHECK(refusal(model, {.signature = "third"}) ==
        "m: there is no signature 'third'; the model has 'second', 'first'");
}

TEST_CASE("stated types must agree with inferred ones") {
  CHECK(refusal(unary(relu, {"x"}, {"y", {3}})) ==
        "m: node 'y' (RELU): result 0 is said to be tensor<3xf32>, but the operands give tensor<2xf32>");
  ModelDraft model = unary(reshape, {"x", {2}, i8, 0, {0.5F}, {0}}, {"y", {2}, i8, 0, {0.25F}, {0}});
  model.subgraphs[0].operators[0].options_tag = 17;
  model.subgraphs[0].operators[0].new_shape = {2};
  CHECK(result(parse(model)).type().quantization() == Quantization(0.25, 0));
}

TEST_CASE("what is not supported is refused by name, if an output needs it") {
  const auto refused = [](Code code, const std::string& name = "") {
    ModelDraft model = chain();
    model.subgraphs[0].operators[1].code = code;
    model.subgraphs[0].operators[1].custom_name = name;
    CHECK(refusal(model, {.outputs = {"middle"}}) == "accepted");
    return refusal(model);
  };
  CHECK(refused(custom, "Detect\n") ==
        "m: node 'y': the custom operator 'Detect\\x0A' is not supported; a rule file can declare it with "
        "custom_op");
  CHECK(refused(custom, "FlexErf") == "m: node 'y': the Flex operator 'FlexErf' is not supported");
  CHECK(refused(skip_gram) == "m: node 'y' (SKIP_GRAM): this operator is not supported");
  CHECK(
      refused(Code{109}).ends_with("(WHERE): this operator is not supported: how many results it has depends "
                                   "on the data, and TOSA needs static shapes"));
  CHECK(refused(Code{148}).ends_with("its result is random, and TOSA has no random numbers"));
  CHECK(refused(Code{999}) == "m: node 'y': builtin operator 999 is not known");
}

TEST_CASE("every kind of operator that is not supported is named at once") {
  ModelDraft model = chain();
  model.subgraphs[0].operators[0].code = skip_gram;
  model.subgraphs[0].operators[1].code = Code{999};
  const std::string message = refusal(model);
  CHECK(message.find("node 'middle' (SKIP_GRAM): this operator is not supported") != std::string::npos);
  CHECK(message.find("node 'y': builtin operator 999 is not known") != std::string::npos);
}

TEST_CASE("the operators on a variable are read in their order, also if no output needs them") {
  const std::string bytes =
      Writer().write({{{{{"x"}, {"v", {}, resource}, {"y"}},
                        {0},
                        {2},
                        {{var_handle, {}, {1}}, {read_variable, {1}, {2}}, {assign_variable, {1, 0}, {}}}}}});
  const Graph graph = parse(to_mlir(parse(bytes, {.outputs = {"y:0"}})));
  const std::vector<Op> ops = graph.main().ops();
  REQUIRE(ops.size() == 3);
  CHECK(ops[1].name() == "tfl.read_variable");
  CHECK(ops[2].name() == "tfl.assign_variable");
}

TEST_CASE("an operator that is passed over keeps its operands and options, also when it is read again") {
  for (const TensorDraft& weights :
       {TensorDraft{"w", {3, 2}, i8, 1}, TensorDraft{"w", {3, 1}, bfloat16, 1}}) {
    ModelDraft model = dense({0, 1, -1});
    model.buffers = {"123456"};
    model.subgraphs[0].tensors[1] = weights;
    std::string place;
    const Selection lenient{.on_unsupported = [&](const Error& error) { place = error.place(); }};
    const Graph graph = parse(to_mlir(parse(Writer().write(model), lenient)));
    const Op op = result(graph).op();
    CHECK(place == "node 'y' (tfl.fully_connected)");
    CHECK(!op.spec().is_declared());
    CHECK(op.attr<Ints>("graft.absent_operands") == Ints{2});
    CHECK(!op.attr<bool>("keep_num_dims"));
    CHECK(op.operand(1).op().attributes().front().value.get<Tensor>().bytes().size() == 6);
  }
}

TEST_CASE("an operator that its declaration rejects can be passed over, but damage cannot") {
  const Selection lenient{.on_unsupported = [](const Error&) {}};
  const Graph graph = parse(Writer().write(unary(relu, {"x"}, {"y", {3}})), lenient);
  CHECK(result(graph).op().attr<Text>("graft.unsupported").starts_with("result 0 is said to be"));
  ModelDraft model = chain();
  std::swap(model.subgraphs[0].operators[0], model.subgraphs[0].operators[1]);
  CHECK(refusal(model, lenient).ends_with("is neither an input nor the result of an earlier operator"));
}

TEST_CASE("other kinds of tensors and of quantisation are refused by name") {
  const auto refused = [](TensorDraft weights) {
    ModelDraft model = dense({0, 1});
    model.buffers = {"123456"};
    weights.shape = {3, 2};
    weights.buffer = 1;
    model.subgraphs[0].tensors[1] = weights;
    return refusal(model).substr(std::string_view("m: node 'y' (FULLY_CONNECTED): ").size());
  };
  CHECK(refused({"w", {}, bfloat16}) == "tensor 'w': the element type bfloat16 is not supported");
  CHECK(refused({"w", {}, int4}) == "tensor 'w' is tensor<3x2xi8>, but its buffer has 6 bytes");
  CHECK(refusal(unary(quantize, {"x"}, {"y", {2}, int4, 0, {1}, {0}}))
            .ends_with("tensor 'y': the element type int4 is only supported for constants"));
  CHECK(refused({"w", {}, i8, 0, {1, 1}, {0, 0}}) ==
        "tensor 'w': tensor<3x2xi8> cannot have 2 scales along axis 0");
  CHECK(refused({"w"}) == "tensor 'w' is tensor<3x2xf32>, but its buffer has 6 bytes");
}

TEST_CASE("the edges of a model may be uint8") {
  const TensorDraft unsigned_bytes{"u", {2}, u8, 0, {0.5F}, {130}};
  const TensorDraft signed_bytes{"i", {2}, i8, 0, {0.5F}, {2}};
  CHECK(result(parse(unary(quantize, unsigned_bytes, signed_bytes))).dtype() == DType::i8);
  CHECK(result(parse(unary(quantize, signed_bytes, unsigned_bytes))).dtype() == DType::u8);
  CHECK(result(parse(unary(quantize, {"x"}, unsigned_bytes))).type().quantization() ==
        Quantization(0.5, 130));
  CHECK(result(parse(unary(dequantize, unsigned_bytes))).dtype() == DType::f32);
}

TEST_CASE("IF and WHILE become ops with regions, on scalar conditions") {
  const Graph branches = parse(control(branch));
  const Op choice = result(branches).op();
  CHECK(choice.name() == "tf.IfRegion");
  CHECK(choice.operand(0).type() == Type(DType::boolean, {}));
  CHECK(choice.region(0).results()[0].op().name() == "tfl.relu");
  CHECK(choice.region(1).results()[0] == branches.main().arguments()[1]);
  const Graph loops = parse(control(loop));
  const Op repeat = result(loops).op();
  CHECK(repeat.name() == "tf.WhileRegion");
  CHECK(repeat.region(0).results()[0].type() == Type(DType::boolean, {}));
  CHECK(repeat.region(1).results()[1].op().name() == "tfl.relu");

  ModelDraft endless = control(loop);
  endless.subgraphs[0].operators[0].options[1] = 0;
  CHECK(refusal(endless).find("subgraphs call themselves") != std::string::npos);
}

TEST_CASE("references that lead nowhere are errors") {
  const auto broken = [](auto change) {
    ModelDraft model = chain();
    change(model.subgraphs[0]);
    return refusal(model);
  };
  CHECK(broken([](auto& graph) { graph.operators[0].inputs = {9}; }).ends_with("there is no tensor 9"));
  CHECK(broken([](auto& graph) { graph.outputs = {-1}; }).ends_with("there is no tensor -1"));
  CHECK(
      broken([](auto& graph) { graph.operators[1].options_tag = 1; }).ends_with("those of another operator"));
  CHECK(broken([](auto& graph) { graph.operators[1].options[0] = 9; }).ends_with("has the unknown value 9"));
  CHECK(broken([](auto& graph) {
          std::swap(graph.operators[0], graph.operators[1]);
        }).ends_with("is neither an input nor the result of an earlier operator"));
  CHECK(broken([](auto& graph) {
          graph.operators.push_back(graph.operators[1]);
        }).ends_with("result 0 has been read or written before"));
}

TEST_CASE("sharing cannot make a small file large") {
  constexpr std::uint32_t count = 200;
  constexpr std::int32_t length = 1 << 16;
  ModelDraft model{{{}}, std::vector<std::string>(count, std::string(length, 'a'))};
  SubgraphDraft& graph = model.subgraphs[0];
  for (std::uint32_t i = 0; i < count; ++i) {
    graph.tensors.push_back({"w", {length}, i8, 1});
    graph.outputs.push_back(static_cast<std::int32_t>(i));
  }
  const Graph shared = parse(Writer().write(model));
  CHECK(result(shared).constant()->bytes().data() ==
        shared.main().results().back().constant()->bytes().data());
  for (std::uint32_t i = 0; i < count; ++i) {
    graph.tensors[i].buffer = i + 1;
  }
  CHECK(refusal(model).ends_with("it would grow more than 16 times"));

  // Each subgraph runs the next one in both of its branches.
  ModelDraft doubling = control(branch);
  doubling.subgraphs = std::vector<SubgraphDraft>(40, doubling.subgraphs[0]);
  for (std::int32_t i = 0; SubgraphDraft& each : doubling.subgraphs) {
    ++i;
    each.tensors[2].name = std::string(4096, 'y');
    each.operators[0] = {branch, {0, 0, 1}, {2}, 92, {{0, i}, {1, i}}};
  }
  doubling.subgraphs.back().operators = {{relu, {1}, {2}}};
  CHECK(refusal(doubling).ends_with("it would grow more than 16 times"));
}

TEST_CASE("a file is read at any address, and cut short is an error or the same graph") {
  for (const ModelDraft& model : {depthwise(), control(loop)}) {
    const std::string bytes = Writer().write(model);
    const std::string whole = to_mlir(parse(bytes));
    CHECK(to_mlir(parse(std::string_view(' ' + bytes).substr(1))) == whole);
    std::size_t refused = 0;
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      const std::vector<char> part(bytes.data(), bytes.data() + size);  // Exact, for the sanitizer.
      try {
        CHECK(to_mlir(parse_tflite({part.data(), size}, "m", dialect())) == whole);
      } catch (const Error& error) {
        CHECK(error.place().starts_with(size < 8 ? "m" : "m: byte "));
        ++refused;
      }
    }
    CHECK(refused + 8 > bytes.size());
  }
}

TEST_CASE("tfl ops are read in the forms that TensorFlow writes") {
  const Graph graph = parse(R"(
!q = !quant.uniform<i8:f32, 0.5:-3>
func.func @main(%x: tensor<2x2xf32>, %unused: none) -> (tensor<2x3xf32>, tensor<2x2x!q>) {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %0 = tfl.add %x, %w {fused_activation_function = "RELU"} : tensor<2x2xf32>
  %1 = tfl.mul(%0, %w) <{fused_activation_function = "NONE"}> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = "tfl.fully_connected"(%1, %w, %none) <{asymmetric_quantize_inputs = false, fused_activation_function = "NONE",
      keep_num_dims = false, weights_format = "DEFAULT"}> : (tensor<2x2xf32>, tensor<2x2xf32>, none) -> tensor<2x2xf32>
  %p = arith.constant dense<[[0, 0], [1, 0]]> : tensor<2x2xi32>
  %3 = "tfl.mirror_pad"(%2, %p) <{mode = #tfl<mirror_pad_attr REFLECT>}>
      : (tensor<2x2xf32>, tensor<2x2xi32>) -> tensor<2x3xf32>
  %4 = "tfl.quantize"(%x) <{qtype = tensor<2x2x!q>}> : (tensor<2x2xf32>) -> tensor<2x2x!q>
  %f = "tfl.pseudo_qconst"() <{qtype = tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {0.5,0.25}>>,
      value = dense<3> : tensor<2x2xi8>}> : () -> tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {0.5,0.25}>>
  %5 = "tfl.fully_connected"(%4, %f, %unused)
      : (tensor<2x2x!q>, tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {0.5,0.25}>>, none) -> tensor<2x2x!q>
  return %3, %5 : tensor<2x3xf32>, tensor<2x2x!q>
})");
  CHECK(op_names(graph) == Names{"tfl.add", "tfl.mul", "tfl.fully_connected", "tfl.mirror_pad",
                                 "tfl.quantize", "tfl.fully_connected"});
  walk(graph, [](Op op) { CHECK((op.spec().is_declared() || op.is(builtin::constant))); });
  CHECK(result(graph).op().attr<Text>("mode") == "REFLECT");
  CHECK(*graph.main().results()[1].op().operand(2).constant() == Tensor::of<std::int32_t>({2}, {0, 0}));
  const std::string text = to_mlir(graph);
  CHECK(to_mlir(parse(text)) == text);
  for (const char* spelling :
       {"#tfl<mirror_pad_attr REFLECT>", "\"tfl.pseudo_const\"", "\"tfl.pseudo_qconst\"",
        "{qtype = tensor<2x2x!quant.uniform<i8:f32, 0.5:-3>>}"}) {
    CHECK(text.find(spelling) != std::string::npos);
  }
}

TEST_CASE("tfl.while is a loop, and an op that is not declared keeps its absent operands") {
  const Graph graph = parse(R"(
func.func @main(%x: tensor<i1>) -> tensor<i1> {
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.while"(%x) ({
  ^bb0(%a: tensor<i1>):
    "tfl.yield"(%a) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<i1>):
    %1 = "tfl.svdf"(%a, %none) : (tensor<i1>, none) -> tensor<i1>
    "tfl.yield"(%1) : (tensor<i1>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<i1>
  return %0 : tensor<i1>
})");
  CHECK(result(graph).op().name() == "tf.WhileRegion");
  CHECK(op_names(graph).front() == "tfl.no_value");
  CHECK(to_mlir(parse(to_mlir(graph))) == to_mlir(graph));
}

TEST_CASE("a file is read by its path") {
  const std::string path = GRAFT_SOURCE_DIR "/tests/fuzz/seeds/tflite/int8.tflite";
  CHECK(to_mlir(read_tflite(path, tfl::dialect())) == to_mlir(read_model(path, tfl::dialect())));
}
