#!/usr/bin/env python3
"""Writes models with unusual forms of operands and weights, with TFLite's or TensorFlow's results. Values follow --seed."""

import argparse
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np
import tensorflow as tf

import make_ops
from make_int8 import RELU, RELU6, SAME, VALID, Catalogue
from tflite_model import Model, Quant, Tensor, options, schema

TANH, SIGN_BIT = 4, 5
UNIT_STRIDES = {"strideH": 1, "strideW": 1}


def four_bits(m: Model, values: np.ndarray, quant: Quant) -> Tensor:
    pairs = np.pad(values.ravel().view(np.uint8) & 15, (0, values.size % 2)).reshape(-1, 2)
    tensor = m.constant(pairs[:, 0] | pairs[:, 1] << 4, quant)
    m.graph.tensors[-1].shape, m.graph.tensors[-1].type = list(values.shape), schema.TensorType.INT4
    return tensor


def index_list(values: Sequence[int], kind: str) -> tuple[int, object]:
    table = getattr(schema, f"{kind}VectorT")()
    table.values = list(values)
    return getattr(schema.SparseIndexVector, f"{kind}Vector"), table


def sparse(m: Model, values: np.ndarray, formats: str, order: Sequence[int], blocks: dict[int, int],
           quant: Quant | None = None, kind: str = "Int32") -> Tensor:  # fmt: skip
    """`formats` has `d` for each dense level and `s` for each sparse one. `blocks` gives their size by axis."""
    halves = [(size // blocks.get(axis, 1), blocks.get(axis, 1)) for axis, size in enumerate(values.shape)]
    axes = [2 * axis for axis in range(values.ndim)] + [2 * axis + 1 for axis in blocks]
    nested = values.reshape([size for pair in halves for size in pair])
    nested = nested.transpose(axes + [axis for axis in range(nested.ndim) if axis not in axes])
    parts = [nested.reshape(nested.shape[: len(axes)]).transpose(order)]
    layout = schema.SparsityParametersT()
    layout.traversalOrder, layout.blockMap, layout.dimMetadata = list(order), list(blocks), []
    for letter, size in zip(formats, parts[0].shape):
        kept = [[k for k in range(size) if letter == "d" or part[k].any()] for part in parts]
        parts = [part[k] for part, indices in zip(parts, kept) for k in indices]
        level = schema.DimensionMetadataT()
        level.format, level.denseSize = int(letter == "s"), size
        if letter == "s":
            level.arraySegmentsType, level.arraySegments = index_list([0, *itertools.accumulate(map(len, kept))], kind)
            level.arrayIndicesType, level.arrayIndices = index_list(list(itertools.chain(*kept)), kind)
        layout.dimMetadata.append(level)
    tensor = m.constant(np.array(parts, values.dtype), quant)
    m.graph.tensors[-1].shape, m.graph.tensors[-1].sparsity = list(values.shape), layout
    return tensor


def pruned(c: Catalogue, values: np.ndarray) -> np.ndarray:
    """Most runs of four are zero, and so is one whole row."""
    kept = np.repeat(c.rng.random(values.size // 4) < 0.4, 4).reshape(values.shape)
    kept[0], kept[1] = True, False
    return values * kept


def sparse_weights(c: Catalogue) -> None:
    with c.case("sparse") as m:
        for formats, order, blocks, kind in (
            ("ds", (0, 1), {}, "Uint8"),
            ("ss", (1, 0), {}, "Uint16"),
            ("sd", (0, 1), {}, "Int32"),
            ("dd", (1, 0), {}, "Int32"),
            ("dsd", (0, 1, 2), {1: 4}, "Uint8"),
            ("dsd", (1, 0, 2), {0: 3}, "Uint16"),
            ("dsdd", (0, 1, 2, 3), {0: 2, 1: 4}, "Int32"),
            ("ssdd", (1, 0, 3, 2), {0: 3, 1: 2}, "Uint8"),
        ):
            m.op("DENSIFY", [sparse(m, pruned(c, c.real(6, 8)), formats, order, blocks, kind=kind)], None)
        x = m.input(c.real(1, 3, 3, 8))
        weights = sparse(m, pruned(c, c.real(4, 2, 2, 8)), "dsdsd", (2, 0, 1, 3, 4), {3: 4})
        m.op("CONV_2D", [x, *m.op("DENSIFY", [weights], None), m.constant(c.real(4))], None, options("Conv2D", **UNIT_STRIDES))
        weights = sparse(m, pruned(c, c.real(4, 8)), "ds", (0, 1), {})
        m.op("FULLY_CONNECTED", [x, weights, None], None, options("FullyConnected"))


def quantised_weights(c: Catalogue) -> None:
    with c.case("int8_weights") as m:
        source, result = c.quant(0.05), c.quant(0.2)
        x = m.input(c.bytes(1, 4, 5, 3), source)

        def layer(builtin: str, shape: tuple[int, ...], axis: int, scales: np.ndarray, table: object, bits: int) -> None:
            values = c.bytes(*shape, low=1 - 2 ** (bits - 1), high=2 ** (bits - 1) - 1)
            quant = Quant(scales * 2.0 ** (8 - bits), 0, axis)
            weights = four_bits(m, values, quant) if bits == 4 else m.constant(values, quant)
            bias = m.constant(np.int32(c.rng.integers(-300, 300, shape[axis])), Quant(quant.scale * source.scale))
            m.op(builtin, [x, weights, bias], result, table)

        each = c.rng.uniform(0.002, 0.004, 3)
        for bits, scales in ((4, each), (4, each[0]), (8, each * [1, 0, 1]), (4, each * [0, 1, 0]), (8, each[0] * 0)):
            layer("CONV_2D", (3, 3, 3, 3), 0, scales, options("Conv2D", **UNIT_STRIDES), bits)
            layer("DEPTHWISE_CONV_2D", (1, 3, 3, 3), 3, scales, options("DepthwiseConv2D", **UNIT_STRIDES), bits)
            layer("FULLY_CONNECTED", (3, 15), 0, scales, options("FullyConnected"), bits)
        quant = Quant(0.003)
        dense = m.op("DENSIFY", [sparse(m, pruned(c, c.bytes(4, 12, low=-127)), "dsd", (0, 1, 2), {1: 4}, quant)], quant)
        m.op("FULLY_CONNECTED", [x, *dense, None], result, options("FullyConnected"))
        m.op("CAST", [x], None)
        dead = m.input(c.bytes(1, 4, 5, 3), Quant(0.0, 7))
        m.op("DEQUANTIZE", [dead], None)
        for source_of_rows, target in ((dead, result), (x, Quant(0.0, -9)), (dead, Quant(0.0, 4))):
            weights = m.constant(c.bytes(2, 15, low=-127), quant)
            m.op("FULLY_CONNECTED", [source_of_rows, weights, None], target, options("FullyConnected"))
        weights, bias = m.constant(c.bytes(3, 1, 1, 3, low=-127), Quant(each)), m.ints([5, -70, 0])
        m.op("CONV_2D", [x, weights, bias], Quant(0.0, 11), options("Conv2D", **UNIT_STRIDES))
        m.op("MUL", [x, x], Quant(0.0, -3), options("Mul"))
        for size, padding in (((9, 7), VALID), ((12, 5), SAME)):
            operands = [m.ints([1, *size, 2]), m.constant(c.bytes(2, 3, 3, 3, low=-127), Quant(each[:2])), x]
            m.op("TRANSPOSE_CONV", operands, result, options("TransposeConv", padding=padding, strideH=2, strideW=2))


def dynamic_range(c: Catalogue) -> None:
    """The activations lie on the grid that TFLite rounds them to, so its own kernels give the floats' results."""

    def on_grid(low: int, *shape: int) -> np.ndarray:
        levels = c.bytes(*shape, low=low)
        levels[..., 0], levels[..., 1] = low, 127
        return np.float32(levels) / 64

    with c.case("dynamic_range") as m:
        m.has_floats_only = True
        even, uneven = m.input(on_grid(-127, 1, 3, 4, 4)), m.input(on_grid(-128, 1, 3, 4, 4))
        one, each, bias = Quant(0.004), c.rng.uniform(0.002, 0.006, 4), m.constant(c.real(4))

        def weights(quant: Quant, *shape: int) -> Tensor:
            return m.constant(c.bytes(*shape, low=-127), quant)

        def narrow(quant: Quant, *shape: int) -> Tensor:
            return four_bits(m, c.bytes(*shape, low=-7, high=7), quant)

        def unsigned(*shape: int) -> Tensor:
            return m.constant(c.bytes(*shape, low=-127).view(np.uint8), one)

        table = options("Conv2D", fusedActivationFunction=RELU, **UNIT_STRIDES)
        m.op("CONV_2D", [uneven, weights(Quant(each), 4, 2, 2, 4), bias], None, table)
        m.op("CONV_2D", [uneven, narrow(Quant(each), 4, 2, 2, 4), bias], None, table)
        table = options("DepthwiseConv2D", depthMultiplier=1, **UNIT_STRIDES)
        m.op("DEPTHWISE_CONV_2D", [uneven, weights(Quant(each, 0, 3), 1, 2, 2, 4), bias], None, table)
        table = options("TransposeConv", strideH=2, strideW=2)
        m.op("TRANSPOSE_CONV", [m.ints([1, 6, 8, 4]), weights(Quant(each), 4, 2, 2, 4), uneven, bias], None, table)
        for matrix in (weights(one, 4, 4), weights(Quant(each), 4, 4), narrow(one, 4, 4), unsigned(4, 4)):
            m.op("FULLY_CONNECTED", [even, matrix, None], None, options("FullyConnected"))
        shared = weights(one, 4, 4)
        for activation in (RELU6, TANH, SIGN_BIT):
            m.op("FULLY_CONNECTED", [even, shared, bias], None, options("FullyConnected", fusedActivationFunction=activation))
        m.op("BATCH_MATMUL", [even, weights(one, 4, 3)], None, options("BatchMatMul"))
        rows = m.input(np.int32([3, 0, 1, 3]))
        for matrix in (weights(one, 4, 3), weights(Quant(each), 4, 3), narrow(Quant(each), 4, 3), unsigned(4, 3)):
            m.op("EMBEDDING_LOOKUP", [rows, matrix], None)
        m.op("DEQUANTIZE", [narrow(one, 3, 5)], None)


def operands(c: Catalogue) -> None:
    with c.case("operands") as m:
        x, one, scalar = m.input(c.real(2, 4, 3)), m.input(c.real(1, 1)), m.input(c.real())
        flags = m.input(c.real(3, 5) > 1)
        for builtin in ("ARG_MAX", "ARG_MIN"):
            table = options(builtin.title().replace("_", ""), outputType=schema.TensorType.INT32)
            m.op(builtin, [x, m.constant(np.int64([[-2]]))], None, table, "int32")
            m.op(builtin, [flags, m.ints([1])], None, table, "int32")
        m.op("SPLIT", [m.ints([1]), x], None, options("Split", numSplits=2), results=2)
        m.op("SPLIT_V", [x, m.constant(np.int64([1, -1])), m.ints([-1])], None, options("SplitV", numSplits=2), results=2)
        m.op("EXPAND_DIMS", [x, m.constant(np.int64([[-1]]))], None)
        m.op("ONE_HOT", [m.input(np.int32([2, 0])), m.ints([3]), one, m.constant(c.real(1))], None, options("OneHot", axis=-1))
        m.op("TILE", [x, m.constant(np.int64([[1, 2, 1]]))], None)
        m.op("TRANSPOSE", [x, m.ints([-1, 0, -2])], None)
        m.op("SQUEEZE", [one], None, options("Squeeze", squeezeDims=[0, -2]))
        amounts = m.constant(np.int64([[0, 1], [1, 0], [0, 2]]))
        for builtin, rest in itertools.product(("PAD", "PADV2"), ([], [one])):
            m.op(builtin, [x, amounts, *rest], None)
        m.op("MIRROR_PAD", [x, amounts], None, options("MirrorPad"))
        m.op("GATHER", [x, m.input(np.int16([1, 1, 0]))], None, options("Gather", axis=-1))
        m.op("GATHER_ND", [x, m.input(np.int16([[1, 3], [0, 2]]))], None)
        for builtin in ("SUM", "MEAN", "REDUCE_MAX", "REDUCE_PROD"):
            m.op(builtin, [scalar, m.ints([0])], None, options("Reducer", keepDims=True))
            m.op(builtin, [x, m.ints([[0, -1], [2, 0]])], None, options("Reducer"))
        m.op("CONCATENATION", [m.constant(c.real()), m.constant(c.real())], None, options("Concatenation"))
        m.op("FULLY_CONNECTED", [x, m.constant(c.real(5, 3)), m.input(c.real(1, 5))], None, options("FullyConnected"))
        m.op("FULLY_CONNECTED", [x, m.constant(c.real(1, 3)), scalar], None, options("FullyConnected"))
        for source, row in ((x, 5), (scalar, 1)):
            m.op("FULLY_CONNECTED", [source, m.constant(c.real(2, row)), None], None, options("FullyConnected"))
        m.op("SLICE", [one, m.ints([0, 0, 5]), m.ints([1, -1, 5])], None)
        m.op("RANGE", [m.constant(np.array(bound, np.float32)) for bound in (1e4, 10030, 0.3)], None)
        m.op("SUB", [m.outputs[-1], m.constant(np.float32([1e4]))], None, options("Sub"))
        m.op("SOFTMAX", [m.input(c.real(2, 5) + 50000)], None, options("Softmax", beta=0.7))
        image = m.input(c.real(1, 4, 5, 2))
        for size in ((7, 3), (4, 5), (1, 11)):
            table = options("ResizeNearestNeighbor", alignCorners=True, halfPixelCenters=True)
            m.op("RESIZE_NEAREST_NEIGHBOR", [image, m.ints(size)], None, table)
        for activation in (TANH, SIGN_BIT):
            for builtin in ("ADD", "SUB", "MUL", "DIV"):
                m.op(builtin, [x, one], None, options(builtin.title(), fusedActivationFunction=activation))
            window = {"fusedActivationFunction": activation, **UNIT_STRIDES}
            m.op("CONV_2D", [image, m.constant(c.real(3, 2, 2, 2)), m.constant(c.real(1, 3))], None, options("Conv2D", **window))
            m.op("MAX_POOL_2D", [image], None, options("Pool2D", filterHeight=2, filterWidth=2, **window))


def plain_integers(c: Catalogue) -> None:
    with c.case("integers") as m:
        x, y = (m.input(np.int16([-32768, 32767, *c.rng.integers(-32768, 32768, 10)]).reshape(3, 4)) for _ in range(2))
        for builtin in ("ADD", "MUL"):
            m.op(builtin, [x, y], None, options(builtin.title()), "int16")
            m.op(builtin, [x, m.constant(np.int16([-20000, 3, 255, 30000]))], None, options(builtin.title()), "int16")
        m.op("ABS", [x], None, None, "int16")
        m.op("SUM", [x, m.ints(0)], None, options("Reducer"), "int16")
        for builtin in ("EQUAL", "LESS", "GREATER_EQUAL"):
            m.op(builtin, [x, y], None, None, "bool")
        flags = m.input(c.real(8, 2) > 0)
        for builtin in ("SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"):
            m.op(builtin, [flags, m.ints(1)], None, options("Reducer"), "bool")
        image = m.input(c.bytes(1, 3, 4, 2))
        m.op("RESIZE_BILINEAR", [image, m.ints([6, 8])], None, options("ResizeBilinear"), "int8")
        for builtin in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
            m.op(builtin, [image], None, options("Pool2D", filterHeight=2, filterWidth=3, **UNIT_STRIDES), "int8")


def slices(c: Catalogue) -> None:
    with c.case("slices") as m:
        x = m.input(c.real(6, 9))
        for begin, lengths, strides, masks in (
            ((1, 4), (3, 5), (1, 1), {}),
            ((-4, -8), (3, 5), (2, 3), {}),
            ((4, -2), (-3, -6), (-1, -2), {}),
            ((3, 3), (2, -4), (1, -3), {"beginMask": 3}),
            ((-2, 5), (1, 4), (1, 1), {"shrinkAxisMask": 1, "endMask": 2}),
        ):
            for start in (m.ints(begin), m.input(np.int32(begin))):
                table = options("StridedSlice", offset=True, **masks)
                m.op("STRIDED_SLICE", [x, start, m.ints(lengths), m.ints(strides)], None, table)
        table = options("StridedSlice", beginMask=1, shrinkAxisMask=1)
        m.op("STRIDED_SLICE", [x, m.ints([3, 1]), m.ints([4, 7]), m.ints([1, 2])], None, table)


def transposed_convolutions(c: Catalogue) -> None:
    with c.case("transposed") as m:
        image, bias = m.input(c.real(2, 3, 4, 2)), m.constant(c.real(2))
        for padding, size, taps, strides in (
            (VALID, (6, 8), (3, 3), (2, 2)),
            (VALID, (11, 1), (2, 8), (3, 4)),
            (SAME, (4, 11), (5, 4), (2, 2)),
            (SAME, (6, 2), (3, 5), (1, 1)),
        ):
            table = options(
                "TransposeConv", padding=padding, strideH=strides[0], strideW=strides[1], fusedActivationFunction=RELU
            )
            m.op("TRANSPOSE_CONV", [m.ints([2, *size, 2]), m.constant(c.real(2, *taps, 2)), image, bias], None, table)
        volume, weights = m.input(c.real(1, 2, 3, 2, 3)), m.constant(c.real(2, 3, 1, 2, 3))
        for size, rest, fields in (
            ((4, 5, 6), [], {"padding": SAME, "strideD": 2, "strideH": 2, "strideW": 3}),
            ((5, 7, 3), [bias], {"padding": VALID, "strideD": 2, "strideH": 1, "strideW": 2, "dilationHFactor": 2}),
            ((2, 3, 2), [bias], {"strideD": 1, "dilationDFactor": 3, "fusedActivationFunction": RELU6, **UNIT_STRIDES}),
        ):
            m.op("CONV_3D_TRANSPOSE", [m.ints([1, *size, 2]), weights, volume, *rest], None, options("Conv3D", **fields))


def tensorflow(c: make_ops.Catalogue) -> None:
    def gradients(x: tf.Tensor, w: tf.Tensor) -> list[tf.Tensor]:
        return [
            tf.nn.conv3d_transpose(x, w, (2, 4, 5, 6, 2), (2, 2, 3), "SAME"),
            tf.nn.conv3d_transpose(x, w, (2, 5, 5, 3, 2), (2, 1, 2), "VALID"),
        ]

    def scalars(x: tf.Tensor, whole: tf.Tensor) -> list[tf.Tensor]:
        wide = tf.cast(whole, tf.int64)
        clips = [tf.clip_by_value(wide, tf.int64.min, 3), tf.minimum(wide, np.int64([2**40, 0, 2**31]))]
        return [tf.raw_ops.Inv(x=x), *(tf.cast(clip, tf.int32) for clip in clips)]

    c.add("Conv3DBackpropInputV2", gradients, c.real(2, 2, 3, 2, 3), c.real(2, 3, 1, 2, 3))
    c.add("Scalars", scalars, c.positive(5), np.int32([[-(2**31), 7, 2**31 - 1], [2**31 - 1, -7, 0]]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for family in (sparse_weights, quantised_weights, dynamic_range):
        family(Catalogue(args.out / "weights", args.seed))
    for family in (operands, plain_integers, slices, transposed_convolutions):
        family(Catalogue(args.out / "forms", args.seed))
    tensorflow(make_ops.Catalogue(args.out / "forms", args.seed))
