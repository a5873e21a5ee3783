// The subcommands, their flags and their messages.
#include <sstream>

#include "command/folder.hpp"

using namespace command_test;
using namespace graphdef_writer;
using doctest::Contains;
using graft::Tensor;

namespace {

#if defined(__SANITIZE_ADDRESS__)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

/// A command in the manual, and what it is said to print, if anything is said.
struct Example {
  std::string command;
  std::optional<std::string> shown{};
};

/// The calls of graft in `console` blocks, and the `build/graft` lines of other blocks.
std::vector<Example> examples_in(const std::string& page) {
  std::istringstream lines(std::string(graft::MappedFile(GRAFT_SOURCE_DIR "/" + page).text()));
  std::vector<Example> examples;
  std::string fence;
  bool is_output = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      fence = fence.empty() ? line : "";
      is_output = false;
    } else if (fence == "```console" && line.starts_with("$ ")) {
      is_output = line.starts_with("$ graft ") || line.starts_with("$ build/graft ");
      if (is_output) {
        examples.push_back({line.substr(2), ""});
      }
    } else if (is_output) {
      *examples.back().shown += line + '\n';
    } else if (!fence.empty() && line.starts_with("build/graft ")) {
      examples.push_back({line});
    }
  }
  return examples;
}

/// Three dots in `shown` stand for any text.
bool fits(std::string_view shown, std::string_view text) {
  const std::size_t dots = shown.find("...");
  if (dots == std::string_view::npos || !text.starts_with(shown.substr(0, dots))) {
    return shown == text;
  }
  for (std::size_t next = dots; next <= text.size(); ++next) {
    if (fits(shown.substr(dots + 3), text.substr(next))) {
      return true;
    }
  }
  return false;
}

}  // namespace

TEST_CASE_FIXTURE(Folder, "lower writes only TOSA to standard output, or the same to a file") {
  const Outcome printed = graft("lower model.pb");
  CHECK(printed.status == 0);
  CHECK(printed.out == Contains("tosa.sub"));
  CHECK(printed.out != Contains("tf."));
  CHECK(printed.err ==
        "note: input 'in/x' is tensor<?x2xf32>; taking a batch of 1\n"
        "note: lowered 2 ops to 3; the result needs the profile PRO-FP\n");  // y needs a reshape.
  CHECK(graft("lower model.pb -o out.mlir").out == "");
  CHECK(read("out.mlir") == printed.out);
}

TEST_CASE_FIXTURE(Folder, "--input pins shapes and cuts the graph, and --output picks results") {
  const Outcome pinned = graft("lower --input in/x:0=7x2 --output relu:0 model.pb");
  CHECK(pinned.out == Contains("tensor<7x2xf32>"));
  CHECK(pinned.out != Contains("tosa.sub"));
  CHECK(pinned.err == "note: lowered 1 op to 1; the result needs the profile PRO-FP\n");
  CHECK(graft("info model.pb --input sub=scalar --output sub").out ==
        Contains("inputs: 1\n  sub: tensor<f32>\n"));
}

TEST_CASE_FIXTURE(Folder, "run gives the same results from the model and from its lowering") {
  std::filesystem::copy(at("x.npy"), at("k=v.npy"));
  REQUIRE(graft("lower model.pb --input=y --input=in/x=x.npy -o out.mlir").status == 0);
  REQUIRE(graft("lower out.mlir -o out.tosa").status == 0);
  for (const std::string arguments :
       {"model.pb --input=y=y.npy --input=in/x=k=v.npy", "model.pb --input k=v.npy --input y.npy",
        "out.mlir --input y.npy --input x.npy", "out.mlir --input in/x=x.npy --input y.npy",
        "out.tosa --input y.npy --input x.npy", "out.tosa --input in/x=x.npy --input y.npy"}) {
    INFO(arguments);
    REQUIRE(graft("run " + arguments + " -o new/results").status == 0);
    CHECK(floats("new/results/0.npy") == std::vector<float>{-9, -22, -7, -24});
    CHECK(floats("new/results/1.npy") == std::vector<float>{1, 0, 3, 0});
    std::filesystem::remove_all(at("new"));
  }
}

