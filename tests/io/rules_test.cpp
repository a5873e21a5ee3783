// Rules as text: the parser fills the table that the templates do, and says where a text is wrong.
#include "graft/io/rules.hpp"

#include <doctest/doctest.h>

#include "graft/rules/listing.hpp"
#include "support/same_rule.hpp"
#include "support/toy_rules.hpp"

using namespace graft;
using namespace graft::vars;
using toy::Bench, toy::neg, toy::scale, toy::sum;

namespace {

const Lexicon& words() {
  static const Lexicon lexicon = Lexicon(Dialect(toy::size)).with(RuleSet(toy::language));
  return lexicon;
}

RuleSet parsed(std::string_view text) { return parse_rules(text, words(), "my.rules"); }

std::string error_in(std::string_view text) {
  return toy::message_of([&] { (void)parsed(text); });
}

std::string first_line_of_error(std::string_view text) {
  const std::string message = error_in(text);
  return message.substr(0, message.find('\n'));
}

std::string repeated(std::string_view part, int count) {
  std::string out;
  for (int i = 0; i < count; ++i) {
    out += part;
  }
  return out;
}

bool is_past_a_limit(std::string_view text) {
  const std::optional<Error> error = toy::error_of([&] { (void)parsed(text); });
  return error && error->kind() == Error::Kind::limit;
}

}  // namespace

TEST_CASE("every word is printed, and read as the compiler reads it") {
  const RuleSet compiled = toy::language;
  for (const std::string& phrases : {std::string(), detail::list_phrases(compiled)}) {
    const RuleSet read = parsed(phrases + list_rules(compiled));
    REQUIRE(read.size() == compiled.size());
    for (const Rule& rule : compiled) {
      CAPTURE(to_source(rule));
      CHECK(same_rule(rule, *read.find(rule.name())));
    }
  }
}

