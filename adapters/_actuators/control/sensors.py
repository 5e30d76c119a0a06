"""What the actuators read from outside: named inputs, other FMUs' events, and bodies in zones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shaftnet.core._base.variable import EVENTS, Variable, decode_name

from ..._common.events import EventOutput
from ..._common.variable_list import VariableList, live
from ..laws.base import ActuatorEvent
from ..model.commands import Zone
from ..model.waveforms import TOLERANCE

HEARD = "heard"
PART_STALL = "machine:stall"
# A part stalls once an effort above the first (N.m, N) has left it below the second (rad/s, m/s)
# for the third (s).
_LEAST_EFFORT, _AT_REST, _STALL_TIME = 1e-6, 1e-3, 0.5


def stall_outputs(part: str) -> list[str]:
    """The part's speed, and then each effort that it may have. `part` may start with a network."""
    network, dot, name = part.rpartition(".")
    fields = ("speed", "torque", "linkTorque", "force", "linkForce")
    return [f"{network}{dot}parts.{name}.{field}" for field in fields]


def is_event_counter(name: str) -> bool:
    variable = decode_name(name)
    return (variable.group, len(variable.owner), variable.field) == (EVENTS, 2, "count")


@dataclass
class _SensorState:
    # Each counter or signal as last read.
    heard: dict[str, float] = field(default_factory=dict)
    # Each body's last position, when that was, and the bodies in each zone.
    places: dict[str, list[float]] = field(default_factory=dict)
    looked_at: float = 0.0
    inside: dict[str, list[str]] = field(default_factory=dict)
    # When each part that is held was first seen so, and those that have stalled.
    held_since: dict[str, float] = field(default_factory=dict)
    stalled: list[str] = field(default_factory=list)


class Sensors:
    """The input `heard.<name>` is for the scene's output `<name>`."""

    def __init__(
        self,
        variables: VariableList,
        signals: Mapping[str, str],
        carriers: Mapping[str, str],
        notify: Callable[[ActuatorEvent], None],
    ) -> None:
        """`signals` gives the FMI type of each output that may be listened to, and `carriers` the
        body of each joint."""
        self.signals, self.carriers = signals, carriers
        self.state = _SensorState()
        self._variables, self._notify = variables, notify
        self._positions: dict[str, int] = {}
        self._heard: dict[str, tuple[Callable[[], float], Callable[[], float] | None]] = {}
        self._zones: list[tuple[Zone, EventOutput, EventOutput]] = []
        self._bodies: dict[str, list[Callable[[], float]]] = {}
        self._parts: dict[str, tuple[EventOutput, list[Callable[[], float]]]] = {}

    def input(self, group: str, variable: Variable) -> Callable[[], float]:
        """Returns a reader for an input, which any number of actuators and bindings may share."""
        if (name := f"{group}.{variable.name}") not in self._positions:
            self._positions[name] = self._variables.add(group, "", [variable]).start
        values, position = self._variables.values, self._positions[name]
        return lambda: values[position]

    def _input_for(self, name: str, unit: str | None = None) -> Callable[[], float]:
        kind = self.signals.get(name, "Real")
        variable = live(name, unit, f"The output {name} of another FMU")
        variable = replace(variable, is_boolean=kind == "Boolean", is_integer=kind == "Integer")
        return self.input(HEARD, replace(variable, discrete=kind != "Real"))

    def outside_events(self) -> dict[str, tuple[str, str]]:
        """The source and the kind of each counter."""
        counters = map(decode_name, filter(is_event_counter, self.signals))
        return {counter.name: (counter.owner[0], counter.owner[1]) for counter in counters}

    def listen(self, name: str) -> None:
        """Raises an event whenever this output of another FMU counts up or rises past 0.5."""
        value_name = replace(decode_name(name), field="value").name
        value = self._input_for(value_name) if is_event_counter(name) else None
        self._heard[name] = self._input_for(name), value

    def can_stall(self, part: object) -> bool:
        return isinstance(part, str) and stall_outputs(part)[0] in self.signals

    def listen_for_stall(self, part: str) -> None:
        if part not in self._parts:
            meaning = "1 as it stalls, 0 as it recovers"
            event = EventOutput(self._variables, part.replace(".", "_"), "stall", None, meaning)
            names = (name for name in stall_outputs(part) if name in self.signals)
            self._parts[part] = event, [*map(self._input_for, names)]

    def watch(self, zones: Iterable[Zone], bodies: Iterable[str]) -> None:
        for zone in zones:
            enter, leave = (
                EventOutput(self._variables, zone.name, kind, None, "How many bodies are inside")
                for kind in ("enter", "exit")
            )
            self._zones.append((zone, enter, leave))
            self.state.inside[zone.name] = []
        for body in bodies if self._zones else ():
            self._bodies[body] = [self._input_for(f"bodies.{body}.{axis}", "m") for axis in "xyz"]

    def poll(self, time: float) -> None:
        state = self.state
        for name, (read, read_value) in self._heard.items():
            reading = read() if self.signals[name] == "Integer" else float(read() > 0.5)
            rises, state.heard[name] = int(reading - state.heard.get(name, 0.0)), reading
            if rises > 0:
                is_counter = is_event_counter(name)
                source, kind = decode_name(name).owner if is_counter else (name, name)
                for _ in range(rises if is_counter else 1):
                    self._notify(ActuatorEvent(source, kind, time, (read_value or read)()))
        for body, readers in self._bodies.items():
            place = [read() for read in readers]
            self._follow(body, state.places.get(body, place), place, time)
            state.places[body] = place
        for part, (_, readers) in self._parts.items():
            speed, *efforts = (abs(read()) for read in readers)
            self._check_stall(part, speed < _AT_REST and max(efforts) > _LEAST_EFFORT, time)
        state.looked_at = time

    def _check_stall(self, part: str, is_held: bool, time: float) -> None:
        state = self.state
        if not is_held:
            state.held_since.pop(part, None)
        held_for = time - state.held_since.setdefault(part, time) if is_held else 0.0
        if (is_stalled := held_for > _STALL_TIME - TOLERANCE) != (part in state.stalled):
            (state.stalled.append if is_stalled else state.stalled.remove)(part)
            self._parts[part][0].fire(time, is_stalled)
            self._notify(ActuatorEvent(part, "stall", time, is_stalled))

    def _follow(self, body: str, start: Sequence[float], end: Sequence[float], time: float) -> None:
        """Raises the events of a straight path, so that a fast body cannot jump over a zone."""
        for zone, enter, leave in self._zones:
            inside, (enters, leaves) = self.state.inside[zone.name], zone.crossing(start, end)
            crossings = []
            if body not in inside and max(enters, 0) <= min(leaves, 1):
                crossings.append(("enter", enter, inside.append, enters))
            if (crossings or body in inside) and not enters <= 1 <= leaves:
                crossings.append(("exit", leave, inside.remove, leaves))
            for kind, counter, change, share in crossings:
                change(body)
                when = time - (1 - min(max(share, 0), 1)) * (time - self.state.looked_at)
                counter.fire(when, len(inside))
                self._notify(ActuatorEvent(zone.name, kind, when, len(inside), body))
