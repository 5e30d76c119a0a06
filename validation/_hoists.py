"""Parts that travel: a rack, ropes, and a hoist's emergency stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.optimize import brentq

from ._both_methods import BOTH, PRECISE, PRECISE_LIMIT, PRECISE_SHARE, precisely
from ._case import Case, Equation, link, part
from ._checks import ROUNDING, Basis, Only, column, exact, zero
from ._grid import Array, Grid, Run
from ._inputs import Steps
from ._values import Values

_GRAVITY = 9.81
_Measure = Callable[[xr.Dataset], float]


def _rack() -> Case:
    inertia, radius, mass, torque, friction, gravity = 0.3, 0.1, 50.0, 45.0, 40.0, 3.71
    acceleration = (torque / radius - mass * gravity - friction) / (mass + inertia / radius**2)
    return Case(
        name="rack",
        title="Rack and hanging mass",
        setup="On Mars, a torque τ on a pinion (J, r) lifts a mass m against the friction F.",
        runs=BOTH,
        parts=[
            part("pinion", inertia=inertia, torque=torque),
            part("slide", mass=mass, hangs=True, gravity=gravity, friction=friction),
        ],
        links=[link("rack", "rack", "pinion", "slide", radius=radius)],
        duration=1,
        closed_form=[
            Equation("a = (τ/r − m·g − F) / (m + J/r²)", "With v = r·ω."),
            Equation("F_rack = m·(a + g) + F,  x = a·t²/2", "The force of the teeth; the travel."),
            PRECISE_LIMIT,
        ],
        checks=[
            exact("parts.slide.speed", lambda g: acceleration * g.t, plot=True),
            exact(
                "links.rack.force",
                lambda g: g.step_torque(mass * (acceleration + gravity) + friction),
            ),
            precisely("parts.slide.position", lambda g: acceleration * g.t**2 / 2),
        ],
    )


def _equilibrium() -> Case:
    j_motor, j_drum, mass, radius, falls, torque = 0.4, 1.2, 600.0, 0.2, 3.0, 500.0
    shaft, play, rope, slack = 5e4, 0.02, 3e5, 0.05
    arm = radius / falls
    acceleration = (torque / arm - mass * _GRAVITY) / (mass + (j_motor + j_drum) / arm**2)
    tension = mass * (_GRAVITY + acceleration) / falls
    passed = torque - j_motor * acceleration / arm
    return Case(
        name="equilibrium",
        title="Start in equilibrium",
        setup="A torque τ starts to lift a mass m through an undamped shaft (k_s) with the play b, "
        'and a rope (k) in n falls. With start = "equilibrium", neither rings.',
        runs=BOTH,
        keys={"start": "equilibrium"},
        parts=[
            part("motor", inertia=j_motor, torque=torque),
            part("drum", inertia=j_drum),
            part("load", mass=mass, hangs=True),
        ],
        links=[
            link("shaft", "spring", "motor", "drum", stiffness=shaft, backlash=play),
            link(
                "rope",
                "drum",
                "drum",
                "load",
                radius=radius,
                falls=falls,
                stiffness=rope,
                slack=slack,
            ),
        ],
        duration=1,
        closed_form=[
            Equation("a = (τ·n/r − m·g) / (m + (J_m + J_d)·n²/r²)", "As if all were rigid."),
            Equation("S = m·(g + a)/n,  δ = S/k", "The rope's tension and stretch."),
            Equation("φ = b/2 + (τ − J_m·a·n/r)/k_s", "The shaft's windup."),
        ],
        checks=[
            exact("parts.load.speed", lambda g: acceleration * g.t),
            exact("links.rope.tension", lambda g: g.step_torque(tension), plot=True),
            exact("links.rope.stretch", lambda _: tension / rope),
            exact("links.shaft.windup", lambda _: play / 2 + passed / shaft),
            zero("energy.numerical", scale=tension**2 / rope),
        ],
    )


def _snatch() -> Case:
    mass, stiffness, slack = 100.0, 2e4, 0.3
    fall, frequency = math.sqrt(2 * slack / _GRAVITY), math.sqrt(stiffness / mass)
    sag, reach = _GRAVITY / frequency**2, _GRAVITY * fall / frequency
    taut = 2 * (math.pi - math.atan2(reach, sag)) / frequency

    def stretch(g: Grid) -> Array:
        # The motion repeats, and is the same backwards in time.
        period = 2 * fall + taut
        time = period / 2 - np.abs(g.t % period - period / 2)
        phase = frequency * (time - fall)
        pulled = sag * (1 - np.cos(phase)) + reach * np.sin(phase)
        return np.where(time < fall, _GRAVITY * time**2 / 2 - slack, pulled)

    return Case(
        name="slack_rope",
        title="Slack rope",
        setup="A mass m drops through the slack s of an undamped rope (k), and is thrown back up.",
        runs=PRECISE,
        parts=[part("drum", drivenSpeed=0), part("load", mass=mass, hangs=True)],
        links=[link("rope", "drum", "drum", "load", radius=0.2, stiffness=stiffness, slack=slack)],
        duration=2,
        closed_form=[
            Equation("δ = g·t²/2 − s", "The stretch in free fall, until t_1 = √(2·s/g)."),
            Equation(
                "δ = (g/Ω²)·(1 − cos Ωt) + (g·t_1/Ω)·sin Ωt,  Ω² = k/m",
                "While taut. A rope cannot push, so the mass then flies back to where it started.",
            ),
            PRECISE_LIMIT,
        ],
        checks=[precisely("links.rope.stretch", stretch, plot=True)],
    )


@dataclass(frozen=True)
class _Stop:
    """A drum and its load as two masses on a spring, moving downwards. Time starts at the trip."""

    drum: float
    load: float
    stiffness: float
    speed: float
    brake: float

    @property
    def sag(self) -> float:
        return self.load * _GRAVITY / self.stiffness

    @property
    def sliding_frequency(self) -> float:
        return math.sqrt(self.stiffness * (1 / self.drum + 1 / self.load))

    def sliding(self, t: Array) -> tuple[Array, Array, Array, Array]:
        """The drum's travel and speed; the stretch and its rate."""
        total, net = self.drum + self.load, self.load * _GRAVITY - self.brake
        frequency = self.sliding_frequency
        swing = (_GRAVITY + self.brake / self.drum) / frequency**2 - self.sag
        gained, rate = (
            swing * (1 - np.cos(frequency * t)),
            swing * frequency * np.sin(frequency * t),
        )
        travel = self.speed * t + (net * t**2 / 2 - self.load * gained) / total
        return travel, self.speed + (net * t - self.load * rate) / total, self.sag + gained, rate

    @cached_property
    def stop_time(self) -> float:
        times = np.linspace(0, 2, 2001)
        past = times[np.argmax(self.sliding(times)[1] < 0)]
        return float(brentq(lambda t: float(self.sliding(np.array(t))[1]), 0, past, xtol=1e-14))

    @cached_property
    def swing(self) -> complex:
        """Once the drum holds, the stretch is sag + Re[swing·exp(iωt)]."""
        _, _, stretch, rate = self.sliding(np.array(self.stop_time))
        return complex(stretch - self.sag, -rate / self.frequency)

    @property
    def frequency(self) -> float:
        return math.sqrt(self.stiffness / self.load)

    def stretch(self, t: Array) -> Array:
        held = self.sag + (self.swing * np.exp(1j * self.frequency * (t - self.stop_time))).real
        return np.where(t < self.stop_time, self.sliding(np.maximum(t, 0))[2], held)

    def stepped(self, h: float) -> tuple[float, float]:
        """The drum's travel and the largest stretch, by implicit Euler."""
        drum_speed = load_speed = self.speed
        travel, stretch, largest = 0.0, self.sag, 0.0
        link = self.stiffness * h**2
        matrix = np.array([[self.drum + link, -link], [-link, self.load + link]])
        for _ in range(round(1 / h)):
            pull = self.stiffness * stretch
            on_load = self.load * load_speed + h * (self.load * _GRAVITY - pull)
            on_drum = self.drum * drum_speed + h * (pull - self.brake)
            drum_speed, load_speed = np.linalg.solve(matrix, [on_drum, on_load])
            if drum_speed < 0:
                drum_speed, load_speed = 0.0, on_load / matrix[1, 1]
            travel, stretch = travel + h * drum_speed, stretch + h * (load_speed - drum_speed)
            largest = max(largest, stretch)
        return travel, largest


