// The `graft` command: from its command line to its exit status.
#include <CLI/CLI.hpp>

#include <csignal>
#include <cstdio>
#include <new>

#include "command.hpp"
#include "graft/ir/spelling.hpp"
#include "heap.hpp"
#include "help.hpp"
#include "terminal.hpp"

namespace command {
namespace {

using graft::detail::did_you_mean;
using graft::detail::list_names;
using graft::detail::quote;

enum Status : std::uint8_t { done = 0, failed = 1, misused = 2 };

std::string refuse_empty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

/// An option whose word `set` checks.
CLI::Option* add_checked(CLI::App& sub, Options& options, const char* flag, const char* type,
                         void (*set)(Options&, const std::string&), const std::string& description) {
  const auto take = [&options, set](const std::string& text) { set(options, text); };
  return sub.add_option_function<std::string>(flag, take, description)->type_name(type);
}

void add_rule_files(CLI::App& sub, Options& options) {
  sub.add_option("--rules-file", options.rule_files,
                 "Rules and custom ops of your own. Repeatable.\n"
                 "A rule with the name of one of graft's takes its place")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->check(refuse_empty);
}

void add_quantized_io(CLI::App& sub, Options& options) {
  sub.add_flag("--quantized-io", options.quantized_io,
               "Take and give integers: drop QUANTIZE and DEQUANTIZE at float ports");
}

/// A subcommand that reads a model, and that calls `action` once the whole command line is parsed.
CLI::App& add_subcommand(CLI::App& app, Options& options, const help::Page& page,
                         void (*action)(const Options&)) {
  CLI::App& sub = *app.add_subcommand(page.name, page.purpose);
  sub.footer(graft::str(help::formats, "\n\n", page.examples));
  sub.add_option("MODEL", options.model, "A file or a folder, in one of the formats below")
      ->required()
      ->type_name("");
  sub.add_option("--input", options.inputs,
                 "NAME, NAME=1x224x224x3, NAME=scalar, NAME=FILE.npy, or FILE.npy by position.\n"
                 "Repeat it in the order of the arguments. An inner node cuts the graph there")
      ->type_name("INPUT")
      ->allow_extra_args(false);
  sub.add_option("--constant", options.constants, "Fix an input, such as a training flag. Repeatable")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false)
      ->check(refuse_empty);
  sub.add_option("--output", options.outputs,
                 "A result: NODE, NODE:1, a TFLite tensor or a signature's key.\n"
                 "Repeatable; by default the model's own")
      ->type_name("NAME")
      ->allow_extra_args(false);
  sub.add_option("--signature", options.signature,
                 "Which signature of a SavedModel or a .tflite file to read")
      ->type_name("KEY");
  sub.add_option("--function", options.function, "In MLIR text, take only this function, as the entry")
      ->type_name("NAME");
  add_quantized_io(sub, options);
  add_rule_files(sub, options);
  sub.callback([&options, action] { action(options); });
  return sub;
}

void add_assume(CLI::App& sub, Options& options) {
  const auto take = [&options](const std::vector<std::string>& given) {
    for (const std::string& name : given) {
      grant(options, name);
    }
  };
  sub.add_option_function<std::vector<std::string>>("--assume", take,
                                                    "Allow rules that need " + list_names(assumptions()))
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_target_name(CLI::App& sub, Options& options) {
  sub.add_option("--target", options.target,
                 "Who will read the result: portable (the default), tosa-1.0, iree, ethos-u55 or ethos-u85.\n"
                 "NAME+EXTENSION and NAME-no-EXTENSION adjust one")
      ->type_name("NAME");
}

void add_target(CLI::App& sub, Options& options) {
  add_target_name(sub, options);
  add_checked(sub, options, "--state", "HOW", set_state,
              "Keep a model's state in TOSA's 'variables', the default where the\n"
              "target has them, or make it further inputs and outputs: 'ports'");
}

CLI::Option* add_scheme(CLI::App& sub, Options& options) {
  return add_checked(sub, options, "--quantize", "TYPE", set_scheme,
                     "Quantise a float model first: int8, or int16 with int8 weights");
}

void add_quantize(CLI::App& sub, Options& options) {
  CLI::Option* scheme = add_scheme(sub, options);
  sub.add_option("--calibration", options.calibration,
                 "Typical values of an input; the first axis counts the samples.\n"
                 "One for each input, unless the model states its ranges")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false)
      ->check(refuse_empty)
      ->needs(scheme);
}

void add_pass_options(CLI::App& sub, Options& options) {
  sub.add_flag("--trace", options.trace,
               "Show each change: its rule or pass, its node, the ops replaced and made");
  sub.add_option("--dump-after", options.dump_after, "Show the graph after these passes, or after 'all'")
      ->type_name("PASS")
      ->delimiter(',')
      ->allow_extra_args(false);
  sub.add_flag("--time-passes", options.time_passes, "Show how long each pass took");
}

void add_json(CLI::App& sub, Options& options) {
  sub.add_flag("--json", options.json, "Write one JSON object to standard output instead of text");
}

void add_steps(CLI::App& sub, Options& options) {
  add_checked(sub, options, "--steps", "N", set_steps,
              "Call the model N times, and keep its state between calls.\n"
              "The first axis of each file then counts the calls");
}

void add_verify_options(CLI::App& sub, Options& options) {
  add_checked(sub, options, "--seed", "N", set_seed, "For the inputs that no file gives; 0 by default");
  add_checked(sub, options, "--tolerance", "X", set_tolerance,
              "For floats; relative to the element or its tensor's root mean square,\n"
              "whichever is larger. By default 1e-4 for f32 and 1e-2 for f16");
}

/// What `lower` and `rewrite` share.
void add_rewrite_options(CLI::App& sub, Options& options) {
  sub.add_option("-o", options.destination,
                 "Write MLIR text here instead of to standard output.\n"
                 "OUT.tosa is a TOSA flatbuffer, OUT.svg a picture, and OUT.dot one for Graphviz")
      ->type_name("OUT")
      ->check(refuse_empty);
  sub.add_flag("--generic", options.generic, "Write MLIR's generic form, which every version reads");
  add_assume(sub, options);
  sub.add_flag("--split-input-file", options.split, "Treat each part between '// -----' lines as a file");
  add_pass_options(sub, options);
  sub.add_flag("--counts", options.counts, "Show how often each rule fired");
}

void add_rewrite(CLI::App& app, Options& options) {
  CLI::App& sub = add_subcommand(app, options, help::rewrite, rewrite);
  sub.add_option(
         "--rules", options.rules,
         "Rules or groups, as 'graft rules' lists them. Repeatable;\nby default those of --rules-file")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(refuse_empty);
  add_rewrite_options(sub, options);
  sub.add_flag("--fold", options.fold, "Also fold constants and infer shapes, as 'lower' does");
  sub.add_flag("--why-not", options.why_not, "For each op left that could start a rule, say what stopped it");
}

void add_grad(CLI::App& app, Options& options) {
  CLI::App& sub = add_subcommand(app, options, help::grad, grad);
  sub.add_option("--wrt", options.wrt, "Inputs, weights or inner nodes; each gives one result. Repeatable")
      ->type_name("NAME")
      ->check(refuse_empty)
      ->required();
  add_rewrite_options(sub, options);
}

void add_partition(CLI::App& app, Options& options) {
  CLI::App& sub = add_subcommand(app, options, help::partition, partition);
  sub.add_option("-o", options.destination,
                 "Write DIR/*.tosa for the target, DIR/*.mlir for the rest, and DIR/plan.json")
      ->type_name("DIR")
      ->check(refuse_empty)
      ->required();
  add_target_name(sub, options);
  add_quantize(sub, options);
  add_assume(sub, options);
}

void add_rules(CLI::App& app, Options& options) {
  CLI::App& sub = *app.add_subcommand(help::rules.name, help::rules.purpose);
  sub.footer(help::rules.examples);
  sub.add_option("NAME", options.rules, "Rules, groups or phrases; by default those of --rules-file, or all")
      ->type_name("")
      ->delimiter(',');
  add_rule_files(sub, options);
  CLI::Option* check =
      sub.add_flag("--check", options.check, "Test each rule on random graphs, on all cores");
  CLI::Option* lint =
      sub.add_flag("--lint", options.lint, "Find rules that shadow, overlap or undo each other")
          ->excludes(check);
  CLI::Option* prove =
      sub.add_flag("--prove", options.prove, "Prove each rule as far as can be, and label it")
          ->excludes(check, lint);
  sub.add_flag("--markdown", options.markdown,
               "List them as a page of Markdown; with --prove, and their labels")
      ->excludes(check, lint);
  sub.add_option("--timeout", options.timeout,
                 "Seconds for trying all 32-bit inputs, over all rules; 300 by default")
      ->type_name("S")
      ->check(CLI::Range(0.0, 1e8))
      ->needs(prove);
  sub.add_option("--solver", options.solver, "A program that reads SMT-LIB as 'z3 -in' does; z3 by default")
      ->type_name("PROGRAM")
      ->needs(prove);
  CLI::Option* numbers =
      sub.add_option("--number", options.numbers, "A number to try as a size, a constant or an attribute")
          ->type_name("X")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->excludes(lint);
  CLI::Option* types =
      sub.add_option("--type", options.types, "A type to offer the operands, such as 1x56x56x64xf32")
          ->type_name("TYPE")
          ->allow_extra_args(false)
          ->excludes(lint);
  CLI::Option* seed =
      add_checked(sub, options, "--seed", "N", set_seed, "For the random graphs; 0 by default");
  CLI::Option* trials = add_checked(sub, options, "--trials", "N", set_trials,
                                    "How many graphs for each rule; 200 by default, and 100 for --lint");
  sub.callback([&options, seed, trials, numbers, types] {
    for (const CLI::Option* option : {seed, trials, numbers, types}) {
      if (option->count() != 0 && !options.check && !options.lint && !options.prove) {
        throw UsageError(option->get_name() + " requires --check or --lint, or --prove");
      }
    }
    rules(options);
  });
}

void add_passes(CLI::App& app, Options& options) {
  CLI::App& sub = *app.add_subcommand(help::passes.name, help::passes.purpose);
  sub.footer(help::passes.examples);
  add_target(sub, options);
  add_scheme(sub, options);
  add_quantized_io(sub, options);
  sub.callback([&options] { passes(options); });
}

void add_subcommands(CLI::App& app, Options& options) {
  CLI::App& lowering = add_subcommand(app, options, help::lower, lower);
  add_target(lowering, options);
  add_quantize(lowering, options);
  add_rewrite_options(lowering, options);
  lowering.add_flag("--partial", options.partial, "Leave what cannot be lowered in place, and list it");
  lowering
      .add_option("--report", options.report,
                  "Also write each port's name, type, scale and zero point, the state,\nand what the result "
                  "needs, as JSON. FILE.html is a page that\nalso shows each node's rules, and the noise")
      ->type_name("FILE")
      ->check(refuse_empty)
      ->excludes("--split-input-file");
  add_partition(app, options);
  add_rewrite(app, options);
  add_grad(app, options);

  CLI::App& running = add_subcommand(app, options, help::run, run);
  running.add_option("-o", options.destination, "Write the results to DIR/0.npy, DIR/1.npy, ...")
      ->type_name("DIR")
      ->check(refuse_empty)
      ->required();
  add_steps(running, options);
  add_checked(running, options, "--threads", "N", set_threads,
              "How many to use; 0, the default, is one for each core");

  CLI::App& verifying = add_subcommand(app, options, help::verify, verify);
  add_verify_options(verifying, options);
  add_steps(verifying, options);
  add_target(verifying, options);
  add_quantize(verifying, options);
  add_assume(verifying, options);
  add_pass_options(verifying, options);
  add_json(verifying, options);

  CLI::App& informing = add_subcommand(app, options, help::info, info);
  add_target(informing, options);
  add_assume(informing, options);
  add_pass_options(informing, options);
  add_json(informing, options);
  add_rules(app, options);
  add_passes(app, options);
}

std::vector<std::string> flags_of(const CLI::App& app) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) {
      flags.push_back(option->get_name());
    }
  }
  return flags;
}

