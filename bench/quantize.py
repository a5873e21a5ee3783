"""Signal to noise of graft's quantiser and of TFLite's, with the same samples. Prints a table of Markdown.

Both are judged on other samples, against TensorFlow's float results. A case that has no samples gets pictures, scaled to
the range of its recorded input.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert import mlir_quantize
from tensorflow.lite.python.optimize.calibrator import Calibrator
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from pictures import Array, pictures

SCHEMES = {
    "int8": tf.lite.OpsSet.TFLITE_BUILTINS_INT8,
    "int16": tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
}
SAMPLES = 100
ALLOWED_LOSS = 0.5


@dataclass(frozen=True)
class Case:
    model: Path
    argument: str
    result: str
    calibration: Array
    held_out: Array


def made_up(like: Array) -> tuple[Array, Array]:
    shape = like.shape[1:] if like.ndim == 4 else (like.size // like.shape[-1], like.shape[-1], 1)
    drawn = pictures(np.random.default_rng(0), (2 * SAMPLES, *shape))[0].reshape(2, SAMPLES, *like.shape)
    calibration, held_out = like.min() + drawn * (like.max() - like.min())
    return calibration, held_out


def read_case(folder: Path) -> Case:
    """Its last output, which is the logits where a case also has probabilities."""
    facts = json.loads((folder / "case.json").read_text())
    files = [folder / "calibration.npy", folder / "held_out.npy"]
    samples = [np.load(file) for file in files] if files[0].exists() else made_up(np.load(folder / "in0.npy")[:1])
    model = folder / facts.get("model", "model.pb")
    return Case(model, facts["inputs"][0], facts["outputs"][0 if model.suffix == ".tflite" else -1], *samples)


def frozen(case: Case) -> tuple[tf.compat.v1.GraphDef, str, str]:
    """With the names of its input and its output. Only TensorFlow 1's loader takes the optimiser of an older Keras."""
    if not case.model.is_dir():
        return tf.compat.v1.GraphDef.FromString(case.model.read_bytes()), case.argument + ":0", case.result + ":0"
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(case.model)).signature_def["serving_default"]
        argument, result = signature.inputs[case.argument].name, signature.outputs[case.result].name
        freeze = tf.compat.v1.graph_util.convert_variables_to_constants
        return freeze(session, session.graph_def, [result.partition(":")[0]]), argument, result


def run_tflite(flatbuffer: bytes, samples: Array) -> Array:
    kernels = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=flatbuffer, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    results = []
    for sample in samples:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], sample)
        interpreter.invoke()
        results.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    return np.stack(results)


def in_floats(case: Case) -> Array:
    if case.model.suffix == ".tflite":
        return run_tflite(case.model.read_bytes(), case.held_out)
    graph, argument, result = frozen(case)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.graph_util.import_graph_def(graph, name="")
        return np.stack([session.run(result, {argument: sample}) for sample in case.held_out])


def by_tflite(case: Case, scheme: str) -> Array:
    def samples() -> Iterator[list[Array]]:
        return ([sample] for sample in case.calibration)

    if case.model.suffix == ".tflite":  # The converter takes none, so these are its last steps.
        calibrator = Calibrator(case.model.read_bytes())
        if scheme == "int8":
            return run_tflite(mlir_quantize(calibrator.calibrate(samples)), case.held_out)
        return run_tflite(
            calibrator.calibrate_and_quantize(samples, tf.float32, tf.float32, False, tf.int16, tf.int64), case.held_out
        )
    graph, argument, result = frozen(case)
    call = tf.function(lambda x: tf.graph_util.import_graph_def(graph, {argument: x}, [result])[0], autograph=False)
    function = convert_variables_to_constants_v2(call.get_concrete_function(tf.constant(case.held_out[0])))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = samples
    converter.target_spec.supported_ops = [SCHEMES[scheme]]
    return run_tflite(converter.convert(), case.held_out)


def by_graft(graft: str, case: Case, scheme: str) -> Array:
    """The TOSA file's results. A warning, such as one of an op that stays in floats, is an error here."""
    with tempfile.TemporaryDirectory() as folder:
        calibration, held_out, tosa = (Path(folder, name) for name in ("calibration.npy", "held_out.npy", "model.tosa"))
        np.save(calibration, case.calibration)
        np.save(held_out, case.held_out)
        shape = "x".join(map(str, case.held_out.shape[1:]))
        lower = [graft, "lower", str(case.model), f"--input={case.argument}={shape}", f"--output={case.result}"]
        lower += ["-o", str(tosa), f"--quantize={scheme}", f"--calibration={case.argument}={calibration}"]
        lower += ["--target=portable-no-controlflow"]  # Only a loop that is unrolled is quantised.
        done = subprocess.run(lower, capture_output=True, text=True)
        if done.returncode != 0 or "in floats" in done.stderr:
            sys.exit(done.stderr)
        subprocess.run([graft, "run", tosa, f"--steps={len(case.held_out)}", "--input", held_out, "-o", folder], check=True)
        return np.array(np.load(Path(folder, "0.npy")))


def decibels(exact: Array, rough: Array) -> float:
    return float(10 * np.log10(np.square(exact, dtype=float).sum() / np.square(rough - exact, dtype=float).sum()))


def tflite_figure(exact: Array, case: Case, scheme: str) -> float | None:
    try:
        return decibels(exact, by_tflite(case, scheme))
    except Exception as error:  # Its refusals have no common class.
        print(f"TFLite refuses {case.model} as {scheme}: {str(error)[:200]}", file=sys.stderr)
        return None


def compare(graft: str, case: Case) -> list[tuple[float, float | None]]:
    exact = in_floats(case)
    return [(decibels(exact, by_graft(graft, case, scheme)), tflite_figure(exact, case, scheme)) for scheme in SCHEMES]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("folder", type=Path, help="with cases of one float or integer input, at any depth")
    args = parser.parse_args()
    folders = [file.parent for file in sorted(args.folder.rglob("case.json")) if np.load(file.with_name("in0.npy")).itemsize > 2]
    rows = {folder.name: compare(args.graft, read_case(folder)) for folder in folders}
    print("| dB | " + " | ".join(f"{scheme}: graft | TFLite" for scheme in SCHEMES) + " |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | " + " | ".join("" if cell is None else f"{cell:.1f}" for pair in row for cell in pair) + " |")
    gains = [[ours - theirs for ours, theirs in column if theirs is not None] for column in zip(*rows.values(), strict=True)]
    print("| mean gain | " + " | ".join(f"{mean(column):+.1f} |" if column else "|" for column in gains) + " |")
    return int(not any(gains) or any(min(column) < -ALLOWED_LOSS or mean(column) <= 0 for column in gains if column))


if __name__ == "__main__":
    sys.exit(main())
