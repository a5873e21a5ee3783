// Calls, branches and loops: from either reader, through the interpreter and the pipeline.
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/ir/call_stack.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/read.hpp"
#include "io/graphdef_writer.hpp"
#include "support/lowering.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;
using namespace graphdef_writer;
using Names = std::vector<std::string>;

namespace {

Graph parse(const std::string& bytes) {
  Graph graph = parse_model(bytes, "model", tf::dialect() + tosa::dialect());
  check_well_formed(graph);
  return graph;
}

Graph lowered(const std::string& bytes) {
  Graph graph = parse(bytes);
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());
  return graph;
}

doctest::String refusal(const std::string& bytes) {
  try {
    lowered(bytes);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::vector<Op> find_all(const Graph& graph, std::string_view name) {
  std::vector<Op> found;
  walk(graph, [&](Op op) {
    if (op.name() == name) {
      found.push_back(op);
    }
  });
  return found;
}

Tensor floats(const std::vector<float>& values) { return Tensor::of({std::ssize(values)}, values); }
Tensor integer(std::int32_t value) { return Tensor::splat(Type(DType::i32, {}), value); }

/// The source, its lowering, and the lowering read back from text.
void check_gives(const std::string& bytes, const Tensors& inputs, const Tensor& expected) {
  CHECK(run(parse(bytes), shipped::kernels(), inputs).at(0) == expected);
  const Graph result = lowered(bytes);
  CHECK(run(result, shipped::kernels(), inputs).at(0) == expected);
  CHECK(run(parse(to_mlir(result)), shipped::kernels(), inputs).at(0) == expected);
}

/// A node of a function.
Bytes step(const std::string& name, const std::string& op, const Names& inputs, const Bytes& attrs = {}) {
  Bytes out = field(1, name) + field(2, op) + attrs;
  for (const std::string& input : inputs) {
    out += field(3, input);
  }
  return field(3, out);
}

Bytes integer_step(const std::string& name, std::int64_t value) {
  return step(name, "Const", {}, attr_field("value", field(8, varint(1, dt_int32) + varint(7, value))));
}

/// A library of one function, whose outputs are called r0, r1 and so on.
Bytes define(const std::string& name, const Names& arguments, Bytes body, const Names& results) {
  Bytes signature = field(1, name);
  for (const std::string& argument : arguments) {
    signature += field(2, field(1, argument));
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    signature += field(3, field(1, str('r', i)));
    body += field(4, field(1, str('r', i)) + field(2, results[i]));
  }
  return field(2, field(1, field(1, signature) + body));
}

Bytes names(const std::string& attribute, const std::string& function, const Bytes& attrs = {}) {
  return attr_field(attribute, field(10, field(1, function) + attrs));
}

Bytes calls(const std::string& function) { return placeholder("x", {2}) + node("y", function, {"x"}); }

Bytes unary_functions() {
  return define("same", {"a"}, {}, {"a"}) + define("negate", {"a"}, step("n", "Neg", {"a"}), {"n:y:0"}) +
         define("square", {"a"}, step("s", "Square", {"a"}), {"s:y:0"});
}

Bytes branch(const Bytes& condition, const std::string& otherwise = "square") {
  return condition + placeholder("x", {2}) + unary_functions() +
         node("y", "If", {"c", "x"}, names("then_branch", "negate") + names("else_branch", otherwise));
}

/// Runs `update`, a node `next` of `v` and `x`, `n` times. Nothing needs the last carried value.
Bytes loop(const Bytes& update) {
  const Names arguments{"n", "v", "x", "idle"};
  return placeholder("n", {}, dt_int32) + placeholder("x", {2}) +
         node("loop", "While", {"n", "x", "x", "x"}, names("cond", "test") + names("body", "body")) +
         node("y", "Identity", {"loop:1"}) + define("test", arguments, {}, {"n"}) +
         define("body", arguments,
                integer_step("one", 1) + integer_step("zero", 0) +
                    step("less", "Sub", {"n", "one:output:0"}) + update + step("copy", "Identity", {"x"}) +
                    step("longer", "ConcatV2", {"idle", "v", "zero:output:0"}),
                {"less:z:0", "next:z:0", "copy:output:0", "longer:output:0"});
}

}  // namespace

TEST_CASE("nested calls are inlined, and outputs are found by name") {
  const Bytes model =
      placeholder("x", {2}) + node("y", "PartitionedCall", {"x"}, names("f", "outer")) +
      define("outer", {"a"}, step("a", "both", {"a"}) + step("d", "Sub", {"a:r1:0", "a:r0:0"}), {"d:z:0"}) +
      define("both", {"a"}, step("n", "Neg", {"a"}) + step("s", "Square", {"a"}), {"n:y:0", "s:y:0"});
  check_gives(model, {floats({2, 3})}, floats({6, 12}));
  CHECK(find_all(parse(model), "tf.Neg").at(0).place() == "node 'y/a/n' (tf.Neg)");
}

TEST_CASE("a call gives values to the function's attributes") {
  const Bytes leak =
      define("leak", {"a"}, step("r", "LeakyRelu", {"a"}, attr_field("alpha", field(9, "slope"))),
             {"r:activations:0"});
  const Bytes slope = field(1, "slope") + field(2, fixed32(4, 0.5F));
  for (const Bytes& call : {node("y", "leak", {"x"}, field(5, slope)),
                            node("y", "PartitionedCall", {"x"}, names("f", "leak", field(2, slope)))}) {
    check_gives(placeholder("x", {2}).append(call).append(leak), {floats({-4, 3})}, floats({-2, 3}));
  }
  CHECK(refusal(calls("leak") + leak) == doctest::Contains("does not give attribute 'slope'"));
}

TEST_CASE("a control result keeps an effect that no result needs") {
  const Bytes effect = step("e", "Mystery", {"a"});
  CHECK(refusal(calls("f") + define("f", {"a"}, effect, {"a"})) == "accepted");
  CHECK(refusal(calls("f") + define("f", {"a"}, effect + field(6, field(1, "e") + field(2, "e")), {"a"})) ==
        doctest::Contains("node 'y/e' (tf.Mystery)"));
}

TEST_CASE("bad and endless calls are refused") {
  using doctest::Contains;
  CHECK(refusal(calls("f") + define("f", {"a"}, step("g", "f", {"a"}), {"g:r0:0"})) ==
        Contains("calls itself"));
  CHECK(refusal(calls("f") + define("f", {"a", "b"}, {}, {"a"})) == Contains("takes 2 arguments"));
  CHECK(refusal(calls("f") + define("f", {"a"}, {}, {"b"})) == Contains("no node gives result 'r0'"));
  CHECK(refusal(branch(placeholder("c", {}, dt_bool), "absent")) == Contains("has no function 'absent'"));

  Bytes deep = calls("f0");
  for (std::int64_t i = 0; i <= limits::nesting; ++i) {
    deep += define(str('f', i), {"a"}, step("g", str('f', i + 1), {"a"}), {"g:r0:0"});
  }
  CHECK(refusal(deep) == Contains("nested past the limit"));

  detail::CallStack stack;
  const detail::CallStack::Call first(stack, "f", limits::inlined_ops / 2);
  CHECK_THROWS_WITH(detail::CallStack::Call(stack, "g", limits::inlined_ops / 2),
                    Contains("grows the graph"));
}

TEST_CASE("a condition may have any type") {
  const Tensor x = floats({2, 3});
  check_gives(branch(placeholder("c", {}, dt_int32)), {integer(7), x}, floats({-2, -3}));
  check_gives(branch(placeholder("c", {}, dt_int32)), {integer(0), x}, floats({4, 9}));
  // A tensor that is no scalar is true unless it is empty.
  check_gives(branch(placeholder("c", {1})), {floats({0}), x}, floats({-2, -3}));
}

TEST_CASE("a branch on a constant is inlined") {
  const Bytes model = branch(constant("c", dt_bool, {}, varint(11, 0)));
  check_gives(model, {floats({2, 3})}, floats({4, 9}));
  CHECK(find_all(lowered(model), "tosa.cond_if").empty());
}

TEST_CASE("branches that give different shapes run, but are not lowered") {
  const Bytes model =
      branch(placeholder("c", {}, dt_int32), "first") +
      define("first", {"a"}, step("u", "Unpack", {"a"}, attr_field("num", varint(3, 2))), {"u:output:0"});
  CHECK(run(parse(model), shipped::kernels(), {integer(0), floats({2, 3})}).at(0).at<float>(0) == 2);
  CHECK(refusal(model) == doctest::Contains("tensor<2xf32> in one branch and tensor<f32> in the other"));
}

TEST_CASE("Case takes its last branch for an index out of range") {
  const Bytes list = field(9, field(1, "same")) + field(9, field(1, "negate")) + field(9, field(1, "square"));
  const Bytes model = placeholder("i", {}, dt_int32) + placeholder("x", {2}) + unary_functions() +
                      node("y", "Case", {"i", "x"}, attr_field("branches", field(1, list)));
  const Tensor x = floats({2, 3});
  check_gives(model, {integer(0), x}, x);
  check_gives(model, {integer(1), x}, floats({-2, -3}));
  for (const std::int32_t index : {2, 3, -1}) {
    check_gives(model, {integer(index), x}, floats({4, 9}));
  }
}

TEST_CASE("a loop carries only what changes and matters, and what it captures") {
  const Bytes model = loop(step("next", "Mul", {"v", "x"}));
  check_gives(model, {integer(0), floats({2, 3})}, floats({2, 3}));
  check_gives(model, {integer(3), floats({2, 3})}, floats({16, 81}));
  CHECK(find_all(lowered(model), "tosa.while_loop").at(0).operand_count() == 3);
}

TEST_CASE("a carried value that grows runs, but is not lowered") {
  const Bytes model = loop(step("next", "ConcatV2", {"v", "x", "zero:output:0"}));
  CHECK(run(parse(model), shipped::kernels(), {integer(1), floats({2, 3})}).at(0) == floats({2, 3, 2, 3}));
  CHECK(refusal(model) == doctest::Contains("changes its shape from tensor<2xf32> to tensor<4xf32>"));
}

TEST_CASE("in MLIR text, functions are inlined and private ones dropped") {
  const std::string text = R"(
!v = tensor<*xf32>
!n = tensor<i32>
func.func @main(%n: !n, %x: tensor<2xf32>) -> !v {
  %0:3 = "tf.While"(%n, %x, %x) {cond = @test, body = @body, is_stateless = true}
      : (!n, tensor<2xf32>, tensor<2xf32>) -> (!n, !v, !v)
  %1 = "tf.If"(%n, %0#1) {then_branch = @negate, else_branch = @same, is_stateless = true} : (!n, !v) -> !v
  return %1 : !v
}
func.func @other(%x: tensor<2xf32>) -> !v {
  %0 = "tf.PartitionedCall"(%x) {f = @negate, config = ""} : (tensor<2xf32>) -> !v
  return %0 : !v
}
func.func private @test(%n: !n, %v: !v, %x: !v) -> !n { return %n : !n }
func.func private @body(%n: !n, %v: !v, %x: !v) -> (!n, !v, !v) {
  %one = "tf.Const"() {value = dense<1> : !n} : () -> !n
  %0 = "tf.Sub"(%n, %one) : (!n, !n) -> !n
  %1 = call @negate(%x) : (!v) -> !v
  %2 = "tf.Sub"(%v, %1) : (!v, !v) -> !v
  return %0, %2, %x : !n, !v, !v
}
func.func private @same(%v: !v) -> !v { return %v : !v }
func.func private @negate(%v: !v) -> !v {
  %0 = "tf.Neg"(%v) : (!v) -> !v
  return %0 : !v
})";
  check_gives(text, {integer(0), floats({2, 3})}, floats({2, 3}));
  check_gives(text, {integer(2), floats({2, 3})}, floats({-6, -9}));
  CHECK(parse(to_mlir(lowered(text))).functions().size() == 2);
  CHECK(refusal("func.func @main() { call @main() : () -> ()\n return }") ==
        doctest::Contains("calls itself"));
}

TEST_CASE("a constant that a loop hands on is a constant inside it") {
  const std::string text = R"(
!v = tensor<?x?xf32>
!n = tensor<i32>
!p = tensor<2xi32>
func.func @main(%n: !n, %x: tensor<2x2xf32>) -> !v {
  %perm = "tf.Const"() {value = dense<[1, 0]> : !p} : () -> !p
  %one = "tf.Const"() {value = dense<1> : !n} : () -> !n
  %0:3 = "tf.WhileRegion"(%n, %x, %perm) ({
  ^bb0(%i: !n, %v: !v, %p: !p):
    "tf.Yield"(%i, %i, %v, %p) : (!n, !n, !v, !p) -> ()
  }, {
  ^bb0(%i: !n, %v: !v, %p: !p):
    %1 = "tf.Sub"(%i, %one) : (!n, !n) -> !n
    %2 = "tf.Transpose"(%v, %p) : (!v, !p) -> !v
    %3 = "tf.Identity"(%p) : (!p) -> !p
    "tf.Yield"(%1, %2, %3) : (!n, !v, !p) -> ()
  }) {is_stateless = true, parallel_iterations = 10, shape_invariant} : (!n, tensor<2x2xf32>, !p) -> (!n, !v, !p)
  return %0#1 : !v
})";
  check_gives(text, {integer(3), Tensor::of<float>({2, 2}, {1, 2, 3, 4})},
              Tensor::of<float>({2, 2}, {1, 3, 2, 4}));
}

