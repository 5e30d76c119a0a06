"""The actuators as one component, which cuts each step wherever a command or an event falls."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shaftnet.core._base.errors import ModelError

from .._common.variable_list import (
    WRONG_STATE,
    VariableList,
    VariableListComponent,
    check_step,
    counter,
    live,
)
from .control.bindings import Bindings
from .control.commands import CommandQueue
from .control.sensors import Sensors
from .laws import signals
from .laws.base import MOST_IN_A_STEP, ActuatorEvent, ActuatorLaw, Connections
from .laws.forces import ForceLaw
from .laws.motors import MotorLaw
from .laws.oar import OarLaw
from .laws.profiled import ProfiledLaw
from .laws.signals import DRIVE, GAUGE, GROUP, SignalGroup, receiving, sending
from .laws.spins import ClockSpinLaw, JammableSpinLaw
from .laws.standalone import HostDrive, HostGauge
from .model.actuators import Actuator, Profiled, watched_name
from .model.check import check_actuators, with_followers
from .model.waveforms import TOLERANCE

# A trial step of this length (s), which is then undone, gives these demands their start values.
_TRIAL_STEP = 1e-6
_STARTING_DEMANDS = ("target", "limit", "rate", "share")


@dataclass(frozen=True)
class Surroundings:
    """What the actuators need to know of their scene. With none of it, they stand alone."""

    # "body" or "part", for each actuator that has a drive in another FMU.
    sites: Mapping[str, str] = field(default_factory=dict)
    # The actuators whose `over` angle has a gauge in another FMU.
    gauged: Sequence[str] = ()
    # For each actuator that cannot run, the reason.
    faults: Mapping[str, str] = field(default_factory=dict)
    # The tags of each body that moves.
    actors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The FMI type of each output that a binding may listen to.
    signals: Mapping[str, str] = field(default_factory=dict)
    # The body or marker that carries each joint.
    carriers: Mapping[str, str] = field(default_factory=dict)


@dataclass
class _Clock:
    time: float = 0.0
    # The rounding error of `time`, for compensated summation.
    carry: float = 0.0
    # When the run started.
    epoch: float = 0.0


def _law_class(actuator: Actuator) -> Any:
    if actuator.kind == "spin":
        return JammableSpinLaw if actuator.law == "motor" else ClockSpinLaw
    return {"push": ForceLaw, "motor": MotorLaw, "blade": OarLaw}[actuator.law]


class Actuators(VariableListComponent):
    """Built from a scene's `actuators`, `commands`, `zones`, `bindings`, `water` and `air`.

    The key `surroundings` holds the fields of Surroundings.
    """

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._model = model = check_actuators(data)
        context = Surroundings(**data.get("surroundings", {}))
        context = replace(context, faults=with_followers(context.faults, model.actuators))
        # `_hidden` holds the signals to drives and gauges that are inside this component.
        variables, self._hidden = VariableList(), VariableList()
        self._clock = _Clock()
        self._events: list[ActuatorEvent] = []
        self._commands = CommandQueue(variables, model)
        self._sensors = Sensors(variables, context.signals, context.carriers, self._events.append)
        self._hosts: list[HostDrive] = []
        self._gauges: list[HostGauge] = []
        self._errors: list[SignalGroup] = []
        all_laws = {
            name: self._build(variables, each, context) for name, each in model.actuators.items()
        }
        self._laws = {name: law for name, law in all_laws.items() if name not in context.faults}
        for law in self._laws.values():
            if isinstance(law, ProfiledLaw):
                self._connect(law, all_laws)
        self._sensors.watch(model.zones.values(), context.actors)
        self._bindings = Bindings(variables, model, self._laws, self._sensors, context.actors)
        self._saved = [self._clock, self._commands.state, self._sensors.state]
        self._saved += self._bindings.saved
        self._saved += [state for law in all_laws.values() for state in law.saved]
        super().__init__(variables, (model, context))
        self.problems = [
            *(f"actuator {name!r} does nothing: {why}" for name, why in context.faults.items()),
            *self._bindings.problems,
        ]
        overs = (each.over for each in model.actuators.values() if isinstance(each, Profiled))
        followed = [over.phase for over in overs if over]
        for binding in model.bindings:
            if "animate" in binding:
                followed.append(binding.get("actuator"))
            elif isinstance(match := binding.get("match"), Mapping):
                followed += match.values()
        # Actuators that act on nothing, and that no profile or binding follows.
        self.nodeless = [n for n, a in model.actuators.items() if not a.node and n not in followed]

    def _build(
        self, variables: VariableList, actuator: Actuator, context: Surroundings
    ) -> ActuatorLaw:
        name, site = actuator.name, context.sites.get(actuator.name)
        shared = variables if site else self._hidden
        measured, is_gauged = watched_name(actuator), name in context.gauged
        gauged = variables if is_gauged else self._hidden
        connections = Connections(
            variables,
            self._events.append,
            sending(shared, name + DRIVE, signals.demands(actuator, site == "body")),
            receiving(shared, name + DRIVE, signals.feedback(actuator)),
            receiving(gauged, name + GAUGE, signals.motion()) if measured else None,
        )
        law: ActuatorLaw = _law_class(actuator)(actuator, connections)
        law.list_events()
        cause = context.faults.get(name)
        code = counter("error", "1 if its node, or what it runs over, is missing")
        alarms = (f"actuator {name!r} does nothing: {cause}",) if cause else ()
        error = SignalGroup(variables, GROUP, name, [replace(code, alarms=alarms)])
        if cause:
            self._errors.append(error)
            return law
        node = None
        # A spin on the clock gives its motion and takes none, so it needs nothing from the host.
        if not site and actuator.law != "turn":
            self._hosts.append(host := HostDrive(variables, law, self._model))
            node = host.inputs if measured == actuator.node and "nodeAngle" in host.inputs else None
        if connections.gauge and not is_gauged:
            self._gauges.append(HostGauge(variables, name, connections.gauge, node))
        return law

    def _connect(self, law: ProfiledLaw, all_laws: Mapping[str, ActuatorLaw]) -> None:
        """Has a profile run over another actuator's phase or over a sensor, if it says so."""
        over = law.over
        if over and over.phase:
            law.player.abscissa = all_laws[over.phase].cycles
        elif over and over.sensor:
            variable = live(over.sensor, None, "What profiles run over, in cycles")
            law.sensor = self._sensors.input("sensors", variable)

    def start(self, time: float) -> None:
        """The actuators' clock starts at 0, so a run that starts later first catches up."""
        clock = self._clock
        clock.time = self._sensors.state.looked_at = time
        if time > 0:
            self._run(0.0, time)
        clock.epoch = time
        for law in self._laws.values():
            law.begin(time)
        before = self.save()
        self.step(_TRIAL_STEP)
        found = [
            (law.demands, {n: law.demands[n] for n in _STARTING_DEMANDS if n in law.demands})
            for law in self._laws.values()
        ]
        self.restore(before)
        for group, values in found:
            group.write(**values)

    def step(self, step: float) -> None:
        check_step(step)
        clock, laws = self._clock, self._laws
        start, advance = clock.time, step - clock.carry
        clock.time = start + advance
        clock.carry = (clock.time - start) - advance

        for host in self._hosts:
            host.begin_step(start - clock.epoch)
        for gauge in self._gauges:
            gauge.begin_step(start - clock.epoch)
        for law in laws.values():
            law.events_left = MOST_IN_A_STEP
            law.begin_step(start, step)
        self._commands.poll(start)
        self._bindings.poll(start)
        self._sensors.poll(start)
        self._run(start, clock.time)

        upcoming = self._commands.upcoming(clock.time + step)
        for name, law in laws.items():
            law.end_step(clock.time, step, upcoming.get(name, ()))
        for host in self._hosts:
            host.end_step(step)
        self._bindings.end_step()
        for error in self._errors:
            error.write(error=1)

    def _run(self, now: float, end: float) -> None:
        """Advances to `end`, stopping at each command and at each change that a law foresees."""
        laws = self._laws.values()
        while now < end:
            for name, command in self._commands.take(now):
                if name in self._laws:
                    self._laws[name].apply(command)
            self._update(now)
            due = min([self._commands.next_change(), *(law.next_change() for law in laws)])
            stop = end if due >= end - TOLERANCE else max(due, now + TOLERANCE)
            for law in laws:
                law.advance(now, stop)
            now = stop
            if self._events or any(law.needs_update for law in laws):
                self._update(now)

    def _update(self, time: float) -> None:
        """Events trigger commands and commands raise events, so repeat until none is left."""
        while True:
            events, self._events[:] = list(self._events), ()
            for event in events:
                self._bindings.handle(event, time)
            for law in self._laws.values():
                law.update(time)
            if not self._events:
                return

    def save(self) -> bytes:
        state = [self._values, self._hidden.values, *map(vars, self._saved)]
        return self._fingerprint + json.dumps(state).encode()

    def restore(self, saved: bytes) -> None:
        try:
            if not saved.startswith(self._fingerprint):
                raise ValueError
            values, hidden, *records = json.loads(saved[len(self._fingerprint) :])
        except ValueError:
            raise ModelError(WRONG_STATE) from None
        self._values[:], self._hidden.values[:] = values, hidden
        for state, fields in zip(self._saved, records, strict=True):
            vars(state).update(fields)
