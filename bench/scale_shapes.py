"""Graphs, as MLIR text, that are wide or long in a way that tempts a compiler to quadratic work."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple


class Value(NamedTuple):
    name: str
    type: str


def tensor(*shape: int, dtype: str = "f32") -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{dtype}>"


def names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


class Function:
    def __init__(self) -> None:
        self.arguments: list[Value] = []
        self.lines: list[str] = []

    def argument(self, type: str) -> Value:
        self.arguments.append(Value(f"%arg{len(self.arguments)}", type))
        return self.arguments[-1]

    def op(self, name: str, *operands: Value, rest: str = "", type: str = "") -> Value:
        """`rest` holds regions and attributes. The type is by default the first operand's."""
        result = Value(f"%{len(self.lines)}", type or operands[0].type)
        self.lines.append(f'{result.name} = "tf.{name}"({names(operands)}) {rest} : ({types(operands)}) -> {result.type}\n')
        return result

    def constant(self, elements: object, type: str) -> Value:
        return self.op("Const", rest=f"{{value = dense<{elements}> : {type}}}", type=type)

    def text(self, results: Sequence[Value]) -> Iterator[bytes]:
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self.arguments)
        yield f"func.func @main({arguments}) -> ({types(results)}) {{\n".encode()
        yield from map(str.encode, self.lines)
        yield f"return {names(results)} : {types(results)}\n}}\n".encode()


Shape = Callable[[Function, int], Sequence[Value]]
VECTOR = tensor(4)


def repeat(x: Value, size: int, step: Callable[[Value], Value]) -> list[Value]:
    for _ in range(size):
        x = step(x)
    return [x]


def multiples(f: Function, x: Value, size: int) -> list[Value]:
    return [f.op("Mul", x, f.constant(k + 2.5, tensor())) for k in range(size)]


def concat(f: Function, size: int) -> list[Value]:
    parts = multiples(f, f.argument(VECTOR), size)
    return [f.op("ConcatV2", *parts, f.constant(0, tensor(dtype="i32")), type=tensor(4 * size))]


def groups(f: Function, size: int) -> list[Value]:
    image, weights = f.argument(tensor(1, 2, 2, 2 * size)), f.argument(tensor(1, 1, 2, size))
    return [f.op("Conv2D", image, weights, rest='{strides = [1, 1, 1, 1], padding = "SAME"}', type=tensor(1, 2, 2, size))]


def shared_weight(f: Function, size: int) -> list[Value]:
    weight = f.constant([[0.5] * 127 + [row + 0.5] for row in range(128)], tensor(128, 128))
    return repeat(f.argument(tensor(1, 128)), size, lambda x: f.op("Tanh", f.op("MatMul", x, weight)))


def ports(f: Function, size: int) -> list[Value]:
    """Of a type that must be narrowed."""
    return [f.op("Abs", f.argument(tensor(4, dtype="i64"))) for _ in range(size)]


def transposes(f: Function, size: int) -> list[Value]:
    order, row = f.constant([1, 0], tensor(2, dtype="i32")), f.constant([1.5, 2.0, 2.5], tensor(3))
    return repeat(f.argument(tensor(3, 3)), size, lambda x: f.op("AddV2", f.op("Tanh", f.op("Transpose", x, order)), row))


def identities(f: Function, size: int) -> list[Value]:
    """Each link is also used on the side."""
    links = [f.argument(VECTOR)]
    for _ in range(size):
        links.append(f.op("Identity", links[-1]))
    return [f.op("Mul", link, f.constant(k + 2.5, tensor())) for k, link in enumerate(links)]


def region(*lines: str, x: Value) -> str:
    return "{\n" + "\n".join(lines).replace("TYPE", x.type) + "\n}"


def branches(f: Function, size: int) -> list[Value]:
    condition = f.argument(tensor(dtype="i1"))

    def branch(x: Value) -> Value:
        arms = (
            region(f'%y = "tf.{op}"({x.name}) : (TYPE) -> TYPE', '"tf.Yield"(%y) : (TYPE) -> ()', x=x) for op in ("Tanh", "Exp")
        )
        return f.op("IfRegion", condition, rest=f"({', '.join(arms)}) {{is_stateless = true}}", type=x.type)

    return repeat(f.argument(VECTOR), size, branch)


def loops(f: Function, size: int) -> list[Value]:
    x, bound = f.argument(tensor()), f.argument(tensor())
    test = region(
        "^bb0(%x: TYPE):",
        f'%y = "tf.Less"(%x, {bound.name}) : (TYPE, TYPE) -> tensor<i1>',
        '"tf.Yield"(%y) : (tensor<i1>) -> ()',
        x=x,
    )
    body = region("^bb0(%x: TYPE):", '%y = "tf.Exp"(%x) : (TYPE) -> TYPE', '"tf.Yield"(%y) : (TYPE) -> ()', x=x)
    return repeat(x, size, lambda x: f.op("WhileRegion", x, rest=f"({test}, {body}) {{is_stateless = true}}"))


SHAPES: dict[str, Shape] = {
    "operands of a concat": concat,
    "groups of a convolution": groups,
    "uses of one weight": shared_weight,
    "inputs and results": ports,
    "chain of transposes": transposes,
    "chain of identities, each used": identities,
    "chain of branches": branches,
    "chain of loops": loops,
}


def write(shape: str, size: int, path: str) -> None:
    function = Function()
    results = SHAPES[shape](function, size)
    with open(path, "wb") as file:
        file.writelines(function.text(results))
