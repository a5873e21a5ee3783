// TOSA as other tools spell it: the generic form, LLVM 24's custom form, and a host's ops as `tosa.custom`.
#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <vector>

#include "graft/dialect/tosa.hpp"
#include "graft/io/mlir.hpp"
#include "graft/io/tosa.hpp"
#include "graft/io/tosa/custom.hpp"
#include "graft/ir/verifier.hpp"

using namespace graft;
using doctest::Contains;

namespace {

Type same_type(const Signature& op) { return op.type(0); }

constexpr auto softmax = declare<"my.softmax">(operands<"x", "scale">, attribute<"axis", std::int64_t>(-1),
                                               attribute<"beta", double>(1.0), same_type);
constexpr auto every_sort = declare<"my.every.sort">(
    operands<"x">, attribute<"flag", bool>, attribute<"real", double>, attribute<"text", Text>,
    attribute<"ints", Ints>, attribute<"dtype", DType>, attribute<"tensor", Tensor>, same_type);

const Type pair(DType::f32, {2});

Dialect host() { return tosa::dialect() + Dialect(softmax, every_sort); }

Graph parse(std::string_view text, const Dialect& dialect = tosa::dialect()) {
  Graph graph = parse_mlir(text, "m.mlir", dialect);
  check_well_formed(graph);
  return graph;
}

std::string seed(std::string_view name) {
  return std::string(MappedFile(str(GRAFT_SOURCE_DIR "/tests/fuzz/seeds/", name)).text());
}

doctest::String text_of(const std::string& text) { return text.c_str(); }

/// A function that returns `%y`, which `op` makes of two floats `%x`.
std::string function_of(std::string_view op) {
  return str("func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\n%y = ", op,
             " : (tensor<2xf32>) -> tensor<2xf32>\nreturn %y : tensor<2xf32>\n}");
}

std::string call_of(std::string_view domain, std::string_view name, std::string_view implementation) {
  return function_of(str("tosa.custom %x {domain_name = \"", domain, "\", implementation_attrs = \"",
                         implementation, "\", operator_name = \"", name, "\"}"));
}

Op last_op(const Graph& graph) { return graph.main().results()[0].op(); }

/// One op of that kind, marked as custom, on an argument and as many constants as it takes.
Graph kept(const OpSpec& kind, Attributes attributes, const Type& input = pair) {
  Graph graph;
  Builder b(graph);
  Values given{b.argument(input, "x")};
  while (given.size() < kind.fixed_operands) {
    given.push_back(b.constant(Tensor::splat(pair, 3)));
  }
  const Op op = b.create(kind, given, std::move(attributes));
  b.set_results(op.results(), {"y"});
  detail::mark_custom(*op.storage(), kind);
  return graph;
}

/// The graph as it reads back from each form of text, and from a flatbuffer.
std::vector<Graph> reread(const Graph& graph, const Dialect& dialect) {
  std::vector<Graph> all;
  all.push_back(parse(to_mlir(graph), dialect));
  all.push_back(parse(to_mlir(graph, MlirForm::generic), dialect));
  all.push_back(parse_tosa(to_tosa(graph), "m.tosa", dialect));
  return all;
}

}  // namespace

TEST_CASE("the generic form quotes every TOSA op, and reads back as the same graph") {
  const Graph graph = parse(seed("mlir/tosa.mlir"));
  const std::string text = to_mlir(graph, MlirForm::generic);
  CHECK(text_of(text) != Contains(" tosa."));
  CHECK(text_of(text) == Contains(R"("tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : ()"));
  CHECK(text_of(text) == Contains("rounding_mode = #tosa.rounding_mode<DOUBLE_ROUND>"));
  CHECK(text_of(text) == Contains(R"("tosa.yield"(%arg3) : (tensor<2xf16>) -> ())"));
  CHECK(to_mlir(parse(text)) == to_mlir(graph));
}

TEST_CASE("the generic form lists booleans, whose bytes differ between versions of MLIR") {
  Tensor mask = Tensor::uninitialized(Type(DType::boolean, {2, 50}));
  for (std::size_t i = 0; i < 100; ++i) {
    mask.mutable_data<bool>()[i] = i % 3 == 0;
  }
  Graph graph;
  Builder b(graph);
  b.set_results({b.constant(mask)});
  const std::string text = to_mlir(graph, MlirForm::generic);
  CHECK(text_of(text) == Contains("dense<[[true, false, false, true, "));
  CHECK(*parse(text).main().results()[0].constant() == mask);
}

// tosa-opt, of tosa-tools 2026.11, printed the one from the other.
TEST_CASE("LLVM 24's custom form means what its source does, with or without a dialect") {
  const std::string expected = to_mlir(parse(seed("mlir/tosa.mlir")));
  CHECK(to_mlir(parse(seed("mlir/tosa_llvm24.mlir"))) == expected);
  const Graph opaque = parse(seed("mlir/tosa_llvm24.mlir"), {});
  CHECK(text_of(to_mlir(opaque)) == Contains("pad = array<i64: 0, 0, 0, 1>"));
  CHECK(to_mlir(parse(to_mlir(opaque))) == expected);
}

TEST_CASE("an attribute in LLVM 24's form keeps the type that TOSA gives it") {
  for (const auto& [clauses, generic] : std::initializer_list<std::pair<const char*, const char*>>{
           {"axis(-1) perms([1, 0])", "{axis = -1 : i32, perms = array<i32: 1, 0>}"},
           {"min_val(-3 : i64) max_val(4 : i8)", "{min_val = -3 : i64, max_val = 4 : i8}"},
           {"mode<BILINEAR> acc_type(f16)", "{mode = #tosa.resize_mode<BILINEAR>, acc_type = f16}"},
           {"inverse(true) {my.note = \"a\"}", "{inverse = true, my.note = \"a\"}"},
       }) {
    CHECK(text_of(to_mlir(parse(function_of(str("tosa.later %x ", clauses))))) == Contains(generic));
  }
}

TEST_CASE("a mistake in LLVM 24's form has a place and a cause") {
  for (const auto& [clauses, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"axis(0) axis(0)", "m.mlir:2:30: attribute 'axis' is given twice"},
           {"axis(0) {axis = 0 : i32}", "attribute 'axis' is given twice"},
           {"axis 0", "m.mlir:2:22: expected ':' or an attribute, but found 'axis'"},
           {"axis(0>", "expected ')'"},
           {"axis()", "expected an attribute"},
           {"axis(1)", "axis"},
       }) {
    CHECK_THROWS_WITH_AS(parse(function_of(str("tosa.reverse %x ", clauses))), Contains(cause), Error);
  }
}

TEST_CASE("a host's op is written as tosa.custom, and its constants as TOSA's") {
  const Graph graph = kept(softmax, {{"axis", 0}, {"beta", 0.5}});
  const char* attributes = R"({domain_name = "my", implementation_attrs = "graft.version = 1 : i64, )"
                           R"(axis = 0 : i64, beta = 0.5 : f32", operator_name = "softmax"} : ()";
  CHECK(text_of(to_mlir(graph)) == Contains(str("= tosa.custom %arg0, %0 ", attributes).c_str()));
  CHECK(text_of(to_mlir(graph, MlirForm::generic)) ==
        Contains(str("= \"tosa.custom\"(%arg0, %0) ", attributes).c_str()));
  CHECK(text_of(to_mlir(graph)) == Contains("\"tosa.const\""));
}

