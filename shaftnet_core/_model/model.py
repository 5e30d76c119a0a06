"""The checked model that a file or a constructor describes."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from .._base.struct import Struct
from .._base.variable import name_path
from .._coupling.actuator_ports import DRIVES, Drive
from .._coupling.flanges import SUFFIX
from .._coupling.joint_ports import JOINT_KINDS, BodyPort
from .._coupling.shaft_ports import ShaftPort
from .._declaration.checker import Checker
from .._declaration.element import (
    Element,
    bound,
    has_expressions,
    written_fields,
)
from .._declaration.fields import FullName
from .._elements.excitations.base import Excitation, can_drive, excited_parts
from .._elements.links.base import Link
from .._elements.parts import Part
from .._elements.port_chassis import PortChassis
from .._elements.settings import Settings
from .._elements.sources.base import Source
from .._elements.sources.battery import Battery
from .._elements.sources.engine import Engine
from .._elements.sources.motor import Motor
from .._elements.vehicle import AnyWheel, Chassis
from .._language.scope import (
    TABLES,
    Constants,
    Scope,
)
from .assemblies import (
    ASSEMBLIES,
    Assembly,
    element_keys,
)
from .keys import FORMAT, NETWORK, UNAVAILABLE_WHEELS
from .port_lists import BODY_PORTS, SHAFT_PORTS, UNAVAILABLE_JOINTS
from .source_lists import SOURCE_KEYS
from .vibration import VIBRATION, Vibration

# part or link name -> attribute -> value
Overlay = Mapping[str, Mapping[str, Any]]
_Named = TypeVar("_Named", bound=Part | Link | AnyWheel | Chassis | PortChassis | Source)
_Bound = TypeVar("_Bound", bound=Element)


class Model(Struct):
    name: str
    settings: Settings
    parts: tuple[Part, ...]
    links: tuple[Link, ...]
    # "inputs" and "outputs": the name patterns that an FMU exposes, where the model narrows them.
    fmu: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    vibration: Vibration = field(default_factory=dict)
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
    excitations: tuple[Excitation, ...] = ()
    # What its file declares in the language, and then what each network within it does.
    scopes: tuple[Scope, ...] = (Scope(),)
    # Their elements are in the lists above too, under their full names.
    assemblies: tuple[Assembly, ...] = ()

    def driving_parts(self) -> set[str]:
        """The parts that can drive the machine, by themselves or by a source on them."""
        machines: tuple[Motor | Engine, ...] = (*self.engines, *self.motors)
        driving = {p.name for p in self.parts if p.is_source} | {each.part for each in machines}
        return driving.union(*map(excited_parts, filter(can_drive, self.excitations)))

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
            self._with_each(changed),
            settings=self.settings.with_fields(overlay.get("", {})),
            parts=tuple(map(changed_with_flange, self.parts)),
            scopes=tuple(scope.overlaid(overlay) for scope in self.scopes),
            assemblies=tuple(assembly.overlaid(overlay) for assembly in self.assemblies),
        )

    def _with_each(self, change: Callable[[Any], Any]) -> "Model":
        """A copy in which each element but the settings and the parts is changed."""
        lists = ("links", "wheels", "batteries", "motors", "engines", "excitations")
        changed: dict[str, Any] = {key: tuple(map(change, getattr(self, key))) for key in lists}
        return replace(self, **changed, chassis=self.chassis and change(self.chassis))

    def with_parameters_applied(self) -> "Model":
        """Gives each field that names only parameters its value, for checks and summaries."""
        constants, checker = Constants(self.scopes), Checker()

        def applied(element: _Bound) -> _Bound:
            if has_expressions(element):
                with checker.collecting():
                    scope = name_path(getattr(element, "name", ""))[:-1]
                    return bound(element, partial(constants.value, scope))
            return element

        settings, parts = applied(self.settings), tuple(map(applied, self.parts))
        model = replace(self._with_each(applied), settings=settings, parts=parts)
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
            UNAVAILABLE_WHEELS: dict(self.unavailable_wheels),
            SHAFT_PORTS: [written_fields(port) for port in self.shaft_ports],
            BODY_PORTS: [written_fields(port) for port in self.body_ports],
            UNAVAILABLE_JOINTS: dict(self.unavailable_joints),
            DRIVES: [written_fields(drive) for drive in self.drives],
            "fmu": dict(self.fmu),
            VIBRATION: dict(self.vibration),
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
