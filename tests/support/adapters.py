"""A component addressed by name, a car to test with, and a stand-in for the network."""

from pathlib import Path

import numpy as np
import pytest

from shaftnet.adapters._multibody import bodies_of
from support.common import DATA

SMALL_TIR = Path(__file__).with_name("small.tir")
G = 9.81
AXES = ("surge", "sway", "heave", "roll", "pitch", "yaw")
FRONT, REAR, HALF_TRACK, HUB_DROP, RADIUS = 1.2, 1.5, 0.8, 0.25, 0.3
SPRUNG, UNSPRUNG = 1400.0, 25.0
MASS = SPRUNG + 4 * UNSPRUNG
HUBS = {
    "fl": (FRONT, HALF_TRACK),
    "fr": (FRONT, -HALF_TRACK),
    "rl": (-REAR, HALF_TRACK),
    "rr": (-REAR, -HALF_TRACK),
}


def reference_file(name):
    path = DATA / "tyres" / name
    if not path.exists():
        pytest.skip("the reference data in ../shared/data is absent")
    return path


class Named:
    def __init__(self, component):
        self.component = component
        self.index = {variable.name: n for n, variable in enumerate(component.variables)}
        self.step = component.step
        component.start(0.0)

    def __getitem__(self, name):
        return self.component.get(self.index[name])

    def __setitem__(self, name, value):
        self.component.set(self.index[name], value)

    def run(self, duration, step=1 / 60):
        for _ in range(round(duration / step)):
            self.step(step)
        return self

    def outputs(self):
        return {v.name: self[v.name] for v in self.component.variables if v.role == "output"}


def car_data(body=None, wheel=None, **top):
    return {
        "bodies": [{"name": "car", "mass": SPRUNG, "inertia": [500, 2200, 2400], **(body or {})}],
        "wheels": [
            {
                "name": name,
                "body": "car",
                "position": [x, y, -HUB_DROP],
                "radius": RADIUS,
                "mass": UNSPRUNG,
                **(wheel or {}),
            }
            for name, (x, y) in HUBS.items()
        ],
        **top,
    }


def car(body=None, wheel=None, engine=bodies_of, **top):
    return Named(engine(car_data(body, wheel, **top)))


def ports(bodies, field):
    return np.array([bodies[f"ports.car.{axis}.{field}"] for axis in AXES])


def lever(bodies, wheel, direction):
    return np.array([bodies[f"wheels.{wheel}.{direction}{axis.capitalize()}"] for axis in AXES])


def send(bodies, sent, sent_time):
    for axis, impulse in zip(AXES, sent, strict=True):
        bodies[f"car.{axis}.sent"] = impulse
        bodies[f"car.{axis}.sentTime"] = sent_time


class Holder:
    """Stands in for the network: holds each (wheel, direction) of `rows` still."""

    def __init__(self, bodies, step, *, late, rows=None, body_steps=1):
        self.bodies, self.step, self.late, self.body_steps = bodies, step, late, body_steps
        self.rows = rows or [(wheel, way) for wheel in HUBS for way in ("along", "across")]
        self.sent, self.time = np.zeros(6), 0.0

    def advance(self):
        """One step of both sides; gives the ports' forces."""
        bodies = self.bodies
        if self.late:
            send(bodies, self.sent, self.time)
        self.time += self.step
        inverse = ports(bodies, "inverseInertia")
        free = (
            ports(bodies, "speed")
            + ports(bodies, "acceleration") * (self.time - ports(bodies, "receivedTime"))
            + inverse * (self.sent - ports(bodies, "received"))
        )
        levers = np.array([lever(bodies, *row) for row in self.rows])
        impulse = -levers.T @ np.linalg.lstsq(levers * inverse @ levers.T, levers @ free, 1e-10)[0]
        self.sent = self.sent + impulse
        if not self.late:
            send(bodies, self.sent, self.time)
        for _ in range(self.body_steps):
            bodies.step(self.step / self.body_steps)
        return impulse / self.step

    def run(self, duration):
        return np.array([self.advance() for _ in range(round(duration / self.step))])
