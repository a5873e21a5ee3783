// Ops that a text declares by their decomposition, and the options that TFLite gives them.
#include <doctest/doctest.h>
#include <flatbuffers/flexbuffers.h>

#include <regex>

#include "graft/io/tflite/custom_options.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/read.hpp"
#include "graft/rule_files.hpp"
#include "graft/rules/listing.hpp"
#include "graft/verify/check.hpp"
#include "support/mutate.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using detail::get_attribute;

namespace {

RuleSet parsed(std::string_view text) {
  static const Lexicon words = rules::lexicon();
  return parse_rules(text, words, "r");
}

std::string printed(const RuleSet& rules) {
  detail::FileWriter write(rules);
  return detail::list_groups(rules, write);
}

/// The first line, or "accepted".
template <std::invocable Action>
std::string refusal(const Action& action) {
  try {
    action();
    return "accepted";
  } catch (const Error& error) {
    const std::string message = error.what();
    return message.substr(0, message.find('\n'));
  }
}

std::string error_in(const std::string& text) {
  return refusal([&] { (void)parsed(text); });
}

/// A model whose result is `A(x, 1)`.
Graph model(const RuleSet& own, std::string_view type) {
  return parse_model(str("func.func @main(%x: ", type, R"() -> tensor<*xf32> {
    %c = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %a = "tf.A"(%x, %c) : ()",
                         type, R"(, tensor<i32>) -> tensor<*xf32>
    return %a : tensor<*xf32>
  })"),
                     "m", tf::dialect() + custom_ops(own));
}

const OpSpec& with_options() {
  static const Dialect ops = custom_ops(parsed(
      R"(custom_op<"A">(x, real = 0.0, whole = 0, flag = false, text = "", list = ints(), type = DType::f32)(x);)"));
  return *ops.find("custom.A");
}

template <std::invocable<flexbuffers::Builder&> Fill>
std::string flex_map(const Fill& fill) {
  flexbuffers::Builder out;
  out.Map([&] { fill(out); });
  out.Finish();
  return {out.GetBuffer().begin(), out.GetBuffer().end()};
}

/// Of an exact size, so that a sanitizer sees a read past the end.
Attributes options_in(const std::string& bytes) {
  const std::vector<char> exact(bytes.begin(), bytes.end());
  return detail::tflite::custom_attributes(with_options(), {exact.data(), exact.size()});
}

std::string all_options(std::int64_t whole) {
  return flex_map([&](flexbuffers::Builder& out) {
    out.Double("real", 0.25);
    out.Int("whole", whole);
    out.Bool("flag", true);
    out.String("text", "same");
    out.Vector("list", [&] {
      out.Int(whole);
      out.IndirectUInt(2);
    });
    out.Int("type", 2);  // TFLite's INT32.
  });
}

std::vector<std::string> tokens_of(const std::string& text) {
  const std::regex token(R"(\s*("[^"]*"|[\w:]+(\.\d+)?|>>|==|&&|\S))");
  return {std::sregex_token_iterator(text.begin(), text.end(), token), {}};
}

}  // namespace

TEST_CASE("types and a kernel follow from the decomposition, and outlive the rules") {
  const std::string text = R"(custom_op<"Twice">(many(xs))(fold(tf::AddV2, xs));
                              custom_op<"A">(x, constant(axis))(tf::Sum(custom::Twice(x, x), axis));)";
  const Graph graph = model(parsed(text), "tensor<2x2xf32>");
  CHECK(graph.main().results()[0].op().name() == "custom.A");
  const RuleSet own = parsed(text);
  const Tensors results = run(model(own, "tensor<2x2xf32>"), shipped::kernels() + custom_kernels(own),
                              Tensors{Tensor::of<float>({2, 2}, {1, 2, 3, 4})});
  CHECK(results.at(0) == Tensor::of<float>({2}, {6, 14}));
}

