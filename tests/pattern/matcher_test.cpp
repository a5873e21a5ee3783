// The matcher against a brute-force one, which lists every match and so never has to backtrack.
#include <doctest/doctest.h>

#include <array>
#include <map>
#include <random>
#include <set>

#include "support/toy.hpp"

using namespace graft;
using detail::Form;
using detail::Node;

namespace {

struct Pattern {
  Form form;
  std::string_view name{};
  const OpSpec* op = nullptr;
  std::vector<Pattern> children{};
};

/// The ids of the values that each variable stands for.
using Binding = std::map<std::string_view, std::vector<detail::Id>>;
using Bindings = std::set<Binding>;

std::vector<detail::Id> ids(const Values& values) {
  std::vector<detail::Id> out;
  for (const Value value : values) {
    out.push_back(value.id());
  }
  return out;
}

/// Every union of two bindings that agree.
Bindings join(const Bindings& left, const Bindings& right) {
  Bindings out;
  for (const Binding& first : left) {
    for (const Binding& second : right) {
      Binding both = first;
      bool agree = true;
      for (const auto& [name, bound] : second) {
        agree = agree && both.emplace(name, bound).first->second == bound;
      }
      if (agree) {
        out.insert(both);
      }
    }
  }
  return out;
}

Bindings all_matches(const Pattern& pattern, Value value);

Bindings all_matches(std::span<const Pattern> patterns, std::span<const Value> values) {
  if (patterns.empty()) {
    return values.empty() ? Bindings{Binding{}} : Bindings{};
  }
  Bindings out;
  for (std::size_t taken = 0; taken <= values.size(); ++taken) {
    Bindings head;
    if (patterns[0].form == Form::many) {
      head.insert({{patterns[0].children[0].name, ids({values.data(), values.data() + taken})}});
    } else if (taken == 1) {
      head = all_matches(patterns[0], values[0]);
    }
    out.merge(join(head, all_matches(patterns.subspan(1), values.subspan(taken))));
  }
  return out;
}

Bindings all_matches(const Pattern& pattern, Value value) {
  Bindings named{Binding{{pattern.name, {value.id()}}}};
  Bindings out;
  switch (pattern.form) {
    case Form::any: return {Binding{}};
    case Form::variable: return named;
    case Form::as: return join(named, all_matches(pattern.children[0], value));
    case Form::maybe: out = all_matches(pattern.children[0].children[0], value); [[fallthrough]];
    case Form::either:
      for (const Pattern& alternative : pattern.children) {
        out.merge(all_matches(alternative, value));
      }
      return out;
    default: break;
  }
  if (value.op().name() == pattern.op->name) {
    const Values given = value.op().operands();
    out = all_matches(pattern.children, given);
    if (pattern.op == &toy::add) {
      out.merge(all_matches(pattern.children, Values{given[1], given[0]}));
    }
  }
  return out;
}

void flatten(const Pattern& pattern, std::vector<Node>& out) {
  const std::size_t start = out.size();
  out.push_back({.form = pattern.form, .name = pattern.name, .op = pattern.op});
  for (const Pattern& child : pattern.children) {
    flatten(child, out);
  }
  out[start].size = static_cast<std::uint16_t>(out.size() - start);
}

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  Values graph(toy::Bench& bench) {
    Values values{bench.a, bench.b};
    for (int i = 0; i < 12; ++i) {
      const OpSpec& op = kind();
      Values given(arity(op));
      for (Value& operand : given) {
        operand = values[values.size() - 1 - below(std::min<std::size_t>(values.size(), 4))];
      }
      values.push_back(bench.at.create(op, given).result());
    }
    return values;
  }

  Pattern op_pattern(int depth, const OpSpec& op) {
    Pattern out{Form::op, {}, &op};
    for (std::size_t i = arity(op); i > 0; --i) {
      const Pattern list{Form::many, {}, nullptr, {{Form::variable, below(2) == 0 ? "xs" : "ys"}}};
      out.children.push_back(op.variadic && below(2) == 0 ? list : pattern(depth - 1));
    }
    return out;
  }

  const OpSpec& kind() {
    return *std::array<const OpSpec*, 5>{&toy::neg, &toy::add, &toy::add, &toy::sub, &toy::sum}[below(5)];
  }

 private:
  Pattern pattern(int depth) {
    const std::string_view name = std::array{"x", "y", "z"}[below(3)];
    switch (below(depth > 0 ? 8 : 3)) {
      case 0: return {Form::any};
      case 1:
      case 2: return {Form::variable, name};
      case 3: return {Form::as, name, nullptr, {op_pattern(depth, kind())}};
      case 4: return {Form::either, {}, nullptr, {pattern(depth - 1), op_pattern(depth, kind())}};
      case 5: return {Form::maybe, {}, nullptr, {op_pattern(depth, toy::add)}};
      default: return op_pattern(depth, kind());
    }
  }

  std::size_t arity(const OpSpec& op) { return op.variadic ? 1 + below(4) : op.fixed_operands; }
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::mt19937 random_;
};

/// A guard on slot 1, which is the first variable's.
detail::Datum is_even_or_unbound(Builder* /*builder*/, const detail::Datum* slots) {
  return !slots[1].value() || slots[1].value().id() % 2 == 0;
}

Bindings found_by(detail::Matcher& matcher, const Rule& rule, Op root) {
  Bindings found;
  matcher.match(rule, root, [&] {
    Binding binding;
    for (const Node& node : rule.left().subtree()) {
      if (node.names_variable() && !matcher.slots()[node.slot].empty()) {
        binding[node.name] = ids(matcher.slots()[node.slot].as<Values>());
      }
    }
    found.insert(binding);
    return false;
  });
  return found;
}

}  // namespace

TEST_CASE("the matcher finds exactly the matches that brute force does") {
  detail::Matcher matcher;
  int matched = 0;
  int ambiguous = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    Draw draw(seed);
    toy::Bench bench;
    const Values values = draw.graph(bench);
    const Pattern pattern = draw.op_pattern(3, draw.kind());
    std::vector<Node> table;
    flatten(pattern, table);
    const auto first =
        std::find_if(table.begin(), table.end(), [](const Node& node) { return node.names_variable(); });
    const std::string_view guarded =
        seed % 2 == 0 && first != table.end() && first->name.size() == 1 ? first->name : "";
    table.push_back({.form = Form::literal});
    if (!guarded.empty()) {
      table.push_back({.form = Form::lambda, .function = is_even_or_unbound});
    }
    const Rule drawn("drawn", table, {});
    for (const Value value : values) {
      Bindings expected = all_matches(pattern, value);
      std::erase_if(expected, [&](const Binding& binding) {
        return binding.contains(guarded) && binding.at(guarded)[0] % 2 != 0;
      });
      REQUIRE(found_by(matcher, drawn, value.op()) == expected);
      matched += expected.empty() ? 0 : 1;
      ambiguous += expected.size() > 1 ? 1 : 0;
    }
  }
  CHECK(matched > 1000);
  CHECK(ambiguous > 300);
}

TEST_CASE_FIXTURE(toy::Bench, "a match that throws leaves no capture behind") {
  const Rule any = rule<"any">(toy::neg(vars::x) >> vars::x);
  detail::Matcher matcher;
  CHECK_THROWS_AS(matcher.match(any, toy::neg(at, a).op(), []() -> bool { fail("stop"); }), Error);
  CHECK(found_by(matcher, any, toy::neg(at, b).op()).size() == 1);
}
