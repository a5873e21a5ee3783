// Matches a rule's left side and guards against a graph.
//
// A step that may hold a choice takes the rest of the match as a continuation. When the rest fails, the step
// undoes what was bound since and tries its next choice (the other operand order, alternative, list length or
// root), so backtracking is complete. The stack grows with the pattern and never with the graph.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string_view>

#include "graft/ir/function_ref.hpp"
#include "graft/pattern/evaluator.hpp"
#include "graft/pattern/rule_set.hpp"
#include "graft/pattern/splat.hpp"

namespace graft::detail {

/// The rest of a match.
using Next = CallableRef<bool>;

/// Operand `index` of `user`, one of its attributes, or a root, which has no user.
struct Site {
  Value value;
  Op user{};
  std::size_t index = 0;
  std::string_view attribute{};
};

/// Where a match stopped. Only `why_not` listens, and words it.
struct Miss {
  enum class Kind : std::uint8_t {
    operand,
    operand_count,
    optional_operand,
    attribute,
    root,
    guard,
    declined
  };
  Kind kind;
  const Node* node;
  Site site{};
  std::span<Datum> slots{};
  const Error* error = nullptr;  // Of an extractor that declined.
};

class MissListener : public BranchListener {
 public:
  virtual void missed(const Miss& miss) = 0;
};

inline double leeway(const Node& literal) { return literal.name == "about" ? 1e-6 : 0; }

class Matcher {
 public:
  explicit Matcher(MissListener* listener = nullptr) : listener_(listener) {}

  /// Calls `accept` for each way in which the rule matches at `root`, until that returns true.
  bool match(const Rule& rule, Op root, Next accept) {
    unbind_to(0);
    const std::span<const Node> nodes = rule.nodes();
    slots_.grow_to(rule.slot_count());
    slots_[0].clear();
    if (root.result_count() != 0) {
      slots_[0].set(root.result());
    }
    roots_.clear();
    roots_.push_back(root);
    is_root_swapped_ = false;  // An exception may have left it set.
    const Node& left = nodes.front();
    const Node::Iterator guards = (*left.end()).end();
    const Node::Iterator end{nodes.data() + nodes.size()};
    const auto guarded = [&] { return guards_hold(guards, end) && accept(); };
    const Next finish = guards == end ? accept : Next(guarded);
    if (left.form != Form::roots) {
      return match_root(left, root, finish);
    }
    return match_root(left.child(), root,
                      [&] { return match_roots(left.child().end(), left.end(), finish); });
  }

  /// While `accept` runs: the captures, and the ops to replace.
  [[nodiscard]] std::span<Datum> slots() { return {slots_.begin(), slots_.size()}; }
  [[nodiscard]] std::span<const Op> roots() const { return roots_.view(); }
  /// Whether the pattern took the first root's first two operands in the other order.
  [[nodiscard]] bool is_root_swapped() const { return is_root_swapped_; }

 private:
  [[gnu::noinline]] bool miss(Miss::Kind kind, const Node& node, const Site& site) {
    if (listener_ != nullptr) [[unlikely]] {
      listener_->missed({kind, &node, site, slots()});
    }
    return false;
  }

  bool took(const Node& fork, const Node& branch) {
    if (listener_ != nullptr) [[unlikely]] {
      listener_->took(fork, branch, slots());
    }
    return true;
  }

  bool guards_hold(Node::Iterator begin, Node::Iterator end) {
    const Node* guard = failing_guard(begin, end, slots());
    return guard == nullptr || miss(Miss::Kind::guard, *guard, {});
  }

  /// The guard or the extractor on a pattern that has matched `subject`.
  [[gnu::noinline]] bool admits(const Node& node, const Datum& subject, Miss::Kind kind, const Site& site) {
    Node::Iterator rest = node.child().end();
    if (node.form == Form::guarded) {
      return guards_hold(rest, node.end());
    }
    Table<Datum> fields(node.parameters.size());
    try {
      node.extract(subject, fields.begin());
    } catch (const Error& error) {
      if (listener_ != nullptr) {
        listener_->missed({Miss::Kind::declined, &node, site, slots(), &error});
      }
      return false;
    }
    for (Datum& field : fields) {
      if (!bind(*rest, std::move(field), kind, site)) {
        return false;
      }
      ++rest;
    }
    return true;
  }

