"""Models: reading, changing, running and writing them."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _graft
from ._arrays import Array, Calibration, Call, decode, encode, encode_call, encode_samples
from ._job import Error, Job, Names, listed, text
from ._rules import OwnRules, Path, Rules, joined, native

Json = dict[str, Any]
Source = Path | bytes | bytearray | memoryview
Inputs = Names | Mapping[str, Sequence[int] | Array | None]
Scheme = Literal["int8", "int16"]
State = Literal["variables", "ports"]


class Port(NamedTuple):
    """An input or an output. The type is spelt as in MLIR."""

    name: str
    type: str


class Model:
    """A graph, from `load`. It never changes: each method that changes a graph gives a new one.

    `notes` has what the command would have noted in making it. A notebook shows it as a picture.
    """

    def __init__(self, graph: _graft.Model, path: str, rules: Rules | None, notes: list[str]) -> None:
        self._native, self._path, self._rules, self.notes = graph, path, rules, notes

    @property
    def inputs(self) -> list[Port]:
        """In the order that `run` takes."""
        return [Port(text(name), text(kind)) for name, kind in self._native.inputs()]

    @property
    def outputs(self) -> list[Port]:
        """In the order that `run` gives."""
        return [Port(text(name), text(kind)) for name, kind in self._native.outputs()]

    @property
    def noise(self) -> Json | None:
        """If graft quantised it: the signal to noise of its "outputs" and its "layers", in dB."""
        found: Json = json.loads(self._native.noise())
        return found if found["calls"] else None

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(f"{name}: {kind}" for name, kind in ports) for ports in (self.inputs, self.outputs))
        return f"<graft.{type(self).__name__} of {self._native.op_count()} ops: ({inputs}) -> ({outputs})>"

    def _repr_svg_(self) -> str:
        return text(self._native.svg())

    def info(
        self,
        *,
        target: str = "portable",
        state: State | None = None,
        assume: Names = (),
        rules: OwnRules | None = None,
        trace: bool = False,
        dump_after: Names = (),
        time_passes: bool = False,
    ) -> Json:
        """Its ports, state and ops, whether it is "lowerable", and the "obstacles" if not, as `graft info --json` has them."""
        watching = {"trace": trace, "dump_after": dump_after, "time_passes": time_passes}
        job = self._job(joined(self._rules, rules), json=True, target=target, state=state, assume=assume, **watching)
        job.do(lambda work: work.describe(self._native))
        found: Json = json.loads(job.printed)
        return found

    def lower(
        self,
        target: str = "portable",
        *,
        state: State | None = None,
        assume: Names = (),
        rules: OwnRules | None = None,
        quantize: Scheme | None = None,
        calibration: Calibration | None = None,
        quantized_io: bool = False,
        partial: bool = False,
        generic: bool = False,
        trace: bool = False,
        dump_after: Names = (),
        time_passes: bool = False,
        counts: bool = False,
    ) -> "Lowered":
        """The model in TOSA 1.0, for "portable", "tosa-1.0", "iree", "ethos-u55" or "ethos-u85".

        state: keep it in TOSA's "variables", or as further "ports".
        assume: allow the rules that need these, such as "finite".
        rules: your own, from a file or as `Rules`, besides any that it was loaded with.
        quantize, calibration: as for `quantize`, first.
        quantized_io: take and give integers at quantised ports.
        partial: leave what cannot be lowered in place, with a warning, instead of raising `Error`.
        generic: write MLIR's generic form, as "iree" always does.
        trace, dump_after, time_passes, counts: show on standard error each change, the graph after some passes or "all",
            each pass's time, and how often each rule fired.
        """
        if calibration is not None and quantize is None:
            raise Error('calibration needs quantize="int8" or "int16"')
        samples, own = encode_samples(calibration, self._input_names), joined(self._rules, rules)
        kept: Json = {"target": target, "state": state, "assume": listed(assume), "generic": generic}
        watching = {"trace": trace, "dump_after": dump_after, "time_passes": time_passes, "counts": counts}
        job = self._job(
            own, quantize=quantize, quantized_io=quantized_io, partial=partial, keeps_history=True, **kept, **watching
        )

        def both(work: _graft.Job) -> tuple[_graft.Model, _graft.Model]:
            source = work.prepared(self._native, samples)
            return source, work.lowered(source)

        source, result = job.do(both)
        return Lowered(result, Model(source, self._path, own, []), self, kept, job.notes)

    def quantize(
        self,
        calibration: Calibration | None = None,
        scheme: Scheme = "int8",
        *,
        target: str = "portable",
        quantized_io: bool = False,
    ) -> "Model":
        """A float model in "int8", or in "int16" with int8 weights. Its `noise` says what that cost.

        `calibration` gives typical inputs, unless the model states its ranges. It is an iterable of calls, or a function that
        gives one, as for TFLite's converter. Each call is an array, a list of them, or a dict by name. It may also be one dict
        of arrays whose first axis counts the samples.
        """
        samples = encode_samples(calibration, self._input_names)
        job = self._job(self._rules, quantize=scheme, target=target, quantized_io=quantized_io, keeps_history=True)
        return Model(job.do(lambda work: work.prepared(self._native, samples)), self._path, self._rules, job.notes)

    def rewrite(
        self,
        names: Rules | Names = (),
        *,
        rules: OwnRules | None = None,
        assume: Names = (),
        fold: bool = False,
        why_not: bool = False,
        trace: bool = False,
        dump_after: Names = (),
        time_passes: bool = False,
        counts: bool = False,
    ) -> "Model":
        """Applies only the named rules or groups; by default your own.

        `fold` also folds constants. With `why_not`, the result's `notes` say what stopped a rule at each op that is left.
        """
        own, chosen = (
            (joined(joined(self._rules, rules), names), names.names)
            if isinstance(names, Rules)
            else (joined(self._rules, rules), names)
        )
        if not (chosen := listed(chosen)) and not (own and own.names):
            raise Error("name the rules to apply, or give your own")
        watching = {"trace": trace, "dump_after": dump_after, "time_passes": time_passes, "counts": counts}
        return self._changed(_graft.Job.rewritten, own, names=chosen, assume=assume, fold=fold, why_not=why_not, **watching)

    def grad(
        self,
        wrt: Names,
        *,
        rules: OwnRules | None = None,
        assume: Names = (),
        trace: bool = False,
        dump_after: Names = (),
        time_passes: bool = False,
        counts: bool = False,
    ) -> "Model":
        """A model with the same inputs. It gives the gradient of the outputs' sum for each input, weight or node of `wrt`."""
        watching = {"trace": trace, "dump_after": dump_after, "time_passes": time_passes, "counts": counts}
        return self._changed(_graft.Job.differentiated, joined(self._rules, rules), wrt=wrt, assume=assume, **watching)

    def partition(self, folder: Path, target: str = "portable", *, assume: Names = (), rules: OwnRules | None = None) -> Json:
        """Writes what the target takes to `folder` as .tosa files, and the rest as .mlir. Gives the plan.json beside them."""
        job = self._job(joined(self._rules, rules), destination=os.fspath(folder), target=target, assume=assume)
        job.do(lambda work: work.partition(self._native))
        with open(os.path.join(folder, "plan.json"), "rb") as file:
            plan: Json = json.load(file)
        return plan

    def run(self, *inputs: ArrayLike | Mapping[str, ArrayLike], steps: int | None = None, threads: int = 0) -> list[Array]:
        """Its results for one array for each input, or one dict of them by name, from the reference kernels.

        With `steps` it is called so many times and keeps its state between them; the first axis of each array counts the calls.
        `threads` is 0 for all cores. Complex results are floats with a last axis of two.
        """
        first = inputs[0] if len(inputs) == 1 else None
        call = first if isinstance(first, Mapping) else cast(list[ArrayLike], list(inputs))
        given = encode_call(call, self.inputs)
        job = self._job(self._rules, steps=steps, threads=threads)
        return [decode(result) for result in job.do(lambda work: work.results(self._native, given))]

    def save(self, path: Path, *, generic: bool | None = None) -> None:
        """Writes a .tosa flatbuffer, a picture as .svg or .dot, or else MLIR text. A failure leaves an earlier file whole."""
        self._writing(destination=_destination(path), generic=generic).do(lambda work: work.save(self._native, self._native))

    def to_mlir(self, *, generic: bool | None = None) -> str:
        """Its MLIR text."""
        return text(self._writing(generic=generic).do(lambda work: work.mlir(self._native)))

    @property
    def _input_names(self) -> list[str]:
        return [port.name for port in self.inputs]

    def _job(self, rules: Rules | None, **options: object) -> Job:
        return Job(native(rules), model=self._path, **options)

    def _writing(self, **options: object) -> Job:
        return self._job(self._rules, **options)

    def _changed(
        self, change: Callable[[_graft.Job, _graft.Model], _graft.Model], rules: Rules | None, **options: object
    ) -> "Model":
        job = self._job(rules, **options)
        return Model(job.do(lambda work: change(work, self._native)), self._path, rules, job.notes)


