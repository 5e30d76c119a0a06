"""A checked model: what a file or a constructor describes, with every problem found at once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from .._base.errors import ModelError, short_repr, suggest
from .._base.limits import check_count
from .._coupling.actuator_ports import DRIVES, Drive, check_drives
from .._coupling.flanges import SUFFIX
from .._declaration.element import Element, element_type
from .._declaration.fields import Text
from .._elements.links.base import Link
from .._elements.links.registry import LINK_KINDS
from .._elements.outputs import PROBLEMS
from .._elements.parts import Part
from .._elements.port_chassis import PortChassis, PortWheel
from .._elements.settings import Settings
from .._elements.vehicle import AnyWheel, Chassis, Wheel
from .port_lists import PORT_KEYS, PortLists, check_ports
from .ratio_span import checked_span

FORMAT = 1
SETTING_KEYS = ("maxStep", "method", "tolerance", "start")
_KEYS = ("format", "name", *SETTING_KEYS, "parts", "links", "chassis", "wheels", "fmu")
# A scene writes this one, about the wheels that its other networks and bodies have.
_UNAVAILABLE = "unavailableWheels"
_SCENE_KEYS = ("bodies", "tyres", "networks", "components", "actuators")
_FMU_KEYS = ("inputs", "outputs")

# part or link name -> attribute -> value
Overlay = Mapping[str, Mapping[str, Any]]
_Named = TypeVar("_Named", bound=Part | Link | AnyWheel | Chassis | PortChassis)


@dataclass(frozen=True)
class Model:
    name: str
    settings: Settings
    parts: tuple[Part, ...]
    links: tuple[Link, ...]
    # "inputs" and "outputs": the name patterns that an FMU exposes, where the model narrows them.
    fmu: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    chassis: Chassis | PortChassis | None = None
    wheels: tuple[AnyWheel, ...] = ()
    unavailable_wheels: Mapping[str, str] = field(default_factory=dict)
    ports: PortLists = field(default_factory=PortLists)
    drives: tuple[Drive, ...] = ()

    def overlaid(self, overlay: Overlay) -> "Model":
        def changed(element: _Named) -> _Named:
            changes = overlay.get(element.name)
            return cast(_Named, element.with_fields(changes)) if changes else element

        def changed_with_flange(part: Part) -> Part:
            if part.flange and (changes := overlay.get(part.name + SUFFIX)):
                part = part.with_fields({"flange": part.flange.with_fields(changes)})
            return changed(part)

        return replace(
            self,
            settings=self.settings.with_fields(overlay.get("", {})),
            parts=tuple(map(changed_with_flange, self.parts)),
            links=tuple(map(changed, self.links)),
            wheels=tuple(map(changed, self.wheels)),
            chassis=self.chassis and changed(self.chassis),
        )

    def as_data(self) -> dict[str, Any]:
        """What a file holds; `check_model` reads it back."""
        optional = {
            "chassis": self.chassis and self.chassis.stated_fields(),
            "wheels": [wheel.stated_fields() for wheel in self.wheels],
            _UNAVAILABLE: dict(self.unavailable_wheels),
            **self.ports.as_data(),
            DRIVES: [drive.stated_fields() for drive in self.drives],
            "fmu": dict(self.fmu),
        }
        return {
            "format": FORMAT,
            "name": self.name,
            **self.settings.stated_fields(),
            "parts": [part.stated_fields() for part in self.parts],
            "links": [link.stated_fields() for link in self.links],
            **{key: value for key, value in optional.items() if value},
        }


def check_format(data: Mapping[str, Any]) -> None:
    if (version := data.get("format", FORMAT)) != FORMAT or isinstance(version, bool):
        raise ModelError(
            f"format = {short_repr(version)}: this shaftnet reads format {FORMAT}; "
            "write that number without quotes, or upgrade shaftnet if the file is newer"
        )


def check_model(data: Mapping[str, Any], default_name: str = "network") -> Model:
    check_format(data)
    if scene_key := next((key for key in _SCENE_KEYS if key in data), None):
        raise ModelError(f"`{scene_key}` makes this a scene; load it with shaftnet.fmus.Scene.load")
    problems = [
        f"{key} = {short_repr(value)}: unknown key; {suggest(key, (*_KEYS, PORT_KEYS[0]))}"
        for key, value in data.items()
        if key not in (*_KEYS, "max_step", _UNAVAILABLE, DRIVES, *PORT_KEYS)
    ]
    name = data.get("name", default_name)
    try:
        Text("").check(name)
    except ValueError as hint:
        problems.append(f"name = {short_repr(name)}: {hint}")

    given = {key: data[key] for key in (*SETTING_KEYS, "max_step") if key in data}
    settings = list(_build(Settings, given, problems))
    part_entries = _entries(data, "parts", Part, problems)
    link_entries = _entries(data, "links", Link, problems)
    parts = tuple(part for entry in part_entries for part in _build(Part, entry, problems))
    links = tuple(link for entry in link_entries for link in _build_link(entry, problems))
    wheel_entries = _entries(data, "wheels", AnyWheel, problems)
    chassis, wheels = _check_vehicle(data.get("chassis"), wheel_entries, problems)
    unavailable = _check_unavailable(data.get(_UNAVAILABLE, {}), problems)
    others = [*wheel_entries, {"name": chassis and chassis.name}]
    problems += _name_problems(part_entries, link_entries, others, unavailable)
    ports = check_ports(data, part_entries, [*link_entries, *others], problems)
    try:
        checked_span(links)
    except ModelError as error:
        problems += error.problems
    problems += _travel_problems(parts, links)
    drives = check_drives(data, part_entries, problems)
    fmu = _check_fmu(data.get("fmu"), problems)
    if not part_entries and not chassis and not ports.bodies and not problems:
        problems.append("`parts` is missing or empty; add at least one part")
    if problems:
        raise ModelError(*problems)
    return Model(name, settings[0], parts, links, fmu, chassis, wheels, unavailable, ports, drives)


def _travel_problems(parts: Iterable[Part], links: Iterable[Link]) -> Iterator[str]:
    travels = {part.name: part.mass is not None for part in parts}
    for link in links if any(travels.values()) else (k for k in links if k.travelling_ends):
        ends = {end: part for end, part in link.ends.items() if part in travels}
        if link.works_along_a_line and all(travels[part] for part in ends.values()):
            continue
        for end, part in ends.items():
            place = f"{link.label(link.name)}: {end} = {part!r}"
            if end in link.travelling_ends and not travels[part]:
                yield f"{place}: a {link.kind} moves it along a line; give that part a `mass`"
            elif end not in link.travelling_ends and travels[part]:
                yield (
                    f"{place}: has a `mass`, so it travels and does not turn; drive it as the `b` "
                    "of a `rack` or a `drum`"
                )


def _entries(
    data: Mapping[str, Any], key: str, typed: type[Element], problems: list[str]
) -> list[Mapping[str, Any]]:
    given = data.get(key, ())
    if isinstance(given, str | Mapping | Element) or not isinstance(given, Iterable):
        problems.append(f"{key} = {short_repr(given)}: give a list of tables, each with its `name`")
        return []
    given = list(given)
    check_count(key, len(given))
    entries: list[Mapping[str, Any]] = []
    for number, entry in enumerate(given, start=1):
        if isinstance(entry, typed):
            entries.append(entry.stated_fields())
        elif isinstance(entry, Mapping):
            entries.append({str(field): value for field, value in entry.items()})
        else:
            problems.append(
                f"entry {number} of `{key}` = {short_repr(entry)}: give a table of fields"
            )
    return entries


_Built = TypeVar("_Built", bound=Element)


def _build(built: type[_Built], entry: Mapping[str, Any], problems: list[str]) -> Iterator[_Built]:
    try:
        yield built(**entry)
    except ModelError as error:
        problems += error.problems


_BRAKE_HINT = "give the part a `brake`, or join it by a `clutch` to one whose `drivenSpeed` is 0"


def _link_class(entry: Mapping[str, Any]) -> type[Link] | None:
    return LINK_KINDS.get(kind) if isinstance(kind := entry.get("kind"), str) else None


def _build_link(entry: Mapping[str, Any], problems: list[str]) -> Iterator[Link]:
    if link_class := _link_class(entry):
        yield from _build(link_class, entry, problems)
        return
    kind = entry.get("kind")
    fault = "`kind` is missing" if kind is None else f"kind = {short_repr(kind)}: unknown kind"
    hint = _BRAKE_HINT if kind == "brake" else suggest(kind or "", LINK_KINDS)
    problems.append(f"{Link.label(entry.get('name'))}: {fault}; {hint}")


def _check_vehicle(
    entry: object, wheel_entries: Sequence[Mapping[str, Any]], problems: list[str]
) -> tuple[Chassis | PortChassis | None, tuple[AnyWheel, ...]]:
    if entry is None:
        if wheel_entries:
            problems.append("`wheels` stand under nothing; add a `chassis` with its `mass`")
        return None, ()
    if isinstance(entry, Chassis):
        entry = entry.stated_fields()
    if not isinstance(entry, Mapping) or entry.get("kind", "line") not in ("line", "port"):
        problems.append(f"chassis = {short_repr(entry)}: give one table, of kind `line` or `port`")
        return None, ()
    is_port = entry.get("kind") == "port"
    chassis_class: type[Chassis | PortChassis] = PortChassis if is_port else Chassis
    chassis = next(_build(chassis_class, entry, problems), None)
    wheel_class = PortWheel if is_port else Wheel
    wheels = tuple(w for fields in wheel_entries for w in _build(wheel_class, fields, problems))
    return chassis, wheels


def _check_unavailable(table: object, problems: list[str]) -> dict[str, str]:
    if isinstance(table, Mapping) and all(str(reason) in PROBLEMS for reason in table.values()):
        return dict(table)
    problems.append(f"{_UNAVAILABLE} = {short_repr(table)}: for each name, {suggest('', PROBLEMS)}")
    return {}


def _name_problems(
    parts: Sequence[Mapping[str, Any]],
    links: Sequence[Mapping[str, Any]],
    others: Sequence[Mapping[str, Any]],
    unavailable: Iterable[str],
) -> Iterator[str]:
    """Reads the raw entries, so that a part with a bad field is not also reported as missing."""

    def names(entries: Sequence[Mapping[str, Any]]) -> list[str]:
        return [name for entry in entries if isinstance(name := entry.get("name"), str)]

    counts = Counter(names([*parts, *links, *others]))
    for name, count in counts.items():
        if count > 1:
            yield f"name = {name!r}: used {count} times; give each its own name"
    for entry in parts:
        wheel = entry.get("wheel")
        if isinstance(wheel, str) and wheel not in counts and wheel not in unavailable:
            hint = suggest(wheel, names(others)) if names(others) else "add `chassis` and `wheels`"
            yield f"{Part.label(entry.get('name'))}: wheel = {wheel!r}: no such wheel; {hint}"
    part_names = dict.fromkeys(names(parts))
    for link in links:
        label = Link.label(link.get("name"))
        link_class = _link_class(link)
        seen: dict[str, str] = {}
        for end in element_type(link_class).ends if link_class else ("a", "b"):
            if not isinstance(part := link.get(end), str):
                continue
            if part not in part_names:
                yield f"{label}: {end} = {part!r}: no such part; {suggest(part, part_names)}"
            elif seen.setdefault(part, end) != end:
                yield (
                    f"{label}: {end} = {part!r}: `{seen[part]}` names the same part, and a link "
                    "cannot join a part to itself; name another"
                )


def _check_fmu(table: object, problems: list[str]) -> dict[str, tuple[str, ...]]:
    if table is None:
        return {}
    if not isinstance(table, Mapping):
        problems.append(f"fmu = {short_repr(table)}: give a table with `inputs` or `outputs`")
        return {}
    checked = {}
    for key, names in table.items():
        if key not in _FMU_KEYS:
            problems.append(
                f"fmu: {key} = {short_repr(names)}: unknown key; {suggest(key, _FMU_KEYS)}"
            )
        elif isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
            checked[key] = tuple(names)
        else:
            problems.append(f"fmu: {key} = {short_repr(names)}: give a list of names, in quotes")
    return checked
