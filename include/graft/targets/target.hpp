// Whoever consumes a lowered graph, as a value: what it takes, and the rules that only it needs.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/dialect/tosa/profiles.hpp"
#include "graft/ir/spelling.hpp"
#include "graft/rewrite/legalize.hpp"

namespace graft {

/// A consumer of TOSA 1.0. Start from one in `graft::targets`; each member that changes it gives a new one.
class Target {
 public:
  /// Both profiles at level 8K, with no extension.
  explicit Target(std::string name) : name_(std::move(name)) {}

  /// The name stands in messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Target named(std::string name) const {
    return changed([&](Target& copy) { copy.name_ = std::move(name); });
  }

  /// A profile or an extension by the specification's name in lower case: "pro-fp", "int16".
  [[nodiscard]] bool has(std::string_view feature) const { return (features_ & bit_of(feature)) != 0; }
  [[nodiscard]] Target with(std::string_view feature) const {
    return changed([&](Target& copy) { copy.features_ |= bit_of(feature); });
  }
  [[nodiscard]] Target without(std::string_view feature) const {
    return changed([&](Target& copy) { copy.features_ &= ~bit_of(feature); });
  }

  /// Other limits. The shipped rules aim at those of 8K, so lower ones are only checked.
  [[nodiscard]] Target at(const tosa::Level& level) const {
    return changed([&](Target& copy) { copy.level_ = level; });
  }

  /// Takes the op as it is. One that is not TOSA's is written as `tosa.custom`.
  [[nodiscard]] Target with(const OpSpec& op) const {
    require(op.is_declared() && (is_tosa(op) || op.regions == 0), "a target cannot keep ", op.name,
            ": tosa.custom stands for a declared op without regions");
    return changed([&](Target& copy) {
      std::erase_if(copy.gaps_, [&](const Gap& gap) { return gap.op != nullptr && gap.op->id == op.id; });
      if (!is_tosa(op) && !keeps(op)) {
        copy.kept_.push_back(&op);
      }
    });
  }

  /// Lacks the op, or lacks it where an operand or a result has one of `dtypes`.
  [[nodiscard]] Target without(const OpSpec& op, std::optional<DTypes> dtypes = {}) const {
    return changed([&](Target& copy) { copy.gaps_.push_back({&op, dtypes}); });
  }

  /// Lacks these element types altogether.
  [[nodiscard]] Target without(DTypes dtypes) const {
    return changed([&](Target& copy) { copy.gaps_.push_back({nullptr, dtypes}); });
  }

  /// Also refuses what `objection` gives a reason against. It sees only ops that are otherwise legal.
  [[nodiscard]] Target limited(Legality objection) const {
    return changed([&](Target& copy) { copy.limits_.push_back(std::move(objection)); });
  }

  /// Takes an op on constants as it is, and not folded, if `is_wanted` says so: one that the consumer fuses.
  [[nodiscard]] Target unfolded(std::function<bool(Op)> is_wanted) const {
    return changed([&](Target& copy) { copy.unfolded_.push_back(std::move(is_wanted)); });
  }
  [[nodiscard]] bool keeps_unfolded(Op op) const {
    return std::any_of(unfolded_.begin(), unfolded_.end(),
                       [&](const auto& is_wanted) { return is_wanted(op); });
  }

  /// Its own rules, which stay in force from their phase to the end. Names are unique, as in any set.
  [[nodiscard]] const RuleSet& rules() const { return rules_; }
  [[nodiscard]] Target with_rules(const RuleSet& added) const {
    return changed([&](Target& copy) { copy.rules_ = rules_ + added; });
  }
  [[nodiscard]] Target with_rules(Rule added) const {
    return changed([&](Target& copy) { copy.rules_.add(std::move(added)); });
  }

  /// Whether its MLIR text must be in the generic form.
  [[nodiscard]] bool needs_generic_form() const { return needs_generic_form_; }
  [[nodiscard]] Target in_generic_form() const {
    return changed([](Target& copy) { copy.needs_generic_form_ = true; });
  }

  /// The ops that `with` has added to TOSA's.
  [[nodiscard]] const std::vector<const OpSpec*>& kept() const { return kept_; }
  [[nodiscard]] bool keeps(const OpSpec& op) const {
    return std::any_of(kept_.begin(), kept_.end(), [&](const OpSpec* own) { return own->id == op.id; });
  }

