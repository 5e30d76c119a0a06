"""Writes modelDescription.xml, in FMI 2.0 or 3.0, for the native runtime or the Python one."""

import importlib.metadata
import math
import xml.etree.ElementTree as ET
from collections.abc import Container, Sequence
from dataclasses import dataclass
from html import escape
from operator import attrgetter

from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries.time_grid import DEFAULT_DURATION, DEFAULT_STEP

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
    "N/rad": {"kg": 1, "m": 1, "s": -2, "rad": -1},
    "Pa": {"kg": 1, "m": -1, "s": -2},
    "W": _TORQUE | {"s": -3},
    "A": {"A": 1},
    "A.s": {"s": 1, "A": 1},
    "V": _TORQUE | {"s": -3, "A": -1},
    "ohm": _TORQUE | {"s": -3, "A": -2},
    "kg/s": {"kg": 1, "s": -1},
    "kg/m3": {"kg": 1, "m": -3},
    "J/kg": {"m": 2, "s": -2},
    "m2": {"m": 2},
    "m3": {"m": 3},
    "N.s": {"kg": 1, "m": 1, "s": -1},
    "N.m.s": _TORQUE | {"s": -1},
    "N.s2/m2": {"kg": 1, "m": -1},
    "1/s": {"s": -1},
    "1/s2": {"s": -2},
    "1/kg": {"kg": -1},
    "1/(kg.m2)": {"kg": -1, "m": -2},
}
# In FMI, display value = factor · value, whereas a base unit has SI value = factor · value.
_DISPLAY_UNITS = {
    "rad/s": ("rpm", 30 / math.pi),
    "rad": ("deg", 180 / math.pi),
    "m/s": ("km/h", 3.6),
}
# The `quantity` of a plain number in which 1 stands for 100 %.
SHARE = "Share"
_LOG_CATEGORIES = {
    "logStatusWarning": "Steps that did not settle",
    "logStatusError": "Refused calls and values",
    "logAll": "All messages",
}
_FMI3_TYPES = {"Real": "Float64", "Integer": "Int32", "Boolean": "Boolean"}
# Lists of dependencies grow as outputs × parameters, so there is a limit to their entries.
_MOST_DEPENDENCIES = 1_000_000
_shared_key = attrgetter(
    "role",
    "meaning",
    "unit",
    "is_boolean",
    "is_integer",
    "discrete",
    "minimum",
    "maximum",
    "is_share",
)


@dataclass(frozen=True)
class Interface:
    """What a host sees of an FMU. A variable's value reference is its position."""

    model_name: str
    identifier: str
    guid: str
    variables: Sequence[Variable]
    names: Sequence[str]  # of the variables, under `naming`
    naming: str
    step: float = DEFAULT_STEP  # that it suggests
    saves_state: bool = True
    duration: float = DEFAULT_DURATION  # that it proposes to a host (s)
    fmi: int = 2  # the standard's major version
    # The outputs whose initial values may follow the inputs, by their flat names.
    follow_inputs: Container[str] = ()
    # The inputs that even those do not follow.
    late_inputs: Container[str] = ()


def generation_tool() -> str:
    return "shaftnet " + importlib.metadata.version("shaftnet")


def fmi_type(variable: Variable) -> str:
    return "Boolean" if variable.is_boolean else "Integer" if variable.is_integer else "Real"


