// Turns branches and loops that name functions into ops with regions.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "graft/dialect/calls.hpp"
#include "graft/ir/builder.hpp"

namespace graft::detail {

/// Builds the op's function number `index` on these arguments, and returns its results.
using BuildCallee = std::function<Values(const Builder&, std::size_t index, const Values&)>;

/// Builds the region forms of TensorFlow's If, Case and While.
class ControlBuilder {
 public:
  ControlBuilder(const Dialect& dialect, BuildCallee callee)
      : dialect_(&dialect), callee_(std::move(callee)) {}

  /// The first operand is the condition, and the functions are for true and for false.
  [[nodiscard]] Values branch(Builder builder, const Values& operands) const {
    require(!operands.empty(), "there is no condition");
    return choose(builder, operands[0], [&](const Builder& inner, bool taken) {
      return callee_(inner, taken ? 0 : 1, {operands.begin() + 1, operands.end()});
    });
  }

  /// The first operand picks one of the functions from `first` up to `end`, or the last if it is out of
  /// range. Halving keeps the nesting shallow.
  [[nodiscard]] Values select(Builder builder, const Values& operands, std::size_t first,
                              std::size_t end) const {
    require(!operands.empty() && first < end, "there is no index, or no branch");
    if (end - first == 1) {
      return callee_(builder, first, {operands.begin() + 1, operands.end()});
    }
    const std::size_t middle = (first + end) / 2;
    const auto compare = [&](std::string_view op, std::size_t bound) {
      const Value limit =
          builder.constant(Tensor::splat(Type(DType::i32, {}), static_cast<std::int32_t>(bound)));
      return builder.create(spec(op), Values{operands[0], limit}).result();
    };
    const Values tests{compare("tf.GreaterEqual", 0), compare("tf.Less", middle)};
    return choose(builder, builder.create(spec("tf.LogicalAnd"), tests).result(),
                  [&](const Builder& inner, bool low) {
                    return select(inner, operands, low ? first : middle, low ? middle : end);
                  });
  }

  /// The functions are the condition and the body. An operand has the type that it keeps at every step, or
  /// none if the body hands it on unchanged, in which case the regions use it directly.
  [[nodiscard]] Values loop(Builder builder, const Values& operands,
                            const std::vector<std::optional<Type>>& types) const {
    require(types.size() == operands.size(), "the body takes ", types.size(), " arguments, but is given ",
            operands.size());
    const auto carried_of = [&](const Values& all) {
      Values carried;
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (types[i]) {
          carried.push_back(all[i]);
        } else if (!is_copy_of(all[i], operands[i])) {
          decline("the loop replaces the resource that is its operand ", i);
        }
      }
      return carried;
    };
    std::vector<Region> regions;
    for (const std::size_t index : {0U, 1U}) {
      Builder inner = builder.new_region();
      Values arguments = operands;
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const std::optional<Type>& type = types[i];
        arguments[i] = type ? inner.argument(*type) : operands[i];
      }
      const Values results = callee_(inner, index, arguments);
      const std::size_t wanted = index == 0 ? 1 : operands.size();
      require(results.size() == wanted, index == 0 ? "the condition" : "the body", " must have ", wanted,
              " results, but has ", results.size());
      inner.set_results(index == 0 ? results : carried_of(results));
      regions.push_back(inner.region());
    }
    const Op op = builder.create(spec("tf.WhileRegion"), carried_of(operands), {}, regions);
    Values results = operands;
    for (std::size_t i = 0, next = 0; i < results.size(); ++i) {
      results[i] = types[i] ? op.result(next++) : operands[i];
    }
    return results;
  }

 private:
  [[nodiscard]] const OpSpec& spec(std::string_view name) const {
    const OpSpec* found = dialect_->find(name);
    if (found == nullptr) {
      decline("the dialect lacks ", name);
    }
    return *found;
  }

  Values choose(Builder& builder, Value condition,
                const std::function<Values(const Builder&, bool)>& build) const {
    std::vector<Region> regions;
    for (const bool taken : {true, false}) {
      Builder inner = builder.new_region();
      inner.set_results(build(inner, taken));
      regions.push_back(inner.region());
    }
    return builder.create(spec("tf.IfRegion"), {&condition, 1}, {}, regions).results();
  }

  const Dialect* dialect_;
  BuildCallee callee_;
};

}  // namespace graft::detail
