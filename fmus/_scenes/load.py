"""Loads a path as whatever it holds: a network, a scene or an FMU."""

from pathlib import Path

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.files import FilePath
from shaftnet.core._model.file import read_model_data

from .scene import Scene
from .tables import SCENE, is_scene_data


def is_fmu(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".fmu"


def load_model(path: FilePath) -> ShaftNetwork | Scene:
    """For callers that take no FMU."""
    is_scene = is_scene_data(read_model_data(path, SCENE))
    return Scene.load(path) if is_scene else ShaftNetwork.load(path)


def load(path: FilePath) -> ShaftNetwork | Scene | Path:
    """An FMU comes back as its path, which is all that running it takes."""
    return Path(path) if is_fmu(path) else load_model(path)
