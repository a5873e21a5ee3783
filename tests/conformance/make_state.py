#!/usr/bin/env python3
"""Writes models that keep state, with what TensorFlow and TFLite give over several calls. Values follow --seed."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np
import tensorflow as tf

from cases import largest, write_case
from tflite_model import Model, Quant, Tensor, options

STEPS = 5
v1, raw = tf.compat.v1, tf.raw_ops
Arrays = dict[str, np.ndarray]


def record(folder: Path, model: str, inputs: Arrays, call: Callable[[Arrays], Arrays]) -> None:
    calls = [call({name: x[step] for name, x in inputs.items()}) for step in range(STEPS)]
    outputs = {name: np.stack([each[name] for each in calls]) for name in calls[0]}
    write_case(folder, inputs, outputs, [1e-5 * max(1.0, largest(y)) for y in outputs.values()], model=model, steps=STEPS)


def draw(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.uniform(-2, 2, shape).astype(np.float32)


def draw_inputs(rng: np.random.Generator) -> Arrays:
    """`n` takes each branch, and makes a loop run not at all, once and several times."""
    return {"n": np.int32([2, 0, 3, 1, 2]), "x": draw(rng, STEPS, 3)}


class Flow(tf.Module):
    """Reads and writes in every order, and inside calls, branches and loops."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.weight, self.a, self.b, self.delay, self.total, self.unread = (tf.Variable(draw(rng, 3)) for _ in range(6))
        self.window = tf.Variable(draw(rng, 6))
        self.count = tf.Variable(np.int32(-70000))

    @tf.function
    def add(self, x: tf.Tensor) -> tf.Tensor:
        self.total.assign(self.total * 0.5 + x)
        return self.total.read_value()

    def __call__(self, n: tf.Tensor, x: tf.Tensor) -> dict[str, tf.Tensor]:
        a, b, delayed, window = (v.read_value() for v in (self.a, self.b, self.delay, self.window))
        self.a.assign(b)
        self.b.assign(a)
        self.delay.assign(x)
        self.unread.assign(x * 2)
        self.window.assign(tf.concat([window[3:], x], 0))
        before = self.add(x)

        def step(i: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            self.count.assign(self.count + 40001)
            return i + 1, y + tf.cond(tf.equal(i, 1), lambda: self.add(y), lambda: self.total * self.weight)

        _, y = tf.while_loop(lambda i, _: tf.logical_and(i < n, self.count < 150000), step, [0, x])
        tf.cond(n > 1, lambda: self.add(self.a * self.weight), lambda: x)
        results = {"a": a, "before": before, "count": self.count, "delayed": delayed, "oldest": window[:3], "y": y}
        return {name: tf.identity(value) for name, value in (results | {"after": self.total}).items()}


class Updates(tf.Module):
    """The other ops on variables, and the types that TOSA's variables cannot hold."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.table, self.cache, self.rows = (tf.Variable(draw(rng, 4, 3)) for _ in range(3))
        self.level = tf.Variable(draw(rng, 3))
        self.flag = tf.Variable([True, False, True])
        self.short = tf.Variable(np.int16([-32768, 32767, -129, 128, 255, -1]))
        self.byte = tf.Variable(np.uint8([0, 127, 128, 255]))
        self.long = tf.Variable(np.int64(-5))
        self.half = tf.Variable(np.float16([0.5, -3]))
        self.phase = tf.Variable(np.complex64([1 + 2j, 3, -1j]))
        self.sums = [tf.Variable(draw(rng, 4)) for _ in range(4)]

    def __call__(self, n: tf.Tensor, x: tf.Tensor) -> dict[str, tf.Tensor]:
        self.level.assign_sub(x)
        self.long.assign_add(tf.cast(n, tf.int64) * 1000)
        self.flag.assign(tf.not_equal(self.flag, x > 0))
        for turned in (self.short, self.byte, self.half):
            turned.assign(tf.concat([turned[1:], turned[:1]], 0))
        self.cache[n].assign(x)
        self.cache[::-2, 1:].assign(self.cache[:2, :2] * 0.5)
        self.rows.scatter_nd_update([[n, 1]], x[:1])
        raw.ResourceScatterUpdate(resource=self.rows.handle, indices=[3 - n], updates=x[2])
        self.phase.assign(self.phase * tf.complex(x, x * 0.5))
        for kind, sums in zip(("add", "sub", "min", "max"), self.sums):
            getattr(sums, f"scatter_{kind}")(tf.IndexedSlices(x[:2], tf.stack([n, 2])))
            getattr(sums, f"scatter_nd_{kind}")([[3 - n]], x[2:])
        results = {name: getattr(self, name) for name in ("level", "long", "flag", "short", "byte", "half", "cache", "rows")}
        results["gathered"] = self.table.sparse_read([n, 0]) + self.rows.gather_nd([[n], [2]])
        results["phase"], results["sums"] = tf.math.imag(self.phase), tf.stack(self.sums)
        results["shape"] = raw.VariableShape(input=self.cache.handle)
        return {name: tf.identity(value) for name, value in results.items()}


def save(folder: Path, module: tf.Module) -> None:
    serve = tf.function(module.__call__, autograph=False)
    signature = serve.get_concrete_function(tf.TensorSpec([], tf.int32, "n"), tf.TensorSpec([3], tf.float32, "x"))
    tf.saved_model.save(module, folder, signature)
    (folder / "fingerprint.pb").unlink()
    (folder / "assets").rmdir()


def saved_model(folder: Path, module: tf.Module, rng: np.random.Generator) -> None:
    save(folder / "saved_model", module)
    loaded = tf.saved_model.load(folder / "saved_model")
    record(folder, "saved_model", draw_inputs(rng), lambda given: loaded.signatures["serving_default"](**given))


def converted(folder: Path, module: tf.Module, rng: np.random.Generator) -> None:
    """The converter writes CALL_ONCE, and passes handles to IF and WHILE."""
    save(folder / "saved_model", module)
    (folder / "model.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model")).convert())
    tf.io.gfile.rmtree(folder / "saved_model")
    kernels = tf.lite.experimental.OpResolverType.BUILTIN_REF
    runner = tf.lite.Interpreter(str(folder / "model.tflite"), experimental_op_resolver_type=kernels).get_signature_runner()
    record(folder, "model.tflite", draw_inputs(rng), lambda given: runner(**{k: np.asarray(x) for k, x in given.items()}))


def references(folder: Path, rng: np.random.Generator) -> None:
    """TensorFlow 1's variables, which control edges put in order."""
    with tf.Graph().as_default(), v1.Session() as session:
        inputs = {"n": v1.placeholder(tf.int32, []), "x": v1.placeholder(tf.float32, [3])}
        weight, hidden, level, slots = (v1.Variable(draw(rng, 3), use_resource=False) for _ in range(4))
        count = v1.Variable(0, use_resource=False)
        new = tf.tanh(hidden * weight + inputs["x"])
        before = level * 2
        with tf.control_dependencies([v1.assign(hidden, new), before]):
            lowered = v1.assign_sub(level, new)
        with tf.control_dependencies([lowered]):
            after = level * 2
        scattered = v1.scatter_update(slots, inputs["n"] % 3, new[0])
        outputs = {"after": after, "before": before, "count": v1.assign_add(count, inputs["n"]), "slots": scattered + 1}
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder / "saved_model"), inputs, outputs)
        record(folder, "saved_model", draw_inputs(rng), lambda given: session.run(outputs, {inputs[k]: given[k] for k in given}))


