"""The FMUs of a scene: what each shows, and how it is exported."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from shaftnet.adapters._blocks.block import DataFile
from shaftnet.adapters._blocks.block_component import declarations, load_block_class
from shaftnet.adapters._blocks.module_component import component_of
from shaftnet.adapters._common.c_model import CModel
from shaftnet.core import ModelError, ShaftNetwork, SimulationError
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import read_bytes
from shaftnet.core._base.variable import Component, Variable
from shaftnet.core._declaration.fields import FileName, checked
from shaftnet.core._elements.outputs import ShaftState, readings
from shaftnet.core._network import tables_of
from shaftnet.core._runtime.variables import camel, exposed_bindings

from .._builder.component import export_c_model, export_component
from .._builder.network import write_network_fmu
from .._format.model_description import BASE_UNITS, fmi_type
from .._format.read_description import FmuContents, StartValues, read_fmu
from .._format.start_values import check_parameters
from .._master.task import Endpoint
from .recipes import Recipe

# Keys of a scene file, or of one of its entries.
Data = Mapping[str, Any]
Kind = Literal["component", "actuators", "tyres", "network", "bodies"]
_INTERNAL_SHAFT_OUTPUTS = {camel(n) for n, r in readings(ShaftState).items() if r.is_internal}


@dataclass(frozen=True)
class Subsystem:
    """One of a scene's FMUs, before it is exported."""

    name: str
    kind: Kind
    # Under the names that the FMU gives them.
    variables: Mapping[str, Variable]
    types: Mapping[str, str]
    # Writes the FMU to a path, for the named platforms or else all that it has.
    export: Callable[[Path, Iterable[str] | None], object]
    units: Mapping[str, Mapping[str, float]] = field(default_factory=lambda: BASE_UNITS)
    # Start values that the host must set, because the FMU is not ours to build them into.
    parameters: StartValues = field(default_factory=dict)
    network: ShaftNetwork | None = None
    # Its tables, if C steps it and it is no network.
    c_model: CModel | None = None
    # What its component is built from, if it is no network and no one else's FMU.
    recipe: Recipe | None = None
    # What it has read from the user's files.
    files: object = None
    # Its description, if it comes from an FMU's file.
    contents: FmuContents | None = None
    # Whether it only passes values on, so that no master may delay them.
    is_relay: bool = False
    # What `check` says of it, though nothing is wrong.
    notes: tuple[str, ...] = ()

    @property
    def is_native(self) -> bool:
        return bool(self.network or self.c_model)

    @property
    def is_foreign(self) -> bool:
        return not (self.is_native or self.recipe)


class PublicVariable(NamedTuple):
    """A variable as a scene's users know it, and where it is in the scene's FMUs."""

    variable: Variable
    endpoint: Endpoint


def _declared(variables: Iterable[Variable]) -> tuple[dict[str, Variable], dict[str, str]]:
    by_name = {variable.name: variable for variable in variables}
    return by_name, {name: fmi_type(variable) for name, variable in by_name.items()}


def network_subsystem(name: str, data: Mapping[str, Any]) -> Subsystem:
    network = ShaftNetwork(**data)
    variables, types = _declared(b.variable for b in exposed_bindings(tables_of(network)))
    export = partial(write_network_fmu, network)
    return Subsystem(name, "network", variables, types, export, network=network)


def c_subsystem(name: str, kind: Kind, model: CModel, data: Data) -> Subsystem:
    """`model` is what the adapter of that `kind` lowers `data` to."""
    variables, types = _declared(model.variables)
    export = partial(export_c_model, name, model)
    recipe = Recipe(f"{kind.title()}Slave", _plain(data), {})
    return Subsystem(name, kind, variables, types, export, c_model=model, recipe=recipe)


