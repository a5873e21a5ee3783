#include "graft/rules/all.hpp"

#include "prebuilt.hpp"

const graft::RuleSet& prebuilt::rules() {
  static const graft::RuleSet all = graft::rules::all();
  return all;
}
