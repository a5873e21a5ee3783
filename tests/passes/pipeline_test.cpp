// Pipelines as values, a host's rules in them, and what they tell of their work.
#include "graft/passes/prune.hpp"
#include "graft/passes/trace.hpp"
#include "graft/verify/blame.hpp"
#include "support/lowering.hpp"

using namespace graft;
using namespace graft::vars;
using namespace lowering_test;
using doctest::Contains;

namespace {

constexpr auto sigmoid_by_tanh =
    rule<"sigmoid">(tf::Sigmoid(x) >> tf::Mul(tf::AddV2(tf::Tanh(tf::Mul(x, 0.5)), 1), 0.5));
constexpr auto mine = rule<"mine">(tf::Sigmoid(x) >> tf::Mul(tf::AddV2(tf::Tanh(tf::Mul(x, 0.5)), 1), 0.5));

Outcome with_rules(const RuleSet& rules, const Graph& source) {
  return verified(lowering_for(targets::portable(), rules), source);
}

std::string names_of(const Pipeline& pipeline) {
  std::string names;
  for (const Pass& each : pipeline) {
    names += each.name();
  }
  return names;
}

const std::string resource = "tensor<!tf_type.resource<tensor<2xf32>>>";
const std::string write_x = "\"tf.AssignVariableOp\"(%v, %x) : (" + resource + ", tensor<2xf32>) -> ()\n";

/// Reads a variable before and after `middle`.
Graph between_reads(const std::string& middle) {
  const std::string read = " = \"tf.ReadVariableOp\"(%v) : (" + resource + ") -> tensor<2xf32>\n";
  return parse("func.func @main(%v: " + resource +
               ", %x: tensor<2xf32>, %c: tensor<i1>) -> (tensor<2xf32>, tensor<2xf32>) {\n" +
               "%true = \"tf.Const\"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>\n%a" + read +
               middle + "%b" + read + "return %b, %a : tensor<2xf32>, tensor<2xf32>\n}");
}

std::string branch_on(const std::string& condition, const std::string& body) {
  return "\"tf.IfRegion\"(" + condition + ") ({\n" + body +
         "\"tf.Yield\"() : () -> ()\n}, {\n\"tf.Yield\"() : () -> ()\n}) {is_stateless = false} : "
         "(tensor<i1>) -> ()\n";
}

}  // namespace

TEST_CASE("a pipeline is edited by the names of its passes, and runs them in order") {
  std::string log;
  const auto logging = [&](const char* name) {
    return pass(name, [&log, name](Graph& /*graph*/) { log += name; });
  };
  Pipeline pipeline({logging("b"), logging("x"), logging("d")});
  pipeline.insert_before("b", logging("a")).insert_after("b", logging("c")).remove("x");
  CHECK(names_of(pipeline) == "abcd");
  Graph graph = chain({});
  pipeline.run(graph,
               {.before_pass = [&](const Pass& /*pass*/, const Graph& /*graph*/) { log += '('; },
                .after_pass = [&](const Pass& done, const Graph& /*graph*/) { log += done.name() + ')'; }});
  CHECK(log == "(aa)(bb)(cc)(dd)");
  CHECK_THROWS_WITH(pipeline.insert_after("a", logging("d")), "two passes are called 'd'");
  CHECK_THROWS_WITH(lowering_for(targets::portable()).remove("simplfy"),
                    "no pass is called 'simplfy'; did you mean 'simplify'?");
}

TEST_CASE("a host's pass of rules sees what the passes before it made") {
  // [insert]
  Pipeline pipeline = lowering(targets::portable(), rules::lowering(), tf::kernels() + tosa::kernels());
  pipeline.insert_after("simplify", pass("my-rules", rule_set(mine)));
  // [end]
  const Outcome out = verified(pipeline, chain({"tfl.logistic"}));
  CHECK(out.counts.at("mine") == 1);
  CHECK(out.warnings == "");
}

