#!/usr/bin/env python3
"""Writes whole Keras networks as cases: frozen graphs, SavedModels or float TFLite files.

Weights are random, and batch norms are calibrated on the input, so that the logits depend on every layer.
"""

import argparse
import os
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from cases import largest, write_case

DEFAULT = ["MobileNetV2", "ResNet50", "EfficientNetB0", "transformer", "unet", "wavenet", "lstm_unrolled", "lstm"]


def transformer() -> keras.Model:
    tokens = keras.Input((32,), dtype="int32")
    x = layers.Embedding(500, 64)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x, use_causal_mask=True))
        x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(128, activation="gelu")(x)))
    return keras.Model(tokens, layers.Dense(8)(x))


def unet() -> keras.Model:
    def block(x: keras.KerasTensor, width: int) -> keras.KerasTensor:
        return layers.LeakyReLU()(layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same")(x)))

    image = keras.Input((64, 64, 3))
    skips = [block(image, 8)]
    for width in (16, 24, 32):
        skips.append(block(layers.MaxPool2D()(skips[-1]), width))
    x = skips.pop()
    for grow in (layers.Conv2DTranspose(16, 3, 2, "same"), layers.UpSampling2D(), layers.UpSampling2D(interpolation="bilinear")):
        x = block(layers.Concatenate()([grow(x), skips.pop()]), 16)
    return keras.Model(image, layers.Conv2D(2, 1)(x))


def wavenet() -> keras.Model:
    frames = keras.Input((98, 40))
    x = layers.Conv1D(32, 3, padding="same", activation="relu")(frames)
    for rate in (1, 2, 4, 8):
        x = x + layers.ReLU()(layers.BatchNormalization()(layers.Conv1D(32, 3, dilation_rate=rate, padding="causal")(x)))
    return keras.Model(frames, layers.Dense(12)(layers.Flatten()(layers.MaxPool1D(7)(x))))


def recurrent(cell: keras.Layer) -> keras.Model:
    steps = keras.Input((16, 8))
    return keras.Model(steps, layers.Dense(4)(cell(steps)))


def build(name: str) -> keras.Model:
    own = {
        "transformer": transformer,
        "unet": unet,
        "wavenet": wavenet,
        "lstm_unrolled": lambda: recurrent(layers.LSTM(32, unroll=True)),
        "lstm": lambda: recurrent(layers.LSTM(32)),
        "gru": lambda: recurrent(layers.Bidirectional(layers.GRU(24, return_sequences=True))),
    }
    if name in own:
        return own[name]()
    plain = {"include_preprocessing": False} if name.startswith(("ConvNeXt", "MobileNetV3")) else {}
    return getattr(keras.applications, name)(weights=None, input_shape=(224, 224, 3), classifier_activation=None, **plain)


def sample(model: keras.Model, rng: np.random.Generator, batch: int) -> np.ndarray:
    shape = (batch, *model.input.shape[1:])
    if model.input.dtype == "int32":
        return np.int32(rng.integers(0, 500, shape))
    return np.float32(rng.normal(size=shape) * rng.uniform(0.5, 2, (batch, *[1] * (len(shape) - 2), shape[-1])))


def calibrate(model: keras.Model, rng: np.random.Generator) -> None:
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign(weight + np.float32(rng.normal(0, 0.1, weight.shape)))
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(sample(model, rng, 4), training=True)


def export(model: keras.Model, x: np.ndarray, form: str, folder: Path) -> tuple[str, str, str]:
    """Returns the model's file name, its input's name and its output's name."""
    if form == "saved":
        model.export(folder / "saved_model", verbose=False)
        signature = tf.saved_model.load(folder / "saved_model").signatures["serving_default"]
        return "saved_model", *signature.structured_input_signature[1], *signature.structured_outputs
    traced = tf.function(lambda x: model(x, training=False), autograph=False)
    frozen = convert_variables_to_constants_v2(traced.get_concrete_function(tf.TensorSpec(x.shape, x.dtype, "x")))
    if form == "tflite":
        (folder / "model.tflite").write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())
        return "model.tflite", "x", frozen.outputs[0].op.name
    (folder / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    return "model.pb", "x", frozen.outputs[0].op.name


def write_model(name: str, form: str, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = build(name)
    calibrate(model, rng)
    x = sample(model, rng, 1)
    y, other = (np.asarray(model(v, training=False)) for v in (x, sample(model, rng, 1)))
    atol = 1e-3 * largest(y)
    assert largest(y - other) > 20 * atol, f"{name} ignores its input, so it would test nothing"
    folder.mkdir(parents=True)
    file, argument, result = export(model, x, form, folder)
    write_case(folder, {argument: x}, {result: y}, [atol], model=file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", default=DEFAULT, help="those above, gru, or any of keras.applications")
    parser.add_argument("--form", choices=["frozen", "saved", "tflite"], default="frozen")
    args = parser.parse_intermixed_args()
    for name in args.names:
        if not (args.out / args.form / name / "case.json").exists():
            write_model(name, args.form, args.out / args.form / name)
            print("wrote", args.form, name, flush=True)
