// TOSA's kernels, and the limits on what they take. Expected values are worked out from the
// specification's definitions.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/ir/verifier.hpp"
#include "graft/kernels/interpreter.hpp"
#include "support/shipped_kernels.hpp"
#include "support/tosa_op.hpp"

using namespace graft;
using namespace support::tosa_op;
using doctest::Contains;
using DType::boolean, DType::i8, DType::u8, DType::i16, DType::i32, DType::i64, DType::f32;

namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

doctest::String objection(Op op) { return tosa::why_illegal(op).value_or("legal").c_str(); }
doctest::String objection(const OpSpec& spec, const Tensors& inputs, Attributes given = {}) {
  return objection(Single(spec, inputs, std::move(given)).op);
}

NamedAttribute ignoring_nan() { return {"nan_mode", "IGNORE"}; }

}  // namespace

TEST_CASE("what is well typed may still be illegal") {
  const Tensor bytes = all_ones(i8, {2});
  CHECK(objection(tosa::add, {all_ones(i32, {2}), all_ones(i32, {})}) == "legal");
  CHECK(objection(tosa::add, {bytes, bytes}) == Contains("not i8"));
  CHECK(objection(tosa::mul, {bytes, bytes}) == Contains("cannot give i8"));
  CHECK(objection(tosa::mul, {bytes, bytes}, {{"to", i32}}) == "legal");
  CHECK(objection(tosa::cast, {all_ones(boolean, {2})}, {{"to", f32}}) == Contains("cannot give f32"));
  CHECK(objection(tosa::abs, {all_ones(i64, {2})}) == "TOSA has no i64");
  CHECK(objection(tosa::abs, {all_ones(f32, {0})}) == Contains("empty"));
  CHECK(objection(tosa::abs, {all_ones(f32, Shape(7, 1))}) == Contains("rank 6"));
  CHECK(objection(tosa::abs, {all_ones(f32, {1 << 29})}) == Contains("2 GiB"));
  CHECK(objection(tosa::concat, Tensors(64, bytes), {{"axis", 0}}) == "legal");
  CHECK(objection(tosa::concat, Tensors(65, bytes), {{"axis", 0}}) == Contains("limit of 64"));
  CHECK(objection(tosa::negate, {all_ones(i16, {2}), all_ones(i16, {1})}) == Contains("zero point"));
  CHECK(objection(tosa::max_pool2d, {all_ones(f32, {1, 1, 8193, 1})},
                  window(0, 0, 1, {{"kernel", Ints{1, 8193}}})) == Contains("limit of 8192"));

  Graph graph;
  Builder builder(graph);
  const Value x = builder.argument(Type(i8, {1}));
  CHECK(objection(build(builder, tosa::negate, {{x, x}}).op()) == Contains("must be constant"));
  CHECK(objection(builder.argument(Type(f32, {dynamic})).op()) == Contains("not static"));
  CHECK(objection(builder.create_opaque("tosa.unheard_of", {}, {})) == Contains("not a TOSA op"));
}

TEST_CASE("unpredictable results are errors") {
  const Tensor least = list(i32, {INT32_MIN});
  const Tensor minus_one = list(i32, {-1});
  throws(Error::Kind::overflow, "i32", tosa::add, {least, minus_one});
  throws(Error::Kind::overflow, "i32", tosa::intdiv, {least, minus_one});
  throws(Error::Kind::overflow, "i32", tosa::abs, {least});
  throws(Error::Kind::overflow, "i32", tosa::negate, {least});
  throws(Error::Kind::overflow, "i32", tosa::mul, {least, least, list(i8, {1})});
  throws(Error::Kind::overflow, "i32", tosa::reduce_sum, {list(i32, {INT32_MAX, 1, -1})}, {{"axis", 0}});
  refuses("division by zero", tosa::intdiv, {least, list(i32, {0})});
  refuses("cannot shift", tosa::logical_left_shift, {list(i8, {1}), list(i8, {8})});
  refuses("power", tosa::pow, {list(f32, {-2}), list(f32, {2})});
  refuses("NaN", tosa::cast, {list(f32, {no_number})}, {{"to", i32}});
  refuses("index 2", tosa::gather, {all_ones(f32, {1, 2, 1}), shaped(i32, {1, 1}, {2})});
  refuses("twice", tosa::scatter,
          {all_ones(f32, {1, 2, 1}), all_ones(i32, {1, 2}), all_ones(f32, {1, 2, 1})});
}