  bool bind(const Node& node, Value value) {
    Datum& slot = slots_[node.slot];
    if (!slot.empty()) {
      return is_bound_to(slot, value);
    }
    slot.set(value);
    bound_.push_back(node.slot);
    return true;
  }

  [[gnu::noinline]] static bool is_bound_to(const Datum& slot, Value value) { return slot == Datum(value); }

  bool bind(const Node& node, Value value, Miss::Kind kind, const Site& site) {
    return bind(node, value) || miss(kind, node, site);
  }

  [[gnu::noinline]] bool bind(const Node& node, Datum datum, Miss::Kind kind, const Site& site) {
    Datum& slot = slots_[node.slot];
    if (!slot.empty()) {
      return slot == datum || miss(kind, node, site);
    }
    slot = std::move(datum);
    bound_.push_back(node.slot);
    return true;
  }

  void unbind_to(std::size_t count) {
    for (; bound_.size() > count; bound_.pop_back()) {
      slots_[bound_.back()].clear();
    }
  }

  /// Tries one of several choices. If it fails, it leaves nothing bound.
  template <std::predicate Choice>
  bool choose(const Choice& choice) {
    const std::size_t count = bound_.size();
    if (choice()) {
      return true;
    }
    unbind_to(count);
    return false;
  }

  bool match_root(const Node& node, Op op, Next next) {
    if (node.form == Form::op) {
      return node.accepts(op.spec()) ? match_op(node, op, next) : miss(Miss::Kind::root, node, {});
    }
    return op.result_count() != 0 && match_value(node, {op.result()}, next);
  }

  bool match_value(const Node& node, const Site& site, Next next) {
    const Value value = site.value;
    switch (node.form) {
      case Form::any: return next();
      case Form::variable: return bind(node, value, Miss::Kind::operand, site) && next();
      case Form::as:
        return bind(node, value, Miss::Kind::operand, site) && match_value(node.child(), site, next);
      case Form::guarded:
      case Form::extract:
        return match_value(node.child(), site,
                           [&] { return admits(node, value, Miss::Kind::operand, site) && next(); });
      case Form::either:
        return any_child(node, [&](const Node& alternative) { return match_value(alternative, site, next); });
      case Form::maybe:
        return (choose([&] { return match_value(node.child(), site, next); }) && took(node, node.child())) ||
               (match_value(node.bypass(), site, next) && took(node, node));
      case Form::constant:
        return value.constant() != nullptr ? match_value(node.child(), site, next)
                                           : miss(Miss::Kind::operand, node, site);
      case Form::op:
      case Form::family: return match_result(node, 0, site, next);
      case Form::pick: {
        const std::size_t back = node.literal.integer < 0 ? value.op().result_count() : 0;
        return match_result(node.child(), back + static_cast<std::size_t>(node.literal.integer), site, next);
      }
      default: return is_literal(node, value) ? next() : miss(Miss::Kind::operand, node, site);
    }
  }

  bool is_literal(const Node& node, Value value) {
    if (node.form != Form::ints && node.form != Form::matrix) {
      return is_splat_of(value, node.literal.number(), leeway(node)) &&
             (node.name != "scalar" || value.rank() == 0);
    }
    if (value.constant() == nullptr || dtypes::floats.contains(value.dtype()) ||
        value.type().is_quantized()) {
      return false;
    }
    return node.form == Form::ints ? value.size() == node.size - 1 && equals(node, Datum(value))
                                   : is_matrix(node, *value.constant());
  }

  [[gnu::noinline]] static bool is_matrix(const Node& node, const Tensor& elements) {
    const Shape& shape = elements.shape();
    bool fits = shape.size() == 2 && std::cmp_equal(shape[0], node.child_count());
    std::int64_t position = 0;
    for (const Node& row : node) {
      fits = fits && shape[1] == row.size - 1;
      for (const Node& item : row) {
        fits = fits && elements.at<std::int64_t>(position++) == item.literal.integer;
      }
    }
    return fits;
  }

  bool match_result(const Node& node, std::size_t index, const Site& site, Next next) {
    const Op op = site.value.op();
    if (!node.accepts(op.spec()) || site.value.index() != index) {
      return miss(Miss::Kind::operand, node, site);
    }
    if (node.slot == Node::no_slot) {
      return match_op(node, op, next);
    }
    // The rule picks results of this op in several places, and means one op.
    return bind(node, op.result(), Miss::Kind::operand, site) && match_op(node, op, next);
  }

