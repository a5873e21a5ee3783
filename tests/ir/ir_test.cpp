#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>

#include "graft/ir/views.hpp"
#include "support/toy.hpp"

using namespace graft;
using toy::Bench;
using toy::error_of;
using toy::message_of;

TEST_CASE("types print as in MLIR") {
  CHECK(to_string(Type(DType::f32, {dynamic, 3})) == "tensor<?x3xf32>");
  CHECK(to_string(Type(DType::boolean, {})) == "tensor<i1>");
  CHECK(to_string(Type::unranked(DType::u8)) == "tensor<*xui8>");
  CHECK(to_string(Type(DType::index, {4})) == "!tosa.shape<4>");
  CHECK(to_string(Type::of_opaque("!tf_type.string").with(Shape{2})) == "tensor<2x!tf_type.string>");
}

TEST_CASE("types merge unless they contradict each other") {
  const Type rows(DType::f32, {2, dynamic});
  CHECK(merge(rows, Type(DType::f32, {dynamic, 3})) == Type(DType::f32, {2, 3}));
  CHECK(merge(Type::unranked(DType::f32), rows) == rows);
  CHECK_FALSE(merge(rows, Type(DType::f32, {3, 3})));
  CHECK_FALSE(merge(rows, Type(DType::f32, {2})));
  CHECK_FALSE(merge(rows, rows.with(DType::i32)));
}

TEST_CASE("shapes broadcast as in NumPy") {
  CHECK(broadcast({2, 1}, {3}) == Shape{2, 3});
  CHECK(broadcast({0}, {1}) == Shape{0});
  CHECK(broadcast({dynamic, dynamic, 1}, {1, 4, dynamic}) == Shape{dynamic, 4, dynamic});
  CHECK_FALSE(broadcast({2}, {3}));
}

TEST_CASE("shapes and tensors past a limit are refused") {
  CHECK(error_of([] { element_count({INT64_MAX, INT64_MAX}); }).value().kind() == Error::Kind::limit);
  CHECK(error_of([] { element_count(Shape(33, 1)); }).value().kind() == Error::Kind::limit);
  CHECK(error_of([] { element_count({-2}); }).value().kind() == Error::Kind::invalid);
  const Tensor huge = Tensor::splat(Type(DType::f32, {1 << 20, 1 << 20}), 1);
  CHECK(huge.bytes().size() == 4);
  CHECK(error_of([&] { return huge.dense(); }).value().kind() == Error::Kind::limit);
}

