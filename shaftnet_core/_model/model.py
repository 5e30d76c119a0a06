"""A network file's tables, and the checked model that a file or a constructor describes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, TypeVar, cast

from .._base.doubts import collected, warn, within
from .._base.errors import ModelError, suggest
from .._base.variable import ENERGY, name_path
from .._coupling.actuator_ports import DRIVE, DRIVES, Drive, check_drives
from .._coupling.flanges import SUFFIX
from .._coupling.joint_ports import JOINT_KINDS, BodyPort
from .._coupling.shaft_ports import ShaftPort
from .._declaration.checker import Checker, check_table, names_in
from .._declaration.document import Entry, Key, Kinds, ListOf, Nested, Table
from .._declaration.element import (
    Element,
    bound,
    element_type,
    has_expressions,
    quantities_of,
    unit_problems,
    written_fields,
)
from .._declaration.fields import ByName, Field, FullName, Names, Number, Text, Word, checked
from .._elements.links.base import Link
from .._elements.links.registry import LINK_KINDS, LinkKinds
from .._elements.outputs import GROUPS, PROBLEMS
from .._elements.parts import LINEAR_UNITS, Part
from .._elements.port_chassis import PortChassis, PortWheel
from .._elements.settings import Settings
from .._elements.sources.battery import Battery
from .._elements.sources.engine import Engine
from .._elements.sources.motor import Motor
from .._elements.vehicle import AnyWheel, Chassis, Wheel, axle_problems
from .._language.scope import (
    INPUTS,
    LANGUAGE_KEYS,
    PARAMETERS,
    TABLES,
    Constants,
    Scope,
    read_scope,
)
from .assemblies import (
    ASSEMBLIES,
    ASSEMBLY,
    ASSEMBLY_KEYS,
    INLINE,
    Assembly,
    Origin,
    check_bound_units,
    element_keys,
    label_of,
    passed_tables,
)
from .assembly_files import Document, read_document
from .port_lists import BODY_PORTS, SHAFT_PORTS, UNAVAILABLE_JOINTS, port_problems
from .ratio_span import checked_span
from .source_lists import SOURCE_KEYS, check_sources

FORMAT = 1
_UNAVAILABLE = "unavailableWheels"


@dataclass(frozen=True)
class _Format(Field):
    def check(self, value: object) -> int:
        if value != FORMAT or isinstance(value, bool):
            raise ValueError(
                f"this shaftnet reads format {FORMAT}; "
                "write that number without quotes, or upgrade shaftnet if the file is newer"
            )
        return FORMAT

    def json_schema(self) -> dict[str, Any]:
        return {"enum": [FORMAT]}


_BRAKE_HINT = "give the part a `brake`, or join it by a `clutch` to one whose `drivenSpeed` is 0"
_LINK = LinkKinds.of("link", LINK_KINDS, elsewhere={"brake": _BRAKE_HINT})
_CHASSIS = Kinds.of("chassis", {"line": Chassis, "port": PortChassis}, default="line")
_WHEEL = Kinds.of("wheel", {"line": Wheel, "port": PortWheel}, default="line", chosen_by="chassis")
_FMU = Table(
    "fmu",
    {
        "inputs": Key(Names("The fields that are inputs, with `*` as a wildcard")),
        "outputs": Key(Names("The state that it shows, with `*` as a wildcard")),
    },
)


def _reasons(meaning: str) -> ByName:
    return ByName(meaning, '{ left = "taken" }', Word("", tuple(PROBLEMS)))


# What every network, scene and case file starts with.
HEADER_KEYS = {
    "format": Key(_Format("The version of the file format"), FORMAT),
    "name": Key(Text("Names its results and exports; if unset, the file's name")),
}
# With the Settings, what a scene may also state at its top, for its one unnamed network.
MACHINE_KEYS = {
    "parts": Key(ListOf("What turns or travels", Part)),
    "links": Key(ListOf("What joins the parts", _LINK)),
    **SOURCE_KEYS,
}
NETWORK = Table(
    "network",
    {
        **HEADER_KEYS,
        **MACHINE_KEYS,
        **LANGUAGE_KEYS,
        ASSEMBLIES: Key(ListOf("Other networks, which are solved as part of this one", ASSEMBLY)),
        "chassis": Key(Nested("The vehicle that the wheels carry", _CHASSIS)),
        "wheels": Key(ListOf("The wheels under the chassis", _WHEEL)),
        SHAFT_PORTS: Key(ListOf("Where another FMU's shaft joins a part", ShaftPort)),
        "fmu": Key(Nested("Narrows the ports of its FMU", _FMU)),
        _UNAVAILABLE: Key(
            _reasons("Under a port chassis: why each of these names is no wheel of this network")
        ),
        BODY_PORTS: Key(ListOf("The joints that its parts turn with", BodyPort), internal=True),
        UNAVAILABLE_JOINTS: Key(_reasons("Why each joint cannot be its port"), internal=True),
        DRIVES: Key(ListOf("Where actuators act on its parts", DRIVE), internal=True),
    },
    Settings,
    python_keys=("max_step", "shaft_ports"),
)
ASSEMBLY_KEYS[INLINE] = Key(
    Nested("A network's keys, or in Python a `ShaftNetwork`, in place of `file`", NETWORK)
)
# The core cannot see a scene's tables. These keys are enough to point to the right loader.
_SIGNS_OF_A_SCENE = ("bodies", "tyres", "networks", "components", "actuators")

# part or link name -> attribute -> value
Overlay = Mapping[str, Mapping[str, Any]]
_Named = TypeVar(
    "_Named", bound=Part | Link | AnyWheel | Chassis | PortChassis | Battery | Motor | Engine
)
_Bound = TypeVar("_Bound", bound=Element)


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
    shaft_ports: tuple[ShaftPort, ...] = ()
    body_ports: tuple[BodyPort, ...] = ()
    unavailable_joints: Mapping[str, str] = field(default_factory=dict)
    drives: tuple[Drive, ...] = ()
    batteries: tuple[Battery, ...] = ()
    motors: tuple[Motor, ...] = ()
    engines: tuple[Engine, ...] = ()
    # What its file declares in the language, and then what each network within it does.
    scopes: tuple[Scope, ...] = (Scope(),)
    # Their elements are in the lists above too, under their full names.
    assemblies: tuple[Assembly, ...] = ()

    def driving_parts(self) -> set[str]:
        """The parts that can drive the machine, by themselves or by a motor or an engine."""
        machines: tuple[Motor | Engine, ...] = (*self.engines, *self.motors)
        return {p.name for p in self.parts if p.is_source} | {each.part for each in machines}

    def joint_parts(self) -> dict[str, str]:
        """The part that turns with each joint: the first to name it."""
        joints = {port.name for port in self.body_ports if port.kind in JOINT_KINDS}
        return {part.joint: part.name for part in reversed(self.parts) if part.joint in joints}

    def part_problems(self) -> dict[str, str]:
        """The key in PROBLEMS for each part that cannot turn with its wheel or joint."""
        free, joint_parts = {wheel.name for wheel in self.wheels}, self.joint_parts()
        reasons = dict.fromkeys(free, "taken") | dict(self.unavailable_wheels)
        problems = {}
        for part in self.parts:
            if part.joint and joint_parts.get(part.joint) != part.name:
                problems[part.name] = self.unavailable_joints.get(part.joint, "jointTaken")
            if part.wheel in free:
                free.remove(part.wheel)
            elif part.wheel:
                problems[part.name] = reasons.get(part.wheel, "notAWheel")
        return problems

    def overlaid(self, overlay: Overlay) -> "Model":
        return self.with_changes(overlay).with_parameters_applied()

    def with_changes(self, overlay: Overlay) -> "Model":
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
            batteries=tuple(map(changed, self.batteries)),
            motors=tuple(map(changed, self.motors)),
            engines=tuple(map(changed, self.engines)),
            chassis=self.chassis and changed(self.chassis),
            scopes=tuple(scope.overlaid(overlay) for scope in self.scopes),
            assemblies=tuple(assembly.overlaid(overlay) for assembly in self.assemblies),
        )

    def with_parameters_applied(self) -> "Model":
        """Gives each field that names only parameters its value, for checks and summaries."""
        constants, checker = Constants(self.scopes), Checker()

        def applied(element: _Bound) -> _Bound:
            if has_expressions(element):
                with checker.collecting():
                    scope = name_path(getattr(element, "name", ""))[:-1]
                    return bound(element, partial(constants.value, scope))
            return element

        model = replace(
            self,
            settings=applied(self.settings),
            parts=tuple(map(applied, self.parts)),
            links=tuple(map(applied, self.links)),
            wheels=tuple(map(applied, self.wheels)),
            batteries=tuple(map(applied, self.batteries)),
            motors=tuple(map(applied, self.motors)),
            engines=tuple(map(applied, self.engines)),
            chassis=self.chassis and applied(self.chassis),
        )
        checker.finish()
        return model

    def as_data(self, folder: Path | None = None) -> dict[str, Any]:
        """What `check_model` reads back. It needs no other file, unless it is for one in `folder`:
        then each assembly and each table keeps its reference."""
        data = self._flat_data()
        if folder and (tables := self.scopes[0].tables):
            data[TABLES] = {name: table.as_data(folder) for name, table in tables.items()}
        for key in element_keys(NETWORK) if self.assemblies else ():
            if isinstance(held := data.get(key), list):
                data[key] = [e for e in held if not isinstance(e.get("name"), FullName)]
            elif held and isinstance(held.get("name"), FullName):
                del data[key]
        assemblies = [assembly.as_data(folder) for assembly in self.assemblies]
        return (
            {k: v for k, v in data.items() if v != []} | {ASSEMBLIES: assemblies}
            if assemblies
            else data
        )

    def _flat_data(self) -> dict[str, Any]:
        optional = {
            **{key: list(map(written_fields, getattr(self, key))) for key in SOURCE_KEYS},
            "chassis": self.chassis and written_fields(self.chassis),
            "wheels": [written_fields(wheel) for wheel in self.wheels],
            _UNAVAILABLE: dict(self.unavailable_wheels),
            SHAFT_PORTS: [written_fields(port) for port in self.shaft_ports],
            BODY_PORTS: [written_fields(port) for port in self.body_ports],
            UNAVAILABLE_JOINTS: dict(self.unavailable_joints),
            DRIVES: [written_fields(drive) for drive in self.drives],
            "fmu": dict(self.fmu),
        }
        return {
            "format": FORMAT,
            "name": self.name,
            **written_fields(self.settings),
            **self.scopes[0].as_data(),
            "parts": [written_fields(part) for part in self.parts],
            "links": [written_fields(link) for link in self.links],
            **{key: value for key, value in optional.items() if value},
        }


def check_format(data: Mapping[str, Any]) -> None:
    """Comes before all other checks, which would only mislead about a newer format."""
    checked("format", data.get("format", FORMAT), HEADER_KEYS["format"].field)


def _as_in_a_file(keywords: Mapping[str, Any]) -> Entry:
    """Python callers may also give `shaft_ports`, None for a table, and any iterable for a list."""
    data = dict(keywords)
    data.setdefault(SHAFT_PORTS, data.pop("shaft_ports", ()))
    for name in data.keys() & NETWORK.keys:
        declared, value = NETWORK.keys[name].field, data[name]
        if isinstance(declared, ListOf):
            if isinstance(value, Iterable) and not isinstance(value, str | Mapping | Element):
                data[name] = list(value)
        elif isinstance(declared, Nested) and value is None:
            del data[name]
    return data


def check_model(data: Mapping[str, Any], default_name: str = "network") -> Model:
    """Raises one ModelError with every problem."""
    check_format(data)
    model = _checked(read_document(_as_in_a_file({"name": default_name, **data})))
    warn(*_overruled_settings(model, written_fields(model.settings)))
    return model.with_parameters_applied()


def _overruled_settings(model: Model, stated: Entry) -> Iterator[str]:
    for assembly in model.assemblies:
        own = written_fields(assembly.model.settings)
        doubts = (
            f"{key} = {value!r}: only the outermost network's settings count; state `{key}` there"
            for key, value in own.items()
            if key not in stated and value != NETWORK.keys[key].default
        )
        yield from within(assembly.label, [*doubts, *_overruled_settings(assembly.model, stated)])


def _assembly(entry: Entry, origin: Origin, document: Document, outer: Scope) -> Assembly:
    label, data = label_of(entry.get("name"), Origin()), _as_in_a_file(document.data)
    try:
        stated = {key: value for key, value in entry.items() if value is not None}
        values = check_table(ASSEMBLY, stated, skip=[TABLES, INLINE])
        if (name := values["name"]) in (*GROUPS, ENERGY):
            raise ModelError(f"name = {name!r}: results use this word; choose another")
        bindings = {kind: values[kind] for kind in (PARAMETERS, INPUTS) if values.get(kind)}
        if given := entry.get(TABLES):
            tables = passed_tables(given, data.get(TABLES), outer)
            data[TABLES] = {**data[TABLES], **tables}
            bindings[TABLES] = {
                n: table if isinstance(table, str) else dict(tables[n].written)
                for n, table in given.items()
            }
        try:
            check_format(data)
            with collected() as doubts:
                model = _checked(replace(document, data={"name": name, **data}), is_assembly=True)
        except ModelError:
            label = label_of(name, origin)
            raise
        warn(*within(label_of(name, origin), doubts))
        check_bound_units(bindings, model.scopes[0], outer)
        scopes = model.scopes[0].with_bindings(bindings), *model.scopes[1:]
    except ModelError as error:
        raise error.within(label) from None
    return Assembly(name, replace(model, scopes=scopes), origin, bindings)


def _add_assemblies(
    checker: Checker, values: Entry, document: Document, scope: Scope
) -> tuple[Assembly, ...]:
    """Adds their elements to the network's own, so that all later checks see one flat model."""
    keys = element_keys(NETWORK)
    checker.problems += (
        f"name = {name!r}: belongs to an assembly; give that under `{ASSEMBLIES}`"
        for key in keys
        for name in names_in(checker.entries.get(key, ()))
        if isinstance(name, FullName)
    )
    checker.require_distinct_names((entry for entry, _, _ in document.uses), "assembly")
    assemblies = []
    for use in document.uses:
        with checker.collecting():
            assemblies.append(_assembly(*use, scope))
    if len({assembly.name for assembly in assemblies}) < len(document.uses):
        # Whatever names their elements would be refused too.
        checker.finish()
    for assembly, key in product(assemblies, keys):
        for element in assembly.elements(key):
            if key in checker.entries:
                values[key].append(element)
                checker.entries[key].append(written_fields(element))
            elif values.setdefault(key, element) is not element:
                checker.problems.append(
                    f"{assembly.label}: has a `{key}`, and so has the rest of the network, which "
                    "takes only one; keep one"
                )
    return tuple(assemblies)


