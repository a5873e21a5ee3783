// Includes a header that needs each of graft's dependencies, and applies a rule.
#include <graft/dialect/tf.hpp>
#include <graft/dsl.hpp>
#include <graft/io/graphdef/wire.hpp>
#include <graft/ir/views.hpp>
#include <graft/kernels/common/gemm.hpp>

using namespace graft;
using namespace graft::vars;

constexpr auto double_negation = rule<"double-negation">(tf::Neg(tf::Neg(x)) >> x);

int main() {
  Graph graph;
  Builder builder(graph);
  const Value input = builder.argument(Type(DType::f32, {2, 3}));
  builder.set_results({tf::Neg(builder, tf::Neg(builder, input))});
  rewrite(graph, rule_set(double_negation));
  return graph.main().results().front() == input ? 0 : 1;
}
