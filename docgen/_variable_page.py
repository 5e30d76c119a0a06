"""docs/reference/variables.md: what results and FMUs show."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from shaftnet.core._base.variable import Variable

from ._markdown import grid, page, unit_text, which
from ._specimens import network_outputs, scene_outputs

_INTRODUCTION = """
# State variables

What a result, an FMU's outputs and `net.state()` hold. Python's attributes spell `linkTorque` as
`link_torque`. A variable with nothing under "Of" is on all of its group. For what a file states,
see the fields of [networks](fields.md) and [scenes](scene-fields.md).
"""
# By the first word of their names: the heading, and what follows it.
_NETWORK_GROUPS = {
    "parts": (
        "Parts",
        "[Signs and means](../guides/network.md#state). A part travels if it has a `mass`. "
        "`problem` is also on a part with a `joint`.",
    ),
    "links": (
        "Links",
        "Signs are under [links](../guides/network.md#links) and the "
        "[driveline library](../guides/driveline.md#signs). "
        "Between parts that travel, units are in m and N.",
    ),
    "": (
        "The whole network",
        "`overdamped` needs a spring or a rope, `eventCount` and `eventTime` need `precise` or a "
        "chart, and `housingTorque` needs a flange. [Expressions](../guides/expressions.md) add "
        "`signals.<name>`, `charts.<name>.state`, `charts.<name>.time` and `expressionAlarm`. "
        "A driver adds `trip.distance` and `trip.worstMiss`. "
        "The terms of `energy` make a "
        "[ledger](../guides/network.md#state).",
    ),
    "transmissions": ("Transmissions", "[How they shift](../guides/driveline.md#transmissions)."),
    "batteries": ("Batteries", "See [sources](../guides/powertrains.md#batteries)."),
    "motors": ("Motors", "A motor's torque is part of its part's `linkTorque`."),
    "excitations": ("Excitations", "An excitation's torque is part of its parts' `linkTorque`."),
    "engines": ("Engines", "An engine's torque is part of its part's `linkTorque`."),
    "bodies": ("A straight-line chassis", ""),
    "wheels": (
        "Wheels",
        "By the kind of chassis. A scene's wheels are under a port chassis. A chassis "
        "with a `height` adds each wheel's `load`, in N.",
    ),
    "flanges": ("Flanges", "Each has the name of its part."),
    "shafts": ("Shaft ports", "A scene records only `speed`, `angle`, `torque` and `work`."),
    "ports": ("A port chassis", "A scene hides these."),
}
_SCENE_GROUPS = {
    "bodies": ("Bodies", "`steeringTorque` needs `steering`, and `alarm` wheels."),
    "": ("All the bodies", "See [fast spins](../guides/bodies.md#fast-spins)."),
    "energy": (
        "Energy",
        "The [ledgers](../guides/bodies.md#energy) of all the bodies, and of the whole scene.",
    ),
    "particles": (
        "Particles",
        "The name is a [soft body's](../guides/bodies.md#soft-bodies), and then a number from 1.",
    ),
    "wheels": ("Wheels under bodies", "They have those of [wheels](#wheels) too."),
    "tyres": (
        "Tyres",
        "Each has the name of its wheel. The lengths and the moment are "
        "[further effects](../guides/tyres.md#further-effects).",
    ),
    "joints": (
        "Joints",
        "See [frames](../guides/joints.md#frames) and [members](../guides/joints.md#outputs).",
    ),
    "winches": ("Winches", "`loss` needs a network that turns the drum."),
    "meshes": ("Meshes", "`loss` needs a network with a joint part."),
    "ports": (
        "Health of ports",
        "[When a run warns](../guides/scenes.md#coupling-errors).",
    ),
    "shafts": ("Health of shafts", "Of each of `shafts`, and each joint that a part moves with."),
    "actuators": (
        "Actuators",
        "Those in the world's axes are only on a body, and `position` only on a part that travels.",
    ),
    "bindings": (
        "Bindings",
        "The name is its number, from 1. "
        "[`animate`](../guides/actuators.md#bindings) adds outputs.",
    ),
    "events": (
        "Events",
        "Each [kind of event](../guides/scenes.md#events) has a `count` so far, "
        "and the `time` and `value` of the latest. The time is 0 before any.",
    ),
}
_LABELS = {
    "spin+mode": "jammable spin",
    "force+node": "force on a part",
}


def _owner_and_field(variable: Variable, group: str) -> tuple[str, str]:
    if not group:
        return "", variable.name
    if group in ("ports", "particles"):
        return "", variable.field
    owner, field = variable.owner[0], ".".join([*variable.owner[1:], variable.field])
    owner = "" if group in ("flanges", "events") else owner
    return owner, re.sub(r"^(lin|ang)[XYZ]\.", "<axis>.", field)


def _label(owner: str) -> str:
    kind, _, key = owner.partition("+")
    return _LABELS.get(owner) or (f"{kind} with `{key}`" if key else kind)


def _rows(variables: Iterable[Variable], group: str) -> Iterator[dict[str, str]]:
    found: dict[tuple[str, str], list[tuple[str, Variable]]] = defaultdict(list)
    for variable in variables:
        owner, field = _owner_and_field(variable, group)
        if group != "events" or variable.field == "value":
            found[field, variable.meaning].append((owner, variable))
    kinds = [*dict.fromkeys(o.partition("+")[0] for each in found.values() for o, _ in each)]
    for (field, meaning), each in found.items():
        having = [owner for owner, _ in each]
        owners = [name for name in having if "+" not in name or name.split("+")[0] not in having]
        units = dict.fromkeys(
            "Boolean" if v.is_boolean else "integer" if v.is_integer else unit_text(v.unit)
            for _, v in each
        )
        yield {
            "Variable": f"`{field}`",
            "Unit": " or ".join(units),
            "Of": which(map(_label, owners), kinds),
            "Meaning": meaning,
        }


def _sections(variables: list[Variable], groups: dict[str, tuple[str, str]]) -> Iterator[str]:
    by_group = defaultdict(list)
    for variable in variables:
        by_group[variable.group if variable.owner else ""].append(variable)
    if unknown := by_group.keys() - groups.keys():
        raise LookupError(f"no heading for the variables of {unknown}")
    for group, (heading, note) in groups.items():
        prefix = f"{group}.<body>.<axis>" if group == "ports" else f"{group}.<name>"
        yield f"### {heading}"
        yield f"Names start with `{prefix}`. {note}" if group else note
        yield grid(list(_rows(by_group[group], group)))


def variable_page() -> str:
    return page(
        _INTRODUCTION,
        "## Networks",
        *_sections(network_outputs(), _NETWORK_GROUPS),
        "## Scenes",
        "A scene has those of its networks too, under [their names](../guides/scenes.md#names).",
        *_sections(scene_outputs(), _SCENE_GROUPS),
    )
