// One case of an elementwise rule: an alternative, element types and settings, on single numbers.
//
// A case is more general than the rule. Its constants are inputs, and it lacks the guards that look at
// numbers or shapes. So what holds for the case holds for the rule, and a counterexample is tried on the rule
// itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "graft/verify/check/coverage.hpp"
#include "graft/verify/check/trial.hpp"
#include "graft/verify/prove/enumeration.hpp"
#include "graft/verify/prove/meanings.hpp"

namespace graft::detail {

/// An operand, or a real attribute. A graph has the stand-in for that, by which it is known on the right
/// side.
struct Unknown {
  DType dtype;
  Value operand{};
  double stand_in = 0;
  bool is_constant = false;  // In the rule itself.
};

struct Case {
  Example example;
  std::vector<Unknown> unknowns;
  std::vector<Datum> slots;          // Of the rule.
  std::vector<const Node*> dropped;  // The guards that it lacks.
  std::vector<Node> general;         // The rule as it is for this case.
  /// False if the left side is not elementwise, or the right side depends on more than single numbers.
  bool is_scalar = true;
};

/// Appends a term to a table, whose slots are yet to be assigned.
inline void append_term(std::vector<Node>& table, std::span<const Node> nodes) {
  for (Node node : nodes) {
    node.slot = Node::no_slot;
    table.push_back(node);
  }
}

/// Whether a term has one value for all of a case.
inline bool is_settled(const Node& node, std::span<const Datum> slots) {
  if (node.form == Form::variable) {
    const Sort sort = slots[node.slot].sort();
    return sort == Sort::boolean || sort == Sort::text || sort == Sort::dtype;
  }
  bool settled = node.form == Form::literal || node.form == Form::call || node.form == Form::all_of ||
                 node.form == Form::any_of || node.form == Form::if_else || node.form == Form::ints;
  for (const Node& child : node) {
    settled = settled && (node.sees_only_kinds || is_settled(child, slots));
  }
  return settled && !node.handles_ops;
}

/// Some ops with a meaning lack the trait only because they do not broadcast.
inline bool is_elementwise(const OpSpec& spec) {
  return spec.has(Trait::elementwise) || smt::meaning_of(spec) != nullptr;
}

inline bool works_on_single_numbers(Op op) {
  return op.is(builtin::constant) ||
         (op.result_count() == 1 && op.is_pure() &&
          (is_elementwise(op.spec()) || op.spec().is_pointwise() || op.spec().has(Trait::copies)));
}

/// Throws an `Error` where the choices give no valid graph.
class CaseBuilder {
 public:
  /// Operands are vectors of `length`. With a `witness` for each unknown, the graph is one for the rule
  /// itself.
  CaseBuilder(const Rule& rule, Choices& choices, std::int64_t length, const Tensors* witness = nullptr,
              BranchListener* listener = nullptr)
      : rule_(rule),
        choices_(choices),
        length_(length),
        witness_(witness),
        listener_(listener),
        builder_(case_.example.graph) {
    case_.slots.resize(rule.slot_count());
  }

  Case run() && {
    const Value root = value(rule_.left(), {});
    if (!case_.is_scalar) {
      return std::move(case_);
    }
    case_.slots[0] = root;
    case_.example.root = root.op();
    builder_.set_results({root});
    append_term(case_.general, rule_.right().subtree());
    for (Node::Iterator guard = rule_.guards_begin(); guard != rule_.guards_end(); ++guard) {
      guards_.push_back(guard.at);
    }
    for (const Node* guard : guards_) {
      keep_or_drop(*guard);
    }
    case_.is_scalar =
        suits_the_right(rule_.right(), case_.slots) &&
        std::ranges::none_of(rule_.nodes(), [this](const Node& node) { return spells_a_stand_in(node); });
    return std::move(case_);
  }

 private:
  /// Whole, in order, and of every type but boolean.
  static constexpr double first_stand_in = 101;

  struct Place {
    std::string_view name{};
    bool is_constant = false;
    bool may_be_quantized = false;
  };

  [[nodiscard]] bool spells_a_stand_in(const Node& node) const {
    const double number = node.literal.number();
    return (node.form == Form::literal || node.form == Form::splat) &&
           std::ranges::any_of(case_.unknowns, [&](const Unknown& unknown) {
             return !unknown.operand && unknown.stand_in == number;
           });
  }

