// Evaluates guards and right sides, building ops as it goes.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "graft/pattern/function.hpp"

namespace graft::detail {

/// Hears which way a rule went at an `either`, a `maybe` or an `if_else`. Only `check` does.
class BranchListener {
 public:
  BranchListener() = default;
  BranchListener(const BranchListener&) = delete;
  BranchListener& operator=(const BranchListener&) = delete;
  virtual ~BranchListener() = default;
  /// `branch` is a child of `fork`, or the `maybe` itself if its op is absent.
  virtual void took(const Node& /*fork*/, const Node& /*branch*/, std::span<Datum> /*slots*/) {}
};

/// What building a right side needs. It is kept from one rewrite to the next, for its memory.
struct Workbench {
  Builder* builder = nullptr;
  BranchListener* listener = nullptr;
  PinnedTable<OpCall> calls;  // One for each level of nesting.
};

/// A list of values or of integers.
[[gnu::noinline]] inline Datum as_list(const Table<Datum>& items) {
  if (items.empty() || items.front().value()) {
    Values values(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      values[i] = items[i].as<Value>();
    }
    return values;
  }
  Ints integers;
  for (const Datum& item : items) {
    integers.push_back(item.as<std::int64_t>());
  }
  return integers;
}

/// For `each` on the left: the slots that every item fills anew.
[[gnu::noinline]] inline Table<std::uint16_t> slots_per_item(const Node& each, std::span<const Datum> slots) {
  Table<std::uint16_t> own;
  for (const Node& node : each.body().subtree()) {
    if (each.is_per_item(node) && slots[node.slot].empty() && own.find(node.slot) == own.size()) {
      own.push_back(node.slot);
    }
  }
  return own;
}

class Evaluator {
 public:
  /// Guards have no workbench. `slots` are the matcher's, and are as they were when this is destroyed.
  Evaluator(const Node& term, std::span<Datum> slots, Workbench* workbench = nullptr)
      : term_(term),
        slots_(slots),
        workbench_(workbench),
        builder_(workbench != nullptr ? workbench->builder : nullptr) {}
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() {
    if (wrote_slots_) {
      forget(term_);
    }
  }

  Datum run() { return evaluate(term_); }

  bool holds(const Node& guard) {
    switch (guard.form) {
      case Form::all_of: return holds(guard.child()) && holds(guard.child(1));
      case Form::any_of: return holds(guard.child()) || holds(guard.child(1));
      default: return (guard.form == Form::call ? call(guard) : evaluate(guard)).as<bool>();
    }
  }

  /// Appends one datum for each result that the right side gives.
  void run_for_results(Table<Datum>& out) { splice(term_, out); }

 private:
  Datum evaluate(const Node& node) { return node.form == Form::variable ? slots_[node.slot] : compute(node); }

  [[gnu::noinline]] Datum compute(const Node& node) {
    switch (node.form) {
      case Form::literal:
      case Form::splat: return literal(node);
      case Form::ints: return ints(node);
      case Form::matrix: return matrix(node);
      case Form::op:
      case Form::like:
      case Form::let: return shared(node);
      case Form::pick: return pick(node);
      case Form::results_of: return evaluate(node.child()).as<Values>();
      case Form::call: return call(node);
      case Form::lambda: return node.function(builder_, slots_.data());
      case Form::all_of:
      case Form::any_of: return holds(node);
      case Form::if_else: return evaluate(branch_of(node));
      case Form::each:
      case Form::results: return list(node);
      case Form::fold:
      case Form::scan: return fold(node);
      case Form::chain: return chain(node);
      default: fail('\'', node.name, "' has no value here");
    }
  }

  const Node& branch_of(const Node& fork) {
    const Node& branch = fork.child(holds(fork.child()) ? 1 : 2);
    if (workbench_ != nullptr && workbench_->listener != nullptr) [[unlikely]] {
      workbench_->listener->took(fork, branch, slots_);
    }
    return branch;
  }

  static Datum literal(const Node& node) {
    return node.literal.sort == Sort::integer ? Datum(node.literal.integer) : Datum(node.literal.attribute());
  }

