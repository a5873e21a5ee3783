"""usage: npu_networks.py FOLDER [NAME...]    Writes int8 networks of the kinds that run on small NPUs, each as a case.

Their weights are random. `vww` has the architecture of MLPerf Tiny's visual wake words.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from cases import write_case
from make_models import calibrate, sample

applications, layers = keras.applications, keras.layers
Layer = Callable[[tf.Tensor], tf.Tensor]


def network(shape: tuple[int, ...], body: Layer) -> keras.Model:
    x = keras.Input(shape)
    return keras.Model(x, body(x))


def conv(x: tf.Tensor, channels: int, size: int = 3, stride: int = 1, activation: Layer | None = None) -> tf.Tensor:
    y = layers.BatchNormalization()(layers.Conv2D(channels, size, stride, padding="same")(x))
    return activation(y) if activation else y


def classify(x: tf.Tensor, classes: int) -> tf.Tensor:
    return layers.Dense(classes, activation="softmax")(layers.GlobalAveragePooling2D()(x))


def residual(x: tf.Tensor) -> tf.Tensor:
    x = layers.Conv2D(16, 7, 2, activation="relu")(layers.ZeroPadding2D(3)(x))
    x = layers.MaxPool2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for channels, stride in (16, 1), (32, 2), (32, 1), (64, 2):
        y = conv(conv(x, channels, 3, stride, layers.ReLU()), channels)
        x = layers.ReLU()(y + (x if stride == 1 else conv(x, channels, 1, stride)))
    return classify(x, 10)


def unet(x: tf.Tensor) -> tf.Tensor:
    top = conv(x, 16, activation=layers.ReLU())
    middle = conv(layers.MaxPool2D()(top), 32, activation=layers.ReLU())
    x = conv(layers.MaxPool2D()(middle), 64, activation=layers.ReLU())
    x = layers.Concatenate()([layers.Conv2DTranspose(32, 2, 2)(x), middle])
    x = layers.UpSampling2D(interpolation="bilinear")(conv(x, 16, activation=layers.ReLU()))
    return layers.Conv2D(1, 1, activation="sigmoid")(conv(layers.Concatenate()([x, top]), 16, activation=layers.ReLU()))


def detector(x: tf.Tensor) -> tf.Tensor:
    maps = []
    for channels in 16, 32, 64, 128:
        x = layers.MaxPool2D()(conv(x, channels, activation=layers.LeakyReLU(0.1)))
        maps.append(x)
    x = layers.Resizing(12, 12, "nearest")(conv(x, 32, 1, activation=layers.LeakyReLU(0.1)))
    x = layers.Concatenate()([x, maps[-2]])
    return layers.Conv2D(18, 1)(conv(x, 64, activation=layers.LeakyReLU(0.1)))


def face(x: tf.Tensor) -> tf.Tensor:
    x = conv(x, 32, 3, 2, layers.PReLU(keras.initializers.RandomUniform(0, 0.5), shared_axes=[1, 2]))
    for slopes in (0, 0.5), (-0.5, 1.5):
        y = conv(layers.DepthwiseConv2D(3, padding="same")(x), 32, 1)
        x = layers.PReLU(keras.initializers.RandomUniform(*slopes), shared_axes=[1, 2])(x + y)
    return layers.Dense(64)(layers.GlobalAveragePooling2D()(x))


def keywords(x: tf.Tensor) -> tf.Tensor:
    for channels in 32, 48, 64:
        x = layers.BatchNormalization()(layers.Conv1D(channels, 3, activation="relu")(x))
        x = layers.MaxPool1D()(x)
    return layers.Dense(12, activation="softmax")(layers.GlobalAveragePooling1D()(x))


NETWORKS: dict[str, Callable[[], keras.Model]] = {
    "vww": lambda: applications.MobileNet((96, 96, 3), alpha=0.25, weights=None, classes=2),
    "mobilenet_v2": lambda: applications.MobileNetV2((96, 96, 3), alpha=0.35, weights=None, classes=10),
    "mobilenet_v3": lambda: applications.MobileNetV3Small((96, 96, 3), weights=None, classes=10, include_preprocessing=False),
    "residual": lambda: network((64, 64, 3), residual),
    "unet": lambda: network((48, 48, 3), unet),
    "detector": lambda: network((96, 96, 3), detector),
    "face": lambda: network((64, 64, 3), face),
    "keywords": lambda: network((98, 40), keywords),
}


def quantised(model: keras.Model, rng: np.random.Generator) -> bytes:
    traced = tf.function(lambda x: model(x, training=False), autograph=False)
    argument = tf.TensorSpec((1, *model.input_shape[1:]), name="x")
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [convert_variables_to_constants_v2(traced.get_concrete_function(argument))]
    )
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample(model, rng, 1)] for _ in range(16))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def write(folder: Path, make: Callable[[], keras.Model]) -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = make()
    calibrate(model, rng)
    flatbuffer = quantised(model, rng)

    reference_kernels = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(model_content=flatbuffer, experimental_op_resolver_type=reference_kernels)
    interpreter.allocate_tensors()
    argument, result = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    x = rng.normal(0, 20, argument["shape"]).clip(-128, 127).astype(np.int8)
    interpreter.set_tensor(argument["index"], x)
    interpreter.invoke()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(flatbuffer)
    y = interpreter.get_tensor(result["index"])
    write_case(folder, {argument["name"]: x}, {result["name"]: y}, [0], model="model.tflite")


if __name__ == "__main__":
    for name in sys.argv[2:] or NETWORKS:
        if not Path(sys.argv[1], "int8", name, "case.json").exists():
            write(Path(sys.argv[1], "int8", name), NETWORKS[name])
