// --quantized-io, --report, `graft partition`, and the commands that take its folder.
#include <algorithm>

#include "command/folder.hpp"
#include "graft/io/json/parser.hpp"

using command_test::Folder;
using command_test::Outcome;
using doctest::Contains;
using graft::str;
using Names = std::vector<std::string>;

namespace {

/// Builds the MLIR text of a function, one op at a time.
class Text {
 public:
  struct Value {
    std::string name;
    std::string type;
  };
  using Values = std::vector<Value>;

  Value input(const std::string& name, const std::string& type) {
    arguments_ += str(arguments_.empty() ? "%" : ", %", count_, ": ", type, " {graft.name = \"", name, "\"}");
    return {str('%', count_++), type};
  }

  /// By default, the result is of the first operand's type.
  Value op(const std::string& name, const Values& operands, std::string type = "",
           const std::string& attributes = "") {
    type = type.empty() ? operands[0].type : type;
    body_ += str('%', count_, " = \"", name, "\"(", join(operands, &Value::name), ") {", attributes, "} : (",
                 join(operands, &Value::type), ") -> ", type, " loc(\"", node, "\")\n");
    return {str('%', count_++), type};
  }

  Value constant(const std::string& elements, const std::string& type) {
    return op("tf.Const", {}, type, str("value = dense<", elements, "> : ", type));
  }

  [[nodiscard]] std::string giving(const Values& results) const {
    const std::string types = join(results, &Value::type);
    return str("func.func @main(", arguments_, ") -> (", types, ") {\n", body_, "return ",
               join(results, &Value::name), " : ", types, "\n}\n");
  }

  std::string node = "n";  // All have one name, as in a model that was stripped of them.

 private:
  static std::string join(const Values& values, std::string Value::* field) {
    std::string out;
    for (const Value& value : values) {
      out += str(out.empty() ? "" : ", ", value.*field);
    }
    return out;
  }

  std::string arguments_;
  std::string body_;
  int count_ = 0;
};

const std::string floats4 = "tensor<4xf32>";
const std::string ints4 = "tensor<4xi32>";
const std::string levels4 = "tensor<4x!quant.uniform<i8:f32, 0.5:-3>>";
const std::string unsigned4 = "tensor<4x!quant.uniform<u8:f32, 0.25:130>>";
const std::string integer_only = " --target tosa-1.0-no-pro-fp";

/// Floats in and out, and relu(x) as int8 and then as uint8 in between.
std::string wrapped_model() {
  Text text;
  const auto levels = text.op("tfl.quantize", {text.input("in put", floats4)}, levels4);
  return text.giving({text.op(
      "tfl.dequantize", {text.op("tfl.quantize", {text.op("tfl.relu", {levels})}, unsigned4)}, floats4)});
}

/// `count` times over: a step on floats, then `x * [1, 2, 3, 4]` on integers.
std::string alternating_model(int count) {
  Text text;
  const auto factors = text.constant("[1, 2, 3, 4]", ints4);
  auto value = text.input("x", ints4);
  for (int i = 0; i < count; ++i) {
    value = text.op("tf.Cast", {text.op("tf.Sqrt", {text.op("tf.Cast", {value}, floats4)})}, ints4);
    value = text.op("tf.Mul", {value, factors});
  }
  return text.giving({value});
}

class Parts : public Folder {
 public:
  /// The parts that are then in the folder `parts`.
  Names partition(const std::string& model, const std::string& flags = "") {
    write("in.mlir", model);
    const Outcome outcome = graft("partition in.mlir -o parts" + flags);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    Names names;
    for (const auto& entry : std::filesystem::directory_iterator(at("parts"))) {
      names.push_back(entry.path().filename().string());
    }
    CHECK(std::erase(names, "plan.json") + std::erase(names, "source.mlir.txt") == 2);
    std::ranges::sort(names);
    return names;
  }

  /// Changes the first `from` in a file.
  void edit(const std::string& name, const std::string& from, const std::string& to) const {
    std::string text = read(name).c_str();
    REQUIRE(text.find(from) != std::string::npos);
    write(name, text.replace(text.find(from), from.size(), to));
  }
};

}  // namespace