  /// Most functions take one argument or two, and need not pay for more.
  Datum call(const Node& node) {
    if (node.size == 2 && node.child().form == Form::variable) {
      return node.function(builder_, &slots_[node.child().slot]);
    }
    if (node.parameters.size() == 2) {
      const std::array arguments{evaluate(node.child()), evaluate(node.child(1))};
      return node.function(builder_, arguments.data());
    }
    return call_any(node);
  }

  [[gnu::noinline]] Datum call_any(const Node& node) {
    std::array<Datum, most_arguments> arguments;
    std::size_t count = 0;
    for (const Node& child : node) {
      arguments[count++] = evaluate(child);
    }
    return node.function(builder_, arguments.data());
  }

  Datum ints(const Node& node) {
    Ints out;
    for (const Node& child : node) {
      const Datum item = evaluate(child);
      if (item.sort() == Sort::integer) {
        out.push_back(item.as<std::int64_t>());
        continue;
      }
      for (const std::int64_t inner : item.as<Ints>()) {
        step();
        out.push_back(inner);
      }
    }
    return out;
  }

  [[gnu::noinline]] Datum matrix(const Node& node) {
    Ints elements;
    Shape shape{0, 0};
    for (const Node& child : node) {
      const auto row = evaluate(child).as<Ints>();
      require(shape[0] == 0 || shape[1] == std::ssize(row), "the rows of a matrix differ in length");
      shape = {shape[0] + 1, std::ssize(row)};
      elements.insert(elements.end(), row.begin(), row.end());
    }
    return ints_as_tensor(elements).reshaped(shape);
  }

  /// An op that the rule names twice is built once.
  Datum shared(const Node& node) {
    if (node.slot != Node::no_slot && !slots_[node.slot].empty()) {
      return slots_[node.slot];
    }
    Datum made = node.form == Form::let ? evaluate(enter_let(node)) : Datum(build(node));
    if (node.slot != Node::no_slot) {
      wrote_slots_ = true;
      slots_[node.slot] = made;
    }
    return made;
  }

  /// Gives the body.
  const Node& enter_let(const Node& node) {
    wrote_slots_ = true;
    slots_[node.child().slot] = evaluate(node.child(1));
    return node.child(2);
  }

  Op build(const Node& node) {
    Node::Iterator argument = node.begin();
    const Op model = node.form == Form::like ? evaluate(*argument).as<Op>() : Op();
    OpCall& op = start(model ? model.spec() : *node.op);
    if (model) {
      op.copy_attributes(model);
      ++argument;
    }
    for (; argument != node.end(); ++argument) {
      const Node& child = *argument;
      if (child.form == Form::attribute) {
        op.set_attribute(child.name, evaluate(child.child()));
      } else if (child.form == Form::attrs_of) {
        op.copy_attributes(evaluate(child.child()).as<Op>());
      } else {
        op.add_operand(evaluate(child));
      }
    }
    return finish(op);
  }

  OpCall& start(const OpSpec& spec) {
    require(workbench_ != nullptr, "a guard cannot build an op");
    PinnedTable<OpCall>& calls = workbench_->calls;
    OpCall& op = depth_ < calls.size() ? calls[depth_] : calls.emplace_back();
    ++depth_;
    op.start(spec);
    return op;
  }

  Op finish(OpCall& op) {
    --depth_;
    return op.finish(*builder_, slots_[0].value());
  }

  Datum pick(const Node& node) {
    const auto all = evaluate(node.child()).as<Values>();
    return all[normalize_axis(node.literal.integer, std::ssize(all))];
  }

  /// Appends what `node` gives, item by item if that is a list of values.
  [[gnu::noinline]] void splice(const Node& node, Table<Datum>& out) {
    if (node.form == Form::results) {
      for (const Node& child : node) {
        splice(child, out);
      }
    } else if (node.form == Form::each) {
      splice_each(node, out);
    } else if (node.form == Form::let && node.slot == Node::no_slot) {
      splice(enter_let(node), out);
    } else if (Datum datum = evaluate(node); datum.values() != nullptr) {
      for (const Value item : *datum.values()) {
        step();
        out.push_back(item);
      }
    } else {
      out.push_back(std::move(datum));
    }
  }

