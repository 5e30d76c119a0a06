"""The waterfall that `shaftnet simulate` draws."""

from pathlib import Path
from typing import TYPE_CHECKING

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.errors import suggest
from shaftnet.core._base.variable import matching
from shaftnet.core._network import model_of
from shaftnet.core._timeseries.sinks import Kept, Selected
from shaftnet.reports import plot_waterfall
from shaftnet.reports._vibration.shafts import limits_by_link, output_of
from shaftnet.studies._signals import turning_names

from .commands import Simulate
from .terminal import write_figure

if TYPE_CHECKING:
    import xarray as xr


def _usual_signal(network: ShaftNetwork) -> str | None:
    """The load of the first link with a limit, or else of the first that twists."""
    links = {link.name: link for link in network.links}
    limited = limits_by_link(links, model_of(network).vibration.get("limits", {}))
    chosen = [link for name, link in links.items() if name in limited]
    chosen += (link for link in network.links if link.kind in ("spring", "bar"))
    return output_of(chosen[0]) if chosen else None


class RunWaterfall:
    """Give its `sink` the run, with the outputs that it `needs` among those recorded."""

    def __init__(self, path: Path, args: Simulate, model: object, outputs: list[str]) -> None:
        reference, signal = args.reference, args.waterfall_signal
        if isinstance(model, ShaftNetwork):
            reference = reference or model_of(model).vibration.get("reference")
            signal = signal or _usual_signal(model)
        if not reference:
            raise ModelError("--waterfall needs --reference PART, or a [vibration] table with one")
        if not signal:
            raise ModelError("--waterfall needs --waterfall-signal NAME; add it")
        if len(found := matching([signal], outputs, "output")) > 1:
            raise ModelError(f"--waterfall-signal {signal}: matches {len(found)} outputs; name one")
        names = turning_names(reference)
        if not (turning := [name for name in names if name in outputs]):
            raise ModelError(f"--reference {reference}: no such part; {suggest(names[0], outputs)}")
        self._path, self._reference, self._signal = path, reference, found.pop()
        self.needs, self._kept = {self._signal, turning[0]}, Kept()
        self.sink = Selected(self._kept, lambda variable: variable.name in self.needs)

    def draw(self, end: "xr.Dataset") -> None:
        figure = plot_waterfall(self._kept.result(end), self._signal, self._reference)
        write_figure(self._path, figure)