TEST_CASE_FIXTURE(Folder, "verify prints each output's error beside its tolerance") {
  const Outcome outcome = graft("verify model.pb --seed 3 --input y=y.npy --assume finite,no-overflow");
  CHECK(outcome.status == 0);
  CHECK(outcome.out ==
        "output 'sub' (tensor<1x2xf32>) agrees: largest error 0, tolerance 0.0001\n"
        "output 'relu' (tensor<1x2xf32>) agrees: largest error 0, tolerance 0.0001\n");
}

TEST_CASE_FIXTURE(Folder, "verify fails if the results differ, or are all NaN") {
  // TOSA divides by multiplying with a reciprocal, which rounds twice.
  write("div.pb", placeholder("a", {500}) + placeholder("b", {500}) + node("q", "RealDiv", {"a", "b"}));
  CHECK(graft("verify div.pb").status == 0);
  refuses("verify div.pb --tolerance 0", 1, {"results differ"});
  CHECK(read("stdout") == Contains("output 'q' (tensor<500xf32>) differs"));

  graft::write_npy(at("nan.npy"), Tensor::of<float>({2}, {NAN, NAN}));
  refuses("verify model.pb --input y=nan.npy --output sub", 1,
          {"warning: output 'sub' is NaN", "no finite number"});
}

TEST_CASE_FIXTURE(Folder, "verify blames a node and a rule") {
  write("div.pb", placeholder("a", {500}) + placeholder("b", {500}) + node("n", "Neg", {"a"}) +
                      node("q", "RealDiv", {"n", "b"}) + node("r", "RealDiv", {"q", "b"}));
  refuses("verify div.pb --tolerance 0", 1, {"diverges is node 'q' (tf.RealDiv)", "rule 'real-div'"});

  // TensorFlow wraps around, and TOSA promises nothing.
  write("sum.pb",
        node("a", "Placeholder", {}, type_attr("dtype", dt_int32)) + node("s", "AddV2", {"a", "a"}));
  graft::write_npy(at("large.npy"), Tensor::of<std::int32_t>({1}, {INT32_MAX}));
  refuses("verify sum.pb --input large.npy", 1, {"lowered graph", "diverges is node 's'", "rule 'add'"});
}

TEST_CASE_FIXTURE(Folder, "rewrite applies the named rules or groups, and no others") {
  const Outcome one = graft("rewrite model.pb --rules sub");
  CHECK(one.status == 0);
  CHECK(one.out == Contains("tosa.sub"));
  CHECK(one.out == Contains("tf.Relu"));
  CHECK(graft("rewrite model.pb --rules sub,relu").out != Contains("tf."));
  CHECK(graft("rewrite model.pb --rules simplify --rules lower").out != Contains("tf."));

  write("known.pb", constant("c", dt_float, {2}, field(4, raw<float>({1, 2}))) + node("n", "Neg", {"c"}));
  CHECK(graft("rewrite known.pb --rules sub").out == Contains("tf.Neg"));
  CHECK(graft("rewrite known.pb --rules sub --fold").out != Contains("tf.Neg"));
}

TEST_CASE_FIXTURE(Folder, "lower and rewrite trace, count and draw") {
  for (const std::string command : {"lower model.pb", "rewrite model.pb --rules lower"}) {
    INFO(command);
    CHECK(graft(command + " --trace").err == Contains("trace: sub at node 'sub' (tf.Sub): tf.Sub -> tosa."));
    CHECK(graft(command + " --counts").err == Contains("1 relu\n1 sub\n"));
    REQUIRE(graft(command + " -o out.dot").status == 0);
    CHECK(read("out.dot") == Contains("digraph"));
    CHECK(read("out.dot") == Contains(">relu</td>"));
  }
}

TEST_CASE_FIXTURE(Folder, "rewrite says why a rule did not fire") {
  const Outcome idle = graft("rewrite model.pb --rules integer-relu,tanh");
  CHECK(idle.status == 0);
  CHECK(idle.err ==
        Contains("note: rule 'integer-relu' never fired; it came closest at node 'relu' (tf.Relu): "
                 "the guard is_integer(x) does not hold"));
  CHECK(idle.err == Contains("note: rule 'tanh' never fired; no op is left"));
  CHECK(graft("rewrite model.pb --rules integer-relu --why-not").err ==
        Contains("note: node 'relu' (tf.Relu): rule 'integer-relu' came closest"));
}

