// Operators whose shapes TensorFlow would reject, and TFLite's kernels make sense of.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "graft/io/tflite/forms/given.hpp"

namespace graft::detail::tflite::form {

/// The kernel takes as many whole rows as the input holds, also from a scalar.
inline Op rows_with_remainder(const Assembler& make, Given& op) {
  if (!op.takes(3) || op.attr<bool>("keep_num_dims") || !op.operands[1].type().is_static() ||
      op.operands[1].type().rank() != 2) {
    return {};
  }
  const Type input = op.operands[0].type();
  const std::int64_t row = op.operands[1].dim(1);
  if (input.is_static() && row > 0 && (input.rank() == 0 || input.size() % row != 0)) {
    const Value flat = make.reshaped(op.operands[0], {input.size()});
    op.operands[0] = make("tfl.slice", {flat, make.ints({0}), make.ints({input.size() / row * row})});
  }
  return {};
}

inline Op concatenation_of_scalars(const Assembler& make, Given& op) {
  if (op.operands.empty() || !op.operands[0].type().is_ranked() || op.operands[0].type().rank() != 0 ||
      op.attr<std::int64_t>("axis") != 0 || op.activation() != "NONE") {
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

}  // namespace graft::detail::tflite::form