TEST_CASE("literals are those of C++, and fold as they do there") {
  const RuleSet compiled = rule_set(rule<"a">(neg(x) >> sum(x, 7 / 2, 7.0 / 2, -(1 + 2) * 3 % 5, 0x1F, 010,
                                                            1'000, .5, 1e3, 0.1F, 0x1.8p-1, splat(-0.0))),
                                    rule<"b">(neg(var<"zeros">) >> var<"zeros">)
                                        .when(rank_of(result) - -1 > INT64_MIN && !(1 > 2))
                                        .warns("a\n"
                                               "b\\"));
  const RuleSet read = parsed(R"(
      rule<"a">(toy::neg(x) >> toy::sum(x, 7 / 2, 7.0 / 2, -(1 + 2) * 3 % 5, 0x1F, 010, 1'000, .5, 1e3, 0.1F, 0x1.8p-1, splat(-0.0)));
      rule<"b">(toy::neg(var<"zeros">) >> var<"zeros">).when(rank_of(result) - -1 > INT64_MIN && !(1 > 2)).warns("a\n" "b\\");)");
  for (const Rule& rule : compiled) {
    CHECK(same_rule(rule, *read.find(rule.name())));
    CHECK(same_rule(rule, *parsed(to_source(rule) + ';').begin()));
  }
}

TEST_CASE_FIXTURE(Bench, "a text can hold what a header would") {
  const RuleSet rules = parsed(R"(
      version(1);
      constexpr auto bias = var<"bias">;  /* Declaring it is allowed,
                                             and not needed. */
      constexpr auto h = record<"h", Turn>;
      inline constexpr auto halved = attr<"by"> = 1.0 / 2;
      constexpr auto mean = phrase<"mean">(x, y)(toy::scale(toy::add(x, y), halved));
      constexpr auto own = rule<"mean">(one_of(toy::sum, toy::mul)(x, bias) >> mean(x, bias));
      constexpr auto more = rule_table(
          rule<"turn">(toy::roll(_).as(turn(h)) >> toy::neg(h.source)),
          rule<"f">(first_op(x) >> second_op(x, x)).for_pairs(paired<"abs">(toy::abs, toy::sub)));)");
  CHECK(after(rules, {sum(at, a, b), toy::roll(at, a, attr<"axis"> = 0), toy::abs(at, b)}) ==
        "scale(add(a, b); 0.5) | neg(a) | sub(b, b)");
}

TEST_CASE_FIXTURE(Bench,
                  "a host's functions, phrases and numbers can be named, and what is read outlives them") {
  static constexpr auto third = function<"third">([](double number) { return number / 3; });
  static constexpr auto minus = phrase<"minus">(x)(scale(x, attr<"by"> = -third(3)));
  at.set_results({neg(at, a)});
  const auto counts =
      rewrite(graph, parse_rules(std::string(R"(rule<"r">(toy::neg(x) >> minus(x)).when(third(six) == 2);)"),
                                 Lexicon(Dialect(neg)).with(third, minus).with_number("six", 6)));
  CHECK(shown() == "scale(a; -1)");
  CHECK(counts.at("r") == 1);
}

TEST_CASE("a BOM, CRLF and an empty text are ordinary") {
  const RuleSet rules = parsed("\xEF\xBB\xBF// One\r\nrule<\"r\">(toy::neg(x)\r\n\t>> x);\r\n// End");
  CHECK(to_source(*rules.begin()) == "rule<\"r\">(toy::neg(x) >> x)");
  CHECK(parsed("").size() == 0);
  CHECK(parsed("\xEF\xBB\xBF").size() == 0);
}

TEST_CASE("an error has a line, a caret and a suggestion") {
  CHECK(error_in("// One\r\nrule<\"r\">(toy::neg(x) >> toy::adn(x, x));\r\n") ==
        "my.rules:2:26: nothing is called 'toy::adn'; did you mean 'toy::add'?\n"
        "  rule<\"r\">(toy::neg(x) >> toy::adn(x, x));\n"
        "                           ^");
}

TEST_CASE("each mistake is named, where it is") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"toy::neg(x, y) >> x)", "11: toy::neg takes the operands (x)"},
      {"toy::neg(bias) >> bais)", "29: the left side does not bind 'bais'; did you mean 'bias'?"},
      {"toy::neg(x) >> x).when(is_float)",
       "34: the left side does not bind 'is_float'; to call it, give its arguments: is_float(...)"},
      {"toy::neg(x) >> x).when(is_float(x, x))", "34: 'is_float' takes 1 argument, and not 2"},
      {"toy::neg(x) >> x).when(rank_of(x))", "34: a guard must be true or false"},
      {"toy::neg(x) >> x).wehn(x)", "29: a rule has no option 'wehn'; did you mean 'when'?"},
      {"toy::neg(x) >> x).assuming(finite)",
       "38: 'finite' is not an assumption; did you mean 'Assumption::finite'?"},
      {"toy.neg(x) >> x)", "11: a rule spells this op 'toy::neg'"},
      {"toy::neg(x) >> x).phase(zero)", "35: nothing is called 'zero'; did you mean 'zeros'?"},
      {"toy::neg(x) >> x).phase(0.5)", "35: expected an integer"},
      {R"(toy::roll(x, attr<"axes"> = 1) >> x))",
       "24: toy::roll has no attribute 'axes'; did you mean 'axis'?"},
      {R"(toy::roll(x, attr<"mode"> = "Wrap") >> x))",
       "39: attribute 'mode' is one of wrap, edge, clip, mirror; did you mean 'wrap'?"},
      {R"(toy::roll(x, attr<"axis"> = "one") >> x))", "24: attribute 'axis' is declared with another type"},
      {R"(toy::neg(x) >> attr<"by"> = 1))", "26: an attribute stands only among the arguments of an op"},
      {"toy::neg(x) >> toy::roll(x))", "26: attribute 'axis' has no default, so it must be given"},
      {"toy::neg(x) >> results(x, x))", "26: the right side gives more results than 'toy::neg' has"},
      {"toy::neg(x) >> many(x))", "26: 'many' cannot stand here"},
      {"x >> x)", "11: 'x' cannot stand here"},
      {"toy::neg(x) >> offset(x))", "26: 'constant' cannot stand here"},
      {"either(toy::neg(x), toy::abs(y)) >> y)", "47: the left side can match without binding 'y'"},
      {"toy::neg(x) >> [](Builder& b, auto m) {})",
       "26: text cannot hold a lambda; write a phrase, or name a function that the program has"},
      {"toy::neg(x) >> 1 / 0)", "28: integer arithmetic overflows, or divides by zero"},
      {"toy::neg(x) >> 99999999999999999999)", "26: '99999999999999999999' is out of range"},
      {"toy::neg(x) >> 1x)", "26: '1x' is not a number"},
      {"toy::neg(x) > x)", "23: expected '>>', but found '>'"},
      {"toy::neg(x) >> x)\nrule", "28: expected ';', but found 'rule'"},
      {"toy::neg(x) >> \"x)", "26: this text is not closed on its line"},
      {"toy::neg(x) /* >> x)", "23: this comment is never closed"},
      {"first_op(x) >> x)",
       "1: rule 'r' has first_op, which stands only in a rule with for_pairs, and not in a phrase"},
      {R"(first_op(x) >> x).for_pairs(paired<"a">(toy::add, toy::neg)))",
       "51: the rule gives toy::add the wrong operands or attributes"},
      {"first_op(x) >> x).for_pairs()", "1: 'for_pairs' takes at least one pair"},
      {"toy::neg(x) >> x).lasting(-1)", "37: a rule cannot last a negative number of phases"},
      {"toy::mul(x, one) >> x)", "23: 'one' would match anything; did you mean 'ones'?"},
      {R"(toy::roll(x, attr<"mode"> = wrap) >> x))", R"(39: a text needs its quotes: "wrap")"},
      {R"(toy::roll(x, mode = "wrap") >> x))", R"(24: an attribute is written attr<"mode"> = ...)"},
      {"toy::shift(x, [1, 0]) >> x)", "25: a list of integers is written ints(1, 0)"},
      {"toy::neg(x) >> ints(ints(1), ints(2)))",
       "26: ints would join these lists into one; for rows, write matrix(ints(...), ints(...))"},
      {R"(toy::neg(x) >> toy::scale(x, attr<"by"> = 2, attrs_of(x))))",
       "56: this would overwrite 'by'; write attrs_of first"},
      {R"(toy::neg(x) >> toy::scale(x, attr<"by"> = 2, attr<"by"> = 3)))",
       "56: attribute 'by' is given twice"},
      {"toy::neg(constant(c)) >> c[0])",
       "37: [i] picks a result of an op; for an item of a list or a constant, write item_of(list, i)"},
      {"either(roots(toy::neg(x), toy::abs(x))) >> x)", "18: 'roots' cannot stand here"},
      {R"(toy::neg(x) >> x); rule<"r">(toy::abs(x) >> x))", "30: an earlier rule is called 'r' too"},
  };
  for (const auto& [text, message] : mistakes) {
    CHECK(first_line_of_error("rule<\"r\">(" + text + ';') == "my.rules:1:" + message);
  }
  for (const char* start : {R"(p = phrase<"a-b">)", R"(ints = phrase<"p">)"}) {
    CHECK(error_in(str("constexpr auto ", start, "(x)(x);")).find("a phrase cannot be called") !=
          std::string::npos);
  }
  CHECK(first_line_of_error("version(2);") ==
        "my.rules:1:9: this graft reads rule files of version 1, and not 2");
  CHECK(first_line_of_error(R"(constexpr auto p = phrase<"p">()(y);
rule<"r">(toy::neg(y) >> p());)") ==
        "my.rules:2:26: this phrase uses 'y', which is not one of its parameters");
}

TEST_CASE("a text that is cut short is an error, or the rules before the cut") {
  const std::string text = to_source(*RuleSet(toy::language).find("the-rest")) + ';';
  for (std::size_t length = 1; length < text.size(); ++length) {
    CHECK(error_in(text.substr(0, length)).starts_with("my.rules:1:"));
  }
}

TEST_CASE("a small text cannot ask for much") {
  const std::string start = "rule<\"r\">(toy::neg(x) >> ";
  CHECK(parsed(start + repeated("toy::neg(", 60) + 'x' + repeated(")", 60) + ");").size() == 1);
  CHECK(is_past_a_limit(start + repeated("toy::neg(", 100'000)));
  CHECK(is_past_a_limit(start + repeated("-", 100'000)));
  CHECK(is_past_a_limit(start + "rank_of(x)" + repeated(" + 1", 100'000)));
  CHECK(is_past_a_limit(start + 'x' + repeated("[0]", 100'000)));
  CHECK(is_past_a_limit("rule<\"r\">(toy::sum(x" + repeated(", _", 2000) + ") >> x);"));
  std::string variables = "rule<\"r\">(toy::sum(x";
  std::string names = "constexpr auto t = x;";
  std::string wide = "constexpr auto p0 = phrase<\"p\">(x)(toy::add(x, x));";
  std::string deep = "constexpr auto p0 = phrase<\"p\">(x)(x);";
  for (int i = 0; i < 70; ++i) {
    variables += str(", x", i);
    names += "constexpr auto t = toy::add(t, t);";
    const std::string doubling =
        str("constexpr auto p", i + 1, " = phrase<\"p\">(x)(p", i, "(p", i, "(x)));");
    wide += doubling;
    deep += doubling;
  }
  CHECK(is_past_a_limit(variables + ") >> x);"));
  CHECK(is_past_a_limit(names));
  CHECK(is_past_a_limit(wide + start + "p70(x));"));
  CHECK(is_past_a_limit(deep + start + "p70(x));"));
}
