// `--report FILE.html`: one page, with no script and no outside resource.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "command.hpp"
#include "evidence.hpp"
#include "graft/io/json/ports.hpp"
#include "graft/passes/variables.hpp"
#include "history.hpp"
#include "markup.hpp"

namespace command {
namespace {

using markup::element;

constexpr const char* page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="graft-report 1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1, td:first-child { overflow-wrap: anywhere }
h2 { margin-top: 2rem }
section { overflow-x: auto }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .25rem 1rem .25rem 0; border-bottom: 1px solid #8884 }
td { font: 13px/1.7 ui-monospace, monospace; min-width: 5rem }
summary { margin: 1rem 0; cursor: pointer }
meter { width: 8rem }
svg { display: block; margin: auto }
.rule { display: inline-block; margin-right: .8rem }
small { font-family: system-ui, sans-serif; padding: 0 .4rem; border-radius: .6rem; background: #8883 }
.proved { background: #2a65 } .bounded { background: #28d5 } .unchecked { background: #e805 }
</style>
)";

class Grid {
 public:
  explicit Grid(std::initializer_list<std::string> headings) { add("th", headings); }

  /// The cells are markup.
  void add(std::initializer_list<std::string> cells) { add("td", cells); }
  [[nodiscard]] std::string html() const { return element("table", rows_); }

 private:
  void add(const char* tag, std::initializer_list<std::string> cells) {
    std::string row;
    for (const std::string& cell : cells) {
      row += element(tag, cell);
    }
    rows_ += element("tr", row) + '\n';
  }

  std::string rows_;
};

std::string section(const char* id, const char* heading, const std::string& content) {
  return element(graft::str("section id='", id, '\''), element("h2", heading) + '\n' + content) + '\n';
}

template <graft::detail::Number T>
std::string listed(const std::vector<T>& numbers) {
  std::string out;
  for (const T number : numbers) {
    out += graft::str(out.empty() ? "" : ", ", number);
  }
  return out;
}

/// The model's own ports come first, and then those that carry its state.
void add_ports(Grid& grid, const char* role, const std::string* names, const graft::Values& held,
               const std::vector<std::string>& source_names, const graft::Values& sources) {
  for (std::size_t k = 0; k < held.size(); ++k) {
    const bool is_own = k < sources.size();
    const graft::Type& source = (is_own ? sources[k] : held[k]).type();
    const graft::Quantization& levels = source.quantization();
    const std::string axis =
        !levels.empty() && levels.is_per_channel() ? graft::str(" along axis ", levels.axis()) : "";
    grid.add({markup::text(names[k]), is_own ? role : graft::str("state ", role),
              markup::text(to_string(held[k].type())), levels.empty() ? "" : listed(levels.scales()) + axis,
              levels.empty() ? "" : listed(levels.zero_points()),
              json::encoding(source.dtype(), held[k].dtype()), is_own ? markup::text(source_names[k]) : ""});
  }
}

std::string ports_section(graft::Region source, const graft::Graph& lowered, bool is_flatbuffer) {
  const graft::Region entry = lowered.main();
  const std::vector<std::string> names = json::written_names(entry, is_flatbuffer);
  Grid grid{"name", "role", "type", "scale", "zero point", "encoding", "in the source"};
  add_ports(grid, "input", names.data(), entry.arguments(), graft::input_names(source), source.arguments());
  add_ports(grid, "output", names.data() + entry.arguments().size(), entry.results(),
            graft::output_names(source), source.results());
  for (const auto& [name, initial] : graft::variables_of(lowered)) {
    grid.add({markup::text(name), "variable", markup::text(to_string(initial.type())), "", "", "", ""});
  }
  return section("ports", "Ports", grid.html());
}

std::string gauge(double decibels) {
  constexpr double clean = 60;
  return graft::str("<meter max='", clean, "' low='10' high='20' optimum='", clean, "' value='",
                    std::isnan(decibels) ? 0 : std::round(std::clamp(decibels, 0.0, clean)), "'></meter> ",
                    in_decibels(decibels));
}

std::string noise_section(const graft::NoiseReport& noise) {
  if (noise.calls == 0) {
    return "";
  }
  Grid outputs{"output", "signal to noise"};
  for (const graft::NoiseReport::Output& output : noise.outputs) {
    outputs.add({markup::text(output.name), output.unchanged ? figure_of(output) : gauge(output.decibels)});
  }
  Grid layers{"layer", "at its noisiest input", "at its output"};
  for (const auto& [place, before, after] : noise.layers) {
    layers.add({markup::text(place), gauge(before), gauge(after)});
  }
  return section("noise", "Noise",
                 element("p", graft::str("Against the float model, over ",
                                         counted(static_cast<std::size_t>(noise.calls), "call"),
                                         ". Higher is better.")) +
                     outputs.html() +
                     element("p", "The layers that add noise, from the one that adds most:") + layers.html());
}

/// Every rule of graft's is at least tested.
const char* label_of(const std::string& rule, const Options& options) {
  const auto is_in = [&](std::string_view names) {
    return names.find(' ' + rule + ' ') != std::string_view::npos;
  };
  if (own_rules(options).find(rule) != nullptr) {
    return "unchecked";
  }
  if (is_in(evidence::proved)) {
    return "proved";
  }
  return is_in(evidence::bounded) ? "bounded" : "tested";
}

std::string nodes_section(const History& history, const Options& options) {
  Grid grid{"node", "op", "rules, as they fired"};
  Grid others{"node", "op"};
  std::size_t other_count = 0;
  for (const auto& [name, op, rules] : history.nodes()) {
    if (rules.empty()) {
      others.add({markup::text(name), markup::text(op)});
      ++other_count;
      continue;
    }
    std::string cell;
    for (const std::string& rule : rules) {
      const char* label = label_of(rule, options);
      cell += element("span class='rule'",
                      markup::text(rule) + ' ' + element(graft::str("small class='", label, '\''), label));
    }
    grid.add({markup::text(name), markup::text(op), cell});
  }
  constexpr const char* legend =
      "A <b>proved</b> rule holds for every input, and a <b>bounded</b> one for every shape and attribute "
      "up to a bound. A <b>tested</b> one held on random graphs. Your own are <b>unchecked</b> here: "
      "<code>graft rules --prove</code> labels them.";
  const std::string heading =
      "No rule fired at " + counted(other_count, "more node") + ": folded, handled by a pass, or left alone";
  return section(
      "nodes", "Source nodes",
      element("p", legend) + grid.html() +
          (other_count == 0 ? "" : element("details", element("summary", heading) + others.html())));
}

}  // namespace

std::string to_page(const Model& lowered, const graft::Graph& source, bool is_flatbuffer,
                    const Options& options) {
  graft::Graph resolved = source.clone();
  graft::resolve_variables(resolved, all_kernels(options));
  const std::filesystem::path path = options.model;
  const std::string title =
      markup::text((path.has_filename() ? path : path.parent_path()).filename().string());
  const std::string summary =
      graft::str(counted(lowered.history->nodes().size(), "node"), " became ",
                 counted(count_ops(lowered.graph), "op"), " for the target ", options.target,
                 ". The result needs ", graft::tosa::requirements(lowered.graph), '.');
  return graft::str(page_head, element("title", title), '\n', element("h1", title), '\n',
                    element("p id='needs'", markup::text(summary)), '\n',
                    ports_section(resolved.main(), lowered.graph, is_flatbuffer),
                    noise_section(lowered.noise), nodes_section(*lowered.history, options),
                    section("graph", "The lowered graph", to_svg(lowered.graph)), "</html>\n");
}

}  // namespace command
