"""Checks that every header compiles alone. usage: headers.py COMPILER [FLAG...]

Each is precompiled on top of the heaviest one that it includes. That brings in no name that it lacks, since headers
include before they declare. A header that includes less under GRAFT_COMPILED is checked under that too.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
LEFT_OUT = re.compile(r"^#if !defined\(GRAFT_COMPILED\).*?^#endif", re.MULTILINE | re.DOTALL)

# What a library costs to parse, in bytes of graft.
LIBRARIES = {"<Eigen/": 10**6, "<range/": 10**5}


@cache
def text(header: str, compiled: bool) -> str:
    whole = (INCLUDE / header).read_text()
    return LEFT_OUT.sub("", whole) if compiled else whole


def includes(header: str, compiled: bool) -> list[str]:
    return re.findall(r'^#include "(graft/.*)"', text(header, compiled), re.MULTILINE)


@cache
def closure(header: str, compiled: bool) -> frozenset[str]:
    return frozenset({header}).union(*(closure(each, compiled) for each in includes(header, compiled)))


def weight(header: str, compiled: bool) -> int:
    whole = "".join(text(each, compiled) for each in closure(header, compiled))
    return len(whole) + sum(cost for library, cost in LIBRARIES.items() if library in whole)


def main(*compiler: str) -> bool:
    # Twice the cores, since a job holds its thread while it waits for its base.
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:

        def precompile(header: str, compiled: bool, base: Future[list[str] | None] | None) -> list[str] | None:
            """The flags that start from it, or None if it or its base does not compile."""
            start = base.result() if base else []
            if start is None:
                return None
            image = f"{work}/{header.replace('/', '_')}.{compiled}.pch"
            flags = [f"-I{INCLUDE}", *start, *(["-DGRAFT_COMPILED"] if compiled else []), "-fpch-instantiate-templates"]
            status = subprocess.run([*compiler, *flags, "-xc++-header", INCLUDE / header, "-o", image], check=False).returncode
            return ["-include-pch", image] if status == 0 else None

        @cache
        def job(header: str, compiled: bool) -> Future[list[str] | None]:
            if compiled and not any("GRAFT_COMPILED" in text(each, False) for each in closure(header, False)):
                return job(header, False)
            base = max(includes(header, compiled), key=lambda each: weight(each, compiled), default=None)
            return pool.submit(precompile, header, compiled, job(base, compiled) if base else None)

        # The lightest first, so that a job seldom waits for its base.
        headers = [str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp")]
        wanted = [(each, False) for each in headers]
        wanted += [(each, True) for each in headers if closure(each, True) != closure(each, False)]
        jobs = [job(*each) for each in sorted(wanted, key=lambda each: weight(*each))]
        return all(each.result() for each in jobs)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
