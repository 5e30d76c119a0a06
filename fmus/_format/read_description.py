"""What an FMU file holds, read without running any of it."""

import io
import math
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.limits import MOST_DESCRIPTION_BYTES, size_text
from shaftnet.core._base.variable import TRIP, Role, Variable, decode_name
from shaftnet.core._declaration.fields import number_in

from .archive import open_archive
from .model_description import SHARE

WARNINGS_FILE = PurePosixPath("documentation/warnings.txt")
_DESCRIPTION = PurePosixPath("modelDescription.xml")


@dataclass(frozen=True)
class FmuContents:
    model_name: str
    identifier: str
    guid: str
    tool: str
    naming: str
    platforms: list[str]
    has_sources: bool
    needs_python: bool
    capabilities: list[str]
    # Its numeric inputs, parameters and outputs, by name.
    variables: dict[str, Variable]
    references: dict[str, int]
    types: dict[str, str]
    # Exponents of the SI units, and any factor and offset, by the name of each unit it defines.
    units: dict[str, dict[str, float]]
    # What was doubtful about its model when shaftnet exported it.
    warnings: tuple[str, ...] = ()
    # How long the drive cycle lasts that shaftnet exported it with (s).
    cycle_duration: float | None = None

    @property
    def settable(self) -> dict[str, Variable]:
        return {name: v for name, v in self.variables.items() if v.role != "output"}

    @property
    def takes_variable_steps(self) -> bool:
        return _CAPABILITIES["canHandleVariableCommunicationStepSize"] in self.capabilities

    @property
    def is_once_per_process(self) -> bool:
        return _CAPABILITIES["canBeInstantiatedOnlyOncePerProcess"] in self.capabilities

    @property
    def serialises_its_state(self) -> bool:
        return _CAPABILITIES["canSerializeFMUstate"] in self.capabilities


_CAPABILITIES = {
    "canHandleVariableCommunicationStepSize": "variable steps",
    "canGetAndSetFMUstate": "saving its state",
    "canSerializeFMUstate": "serialising its state",
    "canBeInstantiatedOnlyOncePerProcess": "one instance in a process",
}


def _variable(scalar: Any) -> Variable:
    role: Role = scalar.variability if scalar.causality == "parameter" else scalar.causality
    start = {"true": "1", "false": "0"}.get(scalar.start, scalar.start)
    return replace(
        decode_name(scalar.name, role),
        meaning=scalar.description or "",
        unit=scalar.unit or getattr(scalar.declaredType, "unit", None),
        is_boolean=scalar.type == "Boolean",
        is_integer=scalar.type in ("Integer", "Enumeration"),
        is_share=scalar.quantity == SHARE,
        discrete=scalar.variability == "discrete" or scalar.type != "Real",
        start=None if start is None else float(start),
        minimum=-math.inf if scalar.min is None else float(scalar.min),
        maximum=math.inf if scalar.max is None else float(scalar.max),
    )


def _base_unit(base: Any) -> dict[str, float]:
    terms = ("kg", "m", "s", "A", "K", "mol", "cd", "rad", "offset")
    stated = {term: float(value) for term in terms if (value := getattr(base, term))}
    return stated if base.factor == 1 else stated | {"factor": base.factor}


def _parse_description(xml: bytes) -> Any:
    import fmpy

    # FMPy takes only archives and paths, and must not unpack an archive that is not checked.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(str(_DESCRIPTION), xml)
    return fmpy.read_model_description(packed, validate=False)


def read_fmu(path: FilePath) -> FmuContents:
    """Checks an FMI 2.0 co-simulation FMU's archive, and reads its model description."""
    with open_archive(path) as archive:
        if _DESCRIPTION not in archive.files:
            raise ModelError(f"holds no {_DESCRIPTION}; copy or export it again")
        if (size := archive.files[_DESCRIPTION].file_size) > MOST_DESCRIPTION_BYTES:
            raise ModelError(
                f"its {_DESCRIPTION} has {size_text(size)}, over the limit of "
                f"{size_text(MOST_DESCRIPTION_BYTES)}; export it with fewer variables"
            )
        archive.verify()
        try:
            description = _parse_description(archive.read(_DESCRIPTION))
            contents = _contents(list(archive.files), description)
            if contents.tool.startswith("shaftnet") and WARNINGS_FILE in archive.files:
                lines = archive.read(WARNINGS_FILE).decode().splitlines()
                return replace(contents, warnings=tuple(lines))
            return contents
        except ModelError:
            raise
        except Exception as error:  # for a malformed file, FMPy may raise any type
            raise ModelError(f"{_DESCRIPTION}: {error}; export it again") from None


def _contents(files: list[PurePosixPath], description: Any) -> FmuContents:
    if description.fmiVersion != "2.0" or description.coSimulation is None:
        kind = "co-simulation" if description.coSimulation else "model exchange"
        raise ModelError(
            f"is an FMI {description.fmiVersion} {kind} FMU; export it as FMI 2.0 co-simulation"
        )
    identifier = description.coSimulation.modelIdentifier
    scalars = [
        scalar
        for scalar in description.modelVariables
        if scalar.causality in ("input", "parameter", "output") and scalar.type != "String"
    ]
    binaries = [f for f in files if f.parent.parent.name == "binaries" and f.stem == identifier]
    has_trip = any(decode_name(scalar.name).group == TRIP for scalar in scalars)
    stop = getattr(description.defaultExperiment, "stopTime", None)
    return FmuContents(
        cycle_duration=float(stop) if has_trip and stop else None,
        model_name=description.modelName,
        identifier=identifier,
        guid=description.guid,
        tool=description.generationTool or "an unnamed tool",
        naming=description.variableNamingConvention,
        platforms=list(dict.fromkeys(binary.parent.name for binary in binaries)),
        has_sources=any(file.parts[:1] == ("sources",) for file in files),
        needs_python=PurePosixPath("resources/slavemodule.txt") in files,
        capabilities=[
            text for flag, text in _CAPABILITIES.items() if getattr(description.coSimulation, flag)
        ],
        variables={scalar.name: _variable(scalar) for scalar in scalars},
        references={scalar.name: scalar.valueReference for scalar in scalars},
        types={scalar.name: scalar.type.replace("Enumeration", "Integer") for scalar in scalars},
        units={
            unit.name: _base_unit(unit.baseUnit)
            for unit in description.unitDefinitions
            if unit.baseUnit is not None
        },
    )


def check_parameters(parameters: Mapping[str, object], contents: FmuContents) -> dict[str, float]:
    """Checks start values for an FMU's parameters and inputs, and returns them as numbers."""
    settable, checked, problems = contents.settable, {}, []
    for name, given in parameters.items():
        if name not in settable:
            problems.append(f"parameter {name!r}: no such variable; {suggest(name, settable)}")
            continue
        try:
            unit = settable[name].unit
            checked[name] = value = (
                float(given) if isinstance(given, bool) else number_in(unit, given)
            )
            if hint := settable[name].hint_for(value):
                raise ValueError(hint)
            if settable[name].is_integer and not (value.is_integer() and abs(value) < 2**31):
                raise ValueError("give a whole number that fits 32 bits")
        except ValueError as hint:
            problems.append(f"{name} = {short_repr(given)}: {hint}")
    if problems:
        raise ModelError(*problems)
    return checked
