"""Flanges: plain speed and torque signals between a part and a host's own mechanical model.

In both causalities the host is a hidden port that is rigid with the part. Before each step the
flange gives that port an inertia and a torque, so the host's load takes part in the implicit solve.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from ._blueprint import WHOLE, Blueprint, Record
from ._element import Element
from ._errors import suggest
from ._fields import Field, Number
from ._formula import Formula, maximum

# What follows a part's name in the name of its flange.
SUFFIX = ".flange"
# The solver needs some inertia on every dof (kg·m²).
_NO_INERTIA = 1e-30


class Host(Element):
    """The dof that stands for what is outside a flange."""

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        (dof,) = plan.ends
        plan.keep(dof.is_port, 1)
        plan.start(dof.inertia, _NO_INERTIA)


class Flange(Element):
    """What a flange has in either causality."""

    dofs_acted_on: ClassVar[int] = 2

    input: str

    @classmethod
    def label(cls, name: object) -> str:
        return "" if name is None else f"flange {name!r}"

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        part, host = plan.ends
        # part - host = 0, so the row's torque acts on the host.
        joint = plan.hold({part: 1, host: -1})
        cls.declare_host(plan, joint)
        plan.report(speed=part.speed, angle=part.angle, torque=joint.torque, work=host.work)

    @classmethod
    def declare_host(cls, plan: Blueprint, joint: Record) -> None:
        raise NotImplementedError


def _pose_host(plan: Blueprint, inertia: Formula, torque: Formula) -> None:
    """Over the step, the load on the part is  torque - inertia Δspeed / step."""
    _, host = plan.ends
    plan.before_step(host.inertia, maximum(inertia, _NO_INERTIA))
    plan.before_step(host.applied, torque)


class TorqueFlange(Flange):
    """Torque in, speed and angle out. The network owns the inertia at the flange."""

    input: Literal["torque"] = "torque"
    torque: Annotated[float, Number("Torque of the host on the part", "N.m", wired=True)] = 0.0
    slope: Annotated[
        float,
        Number(
            "How much that torque falls as the part speeds up; 0 if unknown", "N.m.s/rad", minimum=0
        ),
    ] = 0.0

    @classmethod
    def declare_host(cls, plan: Blueprint, joint: Record) -> None:
        _pose_host(plan, plan.field("slope") * WHOLE.step, plan.field("torque"))


class SpeedFlange(Flange):
    """Speed in, torque out. The host owns `inertia`, and integrates the speed."""

    input: Literal["speed"] = "speed"
    inertia: Annotated[
        float,
        Number(
            "The host's inertia that is rigid with the part", "kg.m2", positive=True, initial=True
        ),
    ]
    speed: Annotated[float, Number("The host's speed", "rad/s", wired=True)] = 0.0

    @classmethod
    def declare_host(cls, plan: Blueprint, joint: Record) -> None:
        part, _ = plan.ends
        inertia = plan.field("inertia")
        seat = plan.field("speed") + joint.torque * WHOLE.step / inertia * 0.5
        _pose_host(plan, inertia, inertia * (seat - part.speed) / WHOLE.step)


_CAUSALITIES: dict[str, type[Flange]] = {"torque": TorqueFlange, "speed": SpeedFlange}


@dataclass(frozen=True)
class FlangeField(Field):
    def check(self, value: object) -> Flange:
        if isinstance(value, TorqueFlange | SpeedFlange):
            return value
        if not isinstance(value, Mapping):
            raise ValueError('give a table, such as { input = "torque" }')
        if (flange_class := _CAUSALITIES.get(str(value.get("input")))) is None:
            fault = "unknown input" if "input" in value else "`input` is missing"
            raise ValueError(f"{fault}; {suggest(value.get('input', ''), _CAUSALITIES)}")
        return flange_class(**{str(key): item for key, item in value.items()})

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [flange.model_json_schema() for flange in _CAUSALITIES.values()]}
