"""Formulas over an element's fields and state, which the kernel evaluates.

They follow Python's arithmetic, with 1 for true. Where Python would raise an error they give an
infinity or NaN. NaN passes through everything but a branch that is not taken.
"""

import math
import numbers
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.errors import ModelError, short_repr


def _operator(operation: str, *, swapped: bool = False) -> Callable[["Formula", "Term"], "Formula"]:
    def method(self: "Formula", other: "Term") -> "Formula":
        return _apply(operation, other, self) if swapped else _apply(operation, self, other)

    return method


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """A number that is known only during a run, such as a field's value or a part's speed.

    Formulas and numbers combine by `+ - * / ** %`, `abs` and the six comparisons, which give 1 or
    0. Python's `if`, `and`, `min` and `math.sin` need a value at once, so use `where`,
    `logical_and`, `minimum` and `sin` in their place. Its attributes are private.
    """

    operation: str  # an sn_operation without its prefix
    operands: tuple["Formula", ...] = ()
    index: int = 0
    member: int = 0
    constant: float = 0.0
    table: "LookupTable | None" = None

    __add__, __radd__ = _operator("ADD"), _operator("ADD", swapped=True)
    __sub__, __rsub__ = _operator("SUBTRACT"), _operator("SUBTRACT", swapped=True)
    __mul__, __rmul__ = _operator("MULTIPLY"), _operator("MULTIPLY", swapped=True)
    __truediv__, __rtruediv__ = _operator("DIVIDE"), _operator("DIVIDE", swapped=True)
    __pow__, __rpow__ = _operator("POWER"), _operator("POWER", swapped=True)
    __mod__, __rmod__ = _operator("MODULO"), _operator("MODULO", swapped=True)
    __lt__, __gt__ = _operator("LESS"), _operator("LESS", swapped=True)
    __le__, __ge__ = _operator("AT_MOST"), _operator("AT_MOST", swapped=True)
    __hash__ = object.__hash__
    # Makes NumPy's numbers leave an operation to the formula.
    __array_ufunc__ = None

    def __eq__(self, other: "Term") -> "Formula":  # type: ignore[override]
        return _apply("EQUAL", self, other)

    def __ne__(self, other: "Term") -> "Formula":  # type: ignore[override]
        return logical_not(self == other)

    def __neg__(self) -> "Formula":
        return _apply("NEGATE", self)

    def __pos__(self) -> "Formula":
        return self

    def __abs__(self) -> "Formula":
        return _apply("ABS", self)

    def __bool__(self) -> bool:
        raise TypeError(
            "a formula has no value until the run, so `if`, `and`, `or`, `min` and `max` cannot "
            "test it; use where(), logical_and(), logical_or(), minimum() or maximum()"
        )

    def __float__(self) -> float:
        raise TypeError(
            "a formula has no value until the run, so `math` cannot take it; use the functions of "
            "shaftnet.declare, such as sin()"
        )

    def __repr__(self) -> str:
        return f"<formula {self.operation.lower()}>"


Term = Formula | float

# IEEE 754 fixes these results, so Python's have the kernel's bits.
_EXACT: dict[str, Callable[..., Any]] = {
    "ADD": operator.add,
    "SUBTRACT": operator.sub,
    "MULTIPLY": operator.mul,
    "DIVIDE": lambda a, b: a / b if b else math.nan,
    "NEGATE": operator.neg,
    "ABS": abs,
    "MIN": min,
    "MAX": max,
    "LESS": operator.lt,
    "AT_MOST": operator.le,
    "EQUAL": operator.eq,
}


def as_formula(term: Term) -> Formula:
    if isinstance(term, Formula):
        return term
    if not isinstance(term, numbers.Real | np.bool_):
        raise TypeError(f"{short_repr(term)} is neither a number nor a formula")
    value = float(term)
    if math.isfinite(value):
        return Formula("CONSTANT", constant=value)
    # The model's constants are all finite, so that C source can state them.
    return Formula("DIVIDE", (as_formula((value > 0) - (value < 0)), as_formula(0)))


def _apply(operation: str, *terms: Term) -> Formula:
    operands = tuple(map(as_formula, terms))
    if operation in _EXACT and all(each.operation == "CONSTANT" for each in operands):
        value = _EXACT[operation](*(each.constant for each in operands))
        if math.isfinite(value):
            return as_formula(value)
    return Formula(operation, operands)


