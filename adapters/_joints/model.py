"""A joint's fields, and the table of keys that each kind of joint takes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic.alias_generators import to_camel

from shaftnet.core._base.errors import ModelError, suggest
from shaftnet.core._declaration.document import Key, Kinds, Nested, Table, keys_of
from shaftnet.core._declaration.element import Element, quantities_of, unit_problems
from shaftnet.core._declaration.fields import Field, Name, Number, Switch, Vector, Word

from .._bodies.model import WORLD

AXES = ("linX", "linY", "linZ", "angX", "angY", "angZ")
# A vector shorter than this has no direction.
NO_LENGTH = 1e-9
_ZEROS = (0, 0, 0)


class Direction(Vector):
    def check(self, value: object) -> tuple[float, ...]:
        numbers = super().check(value)
        if math.hypot(*numbers) < NO_LENGTH:
            raise ValueError("give a direction, not zeros")
        return numbers


class Positions(Field):
    def check(self, value: object) -> tuple[tuple[float, ...], ...]:
        if not isinstance(value, list | tuple | np.ndarray):
            raise ValueError("give a list of [x, y, z] points")
        points = []
        for number, point in enumerate(value, start=1):
            try:
                points.append(Vector("", "m").check(point))
            except ValueError as hint:
                raise ValueError(f"point {number} is no position; {hint}") from None
        return tuple(points)

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": Vector("").json_schema(), "minItems": 2}


class AxisNames(Field):
    def check(self, value: object) -> tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise ValueError('give a list of axes, such as ["linX", "angZ"]')
        for name in value:
            _check_axis(name)
        return tuple(name for name in AXES if name in value)

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"enum": list(AXES)}}


class ByAxis(Nested):
    """One table for each of some axes. A range may be a pair in place of its table."""

    @cached_property
    def table(self) -> Table:
        name = super().table.name
        pair = Vector("", lengths=(2,)) if self.holds is AxisLimit else None
        by_axis = {axis: Key(Nested(f"Of {axis}", self.holds, otherwise=pair)) for axis in AXES}
        return Table(name + "s", by_axis)

    def check(self, value: object) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError("give a table whose keys are axes, such as angZ")
        built = {}
        for name, entry in value.items():
            _check_axis(name)
            if self.holds is AxisLimit and isinstance(entry, list | tuple) and len(entry) == 2:
                entry = {"min": entry[0], "max": entry[1]}
            try:
                built[name] = self.table.keys[name].field.check(entry)
            except ValueError as error:
                raise ModelError(*str(error).splitlines()).within(name) from None
        return built


def _check_axis(name: object) -> None:
    if not isinstance(name, str) or name not in AXES:
        raise ValueError(f"{name!r} is no axis; {suggest(name, AXES)}")


# An FMU's input has to be finite, so a limit this far out stands for none.
NO_LIMIT = 1e9
MOTOR_MODES = ("none", "velocity", "position")
MOTOR_MODELS = ("acceleration", "force")
ENDS, CURVES = ("capped", "open"), ("smooth", "linear")
FREE_AXES = {"fixed": (), "hinge": ("angX",), "ball": AXES[3:], "prismatic": ("linX",)}

_COMMON = (
    *("name", "kind", "body", "connected", "active", "collide_connected", "break_force"),
    *("local_anchor", "region", "remote_region"),
)
_ANCHORED = (*_COMMON, "remote_anchor", "latch_reach")
_FRAMED = (*_ANCHORED, "axis", "remote_axis", "break_torque")
_MOTOR = tuple(
    f"motor_{word}"
    for word in ("mode", "target", "velocity", "stiffness", "damping", "max_force", "model")
)
_DRIVEN = (*_FRAMED, *_MOTOR, "stiffness", "damping", "axis_limits", "axis_motors")
_RANGE = ("limited", "limit_min", "limit_max")
FIELDS_OF: Mapping[str, tuple[str, ...]] = {
    "fixed": _FRAMED,
    "hinge": (*_DRIVEN, *_RANGE, "yield_torque"),
    "ball": (*_DRIVEN, "swing_limit", "twist_limit", "yield_torque"),
    "prismatic": (*_DRIVEN, *_RANGE, "yield_force"),
    "spring": (*_ANCHORED, "stiffness", "damping", "rest_length"),
    "rope": (*_ANCHORED, "max_distance", "yield_force", "reel_speed"),
    "generic": (*_DRIVEN, "locked_axes", "yield_force", "yield_torque"),
    "rail": (*_COMMON, *_MOTOR, "path", "closed", "path_ends", "curve", "tolerance", "friction"),
}

_Mode = Annotated[str, Word("What the motor holds", MOTOR_MODES)]
# The units of an axis that turns, and of one that travels.
_PLACE, _SPEED, _EFFORT = ("deg", "m"), ("rad/s", "m/s"), ("N.m", "N")
# Likewise, and then that of a gain which gives an acceleration.
_STIFFNESS, _DAMPING = ("N.m/rad", "N/m", "1/s2"), ("N.m.s/rad", "N.s/m", "1/s")
_Target = Annotated[
    float, Number("Where a position motor pulls to, in degrees or m", text_units=_PLACE)
]
_Velocity = Annotated[
    float, Number("What a velocity motor holds exactly, in rad/s or m/s", text_units=_SPEED)
]
_Stiffness = Annotated[
    float,
    Number(
        "A position motor's gain on its error, in 1/s2 or as a force per rad or m",
        minimum=0,
        text_units=_STIFFNESS,
    ),
]
_Damping = Annotated[
    float,
    Number(
        "A position motor's gain on its speed, in 1/s or as a force per rad/s or m/s",
        minimum=0,
        text_units=_DAMPING,
    ),
]
_Cap = Annotated[
    float,
    Number(
        "The most that the motor applies, in N.m or N; 0 is no cap", minimum=0, text_units=_EFFORT
    ),
]
_Model = Annotated[str, Word("What a position motor's gains give", MOTOR_MODELS)]
_Low = Annotated[float, Number("Lower end of the range, in degrees or m", text_units=_PLACE)]
_High = Annotated[float, Number("Upper end of the range, in degrees or m", text_units=_PLACE)]


class AxisLimit(Element):
    min: _Low = -NO_LIMIT
    max: _High = NO_LIMIT


class AxisMotor(Element):
    mode: _Mode
    target: _Target = 0.0
    velocity: _Velocity = 0.0
    stiffness: _Stiffness = 100.0
    damping: _Damping = 20.0
    max_force: _Cap = 0.0
    model: _Model = "acceleration"


class Box(Element):
    min: Annotated[Sequence[float], Vector("Its lowest corner", text_unit="m")]
    max: Annotated[Sequence[float], Vector("Its highest corner", text_unit="m")]


class Region(Element):
    """Some particles of a soft body."""

    box: Annotated[Box, Nested("Takes every particle in it", Box)] | None = None
    nearest: (
        Annotated[
            Sequence[float], Vector("Takes the one particle nearest to this point", text_unit="m")
        ]
        | None
    ) = None
    space: Annotated[
        str, Word("In `local` space the body spans -0.5 to 0.5", ("local", "world"))
    ] = "local"

    def conflicts(self) -> Iterator[str]:
        if self.space == "local" and (
            quantities_of(self) or (self.box and quantities_of(self.box))
        ):
            yield 'in `local` space a place is a share of the body; for lengths add space = "world"'


class JointFields(Element):
    """The fields of all kinds together. A field whose unit depends on the kind declares none."""

    noun: ClassVar[str] = "a joint"

    name: Annotated[str, Name("A name that no other joint has")]
    kind: Annotated[str, Word("One of " + ", ".join(FIELDS_OF), tuple(FIELDS_OF))]
    body: Annotated[str, Name("The body or marker at this end")]
    connected: Annotated[str, Name("The body or marker at the other end")] = WORLD
    active: Annotated[bool, Switch("Whether it joins them; off and on again resets a break")] = True
    collide_connected: Annotated[bool, Switch("Whether its two bodies collide")] = True
    break_force: Annotated[
        float, Number("The force that breaks it; 0 is never", "N", minimum=0)
    ] = 0.0
    break_torque: Annotated[
        float, Number("The torque about the anchor that breaks it; 0 is never", "N.m", minimum=0)
    ] = 0.0
    latch_reach: (
        Annotated[float, Number("It joins once its anchors are this near", "m", positive=True)]
        | None
    ) = None

    local_anchor: Annotated[Sequence[float], Vector("Its anchor, in the frame of `body`", "m")] = (
        _ZEROS
    )
    remote_anchor: (
        Annotated[Sequence[float], Vector("The other anchor, in the frame of `connected`", "m")]
        | None
    ) = None
    axis: Annotated[Sequence[float], Direction("The joint's X, in the frame of `body`")] = (0, 1, 0)
    remote_axis: Annotated[
        Sequence[float], Vector("The joint's X, in the frame of `connected`; zeros take `axis`")
    ] = _ZEROS
    region: (
        Annotated[Region, Nested("The particles that it holds of a soft `body`", Region)] | None
    ) = None
    remote_region: (
        Annotated[Region, Nested("The particles that it holds of a soft `connected`", Region)]
        | None
    ) = None

    limited: Annotated[bool, Switch("Whether limitMin and limitMax hold")] = True
    limit_min: _Low = -NO_LIMIT
    limit_max: _High = NO_LIMIT
    swing_limit: Annotated[float, Number("Half-angle of the cone; negative is free", "deg")] = -1.0
    twist_limit: Annotated[float, Number("Twist either way; negative is free", "deg")] = -1.0
    locked_axes: Annotated[Sequence[str], AxisNames("The axes that it holds")] = ()
    axis_limits: Annotated[
        Mapping[str, AxisLimit], ByAxis("The range of each of some free axes", AxisLimit)
    ] = {}
    axis_motors: Annotated[
        Mapping[str, AxisMotor], ByAxis("A motor for each of some free axes", AxisMotor)
    ] = {}

    motor_mode: _Mode = "none"
    motor_target: _Target = 0.0
    motor_velocity: _Velocity = 0.0
    motor_stiffness: _Stiffness = 100.0
    motor_damping: _Damping = 20.0
    motor_max_force: _Cap = 0.0
    motor_model: _Model = "acceleration"

    stiffness: Annotated[
        float,
        Number(
            "Of a spring joint, in N/m; else of a spring back to zero, in 1/s2. "
            "Negative takes 100 N/m, or no spring",
            text_units=_STIFFNESS[1:],
        ),
    ] = -1.0
    damping: Annotated[
        float,
        Number(
            "Of a spring joint, in N.s/m; else of the free axes, in 1/s. "
            "Negative takes 10 N.s/m, or no damper",
            text_units=_DAMPING[1:],
        ),
    ] = -1.0
    rest_length: Annotated[
        float, Number("Its length with no force; negative keeps the one that it has", "m")
    ] = -1.0
    max_distance: Annotated[float, Number("The rope's length", "m", positive=True)] | None = None
    yield_force: Annotated[
        float,
        Number(
            "Free travels hold below this, and a rope pays out at it; 0 is no yield", "N", minimum=0
        ),
    ] = 0.0
    yield_torque: Annotated[
        float,
        Number("Free angles hold below this, and turn at it; 0 is no yield", "N.m", minimum=0),
    ] = 0.0
    reel_speed: Annotated[
        float, Number("Speed at which a rope with a yield winds in", "m/s", positive=True)
    ] = 1.0

    path: Annotated[
        Sequence[Sequence[float]],
        Positions("Points in the frame of `connected`: at least 2, or 3 for a loop"),
    ] = ()
    closed: Annotated[bool, Switch("Whether the path is a loop")] = False
    # Files say `ends`, which every element has as a property.
    path_ends: Annotated[str, Word("At an `open` end the point runs off", ENDS)] = "capped"
    curve: Annotated[str, Word("A cubic spline through the points, or straight runs", CURVES)] = (
        "smooth"
    )
    tolerance: Annotated[
        float,
        Number("A point further off the path as a step begins is put back", "m", positive=True),
    ] = 0.01
    friction: Annotated[
        float, Number("Coefficient on the force that holds it to the path", minimum=0)
    ] = 0.0

    @property
    def free_axes(self) -> tuple[str, ...]:
        if self.kind == "generic":
            return tuple(name for name in AXES if name not in self.locked_axes)
        return FREE_AXES.get(self.kind, ())

    def conflicts(self) -> Iterator[str]:
        yield from unit_problems(self, self.unit_of)
        for key in ("axis_limits", "axis_motors"):
            for axis, each in getattr(self, key).items():
                unit_of = partial(axis_unit, {axis[:3]}, getattr(each, "model", ""))
                yield from (f"{to_camel(key)}: {axis}: {p}" for p in unit_problems(each, unit_of))

    def unit_of(self, name: str, field: Number) -> str | None:
        if name in ("stiffness", "damping"):
            return field.text_units[self.kind != "spring"]
        return axis_unit({axis[:3] for axis in self.free_axes}, self.motor_model, name, field)


def axis_unit(ways: set[str], model: str, name: str, field: Number) -> str | None:
    """`ways` holds "ang" if the axes turn, and "lin" if they travel."""
    if not field.text_units:
        return field.unit
    if field.text_units in (_STIFFNESS, _DAMPING) and model == "acceleration":
        return field.text_units[-1]
    if len(ways) > 1:
        raise ValueError(
            "it both turns and travels; give it for one axis, in `axisMotors` or `axisLimits`"
        )
    return field.text_units[ways != {"ang"}]


# These may also be given by component, as `axisZ`.
VECTORS = ("localAnchor", "remoteAnchor", "axis", "remoteAxis")


def _table(kind: str) -> Table:
    fields = keys_of(JointFields, set(FIELDS_OF[kind]) - {"kind"})
    keys = {"ends" if name == "pathEnds" else name: key for name, key in fields.items()}
    for name in keys.keys() & {"maxDistance", "path"}:
        keys[name] = replace(keys[name], required=True)
    for name in (name for name in VECTORS if name in fields):
        for axis in "XYZ":
            keys[name + axis] = Key(Number(f"The {axis.lower()} of `{name}`"), listed=False)
    if kind == "hinge":
        keys["minAngle"] = replace(keys["limitMin"], listed=False)
        keys["maxAngle"] = replace(keys["limitMax"], listed=False)
    return Table(kind, keys)


JOINT = Kinds("joint", {kind: _table(kind) for kind in FIELDS_OF})
