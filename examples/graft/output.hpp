// The files that the command writes. A signal that ends it leaves none of them half written.
#pragma once

#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "graft/io/files.hpp"

namespace command {

/// Only one may live at a time, and no other thread may run meanwhile.
class OutputFiles : public graft::detail::OutputFiles {
 public:
  OutputFiles() {
    // A signal that is ignored, as under nohup, stays so.
    for (const int signal : signals) {
      struct sigaction action{};
      if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
        action.sa_handler = remove_and_end;
        action.sa_flags = SA_NODEFER;
        ::sigaction(signal, &action, nullptr);
      }
    }
  }
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles() override {
    clear();
    const HeldSignals held;
    temporaries.clear();
  }

  graft::OutputFile& open(const std::string& path) override {
    // A pipe has no temporary file, and the wait for its reader must not be endless.
    if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {
      return graft::detail::OutputFiles::open(path);
    }
    const HeldSignals held;
    graft::OutputFile& file = graft::detail::OutputFiles::open(path);
    temporaries.push_back(file.temporary_path());
    return file;
  }

 private:
  static constexpr std::array signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

  /// Delays the signals while it lives.
  class HeldSignals {
   public:
    HeldSignals() {
      sigset_t held;
      sigemptyset(&held);
      for (const int signal : signals) {
        sigaddset(&held, signal);
      }
      ::sigprocmask(SIG_BLOCK, &held, &before_);
    }
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;
    ~HeldSignals() { ::sigprocmask(SIG_SETMASK, &before_, nullptr); }

   private:
    sigset_t before_{};
  };

  /// Ends by the same signal, so that a shell stops its loop. A container's first process outlives that.
  static void remove_and_end(int signal) {
    for (const std::string& path : temporaries) {
      ::unlink(path.c_str());
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    ::_exit(128 + signal);
  }

  static inline std::vector<std::string> temporaries;  // Changed only while the signals are held.
};

}  // namespace command
