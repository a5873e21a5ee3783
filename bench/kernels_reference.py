"""usage: kernels_reference.py MODEL.tosa INPUT.npy    Prints the milliseconds of one inference on TOSA's reference model."""

import sys
import time
from pathlib import Path

import numpy as np

from reference import run_reference


def main(model: Path, argument: Path) -> None:
    given = [np.load(argument)]
    start = time.perf_counter()
    run_reference(model, given)
    middle = time.perf_counter()
    run_reference(model, given, "--validate_only=1")
    print(1e3 * ((middle - start) - (time.perf_counter() - middle)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
