"""Vela's estimates for graft's .tosa, over those for the .tflite itself. Prints a table of Markdown."""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

CONFIGURATIONS = {"ethos-u55": "ethos-u55-128", "ethos-u85": "ethos-u85-256"}


class Refusal(Exception):
    pass


@dataclass(frozen=True)
class Estimate:
    cycles: float
    sram: float
    on_cpu: int


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise Refusal(" ".join(done.stderr.split())[-300:])
    return done.stdout


def estimate(vela: str, model: Path, target: str) -> Estimate:
    with tempfile.TemporaryDirectory() as out:
        report = output_of(vela, model.resolve(), "--accelerator-config", CONFIGURATIONS[target], "--output-dir", out)
        summary, on_cpu = next(Path(out).glob("*summary*.csv"), None), re.search(r"CPU operators = (\d+)", report)
        if not summary or not on_cpu:
            raise Refusal("Vela gave no summary")
        row = next(csv.DictReader(summary.read_text().splitlines()))
        return Estimate(float(row["cycles_total"]), float(row["sram_memory_used"]), int(on_cpu[1]))


def own_route(args: argparse.Namespace, model: Path, target: str) -> Estimate | None:
    """Nothing unless Vela leaves only the float edges to the CPU, since it does not count the CPU's cycles."""
    try:
        direct = estimate(args.vela, model, target)
    except Refusal:
        return None
    summary = json.loads(subprocess.run([args.graft, "info", "--json", model], capture_output=True).stdout or "{}")
    float_ports = sum(port["dtype"] == "f32" for port in summary.get("inputs", []) + summary.get("outputs", []))
    return direct if direct.on_cpu <= float_ports and direct.cycles and direct.sram else None


def compare(args: argparse.Namespace, target: str, model: Path) -> tuple[float, float] | Refusal | None:
    direct = own_route(args, model, target)
    if not direct:
        return None
    with tempfile.TemporaryDirectory() as work:
        tosa = Path(work, "model.tosa")
        try:
            output_of(args.graft, "lower", model.resolve(), f"--target={target}", "--quantized-io", "-o", tosa)
            ours = estimate(args.vela, tosa, target)
        except Refusal as refusal:
            print(f"{model}, for {target}: {refusal}", file=sys.stderr)
            return refusal
    return ours.cycles / direct.cycles, ours.sram / direct.sram


def cells(ratios: tuple[float, ...] | Refusal | None) -> str:
    return " | ".join(f"{r:.2f}" for r in ratios) if isinstance(ratios, tuple) else ("refused |" if ratios else "|")


def mean_of(column: list[tuple[float, float] | Refusal | None]) -> tuple[float, ...] | None:
    rows = [row for row in column if isinstance(row, tuple) and all(row)]
    return tuple(map(geometric_mean, zip(*rows, strict=True))) or None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("vela")
    parser.add_argument("folder", type=Path, help="with .tflite files, at any depth")
    args = parser.parse_args()
    models = sorted(args.folder.rglob("*.tflite"))
    if not models:
        parser.error(f"there is no .tflite file in {args.folder}")
    with ThreadPoolExecutor(2) as pool:
        columns = [list(pool.map(partial(compare, args, target), models)) for target in CONFIGURATIONS]
    print("| model | U55: cycles | SRAM | U85: cycles | SRAM |\n|---|---|---|---|---|")
    for model, *row in zip(models, *columns, strict=True):
        if any(row):
            print(f"| {model.parent.name if model.stem == 'model' else model.stem} | {' | '.join(map(cells, row))} |")
    print(f"| geometric mean | {' | '.join(cells(mean_of(column)) for column in columns)} |")
    return int(any(isinstance(row, Refusal) for column in columns for row in column))


if __name__ == "__main__":
    sys.exit(main())
