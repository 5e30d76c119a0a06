"""Finds what is worth drawing of a run's joints, ropes, meshes and shafts."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ._signals import Path, Run, Signal

Group = tuple[str, list[Signal], Literal["state", "torque"]]

# In m or rad. A joint that moves less is part of a structure.
_LEAST_MOTION = 1e-3
# Of a hinge that turns further, in rad, the speed says more than the angle.
_SPINNING = 4 * np.pi
_FEW_JOINTS = 4
# As a share of its peak.
_STEADY = 0.1
# In m, both ways.
_LEAST_SWEEP = 0.5


def is_mechanism(run: Run) -> bool:
    """Its bodies' own speeds say little, since their axes turn with them."""
    held = [*run.states("joints", "force"), *run.states("winches", "tension")]
    return bool(held) and not run.states("wheels", "force")


def _rows_intact(run: Run) -> int:
    flags = [flag.values > 0 for flag in run.states("joints", "broken")]
    return int(np.argmax(np.r_[np.any(flags, axis=0), True])) if flags else run.time.size


def paths_worth_drawing(run: Run) -> list[Path]:
    """A mechanism's only where it sweeps over the ground, and stays whole."""
    if not is_mechanism(run):
        return run.paths()
    if _rows_intact(run) < run.time.size:
        return []
    return [path for path in run.paths() if min(np.ptp(path.x), np.ptp(path.y)) > _LEAST_SWEEP]


def _of_joints(run: Run, field: str) -> list[Signal]:
    """Also those of one axis of a joint, labelled `<joint>.<axis>`."""
    return [
        replace(signal, label=name.removeprefix("joints.").removesuffix(f".{field}"))
        for name, signal in run.signals.items()
        if name.startswith("joints.") and name.endswith(f".{field}")
    ]


def _moving(run: Run, field: str) -> list[Signal]:
    """While they are engaged. Of many, only those that move before anything breaks."""
    engaged = {flag.label: flag.values > 0 for flag in run.states("joints", "engaged")}
    rows = _rows_intact(run) if len(engaged) > _FEW_JOINTS else run.time.size
    moving = []
    for signal in _of_joints(run, field):
        held = engaged.get(signal.label.partition(".")[0], np.isfinite(signal.values))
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
    shares = [
        replace(signal, values=100 * signal.values, units="% of breaking")
        for signal in run.states("joints", "load")
        if signal.peak
    ]
    motors = [*_of_joints(run, "motorForce"), *_of_joints(run, "railMotorForce")]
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
