"""modelDescription.xml, for either runtime."""

import importlib.metadata
import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass

from shaftnet.core._component import Variable
from shaftnet.core._schedule import DEFAULT_DURATION, DEFAULT_STEP

_TORQUE: dict[str, float] = {"kg": 1, "m": 2, "s": -2}
BASE_UNITS: dict[str, dict[str, float]] = {
    "s": {"s": 1},
    "rad": {"rad": 1},
    "deg": {"rad": 1, "factor": math.pi / 180},
    "rad/s": {"s": -1, "rad": 1},
    "rpm": {"s": -1, "rad": 1, "factor": math.pi / 30},
    "kg.m2": {"kg": 1, "m": 2},
    "N.m": _TORQUE,
    "J": _TORQUE,
    "N.m/rad": _TORQUE | {"rad": -1},
    "N.m.s/rad": _TORQUE | {"s": -1, "rad": -1},
    "rad/s2": {"s": -2, "rad": 1},
    "m": {"m": 1},
    "1/m": {"m": -1},
    "m/s": {"m": 1, "s": -1},
    "m/s2": {"m": 1, "s": -2},
    "kg": {"kg": 1},
    "N.s/m": {"kg": 1, "s": -1},
    "K": {"K": 1},
    "J/K": _TORQUE | {"K": -1},
    "W/K": _TORQUE | {"s": -3, "K": -1},
    "N.m.s2/rad2": {"kg": 1, "m": 2, "rad": -2},
    "N": {"kg": 1, "m": 1, "s": -2},
    "N/m": {"kg": 1, "s": -2},
    "W": _TORQUE | {"s": -3},
    "N.s": {"kg": 1, "m": 1, "s": -1},
    "N.m.s": _TORQUE | {"s": -1},
    "N.s2/m2": {"kg": 1, "m": -1},
    "1/s": {"s": -1},
    "1/kg": {"kg": -1},
    "1/(kg.m2)": {"kg": -1, "m": -2},
}
# A display unit's factor runs the other way from a base unit's.
_DISPLAY_UNITS = {
    "rad/s": ("rpm", 30 / math.pi),
    "rad": ("deg", 180 / math.pi),
    "m/s": ("km/h", 3.6),
}
_LOG_CATEGORIES = {
    "logStatusWarning": "Steps that did not settle",
    "logStatusError": "Refused calls and values",
    "logAll": "All messages",
}


@dataclass(frozen=True)
class Interface:
    """What a host sees of an FMU. A variable's value reference is its position."""

    model_name: str
    identifier: str
    guid: str
    variables: Sequence[Variable]
    names: Sequence[str]  # of the variables, under `naming`
    naming: str


def generation_tool() -> str:
    return "shaftnet " + importlib.metadata.version("shaftnet")


def fmi_type(variable: Variable) -> str:
    return "Boolean" if variable.is_boolean else "Integer" if variable.is_integer else "Real"


def model_description(interface: Interface, source_file: str | None) -> bytes:
    """An FMU with no `source_file` is one of the Python runtime."""
    root = ET.Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=interface.model_name,
        guid=interface.guid,
        generationTool=generation_tool() + ("" if source_file else " (pythonfmu)"),
        variableNamingConvention=interface.naming,
    )
    # needsExecutionTool stays false even for Python, because PyFMI refuses FMUs that set it.
    co_simulation = ET.SubElement(
        root,
        "CoSimulation",
        modelIdentifier=interface.identifier,
        canHandleVariableCommunicationStepSize="true",
        canNotUseMemoryManagementFunctions="false" if source_file else "true",
        canGetAndSetFMUstate="true",
        canSerializeFMUstate="true",
    )
    if source_file:
        ET.SubElement(ET.SubElement(co_simulation, "SourceFiles"), "File", name=source_file)
    _add_units(root, interface.variables)
    categories = ET.SubElement(root, "LogCategories")
    for name, meaning in _LOG_CATEGORIES.items():
        ET.SubElement(categories, "Category", name=name, description=meaning)
    times = {"startTime": 0.0, "stopTime": DEFAULT_DURATION, "stepSize": DEFAULT_STEP}
    ET.SubElement(root, "DefaultExperiment", {key: repr(time) for key, time in times.items()})
    variables = ET.SubElement(root, "ModelVariables")
    for reference, name in enumerate(interface.names):
        variables.append(_scalar_variable(interface.variables[reference], name, reference))
    _add_structure(root, interface.variables)
    return xml_document(root)


def xml_document(root: ET.Element) -> bytes:
    ET.indent(root)
    declaration = '<?xml version="1.0" encoding="UTF-8"?>\n'
    return (declaration + ET.tostring(root, encoding="unicode") + "\n").encode()


def _add_units(root: ET.Element, variables: Sequence[Variable]) -> None:
    if not (units := sorted({variable.unit for variable in variables if variable.unit})):
        return
    definitions = ET.SubElement(root, "UnitDefinitions")
    for name in units:
        unit = ET.SubElement(definitions, "Unit", name=name)
        if base := BASE_UNITS.get(name):
            ET.SubElement(unit, "BaseUnit", {key: repr(value) for key, value in base.items()})
        if display := _DISPLAY_UNITS.get(name):
            ET.SubElement(unit, "DisplayUnit", name=display[0], factor=repr(display[1]))


def _scalar_variable(variable: Variable, name: str, reference: int) -> ET.Element:
    is_parameter = variable.role in ("tunable", "fixed")
    signal_variability = "discrete" if variable.discrete else "continuous"
    element = ET.Element(
        "ScalarVariable",
        name=name,
        valueReference=str(reference),
        description=variable.meaning + ("" if name == variable.name else f" ({variable.name})"),
        causality="parameter" if is_parameter else variable.role,
        variability=variable.role if is_parameter else signal_variability,
    )
    if is_parameter:
        element.set("initial", "exact")
    value = ET.SubElement(element, fmi_type(variable))
    if variable.unit:
        value.set("unit", variable.unit)
    as_typed = bool if variable.is_boolean else int if variable.is_integer else float
    numbers = {"min": variable.minimum, "max": variable.maximum, "start": variable.start}
    for key, number in numbers.items():
        if number is not None and math.isfinite(number):
            value.set(key, repr(as_typed(number)).lower())
    return element


def _add_structure(root: ET.Element, variables: Sequence[Variable]) -> None:
    """Outputs come from the last step, so none depends on an input at the same instant."""
    structure = ET.SubElement(root, "ModelStructure")
    outputs = [str(n) for n, variable in enumerate(variables, 1) if variable.role == "output"]
    for group in ("Outputs", "InitialUnknowns") if outputs else ():
        unknowns = ET.SubElement(structure, group)
        for index in outputs:
            ET.SubElement(unknowns, "Unknown", index=index, dependencies="")
