// Builds a random graph that has the form of a rule's left side. Include generate.hpp, which completes it.
//
// Each op's sampler proposes types for its operands. A nested op takes the proposal as a hint, and answers
// with what it made. So shapes are related from the root down, and guards hold far more often than by chance.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/kernel.hpp"
#include "graft/pattern/decomposed.hpp"
#include "graft/pattern/evaluator.hpp"
#include "graft/pattern/rule_set.hpp"
#include "graft/verify/check/steer.hpp"

namespace graft::detail {

/// A graph, the op at which a rule should match, and data to run on.
struct Example {
  Graph graph;
  Op root;
  Tensors inputs;
  std::vector<std::optional<Range>> ranges;  // Of the inputs' elements, where a sampler gave one.
  /// Whether the rule is to see the root's result go into a step, as some only fire there.
  bool feeds_step = false;
  /// Whether it has unknown sizes, or an element type that no sampler proposed. Few rules are written for
  /// those.
  bool is_unusual = false;
};

/// Throws an `Error` when a draw turns out not to be a valid graph.
class Generator {
 public:
  /// `ops` are those that a family may stand for. Alternatives that lead to `goal` are not left to chance.
  /// Finite differences can judge a gradient rule only on the first two flavours.
  Generator(const Rule& rule, const Clues& clues, std::span<const OpSpec* const> ops, Choices& choices,
            std::uint64_t data_seed, const Node* goal = nullptr)
      : rule_(rule),
        clues_(clues),
        ops_(ops),
        goal_(goal),
        choices_(choices),
        steering_(clues, choices),
        elements_(data_seed,
                  static_cast<Flavour>(
                      choices.decide(Decision::aside, 0, rule.is_gradient() ? 1 : flavour_count - 1)),
                  clues.assumed(), clues.numbers()),
        builder_(example_.graph),
        slots_(rule.slot_count()) {
    example_.feeds_step = data_seed % 4 == 0;
    has_one_input_ = choices.one_in(8, Decision::aside);
  }

  Example run() && {
    Values results;
    const Node& left = rule_.left();
    for (auto root = left.form == Form::roots ? left.begin() : Node::Iterator{&left}; root != left.end();
         ++root) {
      const Op op = root_op(*root);
      example_.root = example_.root ? example_.root : op;
      // Rules may rely on later results being unused.
      const Values all = op.results();
      results.insert(results.end(), all.begin(),
                     all.size() > 1 && choices_.one_in(2, Decision::aside) ? all.begin() + 1 : all.end());
    }
    if (!inner_.empty() && choices_.one_in(4, Decision::aside)) {
      const auto uses = static_cast<std::size_t>(choices_.decide(Decision::aside, 1, 3));
      results.insert(results.end(), uses, pick(inner_));
    }
    builder_.set_results(results);
    if (std::optional random = steering_.turned(Knob::unknown)) {
      forget_sizes(*random);
      example_.is_unusual = true;
    }
    example_.is_unusual = example_.is_unusual || steering_.has_changed_a_dtype();
    return std::move(example_);
  }

 private:
  class OpSampler;

  /// Draws into a graph of its own, with these variables.
  Generator(Generator& outer, std::size_t slot_count)
      : rule_(outer.rule_),
        clues_(outer.clues_),
        ops_(outer.ops_),
        choices_(outer.choices_),
        steering_(outer.steering_),
        elements_(outer.elements_),
        builder_(example_.graph),
        slots_(slot_count) {}

  template <std::copyable T>
  T pick(const std::vector<T>& items) {
    return items[static_cast<std::size_t>(choices_.decide(Decision::option, 0, std::ssize(items) - 1))];
  }

  const Node& pick_child(const Node& node) {
    std::vector<const Node*> children;
    for (const Node& child : node) {
      if (child.holds(goal_)) {
        choices_.record(std::ssize(children));
        return child;
      }
      children.push_back(&child);
    }
    return *pick(children);
  }

  /// Samplers need sizes, so the graph is drawn with all of them. The inputs keep theirs.
  void forget_sizes(SplitMix& random) const {
    const std::int64_t spacing = random.between(1, 3);
    for (const Value argument : example_.graph.main().arguments()) {
      Shape sizes = argument.type().shape();
      for (std::int64_t& size : sizes) {
        size = random.one_in(spacing) ? dynamic : size;
      }
      argument.set_type(random.one_in(8) ? argument.type().without_shape() : argument.type().with(sizes));
    }
    for (const Op op : example_.graph.main().ops()) {
      const Types types = op.spec().is_declared() ? infer_results(op) : Types();
      for (std::size_t i = 0; i < types.size(); ++i) {
        op.result(i).set_type(types[i]);
      }
    }
  }

