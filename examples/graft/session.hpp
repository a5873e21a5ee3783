// One piece of work, for the command or for the Python package: where its messages go, and what it has
// loaded.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/files.hpp"
#include "graft/ir/kernel.hpp"
#include "graft/pattern/rule_set.hpp"

namespace command {

class History;

/// One run of one pass.
struct Lap {
  using Clock = std::chrono::steady_clock;

  std::string pass;
  Clock::time_point start = Clock::now();
  std::chrono::duration<double, std::milli> taken{};
  std::size_t ops = 0;
};

class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  /// What was asked for.
  virtual void print(std::string_view lines) = 0;
  /// An error, a warning, a note or a line of the trace.
  virtual void report(const char* severity, std::string_view message) = 0;
  /// Dumps and tables.
  virtual void log(std::string_view text) = 0;
  /// An empty step ends the last. Any thread may call this.
  virtual void show_progress(std::string_view /*step*/, std::string_view /*detail*/) {}
  virtual std::unique_ptr<graft::detail::OutputFiles> output_files() {
    return std::make_unique<graft::detail::OutputFiles>();
  }

  /// Once another thread sets it, the next kernel, rewrite or pass throws `graft::detail::Stopped`.
  std::atomic<bool> is_stopped = false;

  // Each is made when it is first needed.
  std::optional<graft::RuleSet> own_rules;
  std::optional<graft::RuleSet> all_rules;
  std::optional<graft::Kernels> kernels;

  std::vector<Lap> laps;
  /// If there is one, it is told of each rewrite.
  std::shared_ptr<History> history;
};

/// Names the step that is under way, while it lives.
class Progress {
 public:
  Progress(Session& session, const char* step) : session_(session), step_(step) { show(""); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { session_.show_progress("", ""); }

  /// Keep `detail` short: a line that wraps cannot be erased.
  void show(std::string_view detail) const { session_.show_progress(step_, detail); }

 private:
  Session& session_;
  const char* step_;
};

}  // namespace command
