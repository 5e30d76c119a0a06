"""Body ports: a joint's turn, a wound rope's stretch or a gear mesh's sliding, in a rigid-body FMU.

A push on one such port moves the others. The bodies factor their inverse inertia over the ports as
W = L D Lᵀ, with L unit lower triangular. The network then has one hidden dof for each port, a
*mode* of inverse inertia D, and the ports' speeds are L × the modes' speeds.

At a joint the network publishes a model of itself in return, as at a shaft port, and the bodies
solve that together with their contacts and stops. Each side keeps a total of the impulse taken.
"""

from functools import cache, reduce
from operator import add
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import create_model

from ._blueprint import UNLIMITED, WHOLE, Blueprint, Record
from ._element import Element
from ._errors import suggest
from ._fields import Name, Number, Switch, Text
from ._formula import Formula, as_formula, maximum, store, where
from ._ports import PortModel, RotaryPort
from ._shaft_ports import NO_INERTIA, join_shaft, outstanding

JOINT_KINDS = ("hinge", "slider")
# What follows the name of a joint, rope or mesh in that of its port. A part often has its joint's.
PORT_SUFFIX = ".port"
SLIDER_UNITS = {rotary: linear for linear, rotary in RotaryPort.unit_swaps.items()} | {
    "kg.m2": "kg"
}
# What a stop can hold (N or N·m). Only a part with a `drivenSpeed` can ask for more.
_STRONGEST_STOP = 1e12


class _Kind(Text):
    def check(self, value: object) -> str:
        if not isinstance(value, str) or value not in _SOLVED:
            raise ValueError(suggest(value, _SOLVED))
        return value


class BodyPort(Element):
    """What a model says of a body port. Its order among them is that of the bodies' factor."""

    noun: ClassVar[str] = "a body port"

    name: Annotated[str, Name("That of the joint, rope or mesh")]
    kind: Annotated[str, _Kind("hinge, slider, rope or mesh")]

    def solved(self, earlier: int) -> Element:
        """The element that the kernel solves, when so many ports come before this one."""
        return _solved_class(self.kind, earlier)(name=self.name + PORT_SUFFIX)


class _Posed(NamedTuple):
    # The port's row of L.
    row: dict[Record, Formula]
    # Where it would come to rest, if its speed fell to 0 over this step.
    resting: Formula


class _Solved(PortModel):
    """Its last ends are the modes up to its own."""

    earlier: ClassVar[int] = 0

    position: Annotated[float, Number("The other side's position", "m", wired=True)] = 0.0

    @classmethod
    def pose_mode(cls, plan: Blueprint, speed: Formula) -> _Posed:
        """Starts the step from `speed`, with forces that lead to the speed foretold."""
        *before, own = plan.ends[-1 - cls.earlier :]
        levers = {mode: plan.field(f"lever{n}") for n, mode in enumerate(before, start=1)}

        def less_earlier(value: Formula, member: str) -> Formula:
            terms = (-lever * getattr(mode, member) for mode, lever in levers.items())
            return reduce(add, terms, value)

        lag = own.sent_time - plan.field("received_time")
        free_speed = plan.field("speed") + plan.field("acceleration") * (lag + WHOLE.step)
        mobility = plan.field("inverse_inertia")
        plan.before_step(own.speed, less_earlier(speed, "speed"))
        plan.before_step(own.driven_speed, less_earlier(free_speed, "driven_speed"))
        plan.before_step(own.driven, where(mobility, 0, 1))
        plan.before_step(own.inertia, where(mobility, 1 / mobility, 1))
        plan.before_step(own.applied, own.inertia * (own.driven_speed - own.speed) / WHOLE.step)
        travel = ((plan.field("speed") + speed) * lag + speed * WHOLE.step) / 2
        return _Posed({**levers, own: as_formula(1)}, plan.field("position") + travel)


def _stop(plan: Blueprint, row: dict[Record, Formula], room: Formula, is_on: Formula) -> Record:
    """row's speed <= room / step, by a force that only pushes back."""
    stop = plan.hold(row, 0)
    plan.before_step(stop.high, is_on * _STRONGEST_STOP)
    plan.before_step(stop.target, is_on * maximum(room, 0) / WHOLE.step)
    return stop


