// Says how to feed a lowered graph, since TOSA keeps neither scales nor signs. docs/formats.md has the
// format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graft/io/json/ports.hpp"
#include "graft/passes/variables.hpp"

namespace graft {

/// What a lowered graph is written as, which decides the names of its ports.
enum class FileFormat : std::uint8_t { mlir, tosa };

namespace detail {

class Reporter {
 public:
  /// The variables of `source` must be resolved.
  Reporter(const Graph& source, const Graph& lowered, FileFormat format)
      : source_(source),
        lowered_(lowered),
        arguments_(lowered.main().arguments()),
        results_(lowered.main().results()),
        names_(json::written_names(lowered.main(), format == FileFormat::tosa)),
        own_inputs_(source.main().arguments().size()),
        own_outputs_(source.main().results().size()) {
    require(
        arguments_.size() >= own_inputs_ && results_.size() + own_inputs_ == arguments_.size() + own_outputs_,
        "the lowered graph does not have the ports of the source");
  }

  [[nodiscard]] std::string text() const {
    constexpr int version = 1;
    const Region entry = source_.main();
    return json::document(
        {{"format", json::text("graft-report")},
         {"version", json::number(version)},
         {"inputs", json::array(ports(input_names(entry), entry.arguments(), arguments_, 0))},
         {"outputs", json::array(ports(output_names(entry), entry.results(), results_, arguments_.size()))},
         {"state_ports", json::array(state_ports())},
         {"variables", json::array(variables_of(lowered_), variable)},
         {"needs", json::needs(lowered_)}});
  }

 private:
  using Texts = std::vector<std::string>;

  [[nodiscard]] Texts ports(const Texts& names, const Values& sources, const Values& held,
                            std::size_t first_name) const {
    Texts all;
    for (std::size_t k = 0; k < sources.size(); ++k) {
      all.push_back(
          json::object(json::port(names_[first_name + k], held[k].type(), names[k], sources[k].type())));
    }
    return all;
  }

  /// They follow the model's own ports, and each input has the name of its variable.
  [[nodiscard]] Texts state_ports() const {
    std::map<std::string, Tensor> initial_values;
    for (const auto& [name, initial] : variables_of(source_)) {
      initial_values.emplace(name, initial);
    }
    const Texts names = input_names(lowered_.main());
    Texts all;
    for (std::size_t k = own_inputs_; k < arguments_.size(); ++k) {
      const auto found = initial_values.find(names[k]);
      require(found != initial_values.end(), "input ", quote(names[k]),
              " is no port or variable of the source");
      const Type& type = arguments_[k].type();
      all.push_back(json::object(
          json::port(names_[k], type, names[k], found->second.type()) +
          json::Fields{{"next", json::text(names_[arguments_.size() + own_outputs_ + k - own_inputs_])},
                       {"initial", json::elements(found->second.cast(type.dtype()))}}));
    }
    return all;
  }

  static std::string variable(const Variable& held) {
    return json::object(json::port(held.name, held.initial.type()) +
                        json::Fields{{"initial", json::elements(held.initial)}});
  }

  const Graph& source_;
  const Graph& lowered_;
  Values arguments_;
  Values results_;
  Texts names_;  // Of the arguments, and then the results.
  std::size_t own_inputs_;
  std::size_t own_outputs_;
};

}  // namespace detail

/// JSON with each port's names, types, scale and zero point, the state, and the profiles and extensions that
/// `lowered` needs. `source` is the graph as it was before the lowering, and `kernels` fold its initial
/// state.
inline std::string to_report(const Graph& source, const Graph& lowered, const Kernels& kernels,
                             FileFormat format) {
  Graph resolved = source.clone();
  resolve_variables(resolved, kernels);
  return detail::Reporter(resolved, lowered, format).text();
}

}  // namespace graft
