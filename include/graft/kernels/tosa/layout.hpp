// Kernels for TOSA's ops that move elements. Inference has checked every size and index.
#pragma once

#include "graft/dialect/tosa/layout.hpp"
#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/tosa/arithmetic.hpp"

namespace graft::tosa::detail {

/// Copies one run along the last axis, which is as long in both tensors.
inline void copy_row(const Tensor& from, Int source, Tensor& to, Int target) {
  const Int length = from.shape().back() * static_cast<Int>(byte_width(from.dtype()));
  std::copy_n(from.bytes().data() + (source * length), length, to.mutable_bytes().data() + (target * length));
}

/// The indices [N, W] into values [N, K, C], as numbers of rows in the whole batch.
inline Ints indexed_rows(const Call& call) {
  Ints rows = call.operand(1).ints();
  const Int per_batch = call.operand(1).dim(1);
  const Int batch_rows = call.operand(0).dim(1);
  Int position = 0;
  for (Int& row : rows) {
    row += position++ / per_batch * batch_rows;
  }
  return rows;
}

inline Tensor run_gather(const Call& call) {
  Tensor out = Tensor::uninitialized(call.result_type());
  Int target = 0;
  for (const Int source : indexed_rows(call)) {
    copy_row(call.operand(0), source, out, target++);
  }
  return out;
}

inline Tensor run_scatter(const Call& call) {
  Tensor out = Tensor::from_bytes(call.result_type(), call.operand(0).bytes());
  if (out.size() == 0) {
    return out;
  }
  std::vector<bool> written(static_cast<std::size_t>(out.dim(0) * out.dim(1)));
  Int source = 0;
  for (const Int target : indexed_rows(call)) {
    require(!written[static_cast<std::size_t>(target)], "index ", target % out.dim(1),
            " is scattered to twice");
    written[static_cast<std::size_t>(target)] = true;
    copy_row(call.operand(2), source++, out, target);
  }
  return out;
}

inline Tensor run_pad(const Call& call) {
  const Ints padding = call.operand(1).ints();
  Ints before;
  for (std::size_t i = 0; i < padding.size(); i += 2) {
    before.push_back(padding[i]);
  }
  return loops::pad(call.operand(0), before, call.result_type().shape(), call.operand(2));
}

inline Kernels layout_kernels() {
  return {
      {reshape, [](const Call& c) { return c.operand(0).reshaped(c.result_type().shape()); }},
      {concat,
       [](const Call& c) {
         return loops::concat(c.operands(), static_cast<std::size_t>(c.attr<Int>("axis")));
       }},
      {reverse, [](const Call& c) { return loops::reverse(c.operand(0), {c.attr<Int>("axis")}); }},
      {slice,
       [](const Call& c) { return loops::slice(c.operand(0), c.operand(1).ints(), c.operand(2).ints()); }},
      {tile, [](const Call& c) { return loops::tile(c.operand(0), c.operand(1).ints()); }},
      {transpose, [](const Call& c) { return loops::transpose(c.operand(0), c.attr<Ints>("perms")); }},
      {pad, run_pad},
      {gather, run_gather},
      {scatter, run_scatter},
  };
}

}  // namespace graft::tosa::detail
