#!/usr/bin/env python3
"""Prints every rule, and has the command read them back. Each case must then lower to the same bytes. See README.md."""

import argparse
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from cases import Case
from check import Stages, command_line, graph_flags, run_cases
from execute import Failure


def names_in(listing: str, lead: str = "") -> set[str]:
    found = re.findall(rf'^{lead}(rule|gradient)<"(.*?)">', listing, re.MULTILINE)
    return {name if word == "rule" else f"{word}::{name}" for word, name in found}


def print_rules(graft: str, file: Path) -> bool:
    """Whether every rule without a lambda is read back, and then prints as it did."""

    def listing(*arguments: str | Path) -> str:
        return subprocess.run([graft, "rules", *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout

    printed = listing()
    file.write_text(printed)
    read = names_in(listing("--rules-file", file))
    total, wanted = map(int, re.findall(r"\d+", printed.splitlines()[-1]))
    print(f"{len(read)} of {total} rules are read back, and {wanted} have no lambda")
    print("left as C++:", ", ".join(sorted(names_in(printed, "// "))) or "none")
    return len(read) == wanted and listing(*read) == listing(*read, "--rules-file", file)


def stages(rules: Path, args: argparse.Namespace, case: Case, _scratch: Path) -> Stages:
    def lower(*more: str | Path) -> subprocess.CompletedProcess[bytes]:
        command = [args.graft, "lower", case.model, *graph_flags(case), *args.flag, "--counts", *more]
        return subprocess.run(command, capture_output=True)

    def compare() -> None:
        compiled, parsed = lower(), lower("--rules-file", rules)
        if compiled.returncode not in (0, 1):
            raise Failure(f"exit status {compiled.returncode}")
        for part in ("returncode", "stdout", "stderr"):  # A refusal must be the same one.
            if getattr(compiled, part) != getattr(parsed, part):
                raise Failure(f"{part} differs")

    return {"same-bytes": compare}


if __name__ == "__main__":
    arguments = command_line(__doc__).parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        printed_rules = Path(folder) / "shipped.rules"
        is_whole = print_rules(arguments.graft, printed_rules)
        status = run_cases(arguments, partial(stages, printed_rules))
    sys.exit(status if is_whole else "not every rule without a lambda is read back as it was printed")
