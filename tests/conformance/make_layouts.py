#!/usr/bin/env python3
"""Writes networks with channels first, which need one transpose at each end. Values follow --seed."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from make_ops import Catalogue, channels_first, tf
from tflite_model import Model, Quant, Tensor, options

CHANNELS, HEIGHT, WIDTH = 4, 6, 5
BORDER = [[0, 0], [0, 0], [1, 1], [1, 1]]


class Flow:
    """Layers as TensorFlow's ops. Its CPU kernels lack NCHW, so the results are recorded with `native` off."""

    add, mul, sigmoid, reshape, transpose, pad = map(
        staticmethod, (tf.add, tf.multiply, tf.sigmoid, tf.reshape, tf.transpose, tf.pad)
    )
    constant, slice, mean = map(staticmethod, (tf.constant, tf.strided_slice, tf.reduce_mean))

    def __init__(self, seed: int, native: bool) -> None:
        self.rng, self.native = np.random.default_rng(seed), native

    def real(self, *shape: int) -> np.ndarray:
        return self.rng.uniform(-0.5, 0.5, shape).astype(np.float32)

    def conv(self, x: tf.Tensor, inputs: int, outputs: int, padding: str = "SAME") -> tf.Tensor:
        weights, bias = self.real(3, 3, inputs, outputs), self.real(outputs)
        if self.native:
            return tf.nn.bias_add(tf.nn.conv2d(x, weights, 1, padding, "NCHW"), bias, "NCHW")
        return channels_first(lambda y: tf.nn.conv2d(y, weights, 1, padding) + bias)(x)

    def dense(self, x: tf.Tensor) -> tf.Tensor:
        return x @ self.real(CHANNELS, CHANNELS)

    def concat(self, parts: list[tf.Tensor], axis: int) -> tf.Tensor:
        return tf.concat(parts, axis)

    def halves(self, x: tf.Tensor) -> list[tf.Tensor]:
        return tf.split(x, 2, 1)


class Lite(Flow):
    """The same as exporters from PyTorch write them: with a TRANSPOSE on each side of every convolution."""

    def __init__(self, seed: int, quant: Quant | None) -> None:
        super().__init__(seed, native=False)
        self.model, self.quant = Model(), quant

    def op(self, builtin: str, *operands: Tensor, table: object = None) -> Tensor:
        return self.model.op(builtin, list(operands), self.quant, table)[0]

    def constant(self, values: np.ndarray) -> Tensor:
        if self.quant:
            return self.model.constant(np.round(values * 200).astype(np.int8), Quant(1 / 200))
        return self.model.constant(values)

    def bias(self, count: int) -> Tensor:
        if self.quant:
            return self.model.constant(self.rng.integers(-999, 999, count, np.int32), Quant(self.quant.scale / 200))
        return self.model.constant(self.real(count))

    def conv(self, x: Tensor, inputs: int, outputs: int, padding: str = "SAME") -> Tensor:
        table = options("Conv2D", padding=int(padding == "VALID"), strideH=1, strideW=1)
        weights = self.constant(self.real(outputs, 3, 3, inputs))
        y = self.op("CONV_2D", self.transpose(x, [0, 2, 3, 1]), weights, self.bias(outputs), table=table)
        return self.transpose(y, [0, 3, 1, 2])

    def dense(self, x: Tensor) -> Tensor:
        weights = self.constant(self.real(CHANNELS, CHANNELS))
        return self.op("FULLY_CONNECTED", x, weights, self.bias(CHANNELS), table=options("FullyConnected"))

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return self.op("ADD", x, y, table=options("Add"))

    def mul(self, x: Tensor, y: Tensor) -> Tensor:
        return self.op("MUL", x, y, table=options("Mul"))

    def sigmoid(self, x: Tensor) -> Tensor:
        return self.model.op("LOGISTIC", [x], self.quant and Quant(1 / 256, -128))[0]

    def reshape(self, x: Tensor, shape: list[int]) -> Tensor:
        return self.op("RESHAPE", x, self.model.ints(shape))

    def transpose(self, x: Tensor, perms: list[int]) -> Tensor:
        return self.op("TRANSPOSE", x, self.model.ints(perms))

    def pad(self, x: Tensor, amounts: list[list[int]]) -> Tensor:
        return self.op("PAD", x, self.model.ints(amounts))

    def slice(self, x: Tensor, *bounds: list[int]) -> Tensor:
        return self.op("STRIDED_SLICE", x, *map(self.model.ints, bounds), table=options("StridedSlice"))

    def mean(self, x: Tensor, axes: list[int], keepdims: bool) -> Tensor:
        return self.op("MEAN", x, self.model.ints(axes), table=options("Reducer", keepDims=keepdims))

    def concat(self, parts: list[Tensor], axis: int) -> Tensor:
        return self.op("CONCATENATION", *parts, table=options("Concatenation", axis=axis))

    def halves(self, x: Tensor) -> list[Tensor]:
        return self.model.op("SPLIT", [self.model.ints(1), x], self.quant, options("Split", numSplits=2), results=2)


