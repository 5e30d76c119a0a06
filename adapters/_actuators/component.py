"""The actuators as a component: one clock, on which a step is cut wherever something happens."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shaftnet.core._base.errors import ModelError

from .._common.variable_list import VariableList, VariableListComponent, check_step, counter, live
from .control.bindings import Bindings
from .control.commands import CommandQueue
from .control.sensors import Sensors
from .laws.base import MOST_IN_A_STEP, DriveSignals, Event, Runner
from .laws.courses import Course
from .laws.forces import ProfiledRunner, Pusher
from .laws.motors import MotorRunner
from .laws.oar import Rower
from .laws.signals import DRIVE, GAUGE, GROUP, Block, feedback, laws, motion, receiving, sending
from .laws.spins import ClockSpin, JammableSpin
from .laws.standalone import HostDrive, HostGauge
from .model.actuators import Actuator, Profiled, watched_name
from .model.check import check_actuators, with_followers
from .model.waveforms import SAME

# A trial step this long (s) finds what the drives are to do from the start.
_GLANCE = 1e-6
_STARTING_LAWS = ("target", "limit", "rate", "share")


@dataclass(frozen=True)
class Surroundings:
    """What the scene has found for the actuators. With none of it, they stand alone."""

    # "body" or "part", for each actuator that has a drive in another FMU.
    sites: Mapping[str, str] = field(default_factory=dict)
    # The actuators whose `over` angle has a gauge in another FMU.
    gauged: Sequence[str] = ()
    # Why each of the actuators that cannot run cannot.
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
    # What rounding has added to it.
    carry: float = 0.0
    epoch: float = 0.0


def _runner_class(actuator: Actuator) -> Any:
    if actuator.kind == "spin":
        return JammableSpin if actuator.law == "motor" else ClockSpin
    return {"push": Pusher, "motor": MotorRunner, "blade": Rower}[actuator.law]


class Actuators(VariableListComponent):
    """Built from a scene's `actuators`, `commands`, `zones`, `bindings`, `water` and `air`, and
    the fields of Surroundings under `surroundings`."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._model = model = check_actuators(data)
        around = Surroundings(**data.get("surroundings", {}))
        around = replace(around, faults=with_followers(around.faults, model.actuators))
        listing, self._unlisted = VariableList(), VariableList()
        self._clock = _Clock()
        self._events: list[Event] = []
        self._inbox = CommandQueue(listing, model)
        self._senses = Sensors(listing, around.signals, around.carriers, self._events.append)
        self._hosts: list[HostDrive] = []
        self._gauges: list[HostGauge] = []
        self._errors: list[Block] = []
        everyone = {
            name: self._build(listing, each, around) for name, each in model.actuators.items()
        }
        self._runners = {name: r for name, r in everyone.items() if name not in around.faults}
        for name, runner in self._runners.items():
            if isinstance(runner, ProfiledRunner):
                self._connect(runner, model.actuators[name], everyone)
        self._senses.watch(model.zones.values(), around.actors)
        self._bindings = Bindings(listing, model, self._runners, self._senses, around.actors)
        self._memories = [self._clock, self._inbox.memory, self._senses.memory]
        self._memories += self._bindings.memories
        self._memories += [memory for runner in everyone.values() for memory in runner.memories]
        super().__init__(listing, (model, around))
        self.faults = [
            *(f"actuator {name!r} does nothing: {why}" for name, why in around.faults.items()),
            *self._bindings.faults,
        ]
        overs = (each.over for each in model.actuators.values() if isinstance(each, Profiled))
        followed = [over.phase for over in overs if over]
        for binding in model.bindings:
            if "animate" in binding:
                followed.append(binding.get("actuator"))
            elif isinstance(match := binding.get("match"), Mapping):
                followed += match.values()
        self.nodeless = [n for n, a in model.actuators.items() if not a.node and n not in followed]

    def _build(self, listing: VariableList, actuator: Actuator, around: Surroundings) -> Runner:
        name, site = actuator.name, around.sites.get(actuator.name)
        shared = listing if site else self._unlisted
        watched, is_gauged = watched_name(actuator), name in around.gauged
        gauge = listing if is_gauged else self._unlisted
        hookup = DriveSignals(
            sending(shared, name + DRIVE, laws(actuator, site == "body")),
            receiving(shared, name + DRIVE, feedback(actuator)),
            receiving(gauge, name + GAUGE, motion()) if watched else None,
        )
        runner: Runner = _runner_class(actuator)(listing, actuator, hookup, self._events.append)
        runner.list_events()
        fault = around.faults.get(name)
        code = counter("error", "1 if its node, or what it runs over, is missing")
        alarms = (f"actuator {name!r} does nothing: {fault}",) if fault else ()
        error = Block(listing, GROUP, name, [replace(code, alarms=alarms)])
        if fault:
            self._errors.append(error)
            return runner
        node = None
        if not site:
            self._hosts.append(host := HostDrive(listing, runner, self._model))
            node = host.inputs if watched == actuator.node and "nodeAngle" in host.inputs else None
        if hookup.watched and not is_gauged:
            self._gauges.append(HostGauge(listing, runner, hookup.watched, node))
        return runner

    def _connect(
        self, runner: ProfiledRunner, actuator: Actuator, everyone: Mapping[str, Runner]
    ) -> None:
        over = actuator.over if isinstance(actuator, Profiled) else None
        if over and over.phase:
            leader: Course = everyone[over.phase].cycles
            runner.player.course = leader
        elif over and over.sensor:
            variable = live(over.sensor, None, "What profiles run over, in cycles")
            runner.sensor = self._senses.input("sensors", variable)

    def start(self, time: float) -> None:
        """The shared clock starts at 0, so one that joins later first catches up with it."""
        clock = self._clock
        clock.time = self._senses.memory.looked_at = time
        if time > 0:
            self._run(0.0, time)
        clock.epoch = time
        for runner in self._runners.values():
            runner.begin(time)
        before = self.save()
        self.step(_GLANCE)
        found = [
            (runner.laws, {law: runner.laws[law] for law in _STARTING_LAWS if law in runner.laws})
            for runner in self._runners.values()
        ]
        self.restore(before)
        for block, values in found:
            block.write(**values)

    def step(self, step: float) -> None:
        check_step(step)
        clock, runners = self._clock, self._runners
        start, advance = clock.time, step - clock.carry
        clock.time = start + advance
        clock.carry = (clock.time - start) - advance

        for host in self._hosts:
            host.open_step(start - clock.epoch)
        for gauge in self._gauges:
            gauge.open_step(start - clock.epoch)
        for runner in runners.values():
            runner.events_left = MOST_IN_A_STEP
            runner.open_step(start, step)
        self._inbox.poll(start)
        self._bindings.poll(start)
        self._senses.poll(start)
        self._run(start, clock.time)

        coming = self._inbox.coming(clock.time + step)
        for name, runner in runners.items():
            runner.close_step(clock.time, step, coming.get(name, ()))
        for host in self._hosts:
            host.close_step(step)
        self._bindings.close_step()
        for error in self._errors:
            error.write(error=1)

    def _run(self, now: float, end: float) -> None:
        runners = self._runners.values()
        while now < end:
            for name, order in self._inbox.take(now):
                if name in self._runners:
                    self._runners[name].obey(order)
            self._settle(now)
            due = min([self._inbox.due(), *(runner.due() for runner in runners)])
            stop = end if due >= end - SAME else max(due, now + SAME)
            for runner in runners:
                runner.advance(now, stop)
            now = stop
            if self._events or any(runner.is_unsettled for runner in runners):
                self._settle(now)

    def _settle(self, time: float) -> None:
        """Events give orders, and orders give events, until the instant is quiet."""
        while True:
            events, self._events[:] = list(self._events), ()
            for event in events:
                self._bindings.hear(event, time)
            for runner in self._runners.values():
                runner.settle(time)
            if not self._events:
                return

    def save(self) -> bytes:
        state = [self._values, self._unlisted.values, *map(vars, self._memories)]
        return self._fingerprint + json.dumps(state).encode()

    def restore(self, saved: bytes) -> None:
        try:
            if not saved.startswith(self._fingerprint):
                raise ValueError
            values, unlisted, *memories = json.loads(saved[len(self._fingerprint) :])
        except ValueError:
            raise ModelError(
                "the saved state is cut short or belongs to another model; "
                "restore one that this model saved"
            ) from None
        self._values[:], self._unlisted.values[:] = values, unlisted
        for memory, fields in zip(self._memories, memories, strict=True):
            vars(memory).update(fields)
