"""A network as an SVG picture: parts and links in columns, outward from what drives them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from html import escape
from itertools import accumulate

from .._base.variable import NamePath, name_path
from .._declaration.element import Element, expressions_of
from .._elements.links.base import Link
from .._elements.parts import Part
from .._language.scope import INPUTS, SIGNALS, Constants, Scope
from .._model.assemblies import Assembly
from .._model.model import Model
from .ratings import ratings

_MOST_PARTS = 400
_CHARACTER_WIDTH = 7.2
_BOX_HEIGHT, _ROW_PITCH, _COLUMN_GAP, _MARGIN = 44, 64, 54, 12
_TITLE_HEIGHT, _WIRE_PITCH = 22, 16
_PADDING, _NOTE_PITCH, _NOTE_CHARACTER_WIDTH = 10, 15, 6.7
_MOST_NOTES, _LONGEST_NOTE = 8, 64
_LONGEST_EXPRESSION = 16
# A link's caption has the first of these that it states.
_FIGURES = ("ratio", "capacity", "radius", "stiffness", "bend")
_STYLE = (
    ".shaftnet text{font:12px system-ui,sans-serif;fill:#1d2733;text-anchor:middle}"
    ".shaftnet .name{font-weight:600}.shaftnet .end{font-size:10px;fill:#5b6877}"
    ".shaftnet .title{font-weight:600;text-anchor:start}"
    ".shaftnet path{fill:none;stroke:#5b6877;stroke-width:1.5}"
    ".shaftnet .part{fill:#dceaf7;stroke:#2b6ca3}.shaftnet .link{fill:#fff4de;stroke:#b7791f}"
    ".shaftnet .source{fill:#f3e6f7;stroke:#80459b}"
    ".shaftnet .assembly{fill:#5b6877;fill-opacity:.06;stroke:#8794a3;stroke-dasharray:5 3}"
    ".shaftnet .signals{fill:#e8f4ea;stroke:#3f8a4f}"
    ".shaftnet .note{font:11px ui-monospace,monospace;text-anchor:start}"
)


@dataclass(frozen=True)
class _Box:
    left: float
    right: float
    middle: float  # vertically


@dataclass(frozen=True)
class _Node:
    """A part or a chassis; or a link, a wheel or a source, which has `ends`."""

    name: str
    caption: str
    ends: tuple[tuple[str, str], ...] | None = None  # a label, and the node that it leads to
    is_source: bool = False

    @property
    def label(self) -> str:
        """Its frame has the rest of its name."""
        return name_path(self.name)[-1]


def _figure(value: float | str) -> str:
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_EXPRESSION else "(expression)"
    return f"{float(f'{value:.4g}'):g}"


def _shown(element: Element, name: str, constants: Constants) -> str:
    """A field's value. One that depends on the run has only a stand-in, so it shows its text."""
    own, text = getattr(element, "name", ""), expressions_of(element).get(name)
    if not isinstance(text, str):
        return _figure(getattr(element, name))
    if constants.value(name_path(own)[:-1], text) is None:
        return _figure(text)
    value = _figure(getattr(element, name))
    return f"{text} = {value}" if len(text) <= _LONGEST_EXPRESSION else value


def _part_node(part: Part, constants: Constants) -> _Node:
    shown = partial(_shown, part, constants=constants)
    if part.driven_speed is not None:
        caption = f"driven {shown('driven_speed')} {'m/s' if part.mass else 'rad/s'}"
    elif part.mass:
        caption = f"{shown('mass')} kg"
    elif part.joint or (part.wheel and not part.inertia):
        caption = f"joint {part.joint}" if part.joint else f"wheel {part.wheel}"
    else:
        caption = f"{shown('inertia')} kg·m²" if part.inertia else "light"
    return _Node(part.name, caption)


def _link_node(link: Link, constants: Constants) -> _Node:
    stated = link.stated_fields()
    caption = link.kind
    if key := next((key for key in _FIGURES if key in stated), None):
        figure = _shown(link, key, constants)
        caption += " " + figure + {"radius": " m", "bend": " rad"}.get(key, "")
    elif "ratios" in stated:
        caption += f" of {len(stated['ratios'])}"
    return _Node(link.name, caption, tuple(link.ends.items()))


