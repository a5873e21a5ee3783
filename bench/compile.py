"""Times g++ -O2 on three_rules.cpp, and checks that the file includes no Eigen and that its rules fire."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import measure, median_cost

HERE = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")

    with tempfile.TemporaryDirectory() as work:
        program, object_file, headers = (Path(work, name) for name in ("program", "program.o", "program.d"))
        flags = ["-std=c++20", "-O2", f"-I{HERE.parent / 'include'}", "-MD", "-MF", headers]
        cost = median_cost(args.runs, "g++", *flags, "-c", HERE / "three_rules.cpp", "-o", object_file)
        if "/Eigen/" in headers.read_text():
            sys.exit("error: three_rules.cpp includes Eigen")
        measure("g++", object_file, "-o", program)
        measure(program)

    version = subprocess.check_output(["g++", "-dumpfullversion"], text=True).strip()
    print(f"three_rules.cpp with g++ {version} -O2, median of {args.runs} runs. It includes no Eigen.")
    print(f"CPU: {cost.cpu_seconds:.2f} s\npeak memory: {cost.peak_megabytes:.0f} MB")


if __name__ == "__main__":
    main()
