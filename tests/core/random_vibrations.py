"""Adds excitations, Cardan joints, meshes and springs that are not linear to a random network."""

import math

import numpy as np
from laws import check_precise_step, check_tick
from random_networks import a_limit, a_ratio, decades, random_change, signed, sometimes


def a_spring_curve(rng):
    points, (windup, torque) = [], (-decades(rng, -2, -0.5), -decades(rng, -1, 2))
    for _ in range(rng.randint(1, 5)):
        points.append([windup, torque])
        windup += decades(rng, -2, -0.5)
        torque += sometimes(rng, 0.8, decades(rng, -1, 2))
    return [*points, [windup, max(torque, 0) + 1]]


def add_to_spring(rng, link):
    if rng.random() < 0.6:
        link["curve"] = a_spring_curve(rng)
    if rng.random() < 0.6:
        link["friction"] = a_limit(rng)
    if rng.random() < 0.6:
        link["stop"] = sometimes(rng, 0.9, decades(rng, -3, 0))
        link |= {"stopStiffness": decades(rng, 0, 3), "stopDamping": sometimes(rng, 0.5, 3)}


def a_cardan(rng):
    return {"kind": "cardan", "bend": rng.uniform(-0.6, 0.6), "phase": rng.uniform(0, 7)}


def a_mesh(rng):
    radius = decades(rng, -2, 0)
    mesh = {"kind": "mesh", "ratio": a_ratio(rng) or 2, "radius": radius}
    mesh |= {"stiffness": decades(rng, 2, 9), "damping": sometimes(rng, 0.5, decades(rng, 0, 4))}
    if rng.random() < 0.5:
        mesh["backlash"] = radius * decades(rng, -3, -1)
    if rng.random() < 0.7:
        mesh |= {"teeth": rng.randint(1, 30), "transmissionError": radius * decades(rng, -5, -3)}
    return mesh


def a_harmonic(rng):
    order, amplitude = rng.choice([0.5, 1, 2, decades(rng, -1, 1)]), signed(rng, -1, 3)
    return {"order": order, "amplitude": amplitude, "phase": rng.uniform(-7, 7)}


def some_cylinders(rng):
    strokes, count, stroke = rng.choice([2, 4]), rng.randint(1, 6), decades(rng, -2, -1)
    angles = np.linspace(0, strokes * math.pi, 9).tolist()
    pressures = [rng.uniform(0, 1e6) for _ in angles[1:]]
    return {
        "kind": "cylinders",
        "strokes": strokes,
        "firingOrder": rng.sample(range(1, count + 1), count),
        "bore": decades(rng, -2, -1),
        "stroke": stroke,
        "rod": stroke * rng.uniform(1, 3),
        "reciprocatingMass": sometimes(rng, 0.5, decades(rng, -3, -1)),
        "throttle": rng.random(),
        "phase": rng.uniform(-7, 7),
        "pressure": {
            "angle": angles,
            "pressure": [*pressures, pressures[0]],
            "units": {"angle": "rad", "pressure": "Pa"},
        },
    }


class Vibrations:
    """What is added to one network. Its links are changed in place."""

    def __init__(self, rng, parts, links):
        self.parts, self.links = parts, links
        for number, link in enumerate(links):
            if link["kind"] == "spring":
                add_to_spring(rng, link)
            elif link["kind"] in ("shaft", "gear", "freewheel") and rng.random() < 0.6:
                ends = {key: link[key] for key in ("name", "a", "b")}
                links[number] = ends | rng.choice([a_cardan, a_mesh])(rng)
        turning = [part["name"] for part in parts if "inertia" in part]
        self.excitations = [
            {"name": f"x{n}", "part": rng.choice(turning)}
            | rng.choice([a_harmonic, some_cylinders])(rng)
            for n in range(rng.randint(0, 3))
        ]
        self.keys = {"excitations": self.excitations}

    def change(self, rng):
        """Changes one field in the dicts, and returns the same change for `set`."""
        values = {"amplitude": signed(rng, -1, 3), "throttle": rng.random()}
        values |= {"friction": a_limit(rng), "stop": decades(rng, -3, 0), "bend": rng.random()}
        elements = [*self.excitations, *self.links]
        options = [(each, key) for each in elements for key in values if key in each]
        if not options or rng.random() < 0.5:
            plain = [k for k in self.links if k["kind"] not in ("cardan", "mesh")]
            return random_change(rng, self.parts, [k for k in plain if "curve" not in k])
        element, key = rng.choice(options)
        element[key] = values[key]
        return element["name"], {key: values[key]}

    def check(self, before, after, step, is_precise):
        drives = [(x["part"], after.excitations[x["name"]].torque) for x in self.excitations]
        check = check_precise_step if is_precise else check_tick
        tick = check(self.parts, self.links, before, after, step, drives)
        for each in self.excitations if after.settled and not is_precise else ():
            tick.check_excitation(each, after.excitations[each["name"]])
