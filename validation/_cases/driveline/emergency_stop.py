"""A hoist's emergency stop: its distance, brake heat and peak rope tension."""

import math
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.optimize import brentq

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import ROUNDING, Basis, Measured, Only, Values, column, last
from ..._harness.grid import RunSpec
from ..._harness.inputs import Steps
from ..both_methods import PRECISE, PRECISE_SHARE, precisely
from ..common import GRAVITY


class _Stop:
    """A drum and its load as two masses on a spring, moving downwards. Time starts at the trip."""

    def __init__(self, drum: float, load: float, stiffness: float, speed: float, brake: float):
        self.drum, self.load, self.stiffness = drum, load, stiffness
        self.speed, self.brake = speed, brake
        self.sag = load * GRAVITY / stiffness
        self.sliding_frequency = math.sqrt(stiffness * (1 / drum + 1 / load))
        self.held_frequency = math.sqrt(stiffness / load)

    def sliding(self, t: Array) -> tuple[Array, Array, Array, Array]:
        """The drum's travel and speed; the stretch and its rate."""
        total, net = self.drum + self.load, self.load * GRAVITY - self.brake
        frequency = self.sliding_frequency
        swing = (GRAVITY + self.brake / self.drum) / frequency**2 - self.sag
        gained = swing * (1 - np.cos(frequency * t))
        rate = swing * frequency * np.sin(frequency * t)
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
        return complex(stretch - self.sag, -rate / self.held_frequency)

    def stretch(self, t: Array) -> Array:
        held = (
            self.sag + (self.swing * np.exp(1j * self.held_frequency * (t - self.stop_time))).real
        )
        return np.where(t < self.stop_time, self.sliding(np.maximum(t, 0))[2], held)

    def stepped(self, h: float) -> tuple[float, float]:
        """The drum's travel and the largest stretch, by implicit Euler."""
        drum_speed = load_speed = self.speed
        travel, stretch, largest = 0.0, self.sag, 0.0
        link = self.stiffness * h**2
        matrix = np.array([[self.drum + link, -link], [-link, self.load + link]])
        for _ in range(round(1 / h)):
            pull = self.stiffness * stretch
            on_load = self.load * load_speed + h * (self.load * GRAVITY - pull)
            on_drum = self.drum * drum_speed + h * (pull - self.brake)
            drum_speed, load_speed = np.linalg.solve(matrix, [on_drum, on_load])
            if drum_speed < 0:
                drum_speed, load_speed = 0.0, on_load / matrix[1, 1]
            travel, stretch = travel + h * drum_speed, stretch + h * (load_speed - drum_speed)
            largest = max(largest, stretch)
        return travel, largest


def case_emergency_stop() -> Case:
    mass, inertia, radius, falls, rope, speed, brake, trip = 2000, 150, 0.25, 2, 4e5, 1, 7500, 0.1
    arm = radius / falls
    stop = _Stop(inertia / arm**2, mass, rope * falls**2, speed, brake / arm)
    distance = float(stop.sliding(np.array(stop.stop_time))[0])
    first_peak = float(stop.stretch(np.array(math.pi / stop.sliding_frequency)))
    peak = rope * falls * max(first_peak, stop.sag + abs(stop.swing))
    coarse, fine = RunSpec(60), RunSpec(1000, method="precise")
    both = [*PRECISE, fine]
    coarse_distance, coarse_stretch = stop.stepped(1 / coarse.rate)
    coarse_peak = rope * falls * coarse_stretch

    def stopping_distance(result: xr.Dataset) -> float:
        return float(-arm * result["parts.drum.angle"][-1] - speed * trip)

    def peak_tension(result: xr.Dataset) -> float:
        return float(column(result, "links.rope.tension").max())

    def peak_within_a_step(run: RunSpec) -> Only:
        limit = (peak - mass * GRAVITY / falls) * (stop.sliding_frequency / run.rate) ** 2 / 6
        limit += PRECISE_SHARE * peak
        label = f"peak rope tension at {run}"
        return Only([run], Values(label, peak_tension, peak, absolute=limit, units="N"))

    def as_solved(label: str, measured: Measured, expected: float, units: str) -> Only:
        return Only(both, Values(label, measured, expected, relative=PRECISE_SHARE, units=units))

    def as_stepped(label: str, measured: Measured, expected: float, units: str) -> Only:
        check = Values(
            label, measured, expected, relative=ROUNDING, units=units, basis=Basis.RECURRENCE
        )
        return Only([coarse], check)

    return Case(
        title="A hoist's emergency stop",
        setup="A hoist lowers a mass m at the speed v, on an undamped rope (k) in n falls. At "
        "0.1 s its motor trips, and the brake B on its drum (J, r) closes.",
        runs=[coarse, *both],
        keys={"start": "equilibrium"},
        parts=[
            part("drum", inertia=inertia, torque=mass * GRAVITY * arm),
            part("load", mass=mass, hangs=True, initialSpeed=-speed),
        ],
        links=[link("rope", "drum", "drum", "load", radius=radius, falls=falls, stiffness=rope)],
        inputs={
            "drum.torque": Steps({0: mass * GRAVITY * arm, trip: 0}),
            "drum.brake": Steps({0: 0, trip: brake}),
        },
        duration=1,
        derivation={
            "M = J·n²/r²,  K = k·n²,  F = B·n/r,  δ_0 = m·g/K": (
                "The drum, the rope, the brake and the rope's sag, as the hook sees them."
            ),
            "δ = δ_0 + ((g + F/M)/Ω² − δ_0)·(1 − cos Ωt),  Ω² = K·(1/M + 1/m)": (
                "The sag while the brake slides."
            ),
            "x = v·t + ((m·g − F)·t²/2 − m·(δ − δ_0))/(M + m),  Q = F·x": (
                f"The drum's travel, from the momentum of both. It stops after "
                f"{stop.stop_time:.4g} s, and the brake holds it."
            ),
            "δ = δ_0 + (δ_1 − δ_0)·cos ωt + (δ_1′/ω)·sin ωt,  ω² = K/m": (
                "The load swings on from the sag δ_1 that it has then."
            ),
            f"S_peak = (K/n)·max δ = {peak:.5g} N": (
                "A step reports its mean tension, which is lower by up to (Ωh)²/6 of the swing."
            ),
            f"S_peak = {coarse_peak:.5g} N": (
                f"Recurrence: implicit Euler on the same two masses at 60 Hz. So `tick` "
                f"understates the peak by {100 * (1 - coarse_peak / peak):.0f} %."
            ),
        },
        checks=[
            precisely("links.rope.stretch", lambda g: falls * stop.stretch(g.t - trip), plot=True),
            as_solved("stopping distance", stopping_distance, distance, "m"),
            as_solved("brake heat", last("parts.drum.brakeHeat"), stop.brake * distance, "J"),
            *map(peak_within_a_step, both),
            as_stepped("stopping distance of tick", stopping_distance, coarse_distance, "m"),
            as_stepped("peak rope tension of tick", peak_tension, coarse_peak, "N"),
        ],
    )
