"""Checks one tick against the laws themselves, from two states and the fields in effect."""

import math
from collections import defaultdict

import numpy as np

EXACT = 1e-9
# What a double's last digits can add up to, as a share of the largest value around.
ROUNDING = 1e-13


def inertia_of(part):
    return part.get("inertia") or 0.001


def curve_torque(part, speed):
    if "curve" not in part:
        return 0.0
    throttle = part.get("throttle", 0)
    rpm = math.copysign(1, throttle) * speed * 30 / math.pi
    return throttle * np.interp(rpm, *zip(*part["curve"], strict=True))


class Tick:
    def __init__(self, parts, links, before, after, step):
        self.parts, self.links, self.step = parts, links, step
        self.start, self.end = dict(before.parts), dict(after.parts)
        self.start_links, self.end_links = dict(before.links), dict(after.links)
        self.speed_size = {
            name: abs(self.start[name].speed) + abs(self.end[name].speed) for name in self.end
        }
        # A speed is the sum of what each torque adds in the tick, so those bound its rounding.
        self.speed_noise = ROUNDING * max(
            self.speed_size[p["name"]] + self.torque_size(p) * step / inertia_of(p) for p in parts
        )
        # And a torque is inertia times a difference of speeds over the step.
        self.torque_noise = ROUNDING * max(
            self.torque_size(p) + inertia_of(p) * self.speed_size[p["name"]] / step for p in parts
        )

    def torque_size(self, part):
        state = self.end[part["name"]]
        curve = max((abs(torque) for _, torque in part.get("curve", ())), default=0)
        on_links = sum(
            abs(torque)
            for link in self.links
            for name, torque in self.link_torques(link)
            if name == part["name"]
        )
        return abs(state.torque) + abs(state.brake_torque) + on_links + curve

    def link_torques(self, link):
        state = self.end_links[link["name"]]
        torque, lock = state.torque, state.lock_torque
        if link["kind"] != "differential":
            return [(link["a"], -torque), (link["b"], link.get("ratio", 1) * torque)]
        half = link["ratio"] * torque / 2
        shares = [(link["a"], half), (link["b"], half), (link["input"], -torque)]
        return [*shares, (link["a"], -lock), (link["b"], lock)]

    def slip(self, *terms):
        """A row's slip, and 1e-9 of the speeds involved."""
        slip = sum(factor * self.end[name].speed for factor, name in terms)
        size = sum(abs(factor) * self.speed_size[name] for factor, name in terms)
        return slip, EXACT * size + ROUNDING * max(self.speed_size.values())

    def assert_torque(self, actual, expected, law, extra=0.0):
        tolerance = EXACT * (abs(actual) + abs(expected)) + self.torque_noise + extra
        assert abs(actual - expected) <= tolerance, f"{law}: {actual} is not {expected}"

    def assert_rigid(self, law, *terms):
        slip, tolerance = self.slip(*terms)
        assert abs(slip) <= tolerance, f"{law}: slips by {slip}"

    def assert_friction(self, law, torque, limit, *terms, extra=0.0):
        """Within the limit, and at it against any slip."""
        slip, tolerance = self.slip(*terms)
        assert abs(torque) <= limit * (1 + EXACT) + self.torque_noise + extra, f"{law}: over limit"
        if abs(slip) > tolerance + self.speed_noise:
            self.assert_torque(torque, math.copysign(limit, slip), law, extra)

    def check_balances(self):
        on_part = defaultdict(list)
        for link in self.links:
            for name, torque in self.link_torques(link):
                on_part[name].append(torque)
        for part in self.parts:
            name = part["name"]
            state, size = self.end[name], EXACT * self.torque_size(part)
            self.assert_torque(state.link_torque, sum(on_part[name]), f"{name} links", size)
            inertial = inertia_of(part) * (state.speed - self.start[name].speed) / self.step
            total = state.torque + state.brake_torque + state.link_torque
            # A heavy part's speed carries the rounding of the speeds that it is linked to.
            size += inertia_of(part) * 1e-15 * max(self.speed_size.values()) / self.step
            self.assert_torque(inertial, total, f"{name} balance", size)

    def check_part(self, part):
        name = part["name"]
        state = self.end[name]
        if "drivenSpeed" in part:
            assert state.speed == part["drivenSpeed"]
        else:
            source = part["torque"] + curve_torque(part, state.speed)
            near = [curve_torque(part, state.speed + way * self.speed_noise) for way in (-1, 1)]
            self.assert_torque(state.torque, source, f"{name} curve", abs(near[1] - near[0]))
        drag = part["damping"] * state.speed
        limit = part["friction"] + part["brake"]
        dry = -state.brake_torque - drag
        self.assert_friction(f"{name} friction", dry, limit, (1, name), extra=EXACT * abs(drag))

    def check_link(self, link):
        name, kind, a, b = link["name"], link["kind"], link["a"], link["b"]
        state, ratio = self.end_links[name], link.get("ratio", 1)
        sides = ((1, a), (-1, b))
        slip, tolerance = self.slip((1, a), (-ratio if kind == "gear" else -1, b))
        assert abs(state.slip - slip) <= tolerance
        if ratio == 0:
            assert state.torque == 0
        elif kind in ("shaft", "gear"):
            self.assert_rigid(name, (1, a), (-ratio, b))
        elif kind == "differential":
            self.assert_rigid(name, (1, link["input"]), (-ratio / 2, a), (-ratio / 2, b))

        speed_noise = self.speed_noise + ROUNDING * tolerance / EXACT
        if kind == "clutch":
            self.assert_friction(name, state.torque, link["capacity"] * link["engage"], *sides)
            assert state.slipping or abs(slip) <= tolerance + speed_noise, f"{name}: flag is off"
            assert slip != 0 or not state.slipping, f"{name}: flag is on"
        elif kind == "spring":
            before = self.start_links[name].windup
            wound = state.windup - before - self.step * slip
            assert abs(wound) <= ROUNDING * abs(before) + self.step * tolerance, f"{name}: windup"
            stiffness, damping = link["stiffness"], link["damping"]
            noise = (stiffness * self.step + damping) * speed_noise
            noise += EXACT * stiffness * (abs(before) + abs(state.windup))
            self.assert_torque(state.torque, stiffness * state.windup + damping * slip, name, noise)
            assert state.lock_torque == state.torque
        elif kind == "differential" and link["locked"]:
            self.assert_rigid(f"{name} lock", *sides)
        elif kind == "differential":
            share = (link["bias"] - 1) / (link["bias"] + 1)
            limit = max(link["preload"], abs(ratio * state.torque) / 2 * share)
            viscous = link["damping"] * slip
            noise = EXACT * abs(viscous) + link["damping"] * speed_noise
            dry = state.lock_torque - viscous
            self.assert_friction(f"{name} lock", dry, limit, *sides, extra=noise)