TEST_CASE_FIXTURE(Folder, "lower names the rule that came closest") {
  write("turn.pb", placeholder("x", {2, 3}) + node("p", "Placeholder", {}, type_attr("dtype", dt_int32)) +
                       node("t", "Transpose", {"x", "p"}));
  refuses("lower turn.pb --input p=2", 1,
          {"node 't' (tf.Transpose)", "rule 'transpose'", "must be a constant"});
}

TEST_CASE_FIXTURE(Folder, "rules lists and checks the rules") {
  CHECK(graft("rules sub").out ==
        "// lower: 1 rule, 1 without a lambda\nrule<\"sub\">(tf::Sub(x, y) >> tosa::sub(x, y)).phase(20);\n\n"
        "// 1 rule, 1 without a lambda\n");
  const Outcome checked = graft("rules --check sub relu --trials 7 --seed 5");
  CHECK(checked.status == 0);
  CHECK(checked.out == "2 rules checked, 0 failed, 14 trials compared\n");
  CHECK(checked.err == Contains("note: rule 'relu' passed 7 random and "));
  CHECK(graft("rules --check sub --trials 7 --type 3x77xi16 --number 9").err == Contains("i16"));
  refuses("rules --check sub --type 3x77", 2, {"--type '3x77' is not sizes and an element type"});
}

TEST_CASE_FIXTURE(Folder, "rules proves the rules, and exits with 1 on a refutation") {
  const Outcome proved = graft("rules --prove logical-not,tfl-rank,tfl-cumsum --trials 2 --timeout 0");
  CHECK(proved.status == 0);
  CHECK(proved.out == Contains("logical-not: proved: every input in 1 case\n"));
  CHECK(proved.out == Contains("\n1 proved, 1 bounded, 1 tested\n"));
  write("wrong.rules", "rule<\"wrong\">(tf::LogicalNot(x) >> x);");
  const Outcome refuted = graft("rules --prove --rules-file wrong.rules");
  CHECK(refuted.status == 1);
  CHECK(refuted.out == Contains("wrong: refuted: result 0 differs"));
}

TEST_CASE_FIXTURE(Folder, "rules lints the named rules and groups") {
  const Outcome linted = graft("rules --lint sub,tfl --trials 20 --seed 5");
  CHECK(linted.status == 0);
  CHECK(linted.out == "10 rules linted, 0 findings\n");
}

TEST_CASE_FIXTURE(Folder, "the page of rules is up to date") {
  const graft::MappedFile page(GRAFT_SOURCE_DIR "/docs/rules.md");
  // tests/docs/evidence.py checks the rest.
  const std::string listing(page.text().substr(0, page.text().find("\n## Evidence\n")));
  const bool is_fresh = graft("rules --markdown").out == listing.c_str();
  CHECK_MESSAGE(is_fresh, "regenerate it with: python3 tests/docs/evidence.py " GRAFT_COMMAND " --update");
}

TEST_CASE_FIXTURE(Folder, "a shape may be written as Python prints it") {
  for (const std::string shape : {"7,2", "[7,2]", "[7, 2]", "(7, 2)"}) {
    CHECK(graft("info model.pb --input 'in/x=" + shape + "' --input 'y=(2,)'").out ==
          Contains("in/x: tensor<7x2xf32>"));
  }
  CHECK(graft("info model.pb --input 'sub=[]' --output sub").out == Contains("sub: tensor<f32>"));
}

TEST_CASE_FIXTURE(Folder, "info and --partial read on past what the reader does not support") {
  const std::string model = "tests/io/saved_models/partitioned";
  CHECK(graft("info " + model).out == Contains("one part of variable 'weights'"));
  const Outcome partial = graft("lower --partial -o out.mlir " + model);
  CHECK(partial.status == 0);
  CHECK(partial.err == Contains("is not lowered: this is one part of variable 'weights'"));
  CHECK(graft("info out.mlir").out == Contains("tf.VarHandleOp: 2"));
}

