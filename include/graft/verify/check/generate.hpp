// Builds a random graph that has the form of a rule's left side.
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

/// Stands between one op's sampler and its pattern.
class Generator::OpSampler final : public Sampler {
 public:
  OpSampler(Generator& generator, const Node& pattern, const OpSpec& spec, const Type* wanted)
      : generator_(generator), pattern_(pattern), spec_(spec), wanted_(wanted) {}

  Op build() {
    if (!spec_.variadic) {
      lay_out(spec_.fixed_operands);
    }
    if (const DecomposedOp* op = DecomposedOp::find(&spec_)) {
      sample_decomposed(*op);
    }
    (spec_.sample != nullptr ? spec_.sample : sample_broadcasting)(*this);
    for (const AttributeSpec& declared : spec_.attributes()) {
      if (find_attribute(draft_.attributes, declared.name) == nullptr) {
        draw_left_over(declared);
      }
    }
    // Optional operands that the sampler did not draw are left to the op's completion.
    for (const Position& position : positions_) {
      if (!position.value) {
        break;
      }
      draft_.operands.push_back(position.value);
    }
    bind_lists();
    return generator_.builder_.build(spec_, draft_);
  }

  std::int64_t integer(std::int64_t low, std::int64_t high) override {
    return decide(Decision::number, low, high);
  }

  std::int64_t decide(Decision what, std::int64_t low, std::int64_t high) override {
    return generator_.choices_.decide(what, low, high);
  }

  Type operand(std::size_t i, const Type& proposed, std::optional<Range> range = {}) override {
    if (i >= positions_.size()) {
      return proposed;
    }
    const Type steered = positions_[i].value ? proposed : generator_.steering_.type(proposed);
    // The sampler did not think of integers, whose sums TOSA defines only while no part of them overflows.
    if (!range && steered.dtype() != proposed.dtype() && dtypes::indices.contains(steered.dtype()) &&
        !spec_.is_pointwise()) {
      range = Range{0, 2};
    }
    const Type got = fill(i, {steered, range, {}}).type();
    // A sampler may index or divide by what it is told, so it is not told of fewer axes or of an empty one.
    const bool is_less = steered != proposed && (steered.rank() < proposed.rank() || steered.size() == 0);
    return is_less ? proposed : got;
  }

  Tensor constant(std::size_t i, const Tensor& proposed) override {
    if (i >= positions_.size()) {
      return proposed;
    }
    // A sampler may know more of such a constant than inference checks, so it is left alone if it can be.
    const bool is_of_interest = std::ranges::any_of(positions_[i].pattern->subtree(), [&](const Node& node) {
      return node.form == Form::constant || generator_.clues_.is_tested(node);
    });
    const Tensor elements = is_of_interest ? generator_.steering_.constant(proposed) : proposed;
    const Tensor* got = fill(i, {elements.type(), {}, elements}).constant();
    require(got != nullptr, "the pattern has no constant there");
    return *got == elements ? proposed : *got;
  }

  std::size_t list_length(std::size_t proposed) override {
    if (spec_.variadic) {
      lay_out(generator_.steering_.length(proposed) + spec_.fixed_operands);
    }
    require(positions_.size() >= spec_.fixed_operands, "the pattern has too few operands");
    return positions_.size() - spec_.fixed_operands;
  }

  Attribute attribute(std::string_view name, Attribute proposed) override {
    const Node* pattern = pattern_.find_attribute(name);
    const bool is_open =
        pattern == nullptr || (pattern->form != Form::literal && pattern->form != Form::ints);
    const Attribute steered = is_open ? generator_.steering_.attribute(proposed) : proposed;
    const Attribute* model = pattern == nullptr ? attribute_to_repeat(name) : nullptr;
    const Attribute got = pattern != nullptr ? generator_.make_attribute(*pattern, steered)
                                             : (model != nullptr ? *model : steered);
    draft_.attributes.push_back({name, got});
    // Nor is it told of a number that was steered. Inference sees whether that fits the rest.
    return got == steered ? proposed : got;
  }

  [[nodiscard]] bool is_free(std::size_t i) const override {
    return i >= positions_.size() || (!positions_[i].value && takes_any_type(*positions_[i].pattern));
  }

  [[nodiscard]] const Type* wanted() const override { return wanted_; }

 private:
  /// One operand: its pattern, which is the list's for each item of a list, and its value once drawn.
  struct Position {
    const Node* pattern;
    Value value{};
    Table<Datum> items{};  // What it gave the variables of an `each`.
  };

