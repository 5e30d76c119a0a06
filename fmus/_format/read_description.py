"""What an FMU file holds, read without running any of it."""

import io
import math
import xml.etree.ElementTree as ET
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from shaftnet.core import ModelError
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.limits import MOST_DESCRIPTION_BYTES, size_text
from shaftnet.core._base.variable import TRIP, Variable
from shaftnet.core._timeseries.time_grid import DEFAULT_DURATION, DEFAULT_STEP, whole_steps

from .archive import open_archive
from .declared_variables import DeclaredVariables, declared_variables
from .fmpy_import import import_fmpy
from .initial_needs import InitialNeeds, initial_needs

# Numbers and strings to set before the start, by the names of their variables.
StartValues = Mapping[str, float | str]

WARNINGS_FILE = PurePosixPath("documentation/warnings.txt")
_DESCRIPTION = PurePosixPath("modelDescription.xml")


class Experiment(NamedTuple):
    """A run's defaults, in s. With `tolerance`, they are what an FMU proposes."""

    start: float = 0.0
    duration: float = DEFAULT_DURATION
    step: float = DEFAULT_STEP
    tolerance: float | None = None


@dataclass(frozen=True, kw_only=True)
class FmuContents(DeclaredVariables):
    model_name: str
    # The standard's major version.
    version: int
    identifier: str
    guid: str
    tool: str
    naming: str
    platforms: list[str]
    has_sources: bool
    needs_python: bool
    capabilities: list[str]
    # Exponents of the SI units, and any factor and offset, by the name of each unit it defines.
    units: dict[str, dict[str, float]]
    # The variables that are differences, to which a unit's offset does not apply.
    differences: frozenset[str]
    needs: InitialNeeds
    # shaftnet's own FMUs run as their networks do, whatever they propose to other hosts.
    experiment: Experiment
    # How long the drive cycle lasts that shaftnet exported it with (s).
    cycle_duration: float | None
    # The step that it was made for, if it cannot follow another (s).
    fixed_step: float | None
    # Its outputs change only at multiples of this (s).
    internal_step: float | None
    # What was doubtful about its model when shaftnet exported it.
    warnings: tuple[str, ...] = ()
    # Its model description, if structural parameters can resize its arrays.
    xml: bytes = b""

    @property
    def is_ours(self) -> bool:
        return self.tool.startswith("shaftnet")

    @property
    def settable(self) -> dict[str, Variable]:
        return {name: v for name, v in self.variables.items() if v.role != "output"}

    @property
    def outputs(self) -> dict[str, Variable]:
        """All that can be recorded."""
        return {name: v for name, v in self.variables.items() if v.role == "output"}

    @cached_property
    def types(self) -> dict[str, str]:
        """The type of each variable, in FMI 2.0's words."""
        kinds = {name: place.kind for name, place in self.places.items()}
        return kinds | dict.fromkeys(self.texts, "String")

    def _has(self, *flags: str) -> bool:
        return all(_CAPABILITIES[flag] in self.capabilities for flag in flags)

    @property
    def takes_variable_steps(self) -> bool:
        return self._has("canHandleVariableCommunicationStepSize")

    @property
    def is_once_per_process(self) -> bool:
        return self._has("canBeInstantiatedOnlyOncePerProcess")

    @property
    def needs_tool(self) -> bool:
        return self._has("needsExecutionTool")

    @property
    def serialises_its_state(self) -> bool:
        return self._has("canGetAndSetFMUstate", "canSerializeFMUstate")

    def shows_early(self, output: str) -> bool:
        """Whether the standard lets it be read during initialisation."""
        return self.places[output][:2] in self.needs.readable

    def depends(self, output: str, inputs: Iterable[str]) -> bool:
        """Whether an output that it shows early may depend on one of the inputs."""
        needs = self.needs.readable[self.places[output][:2]]
        return any(needs is None or self.places[name][:2] in needs for name in inputs)

    def lags(self, output: str) -> bool:
        """Whether it declares that, once it has started, the output follows no input at once."""
        return self.places[output][:2] in self.needs.lagging

    def sized_by(self, parameters: StartValues) -> "FmuContents":
        """With its arrays as long as these checked values make them."""
        sizes = {name: int(parameters.get(name, size)) for name, size in self.sizes.items()}
        if sizes == self.sizes:
            return self
        return replace(self, **vars(declared_variables(_parse_description(self.xml), sizes)))


_CAPABILITIES = {
    "canHandleVariableCommunicationStepSize": "variable steps",
    "canGetAndSetFMUstate": "saving its state",
    "canSerializeFMUstate": "serialising its state",
    "canBeInstantiatedOnlyOncePerProcess": "one instance in a process",
    "needsExecutionTool": "running only beside the tool that made it",
}


def _base_unit(base: Any) -> dict[str, float]:
    terms = ("kg", "m", "s", "A", "K", "mol", "cd", "rad", "offset")
    stated = {term: float(value) for term in terms if (value := getattr(base, term))}
    return stated if base.factor == 1 else stated | {"factor": base.factor}


