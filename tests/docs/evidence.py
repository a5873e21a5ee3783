"""usage: evidence.py GRAFT [--update]

Proves again the rules that docs/rules.md calls proved or bounded, but for those that take a long sweep.
With --update it writes the page anew. A rule that is unchanged keeps the label that a long sweep gave it.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "rules.md"
HEADER = PAGE.parents[1] / "examples" / "graft" / "evidence.hpp"
ROW = re.compile(r"^\| (\S+) \| (proved|bounded|tested) \| (.*) \|$", re.MULTILINE)
SWEPT = "all 2^32"


def rows(page):
    return {name: (label, grounds) for name, label, grounds in ROW.findall(page.partition("\n## Evidence\n")[2])}


def statements(page):
    found = re.findall(r'^((rule|gradient)<"(.*?)">.*?;)$', page, re.MULTILINE | re.DOTALL)
    return {name if word == "rule" else f"{word}::{name}": text for text, word, name in found}


def prove(graft, *arguments):
    return subprocess.run(
        [graft, "rules", "--prove", "--markdown", *arguments], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def header(page):
    """The labels for the command, which shows them in its reports."""
    text = "// The rules with more evidence than tests, between spaces. tests/docs/evidence.py writes this.\n"
    text += "#pragma once\n\n#include <string_view>\n\nnamespace command::evidence {\n\n// clang-format off\n"
    for wanted in ("proved", "bounded"):
        names = " ".join(name for name, (label, _) in rows(page).items() if label == wanted)
        lines = "".join(f'\n    "{line} "' for line in textwrap.wrap(names, 100, break_on_hyphens=False))
        text += f'inline constexpr std::string_view {wanted} = " "{lines};\n'
    return text + "// clang-format on\n\n}  // namespace command::evidence\n"


def update(graft):
    old, new = PAGE.read_text(), prove(graft, "--timeout", "0")
    written, known = statements(old), rows(old)
    slow = [name for name, (_, grounds) in rows(new).items() if SWEPT in grounds]
    fresh = [name for name in slow if written.get(name) != statements(new)[name] or SWEPT not in known.get(name, ("", ""))[1]]
    found = rows(new) | {name: known[name] for name in slow if name not in fresh}
    found |= rows(prove(graft, "--timeout", "1e5", *fresh)) if fresh else {}
    labels = [label for label, _ in found.values()]
    counts = ", ".join(f"{labels.count(label)} {label}" for label in ("proved", "bounded", "tested"))
    new = re.sub(r"^\d+ proved, \d+ bounded, \d+ tested", counts, new, flags=re.MULTILINE)
    PAGE.write_text(ROW.sub(lambda row: "| {} | {} | {} |".format(row[1], *found[row[1]]), new))
    HEADER.write_text(header(PAGE.read_text()))


def check(graft):
    page = PAGE.read_text()
    claimed = rows(page)
    assert claimed.keys() == statements(page).keys(), "each rule has one row"
    assert HEADER.read_text() == header(page), f"{HEADER} is stale; run this with --update"
    quick = {name: label for name, (label, grounds) in claimed.items() if label != "tested" and SWEPT not in grounds}
    # The test rules_check has the full number of trials.
    found = rows(prove(graft, "--timeout", "0", "--trials", "2", *quick))
    lost = {name: found[name] for name, label in quick.items() if found[name][0] != label}
    assert quick and not lost, f"the page claims another label for {lost}; run this with --update"
    print(len(quick), "rules have their labels")


if __name__ == "__main__":
    (update if "--update" in sys.argv else check)(sys.argv[1])
