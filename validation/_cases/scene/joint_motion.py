"""Pendulums, a frictionless loop, and ropes and sliders at their yield."""

import math
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case
from ..._harness.checks import Derived, Values, column, flag, last, within
from ..._harness.grid import CaseGrid, RunSpec
from ..._harness.inputs import Steps
from ..._harness.traces import Trace
from ..common import GRAVITY, scene_case

SHARE = 0.001
# A scene of bodies alone has one FMU, so the master makes no difference.
AT_30_HZ = (RunSpec(30, "ordered"),)
_SUB_STEP = 1 / 240
_MASS, _MOMENT = 2.0, 0.1


def body(name: str, position: tuple[float, float, float], **fields: Any) -> dict[str, Any]:
    return {"name": name, "mass": _MASS, "inertia": [_MOMENT] * 3, "position": position, **fields}


def joint(name: str, kind: str, body: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, "kind": kind, "body": body, **fields}


def _rises(result: xr.Dataset, signal: Array) -> Array:
    """The times at which a signal rises through zero."""
    time = column(result, "time")
    rows = np.flatnonzero((signal[:-1] < 0) & (signal[1:] >= 0))
    return time[rows] + np.diff(time)[rows] * signal[rows] / (signal[rows] - signal[rows + 1])


def case_pendulum_period() -> Case:
    from scipy.special import ellipk

    length, swing = 1.0, math.radians(60)
    start = (-length * math.sin(swing), 0.0, -length * math.cos(swing))
    pivot = {"localAnchor": [-start[0], 0, -start[2]]}
    held = ["linX", "linY", "linZ", "angY", "angZ"]
    joints = [
        joint("hinge", "hinge", "hinge", **pivot),
        joint("generic", "generic", "generic", lockedAxes=held, **pivot),
        joint("rope", "rope", "rope", maxDistance=length),
    ]
    names = [each["name"] for each in joints]
    inertias = _MASS * length**2 + np.array([_MOMENT, _MOMENT, 0])
    periods = 4 * np.sqrt(inertias / (_MASS * GRAVITY * length)) * ellipk(math.sin(swing / 2) ** 2)

    def measured(result: xr.Dataset) -> list[float]:
        return [np.diff(_rises(result, column(result, f"bodies.{n}.x"))).mean() for n in names]

    return scene_case(
        title="Pendulums swung from 60°",
        setup="Three bobs (m, J) at a length l: on a hinge, which is a branch of a tree; on a "
        "generic joint, which is held as a joint that closes a loop is; and on a rope.",
        runs=(*AT_30_HZ, RunSpec(60, "ordered")),
        ground=False,
        bodies=[body(name, start) for name in names],
        joints=joints,
        duration=5.0,
        derivation={
            "T = 4·√((m·l² + J)/(m·g·l))·K(sin²(θ_0/2))": (
                f"K is the complete elliptic integral; the rope does not turn J. Limit: {SHARE}·T."
            )
        },
        checks=[
            Values(
                "period",
                measured,
                periods,
                relative=SHARE,
                units="s",
                names=names,
                trace=Trace(*(f"bodies.{n}.x" for n in names), units="m"),
            )
        ],
    )


