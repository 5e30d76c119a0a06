"""Which events a binding waits for.

Bindings at work: they turn inputs, zones and events into commands, and readouts into outputs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shaftnet.core._base.errors import ModelError, short_repr, suggest
from shaftnet.core._declaration.checker import Table
from shaftnet.core._declaration.fields import finite

from ..._common.variable_list import VariableList, counter, live, output
from ..laws.base import Event, Runner
from ..laws.signals import Block
from ..model.check import ActuatorModel, refusal
from ..model.command_state import Order
from ..model.commands import Animate, Binding
from .sensors import Sensors

# Each names where an event comes from.
_SOURCE_KEYS = ("name", "actuator", "joint", "zone", "element", "entity")
# Each tells whether an event's value is other than 0.
_STATE_KEYS = ("stalled", "overloaded", "on")
_MATCH_KEYS = (*_SOURCE_KEYS, *_STATE_KEYS, "value", "actor")
# These are raised as a state begins and as it ends. Unless told, a binding waits for the first.
_TWO_WAY = ("stall", "overload")
_NO_OUTPUT = "no other FMU has this output; spell it as a result does"


def actors_named(actor: object, actors: Mapping[str, Sequence[str]]) -> set[str]:
    """`actors` gives each body's tags."""
    known = {body: {body} for body in actors}
    for body, tags in actors.items():
        for tag in tags:
            known.setdefault(f"tag:{tag}", set()).add(body)
    if actor is None and actors:
        return set(actors)
    if not isinstance(actor, str) or actor not in known:
        fault = (
            f"actor = {short_repr(actor)}: no such body or tag" if actor else "no body could enter"
        )
        raise ModelError(f"{fault}; {suggest(actor, known) if known else 'add `bodies`'}")
    return known[actor]


def _candidates(
    model: ActuatorModel, runners: Iterable[Runner], senses: Sensors
) -> dict[str, dict[str, str | None]]:
    """By the event's name in a file: its sources, each with the outside counter to listen to."""
    found: dict[str, dict[str, str | None]] = {}
    own = [("actuator", r.name, kind, None) for r in runners for kind in r.event_kinds]
    own += [("machine", name, kind, None) for _, name, kind, _ in own if kind == "stall"]
    zones = [("zone", zone, kind, None) for zone in model.zones for kind in ("enter", "exit")]
    outside = [
        (family, source, kind, counter)
        for counter, (source, kind) in senses.outside_events().items()
        for family in ("joint", "machine")
    ]
    for family, source, kind, count_name in (*own, *zones, *outside):
        for name in (f"{family}:{kind}", kind):
            found.setdefault(name, {})[source] = count_name
    return found


def event_test(
    name: str,
    match: Mapping[str, Any],
    model: ActuatorModel,
    runners: Iterable[Runner],
    senses: Sensors,
    actors: Mapping[str, Sequence[str]],
) -> Callable[[Event], bool]:
    """Also has `senses` listen for it."""
    if unknown := [key for key in match if key not in _MATCH_KEYS]:
        raise ModelError(f"match: {unknown[0]}: unknown key; {suggest(unknown[0], _MATCH_KEYS)}")
    candidates = _candidates(model, runners, senses)
    if name in senses.signals:
        kind, sources = name, dict[str, str | None]({name: name})
    elif name in candidates:
        kind, sources = name.rpartition(":")[2], candidates[name]
    else:
        known = (each for each in candidates if ":" in each)
        fault = _NO_OUTPUT if "." in name else f"nothing here raises it; {suggest(name, known)}"
        raise ModelError(f"event = {name!r}: {fault}")

    def node_of(source: str) -> str | None:
        actuator = model.actuators.get(source)
        return actuator.node if actuator else senses.carriers.get(source)

    for key in (key for key in _SOURCE_KEYS if key in match):
        wanted = match[key]
        named = {s: counter for s, counter in sources.items() if wanted in (s, node_of(s))}
        if not named:
            raise ModelError(
                f"match: {key} = {short_repr(wanted)}: it raises no {name!r}; {suggest(wanted, sources)}"
            )
        sources = named
    states = [match[key] for key in _STATE_KEYS if key in match]
    if not all(isinstance(state, bool) for state in states):
        raise ModelError(f"match: give {' and '.join(match.keys() & _STATE_KEYS)} true or false")
    try:
        values = [finite(match["value"])] if "value" in match else []
    except ValueError as hint:
        raise ModelError(f"match: value = {short_repr(match['value'])}: {hint}") from None
    if kind in _TWO_WAY and not states and not values:
        states = [True]
    if "actor" in match and kind not in ("enter", "exit"):
        raise ModelError("match: only a zone's events have an `actor`; leave it out")
    bodies = actors_named(match["actor"], actors) if "actor" in match else None
    for count_name in filter(None, sources.values()):
        senses.listen(count_name)

    def test(event: Event) -> bool:
        return (
            event.kind == kind
            and event.source in sources
            and all(bool(event.value) == state for state in states)
            and all(event.value == value for value in values)
            and (bodies is None or event.actor in bodies)
        )

    return test


