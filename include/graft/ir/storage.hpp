// The arena behind a graph: flat tables joined by 32-bit indices.
//
// Tables only grow, so an op's operands and results end where the next op's begin, an index stays valid
// for the life of the graph, and a copy of the tables is a copy of the graph.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/budget.hpp"
#include "graft/ir/containers.hpp"
#include "graft/ir/op_spec.hpp"

namespace graft {

/// Where an op came from. Rewrites hand it on, so a lowered op still names its source node.
struct Location {
  std::string_view node;     ///< Its name in the model.
  std::string_view op;       ///< What it was there, such as "tf.Relu".
  std::uint32_t line = 0;    ///< In a text file, from 1.
  std::uint32_t column = 0;  ///< From 1.
};

namespace detail {

struct LocationRecord : Location {
  bool has_custom_gradient = false;  // Whether the model names a gradient function of its own for the node.
};

struct OpRecord {
  std::uint16_t kind;
  std::uint16_t rule;
  Id region;  // `no_id` once erased.
  Id location;
  Id extra;  // 0 if the op has neither attributes nor regions.
  Id first_operand;
  Id first_result;
};

/// Where a new op goes, and what it comes from.
struct Origin {
  Id region;
  Id location = 0;
  std::uint16_t rule = 0;
  Id seat = no_id;  // An op of the region whose turn among the effects the new op takes, once that is erased.
};

/// The ops that take an op's turn among the effects, as a list from the newest back.
struct Succession {
  Id last_heir = no_id;
  Id elder = no_id;  // In the list that this op is on.
  Id age = no_id;    // The id of the op that it stands in for, after `hand_over`.
};

struct ValueRecord {
  Id type;
  Id op;
  Id first_use;
};

/// An operand, and a link in its value's list of uses.
struct UseRecord {
  Id value;
  Id op;
  Id previous;
  Id next;
};

struct ExtraRecord {
  Attributes attributes;
  Table<Id> regions;
  bool is_shared = false;  // By all ops with these attributes, for the life of the graph.
};

struct RegionRecord {
  std::string name;
  Table<Id> ops;  // In order of creation. Some may be erased.
  Table<Id> arguments;
  std::vector<std::string> result_names;
  Id yield = no_id;
  Table<Id> zeros;  // For each element type, one more than the value of `Builder::zero`, if it was made.
  // A rewrite may hand a region on to a new op. Both hold it until one is erased; the last is the owner.
  Table<Id> holders;
  bool is_public = false;  // Whether a file says that a function serves more than its callers.
  bool ordered = true;     // Whether `ops` still has every producer before its users.
};

/// Keeps strings at fixed addresses. A copy shares what is already saved and appends elsewhere.
class StringPool {
 public:
  StringPool() = default;
  StringPool(const StringPool& other) : chunks_(other.chunks_) {}
  StringPool& operator=(const StringPool&) = delete;

  [[gnu::noinline]] std::string_view save(std::string_view text) {
    if (text.empty()) {
      return {};
    }
    if (text.size() > room_) {
      const std::size_t size =
          std::max(text.size(), std::size_t{256} << std::min<std::size_t>(chunks_.size(), 8));
      Table<char> chunk(size);
      free_ = chunk.begin();
      room_ = 0;
      chunks_.push_back(Shared::of(std::move(chunk)));
      room_ = size;
    }
    const std::string_view saved(free_, text.copy(free_, text.size()));
    free_ += text.size();
    room_ -= text.size();
    return saved;
  }

