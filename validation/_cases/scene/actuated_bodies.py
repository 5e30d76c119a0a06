"""Forces, blows, motors, spins and oars on rigid bodies."""

import math

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case
from ..._harness.checks import ClosedForm, Derived, Values, column, exact, within, zero
from ..._harness.grid import CaseGrid
from ..._harness.traces import Trace
from ..common import scene_case
from .actuator_schedules import SWITCH_LAW, SWITCHED, SWITCHES, actuator, switched_angle

_MASS, _MOMENT, _ARM = 4.0, 1.5, 0.5
_SUB_STEP = 1 / 240
_PUCK = {"name": "puck", "mass": _MASS, "inertia": [0.7, 1, _MOMENT], "position": [0, 0, 0]}
_SPACE = {"gravity": 0, "ground": False, "bodies": [_PUCK]}


def _kinetic(result: xr.Dataset) -> Array:
    x, y, spin = (column(result, f"bodies.puck.{n}") for n in ("velocityX", "velocityY", "yawRate"))
    return (_MASS * (x * x + y * y) + _MOMENT * spin * spin) / 2


def _work_less_energy(name: str) -> Derived:
    return Derived(
        "work less kinetic energy", "J", lambda r: column(r, f"actuators.{name}.work") - _kinetic(r)
    )


def _time_acted(grid: CaseGrid) -> Array:
    """How long the body has had the actuator's impulse."""
    return np.maximum(grid.t - grid.lag, 0)


def case_actuator_off_centre_force() -> Case:
    from scipy.special import fresnel

    force, duration = 6.0, 2.0
    turning = force * _ARM / _MOMENT
    scale = math.sqrt(math.pi / turning)
    # The trapezoid rule's error over ∫F·cos θ dt, and that of the first sub-step's turn.
    limit = force / _MASS * turning * duration * _SUB_STEP**2

    def velocity(along: int) -> ClosedForm:
        return lambda g: (
            (-1, 1)[along] * force / _MASS * scale * fresnel(_time_acted(g) / scale)[along]
        )

    return scene_case(
        title="An off-centre force",
        setup="A thruster that is fixed in a free body pushes along its y, at an arm along its x.",
        **_SPACE,
        actuators=[
            actuator("jet", "force", "puck", magnitude=force, at=[_ARM, 0, 0], dir=[0, 1, 0])
        ],
        duration=duration,
        derivation={
            "J·ω = F·r·t,  θ = α·t²/2,  α = F·r/J": "The torque is constant.",
            "m·v = F·√(π/α)·(−S(u), C(u)),  u = t·√(α/π)": (
                "The force turns with the body; S and C are Fresnel's integrals."
            ),
            "|Δv| ≤ F·α·t·h²/m": "Limit, with h the bodies' sub-step.",
            "W = m·v²/2 + J·ω²/2": "The reported work is the energy gained.",
        },
        checks=[
            exact("bodies.puck.yawRate", lambda g: turning * _time_acted(g)),
            within("bodies.puck.velocityX", velocity(0), limit, plot=True),
            within("bodies.puck.velocityY", velocity(1), limit),
            zero(_work_less_energy("jet"), scale=_MOMENT * (turning * duration) ** 2 / 2),
        ],
    )


def case_actuator_off_centre_blow() -> Case:
    blow, when = 3.0, 0.2137
    energy = blow**2 / (2 * _MASS) + (blow * _ARM) ** 2 / (2 * _MOMENT)
    timed = {"dir": {"frame": "world", "v": [0, 1, 0]}, "profile": {"delay": {"after": when}}}

    def once_struck(value: float) -> ClosedForm:
        return lambda g: value * (_time_acted(g) > when)

    return scene_case(
        title="An off-centre impulse",
        setup=f"A free body is struck once, at a marker on its rim, at {when} s.",
        **_SPACE,
        markers=[{"name": "rim", "body": "puck", "position": [_ARM, 0, 0]}],
        actuators=[actuator("hammer", "impulse", "puck", magnitude=blow, point="rim", **timed)],
        duration=0.5,
        derivation={
            "m·v = P,  J·ω = P·r": "Momentum, and angular momentum about the centre.",
            "W = P²/2m + (P·r)²/2J": f"{energy:.6g} J.",
        },
        checks=[
            exact("bodies.puck.velocityY", once_struck(blow / _MASS), plot=True),
            exact("bodies.puck.yawRate", once_struck(blow * _ARM / _MOMENT)),
            exact("actuators.hammer.work", once_struck(energy)),
            zero("bodies.puck.velocityX", scale=blow / _MASS),
        ],
    )


