#!/usr/bin/env python3
"""Fails unless the recorded gradients apply each shipped gradient rule, and hold each op that one names."""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from cases import find_cases
from check import grad_flags
from execute import call


def printed(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def shipped(graft: str) -> set[str]:
    """The names of the rules, and of the ops on their left sides."""
    rules = re.findall(r'^gradient<"(.*?)">(.*?)\s>> ', printed(graft, "rules", "gradients"), re.MULTILINE | re.DOTALL)
    ops = {f"tf.{op}" for _, left in rules for op in re.findall(r"tf::(\w+)", left)}
    return ops | {f"gradient::{name}" for name, _ in rules}


def recorded(graft: str, folder: Path) -> set[str]:
    found: set[str] = set()
    for case in find_cases(folder):
        counts = call(graft, "grad", case.model, *grad_flags(case), "--counts", "-o", folder / "out.mlir")
        found |= set(re.findall(r"gradient::\S+", counts))
        found |= {op["name"] for op in json.loads(printed(graft, "info", case.model, "--json"))["ops"]}
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, tarfile.open(Path(__file__).with_name("gradients.tar.xz")) as archive:
        archive.extractall(temporary)
        wanted = shipped(sys.argv[1])
        missing = wanted - recorded(sys.argv[1], Path(temporary))
    print(sum(name.startswith("tf.") for name in wanted), "ops have a gradient rule")
    sys.exit(f"make_gradients.py lacks {', '.join(sorted(missing))}" if missing else (None if wanted else "found no rules"))
