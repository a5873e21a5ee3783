// Kernels for the TensorFlow ops that write rows by their indices, one after the other.
// Inference has checked the indices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "graft/dialect/tf/segment.hpp"
#include "graft/kernels/tf/gather.hpp"
#include "graft/kernels/tf/reduce.hpp"

namespace graft::tf::detail {

/// For each run of `depth` coordinates, the number of the row that it names in a tensor of `shape`.
inline Ints rows_at(const Shape& shape, const Tensor& coordinates, std::int64_t depth) {
  const Ints flat = coordinates.ints();
  Ints rows;
  for (auto next = flat.begin(); next != flat.end(); next += depth) {
    rows.push_back(position_along(shape, {next, next + depth}, 0, static_cast<std::size_t>(depth)));
  }
  return rows;
}

/// `updates` has one row for each of `rows`.
inline Tensor overwritten(const Tensor& table, const Ints& rows, const Tensor& updates) {
  Tensor out = Tensor::from_bytes(table.type(), table.bytes());
  const std::span<const std::byte> bytes = updates.bytes();
  const std::size_t width = bytes.size() / std::max<std::size_t>(rows.size(), 1);
  for (std::size_t done = 0; done < bytes.size(); done += width) {
    std::memcpy(&out.mutable_bytes()[static_cast<std::size_t>(rows[done / width]) * width], &bytes[done],
                width);
  }
  return out;
}

inline Tensor run_scatter_update(const Call& call) {
  const Tensor& table = call.operand(0);
  return overwritten(table, rows_at(table.shape(), call.operand(1), call.operand(1).dim(-1)),
                     call.operand(2));
}

inline Tensor run_sparse_to_dense(const Call& call) {
  const Shape& shape = call.result_type().shape();
  const Ints rows = rows_at(shape, call.operand(0), std::ssize(shape));
  return overwritten(graft::detail::broadcast_to(call.operand(3).reshaped({}), shape), rows,
                     graft::detail::broadcast_to(call.operand(2), {std::ssize(rows)}));
}

enum class Combine : std::uint8_t { add, subtract, multiply, larger, smaller };

template <std::copyable T>
T combined(Combine how, T held, T update) {
  switch (how) {
    case Combine::add: return held + update;
    case Combine::subtract: return held - update;
    case Combine::multiply: return held * update;
    case Combine::larger: return held < update ? update : held;
    case Combine::smaller: break;
  }
  return update < held ? update : held;
}

/// As `overwritten`, but each update is combined with what its row holds. One for a negative row is left out.
inline Tensor accumulated(const Call& call, Combine how, const Tensor& table, const Ints& rows,
                          const Tensor& updates) {
  const auto accumulate = [&]<Element T>(T, const auto& combine) {
    std::vector<T> totals = table.to_vector<T>();
    const std::vector<T> terms = updates.to_vector<T>();
    const std::size_t width = terms.size() / std::max<std::size_t>(rows.size(), 1);
    for (std::size_t k = 0; k < terms.size(); ++k) {
      if (const std::int64_t row = rows[k / width]; row >= 0) {
        T& total = totals[(static_cast<std::size_t>(row) * width) + (k % width)];
        total = combine(total, terms[k]);
      }
    }
    return Tensor::of(table.shape(), totals);
  };
  if (dtypes::floats.contains(table.dtype())) {
    return accumulate(0.0, [&](double x, double y) { return combined(how, x, y); }).cast(table.dtype());
  }
  const Tensor wide = accumulate(
      std::int64_t{}, [&](Wrapping x, Wrapping y) { return combined(how, x, y).report(call.runtime()); });
  return table.dtype() == DType::boolean ? wide.cast(DType::boolean) : wrap_to_result(call, wide);
}

template <Combine How>
Tensor run_combining_scatter(const Call& call) {
  const Tensor& table = call.operand(0);
  return accumulated(call, How, table, rows_at(table.shape(), call.operand(1), call.operand(1).dim(-1)),
                     call.operand(2));
}

inline Tensor run_scatter_nd(const Call& call) {
  const Type& type = call.result_type();
  return accumulated(call, Combine::add, Tensor::splat(type, 0),
                     rows_at(type.shape(), call.operand(0), call.operand(0).dim(-1)), call.operand(1));
}

template <Combine How>
Tensor run_segments(const Call& call) {
  const Type& type = call.result_type();
  const Tensor start = How == Combine::add || How == Combine::multiply
                           ? Tensor::splat(type, How == Combine::add ? 0 : 1)
                           : finite_end(type.dtype(), How == Combine::larger).repeated(type.shape());
  return accumulated(call, How, start, call.operand(1).ints(), call.operand(0));
}

inline Kernels scatter_kernels() {
  return {
      {TensorScatterUpdate, run_scatter_update},
      {TensorScatterAdd, run_combining_scatter<Combine::add>},
      {TensorScatterSub, run_combining_scatter<Combine::subtract>},
      {TensorScatterMax, run_combining_scatter<Combine::larger>},
      {TensorScatterMin, run_combining_scatter<Combine::smaller>},
      {ScatterNd, run_scatter_nd},
      {SparseToDense, run_sparse_to_dense},
      {SegmentSum, run_segments<Combine::add>},
      {UnsortedSegmentSum, run_segments<Combine::add>},
      {UnsortedSegmentProd, run_segments<Combine::multiply>},
      {UnsortedSegmentMax, run_segments<Combine::larger>},
      {UnsortedSegmentMin, run_segments<Combine::smaller>},
  };
}

}  // namespace graft::tf::detail
