// Values, uses, ops and regions: small handles into a graph's arena.
//
// A handle is valid while its graph lives, even if the graph is moved. Like a pointer, a const handle
// can still change what it refers to.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/storage.hpp"

namespace graft {

class Op;
class Region;
class Use;

namespace detail {

/// What the handles share. `Self` keeps handles of different kinds from being compared.
template <class Self>
class Handle {
 public:
  Handle() = default;
  Handle(Storage* storage, Id id) : storage_(storage), id_(id) {}

  /// Dense, never reused, and the same in a clone of the graph, so it can index a side table.
  [[nodiscard]] Id id() const { return static_cast<Id>(id_); }
  [[nodiscard]] Storage* storage() const { return storage_; }
  explicit operator bool() const { return id_ != no_id; }
  friend bool operator==(const Handle&, const Handle&) = default;

 protected:
  Storage* storage_ = nullptr;

 private:
  // A handle is passed as two words, and to load a word that was just stored in halves stalls the processor.
  std::uint64_t id_ = no_id;
};

inline const Shape& static_shape(const Type& type) {
  if (!type.is_static()) {
    decline("the shape of ", type, " is not static");
  }
  return type.shape();
}

template <std::constructible_from<Storage*, Id> H>
[[gnu::noinline]] std::vector<H> handles(Storage* storage, const Table<Id>& ids) {
  std::vector<H> out(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    out[i] = H(storage, ids[i]);
  }
  return out;
}

}  // namespace detail

/// The result of an op, or the argument of a region.
class Value : public detail::Handle<Value> {
 public:
  using Handle::Handle;

  /// Its type, and parts of that. `rank` declines if it is unranked.
  [[nodiscard]] const Type& type() const { return storage_->types[record().type]; }
  [[nodiscard]] DType dtype() const { return type().dtype(); }
  [[nodiscard]] std::int64_t rank() const { return type().rank(); }

  /// Declines unless every size is known, so that no rule computes with a dynamic one by mistake.
  [[nodiscard]] const Shape& shape() const { return detail::static_shape(type()); }
  [[nodiscard]] std::int64_t dim(std::int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }
  [[nodiscard]] std::int64_t size() const { return element_count(shape()); }

  /// The op that defines it: a `builtin::argument` for an argument.
  [[nodiscard]] Op op() const;
  /// Which result of its op it is.
  [[nodiscard]] std::size_t index() const { return id() - storage_->ops[record().op].first_result; }
  /// Its elements if it is a constant, else null.
  [[nodiscard]] const Tensor* constant() const;

  /// The head of the list of uses; false if there are none.
  [[nodiscard]] Use first_use() const;
  /// Being a result of the region counts as a use.
  [[nodiscard]] bool is_used() const { return record().first_use != detail::no_id; }
  [[nodiscard]] bool has_one_use() const {
    return is_used() && storage_->uses[record().first_use].next == detail::no_id;
  }

  /// Points every use at `other`, which must not depend on this value.
  void replace_uses(Value other) const;
  /// Nothing is checked, and users are not inferred again.
  void set_type(const Type& type) const { record().type = storage_->intern(type); }

 private:
  [[nodiscard]] detail::ValueRecord& record() const { return storage_->values[id()]; }
};

/// Operands, results or arguments, in order.
using Values = std::vector<Value>;

namespace detail {
template <>
inline constexpr Sort sort_of<Value> = Sort::value;
template <>
inline constexpr Sort sort_of<Values> = Sort::values;

inline void require_operand(Value value, const Storage* graph) {
  require(value && value.storage() == graph && graph->ops[graph->values[value.id()].op].region != no_id,
          "an operand is erased, or not a value of this graph");
}
}  // namespace detail

/// One operand of one op.
class Use : public detail::Handle<Use> {
 public:
  using Handle::Handle;

  /// A `builtin::yield` if the value is a result of its region.
  [[nodiscard]] Op user() const;
  /// The operand itself.
  [[nodiscard]] Value value() const { return {storage_, storage_->uses[id()].value}; }
  /// The next use of the same value; false after the last.
  [[nodiscard]] Use next() const { return {storage_, storage_->uses[id()].next}; }

