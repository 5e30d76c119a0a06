"""Bindings at work: they turn inputs, zones and events into commands, and readouts into outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shaftnet.core._errors import ModelError, suggest

from .._checker import Table
from .._listed import Listing, counter, live, output
from ._matching import actors_named, event_test
from ._model import ActuatorModel, refusal
from ._orders import Animate, Binding
from ._runner import Event, Runner
from ._senses import Senses
from ._signals import Block
from ._switchgear import Order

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
        listing: Listing,
        model: ActuatorModel,
        runners: Mapping[str, Runner],
        senses: Senses,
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
            error_output = Block(listing, f"bindings.{number}", [replace(code, alarms=alarms)])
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
                mend = suggest(fields.zone, model.zones)
                raise ModelError(f"zone = {fields.zone!r}: no such zone; {mend}")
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
                mend = suggest("", runner.event_kinds)
                raise ModelError(f"animate: on = {animate.on!r}: it raises no such event; {mend}")
            variable = counter(animate.trigger, f"How often {runner.name} has raised {animate.on}")
        else:
            meaning = f"{animate.scale:g} times the {animate.from_} of {runner.name}"
            variable = output(animate.parameter or "", None, meaning)
        if any(f"{prefix}.{variable.name}" == other.name for other in self._listing.variables):
            raise ModelError(
                f"animate: another binding writes {prefix}.{variable.name}; rename one"
            )
        return Block(self._listing, prefix, [variable])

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
