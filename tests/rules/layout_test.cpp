// What `check` does not draw: bounds that are packed from scalars, chains of layout rules, and the pass
// that chooses layouts.
#include <doctest/doctest.h>

#include <functional>
#include <map>
#include <numeric>
#include <string>

#include "graft/dialect/tf.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/verify/check/elements.hpp"
#include "support/lowering.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;

namespace {

Tensor pairs(const Ints& amounts) { return Tensor::of({std::ssize(amounts) / 2, 2}, amounts); }

/// Lowers what `pick` makes of a 3 x 4 matrix of 0 to 11 and an index, and runs that.
template <std::invocable<Builder&, Value, Value> Pick>
Ints picked(std::int32_t index, Pick pick) {
  Ints elements(12);
  std::iota(elements.begin(), elements.end(), 0);
  const Tensors inputs{Tensor::of({3, 4}, elements).cast(DType::i32), Tensor::of<std::int32_t>({}, {index})};
  Graph graph;
  Builder b(graph);
  const Value matrix = b.argument(inputs[0].type());
  b.set_results({pick(b, matrix, b.argument(inputs[1].type()))});
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());
  return Interpreter(shipped::kernels()).run(graph, inputs).front().ints();
}

/// How many there are, and their bytes.
std::pair<std::int64_t, std::int64_t> transposes_in(const Graph& graph) {
  std::pair<std::int64_t, std::int64_t> total;
  walk(graph, [&](Op op) {
    if (op.is(tosa::transpose)) {
      ++total.first;
      total.second += op.result().size() * static_cast<std::int64_t>(byte_width(op.result().dtype()));
    }
  });
  return total;
}

Pipeline layout_alone(const Target& target = targets::tosa_1_0()) {
  return Pipeline({lowering_test::lowering_for(target).at("layout")});
}

struct Network {
  Graph graph;
  Builder b{graph};
  detail::ElementSource elements{1, detail::Flavour::plain};

  Value input(const Shape& shape, DType dtype = DType::f32) { return b.argument(Type(dtype, shape)); }
  Value weights(const Shape& shape) {
    return b.constant(elements.draw(Type(DType::f32, shape), Range{-0.3, 0.3}));
  }
  Value transposed(Value x, const Ints& perms) { return tosa::transpose(b, x, attr<"perms"> = perms); }
  Value conv(Value x, std::int64_t channels, const char* padding = "SAME") {
    return tf::Conv2D(b, x, weights({3, 3, x.dim(1), channels}), attr<"strides"> = Ints{1, 1, 1, 1},
                      attr<"padding"> = Text(padding), attr<"data_format"> = "NCHW");
  }
};

/// Integer ops that mostly can turn, on values that many share, with transposes among them.
class Tangle : public Network {
 public:
  explicit Tangle(std::uint64_t seed) : random_(seed) {
    Shape shape(static_cast<std::size_t>(random_.between(2, 4)));
    std::ranges::generate(shape, [&] { return random_.pick({1, 2, 2, 3, 4}); });
    values_ = {input(shape, DType::i32), input(shape, DType::i32)};
    for (std::int64_t left = random_.between(3, 30); left > 0; --left) {
      const Value next =
          grow(values_.end()[-random_.between(1, std::min<std::int64_t>(4, std::ssize(values_)))]);
      if (next.size() <= 512 && next.rank() > 0 && next.rank() <= 5) {
        values_.push_back(next);
      }
    }
    std::erase_if(values_, [&](Value value) { return value.is_used() && random_.between(1, 8) != 1; });
    values_.push_back(input({1}));
    b.set_results(values_);
    remove_dead_code(graph);
  }

 private:
  Ints some_perms(Value x) {
    Ints perms(x.shape().size());
    std::iota(perms.begin(), perms.end(), 0);
    std::rotate(perms.begin(), perms.begin() + random_.pick({std::int64_t{1}, x.rank() - 1}), perms.end());
    if (random_.between(1, 4) == 1) {
      std::swap(perms.front(), perms.back());
    }
    return perms;
  }

  /// An earlier value of the same shape, or a constant that broadcasts.
  Value partner(Value x, const Shape& smaller) {
    const auto found = std::ranges::find_if(
        values_, [&](Value other) { return other.shape() == x.shape() && random_.between(0, 1) == 0; });
    return found != values_.end() ? *found
                                  : b.constant(elements.draw(Type(DType::i32, smaller), Range{-9, 9}));
  }