TEST_CASE("integer arithmetic") {
  gives(list(i32, {-2147479015}), tosa::mul, {list(i32, {46341}), list(i32, {46341})});
  gives(list(i32, {8, -7}), tosa::mul, {list(i32, {3, -3}), list(i32, {5}), list(i8, {1})});
  gives(list(i32, {10000}), tosa::mul, {list(i8, {100}), list(i8, {100})}, {{"to", i32}});
  gives(list(i8, {-56}), tosa::add, {list(i8, {100}), list(i8, {100})});
  gives(list(i32, {-3, 3}), tosa::intdiv, {list(i32, {-7, 7}), list(i32, {2})});
  gives(list(i8, {127, -2}), tosa::negate, {list(i8, {-128, 5}), list(i8, {1}), list(i8, {2})});
  gives(list(i8, {127}), tosa::logical_right_shift, {list(i8, {-1}), list(i8, {1})});
  gives(list(i8, {-128}), tosa::logical_left_shift, {list(i8, {3}), list(i8, {7})});
  gives(list(i8, {-1, 2}), tosa::arithmetic_right_shift, {list(i8, {-3, 3}), list(i8, {1})},
        {{"round", true}});
  gives(list(i32, {32, 31, 0}), tosa::clz, {list(i32, {0, 1, -1})});
  gives(list(i8, {2, 2, -2, 127, -128}), tosa::cast, {list(f32, {1.7, 2.5, -1.5, 300, -inf})}, {{"to", i8}});
  gives(list(i32, {200}), tosa::cast, {list(u8, {200})}, {{"to", i32}});
  gives(list(boolean, {1, 0}), tosa::logical_not, {list(boolean, {0, 1})});
  gives(list(boolean, {0, 1, 1}), tosa::greater_equal, {list(i32, {1, 2, 3}), list(i32, {2})});
}

TEST_CASE("nan_mode decides what NaN does") {
  const Tensor x = list(f32, {1, no_number, 3, no_number});
  const Tensor two = list(f32, {2});
  gives(list(f32, {2, no_number, 3, no_number}), tosa::maximum, {two, x});
  gives(list(f32, {1, 2, 2, 2}), tosa::minimum, {x, two}, {ignoring_nan()});
  gives(list(f32, {1, no_number, 2, no_number}), tosa::clamp, {x}, {{"min_val", 0.0}, {"max_val", 2.0}});
  gives(list(f32, {1, 0, 2, 0}), tosa::clamp, {x}, {{"min_val", 0.0}, {"max_val", 2.0}, ignoring_nan()});
  gives(list(f32, {no_number}), tosa::reduce_min, {x}, {{"axis", 0}});
  gives(list(f32, {3}), tosa::reduce_max, {x}, {{"axis", 0}, ignoring_nan()});
  gives(shaped(i32, {}, {1}), tosa::argmax, {x}, {{"axis", 0}});
  gives(shaped(i32, {}, {2}), tosa::argmax, {x}, {{"axis", 0}, ignoring_nan()});
  gives(row(f32, {no_number, -inf}), tosa::max_pool2d, {row(f32, {no_number, -inf})},
        window(1, 0, 1, {{"kernel", Ints{1, 2}}, ignoring_nan()}));
}

TEST_CASE("rescaling and tables are exact") {
  const Tensors quarter{list(i32, {1, 2, -2, 1000}), list(i32, {1 << 30}), list(i8, {32})};
  gives(list(i8, {0, 1, 0, 127}), tosa::rescale, quarter, {{"to", i8}});
  gives(list(i8, {1, 1, -1, 127}), tosa::rescale, quarter, {{"to", i8}, {"rounding_mode", "DOUBLE_ROUND"}});
  gives(list(i16, {10, 5}), tosa::rescale,
        {list(i8, {11, 11}), list(i16, {4, 2}), list(i8, {2, 2}), list(i8, {1})},
        {{"to", i16}, {"scale32", false}, {"per_channel", true}});
  const Tensors same{list(i8, {-1, 0}), list(i32, {1 << 30}), list(i8, {30}), list(i8, {-128})};
  gives(list(i8, {127, -128}), tosa::rescale, same, {{"to", i8}, {"input_unsigned", true}});
  gives(list(i8, {127, -128}), tosa::rescale, same, {{"to", i8}, {"output_unsigned", true}});

  std::vector<double> ramp;
  ramp.reserve(513);
  for (int i = 0; i < 513; ++i) {
    ramp.push_back(2 * i);
  }
  gives(list(i32, {0, 65542, 131070}), tosa::table, {list(i16, {-32768, 3, 32767}), list(i16, ramp)});
  ramp.resize(256);
  gives(list(i8, {0, 6}), tosa::table, {list(i8, {-128, -125}), list(i8, ramp)});
}

