"""Times `graft lower` on long chains of ops in each format. Ten times the ops should cost ten times as much."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import median_cost

# No rule shortens a chain of these, so every op is lowered and printed.
OPS = ("Tanh", "Sigmoid")
TYPE = "tensor<4xf32>"


def field(number: int, *parts: bytes) -> bytes:
    """A length-delimited protobuf field of under 128 bytes."""
    payload = b"".join(parts)
    return bytes([number << 3 | 2, len(payload)]) + payload


def binary_graphdef(count: int) -> Iterator[bytes]:
    def attr(name: bytes, value: bytes) -> bytes:
        return field(5, field(1, name), field(2, value))

    float32, shape = b"\x30\x01", field(7, field(2, b"\x08\x04"))
    yield field(1, field(1, b"n0"), field(2, b"Placeholder"), attr(b"dtype", float32), attr(b"shape", shape))
    for i in range(count):
        name, op, operand = b"n%d" % (i + 1), OPS[i % 2].encode(), b"n%d" % i
        yield field(1, field(1, name), field(2, op), field(3, operand), attr(b"T", float32))


def text_graphdef(count: int) -> Iterator[bytes]:
    yield b'node { name: "n0" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }\n'
    yield b'  attr { key: "shape" value { shape { dim { size: 4 } } } } }\n'
    attr = 'attr { key: "T" value { type: DT_FLOAT } }'
    for i in range(count):
        yield f'node {{ name: "n{i + 1}" op: "{OPS[i % 2]}" input: "n{i}" {attr} }}\n'.encode()


def mlir(count: int) -> Iterator[bytes]:
    yield f"func.func @main(%0: {TYPE}) -> {TYPE} {{\n".encode()
    for i in range(count):
        yield f'  %{i + 1} = "tf.{OPS[i % 2]}"(%{i}) : ({TYPE}) -> {TYPE}\n'.encode()
    yield f"  return %{count} : {TYPE}\n}}\n".encode()


FORMATS: dict[str, Callable[[int], Iterator[bytes]]] = {
    "binary GraphDef": binary_graphdef,
    "text GraphDef": text_graphdef,
    "MLIR text": mlir,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ops", type=int, default=100_000, help="the shorter chain; the other has ten times as many")
    args = parser.parse_args()

    print(f"| format | {args.ops:,} ops | {10 * args.ops:,} ops | ratio of time, of memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        model, tosa = Path(folder, "model"), Path(folder, "tosa.mlir")
        for name, pieces in FORMATS.items():
            costs = []
            for count in (args.ops, 10 * args.ops):
                with model.open("wb") as file:
                    file.writelines(pieces(count))
                costs.append(median_cost(args.runs, args.graft, "lower", model, "-o", tosa))
                with tosa.open() as lines:
                    if sum("tosa." in line for line in lines) < count:
                        raise SystemExit(f"error: the chain in {name} was shortened, so the timing is void")
            short, long = costs
            cells = " | ".join(f"{cost.cpu_seconds:.2f} CPU s, {cost.peak_megabytes:.0f} MB" for cost in costs)
            ratios = f"{long.cpu_seconds / short.cpu_seconds:.1f}, {long.peak_megabytes / short.peak_megabytes:.1f}"
            print(f"| {name} | {cells} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
