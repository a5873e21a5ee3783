// graft._graft: the work of the command, for Python. Arrays cross as .npy bytes, and text as bytes that may
// be no UTF-8.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "../graft/command.hpp"
#include "graft/io/file.hpp"
#include "graft/io/mlir.hpp"
#include "graft/io/mlir/split.hpp"
#include "graft/io/npy.hpp"
#include "graft/passes/pipeline.hpp"
#include "graft/targets/target.hpp"

namespace nb = nanobind;

/// Takes `str` or `bytes`, and gives `bytes`.
template <>
struct nb::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("bytes"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded = PyUnicode_Check(source.ptr())
                               ? steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"))
                               : borrow(source);
    if (!encoded.is_valid() || !PyBytes_Check(encoded.ptr())) {
      PyErr_Clear();
      return false;
    }
    const auto given = borrow<bytes>(encoded);
    value.assign(given.c_str(), given.size());
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyBytes_FromStringAndSize(text.data(), std::ssize(text));
  }
};

namespace command {
namespace {

using Strings = std::vector<std::string>;
using Arrays = std::vector<std::optional<std::string>>;

graft::Tensor to_tensor(const std::string& npy) { return graft::parse_npy(npy, "an array"); }

std::string to_npy(const graft::Tensor& tensor) {
  const graft::Tensor dense = tensor.dense();
  return graft::detail::npy::header_for(graft::detail::as_pairs(tensor.type()))
      .append(reinterpret_cast<const char*>(dense.bytes().data()), dense.bytes().size());
}

/// One call from Python. It keeps its messages until that has the GIL again.
struct Job final : Session {
  Options options;
  std::string printed;
  std::vector<std::pair<std::string, std::string>> messages;

  Job() { options.session = this; }

  void print(std::string_view lines) override { printed += lines; }
  void report(const char* severity, std::string_view message) override {
    messages.emplace_back(severity, message);
  }
  void log(std::string_view text) override { messages.emplace_back("log", text); }

  /// Each input is its name, and perhaps a shape, its elements, and whether those fix it.
  void select(const std::vector<std::tuple<std::string, std::optional<graft::Shape>,
                                           std::optional<std::string>, bool>>& inputs) {
    for (const auto& [name, shape, npy, is_constant] : inputs) {
      Input& input = options.given_inputs.emplace_back(Input{{name, shape}});
      if (npy) {
        const graft::Tensor elements = to_tensor(*npy);
        input.spec = {name, elements.shape(), elements.dtype()};
        (is_constant ? input.spec.constant : input.data) = elements;
      }
    }
  }

  /// One model, or one for each part.
  std::vector<Model> read(std::optional<std::string> contents) {
    std::vector<Model> models;
    if (!options.split) {
      models.push_back(load(options, contents));
      return models;
    }
    const std::string text =
        contents ? *std::move(contents) : std::string(graft::MappedFile(options.model).text());
    for (const graft::MlirPart& part : graft::split_mlir(text)) {
      models.push_back(load(options, part.in_place()));
    }
    return models;
  }

  Model prepared(const Model& model, const Strings& samples) {
    std::ranges::transform(samples, std::back_inserter(options.samples), to_tensor);
    Model copy = model.clone();
    prepare(copy, options);
    return copy;
  }

  template <Change (*Make)(const Options&)>
  Model changed(const Model& model) {
    Model copy = model.clone();
    for (const std::string& note : Make(options)(copy)) {
      report("note", note);
    }
    if (const std::size_t count = copy.graph.main().arguments().size(); count != copy.data.size()) {
      copy.data.assign(count, std::nullopt);  // State has changed the ports.
    }
    return copy;
  }

  /// Inputs that are left out keep the data that they have.
  [[nodiscard]] Model fed(const Model& model, const Arrays& inputs) const {
    Model copy = model.clone();
    graft::require(inputs.size() <= copy.data.size(), "the model has ", counted(copy.data.size(), "input"),
                   ", but was given ", inputs.size());
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      copy.data[k] = inputs[k] ? to_tensor(*inputs[k]) : copy.data[k];
    }
    for (const std::optional<graft::Tensor>& data : copy.data) {
      if (data && options.steps) {
        require_step_axis(*data, "an input", *options.steps);
      }
    }
    make_runnable(copy, options);
    return copy;
  }

