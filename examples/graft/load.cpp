// From MODEL, --input, --output and --rules-file to a graph, its data and its rules.
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "command.hpp"
#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/io/npy.hpp"
#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "graft/kernels/tosa.hpp"
#include "graft/passes/quantized_io.hpp"
#include "graft/read.hpp"
#include "graft/rule_files.hpp"
#include "history.hpp"

namespace command {
namespace {

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// Reads "1x224x224x3" or "scalar", or a list as Python prints it: "[1, 224, 224, 3]", "(3,)", "1,3".
std::optional<graft::Shape> parse_shape(std::string text) {
  for (std::size_t at = 0; (at = text.find(", ", at)) != std::string::npos;) {
    text.erase(at + 1, 1);
  }
  const bool bracketed =
      (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'));
  if (bracketed) {
    text = text.substr(1, text.size() - (text.size() > 3 && text[text.size() - 2] == ',' ? 3 : 2));
  }
  graft::Shape shape;
  if (text == (bracketed ? "" : "scalar")) {
    return shape;
  }
  const char separator = text.find(',') == std::string::npos ? 'x' : ',';
  const char* const end = text.data() + text.size();
  for (const char* next = text.data();;) {
    const auto [stop, problem] = std::from_chars(next, end, shape.emplace_back());
    if (problem != std::errc{} || shape.back() < 0 || (stop != end && *stop != separator)) {
      return std::nullopt;
    }
    if (stop == end) {
      return shape;
    }
    next = stop + 1;
  }
}

Input from_file(const std::string& name, const std::string& path) {
  const graft::Tensor data = graft::read_npy(path);
  return {{name, data.shape(), data.dtype()}, data};
}

Input parse_input(const std::string& text) {
  const std::size_t equals = text.find('=');
  // A path may hold a '=' too.
  if (text.ends_with(".npy") && (equals == std::string::npos || exists(text))) {
    return from_file("", text);
  }
  const std::string name = text.substr(0, equals);
  if (!name.empty() && equals == std::string::npos) {
    return {{name}};
  }
  if (!name.empty()) {
    const std::string value = text.substr(equals + 1);
    if (const std::optional<graft::Shape> shape = parse_shape(value)) {
      return {{name, shape}};
    }
    if (value.ends_with(".npy") || exists(value)) {
      return from_file(name, value);
    }
  }
  throw UsageError("--input '" + text + "' is none of NAME, NAME=1x224x224x3, NAME=FILE.npy and FILE.npy");
}

/// With `--steps`, the first axis of a file counts the calls, and is no part of the input's shape.
void drop_step_axis(Input& input, const std::string& text, std::int64_t steps) {
  if (!input.data) {
    return;
  }
  require_step_axis(*input.data, "--input '" + text + '\'', steps);
  const graft::Shape& shape = input.data->shape();
  input.spec.shape.emplace(shape.begin() + 1, shape.end());
}

graft::InputSpec parse_constant(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals >= text.size() - 1) {
    throw UsageError("--constant '" + text + "' is not NAME=FILE.npy");
  }
  Input input = from_file(text.substr(0, equals), text.substr(equals + 1));
  input.spec.constant = std::move(input.data);
  return input.spec;
}

bool looks_like_destination(const std::string& name) {
  return name.ends_with(".mlir") || name.ends_with(".tosa") || name.ends_with(".dot");
}

bool looks_like_shape(const std::string& name) { return parse_shape(name).has_value(); }

graft::Dialect dialects(const Options& options) {
  return graft::tf::dialect() + graft::tfl::dialect() + graft::tosa::dialect() +
         graft::custom_ops(own_rules(options));
}

/// If reading fails, this points out the flags that are easily misunderstood.
graft::Graph read(const Options& options, std::optional<std::string_view> part,
                  const graft::Selection& selection) {
  try {
    return part ? graft::parse_model(*part, options.model, dialects(options), selection, watch(options))
                : graft::read_model(options.model, dialects(options), selection, watch(options));
  } catch (const graft::Error&) {
    if (std::any_of(options.outputs.begin(), options.outputs.end(), looks_like_destination)) {
      options.session->report("note", "--output names a result of the model; -o names the file to write");
    }
    if (std::any_of(options.inputs.begin(), options.inputs.end(), looks_like_shape)) {
      options.session->report("note", "a shape follows its input's name, as in --input NAME=1x224x224x3");
    }
    throw;
  }
}

}  // namespace

void require_step_axis(const graft::Tensor& data, const std::string& name, std::int64_t steps) {
  graft::require(data.rank() > 0 && data.dim(0) == steps, name, " holds ", data.type(),
                 ", but its first axis must count the ", steps, " steps");
}

graft::RuleSet read_rules(const std::vector<RuleSource>& sources) {
  const graft::Lexicon shipped = graft::rules::lexicon();
  graft::RuleSet all;
  for (const auto& [name, text] : sources) {
    const graft::Lexicon lexicon = shipped.with(graft::custom_ops(all));
    const graft::RuleSet found =
        text ? graft::parse_rules(*text, lexicon, name) : graft::read_rules(name, lexicon);
    for (const graft::Rule& rule : found.named(name)) {
      if (const graft::Rule* earlier = all.find(rule.name())) {
        graft::fail(name, ": a rule in ", earlier->group(), " is called ", graft::detail::quote(rule.name()),
                    " too");
      }
      all.add(rule);
    }
  }
  return all;
}

const graft::RuleSet& own_rules(const Options& options) {
  std::optional<graft::RuleSet>& own = options.session->own_rules;
  if (!own) {
    std::vector<RuleSource> sources;
    std::ranges::transform(options.rule_files, std::back_inserter(sources),
                           [](const std::string& path) { return RuleSource{path}; });
    own = sources.empty() ? graft::RuleSet() : read_rules(sources);
  }
  return *own;
}

graft::Pipeline import_passes(const Options& options) {
  graft::Pipeline passes = graft::import_passes(dialects(options));
  return options.quantized_io && !options.quantize ? passes.insert_after("fix-inputs", graft::quantized_io())
                                                   : passes;
}

Model load(const Options& options, std::optional<std::string_view> part) {
  const Progress progress(*options.session, "reading");
  graft::Selection selection{
      .outputs = options.outputs,
      .function = options.function,
      .note = [&](const std::string& message) { options.session->report("note", message); },
      .signature = options.signature};
  std::vector<graft::Error> unread;
  if (options.partial) {
    selection.on_unsupported = [&unread](const graft::Error& error) { unread.push_back(error); };
  }
  std::vector<Input> inputs = options.given_inputs;
  for (const std::string& text : options.inputs) {
    inputs.push_back(parse_input(text));
    if (options.steps) {
      drop_step_axis(inputs.back(), text, *options.steps);
    }
  }
  std::vector<std::optional<graft::Tensor>> data;
  for (Input& input : inputs) {
    selection.inputs.push_back(std::move(input.spec));
    data.push_back(std::move(input.data));
  }
  for (const std::string& text : options.constants) {
    selection.inputs.push_back(parse_constant(text));
  }
  Model model{read(options, part, selection), std::move(data), {}};
  model.unread = std::move(unread);
  model.data.resize(model.graph.main().arguments().size());
  prepare(model, options);
  return model;
}

void prepare(Model& model, const Options& options) {
  if (options.keeps_history) {
    model.history = options.session->history =
        model.history ? std::make_shared<History>(*model.history) : std::make_shared<History>(model.graph);
  }
  if (options.quantize) {
    quantize(model, options);
  } else if (options.quantized_io) {
    graft::Pipeline({graft::quantized_io()}).run(model.graph, watch(options));
  }
}

const graft::Kernels& all_kernels(const Options& options) {
  std::optional<graft::Kernels>& all = options.session->kernels;
  if (!all) {
    all = graft::detail::stoppable(graft::tf::kernels() + graft::tfl::kernels() + graft::tosa::kernels() +
                                       graft::custom_kernels(own_rules(options)),
                                   options.session->is_stopped);
  }
  return *all;
}

}  // namespace command
