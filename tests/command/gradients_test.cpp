// Gradient rules, their check, `differentiate` and `graft grad`. The conformance kit holds the shipped rules
// against TensorFlow.
#include "graft/gradients.hpp"

#include "command/folder.hpp"
#include "graft/verify.hpp"
#include "support/same_rule.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using namespace graft::vars;
using command_test::Folder;
using doctest::Contains;
using Floats = std::vector<float>;

namespace {

constexpr auto g = var<"g">;

// clang-format off
constexpr auto squared_difference = gradient<"squared-difference">(tf::SquaredDifference(x, y)
    >> let(g = tf::Mul(dy, tf::Mul(tf::Sub(x, y), 2)), results(g, tf::Neg(g))));

constexpr auto by_lambda = gradient<"unpack">(tf::Unpack(x, attr<"axis"> = axis) >> [](Builder& b, auto m) {
  return tf::Pack(b, m[dy], attr<"axis"> = m[axis]);
});
// clang-format on

RuleSet parsed(const std::string& text) {
  static const Lexicon lexicon = rules::lexicon();
  return parse_rules(text, lexicon);
}

doctest::String checked(const std::string& text, const CheckOptions& options = {.trials = 20}) {
  const RuleSet own = parsed(text);
  return to_string(check(own, shipped::kernels() + custom_kernels(own), options)).c_str();
}

/// A graph of `x` and `y`, two floats each.
struct Pair {
  Graph graph;
  Builder b{graph};
  Value left = b.argument(Type(DType::f32, {2}), "x");
  Value right = b.argument(Type(DType::f32, {2}), "y");
  std::string warnings;

  /// At x = [1, 2] and y = [3, 5], one after another.
  Floats slopes(const Values& outputs, const std::vector<std::string>& wrt, const std::string& text = "") {
    b.set_results(outputs);
    Graph copy = graph.clone();
    differentiate(copy, wrt, parsed(text), {.warn = [this](const std::string& line) { warnings += line; }});
    Floats all;
    for (const Tensor& each :
         Interpreter(shipped::kernels())
             .run(copy, {Tensor::of<float>({2}, {1, 2}), Tensor::of<float>({2}, {3, 5})})) {
      std::ranges::copy(each.to_vector<float>(), std::back_inserter(all));
    }
    return all;
  }

  Builder& at(std::string_view node) {
    b.locate({.node = node, .op = {}});
    return b;
  }
};

}  // namespace

TEST_CASE("a gradient rule is the same in C++ and in text, and prints as it is written") {
  const std::string text = R"(gradient<"squared-difference">(tf::SquaredDifference(x, y) >> )"
                           R"(let(g = tf::Mul(dy, tf::Mul(tf::Sub(x, y), 2)), results(g, tf::Neg(g)))))";
  CHECK(to_source(squared_difference) == text);
  CHECK(same_rule(squared_difference, *parsed(text + ';').find("gradient::squared-difference")));
  CHECK(check(rule_set(squared_difference, by_lambda), shipped::kernels(), {.trials = 20}));
  CHECK(parsed(R"(gradient<"f">(first_op(x) >> second_op(dy)).for_pairs(paired<"n">(tf::Neg, tf::Neg));)")
            .find("gradient::n") != nullptr);
  CHECK_THROWS_WITH(parsed(R"(rule<"r">(tf::Neg(x) >> dy);)"), Contains("does not bind 'dy'"));
  CHECK_THROWS_WITH(parsed(R"(gradient<"r">(tf::Neg(dy) >> dy);)"), Contains("'dy' already stands for"));
  CHECK_THROWS_WITH(parsed(R"(gradient<"r">(roots(tf::Neg(x), tf::Abs(x)) >> dy);)"),
                    Contains("cannot stand"));
}

