"""Formulas with their first derivatives: forward-mode automatic differentiation."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._declaration.formula import Formula, nodes, packed


@dataclass(frozen=True)
class Dual:
    """A present value, and its slope to each unknown of a linear model."""

    value: float
    slopes: Mapping[int, float] = field(default_factory=dict)

    def __add__(self, other: "Dual") -> "Dual":
        return chained(self.value + other.value, (1, self), (1, other))

    def __sub__(self, other: "Dual") -> "Dual":
        return chained(self.value - other.value, (1, self), (-1, other))

    def __mul__(self, other: "Dual") -> "Dual":
        return chained(self.value * other.value, (other.value, self), (self.value, other))

    def __truediv__(self, other: "Dual") -> "Dual":
        inverse = 1 / other.value if other.value else math.nan
        value = self.value * inverse
        return chained(value, (inverse, self), (-value * inverse, other))

    def __neg__(self) -> "Dual":
        return chained(-self.value, (-1, self))


def chained(value: float, *operands: tuple[float, Dual]) -> Dual:
    """The chain rule, from each operand and the partial derivative to it."""
    slopes: dict[int, float] = {}
    for partial, operand in operands:
        for unknown, slope in operand.slopes.items() if partial else ():
            slopes[unknown] = slopes.get(unknown, 0.0) + float(partial) * slope
    return Dual(float(value), {unknown: slope for unknown, slope in slopes.items() if slope})


def total(terms: Iterable[Dual]) -> Dual:
    listed = list(terms)
    return chained(sum(term.value for term in listed), *((1, term) for term in listed))


# Each gives its value, and then its partial derivatives. Those that are left out are 0.
_RULES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "ADD": lambda a, b: (a + b, 1, 1),
    "SUBTRACT": lambda a, b: (a - b, 1, -1),
    "MULTIPLY": lambda a, b: (a * b, b, a),
    "DIVIDE": lambda a, b: (a / b, 1 / b, -a / b / b),
    "NEGATE": lambda x: (-x, -1),
    "ABS": lambda x: (abs(x), np.sign(x)),
    "SIGN": lambda x: (np.sign(x),),
    "FLOOR": lambda x: (np.floor(x),),
    "ROUND": lambda x: (np.round(x),),
    "SQRT": lambda x: (np.sqrt(x), 0.5 / np.sqrt(x)),
    "EXP": lambda x: (np.exp(x), np.exp(x)),
    "LOG": lambda x: (np.log(x), 1 / x),
    "SIN": lambda x: (np.sin(x), np.cos(x)),
    "COS": lambda x: (np.cos(x), -np.sin(x)),
    "TAN": lambda x: (np.tan(x), np.cos(x) ** -2),
    "TANH": lambda x: (np.tanh(x), 1 - np.tanh(x) ** 2),
    "POWER": lambda a, b: (a**b, b and b * a ** (b - 1), a and a**b * np.log(a)),
    "MODULO": lambda a, b: (a % b, 1, -(a // b)),
    "ATAN2": lambda y, x: (np.arctan2(y, x), x / (x * x + y * y), -y / (x * x + y * y)),
    "LESS": lambda a, b: (a < b,),
    "AT_MOST": lambda a, b: (a <= b,),
    "EQUAL": lambda a, b: (a == b,),
    # Random numbers count as their means.
    "UNIFORM": lambda *_: (0.5,),
    "NORMAL": lambda *_: (0,),
}


def _place(points: Sequence[float], x: Dual, steps: bool) -> list[tuple[int, Dual]]:
    """The points that a look-up mixes, with their weights. An end has the inner slope."""
    above = int(np.searchsorted(points, x.value, side="right"))
    if not steps and x.value == points[-1] and above > 1 and points[-2] < points[-1]:
        above -= 1
    if steps or above in (0, len(points)):
        return [(max(above - 1, 0), Dual(1))]
    share = (x - Dual(points[above - 1])) / Dual(points[above] - points[above - 1])
    return [(above - 1, Dual(1) - share), (above, share)]


def look_up(table: Sequence[float], at: Sequence[Dual], steps: bool = False) -> Dual:
    """`table` is laid out as expr_table.c reads it."""
    start, corners = len(at), [(0, Dual(1))]
    for count, x in zip(map(int, table), at, strict=False):
        place = _place(table[start : start + count], x, steps)
        corners = [(n * count + m, w * share) for n, w in corners for m, share in place]
        start += count
    return total(weight * Dual(table[start + n]) for n, weight in corners)


def _applied(node: Formula, operands: list[Dual]) -> Dual:
    if node.operation == "WHERE":
        return operands[1 if operands[0].value else 2]
    if node.operation in ("MIN", "MAX"):
        # A value that only touches a limit is not yet held by it.
        way = 1 if node.operation == "MIN" else -1
        return min(operands, key=lambda each: (way * each.value, not each.slopes))
    if node.table:
        return look_up(packed(node.table), operands, bool(node.member))
    with np.errstate(all="ignore"):
        value, *partials = _RULES[node.operation](*(np.float64(each.value) for each in operands))
    return chained(value, *zip(partials, operands, strict=False))


def differentiate(formula: Formula, read: Callable[[Formula, list[Dual]], Dual | None]) -> Dual:
    """`read` is asked first about each node, with its operands. It must answer for the leaves."""
    known: dict[int, Dual] = {}
    for node in nodes(formula):
        operands = [known[id(each)] for each in node.operands]
        is_constant = node.operation == "CONSTANT"
        found = Dual(node.constant) if is_constant else read(node, operands)
        known[id(node)] = found or _applied(node, operands)
    return known[id(formula)]
