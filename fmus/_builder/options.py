"""The choices that an export offers, and their checks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from shaftnet.core import ModelError
from shaftnet.core._base.errors import check_choice, short_repr
from shaftnet.core._base.files import FilePath
from shaftnet.core._native.build import PLATFORMS, Platform, host_platform

from . import python_runtime
from .native import binary_folder

Runtime = Literal["native", "python"]
Naming = Literal["flat", "structured"]


def check_fmu_path(path: FilePath) -> None:
    if Path(path).suffix.lower() != ".fmu":
        raise ModelError(f"{path}: is not named as an FMU; give a path that ends in .fmu")


def check_fmi(fmi: object, runtime: str) -> int:
    """The major version of the standard, from 2, 3, "2.0" or "3.0"."""
    if str(fmi) not in ("2", "3", "2.0", "3.0"):
        raise ModelError(f"fmi = {short_repr(fmi)}: not offered; use 2 or 3")
    version = int(str(fmi)[0])
    if version == 3 and runtime == "python":
        raise ModelError(
            "the Python runtime is built on pythonfmu, which has only FMI 2.0; "
            "use the native runtime, or export as FMI 2.0"
        )
    return version


def choose_platforms(runtime: str, names: Iterable[str] | None) -> list[Platform]:
    """A platform may go by the name of its folder in either version of the standard."""
    offered = tuple(PLATFORMS) if runtime == "native" else python_runtime.PLATFORM_NAMES
    aliases = {binary_folder(platform, 3): name for name, platform in PLATFORMS.items()}
    aliases["host"] = host_platform().name
    asked = offered if names is None else [names] if isinstance(names, str) else names
    chosen = [aliases.get(str(name), name) for name in asked]
    if runtime == "python" and not chosen:
        raise ModelError("platforms is empty, and a python FMU has no sources; name a platform")
    for name in chosen:
        check_choice(f"the {runtime} runtime's platform", name, offered)
    return [PLATFORMS[name] for name in offered if name in chosen]
