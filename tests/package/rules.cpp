// The host's own rules, in a library that holds no driver and no kernel.
#include <graft/dialect/tf.hpp>

#include "host.hpp"

using namespace graft;
using namespace graft::vars;

// clang-format off
constexpr auto split_relu6 = rule<"split-relu6">(
    tf::Relu6(x) >> tf::Minimum(tf::Relu(x), 6)).when(is_float(x));

RuleSet host::rules() { return rule_set(split_relu6); }

constexpr auto wrong = rule<"wrong">(tf::Relu6(x) >> tf::Relu(x));

constexpr auto declines = rule<"declines">(
    tf::Relu6(x) >> [](Builder&, auto) -> Value { decline("not this one"); });
// clang-format on

RuleSet host::faulty_rules() { return rule_set(wrong, declines); }
