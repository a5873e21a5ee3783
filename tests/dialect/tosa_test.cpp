// The declarations of TOSA's ops: completion, inference and samplers.
#include <doctest/doctest.h>

#include <limits>

#include "support/op_draw.hpp"
#include "support/tosa_op.hpp"

using namespace graft;
using namespace support::tosa_op;
using doctest::Contains;
using DType::i8, DType::i32, DType::i64, DType::f32, DType::f64;

TEST_CASE("the builder aligns ranks and adds what a rule leaves out") {
  Graph graph;
  Builder builder(graph);
  const Value matrix = builder.argument(Type(f32, {2, 3}));
  const Op product = build(builder, tosa::mul, {{matrix, builder.argument(Type(f32, {3}))}}).op();
  CHECK(product.operand(1).op().is(tosa::reshape));
  CHECK(product.operand(1).shape() == Shape{1, 3});
  CHECK(*product.operand(2).constant() == list(i8, {0}));
  const Op sum = build(builder, tosa::add, {{builder.constant(all_ones(f32, {})), matrix}}).op();
  CHECK(*sum.operand(0).constant() == all_ones(f32, {1, 1}));
  CHECK_THROWS_WITH(builder.create(tosa::add, Values{matrix, builder.constant(all_ones(f32, {}))}),
                    Contains("equal ranks"));
  CHECK_THROWS_WITH(build(builder, tosa::reshape, {{matrix, builder.argument(Type(i32, {1}))}}),
                    Contains("constant shape"));
  gives(list(f32, {7, 1, 7, 7}), tosa::pad,
        {list(f32, {1}), shaped(i64, {1, 2}, {1, 2}), shaped(f32, {}, {7})});
  gives(list(i8, {0, 127}), tosa::clamp, {list(i8, {-5, 127})},
        {{"min_val", 0.0}, {"max_val", std::numeric_limits<double>::infinity()}});
}

TEST_CASE("inference catches shapes that do not fit") {
  const Tensor x = all_ones(f32, {4});
  refuses("inner size", tosa::matmul, {all_ones(f32, {1, 2, 3}), all_ones(f32, {1, 4, 2})});
  refuses("batch", tosa::matmul, {all_ones(f32, {1, 2, 3}), all_ones(f32, {2, 3, 2})});
  refuses("input channels", tosa::conv2d, {all_ones(f32, {1, 1, 1, 2}), all_ones(f32, {4, 1, 1, 3}), x},
          window(0, 0, 1));
  refuses("output channels", tosa::conv2d, {all_ones(f32, {1, 1, 1, 2}), all_ones(f32, {3, 1, 1, 2}), x},
          window(0, 0, 1));
  refuses("exactly", tosa::conv2d, {all_ones(f32, {1, 1, 4, 1}), all_ones(f32, {4, 1, 1, 1}), x},
          window(0, 0, 2));
  refuses("smaller than the kernel", tosa::max_pool2d, {row(f32, {1})},
          window(1, 0, 1, {{"kernel", Ints{1, 1}}}));
  refuses("not within", tosa::slice, {x, list(i32, {2}), list(i32, {3})});
  refuses("out of range", tosa::slice, {x, list(i32, {-1}), list(i32, {1})});
  refuses("out of range", tosa::reshape, {x, list(i32, {-1})});
  refuses("cannot reshape", tosa::reshape, {x, list(i32, {5})});
  refuses("out of range", tosa::tile, {x, list(i32, {-1})});
  refuses("no permutation", tosa::transpose, {all_ones(f32, {2, 2})}, {{"perms", Ints{0, 0}}});
  refuses("input1[1]", tosa::concat, {all_ones(f32, {2, 2}), all_ones(f32, {2, 3})}, {{"axis", 0}});
  refuses("axis -1", tosa::reduce_sum, {x}, {{"axis", -1}});
  refuses("nan_mode", tosa::maximum, {x, x}, {{"nan_mode", "MAYBE"}});
  throws(Error::Kind::unsupported, "TOSA has no f64", tosa::abs, {all_ones(f64, {1})});
}

TEST_CASE("inference copes with unknown sizes and ranks") {
  Graph graph;
  Builder builder(graph);
  const Value image = builder.argument(Type(f32, {dynamic, 5, dynamic, 2}));
  const Value unranked = builder.argument(Type::unranked(f32));
  const Value weight = builder.constant(all_ones(f32, {4, 3, 3, 2}));
  const Value bias = builder.constant(all_ones(f32, {1}));
  CHECK(build(builder, tosa::conv2d, {{image, weight, bias}, window(0, 0, 1)}).type() ==
        Type(f32, {dynamic, 3, dynamic, 4}));
  CHECK(build(builder, tosa::conv2d, {{unranked, weight, bias}, window(0, 0, 1)}).type() ==
        Type(f32, {dynamic, dynamic, dynamic, 4}));
  CHECK(build(builder, tosa::concat, {{unranked, image}, {{"axis", 3}}}).type() ==
        Type(f32, {dynamic, 5, dynamic, dynamic}));
}

TEST_CASE("every sampler draws well-typed ops, which the kernels can run") {
  const Dialect all = tosa::dialect();
  for (const OpSpec* spec : all.ops()) {
    INFO(std::string(spec->name));
    REQUIRE(shipped::tosa_kernels().find(*spec) != nullptr);
    const bool runs_alone = spec->regions == 0 && !spec->has(Trait::effectful);
    int ran = 0;
    for (std::uint64_t seed = 0; seed < 40 && runs_alone; ++seed) {
      const support::OpDraw draw(*spec, seed);
      const Single single(*spec, draw.operands, draw.attributes);
      try {
        const Tensor result = single.result();
        CHECK(result.type() == single.op.result().type());
        ++ran;
      } catch (const Error& error) {
        CHECK((error.kind() == Error::Kind::overflow || error.cause().starts_with("TOSA does not define")));
      }
    }
    CHECK((ran >= 20 || !runs_alone));
  }
}

TEST_CASE("operands that have a fixed type or length are checked") {
  refuses("must be tensor<256xi8>", tosa::table, {all_ones(i8, {1}), all_ones(i8, {255})});
  refuses("must have 2 elements", tosa::tile, {all_ones(f32, {1, 1}), list(i32, {2})});
}
