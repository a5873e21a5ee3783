#!/usr/bin/env python3
"""Writes cases for the ops that sort, scatter, crop or reinterpret, from TensorFlow and TFLite. Values follow --seed."""

import argparse
from pathlib import Path

import numpy as np

import make_int8
import make_ops
from make_int8 import RELU6, SAME, VALID
from make_ops import INF, NAN, R, tf
from tflite_model import Model, Quant, Tensor, options

EDGES = np.float32([0.0, -0.0, INF, -INF, NAN, 1, -1, 0.4142, 3e38, -1e38, 1e-30, -2e-37])
Y, X = (np.ascontiguousarray(grid) for grid in np.meshgrid(EDGES, EDGES))
LOWEST, HIGHEST = np.iinfo(np.int32).min, np.iinfo(np.int32).max


def tied(c: make_ops.Catalogue, *shape: int) -> np.ndarray:
    return c.rng.choice(np.float32([INF, -INF, -INF, 0.0, -0.0, *range(-9, 9)]), shape)


def indices(c: make_ops.Catalogue | make_int8.Catalogue, size: int, *shape: int) -> np.ndarray:
    return np.int32(c.rng.integers(0, size, shape))


def rankings(c: make_ops.Catalogue) -> None:
    def top_k(short: tf.Tensor, long: tf.Tensor, whole: tf.Tensor, small: tf.Tensor) -> list:
        return [
            *(tf.math.top_k(short, k) for k in (1, 4, 9)),
            *(tf.math.top_k(long, k) for k in (3, 131)),
            tf.math.top_k(whole, 67, index_type=tf.int64),
            tf.math.top_k(small, 20, index_type=tf.int16),
        ]

    def searches(rows: tf.Tensor, values: tf.Tensor, whole: tf.Tensor) -> list:
        return [
            *(tf.searchsorted(rows[:, :n], values, side) for n in (1, 37) for side in ("left", "right")),
            R.Bucketize(input=values, boundaries=[-2.0, 0.0, 0.0, 2.5]),
            R.Bucketize(input=whole, boundaries=[0.5, 16777220.0]),
        ]

    whole = c.rng.choice(np.int32([LOWEST, HIGHEST, -1, 0, 5]), 67)
    c.add("TopK", top_k, tied(c, 2, 3, 9), tied(c, 2, 131), whole, np.uint8(indices(c, 256, 70)), atol=0.0)
    values = np.concatenate([tied(c, 2, 20), np.float32([[NAN], [0.5]])], 1)
    c.add("Search", searches, np.sort(tied(c, 2, 37)), values, np.int32([0, 1, 16777217, 16777219]))


def scatters(c: make_ops.Catalogue) -> None:
    repeated, distinct = indices(c, 3, 2, 5, 2), np.int32([[3], [0]])

    def by_coordinates(table: tf.Tensor, at: tf.Tensor, updates: tf.Tensor, rows: tf.Tensor) -> list:
        kinds = [R.TensorScatterUpdate, R.TensorScatterAdd, R.TensorScatterSub, R.TensorScatterMax, R.TensorScatterMin]
        return [
            *(kind(tensor=table, indices=repeated, updates=updates) for kind in kinds),
            *(kind(tensor=table, indices=at, updates=updates) for kind in kinds[:2]),
            *(kind(tensor=table, indices=distinct, updates=rows) for kind in kinds[1:3]),
            tf.scatter_nd(repeated, updates > 1, table.shape),
            R.SparseToDense(sparse_indices=at[0], output_shape=[3, 4], sparse_values=updates[0, :, 0],
                            default_value=updates[1, 0, 0], validate_indices=False),
        ]  # fmt: skip

    def by_segment(data: tf.Tensor, ids: tf.Tensor, wild: tf.Tensor) -> list:
        kinds = [R.UnsortedSegmentSum, R.UnsortedSegmentProd, R.UnsortedSegmentMax, R.UnsortedSegmentMin]
        return [
            *(kind(data=data, segment_ids=ids, num_segments=5) for kind in kinds),
            R.UnsortedSegmentMax(data=tf.cast(data * 9, tf.int32), segment_ids=[2, 0], num_segments=3),
            R.UnsortedSegmentSum(data=wild, segment_ids=ids, num_segments=5),
            R.SegmentSum(data=data[0], segment_ids=[1, 1, 1, 2, 4, 4]),
        ]

    c.add("Scatter", by_coordinates, c.real(4, 3, 2), np.int64(indices(c, 3, 2, 5, 2)), c.real(2, 5, 2), c.real(2, 3, 2))
    wild = c.real(2, 6)
    wild[0, :2] = NAN, INF  # They must stay in their own segments.
    c.add("Segments", by_segment, c.real(2, 6, 3), indices(c, 5, 2, 6) - 1, wild, atol=1e-5)


