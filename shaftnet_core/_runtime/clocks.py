"""Reads from a kernel how often its expressions are evaluated."""

import math

from .._language.program import TICK_CLOCK
from .kernel import Kernel


def expression_memories(kernel: Kernel) -> list[float]:
    first = kernel.lowered.tables["elements"]["first_memory"][-2]
    listed: list[float] = kernel.sections()["memories"][first:].tolist()
    return listed


def intervals(kernel: Kernel) -> list[float]:
    """The time between each clock's evaluations, or 0 if it is not known yet."""
    if (compiled := kernel.lowered.expressions.compiled) is None:
        return []
    memories, clocks = expression_memories(kernel), enumerate(compiled.program.clocks)
    return [memories[(c.interval if n == TICK_CLOCK else c.period).index] for n, c in clocks]


def shortest_period(kernel: Kernel) -> float:
    """No tick is longer, since ticks end at the multiples of every period."""
    periods = (each for n, each in enumerate(intervals(kernel)) if each and n != TICK_CLOCK)
    return min(periods, default=math.inf)
