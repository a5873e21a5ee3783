// A rule as a flat table. The compiler checks this table, and one matcher, evaluator, printer and
// generator work on it, so a rule adds data to a program and no code but its own lambdas.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "graft/pattern/mistakes.hpp"
#include "graft/pattern/op_call.hpp"

namespace graft::detail {

enum class Form : std::uint8_t {
  // On either side.
  variable,   // `name`
  literal,    // `literal`
  splat,      // A constant whose elements all equal `literal`.
  ints,       // A list of integers; children that are lists are spliced.
  op,         // `op`; the children are operands and attributes.
  attribute,  // `name`, of sort `sort`; one child.
  pick,       // Result `literal.integer` of its child.
  results_of,
  matrix,    // A constant whose rows are its children.
  each,      // Children: pairs of an item and its list, then the body.
  attrs_of,  // The attributes of the op that defines its child.
  // On the left.
  any,
  constant,  // Its child, if that is a constant.
  as,        // Its child, which is also bound to `name`.
  many,      // Any number of operands, bound to its child.
  family,    // Any op with `traits`.
  either,
  maybe,
  guarded,  // Children: a pattern, and a guard.
  extract,  // Children: a pattern, and a variable for each field that `extract` gives of its match.
  roots,
  // On the right and in guards.
  call,    // `function` of the children.
  lambda,  // `function` of all the variables.
  all_of,
  any_of,
  if_else,
  results,
  let,    // Children: variable, source, body.
  fold,   // Children: total, start, item, list, body.
  scan,   // Likewise.
  chain,  // `op` folded over its child.
  like,   // The op that defines the first child, on the other children.
  // Only in a rule as it is written.
  phrase,      // `definition`, with the children for its parameters.
  definition,  // Children: parameters, then the body.
  misuse,      // `mistake`, made with `name`.
};

/// Nodes lie in prefix order: a node, then each child's subtree.
struct Node {
  using Function = Datum (*)(Builder*, const Datum*);
  using Extract = void (*)(const Datum& subject, Datum* fields);
  static constexpr std::uint16_t no_slot = UINT16_MAX;

  Form form = Form::any;
  Sort sort = Sort::any;
  Mistake mistake = Mistake::none;
  bool handles_ops = false;      // Whether its function takes an `Op`, or builds one.
  bool sees_only_kinds = false;  // Whether its function takes nothing but `ElementKind`s.
  bool binds_gradient = false;   // For the `as` that puts `dy` around the left side of a gradient rule.
  Trait traits = Trait::none;
  std::uint16_t size = 1;        // Of the subtree.
  std::uint16_t slot = no_slot;  // Holds a variable, or an op that the rule names twice.
  std::uint16_t owner = 0;       // The call of a phrase that it comes from; 0 for the rule itself.
  std::uint32_t place = 0;       // In a rule read from text, its offset there.
  std::string_view name{};
  std::string_view culprit{};          // For an op, a required attribute that is not given.
  std::span<const Sort> parameters{};  // Of a function; or an extractor's fields.
  Literal literal{};
  const OpSpec* op = nullptr;
  Function function = nullptr;
  Extract extract = nullptr;
  const Node* definition = nullptr;

  struct Iterator {
    const Node* at;
    constexpr const Node& operator*() const { return *at; }
    constexpr void operator++() { at += at->size; }
    friend constexpr bool operator==(Iterator, Iterator) = default;
  };

  /// Iterating a node visits its children.
  [[nodiscard]] constexpr Iterator begin() const { return {this + 1}; }
  [[nodiscard]] constexpr Iterator end() const { return {this + size}; }
  [[nodiscard]] constexpr std::span<const Node> subtree() const { return {this, size}; }

  /// Whether a node of the same table, or null, lies in the subtree.
  [[nodiscard]] bool holds(const Node* node) const {
    return node != nullptr && this <= node && node < this + size;
  }

  [[nodiscard]] constexpr const Node& child(std::size_t index = 0) const {
    Iterator at = begin();
    for (; index > 0; --index) {
      ++at;
    }
    return *at;
  }

  [[nodiscard]] constexpr std::size_t child_count() const {
    std::size_t count = 0;
    for (Iterator at = begin(); at != end(); ++at) {
      ++count;
    }
    return count;
  }

  /// The last child, of a loop, a `let` or a definition.
  [[nodiscard]] constexpr const Node& body() const { return child(child_count() - 1); }

