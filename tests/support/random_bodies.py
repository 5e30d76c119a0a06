"""Random mechanisms under random inputs."""

from pathlib import Path

import numpy as np

from shaftnet import ModelError, SimulationError
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.component import SceneComponent, scene_recipe
from support.random_cars import random_car

STEP = 1 / 30
AXES = ("linX", "linY", "linZ", "angX", "angY", "angZ")
KINDS = ("fixed", "hinge", "ball", "prismatic", "generic", "spring", "rope", "rail")
# The inputs that change what is joined to what get half of the writes.
SWITCHES = ("active", "place", "reattach", "connected", "motorMode")


def vector(pick, size):
    return [pick.uniform(-size, size) for _ in range(3)]


def random_body(pick, n):
    body = {"name": f"b{n}", "mass": pick.uniform(1, 9), "position": [n, 0, pick.uniform(0.3, 0.6)]}
    shapes = [
        {"size": [0.4, 0.3, 0.2], "initialSpin": vector(pick, 9)},
        {"shape": "sphere", "size": [0.2], "initialVelocity": vector(pick, 3)},
        {"shape": "cylinder", "size": [0.2, 0.1]},
        {"inertia": [0.2, 0.3, 0.4], "drag": 0.5},
        {"size": [0.4, 0.4, 0.4], "soft": {"young": 1e5}},
    ]
    return body | pick.choices(shapes, (3, 2, 2, 2, 1))[0]


def random_joint(pick, n, bodies):
    body, other = pick.sample([*bodies, bodies[0]], 2)
    kind = pick.choice(KINDS)
    joint = {"name": f"j{n}", "kind": kind, "body": body["name"]}
    if other is not body and kind != "rail":
        joint["connected"] = other["name"]
    if "soft" in body and pick.random() < 0.7:
        joint["region"] = {"nearest": vector(pick, 0.5)}
    elif kind != "rail":
        joint["localAnchor"] = vector(pick, 0.3)
    if kind == "generic":
        joint["lockedAxes"] = pick.sample(AXES, pick.randint(1, 5))
    if kind == "rope":
        joint["maxDistance"] = len(bodies) + 1
    if kind == "rail":
        path = [np.add(body["position"], [k - 1, 0, 0.2 * (k - 1) ** 2]).tolist() for k in range(3)]
        joint |= {"path": path, "ends": pick.choice(("open", "capped")), "friction": 0.1}
    if kind not in ("fixed", "spring", "rope"):
        joint |= {"motorMode": pick.choice(("none", "velocity", "position")), "motorMaxForce": 20}
    if kind != "rail" and pick.random() < 0.15:
        joint["latchReach"] = 1.5
    return joint | {"breakForce": pick.choice((0, 40, 400))}


def hoist(pick):
    """A network turns a pinion, whose wheel winds a rope."""
    gear = {"mass": 2, "inertia": [0.02] * 3}
    hinge = {"kind": "hinge", "axis": [0, 0, 1], "breakForce": pick.choice((0, 150))}
    mesh = {"name": "mesh", "a": "pinion", "b": "wheel", "radiusA": 0.1, "radiusB": 0.2}
    return {
        "bodies": [
            {"name": "pinion", "position": [0, 3, 4], **gear},
            {"name": "wheel", "position": [0.3, 3, 4], **gear},
            {"name": "load", "position": [0.3, 3, 0.5], "mass": 5, "size": [0.3] * 3},
        ],
        "joints": [{"name": f"{name}Axle", "body": name, **hinge} for name in ("pinion", "wheel")],
        "meshes": [mesh | pick.choice(({}, {"faceWidth": 0.02}))],
        "winches": [{"name": "rope", "drum": "wheelAxle", "radius": 0.1, "end": "load"}],
        "parts": [{"name": "drive", "joint": "pinionAxle", "torque": 3, "damping": 1}],
    }


