#!/usr/bin/env python3
"""Writes graphs with the results of `tf.gradients`, for every op that has a gradient rule. Values follow --seed."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cases import largest, write_case
from make_ops import Catalogue, R, op, tf, trace


class Probes(Catalogue):
    """One case of many ops, each on inputs of its own."""

    def __init__(self, folder: Path, seed: int) -> None:
        super().__init__(folder, seed)
        self.probes: list[tuple[Callable, Callable, tuple[np.ndarray, ...]]] = []

    def probe(self, build: Callable, *inputs: np.ndarray, like: Callable | None = None) -> None:
        """`like` stands in where TensorFlow has no CPU kernel for `build`, or for its gradient."""
        self.probes.append((build, like or build, inputs))

    def tied(self, *shape: int) -> np.ndarray:
        return np.float32(self.ints(*shape, low=-1, high=2))

    def weighted(self, native: bool, *placeholders: tf.Tensor) -> list[tf.Tensor]:
        """Under a plain sum every element would get the same gradient, which would hide where it goes."""
        left, outputs = iter(placeholders), []
        for build, like, inputs in self.probes:
            results = tf.nest.flatten((build if native else like)(*(next(left) for _ in inputs)))
            for k, result in enumerate(results):
                weights = (np.arange(result.shape.num_elements()) * 5 + 3 * k) % 13 / 4 - 1.125
                outputs.append(result * tf.constant(weights.reshape(result.shape), result.dtype))
        return outputs

    def record(self) -> None:
        feeds = {f"in{k}": x for k, x in enumerate(np.asarray(x) for *_, inputs in self.probes for x in inputs)}
        wrt = [name for name, x in feeds.items() if x.dtype.kind == "f"]
        model, outputs = trace(lambda *xs: self.weighted(True, *xs), feeds)
        graph, _ = trace(lambda *xs: self.weighted(False, *xs), feeds)
        config = tf.compat.v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with graph.as_default(), tf.compat.v1.Session(config=config) as session:
            ys, xs = ([graph.get_tensor_by_name(f"{name}:0") for name in names] for names in (outputs, wrt))
            gradients = [tf.convert_to_tensor(g) for g in tf.gradients(ys, xs, unconnected_gradients="zero")]
            results = [np.asarray(r) for r in session.run(gradients, {f"{name}:0": x for name, x in feeds.items()})]
        write_case(self.folder, feeds, dict(zip(wrt, results)), [1e-5 * largest(r) for r in results], summed=outputs)
        (self.folder / "model.pb").write_bytes(model.as_graph_def().SerializeToString(deterministic=True))


def arithmetic(c: Probes) -> None:
    for name in "Identity Neg Square Floor Ceil Round Rint Sign StopGradient Exp Expm1 Sin Cos Erf Erfc".split():
        c.probe(op(name), c.real(4))
    for name in "Reciprocal Inv Sqrt Rsqrt Log Log1p".split():
        c.probe(op(name), c.positive(4))
    for name in "Add AddV2 Sub Mul MulNoNan SquaredDifference Atan2".split():
        c.probe(op(name), c.real(2, 1, 3), c.real(2, 1))
    for name in "RealDiv Div FloorMod FloorDiv".split():
        c.probe(op(name), c.real(3), c.positive(2, 1))
    c.probe(op("DivNoNan"), c.real(), np.float32([2, 0, -0.5]))
    c.probe(op("Pow"), c.positive(2, 3), c.real(3))
    c.probe(op("Pow"), np.float32([-2, 0, 3]), np.float32([3, 2, 0]))
    c.probe(lambda x, y: tf.add_n([x, y, x]), c.real(3), c.real(3))
    c.probe(op("EnsureShape", [3]), c.real(3))
    c.probe(op("Snapshot"), c.real(3), like=tf.identity)
    c.probe(lambda x: tf.cast(tf.cast(x, tf.float16), tf.float32), c.real(3))
    c.probe(lambda x: x * tf.stop_gradient(x) + tf.cast(tf.cast(x, tf.int32), tf.float32), c.real(3))


def kinks(c: Probes) -> None:
    for name in "Abs Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Sigmoid Tanh".split():
        c.probe(op(name), np.float32([*c.real(4), 0, 6, 7]))
    for name in "ReluGrad Relu6Grad SoftplusGrad SigmoidGrad TanhGrad".split():
        c.probe(op(name), c.real(5), c.real(5, low=-4, high=8))
    c.probe(op("SoftsignGrad"), c.real(5), c.real(5), like=lambda d, x: d / tf.square(1 + tf.abs(x)))
    for name in "Sqrt Rsqrt Reciprocal".split():
        c.probe(lambda x, name=name: tf.where(x > 0, op(name)(x), 0.0), np.float32([0, 1, 4]))
    c.probe(lambda x: tf.reduce_max(tf.norm(x[:, None] - x[None], axis=-1), 1), c.real(3, 2))
    for name in "Maximum Minimum".split():
        c.probe(op(name), c.tied(3, 4), c.tied(4))
    c.probe(op("Select"), np.array([True, False]), c.real(2, 3), c.real(2, 3))
    c.probe(op("SelectV2"), np.array([[True], [False]]), c.real(3), c.real())
    c.probe(op("ClipByValue"), np.float32([-2, -1, 0, 1, 2, 3]), np.float32(-1), np.float32(1))


def reductions(c: Probes) -> None:
    for name in "Sum Mean Max Min Prod".split():
        c.probe(op(name, [0, -1]), c.tied(2, 3, 2) * 2)
        c.probe(op(name, 1, keep_dims=True), c.real(2, 3))
    c.probe(op("Prod", 1), np.float32([[2, 0, 3], [0, 0, 5]]))
    c.probe(op("L2Loss"), c.real(2, 2))
    for name in "Cumsum Cumprod".split():
        c.probe(op(name, -1), c.real(2, 3))
        c.probe(op(name, 0, exclusive=True, reverse=True), c.real(3, 2))
    for name in "Softmax LogSoftmax".split():
        c.probe(op(name), c.real(2, 4))


def layout(c: Probes) -> None:
    margins = [[1, 2], [2, 0]]
    for build in (
        *(op("Reshape", [2, -1]), op("ExpandDims", 1), op("Transpose", [1, 0]), op("ReverseV2", [-1])),
        *(op("BroadcastTo", [2, 3, 4]), op("Tile", [2, 3]), op("Roll", [1, -2], [0, 1]), op("MatrixBandPart", 1, 0)),
        *(op("Pad", margins), op("PadV2", margins, 2.5), op("MirrorPad", margins, "REFLECT")),
        *(op("MirrorPad", margins, "SYMMETRIC"), op("Slice", [1, 1], [-1, 2]), op("Unpack", 4, 1)),
        *(op("SplitV", [1, -1], 1, 2), op("ReverseSequence", np.int64([2, 4, 1]), 1)),
        lambda x: R.Split(axis=-1, value=x, num_split=2)[1],
        lambda x: x[::-2, None, 1::2],
        lambda x: x[..., -1],
    ):
        c.probe(build, c.real(3, 4))
    c.probe(op("Transpose", [1, 2, 0]), c.real(2, 3, 2))
    c.probe(op("Squeeze"), c.real(1, 3, 1))
    c.probe(lambda x: R.Fill(dims=[2, 2], value=x), c.real())
    c.probe(lambda x, start: tf.slice(x, start, [2]), c.real(5), np.int32([2]))
    c.probe(lambda x, y: tf.concat([x, y, x], -1), c.real(2, 1), c.real(2, 3))
    c.probe(lambda x, y: tf.stack([x, y], 1), c.real(3), c.real(3))
    c.probe(lambda x, i, y: tf.identity_n([x, i, y])[::2], c.real(2), c.ints(2), c.real(3))
    c.probe(op("SpaceToDepth", 2), c.real(1, 2, 4, 2))
    c.probe(op("DepthToSpace", 2), c.real(1, 1, 2, 8))
    c.probe(op("SpaceToBatchND", [2], [[1, 0]]), c.real(2, 3, 2))
    c.probe(op("BatchToSpaceND", [2], [[0, 1]]), c.real(4, 2, 2))


def indexing(c: Probes) -> None:
    places = np.int32([[1, 0], [2, 1], [1, 0]])
    c.probe(op("Gather"), c.real(4, 2), np.int32([[3, 0], [3, 3]]))
    c.probe(op("GatherV2", [2, 0, 2], -2), c.real(2, 3, 2))
    c.probe(op("GatherV2", 2, batch_dims=1), c.real(2, 2, 3), np.int32([[1, 1], [2, 0]]))
    c.probe(op("GatherNd", places), c.real(3, 2, 2))
    c.probe(lambda x: tf.math.top_k(x, 2).values, c.real(2, 4))
    c.probe(lambda x: tf.scatter_nd(places, x, [3, 2]), c.real(3))
    for name in "TensorScatterAdd TensorScatterSub".split():
        c.probe(lambda x, y, name=name: op(name)(x, places, y), c.real(3, 2), c.real(3))
    c.probe(lambda x: tf.ensure_shape(tf.math.segment_sum(x, [0, 0, 2]), [3, 2]), c.real(3, 2))
    c.probe(op("UnsortedSegmentSum", [2, -1, 2, 0], 3), c.real(4, 2))


def in_nhwc(build: Callable) -> Callable:
    """For inputs whose first, and results, have channels first."""
    return lambda x, *rest: tf.transpose(build(tf.transpose(x, [0, 2, 3, 1]), *rest), [0, 3, 1, 2])


def layers(c: Probes) -> None:
    for p, q in ((False, False), (False, True), (True, False), (True, True)):
        c.probe(op("MatMul", p, q), c.real(*[2, 3][:: 1 - 2 * p]), c.real(*[3, 4][:: 1 - 2 * q]))
    c.probe(op("BatchMatMul", adj_x=True), c.real(2, 3, 2), c.real(2, 3, 1))
    c.probe(op("BatchMatMulV2", adj_y=True), c.real(2, 1, 2, 3), c.real(3, 2, 3))
    c.probe(op("BatchMatMulV3", tf.float32), c.real(2, 2, 3), c.real(3, 2))
    for equation, *shapes in (("...i,ij->...j", (2, 2, 3), (3, 2)), ("abc,cd->da", (2, 3, 2), (2, 3)), ("iij->j", (2, 2, 3))):
        c.probe(lambda *xs, equation=equation: R.Einsum(inputs=xs, equation=equation), *(c.real(*shape) for shape in shapes))
    c.probe(op("BiasAdd"), c.real(2, 2, 3), c.real(3))
    c.probe(op("BiasAdd", "NCHW"), c.real(2, 3, 1, 2), c.real(3))
    c.probe(op("LRN", 1, 2.0, 0.5, 0.75), c.real(1, 1, 2, 4))
    # TensorFlow gives the stored mean and variance no gradient, so they are constants.
    mean, variance = c.real(3), c.positive(3)
    for name, order, shape in (("", "NHWC", (2, 2, 1, 3)), ("V2", "NHWC", (1, 2, 2, 3)), ("V3", "NCHW", (2, 3, 1, 2))):
        for training in (False, True):
            norm = op(f"FusedBatchNorm{name}", mean, variance, epsilon=1e-3, data_format=order, is_training=training)
            c.probe(lambda *xs, norm=norm: norm(*xs)[0], c.real(*shape), c.real(3), c.real(3))


def dilated(w: tf.Tensor) -> tf.Tensor:
    """A filter of 2 x 2 taps, with zeros between them."""
    zeros = tf.pad(w, [[0, 1], [0, 1], [0, 0], [0, 0]])
    return tf.gather(tf.gather(zeros, [0, 2, 1]), [0, 2, 1], axis=1)


def convolutions(c: Probes) -> None:
    one, two, margins = [1, 1, 1, 1], [1, 2, 2, 1], [0, 0, 2, 0, 1, 3, 0, 0]
    for name in "Conv2D DepthwiseConv2dNative".split():
        image, taps = c.real(2, 5, 4, 2), c.real(2, 2, 2, 2)
        same = op(name, two, "SAME")
        c.probe(same, image, c.real(3, 3, 2, 2))
        c.probe(op(name, two, "VALID"), image, taps)
        c.probe(op(name, two, "EXPLICIT", explicit_paddings=margins), image, taps)
        c.probe(op(name, one, "SAME", dilations=two), image, taps, like=lambda x, w, n=name: op(n, one, "SAME")(x, dilated(w)))
        c.probe(op(name, [1, 1, 2, 2], "SAME", data_format="NCHW"), c.real(1, 2, 4, 3), taps, like=in_nhwc(same))

    def grouped(x: tf.Tensor, w: tf.Tensor) -> tf.Tensor:
        return tf.concat([tf.nn.conv2d(p, q, 1, "VALID") for p, q in zip(tf.split(x, 2, 3), tf.split(w, 2, 3))], 3)

    c.probe(op("Conv2D", one, "VALID"), c.real(2, 3, 2, 4), c.real(2, 1, 2, 4), like=grouped)
    c.probe(lambda w, x: op("Conv2DBackpropInput", two, "SAME")([2, 4, 5, 2], w, x), c.real(3, 2, 2, 3), c.real(2, 2, 3, 3))
    steps, volume = [1, 2, 1, 2, 1], [1, 3, 2, 4, 2]
    c.probe(op("Conv3D", steps, "SAME"), c.real(*volume), c.real(2, 2, 1, 2, 2))
    c.probe(lambda w, x: op("Conv3DBackpropInputV2", steps, "SAME")(volume, w, x), c.real(2, 1, 2, 2, 1), c.real(1, 2, 2, 2, 1))


def resampling(c: Probes) -> None:
    window, steps = [1, 3, 2, 1], [1, 2, 1, 1]
    for name in "MaxPool AvgPool".split():
        valid = op(name, window, steps, "VALID")
        c.probe(op(name, window, steps, "SAME"), c.tied(2, 5, 3, 2))
        c.probe(op(name, [1, 1, 3, 2], [1, 1, 2, 1], "VALID", data_format="NCHW"), c.real(1, 2, 6, 3), like=in_nhwc(valid))
    c.probe(op("MaxPoolV2", [1, 2, 2, 1], [1, 2, 2, 1], "VALID"), c.tied(1, 5, 4, 2))
    for name in "ResizeBilinear ResizeNearestNeighbor".split():
        c.probe(op(name, [5, 2], half_pixel_centers=True), c.real(1, 3, 4, 2))
        c.probe(op(name, [4, 5], align_corners=True), c.real(2, 2, 3, 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for family in (arithmetic, kinks, reductions, layout, indexing, layers, convolutions, resampling):
        probes = Probes(args.out / "gradients" / family.__name__, args.seed)
        family(probes)
        probes.record()
        print(family.__name__, len(probes.probes))
