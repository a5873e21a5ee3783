// TFLite's kernels take some operands in more forms than the `tfl` ops declare, such as a vector of one
// element for a scalar. The readers bring them to the declared form here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "graft/ir/builder.hpp"

namespace graft::detail {

/// Builds ops by their names, so that a reader needs no declarations.
class Assembler {
 public:
  Assembler(Builder& builder, const Dialect& dialect) : builder_(&builder), dialect_(&dialect) {}

  [[nodiscard]] Builder& builder() const { return *builder_; }

  [[nodiscard]] const OpSpec& spec(std::string_view name) const {
    const OpSpec* found = dialect_->find(name);
    if (found == nullptr) {
      decline("this form needs ", name, ", which the dialect lacks");
    }
    return *found;
  }

  Value operator()(std::string_view name, const Values& operands, Attributes attributes = {}) const {
    return builder_->create(spec(name), operands, std::move(attributes)).result();
  }

  /// A constant vector of i32.
  [[nodiscard]] Value ints(const Ints& items) const {
    require(std::ranges::all_of(items, [](std::int64_t item) { return std::in_range<std::int32_t>(item); }),
            "the sizes or positions ", items, " do not fit in i32");
    return builder_->constant(Tensor::of({std::ssize(items)}, items).cast(DType::i32));
  }

  [[nodiscard]] Value reshaped(Value value, const Shape& shape) const {
    if (value.type().is_ranked() && value.shape() == shape) {
      return value;
    }
    const Tensor* elements = value.constant();
    return elements != nullptr ? builder_->constant(elements->reshaped(shape))
                               : (*this)("tfl.reshape", {value, ints(shape)});
  }

  /// The same bytes under another quantisation, or none.
  [[nodiscard]] Value recast(Value value, const Quantization& quantization = {}) const {
    if (value.type().quantization() == quantization) {
      return value;
    }
    const Tensor* elements = value.constant();
    return elements != nullptr ? builder_->constant(elements->with(quantization))
                               : (*this)("quant.scast", {value}, {{"quantization", quantization}});
  }

 private:
  Builder* builder_;
  const Dialect* dialect_;
};

/// Whether a `tfl` op is among `names`, which lack the dialect and each stand between spaces.
inline bool is_among(const OpSpec& spec, std::string_view names) {
  const std::string_view name = spec.name.substr(spec.name.find('.') + 1);
  for (std::size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    if (names[at - 1] == ' ' && names[at + name.size()] == ' ') {
      return true;
    }
  }
  return false;
}

/// Each gives an operand in its declared form, given the type of the first. What fits no form stays, for
/// inference to reject.
namespace operand_form {

inline Value scalar(const Assembler& make, Value given, const Type& /*first*/) {
  return given.type().size() == 1 ? make.reshaped(given, {}) : given;
}

inline Value vector(const Assembler& make, Value given, const Type& /*first*/) {
  const Type& type = given.type();
  if (!type.is_static() || type.rank() == 1) {
    return given;
  }
  const Shape flat{type.size()};
  return make.reshaped(type.quantization().is_per_channel() ? make.recast(given) : given, flat);
}

/// A negative axis counts from the back.
inline Value permutation(const Assembler& make, Value given, const Type& /*first*/) {
  if (given.constant() == nullptr || given.type().rank() != 1 || given.type().size() > limits::rank) {
    return given;
  }
  Ints axes = given.constant()->ints();
  if (std::ranges::all_of(axes, [](std::int64_t axis) { return axis >= 0; })) {
    return given;
  }
  for (std::int64_t& axis : axes) {
    axis = static_cast<std::int64_t>(normalize_axis(axis, std::ssize(axes)));
  }
  return make.ints(axes);
}

/// They may have any shape and name an axis twice. For a scalar, they are not looked at.
inline Value reduced_axes(const Assembler& make, Value given, const Type& first) {
  constexpr std::int64_t most = 1024;
  if (first.is_ranked() && first.rank() == 0 && given.type().size() != 0) {
    return make.ints({});
  }
  if (given.constant() == nullptr || !first.is_ranked() || given.type().size() > most ||
      !dtypes::indices.contains(given.dtype())) {
    return given;
  }
  Ints distinct;
  for (const std::int64_t named : given.constant()->ints()) {
    const auto axis = static_cast<std::int64_t>(normalize_axis(named, first.rank()));
    if (std::ranges::find(distinct, axis) == distinct.end()) {
      distinct.push_back(axis);
    }
  }
  return std::ssize(distinct) == given.type().size() && given.type().rank() <= 1 ? given
                                                                                 : make.ints(distinct);
}

struct Row {
  std::string_view ops;
  std::size_t operand;
  Value (*declared)(const Assembler&, Value, const Type&);
};

inline constexpr Row all[] = {
    {" split ", 0, scalar},
    {" arg_max arg_min cumsum expand_dims one_hot ", 1, scalar},
    {" one_hot padv2 split_v ", 2, scalar},
    {" one_hot ", 3, scalar},
    {" tile ", 1, vector},
    {" conv_2d conv_3d fully_connected ", 2, vector},
    {" conv_3d_transpose transpose_conv ", 3, vector},
    {" transpose ", 1, permutation},
    {" mean reduce_all reduce_any reduce_max reduce_min reduce_prod sum ", 1, reduced_axes},
};

}  // namespace operand_form

/// Some converters give sizes and axes a scale, which no kernel reads.
inline bool has_idle_scale(const OpSpec& spec, std::size_t position, Value operand) {
  return operand.type().is_quantized() && dtypes::indices.contains(operand.dtype()) &&
         operand.constant() != nullptr && spec.operands.names.size() > 1 &&
         position < spec.operands.names.size() &&
         spec.operands.names[position].find("bias") == std::string_view::npos;
}

/// Brings the operands of a `tfl` op to their declared forms. Some may be null.
inline void regularize_operands(const Assembler& make, const OpSpec& spec, Values& operands) {
  if (spec.dialect() != "tfl" || operands.empty() || !operands[0]) {
    return;
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] && has_idle_scale(spec, i, operands[i])) {
      operands[i] = make.recast(operands[i]);
    }
  }
  for (const operand_form::Row& row : operand_form::all) {
    if (row.operand < operands.size() && operands[row.operand] && is_among(spec, row.ops)) {
      const Type first = operands[0].type();
      operands[row.operand] = row.declared(make, operands[row.operand], first);
    }
  }
}

}  // namespace graft::detail
