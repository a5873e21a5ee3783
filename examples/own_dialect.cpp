// A host's own dialect in one file: an op, its kernel, rules into and out of it, and their tests.
#include <cmath>
#include <cstdio>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/dsl.hpp"
#include "graft/kernels/tf.hpp"
#include "graft/verify.hpp"

using namespace graft;
using namespace graft::vars;

namespace npu {

// [op]
Type infer_swish(const Signature& op) {
  op.require_dtype(0, DType::f32);
  return op.type(0);
}

/// x * sigmoid(beta * x). This one declaration serves patterns, the builder, the verifier and `check`.
constexpr auto swish =
    declare<"npu.swish">(operands<"x">, attribute<"beta", double>(1.0), Trait::elementwise, infer_swish);
// [end]

// [kernel]
Tensor run_swish(const Call& call) {
  const double beta = call.attr<double>("beta");
  std::vector<float> elements = call.operand(0).to_vector<float>();
  for (float& element : elements) {
    element = static_cast<float>(element / (1 + std::exp(-beta * element)));
  }
  return Tensor::of(call.result_type().shape(), elements);
}
// [end]

// clang-format off
// [fuse]
constexpr auto fuse = rule<"fuse-swish">(
    tf::Mul(x, tf::Sigmoid(x)) >> swish(x)).when(dtype_of(x) == DType::f32);  // In either order.
// [end]

// [decompose]
constexpr auto beta = var<"beta">;
constexpr auto decompose = rule<"decompose-swish">(
    swish(x, attr<"beta"> = beta) >> tf::Mul(x, tf::Sigmoid(tf::Mul(x, beta))));
// [end]
// clang-format on

}  // namespace npu

int main() try {
  // [check]
  const Kernels kernels = tf::kernels() + Kernels{{npu::swish, npu::run_swish}};
  const CheckResult checked = check(rule_set(npu::fuse, npu::decompose), kernels);
  std::puts(to_string(checked).c_str());
  // [end]

  // [rewrite]
  Graph graph;
  Builder b(graph);
  const Value input = b.argument(Type(DType::f32, {2, 3}), "input");
  b.set_results({tf::Mul(b, tf::Sigmoid(b, input), input)});
  rewrite(graph, rule_set(npu::fuse));
  // [end]
  return checked && graph.main().results()[0].op().is(npu::swish) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