def displacements(c: make_ops.Catalogue) -> None:
    def moved(x: tf.Tensor, shifts: tf.Tensor, lengths: tf.Tensor) -> list:
        return [
            tf.roll(x, [1, -9, 4, 3], [1, -1, 1, 0]),
            tf.roll(x, shifts, [2, 0]),
            tf.reverse_sequence(x, lengths, seq_axis=2, batch_axis=1),
            tf.reverse_sequence(x, [3, 0, 1, 2, 3], seq_axis=0, batch_axis=2),
            R.MatrixDiag(diagonal=x[0]),
            R.MatrixSetDiag(input=x, diagonal=x[:, :, 0]),
            tf.linalg.diag(x[0], k=-1, padding_value=7.0),
            tf.linalg.diag(x[0, 0], k=2, num_rows=6),
            tf.linalg.set_diag(x, x[:, 0, :3], k=2),
            tf.linalg.set_diag(x, x[:, 0, :1], k=-3),
            R.Empty(shape=[4, 5], dtype=tf.float32, init=True) + x,
            R.BroadcastArgs(s0=lengths, s1=[1, 1, 2, 1, 1]),
        ]

    c.add("Displace", moved, c.real(3, 4, 5), np.int32([-13, HIGHEST]), np.int32([0, 2, 5, 1]))


def crops(c: make_ops.Catalogue) -> None:
    def resized(image: tf.Tensor, boxes: tf.Tensor, which: tf.Tensor) -> list:
        return [
            tf.image.crop_and_resize(image, boxes, which, [7, 4], extrapolation_value=-9.0),
            tf.image.crop_and_resize(image, boxes, which, [1, 13]),
            tf.image.crop_and_resize(tf.cast(image * 40, tf.int8), boxes, which, [3, 1], "nearest"),
        ]

    def patches(image: tf.Tensor) -> list:
        forms = [((2, 4), (2, 4), (1, 1), "VALID"), ((3, 2), (2, 3), (1, 2), "VALID"), ((2, 3), (4, 1), (3, 1), "SAME"),
                 ((4, 3), (4, 3), (1, 1), "SAME"), ((1, 1), (6, 5), (1, 1), "SAME")]  # fmt: skip
        return [tf.image.extract_patches(image, *([1, *pair, 1] for pair in lists), padding) for *lists, padding in forms]

    # Whether a box that ends on the edge is inside hangs on the last bit.
    on_edge = np.concatenate([c.real(8, 2, low=0, high=1), np.ones((8, 2), np.float32)], 1)
    boxes = np.concatenate([np.float32([[0, 0, 1, 1], [1, 1, 0, 0]]), on_edge, c.real(4, 4, low=-0.3, high=1.3)])
    c.add("CropAndResize", resized, c.real(2, 6, 8, 2), boxes, indices(c, 2, len(boxes)))
    c.add("Patches", patches, c.real(2, 6, 8, 2))


def bits(c: make_ops.Catalogue) -> None:
    def bitcasts(whole: tf.Tensor, real: tf.Tensor, small: tf.Tensor, half: tf.Tensor) -> list:
        return [
            *(tf.bitcast(whole, to) for to in (tf.float32, tf.int16, tf.uint8)),
            *(tf.bitcast(real, to) for to in (tf.int32, tf.int8)),
            tf.bitcast(small, tf.int8),
            tf.bitcast(small, tf.int32),
            tf.bitcast(small[:, :2], tf.int16),
            tf.bitcast(half, tf.int16),
            tf.cast(tf.bitcast(small[:, :2], tf.float16), tf.float32),
        ]

    every_exponent = np.int32(np.arange(1, 255) << 23 | indices(c, 1 << 23, 254) | indices(c, 2, 254) << 31)
    real = np.concatenate([EDGES, every_exponent.view(np.float32)])
    half = np.float16([0.0, -0.0, INF, -INF, 65504, 2**-14, *c.real(20)])
    c.add("Bitcast", bitcasts, real.view(np.int32), real, np.uint8(indices(c, 256, 30, 4)), half, atol=0.0, rtol=0.0)
    c.add("Atan2", lambda y, x, p, q: [tf.atan2(y, x), tf.atan2(p, q)], Y, X, c.real(20, 1), c.real(15), atol=2e-38, rtol=5e-7)