TEST_CASE("convolutions, pools and products") {
  // Padding stands for the zero point, so it adds nothing.
  gives(row(i32, {120, 141, 162}), tosa::conv2d,
        {row(i8, {2, 3, 4}), row(i8, {3, 22}), list(i32, {100}), list(i8, {1}), list(i8, {2})},
        window(1, 0, 1));
  gives(row(f32, {31, 42}), tosa::conv2d, {row(f32, {1, 2, 3, 4}), row(f32, {1, 10}), list(f32, {0})},
        window(0, 0, 1, {{"dilation", Ints{1, 2}}}));
  gives(shaped(f32, {1, 1, 1, 4}, {2, 3, 31, 41}), tosa::depthwise_conv2d,
        {shaped(f32, {1, 1, 1, 2}, {1, 10}), shaped(f32, {1, 1, 2, 2}, {1, 2, 3, 4}), list(f32, {1})},
        window(0, 0, 1));
  gives(row(f32, {2, 13, 20, 30, 0}), tosa::transpose_conv2d,
        {row(f32, {1, 10}), row(f32, {1, 2, 3}), list(f32, {0})},
        {{"out_pad", Ints{0, 0, -1, 1}}, {"stride", Ints{1, 2}}});
  const Attributes pairs = window(1, 0, 1, {{"kernel", Ints{1, 2}}});
  gives(row(f32, {1, 1.5, -1.5}), tosa::avg_pool2d, {row(f32, {1, 2, -5})}, pairs);
  gives(row(i8, {1, 2, -2}), tosa::avg_pool2d, {row(i8, {1, 2, -5})}, pairs);
  gives(shaped(i32, {1, 1, 1}, {198}), tosa::matmul,
        {shaped(i8, {1, 1, 2}, {100, 1}), shaped(i8, {1, 2, 1}, {2, 9}), list(i8, {1})});
}

TEST_CASE("resizing") {
  const auto doubling = [](DType dtype) {
    return Tensors{row(dtype, {0, 4}), list(i32, {1, 1, 4, 2}), list(i32, {0, -1}), list(i32, {0, 1})};
  };
  gives(row(f32, {0, 1, 3, 4}), tosa::resize, doubling(f32), {{"mode", "BILINEAR"}});
  gives(row(i32, {0, 4, 12, 16}), tosa::resize, doubling(i8), {{"mode", "BILINEAR"}});
  gives(row(i8, {0, 0, 4, 4}), tosa::resize, doubling(i8), {{"mode", "NEAREST_NEIGHBOR"}});
}

TEST_CASE("moving elements") {
  const Tensor x = shaped(i32, {2, 2, 1}, {1, 2, 3, 4});
  const Tensor indices = shaped(i32, {2, 1}, {1, 0});
  gives(shaped(i32, {2, 1, 1}, {2, 3}), tosa::gather, {x, indices});
  gives(shaped(i32, {2, 2, 1}, {1, 8, 9, 4}), tosa::scatter, {x, indices, shaped(i32, {2, 1, 1}, {8, 9})});
  gives(shaped(i32, {1, 2, 2}, {1, 3, 2, 4}), tosa::transpose, {x}, {{"perms", Ints{2, 1, 0}}});
  gives(shaped(i32, {2, 2, 1}, {3, 4, 1, 2}), tosa::reverse, {x}, {{"axis", 0}});
  gives(shaped(i32, {2, 1, 1}, {2, 4}), tosa::slice, {x, list(i32, {0, 1, 0}), list(i32, {2, 1, 1})});
  gives(list(i32, {1, 2, 1, 2}), tosa::tile, {list(i32, {1, 2}), list(i32, {2})});
  gives(list(i32, {1, 1}), tosa::argmax, {shaped(f32, {3, 2}, {0, 0, 5, 7, 5, 1})}, {{"axis", 0}});
}