TEST_CASE_FIXTURE(Folder, "state lasts over the steps of a run, as a variable or as ports") {
  write("sum.mlir", R"(func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
    %v = "tf.VarHandleOp"() {shared_name = "sum", graft.initial = dense<[10.0, 0.5]> : tensor<2xf32>}
        : () -> tensor<!tf_type.resource>
    "tf.AssignAddVariableOp"(%v, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> ()
    %y = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<2xf32>
    return %y : tensor<2xf32>
  })");
  CHECK(graft("info sum.mlir").out == Contains("state: 1\n  sum: tensor<2xf32>\n"));
  CHECK(graft("info sum.mlir --json").out == Contains(R"("shape": [2], "initial": [10, 0.5]})"));
  CHECK(graft("lower sum.mlir -o sum.tosa").err == Contains("with the extension EXT-VARIABLE"));
  CHECK(graft("run sum.tosa --input x.npy --steps 2 -o out").status == 0);
  CHECK(floats("out/0.npy") == std::vector<float>{11, -1.5, 14, -5.5});

  CHECK(graft("lower sum.mlir --state ports -o ports.tosa").err == Contains("'sum' does not start as zeros"));
  CHECK(graft("lower sum.mlir --target portable-no-variable").out ==
        graft("lower sum.mlir --state ports").out);
  CHECK(graft("run ports.tosa --input y.npy --input y.npy --output sum.next -o next").status == 0);
  CHECK(floats("next/0.npy") == std::vector<float>{20, 40});

  CHECK(graft("verify sum.mlir").err == Contains("only its first call was compared"));
  CHECK(graft("verify sum.mlir --steps 3 --state ports").out == Contains("(tensor<3x2xf32>) agrees"));
  refuses("run sum.mlir --input x.npy --steps 3 -o out", 1, {"its first axis must count the 3 steps"});
  refuses("verify sum.mlir --steps 0", 2, {"--steps must be from 1"});
  refuses("lower sum.mlir --state port", 2, {"--state takes 'variables' or 'ports'"});
}

TEST_CASE_FIXTURE(Folder, "a constant takes the place of an input") {
  graft::write_npy(at("whole.npy"), graft::Tensor::of<std::int64_t>({2}, {1, 2}));
  CHECK(graft("run model.pb --constant y=whole.npy --input x.npy --output sub -o out").status == 0);
  CHECK(floats("out/0.npy") == std::vector<float>{0, -4, 2, -6});
  CHECK(graft("info model.pb --constant y=y.npy").out == Contains("inputs: 1\n"));
  graft::write_npy(at("odd.npy"), graft::Tensor::of<std::int64_t>({2}, {1, (1 << 24) + 1}));
  refuses("lower model.pb --constant y=odd.npy", 1, {"input 'y'", "it is tensor<2xf32>, so it cannot be"});
  refuses("lower model.pb --constant y=x.npy", 1, {"cannot have the shape"});
  refuses("lower model.pb --constant y.npy", 2, {"is not NAME=FILE.npy"});
}

TEST_CASE_FIXTURE(Folder, "info lists what cannot be lowered, and lower refuses it by name") {
  CHECK(graft("info model.pb").out ==
        Contains("ops: 2\n  tf.Relu: 1\n  tf.Sub: 1\nevery node can be lowered\n"));
  write("odd.pb", placeholder("x", {2}) + node("odd", "Mystery", {"x"}, type_attr("T", dt_float)));
  const Outcome outcome = graft("info odd.pb");
  CHECK(outcome.status == 0);
  CHECK(outcome.out == Contains("cannot be lowered:\n  node 'odd' (tf.Mystery)"));
  refuses("lower odd.pb -o new.mlir", 1, {"node 'odd' (tf.Mystery)"});
  CHECK(!has("new.mlir"));
}

TEST_CASE_FIXTURE(Folder, "a bad model gets status 1, its cause and place, and no output") {
  const Bytes good = placeholder("x", {1, 1, 1, 2}) + node("y", "Relu", {"x"});
  refuses_model(good.substr(0, good.size() - 3), "byte ", "truncated");
  refuses_model(node("a", "Relu", {"b"}) + node("b", "Relu", {"a"}), "node '", "cycle");
  refuses_model(node("y", "Relu", {"gone"}), "node 'y'", "'gone'");
  refuses_model(constant("c", dt_float, {3}, field(4, raw<float>({1, 2}))), "node 'c'", "needs 12 bytes");
  refuses_model(
      good + constant("i", dt_int32, {2}, field(4, raw<std::int32_t>({1, 2}))) +
          constant("f", dt_float, {2}, field(4, raw<float>({1, 2}))) +
          node("norm", "FusedBatchNorm", {"y", "i", "f", "f", "f"}, attr_field("is_training", varint(5, 0))),
      "node 'norm'", "operand 'scale'");
  refuses_model("func.func @main() {\n  oops", "bad.pb:1:19", "never closed");
  refuses_model("", "bad.pb", "empty");
}

