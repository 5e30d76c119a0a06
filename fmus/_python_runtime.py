"""The Python runtime: pythonfmu's binaries, and the few files that lead them to a component."""

import importlib.metadata
import json
from collections.abc import Mapping, Sequence
from typing import Any

from shaftnet.core._compiler import Platform

from ._description import Interface
from ._native import package_folder

PLATFORM_NAMES = ("linux64", "win64")
RECIPE_FILE = "component.json"


def pythonfmu_licence() -> str:
    files = importlib.metadata.files("pythonfmu") or ()
    return "\n".join(file.read_text("utf-8") for file in files if file.name.startswith("LICENSE"))


def python_files(
    slave_class: str, data: Mapping[str, Any], interface: Interface, targets: Sequence[Platform]
) -> dict[str, bytes]:
    """`slave_class`, in _slave.py, builds the component from `data`."""
    # All FMUs in a process share one interpreter, so each needs a module name of its own.
    module = "shaftnet_fmu_" + interface.guid.strip("{}").replace("-", "")
    recipe = {
        "format": 1,
        "guid": interface.guid,
        # By name, so that the FMU outlives a release that adds variables.
        "variables": [variable.name for variable in interface.variables],
        "data": data,
    }
    stub = f"from shaftnet.fmus import _slave\n\n\nclass Fmu(_slave.{slave_class}):\n    pass\n"
    files = {
        "resources/slavemodule.txt": module.encode(),
        f"resources/{module}.py": stub.encode(),
        f"resources/{RECIPE_FILE}": json.dumps(recipe, indent=1).encode(),
    }
    binaries = package_folder("pythonfmu") / "resources" / "binaries"
    for target in targets:
        [library] = (binaries / target.name).glob("*" + target.suffix)
        name = f"binaries/{target.name}/{interface.identifier}{target.suffix}"
        files[name] = library.read_bytes()
    return files
