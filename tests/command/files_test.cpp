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

TEST_CASE_FIXTURE(Folder,
                  "the suffix of -o picks the format in any case, and one of another format is refused") {
  CHECK(graft("lower model.pb -o a.TOSA").status == 0);
  CHECK(graft::MappedFile(at("a.TOSA")).text().substr(4, 4) == "TOSA");
  CHECK(graft("lower model.pb -o a.Dot").status == 0);
  CHECK(read("a.Dot") == Contains("digraph"));
  CHECK(graft("lower model.pb -o a.tosa.txt").status == 0);
  CHECK(read("a.tosa.txt") == Contains("func.func"));
  refuses("lower model.pb --split-input-file -o b.TOSA", 2, {"MLIR text"});
  refuses("lower model.pb -o b.vgf", 2, {"writes no .vgf files", "model-converter"});
  refuses("lower model.pb -o b.mlirbc", 2, {"writes no .mlirbc files", "--emit-bytecode"});
  refuses("lower model.pb -o b.TFLite", 2, {"writes no .tflite files"});
  CHECK(shell("ls b.*").out == "");
}

TEST_CASE_FIXTURE(Folder, "no file of the source is replaced, by whatever path") {
  REQUIRE(shell("cp model.pb model && ln -s model link.mlir && ln model hard && cp x.npy data && "
                "cp -r tests/io/saved_models/tf2 saved && ln -s saved/saved_model.pb graph")
              .status == 0);
  for (const char* arguments : {
           "lower model -o model",
           "lower model -o ./saved/../model",
           "lower model -o link.mlir",
           "lower link.mlir -o model",
           "lower model -o hard",
           "rewrite link.mlir --rules sub -o link.mlir",
           "lower model --input in/x=data -o data",
           "lower saved -o graph",
           "lower saved/ -o saved/variables/variables.index",
           "lower saved/saved_model.pb -o saved/variables/variables.data-00000-of-00001",
       }) {
    refuses(arguments, 2, {"would replace the source file"});
  }
  CHECK(shell("cmp model model.pb && cmp data x.npy && diff -r saved tests/io/saved_models/tf2").status == 0);
  for (int time = 0; time < 2; ++time) {
    CHECK(graft("lower saved -o saved/out.mlir").status == 0);
  }
}

TEST_CASE_FIXTURE(Folder, "rewrite may edit text in place, and lower may not") {
  write("a.mlir", function_of("f", "tf.Tanh"));
  refuses("lower a.mlir -o a.mlir", 2, {"would replace the source file a.mlir"});
  CHECK(graft("rewrite a.mlir --rules lower -o a.mlir").status == 0);
  CHECK(read("a.mlir") == Contains("tosa.tanh"));
}

// With the first result in its temporary file, the command waits for a reader of the second.
TEST_CASE_FIXTURE(Folder, "a signal leaves the earlier file whole, and no other") {
  REQUIRE(shell("mkdir out && echo earlier >out/0.npy && mkfifo out/1.npy").status == 0);
  for (const auto& [name, status] : {std::pair{"INT", 130}, {"TERM", 143}, {"HUP", 129}}) {
    const Outcome outcome =
        shell(graft::str("env --default-signal '" GRAFT_COMMAND
                         "' run model.pb --input x.npy --input y.npy -o out &\n"
                         "while kill -0 $! && ! ls out/.graft-*; do sleep 0.01; done; kill -",
                         name, " $!; wait $!"));
    CHECK(outcome.status == status);
    CHECK(shell("ls -A out").out == "0.npy\n1.npy\n");
    CHECK(read("out/0.npy") == "earlier\n");
  }
}

TEST_CASE_FIXTURE(Folder, "a Git LFS pointer is named, whichever file of a SavedModel it stands for") {
  for (const std::string file :
       {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"}) {
    REQUIRE(shell("rm -rf saved && cp -r tests/io/saved_models/tf2 saved").status == 0);
    write("saved/" + file, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
    refuses("info saved", 1, {file.c_str(), "this is a Git LFS pointer"});
  }
}

TEST_CASE_FIXTURE(Folder, "the parts of a checkpoint are named") {
  refuses("info tests/io/checkpoint.meta", 1, {"this is a MetaGraph", "export a SavedModel"});
  refuses("info tests/io/saved_models/tf2/variables/variables.index", 1, {"part of a TensorFlow checkpoint"});
}

TEST_CASE_FIXTURE(Folder, "no control character of a model reaches the terminal") {
  const std::string bad = "\xC2\x9B\xE2\x80\xAE\xFF";
  const std::string name = "\u00E9" + bad;
  write("names.pb", placeholder(name + "x", {2}) + node(name, "Tanh", {name + "x"}));
  write("op.pb", placeholder("x", {2}) + node(name, "Op" + bad, {"x"}));
  write("type.mlir", "func.func @main(%x: tensor<2x!my.type<\"" + bad + "\">>) {\nreturn %x : i1\n}");
  for (const char* arguments : {"info names.pb", "verify names.pb", "lower names.pb --trace", "info op.pb",
                                "lower op.pb", "run op.pb -o out --input y.npy", "info type.mlir"}) {
    INFO(std::string(arguments));
    const Outcome outcome = graft(graft::str(arguments, " 2>&1"));
    CHECK(outcome.out == Contains(R"(\xC2\x9B\xE2\x80\xAE\xFF)"));
    CHECK(std::string(outcome.out.c_str()).find_first_of(bad) == std::string::npos);
  }
  CHECK(graft("info names.pb").out == Contains("\u00E9\\xC2"));
  CHECK(graft("info names.pb --json").out == Contains("\u00E9\\u009b\\u202e\\ufffd"));
}

TEST_CASE_FIXTURE(Folder, "long names are short in messages, where they still differ, and whole elsewhere") {
  const std::string fused = "net/relu;" + std::string(300, 'n');
  write("long.pb",
        placeholder("x", {2}) + node(fused + "1;end", "Odd", {"x"}) + node(fused + "2;end", "Odd", {"x"}));
  refuses("lower long.pb", 1, {"2 nodes", "node 'net/relu;...#"});
  CHECK(read("stderr") != Contains("nnn"));
  const std::string whole = fused + "1;end";
  for (const char* arguments : {"info long.pb", "info long.pb --json", "lower long.pb --partial"}) {
    CHECK(graft(arguments).out == Contains(whole.c_str()));
  }
  refuses("lower long.pb --output net/relu", 1, {whole.c_str()});
}
