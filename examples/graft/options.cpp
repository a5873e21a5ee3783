// The options whose values are checked.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "command.hpp"
#include "graft/ir/spelling.hpp"

namespace command {
namespace {

using graft::detail::quote;

/// CLI11 would wrap a negative seed around, and take NaN for a tolerance.
template <graft::detail::Number T>
T parse_non_negative(const std::string& option, const std::string& text) {
  T number{};
  const char* const end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data(), end, number);
  if (problem != std::errc{} || stop != end || text.starts_with('-') || !std::isfinite(number)) {
    throw UsageError(option + " needs a " + (std::integral<T> ? "whole " : "") + "number from 0 up, not '" +
                     text + "'");
  }
  return number;
}

}  // namespace

std::vector<std::string> assumptions() {
  std::vector<std::string> names;
  names.reserve(graft::assumption_names.size());
  for (const auto& [assumption, name] : graft::assumption_names) {
    names.emplace_back(name);
  }
  return names;
}

void grant(Options& options, const std::string& assumption) {
  for (const auto& [granted, name] : graft::assumption_names) {
    if (name == assumption) {
      options.granted = options.granted | granted;
      return;
    }
  }
  throw UsageError(graft::str("--assume takes ", graft::detail::list_names(assumptions()), ", not ",
                              quote(assumption), graft::detail::did_you_mean(assumption, assumptions())));
}

void set_state(Options& options, const std::string& text) {
  if (text != "variables" && text != "ports") {
    throw UsageError("--state takes 'variables' or 'ports', not " + quote(text));
  }
  options.state = text;
}

void set_scheme(Options& options, const std::string& text) {
  if (text != "int8" && text != "int16") {
    throw UsageError("--quantize takes 'int8' or 'int16', not " + quote(text));
  }
  options.quantize = text == "int8" ? graft::DType::i8 : graft::DType::i16;
}

void set_seed(Options& options, const std::string& text) {
  options.seed = parse_non_negative<std::uint64_t>("--seed", text);
}

void set_steps(Options& options, const std::string& text) {
  options.steps = parse_non_negative<std::int64_t>("--steps", text);
  if (options.steps == 0 || options.steps > graft::limits::loop_steps) {
    throw UsageError(graft::str("--steps must be from 1 to ", graft::limits::loop_steps));
  }
}

void set_threads(Options& options, const std::string& text) {
  options.threads = parse_non_negative<std::int64_t>("--threads", text);
  if (options.threads > graft::limits::threads) {
    throw UsageError(graft::str("--threads can be at most ", graft::limits::threads));
  }
}

void set_tolerance(Options& options, const std::string& text) {
  options.tolerance = parse_non_negative<double>("--tolerance", text);
}

void set_trials(Options& options, const std::string& text) {
  options.trials = parse_non_negative<std::uint32_t>("--trials", text);
  if (options.trials == 0U) {
    throw UsageError("--trials 0 would check nothing");
  }
}

}  // namespace command
