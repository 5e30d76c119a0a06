"""What a scene says of its actuators, timed commands, zones and bindings, checked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shaftnet.core._base.errors import ModelError, short_repr, suggest
from shaftnet.core._declaration.checker import Checker, Table, plausible

from .actuators import KINDS, Actuator, Air, Profiled, Water
from .commands import TimedCommand, Zone

KEYS = ("actuators", "commands", "zones", "bindings", "water", "air")


@dataclass(frozen=True)
class ActuatorModel:
    actuators: Mapping[str, Actuator]
    commands: Sequence[TimedCommand]
    zones: Mapping[str, Zone]
    # Unchecked, because a broken one must leave the rest running.
    bindings: Sequence[Table]
    water: Water | None
    air: Air


def build_actuator(table: Mapping[str, Any]) -> Actuator:
    kind = table.get("kind")
    if isinstance(kind, str) and kind in KINDS:
        return plausible(KINDS[kind](**table))
    fault = "`kind` is missing" if kind is None else f"kind = {short_repr(kind)}: unknown kind"
    raise ModelError(f"{Actuator.label(table.get('name'))}: {fault}; {suggest(kind or '', KINDS)}")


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


def with_followers(faults: Mapping[str, str], actuators: Mapping[str, Actuator]) -> dict[str, str]:
    """What follows the phase of an actuator that cannot run cannot run either."""
    found, waiting = dict(faults), list(faults)
    for leader in waiting:
        for name, actuator in actuators.items():
            over = actuator.over if isinstance(actuator, Profiled) else None
            if over and over.phase == leader and name not in found:
                found[name] = f"it follows {leader!r}, which does nothing; mend that"
                waiting.append(name)
    return found


def _command_problems(command: TimedCommand, actuators: Mapping[str, Actuator]) -> Iterator[str]:
    yield from command.conflicts()
    if (actuator := actuators.get(command.actuator)) is None:
        hint = suggest(command.actuator, actuators)
        yield f"actuator = {command.actuator!r}: no such actuator; {hint}"
    elif reason := refusal(actuator, command.do):
        yield reason


def check_actuators(data: Mapping[str, Any]) -> ActuatorModel:
    checker = Checker()
    top, problems = dict(data), checker.problems
    tables = checker.take_tables(top, "actuators", required=True)
    actuators: dict[str, Actuator] = {}
    for table in tables:
        try:
            actuators[str(table.get("name"))] = build_actuator(table)
        except ModelError as error:
            problems += error.problems
    zone_tables = checker.take_tables(top, "zones")
    zones = {zone.name: zone for zone in checker.build(Zone, zone_tables)}
    checker.require_distinct_names(tables + zone_tables, "actuator and zone")
    elements: list[Actuator | Zone] = [*actuators.values(), *zones.values()]
    for element in elements:
        problems += (f"{element.label(element.name)}: {fault}" for fault in element.conflicts())
    # A faulty actuator would only be reported again, as missing.
    are_sound = not problems
    for name, actuator in actuators.items() if are_sound else ():
        faults = _phase_problems(actuator, actuators)
        problems += (f"{actuator.label(name)}: over: phase: {fault}" for fault in faults)
    commands = []
    for number, table in enumerate(checker.take_tables(top, "commands"), start=1):
        try:
            commands.append(plausible(TimedCommand(**table)))
            if are_sound and (found := list(_command_problems(commands[-1], actuators))):
                raise ModelError(*found)
        except ModelError as error:
            problems += error.within(f"command {number}").problems
    bindings = checker.take_tables(top, "bindings")
    water = checker.build(Water, [checker.table("water", top["water"])] if "water" in top else [])
    air = checker.build(Air, [checker.table("air", top.get("air", {}))])
    checker.finish()
    return ActuatorModel(actuators, commands, zones, bindings, next(iter(water), None), air[0])
