// TensorFlow's elementwise, reduction and layout ops: their kernels.
// Expected values are worked out by hand from TensorFlow's semantics and NumPy's indexing.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "support/one_op.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using namespace support::one_op;

namespace {

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float no_number = std::numeric_limits<float>::quiet_NaN();

/// 0, 1, 2, ... in that shape.
Tensor counting(const Shape& shape) {
  Ints elements(static_cast<std::size_t>(element_count(shape)));
  std::iota(elements.begin(), elements.end(), 0);
  return shaped(shape, elements);
}

struct Outcome {
  Tensors results;
  bool wrapped;
};

Outcome evaluate(const OpSpec& spec, const Tensors& given, const Attributes& attributes = {}) {
  Graph graph;
  Runtime runtime;
  const Op op = build(graph, spec, {given.begin(), given.end()}, attributes);
  Tensors results = shipped::tf_kernels().evaluate(op, given, runtime);
  return {std::move(results), runtime.wrapped};
}

/// Compares as text, which shows the elements on failure and takes one NaN for another.
void gives(const Tensor& expected, const OpSpec& spec, const Tensors& given,
           const Attributes& attributes = {}) {
  INFO(str(spec.name, " of ", given[0]));
  REQUIRE(expected.size() <= 24);
  std::string actual = str(evaluate(spec, given, attributes).results[0]);
  for (std::size_t at = 0; (at = actual.find("-nan")) != std::string::npos;) {
    actual.erase(at, 1);
  }
  CHECK_EQ(actual, str(expected));
}

}  // namespace

TEST_CASE("arithmetic broadcasts both ways") {
  const Tensors pair{shaped({2, 1}, {10, 20}), ints({1, 2, 3})};
  gives(shaped({2, 3}, {11, 12, 13, 21, 22, 23}), tf::Add, pair);
  gives(shaped({2, 3}, {11, 12, 13, 21, 22, 23}), tf::AddV2, pair);
  gives(shaped({2, 3}, {9, 8, 7, 19, 18, 17}), tf::Sub, pair);
  gives(shaped({2, 3}, {10, 20, 30, 20, 40, 60}), tf::Mul, pair);
  gives(shaped({2, 3}, {81, 64, 49, 361, 324, 289}), tf::SquaredDifference, pair);
  gives(shaped({2, 2}, {1, 7, 2, 7}), tf::SelectV2, {bools({1, 0}), shaped({2, 1}, {1, 2}), one_int(7)});
  gives(floats({9, 12}), tf::AddN, {floats({1, 2}), floats({3, 4}), floats({5, 6})});
}

TEST_CASE("floats keep their NaNs and infinities") {
  const Tensor x = floats({no_number, -inf, -2, 4, inf});
  gives(floats({no_number, 0, 0, 4, inf}), tf::Relu, {x});
  gives(floats({no_number, 0, 0, 4, 6}), tf::Relu6, {x});
  gives(floats({no_number, -inf, -1, 4, inf}), tf::LeakyRelu, {x}, {{"alpha", 0.5}});
  gives(floats({no_number, inf, 2, 4, inf}), tf::Abs, {x});
  gives(floats({no_number, inf, 2, -4, -inf}), tf::Neg, {x});
  gives(floats({no_number, inf, 4, 16, inf}), tf::Square, {x});
  gives(floats({no_number, no_number, no_number, 2, inf}), tf::Sqrt, {x});
  gives(floats({no_number, no_number, no_number, 0.5, 0}), tf::Rsqrt, {x});
  gives(floats({inf, -0.5}), tf::Reciprocal, {floats({0, -2})});
  gives(floats({0, 0.5, 1}), tf::Sigmoid, {floats({-inf, 0, inf})});
  gives(floats({-1, 0, 1}), tf::Tanh, {floats({-inf, 0, inf})});
  gives(floats({0, 1, inf}), tf::Exp, {floats({-inf, 0, 100})});
  gives(floats({no_number, -inf, 0}), tf::Log, {floats({-1, 0, 1})});
  gives(floats({no_number, -inf, 1.5}), tf::RealDiv, {floats({0, -1, 3}), floats({0, 0, 2})});
  gives(floats({-3, 1}), tf::Floor, {floats({-2.5, 1.5})});
  gives(floats({-2, 2, 2}), tf::Round, {floats({-2.5, 1.5, 2.5})});
  gives(Tensor::of<std::int32_t>({2}, {-7, INT32_MAX}), tf::Round,
        {Tensor::of<std::int32_t>({2}, {-7, INT32_MAX})});
  const Tensors pair{floats({no_number, 1, 1}), floats({1, no_number, 2})};
  gives(floats({no_number, no_number, 2}), tf::Maximum, pair);
  gives(floats({no_number, no_number, 1}), tf::Minimum, pair);
}

