#!/usr/bin/env python3
"""Writes small TFLite models with the results of TFLite's reference kernels. Scales and values follow --seed."""

import argparse
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3")

import numpy as np

from tflite_model import Model, Quant, Tensor, options

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6 = ACTIVATIONS = range(4)
ALL_BYTES = np.arange(-128, 128).astype(np.int8)
PROBABILITY = Quant(1 / 256, -128)


class Catalogue:
    """Collects the cases of one group and draws their values."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.seed = seed

    @contextmanager
    def case(self, name: str) -> Iterator[Model]:
        self.rng = np.random.default_rng([self.seed, *name.encode()])
        yield (model := Model())
        model.record(self.folder / name)

    def bytes(self, *shape: int, low: int = -128, high: int = 127) -> np.ndarray:
        return self.rng.integers(low, high + 1, shape).astype(np.int8)

    def real(self, *shape: int) -> np.ndarray:
        return self.rng.uniform(-3, 3, shape).astype(np.float32)

    def quant(self, scale: float, zero_point: int | None = None) -> Quant:
        """A scale within a factor of two of `scale`."""
        drawn = int(self.rng.integers(-60, 61))
        return Quant(scale * 2 ** self.rng.uniform(-1, 1), drawn if zero_point is None else zero_point)

    def sources(self) -> list[Quant]:
        return [
            self.quant(0.05),
            self.quant(0.03, -128),
            self.quant(0.03, 127),
            self.quant(0.002),
            self.quant(0.7),
            Quant(1 / 16),
        ]

    def conversions(self) -> list[tuple[Quant, Quant]]:
        """Pairs whose ratio is about 1, exactly 1, a power of two (which makes ties), large and tiny."""
        q, same = self.quant, self.quant(0.06)
        near = [(source, q(float(source.scale))) for source in self.sources()]
        exact = [(same, same), (same, Quant(same.scale, 5)), (Quant(1 / 16, 3), Quant(1 / 8)), (Quant(1 / 16), Quant(1 / 4, -7))]
        return [
            *near,
            *exact,
            (q(0.05), q(0.02, -128)),
            (q(0.05), q(0.05, 127)),
            (q(0.12), q(0.004)),
            (q(0.003), q(0.1)),
            (q(1e-6), q(0.5)),
        ]


def unary(c: Catalogue) -> None:
    for builtin, result in (("LOGISTIC", PROBABILITY), ("TANH", Quant(1 / 128))):
        with c.case(builtin) as m:
            for source in c.sources() + c.sources():
                m.op(builtin, [m.input(ALL_BYTES, source)], result)
    for builtin in ("HARD_SWISH", "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "QUANTIZE"):
        with c.case(builtin) as m:
            for source, result in c.conversions():
                m.op(builtin, [m.input(ALL_BYTES, source)], result)
    with c.case("LEAKY_RELU") as m:
        for k, (source, result) in enumerate(c.conversions()):
            m.op(
                "LEAKY_RELU",
                [m.input(ALL_BYTES, source)],
                result,
                options("LeakyRelu", alpha=[0.2, 0.01, 0.5, 1.7, -0.3, 0][k % 6]),
            )
    with c.case("GELU") as m:
        for source, result in c.conversions():
            for approximate in (False, True):
                m.op("GELU", [m.input(ALL_BYTES, source)], result, options("Gelu", approximate=approximate))
    with c.case("PRELU") as m:
        for k, (source, result) in enumerate(c.conversions()):
            alpha = m.constant(c.bytes(*[(4,), (1, 8, 4), (1, 8, 8, 4)][k % 3]), c.quant(0.005))
            m.op("PRELU", [m.input(ALL_BYTES.reshape(1, 8, 8, 4), source), alpha], result)


def boundaries(c: Catalogue) -> None:
    with c.case("DEQUANTIZE") as m:
        for source in c.sources():
            m.op("DEQUANTIZE", [m.input(ALL_BYTES, source)], None)
    with c.case("QUANTIZE_float") as m:
        for result in [*c.sources(), Quant(0.5, -1), Quant(1 / 255, -128)]:
            steps = np.concatenate([c.rng.uniform(-300, 300, 200), [0, -0.0, 1e-9, 1e6, -1e6]])
            m.op("QUANTIZE", [m.input((steps * result.scale).astype(np.float32))], result)
    with c.case("QUANTIZE_ties") as m:
        for result in [*c.sources(), Quant(0.5, -1), Quant(1 / 255, -128)]:
            ties = ((np.arange(-256, 256) + 0.5) * np.float32(result.scale)).astype(np.float32)
            around = [np.nextafter(ties, np.float32(towards)) for towards in (-np.inf, np.inf)]
            m.op("QUANTIZE", [m.input(np.stack([ties, *around]))], result)
    with c.case("QUANTIZE_uint8") as m:
        for source, result in c.conversions():
            unsigned = m.input(ALL_BYTES.view(np.uint8), Quant(source.scale, source.zero_point + 128))
            m.op("QUANTIZE", [unsigned], result)
            m.op("QUANTIZE", [m.input(ALL_BYTES, source)], Quant(result.scale, result.zero_point + 128), dtype="uint8")
    with c.case("QUANTIZE_float_uint8") as m:
        for q in (c.quant(0.02, 128), c.quant(0.02, 0), c.quant(0.02, 255)):
            m.op("QUANTIZE", [m.input(c.real(256))], q, dtype="uint8")
            m.op("DEQUANTIZE", [m.input(ALL_BYTES.view(np.uint8), q)], None)


BROADCASTS = [
    ((2, 5, 4, 3), (3,)),
    ((2, 1, 6, 1), (1, 5, 1, 4)),
    ((), (7, 9)),
    ((6, 1), (2, 6, 7)),
    ((2, 3, 1, 2, 3), (3, 4, 1, 3)),
]


def binary(c: Catalogue) -> None:
    for builtin in ("ADD", "SUB", "MUL"):
        name, gain = builtin.title(), 2.5 if builtin == "MUL" else 1.5
        with c.case(builtin) as m:
            for k, (a, b) in enumerate(c.conversions()):
                size = float(a.scale * b.scale * 40 if builtin == "MUL" else max(a.scale, b.scale))
                operands = [m.input(c.bytes(16, 32), q) for q in (a, b)]
                m.op(builtin, operands, c.quant(size * gain), options(name, fusedActivationFunction=k % 4 if k < 6 else NONE))
        with c.case(f"{builtin}_extremes") as m:
            small = [m.input(c.bytes(512, low=-12, high=12), Quant(scale, k)) for k, scale in enumerate((1 / 4, 1 / 8))]
            for result in (Quant(1 / 2), Quant(1 / 4, -3), Quant(1 / 16, 1), c.quant(0.01), c.quant(1e-4), c.quant(1e4)):
                m.op(builtin, [*small], result, options(name))
            for za, zb, zr in ((-128, -128, -128), (127, -128, 127), (127, 127, 0)):
                operands = [m.input(values, c.quant(0.02, z)) for values, z in ((ALL_BYTES, za), (c.bytes(256), zb))]
                m.op(builtin, operands, c.quant(0.06, zr), options(name))
        with c.case(f"{builtin}_broadcast") as m:
            for k, (left, right) in enumerate(BROADCASTS):
                operands = [
                    m.input(c.bytes(*left), c.quant(0.03)),
                    (m.input if k % 2 else m.constant)(c.bytes(*right), c.quant(0.03)),
                ]
                m.op(builtin, operands, c.quant(0.06), options(name, fusedActivationFunction=k % 4))
    with c.case("MAXIMUM_MINIMUM") as m:
        for left, right in BROADCASTS:
            q = c.quant(0.05)
            operands = [m.input(c.bytes(*shape), q) for shape in (left, right)]
            m.op("MAXIMUM", operands, q)
            m.op("MINIMUM", operands, q)


def weighted(c: Catalogue, m: Model, shape: Sequence[int], kernel: Sequence[int], axis: int, k: int,
             per_channel: bool, bias: bool = True) -> tuple[list[Tensor | None], Quant]:  # fmt: skip
    """Input, filter and bias, and a quantisation that spreads their result over int8. `k` picks the regime."""
    channels = kernel[axis]
    tiny_values = k % 5 == 4  # Their sums are small, so the multiplier is about 1 or above.
    source = c.quant(0.03, [None, -128, 127, None, 1][k % 5])
    scales = (0.002 * 2 ** c.rng.uniform(-1.5, 1.5, channels if per_channel else 1)).astype(np.float32)
    if k % 5 == 3:  # Powers of two make ties.
        source, scales = Quant(1 / 32, source.zero_point), 2 ** np.round(np.log2(scales))
    x, w = (3, 2) if tiny_values else (127, 127 if k % 5 != 3 else 3)
    spread = x * w * math.sqrt(math.prod(kernel) / channels) / 2
    operands: list[Tensor | None] = [
        m.input(c.bytes(*shape, low=-x - 1, high=x), source),
        m.constant(c.bytes(*kernel, low=-w, high=w), Quant(scales, 0, axis if per_channel else 0)),
    ]
    offsets = c.rng.integers(-spread, spread + 1, channels).astype(np.int32)
    operands.append(m.constant(offsets, Quant(np.float32(source.scale) * scales)) if bias else None)
    result = c.quant(float(source.scale) * 0.002 * spread / 40)
    return operands, Quant(2 ** round(math.log2(result.scale)), result.zero_point) if k % 5 == 3 else result


# Input height and width, window, strides, dilations, padding.
WINDOWS = [
    ((6, 7), (3, 3), (1, 1), (1, 1), SAME),
    ((8, 8), (3, 3), (2, 2), (1, 1), SAME),
    ((7, 9), (2, 4), (1, 3), (1, 1), SAME),
    ((9, 8), (3, 2), (2, 1), (1, 1), VALID),
    ((5, 6), (1, 1), (1, 1), (1, 1), VALID),
    ((9, 9), (3, 2), (1, 1), (2, 3), SAME),
    ((11, 10), (2, 3), (2, 2), (3, 2), VALID),
    ((8, 7), (1, 1), (3, 2), (1, 1), SAME),
    ((3, 2), (5, 4), (1, 1), (1, 1), SAME),
    ((10, 10), (3, 3), (4, 2), (1, 1), VALID),
]


def window_options(name: str, k: int, **fields: object) -> object:
    _, _, strides, dilations, padding = WINDOWS[k]
    if name in ("Conv2D", "DepthwiseConv2D"):
        fields.update(dilationHFactor=dilations[0], dilationWFactor=dilations[1])
    activation = NONE if k < 4 else k % 4
    return options(name, padding=padding, strideH=strides[0], strideW=strides[1], fusedActivationFunction=activation, **fields)


def transposed_shape(k: int, channels: int) -> tuple[list[int], list[int]]:
    """The shapes of the operand and of the result of a transposed convolution."""
    size, window, strides, _, padding = WINDOWS[k]
    small = [-(-(n if padding == SAME else n - w + 1) // s) for n, w, s in zip(size, window, strides)]
    return [2, *small, 3], [2, *size, channels]


def layers(c: Catalogue) -> None:
    for per_channel, suffix in ((True, "per_channel"), (False, "per_tensor")):
        with c.case(f"CONV_2D_{suffix}") as m:
            for k, (size, window, *_) in enumerate(WINDOWS):
                m.op("CONV_2D", *weighted(c, m, (2, *size, 3), (5, *window, 3), 0, k, per_channel), window_options("Conv2D", k))
        with c.case(f"DEPTHWISE_CONV_2D_{suffix}") as m:
            for k, (size, window, *_) in enumerate(WINDOWS):
                operands, result = weighted(c, m, (2, *size, 3), (1, *window, 3 * (k % 3 + 1)), 3, k, per_channel, bias=k != 2)
                table = window_options("DepthwiseConv2D", k, depthMultiplier=k % 3 + 1)
                m.op("DEPTHWISE_CONV_2D", [t for t in operands if t], result, table)
        with c.case(f"TRANSPOSE_CONV_{suffix}") as m:
            for k, (_, window, *_) in enumerate(WINDOWS):
                small, large = transposed_shape(k, 4)
                (x, w, bias), result = weighted(c, m, small, (4, *window, 3), 0, k, per_channel, bias=k % 3 != 2)
                m.op(
                    "TRANSPOSE_CONV", [m.ints(large), w, x, *([bias] if bias else [])], result, window_options("TransposeConv", k)
                )
        with c.case(f"FULLY_CONNECTED_{suffix}") as m:
            for k in range(10):
                shape, depth = [((9, 20), 20), ((2, 3, 300), 300), ((4, 2, 3, 4), 12)][k % 3]
                # With a scale for each channel, TFLite 2.18 leaves most of a result of rank 3 unwritten.
                keep = k == 3 or (k in (1, 7) and not per_channel)
                table = options("FullyConnected", fusedActivationFunction=NONE if k < 5 else k % 4, keepNumDims=keep)
                m.op("FULLY_CONNECTED", *weighted(c, m, shape, (17, depth), 0, k, per_channel, bias=k % 4 != 2), table)
    with c.case("CONV_2D_grouped") as m:
        for k, (size, window, *_) in enumerate(WINDOWS[:3]):
            m.op("CONV_2D", *weighted(c, m, (1, *size, 4), (6, *window, 2), 0, k, True), window_options("Conv2D", k))
    with c.case("CONV_2D_dead_channels") as m:  # Pruned channels have scales so small that nothing of the sum is left.
        scales, source = np.float32([1e-3, 1e-7, 1e-9, 1e-10, 1e-12, 1e-20]), c.quant(0.05)
        bias = m.constant(
            c.rng.integers(-(2**30), 2**30, 6).astype(np.int32) >> np.int32([18, 2, 0, 0, 0, 0]), Quant(scales * source.scale)
        )
        operands = [m.input(c.bytes(1, 6, 7, 3), source), m.constant(c.bytes(6, 3, 3, 3, low=-127), Quant(scales)), bias]
        m.op("CONV_2D", operands, c.quant(0.04), window_options("Conv2D", 0))


def reductions(c: Catalogue) -> None:
    for builtin in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        with c.case(builtin) as m:
            for k, (size, (height, width), *_) in enumerate(WINDOWS):
                q = c.quant(0.05, [None, -128, 127][k % 3] if k < 4 else None)
                m.op(
                    builtin,
                    [m.input(c.bytes(2, *size, 4), q)],
                    q,
                    window_options("Pool2D", k, filterHeight=height, filterWidth=width),
                )
            for height, width in ((2, 2), (2, 3), (25, 5), (14, 14)):  # Even counts make ties.
                q, table = (
                    c.quant(0.05),
                    options("Pool2D", padding=VALID, strideH=1, strideW=1, filterHeight=height, filterWidth=width),
                )
                m.op(builtin, [m.input(c.bytes(1, height + 3, width + 3, 8), q)], q, table)
    means = [((2, 7, 7, 16), [1, 2]), ((1, 4, 4, 64), [2, 1]), ((3, 5, 4, 6), [-1]), ((6, 40), [0]), ((2, 3, 4, 5), [0, 2]),
             ((4, 9, 2), [0, 1, 2]), ((1, 30, 20, 4), [1, 2]), ((8, 1, 9), [1])]  # fmt: skip
    for suffix in ("same", "rescaled"):
        with c.case(f"MEAN_{suffix}") as m:
            for k, (shape, axes) in enumerate(means):
                source = c.quant(0.05, {2: -128, 3: 127}.get(k))
                x = m.input(c.bytes(*shape), source)
                for keep in (True, False):
                    result = source if suffix == "same" else c.quant(0.02 if keep else 0.1, {2: -128, 3: 127}.get(k))
                    m.op("MEAN", [x, m.ints(axes)], result, options("Reducer", keepDims=keep))


def products(c: Catalogue) -> None:
    with c.case("BATCH_MATMUL") as m:
        for k, (left, right) in enumerate([((), ()), ((2, 3), (2, 3)), ((2, 1), (3,)), ((4,), ())] * 2):
            adj_x, adj_y = k >= 4, k % 2 == 1
            x = m.input(c.bytes(*left, *((9, 5) if adj_x else (5, 9))), c.quant(0.03, -128 if k == 1 else None))
            y = (m.constant if k == 3 else m.input)(c.bytes(*right, *((7, 9) if adj_y else (9, 7))), c.quant(0.03))
            m.op("BATCH_MATMUL", [x, y], c.quant(0.5), options("BatchMatMul", adjX=adj_x, adjY=adj_y))


def resizes(c: Catalogue) -> None:
    sizes = [((4, 5), (8, 10)), ((3, 7), (11, 9)), ((9, 8), (4, 3)), ((1, 1), (9, 6)), ((5, 1), (5, 4)), ((6, 4), (1, 16))]
    with c.case("RESIZE_BILINEAR") as m:
        for before, after in sizes:
            q = c.quant(0.05)
            x = m.input(c.bytes(2, *before, 3), q)
            for fields in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
                m.op("RESIZE_BILINEAR", [x, m.ints(after)], q, options("ResizeBilinear", **fields))


def softmax(c: Catalogue) -> None:
    def add(m: Model, values: np.ndarray, source: Quant, beta: float = 1.0) -> None:
        m.op("SOFTMAX", [m.input(values, source)], PROBABILITY, options("Softmax", beta=beta))

    with c.case("SOFTMAX") as m:
        for source, shape in zip(c.sources(), [(40, 10), (2, 3, 4, 12), (64, 2), (4, 8, 5), (30, 7), (256,)]):
            add(m, c.bytes(*shape), source)
        add(m, np.stack([ALL_BYTES, np.full(256, 127, np.int8)], 1), c.quant(0.03))
    with c.case("SOFTMAX_beta") as m:
        for beta in (0.1, 0.5, 2.0, 7.3):
            add(m, c.bytes(32, 9), c.quant(0.04), beta)
    with c.case("SOFTMAX_saturated") as m:
        for scale in (0.25, 1.0, 6.0, 100.0):
            add(
                m,
                np.concatenate([c.bytes(16, 6), c.bytes(16, 6, low=120), np.int8([[127] + [-128] * 5, [-128] * 6])]),
                c.quant(scale),
            )
        add(m, c.bytes(5, 1), c.quant(0.1))
    with c.case("SOFTMAX_long") as m:  # TFLite aborts once a row's exponentials add up to 512.
        for scale, length in ((0.1, 1001), (0.3, 3000), (0.001, 500)):
            add(m, c.bytes(2, length), c.quant(scale))


def near_ties(c: Catalogue) -> None:
    """Each multiplier is 7/10 but for the rounding of the scales to float, so a product ends in almost a half.

    Which way it then rounds shows whether each step from the scales to the multiplier was in float or in double.
    """
    values = np.arange(-25, 26, 10).astype(np.int8)

    def draws(m: Model) -> Iterator[tuple[Tensor, float, float]]:
        for _ in range(10):
            a, b = (float(np.float32(c.quant(scale).scale)) for scale in (0.02, 0.3))
            yield m.input(values.reshape(1, 6, 1, 1), Quant(a)), a / 0.7, b

    def ones(m: Model, scale: float | np.ndarray, *shape: int) -> Tensor:
        return m.constant(np.ones(shape, np.int8), Quant(scale))

    with c.case("near_ties_unary") as m:
        for x, scale, b in draws(m):
            m.op("RELU", [x], Quant(scale))
            m.op("QUANTIZE", [x], Quant(scale))
            m.op("MEAN", [x, m.ints([2])], Quant(scale), options("Reducer"))
            for result in (Quant(scale), Quant(scale * b)):
                m.op("LEAKY_RELU", [x], result, options("LeakyRelu", alpha=b))
                m.op("PRELU", [x, ones(m, b, 1)], result)
    with c.case("near_ties_products") as m:
        for x, scale, b in draws(m):
            result, both = Quant(scale * b), np.float32([b, b])
            m.op("MUL", [x, ones(m, b, 1)], result, options("Mul"))
            m.op("BATCH_MATMUL", [x, ones(m, b, 1, 1)], result, options("BatchMatMul"))
            for weights in (b, both):
                m.op("FULLY_CONNECTED", [x, ones(m, weights, 2, 1), None], result, options("FullyConnected"))
            bias = m.constant(np.int32([0]), Quant(scale * b * 0.7))
            m.op("CONV_2D", [x, ones(m, b, 1, 1, 1, 1), bias], result, window_options("Conv2D", 0))
            m.op("TRANSPOSE_CONV", [m.ints([1, 6, 1, 1]), ones(m, b, 1, 1, 1, 1), x], result, window_options("TransposeConv", 0))


def layout(c: Catalogue) -> None:
    with c.case("PAD") as m:
        for q, paddings in zip(c.sources(), ([[0, 0], [1, 2], [2, 0], [0, 0]], [[1, 0], [0, 3]], [[2, 2]], [[0, 1]] * 5)):
            x = m.input(c.bytes(*[3] * len(paddings)), q)
            m.op("PAD", [x, m.ints(paddings)], q)
            m.op("PADV2", [x, m.ints(paddings), m.constant(c.bytes(), q)], q)
    with c.case("CONCATENATION") as m:
        for axis in (0, 1, -1):
            q = c.quant(0.05)
            parts = [m.input(c.bytes(*np.roll([n, 3, 2], axis)), q) for n in (1, 4)]
            parts.append(m.constant(c.bytes(*np.roll([2, 3, 2], axis)), q))
            m.op("CONCATENATION", [*parts], q, options("Concatenation", axis=axis))
    for name, ops in LAYOUTS.items():
        with c.case(name) as m:
            q = c.quant(0.05)
            x = m.input(c.bytes(4, 1, 6, 8) if name == "reshapes" else c.bytes(4, 4, 6, 8), q)
            for builtin, operands, table, results in ops:
                m.op(builtin, [x if o is X else m.ints(o) for o in operands], q, table, results=results)


X = object()
# By case: the builtin, its operands, its options and the number of its results.
LAYOUTS: dict[str, list[tuple[str, list[object], object, int]]] = {
    "reshapes": [
        ("RESHAPE", [X, [3, -1, 2]], None, 1),
        ("RESHAPE", [X], options("Reshape", newShape=[24, 8]), 1),
        ("SQUEEZE", [X], options("Squeeze", squeezeDims=[1]), 1),
        ("EXPAND_DIMS", [X, -1], None, 1),
        ("TRANSPOSE", [X, [3, 0, 2, 1]], None, 1),
    ],
    "slices": [
        ("SLICE", [X, [1, 0, 2, 3], [2, -1, 3, 4]], None, 1),
        ("STRIDED_SLICE", [X, [0, 3, 1, 7], [4, 0, 6, 0], [2, -1, 3, -2]], options("StridedSlice", endMask=2), 1),
        ("STRIDED_SLICE", [X, [1, 0, -2, 0], [2, 0, 0, 5], [1] * 4], options("StridedSlice", endMask=6, shrinkAxisMask=1), 1),
    ],
    "splits": [
        ("SPLIT", [2, X], options("Split", numSplits=3), 3),
        ("SPLIT_V", [X, [1, -1, 2], 3], options("SplitV", numSplits=3), 3),
        ("UNPACK", [X], options("Unpack", num=4, axis=1), 4),
        ("PACK", [X, X], options("Pack", valuesCount=2, axis=2), 1),
    ],
    "blocks": [
        ("SPACE_TO_DEPTH", [X], options("SpaceToDepth", blockSize=2), 1),
        ("DEPTH_TO_SPACE", [X], options("DepthToSpace", blockSize=2), 1),
        ("SPACE_TO_BATCH_ND", [X, [2, 3], [[1, 1], [0, 3]]], None, 1),
        ("BATCH_TO_SPACE_ND", [X, [2, 2], [[1, 0], [0, 2]]], None, 1),
    ],
    "copies": [
        ("GATHER", [X, [[5, 0], [2, 2]]], options("Gather", axis=2), 1),
        ("TILE", [X, [1, 2, 1, 2]], None, 1),
        ("REVERSE_V2", [X, [2]], None, 1),
        ("MIRROR_PAD", [X, [[0, 0], [1, 2], [2, 0], [0, 0]]], options("MirrorPad", mode=0), 1),
        ("RESIZE_NEAREST_NEIGHBOR", [X, [8, 12]], options("ResizeNearestNeighbor", halfPixelCenters=True), 1),
    ],
}


def floats(c: Catalogue) -> None:
    """Builtins whose options or layouts are not TensorFlow's."""
    with c.case("convolutions") as m:
        for k, (size, window, *_) in list(enumerate(WINDOWS))[2:8]:
            x, bias = m.input(c.real(2, *size, 3)), m.constant(c.real(6))
            filters = m.constant(c.real(6, *window, 3))
            m.op("CONV_2D", [x, filters, bias], None, window_options("Conv2D", k))
            table = window_options("DepthwiseConv2D", k, depthMultiplier=2)
            m.op("DEPTHWISE_CONV_2D", [x, m.constant(c.real(1, *window, 6)), bias], None, table)
            small, large = transposed_shape(k, 6)
            operands = [m.ints(large), filters, m.input(c.real(*small)), bias]
            m.op("TRANSPOSE_CONV", [*operands[: 3 + k % 2]], None, window_options("TransposeConv", k))
    with c.case("pools") as m:
        for k, (size, (height, width), *_) in list(enumerate(WINDOWS))[2:9]:
            x = m.input(c.real(2, *size, 3) * 3)
            for builtin in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
                m.op(builtin, [x], None, window_options("Pool2D", k, filterHeight=height, filterWidth=width))
    with c.case("products") as m:
        x, weights = m.input(c.real(2, 3, 4)), m.constant(c.real(5, 4))
        for k in ACTIVATIONS:
            table = options("FullyConnected", fusedActivationFunction=k, keepNumDims=k > 1)
            m.op("FULLY_CONNECTED", [x, weights, m.constant(c.real(5)) if k % 2 else None], None, table)
        m.op("FULLY_CONNECTED", [x, m.constant(c.real(5, 12)), None], None, options("FullyConnected"))
        m.op("BATCH_MATMUL", [x, weights], None, options("BatchMatMul", adjY=True))
        m.op("BATCH_MATMUL", [x, x], None, options("BatchMatMul", adjX=True))
    with c.case("activations") as m:
        x, y = m.input(c.real(3, 8) * 3), m.input(c.real(8))
        for k, builtin in enumerate(("ADD", "SUB", "MUL", "DIV")):
            m.op(builtin, [x, y], None, options(builtin.title(), fusedActivationFunction=k % 3 + 1))
        for builtin in ("RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"):
            m.op(builtin, [x], None)
        m.op("PRELU", [x, y], None)
        m.op("LEAKY_RELU", [x], None, options("LeakyRelu", alpha=1.5))
        m.op("SOFTMAX", [x], None, options("Softmax", beta=0.4))
        for approximate in (False, True):
            m.op("GELU", [x], None, options("Gelu", approximate=approximate))


GROUPS = {
    "int8": [unary, boundaries, binary, layers, reductions, products, resizes, softmax, near_ties, layout],
    "tflite": [floats],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for group, families in GROUPS.items():
        for family in families:
            family(Catalogue(args.out / group, args.seed))
        print(group, len(list((args.out / group).iterdir())))