TEST_CASE_FIXTURE(Parts, "--quantized-io drops float edges, and only those") {
  write("wrapped.mlir", wrapped_model());
  refuses("lower wrapped.mlir" + integer_only, 1,
          {"pro-fp", "note: --quantized-io drops", "'graft partition MODEL -o DIR'"});
  CHECK(graft("verify wrapped.mlir --quantized-io" + integer_only).status == 0);
  graft::write_npy(at("levels.npy"), graft::Tensor::of<std::int8_t>({4}, {-128, -3, 0, 7}));
  REQUIRE(graft("run wrapped.mlir --quantized-io --input levels.npy -o out").status == 0);
  CHECK(floats("out/0.npy") == std::vector<float>{130, 130, 136, 150});
  CHECK(graft("lower model.pb --quantized-io").out == graft("lower model.pb").out);
  CHECK(graft("passes --quantized-io").out == Contains("\nquantized-io "));

  Text text;
  const auto x = text.input("x", floats4);
  write("shared.mlir",
        text.giving({text.op("tfl.quantize", {x}, levels4), text.op("tfl.quantize", {x}, unsigned4)}));
  const Outcome shared = graft("info shared.mlir --quantized-io");
  CHECK(shared.err == Contains("input 'x' stays f32"));
  CHECK(shared.out == Contains("x: tensor<4xf32>"));
}

TEST_CASE_FIXTURE(Parts, "a report says how to feed the file that was written") {
  write("wrapped.mlir", wrapped_model());
  REQUIRE(graft("lower wrapped.mlir --quantized-io -o out.tosa --report r.json").status == 0);
  const doctest::String report = read("r.json");
  CHECK(report == Contains("\"format\": \"graft-report\",\n  \"version\": 1,"));
  CHECK(
      report ==
      Contains(
          R"({"name": "in_put", "type": "tensor<4xi8>", "dtype": "i8", "shape": [4], "source_name": "in put",)"));
  CHECK(report == Contains(R"("encoding": "plain", "scale": 0.5, "zero_point": -3, "axis": null})"));
  CHECK(report == Contains(R"("encoding": "uint8-bits", "scale": 0.25, "zero_point": 130, "axis": null})"));
  CHECK(report == Contains(R"("needs": {"profiles": ["pro-int"], )"));
  CHECK(graft("info out.tosa").out == Contains("in_put: "));
  CHECK(graft("lower wrapped.mlir -o out.mlir --report -").out ==
        Contains(R"({"name": "in put", "type": "tensor<4xf32>")"));

  refuses("lower wrapped.mlir -o new.tosa --report ./wrapped.mlir", 2, {"would replace the source"});
  refuses("lower wrapped.mlir -o new.tosa --report ./new.tosa", 2, {"the same place"});
  refuses("lower wrapped.mlir --report -", 2, {"the same place"});
  refuses("lower wrapped.mlir -o new.tosa --report gone/r.json", 1, {"gone/r.json"});
  refuses("lower wrapped.mlir -o gone/new.tosa --report r.json", 1, {"gone/new.tosa"});
  CHECK(!has("new.tosa"));
  CHECK(read("r.json") == report);
}

TEST_CASE_FIXTURE(Parts, "state is in a report, and crosses the parts of a plan") {
  // Each call gives the old value, and keeps sqrt(|old| + x).
  write("state.mlir", R"(module { tosa.variable @v = dense<[9, 16, -3, 0]> : tensor<4xi32>
    func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
      %0 = tosa.variable_read @v : tensor<4xi32>
      %1 = "tf.Abs"(%0) : (tensor<4xi32>) -> tensor<4xi32>
      %2 = "tf.AddV2"(%1, %x) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
      %3 = "tf.Cast"(%2) : (tensor<4xi32>) -> tensor<4xf32>
      %4 = "tf.Sqrt"(%3) : (tensor<4xf32>) -> tensor<4xf32>
      %5 = "tf.Cast"(%4) : (tensor<4xf32>) -> tensor<4xi32>
      tosa.variable_write @v, %5 : tensor<4xi32>
      return %0 : tensor<4xi32> } })");
  CHECK(graft("lower state.mlir --state ports -o out.tosa --report -").out ==
        Contains(R"("next": "v.next", "initial": [9, 16, -3, 0]})"));
  CHECK(
      graft("lower state.mlir --state variables -o out.tosa --report -").out ==
      Contains(
          R"({"name": "v.byte3", "type": "tensor<4xi8>", "dtype": "i8", "shape": [4], "initial": [0, 0, -1, 0]})"));

  CHECK(partition(read("state.mlir").c_str(), integer_only) == Names{"part0.tosa", "part1.mlir"});
  graft::write_npy(at("calls.npy"), graft::Tensor::of<std::int32_t>({2, 4}, {0, 9, 1, 49, 0, 0, 0, 0}));
  REQUIRE(graft("run parts --steps 2 --input calls.npy -o out").status == 0);
  CHECK(floats("out/0.npy") == std::vector<float>{9, 16, -3, 0, 3, 5, 2, 7});
  CHECK(graft("verify parts --steps 2 --input calls.npy").status == 0);
}

