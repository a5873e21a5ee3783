// What a target means for rewriting: when its own rules run, and which rewrites it forbids.
#pragma once

#include <algorithm>
#include <climits>
#include <optional>
#include <string>

#include "graft/rules/phase.hpp"
#include "graft/targets/target.hpp"

namespace graft::detail {

template <std::predicate<const OpSpec&> Wanted>
bool names_op(const Node& term, const Wanted& is_wanted) {
  return std::ranges::any_of(term.subtree(),
                             [&](const Node& node) { return node.op != nullptr && is_wanted(*node.op); });
}

/// Whether a rule says how to do without an op. One that does so in a source dialect cannot wait, as that
/// must still be lowered.
inline bool is_fallback(const Rule& rule, const Target& target) {
  const auto is_source = [&](const OpSpec& op) { return op.dialect() != "tosa" && !target.keeps(op); };
  const auto is_lacking_root = [&](const OpSpec& op) { return target.lacks(op) && rule.may_match(op); };
  return rule.options().phase == 0 && names_op(rule.left(), is_lacking_root) &&
         !names_op(rule.right(), is_source);
}

/// A fallback waits for `legalize`, since the optimiser removes many of the ops that it would replace.
inline RuleSet scheduled(const Rule& rule, const Target& target) {
  RuleSet one;
  one.add(rule);
  one = one.lasting(INT_MAX);
  return is_fallback(rule, target) ? one.delayed(rules::phase::legalize).written_as(Provenance::fallback)
                                   : one;
}

/// Whether it is one of graft's ways to a Fourier transform that the target lacks. A product with a matrix
/// then takes its place.
inline bool needs_missing_fft(const Rule& rule, const Target& target) {
  const auto is_missing = [&](const OpSpec& op) {
    return tosa::detail::is_fft(op) && (!target.has("fft") || target.lacks(op));
  };
  return rule.provenance() == Provenance::shipped && (is_missing(tosa::fft2d) || is_missing(tosa::rfft2d)) &&
         names_op(rule.right(), is_missing);
}

/// A host's rules for the target, then `rules` without the workarounds of any target, then this one's. Where
/// names clash, a host's rule takes the place of graft's, and a workaround in `rules` that of the target's.
inline RuleSet rules_for(const Target& target, const RuleSet& rules) {
  RuleSet joined;
  for (const Rule& rule : target.rules()) {
    if (rule.provenance() != Provenance::workaround) {
      joined = std::move(joined) + scheduled(rule, target);
    }
  }
  for (const Rule& rule : rules) {
    const bool is_workaround =
        rule.provenance() == Provenance::workaround || rule.provenance() == Provenance::own_workaround;
    const bool is_unfit = is_workaround || needs_missing_fft(rule, target);
    if (rule.provenance() == Provenance::host || (!is_unfit && joined.find(rule.name()) == nullptr)) {
      joined.add(rule);
    }
  }
  for (const Rule& rule : target.rules()) {
    if (joined.find(rule.name()) == nullptr) {
      const Rule* given = rules.find(rule.name());
      joined = std::move(joined) + scheduled(given != nullptr ? *given : rule, target);
    }
  }
  return joined;
}

/// Why the target forbids a rewrite, if it does. What it takes must not become what it lacks, or an
/// optimisation would undo a fallback. What it does not take may become anything, for later rules to mend.
inline std::optional<std::string> object_to(const Target& target, const Firing& firing) {
  const auto is_taken = [&](Op op) {
    return (op.spec().dialect() == "tosa" || target.keeps(op.spec())) && !target.why_illegal(op);
  };
  if (!std::ranges::all_of(firing.roots, is_taken)) {
    return std::nullopt;
  }
  if (const Op root = firing.roots.front(); target.keeps(root.spec()) &&
                                            firing.rule.left().form != Form::family &&
                                            firing.rule.provenance() == Provenance::shipped) {
    return str("target ", quote(target.name()), " keeps ", root.name());
  }
  HashIndex folded;  // The new ops that compute a constant, and so will not stay.
  const auto is_constant = [&](Value value) {
    const Id id = value.op().id();
    return value.constant() != nullptr || folded.find(id, [id](Id other) { return other == id; }) != no_id;
  };
  for (const Op op : firing.created) {
    if (std::ranges::all_of(op.operands(), is_constant)) {
      folded.add(op.id(), op.id());
    } else if (std::optional<std::string> reason = target.why_lacking(op)) {
      return reason;
    }
  }
  return std::nullopt;
}

}  // namespace graft::detail