  static void sample_broadcasting(Sampler& draw) {
    auto& self = static_cast<OpSampler&>(draw);
    if (self.spec_.variadic) {
      draw.list_length(static_cast<std::size_t>(draw.integer(1, 4)));
    }
    std::size_t leader = 0;
    for (std::size_t i = self.positions_.size(); i-- > 0;) {
      leader = draw.is_free(i) ? leader : i;
    }
    const DType dtype = draw.dtype();
    const Type first = draw.operand(leader, Type(dtype, draw.shape()));
    for (std::size_t i = 0; i < self.positions_.size(); ++i) {
      // Nothing says what a model's own op takes, so some operands are drawn as weights or indices would be.
      if (self.spec_.dialect() == custom_dialect && i != leader && draw.one_in(3)) {
        const Type type(draw.pick({dtype, DType::i32, DType::boolean}), draw.shape());
        draw.operand(i, type, type.dtype() == dtype ? std::nullopt : std::optional(Range{0, 1}));
      }
      draw.operand(i, first.with(draw.related(first.shape())));
    }
  }

  /// Draws the attributes. Then it mostly draws the decomposition as if that were a pattern, so that the
  /// samplers of its ops relate the operands. Any that this leaves open are drawn as for other ops.
  void sample_decomposed(const DecomposedOp& op) {
    Generator probe(generator_, op.slot_count);
    for (const Node& parameter : op.pattern()) {
      if (parameter.form == Form::attribute) {
        probe.slots_[DecomposedOp::slot_of(parameter)] =
            attribute(parameter.name, vary(op.find_attribute(parameter.name)->fallback.attribute(), op));
      }
    }
    if (op.variadic || std::ranges::any_of(op.body().subtree(), cannot_be_drawn) || one_in(4)) {
      return;
    }
    try {
      probe.make_value(op.body(), {Type(dtype(), shape()), {}, {}});
    } catch (const Error&) {
      return;  // It computes with what is not drawn yet.
    }
    for (std::size_t i = 0; i < op.fixed_operands; ++i) {
      if (const Value drawn = probe.slots_[DecomposedOp::slot_of(op.pattern().child(i))].value()) {
        const bool is_setting = drawn.constant() != nullptr && !dtypes::floats.contains(drawn.dtype());
        fill(i, {drawn.type(), {}, is_setting ? std::optional(*drawn.constant()) : std::nullopt});
      }
    }
  }

  /// On the right these take any term, where a pattern has only a variable or an op.
  static bool cannot_be_drawn(const Node& node) {
    return node.is_list() || node.form == Form::attrs_of || node.form == Form::pick ||
           (node.form == Form::results && node.size == 1);
  }

  /// The default, a literal of the decomposition or of the rule, or a neighbour.
  Attribute vary(const Attribute& fallback, const DecomposedOp& op) {
    std::vector<Attribute> named{fallback};
    for (const std::span<const Node> terms : {std::span(op.nodes), generator_.rule_.nodes()}) {
      for (const Node& node : terms) {
        if (node.form == Form::literal && node.sort == fallback.sort()) {
          named.push_back(node.literal.attribute());
        }
      }
    }
    if (!one_in(2)) {
      return one_in(2) ? generator_.pick(named) : fallback;
    }
    switch (fallback.sort()) {
      case Sort::boolean: return one_in(2);
      case Sort::integer: return integer(-1, 4);
      case Sort::real: return pick({0.25, -0.5, 1.75, 0.0});
      case Sort::dtype: return dtype();
      case Sort::text: return "other";
      default: break;
    }
    Ints items = fallback.get<Ints>();
    if (!items.empty()) {
      items[static_cast<std::size_t>(integer(0, std::ssize(items) - 1))] = integer(0, 3);
    }
    return items;
  }

  [[nodiscard]] bool takes_any_type(const Node& pattern) const {
    const std::span<const Node> nodes = pattern.subtree();
    return std::none_of(nodes.begin(), nodes.end(), [&](const Node& node) {
      return node.form == Form::op || node.form == Form::family ||
             (node.names_variable() && !generator_.slots_[node.slot].empty());
    });
  }

  /// For `attrs_of`; null if there is none, or its op is not made yet.
  [[nodiscard]] const Attribute* attribute_to_repeat(std::string_view name) const {
    for (const Node& child : pattern_) {
      if (const Value model =
              child.form == Form::attrs_of ? generator_.slots_[child.child().slot].value() : Value()) {
        return find_attribute(model.op().attributes(), name);
      }
    }
    return nullptr;
  }

