// --target, `graft passes`, and the flags that watch passes.
#include <sstream>

#include "command/folder.hpp"

using command_test::Folder;
using command_test::Outcome;
using doctest::Contains;

TEST_CASE_FIXTURE(Folder, "every command that lowers takes a target") {
  CHECK(graft("lower model.pb --target iree").out == graft("lower model.pb --generic").out);
  CHECK(graft("lower model.pb --target tosa-1.0").out == Contains(" = tosa.sub "));
  CHECK(graft("verify model.pb --target tosa-1.0+variable").status == 0);
  refuses("lower model.pb --target tosa-1.0-no-pro-fp", 1, {"node 'sub'", "has no profile pro-fp"});
  refuses("verify model.pb --target portable-no-pro-fp", 1, {"has no profile pro-fp"});
  CHECK(graft("info model.pb --json --target iree-no-pro-fp").out == Contains("\"lowerable\": false"));
  for (const std::string command : {"lower gone.pb", "info gone.pb", "verify gone.pb", "passes"}) {
    refuses(command + " --target ire", 2, {"no target is called 'ire'", "did you mean 'iree'?"});
  }
}

TEST_CASE_FIXTURE(Folder, "each pass that is listed can be dumped, and is timed") {
  const doctest::String plain = graft("lower model.pb").out;
  const Outcome watched = graft("lower model.pb --dump-after all --time-passes --trace");
  CHECK(watched.out == plain);
  std::istringstream listing(graft("passes").out.c_str());
  int count = 0;
  for (std::string line; std::getline(listing, line); ++count) {
    const std::string name = line.substr(0, line.find(' '));
    CHECK(watched.err == Contains(("// after " + name + "\nmodule").c_str()));
    CHECK(watched.err == Contains(("  " + name + '\n').c_str()));
  }
  CHECK(count > 10);

  const doctest::String early = graft("lower model.pb --dump-after simplify").err;
  CHECK(early == Contains("tf.Sub"));
  CHECK(early != Contains("tosa.sub"));
  CHECK(graft("rewrite model.pb --rules sub --dump-after rewrite").err == Contains("tosa.sub"));
  refuses("lower model.pb --dump-after simplfy", 2, {"did you mean 'simplify'?"});
}

TEST_CASE_FIXTURE(Folder, "a terminal does not change the result") {
  std::string text = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\n";
  std::string last = "%x";
  for (int i = 0; i < 40; ++i) {
    text += graft::str("%t", i, " = \"tf.Tanh\"(", last, ") : (tensor<2xf32>) -> tensor<2xf32>\n");
    text += graft::str("%r", i, " = \"tf.Relu\"(", last, ") : (tensor<2xf32>) -> tensor<2xf32>\n");
    text += graft::str("%s", i, " = \"tf.Sub\"(%r", i, ", %t", i,
                       ") : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>\n");
    last = graft::str("%s", i);
  }
  write("long.mlir", text + "return " + last + " : tensor<2xf32>\n}\n");
  for (const std::string command : {"lower long.mlir", "rewrite long.mlir --rules lower"}) {
    CHECK(on_terminal(command + " -o shown.mlir", "TERM=xterm") != "");
    CHECK(read("shown.mlir") == graft(command).out);
    CHECK(read("shown.mlir") == graft(command + " --trace").out);
  }
}