_BROKEN, _LOOPING = 1, 2
# No machine needs more from one binding at one instant.
_MOST_AT_ONCE = 100
_LEVEL_MODES = ("hold", "inside", "axis")


@dataclass
class _State:
    # Of its source: 1 while it is down or entered, or an axis's value.
    level: float | None = None
    inside: list[str] = field(default_factory=list)
    acted_at: float | None = None
    repeats: int = 0
    is_looping: bool = False


class _Bound:
    """One sound binding."""

    def __init__(self, fields: Binding, runner: Runner) -> None:
        self.fields, self.runner, self.state = fields, runner, _State()
        self.read: Callable[[], float] | None = None
        self.waits_for: Callable[[Event], bool] = lambda _: False
        self.actors: set[str] = set()
        self.shown: Block | None = None

    def poll(self, time: float) -> None:
        if self.read:
            reading = self.read()
            self._take(reading if self.fields.mode == "axis" else float(reading > 0.5), time)
        elif self.actors and self.state.level is None:
            self._take(0.0, time)

    def hear(self, event: Event, time: float) -> None:
        fields, inside = self.fields, self.state.inside
        if self.waits_for(event):
            self._act(self._stroke(), time)
        elif event.source == fields.zone and event.actor in self.actors:
            (inside.append if event.kind == "enter" else inside.remove)(event.actor)
            if fields.mode == "inside":
                self._take(float(bool(inside)), time)
            elif event.kind == "enter":
                self._act(self._stroke(), time)
        animate = fields.animate
        if self.shown and animate and animate.trigger and event.source == self.runner.name:
            is_recovery = event.kind == "stall" and not event.value
            if event.kind == animate.on and not is_recovery:
                self.shown.write(**{animate.trigger: self.shown[animate.trigger] + 1})

    def show(self) -> None:
        animate = self.fields.animate
        if self.shown and animate and animate.parameter:
            self.shown.write(
                **{animate.parameter: animate.scale * self.runner.readout(animate.from_)}
            )

    def _take(self, level: float, time: float) -> None:
        fields, before, self.state.level = self.fields, self.state.level, level
        if level == before:
            return
        if fields.mode in _LEVEL_MODES:
            active = Order("on", level * fields.value)
            self._act(active if level else Order("command", fields.rest), time)
        elif level:
            self._act(self._stroke(), time)

    def _stroke(self) -> Order:
        """What one press, use, entry or event does."""
        fields = self.fields
        if fields.mode == "toggle" and self.runner.gear.level not in (0, fields.rest):
            return Order("command", fields.rest)
        if fields.mode == "off":
            return Order("command", fields.rest) if fields.rest else Order("off")
        return Order({"press": "fire", "set": "command"}.get(fields.mode, "on"), fields.value)

    def _act(self, order: Order, time: float) -> None:
        state = self.state
        state.repeats = state.repeats + 1 if time == state.acted_at else 0
        state.acted_at = time
        state.is_looping |= state.repeats > _MOST_AT_ONCE and self.fields.mode == "toggle"
        state.is_looping |= state.repeats > _MOST_AT_ONCE**2
        if not state.is_looping:
            self.runner.obey(order)


