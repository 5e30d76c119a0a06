"""What a plot is drawn from: runs, their files, and a measurement."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from shaftnet.core import ModelError
from shaftnet.core._base import doubts
from shaftnet.core._base.optional import require_reader_of
from shaftnet.core._base.variable import Variable, decode_name
from shaftnet.core._tables.columns import Columns, header_test
from shaftnet.core._tables.logs import Log, read_log
from shaftnet.core._tables.sources import is_source, open_sheet

from ..._common.signals import CSV_HAS_NO_UNITS, UNKNOWN_UNIT, Run
from .known_units import units_by_name

Result = xr.Dataset | str | os.PathLike[str]


def labelled_results(
    given: Result | Iterable[Result] | Mapping[Any, Result], units: Mapping[str, str] | None = None
) -> dict[str, xr.Dataset]:
    """Each run by its label. A CSV file's signals take `units`, or those of the other runs."""
    is_one = is_source(given) or not isinstance(given, Iterable)
    many: Any = [given] if is_one else given
    items = list(many.values() if isinstance(many, Mapping) else many)
    if not items:
        raise ModelError("result: holds no run; give what `simulate` returns")
    for item in items:
        if not isinstance(item, xr.Dataset | str | os.PathLike):
            raise ModelError(
                f"result: is a {type(item).__name__}; give what `simulate` returns, or its file. "
                "A log goes in `measured`"
            )
    labels = _distinct(list(map(str, many)) if isinstance(many, Mapping) else _labels(items))
    loaded = [_read_netcdf(Path(item)) if _is_netcdf(item) else item for item in items]
    known = dict(units or {})
    if not all(isinstance(item, xr.Dataset) for item in loaded):
        for result in (item for item in loaded if isinstance(item, xr.Dataset)):
            known |= {str(n): v.attrs.get("units", "") for n, v in result.variables.items()}
    results = [item if isinstance(item, xr.Dataset) else _read_csv(item, known) for item in loaded]
    return dict(zip(labels, results, strict=True))


def _labels(items: Sequence[Result]) -> list[str]:
    """A file's name, or its path if another has that name; or the model's name."""
    files = Counter(Path(item).name for item in items if not isinstance(item, xr.Dataset))
    return [
        str(item.attrs.get("name") or "run")
        if isinstance(item, xr.Dataset)
        else (Path(item).name if files[Path(item).name] == 1 else str(item))
        for item in items
    ]


def _distinct(labels: Sequence[str]) -> list[str]:
    counts = Counter(labels)
    return [f"{label} ({n})" if counts[label] > 1 else label for n, label in enumerate(labels, 1)]


def _is_netcdf(item: Result) -> bool:
    return not isinstance(item, xr.Dataset) and Path(item).suffix.lower() == ".nc"


def _read_netcdf(path: Path) -> xr.Dataset:
    if not path.is_file():
        raise ModelError(f"{path}: no such file; check the path")
    require_reader_of(path)
    try:
        return xr.load_dataset(path, decode_times=False, decode_timedelta=False)
    except (ValueError, OSError):
        raise ModelError(f"{path}: is no NetCDF file; give one that `simulate -o` wrote") from None


def _read_csv(path: Result, units: Mapping[str, str]) -> xr.Dataset:
    with open_sheet(path, header_test(["time"]), "time,parts.engine.speed") as sheet:
        # An apostrophe keeps a spreadsheet from running a name as a formula.
        names = [head.text.removeprefix("'") for head in sheet.headings if head.text != "time"]
    known = units_by_name(names) | dict(units)
    variables = _variables({name: known.get(name, UNKNOWN_UNIT) for name in names if name})
    return _dataset(read_log(path, variables, what="signal"), variables)


def read_measurement(source: object, columns: Columns, runs: Sequence[Run]) -> xr.Dataset:
    """Its signals, in the units that the runs have for them."""
    units = {name: signal.units for run in runs[::-1] for name, signal in run.signals.items()}
    variables = _variables(units)
    try:
        return _dataset(read_log(source, variables, columns, "signal"), variables)
    except ModelError as error:
        if UNKNOWN_UNIT in str(error):
            raise ModelError(f"measured: cannot be converted; {CSV_HAS_NO_UNITS}") from None
        raise


def warn_if_apart(log: Run, runs: Sequence[Run]) -> None:
    start, end = min(run.time[0] for run in runs), max(run.time[-1] for run in runs)
    if log.time[0] > end or log.time[-1] < start:
        doubts.warn(
            f"measured: its times, {log.time[0]:g} to {log.time[-1]:g} s, miss the run's, "
            f"{start:g} to {end:g} s; to count from its first row, give from_first_row=True, or "
            "--from-first-row"
        )


def _variables(units: Mapping[str, str]) -> dict[str, Variable]:
    return {name: replace(decode_name(name), unit=unit or None) for name, unit in units.items()}


def _dataset(log: Log, variables: Mapping[str, Variable]) -> xr.Dataset:
    signals = {
        name: xr.Variable("time", values, {"units": variables[name].unit or ""})
        for name, values in log.values.items()
    }
    return xr.Dataset(signals, {"time": ("time", log.times, {"units": "s"})})