  /// Whether `without` has named the op.
  [[nodiscard]] bool lacks(const OpSpec& op) const {
    return std::any_of(gaps_.begin(), gaps_.end(),
                       [&](const Gap& gap) { return gap.op != nullptr && gap.op->id == op.id; });
  }

  /// Why it cannot take the op, or nothing if it can. As `tosa::why_illegal`, this also judges constants,
  /// arguments and yields.
  [[nodiscard]] std::optional<std::string> why_illegal(Op op) const {
    std::optional<std::string> reason = why_no_tosa(op, level_);
    return reason ? reason : why_lacking(op, /*is_tosa=*/true);
  }

  /// Why it cannot take an op that TOSA allows, or one that further rules will make such.
  [[nodiscard]] std::optional<std::string> why_lacking(Op op) const {
    if (!is_tosa(op.spec()) && !keeps(op.spec())) {
      return std::nullopt;
    }
    const bool is_at_8k = !why_no_tosa(op, {});
    return is_at_8k ? why_illegal(op) : why_lacking(op, /*is_tosa=*/false);
  }

 private:
  struct Gap {
    const OpSpec* op;  // Null for all.
    std::optional<DTypes> dtypes;
  };

  static bool is_tosa(const OpSpec& op) { return op.dialect() == "tosa" && op.is_declared(); }

  static unsigned bit_of(std::string_view feature) {
    std::vector<std::string> names;
    for (const tosa::detail::Feature& known : tosa::detail::features) {
      if (known.name == feature) {
        return 1U << names.size();
      }
      names.emplace_back(known.name);
    }
    fail("TOSA 1.0 has no profile or extension ", detail::quote(feature),
         detail::did_you_mean(feature, names));
  }

  template <std::invocable<Target&> Change>
  [[nodiscard]] Target changed(const Change& change) const {
    Target copy = *this;
    change(copy);
    return copy;
  }

  [[nodiscard]] std::optional<std::string> why_no_tosa(Op op, const tosa::Level& level) const {
    return keeps(op.spec()) ? tosa::detail::object_to_custom(op, level) : tosa::detail::object_to(op, level);
  }

  [[nodiscard]] std::optional<std::string> why_lacking(Op op, bool is_tosa) const {
    std::optional<std::string> what = missing_op_or_type(op);
    what = what || !is_tosa ? what : missing_feature(op);
    if (what) {
      return str("target ", detail::quote(name_), " has no ", *what);
    }
    for (std::size_t i = 0; i < limits_.size() && is_tosa && !what; ++i) {
      what = limits_[i](op);
    }
    return what;
  }

  [[nodiscard]] std::optional<std::string> missing_op_or_type(Op op) const {
    for (const auto& [kind, dtypes] : gaps_) {
      if (kind != nullptr && !op.is(*kind)) {
        continue;
      }
      if (!dtypes) {
        return str(op.name());
      }
      if (const Value value = tosa::detail::find_data(op, *dtypes)) {
        return kind != nullptr ? str(op.name(), " on ", value.dtype()) : str(value.dtype());
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> missing_feature(Op op) const {
    tosa::Requirements needs;
    tosa::detail::add_requirements(op, needs);
    for (std::size_t i = 0; i < tosa::detail::features.size(); ++i) {
      const auto& [feature, needed] = tosa::detail::features[i];
      if (needed != nullptr && needs.*needed && (features_ >> i) % 2 == 0) {
        return str(feature.starts_with("pro-") ? "profile " : "extension ", feature, ", which ",
                   op.spec().is_declared() ? op.name() : "its type", " needs here");
      }
    }
    // An op that is in both profiles asks for neither.
    if (is_tosa(op.spec()) && (features_ & profiles_) == 0) {
      return "profile at all";
    }
    return std::nullopt;
  }

  std::string name_;
  unsigned profiles_ = bit_of("pro-int") | bit_of("pro-fp");
  unsigned features_ = profiles_;
  tosa::Level level_;
  std::vector<Gap> gaps_;
  std::vector<const OpSpec*> kept_;
  std::vector<Legality> limits_;
  std::vector<std::function<bool(Op)>> unfolded_;
  RuleSet rules_;
  bool needs_generic_form_ = false;
};

}  // namespace graft
