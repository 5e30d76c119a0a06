"""The dependencies that an install leaves out where they have no wheel."""

import importlib
import importlib.metadata
from functools import cache
from pathlib import Path
from typing import Any

from .doubts import warn
from .errors import SimulationError
from .files import FilePath

# As in pyproject.toml. Our rows are written straight into the arrays of this version's solver.
MUJOCO_VERSION = "4.2.0"
_MUJOCO_CORE = f"mujoco-core=={MUJOCO_VERSION}"


def require_h5py() -> None:
    """Call it before a NetCDF-4 file is written."""
    try:
        importlib.import_module("h5py")
    except ImportError as error:
        raise SimulationError(
            f"NetCDF-4 files need h5py ({error}); use CSV, or run `pip install h5py h5netcdf`, "
            "on an older Python if this one has no wheel of h5py yet"
        ) from None


def require_reader_of(netcdf: FilePath) -> None:
    """SciPy reads NetCDF's older formats."""
    with Path(netcdf).open("rb") as file:
        if file.read(4) == b"\x89HDF":
            require_h5py()


@cache
def _mujoco_mix() -> str | None:
    """Before version 4, the package `mujoco` held the same files as `mujoco-core` does now."""
    try:
        version = importlib.metadata.version("mujoco")
    except importlib.metadata.PackageNotFoundError:
        return None
    if int(version.partition(".")[0]) >= 4:
        return None
    return (
        f"mujoco {version} is installed, and it shares its folder with the {_MUJOCO_CORE} that "
        "shaftnet needs; give shaftnet a virtual environment of its own, or run `pip uninstall -y "
        f"mujoco mujoco-core` and then `pip install mujoco=={MUJOCO_VERSION}`"
    )


def import_mujoco() -> Any:
    """The module `mujoco`, in the one version that shaftnet can use."""
    mix = _mujoco_mix()
    try:
        mujoco = importlib.import_module("mujoco")
        if (version := getattr(mujoco, "__version__", "none")) != MUJOCO_VERSION:
            raise ImportError(f"found version {version}")
    except (ImportError, OSError) as error:
        raise SimulationError(
            mix
            or f"joints, soft bodies and colliding shapes need MuJoCo {MUJOCO_VERSION} ({error}); "
            f"run `pip install {_MUJOCO_CORE}`, which has no wheel for Intel Macs, Windows on ARM "
            "or musl"
        ) from None
    if mix:
        warn(mix)
    return mujoco
