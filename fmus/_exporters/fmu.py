"""Exports a network or a scene as an FMI 2.0 or 3.0 co-simulation FMU."""

from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import check_choice
from shaftnet.core._base.files import FilePath
from shaftnet.core._network import warnings_of

from .._builder.network import write_network_fmu
from .._builder.options import Naming, Runtime, check_fmi, check_fmu_path
from .._scenes.scene import Scene, prepared_of
from .scene import checked_step, write_scene_fmu


def export_fmu(
    network: ShaftNetwork | Scene,
    path: FilePath,
    runtime: Runtime = "native",
    *,
    current: bool = False,
    platforms: Iterable[str] | None = None,
    naming: Naming = "flat",
    step: float | str | None = None,
    fmi: int = 2,
) -> Path:
    """Writes a network or a whole scene as one co-simulation FMU, whole or not at all.

    Args:
        network: The network or the scene to export.
        path: The file to write, which ends in `.fmu`.
        runtime: A "native" FMU needs nothing in its host. A "python" one needs Python with
            shaftnet. A scene that cannot be native gives a "python" one, with a RuntimeWarning
            that names the reasons.
        current: Whether the values that `set` has changed become a network's start values.
        platforms: The platforms to include binaries for, such as "linux64" or "win64"; by default
            all of them. "host" stands for this machine, and an empty list leaves only the
            C sources.
        naming: "flat" keeps the variables' names as they are in Python. "structured" rewrites
            them by the FMI standard's structured naming convention.
        step: A scene cuts each step of its host into equal pieces no longer than this (s). By
            default it is 1/60.
        fmi: The version of the FMI standard, 2 or 3. Both give the same variables and results.
            FMI 3.0 has only the native runtime.

    Returns:
        The path of the FMU.

    Raises:
        ModelError: An argument is not valid, two variables would have the same name, or FMI 3.0
            is asked of something that needs Python.
    """
    step = checked_step(network, step, current)
    check_choice("runtime", runtime, get_args(Runtime))
    check_choice("naming", naming, get_args(Naming))
    fmi = check_fmi(fmi, runtime)
    check_fmu_path(path)
    if isinstance(network, Scene):
        warn(*prepared_of(network).warnings)
        write_scene_fmu(prepared_of(network), path, step, runtime, platforms, naming, fmi)
    else:
        warn(*warnings_of(network))
        write_network_fmu(network, path, platforms, runtime, current, naming, fmi=fmi)
    return Path(path)