  [[nodiscard]] Strings results(const Model& model, const Arrays& inputs) const {
    Strings out;
    std::ranges::transform(run_model(fed(model, inputs), options), std::back_inserter(out), to_npy);
    return out;
  }

  std::tuple<std::string, std::string, std::string> compared(const Model& model, const Model& lowered,
                                                             const Arrays& inputs, bool can_blame) {
    Model source = fed(model, inputs);
    fit_to_ports(source);
    const std::optional pipeline = can_blame ? std::optional(lowering(options)) : std::nullopt;
    Model result = lowered.clone();
    make_runnable(result, options);
    const Verdict verdict = compare(source, result.graph, pipeline ? &*pipeline : nullptr, options);
    messages.insert(messages.end(), verdict.remarks.begin(), verdict.remarks.end());
    return {verdict.text, verdict.json, verdict.problem};
  }

  graft::MlirForm form() {
    options.generic = options.generic || target_of(options).needs_generic_form();
    return options.generic ? graft::MlirForm::generic : graft::MlirForm::custom;
  }
};

/// A field of the options, by the name that Python has for it.
template <std::copyable T>
struct Field {
  std::string_view name;
  T Options::* member;
};

template <std::copyable T>
bool set_field(Options& options, std::string_view name, nb::handle value,
               std::initializer_list<Field<T>> fields) {
  for (const Field<T>& field : fields) {
    if (field.name == name) {
      return nb::try_cast(value, options.*field.member);
    }
  }
  return false;
}

bool set_checked(Options& options, std::string_view name, nb::handle value) {
  using Setter = std::pair<std::string_view, void (*)(Options&, const std::string&)>;
  for (const auto& [known, set] : {Setter{"assume", grant},
                                   {"state", set_state},
                                   {"quantize", set_scheme},
                                   {"seed", set_seed},
                                   {"steps", set_steps},
                                   {"threads", set_threads},
                                   {"tolerance", set_tolerance},
                                   {"trials", set_trials}}) {
    if (known == name) {
      set(options, nb::str(value).c_str());
      return true;
    }
  }
  return false;
}

void set_option(Job& job, const std::string& name, nb::handle value) {
  Options& all = job.options;
  // clang-format off
  const bool is_set = set_checked(all, name, value) ||
      set_field<std::string>(all, name, value, {{"model", &Options::model}, {"destination", &Options::destination},
          {"report", &Options::report}, {"signature", &Options::signature}, {"function", &Options::function},
          {"target", &Options::target}}) ||
      set_field<Strings>(all, name, value, {{"outputs", &Options::outputs}, {"wrt", &Options::wrt},
          {"dump_after", &Options::dump_after}, {"names", &Options::rules}, {"types", &Options::types}}) ||
      set_field<bool>(all, name, value, {{"partial", &Options::partial}, {"quantized_io", &Options::quantized_io},
          {"generic", &Options::generic}, {"split_input_file", &Options::split}, {"trace", &Options::trace},
          {"time_passes", &Options::time_passes}, {"counts", &Options::counts}, {"why_not", &Options::why_not},
          {"fold", &Options::fold}, {"check", &Options::check}, {"lint", &Options::lint}, {"prove", &Options::prove},
          {"markdown", &Options::markdown}, {"json", &Options::json}, {"keeps_history", &Options::keeps_history}}) ||
      set_field<std::vector<double>>(all, name, value, {{"numbers", &Options::numbers}}) ||
      set_field<std::optional<double>>(all, name, value, {{"timeout", &Options::timeout}}) ||
      set_field<std::optional<std::string>>(all, name, value, {{"solver", &Options::solver}});
  // clang-format on
  if (!is_set) {
    throw nb::type_error(graft::str(name, " cannot be ", nb::repr(value).c_str()).c_str());
  }
}

/// `type` is raised with the kind, the cause and the place.
void translate(const std::exception_ptr& thrown, void* type) {
  const auto raise = [type](std::string kind, std::string cause, std::string place) {
    PyErr_SetObject(static_cast<PyObject*>(type), nb::make_tuple(kind, cause, place).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const graft::Error& error) {
    constexpr std::array kinds{"invalid", "unsupported", "overflow", "limit"};
    raise(kinds.at(static_cast<std::size_t>(error.kind())), error.cause(), error.place());
  } catch (const UsageError& error) {
    raise("usage", error.what(), "");
  }
}

void bind_job(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> long_work;
  const auto parse = [](Job& /*job*/, const std::vector<std::pair<std::string, std::string>>& sources) {
    std::vector<RuleSource> all;
    std::ranges::transform(sources, std::back_inserter(all),
                           [](const auto& each) { return RuleSource{each.first, each.second}; });
    return read_rules(all);
  };
  nb::class_<Job>(module, "Job")
      .def(nb::init<>())
      .def("set", set_option)
      .def("select", &Job::select)
      .def("use", [](Job& job, const graft::RuleSet& rules) { job.own_rules = rules; })
      .def("stop", [](Job& job) { job.is_stopped = true; })
      .def_ro("printed", &Job::printed)
      .def_ro("messages", &Job::messages)
      .def("parse_rules", parse, long_work)
      .def("read", &Job::read, nb::arg().none(), long_work)
      .def("prepared", &Job::prepared, long_work)
      .def("lowered", &Job::changed<lowering_change>, long_work)
      .def("rewritten", &Job::changed<rewriting_change>, long_work)
      .def("differentiated", &Job::changed<gradient_change>, long_work)
      .def("results", &Job::results, long_work)
      .def("compared", &Job::compared, long_work)
      .def(
          "describe",
          [](Job& job, const Model& model) { describe(model.clone(), lowering(job.options), job.options); },
          long_work)
      .def(
          "partition",
          [](Job& job, const Model& model) { write_plan(model, lowering(job.options), job.options); },
          long_work)
      .def(
          "save",
          [](Job& job, const Model& model, const Model& source) {
            job.form();
            save(model, source.graph, job.options);
          },
          long_work)
      .def(
          "report",
          [](Job& job, const Model& model, const Model& source) {
            return report_of(model, source.graph, job.options);
          },
          long_work)
      .def(
          "mlir", [](Job& job, const Model& model) { return graft::to_mlir(model.graph, job.form()); },
          long_work)
      .def(
          "rules", [](Job& job) { rules(job.options); }, long_work)
      .def("passes", [](Job& job) { passes(job.options); }, long_work);
}

std::vector<std::pair<std::string, std::string>> ports(const Strings& names, const graft::Values& values) {
  std::vector<std::pair<std::string, std::string>> all;
  all.reserve(names.size());
  for (std::size_t k = 0; k < names.size(); ++k) {
    all.emplace_back(names[k], to_string(values[k].type()));
  }
  return all;
}

void bind(nb::module_& module) {
  module.attr("version") = GRAFT_VERSION;
  module.attr("Failure") = nb::steal(PyErr_NewException("graft._graft.Failure", nullptr, nullptr));
  nb::register_exception_translator(translate, nb::object(module.attr("Failure")).ptr());
  nb::class_<graft::RuleSet>(module, "RuleSet").def("names", [](const graft::RuleSet& rules) {
    Strings names;
    std::ranges::transform(rules, std::back_inserter(names),
                           [](const graft::Rule& rule) { return std::string(rule.name()); });
    return names;
  });
  nb::class_<Model>(module, "Model")
      .def("inputs",
           [](const Model& model) {
             return ports(input_names(model.graph.main()), model.graph.main().arguments());
           })
      .def("outputs",
           [](const Model& model) {
             return ports(output_names(model.graph.main()), model.graph.main().results());
           })
      .def("op_count", [](const Model& model) { return count_ops(model.graph); })
      .def("noise", [](const Model& model) { return noise_json(model.noise); })
      .def("svg", [](const Model& model) { return to_svg(model.graph); });
  bind_job(module);
}

}  // namespace
}  // namespace command

NB_MODULE(_graft, module) { command::bind(module); }
