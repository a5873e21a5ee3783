// Passes in order, as a value that a host can read, edit and run.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/spelling.hpp"
#include "graft/passes/pass.hpp"

namespace graft {

/// Each pass has a name of its own. Threads may run one pipeline on different graphs.
class Pipeline {
 public:
  /// With `kernels`, sets of rules fold the constants that they make or uncover.
  explicit Pipeline(std::vector<Pass> passes = {}, Kernels kernels = {})
      : Pipeline(detail::Groundwork{.kernels = std::move(kernels)}, std::move(passes)) {}

  /// For graft's own pipelines.
  Pipeline(detail::Groundwork groundwork, std::vector<Pass> passes) : groundwork_(std::move(groundwork)) {
    for (Pass& each : passes) {
      insert(passes_.size(), std::move(each));
    }
  }

  /// The passes, in order.
  [[nodiscard]] auto begin() const { return passes_.begin(); }
  [[nodiscard]] auto end() const { return passes_.end(); }

  /// The pass of that name. An unknown name is an error, here and below.
  [[nodiscard]] const Pass& at(std::string_view name) const { return passes_[position_of(name)]; }

  /// These edit the pipeline, and return it.
  Pipeline& insert_before(std::string_view name, Pass added) {
    return insert(position_of(name), std::move(added));
  }
  Pipeline& insert_after(std::string_view name, Pass added) {
    return insert(position_of(name) + 1, std::move(added));
  }
  Pipeline& remove(std::string_view name) {
    passes_.erase(passes_.begin() + static_cast<std::ptrdiff_t>(position_of(name)));
    return *this;
  }

  /// Runs each pass on the graph, in place. If one throws, the graph stays as far as it had got.
  PipelineReport run(Graph& graph, const PipelineOptions& options = {}) const {  // NOLINT(*-use-nodiscard)
    detail::Proceedings proceedings{groundwork_, passes_};
    const PassContext context{groundwork_.kernels, options, proceedings};
    try {
      for (const Pass& each : passes_) {
        detail::call_if_set(options.before_pass, each, graph);
        each(graph, context);
        detail::call_if_set(options.after_pass, each, graph);
      }
    } catch (const Error&) {
      voice_doubts(context);  // One may be the reason.
      throw;
    }
    voice_doubts(context);
    return std::move(proceedings.report);
  }

 private:
  static void voice_doubts(const PassContext& context) {
    for (const auto& [rule, doubt] : context.run.doubts) {
      if (doubt.stands_if_it_fired || !context.run.report.counts.contains(rule)) {
        context.warn(doubt.warning);
      }
    }
  }

  [[nodiscard]] std::size_t position_of(std::string_view name) const {
    std::vector<std::string> names;
    for (const Pass& each : passes_) {
      if (each.name() == name) {
        return names.size();
      }
      names.push_back(each.name());
    }
    fail("no pass is called ", detail::quote(name), detail::did_you_mean(name, names));
  }

  Pipeline& insert(std::size_t position, Pass added) {
    require(std::none_of(begin(), end(), [&](const Pass& each) { return each.name() == added.name(); }),
            "two passes are called ", detail::quote(added.name()));
    passes_.insert(passes_.begin() + static_cast<std::ptrdiff_t>(position), std::move(added));
    return *this;
  }

  detail::Groundwork groundwork_;
  std::vector<Pass> passes_;
};

}  // namespace graft