TEST_CASE("a decomposition may name a term twice, and a phrase in it captures nothing") {
  const RuleSet own =
      parsed(R"(constexpr auto plus_one = phrase<"plus_one">(y)(let(x = 1.0, tf::AddV2(y, x)));
                                custom_op<"A">(x, n)(tf::Mul(plus_one(x), plus_one(x)));)");
  const Tensors results = run(model(own, "tensor<2xf32>"), shipped::kernels() + custom_kernels(own),
                              Tensors{Tensor::of<float>({2}, {2, 3})});
  CHECK(results.at(0) == Tensor::of<float>({2}, {9, 16}));
}

TEST_CASE("a decomposition that needs a shape waits for it") {
  const RuleSet own = parsed(R"(custom_op<"A">(x, n)(tf::Reshape(x, ints(size_of(x))));)");
  CHECK(model(own, "tensor<2x3xf32>").main().results()[0].type() == Type(DType::f32, {6}));
  CHECK(!model(own, "tensor<2x?xf32>").main().results()[0].type().is_static());
}

TEST_CASE("check draws operands that suit the decomposition, and varies the attributes") {
  const auto checked = [](const std::string& text) {
    const RuleSet own = parsed(text);
    return check(own, shipped::kernels() + custom_kernels(own), {.trials = 30});
  };
  CHECK(checked(R"(custom_op<"Dense">(x, w, b)(tf::BiasAdd(tf::MatMul(x, w), b));)"));
  CHECK(checked(R"(custom_op<"Conv">(x, w, b, strides = ints(1, 1, 1, 1))(
      let(y = tf::Conv2D(x, w, attr<"strides"> = strides, attr<"padding"> = "SAME"), tf::Relu(tf::BiasAdd(y, b))));)"));
  const std::string scale = R"(custom_op<"A">(x, n = 2)(tf::Mul(x, n));)";
  CHECK(checked(scale + R"(rule<"r">(custom::A(x, attr<"n"> = n) >> x).when(n == 1);)"));
  CHECK(to_string(checked(scale + R"(rule<"r">(custom::A(x) >> tf::AddV2(x, x));)"))
            .starts_with("rule 'r' is wrong"));
  CHECK(
      to_string(checked(R"(custom_op<"A">(x, mode = "relu")(if_else(mode == "relu", tf::Relu(x), tf::Abs(x)));
                             rule<"r">(custom::A(x) >> tf::Relu(x));)"))
          .starts_with("rule 'r' is wrong"));
}

TEST_CASE("check draws a result that is counted from the back, and moderate numbers above 6") {
  CHECK(check(parsed(R"(rule<"r">(tf::Identity(tf::Unpack(x)[-2].as(d)) >> d);)"), shipped::kernels(),
              {.trials = 30}));
  const RuleSet wrong =
      parsed(R"(rule<"r">(tf::Relu6(x) >> tf::Relu(x)).when(is_float(x)).assuming(Assumption::moderate);)");
  CHECK(to_string(check(wrong, shipped::kernels())).starts_with("rule 'r' is wrong"));
}

TEST_CASE("each mistake in a declaration is named") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"x, beta = 1.0)(tf::Mul(x, bta))", "42: the left side does not bind 'bta'; did you mean 'beta'?"},
      {"x, x)(x)", "19: 'x' already stands for something else"},
      {"a = 1, x)(x)", "23: operands come first, and each attribute needs a default, as in beta = 1.0"},
      {"many(a), many(b))(a)", "25: an op can take only one list"},
      {"tf::Relu(x))(x)", "16: expected an operand or an attribute: x, constant(x), many(xs) or beta = 1.0"},
      {"x, a = x)(x)",
       "23: a default is a number, true or false, text, an element type or ints(...) of numbers"},
      {"x)(custom::A(x))", "19: nothing is called 'custom::A'"},
      {"x)(tf::Reshape(x, shape_of(result)))",
       "43: a decomposition cannot use 'result', whose type follows from it"},
      {R"(x)(x); custom_op<"A">(x)(x))", "23: custom::A is declared already"},
  };
  for (const auto& [text, message] : mistakes) {
    CHECK(error_in("custom_op<\"A\">(" + text + ';').substr(0, message.size() + 4) == "r:1:" + message);
  }
}