TEST_CASE("check refutes wrong gradients") {
  for (
      const char* identity : {
          "tf::Cos(x) >> tf::Mul(dy, tf::Sin(x))",
          "tf::Square(x) >> tf::Mul(dy, x)",
          "tf::Exp(x) >> tf::Mul(tf::Mul(dy, result), 1.01)",
          "tf::Exp(x) >> result",
          "tf::Log(x) >> 0",
          "tf::Relu(x) >> dy",
          "tf::Neg(x) >> tf::Neg(tf::ClipByValue(dy, -2.0, 2.0))",
          "tf::Neg(x) >> tf::Neg(tf::RealDiv(tf::Square(dy), dy))",
          "tf::Mul(x, y) >> results(tf::Mul(dy, x), tf::Mul(dy, y))",
          "tf::Softmax(x) >> tf::Mul(dy, result)",
          R"(tf::Softmax(x) >> tf::Mul(tf::Sub(dy, tf::Sum(tf::Mul(dy, result), 0, attr<"keep_dims"> = true)), result))",
          "tf::Cumsum(x, axis) >> like(result)(dy, axis)",
          "tf::Prod(x, constant(p)).when(rank_of(result) == 0) >> tf::RealDiv(tf::Mul(dy, result), x)",
          // This kernel rounds to f32.
          "tf::ResizeBilinear(x, _).when(same_shape(x, result) && is_single(x)) >> tf::Mul(dy, 1.01)",
      }) {
    CAPTURE(identity);
    CHECK(checked(str("gradient<\"r\">(", identity, ");"), {}) ==
          Contains("differs from finite differences"));
  }
  CHECK(checked(R"(gradient<"r">(tf::Mul(x, y) >> tf::Mul(dy, y));)") == Contains("no gradient for operand"));
  CHECK(checked(R"(gradient<"r">(tf::Neg(x) >> results(dy, dy));)") == Contains("has 1 float operand"));
  CHECK(checked(R"(gradient<"r">(tf::L2Loss(x) >> dy);)") == Contains("as the gradient of"));
}

TEST_CASE("check holds nothing against a rule at kinks, ties and jumps") {
  const RuleSet rough = rules::gradients().select({"gradient::abs", "gradient::steps", "gradient::maximum",
                                                   "gradient::max-or-min", "gradient::clip-by-value",
                                                   "gradient::max-pool", "gradient::floor-mod"});
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CHECK(check(rough, shipped::kernels(), {.trials = 3, .seed = seed}));
  }
  CHECK(checked(R"(gradient<"r">(tf::Relu(x) >> tf::SelectV2(tf::Less(x, 0), 0.0, dy));)") ==
        Contains("0 failed"));
}

TEST_CASE_FIXTURE(Pair, "the gradients of all uses and of all outputs add up") {
  const Value product = tf::Mul(b, left, right);
  CHECK(slopes({product, tf::Mul(b, product, left), left}, {"y", "x", "x:0"}) ==
        Floats{2, 6, 10, 26, 10, 26});
}

TEST_CASE_FIXTURE(Pair, "a weight and an inner node have gradients, although folding would hide them") {
  const Value weight = at("w").constant(Tensor::of<float>({}, {2}));
  const Value twin = at("twin").constant(Tensor::of<float>({}, {2}));
  const Value square = tf::Square(at("square"), weight);
  const Value scaled = tf::Mul(at("mul"), square, left);
  const Op parts = tf::Unpack(at("parts"), scaled, attr<"num"> = 2);
  const Value output = tf::Mul(at("out"), parts.result(1), twin);
  CHECK(slopes({output}, {"w", "twin", "square", "parts:1", "x"}) == Floats{16, 8, 4, 2, 0, 8});
}

TEST_CASE_FIXTURE(Pair, "only the ops that a gradient passes need a rule") {
  const Value rounded =
      tf::FakeQuantWithMinMaxArgs(at("rounded"), right, attr<"min"> = 0.0, attr<"max"> = 255.0);
  CHECK(slopes({tf::Mul(at("mul"), left, rounded)}, {"x"}) == Floats{3, 5});
  CHECK(slopes({tf::Mul(b, left, tf::StopGradient(b, rounded))}, {"y"}) == Floats{0, 0});
  CHECK(warnings == "no gradient flows from the outputs to 'y', so it gets zeros");
  CHECK_THROWS_WITH(slopes({rounded}, {"y"}), Contains("node 'rounded'"));
  CHECK_THROWS_WITH(slopes({tf::PreventGradient(b, left)}, {"x"}),
                    Contains("no gradient rule for tf.PreventGradient"));
  CHECK(slopes({rounded}, {"y"}, R"(gradient<"through">(tf::FakeQuantWithMinMaxArgs(x) >> dy);)") ==
        Floats{1, 1});
}

