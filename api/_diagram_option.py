"""`shaftnet check --diagram`"""

from pathlib import Path

from ._terminal import check_writable, is_fmu, load
from .core import ModelError, ShaftNetwork
from .core._diagram import diagram_svg
from .core._files import write_atomically
from .core._network import model_of
from .fmus._scenes._scene import scene_summary


def draw(path: Path, picture: Path) -> None:
    if is_fmu(path):
        raise ModelError(f"{path}: an FMU cannot be drawn; give the model that it came from")
    if picture.suffix.lower() != ".svg":
        raise ModelError(f"{picture}: the diagram is an SVG file; end the name in .svg")
    check_writable(picture, [path])
    model = load(path)
    if isinstance(model, ShaftNetwork):
        networks = [model]
    elif not (networks := [fmu.network for fmu in scene_summary(model).fmus if fmu.network]):
        raise ModelError(f"{path}: has no network to draw; leave out --diagram")
    write_atomically(picture, diagram_svg(*map(model_of, networks)).encode())
    print(f"\nWrote {picture}")
