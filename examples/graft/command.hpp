// The work behind the `graft` command, which the Python package shares. Only main.cpp knows how the command
// line is parsed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/json/writer.hpp"
#include "graft/ir/graph.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/ir/selection.hpp"
#include "graft/quantize/noise_report.hpp"
#include "graft/rewrite/driver.hpp"
#include "session.hpp"

namespace graft {
class Pass;
class Pipeline;
class Target;
struct PipelineOptions;
struct PipelineReport;
}  // namespace graft

namespace command {

namespace json = graft::detail::json;

/// An argument of the entry, and its elements if they are given.
struct Input {
  graft::InputSpec spec;
  std::optional<graft::Tensor> data{};
};

struct Options {
  Session* session = nullptr;
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> constants;
  /// In place of those two and of `calibration`, for a caller with arrays in memory.
  std::vector<Input> given_inputs;
  graft::Tensors samples;
  std::vector<std::string> outputs;
  std::vector<std::string> wrt;
  std::string signature;
  std::string function;
  std::string destination;
  std::string report;
  std::string target = "portable";
  std::string state;
  std::vector<std::string> dump_after;
  std::optional<graft::DType> quantize;
  std::vector<std::string> calibration;
  graft::Assumption granted = graft::Assumption::none;
  std::uint64_t seed = 0;
  std::int64_t threads = 0;
  std::optional<std::int64_t> steps;
  std::optional<double> tolerance;
  std::vector<std::string> rules;
  std::vector<std::string> rule_files;
  std::optional<std::size_t> trials;
  std::vector<double> numbers;
  std::vector<std::string> types;
  std::optional<double> timeout;
  std::optional<std::string> solver;
  bool may_edit_in_place = false;
  bool is_verifying = false;
  bool keeps_history = false;
  bool partial = false;
  bool quantized_io = false;
  bool generic = false;
  bool split = false;
  bool trace = false;
  bool time_passes = false;
  bool counts = false;
  bool why_not = false;
  bool fold = false;
  bool check = false;
  bool lint = false;
  bool prove = false;
  bool markdown = false;
  bool json = false;
};

/// The command line is at fault, and not the model. The exit status is 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// `verify` has printed its findings, and they are bad. The exit status is 1.
struct Disagreement : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A failure, with a way round it for a note. The exit status is 1.
struct Obstacle : std::runtime_error {
  Obstacle(const char* failure, const char* way_round) : std::runtime_error(failure), advice(way_round) {}

  const char* advice;
};

struct Model {
  graft::Graph graph;
  /// For each argument of the entry, its elements if a file gave them: with `--steps`, those of all calls.
  std::vector<std::optional<graft::Tensor>> data;
  /// What the reader left opaque instead of failing, as `partial` lets it, each with the place of its op.
  std::vector<graft::Error> unread;
  /// What `--quantize` has cost.
  graft::NoiseReport noise{};
  /// The rules that have worked on each node, if `keeps_history`.
  std::shared_ptr<const History> history{};