TEST_CASE_FIXTURE(Parts, "the target gets what it takes, and the folder runs as the model does") {
  CHECK(partition(wrapped_model(), integer_only) == Names{"part0.mlir", "part1.tosa", "part2.mlir"});
  CHECK(read("parts/part2.mlir") == Contains("\"tfl.dequantize\"(%arg0) {tac.device = \"CPU\"}"));
  CHECK(read("parts/plan.json") == Contains(R"("encoding": "uint8-bits", "scale": 0.25, "zero_point": 130)"));
  graft::write_npy(at("in.npy"), graft::Tensor::of<float>({4}, {-2, 0, 1.4F, 3}));
  REQUIRE(graft("run parts --input 'in put=in.npy' -o out").status == 0);
  CHECK(floats("out/0.npy") == std::vector<float>{0, 0, 1.5, 3});
  CHECK(graft("verify parts").status == 0);
  edit("parts/part2.mlir", "return %0", "%1 = \"tfl.neg\"(%0) : (tensor<4xf32>) -> tensor<4xf32>\nreturn %1");
  refuses("verify parts --input in.npy", 1, {"differ"});

  // The parts that only the earlier plan had go, but no other file does.
  write("parts/mine.tosa", "");
  CHECK(partition(wrapped_model(), " --quantized-io" + integer_only) == Names{"mine.tosa", "part0.tosa"});
  CHECK(read("stderr") == Contains("mine.tosa was there before"));
}

TEST_CASE_FIXTURE(Parts, "parts are few, have their own constants, and are worth sending") {
  CHECK(partition(alternating_model(2), integer_only) ==
        Names{"part0.mlir", "part1.tosa", "part2.mlir", "part3.tosa"});
  CHECK(graft("info parts/part3.tosa").out == Contains("inputs: 1\n"));
  graft::write_npy(at("in.npy"), graft::Tensor::of<std::int32_t>({4}, {81, 64, 9, 16}));
  REQUIRE(graft("run parts --input in.npy -o out").status == 0);
  CHECK(floats("out/0.npy") == std::vector<float>{3, 8, 9, 16});

  Text text;
  const auto x = text.input("x", floats4);
  const auto square = [&](const Text::Value& flat) {
    return text.op("tf.Reshape", {flat, text.constant("2", "tensor<2xi32>")}, "tensor<2x2xf32>");
  };
  const auto tanh = text.op("tf.Tanh", {x});
  const auto custom = text.op("my.op", {square(x)});
  const auto last = text.op("my.last", {square(text.op("my.other", {text.op("tf.Exp", {custom})}, floats4))});
  const std::string model = text.giving({tanh, last});
  // Tanh waits for Exp, and each reshape stays between its neighbours.
  CHECK(partition(model) == Names{"part0.mlir", "part1.tosa", "part2.mlir"});
  CHECK(graft("info parts/part1.tosa").out != Contains("reshape"));
  for (const char* command : {"run parts -o out", "verify parts"}) {
    refuses(command, 1, {"there is no kernel for 'my.op'"});
  }
}

TEST_CASE_FIXTURE(Parts, "types that TOSA lacks cross between parts") {
  Text text;
  const auto x = text.input("x", floats4);
  const auto spectrum = text.op("tf.Complex", {x, text.op("tf.Neg", {x})}, "tensor<4xcomplex<f32>>");
  const auto wide = text.op("tf.Cast", {text.op("tf.Cast", {x}, "tensor<4xf64>")}, "tensor<4xi64>");
  const auto twice = text.op("tf.AddV2", {wide, wide});
  const auto y = text.input("y", spectrum.type);
  const std::string model =
      text.giving({text.op("tf.Mul", {spectrum, y}), twice, x, text.constant("7.0", "tensor<f64>")});
  CHECK(partition(model) == Names{"part0.mlir", "part1.tosa"});
  CHECK(read("parts/plan.json") == Contains("complex-pairs"));
  CHECK(read("parts/plan.json") == Contains("int64-as-int32"));
  CHECK(graft("verify parts").status == 0);
}