 private:
  Table<Shared> chunks_;
  char* free_ = nullptr;
  std::size_t room_ = 0;
};

struct Storage {
  Table<OpRecord> ops;
  Table<ValueRecord> values;
  Table<UseRecord> uses;
  // Pinned, because handles give out references into these.
  PinnedTable<ExtraRecord> extras;
  PinnedTable<RegionRecord> regions;
  PinnedTable<Type> types;
  Table<Succession> successions;      // By op. It ends at the last that has or is an heir.
  Table<std::uint64_t> custom_kinds;  // The ids of a host's ops that are written as `tosa.custom`.
  Table<Id> free_extras;
  Table<Id> functions;
  Table<LocationRecord> locations{1};
  Table<const OpSpec*> kinds;
  Table<Shared> kept_kinds;
  Table<Attributes> defaults;  // Of each kind.
  Table<std::string_view> rules{1};
  Table<Shared> opaque_specs;  // Each an `OpSpec`.
  HashIndex type_index;
  HashIndex kind_index;
  HashIndex extra_index;
  HashIndex opaque_index;
  StringPool strings;
  Attributes arranged;  // Those of the op being built. Kept for its capacity.
  std::string file;
  Budget budget;

  /// Every graph knows the built-in kinds by the same numbers.
  static constexpr std::uint16_t constant_kind = 0;
  static constexpr std::uint16_t argument_kind = 1;
  static constexpr std::uint16_t yield_kind = 2;

  [[gnu::cold]] Storage() {
    extras.emplace_back();
    add_kind(builtin::constant);
    add_kind(builtin::argument);
    add_kind(builtin::yield);
  }

