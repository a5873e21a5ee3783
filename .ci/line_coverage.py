"""Reports the line coverage of include/. usage: line_coverage.py BUILD_FOLDER UNCOVERED_FILE

llvm-cov knows nothing of a template that no program instantiates, nor of a header that none includes, so the lines to be
covered are found here: those in the bodies of functions and lambdas that hold more than punctuation. A constexpr function
that is never entered at run time is taken to run in the compiler. Its lines are listed, and are not part of the total.
"""

import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

LIBRARY = Path(__file__).resolve().parent.parent / "include/graft"

NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | ^\#[^\n]* | R"(\w*)\(.*?\)\1" | "(?:\\.|[^"\\])*" | (?<!\w)'(?:\\.|[^'\\])*'""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# What comes before the brace of a body: parameters or captures, or the last of a constructor's initialisers.
FUNCTION_HEAD = re.compile(r"([)\]](\s+(const|noexcept|override|mutable|&+))*(\s+(->|requires)\s[^;]*)?|^)\s+$")
OTHER_HEAD = re.compile(r"\b(concept|struct|namespace)\s|(requires|[=(&|!])\s*requires\s*(\([^()]*\)\s*)?$")
CONSTEXPR_FUNCTION = re.compile(r"\bconst(expr|eval)\b([^=]*\(|.*\boperator\b)")
NO_WORK = re.compile(r"[\s{}();,]*((else|try|do|default:|case .*:)[\s{]*)?")


def code_of(text: str) -> str:
    """Drops comments and empties literals, and keeps the line numbers."""
    return NOT_CODE.sub(lambda found: ("" if found[0][0] in "/#" else '""') + "\n" * found[0].count("\n"), text)


def bodies(code: str) -> Iterator[tuple[range, bool]]:
    """The lines of each outermost body, and whether it is that of a constexpr function."""
    start, opening, depth, head = 0, 0, 0, ""
    for mark in re.finditer("[{};]", code):
        if depth:
            depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
            if depth == 0:
                lines = range(code.count("\n", 0, opening) + 1, code.count("\n", 0, mark.start()) + 2)
                yield lines, bool(CONSTEXPR_FUNCTION.search(head))
        elif mark[0] == "{":
            head = code[start : mark.start()]
            is_nested_list = head.isspace() and code[start - 1] != "}"
            if FUNCTION_HEAD.search(head) and not OTHER_HEAD.search(head) and not is_nested_list:
                opening, depth = mark.start(), 1
        start = mark.end()


def read_counts(build: Path) -> dict[Path, dict[int, int]]:
    """How often each line ran, in all programs together."""
    profile = build / "merged.profdata"
    subprocess.run(["llvm-profdata-22", "merge", "--sparse", *build.glob("profiles/*"), "-o", profile], check=True)
    programs = [build / "graft", *(path for path in build.glob("tests/*") if path.is_file() and os.access(path, os.X_OK))]
    command = ["llvm-cov-22", "export", "--format=lcov", "--skip-functions", "--skip-branches", f"--instr-profile={profile}"]
    command += [f"--object={program}" for program in programs] + ["--sources", str(LIBRARY)]
    counts: dict[Path, dict[int, int]] = defaultdict(dict)
    for record in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split("SF:")[1:]:
        header = Path(record.partition("\n")[0]).resolve()
        counts[header] = {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", record, re.MULTILINE)}
    return counts


def verdicts(text: str, counts: dict[int, int]) -> dict[int, str]:
    code = code_of(text)
    lines = code.split("\n")
    found = {}
    for body, is_constexpr in bodies(code):
        in_compiler = is_constexpr and not any(counts.get(number) for number in body)
        for number in body:
            if not NO_WORK.fullmatch(lines[number - 1]):
                missed = "not run" if number in counts else "not compiled"
                found[number] = "constexpr" if in_compiler else "run" if counts.get(number) else missed
    return found


def row(name: str, tally: Counter[str]) -> str:
    total = tally.total() - tally["constexpr"]
    share = f"{tally['run'] / total:.1%}" if total else ""
    return f"{name:10}{total:7}{share:>9}{tally['not run']:9}{tally['not compiled']:14}{tally['constexpr']:11}"


def main(build: Path, uncovered: Path) -> None:
    counts = read_counts(build)
    folders: dict[str, Counter[str]] = defaultdict(Counter)
    with uncovered.open("w") as out:
        for header in sorted(LIBRARY.rglob("*.hpp")):
            name, text = header.relative_to(LIBRARY), header.read_text()
            lines = text.split("\n")
            for number, verdict in verdicts(text, counts[header]).items():
                folders[name.parts[0] + "/" if name.parent.parts else "*.hpp"][verdict] += 1
                if verdict != "run":
                    out.write(f"include/graft/{name}:{number}: {verdict}: {lines[number - 1].strip()}\n")
    print(f"{'':10}  lines  covered  not run  not compiled  constexpr")
    for folder, tally in sorted(folders.items()):
        print(row(folder, tally))
    print(row("total", sum(folders.values(), Counter())))
    print(f"The uncovered lines are in {uncovered}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