class Lowered(Model):
    """What `Model.lower` gives. It remembers its source, for reports."""

    def __init__(self, graph: _graft.Model, source: Model, origin: Model, options: Json, notes: list[str]) -> None:
        super().__init__(graph, source._path, source._rules, notes)
        self._source, self._origin, self._options = source, origin, options

    def report(self, format: Literal["tosa", "mlir"] = "tosa") -> Json:
        """Each port's type, scale and zero point, the state, and what it "needs". Names are as in a file of `format`."""
        found: Json = json.loads(self._report("report.json", format))
        return found

    def to_html(self, format: Literal["tosa", "mlir"] = "tosa") -> str:
        """One page with the report, each source node's rules and their evidence, the noise, and a picture."""
        return text(self._report("report.html", format))

    def save(self, path: Path, *, generic: bool | None = None, report: Path | None = None) -> None:
        """As `Model.save`. It also writes a `report`: the page if that is named .html, and else JSON."""
        job = self._writing(
            destination=_destination(path), generic=generic, report=None if report is None else _destination(report)
        )
        job.do(lambda work: work.save(self._native, self._source._native))

    def _report(self, name: str, format: str) -> bytes:
        if format not in ("tosa", "mlir"):
            raise Error(f"format takes 'tosa' or 'mlir', not {format!r}")
        return self._writing(report=name, destination=f"model.{format}").do(
            lambda work: work.report(self._native, self._source._native)
        )

    def _writing(self, **options: object) -> Job:
        return super()._writing(**self._options | {name: value for name, value in options.items() if value is not None})


