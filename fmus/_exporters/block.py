"""Exports a user's block or module as an FMU of its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath

from .._builder.options import check_fmu_path
from .._scenes.fmus import block_member


def export_block(python: str, path: FilePath, parameters: Mapping[str, Any] | None = None) -> Path:
    """Writes a `Block` or `Module`, given as "file.py:Class", as an FMU, and returns its path.

    This runs the file's code. The FMU needs Python with shaftnet in its host.
    """
    check_fmu_path(path)
    if not isinstance(parameters, Mapping | None):
        raise ModelError(f"parameters = {short_repr(parameters)}: give a dict of values by name")
    name = str(python).rpartition(":")[2]
    block_member(name, python, parameters or {}, Path.cwd()).export(Path(path), None)
    return Path(path)
