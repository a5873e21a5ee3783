// An op that is declared by its decomposition. Inference builds that in a graph of its own and reads the
// types off, and the kernel runs what was built.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/kernel.hpp"
#include "graft/pattern/decomposed.hpp"
#include "graft/pattern/evaluator.hpp"
#include "graft/pattern/rule_set.hpp"

namespace graft::detail::rule_text {

/// Whether a right side gives one result, and not a list.
inline bool gives_one(const Node& term) {
  switch (term.form) {
    case Form::let:
    case Form::fold: return gives_one(term.body());
    case Form::if_else: return gives_one(term.child(1)) && gives_one(term.child(2));
    default: return term.form != Form::each && term.sort != Sort::values;
  }
}

class CustomOp : public DecomposedOp, public std::enable_shared_from_this<CustomOp> {
 public:
  /// Of a decomposition, with those of the custom ops in it spelt out.
  struct Extent {
    std::size_t terms = 0;
    std::size_t depth = 0;
  };

  /// The names must last. That of a list of operands ends in "...".
  CustomOp(std::string_view full_name, std::vector<std::string_view> operand_names, bool has_one_result)
      : DecomposedOp(named(full_name, Trait::none)), operand_names_(std::move(operand_names)) {
    operands.names = operand_names_;
    fixed_operands = operands.required();
    variadic = operands.is_variadic();
    keep = share;
    if (has_one_result) {
      infer_one = infer_single;
    } else {
      infer_many = infer_all;
    }
  }
  CustomOp(const CustomOp&) = delete;
  CustomOp& operator=(const CustomOp&) = delete;

  /// `fallback` is a literal, or `ints` of literals.
  void declare_attribute(std::string_view attribute, const Node& fallback) {
    Literal literal = fallback.literal;
    if (fallback.form == Form::ints) {
      literal.sort = Sort::ints;
      literal.ints = lists_.emplace_back(Evaluator(fallback, {}).run().as<Ints>());
    }
    attribute_table.at(attribute_count++) = {attribute, literal.sort, AttributeSpec::Source::fallback,
                                             AttributeSpec::Implied::no, literal};
  }

  /// `lowering` has this op on its left, with a variable for each operand and attribute.
  void define(const Rule& lowering) {
    nodes.assign(lowering.nodes().begin(), lowering.nodes().end());
    slot_count = lowering.slot_count();
    extent_ = extent_of(body());
    gather(body().subtree(), inner_ops_);
  }

  /// Adds those that the terms name, and those that they are made of.
  static void gather(std::span<const Node> terms, Dialect& ops) {
    for (const Node& node : terms) {
      if (find(node.op) != nullptr && ops.find(node.op->name) == nullptr) {
        ops = std::move(ops) + of(*node.op).inner_ops_ + Dialect(*node.op);
      }
    }
  }

  [[nodiscard]] Extent extent() const { return extent_; }

  /// Runs each op of the decomposition with the table that this kernel was found in.
  static Tensors run(const Call& call) {
    Graph graph;
    Builder builder(graph);
    Values given;
    for (const Tensor& operand : call.operands()) {
      given.push_back(builder.constant(operand));
    }
    const Value result = call.result_count() == 0 ? Value() : builder.argument(call.result_type());
    builder.set_results(of(call.op().spec()).decompose(builder, given, call.op().attributes(), result));
    return compute(graph, call);
  }

 private:
  static const CustomOp& of(const OpSpec& op) {
    return static_cast<const CustomOp&>(op);  // NOLINT(cppcoreguidelines-pro-type-static-cast-downcast)
  }

  static Shared share(const OpSpec& op) { return Shared::of(of(op).shared_from_this()); }

  static Extent extent_of(const Node& term) {
    Extent extent = find(term.op) != nullptr ? of(*term.op).extent_ : Extent{};
    for (const Node& child : term) {
      const Extent inner = extent_of(child);
      extent = {extent.terms + inner.terms, std::max(extent.depth, inner.depth)};
    }
    return {extent.terms + 1, extent.depth + 1};
  }

  static Tensors compute(const Graph& graph, const Call& call) {
    std::vector<std::optional<Tensor>> computed(graph.value_id_bound());
    const auto look_up = [&](const Values& values) {
      Tensors tensors;
      for (const Value value : values) {
        tensors.push_back(value.constant() != nullptr ? *value.constant() : computed[value.id()].value());
      }
      return tensors;
    };
    for (const Op op : graph.main().ops()) {
      if (op.is(builtin::constant)) {
        continue;
      }
      for (const Value result : op.results()) {
        call.runtime().announce(result.type().is_static() ? result.type().size() : 0, 1);
      }
      try {
        Tensors results = call.kernels().evaluate(op, look_up(op.operands()), call.runtime());
        for (std::size_t i = 0; i < results.size(); ++i) {
          computed[op.result(i).id()] = std::move(results[i]);
        }
      } catch (const Error& error) {
        fail(error.kind(), op.name(), ": ", error.cause());
      }
    }
    return look_up(graph.main().results());
  }

