"""Adds what surrounds a random network: a road under its wheels, and hosts at its flanges."""

import math

from laws import EXACT, ROUNDING
from random_networks import Layer, a_limit, decades, signed, sometimes

STANDSTILL = 1e-3


def chassis_fields(rng):
    return {
        "mass": rng.choice([1000, decades(rng, -1, 5)]),
        "drag": sometimes(rng, 0.5, decades(rng, -2, 2)),
        "grade": sometimes(rng, 0.6, signed(rng, -2, 0)),
    }


def wheel_fields(rng):
    return {
        "radius": rng.choice([0.5, decades(rng, -2, 0)]),
        "inertia": sometimes(rng, 0.5, decades(rng, -2, 2)),
        "motorTorque": sometimes(rng, 0.4, signed(rng, 0, 4)),
        "brakeTorque": sometimes(rng, 0.4, a_limit(rng)),
        "grip": rng.choice([1, 1, 0, decades(rng, -2, 1)]),
        "slipStiffness": decades(rng, 2, 7),
        "rollingResistance": sometimes(rng, 0.5, decades(rng, -3, -1)),
    }


def turning_parts(model):
    return [part for part in model["parts"] if "inertia" in part]


def options_for(name, element, fields):
    return [(name, element, key, value) for key, value in fields.items()]


class Road(Layer):
    """A straight-line chassis. A part's `wheel` holds the dict of that wheel's fields."""

    def __init__(self, rng, model):
        self.chassis = chassis = chassis_fields(rng)
        if rng.random() < 0.7:
            chassis["initialSpeed"] = sometimes(rng, 0.6, signed(rng, -4, 2))
        self.hubs = rng.sample(turning_parts(model), rng.randint(1, 3))
        self.wheels = [{"name": f"w{n}", **wheel_fields(rng)} for n in range(len(self.hubs))]
        for hub, wheel in zip(self.hubs, self.wheels, strict=True):
            hub["wheel"] = wheel
        if len(self.wheels) > 1 and rng.random() < 0.5:
            chassis |= {"height": decades(rng, -1, 0.5), "wheelbase": 2}
            for wheel, axle in zip(self.wheels, ("front", "rear", "rear"), strict=False):
                wheel["axle"] = axle
        model |= {"chassis": chassis, "wheels": self.wheels}

    def authored(self, element):
        return {"wheel": element["wheel"]["name"]} if "wheel" in element else {}

    def changes(self, rng):
        wheel = rng.choice(self.wheels)
        of_wheel = options_for(wheel["name"], wheel, wheel_fields(rng))
        return of_wheel + options_for("chassis", self.chassis, chassis_fields(rng))

    def drives(self, state):
        return [
            (hub["name"], -state.wheels[wheel["name"]].force * wheel["radius"])
            for hub, wheel in zip(self.hubs, self.wheels, strict=True)
        ]

    def check(self, tick, before, after):
        chassis = self.chassis
        start, end = (state.bodies["chassis"].speed for state in (before, after))
        slope, weight = math.atan(chassis["grade"]), 9.81 * chassis["mass"]
        forces = [wheel.force for wheel in after.wheels.values()]
        forces += -weight * math.sin(slope), -chassis["drag"] * abs(start) * end
        size, per_speed = sum(map(abs, forces)), chassis["mass"] / tick.step
        speed_noise = tick.speed_noise + ROUNDING * (abs(start) + abs(end) + size / per_speed)
        extra = EXACT * size + per_speed * speed_noise
        tick.assert_torque(per_speed * (end - start), sum(forces), "chassis balance", extra)
        pressing = weight * math.cos(slope)
        for hub, wheel in zip(self.hubs, self.wheels, strict=True):
            at_rest = pressing / len(self.wheels)
            load = self.shifted(wheel, at_rest, pressing, before) if "axle" in wheel else at_rest
            limit, force = wheel["grip"] * load, after.wheels[wheel["name"]].force
            rounding = EXACT * wheel["grip"] * pressing
            assert abs(force) <= limit + rounding, f"{wheel['name']}: over its grip"
            # Any slip beyond what the force needs is sliding.
            needed = force * abs(start) / wheel["slipStiffness"] * (abs(start) >= STANDSTILL)
            rim, tolerance = tick.slip((wheel["radius"], hub["name"]))
            sliding = rim - end - needed
            if abs(sliding) > tolerance + EXACT * (abs(start) + abs(end)) + speed_noise:
                tick.assert_torque(force, math.copysign(limit, sliding), wheel["name"], rounding)
            self.check_brake(tick, hub["name"], wheel, at_rest)

    def shifted(self, wheel, at_rest, pressing, before):
        """Its load under the forces of the tick before."""
        pushing = sum(each.force for each in before.wheels.values()) if before.time else 0
        moved = pushing * self.chassis["height"] / self.chassis["wheelbase"]
        sharing = sum(each["axle"] == wheel["axle"] for each in self.wheels)
        gained = (moved if wheel["axle"] == "rear" else -moved) / sharing
        return min(max(at_rest + gained, 0), pressing / sharing)

    @staticmethod
    def check_brake(tick, hub, wheel, load):
        """No output gives its torque, which is what the links and the tyre leave unexplained."""
        torque = sum(tick.on_part[hub]) - tick.end[hub].link_torque
        limit = wheel["brakeTorque"] + wheel["rollingResistance"] * load * wheel["radius"]
        extra = EXACT * tick.torque_size[hub]
        tick.assert_friction(f"{wheel['name']} brake", torque, limit, (1, hub), extra=extra)


def flange_fields(rng, kind):
    if kind == "speed":
        return {"speed": sometimes(rng, 0.7, signed(rng, -1, 2))}
    return {"torque": signed(rng, -1, 4), "slope": sometimes(rng, 0.5, decades(rng, -2, 3))}


class Flanges(Layer):
    """Their hosts give random signals, and take no notice of the answers."""

    def __init__(self, rng, model):
        self.flanges = {}
        for part in rng.sample(turning_parts(model), rng.randint(0, 2)):
            kind = rng.choice(("torque", "speed"))
            part["flange"] = self.flanges[part["name"]] = {"input": kind}
            part["flange"] |= flange_fields(rng, kind)
            part["flange"] |= {"inertia": decades(rng, -2, 2)} if kind == "speed" else {}

    def changes(self, rng):
        return [
            option
            for part, flange in self.flanges.items()
            for option in options_for(f"{part}.flange", flange, flange_fields(rng, flange["input"]))
        ]

    def drives(self, state):
        return [(part, -state.flanges[part].torque) for part in self.flanges]

    def check(self, tick, before, after):
        for part, flange in self.flanges.items():
            if flange["input"] == "torque":
                gained = tick.end[part].speed - tick.start[part].speed
                given = flange["torque"] - flange["slope"] * gained
                extra = EXACT * abs(flange["torque"]) + flange["slope"] * tick.speed_noise
                tick.assert_torque(-after.flanges[part].torque, given, f"{part} flange", extra)
