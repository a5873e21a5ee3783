// Lowers a model file to TOSA 1.0 and prints it: lower_model MODEL
#include <cstdio>

#include "graft/io/mlir.hpp"
#include "graft/lower.hpp"
#include "graft/read.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: lower_model MODEL\n", stderr);
    return 2;
  }
  // [lower]
  graft::Graph graph = graft::read_model(argv[1], graft::tf::dialect());
  graft::lower_to_tosa(graph);
  std::fputs(graft::to_mlir(graph).c_str(), stdout);
  // [end]
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
