// The `graft` command: its command line, its diagnostics and its exit status.
#include <CLI/CLI.hpp>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "command.hpp"

namespace command {
namespace {

/// Folding frees weights and makes others of the same size, so a third of a lowering's time would go into
/// page faults. This keeps freed memory for reuse, and asks for huge pages. The heap is extended first,
/// because only addresses that it has can be advised; they take no memory until they are used.
void tune_heap() {
#ifdef __GLIBC__
  constexpr int ahead = 512 << 20;
  constexpr int largest_block = 32 << 20;
  mallopt(M_MXFAST, 0);
  mallopt(M_MMAP_THRESHOLD, largest_block);
  mallopt(M_TRIM_THRESHOLD, 2 * ahead);
  void* start = sbrk(0);
  mallopt(M_TOP_PAD, ahead);
  void* volatile block = std::malloc(largest_block / 2);  // Volatile, or the compiler drops the call.
  std::free(block);
  mallopt(M_TOP_PAD, 1 << 17);
  auto size = static_cast<std::size_t>(static_cast<char*>(sbrk(0)) - static_cast<char*>(start));
  if (std::align(static_cast<std::size_t>(sysconf(_SC_PAGESIZE)), 1, start, size) != nullptr) {
    madvise(start, size, MADV_HUGEPAGE);
  }
#endif
}

enum Status : std::uint8_t { done = 0, failed = 1, misused = 2 };

constexpr const char* footer = R"(Examples:
  graft info model.pb
  graft lower model.pb --input image=1x224x224x3 --output logits -o model.mlir
  graft verify model.pb --seed 7
  graft run model.mlir --input image.npy -o results
  graft rewrite model.pb --rules simplify,relu --trace -o model.dot
  graft rules --check

Exit status: 0 done; 1 a bad model, one that cannot be lowered, or a failed check; 2 wrong usage.)";

/// A subcommand that reads a model, and that calls `action` once the whole command line is parsed.
CLI::App& add_subcommand(CLI::App& app, Options& options, const std::string& name,
                         const std::string& description, void (*action)(const Options&)) {
  CLI::App& sub = *app.add_subcommand(name, description);
  sub.add_option("MODEL", options.model, "A SavedModel, a GraphDef, or MLIR text")
      ->required()
      ->type_name("PATH");
  sub.add_option("--input", options.inputs,
                 "NAME, NAME=1x224x224x3, NAME=scalar, NAME=FILE.npy, or FILE.npy by position.\n"
                 "Repeat it in the order of the arguments. Naming an inner node cuts the graph there")
      ->type_name("INPUT")
      ->allow_extra_args(false);
  sub.add_option("--output", options.outputs,
                 "A result, as NODE, NODE:1 or a signature's key. Repeatable; by default the model's own")
      ->type_name("NAME")
      ->allow_extra_args(false);
  sub.add_option("--signature", options.signature,
                 "Of a SavedModel; by default serving_default or the only one")
      ->type_name("KEY");
  sub.add_option("--function", options.function, "In MLIR text, take only this function, as the entry")
      ->type_name("NAME");
  sub.callback([&options, action] { action(options); });
  return sub;
}

void add_assume(CLI::App& sub, Options& options) {
  std::vector<std::string> names;
  names.reserve(graft::assumption_names.size());
  for (const auto& [assumption, name] : graft::assumption_names) {
    names.emplace_back(name);
  }
  const auto grant = [&options](const std::vector<std::string>& given) {
    for (const auto& [assumption, name] : graft::assumption_names) {
      if (std::find(given.begin(), given.end(), name) != given.end()) {
        options.granted = options.granted | assumption;
      }
    }
  };
  sub.add_option_function<std::vector<std::string>>(
         "--assume", grant, "Allow the rules that are only true under this. Repeatable")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(names));
}

/// CLI11 would wrap a negative seed around, and take NaN for a tolerance.
template <graft::detail::Number T>
T parse_non_negative(const std::string& option, const std::string& text) {
  T number{};
  const char* const end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data(), end, number);
  if (problem != std::errc{} || stop != end || text.starts_with('-') || !std::isfinite(number)) {
    throw UsageError(option + " needs a " + (std::integral<T> ? "whole " : "") + "number from 0 up, not '" +
                     text + "'");
  }
  return number;
}

CLI::Option* add_seed(CLI::App& sub, Options& options, const std::string& description) {
  return sub
      .add_option_function<std::string>(
          "--seed",
          [&options](const std::string& text) {
            options.seed = parse_non_negative<std::uint64_t>("--seed", text);
          },
          description)
      ->type_name("N");
}

void add_verify_options(CLI::App& sub, Options& options) {
  add_seed(sub, options, "For the inputs that no file gives; 0 by default");
  sub.add_option_function<std::string>(
         "--tolerance",
         [&options](const std::string& text) {
           options.tolerance = parse_non_negative<double>("--tolerance", text);
         },
         "For floats, relative to the element or its tensor's root mean square, whichever is larger")
      ->type_name("X");
}

std::string refuse_empty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

