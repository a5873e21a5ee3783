// The TOSA 1.0 dialect, with MLIR's names. `const` and `const_shape` are the IR's own constant.
//
// Inference checks structure, and accepts types and sizes that later rules repair, such as i64 or rank 7.
// tosa/validate.hpp says whether an op is legal TOSA.
#pragma once

#include "graft/dialect/tosa/binary.hpp"
#include "graft/dialect/tosa/control.hpp"
#include "graft/dialect/tosa/layout.hpp"
#include "graft/dialect/tosa/nn.hpp"
#include "graft/dialect/tosa/reduce.hpp"
#include "graft/dialect/tosa/unary.hpp"

namespace graft::tosa {

/// Every TOSA op, for readers.
inline Dialect dialect() {
  return Dialect(ceil, cos, exp, floor, log, reciprocal, rsqrt, sin, erf, sigmoid, tanh, abs, bitwise_not,
                 clz, logical_not, identity, negate, clamp, cast, table, rescale, add, sub, pow, bitwise_and,
                 bitwise_or, bitwise_xor, logical_and, logical_or, logical_xor, maximum, minimum, equal,
                 greater, greater_equal, logical_left_shift, logical_right_shift, arithmetic_right_shift,
                 intdiv, mul, select, reduce_all, reduce_any, reduce_sum, reduce_product, reduce_max,
                 reduce_min, argmax, reshape, concat, pad, reverse, slice, tile, transpose, gather, scatter,
                 conv2d, conv3d, depthwise_conv2d, transpose_conv2d, avg_pool2d, max_pool2d, matmul, resize,
                 cond_if, while_loop);
}

}  // namespace graft::tosa
