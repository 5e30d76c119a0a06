"""Body ports: a joint's turn, a rope's stretch or a gear mesh's sliding, in a rigid-body FMU.

A push on one such port moves the others. The bodies factor their inverse inertia over the ports as
W = L D Lᵀ, with L unit lower triangular. The network then has one hidden dof for each port, a
*mode* of inverse inertia D, and the ports' speeds are L × the modes' speeds.
"""

from functools import cache, reduce
from operator import add
from typing import Annotated, Any, ClassVar

from pydantic import create_model

from ._blueprint import UNLIMITED, WHOLE, Blueprint, Record
from ._element import Element, kind_of
from ._errors import suggest
from ._fields import Name, Number, Switch, Text
from ._formula import Formula, as_formula, where
from ._parts import Part
from ._ports import PortModel, RotaryPort
from ._shaft_ports import NO_INERTIA

JOINT_KINDS = ("hinge", "slider")
# A step takes out this share of a mesh's phase error, or of the way past a stop. More would ring
# when the bodies are heard of two steps late.
_MENDED_SHARE = 0.25
# What a stop can hold (N or N·m). Only a part with a `drivenSpeed` can ask for more.
_STRONGEST_STOP = 1e12


class _Kind(Text):
    def check(self, value: object) -> str:
        if not isinstance(value, str) or value not in _SOLVED:
            raise ValueError(suggest(value, _SOLVED))
        return value


class BodyPort(Element):
    """What a model says of a body port. Its order among them is that of the bodies' factor."""

    name: Annotated[str, Name("That of the joint, rope or mesh")]
    kind: Annotated[str, _Kind("hinge, slider, rope or mesh")]
    initial_speed: Annotated[float, Number("Speed at the start")] = 0.0

    @classmethod
    def label(cls, name: object) -> str:
        return "a body port" if name is None else f"body port {name!r}"

    @property
    def full_name(self) -> str:
        """A part usually has its joint's name."""
        return self.name + ".port"

    def solved(self, earlier: int) -> Element:
        """The element that the kernel solves, when so many ports come before this one."""
        return _solved_class(self.kind, earlier)(name=self.full_name, speed=self.initial_speed)


class _Solved(PortModel):
    """Its ends are the modes up to its own, and then any part."""

    earlier: ClassVar[int] = 0

    position: Annotated[float, Number("The other side's position", "m", wired=True)] = 0.0

    @classmethod
    def declare_motion(cls, plan: Blueprint, speed: Formula, sent: Formula) -> dict[Record, Any]:
        """Poses its mode from the speed that the last step left it with. Returns its row of L."""
        *before, own = plan.ends[: cls.earlier + 1]
        levers = {mode: plan.field(f"lever{n}") for n, mode in enumerate(before, start=1)}

        def less_earlier(value: Formula, member: str) -> Formula:
            terms = (-lever * getattr(mode, member) for mode, lever in levers.items())
            return reduce(add, terms, value)

        # The speed that it would end the step with, if nothing were sent or in flight.
        horizon = _lag(plan, own) + WHOLE.step
        free_speed = plan.field("speed") + plan.field("acceleration") * horizon
        mobility = plan.field("inverse_inertia")
        plan.before_step(own.speed, less_earlier(speed, "speed"))
        plan.before_step(own.driven_speed, less_earlier(free_speed, "driven_speed"))
        plan.before_step(own.driven, where(mobility, 0, 1))
        plan.before_step(own.inertia, where(mobility, 1 / mobility, 1))
        plan.before_step(own.applied, own.inertia * (own.driven_speed - own.speed) / WHOLE.step)

        row = {**levers, own: as_formula(1)}
        in_flight = (sent - plan.field("received")) / WHOLE.step
        for mode, lever in row.items():
            plan.before_step(mode.applied, mode.applied + lever * in_flight)
        return row

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        own = plan.ends[cls.earlier]
        sent, speed, travel, work = (plan.memory() for _ in range(4))
        plan.before_step(speed, where(own.sent_time, speed, plan.field("speed")))
        row = cls.declare_motion(plan, cls.start_speed(plan, speed), sent)
        # Where it would come to rest, if its speed fell to 0 over this step.
        resting = (
            plan.field("position")
            + (plan.field("speed") + speed) / 2 * _lag(plan, own)
            + speed * WHOLE.step / 2
        )
        force = cls.declare_rows(plan, row, resting)

        end_speed = reduce(add, (lever * mode.speed for mode, lever in row.items()))
        plan.after_step(sent, sent + force * WHOLE.step)
        plan.after_step(work, work + force * WHOLE.step * (speed + end_speed) / 2)
        plan.after_step(travel, travel + WHOLE.step * (speed + end_speed) / 2)
        plan.after_step(speed, end_speed)
        plan.report(sent=sent, sent_time=own.sent_time, force=force, position=travel, work=work)

    @classmethod
    def start_speed(cls, plan: Blueprint, remembered: Formula) -> Formula:
        return remembered

    @classmethod
    def declare_rows(cls, plan: Blueprint, row: dict[Record, Any], resting: Formula) -> Formula:
        """Returns the force on the port."""
        raise NotImplementedError