def stacks(folder: Path, rng: np.random.Generator) -> None:
    """A stack lasts for one call. The gradient of a TensorFlow 1 loop fills some in it, and empties them in another."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        n, x = v1.placeholder(tf.int32, [], "n"), v1.placeholder(tf.float32, [3], "x")
        _, y = v1.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, tf.sin(y) * x), (0, x), maximum_iterations=4)
        outputs = {"gradient": tf.identity(tf.gradients(y, x)[0], "gradient")}
        for node in graph.get_operations():
            if node.type == "StackV2":  # TensorFlow states the bound only for XLA.
                node._update_input(0, tf.constant(4))
        stack = raw.StackV2(max_size=-1, elem_type=tf.float32)
        last, popped = x, []
        for pushed in (x, x * 2, None, x + 1, None, None):
            with tf.control_dependencies([last]):
                if pushed is None:
                    popped.append(last := raw.StackPopV2(handle=stack, elem_type=tf.float32))
                else:
                    last = raw.StackPushV2(handle=stack, elem=pushed)
        with tf.control_dependencies([last]), tf.control_dependencies([raw.StackCloseV2(handle=stack)]):
            outputs["popped"] = tf.stack(popped, name="popped")
        folder.mkdir(parents=True)
        (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
        record(folder, "model.pb", draw_inputs(rng), lambda given: session.run(outputs, {n: given["n"], x: given["x"]}))
    v1.enable_control_flow_v2()


def quantised(folder: Path, rng: np.random.Generator) -> None:
    """A read copies bytes, whatever the scales. Of variable tensors, only one of int8 starts at its zero point."""
    m = Model(STEPS)
    written, read = Quant(0.05, -20), Quant(0.3, 7)
    x = m.input(rng.integers(-128, 128, (STEPS, 256)).astype(np.int8), written)

    def handle() -> Tensor:
        [made] = m.op("VAR_HANDLE", [], None, options("VarHandle", sharedName="v"), dtype="resource")
        return m.outputs.pop(m.outputs.index(made))

    m.op("ASSIGN_VARIABLE", [handle(), x], None, results=0)
    [again] = m.op("READ_VARIABLE", [handle()], read)
    m.graph.tensors[again.index].shape = [256]
    m.op("DEQUANTIZE", [again], None)
    for dtype in ("int8", "uint8"):
        m.op("DEQUANTIZE", [m.variable((2,), dtype, read)], None)
    m.record(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    group, random = args.out / "state", np.random.default_rng(args.seed)
    saved_model(group / "saved_flow", Flow(random), random)
    saved_model(group / "saved_updates", Updates(random), random)
    converted(group / "tflite_flow", Flow(random), random)
    quantised(group / "tflite_quantised", random)
    references(group / "references", random)
    stacks(group / "stacks", random)