  Op root_op(const Node& node) {
    if (node.is_wrapper()) {
      const Op op = root_op(node.child());
      if (node.form == Form::as) {
        slots_[node.slot] = op.result();
      }
      return op;
    }
    if (node.form == Form::either) {
      return root_op(pick_child(node));
    }
    const std::optional<Type> wanted = wanted_of_root();
    return make_op(node, wanted ? &*wanted : nullptr);
  }

  /// Samplers draw complex numbers only if they are asked to, which is of use to a rule that tests for them.
  std::optional<Type> wanted_of_root() {
    const auto is_test = [](const Node& node) {
      return node.form == Form::call && node.name == "is_complex";
    };
    if (std::ranges::none_of(rule_.nodes(), is_test) || choices_.one_in(4)) {
      return std::nullopt;
    }
    Shape shape(static_cast<std::size_t>(choices_.decide(Decision::number, 0, 4)));
    std::generate(shape.begin(), shape.end(), [this] { return choices_.decide(Decision::number, 1, 4); });
    return Type(DType::complex64, std::move(shape));
  }

  /// What a sampler proposes for an operand: a type, or else the very elements.
  struct Proposal {
    Type type;
    std::optional<Range> range;
    std::optional<Tensor> elements;
  };

  Value make_value(const Node& node, const Proposal& proposal, std::string_view name = {}) {
    if (node.names_variable() && slots_[node.slot].value()) {
      return slots_[node.slot].value();
    }
    if (node.names_variable() && !slots_[node.slot].empty()) {  // An attribute of a decomposition.
      const Tensor numbers = slots_[node.slot].sort() == Sort::ints
                                 ? ints_as_tensor(slots_[node.slot].as<Ints>())
                                 : number_as_tensor(slots_[node.slot].attribute(), proposal.type);
      return builder_.constant(numbers);
    }
    switch (node.form) {
      case Form::let:
        slots_[node.child().slot] = make_value(node.child(1), proposal);
        return make_value(node.body(), proposal);
      case Form::if_else: return make_value(node.child(choices_.one_in(2) ? 2 : 1), proposal);
      case Form::results: return make_value(node.child(), proposal);
      case Form::any: return make_leaf(proposal, name);
      case Form::variable: return (slots_[node.slot] = make_leaf(proposal, node.name)).value();
      case Form::as: return (slots_[node.slot] = make_value(node.child(), proposal, node.name)).value();
      case Form::guarded:
      case Form::extract: return make_value(node.child(), proposal, name);
      case Form::constant: return make_value(node.child(), {proposal.type, {}, draw_elements(proposal)});
      case Form::either: return make_value(pick_child(node), proposal);
      case Form::maybe: return make_value(choices_.one_in(2) ? node.child() : node.bypass(), proposal);
      case Form::op:
      case Form::family: return inner_result(node, 0, proposal.type);
      case Form::pick: return inner_result(node.child(), node.literal.integer, proposal.type);
      case Form::ints: {
        const Tensor list = ints_as_tensor(evaluate(node).as<Ints>()).cast(proposal.type.dtype());
        return builder_.constant(list.size() == proposal.type.size() ? list.reshaped(proposal.type.shape())
                                                                     : list);
      }
      case Form::matrix: return builder_.constant(evaluate(node).as<Tensor>().cast(proposal.type.dtype()));
      default:
        return builder_.constant(number_as_tensor(
            node.literal.attribute(), node.name == "scalar" ? proposal.type.with(Shape{}) : proposal.type));
    }
  }

  Datum evaluate(const Node& literal) { return Evaluator(literal, slots_).run(); }

  Tensor draw_elements(const Proposal& proposal) {
    if (proposal.elements) {
      return *proposal.elements;
    }
    const bool uniform = choices_.one_in(5, Decision::aside) && proposal.type.size() > 0;
    const Tensor elements = elements_.draw(proposal.type, proposal.range);
    const DType dtype = proposal.type.dtype();
    const std::optional<double> number = steering_.number(dtype);
    if (number && (!proposal.range || (proposal.range->low <= *number && *number <= proposal.range->high))) {
      return Tensor::splat(proposal.type,
                           dtypes::floats.contains(dtype) ? elements_.as_assumed(*number, dtype) : *number);
    }
    return uniform ? elements.repeated(elements.shape()) : elements;
  }

