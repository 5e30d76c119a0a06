"""The forms in which a run takes its inputs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError
from .._base.variable import Variable, decode_name
from .._tables.columns import Columns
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
    return {
        name if name in settable else _spelled_as_in_files(name): given
        for name, given in signals.items()
    }
