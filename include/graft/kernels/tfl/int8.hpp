// Kernels for TFLite's ops on quantised operands. They give the bits that TFLite's reference kernels give,
// and share no formula with the lowering.
#pragma once

#include "graft/dialect/tfl.hpp"
#include "graft/kernels/tfl/int8/curves.hpp"
#include "graft/kernels/tfl/int8/elementwise.hpp"
#include "graft/kernels/tfl/int8/layers.hpp"
#include "graft/kernels/tfl/int8/reduce.hpp"
#include "graft/kernels/tfl/int8/resize.hpp"
#include "graft/kernels/tfl/int8/rows.hpp"

namespace graft::tfl::detail::int8 {

/// For the ops that compute with quantised values. Those that only move them need no kernel of their own.
inline Kernels kernels() {
  return {{add, run_add<1>},
          {sub, run_add<-1>},
          {mul, run_mul},
          {div, run_div},
          {squared_difference, run_squared_difference},
          {equal, run_comparison<tf::Equal>},
          {not_equal, run_comparison<tf::NotEqual>},
          {less, run_comparison<tf::Less>},
          {less_equal, run_comparison<tf::LessEqual>},
          {greater, run_comparison<tf::Greater>},
          {greater_equal, run_comparison<tf::GreaterEqual>},
          {abs, run_abs},
          {elu, run_elu},
          {exp, run_exp},
          {log, run_log},
          {sqrt, run_sqrt},
          {rsqrt, run_rsqrt},
          {concatenation, run_concatenation},
          {relu, run_relu},
          {relu6, run_relu6},
          {relu_n1_to_1, run_relu_n1_to_1},
          {relu_0_to_1, run_relu_0_to_1},
          {leaky_relu, run_leaky_relu},
          {prelu, run_prelu},
          {logistic, run_logistic},
          {tanh, run_tanh},
          {hard_swish, run_hard_swish},
          {quantize, run_quantize},
          {dequantize, run_dequantize},
          {conv_2d, run_conv_2d},
          {depthwise_conv_2d, run_depthwise_conv_2d},
          {transpose_conv, run_transpose_conv},
          {fully_connected, run_fully_connected},
          {average_pool_2d, run_average_pool_2d},
          {max_pool_2d, run_max_pool_2d},
          {batch_matmul, run_batch_matmul},
          {resize_bilinear, run_resize_bilinear},
          {gelu, run_gelu},
          {mean, run_total<true>},
          {sum, run_sum},
          {reduce_prod, run_reduce_prod},
          {log_softmax, run_log_softmax},
          {l2_normalization, run_l2_normalization},
          {softmax, run_softmax}};
}

}  // namespace graft::tfl::detail::int8
