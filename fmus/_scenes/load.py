"""Loads a path as whatever it holds: a network, a scene or an FMU."""

from pathlib import Path

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.files import FilePath
from shaftnet.core._model.file import read_model_data

from .keys import SCENE, is_scene_data
from .layout.from_ssp import is_ssp
from .scene import Scene


def is_fmu(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".fmu"


def load_model(path: FilePath, cycle: str | None = None) -> ShaftNetwork | Scene:
    """For callers that take no FMU."""
    if not is_ssp(path) and not is_scene_data(read_model_data(path, SCENE)):
        return ShaftNetwork.load(path, cycle=cycle)
    return Scene.load(path, cycle=cycle)


def load(path: FilePath, cycle: str | None = None) -> ShaftNetwork | Scene | Path:
    """An FMU comes back as its path, which is all that running it takes."""
    if is_fmu(path) and cycle is not None:
        raise ModelError(f"{path}: an FMU holds its cycle; export its model with this --cycle")
    return Path(path) if is_fmu(path) else load_model(path, cycle)
