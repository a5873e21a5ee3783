// TFLite's builtin operators: their names, and which attribute each of their options is.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/flatbuffer.hpp"
#include "graft/ir/op_spec.hpp"

namespace graft::detail::tflite {

/// The word at `index` of words that each end in a space; empty if there is none.
constexpr std::string_view word_at(std::string_view words, std::int64_t index) {
  for (; index != 0 && !words.empty(); --index) {
    words.remove_prefix(words.find(' ') + 1);
  }
  return words.substr(0, words.find(' '));
}

/// By their codes, as of TensorFlow 2.18. The `tfl` op of each has the same name in lower case.
inline constexpr std::string_view builtin_names =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP "
    "FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION "
    "LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN "
    "SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD "
    "UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX "
    "DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER "
    "GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL "
    "NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR "
    "ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL "
    "FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE "
    "CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE "
    "MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND "
    "SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE "
    "BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT "
    "HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 "
    "UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN "
    "BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY "
    "STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM "
    "STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS "
    "STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM "
    "STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER "
    "STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE "
    "STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT ";

inline std::string op_name(std::string_view builtin) {
  std::string name = "tfl.";
  for (const char c : builtin) {
    name += 'A' <= c && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return name;
}

/// What keeps TOSA from expressing a builtin; empty if nothing of the kind does.
inline std::string_view why_undeclared(std::string_view builtin) {
  if (builtin == "WHERE" || builtin == "UNIQUE" || builtin.starts_with("NON_MAX_SUPPRESSION")) {
    return "how many results it has depends on the data, and TOSA needs static shapes";
  }
  const bool is_random =
      builtin.starts_with("RANDOM_") || builtin == "MULTINOMIAL" || builtin == "STABLEHLO_RNG_BIT_GENERATOR";
  return is_random ? "its result is random, and TOSA has no random numbers" : "";
}

/// A field of a table of options.
struct Option {
  enum class Kind : std::uint8_t { integer, real, boolean, ints, reals, enumeration };

  std::string_view attribute{};  ///< Empty for a field that does not change what the operator computes.
  Kind kind = Kind::integer;
  std::int32_t absent = 0;
  std::string_view enumerators{};

  [[nodiscard]] Attribute read(const flat::Table& options, flat::Slot slot) const {
    switch (kind) {
      case Kind::integer: return options.scalar<std::int32_t>(slot, absent);
      case Kind::real: return options.scalar<float>(slot);
      case Kind::boolean: return options.scalar<bool>(slot, options && absent != 0);
      case Kind::ints: return options.numbers<std::int32_t, std::int64_t>(slot);
      case Kind::reals: {
        const std::vector<float> reals = options.numbers<float>(slot);
        return Tensor::of({std::ssize(reals)}, reals);
      }
      case Kind::enumeration: break;
    }
    const std::int64_t number = options.scalar<std::uint8_t>(slot);
    const std::string_view enumerator = word_at(enumerators, number);
    require(!enumerator.empty(), "option '", attribute, "' has the unknown value ", number);
    return enumerator;
  }
};

/// A kind of table of options.
struct Options {
  std::string_view builtins;  ///< Those that take it, each between spaces.
  std::uint8_t tag;           ///< Its number in the union of all kinds.
  std::array<Option, 8> fields;
};

namespace option {

constexpr Option integer(std::string_view name, std::int32_t absent = 0) {
  return {name, Option::Kind::integer, absent};
}
constexpr Option real(std::string_view name) { return {name, Option::Kind::real}; }
constexpr Option boolean(std::string_view name, bool absent = false) {
  return {name, Option::Kind::boolean, absent ? 1 : 0};
}
constexpr Option ints(std::string_view name) { return {name, Option::Kind::ints}; }
constexpr Option one_of(std::string_view name, std::string_view enumerators) {
  return {name, Option::Kind::enumeration, 0, enumerators};
}

inline constexpr Option unused{};
inline constexpr Option padding = one_of("padding", "SAME VALID ");
inline constexpr Option activation =
    one_of("fused_activation_function", "NONE RELU RELU_N1_TO_1 RELU6 TANH SIGN_BIT ");
inline constexpr Option stride_w = integer("stride_w");
inline constexpr Option stride_h = integer("stride_h");
inline constexpr Option dilation_w = integer("dilation_w_factor", 1);
inline constexpr Option dilation_h = integer("dilation_h_factor", 1);
inline constexpr Option asymmetric = boolean("asymmetric_quantize_inputs");
/// A table that leaves it out means true, but an operator without a table false.
inline constexpr Option powers_of_two = boolean("pot_scale_int16", true);
inline constexpr Option axis = integer("axis");
inline constexpr Option cell_clip = real("cell_clip");
inline constexpr Option proj_clip = real("proj_clip");
inline constexpr Option time_major = boolean("time_major");
inline constexpr Option merge_outputs = boolean("merge_outputs");
inline constexpr Option align_corners = boolean("align_corners");
inline constexpr Option half_pixel_centers = boolean("half_pixel_centers");

/// Fields are in the order of their slots. Those that the types imply are left out.
inline constexpr Options all[] = {
    {" CONV_2D ", 1, {padding, stride_w, stride_h, activation, dilation_w, dilation_h}},
    {" DEPTHWISE_CONV_2D ",
     2,
     {padding, stride_w, stride_h, integer("depth_multiplier"), activation, dilation_w, dilation_h}},
    {" AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D ",
     5,
     {padding, stride_w, stride_h, integer("filter_width"), integer("filter_height"), activation}},
    {" SVDF ", 6, {integer("rank"), activation, asymmetric}},
    {" RNN ", 7, {activation, asymmetric}},
    {" FULLY_CONNECTED ",
     8,
     {activation, one_of("weights_format", "DEFAULT SHUFFLED4x16INT8 "), boolean("keep_num_dims"),
      asymmetric}},
    {" SOFTMAX ", 9, {real("beta")}},
    {" CONCATENATION ", 10, {axis, activation}},
    {" ADD ", 11, {activation, powers_of_two}},
    {" L2_NORMALIZATION ", 12, {activation}},
    {" LOCAL_RESPONSE_NORMALIZATION ", 13, {integer("radius"), real("bias"), real("alpha"), real("beta")}},
    {" LSTM ", 14, {activation, cell_clip, proj_clip, one_of("kernel_type", "FULL BASIC "), asymmetric}},
    {" RESIZE_BILINEAR ", 15, {unused, unused, align_corners, half_pixel_centers}},
    {" RESHAPE ", 17, {}},
    {" SPACE_TO_DEPTH ", 19, {integer("block_size")}},
    {" MUL ", 21, {activation}},
    {" GATHER ", 23, {axis, integer("batch_dims")}},
    {" MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL ", 27, {boolean("keep_dims")}},
    {" SUB ", 28, {activation, powers_of_two}},
    {" DIV ", 29, {activation}},
    {" SQUEEZE ", 30, {ints("squeeze_dims")}},
    {" UNIDIRECTIONAL_SEQUENCE_RNN ", 31, {time_major, activation, asymmetric}},
    {" STRIDED_SLICE ",
     32,
     {integer("begin_mask"), integer("end_mask"), integer("ellipsis_mask"), integer("new_axis_mask"),
      integer("shrink_axis_mask"), boolean("offset")}},
    {" SPLIT ", 35, {integer("num_splits")}},
    {" TRANSPOSE_CONV ", 49, {padding, stride_w, stride_h, activation}},
    {" FAKE_QUANT ", 58, {real("min"), real("max"), integer("num_bits"), boolean("narrow_range")}},
    {" PACK ", 59, {integer("values_count"), axis}},
    {" ONE_HOT ", 61, {axis}},
    {" UNPACK ", 64, {integer("num"), axis}},
    {" BIDIRECTIONAL_SEQUENCE_LSTM ",
     69,
     {activation, cell_clip, proj_clip, merge_outputs, boolean("time_major", true), asymmetric}},
    {" BIDIRECTIONAL_SEQUENCE_RNN ", 70, {time_major, activation, merge_outputs, asymmetric}},
    {" UNIDIRECTIONAL_SEQUENCE_LSTM ", 71, {activation, cell_clip, proj_clip, time_major, asymmetric}},
    {" RESIZE_NEAREST_NEIGHBOR ", 74, {align_corners, half_pixel_centers}},
    {" LEAKY_RELU ", 75, {real("alpha")}},
    {" MIRROR_PAD ", 77, {one_of("mode", "REFLECT SYMMETRIC ")}},
    {" SPLIT_V ", 79, {integer("num_splits")}},
    {" REVERSE_SEQUENCE ", 87, {integer("seq_dim"), integer("batch_dim")}},
    {" IF ", 92, {}},
    {" WHILE ", 93, {}},
    {" DEPTH_TO_SPACE ", 94, {integer("block_size")}},
    {" BATCH_MATMUL ", 101, {boolean("adj_x"), boolean("adj_y"), asymmetric}},
    {" CUMSUM ", 102, {boolean("exclusive"), boolean("reverse")}},
    {" CONV_3D CONV_3D_TRANSPOSE ",
     106,
     {padding, integer("stride_d"), stride_w, stride_h, activation, integer("dilation_d_factor", 1),
      dilation_w, dilation_h}},
    {" CALL_ONCE ", 103, {}},
    {" VAR_HANDLE ", 111, {}},
    {" BUCKETIZE ", 115, {{{"boundaries", Option::Kind::reals}}}},
    {" GELU ", 116, {boolean("approximate")}},
};

}  // namespace option

/// Null for a builtin without options.
inline const Options* options_of(std::string_view builtin) {
  const std::string word = str(' ', builtin, ' ');
  const auto* found = std::find_if(std::begin(option::all), std::end(option::all), [&](const Options& kind) {
    return kind.builtins.find(word) != std::string_view::npos;
  });
  return found == std::end(option::all) ? nullptr : found;
}

}  // namespace graft::detail::tflite
