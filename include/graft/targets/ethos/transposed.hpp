// A transposed convolution as plain ones, since Vela fuses no rescale into TOSA's.
//
// With strides of `sh` and `sw`, each input pixel gives a block of that many. One convolution computes one
// row of every block, with its `sw` pixels as channels. Side by side, their results are in the order of the
// image.
#pragma once

#include <algorithm>

#include "graft/rules/tfl/int8/windows.hpp"
#include "graft/targets/ethos/forms.hpp"

namespace graft::rules::detail::ethos {

using int8::Int;
using int8::s;

/// One axis. The result lies in `count` blocks from `first` on, and starts so many pixels into them.
struct BlockAxis {
  Int in;
  Int kernel;
  Int stride;
  Int first;
  Int skipped;
  Int count;

  BlockAxis(Op op, std::size_t along) {
    require(op.is(tfl::transpose_conv), op.name(), " is no transposed convolution");
    const Sweep sweep = int8::sweeps_of(op)[along - 1];
    in = op.operand(2).shape()[along];
    kernel = op.operand(1).shape()[along];
    stride = sweep.stride;
    first = sweep.before / stride;
    skipped = sweep.before % stride;
    count = (skipped + op.result().shape()[along] + stride - 1) / stride;
    if (first + count < in || stride > 8) {
      decline("its blocks are too large, or the result does not need all of the input");
    }
  }

  /// How many input pixels reach that place in a block.
  [[nodiscard]] Int taps(Int place) const {
    return std::max((kernel - place + stride - 1) / stride, first + 1);
  }
  [[nodiscard]] Ints padding(Int place) const { return {taps(place) - 1 - first, first + count - in}; }
};

// The image that the blocks make, and where the result starts in it.
GRAFT_RECORD(Blocks, (Ints, stride), (Ints, whole), (Ints, start));

inline constexpr auto blocks_of = extractor<"blocks_of">([](Op op) {
  const BlockAxis down(op, 1);
  const BlockAxis across(op, 2);
  return Blocks{.stride = {down.stride, across.stride},
                .whole = {op.result().dim(0), down.count * down.stride, across.count * across.stride,
                          op.result().dim(3)},
                .start = {0, down.skipped, across.skipped, 0}};
});

inline constexpr auto block_padding = function<"block_padding">([](Op op, Int row) {
  Ints padding = BlockAxis(op, 1).padding(row);
  std::ranges::copy(BlockAxis(op, 2).padding(0), std::back_inserter(padding));
  return padding;
});

/// The weights for one row of the blocks, from the stored ones, whose zero point fills the gaps.
inline constexpr auto block_weights =
    function<"block_weights">([](Op op, Value given, Int zero_point, Int row) {
      const BlockAxis down(op, 1);
      const BlockAxis across(op, 2);
      require(given.constant() != nullptr && given.shape() == op.operand(1).shape() && 0 <= row &&
                  row < down.stride,
              "there are no such weights");
      const Int outputs = given.dim(0);
      const Int depth = given.dim(3);
      const Shape shape{across.stride * outputs, down.taps(row), across.taps(0), depth};
      const Tensor dense = given.constant()->dense();
      Tensor weights = new_table(op.result(), Type(DType::i8, shape));
      auto out = weights.mutable_data<std::int8_t>().begin();
      for (Int tap = 0; tap < shape[0] * shape[1] * shape[2]; ++tap) {
        const Int channel = tap / (shape[1] * shape[2]);
        const Int height = ((shape[1] - 1 - (tap / shape[2] % shape[1])) * down.stride) + row;
        const Int width = ((shape[2] - 1 - (tap % shape[2])) * across.stride) + (channel / outputs);
        const Int source = ((((channel % outputs) * down.kernel) + height) * across.kernel) + width;
        out = height < down.kernel && width < across.kernel
                  ? std::copy_n(dense.data<std::int8_t>().begin() + (source * depth), depth, out)
                  : std::fill_n(out, depth, static_cast<std::int8_t>(zero_point));
      }
      return weights;
    });

// clang-format off
inline constexpr auto in_blocks = record<"in_blocks", Blocks>;

/// The factors of `n` pixels that lie side by side in the channels.
inline constexpr auto side_by_side = phrase<"side_by_side">(factors, n)(
    if_else(length_of(factors) == 2, factors,
            fold(rest.from(ints()), i.in(range_of(0, n)), ints(rest, factors))));

/// The sums for row `i` of every block. `q` is the zero point of the weights.
inline constexpr auto block_row = phrase<"block_row">(x, w, q, bias, i)(
    tosa::conv2d(stored(x), block_weights(result, stored(w), q, i), bias, int8::zero_of(x),
                 single(q, DType::i8), attr<"pad"> = block_padding(result, i), has_unit_strides));

inline constexpr auto transposed_forms = rule_table(
    rule<"transposed-as-blocks">(
        tfl::transpose_conv(_, constant(w), x.when(is_quantized(x)), bias).as(blocks_of(in_blocks))
            .as(int8::scaling_of(s))
        >> let(n = item_of(in_blocks.stride, 1),
               factors = side_by_side(s.factors, n),
               base = int8::offsets(tosa::tile(stored(bias), ints(n))),
               xs = each(i.in(range_of(0, item_of(in_blocks.stride, 0))),
                         let(total = block_row(x, w, s.weight_zero, base, i),
                             int8::finished(total, bias, factors, s.largest, s.activation))),
               like_result(tosa::slice(tosa::reshape(tosa::concat(xs, attr<"axis"> = 2), in_blocks.whole),
                                       in_blocks.start, shape_of(result)))))
        .when(is_constant(bias) && size_of(result) > 0)
        .priority(1));
// clang-format on

}  // namespace graft::rules::detail::ethos