TEST_CASE("comparisons and logic") {
  const Tensors pair{floats({no_number, 1, 2, 3}), floats({2})};
  gives(bools({0, 0, 1, 0}), tf::Equal, pair);
  gives(bools({1, 1, 0, 1}), tf::NotEqual, pair);
  gives(bools({0, 1, 0, 0}), tf::Less, pair);
  gives(bools({0, 1, 1, 0}), tf::LessEqual, pair);
  gives(bools({0, 0, 0, 1}), tf::Greater, pair);
  gives(bools({0, 0, 1, 1}), tf::GreaterEqual, pair);
  gives(bools({1}), tf::Less, {longs({INT64_MAX - 1}), longs({INT64_MAX})});
  gives(bools({0, 0, 1}), tf::LogicalAnd, {bools({0, 1, 1}), bools({0, 0, 1})});
  gives(bools({0, 1, 1}), tf::LogicalOr, {bools({0, 1, 1}), bools({0, 0, 1})});
  gives(bools({1, 0}), tf::LogicalNot, {bools({0, 1})});
}

TEST_CASE("integers wrap, and say so") {
  gives(ints({-2147479015}), tf::SquaredDifference, {ints({46341}), ints({0})});
  gives(longs({INT64_MIN}), tf::AddV2, {longs({INT64_MAX}), longs({1})});
  gives(ints({INT32_MIN}), tf::Abs, {ints({INT32_MIN})});
  CHECK(evaluate(tf::Square, {ints({46341})}).wrapped);
  CHECK_FALSE(evaluate(tf::Square, {ints({46340})}).wrapped);
  CHECK(evaluate(tf::Neg, {longs({INT64_MIN})}).wrapped);
  CHECK(evaluate(tf::Sub, {ints({0}).cast(DType::u8), ints({1}).cast(DType::u8)}).wrapped);
  CHECK(evaluate(tf::Sum, {ints({INT32_MAX, -1, 1}), one_int(0)}).wrapped);
  CHECK_FALSE(evaluate(tf::Sum, {ints({INT32_MAX, -1}), one_int(0)}).wrapped);
  CHECK(evaluate(tf::Prod, {ints({0, 65536, 65536}), one_int(0)}).wrapped);
}

TEST_CASE("casts truncate") {
  gives(ints({1, -1, 0}), tf::Cast, {floats({1.75, -1.75, 0.5})}, {{"DstT", DType::i32}});
  gives(bools({0, 1, 1}), tf::Cast, {floats({0, 0.25, no_number})}, {{"DstT", DType::boolean}});
  gives(ints({255, 1}).cast(DType::u8), tf::Cast, {ints({-1, 257})}, {{"DstT", DType::u8}});
  // Between 2048 and 4096, f16 holds only the even numbers.
  gives(floats({2052}).cast(DType::f16), tf::Cast, {floats({2051.5})}, {{"DstT", DType::f16}});
  gives(floats({2050}).cast(DType::f16), tf::Cast, {floats({2051.5})},
        {{"DstT", DType::f16}, {"Truncate", true}});
  CHECK(evaluate(tf::Cast, {floats({no_number})}, {{"DstT", DType::i32}}).wrapped);
  CHECK(evaluate(tf::Cast, {floats({3e9F})}, {{"DstT", DType::i32}}).wrapped);
}

