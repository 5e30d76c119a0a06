"""Exported FMUs and SSPs: how they are made, kept as text, rebuilt, and run in a plain host."""

import contextlib
import importlib.resources
import json
import tempfile
import warnings
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

import fmpy
from fmpy.fmi2 import FMU2Slave

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_actuators, export_block, export_fmu, export_ssp

from .pins import read_json, write_json

STEP, STEPS = 1 / 60, 24
SYSTEM = "SystemStructure.ssd"
DESCRIPTION = "modelDescription.xml"
RECIPE = "resources/component.json"
# The file that each export is made from. A release has those whose file it stores.
SOURCES = {
    "network.fmu": "every_kind.toml",
    "structured.fmu": "road.toml",
    "troubled.fmu": "troubled.toml",
    "block.fmu": "driver.py:Driver",
    "module.fmu": "clutch.py:FadingClutch",
    "actuators.fmu": "actuators.toml",
    "joints.ssp": "joints.json",
    **{f"{name}.ssp": f"{name}.toml" for name in ("workshop", "soft", "actuators", "misfits")},
    **{f"{name}.fmu": f"{name}.toml" for name in ("sources", "controls", "rig")},
    "governor.fmu": "governor.py:Governor",
    "rig.ssp": "rig.toml",
}
# Inputs and parameters that the host sets, so that their references are put to use too.
SETTINGS = {
    "network.fmu": {"engine.throttle": 0.7, "ring.brake": 400, "box.gear": 2, "fan.friction": 3},
    "structured.fmu": {"motor.throttle": 0.5},
    "block.fmu": {"speed": 1, "engineSpeed": 150},
    "module.fmu": {"engage": 0.5, "source.speed": 100, "source.inertia": 0.3},
    "actuators.fmu": {"drive.command": 0.8, "push.on": False, "sensors.lift": 0.3},
    "sources.fmu": {"traction.demand": -0.2, "petrol.throttle": 0.8},
    "controls.fmu": {"parameters.gain": 30, "inputs.trim": 0.9},
    "governor.fmu": {"speed": 20},
}


def _export(source, archive):
    if archive.suffix == ".ssp":
        export_ssp(Scene.load(source), archive)
    elif ".py:" in source.name:
        driver = {"cycle": str(source.with_name("town-cycle.csv")), "ratios": [3.2, 1.9]}
        parameters = {"block.fmu": driver, "module.fmu": {"capacity": 50}}
        export_block(str(source), archive, parameters.get(archive.name))
    elif archive.name == "actuators.fmu":
        export_actuators(Scene.load(source), archive)
    else:
        model = (Scene if archive.name == "rig.fmu" else ShaftNetwork).load(source)
        naming = "structured" if archive.name == "structured.fmu" else "flat"
        export_fmu(model, archive, "python", naming=naming)


def export_all(files, folder):
    """Exports from the stored `files` with the installed version, as a user would."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for name, source in SOURCES.items():
            if (files / source.partition(":")[0]).exists():
                _export(files / source, folder / name)


def unpack(archive, folder):
    """Each FMU in an SSP becomes a folder of the same name."""
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(folder)
    for inner in list(folder.glob("resources/*.fmu")):
        packed = inner.rename(inner.with_suffix(".zip"))
        unpack(packed, inner)
        packed.unlink()
    return folder


def _trimmed(description, connected):
    """Of an SSP's member, only the outputs and the `connected` inputs stay, with their types."""
    root = ET.fromstring(description)
    for element in root.iter():
        element.attrib.pop("description", None)
        element.tail = element.text = None
    if connected is not None:
        root[:] = root.find("CoSimulation"), (variables := root.find("ModelVariables"))
        variables[:] = (
            v for v in variables if v.get("causality") == "output" or v.get("name") in connected
        )
        for variable in variables:
            variable.attrib = {k: variable.get(k) for k in ("name", "valueReference", "causality")}
            variable[0].attrib.clear()
    return ET.tostring(root, "unicode").replace("<ScalarVariable ", "\n<ScalarVariable ") + "\n"


