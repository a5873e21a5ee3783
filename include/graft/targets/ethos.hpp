// The targets for Arm's Ethos-U NPUs, as Vela 5.2 compiles for them.
#pragma once

#include "graft/dialect/tfl.hpp"
#include "graft/ir/entry.hpp"
#include "graft/targets/portable.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)
#include "graft/targets/ethos/fallbacks.hpp"
#include "graft/targets/ethos/limits.hpp"
#include "graft/targets/ethos/transposed.hpp"
#include "graft/targets/ethos/u55.hpp"
#include "graft/targets/ethos/u85.hpp"
#endif

namespace graft::targets {

/// All of the integer profile, in the forms that Vela fuses.
GRAFT_ENTRY Target ethos_u85();

/// Less than that: no booleans, bitwise ops, division or gathers. It serves Ethos-U65 too.
GRAFT_ENTRY Target ethos_u55();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

namespace detail {

/// `legalizing` are the rules that only this NPU needs.
inline Target ethos(const char* name, const RuleSet& legalizing) {
  namespace own = rules::detail::ethos;
  const RuleSet from_tflite =
      (RuleSet(own::quantized_forms) + own::transposed_forms).named("tflite").delayed(rules::phase::tflite);
  return tosa_1_0()
      .named(name)
      .without("pro-fp")
      .without("controlflow")
      .without("fft")
      .limited(own::why_vela_refuses)
      .unfolded(own::is_fused_widening)
      .with_rules(from_tflite.written_as(graft::detail::Provenance::workaround) +
                  rules::detail::workarounds({}, RuleSet(own::fused_forms) + legalizing));
}

}  // namespace detail

GRAFT_ENTRY Target ethos_u85() { return detail::ethos("ethos-u85", rules::detail::ethos::u85_forms); }

GRAFT_ENTRY Target ethos_u55() {
  namespace own = rules::detail::ethos;
  Target target = detail::ethos("ethos-u55", RuleSet(own::u55_forms) + own::u55_resizes + own::u55_fallbacks);
  for (const OpSpec* op : own::missing_from_u55) {
    target = target.without(*op);
  }
  return target.limited(own::why_u55_refuses);
}

#endif

}  // namespace graft::targets