def _lag(plan: Blueprint, mode: Record) -> Formula:
    return mode.sent_time - plan.field("received_time")


def _stop(plan: Blueprint, row: dict[Record, Any], room: Formula, is_on: Formula) -> Formula:
    """row's speed <= room / step, by a force that only pushes back; which is returned."""
    stop = plan.hold(row, 0)
    plan.before_step(stop.high, plan.field("connected") * is_on * _STRONGEST_STOP)
    plan.before_step(stop.target, is_on * where(room < 0, room * _MENDED_SHARE, room) / WHOLE.step)
    return stop.torque


class _Mesh(_Solved):
    @classmethod
    def declare_rows(cls, plan: Blueprint, row: dict[Record, Any], resting: Formula) -> Formula:
        # sliding speed = -share of the phase error / step
        teeth = plan.hold(row, plan.field("connected") * UNLIMITED)
        plan.before_step(teeth.target, -resting * _MENDED_SHARE / WHOLE.step)
        return -teeth.torque


class _Rope(_Solved):
    """Its position is the distance that it spans, less its length."""

    @classmethod
    def declare_rows(cls, plan: Blueprint, row: dict[Record, Any], resting: Formula) -> Formula:
        return -_stop(plan, row, -resting, as_formula(1))


class _Slider(_Solved):
    has_low: Annotated[bool, Switch("Whether it has a lower stop", wired=True)] = False
    has_high: Annotated[bool, Switch("Whether it has an upper stop", wired=True)] = False
    low: Annotated[float, Number("Position of its lower stop", "m", wired=True)] = 0.0
    high: Annotated[float, Number("Position of its upper stop", "m", wired=True)] = 0.0

    @classmethod
    def start_speed(cls, plan: Blueprint, remembered: Formula) -> Formula:
        return plan.ends[-1].speed

    @classmethod
    def declare_rows(cls, plan: Blueprint, row: dict[Record, Any], resting: Formula) -> Formula:
        part, connected = plan.ends[-1], plan.field("connected")
        # While the part turns with its joint, the bodies have all of its inertia.
        inertia = kind_of(Part).blueprint.field_of_relative(0, "inertia")
        plan.keep(part.inertia, where(connected, NO_INERTIA, inertia))
        backward = {mode: -lever for mode, lever in row.items()}
        # part - joint's speed = 0
        tie = plan.hold({part: 1, **backward}, connected * UNLIMITED)
        upper = _stop(plan, row, plan.field("high") - resting, plan.field("has_high"))
        lower = _stop(plan, backward, resting - plan.field("low"), plan.field("has_low"))
        return tie.torque - upper + lower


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
    solved.dofs_acted_on = earlier + 1 + (kind in JOINT_KINDS)
    return solved
