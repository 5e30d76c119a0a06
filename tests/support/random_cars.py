"""Random cars for the native engine, with many options of the chassis, the tyres and the road."""

from functools import partial

import numpy as np

from shaftnet.adapters._tyres.tir import read_tir
from support.fmus import HERE

CORNERS = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
FITTED_EFFECTS = {"QDZ1": 0.1, "QBZ1": 9, "QCZ1": 1.2, "PTX1": 1.5, "PTY1": 2, "PTY2": 1.8}


def some_of(pick, **fields):
    return {key: value for key, value in fields.items() if pick.random() < 0.4}


def random_tyre(pick):
    effects = {"verticalStiffness": pick.uniform(1e5, 4e5), "trail": 0.03, "camberStiffness": 3000}
    effects |= {"relaxationLength": pick.uniform(0, 0.6), "slipRelaxationLength": 0.1}
    if (chance := pick.random()) < 0.4:
        law = {"coefficients": read_tir(HERE / "small.tir") | FITTED_EFFECTS}
    else:
        law = {key: pick.uniform(3e4, 2e5) for key in ("slipStiffness", "corneringStiffness")}
        law["rollingResistance"] = pick.choice((0, 0.015))
    tyre = {"name": "tyre", "grip": pick.uniform(0.2, 1.3), **law, **some_of(pick, **effects)}
    if chance < 0.3:
        fitted = ("trail", "relaxationLength", "slipRelaxationLength")
        tyre["fromFile"] = [effect for effect in fitted if effect not in tyre]
    return tyre


def random_strut(pick, load):
    rate, damping = load * pick.uniform(5, 25), load * pick.uniform(0.2, 1.2)
    spring = {"x": [-0.1, 0, 0.05, 0.1], "values": [rate * x for x in (-0.1, 0, 0.05, 0.2)]}
    damper = {"x": [-1, 0, 0.2, 1], "values": [damping * x for x in (-1.5, 0, 0.2, 0.6)]}
    lean = pick.choice((0.01, {"x": [-0.1, 0.1], "values": [0.02, -0.03]}))
    return {
        **pick.choice(({"stiffness": rate}, {"springCurve": spring}, {})),
        **pick.choice(({"damping": damping}, {"damperCurve": damper}, {})),
        **some_of(pick, travel=pick.uniform(0.02, 0.2), toe=lean, camber=lean, mass=load / 120),
    }


def random_ground(pick):
    def heights(count):
        return [pick.uniform(-0.05, 0.05) for _ in range(count)]

    bumps = {"x": [-9, 3, 5, 12], "values": heights(4)}
    field = {"x": [-9, 4, 20], "y": [-9, 0], "values": [heights(2) for _ in range(3)]}
    return some_of(
        pick,
        grade=pick.uniform(-0.2, 0.2),
        bank=pick.uniform(-0.1, 0.1),
        height=pick.choice((bumps, field)),
        left=bumps,
        roughness={"isoClass": pick.choice("ACD"), "seed": pick.randrange(9), "length": 100},
        patches=[{"x": [2, 15], "y": [-5, 9], "grip": pick.choice((0, 0.1, 1.2))}],
    )


def random_car(pick):
    """The keys of a scene. Until its inputs are set, nothing drives it but its weight."""
    mass, ahead, aside = pick.uniform(500, 2500), pick.uniform(1, 1.6), pick.uniform(0.7, 0.9)
    body = {"name": "car", "mass": mass, "inertia": [0.4 * mass, 1.5 * mass, 1.7 * mass]}
    body |= {"position": [0, -5], "initialSpeed": pick.choice((0, -5, pick.uniform(0, 40)))}
    body["steering"] = {"wheels": ["fl", "fr"], "ackermann": pick.uniform(-1, 1)}
    body |= some_of(pick, drag=0.4, downforce=1, wheelMoments=True, heading=pick.uniform(-3, 3))
    wheel = {"body": "car", "radius": 0.3, "tyre": "tyre", "inertia": pick.uniform(0.5, 3)}
    wheel |= random_strut(pick, 9.81 * mass / 4)
    links = {"antiRoll": 10 * mass, "rollCentre": 0.1, "antiDive": 0.3, "antiSquat": 0.4}
    diff = {"name": "diff", "kind": "differential", "input": "motor", "a": "left", "b": "right"}
    return {
        "bodies": [body],
        "wheels": [
            {"name": name, "position": [x * ahead, y * aside, -0.2], **wheel}
            for name, (x, y) in CORNERS.items()
        ],
        "axles": [
            {"wheels": pair, **some_of(pick, **links)}
            for pair in (["fl", "fr"], ["rl", "rr"])
            if pick.random() < 0.5
        ],
        "tyres": [random_tyre(pick)],
        "ground": random_ground(pick),
        "parts": [
            {"name": "motor", "inertia": 0.1},
            *({"name": "left", "wheel": "rl"}, {"name": "right", "wheel": "rr"}),
        ],
        "links": [diff | {"ratio": 4, **some_of(pick, bias=3, preload=50, efficiency=0.9)}],
    }


def random_driving(pick, duration):
    """Inputs that are harsh enough to spin and to lock the wheels."""
    times = np.linspace(0, duration, 6)
    limits = {"motor.torque": (-500, 900), "car.steeringAngle": (-0.5, 0.5)}
    limits |= {f"{name}.brakeTorque": (0, 3000) for name in CORNERS}
    return {
        name: partial(
            np.interp, xp=times, fp=[pick.choice((0, pick.uniform(*limit))) for _ in times]
        )
        for name, limit in limits.items()
    }
