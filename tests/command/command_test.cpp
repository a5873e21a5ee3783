// Runs the real binary through a shell, each test in a folder of its own.
#include <doctest/doctest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "graft/io/npy.hpp"
#include "io/graphdef_writer.hpp"

using namespace graphdef_writer;
using doctest::Contains;
using graft::Tensor;

namespace {

struct Outcome {
  int status;
  doctest::String out;
  doctest::String err;
};

/// Holds `model.pb`, which gives x - y and relu(x), and a file for each of its inputs.
class Folder {
 public:
  Folder() : path_((std::filesystem::temp_directory_path() / "graft-XXXXXX").string()) {
    REQUIRE(::mkdtemp(path_.data()) != nullptr);
    write("model.pb", placeholder("in/x", {-1, 2}) + placeholder("y", {2}) +
                          node("sub", "Sub", {"in/x", "y"}) + node("relu", "Relu", {"in/x"}));
    graft::write_npy(at("x.npy"), Tensor::of<float>({2, 2}, {1, -2, 3, -4}));
    graft::write_npy(at("y.npy"), Tensor::of<float>({2}, {10, 20}));
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string at(const std::string& name) const { return path_ + '/' + name; }
  [[nodiscard]] bool has(const std::string& name) const { return std::filesystem::exists(at(name)); }
  [[nodiscard]] doctest::String read(const std::string& name) const {
    return std::string(graft::MappedFile(at(name)).text()).c_str();
  }
  [[nodiscard]] std::vector<float> floats(const std::string& name) const {
    return graft::read_npy(at(name)).to_vector<float>();
  }

  void write(const std::string& name, std::string_view bytes) const {
    graft::OutputFile file(at(name));
    file.write(bytes);
    file.commit();
  }

  /// `limits` are shell commands that come first.
  [[nodiscard]] Outcome graft(const std::string& arguments, const std::string& limits = "true") const {
    const std::string line =
        limits + " && cd '" + path_ + "' && '" GRAFT_COMMAND "' >stdout 2>stderr " + arguments;
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): as a user runs it
    REQUIRE(WIFEXITED(status));
    return {WEXITSTATUS(status), read("stdout"), read("stderr")};
  }

  /// Checks for the status, and for an error that has each of the `words`.
  void refuses(const std::string& arguments, int status, std::initializer_list<const char*> words) const {
    INFO(arguments);
    const Outcome outcome = graft(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.err == Contains("error: "));
    for (const char* word : words) {
      CHECK(outcome.err == Contains(word));
    }
  }

  void refuses_model(const Bytes& model, const char* place, const char* cause) const {
    write("bad.pb", model);
    write("old.mlir", "earlier");
    for (const char* arguments : {"lower bad.pb -o new.mlir", "lower bad.pb -o old.mlir", "lower bad.pb",
                                  "run bad.pb -o new", "verify bad.pb", "info bad.pb"}) {
      refuses(arguments, 1, {place, cause});
      CHECK(read("stdout") == "");
    }
    CHECK(!has("new.mlir"));
    CHECK(!has("new"));
    CHECK(read("old.mlir") == "earlier");
  }

 private:
  std::string path_;
};

#if defined(__SANITIZE_ADDRESS__)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

std::string function_of(const std::string& name, const std::string& op) {
  return "func.func @" + name + "(%x: tensor<2xf32>) -> tensor<2xf32> {\n  %0 = \"" + op +
         "\"(%x) : (tensor<2xf32>) -> tensor<2xf32>\n  return %0 : tensor<2xf32>\n}\n";
}

}  // namespace

TEST_CASE_FIXTURE(Folder, "lower writes only TOSA to standard output, or the same to a file") {
  const Outcome printed = graft("lower model.pb");
  CHECK(printed.status == 0);
  CHECK(printed.out == Contains("tosa.sub"));
  CHECK(printed.out != Contains("tf."));
  CHECK(printed.err ==
        "note: input 'in/x' is tensor<?x2xf32>; taking a batch of 1\n"
        "note: the result needs the profile PRO-FP\n");
  CHECK(graft("lower model.pb -o out.mlir").out == "");
  CHECK(read("out.mlir") == printed.out);
}

TEST_CASE_FIXTURE(Folder, "--input pins shapes and cuts the graph, and --output picks results") {
  const Outcome pinned = graft("lower --input in/x:0=7x2 --output relu:0 model.pb");
  CHECK(pinned.out == Contains("tensor<7x2xf32>"));
  CHECK(pinned.out != Contains("tosa.sub"));
  CHECK(pinned.err == "note: the result needs the profile PRO-FP\n");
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
        "lower: 1 rule, 1 without a lambda\n  sub\n      tf::Sub(x, y) >> tosa::sub(x, y)\n\n"
        "1 rule, 1 without a lambda\n");
  const Outcome checked = graft("rules --check sub relu --trials 7 --seed 5");
  CHECK(checked.status == 0);
  CHECK(checked.out == "2 rules checked, 0 failed, 14 trials compared\n");
}