  [[nodiscard]] bool suits_the_right(const Node& node, std::vector<Datum> slots) const {
    bool suits = true;
    if (node.form == Form::literal || node.form == Form::splat) {
      return true;
    }
    if (node.form == Form::let) {
      // Any boolean marks a variable as settled.
      suits = suits_the_right(node.child(1), slots);
      slots[node.child().slot] = is_settled(node.child(1), slots) ? Datum(true) : Datum();
      return suits && suits_the_right(node.body(), std::move(slots));
    }
    if (node.form != Form::variable && node.form != Form::op && node.form != Form::like &&
        !node.is_about_attributes()) {
      suits = is_settled(node.form == Form::if_else ? node.child() : node, slots);
    }
    for (const Node& child : node) {
      suits = suits && suits_the_right(child, slots);
    }
    return suits;
  }

  void keep_or_drop(const Node& guard) {
    if (guard.form == Form::all_of) {
      keep_or_drop(guard.child());
      keep_or_drop(guard.child(1));
    } else if (is_settled(guard, case_.slots)) {
      append_term(case_.general, guard.subtree());
    } else {
      case_.dropped.push_back(&guard);
    }
  }

  std::int64_t option(std::int64_t count) { return choices_.decide(Decision::option, 0, count - 1); }

  const Node* take(const Node& fork, const Node& branch) {
    if (listener_ != nullptr) {
      listener_->took(fork, branch, {});
    }
    return &branch == &fork ? &fork.bypass() : &branch;
  }

  /// What a pattern comes to, once its alternatives are chosen and its guards set aside.
  const Node* chosen(const Node& node, Place& place) {
    switch (node.form) {
      case Form::either: {
        const auto which = static_cast<std::size_t>(option(static_cast<std::int64_t>(node.child_count())));
        return chosen(*take(node, node.child(which)), place);
      }
      case Form::maybe: return chosen(*take(node, option(2) == 0 ? node.child() : node), place);
      case Form::constant: place.is_constant = true; return chosen(node.child(), place);
      case Form::guarded:
        for (Node::Iterator guard = node.child().end(); guard != node.end(); ++guard) {
          guards_.push_back(guard.at);
        }
        return chosen(node.child(), place);
      default: return &node;
    }
  }

  /// Writes a node of the general rule, with the children that `make` writes.
  template <std::invocable Make>
  auto written(const Node& node, const Make& make) {
    const std::size_t at = case_.general.size();
    append_term(case_.general, {&node, 1});
    auto made = make();
    case_.general[at].size = static_cast<std::uint16_t>(case_.general.size() - at);
    return made;
  }

  Value value(const Node& pattern, Place place) {
    const Node& node = *chosen(pattern, place);
    return written(node, [&] {
      if (node.form == Form::variable && !case_.slots[node.slot].empty()) {
        return case_.slots[node.slot].as<Value>();
      }
      place.name = node.names_variable() ? node.name : place.name;
      const Value made = new_value(node, place);
      if (node.names_variable()) {
        case_.is_scalar = case_.is_scalar && case_.slots[node.slot].empty();
        case_.slots[node.slot] = made;
      }
      return made;
    });
  }

  Value new_value(const Node& node, const Place& place) {
    switch (node.form) {
      case Form::any:
      case Form::variable: return leaf(place);
      case Form::as: return value(node.child(), place);
      case Form::op: return op(node);
      case Form::literal:
      case Form::splat: return number(node);
      default: case_.is_scalar = false; return {};
    }
  }

  DType any_dtype() {
    constexpr DTypes all = dtypes::all | DType::complex64;
    return all[option(all.size())];
  }

  /// One quantisation is enough to find that a rule takes quantised values, of which there are too many
  /// kinds.
  static Quantization some_quantization() { return {0x1p-7, 0}; }

  Value leaf(const Place& place) {
    Type type(any_dtype(), {length_});
    if (place.may_be_quantized && dtypes::integers.contains(type.dtype()) && option(2) == 1) {
      type = type.with(some_quantization());
    }
    const Tensor* given = witness_ != nullptr ? &(*witness_)[case_.unknowns.size()] : nullptr;
    const bool is_constant = given != nullptr && place.is_constant;
    const Value made = is_constant
                           ? builder_.constant(*given)
                           : builder_.argument(type, place.name.empty() ? str("in", case_.unknowns.size())
                                                                        : str(place.name));
    if (given != nullptr && !is_constant) {
      case_.example.inputs.push_back(*given);
    }
    case_.unknowns.push_back({type.dtype(), made, 0, place.is_constant});
    return made;
  }

  Value number(const Node& literal) {
    case_.is_scalar = case_.is_scalar && leeway(literal) == 0;
    const Type type(any_dtype(), literal.name == "scalar" ? Shape{} : Shape{1});
    const bool has_sign =
        dtypes::floats.contains(type.dtype()) && literal.literal.real == 0 && literal.literal.integer == 0;
    return builder_.constant(
        number_as_tensor(has_sign && option(2) == 1 ? Attribute(-0.0) : literal.literal.attribute(), type));
  }

