// Work must grow no faster than the graph, and a few nodes must not be able to ask for any amount of it.
// Nothing here is timed: each case counts what was done, or names the limit that refused it.
#include <doctest/doctest.h>

#include <functional>
#include <set>
#include <string>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/dsl.hpp"
#include "graft/passes/lowering.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

using namespace graft;
using namespace graft::vars;

namespace {

/// 0.5, 1.5, 2.5 and so on.
Tensor ramp(const Shape& shape) {
  Tensor out = Tensor::uninitialized(Type(DType::f32, shape));
  float next = 0.5F;
  for (float& element : out.mutable_data<float>()) {
    element = next++;
  }
  return out;
}

struct Model {
  Graph graph;
  Builder b{graph};

  Value input(const Shape& shape, DType dtype = DType::f32) { return b.argument(Type(dtype, shape)); }
  Value splat(const Shape& shape, float number) {
    return b.constant(Tensor::splat(Type(DType::f32, shape), number));
  }

  /// Why each node that is left could not be lowered.
  std::string lower(const Values& results) {
    b.set_results(results);
    std::string reasons;
    for (const Leftover& leftover :
         lower_to_tosa(graph, shipped::rules(), shipped::kernels(), {.partial = true}).leftovers) {
      reasons += leftover.reason + '\n';
    }
    return reasons;
  }

  [[nodiscard]] std::size_t count(const OpSpec& spec) const {
    std::size_t found = 0;
    walk(graph, [&](Op op) { found += op.is(spec) ? 1U : 0U; });
    return found;
  }

  Value max_pool(Value image, std::int64_t window) {
    return tf::MaxPool(b, image, attr<"ksize"> = Ints{1, window, window, 1},
                       attr<"strides"> = Ints{1, 1, 1, 1}, attr<"padding"> = "SAME");
  }

  Value grouped_convolution(std::int64_t groups) {
    return tf::Conv2D(b, input({1, 1, 1, 2 * groups}), splat({1, 1, 2, groups}, 2),
                      attr<"strides"> = Ints{1, 1, 1, 1}, attr<"padding"> = "SAME");
  }
};

using Step = std::function<Value(Model&, Value)>;

/// All the operands that a lowering makes, erased ones included. Each link of the chain is also a result if
/// it is `tapped`.
std::size_t operands_made(std::size_t links, bool tapped, const Step& step) {
  Model model;
  Values results{model.input({3, 3, 3})};
  for (std::size_t i = 0; i < links; ++i) {
    results.push_back(step(model, results.back()));
  }
  CHECK(model.lower(tapped ? results : Values{results.back()}) == "");
  return model.graph.main().storage()->uses.size();
}

void check_linear(bool tapped, const Step& step) {
  CHECK(operands_made(400, tapped, step) <= 5 * operands_made(100, tapped, step));
}

std::size_t guards_asked = 0;
constexpr auto never = function<"never">([](Value /*value*/) { return ++guards_asked == 0; });
constexpr auto drop_identity = rule<"drop-identity">(tf::Identity(x) >> x);

}  // namespace

TEST_CASE("transposes do not each sink the whole length of a chain") {
  check_linear(false, [](Model& m, Value v) {
    return tf::AddV2(m.b, tf::Tanh(m.b, tf::Transpose(m.b, v, Ints{1, 0, 2})), ramp({3}));
  });
}

TEST_CASE("the links of a chain do not each merge with all before them") {
  check_linear(true, [](Model& m, Value v) { return tf::Transpose(m.b, v, Ints{1, 2, 0}); });
}

TEST_CASE_FIXTURE(Model, "uses are not handed down the whole length of a chain") {
  constexpr std::size_t links = 1000;
  Values results{input({4})};
  for (std::size_t i = 0; i < links; ++i) {
    results.push_back(tf::Identity(b, results.back()));
  }
  b.set_results(results);
  std::size_t moved = 0;
  const auto count_uses = [&](const Firing& firing) {
    for (Use use = firing.replaced.front().first_use(); use; use = use.next()) {
      ++moved;
    }
  };
  rewrite(graph, rule_set(drop_identity), {.observer = count_uses});
  CHECK(count(tf::Identity) == 0);
  CHECK(moved <= 20 * links);
}

