// graft's side. It needs only main.cpp and Google Benchmark; the row with all rules runs if it is linked
// with graft::compiled.
#include "graft/dialect/tf/elementwise.hpp"
#include "graft/dialect/tf/layers.hpp"
#include "graft/dialect/tosa/binary.hpp"
#include "graft/dialect/tosa/reduce.hpp"
#include "graft/dialect/tosa/unary.hpp"
#include "graft/dsl.hpp"
#include "workload.hpp"

#ifdef GRAFT_COMPILED
#include "graft/rules.hpp"
#endif

namespace bench {
namespace {

using namespace graft;
using namespace graft::vars;

constexpr auto alpha = var<"alpha">;

constexpr auto one_to_one = rule<"one-to-one">(tf::Sub(x, y) >> tosa::sub(x, y));

constexpr auto squared_difference =
    rule<"squared-difference">(tf::SquaredDifference(x, y) >> tosa::mul(tosa::sub(x, y), tosa::sub(x, y)));

constexpr auto nested =
    rule<"nested">(tf::Relu6(tf::LeakyRelu(tf::Sub(x, y).as(d), attr<"alpha"> = alpha).as(z)) >>
                   tosa::clamp(tosa::sub(x, y), attr<"min_val"> = 0, attr<"max_val"> = 6))
        .when(is_float(x) && alpha >= 0 && one_use(d) && one_use(z));

constexpr auto computed =
    rule<"computed">(tf::Softmax(x) >>
                     let(z = tosa::exp(x),
                         tosa::mul(z, tosa::reciprocal(tosa::reduce_sum(z, attr<"axis"> = rank_of(x) - 1)))));

constexpr auto with_constant =
    rule<"constant">(tf::LeakyRelu(x, attr<"alpha"> = alpha) >> tosa::maximum(x, tosa::mul(x, alpha)));

RuleSet rules_for(const Row& row) {
  if (row.all_rules) {
#ifdef GRAFT_COMPILED
    return rules::lowering();
#else
    return {};
#endif
  }
  switch (row.rewrite) {
    case Rewrite::one_to_one: return rule_set(one_to_one);
    case Rewrite::squared_difference: return rule_set(squared_difference);
    case Rewrite::nested: return rule_set(nested);
    case Rewrite::computed: return rule_set(computed);
    default: return rule_set(with_constant);
  }
}

/// MLIR has no attribute for the element type of a product: it is in the result's type.
std::uint64_t hash_attributes(Op op) {
  std::uint64_t sum = 0;
  for (const NamedAttribute& attribute : op.attributes()) {
    Hash hash = Hash().add(std::string_view(attribute.name));
    if (const auto* number = attribute.value.get_if<double>()) {
      sum += hash.add(*number).bits;
    } else if (const auto* whole = attribute.value.get_if<std::int64_t>()) {
      sum += hash.add(static_cast<double>(*whole)).bits;
    } else if (const auto* elements = attribute.value.get_if<Tensor>()) {
      sum += Hash().add(elements->at<double>(0)).bits;
    } else if (attribute.value.get_if<DType>() == nullptr) {
      sum += hash.add(attribute.value.get<Text>()).bits;
    }
  }
  return sum;
}

class GraftEngine {
 public:
  using Driver = RuleCounts (*)(Graph&, const RuleSet&, const RewriteOptions&);

  explicit GraftEngine(const Row& row) : row_(row), rules_(rules_for(row)) {}

  static bool can_run(const Row& row) { return rules_for(row).size() != 0; }

  void build() {
    Builder b(graph_);
    Values arguments;
    for (std::size_t i = 0; i < 2 * row_.types; ++i) {
      arguments.push_back(b.argument(Type(DType::f32, shape_of_chain(i % row_.types))));
    }
    b.set_results(build_chains(row_, arguments, [&](Value left, Value right, double slope) -> Value {
      const auto leaky = [&](Value input) { return tf::LeakyRelu(b, input, attr<"alpha"> = slope); };
      switch (row_.rewrite) {
        case Rewrite::one_to_one: return tf::Sub(b, left, right);
        case Rewrite::squared_difference: return tf::SquaredDifference(b, left, right);
        case Rewrite::nested: return tf::Relu6(b, leaky(tf::Sub(b, left, right)));
        case Rewrite::computed: return tf::Softmax(b, left);
        default: return leaky(left);
      }
    }));
  }

  void rewrite(Driver driver) {
    const RuleCounts fired = driver(graph_, rules_, {});
    require(fired.size() == 1 && fired.begin()->second == rewrites, "one rule must fire once in each step");
  }

  [[nodiscard]] Fingerprint fingerprint() const {
    std::vector<std::uint64_t> hashes(graph_.value_id_bound());
    std::uint64_t position = 0;
    for (const Value argument : graph_.main().arguments()) {
      hashes[argument.id()] = position++;
    }
    const auto hash_operands = [&](Op op) {
      Hash hash;
      for (std::size_t i = 0; i < op.operand_count(); ++i) {
        hash.add(hashes[op.operand(i).id()]);
      }
      return hash;
    };
    Fingerprint out;
    walk(graph_, [&](Op op) {
      const Type& type = op.result().type();
      Hash hash = hash_operands(op).add(type.element()).add(type.shape()).add(hash_attributes(op));
      if (!op.is(builtin::constant)) {
        out.add_op(hash.add(op.name()));
      }
      hashes[op.result().id()] = hash.bits;
    });
    out.sum += hash_operands(graph_.main().yield()).bits;
    return out;
  }

 private:
  Row row_;
  RuleSet rules_;
  Graph graph_;
};

const bool registered = add_driver<GraftEngine>("rewrite", graft::rewrite) &&
                        add_driver<GraftEngine>("rewrite_once", graft::rewrite_once);

}  // namespace
}  // namespace bench
