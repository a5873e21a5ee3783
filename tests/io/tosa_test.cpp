#include "graft/io/tosa.hpp"

#include <doctest/doctest.h>

#include "graft/dialect/tosa/profiles.hpp"
#include "graft/io/flatbuffer.hpp"
#include "graft/io/mlir.hpp"
#include "graft/io/model.hpp"
#include "graft/io/tosa/layout.hpp"
#include "graft/ir/verifier.hpp"
#include "support/op_draw.hpp"

using namespace graft;
using doctest::Contains;
using Names = std::vector<std::string>;
namespace format = detail::tosa_file;

namespace {

Graph parse(std::string_view bytes) {
  Graph graph = parse_tosa(bytes, "m.tosa", tosa::dialect());
  check_well_formed(graph);
  return graph;
}

std::string seed(std::string_view name) {
  return std::string(MappedFile(str(GRAFT_SOURCE_DIR "/tests/fuzz/seeds/", name)).text());
}

/// A graph that returns what `build` makes of one argument.
template <std::invocable<Builder&, Value> Build>
Graph graph_of(const Type& input, const Build& build) {
  Graph graph;
  Builder builder(graph);
  builder.set_results({build(builder, builder.argument(input, "x"))}, {"y"});
  return graph;
}

Graph unary(const OpSpec& spec, const Type& input, Attributes attributes = {}) {
  return graph_of(input,
                  [&](Builder& b, Value x) { return b.create(spec, std::array{x}, attributes).result(); });
}

/// All that a value depends on, whatever the names and the order of the ops.
std::string expression(Value value) {
  const Op op = value.op();
  std::string out = str(op.name(), '#', value.index(), ' ', value.type(), '(');
  if (op.is(builtin::argument)) {
    const Values arguments = op.parent().arguments();
    out += str(std::find(arguments.begin(), arguments.end(), value) - arguments.begin());
  }
  for (const NamedAttribute& attribute : op.attributes()) {
    out += str(attribute.name, '=', attribute.value, ' ');
  }
  Values parts = op.operands();
  for (const Region region : op.regions()) {
    const Values results = region.results();
    parts.insert(parts.end(), results.begin(), results.end());
  }
  for (const Value part : parts) {
    out += expression(part);
  }
  return op.is(tosa::identity) ? expression(op.operand(0)) : out + ')';
}

Names expressions(const Graph& graph) {
  Names all;
  for (const Value result : graph.main().results()) {
    all.push_back(expression(result));
  }
  return all;
}

/// Changes a file in place, at the tables that it has.
struct Patch {
  explicit Patch(const Graph& graph) : bytes(to_tosa(graph)) {}

  std::string bytes;
  detail::flat::File file{bytes, "m.tosa"};
  detail::flat::Table version = file.root().table(format::root::version);

  [[nodiscard]] detail::flat::Table block(std::size_t region = 0) const {
    return file.root().tables(format::root::regions)[region].tables(format::region::blocks)[0];
  }
  [[nodiscard]] detail::flat::Table op(std::size_t i = 0) const {
    return block().tables(format::block::operators)[i];
  }
  [[nodiscard]] detail::flat::Table tensor(std::size_t i) const {
    return block().tables(format::block::tensors)[i];
  }

  char* field(const detail::flat::Table& table, int slot) {
    return reinterpret_cast<char*>(reinterpret_cast<flatbuffers::Table*>(&bytes[table.offset()])
                                       ->GetAddressOf(static_cast<flatbuffers::voffset_t>(4 + (2 * slot))));
  }
  /// Where the elements of a vector are.
  char* elements(const detail::flat::Table& table, int slot) {
    char* offset = field(table, slot);
    return offset + flatbuffers::ReadScalar<std::uint32_t>(offset) + 4;
  }
  void overwrite(std::string_view text, std::string_view other) {
    std::copy(other.begin(), other.end(), &bytes[static_cast<std::size_t>(text.data() - bytes.data())]);
  }
};

/// Branches `depth` deep, of which each second one only returns its argument.
Value branches(Builder& builder, Value x, int depth) {
  if (depth == 0) {
    return x;
  }
  Builder deep = builder.new_region();
  deep.set_results({branches(deep, deep.argument(x.type()), depth - 1)});
  Builder flat = builder.new_region();
  flat.set_results({flat.argument(x.type())});
  return builder.create(tosa::cond_if, std::array{x, x}, {}, std::array{deep.region(), flat.region()})
      .result();
}

const Type pair(DType::f32, {2});

}  // namespace

