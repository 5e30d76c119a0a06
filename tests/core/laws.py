"""Checks one tick against the laws themselves, from two states and the fields in effect."""

import dataclasses
import math
from bisect import bisect
from collections import defaultdict
from itertools import pairwise

import numpy as np

EXACT = 1e-9
# What a double's last digits can add up to, as a share of the largest value around.
ROUNDING = 1e-13
# Those whose torque on b may differ from what their ratio makes of that on a.
GIVING_KINDS = ("gear", "gearbox", "converter", "bar")
AROUND = 0.05 * np.exp(2j * np.pi * np.arange(16) / 16)


def inertia_of(part):
    wheel = part.get("wheel", {})
    return part.get("mass") or wheel.get("inertia") or part.get("inertia") or 0.001


def source_torque(part, speed):
    throttle, rpm = part.get("throttle", 0), speed * 30 / math.pi
    if "mass" in part:
        return part["force"] - part["hangs"] * part["mass"] * 9.81
    steady = part["torque"] + part.get("wheel", {}).get("motorTorque", 0)
    if table := part.get("map"):
        curve = [np.interp(throttle, table["throttle"], row) for row in table["torque"]]
        return steady + np.interp(rpm, table["rpm"], curve)
    if "curve" in part:
        mirrored = math.copysign(1, throttle) * rpm
        return steady + throttle * np.interp(mirrored, *zip(*part["curve"], strict=True))
    return steady


def as_turning(state):
    """A travelling part's forces, under the names of torques."""
    if state.force is None:
        return state
    forces = {"brake_torque": state.brake_force, "link_torque": state.link_force}
    return dataclasses.replace(state, torque=state.force, **forces)


def gearbox_ratio(link):
    gear = link["gear"]
    return gear and [ratio for ratio in link["ratios"] if ratio * gear > 0][abs(gear) - 1]


def converter_torques(link, pump, turbine):
    """Taken from the pump, and put on the turbine."""
    overruns = abs(turbine) > abs(pump)
    faster, slower = (turbine, pump) if overruns else (pump, turbine)
    s = slower / faster if faster else 0
    factors, ratios = (
        list(zip(*link[key], strict=True)) for key in ("capacityFactor", "torqueRatio")
    )
    torque = faster * abs(faster) / np.interp(s, *factors) ** 2
    torque *= min(1, (1 - s) / (1 - factors[0][-1]))
    if overruns:
        return -torque, -torque * (1 + max(-s, 0) * (np.interp(s, *ratios) - 1))
    return torque, torque * np.interp(s, *ratios)


def contact_torque(link, depth, rate):
    spring = link["stiffness"] * max(depth, 0)
    return spring + min(max(link["damping"] * rate, -spring), spring)


def spring_torque(link, windup, slip):
    if link["kind"] == "drum":
        return contact_torque(link, windup, slip)
    torque = curve_torque(link["curve"], windup) if "curve" in link else 0
    if "stop" in link:
        stop = {"stiffness": link["stopStiffness"], "damping": link["stopDamping"]}
        torque += flank_torque(stop, link["stop"], windup, slip)
    if play := link.get("backlash", 0) / 2:
        return torque + flank_torque(link, play, windup, slip)
    return torque + link["stiffness"] * windup + link["damping"] * slip


def flank_torque(link, play, windup, slip):
    return sum(way * contact_torque(link, way * windup - play, way * slip) for way in (1, -1))


def curve_torque(points, windup):
    """Straight on past its ends."""
    after = bisect([x for x, _ in points], windup, 1, len(points) - 1)
    (x0, y0), (x1, y1) = points[after - 1 : after + 1]
    return y0 + (y1 - y0) * (windup - x0) / (x1 - x0)


def curve_energy(points, windup):
    """The area under it, from where its torque is 0."""
    windups, torques = zip(*points, strict=True)
    rest = float(np.interp(0, torques, windups))
    low, high = sorted((rest, windup))
    corners = [low, *(x for x in windups if low < x < high), high]
    strips = ((b - a) * curve_torque(points, (a + b) / 2) for a, b in pairwise(corners))
    return math.copysign(1, windup - rest) * sum(strips)