TEST_CASE_FIXTURE(Model, "a wide op is not matched again for each operand that changes") {
  constexpr std::size_t width = 300;
  Values terms;
  for (std::size_t i = 0; i < width; ++i) {
    terms.push_back(tf::Identity(b, input({4})));
  }
  b.set_results({tf::AddN(b, terms)});
  guards_asked = 0;
  rewrite(graph,
          rule_set(drop_identity, rule<"any-term">(tf::AddN(many(xs), y, many(ys)) >> y).when(never(y))));
  CHECK(count(tf::Identity) == 0);
  CHECK(guards_asked <= 4 * width);
}

TEST_CASE_FIXTURE(Model, "all the idle operands of a wide op go at once") {
  constexpr std::size_t width = 400;
  Values terms;
  Values parts;
  for (std::size_t i = 0; i < width; i += 2) {
    terms.insert(terms.end(), {input({4}), splat({4}, 0)});
    parts.insert(parts.end(), {input({4}), splat({0}, 0)});
  }
  CHECK(lower({tf::AddN(b, terms), tf::ConcatV2(b, parts, 0)}) == "");
  CHECK(count(tosa::add) == (width / 2) - 1);
  CHECK(graph.main().storage()->uses.size() <= 20 * width);
}

TEST_CASE_FIXTURE(Model, "the uses of a weight share what it is folded to") {
  const Value weights = b.constant(ramp({64, 64}));
  const Value scales = b.constant(ramp({64}));
  Value last = input({1, 64});
  constexpr std::int64_t uses = 50;
  for (std::int64_t i = 0; i < uses; ++i) {
    last = tf::Tanh(b, tf::Mul(b, tf::MatMul(b, last, weights), scales));
  }
  b.set_results({last});
  // Held, so that no two copies have one address.
  Tensors seen;
  const auto hold_weights = [&](const Firing& /*firing*/) {
    walk(graph, [&](Op op) {
      if (op.is(tosa::conv2d) && op.operand(1).constant() != nullptr) {
        seen.push_back(*op.operand(1).constant());
      }
    });
  };
  lower_to_tosa(graph, shipped::rules(), shipped::kernels(), {.observer = hold_weights});
  std::set<const std::byte*> copies;
  for (const Tensor& tensor : seen) {
    copies.insert(tensor.bytes().data());
  }
  CHECK(count(tosa::conv2d) == uses);
  CHECK(copies.size() == 2);  // Transposed, and then scaled.
}

TEST_CASE_FIXTURE(Model, "folds that differ in an attribute or an operand are not taken for one another") {
  const Value weights = b.constant(ramp({20, 20}));
  b.set_results({tosa::reverse(b, weights, attr<"axis"> = 0), tosa::reverse(b, weights, attr<"axis"> = 1),
                 tf::AddV2(b, weights, 1.0), tf::AddV2(b, weights, 2.0), weights});
  fold_constants(graph, shipped::kernels());
  std::vector<float> corners;
  for (const Value folded : graph.main().results()) {
    corners.push_back(folded.constant()->at<float>(0));
  }
  CHECK(corners == std::vector{380.5F, 19.5F, 1.5F, 2.5F, 0.5F});
}

TEST_CASE_FIXTURE(Model, "an op whose kernel would take too long stays unfolded, and others are folded") {
  const Value image = splat({1, 256, 256, 1}, 1.5F);
  const Value row = splat({1, 1, 1, 1 << 16}, 1.5F);
  const Values costly{max_pool(image, 1 << 30), tf::LRN(b, row, attr<"depth_radius"> = 1 << 16),
                      tf::Conv2D(b, image, splat({256, 256, 1, 1}, 1), attr<"strides"> = Ints{1, 1, 1, 1},
                                 attr<"padding"> = "SAME")};
  Values results = costly;
  results.push_back(max_pool(image, 2));
  b.set_results(results);
  fold_constants(graph, shipped::kernels());
  results = graph.main().results();
  CHECK(Values(results.begin(), results.end() - 1) == costly);
  CHECK(results.back().constant() != nullptr);
}

