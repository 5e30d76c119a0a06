"""Exports a user's block or module as an FMU of its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath

from .._builder.options import check_fmu_path
from .._scenes.subsystems import block_subsystem


def export_block(python: str, path: FilePath, parameters: Mapping[str, Any] | None = None) -> Path:
    """Writes a `Block` or `Module` as an FMU, which needs Python with shaftnet in its host.

    Args:
        python: The file and the class, as "file.py:Class". This runs the file's code.
        path: The file to write, which ends in `.fmu`.
        parameters: Start values by name, in the units that the class declares, and the paths of
            its data files.

    Returns:
        The path of the FMU.

    Raises:
        ModelError: The class cannot be loaded, or it refuses its parameters.
    """
    check_fmu_path(path)
    if not isinstance(parameters, Mapping | None):
        raise ModelError(f"parameters = {short_repr(parameters)}: give a dict of values by name")
    name = str(python).rpartition(":")[2]
    block_subsystem(name, python, parameters or {}, Path.cwd()).export(Path(path), None)
    return Path(path)
