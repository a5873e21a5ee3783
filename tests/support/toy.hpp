// A small dialect with one op of each kind that the engine knows, and plain kernels for some.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graft/dsl.hpp"

namespace toy {

using namespace graft;

inline Type infer_same(const Signature& op) {
  require(op.operand_count() > 0, "takes at least 1 operand");
  for (std::size_t i = 1; i < op.operand_count(); ++i) {
    op.require_same_dtype(i, 0);
  }
  return op.type(0);
}

inline Type infer_first(const Signature& op) { return op.type(0); }
inline Type infer_cast(const Signature& op) { return op.type(0).with(op.attr<DType>("to")); }
inline Types infer_copies(const Signature& op) {
  Types types(static_cast<std::size_t>(op.attr<std::int64_t>("count")), op.type(0));
  return types;
}
inline Type infer_reshape(const Signature& op) {
  return op.constant(1) != nullptr ? op.type(0).with(op.constant(1)->ints()) : op.type(0).without_shape();
}
inline Type infer_size(const Signature& /*op*/) { return {DType::i32, {}}; }
inline Type infer_block(const Signature& op) { return op.region(0).results().at(0).type(); }

inline void complete_shift(Builder& builder, Draft& draft) {
  if (draft.operands.size() == 1) {
    draft.operands.push_back(builder.constant(Tensor::splat(Type(draft.operands[0].dtype(), {}), 0)));
  }
}

inline constexpr auto neg = declare<"toy.neg">(operands<"x">, Trait::elementwise, infer_same);
inline constexpr auto abs = declare<"toy.abs">(operands<"x">, Trait::elementwise, infer_same);
inline constexpr auto sub = declare<"toy.sub">(operands<"x", "y">, Trait::elementwise, infer_same);
inline constexpr auto add =
    declare<"toy.add">(operands<"x", "y">, Trait::elementwise | Trait::commutative, infer_same);
inline constexpr auto mul =
    declare<"toy.mul">(operands<"x", "y">, Trait::elementwise | Trait::commutative, infer_same);
inline constexpr auto scale =
    declare<"toy.scale">(operands<"x">, attribute<"by", double>(1.0), Trait::elementwise, infer_same);
inline constexpr auto roll =
    declare<"toy.roll">(operands<"x">, attribute<"axis", std::int64_t>,
                        attribute<"mode", Text>("wrap").among(texts<"wrap", "edge", "clip", "mirror">),
                        attribute<"steps", Ints>(default_ints<1>), infer_same);
inline constexpr auto cast = declare<"toy.cast">(operands<"x">, result_dtype<"to">, infer_cast);
inline constexpr auto sum = declare<"toy.sum">(operands<"terms...">, infer_same);
inline constexpr auto shift = declare<"toy.shift">(operands<"x", "by?">, infer_same, complete_shift);
inline constexpr auto copies = declare<"toy.copies">(operands<"x">, result_count<"count">, infer_copies);
inline constexpr auto reshape = declare<"toy.reshape">(operands<"x", "shape">, infer_reshape);
inline constexpr auto size = declare<"toy.size">(operands<"x">, Trait::types_only, infer_size);
inline constexpr auto print = declare<"toy.print">(operands<"x">, Trait::effectful, infer_first);
inline constexpr auto block = declare<"toy.block">(operands<"x">, regions<1>, infer_block);
inline constexpr auto scope = declare<"toy.scope">(operands<"x">, regions<1>, infer_block);

inline Tensor run_neg(const Call& call) {
  std::vector<double> elements = call.operand(0).to_vector<double>();
  for (double& element : elements) {
    element = -element;
  }
  return Tensor::of(call.operand(0).shape(), elements).cast(call.operand(0).dtype());
}
inline Tensor run_size(const Call& call) { return Tensor::splat(call.result_type(), call.operand(0).size()); }
inline Tensor run_print(const Call& call) { return call.operand(0); }
inline Tensor run_abs(const Call& /*call*/) { fail("this kernel always fails"); }

inline Kernels kernels() { return {{neg, run_neg}, {size, run_size}, {print, run_print}, {abs, run_abs}}; }

/// A value as an expression, such as "add(a, scale(b; 2))". For small graphs only.
inline std::string show(Value value) {
  const Op op = value.op();
  if (op.is(builtin::argument)) {
    return str(op.location().node);
  }
  if (const Tensor* elements = value.constant()) {
    return elements->rank() == 0 ? str(elements->at<double>(0)) : str(elements->ints());
  }
  std::string out = str(op.name().substr(op.name().find('.') + 1), '(');
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    out += str(i == 0 ? "" : ", ", show(op.operand(i)));
  }
  for (const NamedAttribute& given : op.attributes()) {
    out += str("; ", given.value);
  }
  return op.result_count() == 1 ? out + ")" : str(out, ")#", value.index());
}

/// The error that `action` throws, if any.
template <std::invocable Action>
std::optional<Error> error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

/// Its message, or "no error".
template <std::invocable Action>
std::string message_of(Action action) {
  const std::optional<Error> error = error_of(action);
  return error ? error->what() : "no error";
}

/// A graph under construction, with the float inputs `a` and `b` and the integer input `n`.
struct Bench {
  Graph graph;
  Builder at{graph};
  Type floats{DType::f32, {2, 3}};
  Value a = at.argument(floats, "a");
  Value b = at.argument(floats, "b");
  Value n = at.argument(Type(DType::i32, {2}), "n");

  /// The results of the graph, which must be well formed.
  [[nodiscard]] std::string shown() const {
    check_well_formed(graph);
    std::string out;
    for (const Value value : graph.main().results()) {
      out += str(out.empty() ? "" : " | ", show(value));
    }
    return out;
  }

  /// What `results` become under `rules`.
  std::string after(const RuleSet& rules, const Values& results, const RewriteOptions& options = {}) {
    at.set_results(results);
    rewrite(graph, rules, options);
    return shown();
  }

  [[nodiscard]] std::size_t op_count() const { return graph.main().ops().size(); }
};

}  // namespace toy
