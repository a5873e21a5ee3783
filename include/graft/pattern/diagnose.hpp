// The verdict on a term's type, as a compile error.
#pragma once

#include "graft/pattern/mistakes.hpp"
#include "graft/pattern/scope.hpp"
#include "graft/pattern/term.hpp"

namespace graft::detail {

template <IsTerm Left>
inline constexpr Scope scope_of{table_of<Left>.nodes[0]};

template <IsTerm Left, IsTerm T, Role R>
inline constexpr Diagnosis diagnosis_of = diagnose(scope_of<Left>, table_of<T>.nodes[0], R);

template <Name Rule, const Diagnosis& D>
using Verdict = ErrorFor<D.mistake, Rule, to_name<D.culprit.size()>(D.culprit)>;

}  // namespace graft::detail
