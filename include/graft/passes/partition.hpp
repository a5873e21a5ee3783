// Splits a model between a target and its host.
//
// Only a lowering tells what a target takes. So the parts for the target are lowered, the nodes that are left
// over go to the host, and the model is split again, until nothing is left over.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/ir/plan.hpp"
#include "graft/passes/partition/cutter.hpp"
#include "graft/passes/pipeline.hpp"

namespace graft {
namespace detail::partitioning {

/// The passes of a lowering that need the whole model, and leave the source's ops.
inline Pipeline preparation(const Pipeline& lowering) {
  constexpr std::array<std::string_view, 7> kept{"check-inputs", "variables",  "lists", "prune",
                                                 "fold",         "conditions", "merge"};
  Pipeline early = lowering;
  for (const Pass& each : lowering) {
    if (std::ranges::find(kept, each.name()) == kept.end()) {
      early.remove(each.name());
    }
  }
  return early;
}

/// A leftover is known by its place, but a model need not give each node a name of its own.
inline void tell_places_apart(const Graph& graph) {
  std::unordered_set<std::string> places;
  walk(graph, [&](Op op) {
    if (!is_constant(op) && op.result_count() != 0 && !places.insert(op.place()).second) {
      rename(op.result(), str(op.location().node, '#', op.id()));
    }
  });
}

/// Why no lowering need be tried, if so. Effects keep their order only if one side has them all.
inline std::optional<std::string> why_hopeless(Op op) {
  if (const Attribute* reason = find_attribute(op.attributes(), "graft.unsupported");
      reason != nullptr && reason->sort() == Sort::text) {
    return reason->get<Text>();
  }
  if (op.is_pure()) {
    return std::nullopt;
  }
  return op.spec().is_declared() ? "it has effects, or holds an op that graft does not know"
                                 : "graft does not know this op, or not with these attributes and types";
}

/// Sending its operands to the target would cost as much as the op does.
inline bool only_moves(Op op) {
  bool moves = false;
  for (std::size_t i = 0; i < op.operand_count(); ++i) {
    moves = moves || op.spec().fact(i, op.operand_count()).role == OperandRole::moved;
  }
  return op.spec().has(Trait::copies) || (moves && !op.spec().has(Trait::elementwise));
}

/// Numbers the tensors from 0, in the order in which they come to be.
inline void renumber(Plan& plan) {
  std::unordered_map<std::size_t, std::size_t> numbers;
  const auto number = [&](std::size_t& tensor) {
    tensor = numbers.emplace(tensor, numbers.size()).first->second;
  };
  const auto number_all = [&](std::vector<Plan::Port>& ports) {
    std::ranges::for_each(ports, number, &Plan::Port::tensor);
  };
  number_all(plan.inputs);
  for (Plan::State& variable : plan.state) {
    number(variable.port.tensor);
  }
  for (Plan::Part& part : plan.parts) {
    number_all(part.inputs);
    number_all(part.outputs);
  }
  number_all(plan.outputs);
  std::ranges::for_each(plan.state, number, &Plan::State::next);
}

class Partitioner {
 public:
  Partitioner(Cutter& cutter, const Pipeline& lowering, const PipelineOptions& options)
      : cutter_(cutter), nodes_(cutter.nodes), lowering_(lowering), options_(options) {
    for (const Node& node : nodes_) {
      refusals_.push_back(why_hopeless(node.op));
    }
  }

  std::vector<Plan::Part> run() {
    for (int round = 0;; ++round) {
      refuse_at_unfit_ports();
      const Stages stages = schedule(tasks());
      const std::vector<Members> all = members_of(stages);
      bool is_done = true;
      for (std::size_t stage = 1; stage < all.size(); stage += 2) {
        is_done = (all[stage].empty() || lower(all[stage], stages, round < patient_rounds)) && is_done;
      }
      if (is_done) {
        return collect(all, stages);
      }
    }
  }

 private:
  using Members = std::vector<std::size_t>;
  using Leftovers = std::vector<Leftover>;

