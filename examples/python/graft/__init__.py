"""Lowers TensorFlow and TFLite models to TOSA 1.0, and verifies the result.

    model = graft.load("model.tflite")
    lowered = model.lower(target="ethos-u55")
    lowered.save("model.tosa")
    assert graft.verify(model, lowered)

A keyword means what the flag of that name means to the `graft` command. Long calls release the GIL, and Ctrl-C ends them.
"""

from ._graft import version as __version__
from ._job import Error, GraftWarning
from ._model import Lowered, Model, Port, Verification, info, load, load_parts, passes, verify
from ._rules import Outcome, Rules, check, lint, list_rules, prove

__all__ = [
    "Error",
    "GraftWarning",
    "Lowered",
    "Model",
    "Outcome",
    "Port",
    "Rules",
    "Verification",
    "__version__",
    "check",
    "info",
    "lint",
    "list_rules",
    "load",
    "load_parts",
    "passes",
    "prove",
    "verify",
]