def _checked(document: Document, is_assembly: bool = False) -> Model:
    data = document.data
    if scene_key := next((key for key in _SIGNS_OF_A_SCENE if key in data), None):
        raise ModelError(f"`{scene_key}` makes this a scene; load it with shaftnet.fmus.Scene.load")
    checker = Checker(limits_sizes=False)
    values = checker.read(NETWORK, data, skip=[DRIVES, ASSEMBLIES, *LANGUAGE_KEYS])
    if "chassis" not in data and (is_assembly or document.uses):
        # They stand under the chassis of another file.
        values["wheels"] = checker.build(_WHEEL.tables["line"], checker.entries["wheels"])
    scope = read_scope(checker, data)
    assemblies = _add_assemblies(checker, values, document, scope)
    entries, problems = checker.entries, checker.problems
    parts, links, chassis = tuple(values["parts"]), tuple(values["links"]), values.get("chassis")
    if entries["wheels"] and not ("chassis" in data or chassis or is_assembly):
        problems.append("`wheels` stand under nothing; add a `chassis` with its `mass`")
    if isinstance(chassis, PortChassis) and (
        is_assembly or any(assembly.model.wheels for assembly in assemblies)
    ):
        problems.append("a port chassis and its wheels cannot be in an assembly; move them out")

    problems += axle_problems(chassis, values["wheels"])

    unavailable = values.get(_UNAVAILABLE, {})
    vehicle = [*entries["wheels"], {"name": chassis and chassis.name}]
    named = [*entries["parts"], *entries["links"], *vehicle]
    named += ({"name": assembly.name} for assembly in assemblies)
    named += (entry for key in SOURCE_KEYS for entry in entries[key])
    checker.require_distinct_names(named)
    check_sources(checker, parts)
    problems += (
        f"`{name}` is used twice, for a table and for a part or link; rename the part or link"
        for name in scope.stated_tables()
        if name in names_in(named)
    )
    problems += _wheel_problems(entries["parts"], vehicle, {*names_in(named), *unavailable})
    problems += _end_problems(entries["parts"], entries["links"])
    problems += port_problems(values, entries["parts"], names_in(named))
    with checker.collecting():
        checked_span(links)
    problems += _travel_problems(parts, links)
    problems += _unit_problems(parts, links)
    drives = check_drives(data, entries["parts"], problems)
    if not (
        parts
        or chassis
        or values[BODY_PORTS]
        or values["batteries"]
        or scope.definitions
        or scope.charts
        or assemblies
        or problems
    ):
        problems.append("`parts` is missing or empty; add at least one part")
    checker.finish()
    return Model(
        name=values["name"],
        settings=values[NETWORK.name],
        parts=parts,
        links=links,
        fmu=values.get("fmu", {}),
        chassis=chassis,
        wheels=tuple(values["wheels"]),
        unavailable_wheels=unavailable,
        shaft_ports=tuple(values[SHAFT_PORTS]),
        body_ports=tuple(values[BODY_PORTS]),
        unavailable_joints=values.get(UNAVAILABLE_JOINTS, {}),
        drives=drives,
        batteries=tuple(values["batteries"]),
        motors=tuple(values["motors"]),
        engines=tuple(values["engines"]),
        scopes=(scope, *(each for assembly in assemblies for each in assembly.scopes())),
        assemblies=assemblies,
    )