def case_frictionless_loop() -> Case:
    from scipy.special import ellipk

    radius, speed, laps, most_loss = 1.0, 8.0, 10, 0.005
    angles = np.linspace(0, math.tau, 32, endpoint=False)
    path = radius * np.column_stack([np.sin(angles), 0 * angles, 1 - np.cos(angles)])
    lap = 4 * radius / speed * float(ellipk(4 * GRAVITY * radius / speed**2))
    duration = math.ceil(10 * laps * lap) / 10

    def energy(result: xr.Dataset) -> Array:
        z, along, up = (column(result, f"bodies.cart.{n}") for n in ("z", "velocityX", "velocityZ"))
        return (along**2 + up**2 + 2 * GRAVITY * (z - up * _SUB_STEP / 2)) / speed**2

    def lap_time(result: xr.Dataset) -> float:
        return float(_rises(result, column(result, "bodies.cart.x"))[laps - 1]) / laps

    return scene_case(
        title="Ten laps of a frictionless loop",
        setup="A cart enters an upright circle of radius r at v_0. The rail is a smooth path "
        "through 32 points.",
        runs=AT_30_HZ,
        ground=False,
        bodies=[body("cart", (0, 0, 0), initialSpeed=speed)],
        joints=[joint("track", "rail", "cart", path=path.tolist(), closed=True)],
        duration=duration,
        derivation={
            "v² + 2·g·(z − v_z·h/2) = v_0²": (
                f"Speeds are those of half a sub-step h before. Limit: {most_loss}·v_0²."
            ),
            "T = (4·r/v_0)·K(4·g·r/v_0²)": f"The time of a lap. Limit: {SHARE}·T.",
        },
        checks=[
            within(Derived("energy over that at the start", "", energy), 1, most_loss, plot=True),
            Values("mean time of a lap", lap_time, lap, relative=SHARE, units="s"),
            Values("laps", last("joints.track.laps"), laps),
        ],
    )


def _yielding(kind: str, title: str, coordinate: str, start: float, **fields: Any) -> Case:
    strength, most_creep = 3000.0, 1e-6
    held, overloaded, eased = 0.999 * strength, 1.002 * strength, 0.996 * strength
    begin, ease, end = 3.0, 4.0, 4.5
    gaining, losing = (overloaded - strength) / _MASS, (strength - eased) / _MASS

    def travel(g: CaseGrid) -> Array:
        out, back = np.clip(g.t - begin, 0, ease - begin), np.clip(g.t - ease, 0, end - ease)
        ahead = (gaining * out - losing * back) * _SUB_STEP / 2
        return gaining * out**2 / 2 + gaining * out * back - losing * back**2 / 2 + ahead

    def creep(result: xr.Dataset) -> list[float]:
        time, place = column(result, "time"), column(result, f"joints.link.{coordinate}")
        return [np.abs(place[time < begin + 1e-9] - start).max(), np.ptp(place[time > end + 0.05])]

    def carried(g: CaseGrid) -> Array:
        return np.where(g.after(end), eased, np.where(g.after(begin), strength, held))

    return scene_case(
        title=title,
        setup="A mass m is pulled with 99.9 % of the yield Y, then with 100.2 %, then with 99.6 %.",
        runs=AT_30_HZ,
        ground=False,
        gravity=0,
        bodies=[body("load", (start, 0, 0), force=[held, 0, 0])],
        joints=[joint("link", kind, "load", yieldForce=strength, **fields)],
        inputs={"load.forceX": Steps({0: held, begin: overloaded, ease: eased})},
        duration=6.0,
        derivation={
            "x′ = 0 while F < Y": f"Before and after it gives way. Limit: {most_creep} m.",
            "m·x″ = F − Y while x′ > 0": f"It carries Y. Limit: {SHARE}·Y.",
            "x_n = x(t_n) + x′(t_n)·h/2": (
                f"Each sub-step h moves at the speed that it ends with. Limit: {most_creep} m."
            ),
        },
        checks=[
            Values(
                "creep", creep, [0, 0], absolute=most_creep, units="m", names=["before", "after"]
            ),
            within(f"joints.link.{coordinate}", lambda g: start + travel(g), most_creep, plot=True),
            within("joints.link.force", carried, SHARE * strength),
            flag("joints.link.slipping", lambda g: g.after(begin) & ~g.after(end)),
        ],
    )


def case_rope_yield() -> Case:
    return _yielding("rope", "A rope at its yield", "length", 2.0, maxDistance=2.0)


def case_prismatic_yield() -> Case:
    return _yielding("prismatic", "A slider at its yield", "travel", 0.0, axis=[1, 0, 0])
