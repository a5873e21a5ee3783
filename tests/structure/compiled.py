"""Checks that each header gives the same public names with GRAFT_COMPILED as without, so that a host's source is the same."""

import re
import sys
from functools import cache

from comments import INCLUDE, uncommented
from layers import includes

LEFT_OUT = re.compile(r"^#if !defined\(GRAFT_COMPILED\).*?^#endif", re.MULTILINE | re.DOTALL)


@cache
def declarations(text):
    """Without its comments, every public declaration is an uncommented one."""
    return frozenset(head for _, head in uncommented(text.replace("///", "//")))


def public_names(texts):
    """For each header, with those of all that it includes."""

    @cache
    def names(header):
        included = (name.removeprefix("graft/") for name in includes(texts[header]) if name.startswith("graft/"))
        return declarations(texts[header]).union(*map(names, included))

    return {header: names(header) for header in texts}


def losses(texts):
    kept = public_names({header: LEFT_OUT.sub("", text) for header, text in texts.items()})
    for header, names in public_names(texts).items():
        if lost := names - kept[header]:
            yield f"with GRAFT_COMPILED, {header} loses: {min(lost)}"


PLANTED = {
    "a.hpp": "#if !defined(GRAFT_COMPILED)\n/// Commented.\nint first();\n#endif",
    "b.hpp": '#if !defined(GRAFT_COMPILED)\n#include "graft/c.hpp"\n#endif',
    "c.hpp": "GRAFT_ENTRY int second(int = {});\n#if !defined(GRAFT_COMPILED)\nGRAFT_ENTRY int second(int) {}\n#endif",
}

if __name__ == "__main__":
    if [re.findall(r"\w+\.hpp", loss) for loss in losses(PLANTED)] != [["a.hpp"], ["b.hpp"]]:
        sys.exit("the planted losses went unnoticed")
    headers = {path.relative_to(INCLUDE).as_posix(): path.read_text("utf-8") for path in sorted(INCLUDE.rglob("*.hpp"))}
    sys.exit("\n".join(losses(headers)) or None)
