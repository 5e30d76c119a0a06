"""Each kind of actuator, with its fields."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from shaftnet.core._declaration.document import Nested
from shaftnet.core._declaration.element import Element, quantities_of
from shaftnet.core._declaration.equations import UNLIMITED
from shaftnet.core._declaration.fields import Name, Number, Switch, Text, Vector
from shaftnet.core._declaration.sizes import degrees_for_radians

from .fields import Aim, Amount, Arc, Choices, Direction, Shift, UnitVector
from .profiles import Profile, ProfileField, shape_over
from .waveforms import Waveform

_MODES = ("unstoppable", "jammable", "switchable")
_Axis = Annotated[Aim, Direction("What it turns a body about")]
_Speed = Annotated[float, Number("Speed to hold", "rad/s")]
_MaxTorque = Annotated[
    float, Number("Most torque that it gives; a jammable spin needs it", "N.m", minimum=0)
]
_Gain = Annotated[
    float, Number("Torque per speed error; rigid if unset", "N.m.s/rad", positive=True)
]
_StallTime = Annotated[float, Number("How long it is held before it has stalled", "s", minimum=0)]
_HostInertia = Annotated[
    float, Number("With no node: the least inertia that it turns", "kg.m2", positive=True)
]


class Actuator(Element):
    noun: ClassVar[str] = "an actuator"

    name: Annotated[str, Name("A name that no other actuator has")]
    kind: str
    node: Annotated[str, Text("The body or part that it acts on; if unset, the host")] | None = None
    command: Annotated[float, Number("Multiplier at the start, such as a throttle")] = 1.0
    on: Annotated[bool, Switch("Whether it is on at the start")] = True

    @property
    def law(self) -> str:
        """What its drive does: "push", "motor", "turn" or "blade"."""
        return self.kind if self.kind in ("motor", "blade") else "push"

    @property
    def verbs(self) -> tuple[str, ...]:
        return ("command", "on", "off", "fire")

    @property
    def settings(self) -> dict[str, float]:
        """Those of SETTINGS that it has, as they start."""
        stated = {key: getattr(self, key) for key in ("magnitude", "speed") if hasattr(self, key)}
        if self.law == "motor":
            most = getattr(self, "max_torque", None)
            stated["maxTorque"] = UNLIMITED if most is None else most
        return stated

    @property
    def is_linear(self) -> bool:
        """Whether it gives a force. An impulse with no `dir` is an angular one."""
        return self.kind in ("force", "blade") or getattr(self, "dir", None) is not None


class Over(Element):
    angle: Annotated[str, Text("The body or part whose angle it follows")] | None = None
    turns: Annotated[float, Number("Turns to one cycle")] = 1.0
    axis: Annotated[Aim, Direction("What that body turns about")] | None = None
    phase: Annotated[str, Name("The actuator whose phase it follows")] | None = None
    sensor: Annotated[str, Name("The input that it follows")] | None = None

    @property
    def variables(self) -> list[str]:
        return [key for key in ("angle", "phase", "sensor") if getattr(self, key)]


class Profiled(Actuator):
    axis: _Axis | None = None
    profile: Annotated[Profile, ProfileField("How it varies")] = Profile()
    over: Annotated[Over, Nested("What the profile runs over, if not time", Over)] | None = None
    instances: Annotated[
        int, Number("How many copies add up", minimum=1, maximum=1000, integer=True)
    ] = 1
    offset: Annotated[Amount, Shift("How far each copy trails the last", ("rad", "s"))] | None = (
        None
    )

    @property
    def variable(self) -> str:
        return self.over.variables[0] if self.over else "time"

    def shape(self) -> Waveform:
        return shape_over(self.profile, self.variable)

    def shifts(self, shape: Waveform) -> list[float]:
        """How far each instance trails the first, in the profile's variable."""
        if self.offset is None and self.instances > 1 and not shape.repeats:
            raise ValueError("it does not repeat, so instances cannot spread evenly; add `offset`")
        period = shape.span if shape.repeats else 1.0
        shift, unit = self.offset or Amount(period / self.instances)
        if unit == "s" and self.over:
            raise ValueError("with `over` it counts cycles; give `offset` in those, or in degrees")
        if unit == "rad" and not (self.over or shape.repeats):
            raise ValueError("it does not repeat, so it has no degrees; give `offset` in seconds")
        if self.offset and not unit and self.over and shape.repeats and abs(shift) > 1:
            raise ValueError(
                f'offset = {shift:g} is in cycles; give at most 1, or an angle as "{shift:g}deg"'
            )
        if unit == "rad":
            shift *= period / math.tau / (abs(self.over.turns) if self.over else 1)
        return [number * shift for number in range(self.instances)]

    def conflicts(self) -> Iterator[str]:
        if self.offset and "instances" not in self.model_fields_set:
            yield "`offset` only spaces copies; add `instances`, or shift the profile itself"
        if over := self.over:
            if len(over.variables) != 1:
                yield "over: give one of `angle`, `phase` and `sensor`"
                return
            if not over.angle and over.model_fields_set & {"turns", "axis"}:
                yield "over: `turns` and `axis` are for an `angle`; leave them out"
            if _is_in_seconds(self.profile):
                yield "profile: with `over` it counts cycles; give its places in those"
            if not over.turns:
                yield "over: turns = 0: give the turns to one cycle; below 0 runs backwards"
                return
        try:
            self.shifts(self.shape())
        except ValueError as hint:
            yield f"profile: {hint}"


