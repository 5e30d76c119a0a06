"""A scene's actuators, commands, zones and bindings: their tables, and the checked model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shaftnet.core._base.errors import ModelError, suggest
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.document import Entry, Key, Kinds, ListOf, Nested, Table, table_of
from shaftnet.core._declaration.sizes import plausible

from ..._bodies.media import Air, Water
from ..._bodies.model import BODIES_TABLE
from .actuators import KINDS, Actuator, Profiled
from .commands import Binding, TimedCommand, Zone

_ACTUATOR = Kinds.of("actuator", KINDS)
ACTUATORS_TABLE = Table(
    "actuators",
    {
        "actuators": Key(
            ListOf("Forces, torques and motors on a schedule", _ACTUATOR), required=True
        ),
        "commands": Key(ListOf("Commands to actuators at set times", TimedCommand)),
        "bindings": Key(ListOf("What else commands actuators", Binding)),
        "zones": Key(ListOf("Regions that raise events as bodies pass", Zone)),
        "water": Key(Nested("What blades row in", Water)),
        "air": BODIES_TABLE.keys["air"],
    },
)
KEYS = tuple(ACTUATORS_TABLE.keys)


@dataclass(frozen=True)
class ActuatorModel:
    actuators: Mapping[str, Actuator]
    commands: Sequence[TimedCommand]
    zones: Mapping[str, Zone]
    # Unchecked, because a broken one must leave the rest running.
    bindings: Sequence[Entry]
    water: Water | None
    air: Air


def build_actuator(table: Mapping[str, Any]) -> Actuator:
    actuator: Actuator = _ACTUATOR.build(dict(table))
    return plausible(actuator)


def refusal(actuator: Actuator, verb: str) -> str | None:
    """Why it does not take this command."""
    if verb in actuator.verbs:
        return None
    if actuator.verbs:
        return f"{actuator.label(actuator.name)} is a spin, which has no cycle to fire; switch it"
    return f'{actuator.label(actuator.name)} is unstoppable; add "switchable" to its `mode`'


def _phase_problems(follower: Actuator, actuators: Mapping[str, Actuator]) -> Iterator[str]:
    chain, last = [follower.name], follower
    while isinstance(last, Profiled) and last.over and (name := last.over.phase):
        if name in chain:
            yield f"it leads back to {name!r}; run one of {', '.join(chain)} over time"
            return
        if (leader := actuators.get(name)) is None:
            if last is follower:
                yield f"no such actuator; {suggest(name, actuators)}"
            return
        chain.append(name)
        last = leader
    is_push = isinstance(last, Profiled) and last.law == "push" and last is not follower
    if is_push and isinstance(last, Profiled) and last.shape().span == math.inf:
        yield f"{last.name!r} has no cycle, and so no phase; give it a profile that has one"


def with_followers(
    problems: Mapping[str, str], actuators: Mapping[str, Actuator]
) -> dict[str, str]:
    """What follows the phase of an actuator that cannot run cannot run either."""
    found, waiting = dict(problems), list(problems)
    for leader in waiting:
        for name, actuator in actuators.items():
            over = actuator.over if isinstance(actuator, Profiled) else None
            if over and over.phase == leader and name not in found:
                found[name] = f"it follows {leader!r}, which does nothing; correct that"
                waiting.append(name)
    return found


def _command_problems(command: TimedCommand, actuators: Mapping[str, Actuator]) -> Iterator[str]:
    if (actuator := actuators.get(command.actuator)) is None:
        hint = suggest(command.actuator, actuators)
        yield f"actuator = {command.actuator!r}: no such actuator; {hint}"
    elif reason := refusal(actuator, command.do):
        yield reason


def check_actuators(data: Mapping[str, Any]) -> ActuatorModel:
    checker = Checker()
    own = {key: data[key] for key in KEYS if key in data}
    values = checker.read(ACTUATORS_TABLE, own, skip=["commands", "bindings"])
    entries, problems = checker.entries, checker.problems
    checker.require_distinct_names(entries["actuators"] + entries["zones"], "actuator and zone")
    actuators = {actuator.name: actuator for actuator in values["actuators"]}
    # An actuator with a problem would only be reported again, as missing.
    are_valid = not problems
    for name, actuator in actuators.items() if are_valid else ():
        found = _phase_problems(actuator, actuators)
        problems += (f"{actuator.label(name)}: over: phase: {problem}" for problem in found)
    commands = []
    timed = checker.list_of_tables(data, "commands", table_of(TimedCommand))
    for number, entry in enumerate(timed, start=1):
        with checker.collecting(f"command {number}"):
            commands.append(plausible(TimedCommand(**entry)))
            if are_valid and (refused := list(_command_problems(commands[-1], actuators))):
                raise ModelError(*refused)
    bindings = checker.list_of_tables(data, "bindings", table_of(Binding))
    checker.finish()
    zones = {zone.name: zone for zone in values["zones"]}
    water, air = values.get("water"), values.get("air") or Air()
    return ActuatorModel(actuators, commands, zones, bindings, water, air)
