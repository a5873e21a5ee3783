// Rules in text, next to graft's own: the words that they may use, and their place in the lowering.
#pragma once

#include "graft/io/rules.hpp"
#include "graft/ir/entry.hpp"
#include "graft/rules.hpp"
#include "graft/rules/gradients.hpp"
#include "graft/rules/tfl_optimizations.hpp"
#include "graft/targets.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULE_FILES)
#include "graft/pattern/same_rule.hpp"
#endif

namespace graft::rules {

/// Every op of graft's dialects, every word of its rules, and the phases, as in `phase::lower`.
GRAFT_ENTRY Lexicon lexicon();

/// `own`, and then `lowering()`. A rule with the name of one of graft's takes that one's place, as by
/// `RuleSet::replace`, and so runs only for the targets that have it.
GRAFT_ENTRY RuleSet lowering_with(const RuleSet& own);

namespace detail {

/// The same for all of graft's rules, also those that no lowering uses.
GRAFT_ENTRY RuleSet catalogue(const RuleSet& own = {});

}  // namespace detail

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULE_FILES)

namespace detail {

/// `rules`, and those that only some target has.
inline RuleSet with_those_of_targets(RuleSet rules) {
  for (const Target& target : targets::all()) {
    for (const Rule& rule : target.rules().written_as(graft::detail::Provenance::workaround)) {
      if (rules.find(rule.name()) == nullptr) {
        rules.add(rule);
      }
    }
  }
  return rules;
}

/// `own` in the place of `shipped`. It is the host's only if it differs.
inline RuleSet heir_of(const Rule& shipped, const Rule& own) {
  using graft::detail::Provenance;
  RuleSet place;
  place.add(shipped);
  const RuleSet heir = place.replace(shipped.name(), own);
  if (graft::detail::same_to_engine(*heir.begin(), shipped)) {
    return heir.written_as(shipped.provenance());
  }
  return shipped.provenance() == Provenance::workaround ? heir.written_as(Provenance::own_workaround) : heir;
}

/// The rules of `own` that have neither a place in `shipped` nor one `elsewhere` come first.
inline RuleSet overlaid(const RuleSet& shipped, const RuleSet& own, const RuleSet& elsewhere = {}) {
  RuleSet all;
  for (const Rule& rule : own) {
    if (shipped.find(rule.name()) == nullptr && elsewhere.find(rule.name()) == nullptr) {
      all.add(rule);
    }
  }
  for (const Rule& rule : shipped) {
    const Rule* other = own.find(rule.name());
    all.add(other == nullptr ? rule : *heir_of(rule, *other).begin());
  }
  return all;
}

GRAFT_ENTRY RuleSet catalogue(const RuleSet& own) {
  return overlaid(with_those_of_targets(tfl_optimizations() + lowering()) + gradients(), own);
}

}  // namespace detail

GRAFT_ENTRY Lexicon lexicon() {
  return Lexicon(tf::dialect() + tfl::dialect() + tosa::dialect())
      .with(detail::catalogue())
      .with_number("phase::tflite", phase::tflite)
      .with_number("phase::simplify", phase::simplify)
      .with_number("phase::lower", phase::lower)
      .with_number("phase::optimize", phase::optimize)
      .with_number("phase::legalize", phase::legalize);
}

GRAFT_ENTRY RuleSet lowering_with(const RuleSet& own) {
  return own.size() == 0
             ? lowering()
             : detail::overlaid(detail::with_those_of_targets(lowering()), own, tfl_optimizations());
}

#endif

}  // namespace graft::rules
