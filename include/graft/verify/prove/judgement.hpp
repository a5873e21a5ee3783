// What one way of proving came to.
#pragma once

#include <cstdint>
#include <string>

namespace graft::detail {

struct Judgement {
  enum class Kind : std::uint8_t { open, holds, refuted };

  Kind kind = Kind::open;
  /// What was tried, the counterexample, or why it is open.
  std::string text{};
};

}  // namespace graft::detail
