// A patch is the ops that could turn together, so that a transpose at their edge is no longer needed. This
// finds one, and chooses the part of it that is worth turning.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/passes/layout/axes.hpp"
#include "graft/passes/layout/cut.hpp"

namespace graft::detail::layout {

/// What patches have reached so far. Each op and value joins only a few, which keeps the pass linear.
class Visits {
 public:
  bool admit(Op op) { return ++ops_[op.id()] <= most; }
  void hand_on(Op old, Op successor) { ops_[successor.id()] = ops_[old.id()]; }

  bool admit(Value value, const Ints& perms) {
    std::vector<Ints>& tried = values_[value.id()];
    if (tried.size() == most) {
      return false;
    }
    tried.push_back(long_axes(value, perms));
    return true;
  }

  bool has_tried(Value value, const Ints& perms) {
    const std::vector<Ints>& tried = values_[value.id()];
    return std::ranges::find(tried, long_axes(value, perms)) != tried.end();
  }

 private:
  static constexpr std::size_t most = 8;
  std::unordered_map<Id, std::size_t> ops_;
  std::unordered_map<Id, std::vector<Ints>> values_;
};

class Patch {
 public:
  struct Member {
    Op op;
    Turn turn;
  };
  /// A value between the members, or at their edge. Constants are none, nor are values that a reshape turns.
  struct Link {
    Value value;
    Ints perms;
  };

  /// Spreads from a value to all the ops of a region that can turn with it.
  Patch(Value seed, const Ints& perms, Region region, Visits& visits) : visits_(visits) {
    claim(seed, perms);
    for (std::size_t next = 0; next < links_.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      const Link link = links_[next];
      reach(link.value.op(), link, region);
      for (Use use = link.value.first_use(); use; use = use.next()) {
        reach(use.user(), link, region);
      }
    }
  }

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }

  /// Which member the op is, if it is one and turns the link's value as the link does.
  [[nodiscard]] std::optional<std::size_t> member_on(const Link& link, Op op) const {
    const auto found = positions_.find(op.id());
    if (found == positions_.end()) {
      return std::nullopt;
    }
    const Turn& turn = members_[found->second].turn;
    return is_same_order(link.value, link.perms, op == link.value.op() ? turn.result : turn.operands)
               ? std::optional(found->second)
               : std::nullopt;
  }

 private:
  void reach(Op op, const Link& link, Region region) {
    if (op.parent() != region || !seen_.insert(op.id()).second || !visits_.admit(op) || !can_turn(op)) {
      return;
    }
    std::optional<Turn> turn = turn_with(op, link.value, link.perms);
    if (!turn || !claim(op.result(), turn->result)) {
      return;
    }
    for (const Value operand : op.operands()) {
      if (is_data(op, operand) && !claim(operand, turn->operands)) {
        return;
      }
    }
    positions_.emplace(op.id(), members_.size());
    members_.push_back({op, *std::move(turn)});
  }

  /// Whether the value can turn this way. Of a value and its transposes only one may be a link, so that no
  /// transpose is weighed twice.
  bool claim(Value value, const Ints& perms) {
    if (value.constant() != nullptr || is_idle(value, perms)) {
      return true;
    }
    const Id origin = (is_transpose(value.op()) ? value.op().operand(0) : value).id();
    if (const auto found = origins_.find(origin); found != origins_.end()) {
      const Link& link = links_[found->second];
      return link.value == value && is_same_order(value, link.perms, perms);
    }
    if (!visits_.admit(value, perms)) {
      return false;
    }
    origins_.emplace(origin, links_.size());
    links_.push_back({value, perms});
    return true;
  }

  Visits& visits_;
  std::vector<Member> members_;
  std::vector<Link> links_;
  std::unordered_set<Id> seen_;
  std::unordered_map<Id, std::size_t> positions_;  // Of the members, by their ops.
  std::unordered_map<Id, std::size_t> origins_;    // Of the links, by what they are or are a transpose of.
};

/// Whether the target has no transpose for an element type.
using LacksTranspose = std::function<bool(DType)>;

