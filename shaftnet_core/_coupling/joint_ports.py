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

from .._declaration.element import Element
from .._declaration.equations import UNLIMITED, WHOLE, KindEquations, Record
from .._declaration.fields import Name, Number, Switch, Word
from .._declaration.formula import Formula, as_formula, maximum, store, where
from .ports import PortModel, RotaryPort
from .shaft_ports import NO_INERTIA, gap_to_correct, join_shaft

JOINT_KINDS = ("hinge", "slider")
# Added to the name of a joint, rope or mesh to name its port, since a part may share that name.
PORT = "port"
PORT_SUFFIX = "." + PORT
SLIDER_UNITS = {rotary: linear for linear, rotary in RotaryPort.unit_swaps.items()} | {
    "kg.m2": "kg"
}
# What a stop can hold (N or N·m). Only a part with a `drivenSpeed` can ask for more.
_STRONGEST_STOP = 1e12


class BodyPort(Element):
    """A body port as a model lists it. The order of the list is that of the rows of L."""

    noun: ClassVar[str] = "a body port"

    name: Annotated[str, Name("That of the joint, rope or mesh")]
    kind: Annotated[str, Word("hinge, slider, rope or mesh", (*JOINT_KINDS, "rope", "mesh"))]

    def solved(self, earlier: int) -> Element:
        """The element that the kernel solves, if `earlier` ports come before this one."""
        return _solved_class(self.kind, earlier)(name=self.name + PORT_SUFFIX)


class _PortMotion(NamedTuple):
    # The port's row of L.
    row: dict[Record, Formula]
    # The position at which it would come to rest, if its speed fell to 0 over this step.
    resting: Formula


class _SolvedPort(PortModel):
    """A body port as the kernel solves it. Its last ends are the earlier modes and its own."""

    # How many ports come before it.
    earlier: ClassVar[int] = 0

    position: Annotated[float, Number("The other side's position", "m", wired=True)] = 0.0

    @classmethod
    def declare_mode(cls, eq: KindEquations, speed: Formula) -> _PortMotion:
        """Starts the port's step at `speed`, with the force that gives the predicted end speed."""
        *before, own = eq.ends[-1 - cls.earlier :]
        coefficients = {mode: eq.field(f"lever{n}") for n, mode in enumerate(before, start=1)}

        # mode's value = port's value - Σ L × earlier mode's value
        def less_earlier(value: Formula, quantity: str) -> Formula:
            terms = (-entry * getattr(mode, quantity) for mode, entry in coefficients.items())
            return reduce(add, terms, value)

        lag = own.sent_time - eq.field("received_time")
        free_speed = eq.field("speed") + eq.field("acceleration") * (lag + WHOLE.step)
        mobility = eq.field("inverse_inertia")
        eq.before_step(own.speed, less_earlier(speed, "speed"))
        eq.before_step(own.driven_speed, less_earlier(free_speed, "driven_speed"))
        eq.before_step(own.driven, where(mobility, 0, 1))
        eq.before_step(own.inertia, where(mobility, 1 / mobility, 1))
        eq.before_step(own.applied, own.inertia * (own.driven_speed - own.speed) / WHOLE.step)
        travel = ((eq.field("speed") + speed) * lag + speed * WHOLE.step) / 2
        return _PortMotion({**coefficients, own: as_formula(1)}, eq.field("position") + travel)


def _stop(eq: KindEquations, row: dict[Record, Formula], room: Formula, is_on: Formula) -> Record:
    """row's speed <= room / step, by a force that only pushes back."""
    stop = eq.hold(row, 0)
    eq.before_step(stop.high, is_on * _STRONGEST_STOP)
    eq.before_step(stop.target, is_on * maximum(room, 0) / WHOLE.step)
    return stop