def without_variables(subsystem: Subsystem, names: Collection[str]) -> Subsystem:
    """A network's FMU, with no way for a host to set these."""
    assert subsystem.network is not None
    variables, types = _declared(v for name, v in subsystem.variables.items() if name not in names)
    export = partial(write_network_fmu, subsystem.network, left_out=names)
    return replace(subsystem, variables=variables, types=types, export=export)


def _as_json(value: Any) -> Any:
    """Converts what `json` cannot write: other mappings than dict, and NumPy's values."""
    return dict(value) if isinstance(value, Mapping) else value.tolist()


def _plain(data: Data) -> Any:
    return json.loads(json.dumps(data, default=_as_json))


def python_subsystem(
    name: str,
    kind: Kind,
    component: Component,
    slave_class: str,
    data: Mapping[str, Any],
    resources: Mapping[str, bytes] | None = None,
) -> Subsystem:
    """`component` is what `slave_class` will build from `data`."""
    variables, types = _declared(component.variables)
    recipe = Recipe(slave_class, _plain(data), resources or {})
    export = partial(export_component, name, [*variables.values()], *recipe)
    return Subsystem(name, kind, variables, types, export, recipe=recipe)


def block_subsystem(
    name: str, python: object, parameters: Mapping[str, Any], folder: Path
) -> Subsystem:
    file_name, _, class_name = str(python).rpartition(":")
    if not isinstance(python, str) or not file_name.endswith(".py"):
        raise ModelError(
            f'python = {short_repr(python)}: give a file and a class, as "my.py:MyBlock"'
        )
    file = folder / file_name
    source = read_bytes(file)
    block_class = load_block_class(file, source, class_name)

    # Off the FMU's import path, and each in a folder of its own in case two have one name.
    inside = f"block/{file.name}"
    resources, files, paths = {inside: source}, {}, {}
    for key, (_, declaration) in declarations(block_class).items():
        if isinstance(declaration, DataFile) and key in parameters:
            paths[key] = folder / checked(key, parameters[key], FileName(""))
            files[key] = f"block/files/{key}/{paths[key].name}"
            resources[files[key]] = read_bytes(paths[key])
    try:
        component = component_of(block_class, {**parameters, **paths})
        # So that a block refuses its parameters when the scene is loaded, and not when it runs.
        component.start(0.0)
    except SimulationError as error:
        raise ModelError(str(error)) from None
    values = {key: component.values[key] for key in parameters if key not in files}
    data = {"source": inside, "class": class_name, "parameters": values, "files": files}
    subsystem = python_subsystem(name, "component", component, "BlockSlave", data, resources)
    return replace(subsystem, files=[source, {key: resources[file] for key, file in files.items()}])


def _copy_fmu(archive: bytes, path: Path, platforms: Iterable[str] | None) -> None:
    path.write_bytes(archive)


def _with_internal_flag(variable: Variable) -> Variable:
    """An FMU file does not say what is internal, but one with a module's ports has its outputs."""
    is_internal = variable.group == "shafts" and variable.field in _INTERNAL_SHAFT_OUTPUTS
    return replace(variable, is_internal=True) if is_internal else variable


def foreign_subsystem(name: str, fmu: Path, parameters: Mapping[str, Any]) -> Subsystem:
    starts, contents = check_parameters(parameters, read_fmu(fmu))
    archive = read_bytes(fmu)
    if start := contents.experiment.start:
        warn(
            f"component {name!r}: proposes to start at t = {start:g} s, but a scene starts at 0; "
            "check that it can, or export it to start at 0"
        )
    # A host may write back the start values that the scene's own FMU declares.
    given = {contents.places[n]: value for n, value in starts.items() if not isinstance(value, str)}
    variables = {
        own: replace(variable, start=given[place])
        if (place := contents.places[own]) in given
        else variable
        for own, variable in contents.variables.items()
    }
    return Subsystem(
        name,
        "component",
        {own: _with_internal_flag(variable) for own, variable in variables.items()},
        contents.types,
        partial(_copy_fmu, archive),
        contents.units,
        starts,
        files=archive,
        contents=contents,
    )
