#!/usr/bin/env python3
"""Writes small TensorFlow graphs with TensorFlow's own results. Shapes and values follow --seed."""

import argparse
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np
import tensorflow as tf

from cases import largest, write_case

R = tf.raw_ops
NAN, INF = float("nan"), float("inf")
SPECIAL = np.float32([NAN, INF, -INF, 0.0, -1.5, 2.5, 1e-20, -1e20])


class Catalogue:
    """Collects the cases of one group and draws their inputs."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.rng = np.random.default_rng([seed, *folder.name.encode()])
        self.counts: Counter[str] = Counter()

    def dims(self, rank: int, low: int = 2, high: int = 5) -> list[int]:
        return self.rng.integers(low, high + 1, rank).tolist()

    def real(self, *shape: int, low: float = -3, high: float = 3) -> np.ndarray:
        return np.float32(self.rng.uniform(low, high, shape))

    def positive(self, *shape: int) -> np.ndarray:
        return self.real(*shape, low=0.2, high=4)

    def ints(self, *shape: int, low: int = -20, high: int = 20) -> np.ndarray:
        return np.int32(self.rng.integers(low, high, shape))

    def nonzero(self, *shape: int) -> np.ndarray:
        return np.int32(self.ints(*shape, low=1, high=8) * self.rng.choice([-1, 1], shape))

    def bools(self, *shape: int) -> np.ndarray:
        return np.asarray(self.rng.random(shape) < 0.6)

    def add(
        self,
        name: str,
        build: Callable,
        *inputs: np.ndarray,
        like: Callable | None = None,
        atol: float | None = None,
        **extra: float,
    ) -> None:
        """`like` gives the expected value where TensorFlow has no CPU kernel for `build`."""
        self.counts[name] += 1
        folder = self.folder / f"{name}-{self.counts[name]}"
        feeds = {f"in{k}": np.asarray(x) for k, x in enumerate(inputs)}
        graph, names = trace(build, feeds)
        config = tf.compat.v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with tf.compat.v1.Session(graph=trace(like, feeds)[0] if like else graph, config=config) as session:
            results = [np.asarray(r) for r in session.run([f"{n}:0" for n in names], {f"{n}:0": x for n, x in feeds.items()})]
        # Edge cases mix magnitudes, so a tolerance scaled by the largest value would hide the rest.
        scaled = [1e-6 if self.folder.name == "edge" else 1e-5 * largest(r) for r in results]
        write_case(folder, feeds, dict(zip(names, results)), scaled if atol is None else [atol] * len(results), **extra)
        (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))


def trace(build: Callable, feeds: dict[str, np.ndarray]) -> tuple[tf.Graph, list[str]]:
    with tf.Graph().as_default() as graph:
        results = build(*(tf.compat.v1.placeholder(x.dtype, x.shape, name) for name, x in feeds.items()))
        return graph, [tf.identity(r, name=f"out{k}").op.name for k, r in enumerate(tf.nest.flatten(results))]


def op(name: str, *constants: object, **attributes: object) -> Callable:
    """The raw op, with graph inputs first and `constants` as its remaining operands."""
    raw = getattr(R, name).__wrapped__
    return lambda *inputs: raw(*inputs, *constants, **attributes)


def channels_first(build: Callable) -> Callable:
    return lambda x: tf.transpose(build(tf.transpose(x, [0, 2, 3, 1])), [0, 3, 1, 2])


def relu_of_squared_difference(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(R.SquaredDifference(x=x, y=y))


def broadcasting(c: Catalogue, name: str, left: Callable, right: Callable) -> None:
    a, b, d = c.dims(3)
    for x, y in (([a, b], [a, b]), ([a, 1, d], [b, 1]), ([], [b, d])):
        c.add(name, op(name), left(*x), right(*y))


def seed_elementwise(c: Catalogue) -> None:
    def coarse(*shape: int) -> np.ndarray:
        return np.float32(c.ints(*shape, low=-3, high=3))

    for name in "Relu Relu6 Square Round Elu Sigmoid Tanh Neg StopGradient ZerosLike Identity Abs Ceil Floor Exp".split():
        c.add(name, op(name), c.real(*c.dims(3), low=-8, high=8))
    for name in "Relu Relu6 Square Neg ZerosLike Abs Invert".split():
        c.add(name, op(name), c.ints(*c.dims(2)))
    for name in "Log Reciprocal Rsqrt".split():
        c.add(name, op(name), c.positive(*c.dims(2)))
    for alpha in (0.2, 1.7, -0.5):
        c.add("LeakyRelu", op("LeakyRelu", alpha=alpha), c.real(*c.dims(2)))
    for name in "Add AddV2 Sub Mul SquaredDifference Maximum Minimum".split():
        broadcasting(c, name, c.real, c.real)
        c.add(name, op(name), c.ints(3, 4), c.ints(4))
    for name in "Equal NotEqual Greater GreaterEqual Less LessEqual".split():
        broadcasting(c, name, coarse, coarse)
        c.add(name, op(name), c.ints(3, 4, low=-2, high=2), c.ints(4, low=-2, high=2))
    for name in "RealDiv FloorDiv FloorMod".split():
        broadcasting(c, name, c.real, lambda *s: np.float32(c.nonzero(*s) / 4))
    for name in "FloorDiv FloorMod".split():
        broadcasting(c, name, c.ints, c.nonzero)
    for name in "BitwiseAnd BitwiseOr BitwiseXor".split():
        c.add(name, op(name), c.ints(3, 4), c.ints(4))
    for name in "LogicalAnd LogicalOr Equal NotEqual".split():
        c.add(name, op(name), c.bools(3, 4), c.bools(4))
    c.add("LogicalNot", op("LogicalNot"), c.bools(*c.dims(2)))
    broadcasting(c, "Pow", c.positive, c.real)
    for count in (1, 2, 5):
        c.add("AddN", lambda *xs: R.AddN(inputs=list(xs)), *(c.real(2, 3) for _ in range(count)))
    for make in (c.real, c.ints, c.bools):
        for dtype in (tf.float32, tf.int32, tf.bool):
            c.add("Cast", op("Cast", dtype), make(*c.dims(2, 4, 6)))
    c.add("SelectV2", op("SelectV2"), c.bools(3, 4), c.real(3, 4), c.real(3, 4))
    c.add("SelectV2", op("SelectV2"), c.bools(3, 1), c.ints(4), c.ints())
    c.add("BiasAdd", op("BiasAdd"), c.real(*c.dims(3), 4), c.real(4))
    c.add("BiasAdd", op("BiasAdd", data_format="NCHW"), c.real(2, 3, 3, 3), c.real(3))
    for low, high, bits, narrow in ((-6, 6, 8, False), (-0.7, 1.9, 8, True), (0, 2.5, 4, False), (-1.3, 1.1, 16, False)):
        common = {"num_bits": bits, "narrow_range": narrow}
        c.add("FakeQuantWithMinMaxArgs", op("FakeQuantWithMinMaxArgs", min=low, max=high, **common), c.real(3, 4))
        c.add("FakeQuantWithMinMaxVars", op("FakeQuantWithMinMaxVars", float(low), float(high), **common), c.real(3, 4))

    def asserted(x: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([R.Assert(condition=tf.reduce_all(x > -100), data=[x])]):
            return -x

    c.add("Assert", asserted, c.real(3))


def seed_reductions(c: Catalogue) -> None:
    forms = (([1], False), ([0, -1], True), ([0, 1, 2], False), (np.int32([]), False), (-2, True))
    for name in "Sum Mean Max Min Prod All Any".split():
        make = c.bools if name in ("All", "Any") else c.real
        for axes, keep in forms:
            c.add(name, op(name, axes, keep_dims=keep), make(*c.dims(3, 2, 3)))
        if make == c.real:
            c.add(name, op(name, [1]), c.ints(5, 3, low=-6, high=6))
    for axis, dtype in ((0, tf.int32), (-1, tf.int32), (1, tf.int64)):
        c.add("ArgMax", op("ArgMax", axis, output_type=dtype), c.real(*c.dims(3)))
    c.add("ArgMax", op("ArgMax", 1, output_type=tf.int32), c.ints(4, 6, low=-2, high=2))
    for name in ("Softmax", "LogSoftmax"):
        for rank in (1, 2, 4):
            c.add(name, op(name), c.real(*c.dims(rank)))


def seed_shapes(c: Catalogue) -> None:
    a, b, d = c.dims(3)
    for shape in ([-1], [b, -1, 1], [d, a * b]):
        c.add("Reshape", op("Reshape", shape), c.real(a, b, d))
    c.add("Reshape", lambda x: tf.reshape(x, tf.stack([R.Shape(input=x)[0], -1])), c.real(a, b, d))
    c.add("Rank", op("Rank"), c.real(a, b, d))
    c.add("Shape", op("Shape"), c.real(a, b, d))
    for axis in (0, 2, -1, -3):
        c.add("ExpandDims", op("ExpandDims", axis), c.real(a, b))
    for axes in ([], [0], [-2]):
        c.add("Squeeze", op("Squeeze", axis=axes), c.real(1, a, 1, b))
    c.add("Fill", lambda x: x + R.Fill(dims=[a, b], value=1.5), c.real(b))
    c.add("Fill", lambda x: R.Fill(dims=[a, b], value=x), c.ints())
    for axis in (0, 1, -1):
        sizes = [[n if k == axis % 3 else 2 for k in range(3)] for n in c.dims(3, 1, 4)]
        c.add("ConcatV2", lambda *xs: R.ConcatV2(values=list(xs), axis=axis), *(c.real(*s) for s in sizes))
        c.add("Pack", lambda *xs: R.Pack(values=list(xs), axis=axis), *(c.real(a, b) for _ in range(3)))
        c.add("Unpack", op("Unpack", num=3, axis=axis), c.real(3, 3, 3))
        c.add("Split", lambda x: R.Split(axis=axis, value=x, num_split=2), c.real(2 * a, 2 * b, 2))
        c.add("SplitV", op("SplitV", [1, -1, 2], axis, num_split=3), c.real(5, 6, 4))
    c.add("SplitV", op("SplitV", [3, 2], 0, num_split=2), c.ints(5, b))
    c.add("Pack", lambda x: R.Pack(values=[x], axis=1), c.real(a))
    c.add("Pack", lambda *xs: R.Pack(values=list(xs)), c.ints(), c.ints())
    for rank in (2, 4, 5):
        c.add(
            "Transpose",
            op("Transpose", np.roll(np.arange(rank, dtype=np.int64 if rank == 5 else np.int32), 1)),
            c.real(*c.dims(rank, 2, 3)),
        )
    c.add("Tile", op("Tile", [2, 1, 3]), c.real(a, b, d))
    c.add("Tile", op("Tile", [2]), c.bools(a))
    c.add("Slice", op("Slice", [1, 0, 1], [2, 2, 1]), c.real(4, b, d))
    c.add("Slice", op("Slice", [1, 1], [-1, 1]), c.real(4, b))
    for index in (
        np.s_[1:4], np.s_[::2, 1::3], np.s_[::-1], np.s_[4:0:-2, ..., -1], np.s_[..., 1:3], np.s_[2, None, :, -3:],
        np.s_[-100:100, 1], np.s_[None, ..., None], np.s_[1, 2, 3], np.s_[:, -2:-6:-1, ::4],
    ):  # fmt: skip
        c.add("StridedSlice", lambda x: x[index], c.real(*c.dims(3, 5, 7)))
    c.add("Pad", op("Pad", [[0, 0], [1, 2], [3, 0]]), c.real(a, b, d))
    c.add("Pad", op("Pad", [[2, 1]]), c.ints(a))
    for axes in ([0], [-1, 1], np.int32([])):
        c.add("ReverseV2", op("ReverseV2", axes), c.real(a, b, d))
    c.add("Gather", op("Gather"), c.real(5, b), c.ints(2, 3, low=0, high=5))
    for axis, batch, shape in ((0, 0, [3]), (1, 0, [2, 2]), (-1, 0, []), (1, 1, [4, 2]), (2, 1, [4, 3]), (2, 2, [4, 4, 2])):
        c.add("GatherV2", op("GatherV2", axis, batch_dims=batch), c.real(4, 4, 4), c.ints(*shape, low=0, high=4))
    for block in (2, 3):
        c.add("SpaceToDepth", op("SpaceToDepth", block_size=block), c.real(2, block * 2, block * a, 3))
        c.add("DepthToSpace", op("DepthToSpace", block_size=block), c.real(2, a, b, block * block * 2))
    for block, margins, shape in (
        ([2, 2], [[0, 0], [0, 0]], [2, 4, 6, 3]),
        ([2, 3], [[1, 0], [2, 2]], [1, 5, 5, 2]),
        ([3], [[1, 1]], [2, 7, 2]),
    ):
        c.add("SpaceToBatchND", op("SpaceToBatchND", block, margins), c.real(*shape))
        c.add("BatchToSpaceND", op("BatchToSpaceND", block, margins), c.real(2 * int(np.prod(block)), *shape[1:]))


def seed_layers(c: Catalogue) -> None:
    def image(channels: int = 3) -> np.ndarray:
        return c.real(2, *c.dims(2, 7, 10), channels)

    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 2, 0, 3, 0, 0]}
    for padding in ({"padding": "SAME"}, {"padding": "VALID"}, explicit):
        for stride in (1, 2, 3):
            window = {"strides": [1, stride, stride, 1], **padding}
            c.add("Conv2D", op("Conv2D", c.real(*c.dims(2, 1, 4), 3, 4), **window), image())
            c.add("DepthwiseConv2dNative", op("DepthwiseConv2dNative", c.real(*c.dims(2, 2, 4), 3, stride), **window), image())
            sizes, weights = [2, *c.dims(2, 7, 10), 3], c.real(*c.dims(2, 2, 4), 3, 4)
            forward = op("Conv2D", weights, **window)(np.zeros(sizes, np.float32))
            c.add("Conv2DBackpropInput", lambda x: op("Conv2DBackpropInput", **window)(sizes, weights, x), c.real(*forward.shape))
            if padding is not explicit:
                for name in ("MaxPool", "AvgPool"):
                    c.add(name, op(name, ksize=[1, *c.dims(2, 2, 4), 1], **window), image() - 2)
    c.add("Conv2D", op("Conv2D", strides=[1, 2, 1, 1], padding="SAME"), image(), c.real(3, 2, 3, 2))
    c.add("Conv2D", op("Conv2D", c.real(3, 3, 3, 2), strides=[1] * 4, padding="SAME", dilations=[1, 2, 3, 1]), image())
    c.add("Conv2D", op("Conv2D", c.real(3, 3, 2, 6), strides=[1] * 4, padding="SAME"), image(4))
    weights = c.real(3, 3, 3, 4)
    for name, operands, window in (
        ("Conv2D", [weights], []),
        ("DepthwiseConv2dNative", [weights], []),
        ("MaxPool", [], [3, 2]),
        ("AvgPool", [], [3, 2]),
    ):
        first = op(
            name,
            *operands,
            **({"ksize": [1, 1, *window]} if window else {}),
            strides=[1, 1, 2, 2],
            padding="SAME",
            data_format="NCHW",
        )
        last = op(name, *operands, **({"ksize": [1, *window, 1]} if window else {}), strides=[1, 2, 2, 1], padding="SAME")
        c.add(name, first, c.real(2, 3, 7, 8), like=channels_first(last))
    for ta in (False, True):
        for tb in (False, True):
            m, k, n = c.dims(3)
            c.add(
                "MatMul",
                op("MatMul", transpose_a=ta, transpose_b=tb),
                c.real(*([k, m] if ta else [m, k])),
                c.real(*([n, k] if tb else [k, n])),
            )
    c.add("MatMul", op("MatMul", transpose_b=True), c.real(3, 3), c.real(3, 3))
    for name in ("FusedBatchNorm", "FusedBatchNormV3"):
        for training, layout, results in ((False, "NHWC", 1), (False, "NCHW", 1), (True, "NHWC", 1), (True, "NHWC", 3)):
            statistics = [np.float32([])] * 2 if training else [c.real(3), c.positive(3)]
            norm = op(name, c.real(3), c.real(3), *statistics, epsilon=1e-3, is_training=training, data_format=layout)
            c.add(name, lambda x: list(norm(x))[:results], c.real(2, 3, 3, 3))
    for name in ("ResizeBilinear", "ResizeNearestNeighbor"):
        for corners, half in ((False, False), (True, False), (False, True)):
            for source, target in (([3, 4], [6, 8]), ([4, 4], [7, 10]), ([9, 6], [4, 3]), ([1, 1], [3, 2])):
                c.add(name, op(name, target, align_corners=corners, half_pixel_centers=half), c.real(1, *source, 2))


def edge(c: Catalogue) -> None:
    rows, columns = SPECIAL[:, None], SPECIAL[None, :]
    for name in "Equal NotEqual Greater GreaterEqual Less LessEqual Maximum Minimum AddV2 Mul".split():
        c.add(name, op(name), rows, columns)
    for name in "Relu Relu6 Elu Sigmoid Tanh Neg Abs Round Floor ZerosLike IsNan IsInf IsFinite Sign Sqrt Softplus".split():
        c.add(name, op(name), SPECIAL)
    c.add("LeakyRelu", op("LeakyRelu", alpha=0.1), SPECIAL)
    c.add("ReluOfSquaredDifference", relu_of_squared_difference, rows, columns)
    c.add("ReluOfSquaredDifference", relu_of_squared_difference, np.int32([46340, 46341, -3]), np.int32([0, 0, 4]))
    c.add("MulByZero", lambda x: x * 0.0, SPECIAL)
    c.add("SubSelf", lambda x: x - x, SPECIAL)
    c.add("SelectV2", op("SelectV2"), c.bools(8), SPECIAL, SPECIAL[::-1].copy())
    c.add("RealDiv", op("RealDiv"), np.float32([[0], [1], [-2], [INF]]), np.float32([0, 4, -INF]))
    c.add("Round", op("Round"), np.float32([*np.arange(-4, 5) + 0.5, 0.49999997, 8388609, -8388609, 3e9]))
    c.add("Cast", op("Cast", tf.int32), np.float32([0.5, 0.9, 1.5, 2.5, -0.5, -0.9, -1.5, -2.7]))
    c.add("Cast", op("Cast", tf.bool), np.float32([0, 0.25, -0.25, 256, NAN]))
    c.add("Cast", op("Cast", tf.bool), np.int32([0, 1, 2, 256, -4]))
    divisors = np.float32([3, 7, 41, 47, 55, -41, 61, 97])
    for name in ("FloorDiv", "FloorMod"):
        c.add(name, op(name), np.float32([[1], [2], [-1], [4]]) * divisors, divisors)
        c.add(name, op(name), np.int32([[7], [-7], [0], [2**31 - 1], [-(2**31) + 1], [16777217]]), np.int32([2, -2, 3, 7, -7]))
    c.add("Relu", op("Relu"), np.int32([2**31 - 1, -(2**31), 16777217, 0]))
    c.add("Pow", lambda x: [tf.pow(x, e) for e in (2.0, 3.0, 0.0, -1.0)], np.float32([-3, -0.5, 2, 1]))
    for name in ("Softmax", "LogSoftmax"):
        c.add(name, op(name), np.float32([[1000, 1001, 990], [-1000, -1001, -1200], [0, -INF, 1], [0, -200, 3]]))
    for name in ("Elu", "Softplus", "Sigmoid", "Tanh", "Selu"):
        c.add(name, op(name), np.float32([-200, -90, 90, 200]))
    c.add("ArgMax", op("ArgMax", 1, output_type=tf.int32), np.float32([[1, 3, 3, 2], [5, 5, 5, 5], [-2, -1, -1, -3]]))
    c.add("ArgMin", op("ArgMin", 1, output_type=tf.int32), np.int32([[1, 0, 0], [0, -(2**31), 5]]))
    c.add("ConcatWithEmpty", lambda x: R.ConcatV2(values=[x, np.zeros((0, 3), np.float32), x], axis=0), c.real(2, 3))
    c.add("ConcatOfMany", lambda x: R.ConcatV2(values=[x + float(k) for k in range(70)], axis=0), c.real(1, 2))
    c.add("RankSeven", lambda x: tf.reshape(tf.transpose(tf.reshape(x, [2] * 7), [0, 1, 4, 2, 5, 3, 6]), [8, 16]), c.real(128))
    c.add("Scalar", lambda x, y: tf.nn.relu(x * y) + 1.0, c.real(), c.real())
    c.add("SharedAndUnused", lambda x, y: [x, -x, x], c.real(2), c.real(3))


def more(c: Catalogue) -> None:
    for name in "Sin Cos Erf Erfc Softplus Softsign Selu Sign Expm1 Rint OnesLike Snapshot".split():
        c.add(name, op(name), c.real(*c.dims(2)))
    for name in ("Sqrt", "Log1p"):
        c.add(name, op(name), c.positive(*c.dims(2)))
    for name in ("Div", "TruncateDiv", "TruncateMod"):
        c.add(name, op(name), c.ints(3, 4), c.nonzero(4))
    for name in ("LeftShift", "RightShift"):
        c.add(name, op(name), c.ints(3, 4), c.ints(4, low=0, high=9))
    for name in "SigmoidGrad TanhGrad ReluGrad Relu6Grad SoftplusGrad SoftsignGrad".split():
        c.add(name, op(name), c.real(3, 4), c.real(3, 4, low=-7, high=7))
    c.add("ApproximateEqual", op("ApproximateEqual", tolerance=1.0), c.real(4, 4), c.real(4, 4))
    c.add("DivNoNan", op("DivNoNan"), c.real(3, 4), np.float32([0, 1, -2, 0]))
    c.add("ClipByValue", op("ClipByValue", -1.0, 0.5), c.real(3, 4))
    c.add("IdentityN", lambda *xs: R.IdentityN(input=list(xs)), c.real(2), c.ints(3))
    c.add("Select", op("Select"), c.bools(3), c.real(3, 3), c.real(3, 3))
    c.add("BroadcastTo", op("BroadcastTo", [2, 3, 4]), c.real(3, 1))
    c.add("PadV2", op("PadV2", [[1, 0], [2, 1]], -2.5), c.real(*c.dims(2)))
    for mode in ("REFLECT", "SYMMETRIC"):
        c.add("MirrorPad", op("MirrorPad", [[1, 2], [0, 2]], mode=mode), c.real(*c.dims(2, 3, 5)))
    c.add("Range", lambda x: x + tf.cast(R.Range(start=2, limit=14, delta=3), tf.float32), c.real(4))
    c.add("Size", op("Size"), c.real(*c.dims(3)))
    c.add("ArgMin", op("ArgMin", -1, output_type=tf.int32), c.real(*c.dims(3)))
    for axis in (-1, 0):
        c.add("OneHot", op("OneHot", 4, 2.0, -1.0, axis=axis), c.ints(2, 3, low=-1, high=5))
    c.add("GatherNd", op("GatherNd"), c.real(3, 3, 4), c.ints(5, 2, low=0, high=3))
    c.add("GatherV2", op("GatherV2", 0), c.real(6, 3), np.int64(c.ints(4, low=0, high=6)))
    for exclusive in (False, True):
        for reverse in (False, True):
            c.add("Cumsum", op("Cumsum", 1, exclusive=exclusive, reverse=reverse), c.real(*c.dims(3)))
    c.add("BatchMatMul", op("BatchMatMul"), c.real(2, 3, 4), c.real(2, 4, 5))
    c.add("BatchMatMulV2", op("BatchMatMulV2"), c.real(2, 1, 3, 4), c.real(3, 4, 2))
    c.add("BatchMatMulV2", op("BatchMatMulV2", adj_x=True, adj_y=True), c.real(2, 4, 3), c.real(5, 4))
    sizes = dict(zip("abcde", c.dims(5, 2, 4)))
    for equation in ("abc,cde->abde", "aecd,abcd->acbe", "abcd,cde->abe", "ab,b->a", "abc->ca", "a,b->ab"):
        operands = [c.real(*(sizes[k] for k in term)) for term in equation.split("->")[0].split(",")]
        c.add("Einsum", lambda *xs: R.Einsum(inputs=list(xs), equation=equation), *operands)
    c.add("Einsum", lambda *xs: R.Einsum(inputs=list(xs), equation="...i,ij->...j"), c.real(2, 3, 4), c.real(4, 2))
    c.add("Conv3D", op("Conv3D", c.real(2, 3, 2, 2, 3), strides=[1, 1, 2, 1, 1], padding="SAME"), c.real(1, 4, 6, 5, 2))
    c.add("LRN", op("LRN", depth_radius=2, bias=1.5, alpha=0.3, beta=0.75), c.real(1, 3, 3, 7))
    c.add("L2Loss", op("L2Loss"), c.real(3, 4))
    c.add(
        "Half",
        lambda x, y: tf.cast(tf.nn.relu(tf.cast(x, tf.float16) + tf.cast(y, tf.float16)), tf.float32),
        np.float32(c.ints(3, 4)),
        np.float32(c.ints(4)),
    )
    c.add("Bytes", lambda x: tf.cast(x, tf.float32) / 255.0, np.uint8(c.ints(2, 8, low=0, high=256)))


def rewrites(c: Catalogue) -> None:
    """Each needs a graph rewrite to stay within max_ops; constants are not counted."""

    def conv(x: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
        return tf.nn.conv2d(x, weights, 1, "SAME")

    x, w, b, scale, variance = c.real(1, 6, 6, 3), c.real(3, 3, 3, 4), c.real(4), c.real(4), c.positive(4)
    dense, depthwise = c.real(6, 4), c.real(3, 3, 4, 1)
    c.add("ReluOfSquaredDifference", relu_of_squared_difference, c.real(3, 4), c.real(3, 4), max_ops=2)
    c.add("BroadcastIntoMul", lambda p, q: p * R.BroadcastTo(input=q, shape=[5, 7]), c.real(5, 7), c.real(1, 7), max_ops=1)
    c.add("BroadcastIntoMul", lambda p, q: R.BroadcastTo(input=q, shape=[5, 7]) * p, c.real(5, 7), c.real(1, 7), max_ops=1)
    c.add("BroadcastThatMustStay", lambda p, q: p * R.BroadcastTo(input=q, shape=[5, 7]), c.real(1, 7), c.real(1, 7), max_ops=2)
    c.add(
        "AddNWithZeros",
        lambda p, q: R.AddN(inputs=[tf.zeros([2], tf.int32), p, tf.zeros([2], tf.int32), q]),
        c.ints(2),
        c.ints(2),
        max_ops=1,
    )
    c.add("CumsumOverOne", lambda p: -R.Cumsum(x=p, axis=1), c.real(3, 1, 4), max_ops=1)
    c.add("ExclusiveCumsumOverOne", lambda p: p + R.Cumsum(x=p, axis=1, exclusive=True), c.real(3, 1, 4), max_ops=1)
    c.add("ConvBias", lambda p: tf.nn.bias_add(conv(p, w), b), x, max_ops=1)
    c.add("ConvAddAdd", lambda p: conv(p, w) + b + scale, x, max_ops=1)
    c.add(
        "ConvBatchNormRelu",
        lambda p: tf.nn.relu6(
            R.FusedBatchNormV3(x=conv(p, w), scale=scale, offset=b, mean=b, variance=variance, is_training=False)[0]
        ),
        x,
        max_ops=2,
    )
    c.add(
        "DepthwiseSubMulAdd",
        lambda p: (tf.nn.depthwise_conv2d(p, depthwise, [1] * 4, "SAME") - b) * scale + b,
        c.real(1, 5, 5, 4),
        max_ops=1,
    )
    c.add("ConvUsedTwice", lambda p: (lambda y: [y, y * scale + b])(conv(p, w)), x, max_ops=3)
    c.add("PadIntoConv", lambda p: tf.nn.conv2d(tf.pad(p, [[0, 0], [1, 1], [1, 1], [0, 0]]), w, 1, "VALID"), x, max_ops=1)
    c.add(
        "PadBeforeMaxPool",
        lambda p: tf.nn.max_pool2d(tf.pad(p, [[0, 0], [1, 1], [1, 1], [0, 0]]), 2, 2, "VALID"),
        x - 4,
        max_ops=2,
    )
    c.add("DilatedConv", lambda p: tf.nn.atrous_conv2d(p, w, 2, "SAME"), x, max_ops=1)
    c.add("Dense", lambda p: tf.nn.bias_add(tf.matmul(p, dense), b), c.real(2, 6), max_ops=3)
    c.add("TransposePair", lambda p: tf.transpose(tf.tanh(tf.transpose(p, [0, 3, 1, 2])), [0, 2, 3, 1]), x, max_ops=1)
    c.add("ReshapeChain", lambda p: tf.squeeze(tf.expand_dims(tf.reshape(p, [6, 18]), 0), [0]), x, max_ops=1)
    c.add("ClampChain", lambda p: tf.minimum(tf.nn.relu(tf.nn.relu(p)), 2.0), x, max_ops=1)
    c.add("CommonSubexpression", lambda p: tf.exp(p) * tf.exp(p), x, max_ops=2)
    c.add("Neutral", lambda p: tf.abs(-(-(p * 1.0 + 0.0))), x, max_ops=1)
    c.add("GeluExact", lambda p: tf.nn.gelu(p), x)
    c.add("GeluTanh", lambda p: tf.nn.gelu(p, approximate=True), x)
    c.add("Moments", lambda p: tf.nn.moments(p, [0, 1, 2]), x)


def control(c: Catalogue) -> None:
    def branch(x: tf.Tensor) -> tf.Tensor:
        return tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2.0, lambda: tf.tanh(x))

    def counted(x: tf.Tensor) -> tf.Tensor:
        return tf.while_loop(lambda i, v: i < 4, lambda i, v: (i + 1, tf.tanh(v) + x), (0, x))[1]

    def until_large(x: tf.Tensor) -> tf.Tensor:
        return tf.while_loop(lambda v: tf.reduce_sum(v) < 100.0, lambda v: (v * 1.5,), (x,))

    def scan(x: tf.Tensor) -> tf.Tensor:
        return tf.scan(lambda total, row: tf.tanh(total + row), x)

    inner = tf.function(lambda x, y: (x * y, x - y))
    outer = tf.function(lambda x: inner(*inner(x, tf.exp(x))))
    c.add("NestedCalls", outer, c.real(2, 3))
    c.add("If", branch, c.positive(2, 3))
    c.add("If", branch, -c.positive(2, 3))
    c.add("While", counted, c.real(2, 3))
    c.add("While", until_large, c.positive(2, 3))
    c.add("IfInWhile", lambda x: tf.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, branch(v) - 1.0), (0, x))[1], c.real(4))
    c.add("TensorList", scan, c.real(5, 3))


def reported(c: Catalogue) -> None:
    """Small inputs of the kinds that users of other converters and optimisers have reported."""
    square, shared = c.real(3, 3), c.real(3)
    c.add("ArgMinOfRelu", lambda x: tf.argmin(tf.nn.relu(x), 1, tf.int32), np.float32([[3, -1, -4, 2]]))
    c.add("MulWidensBeforeMatMul", lambda x: (x * shared) @ square, c.real(2, 1))
    c.add("SharedConstantAfterMatMul", lambda x: tf.nn.bias_add(x @ square, shared) * shared + shared, c.real(2, 3))
    c.add("ColumnAddedToMatMul", lambda x: x @ square + shared[:, None], c.real(3, 3))
    c.add("UnpackThenConcat", lambda x: tf.reshape(tf.concat(tf.unstack(x[..., None], axis=1), 0), [3, 2]), c.real(3, 2))
    c.add("ShrinkWithStride", op("StridedSlice", [1], [2], [3], shrink_axis_mask=1), c.real(4))
    c.add("StrideLongerThanExtent", lambda x: x[:, :, 1:4:4], c.real(1, 10, 4))
    c.add("StridesOnRankFive", lambda x: x[::2, ::2, ::2, ::2, ::2], c.real(3, 3, 3, 3, 3))
    c.add("NearestHalfPixel", op("ResizeNearestNeighbor", [41, 10], half_pixel_centers=True), c.real(1, 2, 5, 1))
    c.add("ResizeToComputedSize", lambda x: R.ResizeBilinear(images=x, size=R.Shape(input=x)[1:3] * 2), c.real(1, 3, 4, 2))
    c.add("BatchMatMulOfMatrices", op("BatchMatMulV2"), c.real(1, 2), c.real(2, 1))
    c.add("CastToInt8", op("Cast", tf.int8), np.float32([0.5, 3.5, -3.5, 126.9]))
    c.add("FloorDivNearOverflow", op("FloorDiv"), np.int32([-65536, 65536]), np.int32([65535, -65535]))


GROUPS = {
    "seed": [seed_elementwise, seed_reductions, seed_shapes, seed_layers],
    "edge": [edge],
    "reported": [reported],
    "more": [more],
    "rewrite": [rewrites],
    "control": [control],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for group, families in GROUPS.items():
        catalogue = Catalogue(args.out / group, args.seed)
        for family in families:
            family(catalogue)
        print(group, catalogue.counts.total())
