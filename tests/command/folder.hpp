// Runs the real binary through a shell, each test in a folder of its own.
#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "graft/io/npy.hpp"
#include "io/graphdef_writer.hpp"

namespace command_test {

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
    using graft::Tensor;
    using graphdef_writer::node;
    using graphdef_writer::placeholder;
    write("model.pb", placeholder("in/x", {-1, 2}) + placeholder("y", {2}) +
                          node("sub", "Sub", {"in/x", "y"}) + node("relu", "Relu", {"in/x"}));
    graft::write_npy(at("x.npy"), Tensor::of<float>({2, 2}, {1, -2, 3, -4}));
    graft::write_npy(at("y.npy"), Tensor::of<float>({2}, {10, 20}));
    std::filesystem::create_directory_symlink(GRAFT_SOURCE_DIR "/tests", at("tests"));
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

  [[nodiscard]] Outcome shell(const std::string& commands) const {
    const std::string line = "cd '" + path_ + "' && { " + commands + "\n} >stdout 2>stderr";
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): as a user runs it
    REQUIRE(WIFEXITED(status));
    return {WEXITSTATUS(status), read("stdout"), read("stderr")};
  }

  /// `setup` is a shell command that comes first.
  [[nodiscard]] Outcome graft(const std::string& arguments, const std::string& setup = "true") const {
    return shell(setup + " && '" GRAFT_COMMAND "' " + arguments);
  }

  /// What a new pseudo-terminal is sent as standard error.
  [[nodiscard]] doctest::String on_terminal(const std::string& arguments,
                                            const std::string& variables) const {
    const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE((terminal >= 0 && ::grantpt(terminal) == 0 && ::unlockpt(terminal) == 0));
    const Outcome outcome =
        graft(arguments + " 2>" + ::ptsname(terminal), "unset NO_COLOR && export " + variables);
    CHECK(outcome.out != doctest::Contains("\033"));
    std::string shown;
    std::array<char, 256> piece{};
    for (ssize_t size = 0; (size = ::read(terminal, piece.data(), piece.size())) > 0;) {
      shown.append(piece.data(), static_cast<std::size_t>(size));
    }
    ::close(terminal);
    return shown.c_str();
  }

  /// Checks for the status, and for an error that has each of the `words`.
  void refuses(const std::string& arguments, int status, std::initializer_list<const char*> words) const {
    INFO(arguments);
    const Outcome outcome = graft(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.err == doctest::Contains("error: "));
    for (const char* word : words) {
      CHECK(outcome.err == doctest::Contains(word));
    }
  }

  void refuses_model(const graphdef_writer::Bytes& model, const char* place, const char* cause) const {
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

/// MLIR text of a function that applies `op` to two floats.
inline std::string function_of(const std::string& name, const std::string& op) {
  return "func.func @" + name + "(%x: tensor<2xf32>) -> tensor<2xf32> {\n  %0 = \"" + op +
         "\"(%x) : (tensor<2xf32>) -> tensor<2xf32>\n  return %0 : tensor<2xf32>\n}\n";
}

}  // namespace command_test