  Value grow(Value x) {
    const std::int64_t axis = random_.between(0, x.rank() - 1);
    const auto with = [&](Ints list, std::int64_t item) {
      list[static_cast<std::size_t>(axis)] = item;
      return list;
    };
    const Ints zeros(x.shape().size(), 0);
    Ints other = x.shape();
    switch (random_.between(0, 15)) {
      case 0: return tosa::bitwise_not(b, x);
      case 1: return tosa::reverse(b, x, attr<"axis"> = axis);
      case 2: return tosa::reduce_max(b, x, attr<"axis"> = axis);
      case 3: return tosa::argmax(b, x, attr<"axis"> = axis);
      case 4: return tosa::concat(b, x, partner(x, x.shape()), attr<"axis"> = axis);
      case 5: return tosa::slice(b, x, with(zeros, x.dim(axis) / 2), with(other, (x.dim(axis) + 1) / 2));
      case 6: return tosa::tile(b, x, with(Ints(zeros.size(), 1), 2));
      case 7: return tosa::pad(b, x, with(Ints(2 * zeros.size(), 0), 1));
      case 8: {  // Splits an axis, or adds one of size 1.
        const std::int64_t part = x.dim(axis) % 2 == 0 ? 2 : 1;
        other = with(other, x.dim(axis) / part);
        other.insert(other.begin() + axis, part);
        return tosa::reshape(b, x, other);
      }
      case 9:  // Joins two.
        other.push_back(1);
        other = with(other, x.dim(axis) * other[static_cast<std::size_t>(axis) + 1]);
        other.erase(other.begin() + axis + 1);
        return tosa::reshape(b, x, other);
      case 10:
      case 11: return tosa::bitwise_xor(b, x, partner(x, with(other, 1)));
      default: return transposed(x, some_perms(x));
    }
  }

  detail::SplitMix random_;
  Values values_;
};

}  // namespace

TEST_CASE("a slice may start at an index that only the run knows") {
  const auto column = [](Builder& b, Value x, Value i) -> Value {  // x[1:3, i]
    return tf::StridedSlice(b, x, tf::Pack(b, 1, i), tf::Pack(b, 3, tf::AddV2(b, i, 1)), Ints{1, 1},
                            attr<"shrink_axis_mask"> = 2);
  };
  CHECK(picked(2, column) == Ints{6, 10});
  CHECK(picked(-1, column) == Ints{7, 11});
  CHECK(picked(1, [](Builder& b, Value x, Value i) -> Value {
          return tf::Slice(b, x, tf::Pack(b, i, 2), Ints{2, -1});
        }) == Ints{6, 7, 10, 11});
}

TEST_CASE("a slice whose size only the run knows is refused") {
  const auto rest = [](Builder& b, Value x, Value i) -> Value {
    return tf::Slice(b, x, tf::Pack(b, i, 0), Ints{-1, 4});
  };
  CHECK_THROWS_WITH(picked(1, rest), doctest::Contains("only known at run time"));
}

TEST_CASE("a causal 1-D convolution on batched blocks becomes a dilated one") {
  Graph graph;
  Builder b(graph);
  const Value padded = tf::Pad(b, b.argument(Type(DType::f32, {1, 5, 1})), pairs({0, 0, 2, 0, 0, 0}));
  const Value row = tf::ExpandDims(b, tf::SpaceToBatchND(b, padded, Ints{2}, pairs({0, 1})), -3);
  const Value convolved = tf::Conv2D(b, row, Tensor::of<float>({1, 2, 1, 1}, {10, 1}),
                                     attr<"strides"> = Ints{1, 1, 1, 1}, attr<"padding"> = "VALID");
  b.set_results({tf::BatchToSpaceND(b, tf::Squeeze(b, convolved, attr<"squeeze_dims"> = Ints{-3}), Ints{2},
                                    pairs({0, 1}))});
  lower_to_tosa(graph, shipped::rules(), shipped::kernels());

  std::string names;
  walk(graph, [&](Op op) { names += op.is(builtin::constant) ? "" : str(op.name(), ' '); });
  CHECK_EQ(names, "tosa.pad tosa.reshape tosa.conv2d tosa.reshape ");
  const Tensors results =
      Interpreter(shipped::kernels()).run(graph, {Tensor::of<float>({1, 5, 1}, {1, 2, 3, 4, 5})});
  CHECK(results.front().ints() == Ints{1, 2, 13, 24, 35});
}