def model_description(interface: Interface, source_file: str | None) -> bytes:
    """The text of modelDescription.xml. With no C `source_file`, it is a Python-runtime FMU's."""
    is_fmi3, saves_state = interface.fmi == 3, str(interface.saves_state).lower()
    identity = {
        "fmiVersion": f"{interface.fmi}.0",
        "modelName": interface.model_name,
        "instantiationToken" if is_fmi3 else "guid": interface.guid,
        "generationTool": generation_tool() + ("" if source_file else " (pythonfmu)"),
        "variableNamingConvention": interface.naming,
    }
    root = ET.Element("fmiModelDescription", identity)
    # needsExecutionTool stays false even for Python, because PyFMI refuses FMUs that set it.
    co_simulation = ET.SubElement(
        root,
        "CoSimulation",
        modelIdentifier=interface.identifier,
        canHandleVariableCommunicationStepSize="true",
    )
    if is_fmi3:
        co_simulation.attrib.update(
            canGetAndSetFMUState=saves_state, canSerializeFMUState=saves_state
        )
    else:
        co_simulation.attrib.update(
            canNotUseMemoryManagementFunctions="false" if source_file else "true",
            canGetAndSetFMUstate=saves_state,
            canSerializeFMUstate=saves_state,
        )
        if source_file:
            ET.SubElement(ET.SubElement(co_simulation, "SourceFiles"), "File", name=source_file)
    _add_units(root, {*map(declared_unit, interface.variables), "s" if is_fmi3 else None})
    categories = ET.SubElement(root, "LogCategories")
    for name, meaning in _LOG_CATEGORIES.items():
        ET.SubElement(categories, "Category", name=name, description=meaning)
    times = {"startTime": 0.0, "stopTime": interface.duration, "stepSize": interface.step}
    ET.SubElement(root, "DefaultExperiment", {key: repr(time) for key, time in times.items()})
    # The variables are written as text, since ElementTree is too slow for a large network's.
    opening, closing, _ = xml_document(root).rpartition(b"</fmiModelDescription>")
    lists = (_model_variables(interface), _model_structure(interface))
    return b"".join([opening, *(text.encode() for text in lists), closing, b"\n"])


def build_description(identifier: str) -> bytes:
    """The text of buildDescription.xml, in which FMI 3.0 lists the file to compile."""
    root = ET.Element("fmiBuildDescription", fmiVersion="3.0")
    configuration = ET.SubElement(root, "BuildConfiguration", modelIdentifier=identifier)
    files = ET.SubElement(configuration, "SourceFileSet", language="C99")
    ET.SubElement(files, "SourceFile", name=identifier + ".c")
    return xml_document(root)


def xml_document(root: ET.Element) -> bytes:
    ET.indent(root)
    declaration = '<?xml version="1.0" encoding="UTF-8"?>\n'
    return (declaration + ET.tostring(root, encoding="unicode") + "\n").encode()


def declared_unit(variable: Variable) -> str | None:
    """A unit in FMI or Modelica has whole powers only, so a capacity factor declares none."""
    return None if variable.unit == "rad/s/sqrt(N.m)" else variable.unit


def _add_units(root: ET.Element, names: set[str | None]) -> None:
    if not (units := sorted(filter(None, names))):
        return
    definitions = ET.SubElement(root, "UnitDefinitions")
    for name in units:
        unit = ET.SubElement(definitions, "Unit", name=name)
        if base := BASE_UNITS.get(name):
            ET.SubElement(unit, "BaseUnit", {key: repr(value) for key, value in base.items()})
        if display := _DISPLAY_UNITS.get(name):
            ET.SubElement(unit, "DisplayUnit", name=display[0], factor=repr(display[1]))


def _escaped(text: str) -> str:
    """Also escapes line breaks and tabs, which XML parsers turn into spaces in an attribute."""
    return escape(text).replace("\n", "&#10;").replace("\r", "&#13;").replace("\t", "&#09;")


def _number(variable: Variable, number: float) -> str:
    if variable.is_boolean:
        return "true" if number else "false"
    return repr(int(number) if variable.is_integer else float(number))


def _shared_attributes(variable: Variable, fmi: int) -> tuple[str, str]:
    """The XML that similar variables share: the description, and all up to the start value."""
    if variable.role in ("tunable", "fixed"):
        role = f'causality="parameter" variability="{variable.role}" initial="exact"'
    else:
        variability = "discrete" if variable.discrete else "continuous"
        role = f'causality="{variable.role}" variability="{variability}"'
    unit = declared_unit(variable)
    value = f' unit="{_escaped(unit)}"' if unit else ""
    if variable.is_share:
        value += f' quantity="{SHARE}"'
    for key, limit in (("min", variable.minimum), ("max", variable.maximum)):
        if math.isfinite(limit):
            value += f' {key}="{_number(variable, limit)}"'
    child = "" if fmi == 3 else f">\n      <{fmi_type(variable)}"
    return _escaped(variable.meaning), role + child + value


