"""A component's variables as a host asks for them: by value reference and FMI type."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from shaftnet.core import ModelError
from shaftnet.core._base.variable import Variable

from .._format.model_description import fmi_type

_MOST_SELECTIONS = 256


class Selection(NamedTuple):
    """The variables of one get or set. A host asks for the same few selections at every step."""

    positions: list[int]
    variables: list[Variable]
    # The places of those that may refuse a finite value of their type.
    guarded: list[int]


class HostVariables:
    def __init__(self, variables: Sequence[Variable], names: Mapping[str, str]) -> None:
        """`names` gives the component's name for each of the host's, in order of reference."""
        position = {variable.name: n for n, variable in enumerate(variables)}
        # By value reference: the position in the component, and the variable as the host names it.
        self._exposed = [
            (
                position[name],
                replace(variables[position[name]], field=host_name, group="", owner=(), scope=()),
            )
            for host_name, name in names.items()
        ]
        self._selections: dict[tuple[object, ...], Selection] = {}

    def _find(self, reference: int, type_name: str) -> tuple[int, Variable]:
        if not 0 <= reference < len(self._exposed):
            # pythonfmu passes the unsigned reference as a signed number.
            raise ModelError(
                f"no {type_name} has the value reference {reference % 2**32}; take it from this "
                "FMU's modelDescription.xml"
            )
        position, variable = self._exposed[reference]
        if (actual := fmi_type(variable)) != type_name:
            raise ModelError(f"{variable.name} is no {type_name}; use the calls for a {actual}")
        return position, variable

    def select(self, references: Sequence[int], type_name: str) -> Selection:
        key = (type_name, *references)
        if (selection := self._selections.get(key)) is None:
            found = [self._find(reference, type_name) for reference in references]
            variables = [variable for _, variable in found]
            guarded = [
                place
                for place, v in enumerate(variables)
                if v.role in ("output", "fixed")
                or v.zero_hint
                or (v.minimum, v.maximum) != (-math.inf, math.inf)
            ]
            if len(self._selections) >= _MOST_SELECTIONS:
                self._selections.clear()
            selection = Selection([position for position, _ in found], variables, guarded)
            self._selections[key] = selection
        return selection
