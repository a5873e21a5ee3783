"""Times the whole process of `graft lower` beside TensorFlow 2.18's TOSA passes alone."""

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

ROW = "{:<16}{:>13}{:>10}{:>11}{:>13}{:>9}{:>9}{:>8}"
NOTES = """
Medians of {runs} runs. graft: the whole process, from reading the model to writing TOSA text.
TF CPU: one call of run_pass_pipeline, which parses, runs the passes and prints; start-up and import are left out.
TF MB: the peak of its whole Python process, import included. Ops: TOSA ops other than constants."""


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


def time_graft(graft: Path, case: Path, runs: int, out: Path) -> Cost:
    meta = json.loads((case / "case.json").read_text())
    flags = [f"--input={name}" for name in meta["inputs"]] + [f"--output={name}" for name in meta["outputs"]]
    return median_cost(runs, graft, "lower", case / meta["model"], *flags, "-o", out, output=out)


def time_tensorflow(case: Path, runs: int, out: Path) -> Cost:
    times = out.with_suffix(".json")
    process = measure(sys.executable, Path(__file__).with_name("legalize.py"), case, runs, out, times)
    return Cost(statistics.median(json.loads(times.read_text())), process.peak_megabytes)


def compare(graft: Path, case: Path, runs: int) -> float:
    """Prints a row, and returns TensorFlow's time over graft's."""
    with tempfile.TemporaryDirectory() as work:
        our_file, peer_file = Path(work, "graft.mlir"), Path(work, "tensorflow.mlir")
        ours = time_graft(graft, case, runs, our_file)
        our_ops = count_tosa_ops(our_file, f"on {case.name}, graft")
        peer = time_tensorflow(case, runs, peer_file)
        peer_ops = count_tosa_ops(peer_file, f"on {case.name}, TensorFlow", excused="tf.IdentityN")
    ratio = peer.cpu_seconds / ours.cpu_seconds
    our_cells = f"{ours.cpu_seconds:.3f}", f"{ours.peak_megabytes:.0f}", our_ops
    peer_cells = f"{peer.cpu_seconds:.3f}", f"{peer.peak_megabytes:.0f}", peer_ops
    print(ROW.format(case.name, *our_cells, *peer_cells, f"{ratio:.2f}"), flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft", type=Path)
    parser.add_argument("cases", type=Path, nargs="+", help="folders that make_models.py wrote")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    print(ROW.format("model", "graft CPU s", "graft MB", "graft ops", "TF CPU s", "TF MB", "TF ops", "ratio"), flush=True)
    worst = min(compare(args.graft, case, args.runs) for case in args.cases)
    print(NOTES.format(runs=args.runs))
    print(f"ratio: {worst:.2f}")


if __name__ == "__main__":
    main()
