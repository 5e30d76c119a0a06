"""The tables that commands read, and the `--column` option that picks from them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries.input_tables import read_input_table


def picked_columns(options: Sequence[str] | None) -> dict[str, str] | None:
    """Each is HEADING=NAME, or just the heading of a column that is named rightly."""
    columns: dict[str, str] = {}
    for option in options or ():
        heading, _, name = option.rpartition("=")
        if (heading := heading or name) in columns:
            raise ModelError(f"--column {short_repr(heading)} is given twice; keep one")
        columns[heading] = name
    return columns or None


def input_table(
    path: Path | None, settable: Mapping[str, Variable], options: Sequence[str] | None
) -> dict[str, Any]:
    if options and not path:
        raise ModelError("--column picks from a table; name that with --input")
    return read_input_table(path, settable, picked_columns(options)) if path else {}