def cylinder_torque(engine, angle, speed):
    """Of one cylinder, with the piston's motion differentiated in the complex plane."""
    radius, rod, table = engine["stroke"] / 2, engine["rod"], engine["pressure"]
    near = angle % math.tau + AROUND
    travel = -radius * np.cos(near) - np.sqrt(rod**2 - (radius * np.sin(near)) ** 2)
    first, second = (n * (travel @ AROUND**-n).real / len(AROUND) for n in (1, 2))
    pressure = np.interp(angle % (engine["strokes"] * math.pi), table["angle"], table["pressure"])
    gas = engine["throttle"] * pressure * math.pi / 4 * engine["bore"] ** 2
    inertial = engine["reciprocatingMass"] * speed**2
    return (gas - inertial * second) * first, (gas + inertial * radius) * radius


def excitation_torque(excitation, angle, speed):
    """The torque, and its size."""
    if "order" in excitation:
        phase, size = excitation["order"] * angle + excitation["phase"], excitation["amplitude"]
        return size * math.cos(phase), abs(size) * (1 + excitation["order"])
    count, angle = len(excitation["firingOrder"]), angle + excitation["phase"]
    delays = np.arange(count) * excitation["strokes"] * math.pi / count
    return np.sum([cylinder_torque(excitation, angle - delay, speed) for delay in delays], axis=0)


def chord(curve, slope, start, turn):
    """What a tick takes for the slope of a curve over an angle."""
    if abs(turn) > 1e-4:
        return (curve(start + turn) - curve(start)) / turn
    return slope(start + turn / 2)


def mesh_arm(link, part, step):
    """The lever of the tooth force on a, in a tick that `part` starts."""
    teeth, error = link.get("teeth", 0), link.get("transmissionError", 0)
    curve, slope = lambda x: math.sin(teeth * x), lambda x: teeth * math.cos(teeth * x)
    return link["radius"] - error * chord(curve, slope, part.angle, step * part.speed)


def bar_constants(bar):
    """Its inertia and its stiffness."""
    polar = math.pi / 32 * (bar["diameter"] ** 4 - bar.get("innerDiameter", 0) ** 4)
    return bar["density"] * polar * bar["length"], bar["shearModulus"] * polar / bar["length"]


def windup_of(state):
    return state.windup if state.stretch is None else state.stretch


def slip_terms(link):
    """(factor, part) for the speeds that make up a link's `slip`."""
    kind = link["kind"]
    if kind == "planetary":
        ratio = link["ratio"]
        return (1, link["sun"]), (ratio, link["ring"]), (-1 - ratio, link["carrier"])
    if kind in ("rack", "drum"):
        return (link["radius"], link["a"]), (-link.get("falls", 1), link["b"])
    if kind == "mesh":
        return (link["arm"], link["a"]), (-link["radius"] * link["ratio"], link["b"])
    ratio = gearbox_ratio(link) if kind == "gearbox" else link.get("ratio", 1)
    ratio = 1 if kind == "differential" else ratio
    housing = [(ratio - 1, link["housing"])] if "housing" in link else []
    return (1, link["a"]), (-ratio, link["b"]), *housing


