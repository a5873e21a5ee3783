// The libFuzzer targets, one for each reader. They share a program, because the dialects take most of the
// time to compile. GRAFT_FUZZ_TARGET picks one.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/io/mlir/printer.hpp"
#include "graft/io/model.hpp"
#include "graft/io/npy.hpp"
#include "graft/ir/verifier.hpp"

namespace {

const graft::Dialect& dialect() {
  static const graft::Dialect both = graft::tf::dialect() + graft::tosa::dialect();
  return both;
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