std::vector<std::string> subcommands_of(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* sub : app.get_subcommands({})) {
    names.push_back(sub->get_name());
  }
  return names;
}

/// Throws for the first word that the parser had no use for. It is often the cause of the parser's own error.
void refuse_stray_word(const CLI::App& app) {
  if (const std::vector<std::string> stray = app.remaining(); !stray.empty() && stray[0] != "--") {
    const std::vector<std::string> names = subcommands_of(app);
    const bool means_flag = stray[0].starts_with('-') || stray[0] == "help" || stray[0] == "version";
    const std::string hint = did_you_mean(stray[0], means_flag ? flags_of(app) : names);
    throw UsageError(
        graft::str("expected one of ", list_names(names), ", but found ", quote(stray[0]), hint));
  }
  for (const CLI::App* sub : app.get_subcommands()) {
    for (const std::string& word : sub->remaining()) {
      if (!word.starts_with('-')) {
        const bool writes = sub->get_option_no_throw("-o") != nullptr && sub->count("-o") == 0;
        throw UsageError(graft::str(sub->get_name(), " takes one model, and has no use for ", quote(word),
                                    writes ? "; say where to write with -o" : ""));
      }
      if (const std::string flag = word.substr(0, word.find('=')); flag != "--") {
        throw UsageError(graft::str(sub->get_name(), " has no flag ", quote(flag),
                                    flag.size() > 2 ? did_you_mean(flag, flags_of(*sub)) : ""));
      }
    }
  }
}