  /// Makes the user take another value here.
  void set(Value value) const {
    detail::require_operand(value, storage_);
    storage_->unlink(id());
    storage_->link(id(), value.id());
    storage_->regions[storage_->ops[storage_->values[value.id()].op].region].ordered = false;
  }
};

/// One operation. A default one is false.
class Op : public detail::Handle<Op> {
 public:
  using Handle::Handle;

  /// Its kind, and that kind's full name. `op.is(tf::Relu)` tests for one.
  [[nodiscard]] const OpSpec& spec() const { return *storage_->kinds[record().kind]; }
  [[nodiscard]] std::string_view name() const { return spec().name; }
  [[nodiscard]] bool is(const OpSpec& other) const { return spec().id == other.id; }
  /// An erased op keeps its id, but has no attributes or regions, and uses nothing.
  [[nodiscard]] bool is_erased() const { return record().region == detail::no_id; }

  /// Its operands. No index is checked.
  [[nodiscard]] std::size_t operand_count() const {
    return storage_->operand_end(id()) - record().first_operand;
  }
  [[nodiscard]] Use use(std::size_t index) const {
    return {storage_, record().first_operand + static_cast<detail::Id>(index)};
  }
  [[nodiscard]] Value operand(std::size_t index) const { return use(index).value(); }
  [[nodiscard]] Values operands() const { return collect(operand_count(), &Op::operand); }

  /// Its results. No index is checked.
  [[nodiscard]] std::size_t result_count() const {
    return storage_->result_end(id()) - record().first_result;
  }
  [[nodiscard]] Value result(std::size_t index = 0) const {
    return {storage_, record().first_result + static_cast<detail::Id>(index)};
  }
  [[nodiscard]] Values results() const { return collect(result_count(), &Op::result); }

  /// A declared op has all its attributes, defaults included, in the order of declaration.
  [[nodiscard]] const Attributes& attributes() const { return extra().attributes; }
  /// The attribute of that name, which must be a `T`.
  template <AttributeType T>
  [[nodiscard]] const T& attr(std::string_view name) const {
    return detail::get_attribute(attributes(), name).get<T>();
  }

  /// The regions that it holds, such as a loop's condition and body.
  [[nodiscard]] std::size_t region_count() const { return record().extra == 0 ? 0 : extra().regions.size(); }
  [[nodiscard]] Region region(std::size_t index) const;
  [[nodiscard]] std::vector<Region> regions() const;
  /// The region that holds this op.
  [[nodiscard]] Region parent() const;

  /// Where in the source model it comes from.
  [[nodiscard]] Location location() const { return storage_->locations[record().location]; }
  /// The rule that made it; empty for an op of the source.
  [[nodiscard]] std::string_view made_by() const { return storage_->rules[record().rule]; }

  /// For messages: "node 'conv1' (tf.Conv2D)", or "model.mlir:3:8 (tf.Conv2D)".
  [[nodiscard, gnu::cold]] std::string place() const {
    const Location at = location();
    std::string out = at.line == 0 ? "" : str(storage_->file, ':', at.line, ':', at.column);
    if (!at.node.empty()) {
      out += str(out.empty() ? "" : ": ", "node ", detail::quote(at.node));
    }
    const std::string kind = detail::escaped(at.op.empty() ? name() : at.op);
    return out.empty() ? kind : str(out, " (", kind, ')');
  }

  /// Whether nothing would change if it were erased.
  [[nodiscard]] bool is_dead() const {
    for (detail::Id value = record().first_result, end = storage_->result_end(id()); value != end; ++value) {
      if (Value(storage_, value).is_used()) {
        return false;
      }
    }
    return is_pure();
  }

  /// Whether it, and every op nested in it, only computes its results.
  [[nodiscard]] bool is_pure() const;

  /// Removes it from the graph and releases its attributes. Its results must be unused.
  void erase() const { storage_->erase(id()); }

