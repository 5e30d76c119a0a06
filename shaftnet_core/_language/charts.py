"""State charts: their declaration, and their assignments."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from .._base.errors import ModelError, suggest
from .._base.struct import Struct
from .._declaration.checker import Checker
from .._declaration.document import Key, ListOf, Table
from .._declaration.fields import Name, Names, Text, checked
from .._declaration.formula import Formula, where
from .fields import PERIOD, Value
from .functions import time_since
from .program import Phase, Source, Writer

_TRANSITION = Table(
    "transition",
    {
        "from": Key(Text("The state that it leaves"), required=True),
        "to": Key(Text("The state that it enters"), required=True),
        "when": Key(Value("The condition on which it fires"), required=True),
        "warning": Key(Text("A warning that the run gives when it first fires")),
    },
)
CHART = Table(
    "chart",
    {
        "name": Key(Name("A name that no other chart has"), required=True),
        "states": Key(Names("The names of its states; it starts in the first"), required=True),
        "transitions": Key(ListOf("Of those that are true, the first fires", _TRANSITION)),
        "period": Key(PERIOD),
    },
)


class Transition(Struct):
    leaves: int
    enters: int
    when: str
    warning: str = ""


class Chart(Struct):
    name: str
    states: tuple[str, ...]
    transitions: tuple[Transition, ...]
    period: float | str | None
    written: Mapping[str, Any]


def read_chart(entry: Mapping[str, Any]) -> Chart:
    checker = Checker()
    values = checker.read(CHART, entry)
    checker.finish()
    states: tuple[str, ...] = values["states"]
    problems = checker.problems
    if not states:
        problems.append("`states` is empty; name at least one")
    for state, count in Counter(states).items():
        with checker.collecting():
            checked("states", state, Name(""))
        if state in ("state", "time"):
            problems.append(f"states: `{state}` is one of the chart's own variables; rename it")
        elif count > 1:
            problems.append(f"states: {state!r} is used {count} times; give each its own name")
    numbers = {state: number for number, state in enumerate(states)}
    for number, transition in enumerate(values["transitions"], start=1):
        problems += (
            f"transition {number}: {key} = {state!r}: no such state; {suggest(state, states)}"
            for key in ("from", "to")
            if (state := transition[key]) not in numbers
        )
    if problems:
        raise ModelError(*problems)
    transitions = tuple(
        Transition(
            numbers[each["from"]], numbers[each["to"]], str(each["when"]), each.get("warning", "")
        )
        for each in values["transitions"]
    )
    written = values | {"states": list(states)}
    return Chart(values["name"], states, transitions, values.get("period"), written)


class ChartMemories(Struct):
    state: Formula
    time: Formula


def write_chart(
    w: Writer, number: int, chart: Chart, own: ChartMemories, translate: Callable[[Writer], Formula]
) -> None:
    """Every chart's conditions come before any chart's transition, so they see the old states."""
    entered, fired = w.memory(), w.memory()  # `fired` is 0, or 1 more than the state to enter
    w.assign(entered, where(w.clock.interval, entered, w.clock.now), Phase.CHART_TIMES)
    w.assign(own.time, time_since(w, entered), Phase.CHART_TIMES)
    w.assign(fired, 0, Phase.CHART_TIMES)
    for count, transition in enumerate(chart.transitions, start=1):
        source = Source(f"{w.source.name}: transition {count}: when", transition.when)
        writer = Writer(w.program, source, w.clock_number)
        can_fire = (own.state == transition.leaves) * (fired == 0) * w.clock.interval
        outcome = where(translate(writer), transition.enters + 1, 0)
        if transition.warning:
            alarm = writer.assign(w.memory(), where(can_fire, outcome, 0), Phase.CONDITIONS)
            text = " ".join(transition.warning.split())
            alarm.role, alarm.detail = "ALARM", w.program.alarm(f"{w.source.name}: {text}")
        writer.assign(fired, where(can_fire, outcome, fired), Phase.CONDITIONS)
    event = w.assign(fired, fired, Phase.TRANSITIONS)
    event.role, event.detail = "TRANSITION", number
    w.assign(own.state, where(fired, fired - 1, own.state), Phase.TRANSITIONS)
    w.assign(entered, where(fired, w.clock.now, entered), Phase.TRANSITIONS)
    w.assign(own.time, where(fired, 0, own.time), Phase.TRANSITIONS)
