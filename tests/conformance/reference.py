#!/usr/bin/env python3
"""Runs graft's .tosa files on TOSA's official reference model. judge.sh installs what this needs."""

import argparse
import filecmp
import os
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from flatbuffers.number_types import Uint32Flags
from flatbuffers.table import Table

from cases import Case
from check import Stages, command_line, expect, flags_by_position, graph_flags, run_cases, run_in_graft
from execute import Failure, call

# The program itself, without the Python launcher that would take longer than most cases.
REFERENCE_MODEL = distribution("tosa-tools").locate_file("tosa_tools/bin/tosa_reference_model")
DTYPES = {1: np.bool_, 3: np.int8, 4: np.int16, 5: np.int32, 7: np.float32, 8: np.float16}


def field(table: Table, slot: int) -> int:
    return table.Offset(4 + 2 * slot)


def elements(table: Table, slot: int) -> range:
    """Where the offsets of a vector's tables or strings are."""
    start = table.Vector(field(table, slot))
    return range(start, start + 4 * table.VectorLen(field(table, slot)), 4)


def tables(table: Table, slot: int) -> list[Table]:
    return [Table(table.Bytes, table.Indirect(at)) for at in elements(table, slot)]


def entry_block(model: Path) -> Table:
    data = model.read_bytes()
    return tables(tables(Table(data, int.from_bytes(data[:4], "little")), 1)[0], 1)[0]


def signature(model: Path) -> tuple[dict[str, type], dict[str, type]]:
    """The names and types of the inputs and outputs, which the reference model must be told."""
    block = entry_block(model)
    dtypes = {t.String(t.Pos + field(t, 0)): t.Get(Uint32Flags, t.Pos + field(t, 2)) for t in tables(block, 2)}
    inputs, outputs = ({n.decode(): DTYPES[dtypes[n]] for n in map(block.String, elements(block, slot))} for slot in (3, 4))
    return inputs, outputs


def run_reference(model: Path, given: list[np.ndarray], *options: str) -> list[np.ndarray]:
    inputs, outputs = signature(model)
    for k, (values, dtype) in enumerate(zip(given, inputs.values(), strict=True)):
        np.save(model.with_name(f"in{k}.npy"), values.astype(dtype))
    flags = [f"--tosa_file={model.name}", f"--flatbuffer_dir={model.parent}", f"--output_dir={model.parent}"]
    for role, prefix, names in (("ifm", "in", inputs), ("ofm", "out", outputs)):
        if names:
            flags.append(f"--{role}_name={','.join(names)}")
            flags.append(f"--{role}_file={','.join(f'{prefix}{k}.npy' for k in range(len(names)))}")
    call(REFERENCE_MODEL, *flags, *options, "--tosa_level=EIGHTK")
    return [np.load(model.with_name(f"out{k}.npy")) for k in range(len(outputs))]


def run_calls(model: Path, calls: list[list[np.ndarray]]) -> list[list[np.ndarray]]:
    """Each run leaves the variables in files, from which the next one starts."""
    names = [t.String(t.Pos + field(t, 0)).decode() for t in tables(entry_block(model), 2) if field(t, 4)]
    files = [f"variable{k}.npy" for k in range(len(names))]
    flags = [f"--variable_name={','.join(names)}", f"--variable_file={','.join(files)}"] if names else []
    resume = "--initialize_variable_tensor_from_numpy"
    return [run_reference(model, given, *flags, f"{resume}={min(step, len(names), 1)}") for step, given in enumerate(calls)]


def check_rewritten(graft: str, model: Path) -> None:
    again = model.with_name("again.tosa")
    call(graft, "rewrite", model, "--rules=relu", "-o", again)  # No TensorFlow op is left for it.
    if not filecmp.cmp(model, again, shallow=False):
        raise Failure("writing what was read gives another file")


def compile_with_vela(model: Path, flags: list[str]) -> None:
    npu = "ethos-u55-128" if any("ethos-u55" in flag for flag in flags) else "ethos-u85-256"
    call("vela", model, f"--accelerator-config={npu}", f"--output-dir={model.parent}")
    if not any(model.parent.glob("*_vela.*")):
        raise Failure("Vela wrote no result")


def stages(args: argparse.Namespace, case: Case, scratch: Path) -> Stages:
    model = scratch / "model.tosa"
    by_position = flags_by_position(case)
    return {
        "lower": lambda: call(args.graft, "lower", case.model, *graph_flags(case), *args.flag, "-o", model),
        "reference": lambda: expect(case, case.joined(run_calls(model, case.calls()))),
        "run-tosa": lambda: expect(case, run_in_graft(args.graft, model, by_position, scratch / "target")),
        "rewrite": lambda: check_rewritten(args.graft, model),
        **({"vela": lambda: compile_with_vela(model, args.flag)} if args.vela else {}),
    }


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # The cases already run side by side.
    parser = command_line(__doc__)
    parser.add_argument("--vela", action="store_true", help="also compile with Vela, which takes only integer models")
    sys.exit(run_cases(parser.parse_intermixed_args(), stages))
