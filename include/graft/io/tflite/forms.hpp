// The forms of builtins that TFLite's kernels run and the `tfl` ops do not declare, in terms of those they
// do.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graft/io/implied.hpp"
#include "graft/io/tfl_operands.hpp"
#include "graft/io/tflite/weights.hpp"
#include "graft/ir/selection.hpp"

namespace graft::detail::tflite {

/// An operator as the file gives it.
struct Given {
  const OpSpec* spec;
  Values operands;
  Attributes attributes;
  Types results;
  DType wide_sums = DType::i64;  ///< In which a layer without a bias adds products of int16.

  template <AttributeType T>
  [[nodiscard]] T attr(std::string_view name) const {
    const Attribute* found = find_attribute(attributes, name);
    require(found != nullptr, "attribute '", name, "' is missing");
    return found->get<T>();
  }

  void set(std::string_view name, const Attribute& value) {
    std::erase_if(attributes, [&](const NamedAttribute& each) { return each.name == name; });
    attributes.push_back({name, value});
  }

  /// Whether it has so many operands, and one result.
  [[nodiscard]] bool takes(std::size_t count) const {
    return operands.size() == count && results.size() == 1;
  }

  /// The integers of a constant vector of that length.
  [[nodiscard]] std::optional<Ints> known(std::size_t operand, std::int64_t length) const {
    const Tensor* elements = operands[operand].constant();
    return elements != nullptr && elements->shape() == Shape{length} &&
                   dtypes::indices.contains(elements->dtype())
               ? std::optional(elements->ints())
               : std::nullopt;
  }

