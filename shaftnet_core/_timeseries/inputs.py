"""The forms in which a run takes its inputs."""

import os
from collections.abc import Mapping
from dataclasses import replace

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError
from .._base.files import FilePath
from .._base.variable import Variable, decode_name
from .input_tables import read_input_table
from .time_grid import InputSignal

# By name, or as the path of a CSV file.
Inputs = Mapping[str, InputSignal] | FilePath | None


def _spelled_as_in_files(name: str) -> str:
    given = decode_name(str(name), "input")
    return replace(given, field=to_camel(given.field)).name if "_" in given.field else given.name


def named_inputs(inputs: Inputs, settable: Mapping[str, Variable]) -> dict[str, InputSignal]:
    if inputs is None:
        return {}
    if isinstance(inputs, str | os.PathLike):
        return read_input_table(inputs, settable)
    if not isinstance(inputs, Mapping):
        raise ModelError(
            f"inputs is a {type(inputs).__name__}; give a CSV file's path, or a dict such as "
            '{"engine.throttle": (times, values)}'
        )
    return {
        name if name in settable else _spelled_as_in_files(name): given
        for name, given in inputs.items()
    }
