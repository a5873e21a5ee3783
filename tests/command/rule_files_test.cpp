// --rules-file, and what `graft rules` prints.
#include <cmath>

#include "command/folder.hpp"

using command_test::Folder;
using command_test::Outcome;
using doctest::Contains;

namespace {

const std::string with_my_rules = " --rules-file " GRAFT_SOURCE_DIR "/examples/my.rules";
const std::string swish = " " GRAFT_SOURCE_DIR "/examples/swish.pbtxt";

}  // namespace

TEST_CASE_FIXTURE(Folder, "the example's rules lower a model with a custom op") {
  refuses("lower" + swish, 1, {"node 'swish'", "a rule file can declare it"});
  const Outcome lowered = graft("lower -o swish.tosa --counts" + swish + with_my_rules);
  CHECK(lowered.err == Contains("1 custom::Swish"));
  CHECK(lowered.err == Contains("1 drop-relu"));
  REQUIRE(graft("run swish.tosa --input x.npy --input y.npy -o out").status == 0);
  const std::vector<float> x = floats("x.npy");
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double error = (x[i] / (1 + std::exp(-1.5 * x[i]))) - floats("y.npy")[i % 2];
    CHECK(floats("out/0.npy").at(i) == doctest::Approx(error * error));
  }
  CHECK(graft("verify" + swish + with_my_rules).out == Contains("agrees"));
  CHECK(graft("info" + swish + with_my_rules).out == Contains("every node can be lowered"));
  CHECK(graft("rewrite" + swish + with_my_rules).out == Contains("tf.Sigmoid"));
  CHECK(graft("rewrite --rules drop-relu" + swish + with_my_rules).out == Contains("custom.Swish"));
}

TEST_CASE_FIXTURE(Folder, "a custom op gets its attributes from each format that TensorFlow writes") {
  const std::string rules = " --rules-file tests/io/custom_ops/blend.rules";
  REQUIRE(graft("rewrite tests/io/custom_ops/saved --rules sub -o blend.mlir" + rules).status == 0);
  for (const std::string model :
       {"tests/io/custom_ops/saved", "tests/io/custom_ops/blend.tflite", "blend.mlir"}) {
    CAPTURE(model);
    REQUIRE(graft(graft::str("run ", model, " --input x.npy --input y.npy -o out", rules)).status == 0);
    CHECK(floats("out/0.npy") == std::vector<float>{-10.25, -19.5, -10.75, -19});
    CHECK(graft::read_npy(at("out/1.npy")) ==
          graft::Tensor::of<std::int32_t>({4, 1}, {-299, -302, -297, -304}));
    CHECK(graft(graft::str("verify ", model, rules)).status == 0);
  }
  write("bare.rules", R"(custom_op<"Addons>Blend">(x, y)(results(x, y));)");
  refuses("lower tests/io/custom_ops/saved --rules-file bare.rules", 1, {"attribute '", "' is not known"});
  refuses("lower tests/io/custom_ops/blend.tflite --rules-file bare.rules", 1,
          {"option 'mode' is not declared"});
}

TEST_CASE_FIXTURE(Folder, "a file's rules go first, and verify blames a wrong one") {
  write("a.rules", R"(rule<"mine">(tf::Relu(x) >> tf::Abs(x));)");
  CHECK(graft("lower model.pb --rules-file a.rules").out == Contains("tosa.abs"));
  refuses("verify model.pb --input in/x=x.npy --input y --rules-file a.rules --json", 1, {"differ"});
  CHECK(read("stdout") == Contains(R"("rule": "mine")"));
  refuses("lower model.pb --rules-file a.rules -o a.rules", 2, {"a.rules"});
}