TEST_CASE("a rule in another's place serves every source, under either name") {
  const RuleSet& shipped = shipped::rules();
  // [replace]
  const RuleSet edited = shipped.replace("sigmoid", mine).without("minimum-as-clamp");
  // [end]
  for (const RuleSet& rules : {edited, shipped.replace("sigmoid", sigmoid_by_tanh)}) {
    const Outcome out = with_rules(rules, chain({"tf.Sigmoid", "tfl.logistic"}));
    CHECK(out.ops == "tosa.mul tosa.tanh tosa.add tosa.mul tosa.mul tosa.tanh tosa.add tosa.mul");
    CHECK(out.warnings == "");
  }
  CHECK(edited.size() == shipped.size() - 1);
  CHECK(edited.find("mine")->group() == "lower");
  CHECK(shipped.replace("sigmoid", mine.phase(12)).find("mine")->options().phase == 12);
  CHECK(shipped.without("tflite").find("tfl-softmax") == nullptr);
  CHECK_THROWS_WITH((void)shipped.without("nothing"), "no rule or set is called 'nothing'");
  CHECK_THROWS_WITH((void)shipped.replace("nothing", mine), "no rule is called 'nothing'");
  CHECK_THROWS_WITH((void)shipped.replace("relu", sigmoid_by_tanh),
                    Contains("two rules are called 'sigmoid'"));
}

TEST_CASE("a host is told when its rule is shadowed") {
  const RuleSet& shipped = shipped::rules();
  CHECK(with_rules(rule_set(mine) + shipped, chain({"tf.Sigmoid"})).warnings == "");
  CHECK(with_rules(rule_set(mine) + shipped, chain({"tf.Tanh"})).warnings == "");
  CHECK(with_rules(rule_set(mine) + shipped, chain({"tf.Sigmoid", "tfl.logistic"})).warnings ==
        "rule 'mine' is shadowed by 'sigmoid' at m:3:6 (tfl.logistic), whose tf.Sigmoid was made after phase "
        "0; "
        "to take that rule's place, use RuleSet::replace, or its name in a rule file\n");
  for (const int phase : {rules::phase::lower, rules::phase::optimize}) {
    CHECK(with_rules(shipped + rule_set(mine.phase(phase)), chain({"tf.Sigmoid"})).warnings ==
          Contains("rule 'mine' is shadowed by 'sigmoid' at m:2:6 (tf.Sigmoid);"));
  }

  constexpr auto general = rule<"general">(tf::Neg(x) >> tf::Mul(x, -1));
  constexpr auto special = rule<"special">(tf::Neg(tf::Abs(x).as(y)) >> tf::Sub(0, y)).when(one_use(y));
  const Graph both = chain({"tf.Abs", "tf.Neg"});
  CHECK(with_rules(rule_set(special, general) + shipped, both).warnings == "");
  CHECK(with_rules(rule_set(general, special) + shipped, both).warnings ==
        Contains("rule 'special' is shadowed by 'general'"));
}

TEST_CASE("a host is told when its rule only ever builds something ill-typed") {
  constexpr auto wrong = rule<"wrong">(tf::Relu(x) >> tf::Greater(x, 0));
  CHECK(
      with_rules(rule_set(wrong) + shipped::rules(), chain({"tf.Relu"})).warnings ==
      "rule 'wrong' never fired, because its right side is ill-typed; at m:2:6 (tf.Relu): the right side is "
      "tensor<2x3xi1>, but must replace tensor<2x3xf32>\n");
  // The warning may be what explains a refusal.
  const Outcome refused = run(lowering_for(targets::portable(), rule_set(wrong)), chain({"tf.Relu"}));
  CHECK(refused.refusal != "");
  CHECK(refused.warnings == Contains("ill-typed"));
}

TEST_CASE("an observer does not change a byte") {
  const Graph source = chain(std::vector<std::string>(40, "tf.Tanh"));
  Graph wide;
  Builder b(wide);
  Values results;
  for (int i = 0; i < 40; ++i) {
    const Value input = b.argument(Type(DType::f32, {2}));
    results.insert(results.end(), {tf::Tanh(b, input), tf::Relu(b, input)});
  }
  b.set_results(results);
  const Pipeline pipeline = lowering_for(targets::portable());
  for (const Graph* graph : {&source, static_cast<const Graph*>(&wide)}) {
    CHECK(to_mlir(run(pipeline, *graph).graph) ==
          to_mlir(run(pipeline, *graph, {.observer = [](const Firing& /*firing*/) {}}).graph));
  }
}

TEST_CASE("a trace covers the passes that are no rules") {
  std::string lines;
  const Graph source = parse(R"(func.func @main(%x: tensor<2xi64>) -> (tensor<2xi64>, tensor<1xi32>) {
    %s = "tf.Shape"(%x) : (tensor<2xi64>) -> tensor<1xi32>
    %a = "tf.Abs"(%x) : (tensor<2xi64>) -> tensor<2xi64>
    return %a, %s : tensor<2xi64>, tensor<1xi32>
  })");
  run(lowering_for(targets::portable()), source,
      traced({}, [&](const std::string& line) { lines += line + '\n'; }));
  const doctest::String trace = lines.c_str();
  CHECK(trace == Contains("fold at m:2:10 (tf.Shape): tf.Shape -> a constant\n"));
  CHECK(trace == Contains("abs at m:3:10 (tf.Abs): tf.Abs -> tosa.abs\n"));
  CHECK(trace == Contains("narrow at m:3:10 (tf.Abs): tensor<2xi64> -> tensor<2xi32>\n"));
}