def _travel_problems(parts: Iterable[Part], links: Iterable[Link]) -> Iterator[str]:
    travels = {part.name: part.mass is not None for part in parts}
    for link in links if any(travels.values()) else (k for k in links if k.travelling_ends):
        ends = {end: part for end, part in link.ends.items() if part in travels}
        if link.works_along_a_line and all(travels[part] for part in ends.values()):
            continue
        for end, part in ends.items():
            label = f"{link.label(link.name)}: {end} = {part!r}"
            if end in link.travelling_ends and not travels[part]:
                yield f"{label}: a {link.kind} moves it along a line; give that part a `mass`"
            elif end not in link.travelling_ends and travels[part]:
                yield (
                    f"{label}: has a `mass`, so it travels and does not turn; drive it as the `b` "
                    "of a `rack` or a `drum`"
                )


def _unit_problems(parts: Iterable[Part], links: Iterable[Link]) -> Iterator[str]:
    """Only its ends say whether a link's quantities are for turning or for travelling."""
    swaps = {part.name: LINEAR_UNITS if part.mass else {} for part in parts}
    for link in links:
        end = next(iter(link.ends.values())) if quantities_of(link) else None
        if link.works_along_a_line and end in swaps:
            problems = unit_problems(link, partial(_swapped_unit, swaps[end]))
            yield from (f"{link.label(link.name)}: {problem}" for problem in problems)


