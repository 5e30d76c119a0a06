"""What the elements that vary with a part's angle share."""

import math

from .._declaration.equations import WHOLE, Equations, Record, end_speed, stage_angle
from .._declaration.formula import Formula, Term, where
from .sources.base import declare_alarm, planned

STEPS_PER_PERIOD = 10


def unresolved(what: str) -> tuple[str]:
    """The text of the alarm that `declare_resolution` raises."""
    return (
        f"a tick has been longer than {what}, so its vibration is wrong, and its mean may be; use "
        'method = "precise", or a shorter `maxStep`',
    )


def declare_resolution(eq: Equations, periods_per_second: Formula) -> None:
    """`precise` keeps its inner steps short enough for this, and `tick` warns if it is too long."""
    rate = STEPS_PER_PERIOD * abs(periods_per_second)
    eq.resolve(rate)
    declare_alarm(eq, (1 - WHOLE.precise) * (rate * WHOLE.span > 1 + 1e-9))


def frequency(order: Term, dof: Record) -> Formula:
    return order * dof.speed / math.tau


def acting_speed(dof: Record) -> Formula:
    """For a nonlinear row: a stage's own speed, or the one that a tick starts with."""
    return where(WHOLE.precise, end_speed(dof), dof.speed)


def acting_phase(eq: Equations, dof: Record, order: Term, phase: Term, period: float) -> Formula:
    """order × angle + phase, for a nonlinear row: at a stage's end, or in a tick's middle.

    A tick takes it from its starting speed, so that it settles however long it is.
    """
    # Whole periods come off first, or their rounding would hide the solver's last corrections.
    start = planned(eq, (order * dof.angle + phase) % period)
    in_stage = stage_angle(dof) + WHOLE.tick * end_speed(dof)
    return start + order * where(WHOLE.precise, in_stage, WHOLE.tick * dof.speed / 2)