  bool match_op(const Node& node, Op op, Next next) {
    if (choose([&] { return match_arguments({node, op, false}, node.begin(), 0, next); })) {
      return true;
    }
    return op.spec().has(Trait::commutative) && op.operand_count() >= 2 && op.operand(0) != op.operand(1) &&
           match_swapped(node, op, next);
  }

  bool match_swapped(const Node& node, Op op, Next next) {
    const bool before = std::exchange(is_root_swapped_, is_root_swapped_ || op == roots_.front());
    const bool matched = match_arguments({node, op, true}, node.begin(), 0, next);
    is_root_swapped_ = before;
    return matched;
  }

  /// An op, its pattern, and the order in which its first two operands are being tried.
  struct Attempt {
    const Node& node;
    Op op;
    bool swapped;

    [[nodiscard]] std::size_t index(std::size_t position) const {
      return swapped && position < 2 ? 1 - position : position;
    }
    [[nodiscard]] Value operand(std::size_t position) const { return op.operand(index(position)); }
    [[nodiscard]] Site site(std::size_t position) const { return {operand(position), op, index(position)}; }

    [[nodiscard]] Datum run(std::size_t position, std::size_t length) const {
      return Datum(ValueList(op, position, length, swapped));
    }
  };

  /// Matches the arguments from `argument` on against the operands from `position` on.
  bool match_arguments(const Attempt& attempt, Node::Iterator argument, std::size_t position, Next next) {
    // Variables hold no choice, and are most of any pattern.
    const std::size_t count = attempt.op.operand_count();
    Storage* const graph = attempt.op.storage();
    const UseRecord* const uses = graph->uses.begin() + attempt.op.use(0).id();
    for (const Node::Iterator end = attempt.node.end();
         position < count && argument != end && (*argument).form == Form::variable; ++argument, ++position) {
      if (!bind(*argument, Value(graph, uses[attempt.index(position)].value))) {
        return miss(Miss::Kind::operand, *argument, attempt.site(position));
      }
    }
    if (argument == attempt.node.end()) {
      return (position == count || rest_is_optional(attempt, position)) && next();
    }
    return match_argument(attempt, argument, position, next);
  }

  [[gnu::noinline]] bool match_argument(const Attempt& attempt, Node::Iterator argument, std::size_t position,
                                        Next next) {
    const Node& node = *argument;
    const auto rest = [&](std::size_t taken) {
      return match_arguments(attempt, node.end(), position + taken, next);
    };
    if (node.form == Form::attribute) {
      const Attribute* attribute = find_attribute(attempt.op.attributes(), node.name);
      const Site site{{}, attempt.op, 0, node.name};
      return attribute != nullptr ? match_attribute(node.child(), *attribute, site, [&] { return rest(0); })
                                  : miss(Miss::Kind::attribute, node, site);
    }
    if (node.form == Form::attrs_of) {
      return has_attributes_of(attempt, node) && rest(0);
    }
    if (node.form == Form::many || node.form == Form::each) {
      return match_list(attempt, node, position, rest);
    }
    if (position == attempt.op.operand_count()) {
      return miss(Miss::Kind::operand_count, attempt.node, {{}, attempt.op});
    }
    if (node.form == Form::results_of) {
      const Op producer = attempt.operand(position).op();
      return takes_all_results(attempt, position, producer)
                 ? match_value(node.child(), attempt.site(position),
                               [&] { return rest(producer.result_count()); })
                 : miss(Miss::Kind::operand, node, attempt.site(position));
    }
    return match_value(node, attempt.site(position), [&] { return rest(1); });
  }

  [[gnu::noinline]] bool rest_is_optional(const Attempt& attempt, std::size_t position) {
    const std::size_t count = attempt.op.operand_count();
    if (position + attempt.op.spec().operands.optional() < count) {
      return miss(Miss::Kind::operand_count, attempt.node, {{}, attempt.op});
    }
    for (; position < count; ++position) {
      if (!is_splat_of(attempt.op.operand(position), 0)) {
        return miss(Miss::Kind::optional_operand, attempt.node, attempt.site(position));
      }
    }
    return true;
  }