TEST_CASE_FIXTURE(Folder, "wrong usage gets status 2") {
  refuses("", 2, {"subcommand"});
  refuses("lowr model.pb", 2, {"'lowr'; did you mean 'lower'?", "see 'graft --help'"});
  refuses("rnu model.pb", 2, {"did you mean 'run'?"});
  refuses("help", 2, {"did you mean '--help'?"});
  refuses("model.pb", 2, {"expected one of 'lower', "});
  refuses("lower --ouput=sub model.pb", 2,
          {"'--ouput'; did you mean '--output'?", "see 'graft lower --help'"});
  refuses("rewrite model.pb --rule sub", 2, {"did you mean '--rules'?"});
  refuses("lower model.pb out.mlir", 2, {"'out.mlir'; say where to write with -o"});
  refuses("lower model.pb -o model.pb", 2, {"writes no .pb files"});
  refuses("rewrite model.pb --rules sub -o new.tflite", 2, {"writes no .tflite files"});
  refuses("lower model.pb --assume finit", 2, {"did you mean 'finite'?"});
  refuses("run model.pb -o new --threads=-1", 2, {"--threads"});
  refuses("run model.pb -o new --threads 1000000", 2, {"--threads can be at most"});
  refuses("lower", 2, {"MODEL"});
  refuses("lower model.pb --fast", 2, {"--fast"});
  refuses("lower model.pb --assume luck", 2, {"luck", "finite"});
  refuses("lower model.pb --split-input-file -o out.tosa", 2, {"MLIR text"});
  refuses("rewrite model.pb", 2, {"--rules"});
  refuses("rewrite model.pb --rules ''", 2, {"--rules"});
  refuses("rewrite model.pb --rules ,", 2, {"--rules"});
  refuses("rewrite model.pb --rules sub,sigmod", 2, {"'sigmod'; did you mean 'sigmoid'?"});
  refuses("rules simplfy", 2, {"did you mean 'simplify'?"});
  refuses("rules --seed 1", 2, {"--check"});
  refuses("rules --lint --check", 2, {"--lint", "--check"});
  refuses("rules --lint --markdown", 2, {"--lint", "--markdown"});
  refuses("rules --lint simplfy", 2, {"did you mean 'simplify'?"});
  refuses("rules --check --markdown", 2, {"--markdown"});
  refuses("rules --check --trials 0", 2, {"--trials"});
  refuses("run model.pb", 2, {"-o"});
  refuses("run model.pb --input x.npy -o new", 2, {"input 'y' has no data"});
  refuses("verify model.pb --seed=-1", 2, {"--seed"});
  refuses("verify model.pb --tolerance nan", 2, {"--tolerance"});
  for (const std::string input :
       {"y=", "=2", "y=2x", "y=-2", "y=2,3x4", "y=[2", "y=[,]", "y=99999999999999999999"}) {
    refuses("lower model.pb --input " + input, 2, {input.c_str()});
  }
}

TEST_CASE_FIXTURE(Folder, "help and the version go to standard output") {
  const Outcome help = graft("--help");
  CHECK(help.status == 0);
  CHECK(help.out == Contains("Examples:"));
  CHECK(graft("verify --help").out == Contains("--seed"));
  for (const std::string name : {"lower", "rewrite", "run", "verify", "info", "rules"}) {
    INFO(name);
    const Outcome page = graft(name + " --help");
    CHECK(page.status == 0);
    CHECK(page.out == Contains(("Examples:\n  graft " + name).c_str()));
    for (const char* format : {"SavedModel", ".pb", ".pbtxt", ".tflite", ".mlir", ".tosa"}) {
      CHECK((name == "rules" ? help : page).out == Contains(format));
    }
  }
  CHECK(graft("--version").out == "graft " GRAFT_VERSION "\n");
}

TEST_CASE_FIXTURE(Folder, "--partial lists what is left, and its output reads back") {
  write("odd.pb", placeholder("x", {2}) + node("a", "Tanh", {"x"}) + node("b", "Mystery", {"a"}));
  const Outcome outcome = graft("lower odd.pb --partial -o part.mlir");
  CHECK(outcome.status == 0);
  CHECK(outcome.err == Contains("warning: node 'b' (tf.Mystery) is not lowered"));
  CHECK(outcome.err == Contains("note: lowered 2 ops to 2, leaving 1 node; the lowered part needs"));
  CHECK(read("part.mlir") == Contains("tosa.tanh"));
  CHECK(read("part.mlir") == Contains("\"tf.Mystery\""));
  CHECK(graft("lower part.mlir --partial").out == read("part.mlir"));
}

