"""Times g++ -O0 on one rule with `check`, header-only and against graft::compiled. Then times g++ -O2 on three host
files, and on the first one's rewrites as MLIR patterns. Runs what it compiled."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from many_rules import with_more_rules
from measure import Cost, measure, median_cost

HERE = Path(__file__).resolve().parent
LLVM = Path("/usr/lib/llvm-22")
FLAGS = ("-std=c++20", f"-I{HERE.parent / 'include'}", "-isystem", "/usr/include/eigen3")
MLIR_LIBRARIES = (f"-L{LLVM / 'lib'}", f"-Wl,-rpath,{LLVM / 'lib'}", "-lMLIR", "-lLLVM")
MANY = 200


def run(program: Path, source: Path, *arguments: Path) -> None:
    if subprocess.run([program, *arguments], stdout=subprocess.DEVNULL, check=False).returncode != 0:
        sys.exit(f"error: the program of {source.name} failed")


def show(label: str, cost: Cost) -> Cost:
    print(f"{label:<22}{cost.cpu_seconds:>7.1f} s{cost.peak_megabytes:>7.0f} MB", flush=True)
    return cost


def compile_and_run(
    label: str, source: Path, runs: int, libraries: tuple[str, ...] = (), arguments: tuple[Path, ...] = ()
) -> Cost:
    """Only compiling is timed, not linking."""
    with tempfile.TemporaryDirectory() as work:
        program, object_file = Path(work, "program"), Path(work, "program.o")
        cost = median_cost(runs, "g++", *FLAGS, "-O2", "-DNDEBUG", "-isystem", LLVM / "include", "-c", source, "-o", object_file)
        measure("g++", object_file, *libraries, "-o", program)
        run(program, source, *arguments)
    return show(label, cost)


def link_and_run(label: str, source: Path, runs: int, *options: object) -> Cost:
    """Compiling and linking are both timed."""
    with tempfile.TemporaryDirectory() as work:
        program = Path(work, "program")
        cost = median_cost(runs, "g++", *FLAGS, "-O0", source, *options, "-o", program, output=program)
        run(program, source)
    return show(label, cost)


def try_one_rule(runs: int) -> None:
    with tempfile.TemporaryDirectory() as work:
        settings = ("-DGRAFT_BUILD_COMMAND=OFF", "-DCMAKE_CXX_COMPILER=g++", "-DCMAKE_BUILD_TYPE=", "-DCMAKE_CXX_FLAGS=-O0")
        subprocess.run(["cmake", "-S", HERE.parent, "-B", work, "-GNinja", *settings], stdout=subprocess.DEVNULL, check=True)
        show("the library, once", measure("ninja", "--quiet", "-j1", "-C", work, "graft_compiled"))
        for source in (HERE / "one_rule.cpp", HERE / "one_rule_narrow.cpp"):
            print(source.name)
            alone = link_and_run("  header-only", source, runs)
            linked = link_and_run("  graft::compiled", source, runs, "-DGRAFT_COMPILED", Path(work, "libgraft_compiled.a"))
            print(f"  share of the header-only time: {linked.cpu_seconds / alone.cpu_seconds:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")

    version = subprocess.check_output(["g++", "-dumpfullversion"], text=True).strip()
    print(f"g++ {version} -O0, one rule with `check`, compiled and linked: CPU time and peak memory. Medians of {runs}.")
    try_one_rule(runs)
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
