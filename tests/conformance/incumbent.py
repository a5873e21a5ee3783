#!/usr/bin/env python3
"""Scores and times TensorFlow 2.18's own TOSA legalizer on a folder of cases.

Run with TensorFlow 2.18 (2.19 dropped the pass) and LLVM_ROOT set to MLIR 19, the newest that parses its output.
It is spared the TOSA 1.0 validation, which it predates.
usage: incumbent.py CASES WORK
"""

import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np

from cases import Case, find_cases
from check import check_size
from execute import Failure, execute, op_names

PIPELINE = (
    "inline,canonicalize,cse,"
    "func.func(tf-einsum,tf-unroll-batch-matmul,tosa-fuse-bias-tf,tosa-legalize-tf,tosa-infer-shapes,tosa-make-broadcastable,tosa-layerwise-constant-fold),canonicalize,inline,symbol-dce"
)


def import_model(case: Case) -> str:
    """The case's model in TensorFlow's own MLIR dialect."""
    import tensorflow as tf
    from google.protobuf import text_format
    from tensorflow.core.framework import types_pb2
    from tensorflow.python import pywrap_mlir

    graph = tf.compat.v1.GraphDef.FromString(case.model.read_bytes())
    inputs = [np.load(f) for f in case.input_files()]
    names = [types_pb2.DataType.Name(tf.as_dtype(x.dtype).as_datatype_enum) for x in inputs]
    shapes = [",".join(map(str, x.shape)) for x in inputs]
    text = text_format.MessageToString(graph, as_utf8=False)
    return pywrap_mlir.import_graphdef(text, "tf-standard-pipeline", False, case.inputs, names, shapes, case.outputs)


def legalize(module: str) -> tuple[str, float]:
    """Returns the TOSA text, and the CPU seconds that the pipeline took."""
    import tensorflow as tf

    start = time.process_time()
    text = tf.mlir.experimental.run_pass_pipeline(module, PIPELINE)
    return text, time.process_time() - start


def convert(case: Case, out: Path) -> None:
    text, seconds = legalize(import_model(case))
    out.write_text(text)
    out.with_suffix(".cpu_seconds").write_text(f"{seconds:.3f}")


def attempt(case: Case, out: Path) -> None:
    try:
        convert(case, out)
    except Exception as error:
        print(str(error)[:200], file=sys.stderr)


def score(job: tuple[Case, Path]) -> tuple[str, str]:
    case, tosa = job
    if not tosa.exists():
        return "refused", ""
    if left := {op for op in op_names(tosa) if not op.startswith(("tosa.", "func."))}:
        return "unconverted", " ".join(sorted(left))
    try:
        results = case.joined(execute(tosa, case.calls(), tosa.parent))
    except Failure as failure:
        return "unrunnable", str(failure)
    if problem := case.mismatch(results):
        return "wrong", problem
    try:
        check_size(case, tosa)
    except Failure as failure:
        return "larger", str(failure)
    return "right", ""


if __name__ == "__main__":
    jobs = [(case, Path(sys.argv[2]) / case.name / "tosa.mlir") for case in find_cases(Path(sys.argv[1]))]
    starter = get_context("forkserver")
    starter.set_forkserver_preload(["tensorflow"])
    for case, tosa in jobs:
        if not tosa.parent.exists():
            tosa.parent.mkdir(parents=True)
            child = starter.Process(target=attempt, args=(case, tosa))
            child.start()
            child.join()
    tally: Counter[tuple[str, str]] = Counter()
    with ProcessPoolExecutor() as pool:
        for (case, _), (verdict, detail) in zip(jobs, pool.map(score, jobs)):
            tally[case.folder.parent.name, verdict] += 1
            print(verdict, case.name, detail[-200:], flush=True)
    print(sorted(tally.items()))