TEST_CASE_FIXTURE(Folder, "each function is lowered, unless --function picks one") {
  write("two.mlir", function_of("first", "tf.Tanh") + function_of("second", "tf.Abs"));
  const Outcome both = graft("lower two.mlir");
  CHECK(both.out == Contains("tosa.tanh"));
  CHECK(both.out == Contains("tosa.abs"));
  const Outcome one = graft("lower two.mlir --function second");
  CHECK(one.out != Contains("tanh"));
  CHECK(one.out == Contains("tosa.abs"));
  refuses("lower model.pb --function second", 1, {"only in MLIR text"});
}

TEST_CASE_FIXTURE(Folder, "a misspelt name gets a suggestion in every format") {
  refuses("info model.pb --output rleu", 1, {"did you mean 'relu'?"});
  refuses("info model.pb --output RELU", 1, {"did you mean 'relu'?"});
  refuses("info model.pb --input in_x", 1, {"did you mean 'in/x'?"});
  refuses("lower model.pb --input 1x2", 1, {"a shape follows its input's name"});
  refuses("lower model.pb --output out.mlir", 1, {"-o names the file to write"});
  CHECK(read("stderr") != Contains("did you mean"));

  write("deep.pb", placeholder("x", {2}) + node("model/dense/Softmax", "Softmax", {"x"}));
  refuses("info deep.pb --output softmax", 1, {"did you mean 'model/dense/Softmax'?"});
  write("text.pbtxt", "node { name: 'image' op: 'Placeholder' }");
  refuses("info text.pbtxt --input imag", 1, {"did you mean 'image'?"});

  for (const std::string file : {"out.mlir", "out.tosa"}) {
    REQUIRE(graft("lower model.pb -o " + file).status == 0);
    refuses("info " + file + " --input in/z", 1, {"did you mean 'in/x'?"});
    refuses("info " + file + " --output rellu", 1, {"did you mean 'relu'?"});
  }
  refuses("info out.mlir --function mian", 1, {"did you mean 'main'?"});

  refuses("info tests/fuzz/seeds/tflite/signatures.tflite --signature secnd", 1, {"did you mean 'second'?"});
  refuses("info tests/fuzz/seeds/tflite/signatures.tflite --input first_x", 1, {"did you mean 'first_x:0'?"});
  refuses("info tests/io/saved_models/tf2 --signature serving", 1, {"did you mean 'serving_default'?"});
  refuses("info tests/io/saved_models/tf2 --output row", 1, {"did you mean 'rows'?"});
}

TEST_CASE_FIXTURE(Folder, "colour and progress are for a terminal only") {
  const std::string arguments = "lower model.pb --input in/x=1x2";
  const std::string summary = " lowered 2 ops to 3; the result needs the profile PRO-FP";
  const doctest::String full = on_terminal(arguments, "TERM=xterm");
  CHECK(full == Contains("\r\033[Klowering... \r\033[K"));
  CHECK(full == Contains(("\033[1;36mnote:\033[0m" + summary).c_str()));
  CHECK(on_terminal("info gone.pb --json", "TERM=xterm NO_COLOR=") == Contains("\033[1;31merror:\033[0m "));
  CHECK(on_terminal("rules --check sub --trials 1", "TERM=xterm") == Contains("1 of 1 rules\r\033[K"));

  const doctest::String plain = on_terminal(arguments, "TERM=xterm NO_COLOR=1");
  CHECK(plain == Contains(("\r\033[Knote:" + summary).c_str()));
  CHECK(plain != Contains("\033[1"));
  CHECK(on_terminal(arguments, "TERM=dumb") == ("note:" + summary + "\r\n").c_str());
  CHECK(graft(arguments, "export TERM=xterm").err == ("note:" + summary + "\n").c_str());
}

