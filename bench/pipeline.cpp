// What a host pays to compile the whole lowering: it reads a GraphDef, lowers it and prints TOSA.
#include <cstdio>

#include "graft/io/mlir/printer.hpp"
#include "graft/lower_tf.hpp"
#include "graft/read.hpp"

int main(int argc, char** argv) {
  if (argc != 2) {
    return 2;
  }
  graft::Graph graph = graft::read_graphdef(argv[1], graft::tf::dialect());
  graft::lower_tf_to_tosa(graph);
  std::fputs(graft::to_mlir(graph).c_str(), stdout);
}
