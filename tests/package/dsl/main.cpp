// Applies a rule with only Hana and range-v3 at hand.
#include <graft/dialect/tf.hpp>
#include <graft/dialect/tosa.hpp>
#include <graft/dsl.hpp>
#include <graft/ir/views.hpp>

using namespace graft;
using namespace graft::vars;

constexpr auto negate = rule<"negate">(tf::Neg(x) >> tosa::negate(x));

int main() {
  Graph graph;
  Builder b(graph);
  const Value input = b.argument(Type(DType::f32, {2, 3}));
  b.set_results({tf::Neg(b, input)});
  rewrite(graph, rule_set(negate));
  return (*views::users(input).begin()).is(tosa::negate) ? 0 : 1;
}