TEST_CASE("blame names a wrong pass, and not the rules that come after it") {
  const Graph source = chain({"tf.Tanh", "tf.Neg", "tf.Exp"});
  const Tensors inputs = draw_inputs(source, 0);
  Pipeline pipeline = lowering_for(targets::portable());
  CHECK(!blame(source, pipeline, shipped::kernels(), inputs));

  pipeline.insert_before("lower", pass("skip-neg", [](Graph& graph) {
                           for (const Op neg : views::ops(graph.main(), tf::Neg)) {
                             neg.result().replace_uses(neg.operand(0));
                           }
                         }));
  const Blame on_pass = blame(source, pipeline, shipped::kernels(), inputs).value_or(Blame{});
  CHECK(on_pass.pass == "skip-neg");
  CHECK(on_pass.place == "m:4:6 (tf.Exp)");
  CHECK(!on_pass.is_rule_at_fault);

  pipeline.insert_after("fold", pass("slips", rule_set(rule<"slip">(tf::Tanh(x) >> tf::Sin(x)))));
  const Blame on_rule = blame(source, pipeline, shipped::kernels(), inputs).value_or(Blame{});
  CHECK(on_rule.pass == "slips");
  CHECK(on_rule.rule == "slip");
  CHECK(on_rule.is_rule_at_fault);
}

TEST_CASE("effects keep their order when a branch is inlined or rebuilt") {
  const auto effects = [](const std::string& middle) {
    const Outcome out =
        run(lowering_for(targets::portable()).remove("variables"), between_reads(middle), {.partial = true});
    CHECK(out.refusal == "");
    // The first result is the later read.
    CHECK(out.graph.main().results()[0].op() == out.graph.main().ops().back());
    return out.ops;
  };
  const char* const in_order = "tf.ReadVariableOp tf.AssignVariableOp tf.ReadVariableOp";
  CHECK(effects(branch_on("%true", write_x)) == in_order);
  CHECK(effects(branch_on("%true", branch_on("%true", write_x))) == in_order);
  CHECK(effects(branch_on("%true", "\"my.first\"() : () -> ()\n" + branch_on("%true", write_x) +
                                       "\"my.last\"() : () -> ()\n")) ==
        "tf.ReadVariableOp my.first tf.AssignVariableOp my.last tf.ReadVariableOp");
  CHECK(effects(branch_on("%c", "\"my.print\"(%x) : (tensor<2xf32>) -> ()\n")) ==
        "tf.ReadVariableOp my.print tosa.cond_if tf.ReadVariableOp");
}

TEST_CASE("the handle that is an argument becomes a variable, which a branch may write") {
  const Outcome out = run(lowering_for(targets::portable()), between_reads(branch_on("%c", write_x)));
  CHECK(out.warnings == "the model gives variable 'arg0' no initial value, so it starts as zeros\n");
  const Tensors inputs{Tensor::of<float>({3, 2}, {1, 2, 3, 4, 5, 6}),
                       Tensor::of<bool>({3}, {true, false, true})};
  const Tensors results = run_steps(out.graph, shipped::kernels(), inputs, 3);
  CHECK(results[0] == Tensor::of<float>({3, 2}, {1, 2, 1, 2, 5, 6}));
  CHECK(results[1] == Tensor::of<float>({3, 2}, {0, 0, 1, 2, 1, 2}));
}

