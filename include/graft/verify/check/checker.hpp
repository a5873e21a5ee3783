// Checks one rule: random trials, then more of each branch that they slighted, then trials that are steered.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graft/rewrite/why_not.hpp"
#include "graft/verify/check/attempt.hpp"
#include "graft/verify/check/options.hpp"
#include "graft/verify/check/search.hpp"

namespace graft::detail {

/// What the inputs of a rule's trials were like.
struct Variety {
  DTypes plain;
  DTypes quantized;
  std::int64_t least_rank = limits::rank;
  std::int64_t most_rank = 0;
  std::int64_t longest = 0;
  bool has_unknown = false;

  void note(const Example& example) {
    has_unknown = has_unknown || std::ranges::any_of(example.graph.main().arguments(),
                                                     [](Value input) { return !input.type().is_static(); });
    for (const Tensor& input : example.inputs) {
      DTypes& seen = input.type().is_quantized() ? quantized : plain;
      seen = seen | input.dtype();
      least_rank = std::min(least_rank, input.rank());
      most_rank = std::max(most_rank, input.rank());
      longest = std::max(longest, input.rank() == 0 ? 0 : std::ranges::max(input.shape()));
    }
  }

  friend std::string to_string(const Variety& variety) {
    if (variety.least_rank > variety.most_rank) {
      return "constants only";
    }
    return str(variety.plain, variety.plain.size() != 0 && variety.quantized.size() != 0 ? ", and " : "",
               variety.quantized.size() != 0 ? "quantised " : "", variety.quantized, "; ranks ",
               variety.least_rank, " to ", variety.most_rank, "; sizes to ", variety.longest,
               variety.has_unknown ? ", and unknown" : "");
  }
};

class Checker {
 public:
  Checker(const Rule& rule, const Kernels& kernels, const CheckOptions& options)
      : rule_(rule),
        options_(options),
        random_(options.seed ^ hash_name(rule.name())),
        attempts_(rule, kernels, Clues(rule, options.numbers, options.types)) {}

  /// Whether the rule passes.
  bool run() {
    compared_ = explore(nullptr, options_.trials);
    if (compared_ < options_.trials || compared_ == 0) {
      return false;
    }
    for (const Branch& branch : attempts_.coverage().branches()) {
      const std::size_t share = (options_.trials + 9) / 10;
      if (branch.is_required() && branch.trials < share) {
        further_ += explore(&branch, share - branch.trials);
      }
    }
    steer();
    return !fault_ && attempts_.coverage().untaken() == nullptr;
  }

  /// Whether some trial showed the rule to be wrong, as opposed to none showing it right.
  [[nodiscard]] bool is_refuted() const { return fault_ && fault_->is_wrong(); }
  [[nodiscard]] std::size_t compared() const { return compared_; }

  /// For a rule that passed.
  std::string what_was_tried() {
    const std::vector<Branch>& branches = attempts_.coverage().branches();
    const auto taken =
        std::ranges::count_if(branches, [](const Branch& branch) { return branch.trials != 0; });
    return str(compared_, " random and ", further_, " steered graphs: ", variety_,
               branches.empty() ? "" : str("; ", taken, " of ", branches.size(), " branches"));
  }

  /// For a rule that did not.
  std::string why_it_failed() {
    if (fault_ && !fault_->is_wrong()) {
      return "cannot be checked: " + fault_->outcome.reason;
    }
    if (fault_) {
      const Finding least = attempts_.shrink(*std::move(fault_));
      return str("is wrong (seed ", options_.seed, "): ", least.outcome.reason, '\n',
                 least.example ? attempts_.trial().show(*least.example) : "");
    }
    const Branch* untaken = attempts_.coverage().untaken();
    if (compared_ >= options_.trials && compared_ != 0 && untaken != nullptr) {
      return str("has a branch that never fires: ", *untaken, ". Remove it, or ", how_to_steer);
    }
    const std::string commonest = commonest_obstacle();
    const std::string last = compared_ == 0 ? obstacle(lead_) : "";
    return str("fires too rarely to be checked: ", compared_, " of ", draws_,
               " random graphs could be compared. Most often, ", commonest,
               kind_of(last).empty() || kind_of(last) == kind_of(commonest)
                   ? ""
                   : str(". At best, ", last, ". To help, ", how_to_steer));
  }

 private:
  static constexpr std::string_view how_to_steer = "steer the draws with numbers or types (--number, --type)";
  /// How many trials a rule may fall behind the rate that it needs.
  static constexpr std::size_t grace = 40;
  /// Steered graphs can be large. This bounds their work, for each trial that is asked for.
  static constexpr std::int64_t work_for_a_trial = 40'000;

