"""Finds the signals worth drawing in a result, whichever of its variables it holds."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.variable import ENERGY, ENERGY_TERMS, Variable, decode_name

Mask = NDArray[np.bool_]

# The outputs of a whole network, whose names look like those of a component's outputs.
_NETWORK_OUTPUTS = ("settled", "overdamped", "eventCount", "eventTime")
# A body that goes less far than this, in m, has no path worth drawing.
_SHORTEST_PATH = 0.01

# A loss that grows by less than this share of the run's energies in a step is rounding.
_LOSS_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Signal:
    """One line of a plot."""

    label: str
    values: Array
    units: str
    variable: Variable

    @property
    def peak(self) -> float:
        """The largest finite magnitude."""
        return float(np.abs(self.values[np.isfinite(self.values)]).max(initial=0))

    @property
    def varies(self) -> bool:
        return bool((self.values != self.values[0]).any())


@dataclass(frozen=True, eq=False)
class Path:
    """A body's track over the ground, in m."""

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
                str(name),
                variable.values.astype(np.float64),
                variable.attrs.get("units") or "",
                decode_name(str(name)),
            )
            for name, variable in result.data_vars.items()
            if variable.dims == ("time",) and variable.dtype.kind in "biuf"
        }
        if not self.signals:
            raise ValueError("cannot plot a result with no numeric variables over `time`")

    def states(self, group: str, field: str) -> list[Signal]:
        """Every `[<network>.]<group>.<name>.<field>`, labelled `[<network>.]<name>`."""
        return [signal for signal in self.select(group, field) if len(signal.variable.owner) == 1]

    def select(self, group: str, field: str) -> list[Signal]:
        """As `states`, but also those of an element's ports or axes, labelled `<name>.<axis>`."""
        return [
            replace(signal, label=signal.variable.owner_name)
            for signal in self.signals.values()
            if (signal.variable.group, signal.variable.field) == (group, field)
        ]

    def ledger(self) -> list[Signal]:
        """Each term of the energy ledger, summed over the networks."""
        return [
            replace(shares[0], label=term, values=np.sum([s.values for s in shares], axis=0))
            for term in ENERGY_TERMS
            if (shares := self.select(ENERGY, term))
        ]

    def paths(self) -> list[Path]:
        """The tracks of the bodies that move."""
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
            for signal in self.signals.values()
            if signal.variable.owner
            and signal.variable.group in ("", "flanges")
            and signal.variable.field not in (*ENERGY_TERMS, *_NETWORK_OUTPUTS)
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
        for settled in self.select("", "settled"):
            steps |= settled.values[1:] == 0
        return steps

    def spans(self, steps: Mask) -> list[tuple[float, float]]:
        """The start and length in time of each unbroken run of marked steps."""
        edges = self.time[np.flatnonzero(np.diff(steps.astype(int), prepend=0, append=0))]
        return [(start, end - start) for start, end in edges.reshape(-1, 2)]


# A panel's title, its lines, and whether they hold at an instant or are means over a step.
Group = tuple[str, list[Signal], Literal["state", "torque"]]

# In m or rad. A joint that moves less is part of a structure.
_LEAST_MOTION = 1e-3
# Of a hinge that turns further, in rad, the speed says more than the angle.
_SPINNING = 4 * np.pi
_FEW_JOINTS = 4
# A force is steady if it varies by less than this share of its peak.
_STEADY = 0.1
# A mechanism's track is drawn if it spans this much in both x and y, in m.
_LEAST_SWEEP = 0.5


def is_mechanism(run: Run) -> bool:
    """Whether it has joints or winches, and no wheels. The bodies' speeds then say little, since
    their axes turn with them."""
    held = [*run.states("joints", "force"), *run.states("winches", "tension")]
    return bool(held) and not run.states("wheels", "force")


def _rows_intact(run: Run) -> int:
    """The number of rows before the first joint breaks."""
    flags = [flag.values > 0 for flag in run.states("joints", "broken")]
    return int(np.argmax(np.r_[np.any(flags, axis=0), True])) if flags else run.time.size


def paths_worth_drawing(run: Run) -> list[Path]:
    """The bodies' tracks; a mechanism's only if it ranges widely and no joint breaks."""
    if not is_mechanism(run):
        return run.paths()
    if _rows_intact(run) < run.time.size:
        return []
    return [path for path in run.paths() if min(np.ptp(path.x), np.ptp(path.y)) > _LEAST_SWEEP]