  [[nodiscard]] Model clone() const { return {graph.clone(), data, unread, noise, history}; }
};

// These check the word for an option, and set it.
void grant(Options& options, const std::string& assumption);
void set_state(Options& options, const std::string& text);
void set_scheme(Options& options, const std::string& text);
void set_seed(Options& options, const std::string& text);
void set_steps(Options& options, const std::string& text);
void set_threads(Options& options, const std::string& text);
void set_tolerance(Options& options, const std::string& text);
void set_trials(Options& options, const std::string& text);
/// What `--assume` takes.
std::vector<std::string> assumptions();

/// Reads the model as `--input`, `--constant` and `--output` select it, and prepares it. If there is a
/// `part`, it stands for the contents of the file.
Model load(const Options& options, std::optional<std::string_view> part = std::nullopt);
/// As `--quantize` asks, and then `--quantized-io`.
void prepare(Model& model, const Options& options);
/// Kernels work on tensors, and not on handles or lists.
void make_runnable(Model& model, const Options& options);
void require_step_axis(const graft::Tensor& data, const std::string& name, std::int64_t steps);
/// Floats for a quantised port become its levels.
void fit_to_ports(Model& model);

/// The inputs of one call: from the files, or else drawn.
graft::Tensors inputs_at(const Model& model, const Options& options, std::int64_t step);

void quantize(Model& model, const Options& options);
/// Those that it runs, for listing.
std::vector<graft::Pass> quantization_passes(const Options& options);
/// The noisiest output, which there must be; all outputs and the worst layers; and everything.
std::string noise_note(const graft::NoiseReport& noise);
std::string noise_text(const graft::NoiseReport& noise);
std::string noise_json(const graft::NoiseReport& noise);

/// Changes a model's graph, and gives the notes that follow the result.
using Change = std::function<std::vector<std::string>(Model&)>;

// Those of `lower`, `rewrite` and `grad`. They refer to `options`.
Change lowering_change(const Options& options);
Change rewriting_change(const Options& options);
Change gradient_change(const Options& options);

/// Reads the model, changes it and writes it.
void convert(const Options& options, const Change& change);
/// To the destination, and with a report if one is named. That needs the `source` that it was lowered from.
void save(const Model& model, const graft::Graph& source, const Options& options);
/// JSON, or a page if the report's name asks for one.
std::string report_of(const Model& lowered, const graft::Graph& source, const Options& options);
std::string to_page(const Model& lowered, const graft::Graph& source, bool is_flatbuffer,
                    const Options& options);
std::string to_svg(const graft::Graph& graph);
std::string in_decibels(double ratio);
/// Its decibels, or for integers the share that is unchanged.
std::string figure_of(const graft::NoiseReport::Output& output);

/// What `verify` found.
struct Verdict {
  std::string text;
  std::string json;
  /// Empty if the graphs agree.
  std::string problem;
  /// Each with its severity.
  std::vector<std::pair<const char*, std::string>> remarks{};
};

/// The model must be runnable. Without the `pipeline` that made `lowered`, nothing is blamed.
Verdict compare(const Model& model, const graft::Graph& lowered, const graft::Pipeline* pipeline,
                const Options& options);
/// On its data, which must be whole.
graft::Tensors run_model(const Model& model, const Options& options);
/// What `info` prints, and what `partition` does.
void describe(Model model, const graft::Pipeline& pipeline, const Options& options);
void write_plan(const Model& model, const graft::Pipeline& pipeline, const Options& options);

/// Throws if `path`, which `flag` leads to, is a file of the model, of an input or of rules.
void refuse_to_replace_source(const Options& options, const char* flag, const std::string& path);

/// The name of a file of rules, or of a text.
struct RuleSource {
  std::string name;
  std::optional<std::string> text{};
};

/// Each can name the custom ops of those before it.
graft::RuleSet read_rules(const std::vector<RuleSource>& sources);

/// Those of `--rules-file`, which is read once.
const graft::RuleSet& own_rules(const Options& options);

/// Whether any were given, even if only in an empty file.
inline bool has_own_rules(const Options& options) {
  return !options.rule_files.empty() || own_rules(options).size() != 0;
}

/// For the ops of all three dialects, and those of `--rules-file`.
const graft::Kernels& all_kernels(const Options& options);

/// The rules and groups that the command line names; or else those of `--rules-file`; or else all.
graft::RuleSet chosen_rules(const Options& options);

/// The passes that follow reading.
graft::Pipeline import_passes(const Options& options);
/// As `--target` and `--state` give it, and the pipeline for it.
graft::Target target_of(const Options& options);
graft::Pipeline lowering(const Options& options);

/// For running a pipeline as the flags ask. They refer to `options`.
graft::PipelineOptions watch(const Options& options);
/// Throws if `--dump-after` names a pass that neither reading nor the pipeline has.
void check_pass_names(const Options& options, const graft::Pipeline& pipeline);
/// Runs a pipeline so, and ends with the tables that the flags ask for.
graft::PipelineReport run_passes(graft::Graph& graph, const graft::Pipeline& pipeline, const Options& options,
                                 const char* activity);
/// Constants aside, as `info` counts them.
std::size_t count_ops(const graft::Graph& graph);
/// Such as "1 op" or "2 ops".
std::string counted(std::size_t count, const char* noun);

// The subcommands. They fail by throwing.
void lower(const Options& options);
void rewrite(const Options& options);
void grad(const Options& options);
void partition(const Options& options);
void run(const Options& options);
void verify(const Options& options);
void info(const Options& options);
void passes(const Options& options);
void rules(const Options& options);

}  // namespace command
