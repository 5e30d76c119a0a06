"""Looks up a result's time series by what they mean, whichever variables it holds."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array, Mask
from shaftnet.core._base.gc import without_collection
from shaftnet.core._base.variable import (
    ENERGY,
    ENERGY_TERMS,
    OF_BODIES,
    OF_SCENE,
    SCENE_ENERGY_TERMS,
    Variable,
    decode_name,
)
from shaftnet.fmus import Event

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")

# The unit of a signal from a file that states none.
UNKNOWN_UNIT = "unit unknown"
CSV_HAS_NO_UNITS = "a CSV result holds no units, so give its model with --model, or use NetCDF"
# The outputs of a whole network, whose names look like those of a component's outputs.
_NETWORK_OUTPUTS = ("settled", "overdamped", "eventCount", "eventTime")
# A body that goes less far than this, in m, has no path worth drawing.
_SHORTEST_PATH = 0.01

# A loss that grows by less than this share of the run's energies in a step is rounding.
_LOSS_NOISE = 1e-12

# Each of these is logged twice: as it begins, and with the value 0 as it ends.
LASTING_EVENTS = ("stall", "overload")


def group_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """The groups are in the order of their first items."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def events_of(result: xr.Dataset) -> list[Event]:
    names = [f"events.{field}" for field in Event._fields]
    if not all(name in result for name in names):
        return []
    return list(map(Event, *(result[name].values.tolist() for name in names)))


def event_title(event: Event) -> str:
    """Such as "belt: stall", or "belt: stall ends"."""
    ends = " ends" if event.kind in LASTING_EVENTS and not event.value else ""
    return f"{event.source}: {event.kind}{ends}"


def lasting_peak(sizes: Array) -> float:
    """The largest size that any row of `sizes` keeps for two steps, which leaves out impacts."""
    return float(np.minimum(sizes[:, 1:], sizes[:, :-1]).max(initial=0))


def rows_before_break(broken: Sequence[Mask], rows: int) -> int:
    """How many of `rows` come before the first in which any joint's flag is set."""
    return int(np.argmax(np.r_[np.any(broken, axis=0), True])) if broken else rows


def _states_in(description: str) -> tuple[str, ...]:
    """From a chart's `Its state: 0 off, 1 on`."""
    first, *states = re.split(r"[:,] \d+ ", description)
    return tuple(states) if first == "Its state" else ()


def is_of_expression(variable: Variable) -> bool:
    """Whether it is a signal, or a chart's state or time."""
    return not variable.group and (
        variable.owner[-1:] == ("signals",) or variable.owner[-2:-1] == ("charts",)
    )


@dataclass(frozen=True, eq=False)
class Series:
    """One line of a plot."""

    label: str
    values: Array
    units: str
    variable: Variable
    # A chart's states, by their index, where the result names them.
    states: tuple[str, ...] = ()

    @cached_property
    def peak(self) -> float:
        """The largest finite magnitude."""
        return float(np.abs(self.values[np.isfinite(self.values)]).max(initial=0))


@dataclass(frozen=True, eq=False)
class GroundPath:
    """A body's track over the ground, in m."""

    label: str
    x: Array
    y: Array