TEST_CASE_FIXTURE(Pair, "an infinite gradient reaches only the pixel that won its pool") {
  const Value image =
      tf::Reshape(b, tf::Sub(b, left, b.constant(Tensor::of<float>({}, {2}))), Ints{1, 1, 2, 1});
  const Value peak = tf::MaxPool(b, image, attr<"ksize"> = Ints{1, 1, 2, 1},
                                 attr<"strides"> = Ints{1, 1, 1, 1}, attr<"padding"> = "VALID");
  CHECK(slopes({tf::Sqrt(b, peak)}, {"x"}) == Floats{0, INFINITY});
}

TEST_CASE_FIXTURE(Pair, "a path through what is no float is refused, and not taken for zero") {
  const Value number = tf::Complex(at("joined"), left, right);
  CHECK_THROWS_WITH(slopes({tf::Real(at("real"), number)}, {"x"}), Contains("node 'joined'"));
  const Types handle{Type(DType::opaque, {})};
  const Value packed = at("pack").create_opaque("my.Pack", Values{left}, handle).result();
  const Value unpacked = at("unpack").create_opaque("my.Unpack", Values{packed}, Types{left.type()}).result();
  CHECK_THROWS_WITH(slopes({unpacked}, {"x"}), Contains("node 'pack' (my.Pack): it gives"));
  const Value variable = at("variable").create_opaque("my.Variable", {}, handle).result();
  at("store").create_opaque("my.Store", Values{variable, left}, {});
  CHECK_THROWS_WITH(slopes({right}, {"x"}), Contains("node 'store'"));
}

TEST_CASE_FIXTURE(Pair, "a host's rule goes first, and its results follow the order of its pattern") {
  const Value three = b.constant(Tensor::of<float>({}, {3}));
  const Values outputs{tf::Mul(b, three, left), tf::Mul(b, left, right)};
  CHECK(slopes(outputs, {"x"}, R"(gradient<"scale">(tf::Mul(x, constant(c)) >> tf::Neg(dy));)") ==
        Floats{2, 4});
  CHECK_THROWS_WITH(slopes(outputs, {"x"}, R"(gradient<"mul">(tf::Mul(x, constant(c)) >> dy);)"),
                    Contains("rule 'gradient::mul' does not apply"));
  CHECK_THROWS_WITH(slopes(outputs, {"x"}, R"(gradient<"bad">(tf::Mul(x, y) >> tf::Sum(dy, 0));)"),
                    Contains("rule 'gradient::bad' is ill-typed"));
}

TEST_CASE_FIXTURE(Pair, "an ordinary rule takes apart an op that has no gradient rule, but not for ever") {
  const Value rest = tf::Mod(b, right, left);
  CHECK(slopes({rest}, {"y"}, R"(rule<"r">(tf::Mod(x, y) >> tf::FloorMod(x, y));)") == Floats{1, 1});
  CHECK_THROWS_WITH(slopes({rest}, {"y"}, R"(rule<"r">(tf::Mod(x, y) >> tf::Mod(tf::Abs(x), y));)"),
                    Contains("keep rewriting"));
}

TEST_CASE_FIXTURE(Pair, "a gradient can be differentiated again") {
  b.set_results({tf::Mul(b, tf::Square(b, tf::Relu(b, left)), left)});
  differentiate(graph, {"x"});
  CHECK(slopes(graph.main().results(), {"x"}) == Floats{6, 12});
}

TEST_CASE_FIXTURE(Pair, "the graph grows in step with the model, and no driver applies a gradient rule") {
  constexpr std::size_t depth = 200;
  Value value = left;
  for (std::size_t k = 0; k < depth; ++k) {
    value = tf::Mul(b, value, value);
  }
  b.set_results({value});
  CHECK(rewrite(graph, rules::gradients()).empty());
  CHECK(differentiate(graph, {"x"}).counts.at("gradient::mul") == depth);
  CHECK(graph.main().ops().size() <= 3 * depth);
}

TEST_CASE_FIXTURE(Folder, "grad writes a graph that runs, lowers and verifies") {
  REQUIRE(graft("grad model.pb --input in/x=2x2 --wrt y in/x -o a.mlir").status == 0);
  REQUIRE(graft("grad model.pb --wrt y --wrt in/x --input in/x=2x2 -o b.mlir").status == 0);
  CHECK(read("a.mlir") == read("b.mlir"));
  REQUIRE(graft("run a.mlir --input x.npy --input y.npy -o out").status == 0);
  CHECK(floats("out/0.npy") == Floats{-2, -2});
  CHECK(floats("out/1.npy") == Floats{2, 1, 2, 1});
  CHECK(graft("verify a.mlir").out == Contains("output 'd_in/x' (tensor<2x2xf32>) agrees"));
}

