// Puts a question in SMT-LIB to a program such as z3.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "graft/ir/error.hpp"

namespace graft::detail::smt {

struct Answer {
  enum class Kind : std::uint8_t { missing, unknown, unsatisfiable, satisfiable };

  Kind kind;
  std::vector<std::uint64_t> model{};  // The bits of each unknown.
};

/// Only a plain `unsat` proves anything. A solver may print an error and go on.
inline Answer read_answer(std::string_view output) {
  if (output.starts_with("unsat\n")) {
    return {Answer::Kind::unsatisfiable};
  }
  Answer answer{output.starts_with("sat\n") ? Answer::Kind::satisfiable : Answer::Kind::unknown};
  for (std::size_t at = output.find("#x"); at != std::string_view::npos; at = output.find("#x", at + 1)) {
    std::from_chars(output.data() + at + 2, output.data() + output.size(), answer.model.emplace_back(), 16);
  }
  return answer;
}

/// All that arrives before the other end is closed; nothing if the time runs out.
inline std::string read_within(int descriptor, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  std::string output;
  for (std::array<char, 4096> block{};;) {
    const double left =
        seconds - std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    pollfd waiting{descriptor, POLLIN, 0};
    if (left <= 0) {
      return {};
    }
    if (poll(&waiting, 1, static_cast<int>(std::min(left, 1e6) * 1000)) <= 0) {
      continue;
    }
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count <= 0) {
      return output;
    }
    output.append(block.data(), static_cast<std::size_t>(count));
  }
}

/// Runs `program -in`, which is looked up on the path.
inline Answer solve(std::string program, const std::string& script, double seconds) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> input(std::tmpfile(), std::fclose);
  std::array<int, 2> ends{};
  if (!input || std::fputs(script.c_str(), input.get()) < 0 || std::fseek(input.get(), 0, SEEK_SET) != 0 ||
      pipe2(ends.data(), O_CLOEXEC) != 0) {
    return {Answer::Kind::missing};
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::string flag = "-in";
  const std::array<char*, 3> arguments{program.data(), flag.data(), nullptr};
  pid_t child = 0;
  const bool has_started =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  Answer answer{Answer::Kind::missing};
  if (has_started) {
    answer = read_answer(read_within(ends[0], seconds));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
  close(ends[0]);
  return answer;
}

}  // namespace graft::detail::smt