TEST_CASE("reductions") {
  const Tensor x = counting({2, 3});
  gives(ints({3, 12}), tf::Sum, {x, one_int(-1)});
  gives(shaped({1, 3}, {0, 4, 10}), tf::Prod, {x, ints({0})}, {{"keep_dims", true}});
  gives(one_int(5), tf::Max, {x, ints({1, 0})});
  gives(x, tf::Min, {x, ints({})});
  gives(one_int(-1), tf::Mean, {ints({-1, -2}), one_int(0)});
  gives(one_int(INT32_MAX), tf::Mean, {ints({INT32_MAX, INT32_MAX}), one_int(0)});
  gives(floats({1, 4}), tf::Mean, {x.cast(DType::f32), one_int(1)});
  gives(bools({0, 1}), tf::All, {x.cast(DType::boolean), one_int(1)});
  gives(bools({1, 1}), tf::Any, {x.cast(DType::boolean), one_int(1)});
  gives(floats({no_number}).reshaped({}), tf::Max, {floats({1, no_number, 3}), one_int(0)});
  gives(floats({-inf}).reshaped({}), tf::Max, {floats({}), one_int(0)});
  gives(floats({no_number}).reshaped({}), tf::Mean, {floats({}), one_int(0)});
  gives(one_int(INT32_MAX), tf::Min, {ints({}), one_int(0)});
  gives(longs({2}).reshaped({}), tf::ArgMax, {floats({no_number, 1, 3, 3, no_number}), one_int(0)});
  gives(ints({1, 0}), tf::ArgMin, {shaped({2, 2}, {5, 1, 2, 1}), one_int(-2)}, {{"output_type", DType::i32}});
}

TEST_CASE("shapes change around the same elements") {
  gives(counting({3, 2}), tf::Reshape, {counting({6}), ints({-1, 2})});
  gives(counting({0, 3, 2}), tf::Reshape, {counting({6, 0}), ints({0, -1, 2})});
  gives(counting({2}), tf::Squeeze, {counting({1, 2, 1})});
  gives(counting({1, 2}), tf::Squeeze, {counting({1, 2, 1})}, {{"squeeze_dims", Ints{-1}}});
  gives(counting({2, 1}), tf::ExpandDims, {counting({2}), one_int(-1)});
  gives(shaped({2, 2}, {0, 0, 1, 1}), tf::BroadcastTo, {counting({2, 1}), ints({2, 2})});
  gives(ints({7, 7}), tf::Fill, {ints({2}), one_int(7)});
  CHECK(evaluate(tf::IdentityN, {one_int(1), floats({2})}).results == Tensors{one_int(1), floats({2})});
}

TEST_CASE("Shape does not expand a vast stand-in for its operand") {
  const Tensor vast = Tensor::splat(f32({1 << 20, 1 << 20}), 0.0F);
  CHECK(evaluate(tf::Shape, {vast}).results[0] == ints({1 << 20, 1 << 20}));
  CHECK_THROWS_AS(evaluate(tf::Shape, {vast.reshaped({limits::elements})}), Error);
}