/// What a patch pays in transposes, for any choice of members to turn.
///
/// A link may be needed as it is, turned, or both. Each form that is needed takes a transpose, but for the
/// one that its producer gives.
class Prices {
 public:
  Prices(const Patch& patch, const LacksTranspose& lacks) : count_(patch.members().size()) {
    for (const Patch::Link& link : patch.links()) {
      add(patch, link, lacks(link.value.dtype()));
    }
  }

  /// The members to turn: first for the fewest transposes, then for the fewest bytes in them. Nothing unless
  /// one of these falls and neither rises.
  [[nodiscard]] std::optional<std::vector<bool>> best() const {
    std::vector<bool> chosen = cheapest();
    const Total before = total(std::vector<bool>(count_, false));
    const Total after = total(chosen);
    const bool wins = after != before && std::ranges::equal(after, before, std::less_equal<>());
    return wins ? std::optional(std::move(chosen)) : std::nullopt;
  }

 private:
  /// A form of a link, which is paid for if any of these members needs it.
  struct Form {
    std::vector<std::size_t> members;
    bool is_turned;
    bool is_lacking;
    std::int64_t bytes;
  };
  /// The transposes that the target lacks, all of them, and their bytes.
  using Total = std::array<double, 3>;

  /// A form is left out if it is free, or is paid for whatever the members do.
  void add(const Patch& patch, const Patch::Link& link, bool is_lacking) {
    const auto& [value, perms] = link;
    std::vector<std::size_t> members;
    bool has_plain = true;
    bool has_turned = false;
    if (const Op producer = value.op(); is_transpose(producer)) {
      has_plain = is_idle(producer.operand(0), perms_of(producer));
      has_turned = is_idle(producer.operand(0), turned(perms_of(producer), perms));
    } else if (const std::optional<std::size_t> member = patch.member_on(link, producer)) {
      members.push_back(*member);
      has_plain = false;
    }
    for (Use use = value.first_use(); use; use = use.next()) {
      const Op user = use.user();
      if (const std::optional<std::size_t> member = patch.member_on(link, user)) {
        members.push_back(*member);
      } else if (!is_transpose(user) || is_idle(value, perms_of(user))) {
        has_plain = true;
      } else if (is_same_order(value, perms, perms_of(user))) {
        has_turned = true;
      }
    }
    const std::int64_t bytes = value.size() * static_cast<std::int64_t>(byte_width(value.dtype()));
    for (const bool is_turned : {false, true}) {
      if (!(is_turned ? has_turned : has_plain)) {
        forms_.push_back({members, is_turned, is_lacking, bytes});
      }
    }
  }

  [[nodiscard]] Total total(const std::vector<bool>& chosen) const {
    Total sum{};
    for (const Form& form : forms_) {
      if (std::ranges::any_of(form.members, [&](std::size_t k) { return chosen[k] == form.is_turned; })) {
        sum = {sum[0] + (form.is_lacking ? 1 : 0), sum[1] + 1, sum[2] + static_cast<double>(form.bytes)};
      }
    }
    return sum;
  }

  /// The turned members are the source's side of a cut. If that is too hard to find, all turn.
  [[nodiscard]] std::vector<bool> cheapest() const {
    constexpr std::int64_t each = std::int64_t{1} << 48;  // Above the bytes of any tensor.
    constexpr std::int64_t each_lacking = each << 10;
    constexpr Network::Node first = Network::sink + 1;
    Network network;
    for (std::size_t k = 0; k < count_; ++k) {
      network.add_node();
    }
    for (const Form& form : forms_) {
      const Network::Node node = network.add_node();
      const auto join = [&](Network::Node from, Network::Node to, std::int64_t capacity) {
        network.add_edge(form.is_turned ? from : to, form.is_turned ? to : from, capacity);
      };
      join(node, form.is_turned ? Network::sink : Network::source,
           (form.is_lacking ? each_lacking : each) + form.bytes);
      for (const std::size_t member : form.members) {
        join(first + member, node, Network::unbounded);
      }
    }
    const std::optional<std::vector<bool>> side = network.cut();
    std::vector<bool> chosen(count_);
    for (std::size_t k = 0; k < count_; ++k) {
      chosen[k] = !side || (*side)[first + k];
    }
    return chosen;
  }

  std::size_t count_;
  std::vector<Form> forms_;
};

}  // namespace graft::detail::layout
