// Writes a plan and its parts to a folder, which `read_model` takes. docs/formats.md has the format.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graft/io/files.hpp"
#include "graft/io/json/ports.hpp"
#include "graft/io/mlir.hpp"
#include "graft/io/plan/folder.hpp"
#include "graft/io/tosa.hpp"
#include "graft/ir/plan.hpp"

namespace graft {
namespace detail::plan_file {

inline json::Fields port(const Plan::Port& source, std::string_view name, const Type& type) {
  return json::Fields{{"tensor", json::number(source.tensor)}} +
         json::port(name, type, source.name, source.type);
}

inline std::string own_port(const Plan::Port& own) { return json::object(port(own, own.name, own.type)); }

inline std::string variable(const Plan::State& state) {
  return json::object(
      port(state.port, state.port.name, state.port.type) +
      json::Fields{{"next", json::number(state.next)}, {"initial", json::elements(state.initial)}});
}

inline std::string refusal(const Error& error) {
  return json::object({{"place", json::text(error.place())}, {"reason", json::text(error.cause())}});
}

inline std::string describe(const Plan& plan, std::size_t index) {
  const Plan::Part& part = plan.parts[index];
  const Region entry = part.graph.main();
  const std::vector<std::string> names = json::written_names(entry, part.is_lowered);
  const auto ports = [&](const std::vector<Plan::Port>& sources, const Values& held, std::size_t first_name) {
    std::vector<std::string> all(sources.size());
    for (std::size_t k = 0; k < all.size(); ++k) {
      all[k] = json::object(port(sources[k], names[first_name + k], held[k].type()));
    }
    return json::array(all);
  };
  return json::block({{"file", json::text(part_name(index, part.is_lowered))},
                      {"device", json::text(part.is_lowered ? std::string_view(plan.target) : host_device)},
                      {"inputs", ports(part.inputs, entry.arguments(), 0)},
                      {"outputs", ports(part.outputs, entry.results(), part.inputs.size())},
                      {"needs", part.is_lowered ? json::needs(part.graph) : json::null},
                      {"refusals", json::array(part.refusals, refusal)}});
}

inline std::string describe(const Plan& plan) {
  std::vector<std::string> parts(plan.parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = describe(plan, i);
  }
  return json::document({{"format", json::text(format)},
                         {"version", json::number(version)},
                         {"target", json::text(plan.target)},
                         {"source", json::text(source_name)},
                         {"inputs", json::array(plan.inputs, own_port)},
                         {"outputs", json::array(plan.outputs, own_port)},
                         {"state", json::array(plan.state, variable)},
                         {"parts", json::array(parts)}});
}

/// The plan takes its place last, and then the parts that only the earlier plan had are removed.
inline void write(const std::string& folder, const Plan& plan, OutputFiles& files) {
  make_folder(folder);
  const std::vector<std::string> earlier = written_parts(folder);
  for (std::size_t i = 0; i < plan.parts.size(); ++i) {
    const Plan::Part& part = plan.parts[i];
    OutputFile& file = files.open(path_in(folder, part_name(i, part.is_lowered)));
    if (part.is_lowered) {
      write_tosa(file, part.graph);
    } else {
      mlir::print_for_device(part.graph, host_device, [&file](std::string_view piece) { file.write(piece); });
    }
    file.close();
  }
  write_mlir(files.open(path_in(folder, source_name)), plan.source);
  files.open(path_in(folder, plan_name)).write(describe(plan));
  files.commit();
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    if (std::error_code ignored;
        i >= plan.parts.size() || earlier[i] != part_name(i, plan.parts[i].is_lowered)) {
      std::filesystem::remove(path_in(folder, earlier[i]), ignored);
    }
  }
}

}  // namespace detail::plan_file

/// Writes `plan.json`, each part and the source, and makes the folder if need be. No file is replaced until
/// all are written. Then the parts that only an earlier plan in the folder had are removed.
inline void write_plan(const std::string& folder, const Plan& plan) {
  detail::OutputFiles files;
  detail::plan_file::write(folder, plan, files);
}

}  // namespace graft
