// `check` follows a rule's numbers and branches, reaches the ends of shapes and types, and measures in last
// places.
#include <doctest/doctest.h>

#include <cstdint>
#include <string>

#include "graft/dialect/tf.hpp"
#include "graft/dsl.hpp"
#include "graft/verify/check.hpp"
#include "support/rule_text.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using doctest::Contains;
using shipped::rule_of;

namespace {

doctest::String report(const Rule& rule, const CheckOptions& options = {}) {
  return to_string(check(rule, shipped::kernels(), options)).c_str();
}

void caught(const std::string& identity, const std::string& options = "", const char* how = "is wrong") {
  CAPTURE(identity + options);
  for (const std::uint64_t seed : {0U, 1U, 2U}) {
    CHECK(report(rule_of(identity, options), {.seed = seed}) == Contains(how));
  }
}

void passes(const std::string& identity, const std::string& options = "") {
  CAPTURE(identity + options);
  for (const std::uint64_t seed : {0U, 1U}) {
    CHECK(check(rule_of(identity, options), shipped::kernels(), {.seed = seed}));
  }
}

constexpr const char* square = "tf::Square(x) >> tf::Mul(x, x)";
constexpr const char* singles = ".when(dtype_of(x) == DType::f32)";
constexpr const char* moderate = ".assuming(Assumption::moderate)";

}  // namespace

TEST_CASE("floats are drawn from the least subnormal to the largest number") {
  caught("tf::Sqrt(tf::Square(x)) >> tf::Abs(x)", singles);
  caught("tf::Greater(tf::Mul(x, 0.5), 0) >> tf::Greater(x, 0)",
         ".when(dtype_of(x) == DType::f32 && same_shape(x, result))");
  caught("tf::Mul(tf::Mul(x, 2), 0.5) >> x", ".when(dtype_of(x) == DType::f32 && same_shape(x, result))",
         "inf");
  caught("tf::Mul(tf::AddV2(x, y), scalar(0.5)) >> tf::AddV2(tf::Mul(x, 0.5), tf::Mul(y, 0.5))", singles,
         "inf");
}

TEST_CASE("moderate reaches a logit of 100, and stops short of where a square overflows") {
  caught(R"(tf::Softmax(x) >> tf::RealDiv(tf::Exp(x), tf::Sum(tf::Exp(x), -1, attr<"keep_dims"> = true)))",
         str(singles, moderate));
  passes("tf::Sqrt(tf::Square(x)) >> tf::Abs(x)", moderate);
  passes("tf::Log(tf::Exp(x)) >> x", moderate);
  passes("tf::Mul(tf::Exp(x), tf::Exp(y)) >> tf::Exp(tf::AddV2(x, y))", str(singles, moderate));
  passes("tf::Mul(tf::Mul(x, y), z) >> tf::Mul(x, tf::Mul(y, z))", str(singles, moderate));
}

TEST_CASE("mid_range keeps NaN and infinity") {
  caught("tf::Sub(x, x) >> zeros", ".assuming(Assumption::mid_range)", "nan");
  passes("tf::Sqrt(tf::Square(x)) >> tf::Abs(x)", ".assuming(Assumption::mid_range)");
}

TEST_CASE("a guard's own numbers are drawn, and both sides of them") {
  const std::string idle = "tf::Minimum(tf::Relu6(x).as(y), constant(c)) >> y";
  caught(idle, ".when(is_float(x) && same_shape(y, result) && c > 5)");
  caught(idle, ".when(is_float(x) && same_shape(y, result) && c > 5.999)");
  passes(idle, ".when(is_float(x) && same_shape(y, result) && c >= 6)");
  passes(idle, ".when(same_shape(y, result) && c == 6)");
  caught("tf::Abs(x) >> tf::SelectV2(tf::Equal(x, 1234.5), 0, tf::Abs(x))", singles);
}

TEST_CASE("ranks go to 6") {
  const std::string bias =
      R"(tf::BiasAdd(x, y, attr<"data_format"> = "NCHW") >> tf::AddV2(x, tf::Reshape(y, ints(-1, 1, 1))))";
  caught(bias, ".when(rank_of(x) >= 4)");
  passes(bias, ".when(rank_of(x) == 4)");
  passes("tf::Transpose(tf::Transpose(x, ints(0, 1, 2, 4, 3)), ints(0, 1, 2, 4, 3)) >> x");
}

TEST_CASE("some axes and lists are long") {
  const auto counted_in = [](const char* dtype) {
    return str(R"(tf::Sum(tf::Cast(x), axes) >> tf::Cast(like(result)(tf::Cast(x, attr<"DstT"> = DType::)",
               dtype, R"(), axes), attr<"DstT"> = DType::i32))");
  };
  const std::string of_booleans = ".when(is_bool(x) && dtype_of(result) == DType::i32)";
  caught(counted_in("i8"), of_booleans);
  passes(counted_in("i64"), of_booleans);
  caught(
      "tf::AddN(many(xs)) >> fold(y.from(item_of(xs, 0)), i.in(range_of(1, min(length_of(xs), 8))), "
      "tf::AddV2(y, item_of(xs, i)))");
}

TEST_CASE("one value may be two operands, and sizes may be unknown") {
  passes("tf::Maximum(x, y) >> x", ".when(x == y)");
  passes(square, ".when(!is_static(x))");
  caught("tf::Maximum(x, tf::Minimum(x, y)) >> x",
         ".when(is_integer(x) && (same_shape(x, result) || !is_static(x)))");
}

