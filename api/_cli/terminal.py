"""What the commands share: reading arguments, and printing."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._analysis.summary import summarise
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import write_atomically
from shaftnet.core._base.units import split_quantity
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.core._network import model_of
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.load import is_fmu

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def parse_number(option: str, text: str, unit: str | None = None) -> float:
    """A number, a fraction, true or false, or a quantity that converts to `unit`."""
    if text.strip().lower() in ("true", "false"):
        return float(text.strip().lower() == "true")
    numerator, slash, denominator = text.partition("/")
    try:
        return float(numerator) / (float(denominator) if slash else 1)
    except (ValueError, ZeroDivisionError):
        if split_quantity(text):
            return float(checked(option, text, Number("", unit)))
        examples = f"0.01 or 1/60 in {unit}, or add its unit" if unit else "0.01 or 1/60"
        raise ModelError(
            f"{option} = {short_repr(text)}: give a number, such as {examples}"
        ) from None


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise ModelError(f"{path}: end a picture's name in {', '.join(_PICTURE_SUFFIXES)}")


def write_figure(path: Path, figure: "Figure") -> None:
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=130)
    write_atomically(path, image.getvalue())


def scene_to_draw(path: Path, model: object, option: str) -> Scene:
    if not isinstance(model, Scene):
        hint = "give a scene" if is_fmu(path) else "`shaftnet check --diagram` draws a network"
        raise ModelError(f"{path}: {option} needs a scene with `bodies`; {hint}")
    return model


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def note(message: str) -> None:
    """For what is worth knowing about a model that has nothing wrong with it."""
    print(f"note: {message}", file=sys.stderr)


def warn_of_mistakes(path: Path, network: ShaftNetwork) -> None:
    for warning in summarise(model_of(network)).warnings:
        warn(f"{path}: {warning}")


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Text to the left and numbers to the right, under the first row as a header."""
    cells = [[f"{c:.6g}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(c, float) for c in column) for column in zip(*rows, strict=True)]
    for row in cells:
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        print("  " + "  ".join(padded).rstrip())
