"""Times the whole process of `graft lower` beside TensorFlow 2.18's TOSA passes, or for TFLite Arm's converter."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import Cost, measure, median_cost

HEADER = """\
| model | graft: CPU | memory | bound | ops | floor: CPU | peer | CPU | memory | ops | ratio of CPU |
|---|---|---|---|---|---|---|---|---|---|---|"""
NOTES = """
Medians of {runs} runs. graft: the whole process, from reading the model to writing TOSA text.
Bound: twice the model's size plus 50 MB. Floor: a process that only reads the model and writes as many bytes as graft.
TensorFlow's CPU: one call of run_pass_pipeline, which parses, runs the passes and prints; start-up and import are left out.
Arm's CPU: one call of tosa-converter-for-tflite, from reading the model to writing TOSA text; the same is left out.
A peer's memory: the peak of its whole Python process, import included. Ops: TOSA ops other than constants."""


def count_tosa_ops(file: Path, who: str, excused: str = "") -> int:
    """Exits unless the file holds a convolutional network in TOSA alone, but for the `excused` op."""
    pattern = r'^\s*(%[^=]*= )?"?\K[a-z_]+\.\w+'
    found = subprocess.run(["grep", "-aoP", pattern, file], capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    ops = Counter(found.stdout.split())
    if count := ops.pop(excused, 0):
        print(f"note: {who} left {count} {excused}, which compute nothing", file=sys.stderr)
    if left := sorted(op for op in ops if not op.startswith(("tosa.", "func."))):
        sys.exit(f"error: {who} left {', '.join(left)}")
    if not ops["tosa.conv2d"]:
        sys.exit(f"error: {who} wrote no tosa.conv2d")
    return sum(count for op, count in ops.items() if op.startswith("tosa.") and not op.startswith("tosa.const"))


def time_graft(graft: Path, model: Path, runs: int, out: Path) -> Cost:
    meta = json.loads(model.with_name("case.json").read_text())
    flags = [f"--input={name}" for name in meta["inputs"]] + [f"--output={name}" for name in meta["outputs"]]
    return median_cost(runs, graft, "lower", model, *flags, "-o", out, output=out)


def time_floor(floor: Path, model: Path, runs: int, like: Path) -> Cost:
    size = like.stat().st_size
    return median_cost(runs, floor, model, size, like, output=like)


def time_peer(python: str, script: str, source: Path, runs: int, out: Path) -> Cost:
    times = out.with_suffix(".json")
    process = measure(python, Path(__file__).with_name(script), source, runs, out, times)
    return Cost(statistics.median(json.loads(times.read_text())), process.peak_megabytes)


def compare(graft: Path, floor: Path, arm: str, case: Path, runs: int) -> tuple[str, float]:
    """Prints a row, and returns the peer's name and its time over graft's."""
    model = case / json.loads((case / "case.json").read_text())["model"]
    is_tflite = model.suffix == ".tflite"
    name, who = (f"{case.name}.tflite", "Arm") if is_tflite else (case.name, "TensorFlow")
    python, script, source = (arm, "convert_arm.py", model) if is_tflite else (sys.executable, "legalize.py", case)
    with tempfile.TemporaryDirectory() as work:
        our_file, peer_file = Path(work, "graft.mlir"), Path(work, "peer.mlir")
        ours = time_graft(graft, model, runs, our_file)
        our_ops = count_tosa_ops(our_file, f"on {name}, graft")
        least = time_floor(floor, model, runs, our_file)
        peer = time_peer(python, script, source, runs, peer_file)
        peer_ops = count_tosa_ops(peer_file, f"on {name}, {who}", excused="tf.IdentityN")
    ratio = peer.cpu_seconds / ours.cpu_seconds
    bound = 2 * model.stat().st_size / 1e6 + 50
    our_cells = f"{ours.cpu_seconds:.3f} s | {ours.peak_megabytes:.0f} MB | {bound:.0f} MB | {our_ops}"
    peer_cells = f"{who} | {peer.cpu_seconds:.3f} s | {peer.peak_megabytes:,.0f} MB | {peer_ops}"
    print(f"| {name} | {our_cells} | {least.cpu_seconds:.3f} s | {peer_cells} | {ratio:.1f} |", flush=True)
    return who, ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft", type=Path)
    parser.add_argument("floor", type=Path, help="floor.cpp, compiled")
    parser.add_argument("arm", help="a Python that has tosa-converter-for-tflite")
    parser.add_argument("cases", type=Path, nargs="+", help="folders that make_models.py or npu_networks.py wrote")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    print(HEADER, flush=True)
    rows = [compare(args.graft, args.floor, args.arm, case, args.runs) for case in args.cases]
    print(NOTES.format(runs=args.runs))
    for peer, label in (("Arm", "ratio to Arm"), ("TensorFlow", "ratio")):
        if ratios := [ratio for who, ratio in rows if who == peer]:
            print(f"{label}: {min(ratios):.2f}")


if __name__ == "__main__":
    main()