TEST_CASE("every legal op survives the file, with its attributes and constants") {
  const Dialect dialect = tosa::dialect();
  for (const OpSpec* spec : dialect.ops()) {
    INFO(std::string(spec->name));
    int written = 0;
    for (std::uint64_t number = 0; spec->regions == 0 && number < 40; ++number) {
      const support::OpDraw draw(*spec, number);
      Graph graph;
      Builder builder(graph);
      Draft draft{.attributes = draw.attributes};
      for (const Tensor& operand : draw.operands) {
        draft.operands.push_back(builder.constant(operand));
      }
      const Op op = builder.build(*spec, draft);
      builder.set_results(op.results());
      if (tosa::why_illegal(op)) {
        CHECK_THROWS_WITH_AS(to_tosa(graph), Contains("only legal TOSA"), Error);
        continue;
      }
      const Graph read = parse(to_tosa(graph));
      const Op again = read.main().ops().back();
      REQUIRE(again.is(*spec));
      CHECK(again.attributes() == op.attributes());
      CHECK(infer(again) == infer(op));
      for (std::size_t i = 0; i < op.operand_count(); ++i) {
        CHECK(*again.operand(i).constant() == *op.operand(i).constant());
      }
      ++written;
    }
    CHECK((written > 0 || spec->regions != 0));
  }
}

// tosa-translate --serialize, of tosa-tools 2026.11, made the one from the other.
TEST_CASE("a file of the official serializer means what its source does, and so does ours") {
  const Graph source = parse_mlir(seed("mlir/tosa.mlir"), "m.mlir", tosa::dialect());
  CHECK(expressions(parse(seed("tosa/official.tosa"))) == expressions(source));
  CHECK(expressions(parse(to_tosa(source))) == expressions(source));
  CHECK(expressions(parse_model(to_tosa(source), "m", tosa::dialect())) == expressions(source));
}

TEST_CASE("a splat is written in full, aligned, and is a splat again when read") {
  const Graph graph = graph_of(
      pair, [](Builder& b, Value /*x*/) { return b.constant(Tensor::splat(Type(DType::f16, {3}), 1)); });
  const Patch patch(graph);
  const std::string_view data = patch.tensor(1).bytes(format::tensor::data);
  CHECK(std::string(data) == std::string("\0\x3C\0\x3C\0\x3C", 6));
  CHECK((data.data() - patch.bytes.data()) % 8 == 0);
  CHECK(parse(patch.bytes).main().results()[0].constant()->is_splat());
}

TEST_CASE("names stay, unless they clash or a tool could misread them") {
  Graph graph;
  Builder builder(graph);
  Values arguments;
  for (const char* name : {"in/x:1", "a,b", "a b", "../../up", "-o", "", "abs", "new\nline"}) {
    arguments.push_back(builder.argument(pair, name));
  }
  const Value result = tosa::abs(builder, tosa::abs(builder, arguments[0]));
  builder.set_results({result, result, arguments[0]}, {"y", "y", "in/x:1"});
  const Graph read = parse(to_tosa(graph));
  CHECK(input_names(read.main()) ==
        Names{"in/x:1", "a_b", "a_b_1", "_./._/up", "_o", "arg5", "abs", "new_line"});
  CHECK(output_names(read.main()) == Names{"y", "y_1", "in/x:1_1"});
  CHECK(expressions(read) == expressions(graph));
}

TEST_CASE("the writer refuses what the format cannot hold") {
  CHECK_THROWS_WITH(to_tosa(unary(tosa::abs, Type(DType::i64, {2}))), Contains("TOSA has no i64"));
  CHECK_THROWS_WITH(to_tosa(unary(tosa::abs, Type(DType::f32, {dynamic}))), Contains("not static"));
  CHECK_THROWS_WITH(
      to_tosa(graph_of(pair,
                       [](Builder& b, Value x) {
                         return b.create_opaque("tf.Relu", std::array{x}, std::array{pair}).result();
                       })),
      Contains("'tf.Relu' is not a TOSA op"));
  const Tensor gibibyte = Tensor::splat(Type(DType::f32, {1 << 28}), 1);
  CHECK_THROWS_WITH(to_tosa(graph_of(pair,
                                     [&](Builder& b, Value /*x*/) {
                                       return tosa::add(b, b.constant(gibibyte), b.constant(gibibyte));
                                     })),
                    Contains("limit of 2 GiB for a .tosa file"));
  Graph two = unary(tosa::abs, pair);
  two.add_function("other");
  CHECK_THROWS_WITH(to_tosa(two), Contains("holds one function"));
}