 private:
  [[nodiscard]] const detail::OpRecord& record() const { return storage_->ops[id()]; }
  [[nodiscard]] const detail::ExtraRecord& extra() const { return storage_->extras[record().extra]; }

  [[nodiscard, gnu::noinline]] Values collect(std::size_t count, Value (Op::*get)(std::size_t) const) const {
    Values out(count);
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = (this->*get)(i);
    }
    return out;
  }
};

/// Arguments, ops and results: the body of a function, a branch or a loop.
///
/// Ops have no position, only dependencies. A rewrite therefore never has to find a place that
/// dominates its users, and `ops` works out an order when one is needed.
class Region : public detail::Handle<Region> {
 public:
  using Handle::Handle;

  /// The function's name; empty for a nested region.
  [[nodiscard]] const std::string& name() const { return record().name; }
  /// Whether a function other than the entry is wanted even if nothing calls it.
  [[nodiscard]] bool is_public() const { return record().is_public; }
  void set_public(bool value) const { storage_->regions[id()].is_public = value; }
  /// The op that holds it; false for a function.
  [[nodiscard]] Op owner() const {
    return {storage_, record().holders.empty() ? detail::no_id : record().holders.back()};
  }

  /// An argument's name is `op().location().node`.
  [[nodiscard]] Values arguments() const { return detail::handles<Value>(storage_, record().arguments); }

  /// The `builtin::yield` whose operands are the results; false until they are set.
  [[nodiscard]] Op yield() const { return {storage_, record().yield}; }
  /// Empty until they are set.
  [[nodiscard]] Values results() const { return yield() ? yield().operands() : Values{}; }
  /// One for each result, possibly empty.
  [[nodiscard]] const std::vector<std::string>& result_names() const { return record().result_names; }

  /// The ops, each after those it depends on and otherwise oldest first. One that may have effects is as old
  /// as the op that it replaced. Linear in their number.
  [[nodiscard]] std::vector<Op> ops() const;

  /// The values of enclosing regions that it uses, once for each use.
  [[nodiscard]] Values captures() const;

 private:
  [[nodiscard]] const detail::RegionRecord& record() const { return storage_->regions[id()]; }
};

inline Op Value::op() const { return {storage_, record().op}; }
inline Use Value::first_use() const { return {storage_, record().first_use}; }
inline Op Use::user() const { return {storage_, storage_->uses[id()].op}; }
inline Region Op::region(std::size_t index) const { return {storage_, extra().regions[index]}; }
inline Region Op::parent() const { return {storage_, record().region}; }

[[gnu::noinline]] inline const Tensor* Value::constant() const {
  return storage_->ops[record().op].kind == detail::Storage::constant_kind
             ? op().attributes().front().value.get_if<Tensor>()
             : nullptr;
}

inline void Value::replace_uses(Value other) const {
  if (other != *this && is_used()) {
    detail::require_operand(other, storage_);
    storage_->move_uses(id(), other.id(), [](detail::Id /*user*/) {});
  }
}

inline std::vector<Region> Op::regions() const { return detail::handles<Region>(storage_, extra().regions); }

[[gnu::noinline]] inline bool Op::is_pure() const {
  if (spec().has(Trait::effectful)) {
    return false;
  }
  for (std::size_t i = 0; i < spec().regions; ++i) {
    for (const detail::Id id : storage_->regions[region(i).id()].ops) {
      if (const Op inner(storage_, id); !inner.is_erased() && !inner.is_pure()) {
        return false;
      }
    }
  }
  return true;
}

namespace detail {

[[gnu::cold, gnu::noinline]] inline Table<Value> captures_of(Op op) {
  Table<Value> out;
  for (std::size_t i = 0; i < op.region_count(); ++i) {
    for (const Value captured : op.region(i).captures()) {
      out.push_back(captured);
    }
  }
  return out;
}

/// Calls `visit` with an op's operands and with the outer values that its regions use.
template <std::invocable<Value> Visit>
inline void for_each_dependency(Op op, Visit&& visit) {
  for (std::size_t i = 0, count = op.operand_count(); i < count; ++i) {
    visit(op.operand(i));
  }
  if (op.region_count() != 0) [[unlikely]] {
    for (const Value captured : captures_of(op)) {
      visit(captured);
    }
  }
}

}  // namespace detail

