"""Formulas over an element's fields and state, and their compilation for the kernel's stack."""

from collections.abc import Iterable
from dataclasses import dataclass

from .._native import abi


@dataclass(frozen=True, eq=False)
class Formula:
    operation: str  # an sn_operation without its prefix
    operands: tuple["Formula", ...] = ()
    index: int = 0
    member: int = 0
    constant: float = 0.0

    def __add__(self, other: "Term") -> "Formula":
        return _apply("ADD", self, other)

    def __sub__(self, other: "Term") -> "Formula":
        return _apply("SUBTRACT", self, other)

    def __mul__(self, other: "Term") -> "Formula":
        return _apply("MULTIPLY", self, other)

    def __truediv__(self, other: "Term") -> "Formula":
        return _apply("DIVIDE", self, other)

    def __rtruediv__(self, other: float) -> "Formula":
        return _apply("DIVIDE", other, self)

    def __lt__(self, other: "Term") -> "Formula":
        return _apply("LESS", self, other)

    def __gt__(self, other: "Term") -> "Formula":
        return _apply("LESS", other, self)

    def __neg__(self) -> "Formula":
        return _apply("SUBTRACT", 0, self)

    def __abs__(self) -> "Formula":
        return _apply("ABS", self)

    def __bool__(self) -> bool:
        raise TypeError("a formula has no value in Python; use where()")


Term = Formula | float


def as_formula(term: Term) -> Formula:
    return term if isinstance(term, Formula) else Formula("CONSTANT", constant=float(term))


def _apply(operation: str, *operands: Term) -> Formula:
    return Formula(operation, tuple(map(as_formula, operands)))


def minimum(a: Term, b: Term) -> Formula:
    return _apply("MIN", a, b)


def maximum(a: Term, b: Term) -> Formula:
    return _apply("MAX", a, b)


def sqrt(value: Term) -> Formula:
    return _apply("SQRT", value)


def where(condition: Formula, if_not_zero: Term, if_zero: Term) -> Formula:
    return _apply("WHERE", condition, if_not_zero, if_zero)


def store(target: Formula, value: Term) -> Formula:
    return Formula("STORE_" + target.operation, (as_formula(value),), target.index, target.member)


class Code:
    """The instructions and constants of all of a model's formulas."""

    def __init__(self) -> None:
        self.instructions: list[tuple[int, int, int]] = []
        self.constants: dict[float, int] = {}

    def add(self, formulas: Iterable[Formula]) -> int:
        """Appends the formulas as one program, and returns where it starts."""
        start = len(self.instructions)
        for formula in (*formulas, Formula("END")):
            self._emit(formula, depth=1)
        return start

    def _emit(self, formula: Formula, depth: int) -> None:
        if depth > abi.STACK_DEPTH:
            raise OverflowError("a formula nests deeper than the kernel's stack; split it")
        for position, operand in enumerate(formula.operands):
            self._emit(operand, depth + position)
        index = formula.index
        if formula.operation == "CONSTANT":
            index = self.constants.setdefault(formula.constant, len(self.constants))
        operation = abi.CONSTANTS["SN_OP_" + formula.operation]
        self.instructions.append((operation, index, formula.member))
