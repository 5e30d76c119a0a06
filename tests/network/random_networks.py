"""Seeded harsh networks: loops, redundant brakes, inertias of 1e-3 to 1e6, and live changes."""

import random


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


def part_fields(rng):
    return {
        "inertia": rng.choice([0, 1, decades(rng, -3, 6), decades(rng, -2, 2)]),
        "torque": sometimes(rng, 0.4, rng.choice([10, -10, 20, signed(rng, -1, 4)])),
        "friction": sometimes(rng, 0.4, a_limit(rng)),
        "brake": sometimes(rng, 0.2, a_limit(rng)),
        "damping": sometimes(rng, 0.3, decades(rng, -3, 3)),
        "throttle": rng.choice([0, 1, -1, rng.uniform(-1, 1.5)]),
    }


def link_fields(rng, kind):
    if kind == "gear":
        return {"ratio": a_ratio(rng)}
    if kind == "clutch":
        return {"capacity": a_limit(rng), "engage": rng.choice([0, 1, 1, rng.random()])}
    if kind == "spring":
        return {
            "stiffness": sometimes(rng, 0.8, decades(rng, -1, 8)),
            "damping": sometimes(rng, 0.5, decades(rng, -2, 4)),
        }
    if kind == "differential":
        return {
            "ratio": a_ratio(rng),
            "locked": rng.random() < 0.15,
            "preload": sometimes(rng, 0.4, a_limit(rng)),
            "bias": 1 + sometimes(rng, 0.5, rng.choice([2, rng.uniform(0, 5)])),
            "damping": sometimes(rng, 0.3, decades(rng, -2, 3)),
        }
    return {}


def random_model(rng, *, immovable=False, sources=True, most_parts=14):
    count = rng.randint(3, most_parts)
    parts = [{"name": f"p{n}", **part_fields(rng)} for n in range(count)]
    for part in parts:
        if not sources:
            part["torque"] = 0
        elif rng.random() < 0.2:
            part["curve"] = a_curve(rng)
        if rng.random() < 0.5:
            part["initialSpeed"] = rng.choice([0, 10, signed(rng, -1, 3)])
        if immovable and rng.random() < 0.15:
            part["drivenSpeed"] = rng.choice([0, 0, 10, signed(rng, -1, 2)])

    links = []
    joined = [(rng.randrange(n), n) for n in range(1, count)]
    loops = [rng.sample(range(count), 2) for _ in range(rng.choice([0, 0, 1, 2, 4]))]
    for a, b in joined + loops:
        kind = rng.choice(["shaft", "gear", "gear", "clutch", "clutch", "spring", "differential"])
        link = {"name": f"l{len(links)}", "kind": kind, "a": f"p{a}", "b": f"p{b}"}
        if kind == "differential":
            link["input"] = f"p{rng.choice([n for n in range(count) if n not in (a, b)])}"
        if kind == "spring":
            link["initialWindup"] = sometimes(rng, 0.3, signed(rng, -3, 0))
        links.append(link | link_fields(rng, kind))
    return parts, links


def random_change(rng, parts, links):
    """Changes one field in the dicts, and returns the same change for `set`."""
    element = rng.choice(parts + [link for link in links if link["kind"] != "shaft"])
    fields = link_fields(rng, element["kind"]) if "kind" in element else part_fields(rng)
    if "drivenSpeed" in element:
        fields["drivenSpeed"] = signed(rng, -1, 2)
    if "curve" in element:
        fields["curve"] = a_curve(rng)
    key = rng.choice(sorted(fields))
    element[key] = fields[key]
    return element["name"], {key: fields[key]}


def seeded(seed):
    return random.Random(seed)
