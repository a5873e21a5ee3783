// The declarations of TensorFlow's ops: inference, samplers and the lists of ops.
#include "graft/dialect/tf.hpp"

#include <doctest/doctest.h>

#include "graft/dialect/tfl.hpp"
#include "graft/dialect/tosa.hpp"
#include "support/one_op.hpp"
#include "support/op_draw.hpp"
#include "support/shipped_kernels.hpp"

using namespace graft;
using namespace support::one_op;

namespace {

/// Each operand as it is, or with its elements, some sizes or its rank forgotten.
Operands blurred(support::OpDraw& draw) {
  Operands out;
  for (const Tensor& operand : draw.operands) {
    Shape shape = operand.shape();
    for (std::int64_t& size : shape) {
      size = draw.one_in(2) ? dynamic : size;
    }
    const Type& type = operand.type();
    out.push_back(draw.pick<Operand>({operand, type, type.with(shape), type.without_shape()}));
  }
  return out;
}

}  // namespace

TEST_CASE("inference says what it can of partly known types") {
  const Type unknown = Type::unranked(DType::f32);
  const Type image = f32({dynamic, 7, dynamic, 3});
  CHECK(inferred(tf::Conv2D, {image, unknown}, window("SAME", {1, 2, 2, 1})) == "tensor<?x4x?x?xf32>");
  CHECK(inferred(tf::Conv2D, {unknown, f32({3, 3, 3, 8})}, window("VALID", all_ones())) ==
        "tensor<?x?x?x8xf32>");
  CHECK(inferred(tf::DepthwiseConv2dNative, {image, f32({3, 3, dynamic, 2})}, window("VALID", all_ones())) ==
        "tensor<?x5x?x6xf32>");
  CHECK(inferred(tf::MatMul, {unknown, f32({2, 5})}) == "tensor<?x5xf32>");
  CHECK(inferred(tf::BiasAdd, {f32({2, dynamic}), f32({5})}) == "tensor<2x5xf32>");
  CHECK(inferred(tf::FusedBatchNorm, {unknown, f32({3}), unknown, unknown, unknown}) ==
        "tensor<?x?x?x3xf32>");
}

TEST_CASE("inference refuses ill-formed layers") {
  const Type image = f32({1, 4, 4, 4});
  const auto refuses_filter = [&](const std::string& reason, const Shape& filter,
                                  const Attributes& attributes) {
    refuses(reason, tf::Conv2D, {image, f32(filter)}, attributes);
  };
  const Shape filter{2, 2, 4, 3};
  refuses_filter("no multiple of the filter's 3", {2, 2, 3, 3}, window("SAME", all_ones()));
  refuses_filter("do not divide into 2 groups", {2, 2, 2, 3}, window("SAME", all_ones()));
  refuses_filter("the window spans 5 elements", {5, 2, 4, 3}, window("VALID", all_ones()));
  refuses_filter("cannot have the size 0", {0, 2, 4, 3}, window("SAME", all_ones()));
  refuses_filter("but is 'FULL'", filter, window("FULL", all_ones()));
  refuses_filter("must have 8 entries", filter, window("EXPLICIT", all_ones()));
  refuses_filter("must be from 1 to", filter, window("SAME", {1, 0, 1, 1}));
  refuses_filter("must be 1 for the batch", filter, window("SAME", {2, 1, 1, 1}));
  refuses_filter("but is 'HWNC'", filter, window("SAME", all_ones(), {{"data_format", "HWNC"}}));
  refuses("must be less than the window", tf::MaxPool, {image},
          window("EXPLICIT", all_ones(),
                 {{"ksize", all_ones()}, {"explicit_paddings", Ints{0, 0, 1, 0, 0, 0, 0, 0}}}));
  refuses("the inner size is both 3 and 2", tf::MatMul, {f32({2, 3}), f32({2, 3})});
  refuses("channels is both 4 and 3", tf::BiasAdd, {image, f32({3})});
  const Type vector = f32({4});
  refuses("operand 'scale' must be f32, but is i32", tf::FusedBatchNorm,
          {image, vector.with(DType::i32), vector, vector, vector});
  refuses("operand 'mean'", tf::FusedBatchNorm, {image, vector, vector, f32({0}), vector},
          {{"is_training", false}});
}

