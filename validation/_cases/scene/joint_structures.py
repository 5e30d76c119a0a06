"""A truss that is loaded until it breaks, saved states across such changes, and a blow-up."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array
from shaftnet.fmus import FmuError, Scene
from shaftnet.fmus._importer.channel import Channel
from shaftnet.fmus._importer.instance import Instance
from shaftnet.fmus._scenes.scene import unpacked_fmu

from ..._harness.case import Case
from ..._harness.checks import Values, weighted_sum, within
from ..._harness.grid import CaseGrid, RunSpec
from ..._harness.inputs import RampInput
from ..._harness.rigs import Model, procedure
from ..._harness.traces import Trace
from ..common import GRAVITY, scene_case
from .joint_motion import AT_30_HZ, SHARE, body, joint

_BAY, _RISE, _NODE_MASS, _MEMBER_MASS = 2.0, 1.5, 2.0, 10.0
_NODES = {"a": (0, 0), "b": (2, 0), "c": (4, 0), "d": (1, 1), "e": (3, 1)}
_MEMBERS = ("ab", "bc", "de", "ad", "bd", "be", "ce")


def _warren(strength: float) -> dict[str, Any]:
    places = {name: np.array([x * _BAY, 0, z * _RISE]) for name, (x, z) in _NODES.items()}
    bodies = [body(name, tuple(place.tolist()), mass=_NODE_MASS) for name, place in places.items()]
    roller = {"axis": [1, 0, 0], "lockedAxes": ["linY", "linZ", "angX", "angZ"]}
    joints = [joint("pin", "hinge", "a"), joint("roller", "generic", "c", **roller)]
    for member in _MEMBERS:
        middle = (places[member[0]] + places[member[1]]) / 2
        bodies.append(body(member, tuple(middle.tolist()), mass=_MEMBER_MASS, inertia=[5.0] * 3))
        for node in member:
            pin = {"connected": node, "localAnchor": (places[node] - middle).tolist()}
            joints.append(joint(f"{member}_{node}", "hinge", member, breakForce=strength, **pin))
    return {"ground": False, "bodies": bodies, "joints": joints}


def _member_forces(load: Any) -> dict[str, Any]:
    """Each member's weight hangs half from each of its nodes."""
    upper = (_NODE_MASS + 3 * _MEMBER_MASS / 2) * GRAVITY
    middle = load + (_NODE_MASS + 2 * _MEMBER_MASS) * GRAVITY
    support, slant = middle / 2 + upper, math.hypot(_BAY, _RISE) / _RISE
    return {
        "ab": support * _BAY / _RISE,
        "de": -(2 * support - upper) * _BAY / _RISE,
        "ad": -support * slant,
        "bd": middle / 2 * slant,
    }


_TRUSS = "A Warren truss of seven members (m_m) and five nodes (m_n), on a pin and a roller"
_STATICS = {
    "W_b = P + (m_n + 2·m_m)·g,  W_d = (m_n + 1.5·m_m)·g,  R = W_b/2 + W_d": (
        "Each member's weight hangs half from each of its nodes."
    ),
    "N_ab = R·b/r,  N_de = −(2·R − W_d)·b/r,  N_ad = −R·s/r,  N_bd = W_b·s/(2·r)": (
        "By sections. A diagonal of length s spans b and rises r."
    ),
}


def case_truss_forces() -> Case:
    load = RampInput(-20000.0, 0.5)

    def check(member: str) -> Any:
        def expected(g: CaseGrid) -> Any:
            return _member_forces(-load.slope * np.maximum(g.t - g.h, 0))[member]

        pins = {f"joints.{member}_{node}.axial": 0.5 for node in member}
        signal = weighted_sum(f"force in {member}", "N", pins)
        return within(signal, expected, SHARE * abs(_member_forces(0)[member]), plot=member == "de")

    return scene_case(
        title="Forces in a truss",
        setup=f"{_TRUSS}, carries a rising load P at mid-span.",
        runs=AT_30_HZ,
        **_warren(0.0),
        inputs={"b.forceZ": load},
        duration=load.until,
        derivation={**_STATICS, f"|ΔN| ≤ {SHARE}·|N(P = 0)|": "Limit, at mid-member."},
        checks=[check(member) for member in _member_forces(0)],
    )


def case_truss_break() -> Case:
    strength, dead_load, rising = 20000.0, 14400.0, RampInput(-300.0, 1.0)
    axial = math.sqrt(strength**2 - (_MEMBER_MASS * GRAVITY / 2) ** 2)
    breaking = (axial + _member_forces(0)["de"]) * _RISE / _BAY
    keys = _warren(strength)
    keys["bodies"][1]["mass"] += dead_load / GRAVITY

    def load_at_break(result: xr.Dataset) -> float:
        return dead_load - rising.slope * float(result["events.time"][0])

    def recorded_force(result: xr.Dataset) -> float:
        return float(result["events.value"][0])

    def first_broken(result: xr.Dataset) -> list[bool]:
        source = str(result["events.source"].values[0])
        return [source.startswith(member) for member in _MEMBERS]

    return scene_case(
        title="A truss breaks at its most loaded member",
        setup=f"{_TRUSS}, has pins that all break at F. At mid-span it carries a weight of "
        f"{dead_load:g} N and a rising force: P in all.",
        runs=AT_30_HZ,
        **keys,
        inputs={"b.forceZ": rising},
        duration=rising.until,
        derivation={
            **_STATICS,
            "N_de² + (m_m·g/2)² = F²": (
                f"The top chord carries most, so one of its pins goes first. Limit: {SHARE}·P."
            ),
        },
        checks=[
            Values(
                "load at the break",
                load_at_break,
                breaking,
                relative=SHARE,
                units="N",
                trace=Trace(*(f"joints.{m}_{m[0]}.axial" for m in _member_forces(0)), units="N"),
            ),
            Values("breaks first", first_broken, [m == "de" for m in _MEMBERS], names=_MEMBERS),
            Values(
                "force in the break's record", recorded_force, strength, relative=SHARE, units="N"
            ),
        ],
    )


