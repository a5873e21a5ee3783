// The arena behind a graph: flat tables joined by 32-bit indices.
//
// Tables only grow, so an op's operands and results end where the next op's begin, an index stays valid
// for the life of the graph, and a copy of the tables is a copy of the graph.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/ir/op_spec.hpp"

namespace graft {

/// Where an op came from. Rewrites hand it on, so a lowered op still names its source node.
struct Location {
  std::string_view node;   ///< Its name in the model.
  std::string_view op;     ///< What it was there, such as "tf.Relu".
  std::uint32_t line = 0;  ///< In a text file, from 1.
  std::uint32_t column = 0;
};

namespace detail {

using Id = std::uint32_t;
inline constexpr Id no_id = ~Id{0};

struct OpRecord {
  std::uint16_t kind;
  std::uint16_t rule;
  Id region;  // `no_id` once erased.
  Id location;
  Id extra;  // 0 if the op has neither attributes nor regions.
  Id first_operand;
  Id first_result;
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
  std::vector<Id> regions;
};

struct RegionRecord {
  std::string name;
  std::vector<Id> ops;  // In order of creation, erased ones included.
  std::vector<Id> arguments;
  std::vector<std::string> result_names;
  Id yield = no_id;
  // A rewrite may hand a region on to a new op. Both hold it until one is erased; the last is the owner.
  std::vector<Id> holders;
  bool ordered = true;  // Whether `ops` still has every producer before its users.
};

/// Keeps strings at fixed addresses. A copy shares what is already saved and appends elsewhere.
class StringPool {
 public:
  StringPool() = default;
  StringPool(const StringPool& other) : chunks_(other.chunks_) {}
  StringPool& operator=(const StringPool&) = delete;

  std::string_view save(std::string_view text) {
    if (text.empty()) {
      return {};
    }
    if (text.size() > free_.size()) {
      const std::size_t size =
          std::max(text.size(), std::size_t{256} << std::min<std::size_t>(chunks_.size(), 8));
      chunks_.push_back(std::make_shared<std::string>(size, '\0'));
      free_ = *chunks_.back();
    }
    const std::string_view saved(free_.data(), text.copy(free_.data(), text.size()));
    free_ = free_.subspan(text.size());
    return saved;
  }

 private:
  std::vector<std::shared_ptr<std::string>> chunks_;
  std::span<char> free_;
};

struct TypeHash {
  std::size_t operator()(const Type& type) const noexcept { return type.hash(); }
};

struct Storage {
  std::vector<OpRecord> ops;
  std::vector<ValueRecord> values;
  std::vector<UseRecord> uses;
  // Deques, because handles give out references into these.
  std::deque<ExtraRecord> extras{1};
  std::deque<RegionRecord> regions;
  std::deque<Type> types;
  std::vector<Id> free_extras;
  std::vector<Id> functions;
  std::vector<Location> locations{1};
  std::vector<const OpSpec*> kinds;
  std::vector<std::string_view> rules{1};
  std::unordered_map<Type, Id, TypeHash> type_ids;
  std::unordered_map<std::uint64_t, std::uint16_t> kind_ids;
  std::unordered_map<std::string_view, std::shared_ptr<const OpSpec>> opaque_specs;
  StringPool strings;
  std::string file;

  template <class Record>
  static Id next_id(const std::vector<Record>& table) {
    if (table.size() >= no_id) {
      fail(Error::Kind::limit, "the graph is past the limit of ", no_id, " ops, values or operands");
    }
    return static_cast<Id>(table.size());
  }

  [[nodiscard]] Id operand_end(Id op) const {
    return op + 1 < ops.size() ? ops[op + 1].first_operand : static_cast<Id>(uses.size());
  }
  [[nodiscard]] Id result_end(Id op) const {
    return op + 1 < ops.size() ? ops[op + 1].first_result : static_cast<Id>(values.size());
  }

  Id intern(const Type& type) {
    const auto [entry, added] = type_ids.try_emplace(type, static_cast<Id>(types.size()));
    if (added) {
      types.push_back(type);
    }
    return entry->second;
  }

  std::uint16_t intern(const OpSpec& spec) {
    const auto [entry, added] = kind_ids.try_emplace(spec.id, static_cast<std::uint16_t>(kinds.size()));
    if (added) {
      if (kinds.size() > UINT16_MAX) {
        kind_ids.erase(entry);
        fail(Error::Kind::limit, "the graph is past the limit of ", UINT16_MAX, " kinds of op");
      }
      kinds.push_back(&spec);
    }
    return entry->second;
  }

  Id add_extra(ExtraRecord extra) {
    if (free_extras.empty()) {
      extras.push_back(std::move(extra));
      return static_cast<Id>(extras.size() - 1);
    }
    const Id id = free_extras.back();
    free_extras.pop_back();
    extras[id] = std::move(extra);
    return id;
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

  /// Recurses over nested regions only, whose depth is limited.
  void erase(Id op) {
    if (op == no_id || ops[op].region == no_id) {
      return;
    }
    for (Id use = ops[op].first_operand; use < operand_end(op); ++use) {
      unlink(use);
    }
    ops[op].region = no_id;
    if (const Id extra = std::exchange(ops[op].extra, 0); extra != 0) {
      for (const Id region : extras[extra].regions) {
        std::erase(regions[region].holders, op);
        if (regions[region].holders.empty()) {
          erase_contents(region);
        }
      }
      extras[extra] = {};
      free_extras.push_back(extra);
    }
  }

  void erase_contents(Id region) {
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