def random_actuator(pick, n, bodies):
    mode = {"mode": "jammable", "maxTorque": 5} if n else {}
    kinds = [
        {"kind": "force", "dir": vector(pick, 1), "magnitude": 30, "at": vector(pick, 0.2)},
        {
            "kind": "impulse",
            "dir": [0, 1, 1],
            "magnitude": 2,
            "profile": {"pulse": {"period": 0.2}},
        },
        {"kind": "motor", "axis": vector(pick, 1), "speed": 9, "maxTorque": 5},
        {"kind": "spin", "axis": [0, 0, 1], "speed": 4, **mode},
        {
            "kind": "blade",
            "oar": {"pivot": [0, 0, -1], "reach": [0, 1, 0], "arc": [-1, 1], "period": 1},
        },
    ]
    return {"name": f"a{n}", "node": pick.choice(bodies)["name"], **pick.choice(kinds)}


def random_scene(pick):
    """One in five has nothing that needs MuJoCo."""
    if pick.random() < 0.2:
        keys = random_car(pick)
        free = {"mass": 2, "inertia": [1, 2, 2.5], "position": [0, 0, 5], "drag": 1}
        keys["bodies"].append({"name": "free", "initialSpin": vector(pick, 40), **free})
        return keys
    bodies = [random_body(pick, n) for n in range(pick.choice((2, 3, 5, 12)))]
    rigid = [body for body in bodies if "soft" not in body]
    keys = {
        "bodies": bodies,
        "joints": [random_joint(pick, n, bodies) for n in range(pick.randint(1, len(bodies) + 2))],
        "actuators": [random_actuator(pick, n, rigid) for n in range(2 if rigid else 0)],
    }
    car = random_car(pick)
    # On MuJoCo tyres are rigid, and the other bodies must start above the ground.
    car["ground"] |= {"grade": -0.02, "bank": 0}
    car["tyres"][0].pop("verticalStiffness", None)
    for more in (hoist(pick), car):
        if pick.random() < 0.4:
            keys |= {key: keys[key] + more[key] if key in keys else more[key] for key in more}
    return keys


def random_write(pick, variables):
    inputs = [n for n, variable in enumerate(variables) if variable.role == "input"]
    switches = [n for n in inputs if variables[n].name.endswith(SWITCHES)]
    while True:
        number = pick.choice(pick.choice((inputs, switches or inputs)))
        variable = variables[number]
        wild = pick.choice((0, -1, 1e-12, 100, 1e30)) if pick.random() < 0.1 else pick.gauss(0, 0.5)
        value = pick.randint(0, 3) if variable.discrete else (variable.start or 0) + wild
        if variable.hint_for(value) is None:
            return number, value


def play(run, script):
    """Every value after each step, and the message of any failure."""
    rows = []
    try:
        for writes in script:
            for number, value in writes:
                run.set(number, value)
            run.step(STEP)
            rows.append([run.get(n) for n in range(len(run.variables))])
    except (ModelError, SimulationError) as error:
        return rows, str(error)
    return rows, None


def run_at_random(keys, pick):
    """Returns what happened. A restored state must play on to the same numbers."""
    prepared = Scene(**keys)._prepared
    variables = prepared.settable | prepared.outputs
    shown = [variable for name, variable in variables.items() if name in prepared.layout.names]
    recipe = scene_recipe(prepared, shown, STEP)
    run = SceneComponent(recipe.data, Path())
    run.start(0.0)
    script = [[random_write(pick, run.variables) for _ in range(2)] for _ in range(16)]
    rows, failure = play(run, script[:6])
    if not failure:
        saved = run.save()
        rows, failure = play(run, script[6:])
        run.restore(saved)
        again, second_failure = play(run, script[6:])
        names = [variable.name for variable in run.variables]
        for row, other in zip(rows, again, strict=False):
            differing = [(n, a, b) for n, a, b in zip(names, row, other, strict=True) if a != b]
            assert not differing, differing[:5]
        assert (len(rows), failure) == (len(again), second_failure)
    assert np.isfinite(rows).all()
    last = zip(run.variables, rows[-1] if rows else (), strict=False)
    events = [v.name.split(".")[-2] for v, value in last if v.name.endswith(".count") and value]
    return ["failed" if failure else "finished", *events]
