// The one way to take ops to another region, as inlining does. They are copied in the order of their effects.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/ir/builder.hpp"

namespace graft {

/// Copies ops with their locations, inferring their types again. A value that is not mapped stands for
/// itself, so all that the ops of another graph use must be mapped.
class Cloner {
 public:
  /// If set, sees each op first, with its mapped operands, and may build values to stand for its results.
  std::function<std::optional<Values>(Builder&, Op, const Values&)> intercept;

  /// Makes `to` stand for `from` in the ops that are copied next.
  void map(Value from, Value to) { mapped_.insert_or_assign(from.id(), to); }

  /// What stands for each of these.
  [[nodiscard]] Values mapped(Values values) const {
    for (Value& value : values) {
      const auto found = mapped_.find(value.id());
      value = found == mapped_.end() ? value : found->second;
    }
    return values;
  }

  /// Adds the region's ops to `builder` with `arguments` for its own, and returns what stands for its
  /// results.
  Values inline_region(Builder builder, Region region, const Values& arguments) {
    const Values own = region.arguments();
    require(own.size() == arguments.size(), "expected ", own.size(), " arguments, but was given ",
            arguments.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      map(own[i], arguments[i]);
    }
    for (const Op op : region.ops()) {
      copy(builder, op);
    }
    return mapped(region.results());
  }

  /// Adds one op to `builder`, and maps its results.
  void copy(Builder& builder, Op op) {
    try {
      take_place(builder, op);
      const Values results = clone(builder, op);
      require(results.size() == op.result_count(), "has ", results.size(), " results, not ",
              op.result_count());
      for (std::size_t i = 0; i < results.size(); ++i) {
        map(op.result(i), results[i]);
      }
    } catch (const Error& error) {
      throw error.at(op.place());
    }
  }

  /// A copy with arguments of the same types, to hand to an op that `outer` builds.
  Region clone_region(const Builder& outer, Region region) {
    Builder inner = outer.new_region();
    Values arguments;
    for (const Value argument : region.arguments()) {
      arguments.push_back(inner.argument(argument.type()));
    }
    const Values results = inline_region(inner, region, arguments);
    if (region.storage() != inner.region().storage() && region.yield()) {
      take_place(inner, region.yield());  // It holds the name of an opaque op's terminator.
    }
    inner.set_results(results);
    return inner.region();
  }

 private:
  static void take_place(Builder& builder, Op op) {
    detail::Storage& graph = *builder.region().storage();
    if (&graph == op.storage()) {
      builder.derive_from(op);
      return;
    }
    detail::LocationRecord place = detail::location_record(op);
    place.op = graph.strings.save(place.op.empty() ? op.name() : place.op);
    place.line = graph.file == op.storage()->file ? place.line : 0;
    detail::locate(builder, place);
  }

  Values clone(Builder& builder, Op op) {
    const Values operands = mapped(op.operands());
    if (std::optional<Values> instead = intercept ? intercept(builder, op, operands) : std::nullopt) {
      return *std::move(instead);
    }
    if (op.is(builtin::constant)) {
      return {builder.constant(*op.result().constant())};
    }
    std::vector<Region> regions;
    for (const Region nested : op.regions()) {
      regions.push_back(clone_region(builder, nested));
    }
    if (!op.spec().is_declared()) {
      Types types;
      for (const Value result : op.results()) {
        types.push_back(result.type());
      }
      return builder.create_opaque(op.name(), operands, types, op.attributes(), regions).results();
    }
    const Op copy = builder.create(op.spec(), operands, op.attributes(), regions);
    // A file may have stated more of a type than inference finds.
    for (std::size_t i = 0; i < copy.result_count() && i < op.result_count(); ++i) {
      const Value result = copy.result(i);
      if (!result.type().is_static()) {
        result.set_type(merge(result.type(), op.result(i).type()).value_or(result.type()));
      }
    }
    return copy.results();
  }

  std::unordered_map<detail::Id, Value> mapped_;
};

/// Adds copies of the region's ops to `builder` with `arguments` for its own, and returns their results.
inline Values inline_region(const Builder& builder, Region region, const Values& arguments = {}) {
  return Cloner().inline_region(builder, region, arguments);
}

namespace detail {

/// Builds what is to replace an op. Effects built here, also by inlining, keep the op's turn among the
/// others.
inline Builder builder_at(Op op) {
  Builder builder(op.parent());
  builder.derive_from(op);
  return builder;
}

inline void replace_all(const Values& old, const Values& replacements) {
  for (std::size_t i = 0; i < old.size(); ++i) {
    old[i].replace_uses(replacements[i]);
  }
}

inline void replace_op(Op op, const Values& replacements) {
  replace_all(op.results(), replacements);
  op.erase();
}

}  // namespace detail

}  // namespace graft
