"""Measurements to fit to, parted into what the machine did and what was done to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.variable import Variable
from shaftnet.core._tables.columns import Columns
from shaftnet.core._tables.logs import read_log
from shaftnet.core._tables.sources import Source
from shaftnet.core._timeseries.input_tables import input_table
from shaftnet.core._timeseries.input_warnings import milliseconds
from shaftnet.core._timeseries.time_grid import InputSignal

AnyMeasured: TypeAlias = Source | Mapping[str, Any]


@dataclass(frozen=True)
class Measured:
    times: Array
    outputs: Mapping[str, Array]  # NaN where a sample is missing
    # Columns that name a field: what was done to the machine.
    inputs: Mapping[str, InputSignal]


def read_measured(
    measured: AnyMeasured,
    settable: Mapping[str, Variable],
    outputs: Mapping[str, Variable],
    columns: Columns,
) -> Measured:
    # A sensor's noise may cross any bound that the model's own values keep.
    known = {**settable, **{n: replace(v, minimum=-np.inf) for n, v in outputs.items()}}
    log = read_log(measured, known, columns, "output or input")
    signals = {name: values for name, values in log.values.items() if name in outputs}
    if not signals:
        example = next(iter(outputs), "an output")
        raise ModelError(f"measured: has no output to fit to; head a column as in `{example}`")
    # A dict is written for the fit, so its times are in seconds.
    if not isinstance(measured, dict):
        warn(*milliseconds(input_table(log, next(iter(signals))), log.times))
    inputs = {name: input_table(log, name) for name in log.values if name not in outputs}
    return Measured(log.times, signals, inputs)