void dispatch(CLI::App& app, const Options& options, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    options.session->print(app.help());
    return;
  } catch (const CLI::CallForVersion& version) {
    options.session->print(graft::str(version.what(), '\n'));
    return;
  } catch (const CLI::ParseError& error) {
    refuse_stray_word(app);
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty()) {
    throw UsageError("a subcommand is required: one of " + list_names(subcommands_of(app)));
  }
}

/// A script that asked for JSON gets it, whatever went wrong.
Status report_failure(const Options& options, const char* message) {
  if (options.json) {
    std::fputs(json::document({{"error", json::text(message)}}).c_str(), stdout);
  }
  options.session->report("error", message);
  return failed;
}

Status execute(int argc, char** argv) {
  Terminal terminal;
  Options options;
  options.session = &terminal;
  CLI::App app(help::overview.purpose, help::overview.name);
  app.footer(graft::str(help::formats, "\n\n", help::overview.examples));
  app.set_version_flag("--version", "graft " GRAFT_VERSION);
  app.require_subcommand(0, 1);
  add_subcommands(app, options);
  try {
    dispatch(app, options, argc, argv);
    return done;
  } catch (const UsageError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    options.session->report("error", error.what());
    options.session->report(
        "note", graft::str("see 'graft ", chosen.empty() ? "" : chosen[0]->get_name() + ' ', "--help'"));
    return misused;
  } catch (const Disagreement& error) {
    options.session->report("error", error.what());
    return failed;
  } catch (const Obstacle& error) {
    options.session->report("error", error.what());
    options.session->report("note", error.advice);
    return failed;
  } catch (const std::bad_alloc&) {
    return report_failure(options, "out of memory");
  } catch (const std::exception& error) {
    return report_failure(options, error.what());
  }
}

}  // namespace
}  // namespace command

int main(int argc, char** argv) {
  // Past a limit on file size, the write should fail and be cleaned up, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  command::tune_heap();
  return command::execute(argc, argv);
}
