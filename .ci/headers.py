"""Checks that every header compiles alone. usage: headers.py COMPILER [FLAG...]

A header starts from the largest precompiled one that it includes anyway. That brings in no name that it lacks, since
headers include before they declare, and each of those that it includes is checked in the same way.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
PRECOMPILED = (
    "graft/ir/error.hpp",
    "graft/ir/tensor.hpp",
    "graft/ir/builder.hpp",
    "graft/ir/kernel.hpp",
    "graft/pattern/declare.hpp",
    "graft/pattern/matcher.hpp",
    "graft/dialect/tf.hpp",
    "graft/rules/common.hpp",
    "graft/rules/tfl/phrases.hpp",
    "graft/io/graphdef.hpp",
    "graft/kernels/common/map.hpp",
    "graft/kernels/common/gemm.hpp",
    "graft/kernels/tf.hpp",
)


@cache
def closure(header: str) -> frozenset[str]:
    direct = re.findall(r'^#include "(graft/.*)"', (INCLUDE / header).read_text(), re.MULTILINE)
    return frozenset({header}).union(*map(closure, direct))


def weight(header: str) -> int:
    """Roughly what it costs to parse. Eigen outweighs all of graft."""
    texts = [(INCLUDE / each).read_text() for each in closure(header)]
    return sum(len(text) + 10**7 * ("<Eigen/" in text) for text in texts)


def main(*compiler: str) -> bool:
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:

        def image(header: str) -> str:
            return f"{work}/{header.replace('/', '_')}.pch"

        def succeeds(*flags: str) -> bool:
            return subprocess.run([*compiler, f"-I{INCLUDE}", *flags], check=False).returncode == 0

        def precompile(header: str) -> bool:
            return succeeds("-fpch-instantiate-templates", "-xc++-header", str(INCLUDE / header), "-o", image(header))

        def compiles_alone(header: str) -> bool:
            start = max(closure(header).intersection(PRECOMPILED), key=weight, default=None)
            return succeeds(
                *(["-include-pch", image(start)] if start else []), "-fsyntax-only", "-xc++", os.devnull, "-include", header
            )

        headers = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp"))
        return all(list(pool.map(precompile, PRECOMPILED))) and all(list(pool.map(compiles_alone, headers)))


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