  /// As it now stands.
  [[nodiscard]] Op create(const Assembler& make) const {
    return make.builder().create(*spec, operands, attributes);
  }
};

inline bool is_static_image(const Type& type) { return type.is_static() && type.rank() == 4; }

/// Each gives the op that has the operator's results, or else null, and may then have changed the operator.
/// What fits no form stays, for inference to reject.
namespace form {

/// The kernel converts the stored integers, whatever they stand for.
inline Op cast(const Assembler& make, Given& op) {
  if (!op.takes(1)) {
    return {};
  }
  op.operands[0] = make.recast(op.operands[0]);
  return make.recast(op.create(make).result(), op.results[0].quantization()).op();
}

inline Op search_of_booleans(const Assembler& make, Given& op) {
  if (op.takes(2) && op.operands[0].dtype() == DType::boolean) {
    op.operands[0] = make("tfl.cast", {op.operands[0]}, {{"output_type", DType::i8}});
  }
  return {};
}

inline Op concatenation_of_scalars(const Assembler& make, Given& op) {
  if (op.operands.empty() || !op.operands[0].type().is_ranked() || op.operands[0].type().rank() != 0 ||
      op.attr<std::int64_t>("axis") != 0 || op.attr<Text>("fused_activation_function") != "NONE") {
    return {};
  }
  return make("tfl.pack", op.operands, {{"values_count", op.operands.size()}}).op();
}

/// If all have one element, the result keeps the shape that the file gives it.
inline Op select_of_single_elements(const Assembler& make, Given& op) {
  if (op.takes(3) && op.results[0].size() == 1 &&
      std::ranges::all_of(op.operands, [](Value operand) { return operand.type().size() == 1; })) {
    for (Value& operand : op.operands) {
      operand = make.reshaped(operand, op.results[0].shape());
    }
  }
  return {};
}

inline bool has_bit(const Given& op, std::string_view mask, std::size_t entry) {
  return ((static_cast<std::uint64_t>(op.attr<std::int64_t>(mask)) >> entry) & 1U) != 0;
}

/// The kernel heeds `begin_mask` for an axis that is dropped, and TensorFlow does not.
inline Op slice_at_masked_index(const Assembler& make, Given& op) {
  const std::int64_t length = op.takes(4) ? op.operands[1].type().size() : dynamic;
  const std::optional<Ints> given = 0 < length && length <= limits::rank ? op.known(1, length) : std::nullopt;
  Ints begin = given.value_or(Ints());
  for (std::size_t i = 0; i < begin.size(); ++i) {
    begin[i] = has_bit(op, "begin_mask", i) && has_bit(op, "shrink_axis_mask", i) ? 0 : begin[i];
  }
  if (given && begin != *given) {
    op.operands[1] = make.ints(begin);
  }
  return {};
}

/// The position along each axis of `input` that `begin` names. A negative one counts from the back.
inline Value positions(const Assembler& make, Value input, Value begin) {
  const Value sizes = make("tfl.shape", {input});
  const Value zero = make.ints({0});
  const Value from_front =
      make("tfl.select_v2", {make("tfl.less", {begin, zero}), make("tfl.add", {begin, sizes}), begin});
  return make("tfl.maximum",
              {make("tfl.minimum", {from_front, make("tfl.sub", {sizes, make.ints({1})})}), zero});
}

/// With `offset`, the end is counted from the start, so the size is known even where the start is not. That
/// is a plain slice, which the strides then thin out.
inline Op slice_with_offset(const Assembler& make, Given& op) {
  if (!op.takes(4) || !op.attr<bool>("offset") || !op.operands[0].type().is_ranked() ||
      op.attr<std::int64_t>("ellipsis_mask") != 0 || op.attr<std::int64_t>("new_axis_mask") != 0) {
    return {};
  }
  const std::int64_t rank = op.operands[0].type().rank();
  const std::optional<Ints> lengths = op.known(2, rank);
  std::optional<Ints> strides = op.known(3, rank);
  if (!lengths || !strides || op.operands[1].type() != op.operands[2].type() ||
      op.operands[3].type() != Type(DType::i32, {rank}) || op.operands[2].dtype() != DType::i32 ||
      std::ranges::count(*strides, 0) != 0) {
    return {};
  }
  Ints counts;  // 1 where `begin` counts.
  Ints masked;  // What stands in for it elsewhere.
  Ints spans;
  Ints lowest;  // Relative to the start.
  for (std::size_t i = 0; i < lengths->size(); ++i) {
    std::int64_t& stride = (*strides)[i];
    const bool is_dropped = has_bit(op, "shrink_axis_mask", i);
    const std::int64_t reach = is_dropped ? 1 : (stride > 0 ? (*lengths)[i] : -(*lengths)[i]);
    stride = is_dropped ? 1 : stride;
    counts.push_back(has_bit(op, "begin_mask", i) ? 0 : 1);
    masked.push_back(counts.back() == 0 && stride < 0 ? -1 : 0);
    spans.push_back(reach > 0 ? reach - ((reach - 1) % std::abs(stride)) : 0);
    lowest.push_back(stride < 0 && reach > 0 ? 1 - spans.back() : 0);
  }
  const Value begin =
      make("tfl.add", {make("tfl.mul", {op.operands[1], make.ints(counts)}), make.ints(masked)});
  const Value corner = make("tfl.add", {positions(make, op.operands[0], begin), make.ints(lowest)});
  const Value zeros = make.ints(Ints(spans.size(), 0));
  op.operands = {make("tfl.slice", {op.operands[0], corner, make.ints(spans)}), zeros, zeros,
                 make.ints(*strides)};
  op.set("offset", false);
  op.set("begin_mask", (std::int64_t{1} << rank) - 1);
  op.set("end_mask", (std::int64_t{1} << rank) - 1);
  return {};
}

/// TensorFlow lets the two flags exclude each other. TFLite takes the step of one and the offset of the
/// other.
inline Op resize_with_both_flags(const Assembler& make, Given& op) {
  if (!op.takes(2) || !op.attr<bool>("align_corners") || !op.attr<bool>("half_pixel_centers")) {
    return {};
  }
  const std::optional<Ints> size = op.known(1, 2);
  const Type type = op.operands[0].type();
  if (!size || std::ranges::min(*size) < 1 || !type.is_ranked() || type.rank() != 4 || type.dim(1) < 1 ||
      type.dim(2) < 1) {
    return {};
  }
  Value image = op.operands[0];
  for (const std::int64_t axis : {1, 2}) {
    const std::int64_t count = (*size)[static_cast<std::size_t>(axis - 1)];
    const std::int64_t ends = count > 1 ? 1 : 0;
    const float step = static_cast<float>(type.dim(axis) - ends) / static_cast<float>(count - ends);
    image.storage()->budget.spend_on_table(count);
    Ints pixels;
    for (std::int64_t k = 0; k < count; ++k) {
      pixels.push_back(
          std::min<std::int64_t>(std::llround((static_cast<float>(k) + 0.5F) * step), type.dim(axis) - 1));
    }
    image = make("tfl.gather", {image, make.ints(pixels)}, {{"axis", axis}});
  }
  return image.op();
}

/// The kernel takes any size for the result, and not only one that a convolution would turn into the input's.
/// It cuts what does not fit, and gives the bias where no window reaches.
inline Op transposed_to_any_size(const Assembler& make, Given& op) {
  if (!op.takes(4) || !is_static_image(op.operands[1].type()) || !is_static_image(op.operands[2].type())) {
    return {};
  }
  const Shape filter = op.operands[1].shape();
  const Shape grid = op.operands[2].shape();
  Shape size = op.known(0, 4).value_or(op.results[0].is_ranked() ? op.results[0].shape() : Shape());
  const Ints strides{1, op.attr<std::int64_t>("stride_h"), op.attr<std::int64_t>("stride_w")};
  if (size.size() != 4 || std::min({size[1], size[2], strides[1], strides[2], grid[1], grid[2]}) < 1 ||
      std::max(size[1], size[2]) > INT32_MAX) {
    return {};
  }
  size[0] = size[0] == dynamic ? grid[0] : size[0];
  size[3] = size[3] == dynamic ? filter[0] : size[3];
  Shape whole = size;
  Ints start(4, 0);
  Ints padding(8, 0);
  bool is_regular = true;
  for (const std::size_t k : {1U, 2U}) {
    const std::int64_t windows =
        (size[k] + strides[k] - (op.attr<Text>("padding") == "SAME" ? 1 : filter[k])) / strides[k];
    is_regular = is_regular && windows == grid[k];
    start[k] = std::max<std::int64_t>(((windows - 1) * strides[k]) + filter[k] - size[k], 0) / 2;
    const std::int64_t needed = ((start[k] + size[k] - filter[k] + strides[k] - 1) / strides[k]) + 1;
    padding[(2 * k) + 1] = std::max<std::int64_t>(needed - grid[k], 0);
    whole[k] = ((std::max(needed, grid[k]) - 1) * strides[k]) + filter[k];
  }
  if (is_regular) {
    return {};
  }
  op.operands[0] = make.ints(whole);
  op.operands[2] = make("tfl.pad", {op.operands[2], make.reshaped(make.ints(padding), {4, 2})});
  op.set("padding", "VALID");
  return make("tfl.slice", {op.create(make).result(), make.ints(start), make.ints(size)}).op();
}

struct Row {
  std::string_view ops;
  Op (*declared)(const Assembler&, Given&);
};

inline constexpr Row all[] = {
    {" arg_max arg_min ", search_of_booleans},         {" cast ", cast},
    {" concatenation ", concatenation_of_scalars},     {" resize_nearest_neighbor ", resize_with_both_flags},
    {" select select_v2 ", select_of_single_elements}, {" strided_slice ", slice_with_offset},
    {" strided_slice ", slice_at_masked_index},        {" transpose_conv ", transposed_to_any_size},
};

}  // namespace form

inline void require_present(const Values& operands) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    require(static_cast<bool>(operands[i]), "input ", i, " is not optional");
  }
}

