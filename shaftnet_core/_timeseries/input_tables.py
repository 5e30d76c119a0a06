"""A run's inputs, as they are read from a table."""

from collections.abc import Mapping
from typing import Any

from .._base.variable import Variable
from .._tables.columns import Columns
from .._tables.logs import Log, read_log
from .sampling import InputTable


def input_table(log: Log, name: str) -> InputTable:
    """One signal's (times, values), as `simulate` takes them. Its gaps are bridged."""
    how = [log.interpolations[name]] if name in log.interpolations else []
    table = InputTable((*log.samples(name), *how))
    table.time_column, table.has_time_unit = log.time_column, bool(log.time_unit)
    return table


def read_input_table(
    source: object, settable: Mapping[str, Variable], columns: Columns = None
) -> dict[str, Any]:
    log = read_log(source, settable, columns)
    return {name: input_table(log, name) for name in log.values}
