"""Shows a Scene in a notebook. It cannot draw itself, since pictures are made in a higher layer."""

import io
import sys
from typing import Any


def _picture(scene: Any) -> bytes | None:
    from shaftnet.fmus._scenes.scene import scene_summary
    from shaftnet.reports import plot_scene

    if not any(fmu.kind == "bodies" for fmu in scene_summary(scene).fmus):
        return None
    image = io.BytesIO()
    plot_scene(scene).savefig(image, format="png")
    return image.getvalue()


def _diagram(scene: Any) -> str | None:
    from shaftnet.core._analysis.diagram import diagram_svg
    from shaftnet.core._network import model_of
    from shaftnet.fmus._scenes.scene import scene_summary

    fmus = scene_summary(scene).fmus
    networks = [model_of(fmu.network) for fmu in fmus if fmu.network]
    has_bodies = any(fmu.kind == "bodies" for fmu in fmus)
    return diagram_svg(*networks) if networks and not has_bodies else None


def register() -> None:
    """By name, so that nothing is imported until a scene is shown."""
    if shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
        for kind, draw in (("image/png", _picture), ("image/svg+xml", _diagram)):
            formatter = shell.display_formatter.formatters[kind]
            formatter.for_type_by_name(f"{__package__}.fmus._scenes.scene", "Scene", draw)
