"""Runs TensorFlow 2.18's TOSA passes on a case several times. Writes their output, and the CPU seconds of each run.

usage: legalize.py CASE RUNS OUT.mlir OUT.json
"""

import json
import sys
from pathlib import Path

from cases import Case
from incumbent import import_model, legalize


def main(case: str, runs: str, tosa: str, times: str) -> None:
    module = import_model(Case.load(Path(case)))
    seconds = []
    for _ in range(int(runs)):
        text, taken = legalize(module)
        seconds.append(taken)
    Path(tosa).write_text(text)
    Path(times).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
