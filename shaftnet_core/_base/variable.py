"""The interface of anything that can be stepped: a harness or an FMU wrapper needs no more."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol

from .errors import ModelError, suggest

# A tunable parameter may change between steps; a fixed one only before the start.
Role = Literal["input", "tunable", "fixed", "output"]


# Never changed, but not frozen: that would triple the time to make a large network's.
@dataclass(slots=True, unsafe_hash=True)
class Variable:
    name: str
    role: Role
    _: KW_ONLY
    # The part or link that it belongs to, if any.
    owner: str = ""
    meaning: str = ""
    unit: str | None = None
    is_boolean: bool = False
    is_integer: bool = False
    # Holds its value between the rows of an input table.
    discrete: bool = False
    # An output that holds the highest value since it was last read.
    is_peak: bool = False
    start: float | None = None
    minimum: float = -math.inf
    maximum: float = math.inf
    # Why 0 is refused, with the hint.
    zero_fault: str | None = None
    # For an output whose code only rises: what to log as it reaches each value from 1 on.
    alarms: tuple[str, ...] = ()

    def fault(self, value: float) -> str | None:
        """The hint for a value that this variable does not take."""
        if not math.isfinite(value):
            return "give a finite number"
        if self.is_boolean and value not in (0, 1):
            return "give true or false"
        if self.is_integer and not float(value).is_integer():
            return "give a whole number"
        if value < self.minimum:
            return self.low_fault
        if value > self.maximum:
            return self.high_fault
        return self.zero_fault if value == 0 else None

    @property
    def low_fault(self) -> str:
        if self.minimum == 0 and self.zero_fault:
            return "give more than 0"
        return f"give {self.minimum:g} or more"

    @property
    def high_fault(self) -> str:
        return f"give {self.maximum:g} or less"


class Component(Protocol):
    """Variables are addressed by their position in `variables`. A refused call changes nothing."""

    @property
    def variables(self) -> Sequence[Variable]: ...

    def set(self, variable: int, value: float) -> None:
        """Takes a value that the variable's `fault` accepts."""

    def get(self, variable: int) -> float:
        """An output as of the last step, or what was last set."""

    def start(self, time: float) -> None:
        """Ends the set-up. Parameters set before this shape the initial state."""

    def step(self, step: float) -> None: ...

    def save(self) -> bytes: ...

    def restore(self, saved: bytes) -> None: ...


def matching(patterns: Iterable[str], names: Iterable[str], what: str) -> set[str]:
    """The names that the patterns select. `*` is a wildcard; a list's name takes its items."""
    known = dict.fromkeys(names)
    selected: set[str] = set()
    problems = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if pattern in known:
            selected.add(pattern)
            continue
        literals = ".*".join(map(re.escape, re.split(r"\*+", pattern)))
        expression = re.compile(literals + r"(\[\d+\](\.\w+)?)?")
        if found := list(filter(expression.fullmatch, known)):
            selected.update(found)
        else:
            problems.append(f"{pattern!r} matches no {what}; {suggest(pattern, known)}")
    if problems:
        raise ModelError(*problems)
    return selected