  Value fill(std::size_t i, const Proposal& proposal) {
    Position& position = positions_[i];
    if (position.value) {
      return position.value;
    }
    const Node& pattern = *position.pattern;
    if (pattern.form == Form::each) {
      fill_item(position, proposal);
    } else {
      position.value = pattern.form == Form::many ? generator_.make_leaf(proposal, {})
                                                  : generator_.make_value(pattern, proposal);
    }
    return position.value;
  }

  void fill_item(Position& position, const Proposal& proposal) {
    const Node& each = *position.pattern;
    std::vector<Datum>& slots = generator_.slots_;
    const Table<std::uint16_t> own = slots_per_item(each, slots);
    position.value = generator_.make_value(each.body(), proposal);
    for (std::size_t k = 0; k < each.binder_count(); ++k) {
      position.items.push_back(slots[each.child(2 * k).slot]);
    }
    for (const std::uint16_t slot : own) {
      slots[slot] = {};
    }
  }

  /// Gives each operand its pattern. Open lists share what the others leave of `count`.
  void lay_out(std::size_t count) {
    std::vector<std::size_t> open_lists;
    for (const Node& child : pattern_) {
      if (const std::optional<Values> known = known_list(child)) {
        std::transform(known->begin(), known->end(), std::back_inserter(positions_),
                       [&](Value value) { return Position{&child, value}; });
      } else if (!child.is_about_attributes()) {
        if (child.is_list()) {
          open_lists.push_back(positions_.size());
        }
        positions_.push_back({&child});
      }
    }
    auto spare = std::max<std::int64_t>(
        static_cast<std::int64_t>(count + open_lists.size()) - std::ssize(positions_), 0);
    for (std::size_t k = open_lists.size(); k-- > 0;) {
      const std::int64_t length = k == 0 ? spare : integer(0, spare);
      const auto at = static_cast<std::ptrdiff_t>(open_lists[k]);
      const Position item = positions_[open_lists[k]];
      positions_.insert(positions_.erase(positions_.begin() + at), static_cast<std::size_t>(length), item);
      spare -= length;
    }
  }

  std::optional<Values> known_list(const Node& node) {
    if (node.form == Form::results_of) {
      return generator_.root_op(node.child()).results();
    }
    const bool bound = node.form == Form::many && node.child().names_variable() &&
                       !generator_.slots_[node.child().slot].empty();
    return bound ? std::optional(generator_.slots_[node.child().slot].as<Values>()) : std::nullopt;
  }

  void bind_lists() {
    for (const Node& child : pattern_) {
      if (child.form == Form::many && child.child().names_variable()) {
        bind_list(child, child.child(), [](const Position& position) { return Datum(position.value); });
      }
      for (std::size_t k = 0; k < child.binder_count(); ++k) {
        bind_list(child, child.child((2 * k) + 1),
                  [&](const Position& position) { return position.items[k]; });
      }
    }
  }

  template <std::invocable<const Position&> Item>
  void bind_list(const Node& list, const Node& variable, const Item& item_at) {
    Table<Datum> items;
    for (const Position& position : positions_) {
      if (position.pattern == &list && position.value) {
        items.push_back(item_at(position));
      }
    }
    generator_.slots_[variable.slot] = as_list(items);
  }

  void draw_left_over(const AttributeSpec& declared) {
    const bool has_default = declared.source == AttributeSpec::Source::fallback;
    if (declared.sort == Sort::boolean) {
      attribute(declared.name, one_in(2));
    } else if (declared.sort == Sort::real) {
      attribute(declared.name, pick({has_default ? declared.fallback.real : 1.0, 0.25, -0.5, 1.75, 0.0}));
    } else if (has_default) {
      attribute(declared.name, declared.fallback.attribute());
    } else if (declared.source == AttributeSpec::Source::none && declared.sort == Sort::dtype) {
      attribute(declared.name, dtype());
    } else if (declared.source == AttributeSpec::Source::none && declared.sort == Sort::integer) {
      attribute(declared.name, integer(0, 3));
    }
  }

  Generator& generator_;
  const Node& pattern_;
  const OpSpec& spec_;
  const Type* wanted_;
  std::vector<Position> positions_;
  Draft draft_;
};

inline Op Generator::make_op(const Node& node, const Type* wanted) {
  return OpSampler(*this, node, node.form == Form::op ? *node.op : pick_member(node), wanted).build();
}

}  // namespace graft::detail
