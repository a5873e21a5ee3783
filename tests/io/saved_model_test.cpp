// The models are those of saved_models/make.py, which prints the results that are expected here.
#include "graft/io/saved_model.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <map>

#include "graft/dialect/tf.hpp"
#include "graft/io/model.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/kernels/tf.hpp"
#include "graft/passes/variables.hpp"
#include "io/graphdef_writer.hpp"
#include "io/table_checksums.hpp"

using namespace graft;
using doctest::Contains;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

namespace {

constexpr const char* graph_file = "saved_model.pb";
constexpr const char* index_file = "variables/variables.index";
constexpr const char* data_file = "variables/variables.data-00000-of-00001";

const Dialect& dialect() {
  static const Dialect all = tf::dialect();
  return all;
}

std::string path_of(const std::string& model) { return GRAFT_SOURCE_DIR "/tests/io/saved_models/" + model; }

Graph read(const std::string& model, const Selection& selection = {}) {
  Graph graph = read_model(path_of(model), dialect(), selection);
  check_well_formed(graph);
  return graph;
}

Tensor row() { return Tensor::of<float>({1, 3}, {1, 0, 2}); }

Floats result(const Graph& graph, const Tensors& inputs = {row()}, std::size_t index = 0) {
  return run(graph, tf::kernels(), inputs).at(index).to_vector<float>();
}

/// A model's files in memory, to be damaged.
struct Files : std::map<std::string, std::string> {
  explicit Files(const std::string& model) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(path_of(model))) {
      if (file.is_regular_file()) {
        emplace(file.path().lexically_relative(path_of(model)), MappedFile(file.path()).text());
      }
    }
  }

  void replace(const std::string& file, const std::string& from, const std::string& to) {
    std::string& bytes = at(file);
    REQUIRE(bytes.find(from) != std::string::npos);
    bytes.replace(bytes.find(from), from.size(), to);
  }

  [[nodiscard]] Graph parse(const Selection& selection = {}) const {
    const auto open = [this](const std::string& path) -> std::string_view {
      require(contains(path), "there is no ", path);
      return at(path);
    };
    return parse_saved_model(begin()->second, begin()->first, open, dialect(), selection);
  }

  [[nodiscard]] doctest::String refusal(const Selection& selection = {}) const {
    try {
      check_well_formed(parse(selection));
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  }
};

}  // namespace

TEST_CASE("CRC32C gives the published check values") {
  using detail::saved_model::crc32c;
  CHECK(crc32c("") == 0);
  CHECK(crc32c("123456789") == 0xE3069283);
  CHECK(crc32c(std::string(32, '\0')) == 0x8A9136AA);
  CHECK(crc32c(std::string(32, '\xFF')) == 0x62A8AB43);
}

TEST_CASE("TensorFlow 1 models are read from the folder or the file, in one shard or several") {
  for (const std::string model : {"tf1", "tf1/", "tf1/saved_model.pb", "sharded"}) {
    INFO(model);
    const Graph graph = read(model);
    CHECK(input_names(graph.main()) == Names{"x"});
    CHECK(output_names(graph.main()) == Names{"y"});
    CHECK(result(graph) == Floats{21, 34});
  }
  CHECK(result(read("text")) == Floats{2, 0, 4});
  CHECK(result(read("text/saved_model.pbtxt")) == Floats{2, 0, 4});
  CHECK_THROWS_WITH(read("tf1/variables"), Contains("this folder is no SavedModel"));
}

TEST_CASE("TensorFlow 2 variables of the same name get their own values") {
  const Graph graph = read("tf2");
  CHECK(input_names(graph.main()) == Names{"ids", "x"});
  CHECK(output_names(graph.main()) == Names{"rows", "y"});
  const Tensors inputs{Tensor::of<std::int32_t>({2}, {2, 0}), row()};
  CHECK(result(graph, inputs, 0) == Floats{5, 6, 1, 2});
  CHECK(result(graph, inputs, 1) == Floats{21, 34});
}

TEST_CASE("variables are read inside loops and branches") {
  CHECK(result(read("loop")) == Floats{4, 12, 33});
}

TEST_CASE("inputs and outputs are selected by key") {
  const Graph graph = read("tf2", {.inputs = {{"x", Shape{5, 3}}}, .outputs = {"y"}});
  CHECK(input_names(graph.main()) == Names{"x", "ids"});
  CHECK(output_names(graph.main()) == Names{"y"});
  CHECK(graph.main().results().front().type() == Type(DType::f32, {5, 2}));

  Names notes;
  read("tf1", {.note = [&notes](const std::string& note) { notes.push_back(note); }});
  CHECK(notes == Names{"input 'x' is tensor<?x3xf32>; taking a batch of 1"});

  CHECK_THROWS_WITH(read("tf2", {.outputs = {"z"}}),
                    Contains("no output 'z'; the signature has 'rows', 'y'"));
  CHECK_THROWS_WITH(read("tf1", {.inputs = {{"features"}}}), Contains("no input 'features'"));
  CHECK_THROWS_WITH(read("tf1", {.inputs = {{"x", Shape{3}}}}), Contains("input 'x' is tensor<?x3xf32>, so"));
}

TEST_CASE("a key may end in :0, and a tensor's name stands for its key") {
  for (const std::string name : {"x:0", "serving_default_x:0"}) {
    const Graph graph = read("tf2", {.inputs = {{name, Shape{5, 3}}}, .outputs = {"y:0"}});
    CHECK(input_names(graph.main()) == Names{"x", "ids"});
    CHECK(output_names(graph.main()) == Names{"y"});
    CHECK(graph.main().results().front().type() == Type(DType::f32, {5, 2}));
  }
}

