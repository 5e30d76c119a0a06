"""Finds what is worth drawing in a run, whichever of its variables it holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

_LEDGER = ("supplied", "kinetic", "elastic", "dissipated", "numerical")

# A loss that grows by less than this share of the run's energies in a step is rounding.
_LOSS_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Signal:
    label: str
    values: Array
    units: str

    @property
    def peak(self) -> float:
        return float(np.abs(self.values[np.isfinite(self.values)]).max(initial=0))

    @property
    def varies(self) -> bool:
        return bool((self.values != self.values[0]).any())


class Run:
    """A result's variables, sorted by what they mean."""

    def __init__(self, result: xr.Dataset) -> None:
        if "time" not in result.coords or result["time"].ndim != 1 or not result["time"].size:
            raise ValueError("cannot plot a result with no rows along a `time` coordinate")
        if others := [str(name) for name in result.dims if name != "time"]:
            raise ValueError(
                f"cannot plot several runs at once: pick one with result.isel({others[0]}=0)"
            )
        self.time: Array = np.asarray(result["time"].values, dtype=np.float64)
        self.signals = {
            str(name): Signal(
                str(name), variable.values.astype(np.float64), variable.attrs.get("units", "")
            )
            for name, variable in result.data_vars.items()
            if variable.dims == ("time",) and variable.dtype.kind in "biuf"
        }
        if not self.signals:
            raise ValueError("cannot plot a result with no numeric variables over `time`")

    def states(self, group: str, field: str) -> list[Signal]:
        """Every `<group>.<name>.<field>`, labelled with its name."""
        return [
            replace(signal, label=words[1])
            for words, signal in self._split()
            if len(words) == 3 and (words[0], words[2]) == (group, field)
        ]

    def ledger(self) -> list[Signal]:
        names = {term: f"energy.{term}" for term in _LEDGER}
        return [
            replace(self.signals[name], label=term)
            for term, name in names.items()
            if name in self.signals
        ]

    def varying_inputs(self) -> list[Signal]:
        # Names hold no dots, so only an input and a ledger term have two words.
        return [
            signal
            for words, signal in self._split()
            if len(words) == 2 and words[1] not in _LEDGER and signal.varies
        ]

    def slip_phases(self) -> dict[str, Mask]:
        """For each link that ever slips under load, the steps in which it does; hottest first.

        An open clutch or differential is `slipping` too, but makes no heat.
        """
        losses = {loss.label: loss for loss in self.states("links", "loss")}
        largest = max([1.0, *(energy.peak for energy in [*losses.values(), *self.ledger()])])
        phases = {
            flag.label: (flag.values[1:] > 0)
            & (np.diff(losses[flag.label].values) > _LOSS_NOISE * largest)
            for flag in self.states("links", "slipping")
            if flag.label in losses
        }
        hottest_first = sorted(phases, key=lambda name: -losses[name].peak)
        return {name: phases[name] for name in hottest_first if phases[name].any()}

    def unsettled_steps(self) -> Mask:
        if "settled" not in self.signals:
            return np.zeros(self.time.size - 1, dtype=np.bool_)
        return np.asarray(self.signals["settled"].values[1:] == 0)

    def spans(self, steps: Mask) -> list[tuple[float, float]]:
        """The start and length in time of each unbroken run of marked steps."""
        edges = self.time[np.flatnonzero(np.diff(steps.astype(int), prepend=0, append=0))]
        return [(start, end - start) for start, end in edges.reshape(-1, 2)]

    def _split(self) -> Iterator[tuple[list[str], Signal]]:
        return ((name.split("."), signal) for name, signal in self.signals.items())