TEST_CASE_FIXTURE(Model, "folds that are each within the budget share it, and shapes are folded after it") {
  // The kernel only announces its work.
  const Kernels kernels =
      shipped::kernels() + Kernels{{tf::Neg, [](const Call& call) {
                                      call.runtime().announce(1, limits::fold_work / 10 * 3);
                                      return call.operand(0);
                                    }}};
  Values results;
  for (int i = 0; i < 10; ++i) {
    results.push_back(tf::Neg(b, splat({}, 1)));
  }
  b.set_results(results);
  fold_constants(graph, kernels);
  CHECK(count(tf::Neg) == 7);
  graph.main().storage()->budget.fold_work = 2 * limits::fold_work;
  b.set_results({tf::AddV2(b, tf::Shape(b, input({2, 3})), 1)});
  fold_constants(graph, kernels);
  CHECK(graph.main().results().front().constant() != nullptr);
}

TEST_CASE_FIXTURE(Model, "a slice of a weight is not charged for all of it") {
  constexpr std::int64_t rows = 2000;
  const Value table = b.constant(ramp({rows, 512}));
  Values results;
  for (std::int64_t i = 0; i < rows; ++i) {
    results.push_back(tf::Slice(b, table, Ints{i, 0}, Ints{1, 512}));
  }
  b.set_results(results);
  fold_constants(graph, shipped::kernels());
  CHECK(count(tf::Slice) == 0);
}

TEST_CASE_FIXTURE(Model, "a table past the limit is refused by its name") {
  constexpr std::int64_t vast = 1 << 28;
  Value made;
  SUBCASE("one-hot") { made = tf::OneHot(b, input({1}, DType::i32), vast, splat({}, 1), splat({}, 0)); }
  SUBCASE("range") { made = tf::Range(b, 0, vast, 1); }
  SUBCASE("resize") { made = tf::ResizeNearestNeighbor(b, input({1, 2, 2, 1}), Ints{2, vast}); }
  SUBCASE("pool") { made = max_pool(input({1, 4, 4, 1}), 1 << 14); }
  SUBCASE("band") { made = tf::MatrixBandPart(b, input({1, vast}), 0, 0); }
  SUBCASE("diagonal") { made = tf::Einsum(b, input({1 << 14, 1 << 14}), attr<"equation"> = "ii->i"); }
  CHECK(lower({made}).find("(table_elements)") != std::string::npos);
}

TEST_CASE_FIXTURE(Model, "tables share their limit") {
  constexpr std::int64_t length = 1 << 17;
  graph.main().storage()->budget.table_elements = limits::table_elements - (3 * length);
  Values results;
  for (std::int64_t i = 0; i < 5; ++i) {
    results.push_back(tf::Range(b, i, i + length, 1));
  }
  CHECK(lower(results).find("(table_elements)") != std::string::npos);
  CHECK(count(tf::Range) == 2);
}

TEST_CASE_FIXTURE(Model, "the rewrites of one op's many groups are not taken for a loop") {
  constexpr std::int64_t groups = 11'000;  // More than the rewrites that a graph of one op is allowed.
  CHECK(lower({grouped_convolution(groups)}).empty());
  CHECK(count(tosa::conv2d) == groups);
}

TEST_CASE_FIXTURE(Model, "too many groups are refused by the limit's name") {
  SUBCASE("in one op") {
    CHECK(lower({grouped_convolution(limits::range_length + 1)}).find("(range_length)") != std::string::npos);
  }
  SUBCASE("in all") {
    graph.main().storage()->budget.expanded_ops = limits::expanded_ops - 2500;
    CHECK(lower({grouped_convolution(200), grouped_convolution(201)}).find("(expanded_ops)") !=
          std::string::npos);
    CHECK(count(tf::Conv2D) == 1);
  }
}

TEST_CASE_FIXTURE(Model, "splits share the limit on results") {
  const Value whole = input({limits::results});
  const auto split = [&] { tf::Split(b, 0, whole, attr<"num_split"> = limits::results / 2); };
  split();
  split();
  CHECK_THROWS_WITH(split(), doctest::Contains("(results)"));
}