class Tick:
    def __init__(self, parts, links, before, after, step, drives=()):
        """`drives` has a (part, torque) for each motor and engine."""
        self.parts, self.step = parts, step
        self.start, self.end = (
            {name: as_turning(state) for name, state in each.parts.items()}
            for each in (before, after)
        )
        self.start_links, self.end_links = dict(before.links), dict(after.links)
        self.links = links = list(map(self.as_it_stands, links))
        self.speed_size = {
            name: abs(self.start[name].speed) + abs(self.end[name].speed) for name in self.end
        }
        bodies = (abs(body.speed) for each in (before, after) for body in each.bodies.values())
        self.fastest = max(*self.speed_size.values(), sum(bodies))
        self.on_part = defaultdict(list)
        for link in links:
            for name, torque in self.link_torques(link):
                self.on_part[name].append(torque)
        for name, torque in drives:
            self.on_part[name].append(torque)
        self.torque_size = {part["name"]: self.size_of_torques(part) for part in parts}
        # A speed is the sum of what each torque adds in the tick, so those bound its rounding.
        self.speed_noise = ROUNDING * max(
            self.speed_size[p["name"]] + self.torque_size[p["name"]] * step / inertia_of(p)
            for p in parts
        )
        # And a torque is a difference of speeds, times the inertia over the step or the damping.
        self.torque_noise = ROUNDING * max(
            self.torque_size[p["name"]]
            + (inertia_of(p) / step + p["damping"]) * self.speed_size[p["name"]]
            for p in parts
        )

    def as_it_stands(self, link):
        """With what varies with an angle."""
        if link["kind"] == "mesh":
            return link | {"arm": mesh_arm(link, self.start[link["a"]], self.step)}
        if link["kind"] == "cardan":
            return link | {"ratio": self.end_links[link["name"]].ratio}
        return link

    def size_of_torques(self, part):
        state = self.end[part["name"]]
        points = [*part.get("curve", ()), *part.get("map", {}).get("torque", ())]
        curve = max((abs(point[-1]) for point in points), default=0)
        on_links = sum(map(abs, self.on_part[part["name"]]))
        return abs(state.torque) + abs(state.brake_torque) + on_links + curve

    def link_torques(self, link):
        state = self.end_links[link["name"]]
        torque, lock = state.torque, state.lock_torque
        if link["kind"] == "planetary" and "efficiency" in link:
            on_ring = [(link["ring"], torque), (link["ring"], -state.output_torque)]
            return [(link["sun"], -torque), (link["carrier"], state.output_torque), *on_ring]
        if link["kind"] in GIVING_KINDS and state.output_torque is not None:
            # Split up, because a small sum of large torques carries their rounding.
            given = [(link["a"], -torque), (link["b"], state.output_torque)]
            return given + [(link["housing"], -each) for _, each in given if "housing" in link]
        if link["kind"] != "differential":
            along_slip = torque / link.get("radius", 1)
            shares = [along_slip]
            if "friction" in link:
                # A spring's torque and that of its friction may cancel.
                elastic = spring_torque(link, state.windup, 0)
                shares = [elastic, along_slip - elastic]
            return [(name, -factor * each) for factor, name in slip_terms(link) for each in shares]
        half = state.output_torque - lock if "efficiency" in link else link["ratio"] * torque / 2
        shares = [(link["a"], half), (link["b"], half), (link["input"], -torque)]
        return [*shares, (link["a"], -lock), (link["b"], lock)]

    def slip(self, *terms):
        """A row's slip, and 1e-9 of the speeds involved."""
        slip = size = 0
        for factor, name in terms:
            slip += factor * self.end[name].speed
            size += abs(factor) * self.speed_size[name]
        # In a machine at rest, every speed is itself nothing but rounding.
        is_at_rest = self.fastest <= self.speed_noise
        return slip, EXACT * size + (1 if is_at_rest else ROUNDING) * self.fastest

    def assert_torque(self, actual, expected, law, extra=0.0):
        tolerance = EXACT * (abs(actual) + abs(expected)) + self.torque_noise + extra
        assert abs(actual - expected) <= tolerance, f"{law}: {actual} is not {expected}"

    def assert_rigid(self, law, *terms):
        slip, tolerance = self.slip(*terms)
        assert abs(slip) <= tolerance, f"{law}: slips by {slip}"

    def assert_friction(self, law, torque, limit, *terms, extra=0.0, peak=1):
        """Within the limit, and at it against any slip."""
        slip, tolerance = self.slip(*terms)
        most = peak * limit * (1 + EXACT) + self.torque_noise + extra
        assert abs(torque) <= most, f"{law}: over limit"
        if abs(slip) > tolerance + self.speed_noise:
            self.assert_torque(torque, math.copysign(limit, slip), law, extra)

    def check_balances(self, but=()):
        for part in self.parts:
            name = part["name"]
            state, size = self.end[name], EXACT * self.torque_size[name]
            # A wheel's brake is among its part's links, and has no output.
            if name not in but and "wheel" not in part:
                self.assert_torque(
                    state.link_torque, sum(self.on_part[name]), f"{name} links", size
                )
            inertial = inertia_of(part) * (state.speed - self.start[name].speed) / self.step
            total = state.torque + state.brake_torque + state.link_torque
            # A heavy part's speed carries the rounding of the speeds that it is linked to.
            size += inertia_of(part) * 1e-15 * self.fastest / self.step
            self.assert_torque(inertial, total, f"{name} balance", size)

    def check_part(self, part):
        name = part["name"]
        state = self.end[name]
        if "drivenSpeed" in part:
            assert state.speed == part["drivenSpeed"]
        else:
            source = source_torque(part, state.speed)
            near = [source_torque(part, state.speed + way * self.speed_noise) for way in (-1, 1)]
            self.assert_torque(state.torque, source, f"{name} curve", abs(near[1] - near[0]))
        drag = (part["damping"] + part.get("drag", 0) * abs(state.speed)) * state.speed
        noise = EXACT * abs(drag) + 2 * part.get("drag", 0) * abs(state.speed) * self.speed_noise
        limit = part["friction"] + part["brake"]
        dry = -state.brake_torque - drag
        self.assert_friction(
            f"{name} friction", dry, limit, (1, name), extra=noise, peak=part.get("peak", 1)
        )

    def check_link(self, link):
        state, terms = self.end_links[link["name"]], slip_terms(link)
        slip, tolerance = self.slip(*terms)
        assert abs(state.slip - slip) <= tolerance
        noise = self.speed_noise + ROUNDING * tolerance / EXACT
        getattr(self, "check_" + link["kind"])(link, state, terms, noise)

    def check_shaft(self, link, state, terms, noise):
        self.assert_rigid(link["name"], *terms)

    check_rack = check_shaft

    def check_cardan(self, link, state, terms, noise):
        self.assert_rigid(link["name"], *terms)
        # Taking back its drift changes the ratio by a tenth at the most.
        least = math.cos(link["bend"])
        assert least / 1.1 <= state.ratio <= 1 / least / 0.9, f"{link['name']}: ratio"

    def check_excitation(self, excitation, state):
        part = self.start[excitation["part"]]
        angle = part.angle + self.step * part.speed / 2
        torque, size = excitation_torque(excitation, angle, part.speed)
        extra = size * (EXACT + 100 * ROUNDING * abs(angle))
        self.assert_torque(state.torque, torque, excitation["name"], extra)

    def assert_mesh_loss(self, link, state, passed, forward, backward, *turning, extra=0.0):
        """What the first part must give to pass this torque, as it turns with it or against it."""
        driving, driven = passed / forward, passed * backward
        middle, half = (driving + driven) / 2, abs(driving - driven) / 2
        extra = EXACT * abs(driving) + (self.torque_noise + extra) / forward
        self.assert_friction(link["name"], state.torque - middle, half, *turning, extra=extra)

    def check_planetary(self, link, state, terms, noise):
        self.assert_rigid(link["name"], *terms)
        if share := link.get("efficiency"):
            passed = (state.output_torque - state.torque) / link["ratio"]
            turning = (1, link["sun"]), (-1, link["carrier"])
            extra = self.torque_noise / abs(link["ratio"])
            self.assert_mesh_loss(link, state, passed, share, share, *turning, extra=extra)

    def check_gear(self, link, state, terms, noise):
        if link["ratio"] == 0:
            assert abs(state.torque) <= self.torque_noise * ("efficiency" in link)
            return
        self.assert_rigid(link["name"], *terms)
        if "efficiency" not in link:
            return
        passed = state.output_torque / link["ratio"]
        turning = [(1, link["a"]), *[(-1, link.get("housing"))] * ("housing" in link)]
        shares = link["efficiency"], link["backEfficiency"]
        self.assert_mesh_loss(link, state, passed, *shares, *turning)

    def check_gearbox(self, link, state, terms, noise):
        was_in = self.start_links[link["name"]].engaged_gear == link["gear"]
        assert state.engaged_gear == (0 if state.synchronising else link["gear"])
        passed = state.torque
        if link["gear"] and "efficiency" in link:
            passed = state.output_torque / (ratio := gearbox_ratio(link))
            # The ratios are listed as gears 1, 2, 3 and -1.
            share = link["efficiency"][link["gear"] - (ratio > 0)]
            self.assert_mesh_loss(link, state, passed, share, share, (1, link["a"]))
        if link["gear"] == 0:
            assert abs(state.torque) <= self.torque_noise * ("efficiency" in link)
        elif not was_in and link["syncTorque"]:
            self.assert_friction(link["name"], passed, link["syncTorque"], *terms)
        if link["gear"] and (was_in or not state.synchronising):
            self.assert_rigid(link["name"], *terms)

    def check_flag(self, link, state, terms, noise):
        slip, tolerance = self.slip(*terms)
        assert state.slipping or abs(slip) <= tolerance + noise, f"{link['name']}: flag is off"
        assert slip != 0 or not state.slipping, f"{link['name']}: flag is on"

    def check_clutch(self, link, state, terms, noise):
        if link["engage"] is None:
            slip, tolerance = self.slip(*terms)
            most = link.get("peak", 1) * link["capacity"] + link.get("drag", 0) * (
                abs(slip) + noise
            )
            assert abs(state.torque) <= most * (1 + EXACT) + self.torque_noise, link["name"]
            if abs(slip) > tolerance + noise:
                assert math.copysign(1, slip) * state.torque >= -self.torque_noise, link["name"]
            return
        limit = link["capacity"] * link["engage"]
        drag = link.get("drag", 0) * (1 - link["engage"])
        viscous = drag * self.slip(*terms)[0]
        dry, extra = state.torque - viscous, EXACT * abs(viscous) + drag * noise
        self.assert_friction(
            link["name"], dry, limit, *terms, extra=extra, peak=link.get("peak", 1)
        )
        self.check_flag(link, state, terms, noise)

    def check_freewheel(self, link, state, terms, noise):
        slip, tolerance = self.slip(*terms)
        assert slip <= tolerance + noise, f"{link['name']}: a overruns b by {slip}"
        assert state.torque == 0 if slip < -tolerance - noise else state.torque >= 0
        self.check_flag(link, state, terms, noise)

    def check_converter(self, link, state, terms, noise):
        pump, turbine = (self.end[link[end]].speed for end in "ab")
        expected = converter_torques(link, pump, turbine)
        nudged = [(pump + a, turbine + b) for a in (-noise, noise) for b in (-noise, noise)]
        extra = np.ptp([converter_torques(link, *speeds) for speeds in nudged], axis=0).sum()
        self.assert_torque(state.torque, expected[0], link["name"], extra)
        self.assert_torque(state.output_torque, expected[1], link["name"] + " turbine", extra)

    def check_spring(self, link, state, terms, noise):
        slip, tolerance = self.slip(*terms)
        before, windup = windup_of(self.start_links[link["name"]]), windup_of(state)
        size = abs(before) + abs(windup) + link.get("slack", 0)
        wound = windup - before - self.step * slip
        # A held part's speed is set to 0, which hides the rounding that the spring has seen.
        tolerance += ROUNDING * self.speed_noise
        assert abs(wound) <= ROUNDING * size + self.step * tolerance, f"{link['name']}: windup"
        stiffness = link["stiffness"] + link.get("stopStiffness", 0)
        if "curve" in link:
            windups, torques = np.transpose(link["curve"])
            stiffness += max(np.diff(torques) / np.diff(windups))
            size += np.abs(windups).max()
        extra = 2 * (stiffness * self.step + link["damping"] + link.get("stopDamping", 0)) * noise
        extra += EXACT * stiffness * size
        torque = {"drum": state.tension, "mesh": state.force}.get(link["kind"], state.lock_torque)
        expected = spring_torque(link, windup, slip)
        if "friction" in link:
            extra += EXACT * abs(expected)
            self.assert_friction(
                link["name"], torque - expected, link["friction"], *terms, extra=extra
            )
        else:
            self.assert_torque(torque, expected, link["name"], extra)
        assert state.torque == torque * link.get("radius", 1)

    check_drum = check_mesh = check_spring

    def check_bar(self, link, state, terms, noise):
        """One element has the mass matrix J / 6 [[2, 1], [1, 2]]. More have hidden speeds."""
        slip, tolerance = self.slip(*terms)
        before = self.start_links[link["name"]].windup
        size = abs(before) + abs(state.windup)
        wound = state.windup - before - self.step * slip
        assert abs(wound) <= EXACT * size + self.step * (tolerance + noise), link["name"]
        if link["elements"] > 1:
            return
        inertia, stiffness = bar_constants(link)
        a, b = (self.end[link[end]].speed - self.start[link[end]].speed for end in "ab")
        passed = stiffness * state.windup + link["damping"] * slip
        extra = 2 * (stiffness * self.step + link["damping"] + inertia / self.step) * noise
        extra += EXACT * (stiffness * size + abs(passed))
        for torque, turning in ((state.torque, 2 * a + b), (state.output_torque, -a - 2 * b)):
            expected = passed + inertia / 6 * turning / self.step
            self.assert_torque(torque, expected, link["name"], extra)

    def check_differential(self, link, state, terms, noise):
        name, ratio = link["name"], link["ratio"]
        passed = state.torque
        if ratio and (kept := link.get("efficiency")):
            passed = 2 * (state.output_torque - state.lock_torque) / ratio
            extra = 2 * self.torque_noise / abs(ratio)
            self.assert_mesh_loss(link, state, passed, kept, kept, (1, link["input"]), extra=extra)
        if ratio == 0:
            assert abs(state.torque) <= self.torque_noise * ("efficiency" in link)
        else:
            sides = (-ratio / 2, link["a"]), (-ratio / 2, link["b"])
            self.assert_rigid(name, (1, link["input"]), *sides)
        if link["locked"]:
            self.assert_rigid(f"{name} lock", *terms)
            return
        share = (link["bias"] - 1) / (link["bias"] + 1)
        limit = max(link["preload"], abs(ratio * passed) / 2 * share)
        viscous = link["damping"] * self.slip(*terms)[0]
        extra = EXACT * abs(viscous) + link["damping"] * noise
        self.assert_friction(
            f"{name} lock", state.lock_torque - viscous, limit, *terms, extra=extra
        )


