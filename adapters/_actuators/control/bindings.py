"""Bindings turn inputs, zones and events into commands, and an actuator's readouts into outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shaftnet.core._base.errors import ModelError, short_repr, suggest
from shaftnet.core._declaration.document import Entry
from shaftnet.core._declaration.fields import Name, checked, finite

from ..._common.variable_list import VariableList, counter, live, output
from ..laws.base import ActuatorEvent, ActuatorLaw
from ..laws.signals import SignalGroup
from ..model.check import ActuatorModel, refusal
from ..model.command_state import Command
from ..model.commands import Animate, Binding
from .sensors import PART_STALL, Sensors

# The codes of a binding's `error` output.
_BROKEN, _LOOPING = 1, 2
# A toggle that acts more often than this at one instant is in an endless loop.
_MOST_AT_ONCE = 100
# These modes follow their source's level. The others act once each time that it rises.
_LEVEL_MODES = ("hold", "inside", "axis")

# Keys of `match` that name where an event comes from.
_SOURCE_KEYS = ("name", "actuator", "joint", "zone", "element", "entity")
# Keys of `match` that test whether an event's value is other than 0.
_STATE_KEYS = ("stalled", "overloaded", "on")
_MATCH_KEYS = (*_SOURCE_KEYS, *_STATE_KEYS, "value", "actor")
# These events mark both the start and the end of a state. By default a binding takes the start.
_TWO_WAY = ("stall", "overload")
# The event of an animation that plays in the host.
_NOTIFY = "anim:notify"
_NO_OUTPUT = "no other FMU has this output; spell it as a result does"


@dataclass
class _BindingState:
    # Its source's level: 1 while a button is down or a zone is occupied, or an axis's value.
    level: float | None = None
    inside: list[str] = field(default_factory=list)
    acted_at: float | None = None
    repeats: int = 0
    is_looping: bool = False


class _ActiveBinding:
    """A binding that has passed its checks."""

    def __init__(self, fields: Binding, law: ActuatorLaw) -> None:
        self.fields, self.law, self.state = fields, law, _BindingState()
        self.read: Callable[[], float] | None = None
        self.waits_for: Callable[[ActuatorEvent], bool] = lambda _: False
        self.actors: set[str] = set()
        self.animation: SignalGroup | None = None

    def poll(self, time: float) -> None:
        if self.read:
            reading = self.read()
            self._set_level(reading if self.fields.mode == "axis" else float(reading > 0.5), time)
        elif self.actors and self.state.level is None:
            self._set_level(0.0, time)

    def handle(self, event: ActuatorEvent, time: float) -> None:
        fields, inside = self.fields, self.state.inside
        if self.waits_for(event):
            self._send(self._triggered_command(), time)
        elif event.source == fields.zone and event.actor in self.actors:
            (inside.append if event.kind == "enter" else inside.remove)(event.actor)
            if fields.mode == "inside":
                self._set_level(float(bool(inside)), time)
            elif event.kind == "enter":
                self._send(self._triggered_command(), time)
        animate = fields.animate
        if self.animation and animate and animate.trigger and event.source == self.law.name:
            is_recovery = event.kind == "stall" and not event.value
            if event.kind == animate.on and not is_recovery:
                self.animation.write(**{animate.trigger: self.animation[animate.trigger] + 1})

    def animate(self) -> None:
        animate = self.fields.animate
        if self.animation and animate and animate.parameter:
            shown = animate.scale * self.law.readout(animate.from_)
            self.animation.write(**{animate.parameter: shown})

    def _set_level(self, level: float, time: float) -> None:
        fields, before, self.state.level = self.fields, self.state.level, level
        if level == before:
            return
        if fields.mode in _LEVEL_MODES:
            active = Command("on", level * fields.value)
            self._send(active if level else Command("command", fields.rest), time)
        elif level:
            self._send(self._triggered_command(), time)

    def _triggered_command(self) -> Command:
        """The command that one press, use, entry or event gives."""
        fields = self.fields
        if fields.mode == "toggle" and self.law.commanded.level not in (0, fields.rest):
            return Command("command", fields.rest)
        if fields.mode == "off":
            return Command("command", fields.rest) if fields.rest else Command("off")
        return Command({"press": "fire", "set": "command"}.get(fields.mode, "on"), fields.value)

    def _send(self, command: Command, time: float) -> None:
        state = self.state
        state.repeats = state.repeats + 1 if time == state.acted_at else 0
        state.acted_at = time
        state.is_looping |= state.repeats > _MOST_AT_ONCE and self.fields.mode == "toggle"
        state.is_looping |= state.repeats > _MOST_AT_ONCE**2
        if not state.is_looping:
            self.law.apply(command)


class Bindings:
    def __init__(
        self,
        variables: VariableList,
        model: ActuatorModel,
        laws: Mapping[str, ActuatorLaw],
        sensors: Sensors,
        actors: Mapping[str, Sequence[str]],
    ) -> None:
        self._variables, self._model, self._laws = variables, model, laws
        self._sensors, self._actors = sensors, actors
        self.problems: list[str] = []
        self._bindings: list[_ActiveBinding] = []
        self._errors: list[tuple[SignalGroup, _ActiveBinding | None]] = []
        for number, table in enumerate(model.bindings, start=1):
            binding, cause = None, "it is broken"
            try:
                self._bindings.append(binding := self._bind(table))
            except ModelError as error:
                cause = "; ".join(error.problems)
            alarms = (
                f"binding {number} does nothing: {cause}",
                f"binding {number} has been cut: it and others set each other off without end; "
                "make one of them wait for another event",
            )
            self.problems += alarms[:1] * (binding is None)
            code = counter("error", "0 it works, 1 it is broken, 2 it was cut out of a loop")
            error_output = SignalGroup(
                variables, "bindings", str(number), [replace(code, alarms=alarms)]
            )
            self._errors.append((error_output, binding))
        self.saved = [binding.state for binding in self._bindings]

    def _bind(self, table: Entry) -> _ActiveBinding:
        fields, sensors, model = Binding(**table), self._sensors, self._model
        if (name := fields.actuator) not in self._laws:
            cause = "no such actuator; " + suggest(name, self._laws)
            cause = "its node is missing; correct that" if name in model.actuators else cause
            raise ModelError(f"actuator = {name!r}: {cause}")
        binding = _ActiveBinding(fields, self._laws[name])
        verb = "fire" if fields.sources and fields.mode == "press" else "command"
        if fields.sources and (reason := refusal(model.actuators[name], verb)):
            raise ModelError(reason)
        if fields.action:
            signal = ".".join(filter(None, (fields.action, fields.component)))
            meaning = "Down while over 0.5, or the value of an axis"
            binding.read = sensors.input("actions", live(signal, None, meaning))
        elif fields.interactable:
            variable = live(fields.interactable, None, "Used each time that it rises past 0.5")
            binding.read = sensors.input("interactables", variable)
        elif fields.zone:
            if fields.zone not in model.zones:
                hint = suggest(fields.zone, model.zones)
                raise ModelError(f"zone = {fields.zone!r}: no such zone; {hint}")
            binding.actors = _actors_named(fields.actor, self._actors)
        elif fields.event == _NOTIFY:
            variable = live(_notify_name(fields.match or {}), None, "Occurs as it rises past 0.5")
            binding.read = sensors.input("notifies", variable)
        elif fields.event:
            binding.waits_for = self._event_test(fields.event, fields.match or {})
        if fields.animate:
            binding.animation = self._animate(fields.animate, binding.law)
        return binding

    def _animate(self, animate: Animate, law: ActuatorLaw) -> SignalGroup:
        prefix = f"animate.{animate.entity}"
        if animate.trigger:
            if animate.on not in law.event_kinds:
                hint = suggest("", law.event_kinds)
                raise ModelError(f"animate: on = {animate.on!r}: it raises no such event; {hint}")
            variable = counter(animate.trigger, f"How often {law.name} has raised {animate.on}")
        else:
            meaning = f"{animate.scale:g} times the {animate.from_} of {law.name}"
            variable = output(animate.parameter or "", None, meaning)
        if any(f"{prefix}.{variable.name}" == other.name for other in self._variables.variables):
            raise ModelError(
                f"animate: another binding writes {prefix}.{variable.name}; rename one"
            )
        return SignalGroup(self._variables, "animate", animate.entity, [variable])

    def poll(self, time: float) -> None:
        for binding in self._bindings:
            binding.poll(time)

    def handle(self, event: ActuatorEvent, time: float) -> None:
        for binding in self._bindings:
            binding.handle(event, time)

    def end_step(self) -> None:
        for binding in self._bindings:
            binding.animate()
        for error_output, each in self._errors:
            error_output.write(error=_LOOPING * each.state.is_looping if each else _BROKEN)

    def _event_sources(self) -> dict[str, dict[str, str | None]]:
        """event name -> source -> the counter in another FMU that counts it, or None if local."""
        model, laws, sensors = self._model, self._laws.values(), self._sensors
        found: dict[str, dict[str, str | None]] = {}
        own = [("actuator", r.name, kind, None) for r in laws for kind in r.event_kinds]
        own += [("machine", name, kind, None) for _, name, kind, _ in own if kind == "stall"]
        zones = [("zone", zone, kind, None) for zone in model.zones for kind in ("enter", "exit")]
        outside = [
            (family, source, kind, counter)
            for counter, (source, kind) in sensors.outside_events().items()
            for family in ("joint", "machine")
        ]
        for family, source, kind, count_name in (*own, *zones, *outside):
            for name in (f"{family}:{kind}", kind):
                found.setdefault(name, {})[source] = count_name
        return found

    def _event_test(self, name: str, match: Mapping[str, Any]) -> Callable[[ActuatorEvent], bool]:
        """A test for the events that a binding waits for. The sensors start to listen for them."""
        if unknown := [key for key in match if key not in _MATCH_KEYS]:
            raise ModelError(
                f"match: {unknown[0]}: unknown key; {suggest(unknown[0], _MATCH_KEYS)}"
            )
        model, sensors, candidates = self._model, self._sensors, self._event_sources()

        def node_of(source: str) -> str | None:
            actuator = model.actuators.get(source)
            return actuator.node if actuator else sensors.carriers.get(source)

        # A part that a motor turns stalls with that motor. Any other is watched if it is named.
        motors = {each for s in candidates.get(name, ()) for each in (s, node_of(s))}
        named_sources = (match.get(key) for key in _SOURCE_KEYS if name == PART_STALL)
        parts = [str(p) for p in named_sources if sensors.can_stall(p) and p not in motors]
        if parts:
            candidates[name] = dict.fromkeys(parts)
        if name in sensors.signals:
            kind, sources = name, dict[str, str | None]({name: name})
        elif name in candidates:
            kind, sources = name.rpartition(":")[2], candidates[name]
        else:
            known = (each for each in candidates if ":" in each)
            cause = _NO_OUTPUT if "." in name else f"nothing here raises it; {suggest(name, known)}"
            cause = "name a part or a motor in its `match`" if name == PART_STALL else cause
            raise ModelError(f"event = {name!r}: {cause}")

        for key in (key for key in _SOURCE_KEYS if key in match):
            wanted = match[key]
            named = {s: counter for s, counter in sources.items() if wanted in (s, node_of(s))}
            if not named:
                raise ModelError(
                    f"match: {key} = {short_repr(wanted)}: it raises no {name!r}; "
                    + suggest(wanted, sources)
                )
            sources = named
        states = [match[key] for key in _STATE_KEYS if key in match]
        if not all(isinstance(state, bool) for state in states):
            raise ModelError(
                f"match: give {' and '.join(match.keys() & _STATE_KEYS)} true or false"
            )
        try:
            values = [finite(match["value"])] if "value" in match else []
        except ValueError as hint:
            raise ModelError(f"match: value = {short_repr(match['value'])}: {hint}") from None
        if kind in _TWO_WAY and not states and not values:
            states = [True]
        if "actor" in match and kind not in ("enter", "exit"):
            raise ModelError("match: only a zone's events have an `actor`; leave it out")
        bodies = _actors_named(match["actor"], self._actors) if "actor" in match else None
        for count_name in filter(None, sources.values()):
            sensors.listen(count_name)
        for part in parts:
            sensors.listen_for_stall(part)

        def test(event: ActuatorEvent) -> bool:
            return (
                event.kind == kind
                and event.source in sources
                and all(bool(event.value) == state for state in states)
                and all(event.value == value for value in values)
                and (bodies is None or event.actor in bodies)
            )

        return test


def _notify_name(match: Mapping[str, Any]) -> str:
    if match.keys() != {"entity", "name"}:
        raise ModelError(f"match: for {_NOTIFY!r}, give just an `entity` and the notify's `name`")
    return ".".join(checked(f"match: {key}", match[key], Name("")) for key in ("entity", "name"))


def _actors_named(actor: object, actors: Mapping[str, Sequence[str]]) -> set[str]:
    """The bodies that `actor` selects by name or as "tag:<tag>". `actors` has each body's tags."""
    known = {body: {body} for body in actors}
    for body, tags in actors.items():
        for tag in tags:
            known.setdefault(f"tag:{tag}", set()).add(body)
    if actor is None and actors:
        return set(actors)
    if not isinstance(actor, str) or actor not in known:
        cause = (
            f"actor = {short_repr(actor)}: no such body or tag" if actor else "no body could enter"
        )
        raise ModelError(f"{cause}; {suggest(actor, known) if known else 'add `bodies`'}")
    return known[actor]
