"""A plain car for the tests of suspension, steering and roads, on either engine."""

import numpy as np
import pytest

from shaftnet.fmus import Scene

G, BODY, WHEEL, RADIUS, SPRING, DAMPER = 9.81, 1200.0, 20.0, 0.3, 30_000.0, 2500.0
AHEAD, ASIDE, DROP = 1.25, 0.75, 0.25
MASS, HEIGHT = BODY + 4 * WHEEL, RADIUS + DROP
MOMENTS = (450.0, 1800.0, 2000.0)
PLACES = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
FRONT, REAR = ["fl", "fr"], ["rl", "rr"]
# A joint anywhere in the scene puts all its bodies on MuJoCo.
_ASIDE = {"name": "post", "mass": 1, "inertia": [1, 1, 1], "position": [0, 50, 5]}
_JOINT = {"name": "pin", "kind": "hinge", "body": "post"}

on_both_engines = pytest.mark.parametrize(
    "jointed", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["native", "jointed"]
)


def car(jointed=False, body=None, wheel=None, each=None, tyre=None, **keys):
    """`wheel` holds fields of every wheel, where None removes one, and `each` those of some."""
    common = {"body": "car", "radius": RADIUS, "mass": WHEEL, "inertia": 1.0, "tyre": "plain"}
    common |= {"stiffness": SPRING, "damping": DAMPER} | (wheel or {})
    wheels = [
        {"name": name, "position": [x * AHEAD, y * ASIDE, -DROP]}
        | {key: value for key, value in common.items() if value is not None}
        | (each or {}).get(name, {})
        for name, (x, y) in PLACES.items()
    ]
    bodies = [{"name": "car", "mass": BODY, "inertia": list(MOMENTS)} | (body or {})]
    if jointed:
        bodies, keys = [*bodies, _ASIDE], keys | {"joints": [_JOINT]}
    tyres = [{"name": "plain", "rollingResistance": 0} | (tyre or {})]
    return Scene(bodies=bodies, wheels=wheels, tyres=tyres, **keys)


def end(result, name):
    return float(result[name][-1])


def of_wheels(result, field, row=-1):
    return np.array([float(result[f"wheels.{name}.{field}"][row]) for name in PLACES])
