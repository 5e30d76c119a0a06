"""Flanges: plain speed and torque signals between a part and a host's own mechanical model.

Whichever signal is the input, a hidden degree of freedom that is rigid with the part stands for the
host. Before each step the flange gives it an inertia and a torque, so that the host's load takes
part in the implicit solve.
"""

from typing import Annotated, ClassVar, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._declaration.document import Kinds, Nested
from .._declaration.element import Element
from .._declaration.equations import WHOLE, KindEquations
from .._declaration.fields import Number
from .._declaration.formula import Formula, maximum, where
from .flange_alarm import declare_alarm
from .shaft_ports import NO_INERTIA

# What follows a part's name in the name of its flange.
FLANGE = "flange"
SUFFIX = "." + FLANGE
# A speed flange assumes the first share of the stated inertia, and corrects its estimate of the
# load by the second share of each step's error. Higher values couple more stiffly. These are stable
# for a host with at least 0.4 times the stated inertia, whether its speed is fresh or a step old.
TRUSTED_SHARE, _LOAD_GAIN = 0.4, 0.2
# Under a steady torque it then yields like a spring of this many times inertia / step².
HOLDING_STIFFNESS = TRUSTED_SHARE / (1 / _LOAD_GAIN + 1)
# The gains use the longest recent step, the *horizon*, which shrinks by this factor each step.
_HORIZON_DECAY = 0.9

_Linear = TypeVar("_Linear", float, Formula, NDArray[np.float64])


class Host(Element):
    """A hidden degree of freedom that stands for the other side of a flange, port or drive."""

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        (dof,) = eq.ends
        eq.define(dof.is_port, 1)
        eq.start(dof.inertia, NO_INERTIA)


class Load(Element):
    """What the host hangs on a flange, linearised. Only `shaftnet check` reads it."""

    _takes_expressions: ClassVar[bool] = True
    _is_solved: ClassVar[bool] = False

    inertia: (
        Annotated[float, Number("Inertia whose speed the host integrates", "kg.m2", positive=True)]
        | None
    ) = None
    slope: Annotated[float, Number("The load's torque per speed", "N.m.s/rad", minimum=0)] = 0.0
    stiffness: Annotated[float, Number("The load's torque per angle", "N.m/rad", minimum=0)] = 0.0


def _alarms(hint: str) -> tuple[str, ...]:
    return (
        "the coupling gains energy: the signals are a step old, and the host's load is too stiff "
        f"for its damping at this step; shorten the step, damp the load, or {hint}",
        "the coupling chatters or diverges: each side overcorrects the other's last step; "
        f"shorten the step, or {hint}",
    )


class Flange(Element):
    """What a flange has in either causality."""

    dofs_acted_on: ClassVar[int] = 2
    _takes_expressions: ClassVar[bool] = True

    input: str
    load: Annotated[Load, Nested("The host's load, for `shaftnet check`", Load)] | None = None

    @classmethod
    def label(cls, name: object) -> str:
        return "" if name is None else f"flange {name!r}"


def _join_host(eq: KindEquations) -> Formula:
    """Makes the part rigid with the host. Returns the torque on the host."""
    part, host = eq.ends
    # part - host = 0
    joint = eq.hold({part: 1, host: -1})
    eq.output(speed=part.speed, angle=part.angle, torque=joint.torque, work=host.work)
    return joint.torque


def _set_host_load(eq: KindEquations, damping: Formula, torque: Formula) -> None:
    """Over the step, the load on the part is  torque - damping (end speed - start speed)."""
    _, host = eq.ends
    eq.before_step(host.inertia, maximum(damping * WHOLE.step, NO_INERTIA))
    eq.before_step(host.applied, torque)


class TorqueFlange(Flange):
    """Torque in, speed and angle out. The network owns the inertia at the flange."""

    alarms: ClassVar[tuple[str, ...]] = _alarms(
        "connect the flange's `slope`; if the host has an inertia there, move it into the part or "
        'use input = "speed"'
    )

    input: Literal["torque"] = "torque"
    torque: Annotated[float, Number("Torque of the host on the part", "N.m", wired=True)] = 0.0
    slope: Annotated[
        float,
        Number(
            "How much that torque falls as the part speeds up; 0 if unknown", "N.m.s/rad", minimum=0
        ),
    ] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        part, host = eq.ends
        sent, load = _join_host(eq), eq.field("torque")
        _set_host_load(eq, eq.field("slope"), load)
        # Through the last step, the host saw the speed that the step started with.
        start_speed = eq.memory()
        eq.before_step(start_speed, part.speed)
        (held_travel,) = eq.history(start_speed * WHOLE.step, 1)
        declare_alarm(eq, sent, part.speed, host.work, -load * held_travel)


def next_load(load: _Linear, gained: _Linear, seen: _Linear, share: "_Linear | float") -> _Linear:
    """Updates the estimate of the host's `load`: all torques on it but the flange's.

    The estimate moves towards the value that balances the host's last step,

        gained = share (seen + load)

    where `gained` is the host's gain of momentum and `share` is the step, both divided by the
    horizon, and `seen` is the flange's torque in that step.
    """
    return load + (gained - (seen + load) * share) * _LOAD_GAIN


class SpeedFlange(Flange):
    """Speed in, torque out. The host owns `inertia`, and integrates the speed."""

    alarms: ClassVar[tuple[str, ...]] = _alarms(
        "lower the flange's `inertia` to what the host has rigid with the part; the host must "
        "step at least as often as the network"
    )

    input: Literal["speed"] = "speed"
    inertia: Annotated[
        float,
        Number(
            "The host's inertia that is rigid with the part", "kg.m2", positive=True, initial=True
        ),
    ]
    speed: Annotated[float, Number("The host's speed", "rad/s", wired=True)] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        part, host = eq.ends
        sent, given = _join_host(eq), eq.field("speed")
        speed, horizon, load = eq.memory(), eq.memory(), eq.memory()
        (last_step,) = eq.history(WHOLE.step, 1)
        (last_speed,) = eq.history(speed, 1)
        # Under a Jacobi master, the latest change of speed came from the torque two steps ago.
        _, torque_seen = eq.history(sent, 2)

        # Some hosts feed 0 until the other side has stepped.
        eq.before_step(speed, where(last_step + abs(given), given, part.speed))
        # The host may hold a short step's torque through a long one, so gains follow the long ones.
        eq.before_step(horizon, maximum(WHOLE.step, horizon * _HORIZON_DECAY))
        damping = eq.field("inertia") * TRUSTED_SHARE / horizon
        change = where(last_step, speed - last_speed, 0)
        eq.before_step(load, next_load(load, change * damping, torque_seen, last_step / horizon))
        # torque on the part = load + damping (host's speed - part's end speed)
        _set_host_load(eq, damping, load + damping * (speed - part.speed))
        declare_alarm(
            eq, sent, speed, host.work, torque_seen * last_step * (speed + last_speed) / 2
        )


FLANGE_TABLES = Kinds.of("flange", {"torque": TorqueFlange, "speed": SpeedFlange}, key="input")
