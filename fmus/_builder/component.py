"""Builds the FMU of any component that is written in Python."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from shaftnet.core._base.files import write_atomically
from shaftnet.core._base.variable import Variable

from .._format.archive import zipped
from .._format.identifiers import guid_from, model_identifier
from .._format.model_description import Interface, generation_tool, model_description
from .documentation import documentation_files
from .options import choose_platforms
from .python_runtime import python_files


def export_component(
    name: str,
    variables: Sequence[Variable],
    slave_class: str,
    data: Mapping[str, Any],
    resources: Mapping[str, bytes],
    path: Path,
    platforms: Iterable[str] | None,
) -> None:
    """`slave_class`, in _slave.py, builds the component from `data` and the files `resources`."""
    targets = choose_platforms("python", platforms)
    digest = hashlib.sha256(json.dumps([generation_tool(), name, slave_class, data]).encode())
    digest.update(repr(list(variables)).encode())
    for content in resources.values():
        digest.update(hashlib.sha256(content).digest())
    names = [variable.name for variable in variables]
    guid = guid_from(digest.digest())
    interface = Interface(name, model_identifier(name), guid, variables, names, "flat")
    files = {"modelDescription.xml": model_description(interface, None)}
    files |= python_files(slave_class, data, interface, targets)
    files |= {f"resources/{inside}": content for inside, content in resources.items()}
    files |= documentation_files(None, interface, "python", targets)
    write_atomically(path, zipped(files))
