#!/usr/bin/env python3
"""Writes TFLite models in int8, uint8 and int16 for each builtin that computes in them. Scales and values follow --seed."""

import argparse
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3")

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from make_int8 import BROADCASTS, LAYOUTS, NONE, RELU, WINDOWS, Catalogue, X, transposed_shape, window_options
from tflite_model import Model, Quant, Tensor, options

DEAD = 1e-6 / 255  # The scale that the converter gives a layer that was always zero.


class Scheme(Catalogue):
    """Draws for one type of activations. Scales and zero points are given as for int8, and mean the same range."""

    def __init__(self, folder: Path, seed: int, dtype: str, thorough: bool) -> None:
        super().__init__(folder / dtype, seed)
        self.dtype, self.limits, self.thorough = dtype, np.iinfo(dtype), thorough
        self.fineness = 256 if dtype == "int16" else 1

    @contextmanager
    def case(self, name: str, by_litert: bool = False) -> Iterator[Model]:
        with super().case(name) as model:
            model.by_litert = by_litert
            yield model

    def own(self, q: Quant) -> Quant:
        return Quant(q.scale / self.fineness, {"int8": q.zero_point, "uint8": q.zero_point + 128, "int16": 0}[self.dtype])

    def fixed(self, scale: float, zero_point: int) -> Quant:
        return Quant(2**-15) if self.dtype == "int16" else self.own(Quant(scale, zero_point))

    def levels(self, *shape: int) -> np.ndarray:
        return self.rng.integers(self.limits.min, self.limits.max + 1, shape).astype(self.dtype)

    def sweep(self, low: int | None = None) -> np.ndarray:
        """Every level from `low` on. Of int16, unless --thorough, both ends, those around zero and every 509th."""
        every = np.arange(self.limits.min if low is None else low, self.limits.max + 1)
        kept = (abs(every) < 20) | (abs(every) > 32760) | (every % 509 == 0) | (self.fineness == 1 or self.thorough)
        return every[kept].astype(self.dtype)

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Operands that broadcast. With --thorough, they are all pairs of bytes."""
        if self.thorough and self.fineness == 1:
            return self.sweep()[:, None], self.sweep()
        ends = [self.limits.min, self.limits.max]
        count = 200 if self.thorough else 7
        return np.append(self.levels(count), ends).astype(self.dtype)[:, None], np.append(self.levels(count), ends).astype(
            self.dtype
        )

    def changes(self) -> list[tuple[Quant, Quant]]:
        """Pairs of quantisations: about equal, equal, a power of two apart, far apart, and into a dead layer."""
        every = [*self.conversions(), (self.quant(0.05), Quant(DEAD, -128))]
        return [(self.own(a), self.own(b)) for a, b in (every if self.thorough else every[1::2])]

    def op(self, m: Model, builtin: str, operands: Sequence[Tensor | None], result: Quant, table: object = None) -> Tensor:
        return m.op(builtin, list(operands), result, table, dtype=self.dtype)[0]

    def among(self, *dtypes: str) -> bool:
        return self.dtype in dtypes


def lines(c: Scheme) -> None:
    with c.case("rectifiers") as m:
        for k, (source, result) in enumerate(c.changes()):
            x = m.input(c.sweep(), source)
            # An end that is over 2^31 steps away is undefined.
            kinds = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"][: 1 if result.scale < 1e-8 else 2 if c.fineness > 1 else 4]
            c.op(m, kinds[k % len(kinds)], [x], result)
            c.op(m, "LEAKY_RELU", [x], result, options("LeakyRelu", alpha=[0.2, -0.3, 1.7, 0][k % 4]))
            c.op(m, "QUANTIZE", [x], result)
            if not c.among("uint8"):
                c.op(m, "ABS", [x], result)
    with c.case("PRELU", by_litert=c.among("int16")) as m:
        for source, result in c.changes():
            x = m.input(c.sweep()[-128:].reshape(-1, 4) if c.thorough else c.levels(16, 4), source)
            slopes = m.constant(c.levels(4), c.own(c.quant(0.005))) if c.fineness == 1 else m.constant(c.bytes(4), c.quant(0.005))
            c.op(m, "PRELU", [x, slopes], result)


def curves(c: Scheme) -> None:
    with c.case("LOGISTIC_TANH") as m:
        for source in [*c.sources(), Quant(1 / 8), Quant(1 / 16 * 1.0004), Quant(1 / 32)]:
            x = m.input(c.sweep(), c.own(source))
            c.op(m, "LOGISTIC", [x], c.fixed(1 / 256, -128))
            c.op(m, "TANH", [x], c.fixed(1 / 128, 0))
    with c.case("GELU", by_litert=not c.among("uint8")) as m:
        for k, (source, result) in enumerate(c.changes()[:-1]):
            x = m.input(c.sweep(), source)
            c.op(m, "GELU", [x], result, options("Gelu", approximate=k % 2 == 0))
            if not c.among("int16"):
                c.op(m, "HARD_SWISH", [x], result)
            if c.among("int8"):
                c.op(m, "ELU", [x], result)
    if c.among("uint8"):
        return
    with c.case("EXP_LOG_RSQRT") as m:
        for scale, zero_point in ((0.02, None), (0.03, 127), (0.002, -128), (1e-5, -128), (0.04, -128), (50, -128)):
            source = c.own(c.quant(scale, zero_point))
            top = (c.limits.max - source.zero_point) * source.scale
            x, positive = m.input(c.sweep(), source), m.input(c.sweep(source.zero_point), source)
            if top < 30:
                c.op(m, "EXP", [x], c.own(c.quant(math.exp(top) / 200, -128)))
            c.op(m, "LOG", [x], c.own(c.quant(0.07)))
            c.op(m, "RSQRT", [positive], c.own(c.quant(0.003 / math.sqrt(scale), -128)))
    with c.case("SQRT", by_litert=True) as m:
        source = c.own(c.quant(0.05, -128))
        c.op(m, "SQRT", [m.input(c.sweep(source.zero_point), source)], c.own(c.quant(0.02, -128)))


def conversions(c: Scheme) -> None:
    with c.case("floats") as m:
        for q in map(c.own, c.sources() if c.thorough else c.sources()[:1]):
            ties = ((c.sweep().astype(np.float64) - q.zero_point + 0.5) * np.float32(q.scale)).astype(np.float32)
            around = [np.nextafter(ties, np.float32(towards)) for towards in (-np.inf, np.inf)]
            c.op(m, "QUANTIZE", [m.input(np.stack([ties, *around, ties * 3]))], q)
            x = m.input(c.sweep(), q)
            m.op("DEQUANTIZE", [x], None)
            m.op("CAST", [x], None)
    if c.among("int16"):
        with c.case("QUANTIZE_types", by_litert=True) as m:
            for scale, zero_point in ((1e-4, 0), (2**-16, -32768), (3e-4, 77)):
                q = Quant(scale, zero_point)
                x = m.input(c.sweep(), q)
                narrow = m.op("QUANTIZE", [x], c.quant(scale * 256), dtype="int8")[0]
                wide = m.op("QUANTIZE", [x], Quant(scale / 3), dtype="int32")[0]
                for source in (narrow, wide):
                    m.op("QUANTIZE", [source], q, dtype="int16")
                m.op("QUANTIZE", [wide], c.quant(scale * 100), dtype="int8")
                m.op("QUANTIZE", [m.input(np.arange(256).astype(np.uint8), Quant(scale * 200, 100))], q, dtype="int16")


def arithmetic(c: Scheme) -> None:
    with c.case("ADD_SUB_MUL") as m:
        for k, (a, b) in enumerate(c.changes()):
            operands = [m.input(values, q) for values, q in zip(c.pairs(), (a, b))]
            for builtin in ("ADD", "SUB", "MUL"):
                size = a.scale * b.scale * 100 * c.fineness if builtin == "MUL" else 1.5 * max(a.scale, b.scale)
                table = options(builtin.title(), fusedActivationFunction=k % 4 if k < 4 else NONE)
                if builtin != "MUL":
                    table.potScaleInt16 = False
                c.op(m, builtin, operands, c.own(c.quant(size * c.fineness)), table)
        c.op(m, "MUL", [m.input(values, c.own(c.quant(0.05))) for values in c.pairs()], c.own(Quant(DEAD)), options("Mul"))
        for left, right in BROADCASTS:
            operands = [m.input(c.levels(*shape), c.own(c.quant(0.03))) for shape in (left, right)]
            c.op(m, "ADD", operands, c.own(c.quant(0.06)), options("Add"))
    if c.among("int16"):
        with c.case("ADD_SUB_powers_of_two") as m:
            for a, b in ((12, 12), (12, 13), (15, 12), (12, 16)):
                operands = [
                    m.input(c.levels(64) // (1 + 30 * (np.arange(64, dtype=np.int16) % 2)), Quant(2.0**-n)) for n in (a, b)
                ]
                for builtin, is_set in (("ADD", True), ("SUB", True), ("ADD", False)):
                    c.op(m, builtin, operands, Quant(2**-12), options(builtin.title(), potScaleInt16=is_set))
    with c.case("DIV", by_litert=not c.among("uint8")) as m:
        # TFLite's last shift is undefined where a quotient is below about a step, or past 2^28 steps.
        for k in range(3):
            a, b = c.own(c.quant(0.05)), c.own(c.quant(0.05))
            x, y = (
                v[abs(v.astype(int) - q.zero_point) > least]
                for v, q, least in ((c.sweep(), a, 16 * c.fineness), (c.sweep(), b, c.fineness - 1))
            )
            x, y = (x[:: len(x) // 200 + 1], y[:: len(y) // 200 + 1]) if c.thorough else (x[::19], y[::11])
            table = options("Div", fusedActivationFunction=[NONE, RELU, NONE][k])
            c.op(m, "DIV", [m.input(x[:, None], a), m.input(y, b)], c.own(c.quant(0.005)), table)
    with c.case("comparisons") as m:
        for k, (a, b) in enumerate(c.changes()):
            operands = [m.input(values, q) for values, q in zip(c.pairs(), (a, a if c.among("int16") else b))]
            builtins = ["EQUAL", "LESS", "GREATER_EQUAL", *([] if c.among("int16") else ["NOT_EQUAL", "GREATER", "LESS_EQUAL"])]
            if max(a.scale, b.scale) < 1:  # From there on TFLite shifts by a negative count.
                for builtin in builtins if c.thorough else builtins[k % 3 :: 3]:
                    m.op(builtin, [*operands], None, dtype="bool")
    if c.among("int8"):
        with c.case("SQUARED_DIFFERENCE") as m:
            for a, b in c.changes():
                operands = [m.input(values, q) for values, q in zip(c.pairs(), (a, b))]
                c.op(m, "SQUARED_DIFFERENCE", operands, c.quant(max(a.scale, b.scale) ** 2 * 150, -128))


def weighted(c: Scheme, m: Model, shape: Sequence[int], kernel: Sequence[int], axis: int, k: int,
             sums: str) -> tuple[list[Tensor | None], Quant]:  # fmt: skip
    """Input, filter and bias, and a quantisation that spreads their result. `k` picks the regime."""
    channels, source = kernel[axis], c.own(c.quant(0.03, [None, -128, 127][k % 3]))
    per_channel = k % 2 == 0 and not c.among("uint8")
    scales = (0.002 * 2 ** c.rng.uniform(-1.5, 1.5, channels if per_channel else 1)).astype(np.float32)
    if c.among("uint8"):
        weights = m.constant(c.levels(*kernel), Quant(scales, int(c.rng.integers(90, 170))))
    else:
        weights = m.constant(c.bytes(*kernel, low=-127), Quant(scales, 0, axis if per_channel else 0))
    spread = 127 * c.fineness * 64 * math.sqrt(math.prod(kernel) / channels)
    bias = m.constant(c.rng.integers(-spread, spread + 1, channels).astype(sums), Quant(np.float32(source.scale) * scales))
    is_dead = k == 9 and sums == "int32"
    result = c.own(Quant(DEAD, -128) if is_dead else c.quant(float(source.scale) * 0.002 * spread / 40))
    return [m.input(c.levels(*shape), source), weights, bias], result


def layers(c: Scheme) -> None:
    for sums in ("int64", "int32") if c.among("int16") else ("int32",):
        typed = {"quantizedBiasType": schema.TensorType.INT32} if c.among("int16") and sums == "int32" else {}
        with c.case(f"layers_{sums}") as m:
            for k, (size, window, *_) in list(enumerate(WINDOWS))[:: 1 if c.thorough else 3]:
                c.op(
                    m,
                    "CONV_2D",
                    *weighted(c, m, (1, *size, 3), (3, *window, 3), 0, k, sums),
                    window_options("Conv2D", k, **typed),
                )
                small, large = transposed_shape(k, 2)
                (x, w, bias), result = weighted(c, m, small, (2, *window, 3), 0, k, sums)
                operands = [m.ints(large), w, x, *([bias] if k % 2 else [])]
                c.op(m, "TRANSPOSE_CONV", operands, result, window_options("TransposeConv", k, **typed))
                (x, w, bias), result = weighted(c, m, (5, 40), (6, 40), 0, k, sums)
                c.op(m, "FULLY_CONNECTED", [x, w, bias if k % 4 < 2 else None], result, options("FullyConnected", **typed))
                if not typed:
                    table = window_options("DepthwiseConv2D", k, depthMultiplier=k % 2 + 1)
                    c.op(m, "DEPTHWISE_CONV_2D", *weighted(c, m, (1, *size, 2), (1, *window, 2 * (k % 2 + 1)), 3, k, sums), table)
            c.op(m, "CONV_2D", *weighted(c, m, (1, 6, 7, 4), (4, 3, 3, 2), 0, 0, sums), window_options("Conv2D", 0, **typed))
    if c.among("int16"):
        with c.case("BATCH_MATMUL", by_litert=True) as m:
            for k, (left, right) in enumerate([((), ()), ((2, 1), (3,)), ((2,), ())]):
                x = m.input(c.levels(*left, *((9, 3) if k else (3, 9))), c.own(c.quant(0.03)))
                y = m.input(c.levels(*right, 9, 4), c.own(c.quant(0.03))) if k < 2 else m.constant(c.bytes(9, 4), Quant(0.03))
                c.op(m, "BATCH_MATMUL", [x, y], c.own(c.quant(0.5)), options("BatchMatMul", adjX=k > 0))


def images(c: Scheme) -> None:
    q = c.own(Quant(0.05, 9))
    with c.case("pools") as m:
        for k, (size, (height, width), *_) in list(enumerate(WINDOWS))[:: 1 if c.thorough else 2]:
            x = m.input(c.levels(1, *size, 2), q)
            for builtin in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
                c.op(m, builtin, [x], q, window_options("Pool2D", k, filterHeight=height, filterWidth=width))
    sizes = [((3, 2), (6, 8)), ((3, 5), (9, 9)), ((9, 8), (4, 3)), ((1, 1), (3, 5)), ((40, 1), (2, 3))]
    with c.case("RESIZE_BILINEAR") as m:
        for before, after in sizes + c.thorough * [((33, 33), (129, 257)), ((17, 23), (50, 301)), ((2, 2), (600, 3))]:
            x = m.input(c.levels(1 + c.thorough, *before, 1 + c.thorough), q)
            for fields in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
                c.op(m, "RESIZE_BILINEAR", [x, m.ints(after)], q, options("ResizeBilinear", **fields))


def totals(c: Scheme) -> None:
    forms = [((1, 5, 5, 6), [1, 2]), ((3, 2, 4), [-1]), ((6, 9), [0]), ((2, 3, 2, 3), [2, 0])]
    for builtin in ("MEAN", "SUM"):
        with c.case(builtin, by_litert=c.among("int16")) as m:
            in_floats = builtin == "SUM" and c.among("int8")
            m.kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if in_floats else m.kernels
            for k, (shape, axes) in enumerate(forms + c.thorough * [((3000, 7), [1]), ((20, 4000), [1])]):
                source = c.own(c.quant(0.05, {2: -128, 3: 127}.get(k)))
                operands = [m.input(c.levels(*shape), source), m.ints(axes)]
                # A ratio of a sixth makes near ties, which floats round either way.
                last = Quant(source.scale * 6, 1) if in_floats else c.own(Quant(DEAD))
                for result in (source, c.own(c.quant(0.02)), c.own(c.quant(0.2)), last):
                    c.op(m, builtin, operands, result, options("Reducer", keepDims=k % 2 == 0))
    if not c.among("uint8"):
        with c.case("REDUCE_PROD") as m:
            for shape, axes, scale in (((9, 2), [1], 0.04), ((3, 8), [0], 0.06), ((2, 5, 2), [2, 0], 0.1), ((7, 1), [1], 0.02)):
                operands = [m.input(c.levels(*shape), c.own(Quant(0.02, 5))), m.ints(axes)]
                c.op(m, "REDUCE_PROD", operands, c.own(c.quant(scale)), options("Reducer"))


def rows(c: Scheme) -> None:
    many = 300 if c.thorough else 1
    shapes = [(6 * many, 10), (2, 3 * many, 2), (4 * many, 1), (many, 200), (8 * many, 3), (3 * many, 7)]
    with c.case("SOFTMAX") as m:
        for k, (source, shape) in enumerate(zip(c.sources(), shapes)):
            x, table = m.input(c.levels(*shape), c.own(source)), options("Softmax", beta=[1.0, 0.5, 2.0][k % 3])
            c.op(m, "SOFTMAX", [x], c.fixed(1 / 256, -128), table)
            if not c.among("int16"):
                m.op("SOFTMAX", [x], Quant(2**-16, -32768), table, dtype="int16")
    if c.among("int16"):
        return
    with c.case("LOG_SOFTMAX") as m:
        for source, shape in zip([*c.sources(), c.quant(0.12), c.quant(0.3), Quant(40.0)], shapes * 2):
            c.op(m, "LOG_SOFTMAX", [m.input(c.levels(*shape), c.own(source))], c.own(Quant(1 / 16, 127)))
    with c.case("L2_NORMALIZATION") as m:
        near_zero = (np.indices((5, 5)).reshape(2, -1).T - 2 + c.own(Quant(1)).zero_point).astype(c.dtype)
        blocks = [(c.levels(*shape), c.own(source)) for source, shape in zip(c.sources(), shapes)]
        longest = np.full((1, 9000), c.limits.max, c.dtype)
        for values, source in [*blocks, (near_zero, c.own(Quant(0.1))), (longest, c.own(Quant(0.1, -128)))]:
            c.op(m, "L2_NORMALIZATION", [m.input(values, source)], c.own(Quant(1 / 128)), options("L2Norm"))


def layout(c: Scheme) -> None:
    q, other = c.own(Quant(0.05, 9)), c.own(Quant(0.03, -20))
    with c.case("layout") as m:
        for name, ops in LAYOUTS.items():
            x = m.input((np.arange(768) * 85 * c.fineness // 256).astype(c.dtype).reshape(4, 4, 6, 8), q)
            for builtin, operands, table, results in ops if name != "reshapes" else []:
                if not (c.among("int16") and builtin in ("SPACE_TO_DEPTH", "DEPTH_TO_SPACE", "TILE")):
                    m.op(builtin, [x if o is X else m.ints(o) for o in operands], q, table, dtype=c.dtype, results=results)
    with c.case("other_scales") as m:  # Only a uint8 concatenation heeds them.
        x, y = m.input(c.levels(3, 4), q), m.input(c.levels(3, 4), other)
        moved = c.op(m, "RESHAPE", [x, m.ints([4, 3])], other)
        c.op(m, "RELU", [moved], q)
        c.op(m, "TRANSPOSE", [x, m.ints([1, 0])], other)
        c.op(m, "PAD", [x, m.ints([[1, 0], [0, 2]])], q if c.among("int16") else other)
        c.op(m, "MAXIMUM", [x, y], other)
        c.op(m, "SELECT", [m.input(c.bytes(3, 4) > 0), x, y], q)
        if not c.among("int16"):
            m.op("ARG_MAX", [x, m.ints(1)], None, options("ArgMax", outputType=schema.TensorType.INT32), dtype="int32")
        if not c.among("int8"):
            for source, result in c.changes():
                parts = [m.input(c.sweep(), source), m.input(c.levels(3), result), m.constant(c.levels(5), q)]
                c.op(m, "CONCATENATION", parts, result if result.scale > 1e-6 else q, options("Concatenation"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--thorough", action="store_true", help="all int16 levels, all pairs of bytes and more forms")
    args = parser.parse_args()
    for dtype in ("int8", "uint8", "int16"):
        for family in (lines, curves, conversions, arithmetic, layers, images, totals, rows, layout):
            family(Scheme(args.out, args.seed, dtype, args.thorough))