  template <class Record>
  static Id next_id(const Table<Record>& table) {
    if (table.size() >= no_id) [[unlikely]] {
      fail_past(no_id, " ops, values or operands");
    }
    return static_cast<Id>(table.size());
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void fail_past(std::size_t limit, const char* what) {
    fail(Error::Kind::limit, "the graph is past the limit of ", limit, what);
  }

  [[nodiscard]] Id operand_end(Id op) const {
    return op + 1 < ops.size() ? ops[op + 1].first_operand : static_cast<Id>(uses.size());
  }
  [[nodiscard]] Id result_end(Id op) const {
    return op + 1 < ops.size() ? ops[op + 1].first_result : static_cast<Id>(values.size());
  }

  [[gnu::noinline]] Id intern(const Type& type) {
    const std::size_t hash = type.hash();
    Id id = type_index.find(hash, [&](Id other) { return types[other] == type; });
    if (id == no_id) {
      id = static_cast<Id>(types.size());
      types.emplace_back(type);
      type_index.add(hash, id);
    }
    return id;
  }

  [[nodiscard]] Id find_kind(const OpSpec& spec) const {
    return kind_index.find(spec.id, [&](Id other) { return kinds[other]->id == spec.id; });
  }

  std::uint16_t intern(const OpSpec& spec) {
    const Id id = find_kind(spec);
    return id != no_id ? static_cast<std::uint16_t>(id) : add_kind(spec);
  }

  [[gnu::cold, gnu::noinline]] std::uint16_t add_kind(const OpSpec& spec) {
    if (kinds.size() > UINT16_MAX) {
      fail_past(UINT16_MAX, " kinds of op");
    }
    Attributes fallbacks;
    for (const AttributeSpec& declared : spec.attributes()) {
      fallbacks.push_back({declared.name, declared.fallback.attribute()});
    }
    defaults.push_back(std::move(fallbacks));
    kinds.push_back(&spec);
    keep_alive(spec, kept_kinds);
    kind_index.add(spec.id, kinds.size() - 1);
    return static_cast<std::uint16_t>(kinds.size() - 1);
  }

  /// A record with these attributes, which it may take. Most ops have one of a few lists, and share it.
  /// A tensor is not shared, so that it goes with its op.
  [[gnu::noinline]] Id store(Attributes& attributes, bool may_share) {
    std::uint64_t hash = 0;
    for (const NamedAttribute& attribute : attributes) {
      hash = mix(hash + attribute.name.size(), attribute.value.hash());
      may_share = may_share && attribute.value.sort() != Sort::tensor;
    }
    Id id = may_share
                ? extra_index.find(hash, [&](Id other) { return extras[other].attributes == attributes; })
                : no_id;
    if (id == no_id) {
      id = add_extra();
      extras[id].attributes = std::move(attributes);
      extras[id].is_shared = may_share;
      if (may_share) {
        extra_index.add(hash, id);
      }
    }
    attributes.clear();
    return id;
  }

  /// An empty record.
  Id add_extra() {
    if (free_extras.empty()) {
      extras.emplace_back();
      return static_cast<Id>(extras.size() - 1);
    }
    const Id id = free_extras.back();
    free_extras.pop_back();
    return id;
  }

  /// The number by which this graph knows a rule's name.
  [[gnu::noinline]] std::uint16_t rule_number(std::string_view name) {
    const std::size_t number = rules.find(name);
    if (number == rules.size()) {
      require(number <= UINT16_MAX, "too many rules have worked on one graph");
      rules.push_back(strings.save(name));
    }
    return static_cast<std::uint16_t>(number);
  }

  /// For an op that `rule` makes of `source`. A location keeps the first kind of op that it had.
  Origin origin_like(Id source, Id region, std::uint16_t rule) {
    const OpRecord& record = ops[source];
    if (record.location != 0 && locations[record.location].op.empty()) {
      locations[record.location].op = kinds[record.kind]->name;
    }
    const bool has_turn = record.region == region && may_have_effects(record.kind);
    return {region, record.location, rule != 0 ? rule : record.rule, has_turn ? source : no_id};
  }

  /// Whether the id of its attributes stands for them as long as the graph lives.
  [[nodiscard]] bool shares_attributes(Id op) const {
    return ops[op].extra == 0 || extras[ops[op].extra].is_shared;
  }

  [[nodiscard]] bool may_have_effects(std::uint16_t kind) const {
    return kinds[kind]->has(Trait::effectful) || kinds[kind]->regions != 0;
  }

  [[gnu::cold, gnu::noinline]] void add_heir(Id seat, Id heir) {
    successions.grow_to(heir + 1);
    successions[heir].elder = std::exchange(successions[seat].last_heir, heir);
    regions[ops[heir].region].ordered = false;
  }

  /// Starts an op. Its operands and results must follow before the next one starts.
  Id add_op(std::uint16_t kind, Id extra, Origin origin) {
    const Id op = next_id(ops);
    ops.push_back({kind, origin.rule, origin.region, origin.location, extra, next_id(uses), next_id(values)});
    return op;
  }

  void add_operand(Id op, Id value) {
    const auto use = static_cast<Id>(uses.size());
    Id& first = values[value].first_use;
    uses.push_back({value, op, no_id, first});
    if (first != no_id) {
      uses[first].previous = use;
    }
    first = use;
  }

  /// The op that holds `region` may be older than a value that is now used there.
  void note_use_in(Id region, Id value) {
    if (const Id outer = ops[values[value].op].region; outer != region) {
      regions[outer].ordered = false;
    }
  }

  Id add_result(Id op, Id type) {
    values.push_back({type, op, no_id});
    return static_cast<Id>(values.size() - 1);
  }

  void link(Id use, Id value) {
    Id& first = values[value].first_use;
    uses[use].value = value;
    uses[use].previous = no_id;
    uses[use].next = first;
    if (first != no_id) {
      uses[first].previous = use;
    }
    first = use;
  }

  void unlink(Id use) {
    const UseRecord& record = uses[use];
    (record.previous == no_id ? values[record.value].first_use : uses[record.previous].next) = record.next;
    if (record.next != no_id) {
      uses[record.next].previous = record.previous;
    }
  }

  [[nodiscard]] Id age_of(Id op) const {
    return op < successions.size() ? std::min(op, successions[op].age) : op;
  }

  /// For an op of one result, and a newer one on the same operands. The newer takes the older's place in
  /// every list, as if that had only changed its kind.
  [[gnu::cold, gnu::noinline]] void hand_over(Id op, Id heir) {
    for (Id from = ops[op].first_operand, to = ops[heir].first_operand; from != operand_end(op);
         ++from, ++to) {
      unlink(to);
      uses[to] = {uses[from].value, heir, from, uses[from].next};
      if (const Id next = std::exchange(uses[from].next, to); next != no_id) {
        uses[next].previous = to;
      }
    }
    const Id result = ops[heir].first_result;
    values[result].first_use = std::exchange(values[ops[op].first_result].first_use, no_id);
    for (Id use = values[result].first_use; use != no_id; use = uses[use].next) {
      uses[use].value = result;
    }
    add_heir(op, heir);
    successions[heir].age = age_of(op);
    erase(op);
  }

  /// Asks the cache for the records that an op's own point to.
  [[gnu::always_inline]] void prefetch_links(Id op) const {
    for (Id use = ops[op].first_operand, end = operand_end(op); use != end; ++use) {
      values.prefetch(uses[use].value);
      uses.prefetch(uses[use].previous);
      uses.prefetch(uses[use].next);
    }
    for (Id value = ops[op].first_result, end = result_end(op); value != end; ++value) {
      uses.prefetch(values[value].first_use);
    }
  }

  /// Asks for those one link further.
  [[gnu::always_inline]] void prefetch_neighbours(Id op) const {
    for (Id use = ops[op].first_operand, end = operand_end(op); use != end; ++use) {
      ops.prefetch(values[uses[use].value].op);
      uses.prefetch(values[uses[use].value].first_use);
    }
    for (Id value = ops[op].first_result, end = result_end(op); value != end; ++value) {
      if (const Id use = values[value].first_use; use != no_id) {
        uses.prefetch(uses[use].next);
      }
    }
  }

  /// Points every use of one value at another, and shows `moved` the op of each.
  template <std::invocable<Id> Moved>
  void move_uses(Id from, Id to, const Moved& moved) {
    for (Id use = std::exchange(values[from].first_use, no_id); use != no_id;) {
      moved(uses[use].op);
      link(std::exchange(use, uses[use].next), to);
    }
    regions[ops[values[to].op].region].ordered = false;
  }

  /// Recurses over nested regions only, whose depth is limited.
  [[gnu::noinline]] void erase(Id op) {
    if (op == no_id || ops[op].region == no_id) {
      return;
    }
    for (Id use = ops[op].first_operand, end = operand_end(op); use < end; ++use) {
      unlink(use);
    }
    ops[op].region = no_id;
    if (const Id extra = std::exchange(ops[op].extra, 0); extra != 0 && !extras[extra].is_shared) {
      release_extra(op, extra);
    }
  }

  /// Gives back memory that no handle needs: the operands of erased ops below `end`, and their entries in
  /// regions.
  [[gnu::noinline]] void shed_erased(Id end) {
    for (Id op = 0; op < end; ++op) {
      const Id first = op;
      while (op < end && (ops[op].region == no_id || ops[op].kind == constant_kind)) {
        ++op;
      }
      if (op != first) {
        uses.discard(ops[first].first_operand, operand_end(op - 1));
      }
    }
    for (std::size_t region = 0; region < regions.size(); ++region) {
      Table<Id>& listed = regions[region].ops;
      const std::size_t before = listed.size();
      listed.remove_if([&](Id op) {
        return ops[op].region == no_id && (op >= successions.size() || successions[op].last_heir == no_id);
      });
      listed.discard(listed.size(), before);
    }
  }

  [[gnu::noinline]] void release_extra(Id op, Id extra) {
    for (const Id region : extras[extra].regions) {
      regions[region].holders.remove(op);
      if (regions[region].holders.empty()) {
        erase_contents(region);
      }
    }
    extras[extra] = {};
    free_extras.push_back(extra);
  }

  [[gnu::noinline]] void erase_contents(Id region) {
    erase(regions[region].yield);
    for (const Id op : regions[region].ops) {
      erase(op);
    }
    for (const Id argument : regions[region].arguments) {
      erase(values[argument].op);
    }
    regions[region] = {};
  }
};

}  // namespace detail
}  // namespace graft
