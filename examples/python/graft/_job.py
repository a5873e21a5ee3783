"""One call into the library: its options, its thread, its messages and its errors."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from types import FrameType
from typing import TypeVar

from . import _graft

T = TypeVar("T")
Names = str | Iterable[str]

_LISTS = {"assume", "dump_after", "names", "outputs", "types", "wrt"}
_KEYWORDS = {"input": "inputs", "output": "outputs", "constant": "constants", "rules-file": "rules", "type": "types"}
_FLAG = re.compile(r"(?<!\w)'[^'\n]*'|(?<![\w/.-])--([a-z][a-z-]*)(?: ([^\s=]+)=(FILE\.npy|\w+))?")


class Error(Exception):
    """Why graft cannot do what was asked.

    `cause` says what is wrong. `place` is a node, or a file and a position in it, and may be empty.
    `kind` is "invalid", "unsupported", "overflow" or "limit" for a model or a rule, and "usage" for an argument.
    """

    def __init__(self, cause: str, place: str = "", kind: str = "usage") -> None:
        super().__init__(cause, place, kind)
        self.cause, self.place, self.kind = cause, place, kind

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class GraftWarning(UserWarning):
    """What the command prints as a warning, such as that a port changes its type."""


def _as_keyword(found: re.Match[str]) -> str:
    flag, name, value = found.groups()
    if flag is None:
        return found[0]
    if (flag, value) == ("input", "FILE.npy"):
        return "an array"
    keyword = _KEYWORDS.get(flag, flag.replace("-", "_"))
    if name is None:
        return keyword
    value = re.sub(r"^\w+(x\w+)+$", lambda shape: f"({shape[0].replace('x', ', ')})", value.replace("FILE.npy", "array"))
    return f"{keyword}={{{name!r}: {value}}}"


def _worded(message: bytes) -> str:
    """With keywords for the command's flags. What stands in quotes comes from the model."""
    return _FLAG.sub(_as_keyword, text(message))


def text(encoded: bytes) -> str:
    return encoded.decode(errors="backslashreplace")


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _frames_to_caller() -> int:
    frame: FrameType | None = sys._getframe(1)
    count = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, count = frame.f_back, count + 1
    return count


class Job:
    """Options that are None are left out."""

    def __init__(self, rules: _graft.RuleSet | None = None, **options: object) -> None:
        self.native = _graft.Job()
        self.notes: list[str] = []
        self._options = {name: value for name, value in options.items() if value is not None}
        if rules is not None:
            self.native.use(rules)

    @property
    def printed(self) -> str:
        return text(self.native.printed)

    def do(self, work: Callable[[_graft.Job], T]) -> T:
        """The work has a thread of its own, so that this one can take a signal and tell it to stop."""
        try:
            self._set_options()
            with ThreadPoolExecutor(1) as pool:
                try:
                    return pool.submit(work, self.native).result()
                finally:
                    self.native.stop()
        except _graft.Failure as failure:
            kind, cause, place = failure.args
            raise Error(_worded(cause), text(place), text(kind)) from None
        finally:
            self._deliver_messages()

    def _set_options(self) -> None:
        for name, value in self._options.items():
            if name in _LISTS and isinstance(value, Iterable):
                value = listed(value)
            for each in value if name == "assume" and isinstance(value, list) else [value]:
                self.native.set(name, each)

    def _deliver_messages(self) -> None:
        for severity, message in self.native.messages:
            if severity == b"warning":
                warnings.warn(_worded(message), GraftWarning, stacklevel=_frames_to_caller())
            elif severity == b"note":
                self.notes.append(_worded(message))
            else:
                sys.stderr.write(text(message) if severity == b"log" else f"{text(severity)}: {text(message)}\n")
