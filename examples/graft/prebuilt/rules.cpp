#include "graft/rules.hpp"

#include "graft/rules/tfl_optimizations.hpp"
#include "prebuilt.hpp"

const graft::RuleSet& prebuilt::rules() {
  static const graft::RuleSet all = graft::rules::lowering();
  return all;
}

const graft::RuleSet& prebuilt::every_rule() {
  static const graft::RuleSet every = graft::rules::tfl_optimizations() + rules();
  return every;
}
