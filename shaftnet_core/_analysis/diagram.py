"""A network as an SVG picture: parts and links in columns, outward from what drives them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from itertools import accumulate

from .._declaration.element import expressions_of
from .._elements.links.base import Link
from .._elements.parts import Part
from .._model.model import Model

_MOST_PARTS = 400
_CHARACTER_WIDTH = 7.2
_BOX_HEIGHT, _ROW_PITCH, _COLUMN_GAP, _MARGIN = 44, 64, 54, 12
_TITLE_HEIGHT, _WIRE_PITCH = 22, 16
# A link's caption has the first of these that it states.
_LONGEST_EXPRESSION = 16
_FIGURES = ("ratio", "capacity", "radius", "stiffness")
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


@dataclass(frozen=True)
class _Node:
    """A part or a chassis; or a link or a wheel, which has `ends`."""

    name: str
    caption: str
    ends: tuple[tuple[str, str], ...] | None = None  # a label, and the node that it leads to


def _figure(value: float | str) -> str:
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_EXPRESSION else "(expression)"
    return f"{float(f'{value:.4g}'):g}"


def _part_node(part: Part) -> _Node:
    shown = {name: getattr(part, name) for name in ("driven_speed", "mass", "inertia")}
    shown |= expressions_of(part)
    if part.driven_speed is not None:
        caption = f"driven {_figure(shown['driven_speed'])} {'m/s' if part.mass else 'rad/s'}"
    elif part.mass:
        caption = f"{_figure(shown['mass'])} kg"
    elif part.joint or (part.wheel and not part.inertia):
        caption = f"joint {part.joint}" if part.joint else f"wheel {part.wheel}"
    else:
        caption = f"{_figure(shown['inertia'])} kg·m²" if part.inertia else "light"
    return _Node(part.name, caption)


def _link_node(link: Link) -> _Node:
    stated = link.stated_fields()
    caption = link.kind
    if key := next((key for key in _FIGURES if key in stated), None):
        caption += " " + _figure(stated[key]) + " m" * (key == "radius")
    elif "ratios" in stated:
        caption += f" of {len(stated['ratios'])}"
    return _Node(link.name, caption, tuple(link.ends.items()))


def _nodes(model: Model) -> list[_Node]:
    """Every node, with the parts that drive the machine first."""
    parts = sorted(model.parts, key=lambda part: not part.is_source)
    nodes = [*map(_part_node, parts), *map(_link_node, model.links)]
    if chassis := model.chassis:
        mass = getattr(chassis, "mass", None)
        nodes.append(_Node(chassis.name, f"{_figure(mass)} kg" if mass else "body"))
        for wheel in model.wheels:
            hubs = [part.name for part in model.parts if part.wheel == wheel.name]
            ends = tuple(("", name) for name in (*hubs[:1], chassis.name))
            nodes.append(_Node(wheel.name, f"wheel {_figure(wheel.radius)} m", ends))
    return nodes


def _arrange(nodes: list[_Node]) -> dict[str, tuple[int, float]]:
    """name -> (column, row): a breadth-first tree, each node at the middle of its branch."""
    neighbours: dict[str, list[str]] = defaultdict(list)
    for link in nodes:
        for _, part in link.ends or ():
            neighbours[link.name].append(part)
            neighbours[part].append(link.name)
    column: dict[str, int] = {}
    top: dict[str, int] = {}
    height: dict[str, int] = {}
    next_row = 0
    for root in (part.name for part in nodes if part.ends is None):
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


def _wires(element: _Node, boxes: Mapping[str, _Box]) -> Iterator[str]:
    """The lines from a link to its parts. On each side they leave it one above the other."""
    link = boxes[element.name]
    ends = sorted(
        ((boxes[name], end) for end, name in element.ends or ()), key=lambda e: e[0].middle
    )
    for way in (-1, 1):
        on_side = [(part, end) for part, end in ends if (part.left - link.left) * way > 0]
        for rank, (part, end) in enumerate(on_side):
            edge, stop = (link.right, part.left) if way > 0 else (link.left, part.right)
            y = link.middle + _WIRE_PITCH * (rank - (len(on_side) - 1) / 2)
            turn = edge + way * min(2 + 5.5 * len(end), abs(stop - edge) - 20)
            bend = (turn + stop) / 2
            yield (
                f'<path d="M{edge - way * _BOX_HEIGHT / 2:g} {y:g}H{turn:g}C{bend:g} {y:g} '
                f'{bend:g} {part.middle:g} {stop:g} {part.middle:g}"/>'
                f'<text class="end" x="{edge + way * (3 + 2.6 * len(end)):g}" y="{y - 4:g}">'
                f"{end}</text>"
            )


def _box(element: _Node, box: _Box) -> str:
    style, corner = ("link", _BOX_HEIGHT / 2) if element.ends else ("part", 3)
    x = (box.left + box.right) / 2
    return (
        f'<rect class="{style}" x="{box.left:g}" y="{box.middle - _BOX_HEIGHT / 2:g}" '
        f'width="{box.right - box.left:g}" height="{_BOX_HEIGHT}" rx="{corner:g}"/>'
        f'<text class="name" x="{x:g}" y="{box.middle - 3:g}">{escape(element.name)}</text>'
        f'<text x="{x:g}" y="{box.middle + 13:g}">{escape(element.caption)}</text>'
    )


def _drawing(model: Model) -> tuple[float, float, list[str]]:
    """Its width, height and elements."""
    if len(model.parts) > _MOST_PARTS:
        note = f"The diagram shows up to {_MOST_PARTS} parts; this network has {len(model.parts)}"
        return 400, 30, [f'<text x="200" y="20">{note}</text>']
    elements = _nodes(model)
    cells = _arrange(elements)
    widths = [0] * (1 + max(column for column, _ in cells.values()))
    for element in elements:
        column, _ = cells[element.name]
        characters = max(len(element.name), len(element.caption))
        widths[column] = max(widths[column], round(characters * _CHARACTER_WIDTH) + 16)
    lefts = list(accumulate((width + _COLUMN_GAP for width in widths), initial=_MARGIN))
    boxes = {
        name: _Box(lefts[column], lefts[column] + widths[column], row * _ROW_PITCH)
        for name, (column, row) in cells.items()
    }
    wires = [wire for element in elements for wire in _wires(element, boxes)]
    nodes = [_box(element, boxes[element.name]) for element in elements]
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
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="shaftnet" role="img" width="{width:g}" '
        f'height="{top:g}" viewBox="0 0 {width:g} {top:g}"><style>{_STYLE}</style>'
    )
    return "\n".join([opening, background, *body, "</svg>"])