TEST_CASE("a variable or a stack stays where its values cannot be followed") {
  const auto why = [](const std::string& middle) {
    const Outcome out = run(lowering_for(targets::portable()), between_reads(middle));
    CHECK(out.refusal == Contains("cannot be lowered"));
    return out.warnings;
  };
  const auto loop = [](const std::string& condition, const std::string& body) {
    return "\"tf.WhileRegion\"() ({\n" + condition + "\"tf.Yield\"(%c) : (tensor<i1>) -> ()\n}, {\n" + body +
           "\"tf.Yield\"() : () -> ()\n}) : () -> ()\n";
  };
  CHECK(why("") == Contains("the model gives variable 'arg0' no value"));
  CHECK(why(write_x + "\"my.train\"(%v) : (" + resource + ") -> ()\n") ==
        Contains("(my.train): this op is not supported on a variable"));
  CHECK(why("\"tf.AssignVariableOp\"(%v, %c) : (" + resource + ", tensor<i1>) -> ()\n") ==
        Contains("'arg0' holds both tensor<2xf32> and tensor<i1>"));
  CHECK(why(loop(write_x, "")) == Contains("the condition of a loop changes 'arg0'"));
  CHECK(why("%w = \"tf.VarHandleOp\"() {shared_name = \"w\"} : () -> " + resource +
            "\n%h = \"tf.IfRegion\"(%c) ({\n\"tf.Yield\"(%v) : (" + resource +
            ") -> ()\n}, {\n\"tf.Yield\"(%w) : (" + resource + ") -> ()\n}) : (tensor<i1>) -> " + resource +
            "\n\"tf.AssignVariableOp\"(%h, %x) : (" + resource + ", tensor<2xf32>) -> ()\n") ==
        Contains("one handle may stand for 'arg0' or for 'w'"));
  CHECK(why(write_x + "%n = \"tf.Const\"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>\n" +
            "%s = \"tf.StackV2\"(%n) : (tensor<i32>) -> " + resource + '\n' +
            loop("",
                 "%p = \"tf.StackPushV2\"(%s, %x) : (" + resource + ", tensor<2xf32>) -> tensor<2xf32>\n")) ==
        Contains("it has no constant 'max_size'"));
}

TEST_CASE("TOSA's variables may be used in any order and region, and are read in either form") {
  const Graph source = parse(R"(module {
    tosa.variable @"a b" = dense<3.0> : tensor<f32>
    tosa.variable @blank : tensor<f32>
    func.func @main(%x: tensor<f32>, %c: tensor<i1>) -> tensor<f32> {
      tosa.variable_write @blank, %x : tensor<f32>
      "tosa.cond_if"(%c) ({
        %old = tosa.variable_read @"a b" : tensor<f32>
        %more = "tosa.variable_read"() <{name = "blank"}> : () -> tensor<f32>
        %new = tosa.add %old, %more : (tensor<f32>, tensor<f32>) -> tensor<f32>
        tosa.variable_write @"a b", %new : tensor<f32>
        tosa.yield
      }, {
        tosa.yield
      }) : (tensor<i1>) -> ()
      %y = tosa.variable_read @"a b" : tensor<f32>
      return %y : tensor<f32>
    }
  })");
  const Outcome out = run(lowering_for(targets::tosa_1_0()), source);
  CHECK(out.ops == "tosa.variable_read tosa.add tosa.cond_if tosa.variable_write tosa.variable_write");
  const Tensors inputs{Tensor::of<float>({3}, {1, 10, 100}), Tensor::of<bool>({3}, {true, false, true})};
  for (const Graph* graph : {&source, &out.graph}) {
    for (const MlirForm form : {MlirForm::custom, MlirForm::generic}) {
      CHECK(run_steps(parse(to_mlir(*graph, form)), shipped::kernels(), inputs, 3)[0] ==
            Tensor::of<float>({3}, {4, 4, 104}));
    }
  }
  CHECK_THROWS_WITH(parse("tosa.variable @v : tensor<f32>\ntosa.variable @v : tensor<f32>"),
                    Contains("declared twice"));
}

TEST_CASE("a rule with two roots does not pull one effect ahead of another") {
  const auto fired = [](const std::string& between) {
    Graph graph = parse(R"(func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
      %a = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
      )" + between + R"(
      %r = "my.read"() : () -> tensor<2xf32>
      %b = "tf.Sub"(%x, %r) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
      return %a, %b : tensor<2xf32>, tensor<2xf32>
    })");
    constexpr auto both =
        rule<"both">(roots(tf::Neg(x), tf::Sub(x, y)) >> results(tf::Mul(x, y), tf::AddV2(x, y)));
    return rewrite(graph, rule_set(both)).size();
  };
  CHECK(fired("") == 1);
  CHECK(fired(R"("my.write"(%a) : (tensor<2xf32>) -> ())") == 0);
}