def _swapped_unit(swaps: Mapping[str, str], name: str, declared: Number) -> str | None:
    return swaps.get(declared.unit or "", declared.unit)


def _wheel_problems(parts: list[Entry], vehicle: list[Entry], known: set[str]) -> Iterator[str]:
    for part in parts:
        if isinstance(wheel := part.get("wheel"), str) and wheel not in known:
            wheels = names_in(vehicle)
            hint = suggest(wheel, wheels) if wheels else "add `chassis` and `wheels`"
            yield f"{Part.label(part.get('name'))}: wheel = {wheel!r}: no such wheel; {hint}"


def _end_problems(parts: list[Entry], links: list[Entry]) -> Iterator[str]:
    part_names = dict.fromkeys(names_in(parts))
    for link in links:
        label, table = Link.label(link.get("name")), _LINK.choose(link)
        seen: dict[str, str] = {}
        for end in element_type(table.elements[0]).ends if table else ("a", "b"):
            if not isinstance(part := link.get(end), str):
                continue
            if part not in part_names:
                yield f"{label}: {end} = {part!r}: no such part; {suggest(part, part_names)}"
            elif seen.setdefault(part, end) != end:
                yield (
                    f"{label}: {end} = {part!r}: `{seen[part]}` names the same part, and a link "
                    "cannot join a part to itself; name another"
                )
