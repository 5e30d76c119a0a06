"""Exports a scene as an SSP 1.0 archive: its FMUs, and one flat system that connects them."""

import tempfile
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from shaftnet.core import ModelError
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath, write_atomically
from shaftnet.core._declaration.fields import checked
from shaftnet.core._timeseries.time_grid import DEFAULT_STEP, STEP

from .._format.archive import zipped
from .._format.declared_variables import START
from .._format.identifiers import model_identifier, unique_identifiers
from .._format.model_description import generation_tool, xml_document
from .._scenes.keys import KEEPS_UNITS
from .._scenes.layout.check import Layout
from .._scenes.scene import Scene, layout_of, prepared_of
from .._scenes.subsystems import Subsystem
from .first_models import with_first_models

_NAMESPACES = {
    "xmlns:ssd": "http://ssp-standard.org/SSP1/SystemStructureDescription",
    "xmlns:ssc": "http://ssp-standard.org/SSP1/SystemStructureCommon",
    "xmlns:ssv": "http://ssp-standard.org/SSP1/SystemStructureParameterValues",
    "xmlns:oms": "https://raw.githubusercontent.com/OpenModelica/OMSimulator/master/schema/oms.xsd",
    "xmlns:osp": "http://opensimulationplatform.com/SSP/OSPAnnotations",
}


def export_ssp(scene: Scene, path: FilePath, *, step: float = DEFAULT_STEP) -> Path:
    """Writes a scene as an SSP 1.0 archive, whole or not at all.

    Inputs that no connection feeds keep their start values.

    Args:
        scene: The scene to export.
        path: The file to write, which ends in `.ssp`.
        step: The fixed step that the archive asks its host for, in s. An FMU that has another
            step in the scene takes this one too, with a RuntimeWarning.

    Returns:
        The path of the archive.

    Raises:
        ModelError: An argument is not valid.
    """
    if not isinstance(scene, Scene):
        raise ModelError(f"scene = {short_repr(scene)}: give a Scene; see Scene.load")
    if Path(path).suffix.lower() != ".ssp":
        raise ModelError(f"{path}: is not named as an SSP archive; give a path that ends in .ssp")
    step = checked("step", step, STEP)
    layout = layout_of(scene)
    if others := [name for name, own in layout.steps.items() if own != step]:
        warn(
            f"SSP gives all FMUs one step, so {', '.join(others)} will take {step:g} s too; "
            "export with the shortest step, or set the rates in the host"
        )
    if any(member.is_relay for member in layout.subsystems.values()):
        warn(
            "the system's own inputs and outputs become FMUs, which a host may delay by a step; "
            "give it the archive that was opened"
        )
    if unfit := list(_beyond_ssp(layout)):
        warn(
            f"SSP 1.0 cannot describe {', '.join(unfit)}, so another host may refuse the archive; "
            "export the scene as one FMU"
        )
    # OMSimulator takes nothing but identifiers.
    names = unique_identifiers(layout.subsystems, model_identifier)
    # Numbered, for file systems that cannot tell `Driver` from `driver`.
    sources = {fmu: f"resources/{n}_{name}.fmu" for n, (fmu, name) in enumerate(names.items(), 1)}
    duration = prepared_of(scene).cycle_duration or prepared_of(scene).experiment.duration
    files = {
        "SystemStructure.ssd": xml_document(_structure(layout, names, sources, step, duration))
    }
    with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
        exported = Path(folder, "exported.fmu")
        for fmu, subsystem in with_first_models(layout).items():
            subsystem.export(exported, None)
            files[sources[fmu]] = exported.read_bytes()
    write_atomically(path, zipped(files))
    return Path(path)


def _beyond_ssp(layout: Layout) -> Iterator[str]:
    fmus = {name: m.contents for name, m in layout.subsystems.items() if m.contents}
    yield from (f"the FMI 3.0 FMU {name!r}" for name, fmu in fmus.items() if fmu.version == 3)
    for fmu, name in dict.fromkeys(layout.sources.values()):
        if fmu in fmus and name in fmus[fmu].local_names:
            yield f"a connection from the local variable {fmu}.{name}"


def _nest(parent: ET.Element, *tags: str) -> ET.Element:
    for tag in tags:
        parent = ET.SubElement(parent, tag)
    return parent