def check_tick(parts, links, before, after, step, drives=()):
    """An unsettled tick still keeps every balance; a settled one keeps every law."""
    tick = Tick(parts, links, before, after, step, drives)
    tick.check_balances()
    if after.settled:
        for part in parts:
            tick.check_part(part)
        for link in tick.links:
            tick.check_link(link)
    return tick


def check_means(parts, links, before, after, step, drives=()):
    """Where torques are means over changing speeds, only balances and rigid links can be told."""
    tick = Tick(parts, links, before, after, step, drives)
    # A mean torque times a ratio that varies is not the mean of their product.
    varying = [link["b"] for link in links if link["kind"] == "cardan"]
    tick.check_balances(varying + [link["a"] for link in links if "transmissionError" in link])
    for link in tick.links if after.settled else ():
        if link["kind"] in ("shaft", "planetary", "rack", "cardan") or (
            link["kind"] == "gear" and link["ratio"]
        ):
            tick.assert_rigid(link["name"], *slip_terms(link))
    return tick


def stored_energy(parts, links, state, chassis=None):
    stored = sum(inertia_of(p) * state.parts[p["name"]].speed ** 2 / 2 for p in parts)
    stored += chassis["mass"] * state.bodies["chassis"].speed ** 2 / 2 if chassis else 0
    for bar in (link for link in links if link["kind"] == "bar"):
        if bar["elements"] > 1:
            # Its inner speeds are no outputs, so only the ledger's closing can be checked.
            return state.energy.kinetic + state.energy.elastic
        (inertia, stiffness), windup = bar_constants(bar), state.links[bar["name"]].windup
        a, b = (state.parts[bar[end]].speed for end in "ab")
        stored += inertia / 6 * (a * a + a * b + b * b) + stiffness * windup**2 / 2
    for link in (link for link in links if "stiffness" in link):
        windup = windup_of(state.links[link["name"]])
        depth = windup if link["kind"] == "drum" else abs(windup) - link.get("backlash", 0) / 2
        stored += link["stiffness"] * max(depth, 0) ** 2 / 2
        stored += link.get("stopStiffness", 0) * max(abs(windup) - link.get("stop", 0), 0) ** 2 / 2
        stored += curve_energy(link["curve"], windup) if "curve" in link else 0
    return stored


def check_ledger(start_energy, stored, state, largest_so_far):
    """Returns the largest term so far."""
    energy = state.energy
    terms = (start_energy, stored, energy.supplied, energy.dissipated, energy.numerical)
    largest = max(largest_so_far, *map(abs, terms))
    tolerance = EXACT * largest + 1e-20
    assert abs(energy.kinetic + energy.elastic - stored) <= tolerance
    balance = energy.supplied - energy.dissipated - energy.numerical
    assert abs(stored - start_energy - balance) <= tolerance, f"ledger: {energy}"
    lists = state.parts, state.links, state.motors, state.engines, state.wheels, state.bodies
    losses = [element.loss for elements in lists for element in elements.values()]
    assert min(losses) >= 0
    for battery in state.batteries.values():
        # Its heat is the difference of two energies, so an ideal one's is their rounding.
        assert battery.loss >= -ROUNDING * largest - 1e-20, f"battery's loss: {battery}"
        losses += [battery.loss, battery.load_energy]
    assert abs(sum(losses) - energy.dissipated) <= tolerance
    return largest