  /// One leftover can hide another. Real models take two or three rounds; after these, a part that still
  /// fails goes to the host whole, so that the time stays linear.
  static constexpr int patient_rounds = 16;

  struct Lowered {
    Plan::Part part;
    std::vector<std::string> warnings;
  };

  [[nodiscard]] std::vector<Task> tasks() const {
    std::vector<Task> all;
    std::vector<bool> is_fixed;  // Whether a node computes a constant that is too large to fold.
    std::size_t last_effect = none;
    for (const Node& node : nodes_) {
      Task task{};
      bool fixed = node.op.is_pure();
      for (const Value value : node.needs) {
        const std::size_t producer = cutter_.producer(value);
        fixed = fixed && producer != none && is_fixed[producer];
        task.after.push_back(producer);
      }
      task.after.push_back(node.op.is_pure() ? none : std::exchange(last_effect, all.size()));
      std::erase(task.after, none);
      task.side =
          refusals_[all.size()] ? Side::host : (fixed || only_moves(node.op) ? Side::either : Side::target);
      is_fixed.push_back(fixed);
      all.push_back(std::move(task));
    }
    return all;
  }

  Leftovers try_lowering(Graph& graph, PipelineOptions options) const {
    options.partial = true;
    try {
      return lowering_.run(graph, options).leftovers;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::unsupported) {
        throw;
      }
      return {{error.place(), error.cause()}};
    }
  }

  /// Why the target has no port of this type, if it has none.
  const std::optional<std::string>& why_unfit(const Type& type) {
    const Type plain = type.with(Quantization());
    const auto [known, is_new] = unfit_types_.try_emplace(str(plain));
    if (is_new) {
      Graph graph;
      Builder builder(graph);
      const Value port = builder.argument(plain, "port");
      builder.set_results({port});
      const std::string place = port.op().place();
      for (const Leftover& leftover : try_lowering(graph, {})) {
        if (leftover.place == place) {
          known->second = str(plain, " cannot be a port: ", leftover.reason);
        }
      }
    }
    return known->second;
  }