class _Mesh(_SolvedPort):
    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        speed, sent, travel, work = (eq.memory() for _ in range(4))
        motion = cls.declare_mode(eq, speed)
        row = cls.declare_row(eq, motion)
        force = -row.torque
        end_speed = reduce(add, (entry * mode.speed for mode, entry in motion.row.items()))
        moved = WHOLE.step * (speed + end_speed) / 2
        eq.after_step(sent, sent + force * WHOLE.step)
        eq.after_step(work, work + force * moved)
        eq.after_step(travel, travel + moved)
        eq.after_step(speed, end_speed)
        time = eq.ends[-1].sent_time
        eq.output(sent=sent, sent_time=time, force=force, position=travel, work=work)
        eq.output(loss=row.loss)

    @classmethod
    def declare_row(cls, eq: KindEquations, motion: _PortMotion) -> Record:
        # sliding speed = 0
        return eq.hold(motion.row, eq.field("connected") * UNLIMITED)


class _Rope(_Mesh):
    """Its position is the distance that it spans, less its length."""

    @classmethod
    def declare_row(cls, eq: KindEquations, motion: _PortMotion) -> Record:
        return _stop(eq, motion.row, -motion.resting, eq.field("connected"))


class _Slider(_SolvedPort):
    """Its first ends are the part, and a massless dof that stands for the joint."""

    unit_swaps: ClassVar[dict[str, str]] = SLIDER_UNITS

    has_low: Annotated[bool, Switch("Whether it has a lower stop", wired=True)] = False
    has_high: Annotated[bool, Switch("Whether it has an upper stop", wired=True)] = False
    low: Annotated[float, Number("Position of its lower stop", "m", wired=True)] = 0.0
    high: Annotated[float, Number("Position of its upper stop", "m", wired=True)] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        part, other, *_ = eq.ends
        own, connected = join_shaft(eq), eq.field("connected")
        row, resting = cls.declare_mode(eq, part.speed)
        backward = {mode: -coefficient for mode, coefficient in row.items()}
        # other - joint's speed = 0
        eq.hold({other: 1, **backward}, connected * UNLIMITED)
        high = _stop(eq, row, eq.field("high") - resting, connected * eq.field("has_high"))
        low = _stop(eq, backward, resting - eq.field("low"), connected * eq.field("has_low"))
        eq.output(loss=high.loss + low.loss)

        # The impulse that the bodies have yet to take, for the two totals to cancel.
        not_yet_received = own.given * (other.sent_time - eq.field("received_time"))
        gap = -(own.received + eq.field("received")) - not_yet_received
        in_flight = (not_yet_received + gap_to_correct(eq, own, gap, 0, 0)) * connected / WHOLE.step
        for mode, coefficient in row.items():
            eq.before_step(mode.applied, mode.applied + coefficient * in_flight)
        # While connected, the bodies carry all of the part's inertia. It is stored at each tick,
        # since a change to any of the part's inputs writes the part's own inertia back.
        inertia = where(connected, NO_INERTIA, eq.derived("own_inertia"))
        eq.on_tick.append(store(part.inertia, inertia))


class _Hinge(_Slider):
    unit_swaps: ClassVar[dict[str, str]] = RotaryPort.unit_swaps


_SOLVED: dict[str, type[_SolvedPort]] = {
    "hinge": _Hinge,
    "slider": _Slider,
    "rope": _Rope,
    "mesh": _Mesh,
}


@cache
def _solved_class(kind: str, earlier: int) -> type[_SolvedPort]:
    """A class with a field `lever<n>` for each entry left of the diagonal in its row of L."""

    def coefficient(mode: int) -> tuple[Any, float]:
        return Annotated[float, Number(f"Its speed per unit of mode {mode}'s", wired=True)], 0.0

    coefficients: dict[str, Any] = {f"lever{n}": coefficient(n) for n in range(1, earlier + 1)}
    solved: type[_SolvedPort] = create_model(
        "SolvedBodyPort", __base__=_SOLVED[kind], __module__=__name__, **coefficients
    )
    solved.earlier = earlier
    solved.dofs_acted_on = earlier + 1 + 2 * (kind in JOINT_KINDS)
    return solved