TEST_CASE("the reader names what is wrong") {
  Patch patch(unary(tosa::abs, pair));
  const char* cause = nullptr;
  const auto set = [&](const detail::flat::Table& table, int slot, char value, const char* expected) {
    *patch.field(table, slot) = value;
    cause = expected;
  };
  SUBCASE("older") { set(patch.version, format::version::major, 0, "this is TOSA 0.0.0, and"); }
  SUBCASE("newer") { set(patch.version, format::version::minor, 1, "this is TOSA 1.1.0, and"); }
  SUBCASE("draft") { set(patch.version, format::version::draft, 1, "this is TOSA 1.0.0 (draft)"); }
  SUBCASE("no such operator") { set(patch.op(), format::operation::code, 100, "no operator 100"); }
  SUBCASE("attributes") { set(patch.op(), format::operation::attribute_type, 1, "of another operator"); }
  SUBCASE("unknown type") {
    set(patch.tensor(0), format::tensor::type, 9, "'x': graft has no element type BF16");
  }
  SUBCASE("wrong type") { set(patch.tensor(1), format::tensor::type, 5, "tensor<2xi32>"); }
  SUBCASE("wrong shape") {
    *patch.elements(patch.tensor(1), format::tensor::shape) = 3;
    cause = "tensor<3xf32>";
  }
  SUBCASE("one name for two") {
    patch.overwrite(patch.tensor(1).string(format::tensor::name), "x");
    cause = "'x' is declared twice";
  }
  SUBCASE("cycle") {
    const std::string_view result = patch.op().strings(format::operation::outputs)[0];
    char* operand = patch.elements(patch.op(), format::operation::inputs);
    flatbuffers::WriteScalar(operand, static_cast<std::uint32_t>(result.data() - 4 - operand));
    cause = "depends on itself";
  }
  CHECK_THROWS_WITH_AS(parse(patch.bytes), Contains(cause), Error);
}

TEST_CASE("operators may come in any order") {
  const Graph graph = graph_of(pair, [](Builder& b, Value x) { return tosa::exp(b, tosa::abs(b, x)); });
  Patch patch(graph);
  char* list = patch.elements(patch.block(), format::block::operators);
  const auto first = flatbuffers::ReadScalar<std::uint32_t>(list);
  flatbuffers::WriteScalar(list, flatbuffers::ReadScalar<std::uint32_t>(list + 4) + 4);
  flatbuffers::WriteScalar(list + 4, first - 4);
  REQUIRE(patch.op(0).strings(format::operation::outputs)[0] == "y");
  CHECK(expressions(parse(patch.bytes)) == expressions(graph));
}

TEST_CASE("a region that holds itself ends at the limit") {
  Patch patch(graph_of(Type(DType::boolean, {}), [](Builder& b, Value x) { return branches(b, x, 2); }));
  const auto branch = [&](std::size_t region) {
    return patch.block(region)
        .tables(format::block::operators)[0]
        .table(format::operation::attribute)
        .string(0);
  };
  REQUIRE(branch(1) == "then_graph_1");
  // The string's length precedes it.
  patch.overwrite({branch(1).data() - 4, 4}, std::string_view("\x0A\0\0\0then_graph\0", 15));
  CHECK_THROWS_WITH_AS(parse(patch.bytes), Contains("nested past the limit"), Error);
}

TEST_CASE("a file that is cut short is refused, unless it lost only padding") {
  for (const char* name : {"tosa/official.tosa", "tosa/loop.tosa"}) {
    const std::string whole = seed(name);
    const Names expected = expressions(parse(whole));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      INFO(str(name, " cut to ", size));
      const std::vector<char> cut(whole.data(), whole.data() + size);  // Exact, for the sanitizer.
      try {
        CHECK(expressions(parse({cut.data(), size})) == expected);
      } catch (const Error& error) {
        CHECK(error.place().starts_with("m.tosa"));
      }
    }
  }
}

TEST_CASE("a graph needs the profiles and extensions that the specification lists for its ops") {
  const auto needs = [](const Graph& graph) { return to_string(tosa::requirements(graph)); };
  const Type ints(DType::i32, {2});
  const Attributes bounds{{"min_val", 0.0}, {"max_val", 6.0}};
  CHECK(needs(unary(tosa::abs, pair)) == "the profile PRO-FP");
  CHECK(needs(unary(tosa::abs, ints)) == "the profile PRO-INT");
  CHECK(needs(unary(tosa::cast, ints, {{"to", DType::f32}})) == "the profile PRO-FP");
  CHECK(needs(unary(tosa::clamp, ints.with(DType::i8), bounds)) == "the profile PRO-INT");
  CHECK(needs(unary(tosa::clamp, ints.with(DType::i16), bounds)) ==
        "the profile PRO-INT, with the extension EXT-INT16");
  CHECK(needs(graph_of(ints, [](Builder& b, Value x) { return tosa::add(b, x, x); })) ==
        "the profile PRO-INT or PRO-FP");
  CHECK(needs(parse(seed("tosa/official.tosa"))) ==
        "the profiles PRO-INT and PRO-FP, with the extensions EXT-DOUBLEROUND and EXT-CONTROLFLOW");
  CHECK(needs(parse(seed("tosa/loop.tosa"))) == "the profile PRO-FP, with the extension EXT-CONTROLFLOW");
}
