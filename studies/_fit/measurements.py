"""Measurements to fit to: a CSV file, a DataFrame or a Dataset."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries.input_tables import read_input_table
from shaftnet.core._timeseries.sampling import plain_column
from shaftnet.core._timeseries.time_grid import InputSignal

AnyMeasured = FilePath | pd.DataFrame | xr.Dataset | Mapping[str, Any]


@dataclass(frozen=True)
class Measured:
    times: Array
    outputs: Mapping[str, Array]  # NaN where a sample is missing
    # Columns that name a field: what was done to the machine.
    inputs: Mapping[str, InputSignal]


def _columns(measured: Any) -> tuple[Array, dict[str, Array]]:
    if isinstance(measured, xr.Dataset):
        measured = {name: measured[name].values for name in (*measured.data_vars, *measured.dims)}
    elif isinstance(measured, pd.DataFrame):
        frame = measured.reset_index() if measured.index.name == "time" else measured
        measured = {name: column.to_numpy() for name, column in frame.items()}
    if not isinstance(measured, Mapping) or "time" not in measured:
        raise ModelError(
            f"measured = {short_repr(measured)}: give a CSV file's path, or a DataFrame, Dataset "
            "or dict with `time`"
        )
    columns = {}
    for name, given in measured.items():
        try:
            columns[str(name)] = column = plain_column(given)
            if column.ndim != 1 or column.shape != np.shape(measured["time"]):
                raise ValueError("give one value for each time")
            if np.isinf(column).any():
                raise ValueError("give finite numbers, and NaN for a missing one")
        except ValueError as hint:
            raise ModelError(f"measured {name!r}: {hint}") from None
    return columns.pop("time"), columns


def read_measured(
    measured: AnyMeasured,
    settable: Mapping[str, Variable],
    outputs: Mapping[str, Variable],
    columns: Any,
) -> Measured:
    # A sensor's noise may cross any bound that the model's own values keep.
    known = {**settable, **{n: replace(v, minimum=-np.inf) for n, v in outputs.items()}}
    tables: dict[str, Any]
    if isinstance(measured, str | os.PathLike):
        try:
            tables = read_input_table(measured, known)
        except ModelError as error:
            reworded = (text.replace("no input", "no output or input") for text in error.problems)
            raise ModelError(*reworded) from None
        times = np.array(next(iter(tables.values()))[0])
    else:
        times, columns = _columns(measured)
        if unknown := [name for name in columns if name not in known]:
            raise ModelError(
                *(
                    f"measured {n!r}: matches no output or input; {suggest(n, known)}"
                    for n in unknown
                )
            )
        if not np.isfinite(times).all() or (np.diff(times) < 0).any():
            raise ModelError("measured 'time': give finite times that never fall")
        tables = {name: (times, column) for name, column in columns.items()}
    signals = {name: np.array(table[1]) for name, table in tables.items() if name in outputs}
    if not signals:
        example = next(iter(outputs), "an output")
        raise ModelError(f"measured: has no output to fit to; head a column as in `{example}`")
    return Measured(times, signals, {n: table for n, table in tables.items() if n not in outputs})
