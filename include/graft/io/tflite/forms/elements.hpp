// Operators on element types and scales that their ops do not declare.
#pragma once

#include <cstddef>

#include "graft/io/tflite/forms/given.hpp"
#include "graft/io/tflite/tensors.hpp"

namespace graft::detail::tflite::form {

/// The kernel converts the stored integers, whatever they stand for.
inline Op cast(const Assembler& make, Given& op) {
  if (!op.takes(1)) {
    return {};
  }
  op.operands[0] = make.recast(op.operands[0]);
  return make.recast(op.create(make).result(), op.results[0].quantization()).op();
}

inline bool is_dead(const Type& type) {
  return type.is_quantized() && !type.quantization().is_per_channel() &&
         type.quantization().scale() == dead_scale;
}

/// A tensor with a scale of 0 stands for zeros, and a product that has one is stored as its zero point.
inline Op dead_tensor(const Assembler& make, Given& op) {
  const bool gives_floats = op.spec->name == "tfl.dequantize";
  if (op.operands.empty() || op.results.size() != 1 ||
      !is_dead(gives_floats ? op.operands[0].type() : op.results[0])) {
    return {};
  }
  const Op made = op.create(make);
  const Type type = made.result().type();
  if (!type.is_static()) {
    return made;
  }
  made.erase();
  return make.builder()
      .constant(Tensor::splat(type, type.is_quantized() ? type.quantization().zero_point() : 0))
      .op();
}

inline Op search_of_booleans(const Assembler& make, Given& op) {
  if (op.takes(2) && op.operands[0].dtype() == DType::boolean) {
    op.operands[0] = make("tfl.cast", {op.operands[0]}, {{"output_type", DType::i8}});
  }
  return {};
}

inline Op reduction_of_booleans(const Assembler& make, Given& op) {
  if (op.takes(2) && op.operands[0].dtype() == DType::boolean) {
    op.spec = &make.spec(is_among(*op.spec, " reduce_max sum ") ? "tfl.reduce_any" : "tfl.reduce_all");
    op.attributes = {{"keep_dims", op.attr<bool>("keep_dims")}};
  }
  return {};
}

/// Arithmetic on i16 that is not quantised wraps.
inline Op plain_i16(const Assembler& make, Given& op) {
  const auto is_plain = [](const Type& type) { return type.dtype() == DType::i16 && !type.is_quantized(); };
  const std::size_t count = is_among(*op.spec, " abs sum ") ? 1 : 2;
  if (op.results.size() != 1 || op.results[0].is_quantized() || op.operands.size() < count ||
      !is_plain(op.operands[0].type()) || !is_plain(op.operands[count - 1].type()) ||
      op.activation() != "NONE") {
    return {};
  }
  for (std::size_t i = 0; i < count; ++i) {
    op.operands[i] = make("tfl.cast", {op.operands[i]}, {{"output_type", DType::i32}});
  }
  const Value wide = op.create(make).result();
  return (wide.dtype() == DType::i32 ? make("tfl.cast", {wide}, {{"output_type", DType::i16}}) : wide).op();
}

/// These kernels read no scale, so they also serve an image of plain integers.
inline Op plain_image(const Assembler& make, Given& op) {
  if (op.operands.empty() || op.results.size() != 1 || op.operands[0].type().is_quantized() ||
      op.results[0].is_quantized() ||
      !(DType::i8 | DType::u8 | DType::i16).contains(op.operands[0].dtype()) || op.activation() != "NONE") {
    return {};
  }
  op.operands[0] = make.recast(op.operands[0], {1, 0});
  return make.recast(op.create(make).result()).op();
}

}  // namespace graft::detail::tflite::form
