"""Rules from text, and what `graft rules` does."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import _graft
from ._job import Error, Job, Names, listed, text

Path = str | os.PathLike[str]


_Source = tuple[str, str | bytes]


def _source_of(path: Path) -> _Source:
    try:
        with open(path, "rb") as file:
            return os.fspath(path), file.read()
    except OSError as error:
        raise Error(f"cannot read the file: {error.strerror}", os.fspath(path), "invalid") from None


class Rules:
    """Rules and custom ops of your own, in the syntax of a .rules file. Join them with `+`.

    A rule with the name of one of graft's takes its place. `name` stands for the text in messages.
    """

    def __init__(self, text: str, name: str = "<rules>") -> None:
        self._parse([(name, text)])

    @classmethod
    def read(cls, path: Path) -> "Rules":
        """The rules of a file."""
        return cls._of([_source_of(path)])

    @property
    def names(self) -> list[str]:
        """Of the rules, in order."""
        return [text(name) for name in self._native.names()]

    def __add__(self, other: "Rules") -> "Rules":
        if not isinstance(other, Rules):
            return NotImplemented
        return self._of(self._sources + other._sources)

    def __repr__(self) -> str:
        return f"<graft.Rules {', '.join(self.names)}>"

    @classmethod
    def _of(cls, sources: list[_Source]) -> "Rules":
        """A source that comes twice counts once."""
        rules = cls.__new__(cls)
        rules._parse(list(dict.fromkeys(sources)))
        return rules

    def _parse(self, sources: list[_Source]) -> None:
        self._sources = sources
        self._native = Job().do(lambda job: job.parse_rules(sources))


OwnRules = Rules | Path | Sequence[Rules | Path]


def joined(earlier: Rules | None, given: OwnRules | None) -> Rules | None:
    """A later file may name the custom ops of an earlier one, so all are parsed together."""
    if given is None or (earlier is None and isinstance(given, Rules)):
        return given or earlier
    parts = [given] if isinstance(given, Rules | str | os.PathLike) else given
    sources = list(earlier._sources) if earlier else []
    for part in parts:
        if isinstance(part, str) and ">>" in part:
            raise Error("rules takes a path or a graft.Rules; for text, pass graft.Rules(text)")
        sources += part._sources if isinstance(part, Rules) else [_source_of(part)]
    return Rules._of(sources)


def native(rules: Rules | None) -> _graft.RuleSet | None:
    return rules._native if rules else None


@dataclass(frozen=True, repr=False)
class Outcome:
    """True if no rule failed. `text` is what the command prints, with any counterexample."""

    passed: bool
    text: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text.rstrip()


def _examine(subjects: Rules | Names | None, rules: OwnRules | None, **options: object) -> Outcome:
    own, names = (joined(subjects, rules), subjects.names) if isinstance(subjects, Rules) else (joined(None, rules), subjects)
    names = None if names is None else listed(names)
    if names == [] or (names is None and own is not None and not own.names):
        raise Error("no rule is given")
    job = Job(native(own), names=names, **options)
    try:
        job.do(_graft.Job.rules)
    except Error:
        if not job.printed:
            raise
        return Outcome(False, job.printed)
    return Outcome(True, job.printed)


def list_rules(names: Rules | Names | None = None, *, rules: OwnRules | None = None, markdown: bool = False) -> str:
    """The named rules, groups or phrases as they are written; by default those of `rules`, or else all of graft's."""
    return _examine(names, rules, markdown=markdown).text


def check(
    names: Rules | Names | None = None,
    *,
    rules: OwnRules | None = None,
    trials: int | None = None,
    seed: int = 0,
    numbers: Iterable[float] = (),
    types: Names = (),
) -> Outcome:
    """Tests each rule on `trials` random graphs. They also try `numbers`, and `types` such as "1x56x56x64xf32"."""
    return _examine(names, rules, check=True, trials=trials, seed=seed, numbers=list(numbers), types=types)


def prove(
    names: Rules | Names | None = None,
    *,
    rules: OwnRules | None = None,
    timeout: float | None = None,
    solver: str | None = None,
    markdown: bool = False,
    trials: int | None = None,
    seed: int = 0,
    numbers: Iterable[float] = (),
    types: Names = (),
) -> Outcome:
    """Labels each rule as proved, bounded or tested, with the solver z3 if that is installed.

    `timeout` is the seconds for trying all 32-bit inputs, over all rules. The rest is as for `check`.
    """
    checking = {"trials": trials, "seed": seed, "numbers": list(numbers), "types": types}
    return _examine(names, rules, prove=True, timeout=timeout, solver=solver, markdown=markdown, **checking)


def lint(
    names: Rules | Names | None = None, *, rules: OwnRules | None = None, trials: int | None = None, seed: int = 0
) -> Outcome:
    """Finds rules that shadow, overlap or undo each other."""
    return _examine(names, rules, lint=True, trials=trials, seed=seed)