def check_tick(parts, links, before, after, step):
    """An unsettled tick still keeps every balance; a settled one keeps every law."""
    tick = Tick(parts, links, before, after, step)
    tick.check_balances()
    if after.settled:
        for part in parts:
            tick.check_part(part)
        for link in links:
            tick.check_link(link)


def stored_energy(parts, links, state):
    kinetic = sum(inertia_of(p) * state.parts[p["name"]].speed ** 2 / 2 for p in parts)
    springs = [link for link in links if link["kind"] == "spring"]
    return kinetic + sum(s["stiffness"] * state.links[s["name"]].windup ** 2 / 2 for s in springs)


def check_ledger(parts, links, start_energy, state, largest_so_far):
    """Returns the largest term so far."""
    energy = state.energy
    stored = stored_energy(parts, links, state)
    terms = (start_energy, stored, energy.supplied, energy.dissipated, energy.numerical)
    largest = max(largest_so_far, *map(abs, terms))
    tolerance = EXACT * largest + 1e-20
    assert abs(energy.kinetic + energy.elastic - stored) <= tolerance
    balance = energy.supplied - energy.dissipated - energy.numerical
    assert abs(stored - start_energy - balance) <= tolerance, f"ledger: {energy}"
    losses = [element.loss for element in (*state.parts.values(), *state.links.values())]
    assert min(losses) >= 0
    assert abs(sum(losses) - energy.dissipated) <= tolerance
    return largest