TEST_CASE("custom ops inside each other cannot ask for much") {
  std::string wide = R"(custom_op<"A0">(x)(x);)";
  std::string deep = wide;
  for (int i = 0; i < 1000; ++i) {
    wide += str("custom_op<\"A", i + 1, "\">(x)(custom::A", i, "(custom::A", i, "(x)));");
    deep += str("custom_op<\"A", i + 1, "\">(x)(custom::A", i, "(x));");
  }
  CHECK(error_in(wide).ends_with("(rule_terms)"));
  CHECK(error_in(deep).ends_with("(nesting)"));
}

TEST_CASE("options are read in every width") {
  for (const std::int64_t whole : {std::int64_t{-1}, std::int64_t{300}, std::int64_t{-70'000}, INT64_MAX}) {
    const Attributes read = options_in(all_options(whole));
    CHECK(get_attribute(read, "real").get<double>() == 0.25);
    CHECK(get_attribute(read, "whole").get<std::int64_t>() == whole);
    CHECK(get_attribute(read, "flag").get<bool>());
    CHECK(get_attribute(read, "text").get<Text>() == "same");
    CHECK(get_attribute(read, "list").get<Ints>() == Ints{whole, 2});
    CHECK(get_attribute(read, "type").get<DType>() == DType::i32);
  }
  const std::array<std::int16_t, 3> items{1, -2, 3};
  const Attributes loose = options_in(flex_map([&](flexbuffers::Builder& out) {
    out.Int("real", 2);
    out.UInt("flag", 1);
    out.FixedTypedVector("list", items.data(), items.size());
  }));
  CHECK(get_attribute(loose, "real").get<double>() == 2);
  CHECK(get_attribute(loose, "flag").get<bool>());
  CHECK(get_attribute(loose, "list").get<Ints>() == Ints{1, -2, 3});
  CHECK(options_in("").empty());
}

TEST_CASE("options that do not fit the declaration are refused") {
  const auto refused = [](const char* key) {
    return refusal([&] { options_in(flex_map([&](flexbuffers::Builder& out) { out.Double(key, 0.5); })); });
  };
  CHECK(refused("whole") == "option 'whole' is not an integer");
  CHECK(refused("other") == "option 'other' is not declared");
  CHECK(refusal([] { options_in("raw bytes"); }) == "its options are not a FlexBuffers map");
}

TEST_CASE("damaged options are read, or refused") {
  std::vector<std::string> any_byte;
  any_byte.reserve(256);
  for (int byte = 0; byte < 256; ++byte) {
    any_byte.emplace_back(1, static_cast<char>(byte));
  }
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same on every run
  int accepted = 0;
  for (const std::int64_t whole : {std::int64_t{1}, INT64_MAX}) {
    std::vector<std::string> bytes;
    for (const char byte : all_options(whole)) {
      bytes.emplace_back(1, byte);
    }
    for (int trial = 0; trial < 5000; ++trial) {
      accepted += refusal([&] { options_in(mutated(bytes, any_byte, random)); }) == "accepted" ? 1 : 0;
    }
  }
  CHECK(accepted > 100);
  CHECK(accepted < 9000);
}

TEST_CASE("a damaged text is refused with its place, or gives rules that print and run") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same on every run
  int accepted = 0;
  for (const char* seed : {"custom_ops.rules", "words.rules"}) {
    const std::vector<std::string> tokens =
        tokens_of(std::string(MappedFile(str(GRAFT_SOURCE_DIR "/tests/fuzz/seeds/rules/", seed)).text()));
    for (int trial = 0; trial < 500; ++trial) {
      const std::string text = mutated(tokens, tokens, random);
      CAPTURE(text);
      RuleSet own;
      if (const std::string error = refusal([&] { own = parsed(text); }); error != "accepted") {
        CHECK(error.starts_with("r:"));
        continue;
      }
      ++accepted;
      CHECK(printed(parsed(printed(own))) == printed(own));
      CHECK(check(own, shipped::kernels() + custom_kernels(own), {.trials = 2, .draws_per_trial = 5}).rules ==
            own.size());
    }
  }
  CHECK(accepted > 20);
}