TEST_CASE("one of several signatures must be chosen") {
  CHECK(result(read("two_signatures", {.signature = "scale"})) == Floats{3, 0, 6});
  CHECK(result(read("two_signatures", {.signature = "shift"})) == Floats{4, 3, 5});
  CHECK_THROWS_WITH(read("two_signatures"), Contains("must be chosen; the model has 'scale', 'shift'"));
  CHECK_THROWS_WITH(read("tf1", {.signature = "x"}), Contains("no signature 'x'; the model has 'predict'"));
  CHECK_THROWS_WITH(parse_model(graphdef_writer::placeholder("x", {}), "m", dialect(), {.signature = "x"}),
                    "m: only a SavedModel or a TFLite model has signatures");
}

TEST_CASE("the meta graph for serving is chosen, and without a signature its nodes are named") {
  using namespace graphdef_writer;
  const auto meta_graph = [](const std::string& op, const Bytes& tags) {
    return field(2, field(1, tags) + field(2, placeholder("x", {1, 3}) + node("y", op, {"x"})));
  };
  const Bytes training = varint(1, 1) + meta_graph("Square", field(4, "train"));
  const Bytes gpu = meta_graph("Abs", field(4, "serve") + field(4, "gpu"));
  const auto parse = [](const Bytes& bytes) {
    return parse_model(bytes, "m", dialect(), {.outputs = {"y"}});
  };
  CHECK(result(parse(training)) == Floats{1, 0, 4});
  CHECK(result(parse(training + gpu + meta_graph("Neg", field(4, "serve")) + gpu)) == Floats{-1, 0, -2});
  CHECK_THROWS_WITH(parse(training + training), Contains("has the tag 'serve'"));
  CHECK_THROWS_WITH(parse_model(training, "m", dialect()), Contains("its output nodes must be named"));
}

TEST_CASE("a variable that is written is state, even if no output needs it") {
  Graph graph = read("writes");
  resolve_variables(graph, tf::kernels());
  const std::vector<Variable> state = variables_of(graph);
  REQUIRE(state.size() == 1);
  CHECK(state[0].name == "calls");
  CHECK(state[0].initial == Tensor::of<float>({}, {0}));
}

TEST_CASE("variables that have no value in the checkpoint are refused by name") {
  CHECK_THROWS_WITH(read("partitioned"), Contains("one part of variable 'weights'"));

  const std::string text = "saved_model.pbtxt";
  Files unrestored("text");
  unrestored.replace(text, "restore_op_name: \"save/restore_all\"", "");
  CHECK(unrestored.refusal() == Contains("node 'Variable' (tf.VariableV2): the model does not restore"));

  Files initialized("text");
  initialized.replace(text, "saver_def {",
                      "collection_def { key: 'legacy_init_op' value { node_list { value: 'init' } } }"
                      "saver_def {");
  CHECK(initialized.refusal() == Contains("node 'Variable' (tf.VariableV2): the model's init op writes"));
}

TEST_CASE("only the variables that are needed are read, and their checksums are checked") {
  Files files("tf1");
  files.replace(data_file, graphdef_writer::raw<float>({0.375F}), "junk");
  CHECK(result(files.parse()) == Floats{21, 34});
  files.replace(data_file, graphdef_writer::raw<float>({20}), "junk");
  CHECK(files.refusal() ==
        Contains("00001: byte 0: the file is damaged: tensor 'bias' has the wrong checksum"));

  Files sharded("sharded");
  CHECK(sharded.erase("variables/variables.data-00000-of-00003") == 1);  // It holds the unused one.
  CHECK(result(sharded.parse()) == Floats{21, 34});
}

TEST_CASE("every truncation of every file is refused") {
  for (const std::string model : {"tf1", "tf2"}) {
    for (const std::string file : {graph_file, index_file, data_file}) {
      Files files(model);
      for (std::string& bytes = files.at(file); !bytes.empty();) {
        bytes.pop_back();
        INFO(model, ' ', bytes.size());
        REQUIRE(files.refusal() == Contains(file.c_str()));
      }
    }
  }
}

TEST_CASE("a damaged index is refused, or gives the same results") {
  const Files whole("tf1");
  for (std::size_t at = 0; at < whole.at(index_file).size(); ++at) {
    for (const char byte : {'\0', '\x7F', '\xFF'}) {
      Files files = whole;
      files.at(index_file)[at] = byte;
      if (files.refusal() == "accepted") {
        CHECK(result(files.parse()) == Floats{21, 34});
      }
      // With valid checksums, the bounds are all that stands in the way.
      table_checksums::mend(files.at(index_file));
      CHECK_NOTHROW(static_cast<void>(files.refusal()));
    }
  }
}

TEST_CASE("an index that contradicts itself is refused") {
  using namespace graphdef_writer;
  const auto refusal = [](const Bytes& from, const Bytes& to) {
    Files files("tf1");
    files.replace(index_file, from, to);
    table_checksums::mend(files.at(index_file));
    return files.refusal();
  };
  CHECK(refusal("bias", "bath") == Contains("the checkpoint has no tensor 'bias'"));
  CHECK(refusal("bias", "zero") == Contains("the keys are out of order"));
  CHECK(refusal(field(2, shape({2})), field(2, shape({3}))) == Contains("cannot have 8 bytes"));
  CHECK(refusal("bias" + varint(1, dt_float), "bias" + varint(1, 14)) == Contains("tensor<2xbf16>"));
}