def placing(c: make_int8.Catalogue, m: Model, dtype: str, quant: Quant | None) -> None:
    def data(*shape: int) -> Tensor:
        return m.input((c.bytes(*shape) if quant else c.real(*shape)).astype(dtype), quant)

    def op(builtin: str, *operands: Tensor, results: int = 1) -> list[Tensor]:
        return m.op(builtin, list(operands), quant, dtype=dtype, results=results)

    x, at = data(3, 4, 5), m.input(indices(c, 3, 6, 2))
    m.retype(op("TOPK_V2", data(2, 70), m.ints([6]), results=2)[1], "int32")
    op("SCATTER_ND", at, data(6, 2), m.ints([3, 4, 2]))
    op("SPARSE_TO_DENSE", at, m.ints([4, 3]), data(6), data(1))
    if dtype != "uint8":  # For which TFLite has no kernel.
        for start in ([0, 1, 2], [-4, HIGHEST, 9]):
            op("DYNAMIC_UPDATE_SLICE", x, data(3, 1, 2), m.input(np.int32(start)))
        op("DYNAMIC_UPDATE_SLICE", x, data(2, 4, 3), m.ints([1, 1, 1]))
    op("MATRIX_DIAG", data(2, 3))
    op("MATRIX_SET_DIAG", x, data(3, 4))
    op("DILATE", x, m.ints([2, 1, 3]), m.constant(np.array([5], dtype), quant))
    m.retype(op("HASHTABLE_LOOKUP", m.input(np.int32([4, -9, 3, 99, -2])), m.ints([-2, 4, 7]), x, results=2)[1], "uint8")
    m.op("RANK", [x], None, dtype="int32")


def builtins(c: make_int8.Catalogue) -> None:
    for dtype, quant in (("float32", None), ("int8", Quant(0.1, -7)), ("uint8", Quant(0.1, 131))):
        with c.case(f"placing_{dtype}") as m:
            placing(c, m, dtype, quant)
    with c.case("segments") as m:
        m.kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"  # SEGMENT_SUM has one kernel, which only this one lists.
        x, ids = m.input(c.real(6, 3)), m.input(indices(c, 4, 6) - 1)
        for kind in ("SUM", "PROD"):
            m.op(f"UNSORTED_SEGMENT_{kind}", [x, ids, m.ints([4])], None)
        for kind in ("MAX", "MIN"):
            m.op(f"UNSORTED_SEGMENT_{kind}", [x, m.ints([1, 0, -1, 1, 2, 1]), m.ints(3)], None)
        m.op("SEGMENT_SUM", [x, m.ints([0, 0, 0, 1, 2, 2])], None)
        m.op("REVERSE_SEQUENCE", [x, m.input(np.int32([6, 1, 3]))], None, options("ReverseSequence", seqDim=0, batchDim=1))
        m.op("BUCKETIZE", [m.input(EDGES)], None, options("Bucketize", boundaries=[-1.0, 0.0, 0.5]), "int32")
    with c.case("bits") as m:
        for dtype in ("int8", "uint8", "int16", "int32"):
            x = m.input(c.rng.integers(LOWEST, HIGHEST, (5, 4)).astype(dtype))
            m.op("BITWISE_XOR", [x, m.input(c.bytes(4).astype(dtype))], None, dtype=dtype)
            m.op("RIGHT_SHIFT", [x, m.input(np.array([-3, 1, 7, 40]).astype(dtype))], None, dtype=dtype)
        m.op("BITCAST", [x], None, dtype="int8")
        m.op("BITCAST", [m.input(c.real(9))], None, dtype="int32")
        m.op("BROADCAST_ARGS", [m.input(np.int32([3, 1, 2])), m.ints([4, 1])], None, dtype="int32")
    with c.case("floats") as m:
        m.op("ATAN2", [m.input(Y), m.input(X)], None)
        image = m.input(c.real(2, 5, 6, 2) * 3)
        for padding, activation in ((SAME, 0), (VALID, RELU6)):
            window = {"filterHeight": 3, "filterWidth": 2, "strideH": 2, "strideW": 1}
            m.op("L2_POOL_2D", [image], None, options("Pool2D", padding=padding, fusedActivationFunction=activation, **window))
        for low, high, count in ((-6.0, 6.0, 8), (-0.75, 3.0, 4), (0.0, 2.7, 2)):
            halves = np.float32(np.arange(-40, 41) * (high - low) / (2**count - 1) / 2)
            m.op(
                "FAKE_QUANT",
                [m.input(np.concatenate([halves, EDGES]))],
                None,
                options("FakeQuant", min=low, max=high, numBits=count),
            )
    with c.case("stablehlo") as m:
        m.kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
        for dtype in ("float32", "int32"):
            pair = [m.input((c.real(2, 5) * 9).astype(dtype)) for _ in range(2)]
            for kind in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
                m.op(f"STABLEHLO_{kind}", pair, None, dtype=dtype)
    with c.case("local_response_normalization") as m:
        m.kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"  # The reference kernel's window is one channel short.
        image = m.input(c.real(1, 2, 2, 7))
        for radius, beta in ((0, 0.5), (2, 0.75), (9, 1.0)):
            table = options("LocalResponseNormalization", radius=radius, bias=1.5, alpha=0.25, beta=beta)
            m.op("LOCAL_RESPONSE_NORMALIZATION", [image], None, table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for family in (rankings, scatters, displacements, crops, bits):
        family(make_ops.Catalogue(args.out / "indexing", args.seed))
    builtins(make_int8.Catalogue(args.out / "indexing_tflite", args.seed))
