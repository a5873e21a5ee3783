// The host's tests. Graphs are made here, rules in one library, and the lowering runs in another.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <graft/dialect/tf.hpp>
#include <graft/io/graphdef.hpp>
#include <graft/io/tosa/writer.hpp>
#include <graft/verify.hpp>
#include <string>
#include <thread>

#include "host.hpp"

using namespace graft;

TEST_CASE("two threads lower different graphs") {
  // This case comes first, so that the threads also race to build the rules and kernels.
  const RuleSet shared = host::rules();
  const auto lowered = [&](const char* path) {
    Graph graph = read_graphdef(path, tf::dialect());
    host::lower(graph, shared);
    return to_tosa(graph);
  };
  std::string shapes[2];
  std::string loop[2];
  {
    const std::jthread other([&] {
      shapes[0] = lowered("shapes.pb");
      loop[0] = lowered("loop.pb");
    });
    loop[1] = lowered("loop.pb");
    shapes[1] = lowered("shapes.pb");
  }
  CHECK(shapes[0] == shapes[1]);
  CHECK(loop[0] == loop[1]);
  CHECK(shapes[0] != loop[0]);
}

TEST_CASE("the host's rules are right") { CHECK(check(host::rules(), host::kernels())); }

TEST_CASE("a wrong rule is caught") {
  const CheckResult result = check(host::faulty_rules().select({"wrong"}), host::kernels());
  CHECK(to_string(result).starts_with("rule 'wrong' is wrong"));
}

TEST_CASE("a model is lowered with the host's rules") {
  const Graph source = read_graphdef("shapes.pb", tf::dialect());
  Graph graph = source.clone();
  const RuleCounts fired = host::lower(graph, host::rules());
  CHECK(verify(source, graph, host::kernels(), draw_inputs(source, /*seed=*/0)).agrees());
  CHECK(fired.at("split-relu6") == 2);
  CHECK(to_tosa(graph).substr(4, 4) == "TOSA");
}

TEST_CASE("a rule declines in one library, and the driver in the other goes on") {
  Graph graph = read_graphdef("shapes.pb", tf::dialect());
  const RuleCounts fired = host::lower(graph, host::faulty_rules().select({"declines"}) + host::rules());
  CHECK(!fired.contains("declines"));
  CHECK(fired.at("split-relu6") == 2);
}

TEST_CASE("an error is caught outside the library that threw it") {
  Graph graph;
  Builder b(graph);
  b.set_results({tf::Relu6(b, b.argument(Type(DType::f64, {2, 3}), "image"))});
  try {
    host::lower(graph, host::rules());
    FAIL("TOSA has no f64");
  } catch (const graft::Error& error) {
    CHECK(error.kind() == Error::Kind::unsupported);
    CHECK(error.cause().find("f64") != std::string::npos);
  }
}