[[gnu::noinline]] inline Values Region::captures() const {
  Values out;
  const auto note = [&](Op op) {
    if (op && !op.is_erased()) {
      detail::for_each_dependency(op, [&](Value value) {
        if (value.op().parent() != *this) {
          out.push_back(value);
        }
      });
    }
  };
  for (const detail::Id id : record().ops) {
    note(Op(storage_, id));
  }
  note(yield());
  return out;
}

namespace detail {

/// Orders a region's ops by a depth-first search, on its own stack.
class OpSorter {
 public:
  explicit OpSorter(Region region) : region_(region), storage_(region.storage()) {}

  Table<Id> run() {
    const Table<Id>& ops = storage_->regions[region_.id()].ops;
    // A table by id would make each of many small regions as costly as the whole graph.
    first_ = ops.empty() ? 0 : ops.front();
    if (!ops.empty() && ops.back() - first_ < 64 * ops.size()) {
      seen_.grow_to(ops.back() - first_ + 1);
    }
    for (const Id start : ops) {
      stack_.push_back({start, false});
      while (!stack_.empty()) {
        step();
      }
    }
    return std::move(out_);
  }

 private:
  struct Step {
    Id op;
    bool ready;  // Whether the op's dependencies are done.
  };

  void step() {
    const auto [id, ready] = stack_.back();
    stack_.pop_back();
    if (ready) {
      out_.push_back(id);
    } else if (Op(storage_, id).is_erased()) {
      push_heirs(id);
    } else if (mark(id)) {
      stack_.push_back({id, true});
      const std::size_t first = stack_.size();
      for_each_dependency(Op(storage_, id), [&](Value value) {
        if (const Op producer = value.op();
            producer.parent() == region_ && !is_seen(producer.id()) && !producer.is(builtin::argument)) {
          stack_.push_back({producer.id(), false});
        }
      });
      std::reverse(stack_.begin() + first, stack_.end());
    }
  }

  void push_heirs(Id erased) {
    const Table<Succession>& successions = storage_->successions;
    if (erased < successions.size() && successions[erased].last_heir != no_id && mark(erased)) {
      for (Id heir = successions[erased].last_heir; heir != no_id; heir = successions[heir].elder) {
        stack_.push_back({heir, false});
      }
    }
  }

  /// It may overlook one. An argument lies outside the table.
  [[nodiscard]] bool is_seen(Id id) const { return id - first_ < seen_.size() && seen_[id - first_]; }

  /// Returns whether the op is new.
  bool mark(Id id) {
    if (!seen_.empty()) {
      return !std::exchange(seen_[id - first_], true);
    }
    const bool is_new = scattered_.find(id, [id](Id other) { return other == id; }) == no_id;
    if (is_new) {
      scattered_.add(id, id);
    }
    return is_new;
  }

  Region region_;
  Storage* storage_;
  Id first_ = 0;
  Table<bool> seen_;  // From `first_` on, if the region's ids lie close together.
  HashIndex scattered_;
  Table<Step> stack_;
  Table<Id> out_;
};

/// `Region::ops` as ids, which take a quarter of the memory.
[[gnu::noinline]] inline Table<Id> ordered_ids(Region region) {
  const RegionRecord& record = region.storage()->regions[region.id()];
  if (!record.ordered) {
    return OpSorter(region).run();
  }
  Table<Id> out;
  for (const Id id : record.ops) {
    if (!Op(region.storage(), id).is_erased()) {
      out.push_back(id);
    }
  }
  return out;
}

}  // namespace detail

inline std::vector<Op> Region::ops() const {
  return detail::handles<Op>(storage_, detail::ordered_ids(*this));
}

}  // namespace graft
