"""What the elements that vary with a part's angle share."""

import math
from collections.abc import Callable

from .._declaration.equations import WHOLE, KindEquations, Record, end_speed, stage_angle
from .._declaration.formula import Formula, Term, where
from .sources.base import declare_alarm, planned

STEPS_PER_PERIOD = 10
# The slot that linear analyses set to 1, in each element that has it.
AVERAGED = "averaged"
# The slot that is 1 in a part on which a link's ratio varies, except in linear analyses.
RIPPLED = "rippled"


def or_mean(eq: KindEquations, varying: Term, mean: Term) -> Formula:
    """`varying` in a run, and its mean over a cycle in linear analyses."""
    return where(eq.derived(AVERAGED), mean, varying)


def unresolved(what: str) -> tuple[str]:
    """The text of the alarm that `declare_resolution` raises."""
    return (
        f"a tick has been longer than {what}, so its vibration is wrong, and its mean may be; use "
        'method = "precise", or a shorter `maxStep`',
    )


def declare_resolution(eq: KindEquations, periods_per_second: Formula, *lesser: Formula) -> None:
    """`precise` keeps its inner steps short enough for this, and `tick` warns if it is too long.

    `lesser` has the conditions of any alarms that come before that one.
    """
    rate = STEPS_PER_PERIOD * abs(periods_per_second)
    eq.resolve(rate)
    code, *others = (*lesser, rate * WHOLE.span > 1 + 1e-9)
    for number, is_raised in enumerate(others, start=2):
        code = where(is_raised, number, code)
    declare_alarm(eq, (1 - WHOLE.precise) * code)


def frequency(order: Term, dof: Record) -> Formula:
    return order * dof.speed / math.tau


def acting_speed(dof: Record) -> Formula:
    """For a nonlinear row: a stage's own speed, or the one that a tick starts with."""
    return where(WHOLE.precise, end_speed(dof), dof.speed)


def acting_phase(
    eq: KindEquations, dof: Record, order: Term, phase: Term, period: float
) -> Formula:
    """order × angle + phase, for a nonlinear row: at a stage's end, or in a tick's middle.

    A tick takes it from its starting speed, so that it settles however long it is.
    """
    # Whole periods come off first, or their rounding would hide the solver's last corrections.
    start = planned(eq, (order * dof.angle + phase) % period)
    in_stage = stage_angle(dof) + WHOLE.tick * end_speed(dof)
    return start + order * where(WHOLE.precise, in_stage, WHOLE.tick * dof.speed / 2)


def stage_end(dof: Record) -> Formula:
    """For a coefficient: the angle that a stage ends with, or that a tick starts with."""
    return dof.angle + where(WHOLE.precise, stage_angle(dof) + WHOLE.tick * dof.speed, 0)


def slope_over_angle(
    dof: Record, curve: Callable[[Formula], Formula], slope: Callable[[Formula], Formula]
) -> Formula:
    """For a coefficient: a curve's slope at a stage's end, or its chord over a tick.

    An angle advances by the speed that a tick ends with, so the chord keeps it on the curve.
    """
    angle, turn = stage_end(dof), where(WHOLE.precise, 0, WHOLE.tick * dof.speed)
    chord = (curve(angle + turn) - curve(angle)) / turn
    return where(abs(turn) > 1e-4, chord, slope(angle + turn / 2))