  /// An operand that the pattern leaves open is mostly an input, and sometimes a constant.
  Value make_leaf(const Proposal& proposal, std::string_view name) {
    if (proposal.elements || choices_.one_in(6, Decision::aside) ||
        (has_one_input_ && !example_.inputs.empty())) {
      return builder_.constant(draw_elements(proposal));
    }
    if (const Value twin = twin_for(proposal)) {
      return twin;
    }
    example_.inputs.push_back(elements_.draw(proposal.type, proposal.range));
    example_.ranges.push_back(proposal.range);
    // The items of a list, and the calls of a phrase, share their variables' names.
    const bool is_named = !name.empty() && names_.find(name) == names_.size();
    names_.push_back(name);
    return builder_.argument(proposal.type, is_named ? str(name) : str("in", example_.inputs.size()));
  }

  /// A value that is there already, to serve as this operand too.
  Value twin_for(const Proposal& proposal) {
    Values alike = inner_;
    const Values arguments = example_.graph.main().arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!example_.ranges[i]) {
        alike.push_back(arguments[i]);
      }
    }
    std::erase_if(alike,
                  [&](Value value) { return proposal.range || value.dtype() != proposal.type.dtype(); });
    std::optional random = alike.empty() ? std::nullopt : steering_.turned(Knob::twin);
    return random ? random->pick_from(alike) : Value();
  }

  Value inner_result(const Node& node, std::int64_t index, const Type& wanted) {
    const bool shared = node.slot != Node::no_slot;
    const Op op = shared && !slots_[node.slot].empty() ? slots_[node.slot].as<Op>() : make_op(node, &wanted);
    const std::size_t position = normalize_axis(index, static_cast<std::int64_t>(op.result_count()));
    if (shared) {
      slots_[node.slot] = op.result();
    }
    return inner_.emplace_back(op.result(position));
  }

  Attribute make_attribute(const Node& node, Attribute proposed) {
    if (node.names_variable() && !slots_[node.slot].empty()) {
      return slots_[node.slot].attribute();
    }
    switch (node.form) {
      case Form::any: return proposed;
      case Form::variable: return (slots_[node.slot] = proposed).attribute();
      case Form::as: return (slots_[node.slot] = make_attribute(node.child(), proposed)).attribute();
      case Form::guarded:
      case Form::extract: return make_attribute(node.child(), proposed);
      case Form::either: return make_attribute(pick_child(node), proposed);
      default: return evaluate(node).attribute(proposed.sort());
    }
  }

  /// An op of the family that has the attributes and the number of operands that the pattern names.
  const OpSpec& pick_member(const Node& family) {
    std::vector<const OpSpec*> members;
    for (const OpSpec* spec : ops_) {
      std::size_t singles = 0;
      bool has_list = false;
      bool fits = family.accepts(*spec);
      for (const Node& child : family) {
        fits = fits && (child.form != Form::attribute || spec->find_attribute(child.name) != nullptr);
        has_list = has_list || child.is_list();
        singles += child.is_about_attributes() || child.is_list() ? 0U : 1U;
      }
      if (fits && (has_list || singles >= spec->operands.required()) &&
          (spec->variadic || singles <= spec->fixed_operands)) {
        members.push_back(spec);
      }
    }
    // `same_op` would hardly ever hold by chance.
    const bool repeats =
        std::find(members.begin(), members.end(), last_member_) != members.end() && choices_.one_in(2);
    last_member_ = repeats ? last_member_ : pick(members);
    return *last_member_;
  }

  Op make_op(const Node& node, const Type* wanted);

  const Rule& rule_;
  const Clues& clues_;
  std::span<const OpSpec* const> ops_;
  const Node* goal_ = nullptr;
  Choices& choices_;
  Steering steering_;
  ElementSource elements_;
  Example example_;
  Builder builder_;
  std::vector<Datum> slots_;
  Values inner_;
  Table<std::string_view> names_;
  const OpSpec* last_member_ = nullptr;
  bool has_one_input_ = false;  // As a layer with its weights has.
};

}  // namespace graft::detail
