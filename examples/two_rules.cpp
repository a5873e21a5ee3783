// Two rules, applied to a graph that is built by hand.
#include <cstdio>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/dsl.hpp"
#include "graft/io/mlir.hpp"

using namespace graft;
using namespace graft::vars;

// clang-format off
// [rules]
constexpr auto squared_difference = rule<"squared-difference">(
    tf::SquaredDifference(x, y) >> tosa::mul(tosa::sub(x, y), tosa::sub(x, y)));

// Floats only: in i32, 46341 squared wraps to a negative number.
constexpr auto drop_relu = rule<"drop-relu">(
    tf::Relu(tf::SquaredDifference(x, y).as(d)) >> d).when(is_float(x));
// [end]
// clang-format on

int main() try {
  Graph graph;
  Builder b(graph);
  const Value image = b.argument(Type(DType::f32, {2, 3}), "image");
  const Value mean = b.argument(Type(DType::f32, {3}), "mean");
  b.set_results({tf::Relu(b, tf::SquaredDifference(b, image, mean))});

  const RuleCounts fired = rewrite(graph, rule_set(drop_relu, squared_difference));
  std::fputs(to_mlir(graph).c_str(), stdout);
  return fired.size() == 2 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