TEST_CASE("elements move") {
  const Tensor x = counting({2, 2});
  gives(shaped({3, 1, 2}, {0, 3, 1, 4, 2, 5}), tf::Transpose, {counting({1, 2, 3}), ints({2, 0, 1})});
  gives(shaped({3, 3}, {0, 0, 0, 0, 1, 0, 2, 3, 0}), tf::Pad, {x, shaped({2, 2}, {1, 0, 0, 1})});
  gives(ints({9, 0, 1, 9, 9}), tf::PadV2, {counting({2}), shaped({1, 2}, {1, 2}), one_int(9)});
  gives(shaped({2, 3}, {0, 1, 8, 2, 3, 9}), tf::ConcatV2, {x, shaped({2, 1}, {8, 9}), one_int(-1)});
  gives(shaped({2, 2}, {1, 3, 2, 4}), tf::Pack, {ints({1, 2}), ints({3, 4})}, {{"axis", -1}});
  CHECK(evaluate(tf::Unpack, {x}, {{"num", 2}, {"axis", 1}}).results == Tensors{ints({0, 2}), ints({1, 3})});
  CHECK(evaluate(tf::Split, {one_int(0), counting({4})}, {{"num_split", 2}}).results ==
        Tensors{ints({0, 1}), ints({2, 3})});
  gives(shaped({1, 2}, {4, 5}), tf::Slice, {counting({2, 3}), ints({1, 1}), ints({1, -1})});

  const Tensor wide = shaped({1, 2, 4, 1}, {0, 1, 4, 5, 2, 3, 6, 7});
  gives(wide, tf::DepthToSpace, {counting({1, 1, 2, 4})}, {{"block_size", 2}});
  gives(counting({1, 1, 2, 4}), tf::SpaceToDepth, {wide}, {{"block_size", 2}});
  gives(shaped({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7}), tf::DepthToSpace, {counting({1, 8, 1, 1})},
        {{"block_size", 2}, {"data_format", "NCHW"}});
}

TEST_CASE("StridedSlice indexes as NumPy does") {
  const Tensor x = counting({2, 3});
  // x[1:9], x[:, ::-2], x[..., -1], x[None, 1, :2] and x[1:0]
  gives(shaped({1, 3}, {3, 4, 5}), tf::StridedSlice, {x, ints({1}), ints({9}), ints({1})});
  gives(shaped({2, 2}, {2, 0, 5, 3}), tf::StridedSlice, {x, ints({1, 1}), ints({1, 1}), ints({1, -2})},
        {{"begin_mask", 3}, {"end_mask", 3}});
  gives(ints({2, 5}), tf::StridedSlice, {x, ints({0, -1}), ints({0, 0}), ints({1, 1})},
        {{"ellipsis_mask", 1}, {"shrink_axis_mask", 2}});
  gives(shaped({1, 2}, {3, 4}), tf::StridedSlice, {x, ints({0, 1, 0}), ints({0, 2, 2}), ints({1, 1, 1})},
        {{"new_axis_mask", 1}, {"shrink_axis_mask", 2}});
  gives(counting({0, 3}), tf::StridedSlice, {x, ints({1}), ints({0}), ints({1})});
  gives(shaped({1, 3}, {3, 4, 5}), tf::StridedSlice,
        {x, longs({INT64_MAX}), longs({INT64_MIN}), longs({INT64_MIN})});
}

TEST_CASE("indices pick, and are checked") {
  const Tensor x = counting({2, 3});
  gives(shaped({2, 1}, {2, 3}), tf::GatherV2, {x, shaped({2, 1}, {2, 0}), one_int(1)}, {{"batch_dims", -1}});
  gives(ints({1, 4}), tf::GatherV2, {x, one_int(1), one_int(-1)});
  gives(ints({5, 1}), tf::GatherNd, {x, shaped({2, 2}, {1, 2, 0, 1})});
  gives(shaped({2, 3}, {7, 0, 0, 0, 0, 7}), tf::OneHot,
        {ints({0, -1, 1}), one_int(2), one_int(7), one_int(0)}, {{"axis", 0}});
  gives(shaped({2, 3}, {0, 1, 0, 0, 4, 5}), tf::MatrixBandPart, {x, one_int(0), one_int(1)});
  refuses("out of range", tf::Gather, {x, ints({-1})});
  refuses("out of range", tf::GatherNd, {x, longs({0, std::int64_t{1} << 32})});
  refuses("batch axes", tf::GatherV2, {x, i32({2, 1}), one_int(0)}, {{"batch_dims", 1}});
}

