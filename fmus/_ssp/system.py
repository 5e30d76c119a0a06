"""The flat system of an SSP archive, read without running any of it."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._declaration.checker import Checker

from .._format.archive import Archive
from .bindings import Bound, bound_values
from .elements import (
    Transformation,
    Units,
    file_at,
    number,
    read_xml,
    required,
    tag,
    transformation_in,
    units_in,
)

_STRUCTURE = PurePosixPath("SystemStructure.ssd")
_FMU_TYPE = "application/x-fmu-sharedlibrary"
_FLATTEN = "move its components into the top system"
_REFUSED = {
    "System": f"is a nested system, which is not supported; {_FLATTEN}",
    "SignalDictionaryReference": (
        "refers to a signal dictionary, which is not supported; connect the components directly"
    ),
}
# SSP has no step of its own, so OMSimulator and libcosim each state theirs in an annotation.
_STEPS = {"FixedStepMaster": "stepSize", "FixedStepAlgorithm": "baseStepSize"}

# A component's name, or "" for the system itself, and the name of one of its connectors.
End = tuple[str, str]


class Connector(NamedTuple):
    kind: str
    type: str
    unit: str | None


class Component(NamedTuple):
    fmu: Path
    connectors: dict[str, Connector]
    bound: list[Bound]


class Connection(NamedTuple):
    """Either end may be the output."""

    start: End
    end: End
    transformation: Transformation


@dataclass(frozen=True)
class System:
    name: str
    components: dict[str, Component]
    connectors: dict[str, Connector]
    connections: list[Connection]
    bound: list[Bound]
    units: Units
    # The run that it proposes (s). None stands for what it leaves open.
    start: float
    duration: float | None
    step: float | None


def _connectors(owner: ET.Element) -> dict[str, Connector]:
    found = {}
    for each in owner.iterfind("{*}Connectors/{*}Connector"):
        types = (child for child in each if tag(child) not in ("ConnectorGeometry", "Annotations"))
        typed = next(types, ET.Element("Real"))
        found[required(each, "name")] = Connector(
            each.get("kind", ""), tag(typed), typed.get("unit")
        )
    return found


def _component(element: ET.Element, archive: Archive, units: Units, folder: Path) -> Component:
    if tag(element) != "Component":
        raise ModelError(_REFUSED.get(tag(element), "is no component; remove it"))
    if (kind := element.get("type", _FMU_TYPE)) != _FMU_TYPE:
        cure = _FLATTEN if "x-ssp-" in kind else "export it as a co-simulation FMU"
        raise ModelError(f"has the type {short_repr(kind)}, and only FMUs are supported; {cure}")
    if (implementation := element.get("implementation", "any")) not in ("any", "CoSimulation"):
        raise ModelError(
            f"asks for the implementation {implementation}, which is not supported; export it as "
            "a co-simulation FMU, and ask for CoSimulation"
        )
    fmu = folder / file_at(archive, required(element, "source"))
    return Component(fmu, _connectors(element), [*bound_values(element, archive, units, fmu)])


def _experiment(root: ET.Element) -> tuple[float, float | None, float | None]:
    stated = next(root.iterfind("{*}DefaultExperiment"), ET.Element("DefaultExperiment"))
    start = number(stated, "startTime", 0)
    duration = number(stated, "stopTime", start) - start
    steps = (number(each, _STEPS[tag(each)], 0) for each in root.iter() if tag(each) in _STEPS)
    step = next((each for each in steps if each > 0), None)
    return start, duration if duration > 0 else None, step


def read_system(archive: Archive, folder: Path) -> System:
    """Unpacks the archive into `folder`, where the components' FMUs then are."""
    archive.require(_STRUCTURE)
    root = read_xml(archive, _STRUCTURE)
    if (version := root.get("version", "")).partition(".")[0] != "1":
        raise ModelError(f"is of SSP version {short_repr(version)}; export it as SSP 1.0")
    if (system := root.find("{*}System")) is None:
        raise ModelError(f"{_STRUCTURE} holds no System; export it again")
    archive.unpack(folder)
    checker, units = Checker(), units_in(root)
    components: dict[str, Component] = {}
    for element in system.iterfind("{*}Elements/*"):
        with checker.collecting(f"element {(name := required(element, 'name'))!r}"):
            if name in components:
                raise ModelError("has the name of another; give each its own")
            components[name] = _component(element, archive, units, folder)
    connections = []
    for place, each in enumerate(system.iterfind("{*}Connections/{*}Connection"), start=1):
        with checker.collecting(f"connection {place}"):
            start, end = (
                (each.get(f"{side}Element", ""), required(each, f"{side}Connector"))
                for side in ("start", "end")
            )
            connections.append(Connection(start, end, transformation_in(each)))
    checker.finish()
    if not components:
        raise ModelError("its system has no components; add an FMU to it")
    bound = [*bound_values(system, archive, units)]
    name, connectors = root.get("name") or "system", _connectors(system)
    return System(name, components, connectors, connections, bound, units, *_experiment(root))