def _parse_description(xml: bytes) -> Any:
    # FMPy takes only archives and paths, and must not unpack an archive that is not checked.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(str(_DESCRIPTION), xml)
    return import_fmpy().read_model_description(packed, validate=False)


def read_fmu(path: FilePath) -> FmuContents:
    """Checks a co-simulation FMU's archive, and reads its model description."""
    with open_archive(path) as archive:
        archive.require(_DESCRIPTION)
        if (size := archive.files[_DESCRIPTION].file_size) > MOST_DESCRIPTION_BYTES:
            raise ModelError(
                f"its {_DESCRIPTION} has {size_text(size)}, over the limit of "
                f"{size_text(MOST_DESCRIPTION_BYTES)}; export it with fewer variables"
            )
        archive.verify()
        try:
            contents = _contents(list(archive.files), archive.read(_DESCRIPTION))
            if contents.is_ours and WARNINGS_FILE in archive.files:
                lines = archive.read(WARNINGS_FILE).decode().splitlines()
                return replace(contents, warnings=tuple(lines))
            return contents
        except ModelError:
            raise
        except Exception as error:  # for a malformed file, FMPy may raise any type
            raise ModelError(f"{_DESCRIPTION}: {error}; export it again") from None


def _refuse_other_kinds(description: Any) -> None:
    if description.fmiVersion != "1.0" and description.coSimulation:
        return
    kind = "scheduled execution" if description.scheduledExecution else "co-simulation"
    if description.modelExchange and not description.coSimulation:
        kind = "model exchange"
    raise ModelError(
        f"is an FMI {description.fmiVersion} {kind} FMU; export it as FMI 2.0 co-simulation, or "
        "as FMI 3.0 co-simulation"
    )


def _positive(number: str | float | None) -> float | None:
    return float(number) if number and 0 < float(number) < math.inf else None


def _experiment(stated: Any, step: float, is_fixed: bool) -> Experiment:
    start, stop = (float(getattr(stated, key, None) or 0) for key in ("startTime", "stopTime"))
    duration = _positive(stop - start) or DEFAULT_DURATION
    duration = whole_steps(duration, step) if is_fixed else duration
    return Experiment(start, duration, step, _positive(getattr(stated, "tolerance", None)))


def _differences(xml: bytes) -> frozenset[str]:
    """FMPy does not read a variable's own `relativeQuantity`."""
    if b"relativeQuantity" not in xml:
        return frozenset()
    root = ET.fromstring(xml)

    def stated(element: ET.Element, key: str) -> str | None:
        return next((value for each in element.iter() if (value := each.get(key))), None)

    types = {
        t.get("name"): stated(t, "relativeQuantity") for t in root.iterfind("TypeDefinitions/*")
    }
    return frozenset(
        each.get("name", "")
        for each in root.iterfind("ModelVariables/*")
        if (stated(each, "relativeQuantity") or types.get(stated(each, "declaredType")))
        in ("true", "1")
    )


def _contents(files: list[PurePosixPath], xml: bytes) -> FmuContents:
    description = _parse_description(xml)
    _refuse_other_kinds(description)
    interface, tool = description.coSimulation, description.generationTool or "an unnamed tool"
    identifier, declared = interface.modelIdentifier, declared_variables(description, {})
    binaries = [f for f in files if f.parent.parent.name == "binaries" and f.stem == identifier]
    internal_step = _positive(interface.fixedInternalStepSize)
    stated, is_ours = description.defaultExperiment, tool.startswith("shaftnet")
    step = None if is_ours else _positive(getattr(stated, "stepSize", None)) or internal_step
    is_fixed = bool(internal_step or not interface.canHandleVariableCommunicationStepSize)
    experiment = _experiment(stated, step or DEFAULT_STEP, is_fixed)
    has_trip = any(variable.group == TRIP for variable in declared.variables.values())
    return FmuContents(
        **vars(declared),
        model_name=description.modelName,
        version=int(description.fmiVersion[0]),
        identifier=identifier,
        guid=description.guid,
        tool=tool,
        naming=description.variableNamingConvention,
        platforms=list(dict.fromkeys(binary.parent.name for binary in binaries)),
        has_sources=any(file.parts[:1] == ("sources",) for file in files),
        needs_python=PurePosixPath("resources/slavemodule.txt") in files,
        capabilities=[text for flag, text in _CAPABILITIES.items() if getattr(interface, flag)],
        units={
            unit.name: _base_unit(unit.baseUnit)
            for unit in description.unitDefinitions
            if unit.baseUnit is not None
        },
        differences=_differences(xml),
        needs=InitialNeeds({}) if is_ours else initial_needs(description),
        experiment=Experiment() if is_ours else experiment,
        cycle_duration=experiment.duration if is_ours and has_trip else None,
        fixed_step=step if is_fixed else None,
        internal_step=internal_step,
        xml=xml if declared.sizes else b"",
    )
