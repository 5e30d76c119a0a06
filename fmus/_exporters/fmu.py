"""Exports a network as an FMI 2.0 co-simulation FMU."""

from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath
from shaftnet.core._network import warnings_of

from .._builder.network import write_network_fmu
from .._builder.options import Naming, Runtime, check_choice, check_fmu_path


def export_fmu(
    network: ShaftNetwork,
    path: FilePath,
    runtime: Runtime = "native",
    *,
    current: bool = False,
    platforms: Iterable[str] | None = None,
    naming: Naming = "flat",
) -> Path:
    """Writes a network as an FMI 2.0 co-simulation FMU, whole or not at all.

    Args:
        network: The network to export.
        path: The file to write, which ends in `.fmu`.
        runtime: A "native" FMU needs nothing in its host. A "python" one needs Python with
            shaftnet.
        current: Whether the values that `set` has changed become the FMU's start values.
        platforms: The platforms to include binaries for, such as "linux64" or "win64"; by default
            all the usual ones. "host" stands for this machine, and an empty list leaves only the
            C sources.
        naming: "flat" keeps the variables' names as they are in Python. "structured" rewrites
            them by the FMI standard's structured naming convention.

    Returns:
        The path of the FMU.

    Raises:
        ModelError: An argument is not valid, or two variables would have the same name.
    """
    if not isinstance(network, ShaftNetwork):
        raise ModelError(
            f"network = {short_repr(network)}: give a ShaftNetwork; see ShaftNetwork.load"
        )
    check_choice("runtime", runtime, get_args(Runtime))
    check_choice("naming", naming, get_args(Naming))
    check_fmu_path(path)
    warn(*warnings_of(network))
    write_network_fmu(network, path, platforms, runtime, current, naming)
    return Path(path)