TEST_CASE("a refusal lists the nodes at fault, and not those that wait for them") {
  const Pipeline pipeline = lowering_for(targets::portable());
  CHECK(
      run(pipeline, parse(R"(func.func @main(%x: tensor<6xf32>) -> tensor<*xf32> {
    %r = "tf.Where"(%x) : (tensor<6xf32>) -> tensor<*xf32>
    %s = "tf.Softmax"(%r) : (tensor<*xf32>) -> tensor<*xf32>
    %n = "tf.Size"(%s) : (tensor<*xf32>) -> tensor<i32>
    %c = "tf.Cumsum"(%x, %n) : (tensor<6xf32>, tensor<i32>) -> tensor<6xf32>
    %u = "my.unknown"(%c) : (tensor<6xf32>) -> tensor<*xf32>
    return %u : tensor<*xf32>
  })"))
          .refusal ==
      "2 nodes cannot be lowered:\n"
      "  m:2:10 (tf.Where): graft does not know this op, or not with these attributes and types; a rule file "
      "can declare it with custom_op\n"
      "  m:6:10 (my.unknown): graft does not know this op, or not with these attributes and types");

  const doctest::String quantized = run(pipeline, chain({"tfl.tanh", "my.unknown", "tfl.tanh"},
                                                        "tensor<4x!quant.uniform<i8:f32, 0.0078125>>"))
                                        .refusal;
  CHECK(quantized == Contains("1 node cannot be lowered:\n  m:3:6 (my.unknown)"));
}

TEST_CASE("a refusal tells one unnamed input from another") {
  const Graph source = parse(R"(func.func @main(%x: tensor<2xf32>, %y: tensor<2xf64>) -> tensor<2xf32> {
    return %x : tensor<2xf32>
  })");
  CHECK(run(lowering_for(targets::portable()), source).refusal ==
        "1 node cannot be lowered:\n  input 'arg1': TOSA has no f64");
}

TEST_CASE("validation refuses a wide type that no pass has narrowed") {
  const Graph source = chain({"tf.Abs"}, "tensor<2xi64>");
  Pipeline pipeline = lowering_for(targets::portable());
  CHECK(run(pipeline, source).refusal == "");
  CHECK(run(pipeline.remove("narrow"), source).refusal == Contains("(tf.Abs): TOSA has no i64"));
}

TEST_CASE("one sweep prunes a whole chain of branches, nested ones too") {
  const std::string pair = "tensor<2xf32>, tensor<2xf32>";
  const auto branch = [&](const std::string& name, const std::string& before, const std::string& inside,
                          const std::string& given) {
    const auto yield = [&](const std::string& v) {
      return str("\"tf.Yield\"(", v, "#0, ", v, "#1) : (", pair, ") -> ()\n");
    };
    return str(name, ":2 = \"tf.IfRegion\"(%c) ({\n", inside, yield(given), "}, {\n", yield(before),
               "}) {is_stateless = true} : (tensor<i1>) -> (", pair, ")\n");
  };
  std::string text = str("func.func @main(%c: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {\n",
                         "%r0:2 = \"tf.IdentityN\"(%x, %x) : (", pair, ") -> (", pair, ")\n");
  constexpr int links = 5;
  for (int i = 0; i < links; ++i) {
    const std::string before = str("%r", i);
    text += branch(str("%r", i + 1), before, branch("%inner", before, "", before), "%inner");
  }
  Graph graph = parse(str(text, "return %r", links, "#0 : tensor<2xf32>\n}"));
  CHECK(detail::prune_region(graph.main()));
  int narrow_branches = 0;
  walk(graph, [&](Op op) { narrow_branches += op.is(tf::IfRegion) && op.result_count() == 1 ? 1 : 0; });
  CHECK(narrow_branches == 2 * links);
}

TEST_CASE("a top-k of a long row merges many times, and stays small") {
  const Outcome best = verified(lowering_for(targets::portable()), parse(R"(
    func.func @main(%x: tensor<2001xi8>) -> tensor<100xi16> {
      %k = "tf.Const"() {value = dense<100> : tensor<i32>} : () -> tensor<i32>
      %r:2 = "tf.TopKV2"(%x, %k) {sorted = true} : (tensor<2001xi8>, tensor<i32>) -> (tensor<100xi8>, tensor<100xi16>)
      return %r#1 : tensor<100xi16>
    })"));
  CHECK(best.counts.at("top-k-by-merging") == 5);
  CHECK(best.counts.at("top-k-by-counting") == 1);
}

TEST_CASE("Bucketize takes its boundaries as TensorFlow prints them") {
  verified(lowering_for(targets::portable()), parse(R"(func.func @main(%x: tensor<9xf32>) -> tensor<9xi32> {
    %r = "tf.Bucketize"(%x) {boundaries = [0.0 : f32, 0.5 : f32]} : (tensor<9xf32>) -> tensor<9xi32>
    return %r : tensor<9xi32>
  })"));
}