  static bool takes_all_results(const Attempt& attempt, std::size_t position, Op producer) {
    for (std::size_t i = 0; i < producer.result_count(); ++i) {
      if (position + i == attempt.op.operand_count() || attempt.operand(position + i) != producer.result(i)) {
        return false;
      }
    }
    return true;
  }

  /// The attributes that the pattern names are its own business.
  [[gnu::noinline]] bool has_attributes_of(const Attempt& attempt, const Node& node) {
    for (const NamedAttribute& wanted : slots_[node.child().slot].as<Op>().attributes()) {
      const Attribute* own = find_attribute(attempt.op.attributes(), wanted.name);
      if (own != nullptr && *own != wanted.value && attempt.node.find_attribute(wanted.name) == nullptr) {
        return miss(Miss::Kind::attribute, node, {{}, attempt.op, 0, wanted.name});
      }
    }
    return true;
  }

  /// The operands that a list may take.
  struct Run {
    std::size_t position;
    std::size_t shortest;
    std::size_t longest;
  };

  template <std::predicate<std::size_t> Rest>
  bool match_list(const Attempt& attempt, const Node& node, std::size_t position, const Rest& rest) {
    std::size_t singles = 0;
    bool last_list = true;
    for (auto later = node.end(); later != attempt.node.end(); ++later) {
      last_list = last_list && !(*later).is_list();
      singles += (*later).is_list() || (*later).is_about_attributes() ? 0U : 1U;
    }
    const std::size_t available = attempt.op.operand_count() - position;
    if (available < singles + (node.form == Form::each ? 1 : 0)) {
      return miss(Miss::Kind::operand_count, attempt.node, {{}, attempt.op});
    }
    // The last list takes all that is left, optional operands too.
    const Run run{position, last_list ? available - singles : 0, available - singles};
    if (node.form == Form::each) {
      return match_each(attempt, node, run, rest);
    }
    for (std::size_t length = run.shortest; length <= run.longest; ++length) {
      if (choose([&] {
            return (node.child().form == Form::any || bind(node.child(), attempt.run(position, length),
                                                           Miss::Kind::operand_count, {{}, attempt.op})) &&
                   rest(length);
          })) {
        return true;
      }
    }
    return false;
  }

  /// Only the first item's choices are come back to: it binds what all items share, and the stack must not
  /// grow with the list.
  template <std::predicate<std::size_t> Rest>
  [[gnu::noinline]] bool match_each(const Attempt& attempt, const Node& node, const Run& run,
                                    const Rest& rest) {
    const Table<std::uint16_t> own = slots_per_item(node, slots());
    return match_value(node.body(), attempt.site(run.position), [&] {
      Table<Datum> first;
      for (const std::uint16_t slot : own) {
        first.push_back(slots_[slot]);
      }
      const bool matched = choose([&] { return match_further_items(attempt, node, run, own, rest); });
      for (std::size_t i = 0; i < own.size() && !matched; ++i) {
        slots_[own[i]] = std::move(first[i]);
      }
      return matched;
    });
  }

  template <std::predicate<std::size_t> Rest>
  bool match_further_items(const Attempt& attempt, const Node& node, const Run& run,
                           const Table<std::uint16_t>& own, const Rest& rest) {
    Table<Table<Datum>> lists(node.binder_count());
    const auto bind_lists = [&] {
      bool bound = true;
      for (std::size_t k = 0; k < lists.size() && bound; ++k) {
        bound = bind(node.child((2 * k) + 1), as_list(lists[k]), Miss::Kind::operand_count, {{}, attempt.op});
      }
      return bound;
    };
    for (std::size_t length = 1;; ++length) {
      for (std::size_t k = 0; k < lists.size(); ++k) {
        lists[k].push_back(slots_[node.child(2 * k).slot]);
      }
      for (const std::uint16_t slot : own) {
        slots_[slot] = {};
      }
      if (length >= run.shortest && choose([&] { return bind_lists() && rest(length); })) {
        return true;
      }
      if (length == run.longest ||
          !match_value(node.body(), attempt.site(run.position + length), [] { return true; })) {
        return false;
      }
    }
  }