TEST_CASE("branches and loops") {
  const Type scalar(i32, {});
  Graph graph;
  Builder builder(graph);
  const Value x = builder.argument(scalar);

  Builder condition = builder.new_region();
  condition.set_results(
      {build(condition, tosa::greater,
             {{condition.constant(Tensor::splat(scalar, 100)), condition.argument(scalar)}})});
  Builder body = builder.new_region();
  const Value carried = body.argument(scalar);
  body.set_results({build(body, tosa::add, {{carried, carried}})});
  const Value doubled = build(builder, tosa::while_loop, {{x}, {}, {condition.region(), body.region()}});

  Builder if_true = builder.new_region();
  if_true.set_results({if_true.argument(scalar)});
  Builder if_false = builder.new_region();
  if_false.set_results({build(if_false, tosa::sub, {{x, if_false.argument(scalar)}})});
  const Value unchanged = build(builder, tosa::equal, {{x, doubled}});
  const Value chosen =
      build(builder, tosa::cond_if, {{unchanged, doubled}, {}, {if_true.region(), if_false.region()}});
  builder.set_results({chosen});

  check_well_formed(graph);
  CHECK(run(graph, shipped::tosa_kernels(), {Tensor::splat(scalar, 3)})[0].at<std::int32_t>(0) == 3 - 192);
  CHECK(run(graph, shipped::tosa_kernels(), {Tensor::splat(scalar, 100)})[0].at<std::int32_t>(0) == 100);
  CHECK(objection(doubled.op()) == "legal");
  CHECK(objection(chosen.op()) == Contains("from outside"));
}

TEST_CASE("rescaling keeps to the specification's ranges") {
  const auto scaling = [](double multiplier, double shift, double x = 1) {
    return Tensors{list(i32, {x}), list(i32, {multiplier}), list(i8, {shift})};
  };
  // The value must lie within 2^(shift - 1).
  gives(list(i32, {-8}), tosa::rescale, scaling(16, 4, -8), {{"to", i32}});
  throws(Error::Kind::overflow, "too large", tosa::rescale, scaling(16, 4, 8), {{"to", i32}});
  // The bits of -32768 stand for the zero point 32768, and those of -1 for 65535.
  gives(list(i16, {32767, -32768}), tosa::rescale,
        {list(i16, {-1, 0}), list(i32, {1 << 30}), list(i8, {30}), list(i16, {-32768})},
        {{"to", i16}, {"input_unsigned", true}});

  CHECK(objection(tosa::rescale, scaling(1, 62), {{"to", i8}}) == "legal");
  for (const Tensors& bad : {scaling(-1, 30), scaling(1, 1), scaling(1, 63)}) {
    CHECK(objection(tosa::rescale, bad, {{"to", i8}}) == Contains("cannot rescale"));
  }
  CHECK(objection(tosa::rescale, scaling(1, 30), {{"to", i8}, {"rounding_mode", "INEXACT_ROUND"}}) ==
        Contains("inexactround"));
  refuses("no rounding mode", tosa::rescale, scaling(1, 30), {{"to", i8}, {"rounding_mode", "UP"}});
}

TEST_CASE("resizing and windows keep to the specification's limits") {
  const auto stretching = [](std::int64_t width, double up, double down) {
    return Tensors{all_ones(f32, {1, 1, width, 1}), list(i32, {1, 1, up, down}), list(i32, {0, 0}),
                   list(i32, {0, 0})};
  };
  const Attributes bilinear{{"mode", "BILINEAR"}};
  CHECK(objection(tosa::resize, stretching(2, 256, 1), bilinear) == "legal");
  CHECK(objection(tosa::resize, stretching(2, 257, 1), bilinear) == Contains("limit of 256"));
  throws(Error::Kind::unsupported, "cannot resize", tosa::resize, stretching(2, 2049, 2049), bilinear);
  throws(Error::Kind::unsupported, "cannot resize", tosa::resize, stretching(17, 1, 16), bilinear);
  throws(Error::Kind::unsupported, "below 16384", tosa::resize, stretching(16384, 1, 1), bilinear);
  refuses("BILINEAR or", tosa::resize, stretching(2, 1, 1), {{"mode", "CUBIC"}});

  const auto dilated = [](std::int64_t dilation) {
    return objection(tosa::conv2d, {all_ones(f32, {1, 1, 5000, 1}), row(f32, {1, 1}), list(f32, {0})},
                     window(0, 0, 1, {{"dilation", Ints{1, dilation}}}));
  };
  CHECK(dilated(4096) == "legal");
  CHECK(dilated(4097) == Contains("dilated kernel of 8194"));
}