TEST_CASE_FIXTURE(Folder, "info --json gives types, counts and obstacles") {
  write("odd.pb", placeholder("x", {2}) + node("odd", "Mystery", {"x"}, type_attr("T", dt_float)));
  const Outcome odd = graft("info odd.pb --json");
  CHECK(odd.status == 0);
  CHECK(odd.out == Contains(R"("shape": null})"));
  CHECK(odd.out ==
        Contains("\"lowerable\": false,\n  \"obstacles\": [\n    {\"place\": \"node 'odd' (tf.Mystery)\""));

  write("open.pb", placeholder("x", {2, -1}) + node("y", "Tanh", {"x"}));
  const Outcome open = graft("info open.pb --json");
  CHECK(open.out ==
        Contains(R"({"name": "x", "type": "tensor<2x?xf32>", "dtype": "f32", "shape": [2, null]})"));
  CHECK(open.out == Contains(R"({"place": null, "reason": "TOSA needs static shapes)"));

  const Outcome gone = graft("info gone.pb --json");
  CHECK(gone.status == 1);
  CHECK(fits("{\n  \"error\": \"gone.pb: cannot read...\"\n}\n", gone.out.c_str()));
}

TEST_CASE_FIXTURE(Folder, "JSON is valid whatever a name holds") {
  for (const auto& [name, written] : std::initializer_list<std::pair<std::string, std::string>>{
           {"a\"b\\c", R"(a\"b\\c)"},
           {std::string("\0\n\x1F\x7F", 4), R"(\u0000\u000a\u001f\u007f)"},
           {"\u00E9\u20AC\U0010FFFF", "\u00E9\u20AC\U0010FFFF"},
           {"\x80z\xFF", R"(\ufffdz\ufffd)"},
           {"\xE2\x82z\xE2", R"(\ufffd\ufffdz\ufffd)"},                    // Cut short.
           {"\xC0\xAF\xE0\x9F\xBF", R"(\ufffd\ufffd\ufffd\ufffd\ufffd)"},  // Overlong.
           {"\xED\xA0\x80", R"(\ufffd\ufffd\ufffd)"},                      // A surrogate.
           {"\xF4\x90\x80\x80", R"(\ufffd\ufffd\ufffd\ufffd)"},            // Past U+10FFFF.
       }) {
    write("names.pb", placeholder("x", {2}) + node(name, "Tanh", {"x"}));
    const std::string field = R"({"name": ")" + written + R"(", "type")";
    CHECK(graft("info names.pb --json").out == Contains(field.c_str()));
    CHECK(graft("verify names.pb --json").out == Contains(field.c_str()));
  }
}

TEST_CASE_FIXTURE(Folder, "verify --json gives one object, also when it fails") {
  CHECK(graft("verify model.pb --output sub --json").out ==
        R"({
  "agrees": true,
  "outputs": [
    {"name": "sub", "type": "tensor<1x2xf32>", "dtype": "f32", "shape": [1, 2], "agrees": true, )"
        R"("largest_error": 0, "tolerance": 1e-04, "finite": 2, "difference": null}
  ],
  "warnings": [],
  "blame": null
}
)");
  // The reciprocal of 1e-40 is past the range of f32, so the error is infinite.
  write("div.pb", placeholder("a", {1}) + node("q", "RealDiv", {"a", "a"}));
  graft::write_npy(at("tiny.npy"), Tensor::of<float>({1}, {1e-40F}));
  refuses("verify div.pb --input tiny.npy --json", 1, {"results differ"});
  CHECK(fits(R"json({
  "agrees": false,
  "outputs": [
    {"name": "q", ..., "agrees": false, "largest_error": null, ..., "difference": "element [0] is inf, ..."}
  ],
  "warnings": [],
  "blame": {"place": "node 'q' (tf.RealDiv)", "rule": "real-div", "rule_at_fault": true, "reason": "..."},
  "error": "the lowered graph's results differ from the model's"
}
)json",
             read("stdout").c_str()));

  graft::write_npy(at("nan.npy"), Tensor::of<float>({1}, {NAN}));
  refuses("verify div.pb --input nan.npy --json", 1, {"no finite number"});
  CHECK(fits("{\n  \"agrees\": false,...\"finite\": 0,...\"output 'q' is NaN...", read("stdout").c_str()));
}