  Value op(const Node& node) {
    const OpSpec& spec = *node.op;
    Draft draft;
    const Place place{.may_be_quantized = spec.dialect() == "tfl" || spec.dialect() == "quant"};
    for (const Node& child : node) {
      if (child.form == Form::attribute) {
        draft.attributes.push_back({child.name, written(child, [&] {
                                      return attribute(child.child(), spec, *spec.find_attribute(child.name));
                                    })});
      } else {
        draft.operands.push_back(value(child, place));
      }
    }
    for (const AttributeSpec& declared : spec.attributes()) {
      if (node.find_attribute(declared.name) == nullptr) {
        draft.attributes.push_back({declared.name, any_attribute(spec, declared)});
      }
    }
    // What may be left out is a setting, with a shape of its own.
    const bool is_plain = spec.variadic || draft.operands.size() <= spec.operands.required();
    case_.is_scalar = case_.is_scalar && is_plain && is_elementwise(spec) && !spec.has(Trait::by_channel);
    return case_.is_scalar ? builder_.build(spec, draft).result() : Value();
  }

  Attribute attribute(const Node& pattern, const OpSpec& spec, const AttributeSpec& declared) {
    Place unused;
    const Node& node = *chosen(pattern, unused);
    return written(node, [&] {
      if (node.form == Form::variable && !case_.slots[node.slot].empty()) {
        return case_.slots[node.slot].attribute();
      }
      if (node.form == Form::literal || node.form == Form::splat) {
        case_.is_scalar = case_.is_scalar && leeway(node) == 0;
        return Datum(node.literal.attribute()).attribute(declared.sort);
      }
      case_.is_scalar = case_.is_scalar && (node.names_variable() || node.form == Form::any);
      Attribute made =
          node.form == Form::as ? attribute(node.child(), spec, declared) : any_attribute(spec, declared);
      if (node.names_variable()) {
        case_.slots[node.slot] = made;
      }
      return made;
    });
  }

  Attribute any_attribute(const OpSpec& spec, const AttributeSpec& declared) {
    switch (declared.sort) {
      case Sort::boolean: return option(2) == 1;
      case Sort::dtype: return any_dtype();
      case Sort::quantization: return option(2) == 1 ? some_quantization() : Quantization();
      case Sort::real: {
        const std::size_t at = case_.unknowns.size();
        case_.unknowns.push_back({DType::f32, {}, first_stand_in + (2 * static_cast<double>(at))});
        return witness_ != nullptr ? (*witness_)[at].at<double>(0) : case_.unknowns.back().stand_in;
      }
      default: break;
    }
    if (!declared.texts.empty()) {
      return declared.texts.begin()[option(std::ssize(declared.texts))];
    }
    case_.is_scalar = case_.is_scalar && spec.has(Trait::copies);
    return declared.fallback.attribute();
  }

  const Rule& rule_;
  Choices& choices_;
  std::int64_t length_;
  const Tensors* witness_;
  BranchListener* listener_;
  Case case_;
  Builder builder_;
  std::vector<const Node*> guards_;
};

/// One case of a rule, from which graphs are made at need.
class CaseRecipe {
 public:
  CaseRecipe(const Rule& rule, const Kernels& kernels, Ints path)
      : rule_(&rule), kernels_(&kernels), path_(std::move(path)) {}

  [[nodiscard]] const Kernels& kernels() const { return *kernels_; }
  [[nodiscard]] Assumption assumed() const { return assumed_by(rule_->options()); }

  [[nodiscard]] Case left(std::int64_t length, const Tensors* witness = nullptr) const {
    Choices choices(Script{path_});
    return CaseBuilder(*rule_, choices, length, witness).run();
  }

  /// The graph after the rewrite, or else why there is none.
  [[nodiscard]] std::optional<Graph> right(const Case& left, Outcome& outcome,
                                           MissListener* listener = nullptr) const {
    const Rule general(rule_->name(), std::span(left.general), rule_->options());
    return Trial(general, *kernels_).rewritten(left.example, outcome, listener);
  }

  /// Runs the rule itself on the kernels, with one number for each unknown. The reason for a fault shows the
  /// graphs.
  [[nodiscard]] Outcome replay(const Tensors& witness, Trial& trial) const {
    try {
      const Case real = left(1, &witness);
      Outcome outcome = trial.run(real.example);
      outcome.reason += outcome.kind == Outcome::Kind::wrong ? '\n' + trial.show(real.example) : "";
      return outcome;
    } catch (const Error& error) {
      return {Outcome::Kind::skipped, error.cause()};
    }
  }

  [[nodiscard]] const Rule& rule() const { return *rule_; }

 private:
  const Rule* rule_;
  const Kernels* kernels_;
  Ints path_;
};

}  // namespace graft::detail
