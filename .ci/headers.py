"""Checks that every header compiles alone. usage: headers.py COMPILER [FLAG...]

A header starts from the largest precompiled one that it includes anyway. That brings in no name that it lacks, since
headers include before they declare, and each of those that it includes is checked in the same way. A header
that includes less under GRAFT_COMPILED is checked under that too.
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
LEFT_OUT = re.compile(r"^#if !defined\(GRAFT_COMPILED\).*?^#endif", re.MULTILINE | re.DOTALL)


@cache
def closure(header: str, compiled: bool = False) -> frozenset[str]:
    text = (INCLUDE / header).read_text()
    direct = re.findall(r'^#include "(graft/.*)"', LEFT_OUT.sub("", text) if compiled else text, re.MULTILINE)
    return frozenset({header}).union(*(closure(each, compiled) for each in direct))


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

        def compiles_in_mode(header: str, compiled: bool) -> bool:
            start = max((each for each in PRECOMPILED if closure(each) <= closure(header, compiled)), key=weight, default=None)
            flags = (["-include-pch", image(start)] if start else []) + (["-DGRAFT_COMPILED"] if compiled else [])
            return succeeds(*flags, "-fsyntax-only", "-xc++", os.devnull, "-include", header)

        def compiles_alone(header: str) -> bool:
            differs = closure(header, True) != closure(header)
            return compiles_in_mode(header, False) and (not differs or compiles_in_mode(header, True))

        headers = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp"))
        return all(list(pool.map(precompile, PRECOMPILED))) and all(list(pool.map(compiles_alone, headers)))


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
