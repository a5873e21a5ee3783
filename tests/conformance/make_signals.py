#!/usr/bin/env python3
"""Writes models with complex numbers, Fourier transforms and loops that fill lists. Values follow --seed."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cases import largest, write_case
from make_ops import Catalogue, R, tf, trace


def as_pairs(values: np.ndarray) -> np.ndarray:
    return np.stack([values.real, values.imag], -1) if values.dtype.kind == "c" else values


class Signals(Catalogue):
    """Records complex numbers as floats with a last axis of two."""

    def complex(self, *shape: int) -> np.ndarray:
        return np.asarray(self.real(*shape) + 1j * self.real(*shape), np.complex64)

    def record(self, name: str, file: str, model: bytes, feeds: dict, results: dict, exact: bool = False) -> None:
        inputs, outputs = ({key: as_pairs(np.asarray(x)) for key, x in each.items()} for each in (feeds, results))
        write_case(self.folder / name, inputs, outputs, [0 if exact else 1e-5 * largest(r) for r in outputs.values()], model=file)
        (self.folder / name / file).write_bytes(model)

    def graph(self, name: str, build: Callable, *inputs: np.ndarray, exact: bool = False) -> None:
        feeds = {f"in{k}": x for k, x in enumerate(inputs)}
        graph, names = trace(build, feeds)
        with tf.compat.v1.Session(graph=graph) as session:
            results = session.run({n: f"{n}:0" for n in names}, {f"{n}:0": x for n, x in feeds.items()})
        self.record(name, "model.pb", graph.as_graph_def().SerializeToString(deterministic=True), feeds, results, exact)

    def lite(self, name: str, converter: tf.lite.TFLiteConverter, *inputs: np.ndarray) -> None:
        model = converter.convert()
        kernels = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES  # The reference set lacks RFFT2D.
        runner = tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=kernels)
        runner.allocate_tensors()
        ports = runner.get_input_details()
        for port, x in zip(ports, inputs, strict=True):
            runner.set_tensor(port["index"], x)
        runner.invoke()
        results = {port["name"]: runner.get_tensor(port["index"]) for port in runner.get_output_details()}
        self.record(name, "model.tflite", model, {port["name"]: x for port, x in zip(ports, inputs)}, results)


def arithmetic(c: Signals) -> None:
    table = c.complex(4)

    def build(x: tf.Tensor, y: tf.Tensor, r: tf.Tensor) -> list[tf.Tensor]:
        binary = [op(x=x, y=y) for op in (R.Add, R.AddV2, R.Sub, R.Mul, R.RealDiv, R.SquaredDifference)]
        unary = [op(x) for op in (tf.negative, tf.exp, tf.abs, tf.math.conj, tf.math.real, tf.math.imag)]
        casts = [tf.cast(x, tf.float32), R.Cast(x=x, DstT=tf.int32), tf.cast(tf.cast(r, tf.int32), tf.complex64)]
        constants = [x * table, x + (1 - 2j), x - tf.ones_like(x), tf.complex(r, 0.5), tf.complex(r[0], r)]
        return [*binary, *unary, *casts, *constants, R.Cast(x=tf.complex(tf.nn.relu(r), 1.0), DstT=tf.bool)]

    c.graph("arithmetic", build, c.complex(2, 3, 4), c.complex(3, 1), c.real(3, 4))
    extremes = np.complex64([3e37 + 4e37j, -3e-36 + 4e-36j, 1e30 + 1e-30j, 0, complex(np.inf, 1), complex(np.nan, 1)])
    c.graph("magnitudes", tf.abs, extremes, exact=True)


def movement(c: Signals) -> None:
    def build(x: tf.Tensor, i: tf.Tensor) -> list:
        cuts = [x[::-1, None, 1, ::2], x[i[0]], tf.slice(x, [0, 1, 1], [2, -1, 2]), tf.split(x, 2, -1), tf.unstack(x)]
        joins = [tf.concat([x, tf.zeros_like(x)], -1), tf.stack([x, x], -1), tf.pad(x, [[0, 0], [1, 0], [0, 2]])]
        views = [tf.reshape(x, [4, -1]), tf.squeeze(x[:1]), tf.transpose(x, [2, 0, 1]), tf.tile(x, [1, 2, 1])]
        picks = [tf.gather(x, i, axis=-1), tf.reverse(x, [-1]), tf.where(tf.math.real(x) > 0, x, 1j)]
        return [cuts, joins, views, picks, tf.broadcast_to(x[0], tf.shape(x))]

    c.graph("movement", build, c.complex(2, 3, 4), np.int32([1, 3, 0]), exact=True)

    def looped(x: tf.Tensor) -> list[tf.Tensor]:
        powers = tf.scan(tf.multiply, x)
        return [powers, tf.cond(tf.math.real(x[0, 0]) > 0, lambda: powers[-1], lambda: -x[0])]

    c.graph("control", looped, c.complex(3, 2))


def transforms(c: Signals) -> None:
    s = tf.signal

    def of_complex(*xs: tf.Tensor) -> list[tf.Tensor]:
        return [op(x) for x in xs for op in (s.fft, s.ifft, s.fft2d, s.ifft2d)]

    def of_real(x: tf.Tensor, z: tf.Tensor) -> list[tf.Tensor]:
        lines = [op(given, [n]) for op, given in ((s.rfft, x), (s.irfft, z)) for n in (1, 2, 7, 8, 12, 16)]
        sizes = ([4, 8], [2, 16], [3, 8], [8, 5], [1, 4], [4, 1])
        return lines + [op(given, n) for op, given in ((s.rfft2d, x), (s.irfft2d, z)) for n in sizes]

    def spectra(x: tf.Tensor) -> list[tf.Tensor]:
        frames = s.stft(x, 16, 4)
        restored = s.inverse_stft(frames * frames, 16, 4, window_fn=s.inverse_stft_window_fn(4))
        bands = tf.abs(s.stft(x, 20, 10, fft_length=20, pad_end=True))
        return [frames, restored, s.mfccs_from_log_mel_spectrograms(tf.math.log(bands + 1))]

    c.graph("fft", of_complex, c.complex(2, 4, 8), c.complex(3, 6), c.complex(4, 5))
    c.graph("rfft", of_real, c.real(2, 4, 10), c.complex(2, 4, 6))
    c.graph("long", lambda x: [s.rfft(x, [1100]), s.rfft(x, [16384])[::37], s.irfft(s.rfft(x, [1100]))], c.real(300))
    c.graph("stft", spectra, c.real(2, 48))

    def builtins(x: tf.Tensor, z: tf.Tensor) -> list[tf.Tensor]:
        frames = s.stft(x, 16, 8)
        product = frames * z * tf.cast(x[0, :9], tf.complex64) * (2 - 1j)
        return [tf.abs(frames), tf.math.real(product), tf.math.imag(z), tf.cast(z, tf.float32), s.rfft2d(x, [4, 8])]

    inputs = c.real(2, 40), c.complex(9)
    traced = tf.function(builtins).get_concrete_function(*map(tf.TensorSpec.from_tensor, map(tf.constant, inputs)))
    c.lite("builtins", tf.lite.TFLiteConverter.from_concrete_functions([traced]), *inputs)


def lists(c: Signals) -> None:
    def joined(x: tf.Tensor) -> list[tf.Tensor]:
        start = tf.TensorArray(tf.float32, 3, element_shape=[2, 4])
        _, rows = tf.while_loop(lambda i, _: i < 3, lambda i, rows: (i + 1, rows.write(i, tf.tanh(x[i]))), (0, start))
        with_sizes = R.TensorListConcat(input_handle=rows.flow, element_dtype=tf.float32, element_shape=[None, 4])
        array = R.TensorArrayV3(size=3, dtype=tf.float32)
        flow = R.TensorArrayScatterV3(handle=array.handle, indices=[2, 0, 1], value=x, flow_in=array.flow)
        return [rows.concat(), *with_sizes, *R.TensorArrayConcatV3(handle=array.handle, flow_in=flow, dtype=tf.float32)]

    c.graph("joined", joined, c.real(3, 2, 4))

    layers = tf.keras.layers
    tf.keras.utils.set_random_seed(int(c.rng.integers(1000)))
    x = c.real(2, 5, 3)
    x[0, 3:] = x[1, 1] = 0
    given = tf.keras.Input(batch_shape=x.shape)
    both_ways = layers.Bidirectional(layers.GRU(2, return_sequences=True))(layers.Masking()(given))
    outputs = layers.LSTM(3, return_sequences=True, return_state=True, go_backwards=True)(both_ways)
    c.lite("keras", tf.lite.TFLiteConverter.from_keras_model(tf.keras.Model(given, outputs)), x)

    # TFLite's own interpreter has no Flex operators, so Keras gives the results.
    given = tf.keras.Input(x.shape[1:], name="x")
    model = tf.keras.Model(given, layers.SimpleRNN(2, return_sequences=True)(given))
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False
    c.record("flex", "model.tflite", converter.convert(), {"x": x}, {"output_0": model(x)})

    vector = c.real(4)
    sums = tf.function(lambda x: tf.scan(tf.add, x)).get_concrete_function(tf.TensorSpec(vector.shape))
    c.lite("scalars", tf.lite.TFLiteConverter.from_concrete_functions([sums]), vector)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for group, families in {"signals": [arithmetic, movement, transforms], "lists": [lists]}.items():
        catalogue = Signals(args.out / group, args.seed)
        for family in families:
            family(catalogue)