  /// What the target cannot be handed, or cannot hand back, keeps the neighbour on the host too. Lowerings
  /// would find such a chain only link by link.
  void refuse_at_unfit_ports() {
    const auto check = [this](std::size_t node, Value port) {
      if (node != none && !refusals_[node]) {
        refusals_[node] = why_unfit(port.type());
      }
    };
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const Value value : nodes_[i].needs) {
        const std::size_t producer = cutter_.producer(value);
        check(producer == none || refusals_[producer] ? i : none, value);
      }
    }
    for (std::size_t i = nodes_.size(); i-- > 0;) {
      for (const Value result : nodes_[i].op.results()) {
        check(cutter_.is_given(result) ? i : none, result);
      }
      for (const Value value : nodes_[i].needs) {
        check(refusals_[i] ? cutter_.producer(value) : none, value);
      }
    }
  }

  /// False if something is left over. At least one of the members is then refused.
  bool lower(const Members& members, const Stages& stages, bool is_patient) {
    if (lowered_.contains(members)) {
      return true;
    }
    Lowered attempt{cutter_.cut(members, stages), {}};
    const std::multimap<std::string, std::size_t> suspects = suspects_in(attempt.part, members);
    PipelineOptions options = options_;
    options.warn = [&attempt](const std::string& message) { attempt.warnings.push_back(message); };
    const Leftovers leftovers = try_lowering(attempt.part.graph, options);
    if (leftovers.empty()) {
      attempt.part.is_lowered = true;
      lowered_.emplace(members, std::move(attempt));
    } else if (!refuse_suspects(leftovers, suspects) || !is_patient) {
      for (const std::size_t member : members) {
        refuse(member,
               str("its part cannot be lowered: ", leftovers.front().place, ": ", leftovers.front().reason));
      }
    }
    return leftovers.empty();
  }

  /// The members by each place that they answer for: their own, those in their regions, and their inputs'.
  [[nodiscard]] std::multimap<std::string, std::size_t> suspects_in(const Plan::Part& part,
                                                                    const Members& members) const {
    std::unordered_map<std::size_t, std::string> inputs;
    for (const Value argument : part.graph.main().arguments()) {
      inputs.emplace(part.inputs[inputs.size()].tensor, argument.op().place());
    }
    std::multimap<std::string, std::size_t> suspects;
    for (const std::size_t member : members) {
      suspects.emplace(nodes_[member].op.place(), member);
      for (const Region nested : nodes_[member].op.regions()) {
        walk(nested, [&](Op op) { suspects.emplace(op.place(), member); });
      }
      for (const Value value : nodes_[member].needs) {
        if (const auto input = inputs.find(value.id()); input != inputs.end()) {
          suspects.emplace(input->second, member);
        }
      }
    }
    return suspects;
  }

  /// False if none answers for any of the leftovers.
  bool refuse_suspects(const Leftovers& leftovers, const std::multimap<std::string, std::size_t>& suspects) {
    bool any = false;
    for (const Leftover& leftover : leftovers) {
      for (auto [each, end] = suspects.equal_range(leftover.place); each != end; ++each) {
        refuse(each->second, leftover.reason);
        any = true;
      }
    }
    return any;
  }

  void refuse(std::size_t node, std::string reason) {
    if (!refusals_[node]) {
      refusals_[node] = std::move(reason);
    }
  }

  std::vector<Plan::Part> collect(const std::vector<Members>& all, const Stages& stages) {
    std::vector<Plan::Part> parts;
    for (const Members& members : all) {
      if (!members.empty()) {
        parts.push_back(is_targets(stages[members.front()]) ? take_lowered(members, parts.size())
                                                            : cut_rest(members, stages));
      }
    }
    return parts;
  }

  Plan::Part take_lowered(const Members& members, std::size_t index) {
    auto& [part, warnings] = lowered_.at(members);
    require(part.graph.main().arguments().size() == part.inputs.size() &&
                part.graph.main().results().size() == part.outputs.size(),
            "the lowering added or dropped ports of part ", index);
    for (const std::string& warning : warnings) {
      call_if_set(options_.warn, str("part ", index, ": ", warning));
    }
    return std::move(part);
  }

  Plan::Part cut_rest(const Members& members, const Stages& stages) {
    Plan::Part part = cutter_.cut(members, stages);
    for (const std::size_t member : members) {
      if (const std::optional<std::string>& reason = refusals_[member]) {
        part.refusals.emplace_back(Error::Kind::unsupported, *reason, nodes_[member].op.place());
      }
    }
    return part;
  }

  Cutter& cutter_;
  const std::vector<Node>& nodes_;
  const Pipeline& lowering_;
  const PipelineOptions& options_;
  std::vector<std::optional<std::string>> refusals_;  // For each node, why the target does not take it.
  std::unordered_map<std::string, std::optional<std::string>> unfit_types_;
  std::map<Members, Lowered> lowered_;
};

}  // namespace detail::partitioning

/// Splits a model of one function into the fewest parts that `lowering` takes whole, and the rest between
/// them. `target` names those parts' device. The hooks of `options` see every attempt at lowering a part, but
/// `warn` hears only of the parts that stay.
inline Plan partition(const Graph& model, const Pipeline& lowering, std::string target,
                      PipelineOptions options = {}) {
  namespace own = detail::partitioning;
  if (const std::size_t count = model.functions().size(); count > 1) {
    decline("only one function can be partitioned, but the model has ", count, "; pick one with --function");
  }
  options.partial = false;
  Plan plan{std::move(target), model.clone()};
  own::preparation(lowering).run(plan.source, options);
  remove_dead_code(plan.source);
  own::tell_places_apart(plan.source);
  own::Cutter cutter(plan.source.main());
  plan.parts = own::Partitioner(cutter, lowering, options).run();
  plan.inputs = std::move(cutter.inputs);
  plan.outputs = std::move(cutter.outputs);
  plan.state = std::move(cutter.state);
  own::renumber(plan);
  return plan;
}

}  // namespace graft
