// What the printer and the parser must agree on where MLIR's syntax leaves a choice.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "graft/io/text.hpp"

namespace graft {

/// How MLIR text spells TOSA's ops.
enum class MlirForm : std::uint8_t {
  custom,   ///< As MLIR 22 prints them. Later versions have changed this form, and refuse it.
  generic,  ///< As `"tosa.add"(%0, %1)`, which every version with TOSA 1.0 reads.
};

}  // namespace graft

namespace graft::detail::mlir {

/// The attribute that names an argument or a result of a function. Unlike a location, tools keep it.
inline constexpr std::string_view name_attribute = "graft.name";

/// An opaque element type whose spelling is not known.
inline constexpr std::string_view unknown_element = "!graft.opaque";

/// A parsed region keeps its terminator's name in the location of its yield, or this if it had none.
inline constexpr std::string_view no_terminator = "graft.none";

constexpr bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '$' || c == '.'; }

/// Whether it can be written without quotes.
constexpr bool is_word(std::string_view text) {
  return !text.empty() && starts_word(text.front()) && std::all_of(text.begin(), text.end(), continues_word);
}

constexpr bool is_tosa(std::string_view op) { return op.starts_with("tosa."); }
constexpr bool is_tf(std::string_view op) { return op.starts_with("tf."); }
constexpr bool is_tfl(std::string_view op) { return op.starts_with("tfl."); }

/// The op that ends the regions of `op`.
inline std::string usual_terminator(std::string_view op) {
  return is_tf(op) ? "tf.Yield" : std::string(op.substr(0, op.find('.'))) + ".yield";
}

/// The enumeration that an attribute of a TOSA op takes its value from; empty if there is none.
constexpr std::string_view tosa_enumeration(std::string_view attribute) {
  if (attribute == "mode") {
    return "resize_mode";
  }
  const bool is_eponymous =
      attribute == "nan_mode" || attribute == "rounding_mode" || attribute == "block_size";
  return is_eponymous ? attribute : std::string_view();
}

}  // namespace graft::detail::mlir
