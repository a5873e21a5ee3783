// Proves an elementwise rule case by case: on every input where they are few, and else with the solver.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "graft/kernels/common/parallel.hpp"
#include "graft/verify/prove/question.hpp"
#include "graft/verify/prove/sweep.hpp"

namespace graft::detail {

class ElementwiseProver {
 public:
  using Clock = std::chrono::steady_clock;

  ElementwiseProver(const Rule& rule, const Kernels& kernels) : cases_(cases_of(rule, kernels)) {}

  /// All that takes a moment. It leaves cases of 32 bits that the solver cannot decide to `finish`.
  void start(const std::string& solver, double seconds) {
    for (const CaseRecipe& recipe : cases_) {
      const std::int64_t bits = input_bits(recipe.left(1));
      Judgement verdict = bits <= few_bits ? sweep(recipe, bits) : Judgement();
      if (verdict.kind == Judgement::Kind::open) {
        // Where no proof is in sight, a quick counterexample is all that it can give.
        const bool has_hope = can_finish_ && !Sweep(recipe, 256).differs_at_random();
        verdict = smt::ask_solver(recipe, solver, has_hope ? seconds : seconds / 15);
        solved_ += verdict.kind == Judgement::Kind::holds ? 1 : 0;
      }
      if (verdict.kind == Judgement::Kind::refuted) {
        verdict_ = verdict;
        return;
      }
      if (verdict.kind == Judgement::Kind::open) {
        verdict_ = verdict;
        can_finish_ = can_finish_ && few_bits < bits && bits <= most_bits;
        open_.push_back(&recipe);
      }
    }
    conclude();
  }

  /// Tries every input of the open cases on all cores, unless that would pass the deadline.
  void finish(Clock::time_point deadline) {
    while (can_finish_ && !open_.empty() && verdict_.kind == Judgement::Kind::open) {
      const Judgement verdict = long_sweep(*open_.back(), deadline);
      if (verdict.kind != Judgement::Kind::holds) {
        verdict_ = verdict;
        return;
      }
      ++(input_bits(open_.back()->left(1)) == most_bits ? long_swept_ : swept_);
      open_.pop_back();
      conclude();
    }
  }

  /// About the time that `finish` would take.
  [[nodiscard]] std::int64_t work_left() const {
    return std::ssize(open_) * (open_.empty() ? 0 : std::ssize(open_.front()->rule().nodes()));
  }

  [[nodiscard]] const Judgement& verdict() const { return verdict_; }
  [[nodiscard]] const Worst& worst() const { return worst_; }

 private:
  static constexpr std::int64_t few_bits = 17;
  static constexpr std::int64_t most_bits = 32;

  void conclude() {
    if (cases_.empty() || !open_.empty()) {
      return;
    }
    verdict_ = {Judgement::Kind::holds};
    for (const auto& [count, how] :
         {std::pair(swept_, "every input"), std::pair(long_swept_, "all 2^32 inputs"),
          std::pair(solved_, "the solver")}) {
      verdict_.text += count == 0 ? ""
                                  : str(verdict_.text.empty() ? "" : ", ", how, " in ", count,
                                        count == 1 ? " case" : " cases");
    }
  }

  Judgement sweep(const CaseRecipe& recipe, std::int64_t bits) {
    // One input that is undefined makes its whole vector run one by one.
    Sweep all(recipe, std::int64_t{1} << std::min<std::int64_t>(bits, 8));
    Judgement verdict = all.run(0, std::uint64_t{1} << bits);
    if (verdict.kind == Judgement::Kind::holds) {
      ++swept_;
      worst_.merge(all.worst());
    }
    return verdict;
  }

  Judgement long_sweep(const CaseRecipe& recipe, Clock::time_point deadline) {
    constexpr std::int64_t blocks = 1024;
    constexpr std::int64_t to_estimate = 16;
    const std::int64_t bits = input_bits(recipe.left(1));
    const std::uint64_t size = (std::uint64_t{1} << bits) / blocks;
    const Clock::time_point begun = Clock::now();
    Judgement verdict{Judgement::Kind::holds};
    std::vector<Worst> worsts(blocks);
    std::mutex lock;
    std::int64_t done = 0;
    const auto may_go_on = [&] {
      const std::scoped_lock locked(lock);
      const Clock::time_point end =
          done < to_estimate ? Clock::now() : begun + ((Clock::now() - begun) * blocks / done);
      if (end > deadline && verdict.kind == Judgement::Kind::holds) {
        verdict = {Judgement::Kind::open, str("there was no time for all 2^", bits, " inputs")};
      }
      return verdict.kind == Judgement::Kind::holds;
    };
    Workers(0).run(blocks, [&](std::int64_t task) {
      // An odd stride, so that the first few tell how long all take.
      const auto block = static_cast<std::uint64_t>(task * 633 % blocks);
      if (may_go_on()) {
        Sweep part(recipe, static_cast<std::int64_t>(std::min<std::uint64_t>(size, 8192)));
        const Judgement found = part.run(block * size, (block + 1) * size);
        worsts[block] = part.worst();
        const std::scoped_lock locked(lock);
        verdict = found.kind == Judgement::Kind::holds || verdict.kind == Judgement::Kind::refuted ? verdict
                                                                                                   : found;
        ++done;
      }
    });
    for (const Worst& each : worsts) {
      worst_.merge(each);
    }
    return verdict;
  }

  std::vector<CaseRecipe> cases_;
  std::vector<const CaseRecipe*> open_;
  bool can_finish_ = true;
  int swept_ = 0;
  int long_swept_ = 0;
  int solved_ = 0;
  Judgement verdict_;
  Worst worst_;
};

}  // namespace graft::detail