TEST_CASE("a function names the outputs of TensorFlow's ops that have several") {
  const auto picking = [](const std::string& op, const std::string& output) {
    return calls("f") + define("f", {"a"}, step("n", op, {"a"}), {"n:" + output});
  };
  CHECK(parse(picking("Unique", "y:0")).main().results().at(0).index() == 0);
  CHECK(parse(picking("Unique", "idx:0")).main().results().at(0).index() == 1);
  CHECK(refusal(picking("Unique", "count:0")) == doctest::Contains("has no output 'count'"));
  CHECK(refusal(picking("Neg", "y")) == doctest::Contains("is a whole list"));
  CHECK(refusal(calls("f") + define("f", {"a"}, step("n", "Mystery", {"a"}), {"n:p:0", "n:q:0"})) ==
        doctest::Contains("whose outputs are not known"));

  // The mean of the batch is the second output.
  const Bytes norm = step("n", "FusedBatchNormV3", {"image", "a", "a", "a", "a"});
  const Bytes model = placeholder("image", {1, 1, 2, 1}) + placeholder("x", {1}) +
                      node("y", "f", {"image", "x"}) + define("f", {"image", "a"}, norm, {"n:batch_mean:0"});
  check_gives(model, {floats({2, 6}).reshaped({1, 1, 2, 1}), floats({1})}, floats({4}));
}

