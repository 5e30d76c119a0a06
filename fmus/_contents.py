"""What an FMU file holds, read without running any of it."""

import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._component import Role, Variable
from shaftnet.core._errors import shown, suggest
from shaftnet.core._fields import finite
from shaftnet.core._files import FilePath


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

    @property
    def takes_variable_steps(self) -> bool:
        return _CAPABILITIES["canHandleVariableCommunicationStepSize"] in self.capabilities


_CAPABILITIES = {
    "canHandleVariableCommunicationStepSize": "variable steps",
    "canGetAndSetFMUstate": "saving its state",
    "canSerializeFMUstate": "serialising its state",
}


def _variable(scalar: Any) -> Variable:
    role: Role = scalar.variability if scalar.causality == "parameter" else scalar.causality
    start = {"true": "1", "false": "0"}.get(scalar.start, scalar.start)
    return Variable(
        scalar.name,
        role,
        meaning=scalar.description or "",
        unit=scalar.unit or getattr(scalar.declaredType, "unit", None),
        is_boolean=scalar.type == "Boolean",
        discrete=scalar.variability == "discrete" or scalar.type != "Real",
        start=None if start is None else float(start),
        minimum=-math.inf if scalar.min is None else float(scalar.min),
    )


def _base_unit(base: Any) -> dict[str, float]:
    terms = ("kg", "m", "s", "A", "K", "mol", "cd", "rad", "offset")
    stated = {term: float(value) for term in terms if (value := getattr(base, term))}
    return stated if base.factor == 1 else stated | {"factor": base.factor}


def _read_archive(path: FilePath) -> tuple[list[PurePosixPath], Any]:
    import fmpy

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            damaged = archive.testzip()
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise ModelError(f"{path}: is no whole zip archive; copy or export it again") from None
    if damaged or "modelDescription.xml" not in names:
        fault = f"{damaged} is damaged" if damaged else "holds no modelDescription.xml"
        raise ModelError(f"{path}: {fault}; copy or export it again")
    try:
        description = fmpy.read_model_description(str(path), validate=False)
    except Exception as error:  # FMPy raises plain Exceptions
        raise ModelError(f"{path}: modelDescription.xml: {error}; export it again") from None
    return [PurePosixPath(name) for name in names if not name.endswith("/")], description


def read_fmu(path: FilePath) -> FmuContents:
    files, description = _read_archive(path)
    if description.fmiVersion != "2.0" or description.coSimulation is None:
        kind = "co-simulation" if description.coSimulation else "model exchange"
        raise ModelError(
            f"{path}: is an FMI {description.fmiVersion} {kind} FMU; export it as FMI 2.0 "
            "co-simulation"
        )
    identifier = description.coSimulation.modelIdentifier
    scalars = [
        scalar
        for scalar in description.modelVariables
        if scalar.causality in ("input", "parameter", "output") and scalar.type != "String"
    ]
    binaries = [f for f in files if f.parent.parent.name == "binaries" and f.stem == identifier]
    return FmuContents(
        model_name=description.modelName,
        identifier=identifier,
        guid=description.guid,
        tool=description.generationTool or "an unnamed tool",
        naming=description.variableNamingConvention,
        platforms=list(dict.fromkeys(binary.parent.name for binary in binaries)),
        has_sources=any(file.parts[0] == "sources" for file in files),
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
    """Start values for an FMU's parameters and inputs."""
    settable = {name: v for name, v in contents.variables.items() if v.role != "output"}
    checked, problems = {}, []
    for name, given in parameters.items():
        if name not in settable:
            problems.append(f"parameter {name!r}: no such variable; {suggest(name, settable)}")
            continue
        try:
            checked[name] = value = float(given) if isinstance(given, bool) else finite(given)
            if mend := settable[name].fault(value):
                raise ValueError(mend)
            if contents.types[name] == "Integer" and not (
                value.is_integer() and abs(value) < 2**31
            ):
                raise ValueError("give a whole number that fits 32 bits")
        except ValueError as mend:
            problems.append(f"{name} = {shown(given)}: {mend}")
    if problems:
        raise ModelError(*problems)
    return checked
