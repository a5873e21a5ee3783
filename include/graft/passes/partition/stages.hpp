// Sorts tasks into the fewest stages that take turns between the host and the target, in linear time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace graft::detail::partitioning {

/// Who should run a task. One that either can is not worth a stage of its own.
enum class Side : std::uint8_t { host, target, either };

struct Task {
  Side side;
  std::vector<std::size_t> after;  // The earlier tasks that it waits for.
};

/// The stage of each task. Odd ones are the target's.
using Stages = std::vector<std::size_t>;

constexpr bool is_targets(std::size_t stage) { return stage % 2 == 1; }

/// No order that starts at the same stage has a task earlier, so none has fewer stages.
inline Stages earliest(const std::vector<Task>& tasks, std::size_t first) {
  Stages stages;
  for (const Task& task : tasks) {
    std::size_t stage = first;
    for (const std::size_t earlier : task.after) {
      stage = std::max(stage, stages[earlier]);
    }
    const bool fits = task.side == Side::either || (task.side == Side::target) == is_targets(stage);
    stages.push_back(fits ? stage : stage + 1);
  }
  return stages;
}

/// A task that either side can run joins its first user, unless it follows the target's own work.
inline Stages joined_to_users(const std::vector<Task>& tasks, Stages stages) {
  std::vector<bool> stays(tasks.size());
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const auto holds_it = [&](std::size_t earlier) { return stays[earlier] && stages[earlier] == stages[i]; };
    stays[i] = tasks[i].side != Side::either ||
               (is_targets(stages[i]) && std::ranges::any_of(tasks[i].after, holds_it));
  }
  Stages first_use(tasks.size(), SIZE_MAX);
  for (std::size_t i = tasks.size(); i-- > 0;) {
    stages[i] = stays[i] || first_use[i] == SIZE_MAX ? stages[i] : first_use[i];
    for (const std::size_t earlier : tasks[i].after) {
      first_use[earlier] = std::min(first_use[earlier], stages[i]);
    }
  }
  return stages;
}

/// The tasks of each stage, in their order. Some may have none.
inline std::vector<std::vector<std::size_t>> members_of(const Stages& stages) {
  std::vector<std::vector<std::size_t>> members;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    members.resize(std::max(members.size(), stages[i] + 1));
    members[stages[i]].push_back(i);
  }
  return members;
}

/// How many stages the target has, and how many there are in all.
inline std::pair<std::size_t, std::size_t> cost_of(const Stages& stages) {
  std::pair<std::size_t, std::size_t> cost;
  for (const std::vector<std::size_t>& members : members_of(stages)) {
    cost.first += !members.empty() && is_targets(stages[members.front()]) ? 1U : 0U;
    cost.second += members.empty() ? 0U : 1U;
  }
  return cost;
}

/// Either side may start. The target gets everything if the host need do nothing.
inline Stages schedule(const std::vector<Task>& tasks) {
  const bool needs_host =
      std::ranges::any_of(tasks, [](const Task& task) { return task.side == Side::host; });
  const Stages host_first = joined_to_users(tasks, earliest(tasks, 0));
  const Stages target_first = joined_to_users(tasks, earliest(tasks, 1));
  return needs_host && cost_of(host_first) < cost_of(target_first) ? host_first : target_first;
}

}  // namespace graft::detail::partitioning
