// The shipped targets, and the names by which people ask for them.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "graft/targets/ethos.hpp"
#include "graft/targets/iree.hpp"
#include "graft/targets/portable.hpp"
#include "graft/targets/tosa_1_0.hpp"

namespace graft::targets {

/// The default comes first.
inline std::vector<Target> all() { return {portable(), tosa_1_0(), iree(), ethos_u55(), ethos_u85()}; }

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
  for (Target target : all()) {
    if (target.name() != base) {
      names.push_back(target.name());
      continue;
    }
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
