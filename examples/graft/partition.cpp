// `graft partition`.
#include "graft/passes/partition.hpp"

#include <filesystem>
#include <set>

#include "command.hpp"
#include "graft/io/plan.hpp"

namespace command {
namespace {

namespace fs = std::filesystem;
namespace plan_file = graft::detail::plan_file;

std::set<std::string> files_of(const graft::Plan& plan) {
  std::set<std::string> names{std::string(plan_file::plan_name), std::string(plan_file::source_name)};
  for (std::size_t i = 0; i < plan.parts.size(); ++i) {
    names.insert(plan_file::part_name(i, plan.parts[i].is_lowered));
  }
  return names;
}

void refuse_saved_model_folder(const std::string& folder) {
  std::error_code ignored;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (fs::exists(plan_file::path_in(folder, name), ignored)) {
      throw UsageError(graft::str("-o ", folder, " is the folder of a SavedModel; write to another"));
    }
  }
}

/// Of those that are written, and of the earlier parts that are removed.
void refuse_to_replace_sources(const Options& options, std::set<std::string> names) {
  for (std::string& earlier : plan_file::written_parts(options.destination)) {
    names.insert(std::move(earlier));
  }
  for (const std::string& name : names) {
    refuse_to_replace_source(options, "-o", plan_file::path_in(options.destination, name));
  }
}

/// A script that takes DIR/*.tosa would take these too.
void warn_of_strangers(const Options& options, const std::set<std::string>& names) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(options.destination, ignored)) {
    const fs::path& path = entry.path();
    if ((path.extension() == ".tosa" || path.extension() == ".mlir") &&
        !names.contains(path.filename().string())) {
      options.session->report("warning", path.string() + " was there before, and is no part of this plan");
    }
  }
}

std::string sum_up(const graft::Plan::Part& part) {
  const std::string size = counted(count_ops(part.graph), "op");
  if (part.is_lowered) {
    return graft::str(size, " of TOSA; it needs ", graft::tosa::requirements(part.graph));
  }
  if (part.refusals.empty()) {
    return size + " that would not be worth sending to the target";
  }
  const std::size_t others = part.refusals.size() - 1;
  return graft::str(size, " of the source, because of ",
                    others == 0 ? "" : counted(others, "other") + " and ", part.refusals.front().what());
}

}  // namespace

void partition(const Options& options) {
  const graft::Pipeline pipeline = lowering(options);
  Options lenient = options;
  lenient.partial = true;
  write_plan(load(lenient), pipeline, options);
}

void write_plan(const Model& model, const graft::Pipeline& pipeline, const Options& options) {
  refuse_saved_model_folder(options.destination);
  const Progress progress(*options.session, "partitioning");
  const graft::Plan plan = graft::partition(model.graph, pipeline, options.target, watch(options));
  const std::set<std::string> names = files_of(plan);
  refuse_to_replace_sources(options, names);
  plan_file::write(options.destination, plan, *options.session->output_files());
  warn_of_strangers(options, names);
  if (std::ranges::none_of(plan.parts, &graft::Plan::Part::is_lowered)) {
    options.session->report("warning", graft::str("target ", graft::detail::quote(options.target),
                                                  " gets no part of this model"));
  }
  for (std::size_t i = 0; i < plan.parts.size(); ++i) {
    options.session->report("note", graft::str(plan_file::part_name(i, plan.parts[i].is_lowered), " has ",
                                               sum_up(plan.parts[i])));
  }
}

}  // namespace command
