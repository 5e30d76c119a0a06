"""Exports a scene's actuators as an FMU that stands alone."""

from collections.abc import Iterable
from pathlib import Path

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath

from .._builder.options import check_fmu_path
from .._scenes.scene import Scene, layout_of
from .._scenes.wiring.actuators import ACTUATORS, ActuatorSubsystem, actuators_subsystem


def export_actuators(
    scene: Scene, path: FilePath, *, platforms: Iterable[str] | None = None
) -> Path:
    """Writes a scene's actuators as an FMU that stands alone, whole or not at all.

    The host takes the place of every node: it gives `<name>.nodeSpeed` and `<name>.nodeAngle`,
    and applies `actuators.<name>.force` or `.torque`. It needs Python with shaftnet.

    Args:
        scene: A scene that has `actuators`.
        path: The file to write, which ends in `.fmu`.
        platforms: Which of "linux64" and "win64" to include binaries for; by default both.
            "host" stands for this machine.

    Returns:
        The path of the FMU.

    Raises:
        ModelError: The scene has no actuators, or an argument is not valid.
    """
    if not isinstance(scene, Scene):
        raise ModelError(f"scene = {short_repr(scene)}: give a Scene; see Scene.load")
    check_fmu_path(path)
    subsystem = layout_of(scene).subsystems.get(ACTUATORS)
    if not isinstance(subsystem, ActuatorSubsystem):
        raise ModelError(f"scene {scene.name!r} has no `actuators`; add some, or export it as SSP")
    actuators_subsystem(scene.name, subsystem.alone, subsystem.alone).export(Path(path), platforms)
    return Path(path)
