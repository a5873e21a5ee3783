// What a graph has used of the limits that hold for it as a whole. A few bytes of a model can ask for any
// amount of work, and can ask again and again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "graft/ir/error.hpp"
#include "graft/ir/limits.hpp"

namespace graft::detail {

/// `name` is the limit's in `limits.hpp`.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail_past_limit(std::string_view what, std::int64_t limit,
                                                                   std::string_view name) {
  fail(Error::Kind::limit, what, " past the limit of ", limit, " (", name, ')');
}

struct Budget {
  std::int64_t folded_bytes = 0;  // By how much folding has grown the constants.
  std::int64_t fold_work = 0;
  std::int64_t table_elements = 0;
  std::int64_t expanded_ops = 0;
  std::int64_t split_results = 0;
  std::size_t op_ceiling = SIZE_MAX;  // While a right side is built: the first id that it may not use.

  /// Call it before filling a table. Small ones are free, so that a graph may be of any size.
  void spend_on_table(std::int64_t elements) {
    constexpr std::int64_t small = 1024;
    if (elements <= small) {
      return;
    }
    if (elements > limits::table_elements - table_elements) {
      fail_past_limit(str("a table of ", elements, " elements would take the graph's tables"),
                      limits::table_elements, "table_elements");
    }
    table_elements += elements;
  }

  /// Call it before making an op with more than one result.
  [[gnu::noinline]] void spend_on_results(std::size_t results, std::size_t operands) {
    constexpr std::int64_t few = 64;
    const std::int64_t surplus = static_cast<std::int64_t>(results) - static_cast<std::int64_t>(operands);
    if (surplus <= few) {
      return;
    }
    if (surplus > limits::results - split_results) {
      fail_past_limit(str(results, " more results would take the graph's splits"), limits::results,
                      "results");
    }
    split_results += surplus;
  }
};

}  // namespace graft::detail
