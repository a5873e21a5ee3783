"""Runs Arm's converter on a .tflite file several times. Writes its output, and the CPU seconds of each run.

usage: convert_arm.py MODEL RUNS OUT.mlir OUT.json
"""

import json
import sys
import time
from pathlib import Path

from tosa_converter_for_tflite import TosaConverterOutputFormat, tflite_flatbuffer_to_tosa_mlir


def main(model: str, runs: str, tosa: str, times: str) -> None:
    seconds = []
    for _ in range(int(runs)):
        Path(tosa).unlink(missing_ok=True)
        start = time.process_time()
        tflite_flatbuffer_to_tosa_mlir(model, tosa, TosaConverterOutputFormat.Text)
        seconds.append(time.process_time() - start)
    Path(times).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