def _emergency_stop() -> Case:
    mass, inertia, radius, falls, rope, speed, brake, trip = 2000, 150, 0.25, 2, 4e5, 1, 7500, 0.1
    arm = radius / falls
    stop = _Stop(inertia / arm**2, mass, rope * falls**2, speed, brake / arm)
    distance = float(stop.sliding(np.array(stop.stop_time))[0])
    first_peak = float(stop.stretch(np.array(math.pi / stop.sliding_frequency)))
    peak = rope * falls * max(first_peak, stop.sag + abs(stop.swing))
    coarse, fine = Run(60), Run(1000, method="precise")
    coarse_distance, coarse_stretch = stop.stepped(1 / coarse.rate)
    coarse_peak = rope * falls * coarse_stretch

    def stopping_distance(result: xr.Dataset) -> float:
        return float(-arm * result["parts.drum.angle"][-1] - speed * trip)

    def peak_tension(result: xr.Dataset) -> float:
        return float(column(result, "links.rope.tension").max())

    def peak_within_a_step(run: Run) -> Only:
        limit = (peak - mass * _GRAVITY / falls) * (stop.sliding_frequency / run.rate) ** 2 / 6
        limit += PRECISE_SHARE * peak
        label = f"peak rope tension at {run}"
        return Only([run], Values(label, peak_tension, peak, absolute=limit, units="N"))

    def as_stepped(label: str, measured: _Measure, expected: float, units: str) -> Only:
        check = Values(
            label, measured, expected, relative=ROUNDING, units=units, basis=Basis.RECURRENCE
        )
        return Only([coarse], check)

    both = [*PRECISE, fine]
    return Case(
        name="emergency_stop",
        title="A hoist's emergency stop",
        setup="A hoist lowers a mass m at the speed v, on an undamped rope (k) in n falls. At "
        "0.1 s its motor trips, and the brake B on its drum (J, r) closes.",
        runs=[coarse, *both],
        keys={"start": "equilibrium"},
        parts=[
            part("drum", inertia=inertia, torque=mass * _GRAVITY * arm),
            part("load", mass=mass, hangs=True, initialSpeed=-speed),
        ],
        links=[link("rope", "drum", "drum", "load", radius=radius, falls=falls, stiffness=rope)],
        inputs={
            "drum.torque": Steps({0: mass * _GRAVITY * arm, trip: 0}),
            "drum.brake": Steps({0: 0, trip: brake}),
        },
        duration=1,
        closed_form=[
            Equation(
                "M = J·n²/r²,  K = k·n²,  F = B·n/r,  δ_0 = m·g/K",
                "The drum, the rope, the brake and the rope's sag, as the hook sees them.",
            ),
            Equation(
                "δ = δ_0 + ((g + F/M)/Ω² − δ_0)·(1 − cos Ωt),  Ω² = K·(1/M + 1/m)",
                "The sag while the brake slides.",
            ),
            Equation(
                "x = v·t + ((m·g − F)·t²/2 − m·(δ − δ_0))/(M + m),  Q = F·x",
                f"The drum's travel, from the momentum of both. It stops after "
                f"{stop.stop_time:.4g} s, and the brake holds it.",
            ),
            Equation(
                "δ = δ_0 + (δ_1 − δ_0)·cos ωt + (δ_1′/ω)·sin ωt,  ω² = K/m",
                "The load swings on from the sag δ_1 that it has then.",
            ),
            Equation(
                f"S_peak = (K/n)·max δ = {peak:.5g} N",
                "A step reports its mean tension, which is lower by up to (Ωh)²/6 of the swing.",
            ),
            Equation(
                f"S_peak = {coarse_peak:.5g} N",
                f"Recurrence: implicit Euler on the same two masses at 60 Hz. So `tick` "
                f"understates the peak by {100 * (1 - coarse_peak / peak):.0f} %.",
            ),
            PRECISE_LIMIT,
        ],
        checks=[
            precisely("links.rope.stretch", lambda g: falls * stop.stretch(g.t - trip), plot=True),
            Only(
                both,
                Values(
                    "stopping distance",
                    stopping_distance,
                    distance,
                    relative=PRECISE_SHARE,
                    units="m",
                ),
            ),
            Only(
                both,
                Values(
                    "brake heat",
                    lambda result: result["parts.drum.brakeHeat"][-1],
                    stop.brake * distance,
                    relative=PRECISE_SHARE,
                    units="J",
                ),
            ),
            *map(peak_within_a_step, both),
            as_stepped("stopping distance of tick", stopping_distance, coarse_distance, "m"),
            as_stepped("peak rope tension of tick", peak_tension, coarse_peak, "N"),
        ],
    )


def cases() -> list[Case]:
    return [_rack(), _equilibrium(), _snatch(), _emergency_stop()]
