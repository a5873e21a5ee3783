// What the command does with the files that it reads and writes.
#include "command/folder.hpp"

using namespace command_test;
using namespace graphdef_writer;
using doctest::Contains;

TEST_CASE_FIXTURE(Folder, "files that cannot be read or written, or do not fit, get status 1") {
  refuses("lower gone.pb", 1, {"gone.pb: cannot read"});
  refuses("lower model.pb --input gone.npy", 1, {"gone.npy: cannot read"});
  refuses("lower model.pb -o gone/out.mlir", 1, {"gone/out.mlir: cannot write"});
  refuses("lower model.pb >/dev/full", 1, {"cannot write"});
  CHECK(read("stderr") != Contains("lowered"));
  refuses("info model.pb >/dev/full", 1, {"cannot write"});
  refuses("run model.pb --input x.npy --input y.npy -o x.npy", 1, {"x.npy: cannot create"});
  refuses("run model.pb --input y.npy --input x.npy -o new", 1, {"'in/x'", "shape [2]"});
  CHECK(!has("new"));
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

TEST_CASE_FIXTURE(Folder, "--generic changes the form of text, and of nothing else") {
  write("a.mlir", function_of("f", "tf.Tanh"));
  for (const char* arguments :
       {"lower a.mlir", "lower a.mlir --split-input-file", "rewrite a.mlir --rules lower"}) {
    CHECK(graft(arguments).out == Contains("= tosa.tanh %arg0 :"));
    CHECK(graft(graft::str(arguments, " --generic")).out == Contains("= \"tosa.tanh\"(%arg0) :"));
  }
  CHECK(graft("lower a.mlir -o a.tosa").status == 0);
  CHECK(graft("lower a.mlir --generic -o b.tosa").status == 0);
  CHECK(shell("cmp a.tosa b.tosa").status == 0);
}

TEST_CASE_FIXTURE(Folder, "a tosa.custom is listed, and carried from either format to the other") {
  CHECK(graft("info tests/fuzz/seeds/tosa/custom.tosa").out == Contains("tosa.custom: 1"));
  CHECK(graft("rewrite tests/fuzz/seeds/mlir/custom.mlir --rules sub -o a.tosa").status == 0);
  CHECK(graft("rewrite a.tosa --rules sub").out ==
        Contains("beta = 0.5 : f32\", operator_name = \"softmax\""));
}
