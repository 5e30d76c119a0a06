"""Adds excitations, Cardan joints, meshes, bars and springs that are not linear to a network."""

import math

import numpy as np
from random_networks import Layer, a_limit, a_ratio, decades, from_stock, signed, sometimes


def a_spring_curve(rng):
    points, (windup, torque) = [], (-decades(rng, -2, -0.5), -decades(rng, -1, 2))
    for _ in range(rng.randint(1, 5)):
        points.append([windup, torque])
        windup += decades(rng, -2, -0.5)
        torque += sometimes(rng, 0.8, decades(rng, -1, 2))
    return [*points, [windup, max(torque, 0) + 1]]


def add_to_spring(rng, link):
    if rng.random() < 0.6:
        link["curve"] = from_stock(rng, a_spring_curve)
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


def a_bar(rng):
    diameter = decades(rng, -2, -0.7)
    bar = {"kind": "bar", "length": decades(rng, -1, 1), "diameter": diameter}
    bar |= {"shearModulus": decades(rng, 8, 11), "density": rng.uniform(1000, 8000)}
    bar |= {"elements": rng.choice([1, 1, 3]), "damping": sometimes(rng, 0.5, decades(rng, -2, 2))}
    return bar | rng.choice([{}, {"innerDiameter": diameter * rng.uniform(0, 0.9)}])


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


class Vibrations(Layer):
    def __init__(self, rng, model):
        parts, links = model["parts"], model["links"]
        self.links = links
        for number, link in enumerate(links):
            if link["kind"] == "spring":
                add_to_spring(rng, link)
            elif link["kind"] in ("shaft", "gear", "freewheel") and rng.random() < 0.6:
                ends = {key: link[key] for key in ("name", "a", "b")}
                links[number] = ends | rng.choice([a_cardan, a_mesh, a_bar])(rng)
        turning = [part["name"] for part in parts if "inertia" in part]
        self.excitations = [
            {"name": f"x{n}", "part": rng.choice(turning)}
            | (a_harmonic(rng) if rng.random() < 0.5 else from_stock(rng, some_cylinders))
            for n in range(rng.randint(0, 3))
        ]
        model["excitations"] = self.excitations

    def changes(self, rng):
        values = {"amplitude": signed(rng, -1, 3), "throttle": rng.random()}
        values |= {"friction": a_limit(rng), "stop": decades(rng, -3, 0), "bend": rng.random()}
        elements = [*self.excitations, *self.links]
        return [(e["name"], e, key, values[key]) for e in elements for key in values if key in e]

    def can_change(self, link):
        return link["kind"] not in ("cardan", "mesh", "bar") and "curve" not in link

    def drives(self, state):
        return [(x["part"], state.excitations[x["name"]].torque) for x in self.excitations]

    def check(self, tick, before, after):
        for each in self.excitations:
            tick.check_excitation(each, after.excitations[each["name"]])
