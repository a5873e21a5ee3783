#!/usr/bin/env python3
"""Writes TFLite models with LSTM, RNN and SVDF, and the results of several calls. Values follow --seed."""

import argparse
import os
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3")

import numpy as np

from tflite_model import Model, Quant, Tensor, options

NONE, RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = range(6)
CALLS = 3
PEEPHOLE_SCALE = 2e-5
Operands = list[Tensor | None]


class Layers:
    """Draws the tensors of one model, in floats or in integers."""

    def __init__(self, rng: np.random.Generator, integer: bool) -> None:
        self.rng, self.integer, self.model = rng, integer, Model(CALLS)
        self.is_hybrid = False  # Floats, but for the weights.

    def quant(self, scale: float, spread: int = 0) -> Quant | None:
        """A scale within a factor of two of `scale`, and a zero point within `spread`."""
        drawn = Quant(scale * 2 ** self.rng.uniform(-1, 1), int(self.rng.integers(-spread, spread + 1)))
        return drawn if self.integer else None

    def values(self, shape: tuple[int, ...], dtype: str, most: int | None = None) -> np.ndarray:
        most = most or np.iinfo(dtype).max
        return (
            self.rng.integers(-most, most + 1, shape).astype(dtype)
            if self.integer
            else self.rng.uniform(-1, 1, shape).astype(np.float32)
        )

    def input(self, *shape: int, scale: float = 0.02) -> Tensor:
        return self.model.input(self.values((CALLS, *shape), "int8"), self.quant(scale, 100))

    def weights(self, *shape: int, scale: float = 0.005, dtype: str = "int8", most: int | None = None) -> Tensor:
        if self.is_hybrid and (len(shape) == 2 or scale == PEEPHOLE_SCALE):
            return self.model.dynamic_range(self.rng.integers(-127, 128, shape, np.int8), self.rng.uniform(0.004, 0.008))
        return self.model.constant(self.values(shape, dtype, most), self.quant(scale))

    def state(self, *shape: int, quant: Quant | None = None, dtype: str = "int8") -> Tensor:
        return self.model.variable(shape, dtype if self.integer else "float32", quant if self.integer else None)

    def gates(self, cifg: bool, *shape: int, **kind: object) -> Operands:
        return [None if cifg and gate == 0 else self.weights(*shape, **kind) for gate in range(4)]

    def cell(self, inputs: int, cells: int, outputs: int | None = None, cifg: bool = False, peephole: bool = False,
             diagonal: bool = False, bias: int = 5000, gain: float = 1) -> Operands:  # fmt: skip
        """An LSTM's operands from its input weights to its projection's bias. With `outputs`, it has a projection."""
        peepholes = self.gates(cifg, cells, scale=PEEPHOLE_SCALE, dtype="int16") if peephole else [None] * 4
        return [
            *self.gates(cifg, cells, inputs, scale=0.005 * gain),
            *self.gates(cifg, *([cells] if diagonal else [cells, outputs or cells]), scale=0.005 * gain),
            *peepholes[:3],
            *self.gates(cifg, cells, dtype="int32", most=bias),
            self.weights(outputs, cells) if outputs else None,
            self.weights(outputs, dtype="int32", most=2000) if outputs and not cifg else None,
        ]

    def lstm(self, batch: int, steps: int | None, inputs: int, cells: int, time_major: bool = False, norm: bool = False,
             cell_bits: int = 3, activation: int = TANH, clips: tuple[float, float] = (0, 0),
             **cell: object) -> None:  # fmt: skip
        """Without `steps`, the op is the one that takes a single step."""
        x = self.input(*([batch] if steps is None else [steps, batch] if time_major else [batch, steps]), inputs)
        hidden = self.quant(0.006, 20)
        output = self.quant(0.008, 40) if cell.get("outputs") else hidden
        operands = [
            x,
            *self.cell(inputs, cells, **cell, bias=1 << 23 if norm else 5000),
            self.state(batch, cell.get("outputs") or cells, quant=output),
            self.state(batch, cells, quant=Quant(2.0 ** (cell_bits - 15)), dtype="int16"),
            *(self.gates(cell.get("cifg", False), cells, scale=5e-5, dtype="int16") if norm else [None] * 4),
        ]
        shared = {"fusedActivationFunction": activation, "cellClip": clips[0], "projClip": clips[1]}
        if steps is None:
            self.model.op("LSTM", operands, output, options("LSTM", **shared))
        else:
            table = options("UnidirectionalSequenceLSTM", timeMajor=time_major, **shared)
            self.model.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, output, table)
        if self.integer:
            self.model.intermediates([("int16", self.quant(3e-4)) for _ in range(4)] + [("int8", hidden)])

    def rnn_cell(self, batch: int, inputs: int, cells: int) -> Operands:
        return [self.weights(cells, inputs), self.weights(cells, cells), self.weights(cells), self.state(batch, cells)]

    def svdf(self, batch: int, inputs: int, units: int, rank: int, memory: int, activation: int = RELU, bias: bool = True,
             state_scale: float = 2e-4, most: int = 1000) -> None:  # fmt: skip
        operands = [
            self.input(batch, inputs),
            self.weights(units * rank, inputs),
            self.weights(units * rank, memory, scale=1 / most, dtype="int16", most=most),
            self.weights(units, dtype="int32", most=1 << 22) if bias else None,
            self.state(batch, units * rank * memory, quant=self.quant(state_scale), dtype="int16"),
        ]
        self.model.op("SVDF", operands, self.quant(0.03, 100), options("SVDF", rank=rank, fusedActivationFunction=activation))