def case_actuator_turned_bodies() -> Case:
    cap, target = 3.0, 2.5
    mill = _PUCK | {"name": "mill", "position": [5, 0, 2]}
    return scene_case(
        title="A motor and a switched spin on bodies",
        setup="A capped motor of unlimited gain turns a falling body about its z. A switchable "
        "spin turns another, against a torque and under gravity, with no joint to hold it.",
        ground=False,
        bodies=[_PUCK, mill | {"torque": [1, 0, -5]}],
        actuators=[
            actuator("motor", "motor", "puck", axis=[0, 0, 1], speed=target, maxTorque=cap),
            actuator("spin", "spin", "mill", axis=[0, 0, 1], **SWITCHED),
        ],
        commands=SWITCHES,
        duration=1.6,
        derivation={
            "ω = min(T_max·t / J, ω_set)": "The motor's run-up.",
            **SWITCH_LAW,
            "|Δ| ≤ 10⁻⁸": "Limit: the bodies' rigid constraints yield a little.",
        },
        checks=[
            within("bodies.puck.yawRate", lambda g: np.minimum(cap * g.t / _MOMENT, target), 1e-8),
            within("bodies.mill.yaw", switched_angle, 1e-8, plot=True),
            within("bodies.mill.z", 2.0, 1e-8),
        ],
    )


def _oar(title: str, current: float) -> Case:
    from scipy.integrate import quad

    reach, catch, finish, drive_time, area, hull_mass = 2.0, -0.9, 0.6, 0.8, 0.1, 1e8
    oar = {"pivot": [0, 0.8, 0], "reach": [0, reach, -0.2], "arc": [catch, finish], "period": 2}
    hull = {"mass": hull_mass, "inertia": [hull_mass] * 3}
    heights = {"afloat": 0.0, "aloft": 5.0}

    def thrust(density: float, current: float) -> float:
        def force(t: float) -> float:
            phase = math.pi * t / drive_time
            angle = catch + (finish - catch) * (1 - math.cos(phase)) / 2
            rate = (finish - catch) * math.pi / (2 * drive_time) * math.sin(phase)
            through = reach * rate - current * math.cos(angle)
            return density * 1.2 * area / 2 * through * abs(through) * math.cos(angle)

        return quad(force, 0, drive_time, epsabs=1e-10, limit=200)[0]

    expected = [thrust(1000, current), thrust(1.2, 0)]
    return scene_case(
        title=title,
        setup="Two hulls, too heavy to move much, each take one stroke. One blade is in water "
        f"that comes from ahead at {current:g} m/s, and the other is in still air.",
        gravity=0,
        ground=False,
        water={"flow": [-current, 0, 0]},
        bodies=[{"name": name, **hull, "position": [0, 0, z]} for name, z in heights.items()],
        actuators=[actuator(h, "blade", h, area=area, oar=oar) for h in heights],
        duration=drive_time,
        derivation={
            "u = ℓ·θ′ − c·cos θ": "The flow through the blade's face.",
            "P = ∫ ρ·C·A·u·|u|·cos θ / 2 dt": (
                f"By quadrature over the drive: {expected[0]:.5g} N·s in this water, "
                f"{thrust(1000, 0):.5g} in still water, and {expected[1]:.3g} in air."
            ),
            "|ΔP| ≤ 10⁻⁴·P": "Limit, for the midpoint rule over 192 sub-steps.",
        },
        checks=[
            Values(
                "forward impulse",
                lambda r: [hull_mass * r[f"bodies.{h}.velocityX"][-1] for h in heights],
                expected,
                relative=1e-4,
                trace=Trace(*(f"actuators.{h}.forceX" for h in heights), units="N"),
                units="N.s",
                names=["in water", "in air"],
            )
        ],
    )


def case_actuator_oar_still() -> Case:
    return _oar("An oar in still water, and in air", current=0.0)


def case_actuator_oar_current() -> Case:
    return _oar("An oar against a current", current=1.5)
