"""Adds generated rules to three_rules.cpp. They are compiled and loaded, but are not true identities."""

import random

SOURCE_OPS = (("Neg", "Abs", "Exp", "Log", "Tanh", "Relu", "Floor"), ("AddV2", "Sub", "Mul", "Maximum", "Minimum"))
TOSA_OPS = (("negate", "abs", "exp", "log", "tanh", "floor"), ("add", "sub", "mul", "maximum", "minimum"))
GUARDS = ("is_float(x)", "one_use(x)", "rank_of(x) <= 4", "is_static(x) && !is_bool(x)", "same_shape(x, result)")
RULES_IN_TABLE = 20


def tree(rng: random.Random, dialect: str, size: int, leaves: list[str]) -> str:
    """A term of `size` ops, whose first leaf is the first of `leaves`."""
    if size == 0:
        return leaves[0]
    unary, binary = SOURCE_OPS if dialect == "tf" else TOSA_OPS
    if rng.random() < 0.4:
        return f"{dialect}::{rng.choice(unary)}({tree(rng, dialect, size - 1, leaves)})"
    first = rng.randrange(size)
    left = tree(rng, dialect, first, leaves)
    right = tree(rng, dialect, size - 1 - first, rng.sample(leaves, len(leaves)))
    return f"{dialect}::{rng.choice(binary)}({left}, {right})"


def rule(rng: random.Random, number: int) -> str:
    """One to three ops become one to four. Half have a guard, a fifth attributes and a tenth a lambda."""
    left = tree(rng, "tf", rng.randint(1, 3), ["x", "y", "z"])
    bound = [name for name in "xyz" if f"({name}" in left or f" {name})" in left]
    right = tree(rng, "tosa", rng.randint(1, 4), bound)
    if number % 5 == 1:
        left = f'tf::LeakyRelu({left}, attr<"alpha"> = c)'
        right = f'tosa::clamp({right}, attr<"min_val"> = c, attr<"max_val"> = {number})'
    elif number % 10 == 2:
        right = f"[](Builder& b, auto m) {{ return tosa::{rng.choice(TOSA_OPS[1])}(b, m[x], {number}); }}"
    guard = f".when({rng.choice(GUARDS)})" if rng.random() < 0.5 else ""
    return f'rule<"rule-{number}">({left} >> {right}){guard}'


def with_more_rules(source: str, count: int) -> str:
    rng = random.Random(1)
    rules = [rule(rng, number) for number in range(count)]
    names = []
    for start in range(0, count, RULES_IN_TABLE):
        names.append(f"table_{start}")
        listed = ",\n    ".join(rules[start : start + RULES_IN_TABLE])
        source += f"\nconstexpr auto {names[-1]} = rule_table(\n    {listed});\n"
    return source + f"\nRuleSet more_rules() {{ return RuleSet() + {' + '.join(names)}; }}\n"