def _moving(run: Run, field: str) -> list[Signal]:
    """A field of the joints that move, blanked while they are not engaged. Where there are many
    joints, only motion before the first break counts."""
    engaged = {flag.label: flag.values > 0 for flag in run.states("joints", "engaged")}
    rows = _rows_intact(run) if len(engaged) > _FEW_JOINTS else run.time.size
    moving = []
    for signal in run.select("joints", field):
        held = engaged.get(signal.variable.owner[0], np.isfinite(signal.values))
        if (seen := signal.values[:rows][held[:rows]]).size and np.ptp(seen) > _LEAST_MOTION:
            moving.append(replace(signal, values=np.where(held, signal.values, np.nan)))
    return moving


def _truss_forces(run: Run) -> list[Signal]:
    """The axial forces, if there are many joints and most carry their force along a member."""
    rows = _rows_intact(run)
    totals = {force.label: force.values[:rows].sum() for force in _pin_forces(run)}
    axial = [
        signal
        for signal in run.states("joints", "axial")
        if np.abs(signal.values[:rows]).sum() > 0.9 * totals.get(signal.label, np.inf)
    ]
    return axial if len(axial) > max(_FEW_JOINTS, len(totals) / 2) else []


def _pin_forces(run: Run) -> list[Signal]:
    ropes = {signal.label for signal in run.states("joints", "tension")}
    return [signal for signal in run.states("joints", "force") if signal.label not in ropes]


def _span(signal: Signal) -> float:
    return float(np.nanmax(signal.values) - np.nanmin(signal.values))


def motion_groups(run: Run) -> list[Group]:
    """The panels for the motion of joints and winches."""
    rates = {signal.label: signal for signal in _moving(run, "velocity")}
    angles, travels = _moving(run, "angle"), _moving(run, "travel")
    if _truss_forces(run) and _rows_intact(run) < run.time.size:
        # Its pins turn idly, and then it falls.
        angles = []
    # A joint that is a port has a part, which shows its speed.
    driven = {signal.label for signal in run.states("shafts", "drift")}
    spinning = {s.label for s in angles if _span(s) > _SPINNING / (2 if s.label in driven else 1)}
    spins = [rate for name, rate in rates.items() if name in spinning - driven]
    slides = [rates[signal.label] for signal in travels if signal.label in rates]
    lengths = [*_moving(run, "length"), *run.states("winches", "length")]
    turns = [signal for signal in angles if signal.label not in spinning]
    return [
        ("joint angle", [*turns, *_moving(run, "swing")], "state"),
        ("joint speed", spins, "state"),
        ("joint travel", travels, "state"),
        ("joint speed", [*slides, *run.states("joints", "speed")], "state"),
        ("length", lengths, "state"),
    ]


def _joint_forces(run: Run) -> Group:
    if axial := _truss_forces(run):
        return "axial force", axial, "torque"
    forces = _pin_forces(run)
    # A moving machine's bearings may carry little but its weight.
    is_steady = not any(np.ptp(force.values) > _STEADY * force.peak for force in forces)
    moves = any(_moving(run, field) for field in ("angle", "travel"))
    return "joint force", [] if is_steady and moves else forces, "torque"


def load_groups(run: Run) -> list[Group]:
    """The panels for the loads in shafts, ropes, meshes and joints."""
    shares = [
        replace(signal, values=100 * signal.values, units="% of breaking")
        for signal in run.states("joints", "load")
        if signal.peak
    ]
    motors = [*run.select("joints", "motorForce"), *run.select("joints", "railMotorForce")]
    # A shaft has two ends, with opposite torques. That which takes in the work stands for it.
    giving = {work.label for work in run.states("shafts", "work") if work.values[-1] < 0}
    shafts = [signal for signal in run.states("shafts", "torque") if signal.label not in giving]
    return [
        ("shaft torque", shafts, "torque"),
        (
            "tension",
            [*run.states("joints", "tension"), *run.states("winches", "tension")],
            "torque",
        ),
        ("tooth force", run.states("meshes", "force"), "torque"),
        _joint_forces(run),
        ("joint load", shares, "torque"),
        ("joint motor", [s for s in motors if s.peak and s.units == "N.m"], "torque"),
        ("joint motor", [s for s in motors if s.peak and s.units == "N"], "torque"),
    ]