TEST_CASE("a network of eight blocks with channels first needs two transposes") {
  const std::map<std::string, std::function<Value(Network&, Value)>> blocks{
      {"SiLU",
       [](Network& n, Value x) -> Value {
         const Value y = n.conv(x, 4);
         return tf::Mul(n.b, y, tf::Sigmoid(n.b, y));
       }},
      {"concat",
       [](Network& n, Value x) -> Value { return tf::ConcatV2(n.b, n.conv(x, 2), n.conv(x, 2), 1); }},
      {"squeeze and excite",
       [](Network& n, Value x) -> Value {
         const Value y = n.conv(x, 4);
         const Value gate =
             tf::Sigmoid(n.b, tf::MatMul(n.b, tf::Mean(n.b, y, Ints{2, 3}), n.weights({4, 4})));
         return tf::AddV2(n.b, x, tf::Mul(n.b, y, tf::Reshape(n.b, gate, Ints{2, 4, 1, 1})));
       }},
      {"a gate for each pixel",
       [](Network& n, Value x) -> Value {
         const Value y = n.conv(x, 4);
         const Value peak = tf::Max(n.b, y, Ints{1}, attr<"keep_dims"> = true);
         return tf::Mul(n.b, y, tf::Sigmoid(n.b, n.conv(peak, 1)));
       }},
      {"slices",
       [](Network& n, Value x) -> Value {
         const auto half = [&](std::int64_t first) -> Value {
           return tf::Slice(n.b, x, Ints{0, first, 0, 0}, Ints{-1, 2, -1, -1});
         };
         return tf::ConcatV2(n.b, half(2), n.conv(half(0), 2), 1);
       }},
      {"pad", [](Network& n, Value x) -> Value {
         return tf::AddV2(n.b, x, n.conv(tf::Pad(n.b, x, pairs({0, 0, 0, 0, 2, 0, 1, 1})), 4, "VALID"));
       }}};
  for (const auto& block : blocks) {
    CAPTURE(block.first);
    Network network;
    Value x = network.input({2, 4, 3, 5});
    for (int i = 0; i < 8; ++i) {
      x = block.second(network, x);
    }
    network.b.set_results({x});
    for (const Target& target : {targets::portable(), targets::tosa_1_0()}) {
      const auto lowered = lowering_test::verified(lowering_test::lowering_for(target), network.graph);
      CHECK(transposes_in(lowered.graph).first == 2);
    }
  }
}

TEST_CASE("choosing layouts keeps the results, and never adds to the transposes") {
  const Pipeline pipeline = layout_alone();
  int turned = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    const Tangle tangle(seed);
    const Graph after = lowering_test::verified(pipeline, tangle.graph).graph;
    check_well_formed(after);
    CHECK(transposes_in(after).first <= transposes_in(tangle.graph).first);
    CHECK(transposes_in(after).second <= transposes_in(tangle.graph).second);
    const auto is_turned = [&](Op op) {
      return op.id() >= tangle.graph.op_id_bound() && op.spec().has(Trait::elementwise);
    };
    turned += detail::has_op(after, is_turned) ? 1 : 0;
  }
  CHECK(turned > 40);
}

TEST_CASE_FIXTURE(Network, "only the ops that pay are turned") {
  const auto ops = [&](const Values& results, const Target& target = targets::tosa_1_0()) {
    b.set_results(results);
    return lowering_test::verified(layout_alone(target), graph).ops;
  };
  const Value x = transposed(input({2, 3}), {1, 0});
  SUBCASE("none, if that gains nothing") { CHECK(ops({tosa::abs(b, x)}) == "tosa.transpose tosa.abs"); }
  SUBCASE("not those that fan out") {
    const Value sum = tosa::add(b, x, transposed(input({2, 3}), {1, 0}));
    CHECK(ops({tosa::abs(b, sum), tosa::tanh(b, sum)}) == "tosa.add tosa.transpose tosa.abs tosa.tanh");
  }
  SUBCASE("not for one transpose that is larger than two") {
    const Value rows = transposed(input({4, 5, 1}), {1, 2, 0});
    CHECK(ops({tosa::add(b, rows, transposed(input({4, 1, 5}), {1, 2, 0}))}) ==
          "tosa.transpose tosa.transpose tosa.add");
  }
  SUBCASE("not for a transpose that the target lacks") {
    const Value narrow = tosa::cast(b, x, attr<"to"> = DType::f16);
    CHECK(ops({narrow}) == "tosa.cast tosa.transpose");
    CHECK(ops({narrow}, targets::tosa_1_0().without(tosa::transpose, DType::f16)) ==
          "tosa.transpose tosa.cast");
  }
  SUBCASE("not a rescale whose channels would move") {
    const Value levels = tosa::rescale(b, transposed(input({3, 3}, DType::i8), {1, 0}),
                                       Tensor::of<std::int32_t>({3}, {1 << 30, 1 << 30, 1 << 30}),
                                       Tensor::of<std::int8_t>({3}, {30, 31, 32}), attr<"per_channel"> = true,
                                       attr<"to"> = DType::i8);
    CHECK(ops({transposed(levels, {1, 0})}) == "tosa.transpose tosa.rescale tosa.transpose");
  }
}
