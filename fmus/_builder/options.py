"""The choices that an export offers, and their checks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath
from shaftnet.core._native.build import PLATFORMS, Platform, host_platform

from . import python_runtime

Runtime = Literal["native", "python"]
Naming = Literal["flat", "structured"]

_NATIVE_PLATFORM_NAMES = ("linux64", "win64", "darwin64", "aarch64-darwin")


def check_fmu_path(path: FilePath) -> None:
    if Path(path).suffix.lower() != ".fmu":
        raise ModelError(f"{path}: is not named as an FMU; give a path that ends in .fmu")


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
