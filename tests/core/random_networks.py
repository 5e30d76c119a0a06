"""Seeded harsh networks: loops, redundant brakes, inertias of 1e-3 to 1e6, and live changes.

The docs cite seeds, so a seed must keep its network. Draw anything new in a `Layer`.
"""

import random

TURNING_KINDS = (
    *("shaft", "gear", "gear", "clutch", "clutch", "spring", "spring", "differential"),
    *("planetary", "freewheel", "converter", "gearbox"),
)
FIXED_KINDS = ("shaft", "freewheel", "converter")


def decades(rng, low, high):
    return 10 ** rng.uniform(low, high)


def signed(rng, low, high):
    return rng.choice([-1, 1]) * decades(rng, low, high)


def sometimes(rng, chance, value):
    return value if rng.random() < chance else 0.0


def a_ratio(rng):
    # Round ratios make loops that agree, and loads exactly at a limit.
    return rng.choice([1, 1, 2, 0.5, -1, 3, 0, signed(rng, -1, 1), signed(rng, -1, 1)])


def a_limit(rng):
    return rng.choice([10, 10, 20, decades(rng, -2, 4), decades(rng, 0, 3), decades(rng, 0, 9)])


def a_curve(rng):
    speeds = sorted(rng.sample(range(-500, 8000, 50), rng.randint(1, 6)))
    return [[rpm, rng.choice([0, rng.uniform(-50, 400), rng.uniform(0, 400)])] for rpm in speeds]


def a_map(rng):
    speeds = [rpm for rpm, _ in a_curve(rng)]
    torques = [[rng.uniform(-60, 0), rng.uniform(0, 200), rng.uniform(0, 400)] for _ in speeds]
    return {"rpm": speeds, "throttle": [0, 0.4, 1], "torque": torques}


def a_converter(rng):
    stall, coupling = decades(rng, 0, 2), rng.uniform(0.7, 0.95)
    factors = [
        [0, stall],
        [0.5, stall * rng.uniform(0.9, 1.2)],
        [coupling, stall * rng.uniform(1, 3)],
    ]
    return {"capacityFactor": factors, "torqueRatio": [[0, rng.uniform(1, 2)], [coupling, 1]]}


def a_feature(rng):
    """Fields that exist only where a model gives them."""
    return {
        "drag": sometimes(rng, 0.8, decades(rng, -4, 2)),
        "peak": rng.choice([1, 1.1, 2, 25]),
        "backlash": sometimes(rng, 0.9, decades(rng, -3, 0)),
        "efficiency": rng.choice([1, 0.5, rng.uniform(0.2, 1)]),
        "backEfficiency": rng.choice([1, 0, rng.uniform(-1, 1), rng.uniform(0.2, 1)]),
    }


def for_each_gear(rng):
    return [a_feature(rng)["efficiency"] for _ in range(4)]


def part_fields(rng, travels=False):
    fields = {
        "inertia": rng.choice([0, 1, decades(rng, -3, 6), decades(rng, -2, 2)]),
        "torque": sometimes(rng, 0.4, rng.choice([10, -10, 20, signed(rng, -1, 4)])),
        "friction": sometimes(rng, 0.4, a_limit(rng)),
        "brake": sometimes(rng, 0.2, a_limit(rng)),
        "damping": sometimes(rng, 0.3, decades(rng, -3, 3)),
        "throttle": rng.choice([0, 1, -1, rng.uniform(-1, 1.5)]),
    }
    if travels:
        mass, force, throttle = map(fields.pop, ("inertia", "torque", "throttle"))
        fields |= {"mass": mass or 100, "force": force, "hangs": throttle > 0}
    return fields


def link_fields(rng, kind):
    if kind == "gear":
        return {"ratio": a_ratio(rng)}
    if kind == "planetary":
        return {"ratio": a_ratio(rng) or 2.5}
    if kind == "gearbox":
        return {"gear": rng.randint(-1, 3), "syncTorque": sometimes(rng, 0.8, a_limit(rng))}
    if kind == "clutch":
        return {"capacity": a_limit(rng), "engage": rng.choice([0, 1, 1, rng.random()])}
    if kind == "spring":
        return {
            "stiffness": sometimes(rng, 0.8, decades(rng, -1, 8)),
            "damping": sometimes(rng, 0.5, decades(rng, -2, 4)),
        }
    if kind == "drum":
        fields = link_fields(rng, "spring") | link_fields(rng, "rack")
        return fields | {"stiffness": fields["stiffness"] or 1e5, "falls": rng.choice([1, 2, 4])}
    if kind == "rack":
        return {"radius": rng.choice([1, 0.5, decades(rng, -2, 0)])}
    if kind == "differential":
        return {
            "ratio": a_ratio(rng),
            "locked": rng.random() < 0.15,
            "preload": sometimes(rng, 0.4, a_limit(rng)),
            "bias": 1 + sometimes(rng, 0.5, rng.choice([2, rng.uniform(0, 5)])),
            "damping": sometimes(rng, 0.3, decades(rng, -2, 3)),
        }
    return {}


