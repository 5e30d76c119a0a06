"""Timed commands, zones and bindings, as a file states them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.document import Nested
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import ByName, Interval, Name, Number, Text, Vector, Word

# For each source, what it can do; the first is the default.
MODES = {
    "action": ("hold", "press", "toggle", "axis"),
    "interactable": ("toggle", "press", "on", "off"),
    "zone": ("inside", "toggle", "on", "off", "press"),
    "event": ("on", "off", "toggle", "press", "set"),
}
READOUTS = ("phase", "value", "power", "speed", "command", "work")
TRIGGERS = ("start", "stop", "done", "stroke", "stall")


class TimedCommand(Element):
    at: Annotated[float, Number("When it takes effect", "s", minimum=0)]
    actuator: Annotated[str, Name("The actuator that it is for")]
    do: Annotated[str, Word("What it does", ("command", "on", "off", "fire"))] = "command"
    command: Annotated[float, Number("The new multiplier")] | None = None

    def conflicts(self) -> Iterator[str]:
        if self.do == "command" and self.command is None:
            yield 'it does nothing; add a `command`, or do = "on", "off" or "fire"'


_Range = Annotated[Sequence[float], Interval("From and to; endless if unset", "m")]


class Zone(Element):
    """A box along the world's axes, or a ball."""

    noun: ClassVar[str] = "a zone"

    name: Annotated[str, Name("A name that no other zone or actuator has")]
    x: _Range | None = None
    y: _Range | None = None
    z: _Range | None = None
    position: Annotated[Sequence[float], Vector("The ball's centre", "m")] | None = None
    radius: Annotated[float, Number("The ball's radius", "m", positive=True)] | None = None

    def conflicts(self) -> Iterator[str]:
        is_box, ball = bool(self.x or self.y or self.z), (self.position, self.radius)
        if (is_box and any(ball)) or not (is_box or all(ball)):
            yield "give either ranges of `x`, `y` and `z`, or a `position` and a `radius`"

    def crossing(self, start: Sequence[float], end: Sequence[float]) -> tuple[float, float]:
        """Where the line from `start` to `end` enters and leaves, as fractions of its length."""
        way = [b - a for a, b in zip(start, end, strict=True)]
        always, never = (-math.inf, math.inf), (math.inf, -math.inf)
        if self.position and self.radius:
            # |offset + share way|² = radius²
            offset = [a - centre for a, centre in zip(start, self.position, strict=True)]
            outside = sum(o * o for o in offset) - self.radius**2
            if not (length := sum(w * w for w in way)):
                return never if outside > 0 else always
            middle = -sum(o * w for o, w in zip(offset, way, strict=True)) / length
            if (spread := middle**2 - outside / length) < 0:
                return never
            return middle - math.sqrt(spread), middle + math.sqrt(spread)
        enters, leaves = always
        for bounds, place, move in zip((self.x, self.y, self.z), start, way, strict=True):
            if bounds and move:
                first, last = sorted((bound - place) / move for bound in bounds)
                enters, leaves = max(enters, first), min(leaves, last)
            elif bounds and not bounds[0] <= place <= bounds[1]:
                return never
        return enters, leaves


class _KeywordKeys(Element):
    """`as` and `from` are Python keywords, so their attributes end in an underscore."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**{k + "_" * (k in ("as", "from")): v for k, v in fields.items()})
        except ModelError as error:
            plain = (p.replace("as_", "as").replace("from_", "from") for p in error.problems)
            raise ModelError(*plain) from None


class Animate(_KeywordKeys):
    entity: Annotated[str, Name("The second word of the output's name")]
    parameter: Annotated[str, Name("The output that a readout goes to")] | None = None
    from_: Annotated[str, Word("The readout that `parameter` shows", READOUTS)] = "phase"
    scale: Annotated[float, Number("Factor on the readout")] = 1.0
    trigger: Annotated[str, Name("The output that counts an event")] | None = None
    on: Annotated[str, Word("The event that `trigger` counts", TRIGGERS)] = "start"


class Binding(_KeywordKeys):
    actuator: Annotated[str, Name("The actuator that it commands")]
    action: Annotated[str, Name("An input that is held, or an axis")] | None = None
    component: Annotated[str, Word("Which of a stick's two axes", ("x", "y"))] | None = None
    interactable: Annotated[str, Name("An input that is used each time it rises")] | None = None
    zone: Annotated[str, Name("The zone that it watches")] | None = None
    actor: Annotated[str, Text('A body, or "tag:" and a tag; any body if unset')] | None = None
    event: Annotated[str, Text("The kind of event that it waits for")] | None = None
    match: (
        Annotated[Mapping[str, Any], ByName("What that event must hold", '{ name = "belt" }')]
        | None
    ) = None
    as_: Annotated[str, Text("What the source does; if unset, its first mode")] | None = None
    value: Annotated[float, Number("The command while it is active")] = 1.0
    rest: Annotated[float, Number("The command otherwise")] = 0.0
    animate: Annotated[Animate, Nested("What it shows, and where", Animate)] | None = None

    @property
    def sources(self) -> list[str]:
        return [source for source in MODES if getattr(self, source)]

    @property
    def mode(self) -> str:
        return self.as_ or MODES[self.sources[0]][0]

    def conflicts(self) -> Iterator[str]:
        if len(self.sources) > 1 or not (self.sources or self.animate):
            yield f"give one of {', '.join(f'`{source}`' for source in MODES)}, or `animate`"
        elif self.sources and self.mode not in (modes := MODES[self.sources[0]]):
            yield f"as = {self.mode!r}: for its source, use one of {', '.join(modes)}"
        for key, source in (("component", "action"), ("actor", "zone"), ("match", "event")):
            if getattr(self, key) and not getattr(self, source):
                yield f"`{key}` goes with `{source}`; leave it out"
        if self.animate and bool(self.animate.parameter) == bool(self.animate.trigger):
            yield "animate: give one of `parameter` and `trigger`"
