// What one trial of `check` showed.
#pragma once

#include <cstdint>
#include <string>

namespace graft::detail {

struct Outcome {
  enum class Kind : std::uint8_t {
    not_fired,
    skipped,    ///< The source is undefined on these inputs, or they break what the rule assumes.
    undecided,  ///< The sides differ, but only because a sum overflows in one of them.
    agrees,
    wrong,
    no_kernel,
  };
  Kind kind;
  std::string reason{};

  [[nodiscard]] bool shows_nothing() const { return kind == Kind::skipped || kind == Kind::undecided; }
};

}  // namespace graft::detail
