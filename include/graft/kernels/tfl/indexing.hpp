// Kernels for the TFLite ops that sort, scatter or otherwise place elements.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "graft/kernels/common/copy.hpp"
#include "graft/kernels/tfl/borrowed.hpp"

namespace graft::tfl::detail {

inline Tensors run_topk(const Call& call) {
  const Tensors best = run_tf(call, tf::TopKV2, operands_of(call));
  return {best[0].with(call.result_type().quantization()), best[1]};
}

inline Tensor run_dilate(const Call& call) {
  using graft::detail::strides_of;
  const Tensor& input = call.operand(0);
  Tensor out = graft::detail::broadcast_to(call.operand(2).reshaped({}), call.result_type().shape());
  Ints strides = strides_of(out.shape());
  for (std::int64_t k = 0; k < input.rank(); ++k) {
    strides[static_cast<std::size_t>(k)] *= input.dim(k) > 1 ? call.operand(1).at<std::int64_t>(k) : 0;
  }
  graft::detail::copy_strided(input.shape(), input, {strides_of(input.shape())}, out, {strides});
  return out.with(call.result_type().quantization());
}

inline Tensors run_hashtable_lookup(const Call& call) {
  const Ints keys = call.operand(1).ints();
  require(std::ranges::adjacent_find(keys, std::greater_equal<>{}) == keys.end(), "the keys do not rise");
  const std::span<const std::byte> table = call.operand(2).bytes();
  const std::size_t width = table.size() / std::max<std::size_t>(keys.size(), 1);
  Tensor rows = Tensor::uninitialized(call.result_type());
  std::ranges::fill(rows.mutable_bytes(), std::byte{});
  std::vector<std::uint8_t> hits;
  for (const std::int64_t wanted : call.operand(0).ints()) {
    const auto found = std::ranges::equal_range(keys, wanted);
    if (!found.empty()) {
      const auto row = static_cast<std::size_t>(found.begin() - keys.begin());
      std::ranges::copy(table.subspan(row * width, width),
                        rows.mutable_bytes().subspan(hits.size() * width).begin());
    }
    hits.push_back(found.empty() ? 0 : 1);
  }
  return {rows, Tensor::of({std::ssize(hits)}, hits)};
}

inline Kernels indexing_kernels() {
  return {
      {topk_v2, run_topk},
      {sparse_to_dense, same_as<tf::SparseToDense>},
      {dynamic_update_slice, same_as<tf::XlaDynamicUpdateSlice>},
      {reverse_sequence, same_as<tf::ReverseSequence>},
      {matrix_set_diag, same_as<tf::MatrixSetDiag>},
      {matrix_diag, same_as<tf::MatrixDiag>},
      {scatter_nd, same_as<tf::ScatterNd>},
      {dilate, run_dilate},
      {hashtable_lookup, run_hashtable_lookup},
      {unsorted_segment_sum, same_as<tf::UnsortedSegmentSum>},
      {unsorted_segment_prod, same_as<tf::UnsortedSegmentProd>},
      {unsorted_segment_max, same_as<tf::UnsortedSegmentMax>},
      {unsorted_segment_min, same_as<tf::UnsortedSegmentMin>},
      {segment_sum, same_as<tf::SegmentSum>},
      {bucketize, same_as<tf::Bucketize>},
  };
}

}  // namespace graft::tfl::detail
