"""The forms in which a run takes its inputs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError
from .._base.units import split_quantity
from .._base.variable import Variable, decode_name
from .._declaration.fields import item_in
from .._tables.columns import Columns
from .._tables.headings import converter
from .._tables.sources import Source, is_source
from .input_tables import read_input_table
from .time_grid import InputSignal

# By name, or as a table.
Inputs: TypeAlias = Mapping[str, InputSignal] | Source | None


def _spelled_as_in_files(name: str) -> str:
    given = decode_name(str(name), "input")
    return replace(given, field=to_camel(given.field)).name if "_" in given.field else given.name


def named_inputs(
    inputs: Inputs, settable: Mapping[str, Variable], columns: Columns = None
) -> dict[str, InputSignal]:
    if is_source(inputs):
        return read_input_table(inputs, settable, columns)
    if columns:
        raise ModelError("`columns` picks from a table; give `inputs` as one, or leave it out")
    if inputs is None:
        return {}
    if not isinstance(inputs, Mapping):
        raise ModelError(
            f"inputs is a {type(inputs).__name__}; give a table's path, a DataFrame or a dict, as "
            '{"engine.throttle": (times, values)}'
        )
    signals: Mapping[Any, Any] = inputs
    named = {
        name if name in settable else _spelled_as_in_files(name): given
        for name, given in signals.items()
    }
    return {name: _without_quantities(given, settable.get(name)) for name, given in named.items()}


def _without_quantities(given: Any, variable: Variable | None) -> Any:
    """A (times, values) pair in seconds and the variable's unit. Anything else stays as it is."""
    if not variable or not isinstance(given, tuple | list) or len(given) not in (2, 3):
        return given
    try:
        times, values = _in_unit(given[0], "s"), _in_unit(given[1], variable.unit)
    except ValueError as hint:
        raise ModelError(f"input {variable.name!r}: {hint}") from None
    if times is given[0] and values is given[1]:
        return given
    converted = [times, values, *given[2:]]
    return converted if isinstance(given, list) else tuple(converted)


def _in_unit(column: Any, unit: str | None) -> Any:
    if hasattr(column, "magnitude"):  # a pint quantity
        from .._tables.array_sheets import without_unit

        magnitudes, stated = without_unit(column)
        return converter(str(stated), unit)(magnitudes)
    is_text = getattr(getattr(column, "dtype", None), "kind", "") == "U"
    if is_text or (isinstance(column, list | tuple) and str in set(map(type, column))):
        return [
            item_in(unit, item) if isinstance(item, str) and split_quantity(item) else item
            for item in column
        ]
    return column
