"""The reference pages that list every key of a network file and of a scene file."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from shaftnet.core._declaration.docstrings import summary_of
from shaftnet.core._declaration.document import Key, Kinds, Table
from shaftnet.core._declaration.fields import Choice, Curve, Lookup, Number, Switch, Vector
from shaftnet.core._elements.torque_map import TorqueMap
from shaftnet.core._model.keys import HEADER_KEYS

from ._cells import cells
from ._markdown import grid, page, which
from ._specimens import scene_inputs
from ._tree import TABLES

_NETWORK_INTRODUCTION = """
# Fields of a network

Every key of a [network's](../guides/network.md) file. See also the
[fields of a scene](scene-fields.md), the [state variables](variables.md), and the
[schema for editors](files.md#editors).

A key with no default may be left out, unless it is required. A name is text with no dot.
A number or a switch of an element, such as a part, a link or a motor, may be an
[expression](../guides/expressions.md).

| Live | While it runs |
|---|---|
| yes | `set` takes it. In an FMU it is an input or [a parameter](../guides/fmu.md#variables) |
| clamped | The same, and a value outside that range counts as its nearer end |
| wired | The same, and always an input, because another FMU feeds it |
| items | `set` takes a new list. In an FMU each number is a tunable parameter |
| `set` | Only `set` takes it |
| tunable | A tunable parameter of an FMU |
| start | Read once. An FMU takes it as a parameter until initialization ends |

A `motoring` or an `amplitude` is live only as a number. Given as points, it is fixed for the run.
"""
_SCENE_INTRODUCTION = """
# Fields of a scene

Every key of a [scene's](../guides/scenes.md) file, beyond those of its [networks](fields.md).
See also the [state variables](variables.md), and the [schema for editors](files.md#editors).

A key with no default may be left out, unless it is required. A name is text with no dot. A key with
nothing under "Of" is for every kind. A live key is also the input `<name>.<key>`, and a live vector
is three, as `car.forceX`. Text in place of a number has
[a unit](../guides/units.md), as `"30rpm"`.
"""


class Section(NamedTuple):
    heading: str
    table: str
    note: str = ""


_NETWORK = (
    Section(
        "## At the top", "network", "A network needs a part, a chassis, a signal or an assembly."
    ),
    Section(
        "## Parts",
        "part",
        "[Laws](../guides/network.md#parts). With a `mass`, or on a slider, [units are in m and N]"
        "(../guides/driveline.md#parts-that-travel).",
    ),
    Section("### Flanges", "flange", "A part's [`flange`](../guides/flanges.md)."),
    Section(
        "### A flange's load",
        "load",
        "Only [`check`](../guides/flanges.md#choose-a-step) reads it.",
    ),
    Section(
        "## Links",
        "link",
        "[Laws](../guides/network.md#links), and [more](../guides/driveline.md).",
    ),
    Section("## Transmissions", "transmission", "[Shifts](../guides/driveline.md#transmissions)."),
    Section("## Batteries", "battery", "[Laws](../guides/powertrains.md#batteries)."),
    Section("## Motors", "motor", "[Laws](../guides/powertrains.md#motors)."),
    Section("## Engines", "engine", "[Laws](../guides/powertrains.md#engines)."),
    Section("## Excitations", "excitation", "[Laws](../guides/excitation.md)."),
    Section(
        "## Vibration",
        "vibration",
        "[Use](../guides/vibration.md#settings-and-limits-in-the-model).",
    ),
    Section("## Chassis", "chassis", "[Laws](../guides/vehicles.md)."),
    Section("### Wheels", "wheel", "Under a `line` chassis."),
    Section("### Wheels under a port chassis", "portWheel", "[Ports](ports.md#the-networks-side)."),
    Section("## Parameters and inputs", "entry", "[Meaning](../guides/expressions.md#names)."),
    Section("## Signals", "signal", "[Meaning](../guides/expressions.md#names)."),
    Section("## Tables", "table", "[Meaning](../guides/expressions.md#tables)."),
    Section("## Charts", "chart", "[Rules](../guides/expressions.md#charts)."),
    Section("### Transitions", "transition"),
    Section("## Assemblies", "assembly", "Give one of `file`, `library` and `network`."),
    Section("## Shaft ports", "shaftPort", "[Wiring](../guides/modules.md#shaft-ports)."),
    Section("## FMU ports", "fmu", "A list that is left out takes all."),
)
_SCENE = (
    Section(
        "## At the top",
        "scene",
        "The keys that a [network](fields.md#at-the-top) has too, but for `wheels`, make one "
        "network, whose variables have no prefix.",
    ),
    Section(
        "## Ground",
        "ground",
        "A plane through the origin, and the [road](../guides/chassis.md#road) on it.",
    ),
    Section("### Roughness", "roughness"),
    Section("### Patches", "patch", "Rectangles, seen from above."),
    Section(
        "## Bodies", "body", "[Conventions](../guides/bodies.md). Give `inertia`, `size` or both."
    ),
    Section("### Soft bodies", "softness", "[Behaviour](../guides/bodies.md#soft-bodies)."),
    Section("### Steering", "steering", "[Geometry](../guides/chassis.md#steering)."),
    Section("## Markers", "marker"),
    Section("## Wheels", "sceneWheel", "[Suspension](../guides/bodies.md#wheels)."),
    Section("## Axles", "axle", "[Conventions](../guides/chassis.md#axles)."),
    Section(
        "## Tyres", "tyre", "[Laws](../guides/tyres.md). The Magic Formula excludes the simple law."
    ),
    Section(
        "## Joints",
        "joint",
        "[Laws](../guides/joints.md), and [which inputs exist](../guides/joints.md#inputs). "
        "A limit of ±1e9 is none. "
        "A hinge also takes `limitMin` and `limitMax` as `minAngle` and `maxAngle`. An anchor or "
        "an axis may be given in parts: `localAnchorX`, `axisZ`.",
    ),
    Section("### Axis limits", "axisLimit", "For each free axis: `[min, max]`, or a table."),
    Section("### Axis motors", "axisMotor", "For each free axis."),
    Section("### Regions", "region", "Give one of `box` and `nearest`."),
    Section("### A region's box", "box"),
    Section("## Winches", "winch", "[Laws](../guides/mechanisms.md#winches)."),
    Section(
        "## Meshes",
        "mesh",
        "[Kinds](../guides/mechanisms.md#meshes). "
        "All but a rack need `radiusB`, and a worm needs `lead`.",
    ),
    Section(
        "## Networks",
        "namedNetwork",
        "Each also takes [a network's keys](fields.md#at-the-top). `fmu` lists do not apply.",
    ),
    Section("## Components", "component", "Give one of `fmu` and `python`."),
    Section("## Shafts", "shaft", "[Rules](../guides/modules.md#shafts)."),
    Section("## Connections", "connection", "[Rules](../guides/scenes.md#connections)."),
    Section("## Actuators", "actuator", "[Laws](../guides/actuators.md#kinds)."),
    Section(
        "### Profiles",
        "profile",
        "`{ <kind> = { … } }`, with the [shapes](../guides/actuators.md#profiles) "
        "and the keys of that kind.",
    ),
    Section("### Over", "over", "Give one of `angle`, `phase` and `sensor`."),
    Section("### Oars", "oar", "[The stroke](../guides/actuators.md#oars)."),
    Section("## Commands", "timedCommand", "[Timing](../guides/actuators.md#commands)."),
    Section("## Bindings", "binding", "[Sources and modes](../guides/actuators.md#bindings)."),
    Section("### Animate", "animate", "Give one of `parameter` and `trigger`."),
    Section("## Zones", "zone", "Give ranges, or a `position` and a `radius`."),
    Section("## Water", "water"),
    Section("## Air", "air"),
)


_PAGES = {"fields.md": _NETWORK, "scene-fields.md": _SCENE}
# A table's name or kind, the key's name, and the key.
Liveness = Callable[[str, str, Key], str]


def _links(here: str) -> dict[str, str]:
    links = {
        section.table: f"{file * (file != here)}#"
        + re.sub(r"[^\w ]", "", section.heading).strip().lower().replace(" ", "-")
        for file, sections in _PAGES.items()
        for section in sections
    }
    return links | {"axisLimits": links["axisLimit"], "axisMotors": links["axisMotor"]}


def _live_in_network(owner: str, name: str, key: Key) -> str:
    declared = key.field
    fixed = (("port", "initialSpeed"), ("motor", "curve"), ("engine", "curve"))
    if owner in ("load", "table") or (owner, name) in fixed:
        return ""
    if isinstance(declared, Curve | Lookup):
        return "items"
    if not isinstance(declared, Number | Switch | Choice):
        return "`set`" if isinstance(declared, TorqueMap) else ""
    if getattr(declared, "initial", False):
        return "start"
    if clamp := getattr(declared, "clamp", None):
        low, high = clamp
        return f"clamped to {low:g}..{high:g}" if high < math.inf else f"clamped to ≥ {low:g}"
    return "wired" if declared.wired else "tunable" if owner == "network" else "yes"


def _live_in_scene(owner: str, name: str, key: Key) -> str:
    if owner in ("axisLimit", "axisMotor"):
        return "yes"
    input_name = name + "X" * isinstance(key.field, Vector)
    return "yes" * (("wheel" if owner == "sceneWheel" else owner, input_name) in scene_inputs())


def _merged(tables: Mapping[str, Table | Kinds], live: Liveness, links: Mapping[str, str]) -> str:
    """One row for each key that several kinds declare alike."""
    found: list[tuple[str, Key, list[str]]] = []
    for kind, table in tables.items():
        for name, key in table.keys.items():
            if key.internal or not key.listed:
                continue
            if not (same := [kinds for *entry, kinds in found if entry == [name, key]]):
                found.append((name, key, []))
            (same or [found[-1][2]])[0].append(kind)

    def order(row: tuple[str, Key, list[str]]) -> tuple[bool, bool]:
        """`format` and `name` come first, then the keys that every kind has."""
        return row[0] not in HEADER_KEYS, len(row[2]) < len(tables)

    rows = []
    for name, key, kinds in sorted(found, key=order):
        is_live = max(live(kind, name, key) for kind in kinds)
        rows.append(cells(name, key, is_live, which(kinds, list(tables)), links))
    return grid(rows)


def _section(section: Section, live: Liveness, links: Mapping[str, str]) -> Iterator[str]:
    table = TABLES[section.table]
    yield from (section.heading, section.note)
    if isinstance(table, Table) and section.table == "profile":
        yield _merged({kind: table.table_under(kind) for kind in table.keys}, live, links)
    elif not isinstance(table, Kinds):
        yield _merged({section.table: table}, live, links)
    else:
        kinds = ", ".join(f"`{kind}`" for kind in table.tables)
        default = f"`{table.default}` if unset" if table.default else "required"
        yield f"`{table.key}` is {default}, and is one of {kinds}."
        if section.table != "link":
            yield _merged(table.tables, live, links)
            return
        for kind, each in table.tables.items():
            yield from (
                f"### `{kind}`",
                summary_of(each.elements[0]),
                _merged({kind: each}, live, links),
            )


def _page(file: str, introduction: str, live: Liveness) -> str:
    links = _links(file)
    return page(introduction, *(b for each in _PAGES[file] for b in _section(each, live, links)))


def network_page() -> str:
    return _page("fields.md", _NETWORK_INTRODUCTION, _live_in_network)


def scene_page() -> str:
    return _page("scene-fields.md", _SCENE_INTRODUCTION, _live_in_scene)