def keep_text(unpacked, folder, connected=None):
    """Copies what a host or the slave reads, but for the binaries."""
    folder.mkdir(parents=True)
    if (unpacked / SYSTEM).exists():
        (folder / SYSTEM).write_bytes((unpacked / SYSTEM).read_bytes())
        for component in ET.parse(folder / SYSTEM).iterfind(".//{*}Component"):
            source = Path(component.get("source"))
            connected = {each.get("name") for each in component.iterfind(".//{*}Connector")}
            keep_text(unpacked / source, folder / source.with_suffix(""), connected)
        return
    description = _trimmed((unpacked / DESCRIPTION).read_bytes(), connected)
    (folder / DESCRIPTION).write_text(description, "utf-8")
    # One file holds the resources, so that no tool takes their Python for the project's.
    resources = {
        path.relative_to(unpacked).as_posix(): path.read_bytes().decode()
        for path in sorted(unpacked.glob("resources/**/*"))
        if path.is_file() and path.suffix not in (".so", ".dll")
    }
    resources[RECIPE] = recipe = json.loads(resources[RECIPE])
    if list(recipe["variables"]) == list(recipe["variables"].values()):
        recipe["variables"] = list(recipe["variables"])
    write_json(folder / "resources.json", resources)


def rebuild(kept, archive):
    """The inverse of `keep_text`, with the binary of the installed pythonfmu."""
    with zipfile.ZipFile(archive, "w") as zipped:
        if (kept / SYSTEM).exists():
            zipped.write(kept / SYSTEM, SYSTEM)
            for member in kept.glob("resources/*"):
                with zipped.open(f"resources/{member.name}.fmu", "w") as inner:
                    rebuild(member, inner)
            return archive
        zipped.write(kept / DESCRIPTION, DESCRIPTION)
        resources = read_json(kept / "resources.json")
        if isinstance(names := resources[RECIPE]["variables"], list):
            resources[RECIPE]["variables"] = {name: name for name in names}
        for name, content in resources.items():
            zipped.writestr(name, json.dumps(content) if name == RECIPE else content)
        identifier = ET.parse(kept / DESCRIPTION).find("CoSimulation").get("modelIdentifier")
        binaries = Path(importlib.resources.files("pythonfmu"), "resources/binaries", fmpy.platform)
        [library] = binaries.glob(f"*{fmpy.sharedLibraryExtension}")
        zipped.write(library, f"binaries/{fmpy.platform}/{identifier}{library.suffix}")
    return archive


class Instance:
    """Reaches each variable by the reference and type in the FMU's own description."""

    def __init__(self, folder):
        root = ET.parse(folder / DESCRIPTION).getroot()
        self.variables = {
            variable.get("name"): variable for variable in root.iter("ScalarVariable")
        }
        self.fmi = FMU2Slave(
            guid=root.get("guid"),
            unzipDirectory=str(folder),
            modelIdentifier=root.find("CoSimulation").get("modelIdentifier"),
        )
        self.fmi.instantiate()

    def _access(self, verb, name, *values):
        variable = self.variables[name]
        return getattr(self.fmi, verb + variable[0].tag)(
            [int(variable.get("valueReference"))], *values
        )

    def get(self, name):
        return float(self._access("get", name)[0])

    def set(self, name, value):
        is_real = self.variables[name][0].tag == "Real"
        self._access("set", name, [value if is_real else int(value)])

    def outputs(self):
        names = (name for name, v in self.variables.items() if v.get("causality") == "output")
        return {name: self.get(name) for name in names}


class Host(contextlib.ExitStack):
    """A Jacobi master for an FMU or an SSP, which shares nothing with shaftnet's own."""

    def __init__(self, archive):
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        unpack(archive, folder)
        sources, self._connections = {"": folder}, []
        if archive.suffix == ".ssp":
            system = ET.parse(folder / SYSTEM)
            components = system.findall(".//{*}Component")
            sources = {c.get("name"): folder / c.get("source") for c in components}
            self._connections = [c.attrib for c in system.findall(".//{*}Connection")]
        self.fmus = {name: Instance(source) for name, source in sources.items()}
        for fmu in self.fmus.values():
            self.callback(fmu.fmi.freeInstance)
            fmu.fmi.setupExperiment(startTime=0.0)
            fmu.fmi.enterInitializationMode()
            for name, value in SETTINGS.get(archive.name, {}).items():
                fmu.set(name, value)
        for _ in self.fmus:
            self._exchange()
        for fmu in self.fmus.values():
            fmu.fmi.exitInitializationMode()

    def _exchange(self):
        values = [self.fmus[c["startElement"]].get(c["startConnector"]) for c in self._connections]
        for connection, value in zip(self._connections, values, strict=True):
            self.fmus[connection["endElement"]].set(connection["endConnector"], value)

    def run(self, steps=range(STEPS)):
        """Returns every output of each FMU after the last step."""
        for step in steps:
            self._exchange()
            for fmu in self.fmus.values():
                fmu.fmi.doStep(step * STEP, STEP)
        return {name: fmu.outputs() for name, fmu in self.fmus.items()}


def final_outputs(archive):
    with Host(archive) as host:
        return {
            f"{member} {name}".strip(): value
            for member, outputs in host.run().items()
            for name, value in outputs.items()
        }
