"""usage: quantize_networks.py FOLDER [NAME...]    Writes float networks as cases, each with samples.

Each is trained for a short while, since that shapes weights and activations. `calibration.npy` and `held_out.npy` are
drawn as the training data is.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from cases import write_case
from make_models import export
from npu_networks import conv, network
from pictures import CLASSES, Array, pictures

layers = keras.layers
Batch = tuple[Array, Array]
TOKENS, LENGTH = 100, 32


def logits(x: tf.Tensor) -> tf.Tensor:
    return layers.Dense(CLASSES)(layers.GlobalAveragePooling2D()(x))


def residual(x: tf.Tensor) -> tf.Tensor:
    x = conv(x, 16, activation=layers.ReLU())
    for channels, stride in (16, 1), (32, 2), (32, 1), (64, 2), (64, 1):
        y = conv(conv(x, channels, 3, stride, layers.ReLU()), channels)
        x = layers.ReLU()(y + (x if stride == 1 else conv(x, channels, 1, stride)))
    return logits(x)


def depthwise(x: tf.Tensor) -> tf.Tensor:
    x = conv(x, 16, activation=layers.ReLU(6))
    for channels, stride in (24, 2), (24, 1), (32, 2), (32, 1), (64, 2), (64, 1):
        y = conv(x, 4 * x.shape[-1], 1, activation=layers.ReLU(6))
        y = conv(layers.ReLU(6)(layers.BatchNormalization()(layers.DepthwiseConv2D(3, stride, "same")(y))), channels, 1)
        x = x + y if stride == 1 else y
    return logits(conv(x, 128, 1, activation=layers.ReLU(6)))


def super_resolution(x: tf.Tensor) -> tf.Tensor:
    for channels, size in (32, 5), (12, 1), (12, 3), (12, 3), (32, 1):
        x = layers.PReLU(shared_axes=[1, 2])(layers.Conv2D(channels, size, padding="same")(x))
    return layers.Conv2DTranspose(3, 6, 2, "same")(x)


def transformer() -> keras.Model:
    tokens = keras.Input((LENGTH,), dtype="int32")
    x = layers.Embedding(TOKENS, 64)(tokens) + np.float32(np.sin(np.outer(range(LENGTH), 0.9 ** np.arange(64)))[None] / 10)
    for _ in range(2):
        x = layers.LayerNormalization(epsilon=1e-3)(x + layers.MultiHeadAttention(4, 16)(x, x))
        x = layers.LayerNormalization(epsilon=1e-3)(x + layers.Dense(64)(layers.Dense(128, activation="gelu")(x)))
    return keras.Model(tokens, layers.Dense(TOKENS)(x))


def labelled(rng: np.random.Generator, count: int) -> Batch:
    return pictures(rng, (count, 32, 32, 3))


def shrunk(rng: np.random.Generator, count: int) -> Batch:
    large = pictures(rng, (count, 48, 48, 3))[0]
    return large.reshape(count, 24, 2, 24, 2, 3).mean((2, 4)), large


def reversed_text(rng: np.random.Generator, count: int) -> Batch:
    frequency = 1 / np.arange(1, TOKENS + 1)
    text = rng.choice(TOKENS, (count, LENGTH), p=frequency / frequency.sum()).astype(np.int32)
    return text, text[:, ::-1]


@dataclass(frozen=True)
class Recipe:
    make: Callable[[], keras.Model]
    draw: Callable[[np.random.Generator, int], Batch]
    classifies: bool = True


RECIPES = {
    "residual": Recipe(lambda: network((32, 32, 3), residual), labelled),
    "depthwise": Recipe(lambda: network((32, 32, 3), depthwise), labelled),
    "super_resolution": Recipe(lambda: network((24, 24, 3), super_resolution), shrunk, classifies=False),
    "transformer": Recipe(transformer, reversed_text),
}


def write(folder: Path, recipe: Recipe) -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = recipe.make()
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.9
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True) if recipe.classifies else "mse"
    model.compile(keras.optimizers.Adam(3e-3), loss)
    model.fit(*recipe.draw(rng, 3200), batch_size=16, verbose=0)
    folder.mkdir(parents=True, exist_ok=True)
    for name in "calibration", "held_out":
        np.save(folder / f"{name}.npy", recipe.draw(rng, 100)[0][:, None])
    x = recipe.draw(rng, 1)[0]
    file, argument, result = export(model, x, "frozen", folder)
    write_case(folder, {argument: x}, {result: np.asarray(model(x))}, [1e-3], model=file)


if __name__ == "__main__":
    for name in sys.argv[2:] or RECIPES:
        if not Path(sys.argv[1], name, "case.json").exists():
            write(Path(sys.argv[1], name), RECIPES[name])
