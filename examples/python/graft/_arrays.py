"""Arrays on their way to the library and back."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._job import Error

Array = NDArray[Any]
Call = Array | Sequence[ArrayLike] | Mapping[str, ArrayLike]
Calibration = Iterable[Call] | Callable[[], Iterable[Call]] | Mapping[str, ArrayLike]

_FLOATS = {"f16>": np.float16, "f32>": np.float32}


def encode(given: ArrayLike) -> bytes:
    array = np.asarray(given)
    if array.dtype.kind not in "biufc":
        raise Error(f"expected an array of numbers, but was given a {type(given).__name__} of {array.dtype}")
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def decode(encoded: bytes) -> Array:
    array: Array = np.load(io.BytesIO(encoded))
    return array


def by_position(call: Call, names: Sequence[str]) -> list[ArrayLike | None]:
    """One call's inputs, given as one array, as a list or a tuple of them, or by name."""
    if isinstance(call, Mapping):
        if unknown := [name for name in call if name not in names]:
            raise Error(f"there is no input {unknown[0]!r}; the model has {', '.join(map(repr, names))}")
        return [call.get(name) for name in names]
    return list(call) if isinstance(call, list | tuple) else [np.asarray(call)]


def encode_call(call: Call | None, ports: Sequence[tuple[str, str]]) -> list[bytes | None]:
    """An array keeps its element type. Python's own numbers have none, and take that of a float port."""
    given = [] if call is None else by_position(call, [name for name, _ in ports])
    floats = [_FLOATS.get(kind[-4:]) for _, kind in ports] + [None] * len(given)
    arrays = [each if each is None or hasattr(each, "dtype") else np.asarray(each, dtype) for each, dtype in zip(given, floats)]
    return [None if array is None else encode(array) for array in arrays]


def encode_samples(calibration: Calibration | None, names: Sequence[str]) -> list[bytes]:
    """One array for each input, whose first axis counts the samples."""
    if calibration is None:
        return []
    if isinstance(calibration, Mapping):
        return [encode(array) for array in _whole(calibration, names, "calibration")]
    items = calibration() if callable(calibration) else calibration
    calls = [_whole(call, names, f"sample {index}") for index, call in enumerate(items)]
    if not calls:
        raise Error("calibration has no samples")
    for index, call in enumerate(calls):
        for name, array, first in zip(names, call, calls[0]):
            if array.shape != first.shape:
                raise Error(f"sample {index} has the shape {array.shape}, but sample 0 has {first.shape}", f"input {name!r}")
    return [encode(np.stack(column)) for column in zip(*calls)]


def _whole(call: Call, names: Sequence[str], what: str) -> list[Array]:
    """Copies, since a generator may fill one buffer again and again."""
    arrays = [np.array(array) for array in by_position(call, names) if array is not None]
    if len(arrays) != len(names):
        raise Error(f"{what} has {len(arrays)} of the model's inputs, which are {', '.join(map(repr, names))}")
    return arrays
