// Which part of a model to read, and with which input shapes. Every reader takes one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/ir/builder.hpp"

namespace graft {

/// One argument of the entry function.
struct InputSpec {
  /// An input of the model, or an inner node to cut at. If empty, the next input that no other names.
  std::string name{};
  /// Pins the sizes. It must agree with those that the model states.
  std::optional<Shape> shape{};
  /// A hint from a data file, used only where the model does not say.
  std::optional<DType> dtype{};
  /// Fixes the input, such as a training flag, so that it is no argument. The elements must fit its type.
  std::optional<Tensor> constant{};
};

/// The part of a model to read. The default is the whole model, with its own inputs and outputs.
struct Selection {
  /// The arguments in order. Inputs of the model that the results need and these leave out follow them.
  std::vector<InputSpec> inputs{};
  /// The results in order. If empty, the model's own.
  std::vector<std::string> outputs{};
  /// In MLIR text: the function that becomes the entry. Others stay only if it needs them. If empty, all
  /// stay.
  std::string function{};
  /// Told of each assumption that the reader makes, such as a batch of 1. May be empty.
  std::function<void(const std::string&)> note{};
  /// Which signature to read. If empty: of a SavedModel, "serving_default" or the only one; of a TFLite
  /// model, its first subgraph.
  std::string signature{};
  /// For looking at a model that cannot be read whole. If set, a node that is not supported
  /// becomes an opaque op instead of an error, and this is told why. The place is that of the op.
  std::function<void(const Error&)> on_unsupported{};

  /// Calls `note`, if there is one.
  void tell(const std::string& message) const {
    if (note) {
      note(message);
    }
  }

  /// Gives `error` to `on_unsupported` if that is set and it is of that kind, and else throws it.
  void pass_over(const Error& error) const {
    if (!on_unsupported || error.kind() != Error::Kind::unsupported) {
      throw Error(error.kind(), error.cause(), error.place());
    }
    on_unsupported(error);
  }
};

namespace detail {

inline void rename(Value argument, std::string_view name) {
  Storage& storage = *argument.storage();
  Location location = argument.op().location();
  location.node = storage.strings.save(name);
  storage.ops[argument.op().id()].location = Storage::next_id(storage.locations);
  storage.locations.push_back({location});
}

/// Replaces each argument of a function that has a tensor at its position by that constant.
inline void fix_arguments(Region function, const std::vector<std::optional<Tensor>>& constants) {
  const Values arguments = function.arguments();
  const std::vector<std::string> names = input_names(function);
  Table<Id> kept;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const std::optional<Tensor> constant = i < constants.size() ? constants[i] : std::nullopt) {
      Builder builder(function);
      builder.derive_from(arguments[i].op());
      arguments[i].replace_uses(builder.constant(*constant));
      arguments[i].op().erase();
      continue;
    }
    if (kept.size() != i) {
      rename(arguments[i], names[i]);  // It may be known only by the position that it leaves.
    }
    kept.push_back(arguments[i].id());
  }
  function.storage()->regions[function.id()].arguments = std::move(kept);
}

/// TensorFlow calls the first result of `x` also `x:0`. This gives `x`, unless only `name` is known.
template <std::predicate<const std::string&> IsKnown>
std::string usual_name(const std::string& name, const IsKnown& is_known) {
  const std::string bare = name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
  return !bare.empty() && !is_known(name) && is_known(bare) ? bare : name;
}

/// The entry's arguments, each with a name, given the model's own inputs in their order.
inline std::vector<InputSpec> bind_inputs(const Selection& selection, const std::vector<std::string>& own) {
  std::unordered_set<std::string_view> taken;
  for (const InputSpec& input : selection.inputs) {
    if (!input.name.empty() && !taken.insert(input.name).second) {
      fail("input ", quote(input.name), " is given twice");
    }
  }
  std::vector<InputSpec> bound = selection.inputs;
  std::size_t next = 0;
  const auto find_unnamed = [&] {
    while (next < bound.size() && !bound[next].name.empty()) {
      ++next;
    }
    return next < bound.size();
  };
  for (const std::string& name : own) {
    if (!taken.contains(name)) {
      (find_unnamed() ? bound[next] : bound.emplace_back()).name = name;
    }
  }
  require(!find_unnamed(), "too many inputs are given: ", bound.size(), ", and the model has ", own.size());
  return bound;
}

/// Complex numbers may be given as floats with a last axis of two, and such floats as complex numbers.
inline Shape shape_for(const Type& stated, Shape given, std::optional<DType> dtype) {
  if (dtype == DType::complex64 && stated.dtype() == DType::f32) {
    given.push_back(2);
  } else if (dtype != DType::complex64 && stated.dtype() == DType::complex64 && !given.empty() &&
             given.back() == 2 && (dtype || (stated.is_ranked() && stated.rank() < std::ssize(given)))) {
    given.pop_back();
  }
  return given;
}

/// The type of an argument that the model states as `stated`: pinned, or else with an unknown batch of 1.
inline Type input_type(const Selection& selection, const InputSpec& input, const Type& stated) {
  if (input.shape) {
    std::optional<Type> pinned = merge(stated, stated.with(shape_for(stated, *input.shape, input.dtype)));
    if (!pinned) {
      fail("input ", quote(input.name), " is ", stated, ", so it cannot have the shape ", *input.shape);
    }
    return *std::move(pinned);
  }
  if (!stated.is_ranked() || stated.rank() == 0 || stated.dim(0) != dynamic) {
    return stated;
  }
  selection.tell(str("input ", quote(input.name), " is ", stated, "; taking a batch of 1"));
  Shape shape = stated.shape();
  shape.front() = 1;
  return stated.with(std::move(shape));
}

}  // namespace detail
}  // namespace graft