TEST_CASE("a branch that would have to pass f64 is refused") {
  const Bytes model =
      placeholder("c", {}, dt_bool) + placeholder("x", {2}, dt_double) + unary_functions() +
      node("y", "If", {"c", "x"}, names("then_branch", "negate") + names("else_branch", "same"));
  CHECK(refusal(model) == doctest::Contains("TOSA cannot pass tensor<2xf64> to or from a region"));
}

namespace {

/// Counts from 0 while below `%bound`. `body` makes `%next` of the counter `%i` and the vector `%v`.
std::string counted(const std::string& result, const std::string& bound, const std::string& first,
                    const std::string& body) {
  return str(result, R"(:2 = "tf.WhileRegion"(%zero, )", first, R"() ({
  ^bb0(%j: !n, %w: !v):
    %go = "tf.Less"(%j, )",
             bound, R"() : (!n, !n) -> tensor<i1>
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: !n, %v: !v):
    )",
             body, R"(
    %more = "tf.AddV2"(%i, %one) : (!n, !n) -> !n
    "tf.Yield"(%more, %next) : (!n, !v) -> ()
  }) : (!n, !v) -> (!n, !v)
)");
}

Graph with_loops(const std::string& loops) {
  return lowering_test::parse(R"(
!v = tensor<2xf32>
!n = tensor<i32>
func.func @main(%n: !n, %x: !v) -> !v {
  %zero = "tf.Const"() {value = dense<0> : !n} : () -> !n
  %one = "tf.Const"() {value = dense<1> : !n} : () -> !n
  %three = "tf.Const"() {value = dense<3> : !n} : () -> !n
)" + loops + "return %out#1 : !v\n}");
}

const char* const sine = R"(%next = "tf.Sin"(%v) : (!v) -> !v)";

Pipeline without_loops() { return lowering_test::lowering_for(targets::parse("tosa-1.0-no-controlflow")); }

}  // namespace

