"""Checks that every public name has a `///` comment. usage: comments.py [PATTERN...], under include/graft

A comment covers the declarations from there to the next blank line, and `///<` covers its own. A type's comment also
covers its enumerators, and its special members and `==`. The parser is rough, and relies on the code being formatted.
"""

import re
import sys
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include" / "graft"
CHECKED = ("**/*.hpp",)

TYPE = re.compile(r"(template <.*> )?(class|struct) [^(]*\{$")
NO_NEW_NAME = re.compile(
    r"(template <.*> )?(class|struct) \w+;"  # A forward declaration.
    r"|friend class |using (namespace |\w+::)|static_assert"
    r"|.*(= (default|delete);|operator==\(const \w+& left| -> \w+<\w+>;)"
    r"|[^(=]*\b[A-Z]\w*::\w+\("  # The definition of a member.
)


def code_of(line):
    line = re.sub(r""""(\\.|[^"\\])*"|(?<!\w)'(\\.|[^'\\])'""", '""', line)
    return re.sub(r"\[\[.*?\]\] ?", "", line.split("//")[0]).strip()


def uncommented(text):
    """The line and the start of each such declaration."""
    scopes = [{"public": True, "hidden": False, "covered": False}]
    statement, start, trailing = "", 0, False
    # A macro is one line.
    text = re.sub(r"(.*\\\n)+.*", lambda macro: macro[0].replace("\n", " ") + "\n" * macro[0].count("\n"), text)
    for number, line in enumerate(text.splitlines(), 1):
        scope, code = scopes[-1], code_of(line)
        if not statement:
            start, trailing = number, False
            if not code or code.startswith("#"):
                scope["covered"] = bool(line.strip()) and (scope["covered"] or line.strip().startswith("///"))
                continue
            if code in ("public:", "protected:", "private:"):
                scope["public"] = code == "public:"
                continue
            if code.startswith("}"):
                scopes.pop()
                continue
        statement = f"{statement} {code}".strip()
        trailing = trailing or ("///<" in line and not statement.startswith("enum"))
        is_shown = scope["public"] and not scope["hidden"]
        if re.fullmatch(r"namespace .*\{", statement):
            scopes.append({"public": True, "hidden": not is_shown or "detail" in statement, "covered": scope["covered"]})
            statement = ""
            continue
        if opens := TYPE.match(statement):
            scopes.append({"public": opens[2] == "struct", "hidden": not is_shown, "covered": False})
        elif not statement.endswith((";", "}")) or sum(map(statement.count, "{(")) != sum(map(statement.count, ")}")):
            continue
        head = statement.split("{")[0]
        defines_entry = statement.startswith("GRAFT_ENTRY") and statement.endswith("}")  # Declared further up.
        if is_shown and not (scope["covered"] or trailing or defines_entry or NO_NEW_NAME.match(head)):
            yield start, head[:90]
        statement = ""
    if statement or len(scopes) != 1:
        yield start, "(the parser is lost from here)"


PLANTED = """
namespace graft {
/// Covered.
class A {
 public:
  int first();
  /// Covered, with the next.
  int second() {
    return 0;
  }
  int third();

 private:
  int fourth_;
};

inline void fifth() {}
namespace detail {
struct Sixth {};
}
}
"""

if __name__ == "__main__":
    if [line for line, _ in uncommented(PLANTED)] != [6, 17]:
        sys.exit("the planted omissions went unnoticed")
    paths = sorted(path for pattern in sys.argv[1:] or CHECKED for path in INCLUDE.glob(pattern))
    found = [
        f"{path.relative_to(INCLUDE)}:{line}: no comment on {head}"
        for path in paths
        for line, head in uncommented(path.read_text("utf-8"))
    ]
    sys.exit("\n".join(found) or (None if paths else "found no headers"))