TEST_CASE_FIXTURE(Folder, "info reads on past a TFLite operator that is not supported") {
  std::string model(graft::MappedFile(at("tests/fuzz/seeds/tflite/signatures.tflite")).text());
  const std::size_t code = model.rfind(raw<std::int32_t>({41}));  // SUB, in the table of operator codes.
  REQUIRE(code != std::string::npos);
  model[code] = 103;
  write("words.tflite", model);
  const Outcome outcome = graft("info words.tflite");
  CHECK(outcome.status == 0);
  CHECK(
      fits("inputs: 2\n...ops: 2\n  tfl.add: 1\n  tfl.unique: 1\ncannot be lowered:\n"
           "  node 'PartitionedCall:...' (tfl.unique): this operator is not supported: ...\n",
           outcome.out.c_str()));
  CHECK(graft("lower words.tflite --partial").err ==
        Contains("is not lowered: this operator is not supported"));
  refuses("lower words.tflite", 1, {"(UNIQUE): this operator is not supported"});
}

TEST_CASE_FIXTURE(Folder, "a note shortens a long pattern") {
  write("mul.mlir",
        "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\n  %0 = \"tfl.mul\"(%x, %x) "
        "{fused_activation_function = \"NONE\"} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>\n"
        "  return %0 : tensor<2xf32>\n}\n");
  for (const std::string model : {"mul.mlir", "model.pb --input in/x=1x2"}) {
    const Outcome outcome = graft("rewrite " + model + " --rules recognise-tanh-gelu");
    CHECK(outcome.err == Contains("never fired"));
    CHECK(outcome.err == Contains("(...)"));
    CHECK(outcome.err.size() < 250);
  }
}

TEST_CASE_FIXTURE(Folder, "run gives the same bits for any number of threads") {
  constexpr std::int64_t size = 256;
  std::vector<float> elements(size * size);
  double corner = 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = 1.0F / static_cast<float>(1 + (i % 97));
  }
  for (std::size_t k = 0; k < size; ++k) {
    corner += static_cast<double>(elements[k]) * elements[k * size];
  }
  graft::write_npy(at("a.npy"), Tensor::of({size, size}, elements));
  write("square.pb", placeholder("a", {size, size}) + node("p", "MatMul", {"a", "a"}));
  for (const char* threads : {"1", "0", "2", "7"}) {
    REQUIRE(graft(graft::str("run square.pb --input a.npy --threads ", threads, " -o ", threads)).status ==
            0);
    CHECK(floats(graft::str(threads, "/0.npy")) == floats("1/0.npy"));
  }
  CHECK(floats("1/0.npy")[0] == doctest::Approx(corner));
}

TEST_CASE_FIXTURE(Folder, "the commands in the README and the manual print what is shown") {
  std::filesystem::create_directory_symlink(GRAFT_SOURCE_DIR "/examples", at("examples"));
  std::filesystem::create_directory(at("build"));
  std::filesystem::create_symlink(GRAFT_COMMAND, at("build/graft"));
  for (const char* page : {"README.md", "docs/architecture.md", "docs/command-line.md", "docs/evidence.md",
                           "docs/gradients.md", "docs/rule-files.md"}) {
    const std::vector<Example> examples = examples_in(page);
    CHECK(!examples.empty());
    for (const Example& example : examples) {
      const Outcome outcome = shell("exec 2>&1; PATH=\"$PWD/build:$PATH\"; " + example.command);
      INFO(example.command, " printed:\n", outcome.out);
      const std::string shown = example.shown.value_or("...");
      CHECK((outcome.status != 0) == (shown.find("error: ") != std::string::npos));
      CHECK(fits(shown, outcome.out.c_str()));
    }
  }
}

// AddressSanitizer reserves terabytes of addresses, so it cannot start under the cap.
TEST_CASE_FIXTURE(Folder, "a truncated model exits cleanly in 1 GB" * doctest::skip(is_sanitized)) {
  for (const char* seed :
       {"graphdef/convolution.pb", "text_graphdef/styles.pbtxt", "mlir/styles.mlir", "npy/floats.npy"}) {
    const graft::MappedFile file(graft::str(GRAFT_SOURCE_DIR "/tests/fuzz/seeds/", seed));
    const char* arguments = file.text().starts_with("\x93") ? "info model.pb --input y=cut" : "lower cut";
    for (std::size_t size = 0; size < file.text().size(); size += size < 200 ? 1U : 5U) {
      write("cut", file.text().substr(0, size));
      const Outcome outcome = graft(arguments, "ulimit -v 1000000");
      INFO(graft::str(seed, " cut to ", size, " bytes: "), outcome.err);
      CHECK(outcome.status == (outcome.err == Contains("error: ") ? 1 : 0));
      CHECK(outcome.err != Contains("out of memory"));
    }
  }
}