TEST_CASE("every half survives a round trip, and midpoints round to even") {
  const auto value_of = [](unsigned bits) {
    Half half;
    half.bits = static_cast<std::uint16_t>(bits);
    return convert<double>(half);
  };
  int wrong = 0;
  for (unsigned bits = 0; bits < 0x7BFF; ++bits) {
    wrong += Half(value_of(bits)).bits != bits || Half(-value_of(bits)).bits != (bits | 0x8000U) ? 1 : 0;
    wrong += Half((value_of(bits) + value_of(bits + 1)) / 2).bits != bits + (bits % 2) ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(value_of(0x0001) == 0x1p-24);
  CHECK(value_of(0x3C00) == 1);
  CHECK(value_of(0x7BFF) == 65504);
  CHECK(Half(65519.9).bits == 0x7BFF);
  CHECK(Half(65520).bits == 0x7C00);
  CHECK(std::isnan(convert<float>(Half(NAN))));
}

TEST_CASE("casts are defined for every value") {
  const Tensor reals = Tensor::of<double>({4}, {-1.9, NAN, 1e300, -1e300});
  CHECK(reals.ints() == Ints{-1, 0, INT64_MAX, INT64_MIN});
  CHECK(Tensor::of<std::int32_t>({2}, {257, -1}).cast(DType::u8).ints() == Ints{1, 255});
  CHECK(Tensor::of<float>({2}, {0.5F, 0}).cast(DType::boolean).ints() == Ints{1, 0});
}

TEST_CASE("a splat equals its dense form, and copies share bytes") {
  const Tensor sevens = Tensor::splat(Type(DType::i16, {5}), 7);
  CHECK(sevens.is_splat());
  CHECK(sevens.dense().ints() == Ints(5, 7));
  CHECK(sevens == sevens.dense());
  CHECK(sevens != Tensor::of<std::int16_t>({5}, {7, 7, 7, 7, 8}));
  CHECK(sevens.reshaped({1, 5}).bytes().data() == sevens.bytes().data());
  CHECK(Tensor::splat(Type(DType::f32, {0}), 1).bytes().empty());
}

TEST_CASE("tensors refuse what does not fit them") {
  const Tensor pair = Tensor::of<float>({2}, {1, 2});
  CHECK_THROWS_AS((void)pair.at<float>(2), Error);
  CHECK_THROWS_AS((void)pair.data<double>(), Error);
  CHECK_THROWS_AS((void)pair.reshaped({3}), Error);
  CHECK(message_of([&] { Tensor::from_bytes(Type(DType::f32, {3}), pair.bytes()); }) ==
        "tensor<3xf32> needs 12 bytes, but has 8");
}

TEST_CASE_FIXTURE(Bench, "use lists follow changes") {
  const Value twice = toy::add(at, a, a);
  const Value once = toy::neg(at, twice);
  CHECK(twice.has_one_use());
  CHECK_FALSE(a.has_one_use());
  a.replace_uses(b);
  CHECK_FALSE(a.is_used());
  CHECK(toy::show(once) == "neg(add(b, b))");
  once.op().erase();
  CHECK(twice.op().is_dead());
}

TEST_CASE_FIXTURE(Bench, "builder calls fill in defaults, literals and lists") {
  CHECK(toy::show(toy::roll(at, a, attr<"axis"> = 1)) == "roll(a; 1; 'wrap'; [1])");
  CHECK(toy::show(toy::sum(at, Values{a, b}, a)) == "sum(a, b, a)");
  CHECK(toy::show(toy::shift(at, a)) == "shift(a, 0)");
  CHECK(toy::add(at, a, 2).op().operand(1).dtype() == DType::f32);
  CHECK(toy::reshape(at, a, Ints{6}).shape() == Shape{6});
  CHECK(toy::copies(at, a, attr<"count"> = 3).result(2).index() == 2);
  CHECK(message_of([&] { toy::add(at, n, 0.5); }) == "toy.add: 0.5 is not a value of i32");
}

TEST_CASE_FIXTURE(Bench, "a refused op leaves the graph as it was") {
  const Value erased = toy::neg(at, a);
  erased.op().erase();
  const Bench other;
  at.set_results({a});
  CHECK(message_of([&] { toy::add(at, a, n); }) == "toy.add: operand 'y' is i32, but operand 'x' is f32");
  CHECK(message_of([&] { at.create(toy::roll, Values{a}); }) == "attribute 'axis' is missing");
  CHECK(message_of([&] { at.create(toy::neg, Values{a}, {{"by", 1}}); }) == "there is no attribute 'by'");
  CHECK_THROWS_AS(at.create(toy::scale, Values{a}, {{"by", "two"}}), Error);
  CHECK_THROWS_AS(at.create(toy::neg, Values{a, b}), Error);
  CHECK_THROWS_AS(at.create(builtin::constant, {}), Error);
  for (const Value bad : {Value(), erased, other.a}) {
    CHECK_THROWS_AS(at.create(toy::neg, Values{bad}), Error);
    CHECK_THROWS_AS(at.set_results({bad}), Error);
    CHECK_THROWS_AS(a.replace_uses(bad), Error);
  }
  CHECK(shown() == "a");
  CHECK(op_count() == 0);
}

TEST_CASE_FIXTURE(Bench, "ops come producers first after any change") {
  const Value user = toy::neg(at, a);
  const Value producer = toy::abs(at, b);
  user.op().use(0).set(producer);
  CHECK(graph.main().ops() == std::vector{producer.op(), user.op()});
}

TEST_CASE_FIXTURE(Bench, "an op comes after what its regions capture, however late they do") {
  Builder inner = at.new_region();
  inner.set_results({a});
  const Value holder = toy::block(at, a, inner.region());
  const Value late = toy::neg(at, b);
  inner.set_results({toy::abs(inner, late)});
  at.set_results({holder});
  CHECK(inner.region().owner() == holder.op());
  CHECK(inner.region().captures() == Values{late});
  CHECK(graph.main().ops() == std::vector{late.op(), holder.op()});
  CHECK_NOTHROW(check_well_formed(graph));
}

TEST_CASE_FIXTURE(Bench, "erasing an op erases its regions") {
  Builder inner = at.new_region();
  const Value argument = inner.argument(floats);
  inner.set_results({toy::add(inner, argument, b)});
  toy::block(at, a, inner.region()).op().erase();
  CHECK_FALSE(b.is_used());
  CHECK(argument.op().is_erased());
}

TEST_CASE("a clone is independent, and outlives its source") {
  Graph copy;
  {
    Bench source;
    source.at.locate({.node = std::string("a node with a long name"), .op = {}});
    const Value made =
        source.at.create_opaque(std::string("my.Op"), Values{source.a}, Types{source.floats}).result();
    source.at.set_results({made});
    copy = source.graph.clone();
    source.a.replace_uses(source.b);
  }
  CHECK(toy::show(copy.main().results()[0]) == "Op(a)");
  CHECK(copy.main().ops()[0].place() == "node 'a node with a long name' (my.Op)");
}

TEST_CASE_FIXTURE(Bench, "the verifier names the first fault") {
  at.locate({.node = "first", .op = {}});
  const Value first = toy::neg(at, a);
  at.locate({.node = "second", .op = {}});
  const Value second = toy::abs(at, first);
  const auto verdict = [&] { return message_of([&] { check_well_formed(graph); }); };
  CHECK(verdict() == "a region's results were never set");
  at.set_results({second});
  CHECK(verdict() == "no error");
  const std::string unseen = "node 'second' (toy.abs): operand 0 is erased, out of scope or part of a cycle";
  Builder inner = at.new_region();
  inner.set_results({toy::neg(inner, b)});
  toy::block(at, a, inner.region());
  SUBCASE("a cycle") {
    first.op().use(0).set(second);
    CHECK(verdict() == unseen);
  }
  SUBCASE("an erased operand") {
    first.op().erase();
    CHECK(verdict() == unseen);
  }
  SUBCASE("a value of a nested region") {
    second.op().use(0).set(inner.region().results()[0]);
    CHECK(verdict() == unseen);
  }
  SUBCASE("a region in two ops") {
    toy::scope(at, a, inner.region());
    CHECK(verdict() == "node 'second' (toy.block): shares a region with another op");
  }
  SUBCASE("a wrong type") {
    first.op().use(0).set(n);
    CHECK(verdict() ==
          "node 'first' (toy.neg): result 0 is said to be tensor<2x3xf32>, but the operands give "
          "tensor<2xi32>");
  }
}

TEST_CASE_FIXTURE(Bench, "ops are known by name, and opaque ones never pass for declared ones") {
  static constexpr OpSpec elsewhere = toy::neg;
  CHECK(at.create(elsewhere, Values{a}).is(toy::neg));
  const Op opaque = at.create_opaque("toy.neg", Values{a}, Types{floats}, {{"k", 3}});
  CHECK_FALSE(opaque.is(toy::neg));
  CHECK_FALSE(opaque.is_dead());
  CHECK(opaque.attr<std::int64_t>("k") == 3);
  const Dialect dialect = Dialect(toy::neg) + Dialect(toy::abs, elsewhere);
  CHECK(dialect.ops().size() == 2);
  CHECK(dialect.find("toy.abs") == &toy::abs);
  CHECK(dialect.find("toy.add") == nullptr);
}

TEST_CASE_FIXTURE(Bench, "views range over ops, operands, results and users") {
  const auto all = [](auto&& view) {
    std::vector<ranges::range_value_t<decltype(view)>> out;
    for (const auto item : view) {
      out.push_back(item);
    }
    return out;
  };
  const Op negation = toy::neg(at, a).op();
  const Op total = toy::sum(at, a, b, a).op();
  CHECK(all(views::operands(total)) == Values{a, b, a});
  CHECK(all(views::results(total)) == Values{total.result()});
  CHECK(all(views::users(a)) == std::vector{total, total, negation});
  CHECK(all(views::ops(graph.main())) == std::vector{negation, total});
  CHECK(all(views::ops(graph.main(), toy::sum)) == std::vector{total});
}

TEST_CASE("a table keeps its items as it grows, and a copy is independent") {
  detail::Table<std::string> table;
  table.push_back(std::string(100, 'a'));
  for (int i = 1; i < 100; ++i) {
    table.push_back(i % 2 == 0 ? table.front() : str(i));
  }
  const detail::Table<std::string> copy = table;
  table.remove(table.front());
  CHECK(table.size() == 50);
  CHECK(table.find("7") == 3);
  CHECK(table.find("8") == table.size());
  CHECK(copy.size() == 100);
  CHECK(copy[98] == std::string(100, 'a'));
}

TEST_CASE("a hash index tells apart the rows whose hashes collide") {
  detail::HashIndex index;
  const auto find = [&](detail::Id row) {
    return index.find(row / 3, [&](detail::Id other) { return other == row; });
  };
  for (detail::Id row = 0; row < 1000; ++row) {
    REQUIRE(find(row) == detail::no_id);
    index.add(row / 3, row);
  }
  for (detail::Id row = 0; row < 1000; ++row) {
    REQUIRE(find(row) == row);
  }
}

TEST_CASE("a shared object dies with its last owner") {
  auto object = std::make_shared<int>(7);
  const std::weak_ptr<int> watch = object;
  detail::Shared first = detail::Shared::of(std::move(object));
  detail::Shared second = first;
  first = {};
  CHECK(*second.as<std::shared_ptr<int>>() == 7);
  second = {};
  CHECK(watch.expired());
}

TEST_CASE("a location comes apart into its four fields") {
  Graph graph;
  Builder builder(graph);
  builder.locate({"node", "kind", 3, 4});
  const auto [node, op, line, column] = builder.constant(Tensor::of<float>({}, {1})).op().location();
  CHECK(str(node, ' ', op, ' ', line, ':', column) == "node kind 3:4");
}
