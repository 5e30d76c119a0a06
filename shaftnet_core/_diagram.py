"""A network as an SVG picture: parts and links in columns, outward from what drives them."""

from collections import defaultdict
from dataclasses import dataclass
from html import escape
from itertools import accumulate

from ._links import Link
from ._model import Model
from ._parts import Part

_MOST_PARTS = 400
_CHARACTER_WIDTH = 7.2
_BOX_HEIGHT, _ROW_PITCH, _COLUMN_GAP, _MARGIN = 44, 64, 34, 12
_TITLE_HEIGHT = 22
_STYLE = (
    ".shaftnet text{font:12px system-ui,sans-serif;fill:#1d2733;text-anchor:middle}"
    ".shaftnet .name{font-weight:600}.shaftnet .end{font-size:10px;fill:#5b6877}"
    ".shaftnet .title{font-weight:600;text-anchor:start}"
    ".shaftnet path{fill:none;stroke:#5b6877;stroke-width:1.5}"
    ".shaftnet .part{fill:#dceaf7;stroke:#2b6ca3}.shaftnet .link{fill:#fff4de;stroke:#b7791f}"
)


@dataclass(frozen=True)
class _Box:
    left: float
    right: float
    middle: float  # vertically


def _caption(element: Part | Link) -> str:
    if isinstance(element, Link):
        stated = element.stated_fields()
        figure = next((key for key in ("ratio", "capacity", "stiffness") if key in stated), None)
        return element.kind + (f" {stated[figure]:.4g}" if figure else "")
    if element.wheel:
        return f"wheel {element.wheel}"
    if element.driven_speed is not None:
        return f"driven {element.driven_speed:.4g} rad/s"
    if element.mass:
        return f"{element.mass:.4g} kg"
    return f"{element.inertia:.4g} kg·m²" if element.inertia else "light"


def _arrange(model: Model) -> dict[str, tuple[int, float]]:
    """name -> (column, row): a breadth-first tree, each node at the middle of its branch."""
    neighbours: dict[str, list[str]] = defaultdict(list)
    for link in model.links:
        neighbours[link.name] += link.ends.values()
        for part in link.ends.values():
            neighbours[part].append(link.name)
    column: dict[str, int] = {}
    top: dict[str, int] = {}
    height: dict[str, int] = {}
    next_row = 0
    for root in (part.name for part in sorted(model.parts, key=lambda part: not part.is_source)):
        if root in column:
            continue
        column[root], reached = 0, [root]
        children: dict[str, list[str]] = {}
        for node in reached:
            children[node] = [other for other in neighbours[node] if other not in column]
            column |= dict.fromkeys(children[node], column[node] + 1)
            reached += children[node]
        for node in reversed(reached):
            height[node] = sum(height[child] for child in children[node]) or 1
        top[root] = next_row
        for node in reached:
            tops = accumulate((height[child] for child in children[node]), initial=top[node])
            top.update(zip(children[node], tops, strict=False))
        next_row += height[root]
    return {name: (column[name], top[name] + height[name] / 2) for name in column}


def _wire(link: _Box, part: _Box, end: str) -> str:
    way = 1 if part.left > link.left else -1
    start, stop = (link.right, part.left) if way > 0 else (link.left, part.right)
    bend = (start + stop) / 2
    label_y = link.middle + (13 if part.middle > link.middle else -5)
    return (
        f'<path d="M{start:g} {link.middle:g}C{bend:g} {link.middle:g} {bend:g} {part.middle:g} '
        f'{stop:g} {part.middle:g}"/>'
        f'<text class="end" x="{start + way * (2 + 3 * len(end)):g}" y="{label_y:g}">{end}</text>'
    )


def _node(element: Part | Link, box: _Box) -> str:
    style, corner = ("link", _BOX_HEIGHT / 2) if isinstance(element, Link) else ("part", 3)
    x = (box.left + box.right) / 2
    return (
        f'<rect class="{style}" x="{box.left:g}" y="{box.middle - _BOX_HEIGHT / 2:g}" '
        f'width="{box.right - box.left:g}" height="{_BOX_HEIGHT}" rx="{corner:g}"/>'
        f'<text class="name" x="{x:g}" y="{box.middle - 3:g}">{escape(element.name)}</text>'
        f'<text x="{x:g}" y="{box.middle + 13:g}">{escape(_caption(element))}</text>'
    )


def _svg(width: float, height: float, body: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="shaftnet" role="img" width="{width:g}" '
        f'height="{height:g}" viewBox="0 0 {width:g} {height:g}"><style>{_STYLE}</style>\n'
        + "\n".join(body)
        + "\n</svg>"
    )


def _drawing(model: Model) -> tuple[float, float, list[str]]:
    """Its width, height and elements."""
    if not 0 < len(model.parts) <= _MOST_PARTS:
        note = f"The diagram shows 1 to {_MOST_PARTS} parts; this network has {len(model.parts)}"
        return 400, 30, [f'<text x="200" y="20">{note}</text>']
    elements: list[Part | Link] = [*model.parts, *model.links]
    places = _arrange(model)
    widths = [0] * (1 + max(column for column, _ in places.values()))
    for element in elements:
        column, _ = places[element.name]
        characters = max(len(element.name), len(_caption(element)))
        widths[column] = max(widths[column], round(characters * _CHARACTER_WIDTH) + 16)
    lefts = list(accumulate((width + _COLUMN_GAP for width in widths), initial=_MARGIN))
    boxes = {
        name: _Box(lefts[column], lefts[column] + widths[column], row * _ROW_PITCH)
        for name, (column, row) in places.items()
    }
    wires = [
        _wire(boxes[link.name], boxes[part], end)
        for link in model.links
        for end, part in link.ends.items()
    ]
    nodes = [_node(element, boxes[element.name]) for element in elements]
    height = max(box.middle for box in boxes.values()) + _ROW_PITCH / 2
    return lefts[-1] - _COLUMN_GAP + _MARGIN, height, wires + nodes


def diagram_svg(*models: Model) -> str:
    """Several models stand one above the other, each under its name."""
    width, top, body = 0.0, 0.0, []
    for model in models:
        if len(models) > 1:
            top += _TITLE_HEIGHT
            body.append(
                f'<text class="title" x="{_MARGIN}" y="{top:g}">{escape(model.name)}</text>'
            )
        own_width, height, elements = _drawing(model)
        body += [f'<g transform="translate(0 {top:g})">', *elements, "</g>"]
        width, top = max(width, own_width), top + height
    # Its own background, or a dark notebook would hide the wires' labels.
    return _svg(width, top, ['<rect width="100%" height="100%" fill="#fff"/>', *body])
