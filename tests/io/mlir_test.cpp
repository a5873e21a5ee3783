#include "graft/io/mlir.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/ir/verifier.hpp"

using namespace graft;

namespace {

Graph parse(std::string_view text) {
  static const Dialect dialect = tf::dialect() + tosa::dialect();
  Graph graph = parse_mlir(text, "m.mlir", dialect);
  check_well_formed(graph);
  return graph;
}

/// What graft prints for the text, which must be a fixed point.
std::string reprint(std::string_view text) {
  std::string printed = to_mlir(parse(text));
  CHECK(to_mlir(parse(printed)) == printed);
  return printed;
}

/// A function of `%x`, a `tensor<2xf32>`, that returns nothing.
std::string body(std::string_view ops) {
  return str("func.func @main(%x: tensor<2xf32>) {\n", ops, "\nreturn\n}\n");
}

Tensor constant(std::string_view value, std::string_view after = {}) {
  const Graph graph = parse(str(body(str("%c = arith.constant ", value)), after));
  return *graph.main().ops().at(0).result().constant();
}

Error error_of(std::string_view text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error;
  }
  return {Error::Kind::invalid, "no error"};
}

doctest::String message(std::string_view text) { return error_of(text).what(); }
doctest::String text_of(const std::string& text) { return text.c_str(); }

std::string repeat(std::string_view piece, int count) {
  std::string out;
  for (int i = 0; i < count; ++i) {
    out += piece;
  }
  return out;
}