TEST_CASE_FIXTURE(Folder, "the page of rules is up to date") {
  const graft::MappedFile page(GRAFT_SOURCE_DIR "/docs/rules.md");
  const bool is_fresh = graft("rules --markdown").out == std::string(page.text()).c_str();
  CHECK_MESSAGE(is_fresh, "regenerate it with: " GRAFT_COMMAND " rules --markdown > " GRAFT_SOURCE_DIR
                          "/docs/rules.md");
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

TEST_CASE_FIXTURE(Folder, "files that cannot be read or written, or do not fit, get status 1") {
  refuses("lower gone.pb", 1, {"gone.pb: cannot read"});
  refuses("lower model.pb --input gone.npy", 1, {"gone.npy: cannot read"});
  refuses("lower model.pb -o gone/out.mlir", 1, {"gone/out.mlir: cannot write"});
  refuses("lower model.pb >/dev/full", 1, {"cannot write"});
  refuses("info model.pb >/dev/full", 1, {"cannot write"});
  refuses("run model.pb --input x.npy --input y.npy -o x.npy", 1, {"x.npy: cannot create"});
  refuses("run model.pb --input y.npy --input x.npy -o new", 1, {"'in/x'", "shape [2]"});
  CHECK(!has("new"));
}

TEST_CASE_FIXTURE(Folder, "wrong usage gets status 2") {
  refuses("", 2, {"subcommand"});
  refuses("lowr model.pb", 2, {"lowr"});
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
  refuses("rules --check --markdown", 2, {"--markdown"});
  refuses("rules --check --trials 0", 2, {"--trials"});
  refuses("run model.pb", 2, {"-o"});
  refuses("run model.pb --input x.npy -o new", 2, {"input 'y' has no data"});
  refuses("verify model.pb --seed=-1", 2, {"--seed"});
  refuses("verify model.pb --tolerance nan", 2, {"--tolerance"});
  for (const std::string input : {"y=", "=2", "y=2x", "y=-2", "y=2,3", "y=99999999999999999999"}) {
    refuses("lower model.pb --input " + input, 2, {input.c_str()});
  }
}

TEST_CASE_FIXTURE(Folder, "help and the version go to standard output") {
  const Outcome help = graft("--help");
  CHECK(help.status == 0);
  CHECK(help.out == Contains("Examples:"));
  CHECK(graft("verify --help").out == Contains("--seed"));
  CHECK(graft("--version").out == "graft " GRAFT_VERSION "\n");
}

TEST_CASE_FIXTURE(Folder, "--partial lists what is left, and its output reads back") {
  write("odd.pb", placeholder("x", {2}) + node("a", "Tanh", {"x"}) + node("b", "Mystery", {"a"}));
  const Outcome outcome = graft("lower odd.pb --partial -o part.mlir");
  CHECK(outcome.status == 0);
  CHECK(outcome.err == Contains("warning: node 'b' (tf.Mystery) is not lowered"));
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

TEST_CASE_FIXTURE(Folder, "--split-input-file goes on after a part that fails") {
  write("a.mlir", function_of("f", "tf.Tanh"));
  write("b.mlir", function_of("f", "tf.Abs"));
  write("good.mlir", function_of("f", "tf.Tanh") + "// -----\n" + function_of("f", "tf.Abs"));
  CHECK(graft("lower good.mlir --split-input-file").out ==
        graft("lower a.mlir").out + "// -----\n" + graft("lower b.mlir").out);

  write("bad.mlir", "// -----\noops\n// -----\n" + function_of("f", "tf.Abs"));
  refuses("lower bad.mlir --split-input-file", 1, {"bad.mlir:2:1", "1 of 2 parts failed"});
  CHECK(read("stdout") == Contains("tosa.abs"));
  refuses("lower bad.mlir --split-input-file -o out.mlir", 1, {});
  CHECK(!has("out.mlir"));
}

TEST_CASE_FIXTURE(Folder, "a write that fails part way leaves the earlier file whole, and no other") {
  const std::string name(4000, 'n');
  write("long.pb", placeholder(name, {2}) + node("y", "Tanh", {name}));
  std::filesystem::create_directory(at("out"));
  write("out/old.mlir", "earlier");
  const Outcome outcome = graft("lower long.pb -o out/old.mlir", "ulimit -f 1");
  CHECK(outcome.status == 1);
  CHECK(outcome.err == Contains("out/old.mlir: cannot write the file"));
  CHECK(read("out/old.mlir") == "earlier");
  CHECK(std::distance(std::filesystem::directory_iterator(at("out")), {}) == 1);
  refuses("lower long.pb -o /dev/full", 1, {"/dev/full: cannot write the file"});
}

// AddressSanitizer reserves terabytes of addresses, so it cannot start under the cap.
TEST_CASE_FIXTURE(Folder, "every truncation of a model exits cleanly in 1 GB" * doctest::skip(is_sanitized)) {
  for (const char* seed :
       {"graphdef/convolution.pb", "text_graphdef/styles.pbtxt", "mlir/styles.mlir", "npy/floats.npy"}) {
    const graft::MappedFile file(graft::str(GRAFT_SOURCE_DIR "/tests/fuzz/seeds/", seed));
    const char* arguments = file.text().starts_with("\x93") ? "info model.pb --input y=cut" : "lower cut";
    for (std::size_t size = 0; size < file.text().size(); ++size) {
      write("cut", file.text().substr(0, size));
      const Outcome outcome = graft(arguments, "ulimit -v 1000000");
      INFO(graft::str(seed, " cut to ", size, " bytes: "), outcome.err);
      CHECK(outcome.status == (outcome.err == Contains("error: ") ? 1 : 0));
      CHECK(outcome.err != Contains("out of memory"));
    }
  }
}
