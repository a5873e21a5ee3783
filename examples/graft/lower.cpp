// `graft lower` and `graft rewrite`, and `graft info`, which tries the same lowering.
#include <algorithm>
#include <cstring>
#include <set>

#include "command.hpp"
#include "graft/dialect/tosa/profiles.hpp"
#include "graft/io/json/ports.hpp"
#include "graft/io/summary.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/rewrite/trace.hpp"
#include "graft/rule_files.hpp"

namespace command {
namespace {

/// A rule of a file may have taken the place of one that only `rewrite` applies.
void warn_of_unused(const graft::RuleSet& used, const Options& options) {
  const graft::RuleSet& own = own_rules(options);
  if (std::ranges::all_of(own, [&](const graft::Rule& rule) { return used.find(rule.name()) != nullptr; })) {
    return;
  }
  for (const graft::Rule& rule : graft::rules::detail::catalogue(own)) {
    if (graft::detail::is_hosts(rule) && used.find(rule.name()) == nullptr) {
      options.session->report(
          "warning",
          graft::str("rule '", rule.name(),
                     "' replaces one that is no part of the lowering; to apply it, give it another name"));
    }
  }
}

/// Unlike the lowering, it merges no equal ops.
graft::Pipeline rewriting(const graft::RuleSet& chosen, const Options& options) {
  graft::Pipeline pipeline({graft::detail::rules_pass("rewrite", "", chosen, {}, nullptr)},
                           options.fold ? all_kernels(options) : graft::Kernels());
  if (options.fold) {
    pipeline.insert_before("rewrite", graft::pass("fold", graft::detail::fold_pass));
  }
  check_pass_names(options, pipeline);
  return pipeline;
}

std::vector<std::string> rewrite_graph(graft::Graph& graph, const graft::Pipeline& pipeline,
                                       const Options& options) {
  const graft::RuleSet& chosen = pipeline.at("rewrite").rules();
  const graft::RuleCounts counts = run_passes(graph, pipeline, options, "rewriting").counts;
  std::vector<std::string> notes =
      graft::explain_idle_rules(graph, chosen, counts, options.granted, options.rules);
  if (options.why_not) {
    const std::vector<std::string> more = graft::explain_remaining_ops(graph, chosen, options.granted);
    notes.insert(notes.end(), more.begin(), more.end());
  }
  return notes;
}

using Leftovers = std::vector<graft::Leftover>;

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

std::string lower_and_sum_up(Model& model, const graft::Pipeline& pipeline, const Options& options) {
  graft::Graph& graph = model.graph;
  const std::size_t before = count_ops(graph);
  const Leftovers leftovers = after_unread(model, run_passes(graph, pipeline, options, "lowering").leftovers);
  for (const graft::Leftover& leftover : leftovers) {
    options.session->report("warning", graft::str(leftover.place, " is not lowered: ", leftover.reason));
  }
  return graft::str("lowered ", counted(before, "op"), " to ", count_ops(graph),
                    leftovers.empty()
                        ? "; the result"
                        : graft::str(", leaving ", counted(leftovers.size(), "node"), "; the lowered part"),
                    " needs ", graft::tosa::requirements(graph));
}

/// Whatever stops the lowering.
Leftovers find_obstacles(graft::Graph& graph, const graft::Summary& summary, const graft::Pipeline& pipeline,
                         Options options) {
  // A partial lowering would name an input of unknown size, but only a whole one says how to pin it.
  options.partial = std::all_of(summary.inputs.begin(), summary.inputs.end(),
                                [](const graft::Summary::Port& input) { return input.type.is_static(); });
  try {
    return run_passes(graph, pipeline, options, "lowering").leftovers;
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

using Variables = std::vector<graft::Variable>;

/// Where they cannot be found, the lowering tells why.
Variables variables_in(const graft::Graph& source, const Options& options) {
  graft::Graph graph = source.clone();
  try {
    graft::resolve_variables(graph, all_kernels(options));
  } catch (const graft::Error&) {
    return {};
  }
  return graft::variables_of(graph);
}

std::string list_state(const Variables& variables) {
  std::string out = variables.empty() ? "" : graft::str("state: ", variables.size(), '\n');
  for (const auto& [name, initial] : variables) {
    const std::string start =
        initial.is_uniform() ? graft::str(", at first all ", initial.at<double>(0)) : "";
    out += graft::str("  ", graft::detail::escaped(name), ": ", initial.type(), start, '\n');
  }
  return out;
}

std::string to_json(const graft::Variable& variable) {
  json::Fields fields = json::port(variable.name, variable.initial.type());
  fields.emplace_back("initial", json::elements(variable.initial, json::number<double>));
  return json::object(fields);
}

/// Whether the reader or the target refuses some nodes, and not the model as a whole.
bool refuses_nodes(const graft::Error& error) {
  const std::string_view message = error.what();
  return error.kind() == graft::Error::Kind::unsupported &&
         (message.find("node '") != std::string_view::npos ||
          message.find(" cannot be lowered:") != std::string_view::npos);
}

std::string to_json(const graft::Summary& summary, const Variables& state, const Leftovers& obstacles) {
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
                         {"state", json::array(state, [](const auto& each) { return to_json(each); })},
                         {"constants", json::number(summary.constants)},
                         {"constant_bytes", json::number(summary.constant_bytes)},
                         {"ops", json::array(summary.ops, op)},
                         {"lowerable", json::boolean(obstacles.empty())},
                         {"obstacles", json::array(obstacles, obstacle)}});
}

}  // namespace

std::string counted(std::size_t count, const char* noun) {
  return graft::str(count, ' ', noun, count == 1 ? "" : "s");
}

graft::Target target_of(const Options& options) {
  try {
    graft::Target target = graft::targets::parse(options.target);
    if (options.state.empty()) {
      return target;
    }
    return options.state == "ports" ? target.without("variable") : target.with("variable");
  } catch (const graft::Error& error) {
    throw UsageError(error.what());
  }
}

graft::Pipeline lowering(const Options& options) {
  graft::Target target = target_of(options);
  const graft::RuleSet rules = graft::rules::lowering_with(own_rules(options));
  warn_of_unused(rules, options);
  graft::Pipeline pipeline = graft::lowering(target, rules, all_kernels(options));
  check_pass_names(options, pipeline);
  return pipeline;
}

Change lowering_change(const Options& options) {
  return [&options, pipeline = lowering(options)](Model& model) {
    std::vector notes{lower_and_sum_up(model, pipeline, options)};
    if (!model.noise.outputs.empty()) {
      notes.push_back(noise_note(model.noise));
    }
    return notes;
  };
}

Change rewriting_change(const Options& options) {
  if (options.rules.empty() && !has_own_rules(options)) {
    throw UsageError("--rules is required, or --rules-file");
  }
  return [&options, pipeline = rewriting(chosen_rules(options), options)](Model& model) {
    return rewrite_graph(model.graph, pipeline, options);
  };
}

void lower(const Options& options) {
  Options chosen = options;
  chosen.generic = options.generic || target_of(options).needs_generic_form();
  const Change change = lowering_change(chosen);
  try {
    convert(chosen, change);
  } catch (const graft::Error& error) {
    if (!refuses_nodes(error)) {
      throw;
    }
    const bool has_float_edges =
        !options.quantized_io &&
        std::strstr(error.what(), options.quantize ? "no profile pro-fp" : "quantize): ") != nullptr;
    throw Obstacle(
        error.what(),
        has_float_edges
            ? "--quantized-io drops the conversions at float ports, and 'graft partition MODEL -o DIR' "
              "lowers what the target takes"
            : "'graft partition MODEL -o DIR' lowers what the target takes, and keeps the rest");
  }
}

void rewrite(const Options& options) {
  Options editing = options;
  editing.may_edit_in_place = true;
  convert(editing, rewriting_change(options));
}

void info(const Options& options) {
  const graft::Pipeline pipeline = lowering(options);
  Options lenient = options;
  lenient.partial = true;
  describe(load(lenient), pipeline, options);
}

void describe(Model model, const graft::Pipeline& pipeline, const Options& options) {
  graft::Graph& graph = model.graph;
  const graft::Summary summary = graft::summarize(graph);
  const Variables state = variables_in(graph, options);
  if (!options.json) {
    options.session->print(to_string(summary) + list_state(state));
  }
  const Leftovers obstacles = after_unread(model, find_obstacles(graph, summary, pipeline, options));
  options.session->print(options.json ? to_json(summary, state, obstacles) : list_obstacles(obstacles));
}

}  // namespace command
