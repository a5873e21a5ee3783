// Bounds on what graft accepts. All are far above real models; past one, the error's kind is `limit`.
#pragma once

#include <cstdint>

namespace graft::limits {

/// The most dimensions of a tensor.
inline constexpr std::int64_t rank = 32;
/// The most elements that a type may describe. Small enough that index arithmetic cannot overflow.
inline constexpr std::int64_t elements = std::int64_t{1} << 40;
/// The most bytes that one tensor may hold in memory.
inline constexpr std::int64_t tensor_bytes = std::int64_t{1} << 32;
/// The most bytes that the tensors which a run holds at one time may have, constants aside.
inline constexpr std::int64_t run_bytes = std::int64_t{1} << 33;
/// The most bytes read from a pipe or a device, which may never end.
inline constexpr std::int64_t stream_bytes = std::int64_t{1} << 31;
/// The most results of one op, and of all of a graph's wide splits together.
inline constexpr std::int64_t results = std::int64_t{1} << 20;
/// The deepest nesting of regions, and of brackets in a text format.
inline constexpr std::int64_t nesting = 64;
/// The most ops that inlining calls may add to a graph.
inline constexpr std::int64_t inlined_ops = std::int64_t{1} << 21;
/// The most steps that running one loop may take, so that an endless one ends in an error.
inline constexpr std::int64_t loop_steps = std::int64_t{1} << 20;
/// Folding leaves an op alone if its results would outgrow its operands by more elements than this.
inline constexpr std::int64_t fold_growth = std::int64_t{1} << 16;
/// The most bytes by which all folding together may grow a graph's constants.
inline constexpr std::int64_t folded_bytes = std::int64_t{1} << 30;
/// The most work that all folding of a graph may take, in multiplications; an element that is read or
/// written counts as 16. Past it, all but the smallest ops stay unfolded.
inline constexpr std::int64_t fold_work = std::int64_t{1} << 32;
/// What each byte of a model's own constants adds to that, so that weights of any size are folded.
inline constexpr std::int64_t fold_work_per_byte = 512;
/// The most elements in all the large tables that are spelt out for a graph: indices, ranges, masks, and
/// constants whose file only says to repeat the last number.
inline constexpr std::int64_t table_elements = std::int64_t{1} << 26;
/// The longest list that `range_of` gives a rule, and so the most groups or parts of one op that is lowered.
inline constexpr std::int64_t range_length = std::int64_t{1} << 18;
/// The most ops that rules may make in all, beyond the few hundred that each rewrite has for free.
inline constexpr std::int64_t expanded_ops = std::int64_t{1} << 21;
/// The most terms of a rule once its phrases are spelt out, and of its left side, which the matcher recurses
/// on.
inline constexpr std::int64_t rule_terms = 16384;
inline constexpr std::int64_t pattern_terms = 1024;
/// The most steps of loops, and items of lists, that one right side or guard may work through.
inline constexpr std::int64_t rule_steps = std::int64_t{1} << 24;
/// A rule with `if_exact` does not apply if it would have to be tried on more inputs than this, or if its two
/// sides have more values.
inline constexpr std::int64_t exact_work = std::int64_t{1} << 18;
inline constexpr std::int64_t exact_values = 512;
/// The most rules in one text, and the most terms that its names and phrases may stand for in all.
inline constexpr std::int64_t text_rules = 16384;
inline constexpr std::int64_t text_terms = std::int64_t{1} << 20;

/// Threads that one interpreter may be asked for.
inline constexpr std::int64_t threads = 1024;

}  // namespace graft::limits
