#include "graft/rules/all.hpp"

#include "graft/rules/tfl/optimise.hpp"
#include "prebuilt.hpp"

const graft::RuleSet& prebuilt::rules() {
  static const graft::RuleSet all = graft::rules::all();
  return all;
}

const graft::RuleSet& prebuilt::every_rule() {
  static const graft::RuleSet every = graft::rules::tfl_optimisations() + rules();
  return every;
}
