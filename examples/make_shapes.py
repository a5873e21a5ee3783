#!/usr/bin/env python3
"""Trains a small network that tells four shapes apart, and freezes it as shapes.pb. Needs TensorFlow 2.18.

Its input `image` is 1x24x24x1. Its output `probabilities` is 1x4: disc, square, triangle, cross.
It labels 99.8% of 2,000 new images rightly. shapes_input.npy is one of them, a triangle.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

SHAPES = ["disc", "square", "triangle", "cross"]
SIDE = 24
STEPS = 800
BATCH = 32

Array = NDArray[Any]
Weights = dict[str, tf.Tensor]
Normalise = Callable[[tf.Tensor, str], tf.Tensor]


def draw(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Returns noisy images of shapes in any place, size and rotation, and their labels."""

    def uniform(low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, 1, 1))

    rows, columns = np.mgrid[:SIDE, :SIDE]
    radius, angle = uniform(6, 9), uniform(0, 2 * np.pi)
    points = (columns - uniform(9, 14) + 1j * (rows - uniform(9, 14))) * np.exp(1j * angle) / radius
    x, y = points.real, points.imag
    far, near = np.maximum(abs(x), abs(y)), np.minimum(abs(x), abs(y))
    masks = np.stack([abs(points) < 0.85, far < 0.75, (y > -0.5) & (np.sqrt(3) * abs(x) < 1 - y), (far < 1) & (near < 0.3)])
    labels = rng.integers(len(SHAPES), size=count)
    images = masks[labels, np.arange(count)] * uniform(0.6, 1) + rng.normal(0, 0.1, (count, SIDE, SIDE))
    return images[..., None].astype(np.float32), labels


def initial_weights(rng: np.random.Generator) -> Weights:
    filters = {
        "conv1": (3, 3, 1, 16),
        "depthwise": (3, 3, 16, 1),
        "pointwise": (1, 1, 16, 32),
        "conv2": (3, 3, 32, 32),
    }
    values = {"dense": rng.normal(0, 0.1, (32, len(SHAPES))), "bias": np.zeros(len(SHAPES))}
    for name, shape in filters.items():
        channels = shape[2] if name == "depthwise" else shape[3]
        values |= {name: rng.normal(0, 0.1, shape), f"{name}_scale": np.ones(channels), f"{name}_offset": np.zeros(channels)}
    return {name: tf.Variable(value, dtype=tf.float32) for name, value in values.items()}


def logits(image: tf.Tensor, w: Weights, normalise: Normalise) -> tf.Tensor:
    x = tf.nn.relu(normalise(tf.nn.conv2d(image, w["conv1"], 1, "SAME"), "conv1"))
    x = tf.nn.max_pool2d(x, 2, 2, "VALID")
    x = tf.nn.relu6(normalise(tf.nn.depthwise_conv2d(x, w["depthwise"], [1, 1, 1, 1], "SAME"), "depthwise"))
    x = tf.nn.relu6(normalise(tf.nn.conv2d(x, w["pointwise"], 1, "SAME"), "pointwise"))
    x = tf.nn.avg_pool2d(x, 2, 2, "VALID")
    x = tf.nn.relu(normalise(tf.nn.conv2d(x, w["conv2"], 1, "SAME"), "conv2"))
    x = tf.reshape(tf.reduce_mean(x, [1, 2], keepdims=True), [-1, 32])
    return tf.nn.bias_add(tf.matmul(x, w["dense"]), w["bias"])


def train(rng: np.random.Generator) -> dict[str, Array]:
    """Returns the weights, with each batch norm's mean and variance over one large batch."""
    weights = initial_weights(rng)
    statistics: Weights = {}

    def by_batch(x: tf.Tensor, name: str) -> tf.Tensor:
        y, statistics[f"{name}_mean"], statistics[f"{name}_variance"] = tf.compat.v1.nn.fused_batch_norm(
            x, weights[f"{name}_scale"], weights[f"{name}_offset"]
        )
        return y

    optimizer = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.CosineDecay(0.01, STEPS))

    @tf.function(autograph=False)
    def step(images: tf.Tensor, labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits(images, weights, by_batch)))
        variables = list(weights.values())
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))

    for _ in range(STEPS):
        step(*draw(rng, BATCH))
    logits(draw(rng, 1024)[0], weights, by_batch)
    return {name: value.numpy() for name, value in (weights | statistics).items()}


def freeze(values: dict[str, Array]) -> tf.Graph:
    graph = tf.Graph()
    with graph.as_default():
        weights = {name: tf.constant(value, name=name) for name, value in values.items()}

        def by_statistics(x: tf.Tensor, name: str) -> tf.Tensor:
            operands = (weights[f"{name}_{part}"] for part in ("scale", "offset", "mean", "variance"))
            return tf.compat.v1.nn.fused_batch_norm(x, *operands, is_training=False)[0]

        image = tf.compat.v1.placeholder(tf.float32, (1, SIDE, SIDE, 1), "image")
        tf.nn.softmax(logits(image, weights, by_statistics), name="probabilities")
    return graph


def main() -> None:
    rng = np.random.default_rng(0)
    graph = freeze(train(rng))
    images, labels = draw(rng, 2000)
    with tf.compat.v1.Session(graph=graph) as session:
        answers = np.array([session.run("probabilities:0", {"image:0": image[None]}).argmax() for image in images])
    print(f"accuracy of the frozen graph on {len(labels)} new images: {np.mean(answers == labels):.2%}")
    here = Path(__file__).parent
    (here / "shapes.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.save(here / "shapes_input.npy", images[labels == SHAPES.index("triangle")][:1])


if __name__ == "__main__":
    main()
