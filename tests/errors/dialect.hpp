// The least that the rules in mistakes.cpp need. It is precompiled, so each case costs little.
#ifndef GRAFT_TESTS_ERRORS_DIALECT_HPP  // g++ warns of `#pragma once` in a header that it precompiles.
#define GRAFT_TESTS_ERRORS_DIALECT_HPP

#include "graft/pattern/combinators.hpp"
#include "graft/pattern/declare.hpp"
#include "graft/pattern/rule_table.hpp"
#include "graft/pattern/vocabulary.hpp"

namespace tiny {

using namespace graft;

inline Type infer(const Signature& op) { return op.type(0); }

inline constexpr auto neg = declare<"tiny.neg">(operands<"x">, infer);
inline constexpr auto add = declare<"tiny.add">(operands<"x", "y">, infer);
inline constexpr auto sum = declare<"tiny.sum">(operands<"terms...">, infer);
inline constexpr auto roll =
    declare<"tiny.roll">(operands<"x">, attribute<"by", std::int64_t>,
                         attribute<"mode", Text>("wrap").among(texts<"wrap", "edge">), infer);

inline constexpr auto twice = phrase<"twice">(vars::x)(add(vars::x, vars::x));
inline constexpr auto plus_y = phrase<"plus_y">(vars::x)(add(vars::x, vars::y));

}  // namespace tiny

#endif
