"""Reads a kernel's outputs into a State."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._kernel import Kernel
from ._links import Link
from ._lowering import Place
from ._state import GROUPS, Energy, LazyMapping, Reading, State, readings


def _typed(reading: Reading, value: float) -> object:
    if reading.codes:
        return reading.codes[int(value)]
    return bool(value) if reading.is_boolean else int(value) if reading.is_integer else value


def _read(values: NDArray[np.float64], state_class: type, place: Place) -> dict[str, Any]:
    declared, names = readings(state_class), place.kind.blueprint.outputs
    own = values[place.first_output :][: len(names)].tolist()
    pairs = zip(names, own, strict=True)
    return {name: _typed(declared[name], value) for name, value in pairs if name in declared}


def _build(values: NDArray[np.float64], state_class: type, place: Place) -> object:
    kind = {"kind": place.element.kind} if isinstance(place.element, Link) else {}
    return state_class(**kind, **_read(values, state_class, place))


def snapshot(kernel: Kernel) -> State:
    lowered, values = kernel.lowered, kernel.read_all()
    groups: dict[str, Any] = {
        group: LazyMapping(lowered.groups[group], partial(_build, values, state_class))
        for group, state_class in GROUPS.items()
    }
    energy = Energy(**_read(values, Energy, lowered.whole))
    return State(kernel.time, energy=energy, **_read(values, State, lowered.whole), **groups)