/// Their kernels know a fused activation only by the range that it clamps to, and TANH and SIGN_BIT have
/// none.
inline constexpr std::string_view clamping_ops =
    " add average_pool_2d conv_2d conv_3d conv_3d_transpose depthwise_conv_2d div l2_pool_2d max_pool_2d mul "
    "sub "
    "transpose_conv ";

/// Takes TANH or SIGN_BIT off an op whose kernel runs with it, and gives its name if the kernel applies it.
inline Text take_activation(Given& op, bool has_dynamic_range, const Selection& selection) {
  const Attribute* fused = find_attribute(op.attributes, "fused_activation_function");
  const Text name = fused != nullptr ? fused->get<Text>() : "NONE";
  const bool applies = has_dynamic_range && op.spec->name == "tfl.fully_connected";
  if ((name != "TANH" && name != "SIGN_BIT") || !(applies || is_among(*op.spec, clamping_ops))) {
    return {};
  }
  op.set("fused_activation_function", "NONE");
  if (!applies) {
    selection.tell(
        str("the fused activation ", name, " of ", op.spec->name, " is ignored, as TFLite's kernel does"));
  }
  return applies ? name : Text();
}

inline Op activated(const Assembler& make, Op op, const Text& activation) {
  if (activation == "SIGN_BIT") {
    const Value zero = make.builder().constant(Tensor::of<float>({}, {0}));
    return make("tfl.cast", {make("tfl.less", {op.result(), zero})}, {{"output_type", DType::f32}}).op();
  }
  return activation == "TANH" ? make("tfl.tanh", {op.result()}).op() : op;
}

