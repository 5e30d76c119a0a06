"""`--method` and `--tolerance`

`shaftnet check --picture` and `shaftnet simulate --animate`
"""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.files import write_atomically
from shaftnet.core._base.progress import progress_bar
from shaftnet.core._base.variable import Variable
from shaftnet.core._network import model_of, reauthored
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.load import is_fmu, load_model
from shaftnet.fmus._scenes.scene import recorded_outputs

from .terminal import check_writable, parse_number, warn

if TYPE_CHECKING:
    import xarray as xr

_METHODS = ("tick", "precise")


@dataclass(frozen=True)
class MethodOptions:
    method: str | None = None
    tolerance: str | None = None

    def _values(self, own_method: str) -> dict[str, float]:
        values: dict[str, float] = {"method": _METHODS.index(self.method)} if self.method else {}
        if self.tolerance is not None:
            if (self.method or own_method) != "precise":
                raise ModelError("--tolerance is for the precise method; add --method precise")
            values["tolerance"] = parse_number("--tolerance", self.tolerance)
        return values

    @property
    def are_given(self) -> bool:
        return self != MethodOptions()

    def applied(self, network: ShaftNetwork) -> ShaftNetwork:
        values = self._values(model_of(network).settings.method)
        return reauthored(network, values) if values else network

    def as_parameters(self, fmu: Path, variables: Mapping[str, Variable]) -> dict[str, float]:
        if not self.are_given:
            return {}
        if not {"method", "tolerance"} <= variables.keys():
            raise ModelError(
                f"{fmu}: offers no choice of method, as it has ports or is not a shaftnet network; "
                "leave out --method and --tolerance"
            )
        return self._values("precise" if variables["method"].start else "tick")

    def refuse_for_scene(self, path: Path) -> None:
        if self.are_given:
            raise ModelError(
                f"{path}: is a scene, whose networks each have their own method; give `method` "
                "and `tolerance` beside a network's `parts`"
            )


_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def _scene_in(path: Path, model: object, option: str) -> Scene:
    if not isinstance(model, Scene):
        hint = "give a scene" if is_fmu(path) else "`shaftnet check --diagram` draws a network"
        raise ModelError(f"{path}: {option} needs a scene with `bodies`; {hint}")
    return model


def draw_scene(path: Path, picture: Path, view: str | None, others: Iterable[Path]) -> None:
    from shaftnet.reports import plot_scene

    check_writable(picture, [path, *others])
    if picture.suffix.lower() not in _SUFFIXES:
        raise ModelError(f"{picture}: end a picture's name in {', '.join(_SUFFIXES)}")
    scene = _scene_in(path, None if is_fmu(path) else load_model(path), "--picture")
    image = io.BytesIO()
    plot_scene(scene, view=view).savefig(image, format=picture.suffix[1:].lower(), dpi=130)
    write_atomically(picture, image.getvalue())
    print(f"\nWrote {picture}")


@dataclass(frozen=True)
class Animation:
    path: Path
    view: str | None
    follow: str | None
    playback: str | None

    @property
    def _speed(self) -> float | None:
        return None if self.playback is None else parse_number("--playback", self.playback)

    def check(self, path: Path, model: object, others: Iterable[Path | None]) -> None:
        """Before the run, so that none of it is lost."""
        from shaftnet.reports._rendering.animation import check_animation

        check_writable(self.path, others)
        if self._speed is not None and not 1e-6 <= self._speed < float("inf"):
            raise ModelError(f"--playback = {self.playback}: give a positive number, such as 0.25")
        scene = _scene_in(path, model, "--animate")
        check_animation(scene, self.path, self.view, self.follow, self._speed)

    @staticmethod
    def further_outputs(scene: Scene, record: list[str]) -> list[str]:
        """Those that it needs, and --record leaves out."""
        from shaftnet.reports._rendering.recording import drawn_outputs

        wanted = recorded_outputs(scene, record)
        return [name for name in drawn_outputs(scene) if name not in wanted]

    def write(self, scene: Scene, result: "xr.Dataset") -> None:
        from shaftnet.reports import write_animation

        if result.sizes["time"] < 2:
            warn(f"{self.path}: not written, since the run took no step")
            return
        with progress_bar() as show:
            write_animation(
                scene,
                result,
                self.path,
                view=self.view,
                follow=self.follow,
                speed=self._speed,
                progress=lambda done, total: show("Drawing", done, total),
            )
