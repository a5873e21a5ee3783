// `graft lower` and `graft rewrite`, and `graft info`, which tries the same lowering.
#include <algorithm>
#include <cstdio>
#include <set>

#include "command.hpp"
#include "graft/dialect/tosa/profiles.hpp"
#include "graft/io/summary.hpp"
#include "graft/rewrite/trace.hpp"
#include "graft/rules/pipeline.hpp"
#include "json.hpp"
#include "prebuilt/prebuilt.hpp"

namespace command {
namespace {

/// Traces, or else keeps the count of rewrites on the terminal.
Observer observe(const Options& options, const Progress& progress) {
  if (options.trace) {
    return [](const graft::Firing& firing) { report("trace", to_string(firing)); };
  }
  if (!is_interactive()) {
    return {};
  }
  return [&progress, count = std::size_t{0}](const graft::Firing& /*firing*/) mutable {
    constexpr std::size_t step = 500;
    if (++count % step == 0) {
      progress.show(graft::str(count, " rewrites"));
    }
  };
}

void show_counts(const graft::RuleCounts& counts, const Options& options) {
  if (options.counts) {
    clear_progress();
    std::fputs(graft::tabulate(counts).c_str(), stderr);
  }
}

std::vector<std::string> rewrite_graph(graft::Graph& graph, const graft::RuleSet& chosen,
                                       const Options& options) {
  const Progress progress("rewriting");
  if (options.fold) {
    graft::fold_constants(graph, prebuilt::kernels());
  }
  const graft::RuleCounts counts = graft::rewrite(graph, chosen,
                                                  {.kernels = options.fold ? &prebuilt::kernels() : nullptr,
                                                   .granted = options.granted,
                                                   .observer = observe(options, progress)});
  show_counts(counts, options);
  std::vector<std::string> notes =
      graft::explain_idle_rules(graph, chosen, counts, options.granted, options.rules);
  if (options.why_not) {
    const std::vector<std::string> more = graft::explain_remaining_ops(graph, chosen, options.granted);
    notes.insert(notes.end(), more.begin(), more.end());
  }
  return notes;
}

using Leftovers = std::vector<graft::Leftover>;

Leftovers run_lowering(graft::Graph& graph, const Options& options, bool partial) {
  const Progress progress("lowering");
  const graft::LowerReport lowered =
      graft::lower_to_tosa(graph, prebuilt::rules(), prebuilt::kernels(),
                           {.granted = options.granted,
                            .partial = partial,
                            .observer = observe(options, progress),
                            .warn = [](const std::string& message) { report("warning", message); }});
  show_counts(lowered.counts, options);
  return lowered.leftovers;
}

/// Constants aside, as `info` counts them.
std::size_t count_ops(const graft::Graph& graph) {
  std::size_t count = 0;
  graft::detail::for_each_op(graph,
                             [&](graft::Op op) { count += op.is(graft::builtin::constant) ? 0U : 1U; });
  return count;
}

std::string counted(std::size_t count, const char* noun) {
  return graft::str(count, ' ', noun, count == 1 ? "" : "s");
}

/// What the reader passed over, with its reasons, and then the other `leftovers`.
Leftovers after_unread(const Model& model, const Leftovers& leftovers) {
  Leftovers all;
  std::set<std::string> listed;
  for (const graft::Error& error : model.unread) {
    all.push_back({error.place(), error.cause()});
    listed.insert(error.place());
  }
  std::copy_if(leftovers.begin(), leftovers.end(), std::back_inserter(all),
               [&](const graft::Leftover& each) { return !listed.contains(each.place); });
  return all;
}

std::string lower_and_sum_up(Model& model, const Options& options) {
  graft::Graph& graph = model.graph;
  const std::size_t before = count_ops(graph);
  const Leftovers leftovers = after_unread(model, run_lowering(graph, options, options.partial));
  for (const graft::Leftover& leftover : leftovers) {
    report("warning", graft::str(leftover.place, " is not lowered: ", leftover.reason));
  }
  return graft::str("lowered ", counted(before, "op"), " to ", count_ops(graph),
                    leftovers.empty()
                        ? "; the result"
                        : graft::str(", leaving ", counted(leftovers.size(), "node"), "; the lowered part"),
                    " needs ", graft::tosa::requirements(graph));
}

/// Whatever stops the lowering.
Leftovers find_obstacles(graft::Graph& graph, const graft::Summary& summary, const Options& options) {
  // With an input of unknown size, a partial lowering would list every op. A whole one names the input.
  const bool partial = std::all_of(summary.inputs.begin(), summary.inputs.end(),
                                   [](const graft::Summary::Port& input) { return input.type.is_static(); });
  try {
    return run_lowering(graph, options, partial);
  } catch (const graft::Error& error) {
    if (error.kind() != graft::Error::Kind::unsupported) {
      throw;
    }
    return {{error.place(), error.cause()}};
  }
}

std::string list_obstacles(const Leftovers& obstacles) {
  std::string out = obstacles.empty() ? "every node can be lowered\n" : "cannot be lowered:\n";
  for (const auto& [place, reason] : obstacles) {
    out += graft::str("  ", place, place.empty() ? "" : ": ", reason, '\n');
  }
  return out;
}

std::string to_json(const graft::Summary& summary, const Leftovers& obstacles) {
  const auto port = [](const graft::Summary::Port& each) {
    return json::object(json::port(each.name, each.type));
  };
  const auto op = [](const graft::Summary::Count& each) {
    return json::object({{"name", json::text(each.op)}, {"count", json::number(each.count)}});
  };
  const auto obstacle = [](const graft::Leftover& each) {
    return json::object({{"place", json::text_or_null(each.place)}, {"reason", json::text(each.reason)}});
  };
  return json::document({{"inputs", json::array(summary.inputs, port)},
                         {"outputs", json::array(summary.outputs, port)},
                         {"constants", json::number(summary.constants)},
                         {"constant_bytes", json::number(summary.constant_bytes)},
                         {"ops", json::array(summary.ops, op)},
                         {"lowerable", json::boolean(obstacles.empty())},
                         {"obstacles", json::array(obstacles, obstacle)}});
}

}  // namespace

void lower_graph(graft::Graph& graph, const Options& options) { run_lowering(graph, options, false); }

void lower_again(graft::Graph& graph, const Options& options, const Observer& observer) {
  graft::lower_to_tosa(graph, prebuilt::rules(), prebuilt::kernels(),
                       {.granted = options.granted, .observer = observer});
}

void lower(const Options& options) {
  convert(options, [&](Model& model) { return std::vector{lower_and_sum_up(model, options)}; });
}

void rewrite(const Options& options) {
  const graft::RuleSet chosen = chosen_rules(options);
  convert(options, [&](Model& model) { return rewrite_graph(model.graph, chosen, options); });
}

void info(const Options& options) {
  Options lenient = options;
  lenient.partial = true;
  Model model = load(lenient);
  graft::Graph& graph = model.graph;
  const graft::Summary summary = graft::summarize(graph);
  if (!options.json) {
    print(to_string(summary));
  }
  const Leftovers obstacles = after_unread(model, find_obstacles(graph, summary, options));
  print(options.json ? to_json(summary, obstacles) : list_obstacles(obstacles));
}

}  // namespace command