TEST_CASE_FIXTURE(Folder, "a rule is warned of if graft's shadows it, and takes its place by its name") {
  write("a.rules", R"(rule<"mine">(tf::Relu(x) >> tosa::abs(x)).phase(phase::lower).priority(-9);)");
  CHECK(graft("lower model.pb --rules-file a.rules").err == Contains("rule 'mine' is shadowed by 'relu'"));
  write("a.rules", R"(rule<"relu">(tf::Relu(x) >> tosa::abs(x));)");
  const Outcome replaced = graft("lower model.pb --rules-file a.rules");
  CHECK(replaced.out == Contains("tosa.abs"));
  CHECK(replaced.err != Contains("warning"));
  CHECK(graft("rules --rules-file a.rules").out == Contains("tosa::abs(x)).phase(20);"));
  write("a.rules", R"(rule<"relu">(tf::Relu(x) >> tosa::reshape(x, ints(7)));)");
  CHECK(graft("lower model.pb --rules-file a.rules").err == Contains("its right side is ill-typed"));
}

TEST_CASE_FIXTURE(Folder, "a rule in the place of a workaround runs only for that one's targets") {
  write("a.rules", R"(rule<"copy-scattered-slice">(tosa::clamp(x) >> tosa::abs(x));)");
  CHECK(graft("lower model.pb --rules-file a.rules --target iree").out == Contains("tosa.abs"));
  CHECK(graft("lower model.pb --rules-file a.rules --target tosa-1.0").out == Contains("tosa.clamp"));
}

TEST_CASE_FIXTURE(Folder, "a file can use the custom ops of earlier files, but not their rules' names") {
  write("a.rules", R"(rule<"mine">(tf::Relu(x) >> custom::Swish(x, attr<"beta"> = 1000.0));)");
  CHECK(graft("lower model.pb" + with_my_rules + " --rules-file a.rules").out == Contains("tosa.sigmoid"));
  refuses("lower model.pb --rules-file a.rules" + with_my_rules, 1, {"a.rules:1:29: nothing is called", "^"});
  write("b.rules", R"(rule<"drop-relu">(tf::Relu(x) >> x);)");
  refuses("rules" + with_my_rules + " --rules-file b.rules", 1, {"b.rules: a rule in ", "'drop-relu' too"});
  refuses("info model.pb --rules-file gone.rules", 1, {"gone.rules: cannot read"});
  refuses("rules --rules-file ''", 2, {"--rules-file"});
}

TEST_CASE_FIXTURE(Folder, "check and lint take only a file's rules") {
  CHECK(graft("rules --check" + with_my_rules).out == "3 rules checked, 0 failed, 600 trials compared\n");
  CHECK(graft("rules --lint" + with_my_rules).out == "3 rules linted, 0 findings\n");
  write("a.rules", R"(rule<"a">(tf::Relu(x) >> tf::Relu6(x)); rule<"b">(tf::Relu6(x) >> tf::Relu(x));)");
  refuses("rules --check --rules-file a.rules", 1, {"failed its check"});
  CHECK(read("stdout") == Contains("2 rules checked, 2 failed"));
  refuses("rules --lint --trials 3 --rules-file a.rules", 1, {"findings"});
  CHECK(read("stdout") == Contains("undo each other"));
  write("a.rules", R"(rule<"late">(tf::Sub(x, y) >> tosa::sub(x, y)).phase(phase::lower).priority(-9);)");
  refuses("rules --lint --trials 3 --rules-file a.rules", 1, {"findings"});
  CHECK(read("stdout") == Contains("rule 'late' is shadowed"));
  write("a.rules", "// None yet.");
  CHECK(graft("rules --lint --rules-file a.rules").out == "0 rules linted, 0 findings\n");
}

TEST_CASE_FIXTURE(Folder, "a rule is printed after the phrases and custom ops that it needs") {
  const char* const gate =
      "constexpr auto gate = phrase<\"gate\">(x, slope)(tf::Sigmoid(tf::Mul(x, slope)));\n";
  CHECK(graft("rules gate" + with_my_rules).out == gate);
  refuses("rules gtae" + with_my_rules, 2, {"did you mean 'gate'?"});
  const doctest::String printed = graft("rules flat-swish" + with_my_rules).out;
  CHECK(printed == Contains(gate));
  CHECK(printed != Contains("drop-relu"));
  write("again.rules", printed.c_str());
  CHECK(graft("rules --check --rules-file again.rules").out == Contains("2 rules checked, 0 failed"));
}