def _destination(path: Path) -> str:
    if not os.fspath(path):
        raise Error("the path to write to is empty")
    return os.fspath(path)


def _read(
    source: Source, inputs: Inputs, constants: Mapping[str, ArrayLike] | None, rules: OwnRules | None, **options: object
) -> list[Model]:
    path, contents = (
        ("<bytes>", bytes(source)) if isinstance(source, bytes | bytearray | memoryview) else (os.fspath(source), None)
    )
    pinned = inputs if isinstance(inputs, Mapping) else dict.fromkeys(listed(inputs))
    selection: list[tuple[str, Sequence[int] | None, bytes | None, bool]] = []
    for name, given in pinned.items():
        if isinstance(given, np.ndarray):
            selection.append((name, None, encode(given), False))
        elif given is not None and any(size is None or size < 0 for size in given):
            raise Error(f"a shape must give every size, but is {given}", f"input {name!r}")
        else:
            selection.append((name, None if given is None else [int(size) for size in given], None, False))
    selection += [(name, None, encode(given), True) for name, given in (constants or {}).items()]
    own = joined(None, rules)
    job = Job(native(own), model=path, **options)

    def read(work: _graft.Job) -> list[_graft.Model]:
        work.select(selection)
        return work.read(contents)

    return [Model(graph, path, own, job.notes) for graph in job.do(read)]