def _annotation(parent: ET.Element, owner: str) -> ET.Element:
    return ET.SubElement(_nest(parent, "ssd:Annotations"), "ssc:Annotation", type=owner)


def _structure(
    layout: Layout,
    names: Mapping[str, str],
    sources: Mapping[str, str],
    step: float,
    duration: float,
) -> ET.Element:
    root = ET.Element(
        "ssd:SystemStructureDescription",
        _NAMESPACES,
        version="1.0",
        name=model_identifier(layout.name),
        generationTool=generation_tool(),
    )
    system = ET.SubElement(root, "ssd:System", name="root")
    # FMPy wires an input that is declared and unconnected to some other connection's source.
    connected: dict[str, dict[str, None]] = defaultdict(dict)
    for fmu, variable in (*layout.sources, *layout.sources.values()):
        connected[fmu][variable] = None
    elements = _nest(system, "ssd:Elements")
    for fmu, subsystem in layout.subsystems.items():
        component = ET.SubElement(
            elements,
            "ssd:Component",
            name=names[fmu],
            source=sources[fmu],
            type="application/x-fmu-sharedlibrary",
        )
        _add_connectors(component, subsystem, connected[fmu])
        _add_parameters(component, subsystem)
    if layout.sources:
        connections = _nest(system, "ssd:Connections")
        for (target, taken), (source, given) in layout.sources.items():
            start = {"startElement": names[source], "startConnector": given}
            end = {"endElement": names[target], "endConnector": taken}
            connection = ET.SubElement(connections, "ssd:Connection", start | end)
            ends = (source, given), (target, taken)
            units = {layout.subsystems[fmu].variables[name].unit for fmu, name in ends} - {None}
            if (line := layout.conversions.get((target, taken))) or len(units) > 1:
                connection.set(KEEPS_UNITS, "true")
            if line:
                terms = {"factor": repr(line.scale), "offset": repr(line.offset)}
                ET.SubElement(connection, "ssc:LinearTransformation", terms)

    # Neither OMSimulator nor libcosim starts unless its own annotation names a master algorithm.
    settings = _annotation(system, "org.openmodelica")
    ET.SubElement(
        _nest(settings, "oms:Annotations", "oms:SimulationInformation"),
        "oms:FixedStepMaster",
        description="oms-ma",
        stepSize=repr(step),
        absoluteTolerance="0.0001",
        relativeTolerance="0.0001",
    )
    experiment = ET.SubElement(
        root, "ssd:DefaultExperiment", startTime="0.0", stopTime=repr(duration)
    )
    algorithm = _nest(_annotation(experiment, "com.opensimulationplatform"), "osp:Algorithm")
    ET.SubElement(algorithm, "osp:FixedStepAlgorithm", baseStepSize=repr(step))
    return root


def _add_connectors(component: ET.Element, subsystem: Subsystem, variables: Iterable[str]) -> None:
    connectors = ET.Element("ssd:Connectors")
    for name in variables:
        kind = subsystem.variables[name].role
        connector = ET.SubElement(connectors, "ssd:Connector", name=name, kind=kind)
        ET.SubElement(connector, f"ssc:{subsystem.types[name]}")
    if len(connectors):
        component.append(connectors)


def _add_parameters(component: ET.Element, subsystem: Subsystem) -> None:
    if not subsystem.parameters:
        return
    values = _nest(
        component, "ssd:ParameterBindings", "ssd:ParameterBinding", "ssd:ParameterValues"
    )
    named = ET.SubElement(values, "ssv:ParameterSet", version="1.0", name="parameters")
    parameters = _nest(named, "ssv:Parameters")
    for name, value in subsystem.parameters.items():
        type_name = subsystem.types[name]
        typed = {"Integer": int, "Boolean": bool}.get(type_name, type(value))(value)
        # A start value goes by the name of the variable that it starts.
        if (
            subsystem.contents
            and subsystem.contents.spellings.get(name.removesuffix(START)) == name
        ):
            name = name.removesuffix(START)
        parameter = ET.SubElement(parameters, "ssv:Parameter", name=name)
        text = value if isinstance(value, str) else repr(typed).lower()
        ET.SubElement(parameter, f"ssv:{type_name}", value=text)
