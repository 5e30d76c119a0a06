"""The Python runtime: pythonfmu's binaries, and the files that tell them which component to run."""

import hashlib
import importlib.metadata
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shaftnet.core._native.build import (
    COMPILE_FLAGS,
    LINK_FLAGS,
    RUNTIME_SOURCE,
    Platform,
    built_once,
    compile_c,
)

from .._format.model_description import Interface
from .native import SHELL_FOLDER, fmi_header_folder, package_folder

PLATFORM_NAMES = ("linux64", "win64")
RECIPE_FILE = "component.json"
RECIPE_FORMAT = 1
# A key that the first release's recipes lack. Their FMUs treat every master as shaftnet's own.
TRUE_DEPENDENCIES = "trueDependencies"
_SHIM = SHELL_FOLDER / "python_shim.c"
_SONAME = b"libpythonfmu-export.so\0"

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


def _binaries(identifier: str, target: Platform) -> dict[str, bytes]:
    """pythonfmu's library, and in front of it c/python_shim.c."""
    folder = package_folder("pythonfmu") / "resources" / "binaries" / target.name
    [path] = folder.glob("*" + target.suffix)
    library = path.read_bytes()
    # FMUs find a loaded copy by its name, which must therefore stand for this very version.
    name = f"pythonfmu-{hashlib.sha256(library).hexdigest()[:8]}{target.suffix}"
    if target.suffix == ".so":
        library = library.replace(_SONAME, name.encode().ljust(len(_SONAME), b"\0"))
    shim = "shim" + target.suffix

    def build(work: Path) -> None:
        flags = f"-I{fmi_header_folder()}", f'-DSN_LIBRARY="{name}"'
        compile_c((*COMPILE_FLAGS, *flags, "-c", _SHIM, "-o", "shim.o"), target, work)
        inputs = ["shim.o", str(RUNTIME_SOURCE), *["-lkernel32"] * (target.suffix == ".dll")]
        compile_c((*COMPILE_FLAGS, *LINK_FLAGS, *inputs, "-o", shim), target, work)

    built = built_once(shim, target, (_SHIM, RUNTIME_SOURCE, path), build)
    return {
        f"binaries/{target.name}/{identifier}{target.suffix}": built.read_bytes(),
        f"resources/{name}": library,
    }


def python_files(
    slave_class: str,
    data: Mapping[str, Any],
    resources: Mapping[str, bytes],
    interface: Interface,
    targets: Sequence[Platform],
) -> dict[str, bytes]:
    """`slave_class`, in _slave.py, builds the component from `data` and the files `resources`."""
    # All FMUs in a process share one interpreter, so each needs a module name of its own.
    module = "shaftnet_fmu_" + interface.guid.strip("{}").replace("-", "")
    recipe = {
        "format": RECIPE_FORMAT,
        "guid": interface.guid,
        TRUE_DEPENDENCIES: True,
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
    for target in targets:
        files |= _binaries(interface.identifier, target)
    return files | {f"resources/{inside}": content for inside, content in resources.items()}
