"""Checks that each header includes only what its layer may. docs/architecture.md has the table."""

import re
import sys
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include" / "graft"

# What each folder may include, besides itself. The top-level headers may include any folder.
LAYERS = {
    "ir": set(),
    "pattern": {"ir"},
    "rewrite": {"ir", "pattern"},
    "dialect": {"ir", "pattern"},
    "rules": {"ir", "pattern", "rewrite", "dialect"},
    "targets": {"ir", "pattern", "rewrite", "dialect", "rules"},
    "passes": {"ir", "pattern", "rewrite", "dialect", "rules", "targets"},
    "kernels": {"ir", "dialect"},
    "quantize": {"ir", "pattern", "rewrite", "dialect", "rules", "targets", "passes", "kernels"},
    "verify": {"ir", "pattern", "rewrite", "dialect", "rules", "passes", "kernels"},
    "io": {"ir", "dialect"},
}

# The folder of each library, and how the paths start that may include it.
LIBRARIES = {
    "range": ("ir/views.hpp",),
    "boost/hana": ("pattern/",),
    "boost/preprocessor": ("pattern/",),
    "boost/property_tree": ("io/json/parser.hpp",),
    "Eigen": ("kernels/",),
    "protozero": ("io/graphdef", "io/saved_model"),
    "flatbuffers": ("io/flatbuffer.hpp", "io/tflite", "io/tosa"),
}

# The libraries that these may bring in, through any number of other headers.
REACH = {
    "dsl.hpp": {"range", "boost/hana"},
    "verify.hpp": {"boost/hana"},
    "rules/": {"boost/hana"},
    "kernels/interpreter.hpp": set(),
    "io/mlir": {"boost/hana"},
    "io/npy": set(),
    "io/rules": {"boost/hana"},
    "io/graphdef": {"boost/hana", "protozero"},
    "io/saved_model": {"boost/hana", "protozero"},
    "io/tflite": {"boost/hana", "flatbuffers"},
    "io/tosa": {"boost/hana", "flatbuffers"},
}


def includes(text):
    return re.findall(r'^\s*#\s*include\s*[<"](.*?)[>"]', text, re.MULTILINE)


def library_of(included):
    return next((library for library in LIBRARIES if included.startswith(library + "/")), None)


def may_include(header, included):
    if header.startswith("passes/loops/") and included.startswith("graft/io/graphdef/"):
        return True  # Frames have cycles, so they are recovered on the nodes of a GraphDef.
    if header.startswith("io/rules") and included.startswith("graft/pattern/"):
        return True  # The one format that holds rules, and not a graph.
    if included.startswith("graft/"):
        layer, other = header.split("/")[0], included.split("/")[1]
        return ".." not in included and ("/" not in header or other in {layer, *LAYERS.get(layer, ())})
    if library := library_of(included):
        return header.startswith(LIBRARIES[library])
    # Anything else must be the standard library's or the system's.
    return re.fullmatch(r"\w+|(sys/)?\w+\.h", included) is not None


def libraries_reached(header, included_by):
    seen, pending = set(), ["graft/" + header]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending += included_by.get(name.removeprefix("graft/"), [])
    return {library_of(name) for name in seen} - {None, "boost/preprocessor"}  # Wherever Hana is, Boost is.


def only_forwards(text):
    """Such a header keeps a released path working, and belongs to no layer."""
    return text.startswith("// Moved") and all(
        not line or line.startswith(("//", "#pragma once", '#include "graft/')) for line in text.splitlines()
    )


def violations(texts):
    included_by = {header: includes(text) for header, text in texts.items()}
    forwarders = {"graft/" + header for header, text in texts.items() if "/" in header and only_forwards(text)}
    for header, names in included_by.items():
        if "graft/" + header in forwarders:
            continue
        yield from (f"{header} may not include {name}, which only forwards" for name in names if name in forwarders)
        if "/" in header and header.split("/")[0] not in LAYERS:
            yield f"{header} is in no layer"
        yield from (f"{header} may not include {name}" for name in names if not may_include(header, name))
        for start, allowed in REACH.items():
            if header.startswith(start):
                yield from (f"{header} may not bring in {name}" for name in libraries_reached(header, included_by) - allowed)


def check_planted(texts):
    for header, line, expected in [
        ("ir/type.hpp", '#include "graft/pattern/node.hpp"', "ir/type.hpp may not include graft/pattern/node.hpp"),
        ("io/npy.hpp", '#include "graft/dsl.hpp"', "io/npy.hpp may not include graft/dsl.hpp"),
        ("ir/type.hpp", '#include "../pattern/node.hpp"', "ir/type.hpp may not include ../pattern/node.hpp"),
        ("ir/graph.hpp", "#include <range/v3/all.hpp>", "ir/graph.hpp may not include range/v3/all.hpp"),
        ("rewrite/fold.hpp", "#include <boost/hana/any.hpp>", "rewrite/fold.hpp may not include boost/hana/any.hpp"),
        ("rules/lowering.hpp", "#include <Eigen/Core>", "rules/lowering.hpp may not include Eigen/Core"),
        ("io/tosa.hpp", "#include <protozero/types.hpp>", "io/tosa.hpp may not include protozero/types.hpp"),
        ("io/graphdef/text.hpp", '#include "graft/io/flatbuffer.hpp"', "io/graphdef/text.hpp may not bring in flatbuffers"),
        ("dsl.hpp", '#include "graft/kernels/tf.hpp"', "dsl.hpp may not bring in Eigen"),
        ("extra/new.hpp", "", "extra/new.hpp is in no layer"),
    ]:
        if expected not in violations({**texts, header: texts.get(header, "") + line}):
            yield f"a planted violation went unnoticed: {expected}"


if __name__ == "__main__":
    headers = {path.relative_to(INCLUDE).as_posix(): path.read_text("utf-8") for path in sorted(INCLUDE.rglob("*.hpp"))}
    sys.exit("\n".join([*violations(headers), *check_planted(headers)]) or None)