def _nodes(model: Model) -> list[_Node]:
    """Every node, with the sources and the parts that drive the machine first."""
    sources = [
        _Node(each.name, each.figures or each.kind, tuple(("", n) for n in each.joins), True)
        for each in ratings(model)
    ]
    parts = sorted(model.parts, key=lambda part: not part.is_source)
    constants = Constants(model.scopes)
    nodes = sources + [_part_node(part, constants) for part in parts]
    nodes += (_link_node(link, constants) for link in model.links)
    if chassis := model.chassis:
        mass = getattr(chassis, "mass", None) and _shown(chassis, "mass", constants)
        nodes.append(_Node(chassis.name, f"{mass} kg" if mass else "body"))
        for wheel in model.wheels:
            hubs = [part.name for part in model.parts if part.wheel == wheel.name]
            ends = tuple(("", name) for name in (*hubs[:1], chassis.name))
            nodes.append(_Node(wheel.name, f"wheel {_shown(wheel, 'radius', constants)} m", ends))
    return nodes


def _grow(nodes: list[_Node], roots: list[str]) -> tuple[dict[str, int], dict[str, str]]:
    """Each node's column and parent, breadth first from the `roots`, then from each other part."""
    neighbours: dict[str, list[str]] = defaultdict(list)
    for link in nodes:
        for _, part in link.ends or ():
            neighbours[link.name].append(part)
            neighbours[part].append(link.name)
    column: dict[str, int] = {}
    parent: dict[str, str] = {}
    for seeds in (roots, *([n.name] for n in nodes if n.ends is None or n.is_source)):
        reached = [name for name in seeds if name not in column]
        column |= dict.fromkeys(reached, 0)
        for node in reached:
            for other in neighbours[node]:
                if other not in column:
                    column[other], parent[other] = column[node] + 1, node
                    reached.append(other)
    return column, parent


def _rows(names: list[str], parent: Mapping[str, str]) -> tuple[dict[str, float], int]:
    """Each node's row, at the middle of its branch, and how many rows there are. Parents lead."""
    children: dict[str, list[str]] = {"": [], **{name: [] for name in names}}
    for name in names:
        children.get(parent.get(name, ""), children[""]).append(name)
    height: dict[str, int] = {}
    for node in reversed(children):
        height[node] = sum(height[child] for child in children[node]) or int(node != "")
    top = {"": 0}
    for node, own in children.items():
        tops = accumulate((height[child] for child in own), initial=top[node])
        top.update(zip(own, tops, strict=False))
    return {name: top[name] + height[name] / 2 for name in names}, height[""]


def _notes(scope: Scope) -> list[str]:
    """A line for each input, signal and chart."""
    entries = scope.definitions
    kinds = (
        [
            f"{name} ← {entry.value}" if entry.is_bound else f"{name} (input)"
            for name, entry in entries.get(INPUTS, {}).items()
        ],
        [f"{name} = {entry.value}" for name, entry in entries.get(SIGNALS, {}).items()],
        [f"{chart.name}: {' | '.join(chart.states)}" for chart in scope.charts],
    )
    lines = [f"every {scope.period}{' s' * (not isinstance(scope.period, str))}"] * bool(
        scope.period
    )
    for own in kinds:
        more = len(own) - _MOST_NOTES
        lines += [*own[:_MOST_NOTES], f"and {more} more"] if more > 1 else own
    plain = (" ".join(line.split()) for line in lines)
    return [
        line if len(line) <= _LONGEST_NOTE else line[: _LONGEST_NOTE - 1] + "…" for line in plain
    ]


def _depth(model: Model) -> int:
    return max(len(scope.path) for scope in model.scopes)


