// `--quantize` and `--calibration`, which turn a model that has been read into a quantised one.
#include <algorithm>
#include <cmath>

#include "command.hpp"
#include "graft/io/npy.hpp"
#include "graft/passes/quantized_io.hpp"
#include "graft/quantize/pipeline.hpp"
#include "graft/rule_files.hpp"
#include "graft/rules/quantize/scheme.hpp"
#include "graft/verify/inputs.hpp"

namespace command {
namespace {

using graft::detail::quote;

/// Below this, the noise is a third of the signal.
constexpr double poor_decibels = 10;
constexpr std::size_t layers_shown = 5;

/// The file of each input.
std::vector<std::string> sample_files(const graft::Graph& graph, const Options& options) {
  const std::vector<std::string> names = graft::input_names(graph.main());
  std::vector<std::string> files(names.size());
  for (const std::string& text : options.calibration) {
    const std::size_t equals = text.find('=');
    const bool is_named = equals != std::string::npos;
    const std::string name = graft::detail::usual_name(text.substr(0, equals), [&](const std::string& each) {
      return std::ranges::count(names, each) != 0;
    });
    const auto at = static_cast<std::size_t>(is_named ? std::ranges::find(names, name) - names.begin()
                                                      : std::ranges::find(files, "") - files.begin());
    if (at == names.size()) {
      throw UsageError(graft::str("--calibration ", quote(text), " is for no input; the model has ",
                                  graft::detail::list_names(names),
                                  graft::detail::did_you_mean(name, names)));
    }
    if (!files[at].empty() || text.ends_with('=')) {
      throw UsageError(graft::str("--calibration must give one file for input ", quote(names[at])));
    }
    files[at] = is_named ? text.substr(equals + 1) : text;
  }
  for (std::size_t k = 0; k < files.size(); ++k) {
    if (files[k].empty()) {
      throw UsageError(graft::str(
          "input ", quote(names[k]),
          " has no samples; give them with --calibration NAME=FILE.npy, or fix it with --constant"));
    }
  }
  return files;
}

graft::SampleCalls read_samples(graft::Graph& graph, const Options& options) {
  graft::Tensors stacked = options.samples;
  if (!options.calibration.empty()) {
    std::ranges::transform(sample_files(graph, options), std::back_inserter(stacked), graft::detail::map_npy);
  }
  return stacked.empty() ? graft::SampleCalls() : graft::stacked_samples(graph, stacked);
}

/// For `verify`: the files of `--input`; or else all samples; or else random numbers.
graft::SampleCalls trials_of(const Model& model, const graft::SampleCalls& samples, const Options& options) {
  if (samples.count > 0 && std::ranges::none_of(model.data, &std::optional<graft::Tensor>::has_value)) {
    return samples;
  }
  const auto source = std::make_shared<const Model>(Model{model.graph.clone(), model.data, {}});
  return {options.steps.value_or(1),
          [source, &options](std::int64_t step) { return inputs_at(*source, options, step); }};
}

/// Gives the inputs that both graphs are run on.
void fit_data(Model& model, const graft::SampleCalls& samples, const Options& options) {
  const graft::Tensors first = samples.count > 0 && !options.steps ? samples.inputs_of(0) : graft::Tensors();
  for (std::size_t k = 0; k < first.size(); ++k) {
    model.data[k] = model.data[k].value_or(first[k]);
  }
  fit_to_ports(model);
}

graft::QuantizeOptions settings_of(const Options& options) {
  return {.activations = options.quantize.value_or(graft::DType::i8), .target = target_of(options)};
}

using Output = graft::NoiseReport::Output;

bool is_poor(const Output& output) {
  return output.unchanged ? *output.unchanged < 0.5 : !(output.decibels >= poor_decibels);
}

}  // namespace

std::string in_decibels(double ratio) {
  return std::isinf(ratio) && ratio > 0 ? "no noise" : graft::str((std::round(ratio * 10) / 10) + 0.0, " dB");
}

std::string figure_of(const Output& output) {
  return output.unchanged ? graft::str(std::floor(*output.unchanged * 1000) / 10, "% unchanged")
                          : in_decibels(output.decibels);
}

void fit_to_ports(Model& model) {
  const graft::Values ports = model.graph.main().arguments();
  for (std::size_t k = 0; k < ports.size(); ++k) {
    std::optional<graft::Tensor>& data = model.data[k];
    if (data && ports[k].type().is_quantized() && graft::dtypes::floats.contains(data->dtype())) {
      data = graft::detail::ptq::to_levels(*data, ports[k].type().quantization(), ports[k].dtype());
    }
  }
}

std::vector<graft::Pass> quantization_passes(const Options& options) {
  if (!options.quantize) {
    return {};
  }
  const graft::QuantizeOptions settings = settings_of(options);
  const graft::Pipeline pipeline = graft::detail::ptq::pipeline(
      graft::rules::lowering_with(own_rules(options)), all_kernels(options), settings);
  std::vector<graft::Pass> listed;  // Without their code, which refers to `settings`.
  for (const graft::Pass& pass : pipeline) {
    listed.push_back({pass.name(), pass.purpose(), nullptr, pass.rules()});
  }
  return listed;
}

void quantize(Model& model, const Options& options) {
  const Progress progress(*options.session, "quantising");
  graft::QuantizeOptions settings = settings_of(options);
  settings.samples = read_samples(model.graph, options);
  if (options.is_verifying) {
    settings.trials = trials_of(model, settings.samples, options);
  }
  settings.progress = [&](std::string_view activity, std::int64_t done, std::int64_t count) {
    progress.show(graft::str(activity, ", ", done, " of ", count));
  };
  model.noise = graft::quantize_model(model.graph, graft::rules::lowering_with(own_rules(options)),
                                      all_kernels(options), settings, watch(options));
  if (options.quantized_io) {
    graft::Pipeline({graft::quantized_io()}).run(model.graph, watch(options));
  }
  fit_data(model, settings.samples, options);
  for (const Output& output : model.noise.outputs) {
    if (is_poor(output)) {
      options.session->report(
          "warning",
          graft::str(
              "output ", quote(output.name), " is mostly noise: ", figure_of(output),
              options.is_verifying ? "" : "; 'graft verify' with the same flags names the noisy layers"));
    }
  }
}

std::string noise_note(const graft::NoiseReport& noise) {
  const auto worst = std::ranges::min_element(noise.outputs, {}, &Output::decibels);
  return graft::str("signal to noise over ", counted(static_cast<std::size_t>(noise.calls), "call"), ": ",
                    figure_of(*worst), " at output ", quote(worst->name),
                    noise.outputs.size() > 1 ? ", the noisiest" : "");
}

std::string noise_text(const graft::NoiseReport& noise) {
  if (noise.calls == 0) {
    return "";
  }
  std::string out = graft::str("signal to noise against the float model, over ",
                               counted(static_cast<std::size_t>(noise.calls), "call"), ":\n");
  for (const Output& output : noise.outputs) {
    out += graft::str("  output ", quote(output.name), ": ", figure_of(output), '\n');
  }
  out += noise.layers.empty() ? "" : "the layers that lose most:\n";
  for (std::size_t k = 0; k < std::min(layers_shown, noise.layers.size()); ++k) {
    const auto& [place, before, after] = noise.layers[k];
    out += graft::str("  ", place, ": from ", in_decibels(before), " to ", in_decibels(after), '\n');
  }
  return out;
}

std::string noise_json(const graft::NoiseReport& noise) {
  const auto output = [](const Output& each) {
    return json::object({{"name", json::text(each.name)},
                         {"snr_db", json::number(each.decibels)},
                         {"unchanged", each.unchanged ? json::number(*each.unchanged) : json::null}});
  };
  const auto layer = [](const graft::NoiseReport::Layer& each) {
    return json::object({{"place", json::text(each.place)},
                         {"input_snr_db", json::number(each.before)},
                         {"snr_db", json::number(each.after)}});
  };
  return json::object({{"calls", json::number(noise.calls)},
                       {"outputs", json::array(noise.outputs, output)},
                       {"layers", json::array(noise.layers, layer)}});
}

}  // namespace command
