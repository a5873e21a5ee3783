"""What a whole process costs."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_megabytes: float


def measure(*command: object) -> Cost:
    """Runs a command, which must succeed. Its CPU time is user and system, over all threads and children.

    Linux starts a child's peak memory at its parent's, so callers stay small: no NumPy, no large files.
    """
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            messages.seek(0)
            sys.exit(f"{messages.read()}error: exit status {process.returncode} from {' '.join(words)}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def median_cost(runs: int, *command: object, output: Path | None = None) -> Cost:
    """`output` is removed before each run, so that no run pays for deleting the one before's."""
    costs = []
    for _ in range(runs):
        if output:
            output.unlink(missing_ok=True)
        costs.append(measure(*command))
    return Cost(statistics.median(c.cpu_seconds for c in costs), statistics.median(c.peak_megabytes for c in costs))