class Run:
    """A result's variables, sorted by what they mean."""

    @without_collection()
    def __init__(self, result: xr.Dataset) -> None:
        if "time" not in result.coords or result["time"].ndim != 1 or not result["time"].size:
            hint = "; `write_vibration_report` draws a forced response" * ("order" in result.dims)
            raise ValueError(f"cannot plot a result with no rows along a `time` coordinate{hint}")
        if others := [str(name) for name in result.dims if name not in ("time", "event")]:
            is_plain = all(name.isidentifier() for name in others)
            pick = ", ".join(f"{n}=0" for n in others) if is_plain else dict.fromkeys(others, 0)
            raise ValueError(f"cannot plot several runs at once: pick one with result.isel({pick})")
        self.time: Array = np.asarray(result["time"].values, dtype=np.float64)
        coords = set(result.coords)
        # `result[name]` would take time in the number of variables.
        self.signals = {
            str(name): Series(
                str(name),
                np.asarray(variable.values, np.float64),
                variable.attrs.get("units") or "",
                decode_name(str(name)),
                _states_in(str(variable.attrs.get("description"))),
            )
            for name, variable in result.variables.items()
            if name not in coords
            if variable.dims == ("time",) and variable.dtype.kind in "biuf"
        }
        if not self.signals:
            raise ValueError("cannot plot a result with no numeric variables over `time`")
        self._by_field = group_by(
            self.signals.values(), lambda signal: (signal.variable.group, signal.variable.field)
        )

    def states(self, group: str, field: str) -> list[Series]:
        """Every `[<network>.]<group>.<name>.<field>`, labelled `[<network>.]<name>`."""
        return [signal for signal in self.select(group, field) if len(signal.variable.owner) == 1]

    def select(self, group: str, field: str) -> list[Series]:
        """As `states`, but also those of an element's ports or axes, labelled `<name>.<axis>`."""
        return [
            replace(signal, label=signal.variable.owner_name)
            for signal in self._by_field.get((group, field), ())
        ]

    def ledger(self) -> list[Series]:
        """Each term of the widest ledger that it holds: a scene's, or else its members' sum."""
        ledgers = {term: self.select(ENERGY, term) for term in SCENE_ENERGY_TERMS}
        owners = {share.variable.owner for shares in ledgers.values() for share in shares}
        # Without the scene's, the bodies' cannot be added to the networks', which trade with them.
        widest = next((each for each in ((OF_SCENE,), (), (OF_BODIES,)) if each in owners), None)
        return [
            replace(shares[0], label=term, values=np.sum([s.values for s in shares], axis=0))
            for term, every in ledgers.items()
            if (shares := [share for share in every if share.variable.owner == widest])
        ]

    def paths(self) -> list[GroundPath]:
        """The tracks of the bodies that move."""
        ys = {signal.label: signal.values for signal in self.states("bodies", "y")}
        paths = []
        for signal in self.states("bodies", "x"):
            if signal.label in ys:
                points = np.array([signal.values, ys[signal.label]])
                x, y = points[:, np.isfinite(points).all(axis=0)]
                if x.size and max(np.ptp(x), np.ptp(y)) > _SHORTEST_PATH:
                    paths.append(GroundPath(signal.label, x, y))
        return paths

    def varying_controls(self) -> list[Series]:
        """Inputs, and components' outputs: what has an owner and is not a network's state."""
        return [
            signal
            for signal in self.signals.values()
            if signal.variable.owner
            and signal.variable.group in ("", "flanges")
            and signal.variable.field not in (*ENERGY_TERMS, *_NETWORK_OUTPUTS)
            and not is_of_expression(signal.variable)
            and (signal.values != signal.values[0]).any()
        ]

    def varying_signals(self) -> list[Series]:
        """The model's named expressions, labelled `[<network>.]<name>`."""
        return [
            replace(signal, label=".".join((*variable.owner[:-1], variable.field)))
            for signal in self.signals.values()
            if is_of_expression(variable := signal.variable) and variable.owner[-1] == "signals"
            if (signal.values != signal.values[0]).any()
        ]

    def charts(self) -> list[Series]:
        """Each chart's state, labelled `[<network>.]<name>`."""
        return [
            replace(signal, label=".".join((*owner[:-2], owner[-1])))
            for signal in self._by_field.get(("", "state"), ())
            if (owner := signal.variable.owner)[-2:-1] == ("charts",)
        ]

    def slip_phases(self) -> dict[str, Mask]:
        """For each link that ever slips under load, the steps in which it does; hottest first.

        An open clutch or differential is `slipping` too, but makes no heat.
        """
        losses = {loss.label: loss for loss in self.states("links", "loss")}
        largest = max([1.0, *(energy.peak for energy in [*losses.values(), *self.ledger()])])
        heating = {n: np.diff(loss.values) > _LOSS_NOISE * largest for n, loss in losses.items()}
        slipping = {flag.label: flag.values[1:] > 0 for flag in self.states("links", "slipping")}
        phases = {name: steps & heating[name] for name, steps in slipping.items() if name in losses}
        # An open clutch that drags makes heat all the time.
        for engage in self.states("links", "engage"):
            if engage.label in phases:
                closed = engage.values > 0
                phases[engage.label] &= closed[1:] | closed[:-1]
        # A shift can end within the step that it starts in, so a gearbox's heat marks it.
        gearboxes = [flag.label for flag in self.states("links", "synchronising")]
        phases |= {name: heating[name] for name in gearboxes if name in losses}
        hottest_first = sorted(phases, key=lambda name: -losses[name].peak)
        return {name: phases[name] for name in hottest_first if phases[name].any()}

    def unsettled_steps(self) -> Mask:
        """The steps in which any network's solver did not settle."""
        steps = np.zeros(self.time.size - 1, dtype=np.bool_)
        for settled in self.select("", "settled"):
            steps |= settled.values[1:] == 0
        return steps