  /// How many pairs of a variable and its source come before the body.
  [[nodiscard]] constexpr std::size_t binder_count() const {
    const bool binds = form == Form::each || form == Form::fold || form == Form::scan || form == Form::let;
    return binds ? child_count() / 2 : 0;
  }

  /// Whether it matches what its first child does, and only adds a name, a guard or a record.
  [[nodiscard]] constexpr bool is_wrapper() const {
    return form == Form::as || form == Form::guarded || form == Form::extract;
  }

  [[nodiscard]] constexpr const Node& unwrapped() const { return is_wrapper() ? child().unwrapped() : *this; }

  /// For an op or a family: the term that it gives an attribute, or null.
  [[nodiscard]] const Node* find_attribute(std::string_view wanted) const {
    for (const Node& argument : *this) {
      if (argument.form == Form::attribute && argument.name == wanted) {
        return &argument.child();
      }
    }
    return nullptr;
  }

  /// For `maybe`: what stands there when the op is absent.
  [[nodiscard]] constexpr const Node& bypass() const {
    const Node* inner = &child();
    while (inner->is_wrapper() || inner->form == Form::either) {
      inner = &inner->child();
    }
    return inner->size > 1 ? inner->child() : *inner;
  }

  /// For `each` on the left: whether a node of the body binds anew for each item, unless it is bound already.
  [[nodiscard]] constexpr bool is_per_item(const Node& inner) const {
    if (inner.form != Form::variable) {
      return inner.form == Form::as || inner.slot != no_slot;
    }
    bool is_own = inner.owner > owner || inner.name.find('.') != std::string_view::npos;
    for (std::size_t i = 0; i < binder_count(); ++i) {
      is_own = is_own || (child(2 * i).name == inner.name && child(2 * i).owner == inner.owner);
    }
    return is_own;
  }

  /// The most ops on a path down from here.
  [[nodiscard, gnu::noinline]] std::size_t height() const {
    std::size_t below = 0;
    for (const Node& inner : *this) {
      below = std::max(below, inner.height());
    }
    return below + (form == Form::op || form == Form::family ? 1 : 0);
  }

  [[nodiscard]] constexpr bool names_variable() const { return form == Form::variable || form == Form::as; }
  /// For an op or a family: whether an op of this kind can match.
  [[nodiscard]] bool accepts(const OpSpec& spec) const {
    return form == Form::op ? op->id == spec.id : spec.is_declared() && spec.regions == 0 && spec.has(traits);
  }
  [[nodiscard]] constexpr bool is_arithmetic() const {
    return form == Form::call &&
           (name == "min" || name == "max" ||
            (name.size() == 1 && std::string_view("+-*/%").find(name[0]) != std::string_view::npos));
  }
  /// Whether it stands for any number of operands.
  [[nodiscard]] constexpr bool is_list() const {
    return form == Form::many || form == Form::results_of || form == Form::each;
  }
  /// Among an op's arguments: whether it stands for no operand.
  [[nodiscard]] constexpr bool is_about_attributes() const {
    return form == Form::attribute || form == Form::attrs_of;
  }
};

/// The variable that every rule has: its root's first result. It takes slot 0.
inline constexpr std::string_view result_name = "result";

/// A gradient rule's left side is `op.as(dy)`. So a match binds `dy` to a value of the right type, for which
/// the reverse pass then puts the gradient.
struct GradientHead {
  static constexpr Node node{.form = Form::as, .binds_gradient = true, .name = "dy"};
};

/// It starts the name of each gradient rule, which so can have the name of its op's lowering.
inline constexpr std::string_view gradient_prefix = "gradient::";

/// Other variables take slots in the order in which they first appear.
constexpr std::uint16_t slot_of(std::span<const Node> nodes, std::string_view name) {
  std::uint16_t slot = 1;
  for (std::size_t i = 0; i < nodes.size() && name != result_name; ++i) {
    if (!nodes[i].names_variable()) {
      continue;
    }
    if (nodes[i].name == name) {
      return slot;
    }
    bool first = nodes[i].name != result_name;
    for (std::size_t k = 0; k < i && first; ++k) {
      first = !(nodes[k].names_variable() && nodes[k].name == nodes[i].name);
    }
    slot = static_cast<std::uint16_t>(slot + (first ? 1 : 0));
  }
  return 0;
}

}  // namespace graft::detail
