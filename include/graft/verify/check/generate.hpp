// The generator's ops: each is drawn by its own sampler, within what its pattern allows.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "graft/verify/check/generator.hpp"

namespace graft::detail {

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