  /// Gives the number of trials that agreed.
  std::size_t explore(const Branch* goal, std::size_t wanted) {
    Search search(random_);
    std::size_t agreed = 0;
    for (std::size_t draws = 0;
         !fault_ && agreed < wanted && draws < (agreed + grace) * options_.draws_per_trial; ++draws) {
      ++draws_;
      const Script script = search.propose();
      Finding found = attempt(script, goal);
      if (found.is(Outcome::Kind::agrees)) {
        ++agreed;
        search.hit(found.script);
        hits_.emplace_back(std::move(found.script), found.work);
      } else {
        draws += static_cast<std::size_t>(found.work / (10 * work_for_a_trial));
        if (found.example && misses_.size() < options_.trials) {
          misses_.push_back(found.script);
        }
        search.miss(found.script, found.example ? 1 + attempts_.coverage().progress() : 0,
                    attempts_.coverage().aim());
      }
    }
    lead_ = search.lead();
    return agreed;
  }

  void steer() {
    constexpr std::int64_t light = 5'000;
    std::int64_t work = static_cast<std::int64_t>(options_.trials) * work_for_a_trial;
    for (std::size_t draws = 0; !fault_ && draws < 3 * options_.trials && work > 0; ++draws) {
      const auto& [script, weight] = random_.pick_from(hits_);
      const auto reach = weight < light && random_.one_in(4) ? Turn::Reach::vast : Turn::Reach::usual;
      // A guard may hold only once a knob is turned, so some draws start where the rule did not fire.
      const bool is_astray = !misses_.empty() && random_.one_in(3);
      const Script once = steered(is_astray ? random_.pick_from(misses_) : script, random_,
                                  is_astray ? Turn::Reach::usual : reach);
      const Finding found =
          attempt(random_.one_in(3) ? steered(once, random_, Turn::Reach::usual) : once, nullptr);
      further_ += found.is(Outcome::Kind::agrees) ? 1U : 0U;
      work -=
          std::min(found.work, 8 * work_for_a_trial) + (rule_.options().if_exact ? 2 * work_for_a_trial : 0);
    }
  }

  Finding attempt(const Script& script, const Branch* goal) {
    const std::uint64_t seed = random_.next();
    Finding found = attempts_.attempt(Choices(script, seed), random_.next(), goal);
    if (found.is_wrong() || found.is(Outcome::Kind::no_kernel)) {
      fault_ = std::move(found);
      return {{}, {}, 0, {Outcome::Kind::skipped}};
    }
    if (found.example && found.is(Outcome::Kind::agrees)) {
      attempts_.coverage().commit();
      variety_.note(*found.example);
    }
    return found;
  }

  /// Why a draw is not compared. Empty if it is.
  std::string obstacle(const Script& script) {
    const std::uint64_t seed = random_.next();
    Finding found = attempts_.attempt(Choices(script, seed), random_.next());
    if (!found.example) {
      return "no valid graph is drawn (does each op have a sampler?): " + found.outcome.reason;
    }
    if (!found.is(Outcome::Kind::not_fired)) {
      return found.outcome.reason;
    }
    if (rule_.is_gradient() && !found.outcome.reason.empty()) {
      return "it declines: " + found.outcome.reason;
    }
    Explainer explainer;
    const Op root(found.example->graph.main().storage(), found.example->root.id());
    explainer.try_rule(found.example->graph, rule_, root, rule_.options().assumed);
    return explainer.closest ? "it declines: " + explainer.closest->reason : "it does not match";
  }

  /// Reasons that differ only in their sizes, or in the values after a semicolon, count as one.
  static std::string kind_of(const std::string& reason) {
    std::string kind = reason.substr(0, reason.find(';'));
    std::erase_if(kind, [](char c) { return c < 'a' || c > 'z' || c == 'x'; });
    return kind;
  }

  std::string commonest_obstacle() {
    std::map<std::string, std::size_t> counts;
    std::pair<std::size_t, std::string> commonest;
    for (int draw = 0; draw < 100; ++draw) {
      std::string reason = obstacle({});
      const std::string kind = kind_of(reason);
      if (!reason.empty() && ++counts[kind] > commonest.first) {
        commonest = {counts[kind], std::move(reason)};
      }
    }
    return commonest.second;
  }

  const Rule& rule_;
  const CheckOptions& options_;
  SplitMix random_;
  Attempts attempts_;
  std::vector<std::pair<Script, std::int64_t>> hits_;  // And their work.
  std::vector<Script> misses_;
  Script lead_;
  std::optional<Finding> fault_;
  Variety variety_;
  std::size_t draws_ = 0;
  std::size_t compared_ = 0;
  std::size_t further_ = 0;
};

}  // namespace graft::detail