class _Layout:
    """Gives each assembly a band of rows to itself, so that its frame holds nothing else."""

    def __init__(self, model: Model, nodes: list[_Node]) -> None:
        # Side by side, assemblies that each have a source look alike.
        driving = model.driving_parts() if model.assemblies else ()
        roots = [part.name for part in model.parts if part.name in driving]
        self._column, self._parent = _grow(nodes, roots)
        self._members = defaultdict(list)
        for name in self._column:
            self._members[name_path(name)[:-1]].append(name)
        self._widths = [0] * (1 + max(self._column.values(), default=0))
        for node in nodes:
            column, characters = self._column[node.name], max(len(node.label), len(node.caption))
            width = round(characters * _CHARACTER_WIDTH) + 16
            self._widths[column] = max(self._widths[column], width)
        pitches = (width + _COLUMN_GAP for width in self._widths)
        self._lefts: list[float] = list(
            accumulate(pitches, initial=_MARGIN + _PADDING * _depth(model))
        )
        self.boxes: dict[str, _Box] = {}
        self.frames: list[str] = []
        self.cards: list[str] = []
        self.height = 0.0
        self.width = self._place(model, ())[1] + _MARGIN

    def _place(self, model: Model, path: NamePath) -> tuple[float, float]:
        """Adds a network's bands, its own before its last assembly's. Returns their extent."""
        parted = sorted(model.assemblies, key=lambda assembly: bool(assembly.model.parts))
        split = len(parted) - (sum(bool(assembly.model.parts) for assembly in parted) > 1)
        spans = [self._frame(assembly, path) for assembly in parted[:split]]
        rows, count = _rows(self._members[path], self._parent)
        for name, row in rows.items():
            left, width = self._lefts[self._column[name]], self._widths[self._column[name]]
            self.boxes[name] = _Box(left, left + width, self.height + row * _ROW_PITCH)
            spans.append((left, left + width))
        self.height += count * _ROW_PITCH
        spans += [self._frame(assembly, path) for assembly in parted[split:]]
        left = min((span[0] for span in spans), default=self._lefts[0])
        right = self._card(_notes(model.scopes[0]), left)
        return left, max([right, *(span[1] for span in spans)])

    def _frame(self, assembly: Assembly, outer: NamePath) -> tuple[float, float]:
        top, origin = self.height + _PADDING / 2, assembly.origin
        self.height += _TITLE_HEIGHT + _PADDING / 2
        behind = len(self.frames)
        left, right = self._place(assembly.model, (*outer, assembly.name))
        source = origin.path.name if origin.path else origin.library
        title = assembly.name + (f" ({source})" if source else "")
        right = max(right, left + len(title) * _CHARACTER_WIDTH)
        self.frames.insert(
            behind,
            f'<rect class="assembly" x="{left - _PADDING:g}" y="{top:g}" rx="6" '
            f'width="{right - left + 2 * _PADDING:g}" height="{self.height - top + 2:g}"/>'
            f'<text class="title" x="{left:g}" y="{top + 16:g}">{escape(title)}</text>',
        )
        self.height += _PADDING
        return left - _PADDING, right + _PADDING

    def _card(self, lines: list[str], left: float) -> float:
        """Returns its right edge."""
        if not lines:
            return left
        top, height = self.height + 2, len(lines) * _NOTE_PITCH + 8
        width = max(map(len, lines)) * _NOTE_CHARACTER_WIDTH + 14
        self.cards.append(
            f'<rect class="signals" x="{left:g}" y="{top:g}" width="{width:g}" height="{height}"/>'
        )
        self.cards += (
            f'<text class="note" x="{left + 7:g}" y="{top + number * _NOTE_PITCH:g}">'
            f"{escape(line)}</text>"
            for number, line in enumerate(lines, start=1)
        )
        self.height += height + _PADDING
        return left + width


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
    style, x = "source" if element.is_source else style, (box.left + box.right) / 2
    return (
        f'<rect class="{style}" x="{box.left:g}" y="{box.middle - _BOX_HEIGHT / 2:g}" '
        f'width="{box.right - box.left:g}" height="{_BOX_HEIGHT}" rx="{corner:g}"/>'
        f'<text class="name" x="{x:g}" y="{box.middle - 3:g}">{escape(element.label)}</text>'
        f'<text x="{x:g}" y="{box.middle + 13:g}">{escape(element.caption)}</text>'
    )


def _drawing(model: Model) -> tuple[float, float, list[str]]:
    """Its width, height and elements."""
    if len(model.parts) > _MOST_PARTS:
        note = f"The diagram shows up to {_MOST_PARTS} parts; this network has {len(model.parts)}"
        return 400, 30, [f'<text x="200" y="20">{note}</text>']
    if len(model.scopes) > _MOST_PARTS:
        note = f"The diagram shows up to {_MOST_PARTS - 1} assemblies; this network has more"
        return 400, 30, [f'<text x="200" y="20">{note}</text>']
    elements = _nodes(model)
    layout = _Layout(model, elements)
    wires = [wire for element in elements for wire in _wires(element, layout.boxes)]
    nodes = [_box(element, layout.boxes[element.name]) for element in elements]
    return layout.width, layout.height, [*layout.frames, *wires, *layout.cards, *nodes]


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