def _is_in_seconds(profile: Profile) -> bool:
    lists = (written for written in quantities_of(profile).values() if isinstance(written, list))
    return any(isinstance(place, str) for keys in lists for place, _ in keys)


def watched_name(actuator: Actuator) -> str | None:
    return actuator.over.angle if isinstance(actuator, Profiled) and actuator.over else None


class Pointed(Profiled):
    magnitude: Annotated[
        float,
        Number("Its size at a command and a profile of 1: in N, or for an impulse N.s or N.m.s"),
    ]
    at: Annotated[Sequence[float], Vector("Where it acts, in the body's frame", "m")] | None = None
    point: Annotated[str, Name("The marker at which it acts")] | None = None
    dir: Annotated[Aim, Direction("The way that it pushes")] | None = None

    @classmethod
    def _units(cls, name: str, field: Number, given: Mapping[str, Any]) -> tuple[str | None, ...]:
        if name != "magnitude":
            return super()._units(name, field, given)
        return ("N" if cls is Force else "N.m.s" if given.get("dir") is None else "N.s",)

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        if self.at and self.point:
            yield "`at` and `point` both say where it acts; keep one"


class Force(Pointed):
    kind: Literal["force"] = "force"


class Impulse(Pointed):
    kind: Literal["impulse"] = "impulse"


class Torque(Profiled):
    kind: Literal["torque"] = "torque"
    magnitude: Annotated[float, Number("Its size at a command and a profile of 1", "N.m")]


class Motor(Profiled):
    kind: Literal["motor"] = "motor"
    speed: _Speed
    max_torque: _MaxTorque | None = None
    gain: _Gain | None = None
    stall_time: _StallTime = 0.5
    inertia: _HostInertia | None = None


class Spin(Actuator):
    kind: Literal["spin"] = "spin"
    axis: _Axis | None = None
    speed: _Speed
    mode: Annotated[Sequence[str], Choices("How it turns", _MODES)] = ("unstoppable",)
    initial_angle: Annotated[float, Number("Angle at t = 0, unless jammable", "rad")] | None = None
    ramp_up: Annotated[
        float, Number("Time from rest to full speed, if switchable", "s", minimum=0)
    ] = 0.0
    ramp_down: Annotated[
        float, Number("Time from full speed to rest, if switchable", "s", minimum=0)
    ] = 0.0
    max_torque: _MaxTorque | None = None
    gain: _Gain | None = None
    stall_time: _StallTime = 0.5
    inertia: _HostInertia | None = None

    @property
    def law(self) -> str:
        return "motor" if "jammable" in self.mode else "turn"

    @property
    def verbs(self) -> tuple[str, ...]:
        return () if self.mode == ("unstoppable",) else ("command", "on", "off")

    def conflicts(self) -> Iterator[str]:
        jams = "jammable" in self.mode
        if jams and "unstoppable" in self.mode:
            yield "mode: what is unstoppable cannot jam; keep one of the two"
        elif jams and self.max_torque is None:
            yield "`maxTorque` is missing; add it (the torque at which it jams)"
        for applies, fields, hint in (
            (jams, ("max_torque", "gain", "stall_time", "inertia"), "make it jammable"),
            ("switchable" in self.mode, ("ramp_up", "ramp_down"), "make it switchable"),
            (self.verbs, ("command", "on"), "make it switchable"),
            (not jams, ("initial_angle",), "give the part or the body its angle"),
        ):
            for field in () if applies else self.model_fields_set.intersection(fields):
                key = type(self).model_fields[field].alias
                yield f"`{key}` does nothing in this mode; leave it out, or {hint}"


class Oar(Element):
    pivot: Annotated[Sequence[float], Vector("The oarlock, in the body's frame", "m")]
    reach: Annotated[
        Sequence[float], Vector("From the oarlock to the blade, at an angle of 0", "m")
    ]
    axis: Annotated[Sequence[float], UnitVector("What it swings about and lifts along")] = (0, 0, 1)
    arc: Annotated[Sequence[float], Arc("Its angles at the catch and at the finish, in rad")]
    period: Annotated[float, Number("Length of a stroke and its recovery", "s", minimum=1e-3)]
    drive: Annotated[float, Number("Share of the period that it pulls; under 1", positive=True)] = (
        0.4
    )
    lift: Annotated[float, Number("How far the blade rises in the recovery", "m")] = 0.25
    feather: Annotated[bool, Switch("Whether it turns edge-on in the recovery")] = True


class Blade(Actuator):
    kind: Literal["blade"] = "blade"
    oar: Annotated[Oar, Nested("The path of the blade", Oar)]
    area: Annotated[float, Number("Area of the blade's face", "m2", positive=True)] = 0.1
    drag_coefficient: Annotated[
        float, Number("Drag coefficient of the blade, face on", minimum=0)
    ] = 1.2

    def conflicts(self) -> Iterator[str]:
        yield from degrees_for_radians("oar: arc", self.oar.arc)
        if self.oar.drive >= 1:
            yield f"oar: drive = {self.oar.drive:g}: give less than 1, to leave time to recover"
        along = sum(r * a for r, a in zip(self.oar.reach, self.oar.axis, strict=True))
        if abs(along) >= math.hypot(*self.oar.reach) * (1 - 1e-12):
            yield "oar: `reach` lies along `axis`, so the blade would not move; point it outwards"


KINDS: dict[str, type[Actuator]] = {
    kind.model_fields["kind"].default: kind for kind in (Force, Impulse, Torque, Motor, Spin, Blade)
}