  bool match_attribute(const Node& node, const Attribute& attribute, const Site& site, Next next) {
    switch (node.form) {
      case Form::any: return next();
      case Form::variable: return bind(node, attribute, Miss::Kind::attribute, site) && next();
      case Form::as:
        return bind(node, attribute, Miss::Kind::attribute, site) &&
               match_attribute(node.child(), attribute, site, next);
      case Form::guarded:
      case Form::extract:
        return match_attribute(node.child(), attribute, site, [&] {
          return admits(node, attribute, Miss::Kind::attribute, site) && next();
        });
      case Form::either:
        return any_child(node, [&](const Node& alternative) {
          return match_attribute(alternative, attribute, site, next);
        });
      default: return equals(node, attribute) ? next() : miss(Miss::Kind::attribute, node, site);
    }
  }

  [[gnu::noinline]] bool equals(const Node& literal, const Datum& datum) {
    return Evaluator(literal, slots()).run() == datum;
  }

  bool equals(const Node& literal, const Attribute& attribute) {
    if (literal.literal.sort == Sort::real && attribute.sort() == Sort::real) {
      // Models store real attributes as f32.
      const double found = attribute.get<double>();
      return is_near(found, literal.literal.real, leeway(literal)) ||
             found == convert<float>(literal.literal.real);
    }
    const Text* text = literal.literal.sort == Sort::text ? attribute.get_if<Text>() : nullptr;
    return text != nullptr ? *text == literal.literal.text : equals(literal, Datum(attribute));
  }

  template <std::predicate<const Node&> Try>
  bool any_child(const Node& node, Try attempt) {
    for (const Node& child : node) {  // NOLINT(readability-use-anyofallof): not a standard iterator.
      if (choose([&] { return attempt(child); })) {
        return took(node, child);
      }
    }
    return false;
  }

  /// A further root uses a value that is already bound, so it lies a few users away from that.
  bool match_roots(Node::Iterator root, Node::Iterator end, Next next) {
    if (root == end) {
      return next();
    }
    const Node& node = *root;
    for (const Op candidate : candidates(node)) {
      roots_.push_back(candidate);
      const auto rest = [&] { return match_roots(node.end(), end, next); };
      const bool matched = choose([&] { return match_root(node, candidate, rest); });
      roots_.pop_back();
      if (matched) {
        return true;
      }
    }
    return miss(Miss::Kind::root, node, {});
  }

  /// Oldest first, and each once.
  [[nodiscard]] Table<Op> candidates(const Node& root) const {
    Table<std::uint64_t> nearby;  // Ages, and then ids.
    for (const Id id : ops_near_captures(root)) {
      nearby.push_back((std::uint64_t{roots_.front().storage()->age_of(id)} << 32U) | id);
    }
    if (!nearby.empty()) {
      // Not `std::sort`, which is slow to compile.
      std::qsort(nearby.begin(), nearby.size(), sizeof(std::uint64_t),
                 [](const void* left, const void* right) {
                   const auto a = *static_cast<const std::uint64_t*>(left);
                   const auto b = *static_cast<const std::uint64_t*>(right);
                   return a < b ? -1 : static_cast<int>(a > b);
                 });
    }
    Table<Op> found;
    for (const std::uint64_t each : nearby) {
      const Op op(roots_.front().storage(), static_cast<Id>(each));
      if ((found.empty() || found.back() != op) && op.parent() == roots_.front().parent() &&
          roots_.find(op) == roots_.size()) {
        found.push_back(op);
      }
    }
    return found;
  }

  [[nodiscard]] Table<Id> ops_near_captures(const Node& root) const {
    Table<Id> nearby;
    Table<Value> reached;
    for (const Node& node : root.subtree()) {
      if (node.names_variable() && slots_[node.slot].value()) {
        reached.push_back(slots_[node.slot].value());
        nearby.push_back(reached.back().op().id());
      }
    }
    std::size_t next = 0;
    for (std::size_t steps = root.height(); steps > 0; --steps) {
      for (const std::size_t end = reached.size(); next < end; ++next) {
        for (Use use = reached[next].first_use(); use; use = use.next()) {
          nearby.push_back(use.user().id());
          for (std::size_t i = 0; i < use.user().result_count(); ++i) {
            reached.push_back(use.user().result(i));
          }
        }
      }
    }
    return nearby;
  }

  MissListener* listener_;
  Table<Datum> slots_;
  Table<std::uint16_t> bound_;  // The slots that are filled, oldest first.
  Table<Op> roots_;
  bool is_root_swapped_ = false;
};

}  // namespace graft::detail
