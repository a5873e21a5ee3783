#!/usr/bin/env python3
"""Holds a `graft` binary against TensorFlow's recorded results. See README.md."""

import argparse
import filecmp
import fnmatch
import shutil
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cases import Case, find_cases
from execute import LLVM, Failure, call, execute, op_names, validate

FREE_OPS = {"tosa.const", "tosa.const_shape", "func.func", "func.return"}

Stages = dict[str, Callable[[], object]]
Plan = Callable[[argparse.Namespace, Case, Path], Stages]


def step_flags(case: Case) -> list[str]:
    return [f"--steps={case.steps}"] if case.steps else []


def graph_flags(case: Case, to_run: bool = False) -> list[str]:
    """Files with an axis for the calls are only for `run`. A name that starts with # stands for a tensor that has none."""
    by_shape = case.steps and not to_run
    values = ["x".join(map(str, x.shape)) or "scalar" for x in case.calls()[0]] if by_shape else case.input_files()
    named = [f"--input={name}={value}" for name, value in zip(case.inputs, values) if not name.startswith("#")]
    unnamed = [f"--input={value}" for name, value in zip(case.inputs, values) if name.startswith("#") and not by_shape]
    outputs = [f"--output={name}" for name in case.outputs if not name.startswith("#")]
    return named + unnamed + outputs + (step_flags(case) if to_run else [])


def flags_by_position(case: Case) -> list[str]:
    return [f"--input={file}" for file in case.input_files()] + step_flags(case)


def expect(case: Case, results: list[np.ndarray], first_call: bool = False) -> None:
    if problem := case.mismatch(results, first_call):
        raise Failure(problem)


def run_in_graft(graft: str, model: Path, flags: list[str], out: Path) -> list[np.ndarray]:
    call(graft, "run", model, *flags, "-o", out)
    return [np.load(file) for file in sorted(out.glob("*.npy"), key=lambda file: int(file.stem))]


def check_size(case: Case, tosa: Path) -> None:
    count = sum(op not in FREE_OPS for op in op_names(tosa))
    if case.max_ops is not None and count > case.max_ops:
        raise Failure(f"{count} ops, at most {case.max_ops} are needed")
    count = sum(op == "tosa.transpose" for op in op_names(tosa))
    if case.max_transposes is not None and count > case.max_transposes:
        raise Failure(f"{count} transposes, at most {case.max_transposes} are needed")


def check_reprints(graft: str, case: Case, tosa: Path, flags: list[str]) -> None:
    """Graft's text survives its own parser unchanged, and MLIR's with the same results."""
    again = tosa.with_name("again.mlir")
    call(graft, "rewrite", tosa, "--rules=relu", "-o", again)  # No TensorFlow op is left for it.
    if not filecmp.cmp(tosa, again, shallow=False):
        raise Failure("printing what was parsed gives another text")
    for form, options in {"custom": [], "generic": ["--mlir-print-op-generic", "--mlir-print-debuginfo"]}.items():
        call(LLVM / "bin/mlir-opt", *options, tosa, "-o", again)
        expect(case, run_in_graft(graft, again, flags, tosa.with_name(form)))


def stages(args: argparse.Namespace, case: Case, scratch: Path) -> Stages:
    graft, tosa, flags = args.graft, scratch / "tosa.mlir", graph_flags(case)
    by_position = flags_by_position(case)
    notes: list[str] = []
    return {
        "lower": lambda: notes.append(call(graft, "lower", case.model, *flags, *args.flag, "-o", tosa)),
        "validate": lambda: validate(tosa, "".join(notes)),
        "execute": lambda: expect(case, case.joined(execute(tosa, case.calls(), scratch))),
        "size": lambda: check_size(case, tosa),
        "run-source": lambda: expect(case, run_in_graft(graft, case.model, graph_flags(case, to_run=True), scratch / "source")),
        "run-tosa": lambda: expect(case, run_in_graft(graft, tosa, by_position, scratch / "target")),
        "reprint": lambda: check_reprints(graft, case, tosa, by_position),
    }


def grad_flags(case: Case) -> list[str]:
    return [*graph_flags(replace(case, outputs=case.summed or [])), "--wrt", *case.outputs]


def differentiated(graft: str, case: Case, model: Path) -> Case:
    """The same case, with the graph that `graft grad` writes as its model."""
    call(graft, "grad", case.model, *grad_flags(case), "-o", model)
    return replace(case, model=model, outputs=[f"d_{name}" for name in case.outputs], summed=None)


def check(args: argparse.Namespace, plan: Plan, work: Path, case: Case) -> str | None:
    """Returns the first stage that fails, with the reason."""
    scratch = work / case.name
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        case = differentiated(args.graft, case, scratch / "gradients.mlir") if case.summed else case
    except Failure as failure:
        return f"grad: {failure}"
    for stage, step in plan(args, case, scratch).items():
        try:
            if stage not in args.skip:
                step()
        except Failure as failure:
            return f"{stage}: {failure}"
    shutil.rmtree(scratch)
    return None


def command_line(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("graft", help="the binary under test")
    parser.add_argument("patterns", nargs="*", default=["*"], help="case names, such as 'seed/*' or '*/Conv2D*'")
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("ops.tar.xz"), help="folder or archive")
    parser.add_argument("--skip", action="append", default=[], help="a stage to leave out")
    parser.add_argument("--flag", action="append", default=[], help="a flag for `graft lower`, as in --flag=--target=tosa-1.0")
    parser.add_argument("--keep", type=Path, help="keep the cases, and the files of those that fail, here")
    return parser


def run_cases(args: argparse.Namespace, plan: Plan) -> int:
    with tempfile.TemporaryDirectory() as temporary:
        work = args.keep or Path(temporary)
        root = args.cases
        if root.is_file():
            with tarfile.open(root) as archive:
                archive.extractall(root := work / "cases")
        cases = [c for c in find_cases(root) if any(fnmatch.fnmatchcase(c.name, p) for p in args.patterns)]
        passed: Counter[str] = Counter()
        with ProcessPoolExecutor() as pool:
            for case, problem in zip(cases, pool.map(partial(check, args, plan, work / "failed"), cases)):
                passed[case.folder.parent.name] += problem is None
                if problem:
                    print(f"FAIL {case.name}  {problem}", flush=True)

    groups = Counter(case.folder.parent.name for case in cases)
    print(f"{passed.total()}/{len(cases)} cases pass ({', '.join(f'{g} {passed[g]}/{n}' for g, n in groups.items())})")
    return 0 if cases and passed.total() == len(cases) else 1


if __name__ == "__main__":
    sys.exit(run_cases(command_line(__doc__).parse_intermixed_args(), stages))