def float_lstms(m: Layers) -> None:
    m.lstm(2, 3, 3, 4, clips=(0.4, 0))
    m.lstm(2, 2, 3, 5, time_major=True, cifg=True, peephole=True, activation=RELU6)
    m.lstm(1, 2, 4, 5, outputs=3, peephole=True, norm=True, clips=(10, 0.3))
    m.lstm(3, None, 2, 4, outputs=6, cifg=True, norm=True, activation=RELU_N1_TO_1)
    m.lstm(2, 2, 3, 4, diagonal=True, activation=RELU)


def rnns(m: Layers) -> None:
    for activation in range(6):
        m.model.op("RNN", [m.input(2, 3), *m.rnn_cell(2, 3, 4)], None, options("RNN", fusedActivationFunction=activation))
    for time_major in (False, True):
        table = options("SequenceRNN", timeMajor=time_major, fusedActivationFunction=TANH)
        m.model.op("UNIDIRECTIONAL_SEQUENCE_RNN", [m.input(2, 3, 4), *m.rnn_cell(3 if time_major else 2, 4, 5)], None, table)


def bidirectional(m: Layers) -> None:
    """With no second input, with one that both directions weigh, and with one for the backward direction."""
    m.model.by_litert = True  # TensorFlow 2.19 steps through the second input of an LSTM by the width of the first.
    for time_major, merge, aux in ((True, True, None), (False, False, 2), (True, False, 4)):
        batch, weighed = 3 if time_major else 2, aux == 2
        x, second = m.input(2, 3, 4), m.input(2, 3, aux) if aux else None
        shared = {"timeMajor": time_major, "mergeOutputs": merge, "fusedActivationFunction": TANH}
        operands = [x, *m.rnn_cell(batch, 4, 3), *m.rnn_cell(batch, 4, 5), second]
        operands += [m.weights(cells, aux) if weighed else None for cells in (3, 5)]
        m.model.op("BIDIRECTIONAL_SEQUENCE_RNN", operands, None, options("BidirectionalSequenceRNN", **shared), results=2 - merge)
        operands = [x, *m.cell(4, 3, outputs=2, peephole=True), *m.cell(4, 3, outputs=2, cifg=not weighed)]
        operands += [*(m.state(batch, size) for size in (2, 3, 2, 3)), second]
        operands += [*m.gates(False, 3, aux), *m.gates(False, 3, aux)] if weighed else [None] * 8
        table = options("BidirectionalSequenceLSTM", cellClip=0.6, **shared)
        m.model.op("BIDIRECTIONAL_SEQUENCE_LSTM", operands, None, table, results=2 - merge)


def svdfs(m: Layers) -> None:
    m.svdf(2, 5, 4, 1, 2)
    m.svdf(1, 3, 3, 2, 4, bias=False, activation=RELU if m.integer else TANH)
    m.svdf(3, 4, 8, 3, 1, activation=RELU if m.integer else NONE, state_scale=2e-5)
    m.svdf(2, 4, 6, 4, 3, state_scale=2e-5, most=32767)  # Its sums overflow.


def integer_lstms(m: Layers) -> None:
    m.lstm(2, 2, 5, 32, clips=(0.7, 0))
    m.lstm(3, None, 4, 16, cifg=True, peephole=True, cell_bits=0, gain=8)
    m.lstm(2, 1, 6, 16, outputs=5, peephole=True, cell_bits=6, clips=(0, 0.4))


def normalised_lstms(m: Layers) -> None:
    m.lstm(3, None, 5, 12, outputs=7, cifg=True, peephole=True, norm=True, cell_bits=4)


def dynamic_range(m: Layers) -> None:
    m.is_hybrid = True
    m.lstm(1, 2, 4, 5, outputs=3, peephole=True, norm=True)
    m.lstm(3, None, 2, 4, cifg=True)
    m.svdf(1, 3, 3, 2, 4, activation=TANH)
    m.model.op("RNN", [m.input(2, 3), *m.rnn_cell(2, 3, 4)], None, options("RNN", fusedActivationFunction=TANH))


FAMILIES = {
    "float_lstm": (float_lstms, False),
    "float_rnn": (rnns, False),
    "float_bidirectional": (bidirectional, False),
    "float_svdf": (svdfs, False),
    "dynamic_range": (dynamic_range, False),
    "integer_svdf": (svdfs, True),
    "integer_lstm": (integer_lstms, True),
    "integer_lstm_norm": (normalised_lstms, True),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name, (family, integer) in FAMILIES.items():
        family(layers := Layers(np.random.default_rng([args.seed, *name.encode()]), integer))
        layers.model.record(args.out / "recurrent" / name)
