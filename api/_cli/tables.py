"""The input table of a command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries.input_tables import read_input_table

from .terminal import parse_columns


def input_table(
    path: Path | None, settable: Mapping[str, Variable], options: Sequence[str] | None
) -> dict[str, Any]:
    if options and not path:
        raise ModelError("--column picks from a table; name that with --input")
    return read_input_table(path, settable, parse_columns(options)) if path else {}
