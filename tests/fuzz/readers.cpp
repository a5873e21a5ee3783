// The libFuzzer targets, one for each reader. They share a program, because the dialects take most of the
// time to compile. GRAFT_FUZZ_TARGET picks one.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include "../io/table_checksums.hpp"
#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/io/npy.hpp"
#include "graft/io/rules.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/read.hpp"
#include "graft/rewrite/driver.hpp"
#include "graft/rules/listing.hpp"

namespace {

const graft::Dialect& dialect() {
  static const graft::Dialect all = graft::tf::dialect() + graft::tfl::dialect() + graft::tosa::dialect();
  return all;
}

/// What a reader accepts must be well formed, and must print.
void inspect(const graft::Graph& graph) {
  try {
    graft::check_well_formed(graph);
  } catch (const graft::Error& error) {
    std::fprintf(stderr, "the reader made an ill-formed graph: %s\n", error.what());
    std::abort();
  }
  graft::print_mlir(graph, [](std::string_view /*piece*/) {});
}

/// saved_model.pb, the index and each shard, with a line of dashes between them.
graft::Graph parse_packed(std::string_view bytes) {
  constexpr std::string_view separator = "\n--------\n";
  std::vector<std::vector<char>> parts;  // Apart and exact, so that the sanitizer sees a read past one.
  for (std::size_t start = 0; start <= bytes.size();) {
    std::string part(bytes.substr(start, bytes.find(separator, start) - start));
    start += part.size() + separator.size();
    if (parts.size() == 1) {
      table_checksums::mend(part);  // Or hardly a change to the index would get past them.
    }
    parts.emplace_back(part.begin(), part.end());
  }
  const auto part = [&parts](std::size_t i) {
    graft::require(i < parts.size(), "there is no such file");
    return std::string_view(parts[i].data(), parts[i].size());
  };
  const auto files = [&part](const std::string& path) {
    const std::size_t of = path.rfind("-of-");
    return part(of == std::string::npos ? 1 : 2 + static_cast<std::size_t>(path[of - 1] - '0'));
  };
  return graft::parse_saved_model(part(0), "fuzz", files, dialect());
}

graft::RuleSet parse_rules(std::string_view text) {
  static const graft::Lexicon words(dialect());
  return graft::parse_rules(text, words, "fuzz");
}

/// What the parser accepts must print as a text that it accepts, and must leave a graph well formed.
void apply_rules(std::string_view text) {
  const graft::RuleSet rules = parse_rules(text);
  try {
    graft::detail::FileWriter write(rules);
    parse_rules(graft::detail::list_groups(rules, write));
  } catch (const graft::Error& error) {
    if (error.kind() != graft::Error::Kind::limit) {
      std::fprintf(stderr, "the printed rules cannot be read: %s\n", error.what());
      std::abort();
    }
  }
  graft::Graph graph = graft::parse_model(R"(func.func @main(%x: tensor<2x3xf32>) -> tensor<*xf32> {
    %0 = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %1 = "tf.Relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %2 = "tf.ConcatV2"(%1, %1, %0) : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<i32>) -> tensor<2x6xf32>
    %3 = "tf.Sum"(%2, %0) {keep_dims = true} : (tensor<2x6xf32>, tensor<i32>) -> tensor<2x1xf32>
    %4 = "tf.A"(%3, %0) {beta = 2.0 : f32} : (tensor<2x1xf32>, tensor<i32>) -> tensor<*xf32>
    return %4 : tensor<*xf32>
  })",
                                          "fuzz", dialect() + graft::custom_ops(rules));
  graft::rewrite(graph, rules, {.budget = 20});
  inspect(graph);
}

void read_custom_options(std::string_view bytes) {
  static const graft::Dialect ops = graft::custom_ops(parse_rules(
      R"(custom_op<"A">(to = DType::f32, weight = 1.0, shift = 0, negate = false, mode = "", sizes = ints())(0);)"));
  graft::detail::tflite::custom_attributes(*ops.find("custom.A"), bytes);
}

struct Target {
  std::string_view name;
  void (*read)(std::string_view);
};

// Each has a folder of its name in seeds/.
constexpr Target targets[] = {
    {"graphdef", [](std::string_view bytes) { inspect(graft::parse_graphdef(bytes, "fuzz", dialect())); }},
    {"text_graphdef",
     [](std::string_view bytes) { inspect(graft::parse_text_graphdef(bytes, "fuzz", dialect())); }},
    // Through `parse_model`, so that telling formats apart is covered too.
    {"mlir", [](std::string_view bytes) { inspect(graft::parse_model(bytes, "fuzz", dialect())); }},
    {"saved_model", [](std::string_view bytes) { inspect(parse_packed(bytes)); }},
    {"tosa", [](std::string_view bytes) { inspect(graft::parse_tosa(bytes, "fuzz", dialect())); }},
    {"tflite", [](std::string_view bytes) { inspect(graft::parse_tflite(bytes, "fuzz", dialect())); }},
    {"custom_options", read_custom_options},
    {"rules", apply_rules},
    {"npy", [](std::string_view bytes) { graft::parse_npy(bytes, "fuzz"); }},
};

const Target& chosen_target() {
  const char* name = std::getenv("GRAFT_FUZZ_TARGET");
  for (const Target& target : targets) {
    if (name != nullptr && target.name == name) {
      return target;
    }
  }
  std::fputs("GRAFT_FUZZ_TARGET names no target\n", stderr);
  std::exit(2);
}

}  // namespace

// A few bytes may rightly describe a tensor of gigabytes. The sanitizer's allocator would abort where the
// real one throws.
void* operator new(std::size_t size) {
  constexpr std::size_t most = std::size_t{1} << 26;
  void* memory = size <= most ? std::malloc(size) : nullptr;
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
  return memory;
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Target& target = chosen_target();
  try {
    target.read({reinterpret_cast<const char*>(data), size});
  } catch (const graft::Error&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return 0;
}
