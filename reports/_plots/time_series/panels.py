"""Chooses the panels of a run's default plot, and the lines in each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from shaftnet.core._base.variable import TRIP

from ..._common.signals import GroundPath, Run, Series, group_by, rows_before_break

# In m or rad. A joint that moves less is part of a structure.
_LEAST_MOTION = 1e-3
# In rad. For a hinge that turns further, the speed is drawn instead of the angle.
_SPINNING = 4 * np.pi
_FEW_JOINTS = 4
# A force is steady if it varies by less than this share of its peak.
_STEADY = 0.1
# A mechanism's track is drawn if it spans this much in both x and y, in m.
_LEAST_SWEEP = 0.5
# A signal this many times smaller than another would look flat beside it.
_MOST_SIZE_RATIO = 20
# The name and unit of the speed that a driver aims for.
_TARGET = ("target", "m/s")
# The names and units of what tells how a driver steers.
_STEERING = (("steer", "rad"), ("miss", "m"))
# In rad/s. A vehicle that yaws more slowly drives straight.
_LEAST_YAW_RATE = 0.02

# A state is a value at an instant; a torque or force is of the step that ended in its row, and an
# input is held over the step that starts there.
Kind = Literal["state", "torque", "input"]


@dataclass(frozen=True)
class Panel:
    quantity: str
    signals: Sequence[Series]
    # Without one, each signal has its own.
    kind: Kind | None = "state"
    # Whether the phases in which a link slips are shaded.
    shaded: bool = False
    # Whether it shows only whole numbers.
    whole: bool = False


def choose_panels(run: Run) -> list[Panel]:
    """From top to bottom. If no variable is recognised, all are shown, grouped by unit."""
    speeds = run.states("parts", "speed") or run.states("parts", "rpm")
    bodies = [] if _is_mechanism(run) else run.states("bodies", "speed")
    controls = run.varying_controls()
    # No step ends in the first row, so it holds no command.
    commands = [s for s in run.states("actuators", "command") if np.diff(s.values[1:]).any()]
    # Inputs that are speeds, such as a driver's target, share the vehicle speed's panel.
    road_speeds = [signal for signal in controls if bodies and signal.units == "m/s"]
    controls = [signal for signal in controls if signal not in road_speeds]
    if gears := [*run.states("links", "engagedGear"), *run.states("transmissions", "gear")]:
        controls = [signal for signal in controls if signal.variable.field != "gear"]
    forces = run.states("wheels", "force")
    temperatures = [*run.states("parts", "temperature"), *run.states("links", "temperature")]
    signals = run.varying_signals()
    torques, ledger = run.states("links", "torque"), run.ledger()
    leaves_bodies_out = run.states("bodies", "y") and not any(t.variable.owner for t in ledger)
    cornering = _cornering_panels(run)
    # A vehicle's assemblies have dozens of signals and parts, which would bury its own story.
    if has_driver := run.select(TRIP, "distance"):
        targets = [s for s in signals if (s.variable.field, s.units) == _TARGET]
        on_road = [speed for speed in speeds if speed.units == "m/s"]
        speeds = [*on_road, *targets, *_outermost([s for s in speeds if s not in on_road])]
        torques = _outermost(torques)
    if has_driver or cornering:
        signals = [
            s
            for s in signals
            if s.label == s.variable.field or (s.variable.field, s.units) in _STEERING
        ]
    powers = [*run.states("engines", "power"), *run.states("motors", "power")]
    panels = [
        Panel("vehicle speed" if forces else "body speed", [*bodies, *road_speeds]),
        Panel("tyre slip", run.states("wheels", "slipSpeed")),
        Panel("tyre force", forces, "torque"),
        *cornering,
        *(Panel("speed", group, shaded=True) for group in _by_units(speeds)),
        Panel("position", run.states("parts", "position")),
        *_motion_panels(run),
        *_torque_panels(run, torques),
        Panel("excitation", run.states("excitations", "torque"), "torque"),
        *_load_panels(run),
        Panel("rope tension", run.states("links", "tension"), "torque"),
        Panel("temperature", temperatures),
        Panel("gear", gears, "input", whole=True),
        Panel("power", [*powers, *run.states("batteries", "power")], "torque"),
        Panel("fuel flow", run.states("engines", "fuelRate"), "torque"),
        Panel("charge", run.states("batteries", "charge")),
        Panel("actuator force", run.states("actuators", "force"), "torque"),
        Panel("actuator torque", run.states("actuators", "torque"), "torque"),
        Panel("command", commands, "torque"),
        *(Panel("signal", group, "torque") for group in _by_size(signals)),
        *(Panel(chart.label, [chart], "torque", whole=True) for chart in run.charts()),
        *(Panel("input", group, "input") for group in _by_units(controls)),
        Panel("network energy" if leaves_bodies_out else "energy", ledger),
    ]
    return [panel for panel in panels if panel.signals] or [
        Panel("value", group, shaded=True) for group in _by_units(list(run.signals.values()))
    ]


def _cornering_panels(run: Run) -> list[Panel]:
    """The panels for a vehicle on tyres, if it turns."""
    yaw_rates = run.states("bodies", "yawRate")
    forces = run.states("tyres", "sideForce") or run.states("wheels", "sideForce")
    if not forces or not any(rate.peak > _LEAST_YAW_RATE for rate in yaw_rates):
        return []
    return [
        Panel("side force", forces, "torque"),
        Panel("yaw rate", yaw_rates),
        Panel("roll", run.states("bodies", "roll")),
    ]


def _outermost(signals: list[Series]) -> list[Series]:
    """Those that lie in the fewest assemblies."""
    by_depth = group_by(signals, lambda signal: signal.label.count("."))
    return by_depth[min(by_depth)] if signals else []


def _torque_panels(run: Run, of_links: list[Series]) -> list[Panel]:
    source, signals = "link", of_links
    if not signals:
        source, signals = "applied", [*run.states("parts", "torque"), *run.states("parts", "force")]
    return [
        Panel(f"{source} {'force' if group[0].units == 'N' else 'torque'}", group, "torque", True)
        for group in _by_units(signals)
    ]


def _by_units(signals: Sequence[Series]) -> list[list[Series]]:
    return list(group_by(signals, lambda signal: signal.units).values())


def _by_size(signals: Sequence[Series]) -> list[list[Series]]:
    """By unit and, since a signal need state none, those without one by their size."""
    sizes, largest = {}, np.inf
    for signal in sorted((s for s in signals if not s.units), key=lambda s: -s.peak):
        sizes[signal] = largest = (
            largest if signal.peak * _MOST_SIZE_RATIO > largest else signal.peak
        )
    return list(group_by(signals, lambda signal: signal.units or sizes[signal]).values())


def _is_mechanism(run: Run) -> bool:
    """Whether it has joints or winches, and no wheels. The bodies' speeds then say little, since
    their axes turn with them."""
    held = [*run.states("joints", "force"), *run.states("winches", "tension")]
    return bool(held) and not run.states("wheels", "force")


def _rows_intact(run: Run) -> int:
    """The number of rows before the first joint breaks."""
    flags = [flag.values > 0 for flag in run.states("joints", "broken")]
    return rows_before_break(flags, run.time.size)


def paths_worth_drawing(run: Run) -> list[GroundPath]:
    """The bodies' tracks; a mechanism's only if it ranges widely and no joint breaks."""
    if not _is_mechanism(run):
        return run.paths()
    if _rows_intact(run) < run.time.size:
        return []
    return [path for path in run.paths() if min(np.ptp(path.x), np.ptp(path.y)) > _LEAST_SWEEP]


def _moving(run: Run, field: str) -> list[Series]:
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


def _truss_forces(run: Run) -> list[Series]:
    """The axial forces, if there are many joints and most carry their force along a member."""
    rows = _rows_intact(run)
    totals = {force.label: force.values[:rows].sum() for force in _reaction_forces(run)}
    axial = [
        signal
        for signal in run.states("joints", "axial")
        if np.abs(signal.values[:rows]).sum() > 0.9 * totals.get(signal.label, np.inf)
    ]
    return axial if len(axial) > max(_FEW_JOINTS, len(totals) / 2) else []


def _reaction_forces(run: Run) -> list[Series]:
    ropes = {signal.label for signal in run.states("joints", "tension")}
    return [signal for signal in run.states("joints", "force") if signal.label not in ropes]


def _span(signal: Series) -> float:
    return float(np.nanmax(signal.values) - np.nanmin(signal.values))


def _motion_panels(run: Run) -> list[Panel]:
    """The panels for the motion of joints and winches."""
    rates = {signal.label: signal for signal in _moving(run, "velocity")}
    angles, travels = _moving(run, "angle"), _moving(run, "travel")
    if _truss_forces(run) and _rows_intact(run) < run.time.size:
        # The angles of a collapsing truss's pins say nothing useful.
        angles = []
    # A joint that a network drives has a part there, whose speed is drawn already.
    driven = {signal.label for signal in run.states("shafts", "drift")}
    spinning = {s.label for s in angles if _span(s) > _SPINNING / (2 if s.label in driven else 1)}
    spins = [rate for name, rate in rates.items() if name in spinning and name not in driven]
    slides = [rates[signal.label] for signal in travels if signal.label in rates]
    lengths = [*_moving(run, "length"), *run.states("winches", "length")]
    turns = [signal for signal in angles if signal.label not in spinning]
    return [
        Panel("joint angle", [*turns, *_moving(run, "swing")]),
        Panel("joint speed", spins),
        Panel("joint travel", travels),
        Panel("joint speed", [*slides, *run.states("joints", "speed")]),
        Panel("length", lengths),
    ]


def _joint_forces(run: Run) -> Panel:
    if axial := _truss_forces(run):
        return Panel("axial force", axial, "torque")
    forces = _reaction_forces(run)
    # Steady forces in a moving machine are only its weight, and are left out.
    is_steady = not any(np.ptp(force.values) > _STEADY * force.peak for force in forces)
    moves = any(_moving(run, field) for field in ("angle", "travel"))
    return Panel("joint force", [] if is_steady and moves else forces, "torque")


def _load_panels(run: Run) -> list[Panel]:
    """The panels for the loads in shafts, ropes, meshes and joints."""
    shares = [
        replace(signal, values=100 * signal.values, units="% of breaking")
        for signal in run.states("joints", "load")
        if signal.peak
    ]
    motors = [*run.select("joints", "motorForce"), *run.select("joints", "railMotorForce")]
    tensions = [*run.states("joints", "tension"), *run.states("winches", "tension")]
    # A shaft's two ends have opposite torques. Only the end that receives work is drawn.
    giving = {work.label for work in run.states("shafts", "work") if work.values[-1] < 0}
    shafts = [signal for signal in run.states("shafts", "torque") if signal.label not in giving]
    return [
        Panel("shaft torque", shafts, "torque"),
        Panel("tension", tensions, "torque"),
        Panel("tooth force", run.states("meshes", "force"), "torque"),
        _joint_forces(run),
        Panel("joint load", shares, "torque"),
        Panel("joint motor", [s for s in motors if s.peak and s.units == "N.m"], "torque"),
        Panel("joint motor", [s for s in motors if s.peak and s.units == "N"], "torque"),
    ]
