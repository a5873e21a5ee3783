"""Builds a .tflite model op by op, and records what TFLite's reference kernels make of it."""

import importlib
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
from tensorflow.lite.python import interpreter as tf_interpreter
from tensorflow.lite.python import schema_py_generated as schema

from cases import largest, write_case


@dataclass(frozen=True)
class Quant:
    """One scale, or one for each index along `axis`."""

    scale: float | np.ndarray
    zero_point: int = 0
    axis: int = 0


@dataclass(frozen=True)
class Tensor:
    index: int
    name: str


def options(name: str, **fields: object) -> object:
    """The schema's table `<name>Options`."""
    table = getattr(schema, f"{name}OptionsT")()
    for field, value in fields.items():
        getattr(table, field)  # A misspelt field would be dropped in silence.
        setattr(table, field, value)
    return table


class Model:
    """A graph in which each result is an output. With `steps`, the first axis of each input counts the calls."""

    def __init__(self, steps: int | None = None) -> None:
        self.steps = steps
        self.by_litert = False  # For a kernel that is broken in TensorFlow.
        self.kernels = "BUILTIN_REF"
        self.has_floats_only = False  # Though some weights are quantised.
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.model = schema.ModelT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.inputs: dict[Tensor, np.ndarray] = {}
        self.outputs: list[Tensor] = []
        self.stand_ins: dict[int, Tensor] = {}  # What the file has in place of some tensors that TFLite is given.

    def _tensor(self, name: str, shape: tuple[int, ...], dtype: str, quant: Quant | None) -> Tensor:
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.type = name, list(shape), getattr(schema.TensorType, dtype.upper())
        if quant:
            scales = np.atleast_1d(quant.scale).tolist()
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = scales
            tensor.quantization.zeroPoint = [quant.zero_point] * len(scales)
            tensor.quantization.quantizedDimension = quant.axis
        self.graph.tensors.append(tensor)
        return Tensor(len(self.graph.tensors) - 1, name)

    def input(self, values: np.ndarray, quant: Quant | None = None) -> Tensor:
        tensor = self._tensor(f"in{len(self.inputs)}", values.shape[1:] if self.steps else values.shape, values.dtype.name, quant)
        self.inputs[tensor] = values
        return tensor

    def constant(self, values: np.ndarray, quant: Quant | None = None) -> Tensor:
        tensor = self._tensor(f"constant{len(self.model.buffers)}", values.shape, values.dtype.name, quant)
        self.graph.tensors[-1].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        return tensor

    def dynamic_range(self, stored: np.ndarray, scale: float) -> Tensor:
        """Weights that the file holds as integers. TFLite runs on the floats that they stand for."""
        self.has_floats_only = True
        floats = self.constant(np.float32(stored) * np.float32(scale))
        self.stand_ins[floats.index] = self.constant(stored, Quant(scale))
        return floats

    def variable(self, shape: tuple[int, ...], dtype: str, quant: Quant | None = None) -> Tensor:
        tensor = self._tensor(f"variable{len(self.graph.tensors)}", shape, dtype, quant)
        self.graph.tensors[-1].isVariable = True
        return tensor

    def ints(self, values: object) -> Tensor:
        return self.constant(np.array(values, np.int32))

    def op(self, builtin: str, operands: list[Tensor | None], quant: Quant | None, table: object = None,
           dtype: str | None = None, results: int = 1) -> list[Tensor]:  # fmt: skip
        """Adds an op whose results are int8 under `quant`, or float without. TFLite infers their shapes."""
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, builtin)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        self.model.operatorCodes.append(code)
        op = schema.OperatorT()
        op.opcodeIndex = len(self.model.operatorCodes) - 1
        op.inputs, op.outputs = [tensor.index if tensor else -1 for tensor in operands], []
        for _ in range(results):
            result = self._tensor(f"out{len(self.outputs)}", (), dtype or ("int8" if quant else "float32"), quant)
            self.outputs.append(result)
            op.outputs.append(result.index)
        if table:
            op.builtinOptions, op.builtinOptionsType = table, getattr(schema.BuiltinOptions, type(table).__name__[:-1])
        self.graph.operators.append(op)
        return self.outputs[len(self.outputs) - results :]

    def retype(self, result: Tensor, dtype: str) -> None:
        """For a result that holds plain numbers of another type than the op's first."""
        tensor = self.graph.tensors[result.index]
        tensor.type, tensor.quantization = getattr(schema.TensorType, dtype.upper()), None

    def intermediates(self, kinds: list[tuple[str, Quant]]) -> None:
        """Gives the last op tensors without elements, for the quantisation of values inside it."""
        tensors = [self._tensor(f"intermediate{len(self.graph.tensors)}", (0,), dtype, quant) for dtype, quant in kinds]
        self.graph.operators[-1].intermediates = [tensor.index for tensor in tensors]

    def _bytes(self) -> bytes:
        self.graph.inputs = [tensor.index for tensor in self.inputs]
        self.graph.outputs = [tensor.index for tensor in self.outputs]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _run(self) -> dict[Tensor, np.ndarray]:
        lite = importlib.import_module("ai_edge_litert.interpreter") if self.by_litert else tf_interpreter
        interpreter = lite.Interpreter(
            model_content=self._bytes(), experimental_op_resolver_type=lite.OpResolverType[self.kernels]
        )
        interpreter.allocate_tensors()

        def call(step: int | None) -> list[np.ndarray]:
            for tensor, values in self.inputs.items():
                interpreter.set_tensor(tensor.index, values if step is None else values[step])
            interpreter.invoke()
            return [interpreter.get_tensor(tensor.index) for tensor in self.outputs]

        results = map(np.stack, zip(*map(call, range(self.steps)))) if self.steps else call(None)
        return dict(zip(self.outputs, results))

    def record(self, folder: Path, results: list[Tensor] | None = None, **limits: int) -> None:
        """With `results`, only those are outputs."""
        for tensor, values in self._run().items():
            self.graph.tensors[tensor.index].shape = list(values.shape[1:] if self.steps else values.shape)
        self.outputs = results or self.outputs
        inputs = {tensor.name: values for tensor, values in self.inputs.items()}
        outputs = {tensor.name: values for tensor, values in self._run().items()}
        exact = not self.has_floats_only and any(tensor.quantization for tensor in self.graph.tensors)
        atol = [0.0 if exact else 1e-5 * max(1.0, largest(values)) for values in outputs.values()]
        extra = ({"rtol": 0.0} if exact else {}) | ({"steps": self.steps} if self.steps else {})
        write_case(folder, inputs, outputs, atol, model="model.tflite", **extra, **limits)
        for op in self.graph.operators:
            op.inputs = [self.stand_ins[k].index if k in self.stand_ins else k for k in op.inputs]
        (folder / "model.tflite").write_bytes(self._bytes())
