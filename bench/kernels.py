"""Times one inference on graft's kernels, beside TensorFlow 2.18 and TOSA's reference model."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from cases import Case

Array = NDArray[Any]
Inference = Callable[[], Array]

ROW = "{:<14}{:<8}{:>10}{:>10}{:>8}{:>14}{:>8}"
REPEAT_SECONDS = 0.4
NOTES = """
Wall time on {threads} threads: medians of {runs} means, each over {seconds} s. Loading and constant folding are left out.
TF: a session's callable, with its default optimisations. For int8 it is TFLite with XNNPACK, which the ratio leaves out.
Reference: one run of its process, less one that only loads the model. Every result is checked against the recorded one."""


def check(case: Case, who: str, result: Array) -> None:
    if problem := case.mismatch([result]):
        sys.exit(f"error: on {case.name}, for {who}, {problem}")


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"error: exit status {done.returncode} from {command[0]}\n{done.stderr}")
    return done.stdout


def session_inference(case: Case, threads: int) -> Inference:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(case.model.read_bytes()), name="")
    # One op at a time, on the calling thread: these networks have no branches worth a second pool.
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=-1)
    session = tf.compat.v1.Session(graph=graph, config=config)
    # The public make_callable goes through Session.run's Python for each call that feeds an input.
    run = session._make_callable_from_options(CallableOptions(feed=[f"{case.inputs[0]}:0"], fetch=[f"{case.outputs[0]}:0"]))
    x = np.load(case.input_files()[0])
    return lambda: run(x)[0]


def tflite_inference(case: Case, threads: int) -> Inference:
    interpreter = tf.lite.Interpreter(str(case.model), num_threads=threads)
    interpreter.allocate_tensors()
    argument, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
    x = np.load(case.input_files()[0])

    def run() -> Array:
        interpreter.set_tensor(argument, x)
        interpreter.invoke()
        return np.asarray(interpreter.get_tensor(result))

    return run


def mean_milliseconds(run: Inference) -> float:
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < REPEAT_SECONDS:
        run()
        count += 1
    return 1e3 * elapsed / count


def time_tensorflow(args: argparse.Namespace, case: Case) -> float:
    if case.model.suffix == ".pb":
        run = session_inference(case, args.threads)
        check(case, "TensorFlow", run())
    else:
        run = tflite_inference(case, args.threads)
        # XNNPACK does not round as TFLite's reference kernels do, which recorded the result, so the class must do.
        if run().argmax() != np.load(case.folder / "out0.npy").argmax():
            sys.exit(f"error: on {case.name}, XNNPACK picks another class")
    mean_milliseconds(run)  # To warm up.
    return statistics.median(mean_milliseconds(run) for _ in range(args.runs))


def time_graft(args: argparse.Namespace, case: Case, model: Path, out: Path) -> float:
    flags = [f"--benchmark_repetitions={args.runs}", f"--benchmark_min_time={REPEAT_SECONDS}", "--benchmark_format=json"]
    report = json.loads(output_of(args.timer, model, case.input_files()[0], out, args.threads, *flags))
    check(case, f"graft on {model.name}", np.load(out))
    return statistics.median(float(row["real_time"]) for row in report["benchmarks"] if row["run_type"] == "iteration")


def time_reference(args: argparse.Namespace, case: Case, model: Path) -> float:
    script = Path(__file__).with_name("kernels_reference.py")
    milliseconds = float(output_of(args.reference, script, model, case.input_files()[0]))
    check(case, "the reference model", np.load(model.with_name("out0.npy")))
    return milliseconds


def compare(args: argparse.Namespace, case: Case, work: Path) -> list[float]:
    """Prints a row for each dialect, and returns TensorFlow's time over graft's in those of a float network."""
    lowered = work / "model.tosa"
    output_of(args.graft, "lower", case.model, f"--input={case.input_files()[0]}", "-o", lowered)
    reference = time_reference(args, case, lowered)
    peer = time_tensorflow(args, case)
    ratios = []
    for dialect, model in (("source", case.model), ("TOSA", lowered)):
        ours = time_graft(args, case, model, work / "result.npy")
        cells = f"{ours:.3f}", f"{peer:.3f}", f"{peer / ours:.2f}", f"{reference:.1f}", f"{reference / ours:.0f}"
        print(ROW.format(case.folder.name, dialect, *cells), flush=True)
        ratios.append(peer / ours)
    return ratios if case.model.suffix == ".pb" else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft", type=Path)
    parser.add_argument("timer", type=Path, help="the program built from kernels.cpp")
    parser.add_argument("reference", type=Path, help="a Python that has tosa-tools")
    parser.add_argument("cases", type=Path, nargs="+", help="folders of networks with one input; the first result counts")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if min(args.runs, args.threads) < 1:
        parser.error("--runs and --threads must be at least 1")
    print(ROW.format("model", "dialect", "graft ms", "TF ms", "ratio", "reference ms", "ratio"), flush=True)
    ratios = []
    for case in map(Case.load, args.cases):
        with tempfile.TemporaryDirectory() as work:
            ratios += compare(args, replace(case, outputs=case.outputs[:1]), Path(work))
    print(NOTES.format(threads=args.threads, runs=args.runs, seconds=REPEAT_SECONDS))
    print(f"ratio: {min(ratios):.2f}")


if __name__ == "__main__":
    main()