class _Mesh(_Solved):
    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        speed, sent, travel, work = (plan.memory() for _ in range(4))
        posed = cls.pose_mode(plan, speed)
        row = cls.declare_row(plan, posed)
        force = -row.torque
        end_speed = reduce(add, (lever * mode.speed for mode, lever in posed.row.items()))
        moved = WHOLE.step * (speed + end_speed) / 2
        plan.after_step(sent, sent + force * WHOLE.step)
        plan.after_step(work, work + force * moved)
        plan.after_step(travel, travel + moved)
        plan.after_step(speed, end_speed)
        time = plan.ends[-1].sent_time
        plan.report(sent=sent, sent_time=time, force=force, position=travel, work=work)
        plan.report(loss=row.loss)

    @classmethod
    def declare_row(cls, plan: Blueprint, posed: _Posed) -> Record:
        # sliding speed = 0
        return plan.hold(posed.row, plan.field("connected") * UNLIMITED)


class _Rope(_Mesh):
    """Its position is the distance that it spans, less its length."""

    @classmethod
    def declare_row(cls, plan: Blueprint, posed: _Posed) -> Record:
        return _stop(plan, posed.row, -posed.resting, plan.field("connected"))


class _Slider(_Solved):
    """Its first ends are the part, and a massless dof that stands for the joint."""

    unit_swaps: ClassVar[dict[str, str]] = SLIDER_UNITS

    has_low: Annotated[bool, Switch("Whether it has a lower stop", wired=True)] = False
    has_high: Annotated[bool, Switch("Whether it has an upper stop", wired=True)] = False
    low: Annotated[float, Number("Position of its lower stop", "m", wired=True)] = 0.0
    high: Annotated[float, Number("Position of its upper stop", "m", wired=True)] = 0.0

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        part, other, *_ = plan.ends
        own, connected = join_shaft(plan), plan.field("connected")
        row, resting = cls.pose_mode(plan, part.speed)
        backward = {mode: -lever for mode, lever in row.items()}
        # other - joint's speed = 0
        plan.hold({other: 1, **backward}, connected * UNLIMITED)
        _stop(plan, row, plan.field("high") - resting, connected * plan.field("has_high"))
        _stop(plan, backward, resting - plan.field("low"), connected * plan.field("has_low"))

        # What the bodies have yet to take, for the two totals to cancel.
        unheard = own.given * (other.sent_time - plan.field("received_time"))
        gap = -(own.received + plan.field("received")) - unheard
        in_flight = (unheard + outstanding(plan, own, gap, 0, 0)) * connected / WHOLE.step
        for mode, lever in row.items():
            plan.before_step(mode.applied, mode.applied + lever * in_flight)
        # The bodies have all of the part's inertia. Any of the part's inputs restores its own.
        inertia = where(connected, NO_INERTIA, plan.derived("own_inertia"))
        plan.on_tick.append(store(part.inertia, inertia))


class _Hinge(_Slider):
    unit_swaps: ClassVar[dict[str, str]] = RotaryPort.unit_swaps


_SOLVED: dict[str, type[_Solved]] = {
    "hinge": _Hinge,
    "slider": _Slider,
    "rope": _Rope,
    "mesh": _Mesh,
}


@cache
def _solved_class(kind: str, earlier: int) -> type[_Solved]:
    def lever(mode: int) -> tuple[Any, float]:
        return Annotated[float, Number(f"Its speed per unit of mode {mode}'s", wired=True)], 0.0

    levers: dict[str, Any] = {f"lever{n}": lever(n) for n in range(1, earlier + 1)}
    solved: type[_Solved] = create_model(
        "SolvedBodyPort", __base__=_SOLVED[kind], __module__=__name__, **levers
    )
    solved.earlier = earlier
    solved.dofs_acted_on = earlier + 1 + 2 * (kind in JOINT_KINDS)
    return solved