  static Type infer_single(const Signature& op) {
    const Types types = infer_all(op);
    require(types.size() == 1, "the decomposition gives ", types.size(),
            " results; put them in results(...)");
    return types.front();
  }

  /// A decomposition may ask for a shape or a constant that is not known yet. Stand-ins then give the element
  /// types, and the shapes wait for the next inference.
  static Types infer_all(const Signature& op) {
    const CustomOp& self = of(op.spec());
    try {
      return self.types_for(op, std::nullopt);
    } catch (const Error& error) {
      constexpr std::size_t ranks = 6;
      const bool may_learn = error.kind() != Error::Kind::limit && !self.knows_all(op);
      for (std::size_t rank = 0; may_learn && rank < (op.is_ranked() ? 1 : ranks); ++rank) {
        if (std::optional<Types> types = self.guess_types(op, rank)) {
          return *std::move(types);
        }
      }
      throw;
    }
  }

  [[nodiscard]] std::optional<Types> guess_types(const Signature& op, std::size_t rank) const {
    try {
      Types types = types_for(op, rank);
      std::ranges::transform(types, types.begin(), [](const Type& type) { return type.without_shape(); });
      return types;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] bool lacks_constant(const Signature& op, std::size_t i) const {
    return op.constant(i) == nullptr &&
           pattern().child(operands.position(i, op.operand_count())).form == Form::constant;
  }

  [[nodiscard]] bool knows_all(const Signature& op) const {
    bool knows = op.is_static();
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      knows = knows && !lacks_constant(op, i);
    }
    return knows;
  }

  /// With a rank for the operands that have none, whatever is unknown gets a stand-in.
  [[nodiscard]] Types types_for(const Signature& op, std::optional<std::size_t> rank) const {
    Graph graph;
    Builder builder(graph);
    Values given;
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      const Type type = rank ? stand_in(op.type(i), *rank) : op.type(i);
      if (rank && lacks_constant(op, i)) {
        given.push_back(builder.constant(Tensor::splat(type, false)));
      } else {
        given.push_back(op.constant(i) != nullptr ? builder.constant(*op.constant(i))
                                                  : builder.argument(type));
      }
    }
    Types types;
    for (const Value result : decompose(builder, given, op.attributes(), Value())) {
      types.push_back(result.type());
    }
    for_each_op(graph, refuse_quantization);
    return types;
  }

  static Type stand_in(const Type& type, std::size_t rank) {
    Shape shape = type.is_ranked() ? type.shape() : Shape(rank, 1);
    std::replace(shape.begin(), shape.end(), dynamic, std::int64_t{1});
    return type.with(shape);
  }

  /// The ops of these dialects would take stored integers for the numbers that they stand for.
  static void refuse_quantization(Op op) {
    const auto is_quantized = [](Value operand) { return operand.type().is_quantized(); };
    if ((op.spec().dialect() == "tf" || op.spec().dialect() == "tosa") &&
        std::ranges::any_of(op.operands(), is_quantized)) {
      decline("the decomposition gives ", op.name(), " a quantised tensor; tfl::dequantize must come first");
    }
  }

  /// `result` gives its element type to a number that has no operand beside it, as in a rule.
  Values decompose(Builder& builder, const Values& given, const Attributes& settings, Value result) const {
    std::vector<Datum> slots(slot_count);
    slots.front() = result;
    auto next = given.begin();
    for (const Node& parameter : pattern()) {
      Datum& slot = slots[slot_of(parameter)];
      if (parameter.form == Form::attribute) {
        slot = get_attribute(settings, parameter.name);
      } else if (parameter.form == Form::many) {
        const auto first = next;
        next += static_cast<std::ptrdiff_t>(given.size() - fixed_operands);
        slot = Values(first, next);
      } else {
        slot = *next++;
      }
    }
    builder.region().storage()->budget.op_ceiling = limits::expanded_ops;
    Workbench workbench{&builder, nullptr, {}};
    Table<Datum> items;
    Evaluator(body(), slots, &workbench).run_for_results(items);
    Values results;
    for (const Datum& item : items) {
      results.push_back(item.value() ? item.value() : builder.constant(item.as<Tensor>()));
    }
    require(!results.empty(), "the decomposition gives no result");
    return results;
  }

  std::vector<std::string_view> operand_names_;
  std::deque<Ints> lists_;  // The defaults that are lists.
  Extent extent_;
  Dialect inner_ops_;  // Keeps them alive.
};

}  // namespace graft::detail::rule_text
