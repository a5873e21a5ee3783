// Runs a pipeline on a graph in MLIR text, and keeps all that it says.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/dialect/tfl.hpp"
#include "graft/io/mlir.hpp"
#include "graft/passes/lowering.hpp"
#include "graft/targets.hpp"
#include "graft/verify/inputs.hpp"
#include "graft/verify/verify.hpp"
#include "support/shipped_kernels.hpp"
#include "support/shipped_rules.hpp"

namespace lowering_test {

inline graft::Graph parse(const std::string& text) {
  return graft::parse_mlir(text, "m", graft::tf::dialect() + graft::tfl::dialect() + graft::tosa::dialect());
}

/// A function that applies each op in turn to a tensor of one type. An op may end with its attributes.
inline graft::Graph chain(const std::vector<std::string>& ops, const std::string& type = "tensor<2x3xf32>") {
  std::string text = graft::str("func.func @main(%0: ", type, ") -> ", type, " {\n");
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const std::size_t end = std::min(ops[i].find(' '), ops[i].size());
    text += graft::str('%', i + 1, " = \"", ops[i].substr(0, end), "\"(%", i, ')', ops[i].substr(end), " : (",
                       type, ") -> ", type, '\n');
  }
  return parse(graft::str(text, "return %", ops.size(), " : ", type, "\n}"));
}

inline graft::Pipeline lowering_for(const graft::Target& target,
                                    const graft::RuleSet& rules = shipped::rules()) {
  return lowering(target, rules, shipped::kernels());
}

struct Outcome {
  graft::Graph graph;
  graft::RuleCounts counts{};
  doctest::String ops{};       ///< In order, constants aside.
  doctest::String warnings{};  ///< One to a line.
  doctest::String refusal{};
};

inline Outcome run(const graft::Pipeline& pipeline, const graft::Graph& source,
                   graft::PipelineOptions options = {}) {
  Outcome out{source.clone()};
  options.warn = [&](const std::string& warning) { out.warnings += (warning + '\n').c_str(); };
  try {
    out.counts = pipeline.run(out.graph, options).counts;
  } catch (const graft::Error& error) {
    out.refusal = error.what();
  }
  std::string ops;
  walk(out.graph, [&](graft::Op op) {
    ops += op.is(graft::builtin::constant) ? "" : graft::str(ops.empty() ? "" : " ", op.name());
  });
  out.ops = ops.c_str();
  return out;
}

/// Runs it, and checks that it succeeds and keeps the results.
inline Outcome verified(const graft::Pipeline& pipeline, const graft::Graph& source,
                        const graft::Kernels& kernels = shipped::kernels()) {
  Outcome out = run(pipeline, source);
  REQUIRE(out.refusal == "");
  CHECK(verify(source, out.graph, kernels, draw_inputs(source, 1)).agrees());
  return out;
}

}  // namespace lowering_test
