"""What motors and engines share: a torque on one part, within a curve and a top speed."""

from typing import Annotated

from ..._base.struct import Struct
from ..._declaration.equations import WHOLE, KindEquations, Record
from ..._declaration.fields import End
from ..._declaration.formula import Formula, Term, maximum, minimum, where
from ..maps import Table
from ..parts import RPM_PER_RAD_PER_S
from .base import Source, fixed, kept, planned

# A governor goes from no torque to all of it over this share of its speed.
DROOP = 1e-3
# A curve that ends by falling to 0 within this share of its speed has a limiter there.
_LIMITER_WIDTH = 0.1


class Machine(Source):
    """The base class of motors and engines."""

    part: Annotated[str, End("The part that it turns")]


class FullLoad(Struct):
    """A curve, with any limiter at its end taken off, for a row of its own. Speeds are in rad/s."""

    table: Table
    last_speed: float  # of `table`
    limiter_end: float | None

    @classmethod
    def of(cls, curve: Table) -> "FullLoad":
        rpms, torques = curve.columns
        count = max(n for n, torque in enumerate(torques, start=1) if torque > 0 or n == 1)
        end = None
        if count < len(rpms):
            if rpms[count] - rpms[count - 1] < _LIMITER_WIDTH * rpms[count]:
                end = rpms[count] / RPM_PER_RAD_PER_S
            else:
                count = len(rpms)
        table = Table(curve.meaning, curve.names, (rpms[:count], torques[:count]))
        return cls(table, rpms[count - 1] / RPM_PER_RAD_PER_S, end)

    @property
    def is_flat(self) -> bool:
        return len(self.table.columns[0]) == 1

    def __call__(self, speed: Formula) -> Formula:
        return maximum(self.table.at(rpm=speed * RPM_PER_RAD_PER_S), 0)


def fade_of(eq: KindEquations, curve: FullLoad | None) -> tuple[Term, Term] | None:
    """The speed from which its torque fades to 0, and the width of that fade, if it has one."""
    own = (curve.last_speed, curve.limiter_end) if curve and curve.limiter_end else None
    if not eq.has("max_speed"):
        return own and (own[0], own[1] - own[0])
    start, end = eq.field("max_speed") * (1 - DROOP), eq.field("max_speed")
    if own:
        start, end = minimum(start, own[0]), minimum(end, own[1])
    return fixed(eq, start), fixed(eq, end - start)


def ramp(eq: KindEquations, start: Term, width: Term, most: Formula) -> Record:
    """A row whose torque on the part goes from 0 at the speed `start` to `most`, over `width`.

    It gets there below `start` if `most` is above 0, and otherwise above. So the torque falls as
    the speed rises, and the convex solve meets it however steep it is.
    """
    eq.define(bound := eq.memory(), -most)
    row = eq.bounded_damper(
        {eq.ends[0]: 1}, abs(bound) / width, minimum(bound, 0), maximum(bound, 0)
    )
    eq.define(row.target, start)
    return row


class Shaft(Struct):
    """What the machine's rows did. All but `torque` are of the last tick or inner step."""

    torque: Formula
    work: Formula
    mean_speed: Formula
    mean_torque: Formula


def work_in_tick(eq: KindEquations, rows: list[Record]) -> Formula:
    total, before = -sum((row.loss for row in rows[1:]), rows[0].loss), eq.memory()
    work = kept(eq, total - before)
    eq.after_tick(before, total)
    return work


def declare_shaft(eq: KindEquations, rows: list[Record]) -> Shaft:
    (dof,), span = eq.ends, WHOLE.span
    eq.mark_as_source(rows)
    start_speed = planned(eq, dof.speed)
    torque, work = -sum((row.torque for row in rows[1:]), rows[0].torque), work_in_tick(eq, rows)
    speed = kept(eq, (start_speed + dof.speed) / 2)
    # An inner step leaves the torque that it ends with, so the mean comes from the work.
    mean_torque = kept(eq, where(abs(speed) * span > 1e-4, work / (speed * span), torque))
    return Shaft(torque, work, speed, mean_torque)