class Bindings:
    def __init__(
        self,
        listing: VariableList,
        model: ActuatorModel,
        runners: Mapping[str, Runner],
        senses: Sensors,
        actors: Mapping[str, Sequence[str]],
    ) -> None:
        self._listing, self._model, self._runners = listing, model, runners
        self._senses, self._actors = senses, actors
        self.faults: list[str] = []
        self._bound: list[_Bound] = []
        self._errors: list[tuple[Block, _Bound | None]] = []
        for number, table in enumerate(model.bindings, start=1):
            bound, fault = None, "it is broken"
            try:
                self._bound.append(bound := self._bind(table))
            except ModelError as error:
                fault = "; ".join(error.problems)
            alarms = (
                f"binding {number} does nothing: {fault}",
                f"binding {number} has been cut: it and others set each other off without end; "
                "make one of them wait for another event",
            )
            self.faults += alarms[:1] * (bound is None)
            code = counter("error", "0 it works, 1 it is broken, 2 it was cut out of a loop")
            error_output = Block(listing, "bindings", str(number), [replace(code, alarms=alarms)])
            self._errors.append((error_output, bound))
        self.memories = [bound.state for bound in self._bound]

    def _bind(self, table: Table) -> _Bound:
        fields, senses, model = Binding(**table), self._senses, self._model
        if conflicts := list(fields.conflicts()):
            raise ModelError(*conflicts)
        if (name := fields.actuator) not in self._runners:
            fault = "no such actuator; " + suggest(name, self._runners)
            fault = "its node is missing; mend that" if name in model.actuators else fault
            raise ModelError(f"actuator = {name!r}: {fault}")
        bound = _Bound(fields, self._runners[name])
        verb = "fire" if fields.sources and fields.mode == "press" else "command"
        if fields.sources and (reason := refusal(model.actuators[name], verb)):
            raise ModelError(reason)
        if fields.action:
            signal = ".".join(filter(None, (fields.action, fields.component)))
            meaning = "Down while over 0.5, or the value of an axis"
            bound.read = senses.input("actions", live(signal, None, meaning))
        elif fields.interactable:
            variable = live(fields.interactable, None, "Used each time that it rises past 0.5")
            bound.read = senses.input("interactables", variable)
        elif fields.zone:
            if fields.zone not in model.zones:
                hint = suggest(fields.zone, model.zones)
                raise ModelError(f"zone = {fields.zone!r}: no such zone; {hint}")
            bound.actors = actors_named(fields.actor, self._actors)
        elif fields.event:
            bound.waits_for = event_test(
                fields.event,
                fields.match or {},
                model,
                self._runners.values(),
                senses,
                self._actors,
            )
        if fields.animate:
            bound.shown = self._animate(fields.animate, bound.runner)
        return bound

    def _animate(self, animate: Animate, runner: Runner) -> Block:
        prefix = f"animate.{animate.entity}"
        if animate.trigger:
            if animate.on not in runner.event_kinds:
                hint = suggest("", runner.event_kinds)
                raise ModelError(f"animate: on = {animate.on!r}: it raises no such event; {hint}")
            variable = counter(animate.trigger, f"How often {runner.name} has raised {animate.on}")
        else:
            meaning = f"{animate.scale:g} times the {animate.from_} of {runner.name}"
            variable = output(animate.parameter or "", None, meaning)
        if any(f"{prefix}.{variable.name}" == other.name for other in self._listing.variables):
            raise ModelError(
                f"animate: another binding writes {prefix}.{variable.name}; rename one"
            )
        return Block(self._listing, "animate", animate.entity, [variable])

    def poll(self, time: float) -> None:
        for bound in self._bound:
            bound.poll(time)

    def hear(self, event: Event, time: float) -> None:
        for bound in self._bound:
            bound.hear(event, time)

    def close_step(self) -> None:
        for bound in self._bound:
            bound.show()
        for error_output, each in self._errors:
            error_output.write(error=_LOOPING * each.state.is_looping if each else _BROKEN)