Image = tf.Tensor | Tensor


def silu(n: Flow, x: Image) -> Image:
    y = n.conv(x, CHANNELS, CHANNELS)
    return n.mul(y, n.sigmoid(y))


def concat(n: Flow, x: Image) -> Image:
    return n.concat([n.conv(x, CHANNELS, 2), n.conv(x, CHANNELS, CHANNELS - 2)], 1)


def excite(n: Flow, x: Image) -> Image:
    y = n.conv(x, CHANNELS, CHANNELS)
    return n.add(x, n.mul(y, n.sigmoid(n.conv(n.mean(y, [2, 3], True), CHANNELS, CHANNELS))))


def excite_by_matrix(n: Flow, x: Image) -> Image:
    y = n.conv(x, CHANNELS, CHANNELS)
    return n.mul(y, n.sigmoid(n.reshape(n.dense(n.mean(y, [2, 3], False)), [-1, CHANNELS, 1, 1])))


def split(n: Flow, x: Image) -> Image:
    first, second = n.halves(x)
    return n.concat([second, n.conv(first, CHANNELS // 2, CHANNELS // 2)], 1)


def slices(n: Flow, x: Image) -> Image:
    y = n.conv(x, CHANNELS, 2 * CHANNELS)
    return n.add(*(n.slice(y, [0, first, 0, 0], [9, 99, 9, 9], [1, 2, 1, 1]) for first in (0, 1)))


def pad(n: Flow, x: Image) -> Image:
    y = n.conv(n.pad(x, BORDER), CHANNELS, CHANNELS, "VALID")
    return n.add(n.mul(x, n.constant(n.real(CHANNELS, 1, WIDTH))), y)


def shuffle(n: Flow, x: Image) -> Image:
    groups = n.reshape(n.conv(x, CHANNELS, CHANNELS), [-1, 2, CHANNELS // 2, HEIGHT, WIDTH])
    return n.reshape(n.transpose(groups, [0, 2, 1, 3, 4]), [-1, CHANNELS, HEIGHT, WIDTH])


def record(folder: Path, name: str, blocks: list[Callable], seed: int) -> None:
    def network(n: Flow, x: Image) -> Image:
        for block in blocks:
            x = block(n, x)
        return x

    most = 2 + blocks.count(shuffle)
    c = Catalogue(folder, seed)
    image = c.real(1 + seed % 2, CHANNELS, HEIGHT, WIDTH)
    native, plain = (lambda x, on=on: network(Flow(seed, on), x) for on in (True, False))
    c.add(f"{name}-tf", native, image, like=plain, max_transposes=most)
    for kind, quant in {"float": None, "int8": Quant(0.04, -3)}.items():
        n = Lite(seed, quant)
        result = network(n, n.model.input(np.round(image * 40).astype(np.int8) if quant else image, quant))
        n.model.record(folder / f"{name}-{kind}", [result], max_transposes=most)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--thorough", action="store_true", help="also a network of eight blocks of each kind")
    args = parser.parse_args()
    kinds = [split, silu, concat, excite, pad, shuffle, excite_by_matrix, slices]
    record(args.out / "layouts", "mixed", kinds, args.seed)
    for block in kinds if args.thorough else []:
        record(args.out / "layouts", block.__name__, [block] * 8, args.seed)
