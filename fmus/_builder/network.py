"""Exports a network as an FMI 2.0 co-simulation FMU."""

import hashlib
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, get_args

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath, write_atomically
from shaftnet.core._base.gc import without_collection
from shaftnet.core._base.variable import Variable
from shaftnet.core._compiler.tables import Lowered, lower
from shaftnet.core._native.build import PLATFORMS, Platform, host_platform
from shaftnet.core._network import model_of
from shaftnet.core._runtime.kernel import fingerprint
from shaftnet.core._runtime.variables import exposed_bindings

from .._format.archive import zipped
from .._format.identifiers import model_identifier, structured_names
from .._format.model_description import Interface, model_description
from . import python_runtime
from .documentation import documentation_files
from .native import native_files, shared_sources

Runtime = Literal["native", "python"]
Naming = Literal["flat", "structured"]

_NATIVE_PLATFORM_NAMES = ("linux64", "win64", "darwin64", "aarch64-darwin")


@without_collection()
def export_fmu(
    network: ShaftNetwork,
    path: FilePath,
    runtime: Runtime = "native",
    *,
    current: bool = False,
    platforms: Iterable[str] | None = None,
    naming: Naming = "flat",
) -> Path:
    """Writes the FMU, whole or not at all, and returns its path.

    A "native" FMU needs nothing in its host; a "python" one needs Python with shaftnet.
    `current` makes what `set` has changed the FMU's start values. `platforms` narrows the
    binaries; "host" stands for this machine, and an empty list leaves only the sources.
    """
    if not isinstance(network, ShaftNetwork):
        raise ModelError(
            f"network = {short_repr(network)}: give a ShaftNetwork; see ShaftNetwork.load"
        )
    check_choice("runtime", runtime, get_args(Runtime))
    check_choice("naming", naming, get_args(Naming))
    if Path(path).suffix.lower() != ".fmu":
        raise ModelError(f"{path}: is not named as an FMU; give a path that ends in .fmu")
    targets = choose_platforms(runtime, platforms)
    lowered = lower(model_of(network, current)) if current else network._authored
    bindings = exposed_bindings(lowered)
    interface = make_interface(lowered, [binding.variable for binding in bindings], naming, runtime)
    if runtime == "native":
        source_file = interface.identifier + ".c"
        files = native_files(lowered, bindings, interface, targets)
    else:
        source_file = None
        data = lowered.model.as_data()
        files = python_runtime.python_files("NetworkSlave", data, interface, targets)
    files |= documentation_files(lowered.model, interface, runtime, targets)
    description = {"modelDescription.xml": model_description(interface, source_file)}
    write_atomically(path, zipped(description | files))
    return Path(path)


def make_interface(
    lowered: Lowered, variables: Sequence[Variable], naming: str, runtime: str
) -> Interface:
    name = lowered.model.name
    names = structured_names(variables) if naming == "structured" else [v.name for v in variables]
    if len(set(names)) < len(names):
        [(shared, _)] = Counter(names).most_common(1)
        raise ModelError(f"two variables would be named {shared!r}; rename a part or link in it")
    # The GUID also guards saved states, so it covers the code that gives them their meaning.
    digest = hashlib.sha256(fingerprint(lowered))
    roles = [variable.role for variable in variables]
    digest.update(repr((name, names, roles, runtime, dict(lowered.model.fmu))).encode())
    for source in shared_sources():
        digest.update(source.read_bytes())
    guid = guid_from(digest.digest())
    return Interface(name, model_identifier(name), guid, variables, names, naming)


def guid_from(digest: bytes) -> str:
    return "{" + str(uuid.UUID(bytes=digest[:16], version=5)) + "}"


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ModelError(
            f"{option} = {short_repr(value)}: not offered; use one of {', '.join(choices)}"
        )


def choose_platforms(runtime: str, names: Iterable[str] | None) -> list[Platform]:
    host = host_platform().name
    offered: Sequence[str]
    default: Sequence[str]
    if runtime == "native":
        offered, default = tuple(PLATFORMS), (*_NATIVE_PLATFORM_NAMES, host)
    else:
        offered = default = python_runtime.PLATFORM_NAMES
    asked = default if names is None else [names] if isinstance(names, str) else names
    chosen = [host if name == "host" else name for name in asked]
    if runtime == "python" and not chosen:
        raise ModelError("platforms is empty, and a python FMU has no sources; name a platform")
    for name in chosen:
        check_choice(f"the {runtime} runtime's platform", name, offered)
    return [PLATFORMS[name] for name in offered if name in chosen]