def load(
    source: Source,
    *,
    inputs: Inputs = (),
    outputs: Names = (),
    constants: Mapping[str, ArrayLike] | None = None,
    signature: str | None = None,
    function: str | None = None,
    quantized_io: bool = False,
    rules: OwnRules | None = None,
    partial: bool = False,
    trace: bool = False,
    dump_after: Names = (),
) -> Model:
    """Reads a SavedModel, a GraphDef, a TFLite model, a .tosa file, MLIR text or a plan, from a path or from bytes.

    inputs: their names in order, or a dict that pins each to a shape or to an array, which `run` and `verify` then use.
        An inner node cuts the graph there.
    outputs: nodes, tensors or a signature's keys; by default the model's own.
    constants: inputs to fix, such as a training flag.
    signature, function: which to take, of a SavedModel or a TFLite model, and of MLIR text.
    quantized_io: drop QUANTIZE and DEQUANTIZE at float ports.
    rules: your own rules and custom ops, for all that is done with this model.
    partial: keep a node that cannot be read as an opaque op, instead of raising `Error`.
    trace, dump_after: as for `Model.lower`, of the passes that follow reading.
    """
    selection = {"outputs": outputs, "signature": signature, "function": function, "quantized_io": quantized_io}
    return _read(source, inputs, constants, rules, partial=partial, trace=trace, dump_after=dump_after, **selection)[0]


def load_parts(source: Source, *, rules: OwnRules | None = None) -> list[Model]:
    """A model for each part of MLIR text between `// -----` lines, as `--split-input-file` has it."""
    return _read(source, (), None, rules, split_input_file=True)


def info(
    source: Source | Model, *, target: str = "portable", state: State | None = None, assume: Names = (), **loading: Any
) -> Json:
    """As `Model.info`, but it also reads a file, with the keywords of `load`, whose nodes graft does not all know."""
    if isinstance(source, Model):
        return source.info(target=target, state=state, assume=assume, **loading)
    loading.setdefault("partial", True)
    return load(source, **loading).info(target=target, state=state, assume=assume)


def passes(
    target: str = "portable", *, state: State | None = None, quantize: Scheme | None = None, quantized_io: bool = False
) -> str:
    """The passes of a lowering, one a line, each with its purpose."""
    job = Job(target=target, state=state, quantize=quantize, quantized_io=quantized_io)
    job.do(_graft.Job.passes)
    return job.printed


@dataclass(frozen=True, repr=False)
class Verification:
    """True if the graphs agree. `details` is as from `graft verify --json`, with each output's error and any rule to blame."""

    agrees: bool
    text: str
    details: Json

    def __bool__(self) -> bool:
        return self.agrees

    def __repr__(self) -> str:
        return self.text


def verify(
    model: Model,
    lowered: Model | None = None,
    *,
    inputs: Call | None = None,
    seed: int = 0,
    steps: int | None = None,
    tolerance: float | None = None,
    **lowering: Any,
) -> Verification:
    """Runs both graphs, and compares their results. Without `lowered`, it lowers the model with the keywords of `Model.lower`.

    `inputs` is an array, a list of them or a dict by name; the others are drawn from `seed`. `steps` is as for `Model.run`.
    `tolerance` is for floats, and relative: by default 1e-4 for f32. If `lower` quantised the model, the result must agree
    with the quantised model, and the noise against the float one is only reported.
    """
    if lowered is not None and lowering:
        raise Error(f"{', '.join(lowering)} would say how to lower, but the lowered model is given")
    result = model.lower(**lowering) if lowered is None else lowered
    source, options = (
        (result._source, result._options) if isinstance(result, Lowered) and result._origin is model else (model, {})
    )
    given = encode_call(inputs, model.inputs)
    job = source._job(result._rules or source._rules, seed=seed, steps=steps, tolerance=tolerance, **options)
    lines, details, problem = job.do(lambda work: work.compared(source._native, result._native, given, source is not model))
    return Verification(
        not problem, "\n".join(filter(None, [text(lines).rstrip(), text(problem), *job.notes])), json.loads(details)
    )