def _independent_variable(interface: Interface) -> str:
    """It comes last, so that the others have the value references that they have in FMI 2.0."""
    name, taken = "time", {name.partition(".")[0] for name in interface.names}
    while name in taken:
        name += "_"
    return (
        f'    <Float64 name="{name}" valueReference="{len(interface.names)}" '
        'description="Time" causality="independent" variability="continuous" unit="s" />\n'
    )


def _model_variables(interface: Interface) -> str:
    shared: dict[object, tuple[str, str]] = {}
    lines, is_fmi3 = ["  <ModelVariables>\n"], interface.fmi == 3
    ending = "" if is_fmi3 else "    </ScalarVariable>\n"
    # No name holds a NUL, and one long text is escaped faster than many short ones.
    escaped_names = _escaped("\0".join(interface.names)).split("\0")
    for reference, variable in enumerate(interface.variables):
        if (key := _shared_key(variable)) not in shared:
            shared[key] = _shared_attributes(variable, interface.fmi)
        meaning, attributes = shared[key]
        if interface.names[reference] != variable.name:
            meaning += f" ({_escaped(variable.name)})"
        # A member's output may have a start value, which FMI forbids to one that is calculated.
        start = None if variable.role == "output" else variable.start
        if start is not None and math.isfinite(start):
            attributes += f' start="{_number(variable, start)}"'
        tag = _FMI3_TYPES[fmi_type(variable)] if is_fmi3 else "ScalarVariable"
        lines.append(
            f'    <{tag} name="{escaped_names[reference]}" valueReference="{reference}" '
            f'description="{meaning}" {attributes} />\n{ending}'
        )
    if is_fmi3:
        lines.append(_independent_variable(interface))
    lines.append("  </ModelVariables>\n")
    return "".join(lines)


def _model_structure(interface: Interface) -> str:
    """Outputs come from the last step, so none depends on anything at the same instant.

    Their initial values may follow any parameter, and the start time. An entry with no list of
    dependencies says that it may follow anything.
    """
    # FMI 2.0 counts variables from 1, and FMI 3.0 gives their value references.
    key, first = ("valueReference", 0) if interface.fmi == 3 else ("index", 1)
    numbered = list(enumerate(interface.variables, first))
    outputs = {n: variable.name for n, variable in numbered if variable.role == "output"}
    parameters = [n for n, variable in numbered if variable.role in ("tunable", "fixed")]
    if interface.fmi == 3:
        parameters.append(len(numbered))
    inputs = [n for n, v in numbered if v.role == "input" and v.name not in interface.late_inputs]

    def listed(knowns: list[int]) -> str:
        is_short = len(outputs) * len(knowns) <= _MOST_DEPENDENCIES
        return f' dependencies="{" ".join(map(str, sorted(knowns)))}"' if is_short else ""

    free, following = listed(parameters), listed(parameters + inputs)
    stepping = [f'{key}="{n}" dependencies=""' for n in outputs]
    initial = [
        f'{key}="{n}"' + (following if name in interface.follow_inputs else free)
        for n, name in outputs.items()
    ]
    lines = ["  <ModelStructure>\n"]
    for tag, entries in (("Output", stepping), ("InitialUnknown", initial)):
        if interface.fmi == 3:
            lines += [f"    <{tag} {entry} />\n" for entry in entries]
        elif entries:
            unknowns = [f"      <Unknown {entry} />\n" for entry in entries]
            lines += [f"    <{tag}s>\n", *unknowns, f"    </{tag}s>\n"]
    return "".join([*lines, "  </ModelStructure>\n"])