_STEP, _STEPS_BEFORE, _STEPS_AFTER = 1 / 30, 3, 15


def _replay(model: Model, _: Path, run: RunSpec) -> dict[str, Any]:
    unpacked = unpacked_fmu(Scene(**model), "bodies")
    names = [name for name, v in unpacked.contents.variables.items() if v.role == "output"]
    counts = [names.index(f"events.{event}.count") for event in ("weak.break", "catch.latch")]
    first, second = Instance(unpacked, "first"), Instance(unpacked, "second")

    def advance(instance: Instance, done: int, steps: int) -> Array:
        rows = np.empty((steps, len(names)))
        outputs = Channel(instance.fmu, unpacked.contents, names, "Get")
        for number, row in enumerate(rows, start=done):
            instance.fmu.doStep(number * _STEP, _STEP)
            outputs.read(row)
        return rows

    def resume(instance: Instance, state: bytes, done: int) -> Array:
        instance.fmu.setFMUState(instance.fmu.deserializeFMUState(state))
        return advance(instance, done, _STEPS_AFTER)

    try:
        for instance in (first, second):
            instance.load()
            instance.fmu.setupExperiment(startTime=0.0)
            instance.fmu.enterInitializationMode()
            instance.fmu.exitInitializationMode()
        start = advance(first, 0, _STEPS_BEFORE)
        before = first.fmu.serializeFMUState(first.fmu.getFMUState())
        across = advance(first, _STEPS_BEFORE, _STEPS_AFTER)
        after = first.fmu.serializeFMUState(first.fmu.getFMUState())
        beyond = advance(first, _STEPS_BEFORE + _STEPS_AFTER, _STEPS_AFTER)
        back = resume(first, before, _STEPS_BEFORE)
        anew = resume(second, after, _STEPS_BEFORE + _STEPS_AFTER)
    finally:
        first.close()
        second.close()
    height = names.index("bodies.upper.z")
    return {
        "differing": [np.count_nonzero(back != across), np.count_nonzero(anew != beyond)],
        "events": [*start[-1, counts], *across[-1, counts]],
        "time": _STEP * (_STEPS_BEFORE + 1 + np.arange(2 * _STEPS_AFTER)),
        "upper link's height": np.r_[across, beyond][:, height],
        "restored": np.r_[back, anew][:, height],
    }


def case_joint_saved_states() -> Case:
    pin = {"localAnchor": [-0.5, 0, 0]}
    catch = {"localAnchor": [0.5, 0, 0], "remoteAnchor": [0, 0, -1], "latchReach": 0.3}
    return Case(
        title="Saved states across a break and a latch",
        setup="Two links swing down. The pin between them breaks, and a latch catches the first. "
        "The FMU's state is saved before and after, and restored into it and into a new one.",
        rig=procedure("the bodies' FMU, saved and restored", _replay),
        keys={
            "ground": False,
            "bodies": [body("upper", (0.5, 0, 0)), body("lower", (1.5, 0, 0))],
            "joints": [
                joint("pivot", "hinge", "upper", **pin),
                joint("weak", "ball", "lower", connected="upper", breakForce=15, **pin),
                joint("catch", "ball", "upper", **catch),
            ],
        },
        derivation={"y_restored = y": "Every output of every step, to the last bit."},
        checks=[
            Values(
                "outputs that differ",
                "differing",
                [0, 0],
                names=["taken back", "in a new FMU"],
                trace=Trace("upper link's height", "restored", units="m"),
            ),
            Values(
                "events",
                "events",
                [0, 0, 1, 1],
                names=["breaks before", "latches before", "breaks after", "latches after"],
            ),
        ],
    )


def _overdrive(model: Model, _: Path, run: RunSpec) -> dict[str, Any]:
    try:
        result, is_reported = Scene(**model).simulate(1, _STEP), False
    except FmuError as error:
        result, is_reported = error.result, "blew up" in error.reason
    return {"reported": is_reported, "steps": result.sizes["time"] - 1}


def case_joint_blow_up() -> Case:
    motor = {"motorMode": "velocity", "motorVelocity": 30}
    return Case(
        title="A blow-up is reported",
        setup="A motor with no cap turns a body that a joint with no break force holds.",
        rig=procedure("a scene that cannot be run", _overdrive),
        keys={
            "ground": False,
            "bodies": [body("rotor", (0, 0, 0))],
            "joints": [joint("motor", "hinge", "rotor", **motor), joint("weld", "fixed", "rotor")],
        },
        derivation={"ω = 30 and ω = 0": "No motion meets both, so no step may be given."},
        checks=[Values("reported as a blow-up", "reported", 1), Values("steps given", "steps", 0)],
    )