// As mlir-opt prints TOSA, with debug information.
constexpr std::string_view custom = R"(#loc3 = loc("x")
module attributes {tf.versions = {producer = 1 : i32}} {
  func.func private @unused(tensor<f32>) -> tensor<f32> loc(#loc1)
  func.func @main(%arg0: tensor<1x4x2x2xf32> loc("x"), %arg1: tensor<i1>, %arg2: tensor<i32>) -> (tensor<1x2x4x2xf32> {graft.name = "y"}, tensor<i32>) {
    %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32> loc(#loc44)
    %1 = tosa.const_shape  {values = dense<[1, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4> loc(#loc1)
    %2 = tosa.clamp %arg0 {max_val = 0x7F800000 : f32, min_val = 0.000000e+00 : f32, nan_mode = IGNORE} : (tensor<1x4x2x2xf32>) -> tensor<1x4x2x2xf32> loc(#loc46)
    %3 = tosa.avg_pool2d %2, %0, %0 {acc_type = f32, kernel = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x2x2xf32>
    %4 = tosa.transpose %3 {perms = array<i32: 0, 2, 1, 3>} : (tensor<1x4x2x2xf32>) -> tensor<1x2x4x2xf32>
    %5 = tosa.reshape %4, %1 : (tensor<1x2x4x2xf32>, !tosa.shape<4>) -> tensor<1x2x4x2xf32>
    %6 = tosa.reduce_max %5 {axis = 1 : i32} : (tensor<1x2x4x2xf32>) -> tensor<1x1x4x2xf32>
    %7 = tosa.cast %6 : (tensor<1x1x4x2xf32>) -> tensor<1x1x4x2xf16>
    %8 = tosa.cond_if %arg1 (%arg3 = %arg2) : tensor<i1> (tensor<i32>) -> tensor<i32> {
    ^bb0(%arg3: tensor<i32> loc("a.mlir":20:38)):
      tosa.yield %arg3 : tensor<i32> loc(#loc1)
    } else {
    ^bb0(%arg3: tensor<i32>):
      tosa.yield %arg3 : tensor<i32>
    } loc(#loc1)
    %9:2 = tosa.while_loop (%arg3 = %arg1, %arg4 = %8) : (tensor<i1>, tensor<i32>) -> (tensor<i1>, tensor<i32>) {
      tosa.yield %arg3 : tensor<i1>
    } do {
    ^bb0(%arg3: tensor<i1>, %arg4: tensor<i32>):
      tosa.yield %arg3, %arg4 : tensor<i1>, tensor<i32>
    }
    %10 = call @"g h"(%0) : (tensor<1xf32>) -> tensor<1xf32>
    return %5, %9#1 : tensor<1x2x4x2xf32>, tensor<i32> loc(#loc1)
  } loc(#loc1)
  func.func private @"g h"(%arg0: tensor<1xf32>) -> tensor<1xf32> {
    return %arg0 : tensor<1xf32>
  }
} loc(#loc1)
#loc1 = loc("a.mlir":2:1)
#loc8 = loc("Relu:")
#loc9 = loc("relu")
#loc44 = loc("zero"(#loc1))
#loc45 = loc(callsite(#loc9 at #loc1))
#loc46 = loc(fused<"why">[#loc8, #loc45])
)";

}  // namespace

TEST_CASE("a graph is printed an op to a line, with its names") {
  Graph graph;
  Builder b(graph);
  const Value x = b.argument(Type(DType::i8, {2}), "x");
  b.locate({.node = "relu", .op = "tf.Relu"});
  const Op op = b.create(tosa::clamp, Values{x}, {{"min_val", 0.0}, {"max_val", 127.0}});
  b.set_results({op.result()}, {"y"});
  CHECK(to_mlir(graph) == R"(module {
  func.func @main(%arg0: tensor<2xi8> {graft.name = "x"}) -> (tensor<2xi8> {graft.name = "y"}) {
    %0 = tosa.clamp %arg0 {min_val = 0 : i8, max_val = 127 : i8, nan_mode = PROPAGATE} : (tensor<2xi8>) -> tensor<2xi8> loc("relu")
    return %0 : tensor<2xi8>
  }
}
)");
}

TEST_CASE("any name survives, and none looks like syntax") {
  std::string name = "func.func @main() -> tensor<1xf32> attributes ";
  for (int byte = 0; byte < 256; ++byte) {
    name += static_cast<char>(byte);
  }
  Graph graph;
  Builder b(graph);
  const Value x = b.argument(Type(DType::f32, {}), name);
  b.locate({.node = name, .op = {}});
  b.set_results(
      b.create_opaque("my." + name, {}, Types{x.type()}, {{name, name}, {"f", Symbol{name}}}).results(),
      {name});
  const std::string text = to_mlir(graph);
  CHECK(text.find("func.func") == text.rfind("func.func"));
  CHECK(text.find("@main") == text.rfind("@main"));
  CHECK(text.find("tensor<1xf32>") == std::string::npos);
  CHECK(text.find(" attributes ") == std::string::npos);
  CHECK(std::count(text.begin(), text.end(), '\n') == 6);

  const Graph read = parse(text);
  const Op op = read.main().ops().at(0);
  CHECK(read.main().arguments().at(0).op().location().node == name);
  CHECK(read.main().result_names().at(0) == name);
  CHECK(op.location().node == name);
  CHECK(op.name() == "my." + name);
  CHECK(op.attr<Text>(name) == name);
  CHECK(op.attr<Symbol>("f").name == name);
}

TEST_CASE("constants keep every bit") {
  std::mt19937 random(1);
  std::vector<Tensor> all{Tensor::of<float>({6}, {NAN, -INFINITY, -0.0F, 1e-45F, 7.038531e-26F, 1e20F}),
                          Tensor::of<double>({3}, {5e-324, 1.7976931348623157e308, 0.1}),
                          Tensor::of<std::int64_t>({2}, {INT64_MIN, INT64_MAX}),
                          Tensor::splat(Type(DType::f32, {1 << 20, 1 << 10}), 0.1F),
                          Tensor::of<std::int64_t>({2}, {3, -1}).cast(DType::index)};
  for (const DType dtype : dtypes::all.members()) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{2, 1, 16}, Shape{33}, Shape{70'001}}) {
      const Type type(dtype, shape);
      std::vector<std::byte> bytes(static_cast<std::size_t>(type.size()) * byte_width(dtype));
      for (std::byte& byte : bytes) {
        byte = static_cast<std::byte>(random() % (dtype == DType::boolean ? 2 : 256));
      }
      all.push_back(Tensor::from_bytes(type, bytes));
    }
  }
  Graph graph;
  Builder b(graph);
  Values results;
  for (const Tensor& tensor : all) {
    results.push_back(b.constant(tensor));
  }
  b.set_results(results);
  std::string text;
  print_mlir(graph, [&](std::string_view piece) {
    CHECK(piece.size() < 300'000);
    CHECK(text.size() % 4096 == 0);
    text += piece;
  });
  CHECK(detail::mlir::least_size(graph) <= text.size());
  CHECK(detail::mlir::least_size(graph) > text.size() / 2);
  const Graph read = parse(text);
  results = read.main().results();
  for (std::size_t i = 0; i < all.size(); ++i) {
    CAPTURE(i);
    CHECK((*results.at(i).constant() == all[i]));
  }
}

TEST_CASE("every spelling of elements is read") {
  CHECK(constant("dense<[[1, -2], [0x10, 255]]> : tensor<2x2xi8>").ints() == Ints{1, -2, 16, -1});
  CHECK(constant("dense<255> : tensor<2 x ui8>").ints() == Ints{255, 255});
  CHECK(constant("dense<\"0x0100fFFF\"> : tensor<2xi16>").ints() == Ints{1, -1});
  CHECK(constant("dense<\"0x0700\"> : tensor<3xi16>").ints() == Ints{7, 7, 7});
  CHECK(constant("dense<\"0x0D01\"> : tensor<9xi1>").ints() == Ints{1, 0, 1, 1, 0, 0, 0, 0, 1});
  CHECK(constant("dense<\"0xFF\"> : tensor<9xi1>").ints() == Ints(9, 1));
  CHECK(constant("dense<\"0x010001\"> : tensor<3xi1>").ints() == Ints{1, 0, 1});
  CHECK(constant("dense<[true, 0, 1]> : tensor<3xi1>").ints() == Ints{1, 0, 1});
  CHECK(constant("dense<[1., -2.5E+1, 0x3C00]> : tensor<3xf16>").ints() == Ints{1, -25, 1});
  CHECK(constant("dense<> : tensor<0xf32>").size() == 0);
  CHECK(constant("dense<[[], []]> : tensor<2x0xf32>").shape() == Shape{2, 0});
  CHECK(constant("dense_resource<w> : tensor<2xi16>",
                 "{-# dialect_resources: {builtin: {w: \"0x0200000001000200\"}} #-}")
            .ints() == Ints{1, 2});
}

TEST_CASE("TOSA's custom forms are read") {
  const Graph graph = parse(custom);
  const std::vector<Op> ops = graph.main().ops();
  REQUIRE(ops.size() == 11);
  CHECK(graph.functions().size() == 2);
  CHECK(graph.main().arguments()[0].op().location().node == "x");
  CHECK(graph.main().result_names() == std::vector<std::string>{"y", ""});
  CHECK(ops[0].location().node == "zero");
  CHECK(ops[1].result().dtype() == DType::index);
  CHECK(ops[2].place() == "m.mlir:7:10: node 'relu' (tosa.clamp)");
  CHECK(std::isinf(ops[2].attr<double>("max_val")));
  CHECK(ops[2].attr<Text>("nan_mode") == "IGNORE");
  CHECK(ops[3].attr<DType>("acc_type") == DType::f32);
  CHECK(ops[4].attr<Ints>("perms") == Ints{0, 2, 1, 3});
  CHECK(ops[7].attr<DType>("to") == DType::f16);
  CHECK(ops[9].region(0).results() == Values{ops[9].region(0).arguments()[0]});
  CHECK(graph.main().results()[1] == ops[9].result(1));
  CHECK(ops[10].attr<Symbol>("callee").name == "g h");

  const doctest::String printed = text_of(reprint(custom));
  CHECK(printed == doctest::Contains("tosa.cast %6 : ("));
  CHECK(printed == doctest::Contains("{perms = array<i32: 0, 2, 1, 3>}"));
  CHECK(printed == doctest::Contains("{axis = 1 : i32"));
  CHECK(to_mlir(parse_mlir(to_mlir(graph), "m.mlir", tosa::dialect())) == to_mlir(graph));
}

TEST_CASE("without a dialect, TOSA is carried as it was written") {
  const Graph opaque = parse_mlir(custom, "m.mlir", {});
  CHECK_FALSE(opaque.main().ops().at(2).spec().is_declared());
  CHECK(reprint(to_mlir(opaque)) == reprint(custom));
}

TEST_CASE("the generic form is read, with aliases, comments, CRLF and a BOM") {
  const std::string printed = reprint(
      "\xEF\xBB\xBF!t = tensor<2xf32> // a \"comment\r\n#w = dense<[1.0, 2.0]> : !t\r\n"
      R"("builtin.module"() ({
  "func.func"() <{function_type = () -> (), sym_name = "first", sym_visibility = "private"}> ({
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() ({
  ^bb0(%in: !t):
    %w = "tf.Const"() {value = #w, device = ""} : () -> !t
    %sum = "tf.AddV2"(%in, %w) {T = f32, _xla = [unit]} : (!t, !t) -> tensor<*xf32>
    %int = "tf.Cast"(%sum) <{Truncate = false}> : (tensor<*xf32>) -> tensor<?xi32>
    "func.return"(%int) : (tensor<?xi32>) -> ()
  }) {function_type = (!t) -> tensor<?xi32>, sym_name = "net",
      tf.entry_function = {inputs = "a", outputs = "b:0"}} : () -> ()
}) : () -> ())");
  CHECK(text_of(printed) ==
        doctest::Contains(
            R"(@main(%arg0: tensor<2xf32> {graft.name = "a"}) -> (tensor<2xi32> {graft.name = "b:0"}) {
    %0 = "tf.Const"() <{value = dense<[1.0, 2.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
    %1 = "tf.AddV2"(%arg0, %0) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
)"));
  CHECK(printed.find("DstT") == std::string::npos);
}

TEST_CASE("what graft does not know is printed as it was read") {
  const std::string text = R"(module {
  func.func @main(%arg0: memref<?xf32, affine_map<(d0) -> (d0)>>, %arg1: tensor<*x!tf_type.string>) -> (i1) {
    %0:2 = "my.op"(%arg0) ({
    ^bb0(%arg2: index loc("i")):
      "my.done"(%arg2, %arg1) : (index, tensor<*x!tf_type.string>) -> ()
    }, {
    }) {a = 1 : i32, b = 2 : i64, c = unit, d = {e = [f32, "x"]}, "f g" = @a::@b, h = affine_set<(d0) : (d0 >= 0, d0 <= 3)>, i = array<f32: 1.0>, j = #my.thing<"}", 3>, k = 0.5 : f64} : (memref<?xf32, affine_map<(d0) -> (d0)>>) -> (tensor<2xindex>, i1)
    %1 = "tf.Const"() {value = dense<["a", "b"]> : tensor<2x!tf_type.string>} : () -> tensor<2x!tf_type.string>
    %2 = "tosa.const"() {values = dense<1> : tensor<2xi8>} : () -> tensor<2x!quant.uniform<i8<-7:7>:f32, 0.5:-1>>
    %3 = "my.sparse"() {v = sparse<[[0]], [1.0]> : tensor<2xbf16>} : () -> tensor<2xf32, #my.encoding>
    %4 = "tf.Identity"(%1) {T = !tf_type.string} : (tensor<2x!tf_type.string>) -> tensor<*x!tf_type.string>
    %5 = "my.guess"() : () -> tensor<*xf32>
    %6 = "tf.Identity"(%5) {T = i32} : (tensor<*xf32>) -> tensor<*xi32>
    return %0#1 : i1
  }
}
)";
  CHECK(reprint(text) == text);
}

TEST_CASE("an attribute that a declaration lacks keeps the op opaque, unless it is harmless") {
  const auto is_declared = [](std::string_view attributes) {
    const Graph graph =
        parse(body(str("%y = \"tf.Relu\"(%x) ", attributes, " : (tensor<2xf32>) -> tensor<2xf32>")));
    return graph.main().ops().at(0).is(tf::Relu);
  };
  CHECK(is_declared(R"({T = f32, _class = ["loc:@a"], device = "/CPU:0", data_format = "NHWC"})"));
  CHECK_FALSE(is_declared("{limit = 6.0 : f32}"));
  CHECK_FALSE(is_declared(R"({data_format = "NCHW"})"));
}

TEST_CASE("an error shows its place, the line and a caret") {
  CHECK(message(body("  %y = tosa.abs %z : (tensor<2xf32>) -> tensor<2xf32>")) ==
        "m.mlir:2:17: value '%z' is not defined before this use\n"
        "    %y = tosa.abs %z : (tensor<2xf32>) -> tensor<2xf32>\n"
        "                  ^");
  CHECK(message(body(str("%c = arith.constant dense<\"0x", repeat("00", 9999), "\"> : tensor<f32>"))).size() <
        400);
}

TEST_CASE("bad input is refused with its cause") {
  const auto refuses = [](std::string_view text, const char* cause) {
    CHECK(message(text) == doctest::Contains(cause));
    CHECK(error_of(text).place().starts_with("m.mlir:"));
  };
  const auto value = [](std::string_view text) { return body(str("%c = arith.constant ", text)); };
  refuses("", "defines no function");
  refuses("module {", "never closed");
  refuses("func.func @f() { }", "must end with 'return'");
  refuses("func.func @f() -> tensor<f32> { return }", "is said to return (tensor<f32>), but returns ()");
  refuses(body("") + body(""), "defined twice");
  refuses(body("call @g() : () -> ()") + "func.func private @g()", "has no body");
  refuses(body("return"), "after a plain func.return");
  refuses(body("%y = tosa.abs %x : (tensor<2xf32>) -> tensor<3xf32>"), "is said to be tensor<3xf32>");
  refuses(body("%y = tosa.abs %x : (tensor<3xf32>) -> tensor<3xf32>"), "is used as tensor<3xf32>");
  refuses(body("%y = tosa.abs %x#1 : (tensor<2xf32>) -> tensor<2xf32>"), "has no result 1");
  refuses(body("%x = tosa.abs %x : (tensor<2xf32>) -> tensor<2xf32>"), "defined twice");
  refuses(body("%y:2 = tosa.abs %x : (tensor<2xf32>) -> tensor<2xf32>"), "but names 2");
  refuses(body("%y = tosa.reduce_sum %x {axis = true} : (tensor<2xf32>) -> tensor<1xf32>"),
          "must be an integer");
  refuses(body(R"("a.b"() <{k = 1}> {k = 2} : () -> ())"), "given twice");
  refuses(body(R"("a.b"() {k = "\q"} : () -> ())"), "unknown escape");
  refuses(body(R"("a.b"() ({ %y = "a.c"() : () -> i1 }) : () -> () "a.d"(%y) : (i1) -> ())"), "not defined");
  refuses(body("%y = math.exp %x : tensor<2xf32>"), "--mlir-print-op-generic");
  refuses(value("#missing"), "not defined");
  refuses(value("dense<256> : tensor<i8>"), "out of range for i8");
  refuses(value("dense<-1> : tensor<ui8>"), "out of range for ui8");
  refuses(value("dense<1> : tensor<f32>"), "a number with a point");
  refuses(value("dense<[1, 2, 3]> : tensor<2xi8>"), "has more");
  refuses(value("dense<[[1], [2]]> : tensor<2x2xi8>"), "but it has 1");
  refuses(value("dense<[1]> : tensor<1000000000xi32>"), "too few elements");
  refuses(value("dense<> : tensor<1xi32>"), "too few elements");
  refuses(value("dense<1> : tensor<?xi32>"), "cannot have the type");
  refuses(value("dense<\"0x000000\"> : tensor<2xi16>"), "needs 4 bytes, but has 3");
  refuses(value("dense<\"0x00GG\"> : tensor<2xi8>"), "no hexadecimal digit");
  refuses(value("dense_resource<__elided__> : tensor<2xi8>"), "not in the file");
}

TEST_CASE("input past a limit is refused") {
  const auto is_limit = [](std::string_view text) { return error_of(text).kind() == Error::Kind::limit; };
  const auto nested = [](std::string_view open, std::string_view close, int depth = 20'000) {
    return repeat(open, depth) + repeat(close, depth);
  };
  const auto regions = [&](int depth) { return body(nested("\"a.b\"() ({", "}) : () -> ()", depth)); };
  CHECK_NOTHROW(reprint(regions(limits::nesting)));
  CHECK(is_limit(regions(limits::nesting + 1)));
  CHECK(is_limit(nested("module {", "}")));
  CHECK(is_limit("#a = " + nested("[", "]")));
  CHECK(is_limit("!a = " + nested("tensor<", ">")));
  CHECK(is_limit("!a = tensor<" + repeat("1x", 100) + "f32>"));
  CHECK(is_limit("!a = tensor<99999999999999999999xf32>"));
  std::string doubling = "#a0 = \"" + repeat("x", 1000) + "\"\n";
  for (int i = 1; i <= 50; ++i) {
    doubling += str("#a", i, " = [#a", i - 1, ", #a", i - 1, "]\n");
  }
  CHECK(is_limit(doubling + body("\"a.b\"() {k = #a50} : () -> ()")));
}

TEST_CASE("a long chain needs no recursion") {
  constexpr int length = 20'000;
  std::string ops = "%0 = tosa.abs %x : (!t) -> !t\n";
  for (int i = 1; i < length; ++i) {
    ops += str('%', i, " = tosa.abs %", i - 1, " : (!t) -> !t\n");
  }
  CHECK(parse("!t = tensor<2xf32>\n" + body(ops)).main().ops().back().location().line == length + 2);
}

TEST_CASE("damaged text is refused with a place, or reads as a graph that prints") {
  constexpr std::string_view alphabet = "\"\\(){}[]<>%#!^@:,=x0-?*. \n";
  std::mt19937 random(2);
  for (int trial = 0; trial < 400; ++trial) {
    std::string text(custom);
    const std::size_t at = random() % text.size();
    text.replace(at, trial % 8 == 0 ? text.size() : random() % 3, 1, alphabet[random() % alphabet.size()]);
    CAPTURE(text);
    const Error error = error_of(text);
    if (error.cause() == "no error") {
      reprint(text);
    } else {
      CHECK(error.place().starts_with("m.mlir:"));
    }
  }
}

TEST_CASE("quantised types are read per tensor and per channel, and checked") {
  const auto type_of = [](std::string_view spelling, std::string_view before = "") {
    return parse(str(before, "func.func @main(%x: ", spelling, ") { return }")).main().arguments()[0].type();
  };
  const Type bytes(DType::i8, {2, 3});
  CHECK(type_of("tensor<2x3x!quant.uniform<i8:f32, 2.5e-01:-128>>") == bytes.with(Quantization(0.25, -128)));
  CHECK(type_of("tensor<2x3x!q>", "!q = !quant.uniform<i8<-127:127>:f32:0, {1.0e-9, 2.0:3}>\n") ==
        bytes.with(Quantization({1e-9, 2}, {0, 3}, 0)));
  CHECK(type_of("tensor<2x!quant.uniform<i8<-7:7>:f32, 1.0>>").dtype() == DType::opaque);
  CHECK(to_string(bytes.with(Quantization({1e-9, 2}, {0, 3}, 0))) ==
        "tensor<2x3x!quant.uniform<i8:f32:0, {1.0e-09,2.0:3}>>");

  CHECK_THROWS_WITH(type_of("tensor<3x!quant.uniform<i8:f32:0, {1.0, 2.0}>>"),
                    doctest::Contains("2 scales for 3 channels"));
  CHECK_THROWS_WITH(type_of("tensor<3x!quant.uniform<i8:f32, 1.0:128>>"),
                    doctest::Contains("zero point 128"));
  CHECK_THROWS_WITH(type_of("tensor<3x!quant.uniform<u8:f32, 0.0>>"), doctest::Contains("must be positive"));
}

TEST_CASE("rarer spellings of attributes mean what they do in MLIR") {
  const Graph graph = parse(str("module @net {", body(R"(
    "my.op"() {a = [1, -2], b = 1 : i1, c = "q\n\t\"\\"} : () -> ()
    %y = "tf.Squeeze"(%x) {squeeze_dims = dense<> : tensor<0xi64>} : (tensor<2xf32>) -> tensor<2xf32>
    %z = "tf.LeakyRelu"(%x) {alpha = 0.1 : f64} : (tensor<2xf32>) -> tensor<2xf32>)"),
                                '}'));
  for (const Graph& read : {graph.clone(), parse(to_mlir(graph))}) {
    const std::vector<Op> ops = read.main().ops();
    CHECK(ops.at(0).attr<Ints>("a") == Ints{1, -2});
    CHECK(ops.at(0).attr<bool>("b"));
    CHECK(ops.at(0).attr<Text>("c") == "q\n\t\"\\");
    CHECK(ops.at(1).is(tf::Squeeze));
    CHECK(ops.at(2).attr<double>("alpha") == 0.1);
  }
}

TEST_CASE("a saved model's paths name its arguments, and a generic function may have no body") {
  const Graph graph = parse(R"(
    "func.func"() <{function_type = () -> (), sym_name = "elsewhere", sym_visibility = "private"}> ({}) : () -> ()
    func.func @main(%x: tensor<f32> {tf_saved_model.index_path = ["image"]}) { return })");
  CHECK(graph.functions().size() == 1);
  CHECK(graph.main().arguments().at(0).op().location().node == "image");
}

TEST_CASE("types that graft does not compute with are carried") {
  for (const char* type : {"tensor<2x!quant.uniform<i8:f16, 1.0>>", "tensor<2x!quant.uniform<i4:f32, 1.0>>",
                           "tensor<2x!quant.uniform<i8:f32:{0:1}, {1.0, 2.0}>>", "(i32) -> i32"}) {
    const std::string printed = reprint(str("func.func @main(%x: ", std::string_view(type), ") { return }"));
    CHECK(text_of(printed) == doctest::Contains(type));
  }
}

TEST_CASE("malformed functions, aliases and attributes are refused with their cause") {
  using doctest::Contains;
  CHECK(message(body(R"("a.b"() {1 = 2} : () -> ())")) == Contains("the name of an attribute"));
  CHECK(message(body(R"("a.b"() {k = -x} : () -> ())")) == Contains("expected a number"));
  CHECK(message(body(R"("a.b"()[^next] : () -> ())")) == Contains("branches between blocks"));
  CHECK(message(body(R"("a.b"(%x) : () -> ())")) == Contains("1 operands, but types for 0"));
  CHECK(message("module attributes 1 {}") == Contains("expected '{'"));
  CHECK(message("#a = 1\n#a = 2\n" + body("")) == Contains("alias '#a' is defined twice"));
  CHECK(message(R"("func.func"() ({}) : () -> ())") == Contains("needs 'sym_name'"));
  CHECK(
      message(
          R"("func.func"() ({ "func.return"() : () -> () }) {sym_name = "f", function_type = (i1) -> ()} : () -> ())") ==
      Contains("the arguments differ"));
  CHECK(message(body("%c = arith.constant dense_resource<w> : tensor<1xi8>") +
                R"({-# dialect_resources: {builtin: {w: "07"}} #-})") == Contains("must be in hexadecimal"));
}