/// A kernel that does not compute copies stored integers, whatever their scales are said to be. So operands
/// get the result's quantisation first. Only a concatenation of bytes converts them.
inline void relabel_operands(const Assembler& make, Given& op) {
  if (op.results.empty() || op.results[0].quantization().is_per_channel() || op.spec->name == "tfl.cast") {
    return;
  }
  const Type& result = op.results[0];
  const bool copies = op.spec->name == "tfl.concatenation"
                          ? byte_width(result.dtype()) > 1
                          : op.spec->find_attribute("quantization") == nullptr;
  for (std::size_t i = 0; copies && i < op.operands.size(); ++i) {
    const Type given = op.operands[i].type();
    const bool is_data = given.is_quantized() || (i == 0 && byte_width(given.dtype()) == 1);
    if (is_data && given.dtype() == result.dtype() && !given.quantization().is_per_channel()) {
      op.operands[i] = make.recast(op.operands[i], result.quantization());
    }
  }
}

/// The op that has the results of an operator, whichever form that has. Operands that are left out are null.
inline Op create_in_declared_form(const Assembler& make, Given op, const Selection& selection) {
  if (is_among(*op.spec, " pad padv2 ")) {
    // One kernel serves both.
    op.operands.resize(op.operands.size() == 3 && !op.operands[2] ? 2 : op.operands.size());
    op.spec = &make.spec(op.operands.size() == 3 ? "tfl.padv2" : "tfl.pad");
  }
  const bool has_dynamic_range = dequantize_weights(make, *op.spec, op.operands, op.results);
  if (has_dynamic_range) {
    selection.tell(std::string(dynamic_range_note));
  }
  supply_bias(make.builder(), *op.spec, op.operands, op.wide_sums);
  require_present(op.operands);
  relabel_operands(make, op);
  regularize_operands(make, *op.spec, op.operands);
  const Text activation = take_activation(op, has_dynamic_range, selection);
  for (const form::Row& row : form::all) {
    if (const Op made = is_among(*op.spec, row.ops) ? row.declared(make, op) : Op()) {
      return made;
    }
  }
  return activated(make, op.create(make), activation);
}

}  // namespace graft::detail::tflite