  void splice_each(const Node& node, Table<Datum>& out) {
    Table<Datum> lists;
    for (std::size_t k = 0; k < node.binder_count(); ++k) {
      lists.push_back(evaluate(node.child((2 * k) + 1)));
      if (lists.back().length() != lists.front().length()) {
        decline("the lists of an `each` have ", lists.front().length(), " and ", lists.back().length(),
                " items");
      }
    }
    const Node& body = node.body();
    for (std::size_t i = 0, count = lists.front().length(); i < count; ++i) {
      start_step(body);
      for (std::size_t k = 0; k < lists.size(); ++k) {
        slots_[node.child(2 * k).slot] = lists[k].item(i);
      }
      splice(body, out);
    }
  }

  Datum list(const Node& node) {
    Table<Datum> items;
    splice(node, items);
    return items.empty() && node.form == Form::each && gives_integers(node) ? Ints{} : as_list(items);
  }

  /// Without items, only its body can tell that an `each` is one operand, and not none.
  bool gives_integers(const Node& each) {
    const Node& body = each.body();
    if (body.form == Form::variable && body.slot == each.child().slot) {
      return evaluate(each.child(1)).sort() != Sort::values;
    }
    return body.sort == Sort::integer || body.is_arithmetic();
  }

  Datum fold(const Node& node) {
    Datum total = evaluate(node.child(1));
    const Datum items = evaluate(node.child(3));
    Values totals;
    for (std::size_t i = 0, count = items.length(); i < count; ++i) {
      start_step(node.child(4));
      slots_[node.child(2).slot] = items.item(i);
      slots_[node.child(0).slot] = total;
      total = evaluate(node.child(4));
      for (std::size_t k = 0; node.form == Form::scan && k < total.length(); ++k) {
        step();
        totals.push_back(total.item(k).as<Value>());
      }
    }
    return node.form == Form::scan ? Datum(std::move(totals)) : total;
  }

  /// Loops multiply when they are nested, and a list can be doubled again and again.
  void step() {
    if (++steps_ > limits::rule_steps) [[unlikely]] {
      fail_past_limit("the rule's loops and lists go", limits::rule_steps, "rule_steps");
    }
  }

  void start_step(const Node& body) {
    step();
    wrote_slots_ = true;
    forget(body);
  }

  Datum chain(const Node& node) {
    const auto items = evaluate(node.child()).as<Values>();
    if (items.empty()) {
      decline("there is nothing to fold");
    }
    Value total = items.front();
    for (std::size_t i = 1; i < items.size(); ++i) {
      OpCall& op = start(*node.op);
      op.add_operand(total);
      op.add_operand(items[i]);
      total = finish(op).result();
    }
    return total;
  }

  /// Clears the slots of the ops and loop variables under `term`.
  [[gnu::noinline]] void forget(const Node& term) {
    for (const Node& node : term.subtree()) {
      if (node.slot != Node::no_slot && node.form != Form::variable) {
        slots_[node.slot] = {};
      }
      for (std::size_t k = 0, count = node.binder_count(); k < count; ++k) {
        slots_[node.child(2 * k).slot] = {};
      }
    }
  }

  const Node& term_;
  std::span<Datum> slots_;
  Workbench* workbench_;
  Builder* builder_;
  std::size_t depth_ = 0;
  std::int64_t steps_ = 0;
  bool wrote_slots_ = false;
};

/// The first of these guards that does not hold, or null. One that cannot be decided does not hold.
[[gnu::noinline]] inline const Node* failing_guard(Node::Iterator guard, Node::Iterator end,
                                                   std::span<Datum> slots) {
  try {
    while (guard != end && Evaluator(*guard, slots).holds(*guard)) {
      ++guard;
    }
    return guard != end ? guard.at : nullptr;
  } catch (const Error&) {
    return guard.at;
  }
}

}  // namespace graft::detail
