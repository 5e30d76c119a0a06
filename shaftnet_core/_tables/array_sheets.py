"""Tables whose columns are arrays already: DataFrames, Datasets, NetCDF files and MDF logs."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._base.arrays import Array
from .._base.errors import ModelError, short_repr
from .._base.files import FilePath
from .._base.optional import require_reader_of
from .clock import clock_seconds, is_stamp, since_first
from .headings import heading
from .sheet import GAPS, BadCellError, Kind

_CELLS_SHOWN = 50


class ArraySheet:
    def __init__(self, columns: Sequence[tuple[object, Any, object]]) -> None:
        """Each column is its name, its values and its unit."""
        self.headings = [heading(str(name), str(unit or "")) for name, _, unit in columns]
        self._columns = [values for _, values, _ in columns]
        if not columns or not len(self._columns[0]):
            raise ModelError("has no rows; add some")

    def place(self, row: int | None = None) -> str:
        return "" if row is None else f"row {row}: "

    def first_cells(self, column: int) -> list[str]:
        return [str(cell) for cell in np.asarray(self._columns[column][:_CELLS_SHOWN])]

    def is_clock(self, column: int) -> bool:
        kind = self._columns[column].dtype.kind
        return kind in "mM" or any(map(is_stamp, self.first_cells(column)[:1]))

    def read(self, columns: Sequence[tuple[int, Kind]]) -> list[Array]:
        return [self._numbers(column, kind) for column, kind in columns]

    def _numbers(self, column: int, kind: Kind) -> Array:
        given = self._columns[column]
        cells = given if isinstance(given, pd.Series) else pd.Series(np.asarray(given))
        if kind == "time" and self.is_clock(column):
            if cells.dtype.kind == "m":
                return np.array(cells.dt.total_seconds(), dtype=float)
            if cells.dtype.kind == "M":
                return since_first(cells)
            return clock_seconds([str(cell) for cell in cells], column)
        if cells.dtype.kind in "mMc":
            raise BadCellError(0, column, str(cells.iloc[0]), "give plain numbers")
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
        for row in np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy()):
            if str(cells.iloc[row]).strip().lower() not in GAPS:
                raise BadCellError(int(row), column, cells.iloc[row])
        return numbers


def without_unit(values: Any, unit: object = "") -> tuple[Any, object]:
    """Takes a pint quantity apart."""
    inner = getattr(getattr(values, "array", None), "quantity", values)
    if hasattr(inner, "magnitude"):
        return np.asarray(inner.magnitude), f"{inner.units:~C}".replace("turn", "rev")
    return values, unit


def frame_sheet(frame: pd.DataFrame) -> ArraySheet:
    units = frame.attrs.get("units")
    units = units if isinstance(units, Mapping) else {}
    columns = []
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if name is None and index.dtype.kind in "mM" and "time" not in frame:
            name = "time"
        if name is not None and name not in frame:
            columns.append((name, pd.Series(index), units.get(name)))
    for label, values in frame.items():
        # A header of two rows gives the name and the unit.
        name, unit = label if isinstance(label, tuple) and label[1:] == label[-1:] else (label, "")
        unit = "" if str(unit).startswith(("Unnamed:", "No Unit")) else unit
        columns.append((name, *without_unit(values, unit or units.get(name))))
    return ArraySheet(columns)


def dataset_sheet(data: xr.Dataset) -> ArraySheet:
    """What lies along `time`, or else along the first dimension. A grid gives a row per point."""
    time = data.variables.get("time")
    along = time.dims if time is not None else next((v.dims for v in data.values()), ())
    if len(along) > 1:
        data = data.stack(point=along).reset_index("point")
        along = ("point",)
    named = {name: data.variables[name] for name in (*data.coords, *data.data_vars)}
    columns = []
    for name, variable in named.items():
        if along and variable.dims == along:
            is_quantity = not variable.chunks and hasattr(variable._data, "magnitude")
            values = variable.data if is_quantity else variable
            columns.append((name, *without_unit(values, variable.attrs.get("units"))))
    return ArraySheet(columns)


def mapping_sheet(given: Mapping[Any, Any]) -> ArraySheet:
    columns: list[tuple[object, Any, object]] = []
    for name, each in given.items():
        values, unit = without_unit(each)
        try:
            values = np.ma.filled(values.astype(float), np.nan) if np.ma.isMA(values) else values
            values = np.asarray(values)
        except ValueError:
            values = np.empty(())
        if values.ndim != 1 or (columns and len(values) != len(columns[0][1])):
            raise ModelError(f"{short_repr(name)}: give one value for each row")
        columns.append((name, values, unit))
    return ArraySheet(columns)


@contextlib.contextmanager
def netcdf_sheet(path: FilePath) -> Iterator[ArraySheet]:
    require_reader_of(path)
    try:
        data = xr.open_dataset(path, decode_timedelta=False)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot be read as NetCDF ({error}); save it again") from None
    with data:
        yield dataset_sheet(data)


class MdfSheet:
    """Channels keep their own times, so each has gaps at the times of the others."""

    def __init__(self, log: Any) -> None:
        self._log, self._times = log, np.empty(0)
        self._channels = [
            (None, number, index)
            for number, group in enumerate(log.groups)
            for index in range(len(group.channels))
            if index != log.masters_db.get(number)
        ]
        self.headings = [heading("time", "s")] + [
            heading(log.get_channel_name(*place), log.get_channel_unit(None, *place))
            for _, *place in self._channels
        ]

    def place(self, row: int | None = None) -> str:
        return "" if row is None else f"at {self._times[row]:g} s: "

    def first_cells(self, column: int) -> list[str]:
        return ["0"]

    def is_clock(self, column: int) -> bool:
        return False

    def read(self, columns: Sequence[tuple[int, Kind]]) -> list[Array]:
        picked = [column for column, _ in columns if column]
        channels = [self._channels[column - 1] for column in picked]
        signals = self._log.select(channels, ignore_value2text_conversions=True, validate=True)
        self._times = np.unique(np.concatenate([[], *(each.timestamps for each in signals)]))
        found = {0: self._times}
        for column, signal in zip(picked, signals, strict=True):
            if signal.samples.dtype.kind not in "biuf" or signal.samples.ndim != 1:
                raise ModelError(f"channel {signal.name!r} holds no plain numbers; pick another")
            found[column] = np.full(len(self._times), np.nan)
            found[column][np.searchsorted(self._times, signal.timestamps)] = signal.samples
        return [found[column] for column, _ in columns]


@contextlib.contextmanager
def mdf_sheet(path: FilePath) -> Iterator[MdfSheet]:
    try:
        import asammdf
    except ImportError:
        raise ModelError("is an MDF log, which needs asammdf; install `shaftnet[mdf]`") from None
    try:
        log = asammdf.MDF(path)
    except Exception as error:  # a damaged file gives errors of any kind
        raise ModelError(f"cannot be read as MDF ({error}); export it again") from None
    with log:
        yield MdfSheet(log)
