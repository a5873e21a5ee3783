"""Times g++ -O2 on three host files, and on the first one's rewrites as MLIR patterns. Runs what it compiled."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from many_rules import with_more_rules
from measure import Cost, measure, median_cost

HERE = Path(__file__).resolve().parent
LLVM = Path("/usr/lib/llvm-22")
FLAGS = ("-std=c++20", "-O2", "-DNDEBUG", f"-I{HERE.parent / 'include'}", "-isystem", "/usr/include/eigen3")
MLIR_LIBRARIES = (f"-L{LLVM / 'lib'}", f"-Wl,-rpath,{LLVM / 'lib'}", "-lMLIR", "-lLLVM")
MANY = 200


def compile_and_run(
    label: str, source: Path, runs: int, libraries: tuple[str, ...] = (), arguments: tuple[Path, ...] = ()
) -> Cost:
    """Only compiling is timed, not linking."""
    with tempfile.TemporaryDirectory() as work:
        program, object_file = Path(work, "program"), Path(work, "program.o")
        cost = median_cost(runs, "g++", *FLAGS, "-isystem", LLVM / "include", "-c", source, "-o", object_file)
        measure("g++", object_file, *libraries, "-o", program)
        if subprocess.run([program, *arguments], stdout=subprocess.DEVNULL, check=False).returncode != 0:
            sys.exit(f"error: the program of {source.name} failed")
    print(f"{label:<22}{cost.cpu_seconds:>7.1f} s{cost.peak_megabytes:>7.0f} MB", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")

    version = subprocess.check_output(["g++", "-dumpfullversion"], text=True).strip()
    print(f"g++ {version} -O2: CPU time and peak memory. Medians of {runs}, but one run for the pipeline.")
    patterns = compile_and_run("3 MLIR patterns", HERE / "three_patterns.cpp", runs, libraries=MLIR_LIBRARIES)
    three = compile_and_run("3 rules", HERE / "three_rules.cpp", runs)
    with tempfile.TemporaryDirectory() as work:
        source = Path(work, "many_rules.cpp")
        source.write_text(with_more_rules((HERE / "three_rules.cpp").read_text(), MANY - 3))
        many = compile_and_run(f"{MANY} rules", source, runs)
    compile_and_run("TensorFlow to TOSA", HERE / "pipeline.cpp", 1, arguments=(HERE.parent / "examples/shapes.pb",))
    print(f"each further rule: {1000 * (many.cpu_seconds - three.cpu_seconds) / (MANY - 3):.0f} ms")
    print(f"ratio: {patterns.cpu_seconds / three.cpu_seconds:.2f}")


if __name__ == "__main__":
    main()
