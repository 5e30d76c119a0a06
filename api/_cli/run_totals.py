"""What `shaftnet simulate` makes of a whole run: a vehicle's summary, and pictures of it all."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.variable import TRIP, Variable, decode_name, matching
from shaftnet.core._timeseries.recorder import Sink
from shaftnet.core._timeseries.sinks import Kept, Selected
from shaftnet.fmus import Scene

from .commands import Simulate
from .terminal import print_table, write_figure
from .variables import outputs_of

if TYPE_CHECKING:
    import xarray as xr


class _Ends:
    """Keeps a run's first and last rows."""

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        self._names = [variable.name for variable in variables]
        self.first: dict[str, float] = {}

    def add(self, times: Array, columns: Array) -> None:
        self.first = self.first or dict(zip(self._names, columns[:, 0].tolist(), strict=True))
        self.last = dict(zip(self._names, columns[:, -1].tolist(), strict=True))
        self.time = float(times[-1])


class RunTotals:
    """Give its `sinks` the run, with the outputs `beyond_record` among those recorded."""

    def __init__(self, args: Simulate, model: ShaftNetwork | Scene | Path) -> None:
        self._picture, self._ends, self._kept = args.energy, _Ends(), Kept()
        self.sinks: list[Sink] = []
        outputs = [decode_name(name) for name in outputs_of(model)]
        self.is_vehicle = sum((v.group, v.field) == (TRIP, "distance") for v in outputs) == 1
        needed: set[str] = set()
        if self.is_vehicle:
            from shaftnet.studies._vehicle_summary import is_summarised

            summarised = {v.name for v in outputs if is_summarised(v)}
            self.sinks.append(Selected(self._ends, lambda v: v.name in summarised))
            needed |= summarised
        if self._picture:
            from shaftnet.reports._plots.energy_flow import is_in_energy_flow

            flowing = {v.name for v in outputs if is_in_energy_flow(v)}
            self.sinks.append(Selected(self._kept, lambda v: v.name in flowing))
            needed |= flowing
        self._waterfall = None
        if args.waterfall:
            from .run_waterfall import RunWaterfall

            self._waterfall = RunWaterfall(args.waterfall, args, model, [v.name for v in outputs])
            self.sinks.append(self._waterfall.sink)
            needed |= self._waterfall.needs
        self.beyond_record: list[str] = []
        if args.record and needed:
            asked = matching(args.record, (v.name for v in outputs), "output")
            self.beyond_record = sorted(needed - asked)

    def print_summary(self, end: "xr.Dataset") -> None:
        from shaftnet.studies._vehicle_summary import UNITS, summary_between

        figures = summary_between(self._ends.first, self._ends.last)
        print(f"{end.attrs['name']} after {self._ends.time:g} s:")
        print_table(
            [(n.replace("_", " "), float(f"{v:.4g}"), UNITS[n]) for n, v in figures.items()]
        )

    def draw(self, end: "xr.Dataset") -> None:
        if self._waterfall:
            self._waterfall.draw(end)
        if self._picture:
            from shaftnet.reports import plot_energy

            try:
                write_figure(self._picture, plot_energy(self._kept.result(end)))
            except ValueError as error:
                raise ModelError(f"{self._picture}: {error}") from None