TEST_CASE("guards are solved") {
  passes(square, ".when(dim_of(x, -1) % 16 == 0 && dim_of(x, -1) > 0)");
  passes(square, ".when(rank_of(x) == 3 && dim_of(x, 0) == 7 && dim_of(x, 1) == 13 && dim_of(x, 2) == 32)");
  passes(square, ".when(shape_of(x) == ints(1, 7, 7, 64))");
  passes(square, ".when(size_of(x) > 10000)");
  passes("tf::Conv2D(x, w) >> like(result)(tf::Identity(x), w)",
         ".when(dim_of(w, 0) == 7 && dim_of(w, 1) == 7)");
  passes("tf::AddN(many(xs)) >> fold(tf::AddV2, xs)", ".when(length_of(xs) == 12)");
  passes("tfl::relu(x) >> like(result)(x)",
         ".when(is_quantized(x) && zero_point_of(x) == 17 && scale_of(x) == 0.5)");
  passes("tfl::add(x, y) >> like(result)(y, x)", ".when(is_quantized(x) && scale_of(x) == scale_of(y))");
}

TEST_CASE("each branch gets trials of its own") {
  caught("either(tf::Neg(tf::Neg(x)), tf::Abs(x).when(dim_of(x, 0) == 19 && dim_of(x, 1) == 23)) >> x");
  caught(
      "tf::Neg(tf::Neg(x)) >> if_else(rank_of(x) == 2 && dim_of(x, 0) == 19 && dim_of(x, 1) == 23, "
      "tf::Abs(x), x)");
}

TEST_CASE("a branch that never fires fails the rule, by name") {
  caught("either(tf::Neg(tf::Neg(x)), tf::Neg(tf::Less(x, x))) >> x", "",
         "never fires: the alternative tf::Neg(tf::Less(x, x))");
  caught("tf::Neg(tf::Neg(maybe(tf::IsNan(x)))) >> x", "", "never fires: maybe(tf::IsNan(x)) with its op");
  caught("tf::Neg(tf::Neg(x)) >> if_else(is_bool(x), tf::Abs(x), x)", "", "for when is_bool(x) holds");
}

TEST_CASE("a guard of many parts is met") {
  passes("tf::Square(x) >> tf::Mul(x, x)", ".when(!is_static(x) && rank_of(x) == 4)");
  passes("tf::Conv2D(tf::Identity(x), w).as(y) >> like(y)(x, w)",
         ".when(dim_of(w, 0) == 7 && dim_of(w, 1) == 7 && dim_of(w, 2) == 3 && dim_of(w, 3) == 64)");
  passes("tfl::quantize(x) >> x",
         ".when(is_quantized(x) && dtype_of(x) == dtype_of(result) && quantization_of(x) == "
         "quantization_of(result) && scale_of(x) == 0.00390625 && zero_point_of(x) == -128)");
  passes("tf::Neg(tf::Neg(x).as(y)) >> x", ".when(use_count(y) > 2)");
}

TEST_CASE("an overflow that only the right side has is a fault") {
  caught(
      "tf::Mean(x, constant(c)) >> tf::RealDiv(tf::Reshape(tf::Sum(x, c), shape_of(result)), size_of(x) / "
      "size_of(result))",
      ".when(dtype_of(x) == DType::f16 && size_of(x) > 0 && rank_of(result) > 0)");
}

TEST_CASE("a pass says what was tried") {
  const CheckResult checked =
      check(rule_of("one_of(tf::Floor, tf::Ceil)(tf::Floor(x).as(y)) >> y"), shipped::kernels());
  REQUIRE(checked.passes.size() == 1);
  for (const char* part :
       {"passed 200 random and ", "f16, f32 or f64", "ranks 0 to ", "unknown", "2 of 2 branches"}) {
    CHECK(doctest::String(checked.passes.front().c_str()) == Contains(part));
  }
}

TEST_CASE("an error is measured against its own result") {
  const std::string elu = "tf::Elu(x) >> tf::SelectV2(tf::Less(x, 0), tf::Sub(tf::Exp(x), 1), x)";
  caught(elu, str(singles, moderate));
  passes(elu, ".assuming(Assumption::unit_scale)");
  caught("tf::Tanh(x) >> tf::Mul(tf::Tanh(x), 1.00002)", singles);
  caught("tf::Tanh(x) >> tf::AddV2(tf::Tanh(x), 1e-30)", singles);
  // 1.00002 is 168 last places above 1.
  passes("tf::Tanh(x) >> tf::Mul(tf::Tanh(x), 1.00002)", str(singles, ".within(200)"));
  const std::string by_reciprocal = "tf::RealDiv(x, y) >> tf::Mul(x, tf::Reciprocal(y))";
  passes(by_reciprocal, str(singles, moderate));
  caught(by_reciprocal, str(singles, moderate, ".within(0)"));
}

TEST_CASE("a user gives the numbers and the types that a lambda hides") {
  using namespace vars;
  const Rule hidden = rule<"hidden">(tf::Square(x) >> tf::Mul(x, x)).when([](auto m) {
    return m[x].shape() == Shape{77, 91};
  });
  CHECK(report(hidden) == Contains("fires too rarely"));
  CHECK(check(hidden, shipped::kernels(), {.types = {Type(DType::f32, {77, 91})}}));
  const Rule wide =
      rule<"wide">(tf::Square(x) >> tf::Mul(x, x)).when([](auto m) { return m[x].dim(-1) == 777; });
  CHECK(report(wide) == Contains("fires too rarely"));
  CHECK(check(wide, shipped::kernels(), {.numbers = {777}}));
}
