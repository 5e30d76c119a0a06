"""A component whose variables live in one list, so that `get` and `set` cost next to nothing."""

import dataclasses
import hashlib
import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import cast

from shaftnet.core._base.errors import ModelError, short_repr
from shaftnet.core._base.variable import Variable, name_path

WRONG_STATE = (
    "the saved state is cut short or belongs to another model; restore one that this model saved"
)
# A variable's arguments after its owner. `replace` takes several times as long as passing them on.
_THE_REST = attrgetter(*[each.name for each in dataclasses.fields(Variable) if each.init][4:])


def output(name: str, unit: str | None, meaning: str) -> Variable:
    """A real output."""
    return Variable(name, "output", unit=unit, meaning=meaning)


def live(name: str, unit: str | None, meaning: str, start: float = 0.0) -> Variable:
    """A real input."""
    return Variable(name, "input", unit=unit, meaning=meaning, start=start)


def flag(name: str, meaning: str) -> Variable:
    """A Boolean output."""
    return Variable(name, "output", meaning=meaning, is_boolean=True, discrete=True)


def switch(name: str, meaning: str, start: bool) -> Variable:
    """A Boolean input."""
    return Variable(
        name, "input", meaning=meaning, is_boolean=True, discrete=True, start=float(start)
    )


def counter(name: str, meaning: str) -> Variable:
    """An integer output."""
    return Variable(name, "output", meaning=meaning, is_integer=True, discrete=True)


def internal(variable: Variable) -> Variable:
    """The variable, marked as serving only a coupling between FMUs."""
    return replace(variable, is_internal=True)


def check_step(step: float) -> None:
    if not 0 < step < math.inf:
        raise ModelError(f"step = {short_repr(step)}: give a finite time of more than 0")


def saved_numbers(saved: bytes, fingerprint: bytes, size: int) -> list[float]:
    """The numbers after the fingerprint of a saved state, which has `size` bytes in all."""
    if not saved.startswith(fingerprint) or len(saved) != size:
        raise ModelError(WRONG_STATE)
    return array("d", saved[len(fingerprint) :]).tolist()


class VariableList:
    """Variables with their values, in blocks of consecutive positions."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.values: list[float] = []

    def add(
        self, group: str, owner: str, fields: Iterable[Variable], is_internal: bool = False
    ) -> slice:
        """Appends variables, each at its start value.

        Args:
            group: Such as "joints"; empty for an element's own inputs.
            owner: The element's full name, with any port: "hinge" or "car.surge".
            fields: Variables with no group yet. Their own `owner`, such as an axis, follows it.
            is_internal: Marks all of them as serving only a coupling between FMUs.

        Returns:
            Their positions in `variables` and `values`.
        """
        first, path = len(self.variables), name_path(owner)
        for field in fields:
            placed = Variable(field.field, field.role, group, path + field.owner, *_THE_REST(field))
            self.variables.append(internal(placed) if is_internal else placed)
            self.values.append(field.start or 0.0)
        return slice(first, len(self.variables))


class SharedVariableList(VariableList):
    """Its values are packed doubles, which C can share once all are listed."""

    def __init__(self) -> None:
        super().__init__()
        self.values = cast(list[float], array("d"))


class VariableListComponent:
    """The part of the Component interface that a VariableList provides."""

    def __init__(self, listing: VariableList, model: object) -> None:
        """The `repr` of `model` tells this component's saved states from those of others."""
        self._variables = tuple(listing.variables)
        self._values = listing.values
        self._fingerprint = hashlib.sha256(repr(model).encode()).digest()[:16]

    @property
    def variables(self) -> Sequence[Variable]:
        return self._variables

    def set(self, variable: int, value: float) -> None:
        self._values[variable] = float(value)

    def get(self, variable: int) -> float:
        return self._values[variable]

    def save(self) -> bytes:
        return self._fingerprint + array("d", [*self._values, *self._hidden_state()]).tobytes()

    @cached_property
    def _saved_size(self) -> int:
        return len(self.save())

    def restore(self, saved: bytes) -> None:
        numbers = saved_numbers(saved, self._fingerprint, self._saved_size)
        count = len(self._values)
        self._values[:] = array("d", numbers[:count])
        self._restore_hidden_state(numbers[count:])

    def _hidden_state(self) -> list[float]:
        """What the next step depends on, besides the variables."""
        return []

    def _restore_hidden_state(self, numbers: list[float]) -> None:
        """Takes back what `_hidden_state` gave."""
