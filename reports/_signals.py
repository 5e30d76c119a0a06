"""Finds what is worth drawing in a run, whichever of its variables it holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

_LEDGER = ("supplied", "kinetic", "elastic", "dissipated", "numerical")
_OF_THE_WHOLE = ("settled", "overdamped", "eventCount", "eventTime")
# The first word of a state variable, after any network's or component's name.
_GROUPS = (
    "parts",
    "links",
    "wheels",
    "bodies",
    "joints",
    "tyres",
    "ports",
    "actuators",
    "animate",
    "bindings",
    "winches",
    "meshes",
    "shafts",
    "events",
)
# A body that goes less far than this, in m, has no path worth drawing.
_SHORTEST_PATH = 0.01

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


@dataclass(frozen=True, eq=False)
class Path:
    label: str
    x: Array
    y: Array


class Run:
    """A result's variables, sorted by what they mean."""

    def __init__(self, result: xr.Dataset) -> None:
        if "time" not in result.coords or result["time"].ndim != 1 or not result["time"].size:
            raise ValueError("cannot plot a result with no rows along a `time` coordinate")
        result = result.drop_dims("event", errors="ignore")
        if others := [str(name) for name in result.dims if name != "time"]:
            is_plain = all(name.isidentifier() for name in others)
            pick = ", ".join(f"{n}=0" for n in others) if is_plain else dict.fromkeys(others, 0)
            raise ValueError(f"cannot plot several runs at once: pick one with result.isel({pick})")
        self.time: Array = np.asarray(result["time"].values, dtype=np.float64)
        self.signals = {
            str(name): Signal(
                str(name), variable.values.astype(np.float64), variable.attrs.get("units") or ""
            )
            for name, variable in result.data_vars.items()
            if variable.dims == ("time",) and variable.dtype.kind in "biuf"
        }
        if not self.signals:
            raise ValueError("cannot plot a result with no numeric variables over `time`")

    def states(self, group: str, field: str) -> list[Signal]:
        """Every `[<network>.]<group>.<name>.<field>`, labelled `[<network>.]<name>`."""
        return [
            replace(signal, label=".".join([*words[:-3], words[-2]]))
            for words, signal in self._split()
            if len(words) in (3, 4) and (words[-3], words[-1]) == (group, field)
        ]

    def ledger(self) -> list[Signal]:
        """Each term, summed over the networks."""
        return [
            replace(shares[0], label=term, values=np.sum([s.values for s in shares], axis=0))
            for term in _LEDGER
            if (shares := self._of_each_network("energy", term))
        ]

    def paths(self) -> list[Path]:
        ys = {signal.label: signal.values for signal in self.states("bodies", "y")}
        paths = []
        for signal in self.states("bodies", "x"):
            if signal.label in ys:
                points = np.array([signal.values, ys[signal.label]])
                x, y = points[:, np.isfinite(points).all(axis=0)]
                if x.size and max(np.ptp(x), np.ptp(y)) > _SHORTEST_PATH:
                    paths.append(Path(signal.label, x, y))
        return paths

    def varying_controls(self) -> list[Signal]:
        """Inputs, and components' outputs: all that has an owner and is no network's state."""
        return [
            signal
            for words, signal in self._split()
            if len(words) > 1
            and words[-1] not in (*_LEDGER, *_OF_THE_WHOLE)
            and not any(word in _GROUPS for word in words[:-2])
            and signal.varies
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
        # A shift can end within the step that it starts in, so a gearbox's heat marks it.
        for flag in self.states("links", "synchronising"):
            if flag.label in losses:
                phases[flag.label] = np.diff(losses[flag.label].values) > _LOSS_NOISE * largest
        hottest_first = sorted(phases, key=lambda name: -losses[name].peak)
        return {name: phases[name] for name in hottest_first if phases[name].any()}

    def unsettled_steps(self) -> Mask:
        steps = np.zeros(self.time.size - 1, dtype=np.bool_)
        for settled in self._of_each_network("settled"):
            steps |= settled.values[1:] == 0
        return steps

    def spans(self, steps: Mask) -> list[tuple[float, float]]:
        """The start and length in time of each unbroken run of marked steps."""
        edges = self.time[np.flatnonzero(np.diff(steps.astype(int), prepend=0, append=0))]
        return [(start, end - start) for start, end in edges.reshape(-1, 2)]

    def _of_each_network(self, *name: str) -> list[Signal]:
        return [s for words, s in self._split() if name in (tuple(words), tuple(words[1:]))]

    def _split(self) -> Iterator[tuple[list[str], Signal]]:
        return ((name.split("."), signal) for name, signal in self.signals.items())