TEST_CASE_FIXTURE(Folder, "grad warns of a custom gradient on its way, in a function too") {
  write("own.pbtxt", R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape {} } } }
    node { name: "call" op: "Reversed" input: "x" }
    node { name: "square" op: "Square" input: "call" }
    node { name: "y" op: "Neg" input: "square" }
    library { function {
      signature { name: "Reversed" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
      node_def { name: "own" op: "Identity" input: "a" attr { key: "_gradient_op_type" value { s: "CustomGradient-2" } } }
      ret { key: "b" value: "own:output:0" } } })");
  CHECK(graft("grad own.pbtxt --wrt x").err ==
        Contains("node 'call/own' (tf.Identity) has a custom gradient"));
  CHECK(graft("grad own.pbtxt --wrt square").err != Contains("custom gradient"));
}

TEST_CASE_FIXTURE(Folder, "grad says what it cannot do") {
  refuses("grad model.pb", 2, {"--wrt"});
  refuses("grad model.pb --wrt in/z", 1, {"did you mean 'in/x'?"});
  write("odd.pb", graphdef_writer::placeholder("x", {2, -1}) +
                      graphdef_writer::placeholder("i", {2}, graphdef_writer::dt_int32) +
                      graphdef_writer::node("odd", "Odd", {"x", "i"}) +
                      graphdef_writer::node("relu", "Relu", {"odd"}));
  refuses("grad odd.pb --wrt i", 1, {"'i' is tensor<2xi32>, and only floats"});
  refuses("grad odd.pb --wrt x", 1, {"'x'", "static shapes"});
  refuses("grad odd.pb --wrt x --input x=2x2", 1, {"node 'odd'", "no gradient rule for tf.Odd", "custom_op"});
  refuses("grad model.pb --wrt y y", 1, {"'y' is named twice"});
  refuses("rewrite model.pb --rules gradients", 2, {"'graft grad' applies them"});
}

TEST_CASE_FIXTURE(Folder,
                  "a file's gradient rules are listed, checked and proved, and lowerings pass over them") {
  write("a.rules", R"(gradient<"relu">(tf::Relu(x) >> tf::Mul(dy, tf::Sign(result)));)");
  for (const std::string action : {"lower", "rewrite --rules sub"}) {
    const command_test::Outcome plain = graft(action + " model.pb");
    const command_test::Outcome with_file = graft(action + " model.pb --rules-file a.rules");
    CHECK(with_file.out == plain.out);
    CHECK(with_file.err == plain.err);
  }
  CHECK(graft("grad model.pb --wrt in/x --rules-file a.rules").out == Contains("tf.Sign"));
  CHECK(graft("rules gradient::relu").out ==
        Contains(R"(gradient<"relu">(tf::Relu(x) >> tf::ReluGrad(dy, x));)"));
  CHECK(graft("rules relu --rules-file a.rules").out == Contains("// 2 rules"));
  CHECK(graft("rules --prove --trials 5 --rules-file a.rules").out == Contains("gradient::relu: tested"));
  CHECK(graft("rules --lint --trials 5 --rules-file a.rules").out == "1 rule linted, 0 findings\n");
}

TEST_CASE_FIXTURE(Folder, "a custom op has the gradient of its decomposition, unless it has a rule") {
  const std::string start = "grad " GRAFT_SOURCE_DIR
                            "/examples/swish.pbtxt --wrt x --counts -o out.mlir "
                            "--rules-file " GRAFT_SOURCE_DIR "/examples/my.rules";
  const auto slopes = [&](const std::string& more, const char* fired) {
    CHECK(graft(start + more).err == Contains(fired));
    REQUIRE(graft("run out.mlir --input x.npy --input y.npy -o out").status == 0);
    return floats("out/0.npy");
  };
  const Floats derived = slopes("", "1 gradient::sigmoid");
  const Floats stated =
      slopes(" --rules-file " GRAFT_SOURCE_DIR "/examples/gradient.rules", "1 gradient::swish");
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK(stated.at(i) == doctest::Approx(derived.at(i)));
  }
}