TEST_CASE("ranges, mirrors, uneven splits and blocks") {
  gives(ints({5, 2, -1}), tf::Range, {one_int(5), one_int(-2), one_int(-3)});
  gives(ints({2, 1, 0, 1, 2, 1}), tf::MirrorPad, {counting({3}), shaped({1, 2}, {2, 1})},
        {{"mode", "REFLECT"}});
  gives(ints({1, 0, 0, 1, 2, 2}), tf::MirrorPad, {counting({3}), shaped({1, 2}, {2, 1})},
        {{"mode", "SYMMETRIC"}});
  gives(ints({0, 1, 2}), tf::SplitV, {counting({5}), ints({-1, 2}), one_int(0)}, {{"num_split", 2}});
  const Tensor batched = shaped({4, 2}, {0, 1, 0, 4, 0, 2, 3, 5});
  gives(batched, tf::SpaceToBatchND, {counting({2, 3}), ints({2}), shaped({1, 2}, {1, 0})});
  gives(counting({2, 3}), tf::BatchToSpaceND, {batched, ints({2}), shaped({1, 2}, {1, 0})});
  refuses("do not lead", tf::Range, {one_int(0), one_int(1), one_int(-1)});
  refuses("cannot mirror", tf::MirrorPad, {f32({3}), shaped({1, 2}, {3, 0})}, {{"mode", "REFLECT"}});
  refuses("does not fit", tf::EnsureShape, {f32({2, 3})}, {{"shape", Verbatim{"#tf_type.shape<?x4>"}}});
  CHECK_EQ(inferred(tf::EnsureShape, {f32({2, dynamic})}, {{"shape", Verbatim{"#tf_type.shape<?x4>"}}}),
           "tensor<2x4xf32>");
}

TEST_CASE("a quotient of floats is rounded before its floor is taken, and a remainder is exact") {
  gives(floats({10, 0, inf}), tf::FloorDiv, {floats({1, 1, 1}), floats({0.1F, inf, 0})});
  gives(floats({6, inf, no_number}), tf::FloorMod, {floats({1e9F, -1, 1}), floats({7, inf, 0})});
  gives(ints({-4, -4, 3}), tf::FloorDiv, {ints({-7, 7, -7}), ints({2, -2, -2})});
  refuses("division by zero", tf::FloorMod, {i32({2}), ints({1, 0})});
}

TEST_CASE("shifts clamp their count, and clipping ignores a bound that is NaN") {
  gives(ints({1, INT32_MIN}), tf::LeftShift, {ints({1, 1}), ints({-1, 40})});
  gives(floats({-2, 3, no_number}), tf::ClipByValue,
        {floats({-2, 0, no_number}), floats({no_number, 3, 0}), floats({1, 1, 1})});
}

TEST_CASE("a scan keeps NaN from the elements before it") {
  const Tensors given{floats({1, 2, no_number, 4}), one_int(0)};
  gives(floats({1, 3, no_number, no_number}), tf::Cumsum, given);
  gives(floats({no_number, no_number, 4, 1}), tf::Cumprod, given, {{"exclusive", true}, {"reverse", true}});
}

TEST_CASE("an assertion runs only if its condition holds") {
  CHECK(evaluate(tf::Assert, {bools({1}).reshaped({})}).results.empty());
  CHECK_THROWS_WITH(evaluate(tf::Assert, {bools({0}).reshaped({})}),
                    doctest::Contains("the assertion fails"));
  refuses("must be a scalar", tf::Assert, {bools({1, 1})});
}

TEST_CASE("a product over an empty axis is zeros") {
  gives(floats({0, 0}), tf::Einsum, {counting({2, 0}).cast(DType::f32), floats({})},
        {{"equation", "ij,j->i"}});
}

TEST_CASE("in a top-k, NaN ties with -infinity, and the earlier of equals wins") {
  const Tensors best = evaluate(tf::TopKV2, {floats({-inf, no_number, 2, -inf, 2}), one_int(4)}).results;
  CHECK(best.at(1) == ints({2, 4, 0, 1}));
}

TEST_CASE("a search refuses a row that is not sorted") {
  CHECK_THROWS_WITH(evaluate(tf::LowerBound, {shaped({2, 2}, {1, 2, 4, 3}), shaped({2, 1}, {0, 0})}),
                    doctest::Contains("row 1 is not sorted"));
}
