// The forms of builtins that TFLite's kernels run, in terms of those that the `tfl` ops declare.
#pragma once

#include <string>
#include <string_view>

#include "graft/io/implied.hpp"
#include "graft/io/tflite/forms/elements.hpp"
#include "graft/io/tflite/forms/shapes.hpp"
#include "graft/io/tflite/forms/slices.hpp"
#include "graft/io/tflite/weights.hpp"
#include "graft/ir/selection.hpp"

namespace graft::detail::tflite {

/// Each gives the op that has the operator's results, or else null, and may then have changed the operator.
/// What fits no form stays, for inference to reject.
namespace form {

struct Row {
  std::string_view ops;
  Op (*declared)(const Assembler&, Given&);
};

inline constexpr Row all[] = {
    {" arg_max arg_min ", search_of_booleans},
    {" reduce_max reduce_min reduce_prod sum ", reduction_of_booleans},
    {" abs add equal greater greater_equal less less_equal mul not_equal sum ", plain_i16},
    {" average_pool_2d max_pool_2d resize_bilinear ", plain_image},
    {" cast ", cast},
    {" fully_connected ", rows_with_remainder},
    {" slice ", slice_with_spare_bounds},
    {" concatenation ", concatenation_of_scalars},
    {" resize_nearest_neighbor ", resize_with_both_flags},
    {" select select_v2 ", select_of_single_elements},
    {" strided_slice ", slice_with_offset},
    {" strided_slice ", slice_at_masked_index},
    {" transpose_conv ", transposed_to_any_size},
    {" batch_matmul conv_2d depthwise_conv_2d dequantize fully_connected mul transpose_conv ", dead_tensor},
};

}  // namespace form

/// Their kernels know a fused activation only by the range that it clamps to, and TANH and SIGN_BIT have
/// none.
inline constexpr std::string_view clamping_ops =
    " add average_pool_2d conv_2d conv_3d conv_3d_transpose depthwise_conv_2d div l2_pool_2d max_pool_2d mul "
    "sub "
    "transpose_conv ";

/// Takes TANH or SIGN_BIT off an op whose kernel runs with it, and gives its name if the kernel applies it.
inline Text take_activation(Given& op, bool has_dynamic_range, const Selection& selection) {
  const Text name = op.activation();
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
  if (is_among(*op.spec, " quantize ") && op.takes(1) && op.operands[0].constant() != nullptr &&
      op.results[0].quantization().is_per_channel()) {
    return make.builder().constant(rounded_by_channel(*op.operands[0].constant(), op.results[0])).op();
  }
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
