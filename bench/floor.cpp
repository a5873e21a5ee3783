// The least that any converter must do: read its input, and write its output.
// usage: floor INPUT OUTPUT_BYTES OUTPUT
#include <cstdio>
#include <exception>
#include <string>

#include "graft/io/file.hpp"

int main(int argc, char** argv) try {
  graft::require(argc == 4, "usage: floor INPUT OUTPUT_BYTES OUTPUT");
  constexpr std::size_t cache_line = 64;
  const graft::MappedFile input(argv[1]);
  char mixed = 0;
  for (std::size_t i = 0; i < input.text().size(); i += cache_line) {
    mixed = static_cast<char>(mixed ^ input.text()[i]);
  }

  const std::size_t size = std::stoul(argv[2]);
  const std::string block(std::size_t{1} << 18, mixed);
  graft::OutputFile output(argv[3]);
  output.reserve(size);
  for (std::size_t done = 0; done < size; done += block.size()) {
    output.write(std::string_view(block).substr(0, size - done));
  }
  output.commit();
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
