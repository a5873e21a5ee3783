// What the ops on variables and stacks do. Those of TensorFlow and TFLite have no declarations, since a
// handle is no tensor and has no type to infer, so they are opaque until a pass replaces them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "graft/dialect/resources.hpp"
#include "graft/dialect/tf/elementwise.hpp"
#include "graft/dialect/tf/gather.hpp"
#include "graft/dialect/tf/generate.hpp"
#include "graft/dialect/tf/layout.hpp"
#include "graft/dialect/tf/scatter.hpp"
#include "graft/dialect/tf/shape.hpp"
#include "graft/dialect/tf/slice.hpp"
#include "graft/dialect/tosa/variables.hpp"

namespace graft::detail::resources {

enum class Action : std::uint8_t { declare, read, write, open, push, pop, close };

/// What an op does. Unless it gives a handle, its first operand is one.
struct Access {
  std::string_view name;
  Action action;
  std::size_t operands;
  /// From the variable's value: the result of a read, or the value after a write. Null if it moves all.
  Value (*compute)(Builder&, Op, Value) = nullptr;

  [[nodiscard]] bool gives_handle() const { return action == Action::declare || action == Action::open; }
  [[nodiscard]] bool is_on_stack() const { return action >= Action::open; }
};

inline Value number(Builder& builder, std::int64_t n) {
  return builder.constant(Tensor::splat(Type(DType::i32, {}), n));
}

inline Value sizes(Builder& builder, const Ints& list) {
  return builder.constant(Tensor::of<std::int64_t>({std::ssize(list)}, list));
}

/// The op `Spec`, with the value in place of the handle.
template <const auto& Spec>
Value on_value(Builder& builder, Op op, Value value) {
  Values operands = op.operands();
  operands[0] = value;
  return builder.create(Spec, operands).result();
}

inline Value shape_of_value(Builder& builder, Op op, Value value) {
  return tf::Shape(builder, value, attr<"out_type"> = op.result().dtype());
}

/// It works along the first axis after the batch's.
inline Value gathered(Builder& builder, Op op, Value value) {
  const Attribute* given = find_attribute(op.attributes(), "batch_dims");
  const std::int64_t batch = given == nullptr ? 0 : given->get<std::int64_t>();
  return tf::GatherV2(builder, value, op.operand(1), number(builder, batch), attr<"batch_dims"> = batch);
}

/// The indices are of rows, and one scalar may stand for all the updates.
template <const auto& Spec>
Value scattered_rows(Builder& builder, Op op, Value value) {
  const Value rows = tf::Reshape(builder, op.operand(1), sizes(builder, {-1, 1}));
  const Value updates =
      tf::BroadcastTo(builder, op.operand(2), tf::Shape(builder, tf::Gather(builder, value, op.operand(1))));
  return Spec(builder, value, rows,
              tf::Reshape(builder, updates, tf::Shape(builder, tf::GatherNd(builder, value, rows))));
}

/// The slice of a table of positions tells which elements to replace.
inline Value with_slice(Builder& builder, Op op, Value value) {
  Attributes masks = op.attributes();
  std::erase_if(masks, [](const NamedAttribute& each) { return !each.name.ends_with("_mask"); });
  const Value shape = sizes(builder, value.shape());
  const Value table = tf::Reshape(
      builder, tf::Range(builder, number(builder, 0), number(builder, value.size()), number(builder, 1)),
      shape);
  const Value picked =
      builder.create(tf::StridedSlice, Values{table, op.operand(1), op.operand(2), op.operand(3)}, masks)
          .result();
  const Value updates = tf::BroadcastTo(builder, op.operand(4), tf::Shape(builder, picked));
  const Value flat = tf::TensorScatterUpdate(builder, tf::Reshape(builder, value, sizes(builder, {-1})),
                                             tf::Reshape(builder, picked, sizes(builder, {-1, 1})),
                                             tf::Reshape(builder, updates, sizes(builder, {-1})));
  return tf::Reshape(builder, flat, shape);
}

// clang-format off
inline constexpr auto accesses = std::to_array<Access>({
    {"tf.VarHandleOp",                 Action::declare, 0},
    {var_handle,                       Action::declare, 0},
    {"tf.ReadVariableOp",              Action::read,    1},
    {read_variable,                    Action::read,    1},
    {tosa::variable_read.name,         Action::read,    1},
    {"tf.VariableShape",               Action::read,    1, shape_of_value},
    {"tf.ResourceGather",              Action::read,    2, gathered},
    {"tf.ResourceGatherNd",            Action::read,    2, on_value<tf::GatherNd>},
    {"tf.AssignVariableOp",            Action::write,   2},
    {assign_variable,                  Action::write,   2},
    {tosa::variable_write.name,        Action::write,   2},
    {"tf.AssignAddVariableOp",         Action::write,   2, on_value<tf::AddV2>},
    {"tf.AssignSubVariableOp",         Action::write,   2, on_value<tf::Sub>},
    {"tf.ResourceScatterUpdate",       Action::write,   3, scattered_rows<tf::TensorScatterUpdate>},
    {"tf.ResourceScatterAdd",          Action::write,   3, scattered_rows<tf::TensorScatterAdd>},
    {"tf.ResourceScatterSub",          Action::write,   3, scattered_rows<tf::TensorScatterSub>},
    {"tf.ResourceScatterMin",          Action::write,   3, scattered_rows<tf::TensorScatterMin>},
    {"tf.ResourceScatterMax",          Action::write,   3, scattered_rows<tf::TensorScatterMax>},
    {"tf.ResourceScatterNdAdd",        Action::write,   3, on_value<tf::TensorScatterAdd>},
    {"tf.ResourceScatterNdSub",        Action::write,   3, on_value<tf::TensorScatterSub>},
    {"tf.ResourceScatterNdMin",        Action::write,   3, on_value<tf::TensorScatterMin>},
    {"tf.ResourceScatterNdMax",        Action::write,   3, on_value<tf::TensorScatterMax>},
    {"tf.ResourceScatterNdUpdate",     Action::write,   3, on_value<tf::TensorScatterUpdate>},
    {"tf.ResourceStridedSliceAssign",  Action::write,   5, with_slice},
    {"tf.StackV2",                     Action::open,    1},
    {"tf.StackPushV2",                 Action::push,    2},
    {"tf.StackPopV2",                  Action::pop,     1},
    {"tf.StackCloseV2",                Action::close,   1},
});
// clang-format on

/// Null unless it is one of these, with the right numbers of operands and results.
inline const Access* find_access(Op op) {
  if (op.spec().is_declared() ? !tosa::detail::is_access(op) : op.is(builtin::constant)) {
    return nullptr;
  }
  for (const Access& form : accesses) {
    const bool gives_nothing = form.action == Action::write || form.action == Action::close;
    if (form.name == op.name() && form.operands == op.operand_count() && op.region_count() == 0 &&
        op.result_count() == (gives_nothing ? 0U : 1U)) {
      return &form;
    }
  }
  return nullptr;
}

inline std::string_view text_of(Op op, std::string_view attribute) {
  const Attribute* found = find_attribute(op.attributes(), attribute);
  const Text* text = found == nullptr ? nullptr : found->get_if<Text>();
  return text == nullptr ? std::string_view() : *text;
}

/// What the model calls the variable that the op declares.
inline std::string_view name_of(Op op) {
  const std::string_view name = text_of(op, tosa::detail::is_access(op) ? "name" : "shared_name");
  return name.empty() ? op.location().node : name;
}

/// Ops that declare one variable have the same key.
inline std::string key_of(Op op) {
  if (tosa::detail::is_access(op)) {
    return str("tosa ", name_of(op));
  }
  // With this name, TensorFlow makes a new variable each time. With none, each node has its own.
  constexpr std::string_view anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const std::string_view name = text_of(op, "shared_name");
  const std::string_view container = text_of(op, "container");
  const bool is_shared = op.name() == var_handle || (!name.empty() && name != anonymous);
  return is_shared ? str(container.size(), ' ', container, name) : str("op ", op.id());
}

// A stack is a list and a size, so the ops on lists find the shape of its elements.
// To those, a shape of -1 is any.

inline Value list_op(Builder& builder, std::string_view name, const Values& operands, const Type& result) {
  return builder.create_opaque(name, operands, {&result, 1}).result();
}

inline Value reserved_list(Builder& builder, Value length) {
  return list_op(builder, "tf.TensorListReserve", {number(builder, -1), length},
                 Type::of_opaque("!tf_type.variant"));
}

inline Value with_item(Builder& builder, Value list, Value index, Value item) {
  return list_op(builder, "tf.TensorListSetItem", {list, index, item}, list.type());
}

inline Value item_of(Builder& builder, Value list, Value index, const Type& type) {
  return list_op(builder, "tf.TensorListGetItem", {list, index, number(builder, -1)}, type);
}

}  // namespace graft::detail::resources