TEST_CASE("a loop with a constant count is unrolled for a target without loops") {
  const auto ops = [](const std::string& loops) {
    return lowering_test::verified(without_loops(), with_loops(loops)).ops;
  };
  CHECK(ops(counted("%out", "%three", "%x", sine)) == "tosa.sin tosa.sin tosa.sin");
  CHECK(ops(counted("%out", "%zero", "%x", sine)) == "");
  SUBCASE("with a branch on the counter") {
    CHECK(ops(counted("%out", "%three", "%x", R"(%next = "tf.IfRegion"(%i) ({
        %a = "tf.Sin"(%v) : (!v) -> !v
        "tf.Yield"(%a) : (!v) -> ()
      }, {
        %b = "tf.Cos"(%v) : (!v) -> !v
        "tf.Yield"(%b) : (!v) -> ()
      }) : (!n) -> !v)")) == "tosa.cos tosa.sin tosa.sin");
  }
  SUBCASE("with a loop inside that counts up to the counter") {
    CHECK(ops(counted("%out", "%three", "%x", R"(%in:2 = "tf.WhileRegion"(%i, %v) ({
      ^bb0(%k: !n, %u: !v):
        "tf.Yield"(%k) : (!n) -> ()
      }, {
      ^bb0(%k: !n, %u: !v):
        %less = "tf.Sub"(%k, %one) : (!n, !n) -> !n
        %s = "tf.Sin"(%u) : (!v) -> !v
        "tf.Yield"(%less, %s) : (!n, !v) -> ()
      }) : (!n, !v) -> (!n, !v)
      %next = "tf.Cos"(%in#1) : (!v) -> !v)")) == "tosa.cos tosa.sin tosa.cos tosa.sin tosa.sin tosa.cos");
  }
  SUBCASE("with a count that an earlier loop gives") {
    CHECK(ops(counted("%a", "%three", "%x", sine) + R"(%two = "tf.Sub"(%a#0, %one) : (!n, !n) -> !n )" +
              counted("%out", "%two", "%x", sine)) == "tosa.sin tosa.sin");
  }
  SUBCASE("that is TOSA's already") {
    const Graph looping = lowering_test::verified(lowering_test::lowering_for(targets::tosa_1_0()),
                                                  with_loops(counted("%out", "%three", "%x", sine)))
                              .graph;
    CHECK(find_all(looping, "tosa.while_loop").size() == 1);
    CHECK(lowering_test::verified(without_loops(), looping).ops == "tosa.sin tosa.sin tosa.sin");
  }
}

TEST_CASE("a loop whose count is not constant is refused by a target without loops") {
  const doctest::String refused =
      lowering_test::run(without_loops(), with_loops(counted("%out", "%n", "%x", sine))).refusal;
  CHECK(refused == doctest::Contains("(tf.WhileRegion)"));
  CHECK(refused ==
        doctest::Contains("has no extension controlflow, and the loop cannot be unrolled, because its "
                          "count is not constant"));
}

TEST_CASE("unrolling an endless loop ends at a limit") {
  Graph graph;
  Builder b(graph);
  const Values first(4096, b.argument(Type(DType::f32, {2})));
  const Value always = b.constant(Tensor::splat(Type(DType::boolean, {}), true));
  std::vector<Region> regions;
  for (const bool is_body : {false, true}) {
    Builder inner = b.new_region();
    for (const Value value : first) {
      inner.argument(value.type());
    }
    inner.set_results(is_body ? inner.region().arguments() : Values{always});
    regions.push_back(inner.region());
  }
  b.set_results({b.create(tf::WhileRegion, first, {}, regions).result()});
  CHECK(lowering_test::run(Pipeline({without_loops().at("unroll")}), graph).refusal ==
        doctest::Contains("past the limit of 2097152 (inlined_ops)"));
}
