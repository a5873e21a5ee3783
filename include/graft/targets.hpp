// The shipped targets, and the names by which people ask for them.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/targets/ethos.hpp"
#include "graft/targets/iree.hpp"
#include "graft/targets/portable.hpp"
#include "graft/targets/tosa_1_0.hpp"

namespace graft::targets {

namespace detail {

/// Only the one that is asked for is made, since that spells out its rules.
inline constexpr std::array<std::pair<std::string_view, Target (*)()>, 5> shipped{{{"portable", portable},
                                                                                   {"tosa-1.0", tosa_1_0},
                                                                                   {"iree", iree},
                                                                                   {"ethos-u55", ethos_u55},
                                                                                   {"ethos-u85", ethos_u85}}};

}  // namespace detail

/// The default comes first.
inline std::vector<Target> all() {
  std::vector<Target> made;
  made.reserve(detail::shipped.size());
  for (const auto& [name, make] : detail::shipped) {
    made.push_back(make());
  }
  return made;
}

/// A shipped target by its name. Any number of `+FEATURE` and `-no-FEATURE` may follow, as in
/// "tosa-1.0-no-controlflow+inexactround".
inline Target parse(std::string_view text) {
  const auto take_word = [](std::string_view& rest) {
    const std::string_view word = rest.substr(0, std::min(rest.find('+'), rest.find("-no-")));
    rest.remove_prefix(word.size());
    return word;
  };
  std::string_view rest = text;
  const std::string_view base = take_word(rest);
  std::vector<std::string> names;
  for (const auto& [name, make] : detail::shipped) {
    if (name != base) {
      names.emplace_back(name);
      continue;
    }
    Target target = make();
    while (!rest.empty()) {
      const bool adds = rest.starts_with('+');
      rest.remove_prefix(adds ? 1 : std::string_view("-no-").size());
      target = adds ? target.with(take_word(rest)) : target.without(take_word(rest));
    }
    return target.named(std::string(text));
  }
  fail("no target is called ", graft::detail::quote(base), "; there are ", graft::detail::list_names(names),
       graft::detail::did_you_mean(base, names));
}

}  // namespace graft::targets
