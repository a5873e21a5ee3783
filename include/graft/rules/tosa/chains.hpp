// Turns several steps on small integers into one, where that gives the same for every input.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "graft/rules/common.hpp"

namespace graft::rules::detail {

/// Whether an operand is the same for all elements.
inline bool is_fixed(Op op, std::size_t i) {
  const Tensor* elements = op.operand(i).constant();
  return elements != nullptr &&
         ((i > 0 && op.spec().has(Trait::looks_up)) || (elements->size() > 0 && elements->is_uniform()));
}

/// Whether the op gives each element as one function of its operands' elements there.
inline bool is_link(Op op) {
  const bool is_by_channel = op.is(tosa::rescale) && op.attr<bool>("per_channel");
  return op.spec().dialect() == "tosa" && op.spec().is_pointwise() && !is_by_channel &&
         !dtypes::floats.contains(op.result().dtype());
}

/// The bytes from which at least two such ops compute the value, as far back as can be. It goes past no bytes
/// that others use, since those are computed anyway.
inline constexpr auto chain_source = function<"chain_source">([](Value last) {
  constexpr std::size_t longest = 64;
  std::vector<Op> chain;
  const auto is_in_chain = [&](Op op) { return std::ranges::find(chain, op) != chain.end(); };
  const auto can_join = [&](Value v) {
    bool is_shared = false;
    for (Use use = v.first_use(); use && v != last && v.dtype() == DType::i8 && !is_shared;
         use = use.next()) {
      is_shared = !is_in_chain(use.user());
    }
    return is_link(v.op()) && !is_shared;
  };
  Values open{last};
  Value source;
  for (auto next = open.begin();
       chain.size() < longest && (next = std::ranges::find_if(open, can_join)) != open.end();) {
    const Op op = chain.emplace_back(next->op());
    open.erase(next);
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      const Value operand = op.operand(i);
      if (!is_fixed(op, i) && !is_in_chain(operand.op()) && std::ranges::find(open, operand) == open.end()) {
        open.push_back(operand);
      }
    }
    source = chain.size() > 1 && open.size() == 1 && open[0].dtype() == DType::i8 ? open[0] : source;
  }
  if (!source || source.shape() != last.shape()) {
    decline("it ends no chain of ops on one tensor of bytes");
  }
  return source;
});

/// Builds the chain that ends in `v` again, on a vector. `built` holds what stands for its source.
inline Value rebuilt(Builder& builder, Value v, std::map<graft::detail::Id, Value>& built) {
  if (const auto found = built.find(v.id()); found != built.end()) {
    return found->second;
  }
  const Op op = v.op();
  require(is_link(op) && std::ssize(built) < limits::exact_values, op.name(), " is no part of a chain");
  built.emplace(v.id(), Value());
  Values operands = op.operands();
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!is_fixed(op, i)) {
      operands[i] = rebuilt(builder, operands[i], built);
    } else if (i == 0 || !op.spec().has(Trait::looks_up)) {
      operands[i] = builder.constant(operands[i].constant()->repeated({1}));
    }
  }
  return built[v.id()] = builder.create(op.spec(), operands, op.attributes()).result();
}

/// The chain from `source` to `last` on each byte in turn, which folding makes a table.
inline constexpr auto on_every_byte =
    function<"on_every_byte">([](Builder& builder, Value last, Value source) {
      std::vector<std::int8_t> bytes(256);
      std::iota(bytes.begin(), bytes.end(), INT8_MIN);
      std::map<graft::detail::Id, Value> built{
          {source.id(), builder.constant(Tensor::of<std::int8_t>({256}, bytes))}};
      return rebuilt(builder, last, built);
    });

// The multiplier and the shift of one rescale.
GRAFT_RECORD(Gain, (std::int64_t, multiplier), (std::int64_t, shift));

/// For a rescale and the one before it.
inline constexpr auto joint_gain = extractor<"joint_gain">([](Op op) {
  double gain = 1;
  for (const Op each : {op, operand_of(op, 0).op()}) {
    const Tensor* multiplier = each.is(tosa::rescale) ? each.operand(1).constant() : nullptr;
    if (multiplier == nullptr || each.operand(2).constant() == nullptr || multiplier->size() != 1) {
      decline("it is not the second of two rescales by one constant");
    }
    gain *= std::ldexp(multiplier->at<double>(0), -each.operand(2).constant()->at<std::int32_t>(0));
  }
  int exponent = 0;
  const double fraction = std::frexp(gain, &exponent);
  if (exponent < -31 || exponent > 29) {
    decline("a rescale cannot multiply by ", gain);
  }
  return Gain{.multiplier = static_cast<std::int64_t>(std::ldexp(fraction, 31)), .shift = 31 - exponent};
});

// clang-format off
inline constexpr auto in_gain = record<"in_gain", Gain>;

inline constexpr auto is_signed_in = attr<"input_unsigned"> = false;
inline constexpr auto is_signed_out = attr<"output_unsigned"> = false;

inline constexpr auto chains = rule_table(
    rule<"merge-rescales">(
        tosa::rescale(tosa::rescale(x, _, _, p, _, is_signed_in, is_signed_out).as(y), _, _, _, q,
                      is_signed_in, is_signed_out)
            .when(is_i8_or_i16(x) && one_use(y)).as(joint_gain(in_gain))
        >> tosa::rescale(x, filled(ints(1), in_gain.multiplier, DType::i32),
                         filled(ints(1), in_gain.shift, DType::i8), p, q, attrs_of(result),
                         attr<"scale32"> = true, attr<"per_channel"> = false))
        // An NPU would rather fuse each of these two into a neighbour.
        .when(dtype_of(result) != DType::i32 || dtype_of(y) == DType::i32)
        .if_exact(),
    rule<"chain-as-table">(
        either(one_of(tosa::table, tosa::rescale, tosa::clamp, tosa::cast, tosa::maximum, tosa::minimum)(
                   either(one_of(tosa::table, tosa::rescale)(many(_)), elementwise(many(_))), many(_)),
               tosa::select(one_of(tosa::greater, tosa::greater_equal)(_, _), _, _))
        >> let(x = chain_source(result), tosa::table(x, on_every_byte(result, x))))
        .when(dtype_of(result) == DType::i8)
        .if_exact()
        .priority(-1));
// clang-format on

}  // namespace graft::rules::detail
