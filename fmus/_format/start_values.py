"""Checks the values that a user gives an FMU before its start."""

import contextlib
import os
from collections.abc import Iterator, Mapping

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.variable import suggest_settable
from shaftnet.core._timeseries.time_grid import number_for

from .read_description import FmuContents, StartValues


def _elements(
    name: str, given: object, index: tuple[int, ...] = ()
) -> Iterator[tuple[str, object]]:
    """A list, or a list of rows, gives the elements of the array of that name."""
    if isinstance(given, np.ndarray | np.generic):
        given = given.tolist()
    if isinstance(given, list | tuple):
        for number, item in enumerate(given, 1):
            yield from _elements(name, item, (*index, number))
    else:
        yield (f"{name}[{','.join(map(str, index))}]" if index else name), given


def _number(name: str, given: object, contents: FmuContents) -> float:
    variable, place, items = contents.variables[name], contents.places[name], contents.items
    if isinstance(given, str) and name in items:
        if given not in items[name]:
            raise ValueError(f"no such item; {suggest(given, items[name])}")
        given = items[name][given]
    value = number_for(variable, given)
    if variable.is_integer and not place.holds(value):
        sign = ", with no sign" * place.type.startswith("U")
        raise ValueError(f"give a whole number that fits {place.bits} bits{sign}")
    if name in items and value not in items[name].values():
        listed = ", ".join(f"{item} ({number})" for item, number in items[name].items())
        raise ValueError(f"give one of {listed}")
    return value


def _text(given: object) -> str:
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise ValueError("give text, in quotes")
    return str(given)


def _misfits(parameters: Mapping[str, object], contents: FmuContents) -> Iterator[str]:
    """An array that is given under its own name must be given whole."""
    arrays = {name.rpartition("[")[0]: name for name in contents.settable if name.endswith("]")}
    for name in filter(arrays.__contains__, parameters):
        shape = arrays[name].rpartition("[")[2][:-1].split(",")
        count = sum(each.startswith(f"{name}[") for each in contents.settable)
        if name not in contents.variables and len([*_elements(name, parameters[name])]) < count:
            rows = f" in {shape[0]} rows" * (len(shape) > 1)
            yield (
                f"{name} = {short_repr(parameters[name])}: give a list of {count} numbers{rows}, "
                f"or set single elements, such as {arrays[name]}"
            )


def check_parameters(
    parameters: Mapping[str, object], contents: FmuContents
) -> tuple[StartValues, FmuContents]:
    """Returns the values by the names of the variables that take them, and the FMU as they size it.

    They are for its parameters, its inputs, and the states and outputs that have start values.
    """
    if not isinstance(parameters, Mapping):
        raise ModelError(f'parameters = {short_repr(parameters)}: give a dict, as {{"gain": 2}}')
    sizes: dict[str, float] = {}
    for name in contents.sizes.keys() & parameters.keys() & contents.structural:
        # A wrong one is reported with the others.
        with contextlib.suppress(ValueError):
            sizes[name] = _number(name, parameters[name], contents)
    contents = contents.sized_by(sizes)
    if misfits := list(_misfits(parameters, contents)):
        raise ModelError(*misfits)
    checked: dict[str, float | str] = {}
    settable, spelled_as, problems = contents.settable, dict[object, str](), []
    for spelled, given in (each for item in parameters.items() for each in _elements(*item)):
        name = contents.spellings.get(spelled, spelled)
        if name not in settable and name not in contents.texts:
            hint = f"no such variable; {suggest_settable(name, [*settable, *contents.texts])}"
            if name in contents.variables:
                hint = "the FMU calculates this; set a parameter that it depends on"
            problems.append(f"parameter {name!r}: {hint}")
            continue
        if (other := spelled_as.setdefault(contents.places.get(name, name), spelled)) != spelled:
            problems.append(f"{spelled}: is the same variable as {other}; keep one")
        try:
            is_text = name in contents.texts
            checked[name] = _text(given) if is_text else _number(name, given, contents)
        except ValueError as hint:
            problems.append(f"{spelled} = {short_repr(given)}: {hint}")
    if problems:
        raise ModelError(*problems)
    return checked, contents