TEST_CASE_FIXTURE(Parts, "there can be more parts than open files") {
  write("long.mlir", alternating_model(20));
  CHECK(graft("partition long.mlir -o parts" + integer_only, "ulimit -n 20").status == 0);
  CHECK(has("parts/part39.tosa"));
}

TEST_CASE_FIXTURE(Parts, "partition replaces no source, and nothing when it fails") {
  partition(wrapped_model(), integer_only);
  const doctest::String plan = read("parts/plan.json");
  refuses("partition parts/part2.mlir -o parts", 2, {"would replace the source file"});
  refuses("partition parts -o parts", 2, {"would replace the source file"});
  refuses("lower parts -o parts/part1.tosa", 2, {"would replace the source file"});
  refuses("partition in.mlir -o model.pb", 1, {"cannot create the folder"});
  std::filesystem::create_directory(at("parts/part0.tosa"));
  refuses("partition in.mlir -o parts", 1, {"part0.tosa"});
  CHECK(read("parts/plan.json") == plan);
  CHECK(graft("verify parts").status == 0);
}

TEST_CASE_FIXTURE(Parts, "a damaged plan is refused at the place of the damage") {
  partition(wrapped_model(), integer_only);
  const std::string plan = read("parts/plan.json").c_str();
  std::filesystem::create_symlink("../in.mlir", at("parts/link.mlir"));
  const std::string deep(100, '[');
  for (const auto& [from, to, cause] : std::vector<std::array<const char*, 3>>{
           {"\"version\": 1", "\"version\": 2", "only plans of version 1"},
           {"graft-plan", "graft-report", "expected 'graft-plan'"},
           {"\"state\"", "\"stat\"", "the field 'state' is missing"},
           {"\"state\": []", "\"state\": 1", "expected a list"},
           {"\"state\": []", "\"state\": [,]", "expected value"},
           {"[]", deep.c_str(), "past the limit"},
           {"\"part0.mlir", "\"../in.mlir", "plan.json:parts[0].file"},
           {"\"part0.mlir", "\"part0.mlir\\u0000", "only files in its own folder"},
           {"\"part0.mlir", "\"..", "has no file"},
           {"\"part0.mlir", "\"link.mlir", "leaves the folder"},
           {"\"part2.mlir", "\"part0.mlir", "an earlier part has this file"},
           {"\"part0.mlir", "\"part2.mlir", "does not fit its parts"},
           {"\"tensor\": 0", "\"tensor\": 9", "no earlier port gives"},
           {"\"tensor\": 1", "\"tensor\": 0", "an earlier port gives"},
           {"\"tensor\": 0", "\"tensor\": -1", "expected a whole number"},
           {"\"source_type\": \"", "\"source_type\": \"?", "expected a type"},
           {"\"scale\": 0.5", "\"scale\": 0.6", "'scale' should be 0.5"}}) {
    write("parts/plan.json", plan);
    edit("parts/plan.json", from, to);
    refuses("verify parts", 1, {"parts/plan.json", cause});
  }
  write("parts/plan.json", plan);
  edit("parts/plan.json", "\"scale\": 0.5", "\"new\": {}, \"scale\":5E-1");
  CHECK(graft("verify parts").status == 0);
}

TEST_CASE("JSON is read with its escapes, and never past its end") {
  namespace json = graft::detail::json;
  const std::string_view text = R"({"a": ["\u0041\u00e9\u20ac\ud83d\ude00\n\/", -2.5e1, true, null]})";
  const json::Node root = json::parse(text, "f");
  CHECK(root.field("a").items()[0].text() == "A\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80\n/");
  CHECK(root.field("a").items()[1].number<double>() == -25);
  CHECK(root.field("a").items()[1].place == "f:a[1]");
  CHECK(json::parse(R"(["-inf"])", "f").items()[0].number<double>() < -1e308);
  for (std::size_t size = 0; size < text.size(); ++size) {
    CHECK_THROWS_AS(json::parse(text.substr(0, size), "f"), graft::Error);
  }
}
