"""Where `shaftnet simulate` sends a run's rows as it goes, and what it writes at the end."""

import contextlib
import sys
from collections.abc import Collection
from typing import TYPE_CHECKING, BinaryIO

from shaftnet.core import ModelError
from shaftnet.core._base.files import replacing, write_atomically
from shaftnet.core._timeseries.csv_files import CsvSink, events_csv
from shaftnet.core._timeseries.recorder import Sink
from shaftnet.core._timeseries.sinks import Kept, Selected

from .commands import Simulate
from .targets import check_table_name, check_unused, check_writable
from .terminal import check_picture_name

if TYPE_CHECKING:
    import xarray as xr

    from shaftnet.core._timeseries.netcdf_files import NetCdfSink

_CSV_SUFFIXES = (".csv", ".txt", "")
# Several for each pixel of a plot.
_MOST_ROWS_PLOTTED = 20_000


def writes_to_stdout(args: Simulate) -> bool:
    return str(args.output) == "-"


def check_targets(args: Simulate) -> None:
    taken = [args.model, args.input_table, args.measured, *(args.compared or ())]
    for path in args.files:
        check_writable(path, taken)
        taken.append(path)
    if args.output and not writes_to_stdout(args):
        check_table_name(args.output, _CSV_SUFFIXES)
    if args.events and args.events.suffix.lower() not in _CSV_SUFFIXES:
        raise ModelError(f"{args.events}: events are written as CSV; end the name in .csv")
    for path in filter(None, (args.plot, args.energy, args.waterfall)):
        check_picture_name(path)


class RunOutputs(contextlib.ExitStack):
    """Use it in a `with` block. An exception that leaves the block leaves an earlier file as it is.

    `drawn` names the outputs that an animation needs, and `hidden` those that go nowhere else.
    """

    def __init__(self, args: Simulate, drawn: Collection[str], hidden: Collection[str]) -> None:
        super().__init__()
        self._args = args
        self.plotted, self.animated = Kept(_MOST_ROWS_PLOTTED), Kept()
        self._netcdf: NetCdfSink | None = None
        shown: list[Sink] = [self.plotted] if args.plot else []
        if writes_to_stdout(args):
            shown.append(CsvSink(sys.stdout.buffer))
        elif args.output:
            file = self.enter_context(replacing(args.output))
            shown.append(self._open_netcdf(file) if self._is_netcdf else CsvSink(file))
        self.sinks: list[Sink] = [Selected(s, lambda v: v.name not in hidden) for s in shown]
        if args.animate:
            self.sinks.append(
                Selected(self.animated, lambda v: v.name in drawn or v.role != "output")
            )

    @property
    def _is_netcdf(self) -> bool:
        return str(self._args.output).lower().endswith(".nc")

    def _open_netcdf(self, file: BinaryIO) -> Sink:
        from shaftnet.core._timeseries.netcdf_files import NetCdfSink

        self._netcdf = self.enter_context(contextlib.closing(NetCdfSink(file)))
        return self._netcdf

    def finish(self, end: "xr.Dataset") -> None:
        """Puts the tables in place, given the run's result `end`."""
        args = self._args
        # A block may have opened a file only during the run.
        for path in args.files:
            check_unused(path)
        if self._netcdf:
            self._netcdf.finish(end)
        self.close()
        if args.events:
            write_atomically(args.events, events_csv(end))