TEST_CASE("inference keeps what is known of a vague type") {
  const Type batch = f32({dynamic, 4});
  const Type unranked = Type::unranked(DType::f32);
  CHECK_EQ(inferred(tf::Mul, {batch, f32({3, 1})}), "tensor<3x4xf32>");
  CHECK_EQ(inferred(tf::Less, {batch, unranked}), "tensor<*xi1>");
  CHECK_EQ(inferred(tf::Sum, {batch, i32({1})}), "tensor<?xf32>");
  CHECK_EQ(inferred(tf::Reshape, {batch, ints({-1, 2})}), "tensor<?x2xf32>");
  CHECK_EQ(inferred(tf::Reshape, {unranked, i32({3})}), "tensor<?x?x?xf32>");
  CHECK_EQ(inferred(tf::Squeeze, {batch}), "tensor<*xf32>");
  CHECK_EQ(inferred(tf::ConcatV2, {batch, f32({2, 1}), one_int(1)}), "tensor<2x5xf32>");
  CHECK_EQ(inferred(tf::Shape, {batch}), "tensor<2xi32>");
  CHECK_EQ(inferred(tf::Identity, {Type::of_opaque("!tf_type.string")}), "tensor<*x!tf_type.string>");
}

TEST_CASE("ill-typed ops are refused, with the cause") {
  const Type x = f32({2, 3});
  refuses("operand 'x' must be f16, f32 or f64", tf::Exp, {i32({2})});
  refuses("but is i32", tf::Floor, {i32({2})});
  refuses("operand 'y' is i32", tf::AddV2, {x, i32({3})});
  refuses("does not broadcast", tf::AddV2, {x, f32({2})});
  refuses("not supported", tf::Equal, {x, f32({2})}, {{"incompatible_shape_error", false}});
  refuses("does not fit", tf::AddN, {x, f32({3})});
  refuses("at least 1", tf::Pack, {});
  refuses("twice", tf::Sum, {x, ints({1, -1})});
  refuses("is empty", tf::ArgMax, {f32({0}), one_int(0)});
  refuses("cannot reshape", tf::Reshape, {x, ints({-1, 4})});
  refuses("more than one -1", tf::Reshape, {x, ints({-1, -1})});
  refuses("limit", tf::Reshape, {x, Tensor::splat(i32({limits::elements}), 1)});
  refuses("cannot squeeze", tf::Squeeze, {x}, {{"squeeze_dims", Ints{0}}});
  refuses("cannot broadcast", tf::BroadcastTo, {x, ints({1, 3})});
  refuses("negative", tf::Fill, {ints({-1}), f32({})});
  refuses("twice", tf::Transpose, {x, ints({0, 0})});
  refuses("negative", tf::Transpose, {x, ints({-1, 0})});
  refuses("negative", tf::Pad, {x, shaped({2, 2}, {0, -1, 0, 0})});
  refuses("does not fit", tf::ConcatV2, {x, f32({2, 4}), one_int(0)});
  refuses("cannot split", tf::Split, {one_int(1), x}, {{"num_split", 2}});
  refuses("cannot unpack", tf::Unpack, {x}, {{"num", 3}});
  refuses("does not fit", tf::Slice, {x, ints({1, 0}), ints({2, 1})});
  refuses("zero", tf::StridedSlice, {x, ints({0}), ints({1}), ints({0})});
  refuses("out of range", tf::StridedSlice, {x, ints({2}), ints({3}), ints({1})}, {{"shrink_axis_mask", 1}});
  refuses("not a multiple", tf::DepthToSpace, {f32({1, 2, 2, 6})}, {{"block_size", 2}});
}

TEST_CASE("every op with a kernel is listed in its dialect") {
  const Dialect listed = tf::dialect() + tfl::dialect() + tosa::dialect();
  for (const OpSpec* spec : shipped::kernels().ops()) {
    CHECK_MESSAGE(listed.find(spec->name) != nullptr, "add ", std::string(spec->name),
                  " to the list at the foot of the file that declares it");
  }
}

