// What TensorFlow's ops on lists and arrays do. They have no declarations, since a list is no tensor and has
// no type to infer, so they are opaque until a pass replaces them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "graft/dialect/tf/elementwise.hpp"

namespace graft::detail::lists {

enum class Action : std::uint8_t { reserve, open, wrap, read, write, measure };

inline constexpr std::size_t none = ~std::size_t{0};

/// What an op does, and the positions of its operands.
struct ListOp {
  std::string_view name;
  Action action;
  std::size_t operands;
  std::size_t handle = none;
  std::size_t list = none;  ///< The list, or an array's flow.
  std::size_t index = none;
  std::size_t item = none;
  std::size_t element_shape = none;
  std::size_t length = none;
  bool rows = false;  ///< Whether it moves several elements, stacked.
  bool joins =
      false;  ///< Whether it joins them along their first axis instead, and also gives their sizes there.
};

// clang-format off
inline constexpr std::array<ListOp, 17> forms{{
    {.name = "tf.TensorListReserve", .action = Action::reserve, .operands = 2, .element_shape = 0, .length = 1},
    {.name = "tf.TensorListFromTensor", .action = Action::wrap, .operands = 2, .item = 0, .element_shape = 1, .rows = true},
    {.name = "tf.TensorListGetItem", .action = Action::read, .operands = 3, .list = 0, .index = 1, .element_shape = 2},
    {.name = "tf.TensorListGather", .action = Action::read, .operands = 3, .list = 0, .index = 1, .element_shape = 2, .rows = true},
    {.name = "tf.TensorListStack", .action = Action::read, .operands = 2, .list = 0, .element_shape = 1, .rows = true},
    {.name = "tf.TensorListConcat", .action = Action::read, .operands = 1, .list = 0, .rows = true, .joins = true},
    {.name = "tf.TensorListConcatV2", .action = Action::read, .operands = 3, .list = 0, .element_shape = 1, .rows = true, .joins = true},
    {.name = "tf.TensorListSetItem", .action = Action::write, .operands = 3, .list = 0, .index = 1, .item = 2},
    {.name = "tf.TensorListScatterIntoExistingList", .action = Action::write, .operands = 3, .list = 0, .index = 2, .item = 1, .rows = true},
    {.name = "tf.TensorListLength", .action = Action::measure, .operands = 1, .list = 0},
    {.name = "tf.TensorArrayV3", .action = Action::open, .operands = 1, .length = 0},
    {.name = "tf.TensorArrayReadV3", .action = Action::read, .operands = 3, .handle = 0, .list = 2, .index = 1},
    {.name = "tf.TensorArrayGatherV3", .action = Action::read, .operands = 3, .handle = 0, .list = 2, .index = 1, .rows = true},
    {.name = "tf.TensorArrayConcatV3", .action = Action::read, .operands = 2, .handle = 0, .list = 1, .rows = true, .joins = true},
    {.name = "tf.TensorArrayWriteV3", .action = Action::write, .operands = 4, .handle = 0, .list = 3, .index = 1, .item = 2},
    {.name = "tf.TensorArrayScatterV3", .action = Action::write, .operands = 4, .handle = 0, .list = 3, .index = 1, .item = 2, .rows = true},
    {.name = "tf.TensorArraySizeV3", .action = Action::measure, .operands = 2, .handle = 0, .list = 1},
}};
// clang-format on

/// Null unless it is a list op with the right numbers of operands and results.
inline const ListOp* find_form(Op op) {
  if (!op.name().starts_with("tf.Tensor")) {
    return nullptr;
  }
  for (const ListOp& form : forms) {
    if (form.name == op.name() && form.operands == op.operand_count() && op.region_count() == 0 &&
        (op.result_count() == (form.action == Action::open ? 2U : 1U) ||
         (form.joins && op.result_count() == 2))) {
      return &form;
    }
  }
  return nullptr;
}

inline bool gives_list(const ListOp& form) {
  return form.action != Action::read && form.action != Action::measure;
}

/// A state of the list that the op works on.
inline Value subject(Op op, const ListOp& form) {
  return form.list == none ? op.result() : op.operand(form.list);
}

/// On a list or a resource, one of TensorFlow's copies is opaque too.
inline bool is_identity(Op op) {
  const std::string_view name = op.name();
  return op.spec().is_declared()
             ? op.spec().has(Trait::copies) && op.spec().dialect() == "tf"
             : (name == tf::Identity.name || name == tf::IdentityN.name || name == tf::StopGradient.name) &&
                   op.result_count() <= op.operand_count();
}

/// Whether the op may make its list longer.
inline bool may_grow(Op op) {
  return std::ranges::any_of(op.attributes(), [](const NamedAttribute& flag) {
    return (flag.name == "dynamic_size" || flag.name == "resize_if_index_out_of_bounds") &&
           flag.value == Attribute(true);
  });
}

}  // namespace graft::detail::lists
