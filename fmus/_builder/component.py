"""Builds the FMU of a component other than a network: one in Python, or a model that C steps."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shaftnet.adapters._blocks.module_component import is_late_input
from shaftnet.adapters._common.c_model import CModel
from shaftnet.core._base.variable import Variable
from shaftnet.core._runtime.variables import Binding

from .._format.identifiers import guid_from, model_identifier
from .._format.model_description import Interface, generation_tool
from .native import native_files, shared_sources
from .options import choose_platforms
from .python_runtime import python_files
from .writing import write_fmu


def python_digest(
    name: str,
    variables: Sequence[Variable],
    slave_class: str,
    data: Mapping[str, Any],
    resources: Mapping[str, bytes],
) -> bytes:
    digest = hashlib.sha256(json.dumps([generation_tool(), name, slave_class, data]).encode())
    digest.update(repr(list(variables)).encode())
    for content in resources.values():
        digest.update(hashlib.sha256(content).digest())
    return digest.digest()


def export_component(
    name: str,
    variables: Sequence[Variable],
    slave_class: str,
    data: Mapping[str, Any],
    resources: Mapping[str, bytes],
    path: Path,
    platforms: Iterable[str] | None,
) -> None:
    """A Python-runtime FMU. `python_files` explains the arguments."""
    targets = choose_platforms("python", platforms)
    names = [variable.name for variable in variables]
    guid = guid_from(python_digest(name, variables, slave_class, data, resources))
    interface = Interface(name, model_identifier(name), guid, variables, names, "flat")
    if slave_class == "BlockSlave":
        # A user's `start` may read any input, but a module starts without its application's.
        unheard = {v.name for v in variables if is_late_input(v)}
        interface = replace(interface, follow_inputs=set(names), late_inputs=unheard)
    files = python_files(slave_class, data, resources, interface, targets)
    write_fmu(path, interface, "python", targets, files)


def export_c_model(name: str, model: CModel, path: Path, platforms: Iterable[str] | None) -> None:
    """A native FMU, with its sources."""
    targets = choose_platforms("native", platforms)
    # The GUID also guards saved states, so it covers the code that gives them their meaning.
    digest = hashlib.sha256(name.encode() + model.fingerprint())
    for source in shared_sources():
        digest.update(source.read_bytes())
    names = [variable.name for variable in model.variables]
    guid = guid_from(digest.digest())
    interface = Interface(name, model_identifier(name), guid, model.variables, names, "flat")
    bindings = [*map(Binding, model.variables, model.places)]
    write_fmu(path, interface, "native", targets, native_files(model, bindings, interface, targets))
