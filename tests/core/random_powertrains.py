"""Adds batteries, motors, engines, a transmission and lossy sets to a random network."""

import math

import numpy as np
from laws import EXACT
from random_networks import (
    Layer,
    add_features,
    decades,
    for_each_gear,
    from_stock,
    signed,
    sometimes,
)

RPM = math.pi / 30


def some_of(rng, **fields):
    return {key: value for key, value in fields.items() if rng.random() < 0.35}


def rising(rng, low, high, count):
    return sorted(rng.sample(range(low, high, (high - low) // 100), count))


def a_grid(rng, low, high):
    return [[rng.uniform(low, high) for _ in range(3)] for _ in range(2)]


def a_share_map(rng, low, high):
    if rng.random() < 0.5:
        shares = a_grid(rng, low, high)[0]
        return {
            "power": rising(rng, 0, 10**5, 3),
            "efficiency": shares,
            "steps": rng.random() < 0.5,
        }
    axes = {"rpm": rising(rng, 0, 8000, 2), "torque": rising(rng, 0, 400, 3)}
    return axes | {"efficiency": a_grid(rng, low, high)}


def a_full_load(rng):
    return [[rpm, rng.uniform(20, 400)] for rpm in rising(rng, 2000, 8000, rng.randint(2, 5))]


def random_battery(rng, name):
    volts = decades(rng, 0, 3)
    # Some hold so little that one tick empties or fills them.
    return {
        "name": name,
        "capacity": decades(rng, -2, 5),
        "voltage": rng.choice([volts, [0.7 * volts, 0.9 * volts, volts]]),
        "resistance": sometimes(rng, 0.7, decades(rng, -3, 1)),
        "initialCharge": rng.choice([0, 1, rng.random(), rng.random()]),
        **some_of(
            rng,
            load=decades(rng, 0, 4),
            current=signed(rng, -1, 2),
            efficiency=rng.uniform(0.5, 1),
            maxPower=decades(rng, 1, 5),
            maxChargePower=decades(rng, 1, 5),
            series=rng.randint(1, 100),
            parallel=rng.randint(1, 4),
            heatCapacity=decades(rng, 1, 5),
        ),
        **rng.choice(
            [{}, {"rcResistance": [decades(rng, -3, 0)], "rcTime": [decades(rng, -4, 2)]}]
        ),
    }


def a_demand(rng):
    return rng.choice([0, 1, -1, rng.uniform(-1, 1)])


def random_motor(rng, name, part):
    losses = {"rpm": [0, 5000], "torque": [0, 50, 300], "loss": a_grid(rng, 0, 3000)}
    return {
        "name": name,
        "part": part,
        "maxTorque": rng.choice([10, 20, decades(rng, -1, 4)]),
        "demand": a_demand(rng),
        "efficiency": rng.choice([1, rng.uniform(0.3, 1), a_share_map(rng, 0.3, 1)]),
        **some_of(
            rng,
            maxPower=decades(rng, 1, 6),
            maxSpeed=decades(rng, 0, 3),
            curve=a_full_load(rng),
            loss=losses,
            lag=decades(rng, -4, 0),
        ),
    }


def random_engine(rng, name, part):
    return {
        "name": name,
        "part": part,
        "curve": a_full_load(rng),
        "throttle": abs(a_demand(rng)),
        "on": rng.random() < 0.8,
        **rng.choice([{}, {"idleSpeed": rng.uniform(30, 100)}]),
        **some_of(
            rng,
            motoring=rng.choice([20, [[0, -rng.uniform(0, 30)], [6000, -rng.uniform(30, 80)]]]),
            fuel=a_share_map(rng, 0.05, 0.45),
            idleFuel=decades(rng, -5, -3),
            fuelCut=False,
            load=decades(rng, 1, 4),
            lag=decades(rng, -4, 0),
        ),
    }


def add_losses(rng, link):
    if link["kind"] in ("differential", "planetary"):
        add_features(rng, link, "efficiency")
    elif link["kind"] == "gearbox" and rng.random() < 0.25:
        link["efficiency"] = for_each_gear(rng)
    elif link["kind"] == "clutch":
        add_features(rng, link, "drag")


def envelope(motor, speed):
    """The least of its limits, but for its top speed."""
    speed, limits = max(abs(speed), 1e-300), [motor["maxTorque"]]
    if "curve" in motor:
        rpm, torques = np.transpose(motor["curve"])
        limits.append(np.interp(speed / RPM, rpm, torques) * min(1, rpm[-1] * RPM / speed))
    return min(*limits, motor.get("maxPower", math.inf) / speed)


class Powertrain(Layer):
    def __init__(self, rng, model):
        parts, links = model["parts"], model["links"]
        for link in links:
            add_losses(rng, link)
        turning = [part["name"] for part in parts if "inertia" in part]
        self.batteries = [
            from_stock(rng, random_battery, f"b{n}") for n in range(rng.randint(0, 2))
        ]
        self.motors = [
            from_stock(rng, random_motor, f"m{n}", rng.choice(turning))
            for n in range(rng.randint(0, 3))
        ]
        for motor in self.motors:
            if self.batteries and rng.random() < 0.8:
                motor["battery"] = rng.choice(self.batteries)["name"]
        self.engines = [
            from_stock(rng, random_engine, f"e{n}", rng.choice(turning))
            for n in range(rng.randint(0, 2))
        ]
        model |= {"batteries": self.batteries, "motors": self.motors, "engines": self.engines}
        self.shifted = [link for link in links if link["kind"] == "clutch" and rng.random() < 0.7]
        self.box = None
        if self.shifted:
            names = [link["name"] for link in self.shifted]
            gears = {gear: [name for name in names if rng.random() < 0.5] for gear in (1, 2)}
            time = rng.choice([0, 0.05, 0.4])
            self.box = {"name": "box", "gears": gears | {3: names}, "gear": 1, "shiftTime": time}
            model["transmissions"] = [self.box]
            # The transmission decides how far they close, so only their capacity is known.
            for link in self.shifted:
                link["engage"] = None

    def changes(self, rng):
        options = [(motor, "demand", a_demand(rng)) for motor in self.motors]
        options += [(engine, "throttle", abs(a_demand(rng))) for engine in self.engines]
        options += [(engine, "on", not engine["on"]) for engine in self.engines]
        options += [(battery, "load", decades(rng, 0, 5)) for battery in self.batteries]
        options += [(self.box, "gear", rng.randint(0, 3))] * (2 if self.box else 0)
        return [(element["name"], element, key, value) for element, key, value in options]

    def can_change(self, link):
        return link not in self.shifted

    def drives(self, state):
        drives = [(m["part"], state.motors[m["name"]].torque) for m in self.motors]
        return drives + [(e["part"], state.engines[e["name"]].torque) for e in self.engines]

    def check_any_step(self, before, after):
        for battery in self.batteries:
            assert 0 <= after.batteries[battery["name"]].charge <= 1, f"{battery['name']}: charge"
        for engine in self.engines:
            burnt = [state.engines[engine["name"]].fuel for state in (before, after)]
            assert burnt[0] <= burnt[1], f"{engine['name']}: makes fuel"
            assert engine["on"] or burnt[0] == burnt[1], f"{engine['name']}: burns while off"

    def check(self, tick, before, after):
        for motor in self.motors:
            self.check_motor(motor, before, after, tick.speed_noise)

    def check_motor(self, motor, before, after, speed_noise):
        name, state = motor["name"], after.motors[motor["name"]]
        start, end = (each.parts[motor["part"]].speed for each in (before, after))
        most = envelope(motor, end)
        # The envelope is solved as straight lines, within 0.2 % of its power.
        slack = 0.002 * most
        assert abs(state.torque) <= most + slack, f"{name}: {state.torque} is over {most}"
        if "lag" not in motor and abs(end) < 0.999 * motor.get("maxSpeed", math.inf):
            wanted = motor["demand"] * state.share * most
            assert abs(state.torque - wanted) <= slack, f"{name}: {state.torque} is not {wanted}"
        shaft = state.torque * (start + end) / 2
        # Past its top speed, its torque is the difference of two large ones.
        rounding = motor["maxTorque"] * (EXACT * (abs(start) + abs(end)) + speed_noise)
        assert state.power >= shaft - rounding, f"{name}: makes energy"
