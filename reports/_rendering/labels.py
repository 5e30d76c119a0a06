"""Places labels beside what they name, clear of each other."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.text import Text

from shaftnet.core._base.arrays import Array

from .._common.style import PLAIN
from .canvas import Canvas, Label

_SIZE = 8.5
_STYLE: dict[str, Any] = {
    "size": _SIZE,
    "ha": "center",
    "va": "center",
    "bbox": {"facecolor": "#ffffffc0", "edgecolor": "none", "pad": 1},
    **PLAIN,
}
# The width of an average letter, in font sizes.
_LETTER = 0.56
_TURNS = [math.radians(angle) for angle in (0, 180, 45, -45, 90, -90, 135, -135)]
_FURTHER = (0, 14, 30)


def _spots(label: Label, half: Array, point: float) -> list[tuple[Array, Array]]:
    """The centres to try for a label, best first, each with the end of its leader line."""
    spots = []
    for further in _FURTHER:
        for turn in _TURNS:
            angle = math.atan2(label.way[1], label.way[0]) + turn
            way = np.array([math.cos(angle), math.sin(angle)])
            edge = label.at + way * (label.clearance + further) * point
            spots.append((edge + np.clip(4 * way, -1, 1) * half, edge))
    return spots


def place_labels(canvas: Canvas, labels: Sequence[Label], window: Array) -> list[Artist]:
    """Returns the texts of the labels that find room, and draws their leader lines."""
    texts: list[Artist] = []
    # Centres and half sizes. What is named must not be covered either.
    taken = [
        np.r_[label.at, 4 * canvas.point, 4 * canvas.point] for label in labels if label.clearance
    ]
    for label in labels:
        if (label.at < window[0]).any() or (label.at > window[1]).any():
            continue
        lengths = [len(line) for line in label.text.split("\n")]
        size = _LETTER * _SIZE * max(lengths) + 4, (_SIZE + 3) * len(lengths)
        half = canvas.point * np.array(size) / 2
        boxes = np.reshape(taken, (-1, 4))
        boxes = boxes[(boxes[:, :2] != label.at).any(axis=1)]
        for centre, edge in _spots(label, half, canvas.point):
            is_inside = (centre - half > window[0]).all() and (centre + half < window[1]).all()
            if is_inside and not (np.abs(boxes[:, :2] - centre) < boxes[:, 2:] + half).all(1).any():
                taken.append(np.r_[centre, half])
                if (gap := math.dist(edge, label.at)) > (label.clearance + 1) * canvas.point:
                    start = (
                        label.at
                        + (edge - label.at) * max(4, label.clearance - 3) * canvas.point / gap
                    )
                    canvas.line(np.array([start, edge]), label.colour, 0.4)
                texts.append(Text(centre[0], centre[1], label.text, color=label.colour, **_STYLE))
                break
    return texts