/// What `lower` and `rewrite` share.
void add_rewrite_options(CLI::App& sub, Options& options) {
  sub.add_option(
         "-o", options.destination,
         "Write here instead of to standard output; OUT.tosa is a flatbuffer, and OUT.dot is for Graphviz")
      ->type_name("OUT")
      ->check(refuse_empty);
  add_assume(sub, options);
  sub.add_flag("--split-input-file", options.split, "Treat each part between '// -----' lines as a file");
  sub.add_flag("--trace", options.trace, "Show each firing: its rule, its node, the ops replaced and made");
  sub.add_flag("--counts", options.counts, "Show how often each rule fired");
}

void add_rewrite(CLI::App& app, Options& options) {
  CLI::App& sub = add_subcommand(app, options, "rewrite", "Apply only the named rules to a model", rewrite);
  sub.add_option("--rules", options.rules, "Rules or groups, as 'graft rules' lists them. Repeatable")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(refuse_empty)
      ->required();
  add_rewrite_options(sub, options);
  sub.add_flag("--fold", options.fold, "Also fold constants and infer shapes, as 'lower' does");
  sub.add_flag("--why-not", options.why_not, "For each op left that could start a rule, say what stopped it");
}

void add_rules(CLI::App& app, Options& options) {
  CLI::App& sub = *app.add_subcommand("rules", "List the rules as they are written, or test them");
  sub.add_option("NAME", options.rules, "Rules or groups; all by default")->type_name("")->delimiter(',');
  CLI::Option* check =
      sub.add_flag("--check", options.check, "Test each rule on random graphs, on all cores");
  sub.add_flag("--markdown", options.markdown, "List them as a page of Markdown")->excludes(check);
  add_seed(sub, options, "For the random graphs; 0 by default")->needs(check);
  const auto set_trials = [&options](const std::string& text) {
    options.trials = parse_non_negative<std::uint32_t>("--trials", text);
    if (options.trials == 0U) {
      throw UsageError("--trials 0 would check nothing");
    }
  };
  sub.add_option_function<std::string>("--trials", set_trials, "How many graphs to compare for each rule")
      ->type_name("N")
      ->needs(check);
  sub.callback([&options] { rules(options); });
}

void add_subcommands(CLI::App& app, Options& options) {
  CLI::App& lowering =
      add_subcommand(app, options, "lower", "Lower a model to TOSA 1.0, as MLIR text", lower);
  add_rewrite_options(lowering, options);
  lowering.add_flag("--partial", options.partial, "Leave what cannot be lowered in place, and list it");
  add_rewrite(app, options);

  CLI::App& running = add_subcommand(app, options, "run", "Run a model on .npy files", run);
  running.add_option("-o", options.destination, "Write the results to DIR/0.npy, DIR/1.npy, ...")
      ->type_name("DIR")
      ->check(refuse_empty)
      ->required();
  const auto set_threads = [&options](const std::string& text) {
    options.threads = parse_non_negative<std::int64_t>("--threads", text);
    if (options.threads > graft::limits::threads) {
      throw UsageError(graft::str("--threads can be at most ", graft::limits::threads));
    }
  };
  running
      .add_option_function<std::string>("--threads", set_threads,
                                        "How many to use; 0, the default, is one for each core")
      ->type_name("N");

  CLI::App& verifying =
      add_subcommand(app, options, "verify", "Lower a model, run both graphs and compare", verify);
  add_verify_options(verifying, options);
  add_assume(verifying, options);

  add_assume(
      add_subcommand(app, options, "info", "List inputs, outputs, ops, and what cannot be lowered", info),
      options);
  add_rules(app, options);
}

void dispatch(int argc, char** argv) {
  Options options;
  CLI::App app("Rewrites tensor graphs, and lowers TensorFlow models to TOSA 1.0.", "graft");
  app.footer(footer);
  app.set_version_flag("--version", "graft " GRAFT_VERSION);
  app.require_subcommand(0, 1);
  add_subcommands(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return;
  } catch (const CLI::CallForVersion& version) {
    print(graft::str(version.what(), '\n'));
    return;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  // Asking CLI11 for at least one would hide the name of a misspelt subcommand behind this message.
  if (app.get_subcommands().empty()) {
    throw UsageError("a subcommand is required");
  }
}

}  // namespace

void print(std::string_view text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  graft::require(written && std::fflush(stdout) == 0, "cannot write to standard output");
}

void report(const char* severity, std::string_view message) noexcept {
  std::fprintf(stderr, "%s: %.*s\n", severity, static_cast<int>(message.size()), message.data());
}

}  // namespace command

int main(int argc, char** argv) {
  // Past a limit on file size, the write should fail and be cleaned up, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  command::tune_heap();
  try {
    command::dispatch(argc, argv);
    return command::done;
  } catch (const command::UsageError& error) {
    command::report("error", error.what());
    command::report("note", "see 'graft --help'");
    return command::misused;
  } catch (const std::bad_alloc&) {
    command::report("error", "out of memory");
  } catch (const std::exception& error) {
    command::report("error", error.what());
  }
  return command::failed;
}
