// The shipped rules as text: how they read, and the words that rule files borrow from them.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "graft/rule_files.hpp"
#include "graft/rules/listing.hpp"
#include "support/same_rule.hpp"

using namespace graft;
using detail::Datum, detail::Form, detail::Node;

namespace {

const RuleSet& every_rule() {
  static const RuleSet all = rules::detail::catalogue();
  return all;
}

/// Each use of a function, a phrase or an extractor, also within phrases. Operators have no name.
void gather_words(std::span<const Node> terms, std::vector<const Node*>& words) {
  for (const Node& node : terms) {
    if (node.form == Form::phrase) {
      gather_words(node.definition->subtree(), words);
    }
    if (node.form == Form::phrase || node.form == Form::extract ||
        (node.form == Form::call && detail::precedence(node) == 0)) {
      words.push_back(&node);
    }
  }
}

std::vector<const Node*> uses_of_words() {
  std::vector<const Node*> words;
  for (const Rule& rule : every_rule()) {
    gather_words(rule.written(), words);
  }
  return words;
}

std::map<std::string_view, const Node*> first_uses() {
  std::map<std::string_view, const Node*> first;
  for (const Node* use : uses_of_words()) {
    first.emplace(use->name, use);
  }
  return first;
}

bool is_same_word(const Node& left, const Node& right) {
  return left.form == right.form && left.function == right.function && left.extract == right.extract &&
         (left.form != Form::phrase ||
          detail::print_definition(*left.definition) == detail::print_definition(*right.definition));
}

/// Arguments of each sort, most of which no left side would give a function.
class OddArguments {
 public:
  OddArguments() {
    const Value image = at_.argument(Type(DType::f32, {1, 4, 4, 2}));
    const Value bytes = at_.argument(Type(DType::i8, {1, 4, 4, 2}).with(Quantization(0.5, 1)));
    const Value list = at_.constant(Tensor::of<std::int32_t>({2}, {5, -1}));
    values_ = {image,
               bytes,
               list,
               at_.argument(Type(DType::f32, {})),
               at_.argument(Type(DType::i32, {0, 3})),
               at_.argument(Type::unranked(DType::f32)),
               tf::Neg(at_, image),
               tf::Pack(at_, Values{list, list}),
               tf::ResizeBilinear(at_, image, Ints{3, 3}),
               tf::StridedSlice(at_, image, Ints{0}, Ints{1}, Ints{1}),
               tf::MaxPoolV2(at_, image, Ints{1, 2, 2, 1}, Ints{1, 1, 1, 1}, attr<"padding"> = "SAME"),
               tfl::max_pool_2d(at_, image, attr<"padding"> = "SAME", attr<"filter_height"> = 2,
                                attr<"filter_width"> = 2),
               tfl::add(at_, image, image)};
  }

  Datum draw(Sort sort) {
    switch (sort) {
      case Sort::boolean: return pick<bool>({false, true});
      case Sort::integer: return pick<std::int64_t>({-9, -1, 0, 1, 2, 99});
      case Sort::real: return pick<double>({-1, 0, 0.5, 1e30});
      case Sort::text: return pick<Text>({"", "NCHW", "ab", "aa", "ab->c", "ab,b->a"});
      case Sort::ints: return pick<Ints>({{}, {0}, {9}, {1, 0}, {2, 2}, {-1, 0}, {0, 1, 2, 3}});
      case Sort::dtype: return DType::f32;
      case Sort::tensor: return pick<Tensor>({Tensor::of<float>({0}, {}), Tensor::of<float>({2}, {1, 2})});
      case Sort::values: return pick<Values>({{}, {values_[0]}, values_});
      default: return pick(values_);
    }
  }

  Builder& builder() { return at_; }

 private:
  template <std::copyable T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  Graph graph_;
  Builder at_{graph_};
  Values values_;
  std::minstd_rand random_;
};

/// Whether it gives an answer, and not an `Error`.
bool answers(const Node& word, OddArguments& odd) {
  std::vector<Datum> data;
  for (const Sort sort : word.parameters) {
    data.push_back(odd.draw(sort));
  }
  try {
    if (word.form == Form::call) {
      word.function(&odd.builder(), data.data());
    } else {
      word.extract(odd.draw(word.handles_ops ? Sort::value : Sort::text), data.data());
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TEST_CASE("at least 85% of the shipped rules are declarative") {
  const RuleSet& all = every_rule();
  const auto declarative = static_cast<std::size_t>(std::count_if(
      all.begin(), all.end(), [&](const Rule& rule) { return detail::is_declarative(rule, all); }));
  CHECK(100 * declarative >= 85 * all.size());
}

TEST_CASE("no shipped rule or phrase prints longer than 12 lines") {
  const auto lines = [](const std::string& statement) {
    return std::ranges::count(detail::wrap_statement(statement + ';'), '\n');
  };
  for (const Rule& rule : every_rule()) {
    CAPTURE(rule.name());
    CHECK(lines(to_source(rule)) <= 12);
  }
  for (const Node* definition : detail::phrases_of(every_rule())) {
    CAPTURE(definition->name);
    CHECK(lines(detail::print_definition(*definition)) <= 12);
  }
}

TEST_CASE("a name stands for one word in all shipped rules") {
  const auto first = first_uses();
  for (const Node* use : uses_of_words()) {
    CAPTURE(use->name);
    CHECK(is_same_word(*use, *first.at(use->name)));
  }
}

TEST_CASE("every shipped rule prints, and parses again as the same rule") {
  const Lexicon lexicon = rules::lexicon();
  // Spelt out in the text, the phrases need only the functions from the program.
  for (const std::string& phrases : {std::string(), detail::list_phrases(every_rule())}) {
    const RuleSet parsed = parse_rules(phrases + list_rules(every_rule()), lexicon);
    CHECK(parsed.size() == every_rule().size());
    for (const Rule& rule : parsed) {
      CAPTURE(rule.name());
      CHECK(same_rule(rule, *every_rule().find(rule.name())));
    }
  }
}

// The sanitizers see the rest.
TEST_CASE("a shipped function answers or throws an Error, whatever a rule file gives it") {
  OddArguments odd;
  for (const auto& entry : first_uses()) {
    const Node& word = *entry.second;
    CAPTURE(word.name);
    for (int draw = 0; draw < 200 && word.form != Form::phrase; ++draw) {
      CHECK_NOTHROW(answers(word, odd));
    }
  }
}
