#!/usr/bin/env python3
"""Compiles and runs graft's MLIR text with IREE. judge.sh installs what this needs."""

import argparse
import json
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from cases import Case
from check import Stages, command_line, expect, graph_flags, run_cases
from execute import DTYPES, call

# The programs themselves, without their Python launchers.
COMPILER = distribution("iree-base-compiler").locate_file("iree/compiler/_mlir_libs/iree-compile")
RUNNER = distribution("iree-base-runtime").locate_file("iree/_runtime_libs/iree-run-module")
ON_THIS_CPU = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]


def run_on_iree(graft: str, model: Path, given: list[np.ndarray]) -> list[np.ndarray]:
    ports = json.loads(subprocess.run([graft, "info", "--json", model], capture_output=True, check=True).stdout)
    inputs = [model.with_name(f"in{k}.npy") for k in range(len(given))]
    outputs = [model.with_name(f"out{k}.npy") for k in range(len(ports["outputs"]))]
    for values, port, staged in zip(given, ports["inputs"], inputs, strict=True):
        np.save(staged, values.astype(DTYPES[port["dtype"]]))
    module = model.with_suffix(".vmfb")
    call(COMPILER, "--iree-input-type=tosa", *ON_THIS_CPU, model, "-o", module)
    call(
        RUNNER, f"--module={module}", "--function=main", *(f"--input=@{f}" for f in inputs), *(f"--output=@{f}" for f in outputs)
    )
    return [np.load(file) for file in outputs]


def stages(args: argparse.Namespace, case: Case, scratch: Path) -> Stages:
    model = scratch / "tosa.mlir"
    return {
        "lower": lambda: call(args.graft, "lower", case.model, *graph_flags(case), "--target=iree", *args.flag, "-o", model),
        "iree": lambda: expect(case, run_on_iree(args.graft, model, case.calls()[0]), first_call=True),
    }


if __name__ == "__main__":
    sys.exit(run_cases(command_line(__doc__).parse_intermixed_args(), stages))
