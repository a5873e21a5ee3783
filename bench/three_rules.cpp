// What a host pays to compile: the rule language, both dialects, and three rules that are defined and
// applied.
#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/dsl.hpp"

using namespace graft;
using namespace graft::vars;

constexpr auto double_negation = rule<"double-negation">(tf::Neg(tf::Neg(x)) >> x);

constexpr auto drop_relu =
    rule<"drop-relu">(tf::Relu(tf::SquaredDifference(x, y).as(z)) >> z).when(is_float(x));

constexpr auto squared_difference =
    rule<"squared-difference">(tf::SquaredDifference(x, y) >> tosa::mul(tosa::sub(x, y), tosa::sub(x, y)));

int main() {
  Graph graph;
  Builder builder(graph);
  const Value left = builder.argument(Type(DType::f32, {2, 3}));
  const Value right = tf::Neg(builder, tf::Neg(builder, builder.argument(Type(DType::f32, {3}))));
  builder.set_results({tf::Relu(builder, tf::SquaredDifference(builder, left, right))});

  const RuleCounts simplified = rewrite(graph, rule_set(double_negation, drop_relu));
  const RuleCounts lowered = rewrite(graph, rule_set(squared_difference));
  return simplified.size() == 2 && lowered.size() == 1 ? 0 : 1;
}