TEST_CASE("every op's draws run, and knowing less of the operands never contradicts the results") {
  const Dialect dialect = tf::dialect();
  for (const OpSpec* spec : dialect.ops()) {
    INFO(std::string(spec->name));
    CHECK(shipped::tf_kernels().find(*spec) != nullptr);
    int valid = 0;
    for (std::uint64_t seed = 0; spec->sample != nullptr && seed < 40; ++seed) {
      support::OpDraw draw(*spec, seed);
      if (!inferred(*spec, {draw.operands.begin(), draw.operands.end()}, draw.attributes)
               .starts_with("tensor<")) {
        continue;
      }
      ++valid;
      Graph graph;
      Runtime runtime;
      const Op vague = build(graph, *spec, blurred(draw), draw.attributes);
      // Evaluation fails if a result does not fit the op's type.
      CHECK_NOTHROW(shipped::tf_kernels().evaluate(vague, draw.operands, runtime));
    }
    CHECK((spec->sample == nullptr || valid >= 20));
  }
}

TEST_CASE("an extreme integer in an operand or attribute gives an error or a type, never a fault") {
  const Dialect dialect = tf::dialect();
  int refused = 0;
  for (const OpSpec* spec : dialect.ops()) {
    for (std::uint64_t seed = 0; spec->sample != nullptr && seed < 60; ++seed) {
      support::OpDraw draw(*spec, seed);
      const auto spoil = [&](std::int64_t value) {
        return draw.one_in(3) ? draw.pick<std::int64_t>({INT64_MIN, INT64_MAX, limits::elements, -2, 0})
                              : value;
      };
      for (Tensor& operand : draw.operands) {
        if (dtypes::indices.contains(operand.dtype())) {
          Ints elements = operand.ints();
          std::transform(elements.begin(), elements.end(), elements.begin(), spoil);
          operand = Tensor::of(operand.shape(), elements);
        }
      }
      for (NamedAttribute& given : draw.attributes) {
        if (const auto* value = given.value.get_if<std::int64_t>()) {
          given.value = spoil(*value);
        }
      }
      const std::string answer = inferred(*spec, blurred(draw), draw.attributes);
      refused += answer.starts_with("tensor<") ? 0 : 1;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("indices, ellipses, ranges and formats that do not fit are refused") {
  refuses("no list of coordinates", tf::TensorScatterUpdate, {f32({4}), i32({1}), f32({})});
  refuses("but the indices pick", tf::TensorScatterUpdate, {f32({4, 3}), i32({2, 1}), f32({3, 2})});
  refuses("do not broadcast", tf::Einsum, {f32({2, 4}), f32({3, 4})}, {{"equation", "...i,...i->..."}});
  refuses("past the limit", tf::Range,
          {floats({0}).reshaped({}), floats({1e30F}).reshaped({}), floats({1}).reshaped({})});
  refuses("NHWC or NCHW", tf::DepthToSpace, {f32({1, 1, 1, 4})},
          {{"block_size", 2}, {"data_format", "NCHW_VECT_C"}});
}

TEST_CASE("counts, places and sizes that an op cannot have are refused") {
  refuses("the 4 largest of 3", tf::TopKV2, {f32({3}), one_int(4)});
  refuses("i16 cannot index 40000", tf::TopKV2, {f32({40000}), one_int(1)}, {{"index_type", DType::i16}});
  refuses("index 3 is out of range", tf::ScatterNd, {shaped({1, 1}, {3}), f32({1}), ints({3})});
  refuses("segment 2 is out of range", tf::UnsortedSegmentSum, {f32({2}), ints({-1, 2}), one_int(2)});
  refuses("must be sorted", tf::SegmentSum, {f32({2}), ints({1, 0})});
  refuses("sorted list", tf::Bucketize, {f32({2})}, {{"boundaries", floats({1, 0})}});
  refuses("cannot reverse 4 of 3", tf::ReverseSequence, {f32({1, 3}), ints({4})}, {{"seq_dim", 1}});
  refuses("does not fit into", tf::XlaDynamicUpdateSlice, {f32({2}), f32({3}), i32({1})});
  refuses("several diagonals", tf::MatrixSetDiagV3, {f32({3, 3}), f32({2, 3}), ints({0, 1})});
  refuses("index 1 is out of range", tf::CropAndResize,
          {f32({1, 2, 2, 1}), f32({1, 4}), ints({1}), ints({2, 2})});
  refuses("takes 4 elements", tf::Bitcast, {Type(DType::u8, {3})}, {{"type", DType::f32}});
}
