"""Moves some of a random network into an assembly, and some of that into one within it."""

from random_networks import Layer

SCOPES = ("", "", "outer.", "outer.inner.")
ENDS = ("a", "b", "input", "housing", "sun", "ring", "carrier")


def named(group, name):
    """An element, as an expression names it."""
    *scope, own = name.split(".")
    return ".".join((*scope, group, own))


class Assemblies(Layer):
    """Gives elements their full names, by which `nested` then places them. It must come first."""

    def __init__(self, rng, model):
        scopes = {part["name"]: rng.choice(SCOPES) for part in model["parts"]}
        for part in model["parts"]:
            part["name"] = scopes[part["name"]] + part["name"]
        for link in model["links"]:
            ends = {key: link[key] for key in ENDS if key in link}
            link["name"] = min((scopes[name] for name in ends.values()), key=len) + link["name"]
            link |= {key: scopes[name] + name for key, name in ends.items()}


def nested(model, scopes=("outer", "inner")):
    """The model as it is authored. An assembly's fields see the signals through its inputs."""
    if not scopes:
        return model
    prefix, outside, inside = scopes[0] + ".", dict(model), {}
    for group in ("parts", "links"):
        outside[group] = [each for each in model[group] if not each["name"].startswith(prefix)]
        inside[group] = [
            each | {key: each[key].removeprefix(prefix) for key in ("name", *ENDS) if key in each}
            for each in model[group]
            if each["name"].startswith(prefix)
        ]
    if not inside["parts"]:
        return model
    names = [*model.get("signals", ()), *model.get("inputs", ())]
    network = nested(inside | {"inputs": dict.fromkeys(names, 0)}, scopes[1:])
    assembly = {"name": scopes[0], "network": network, "inputs": {name: name for name in names}}
    return outside | {"assemblies": [assembly]}
