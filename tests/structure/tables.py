"""Checks the layout of the shipped rules, which the formatter would spoil and so must leave alone."""

import re
import sys
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include" / "graft"
WIDTH = 110

RULE = re.compile(r'\b(rule|gradient|paired)<"')
WORD = re.compile(r'auto (\w+) =\s+(?:phrase|function|extractor|var|record)<"(\w+)"')


def faults_of_line(line, is_guarded):
    code = re.sub(r'"(\\.|[^"\\])*"', '""', line).split("//")[0]
    if any(code[: found.start()].strip() for found in RULE.finditer(code)):
        yield "a rule must start its own line"
    if not is_guarded and (RULE.search(code) or 'phrase<"' in code):
        yield "rules and phrases belong after `// clang-format off`"
    if is_guarded and re.search(r"\S(&&|\*) ", code):
        yield "an operator is written as if it declared a reference or a pointer"
    if is_guarded and len(line) > WIDTH:
        yield f"the line is longer than {WIDTH} columns"


def faults(text):
    """The line and the text of each."""
    is_guarded = False
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() in ("// clang-format off", "// clang-format on"):
            is_guarded = line.endswith("off")
        yield from ((number, fault) for fault in faults_of_line(line, is_guarded))
    # What `graft rules` prints can then be pasted into a header.
    for word in WORD.finditer(text):
        if word[1] != word[2]:
            yield text.count("\n", 0, word.start()) + 1, f"{word[1]} prints as {word[2]}"


PLANTED = f"""\
    rule<"unguarded">(f(x) >> x),
// clang-format off
    rule<"a">(f(x) >> x), rule<"b">(g(x) >> x),
    paired<"c">(f, g), paired<"d">(g, f),
    rule<"e">(f(x) >> x).when(a&& b),
    rule<"f">(f(x) >> g(x, a* b)),
    rule<"{"g" * WIDTH}">(f(x) >> x),
inline constexpr auto one = phrase<"other">(x)(f(x));
    rule<"a* b">(f(x) >> g(x, a * b)).when(a && b),  // Fine, even with a&& b or rule<"h"> in a comment.
// clang-format on
inline void fine(int* pointer);
"""

if __name__ == "__main__":
    if sorted(line for line, _ in faults(PLANTED)) != [1, 3, 4, 5, 6, 7, 8]:
        sys.exit("the planted faults went unnoticed")
    paths = sorted(path for folder in ("rules", "targets") for path in (INCLUDE / folder).rglob("*.hpp"))
    found = [f"{path.relative_to(INCLUDE)}:{line}: {fault}" for path in paths for line, fault in faults(path.read_text("utf-8"))]
    sys.exit("\n".join(found) or (None if paths else "found no headers"))
