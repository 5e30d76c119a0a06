"""The Python runtime: pythonfmu's binaries, and the files that tell them which component to run."""

import importlib.metadata
import json
from collections.abc import Mapping, Sequence
from typing import Any

from shaftnet.core._native.build import Platform

from .._format.model_description import Interface
from .native import package_folder

PLATFORM_NAMES = ("linux64", "win64")
RECIPE_FILE = "component.json"
RECIPE_FORMAT = 1

_MODULE_SOURCE = """\
import ctypes
import sys

# For each instance, pythonfmu runs this file and then drops a reference to its globals that it
# never took. Without one to spare, the second instance crashes the host.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(globals()))

try:
    from shaftnet.fmus import _slave
except ImportError as error:
    print(f"This FMU needs shaftnet: {{error}}; install it in {{sys.prefix}}", file=sys.stderr)
    raise


class Fmu(_slave.{slave_class}):
    pass
"""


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
        "format": RECIPE_FORMAT,
        "guid": interface.guid,
        # By name, so that the FMU outlives a release that adds variables.
        "variables": {
            host_name: variable.name
            for host_name, variable in zip(interface.names, interface.variables, strict=True)
        },
        "data": data,
    }
    files = {
        "resources/slavemodule.txt": module.encode(),
        f"resources/{module}.py": _MODULE_SOURCE.format(slave_class=slave_class).encode(),
        f"resources/{RECIPE_FILE}": json.dumps(recipe, indent=1).encode(),
    }
    binaries = package_folder("pythonfmu") / "resources" / "binaries"
    for target in targets:
        [library] = (binaries / target.name).glob("*" + target.suffix)
        name = f"binaries/{target.name}/{interface.identifier}{target.suffix}"
        files[name] = library.read_bytes()
    return files
