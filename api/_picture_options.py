"""`shaftnet check --picture` and `shaftnet simulate --animate`"""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ._terminal import check_writable, is_fmu, load, parse_number, progress_bar, warn
from .core import ModelError
from .core._files import write_atomically
from .fmus import Scene
from .fmus._scenes._scene import _recorded, layout_of

if TYPE_CHECKING:
    import xarray as xr

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def _scene_in(path: Path, model: object, option: str) -> Scene:
    if not isinstance(model, Scene):
        mend = "give a scene" if is_fmu(path) else "`shaftnet check --diagram` draws a network"
        raise ModelError(f"{path}: {option} needs a scene with `bodies`; {mend}")
    return model


def draw_scene(path: Path, picture: Path, view: str | None, others: Iterable[Path]) -> None:
    from .reports import plot_scene

    check_writable(picture, [path, *others])
    if picture.suffix.lower() not in _SUFFIXES:
        raise ModelError(f"{picture}: end a picture's name in {', '.join(_SUFFIXES)}")
    scene = _scene_in(path, None if is_fmu(path) else load(path), "--picture")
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
        from .reports._pictures._animation import check_animation

        check_writable(self.path, others)
        if self._speed is not None and not 1e-6 <= self._speed < float("inf"):
            raise ModelError(f"--playback = {self.playback}: give a positive number, such as 0.25")
        scene = _scene_in(path, model, "--animate")
        check_animation(scene, self.path, self.view, self.follow, self._speed)

    @staticmethod
    def further_outputs(scene: Scene, record: list[str]) -> list[str]:
        """Those that it needs, and --record leaves out."""
        from .reports._pictures._recording import drawn_outputs

        wanted = _recorded(layout_of(scene), record)
        return [name for name in drawn_outputs(scene) if name not in wanted]

    def write(self, scene: Scene, result: "xr.Dataset") -> None:
        from .reports import write_animation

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
