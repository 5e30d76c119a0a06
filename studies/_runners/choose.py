"""Which runner a model takes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath

from .base import ModelRunner
from .network import NetworkRunner

if TYPE_CHECKING:
    from shaftnet.fmus import Scene

AnyModel: TypeAlias = "ShaftNetwork | Scene | FilePath"


def runner_for(model: AnyModel) -> ModelRunner:
    if isinstance(model, ShaftNetwork):
        return NetworkRunner(model)

    # Only now, so that a study of a network does not wait for these to load.
    from shaftnet.fmus import Scene
    from shaftnet.fmus._scenes.load import load

    from .fmu_and_scene import FmuRunner, SceneRunner

    if isinstance(model, Scene):
        return SceneRunner(model)
    if not isinstance(model, str | os.PathLike):
        raise ModelError(
            f"model = {short_repr(model)}: give a ShaftNetwork, a Scene, or a file's path"
        )
    loaded = load(model)
    return FmuRunner(loaded) if isinstance(loaded, Path) else runner_for(loaded)