TEST_CASE("a tosa.custom reads back as the host's op, or else passes through unchanged") {
  const Graph graph = kept(every_sort, {{"flag", true},
                                        {"real", 0.1},
                                        {"text", std::string("a\"}\\\0\xFF", 6)},
                                        {"ints", Ints{-1, INT64_MAX}},
                                        {"dtype", DType::f16},
                                        {"tensor", Tensor::of<float>({2}, {1, -2})}});
  for (const Graph& read : reread(graph, host())) {
    CHECK(last_op(read).is(every_sort));
    CHECK(detail::is_custom(last_op(read)));
    CHECK(last_op(read).attributes() == last_op(graph).attributes());
  }
  for (const Graph& read : reread(graph, tosa::dialect())) {
    CHECK(last_op(read).name() == "tosa.custom");
    CHECK(last_op(read).attr<Text>("operator_name") == "every.sort");
    CHECK(to_tosa(read) == to_tosa(graph));
  }
  CHECK(to_mlir(parse(to_mlir(graph))) == to_mlir(graph));
}

// tosa-translate --serialize, of tosa-tools 2026.11, made the one from the other.
TEST_CASE("the official serializer's custom operator is the host's op too") {
  for (const Graph& read :
       {parse(seed("mlir/custom.mlir"), host()), parse_tosa(seed("tosa/custom.tosa"), "m.tosa", host())}) {
    REQUIRE(last_op(read).is(softmax));
    CHECK(last_op(read).attr<std::int64_t>("axis") == 0);
    CHECK(last_op(read).attr<double>("beta") == 0.5);
  }
}

TEST_CASE("a tosa.custom that graft did not write for this declaration stays opaque") {
  for (const std::string& text : {
           call_of("my", "softmax", ""),
           call_of("my", "softmax", "\\00\\FF"),
           call_of("my", "softmax", "graft.version = 2 : i64"),
           call_of("my", "softmax", "graft.version = 1 : i64, gamma = 1"),
           call_of("my.every", "sort", "graft.version = 1 : i64"),
           call_of("tosa", "abs", "graft.version = 1 : i64"),
       }) {
    const Graph graph = parse(text, host());
    for (const Graph& read : reread(graph, host())) {
      CHECK(last_op(read).name() == "tosa.custom");
      CHECK(last_op(read).attributes() == last_op(graph).attributes());
    }
  }
}

TEST_CASE("a tosa.custom that is damaged, or that TOSA cannot hold, is refused at its place") {
  for (const char* rest : {"", ", axis = ", ", axis = 0} junk {"}) {
    CHECK_THROWS_WITH_AS(parse(call_of("my", "softmax", str(detail::CustomCall::stamp, rest)), host()),
                         Contains("m.mlir:2:6: 'tosa.custom': as 'my.softmax': "), Error);
  }
  CHECK_THROWS_WITH_AS(to_tosa(kept(softmax, {}, Type(DType::i64, {2}))), Contains("TOSA has no i64"), Error);
  CHECK_THROWS_WITH_AS(to_tosa(parse(function_of("tosa.custom %x {domain_name = \"my\"}"))),
                       Contains("m.mlir:2:6 (tosa.custom): a tosa.custom has the strings"), Error);
}