def nodes(formula: Formula) -> Iterator[Formula]:
    """Each node once, after its operands."""
    seen, pending = set(), [(formula, False)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            pending += [(node, True), *((each, False) for each in reversed(node.operands))]


def store(target: Formula, value: Term) -> Formula:
    return Formula("STORE_" + target.operation, (as_formula(value),), target.index, target.member)


def where(condition: Term, if_not_zero: Term, if_zero: Term) -> Formula:
    """Returns `if_not_zero` or `if_zero`, by `condition`. The other may safely be NaN."""
    return _apply("WHERE", condition, if_not_zero, if_zero)


def logical_and(a: Term, b: Term) -> Formula:
    """Returns `a and b`: 0 where `a` is 0, and `b` elsewhere."""
    return where(a, b, a)


def logical_or(a: Term, b: Term) -> Formula:
    """Returns `a or b`: `b` where `a` is 0, and `a` elsewhere."""
    return where(a, a, b)


def logical_not(x: Term) -> Formula:
    """Returns `not x`: 1 where `x` is 0, and 0 elsewhere."""
    return _apply("EQUAL", x, 0)


def minimum(a: Term, b: Term, *others: Term) -> Formula:
    """Returns the least of `a`, `b` and any `others`."""
    return reduce(_operator("MIN"), (b, *others), as_formula(a))


def maximum(a: Term, b: Term, *others: Term) -> Formula:
    """Returns the greatest of `a`, `b` and any `others`."""
    return reduce(_operator("MAX"), (b, *others), as_formula(a))


def clamp(x: Term, low: Term, high: Term) -> Formula:
    """Returns `x`, raised to `low` and then lowered to `high`."""
    return minimum(maximum(x, low), high)


def sign(x: Term) -> Formula:
    """Returns -1, 0 or 1, by the sign of `x`."""
    return _apply("SIGN", x)


def floor(x: Term) -> Formula:
    """Returns the greatest whole number that is not above `x`."""
    return _apply("FLOOR", x)


def rounded(x: Term) -> Formula:
    """Returns the whole number nearest to `x`, and the even one of two that are as near."""
    return _apply("ROUND", x)


def sqrt(x: Term) -> Formula:
    """Returns the square root of `x`."""
    return _apply("SQRT", x)


def exp(x: Term) -> Formula:
    """Returns e to the power `x`."""
    return _apply("EXP", x)


def log(x: Term) -> Formula:
    """Returns the natural logarithm of `x`."""
    return _apply("LOG", x)


def sin(x: Term) -> Formula:
    """Returns the sine of `x`, which is in rad."""
    return _apply("SIN", x)


def cos(x: Term) -> Formula:
    """Returns the cosine of `x`, which is in rad."""
    return _apply("COS", x)


def tan(x: Term) -> Formula:
    """Returns the tangent of `x`, which is in rad."""
    return _apply("TAN", x)


def atan2(y: Term, x: Term) -> Formula:
    """Returns the angle of the point (`x`, `y`), in rad from -π to π."""
    return _apply("ATAN2", y, x)


def tanh(x: Term) -> Formula:
    """Returns the hyperbolic tangent of `x`."""
    return _apply("TANH", x)


def uniform(seed: Term, counter: Term) -> Formula:
    """Returns a random number above 0 and below 1, which `seed` and `counter` alone decide."""
    return _apply("UNIFORM", seed, counter)


def normal(seed: Term, counter: Term) -> Formula:
    """Returns a random number of mean 0 and variance 1, which `seed` and `counter` alone decide."""
    return _apply("NORMAL", seed, counter)


class LookupTable:
    """A constant table over one or two axes, flat past its ends. Call it to look a value up.

    It is no part of the state, and a look-up bisects, so it may be long.

    Args:
        x: The points of the first axis, rising. A point that is given twice makes a jump.
        values: A value for each `x`. With `y`, a row for each `x`, with a value for each `y`.
        y: The points of the second axis, if it has one.
        steps: Whether each value holds until the next point. Otherwise lines join the values.

    Raises:
        ModelError: A number is not finite, an axis falls, or the lengths do not match.
    """

    def __init__(
        self, x: ArrayLike, values: ArrayLike, y: ArrayLike | None = None, *, steps: bool = False
    ) -> None:
        given = {"x": x} if y is None else {"x": x, "y": y}
        axes = [_finite_array(name, points) for name, points in given.items()]
        for name, axis in zip(given, axes, strict=True):
            if axis.ndim != 1 or not axis.size or (axis[1:] < axis[:-1]).any():
                raise ModelError(f"{name}: give a list of one or more numbers, in rising order")
        grid, shape = _finite_array("values", values), tuple(map(len, axes))
        if grid.shape != shape:
            wanted = " rows of ".join(map(str, shape))
            raise ModelError(f"values: give {wanted} numbers, to match {' and '.join(given)}")
        self._axis_count, self._steps = len(axes), bool(steps)
        # As expr_table.c reads it.
        self._packed = np.concatenate([shape, *axes, grid.ravel()])

    def __call__(self, x: Term, y: Term | None = None) -> Formula:
        """Returns the value at `x`, and at `y` if the table has two axes."""
        at = tuple(map(as_formula, (x,) if y is None else (x, y)))
        if len(at) != self._axis_count:
            raise TypeError(f"give this table {'x and y' if y is None else 'x alone'}")
        return Formula(f"TABLE_{len(at)}D", at, member=int(self._steps), table=self)


def packed(table: LookupTable) -> list[float]:
    """Its lengths, its axes and then its values."""
    listed: list[float] = table._packed.tolist()
    return listed


def _finite_array(name: str, given: ArrayLike) -> np.ndarray[Any, np.dtype[np.float64]]:
    try:
        array = np.array(given, float)
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{name}: give only numbers, in rows of one length") from None
    if not np.isfinite(array).all():
        raise ModelError(f"{name}: give only finite numbers")
    return array
