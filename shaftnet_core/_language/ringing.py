"""Chooses the values that the kernel watches for ringing at the sampling rate (expr_ringing.c)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._declaration.formula import Formula, as_formula, nodes
from .order import in_loops
from .program import STAGE_CLOCK, Assignment, Level, Phase, Program

# A switch that toggles is doing its job, as a thermostat's is. So none of these passes a loop on.
_COMPARISONS = ("LESS", "AT_MOST", "EQUAL")
_CHART_PHASES = (Phase.CHART_TIMES, Phase.CONDITIONS, Phase.TRANSITIONS)


def _smooth_reads(formula: Formula) -> Iterator[int]:
    """The memories that it follows other than by a switch."""
    seen, pending = set(), [formula]
    while pending:
        node = pending.pop()
        if node.operation == "MEMORY":
            yield node.index
        elif id(node) not in seen and node.operation not in _COMPARISONS:
            seen.add(id(node))
            pending += node.operands[node.operation == "WHERE" :]


def _reached(starts: set[int], edges: dict[int, set[int]]) -> set[int]:
    found, pending = set(starts), list(starts)
    while pending:
        new = edges[pending.pop()] - found
        found |= new
        pending += new
    return found


def add_watches(program: Program, shown: Sequence[Formula]) -> None:
    """`shown` has the memories of the signals. Call it once the program is sorted."""
    reads: dict[int, set[int]] = defaultdict(set)
    readers: dict[int, set[int]] = defaultdict(set)
    for each in program.assignments:
        if each.phase not in _CHART_PHASES:
            reads[each.target.index].update(_smooth_reads(each.formula))
    for call in program.calls:
        if call.function == "delay":
            reads[call.result.index].update(_smooth_reads(call.arguments["x"]))
    for target, sources in reads.items():
        for source in sources:
            readers[source].add(target)
    follows_network = _reached({probe.memory.index for probe in program.probes.values()}, readers)
    looped = set(in_loops([sorted(reads[n]) for n in range(program.memory_count)]))
    signals = {each.index for each in shown}
    values = [each for each in program.assignments if each.phase == Phase.VALUES]
    drives = [each for each in values if each.role == "DRIVE"]
    # A field that is evaluated more often than its signal stands still between that one's turns.
    feeding = {
        clock: _reached({each.target.index for each in drives if each.clock != clock}, reads)
        for clock in {each.clock for each in values if each.target.index in signals}
    }
    watches = []
    for each in values:
        index, is_signal = each.target.index, each.target.index in signals
        acts = each.role == "DRIVE" or (is_signal and index in feeding[each.clock])
        if acts and index in follows_network:
            cure = (
                "shorten `maxStep` or its `period`, or lower its gain; a slope c on an inertia J "
                "needs a tick under J / c, while `damping` and `curve` are stable at any tick"
            )
        elif is_signal and index in looped:
            cure = "lower the gain of its loop, or shorten its `period`"
        else:
            continue
        text = f"{each.source}: rings at the sampling rate, so the result is wrong; {cure}"
        own, _ = program.record("sn_swing"), program.record("sn_swing")
        # A loop of signals alone may toggle on purpose, as 1 - previous(x) does.
        role = "WATCH" if acts and index in follows_network else "WATCH_GROWTH"
        watch = Assignment(own.value, each.target, each.source, each.clock, Phase.UPDATES)
        watches.append(replace(watch, role=role, detail=program.alarm(text), level=Level.NETWORK))
    if watches:
        # This comes last, on a clock that is never due, so it costs nothing until a watch asks.
        toggles = [
            each for each in shown if each.index in looped and each.index not in follows_network
        ]
        outside = replace(watches[0], formula=_outside_sources(program, toggles), clock=STAGE_CLOCK)
        program.assignments += [*watches, replace(outside, role="PIECE")]


def _outside_sources(program: Program, toggles: list[Formula]) -> Formula:
    """A weighted sum of `toggles`, and of the largest terms that follow only time and inputs."""
    clocks = {each.index for clock in program.clocks for each in (clock.now, clock.count)}
    constant = {a.target.index for a in program.assignments if a.level == Level.PARAMETERS}
    terms: dict[int, Formula] = {}
    for each in program.assignments:
        # 0 if it is constant, 1 if it is such a term, and 2 if it follows anything else.
        kinds: dict[int, int] = {}
        for node in nodes(each.formula):
            if node.operation == "MEMORY":
                kind = 0 if node.index in constant else 1 if node.index in clocks else 2
            elif node.operation == "FIELD":
                kind = int(node.index >= program.parameter_count)
            elif node.operation == "RELATIVE":
                kind = 1
            else:
                kind = max((kinds[id(operand)] for operand in node.operands), default=0)
            kinds[id(node)] = kind
            parts = node.operands if kind == 2 else [node] * (node is each.formula)
            terms |= {id(part): part for part in parts if kinds[id(part)] == 1}
    # The time itself only rises, and would hide the others. Unequal weights cannot cancel.
    moving = toggles + [t for t in terms.values() if t.operation != "MEMORY"]
    return sum((t * math.sqrt(2 + n) for n, t in enumerate(moving)), as_formula(0))
