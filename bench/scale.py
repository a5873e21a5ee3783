"""Times `graft lower` on large graphs of several shapes. Ten times the ops should cost ten times as much."""

import argparse
import multiprocessing
import struct
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import scale_shapes
from measure import Cost, median_cost

TYPE = "tensor<4xf32>"


class Node(NamedTuple):
    """Nodes are numbered from 1, and 0 is the input. A constant holds 0, 1, 2 and its own number."""

    op: str
    operands: tuple[int, ...] = ()


# No rule shortens these shapes, so every op is lowered and printed.
def chain(count: int) -> Iterator[Node]:
    for i in range(count):
        yield Node(("Tanh", "Sigmoid")[i % 2], (i,))


def one_value(count: int) -> Iterator[Node]:
    """Every op uses the input."""
    for i in range(count):
        yield Node(("AddV2", "Mul")[i % 2], (i, 0))


def constants(count: int) -> Iterator[Node]:
    """Every other op is a constant of its own."""
    for i in range(0, count, 2):
        yield Node("Const")
        yield Node(("AddV2", "Mul")[i // 2 % 2], (i, i + 1))


def field(number: int, *parts: bytes) -> bytes:
    """A length-delimited protobuf field of under 128 bytes."""
    payload = b"".join(parts)
    return bytes([number << 3 | 2, len(payload)]) + payload


def binary_graphdef(nodes: Iterable[Node]) -> Iterator[bytes]:
    def attr(name: bytes, value: bytes) -> bytes:
        return field(5, field(1, name), field(2, value))

    float32, shape = b"\x30\x01", field(2, b"\x08\x04")
    dtype, element = attr(b"dtype", float32), attr(b"T", float32)
    yield field(1, field(1, b"n0"), field(2, b"Placeholder"), dtype, attr(b"shape", field(7, shape)))
    for i, node in enumerate(nodes, 1):
        if node.operands:
            rest = [*(field(3, b"n%d" % operand) for operand in node.operands), element]
        else:
            rest = [dtype, attr(b"value", field(8, b"\x08\x01", field(2, shape), field(4, struct.pack("<4f", 0, 1, 2, i))))]
        yield field(1, field(1, b"n%d" % i), field(2, node.op.encode()), *rest)


def text_graphdef(nodes: Iterable[Node]) -> Iterator[bytes]:
    """Writes no constants."""
    yield b'node { name: "n0" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }\n'
    yield b'  attr { key: "shape" value { shape { dim { size: 4 } } } } }\n'
    attr = 'attr { key: "T" value { type: DT_FLOAT } }'
    for i, node in enumerate(nodes, 1):
        inputs = " ".join(f'input: "n{operand}"' for operand in node.operands)
        yield f'node {{ name: "n{i}" op: "{node.op}" {inputs} {attr} }}\n'.encode()


def mlir(nodes: Iterable[Node]) -> Iterator[bytes]:
    """Writes no constants."""
    yield f"func.func @main(%0: {TYPE}) -> {TYPE} {{\n".encode()
    i = 0
    for i, node in enumerate(nodes, 1):
        operands, types = ", ".join(f"%{operand}" for operand in node.operands), ", ".join([TYPE] * len(node.operands))
        yield f'  %{i} = "tf.{node.op}"({operands}) : ({types}) -> {TYPE}\n'.encode()
    yield f"  return %{i} : {TYPE}\n}}\n".encode()


Shape = Callable[[int], Iterator[Node]]
Format = Callable[[Iterable[Node]], Iterator[bytes]]
ROWS: dict[str, tuple[Shape, Format]] = {
    "chain, binary GraphDef": (chain, binary_graphdef),
    "chain, text GraphDef": (chain, text_graphdef),
    "chain, MLIR text": (chain, mlir),
    "every op uses one value": (one_value, binary_graphdef),
    "half are distinct constants": (constants, binary_graphdef),
}


def write_model(row: str, count: int, path: Path) -> None:
    if row in ROWS:
        shape, encode = ROWS[row]
        with path.open("wb") as file:
            file.writelines(encode(shape(count)))
    else:
        scale_shapes.write(row, count, str(path))


def time_lowering(graft: str, row: str, count: int, runs: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        model, tosa = Path(folder, "model"), Path(folder, "tosa.mlir")
        # In a process of its own, since this one's memory would count as graft's.
        writer = multiprocessing.Process(target=write_model, args=(row, count, model))
        writer.start()
        writer.join()
        cost = median_cost(runs, graft, "lower", model, "-o", tosa, output=tosa)
        with tosa.open() as lines:
            if sum("tosa." in line for line in lines) < count:
                raise SystemExit(f"error: the graph was shortened, so the timing is void: {row}")
    return cost


def table(graft: str, heading: str, rows: Iterable[str], smallest: int, runs: int) -> float:
    """Prints it, and gives the most that ten times the size multiplied any time by."""
    counts = [smallest, 10 * smallest, 100 * smallest]
    print(f"| {heading} |", *(f"{count:,} |" for count in counts), "steps in time |")
    print("|---|---|---|---|---|")
    worst = 0.0
    for row in rows:
        costs = [time_lowering(graft, row, count, runs) for count in counts]
        cells = (f"{cost.cpu_seconds:.2g} s, {cost.peak_megabytes:.0f} MB |" for cost in costs)
        steps = [large.cpu_seconds / small.cpu_seconds for small, large in pairwise(costs)]
        print(f"| {row} |", *cells, f"×{steps[0]:.1f}, ×{steps[1]:.1f} |", flush=True)
        worst = max(worst, *steps)
    print()
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ops", type=int, default=10_000, help="the smallest graph; the others are 10 and 100 times it")
    args = parser.parse_args()

    plain = table(args.graft, "ops", ROWS, args.ops, args.runs)
    awkward = table(args.graft, "what grows", scale_shapes.SHAPES, args.ops // 10, args.runs)
    print(f"ten times the size costs at most {max(plain, awkward):.1f} times the time")


if __name__ == "__main__":
    main()