def add_features(rng, element, *groups):
    values = a_feature(rng)
    for names in groups:
        if rng.random() < 0.25:
            element |= {name: values[name] for name in names.split()}


def random_part(rng, name, *, travels, sources, immovable):
    part = {"name": name, **part_fields(rng, travels)}
    add_features(rng, part, "drag", "peak")
    if not sources:
        part |= {"force": 0, "hangs": False} if travels else {"torque": 0}
    elif rng.random() < 0.2 and not travels:
        part |= {"curve": a_curve(rng)} if rng.random() < 0.7 else {"map": a_map(rng)}
    if rng.random() < 0.5:
        part["initialSpeed"] = rng.choice([0, 10, signed(rng, -1, 3)])
    if immovable and rng.random() < 0.15:
        part["drivenSpeed"] = rng.choice([0, 0, 10, signed(rng, -1, 2)])
    return part


def random_link(rng, name, kind, a, b, third):
    link = {"name": name, "kind": kind, "a": a, "b": b, **link_fields(rng, kind)}
    if kind == "differential":
        link["input"] = third
    elif kind == "planetary":
        link |= {"sun": link.pop("a"), "ring": link.pop("b"), "carrier": third}
    elif kind == "gear":
        link |= {"housing": third} if rng.random() < 0.15 else {}
        add_features(rng, link, "efficiency backEfficiency")
    elif kind == "gearbox":
        link["ratios"] = [3, decades(rng, -1, 1), 1, -decades(rng, 0, 1)]
    elif kind == "clutch":
        add_features(rng, link, "peak")
    elif kind == "converter":
        link |= a_converter(rng)
    elif kind == "spring":
        link["initialWindup"] = sometimes(rng, 0.3, signed(rng, -3, 0))
        add_features(rng, link, "backlash")
    elif kind == "drum":
        link["slack"] = sometimes(rng, 0.5, decades(rng, -3, 0))
    return link


def random_model(rng, *, immovable=False, sources=True, most_parts=14):
    count, loads = rng.randint(3, most_parts), rng.choice([0, 0, 1, 2])
    parts = [
        random_part(rng, f"p{n}", travels=n >= count, sources=sources, immovable=immovable)
        for n in range(count + loads)
    ]
    joined = [(rng.randrange(min(n, count)), n) for n in range(1, count + loads)]
    loops = [rng.sample(range(count), 2) for _ in range(rng.choice([0, 0, 1, 2, 4]))]
    links = []
    for a, b in joined + loops:
        kind = rng.choice(("rack", "drum") if b >= count else TURNING_KINDS)
        third = rng.choice([n for n in range(count) if n not in (a, b)])
        links.append(random_link(rng, f"l{len(links)}", kind, f"p{a}", f"p{b}", f"p{third}"))
    return parts, links


def random_change(rng, parts, links):
    """Changes one field in the dicts, and returns the same change for `set`."""
    element = rng.choice(parts + [link for link in links if link["kind"] not in FIXED_KINDS])
    if "kind" in element:
        fields = link_fields(rng, element["kind"])
    else:
        fields = part_fields(rng, "mass" in element)
        # Whether or not the model gave it.
        fields["drag"] = a_feature(rng)["drag"]
    others = {"drivenSpeed": signed(rng, -1, 2), "curve": a_curve(rng), **a_feature(rng)}
    if element.get("kind") == "gearbox" and "efficiency" in element:
        others["efficiency"] = for_each_gear(rng)
    fields |= {key: value for key, value in others.items() if key in element}
    key = rng.choice(sorted(fields))
    element[key] = fields[key]
    return element["name"], {key: fields[key]}


class Layer:
    """Adds to the dicts of a random model in its constructor, and checks what it added."""

    has_one_tick = True  # in each step

    def authored(self, element):
        """The fields that the model gives as text, where the element's dict holds their values."""
        return {}

    def changes(self, rng):
        """Options for a live change: the name for `set`, the dict to change, a key and a value."""
        return []

    def can_change(self, link):
        """Whether `random_change` may choose it."""
        return True

    def redirect(self, name, key, value):
        """What to `set` in order to make this change."""
        return name, key, value

    def follow(self, state):
        """Copies what the network itself has changed to the dicts."""

    def drives(self, state):
        """(part, torque) for each source."""
        return []

    def check(self, tick, before, after):
        """For a step that was one settled tick."""

    def check_any_step(self, before, after):
        pass


def seeded(seed):
    return random.Random(seed)


def from_stock(rng, draw, *arguments):
    """One of a few hundred draws. Each new table has its own equations, which are slow to build."""
    return draw(seeded(rng.randrange(300)), *arguments)
