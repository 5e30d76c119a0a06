"""`shaftnet plot`, and the plot that `shaftnet simulate` draws."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries.results import make_dataset
from shaftnet.reports import plot
from shaftnet.reports._common.signals import Run
from shaftnet.reports._plots.time_series.figure import overlays_for
from shaftnet.reports._plots.time_series.sources import labelled_results, read_measurement

from .commands import Plot, Simulate
from .tables import picked_columns
from .targets import check_writable
from .terminal import check_picture_name, write_figure
from .variables import units_of

if TYPE_CHECKING:
    import xarray as xr

_THIS_RUN = "this run"


def run(args: Plot) -> None:
    units = units_of(args.model) if args.model else {}
    check_writable(args.output, [*args.results, args.measured, args.model])
    check_picture_name(args.output)
    columns = picked_columns(args.measured_columns)
    _write(args.output, labelled_results(args.results, units), args, args.measured, columns)


def _choices(args: Plot | Simulate) -> dict[str, Any]:
    """`signals` and `units`, as `plot` takes them."""
    panels = [[name.strip() for name in panel.split(",")] for panel in args.panels or []]
    signals = [args.signals, *panels] if args.signals and panels else args.signals or panels or None
    pairs = [[piece.strip() for piece in unit.rpartition("=")] for unit in args.units or []]
    return {"signals": signals, "units": [{name: u} if name else u for name, _, u in pairs]}


def _write(
    path: Path, results: dict[str, "xr.Dataset"], args: Plot | Simulate, measured: Any, columns: Any
) -> None:
    options: dict[str, Any] = {**_choices(args), "from_first_row": args.from_first_row}
    try:
        figure = plot(results, measured=measured, columns=columns, **options)
    except ValueError as error:
        raise ModelError(*getattr(error, "problems", [f"{path}: {error}"])) from None
    write_figure(path, figure)


class RunPlot:
    """A sink that keeps no rows. It reads what is overlaid, and refuses a slip before the run."""

    def __init__(self, args: Simulate, path: Path) -> None:
        self._args, self._path = args, path
        self._others: dict[str, xr.Dataset] = {}
        self._measured: xr.Dataset | None = None

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        args, zero = self._args, np.zeros(1)
        if not any((args.signals, args.panels, args.units, args.compared, args.measured)):
            return
        if args.compared:
            units = {variable.name: variable.unit or "" for variable in variables}
            self._others = labelled_results(args.compared, units)
        blank = make_dataset("", zero, ((variable, zero) for variable in variables))
        try:
            runs = [Run(result) for result in (blank, *self._others.values())]
        except ValueError as error:
            raise ModelError(f"{self._path}: {error}") from None
        if args.measured:
            try:
                columns = picked_columns(args.measured_columns)
                self._measured = read_measurement(args.measured, columns, runs)
            except ModelError as error:
                # Here --column is the input table's.
                hints = (text.replace("--column", "--measured-column") for text in error.problems)
                raise ModelError(*hints) from None
        logs = [] if self._measured is None else [Run(self._measured)]
        choices = _choices(args)
        # The default panels depend on the run, so their units are tried against every signal.
        overlays_for(runs, logs, choices["signals"] or (None if logs else "*"), choices["units"])

    def add(self, times: object, columns: object) -> None:
        pass

    def write(self, result: "xr.Dataset") -> None:
        _write(self._path, {_THIS_RUN: result} | self._others, self._args, self._measured, None)
