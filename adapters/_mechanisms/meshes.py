"""Gear meshes between bodies. The teeth push at the contact point, along their normal.

The phase comes from the bodies' poses, not from a sum of speeds, so it cannot drift.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, NamedTuple

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Name, Number, Word

from .._bodies.constraints import ConstraintRow
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._bodies.substeps import blow_up
from .._common.geometry import (
    Pose,
    Triple,
    align_x,
    cross,
    dot,
    minus,
    perpendicular_part,
    plus,
    scaled,
    transposed,
    unit,
    unwrap,
)
from .._common.variable_list import VariableList, output
from .._joints.extension import Joints
from .._joints.limits_and_motors import Coordinate
from .._joints.model import Direction
from .transmission import Transmission, Transmissions, rigid_frame

# The pitch points may miss each other by this share of the smaller radius at the start, and by the
# second before the teeth count as parted. The first also bounds the axes' misalignment, in rad.
_FITTING, _PARTED = 0.01, 0.5
_PARALLEL = ("spur", "internal")
_OUTPUTS = (
    output("force", "N", "Of a's teeth on b's, the way that a turns or a worm points"),
    output("slip", "m", "By how much a's teeth are ahead of b's"),
)
_Radius = Annotated[float, Number("Pitch radius", "m", positive=True)]


class MeshFields(Element):
    noun: ClassVar[str] = "a mesh"

    name: Annotated[str, Name("A name that no other mesh has")]
    kind: Annotated[str, Word("The kind of gear pair", (*_PARALLEL, "bevel", "worm", "rack"))] = (
        "spur"
    )
    a: Annotated[str, Name("The body or marker at the centre of the pinion or worm")]
    b: Annotated[str, Name("The same for the other gear, or on the rack's pitch line")]
    radius_a: _Radius
    radius_b: _Radius | None = None
    axis_a: Annotated[Sequence[float], Direction("The axis of `a`, in its frame")] = (0, 0, 1)
    axis_b: Annotated[
        Sequence[float], Direction("That of `b`, or a rack's length, in its frame")
    ] = (0, 0, 1)
    lead: Annotated[
        float,
        Number(
            "A worm's advance per turn; negative if left-handed", "m", text_units=("m", "m/rev")
        ),
    ] = 0.0

    def conflicts(self) -> Iterator[str]:
        if self.kind == "rack" and self.radius_b:
            yield "a rack has no `radiusB`; remove it"
        elif self.kind != "rack" and not self.radius_b:
            yield "`radiusB` is missing; add it (the pitch radius of `b`, in m)"
        elif self.kind == "internal" and self.radius_a >= (self.radius_b or 0):
            yield "`b` is the ring, so `radiusB` must be the larger; swap the two gears"
        if self.kind == "worm" and not self.lead:
            yield "`lead` is missing or 0; add it (the thread's advance per turn, in m)"
        elif self.kind != "worm" and self.lead:
            yield "only a worm has a `lead`; remove it"


class _Gear(NamedTuple):
    """In the world's axes. `mark` is fixed in the gear, and `toward` points at the contact."""

    centre: Triple
    axis: Triple
    mark: Triple
    toward: Triple

    @property
    def tangent(self) -> Triple:
        return cross(self.axis, self.toward)

    @property
    def angle(self) -> float:
        return math.atan2(dot(self.mark, self.tangent), dot(self.mark, self.toward))


class Mesh(Transmission):
    saved = ("_angles",)

    def __init__(self, fields: MeshFields, world: JointedStepper, variables: VariableList) -> None:
        super().__init__(fields, world, variables)
        self._fields = fields
        frames = rigid_frame(world, "a", fields.a), rigid_frame(world, "b", fields.b)
        self._bodies = [frame.body for frame in frames]
        if frames[0].body == frames[1].body or all(map(world.is_static, self._bodies)):
            raise ModelError("its gears cannot move against each other; put them on two bodies")
        self._frames = [
            frame.pose.then(Pose((0.0, 0.0, 0.0), align_x(axis)))
            for frame, axis in zip(frames, (fields.axis_a, fields.axis_b), strict=True)
        ]
        self._smaller = min(fields.radius_a, fields.radius_b or math.inf)
        a, b = gears = self._gears(world.poses)
        self._check_fit(a, b)
        self._check_bearings(a, b)
        # How far the teeth of each move along the normal, for each radian that it turns.
        self._arms = (
            -fields.lead / math.tau if fields.kind == "worm" else fields.radius_a,
            math.copysign(fields.radius_b or 0.0, dot(self._normal(a), b.tangent)),
        )
        # Each gear's angle from the contact, unwrapped.
        self._angles = [gear.angle for gear in gears]
        self._start = self._phase(a, b, self._angles)
        self._outputs = variables.add("meshes", fields.name, _OUTPUTS)
        self._last_poses: Sequence[Pose] | None = None

    def _gears(self, poses: Sequence[Pose]) -> tuple[_Gear, _Gear]:
        first, second = (poses[n].then(f) for n, f in zip(self._bodies, self._frames, strict=True))
        (axis_a, mark_a, _), (axis_b, mark_b, _) = (transposed(f.rotation) for f in (first, second))
        kind, apart = self._fields.kind, minus(second.position, first.position)
        if kind in ("worm", "rack"):
            square = unit(cross(axis_a, axis_b))
            toward_a = scaled(square, math.copysign(1, dot(square, apart)))
            toward_b = scaled(toward_a, -1)
        else:
            side = -1 if kind == "internal" else 1
            toward_a = scaled(unit(perpendicular_part(apart, axis_a)), side)
            toward_b = scaled(unit(perpendicular_part(apart, axis_b)), -1)
        return (
            _Gear(first.position, axis_a, mark_a, toward_a),
            _Gear(second.position, axis_b, mark_b, toward_b),
        )

    def _normal(self, a: _Gear) -> Triple:
        """The tooth normal. A worm's leans from its axis by the lead angle, and is scaled to 1
        along that axis."""
        if self._fields.kind == "worm":
            return plus(a.axis, a.tangent, -self._fields.lead / (math.tau * self._fields.radius_a))
        return a.tangent

    def _pitch_points(self, a: _Gear, b: _Gear) -> tuple[Triple, Triple]:
        """Each gear's pitch point; they coincide if the gears fit. The contact may lie anywhere
        along the axis of a spur gear, a worm or a rack."""
        fields = self._fields
        on_a = plus(a.centre, a.toward, fields.radius_a)
        on_b = plus(b.centre, b.toward, fields.radius_b or 0.0)
        if fields.kind != "bevel":
            on_a = plus(on_a, a.axis, dot(minus(on_b, on_a), a.axis))
        if fields.kind == "rack":
            on_b = plus(on_b, b.axis, dot(minus(on_a, on_b), b.axis))
        return on_a, on_b

    def _check_fit(self, a: _Gear, b: _Gear) -> None:
        kind, sine = self._fields.kind, math.hypot(*cross(a.axis, b.axis))
        if kind in _PARALLEL and sine > _FITTING:
            raise ModelError(
                'its axes are not parallel; correct `axisA` or `axisB`, or use "bevel"'
            )
        if kind in ("worm", "rack") and abs(dot(a.axis, b.axis)) > _FITTING:
            raise ModelError("its axes are not at a right angle; correct `axisA` or `axisB`")
        if (gap := math.dist(*self._pitch_points(a, b))) > _FITTING * self._smaller:
            raise ModelError(
                f"its pitch circles miss each other by {gap:.3g} m; move a gear, or fix a radius"
            )

    def _check_bearings(self, a: _Gear, b: _Gear) -> None:
        """A gear on a hinge that lies across its axis would jam the other."""
        joints = found.by_name.values() if (found := self._world.find(Joints)) else ()
        for key, gear, body in zip("ab", (a, b), self._bodies, strict=True):
            own = [joint for joint in joints if body in (joint.near.body, joint.far.body)]
            is_gear = not self._world.is_static(body) and (key, self._fields.kind) != ("b", "rack")
            if is_gear and [joint.fields.kind for joint in own] == ["hinge"]:
                turning = transposed(own[0].frames[0].rotation)[0]
                if math.hypot(*cross(turning, gear.axis)) > _FITTING:
                    raise ModelError(
                        f"`{key}` turns on joint {own[0].fields.name!r}, whose axis is not the "
                        f"gear's; fix that `axis` (y if unset) or `axis{key.upper()}` (z if unset)"
                    )

    def _phase(self, a: _Gear, b: _Gear, angles: Sequence[float]) -> float:
        """phase = arm_a angle_a − arm_b angle_b + how far a worm or a pinion has moved along."""
        along = {"worm": a.axis, "rack": a.tangent}.get(self._fields.kind)
        moved = dot(along, minus(a.centre, b.centre)) if along else 0.0
        return self._arms[0] * angles[0] - self._arms[1] * angles[1] + moved

    def _angles_after(self, gears: Sequence[_Gear], h: float) -> list[float]:
        """Unwraps around the angles that the speeds predict, even past half a turn a sub-step."""
        return [
            unwrap(gear.angle, angle + h * rate)
            for gear, angle, rate in zip(gears, self._angles, self._rates, strict=True)
        ]

    def _rates_from_contact(self, a: _Gear, b: _Gear) -> list[float]:
        """Each gear's spin, less that of the line of centres about its axis."""
        spins, velocities = [], []
        for gear, body in zip((a, b), self._bodies, strict=True):
            twist = self._world.twists[body]
            arm = minus(gear.centre, self._world.poses[body].position)
            spins.append(twist[3:])
            velocities.append(plus(twist[:3], cross(twist[3:], arm)))
        if self._fields.kind in ("worm", "rack"):
            relative = minus(*spins)
            return [dot(relative, a.axis), -dot(relative, b.axis)]
        apart, parting = minus(a.centre, b.centre), minus(*velocities)
        return [
            dot(spin, gear.axis) - dot(parting, gear.tangent) / dot(apart, gear.toward)
            for gear, spin in zip((a, b), spins, strict=True)
        ]

    def _update(self, h: float = 0.0) -> None:
        """Updates the angles, the slip and the Jacobian to poses that are `h` later than the
        last."""
        world = self._world
        self._last_poses, (a, b) = world.poses, self._gears(world.poses)
        self._rates = self._rates_from_contact(a, b)
        self._angles = self._angles_after((a, b), h)
        normal, (on_a, on_b) = self._normal(a), self._pitch_points(a, b)
        self._gap = math.dist(on_a, on_b)
        self._slip = self._phase(a, b, self._angles) - self._start
        self._jacobian = [
            *world.along(self._bodies[0], on_a, normal),
            *world.along(self._bodies[1], on_b, scaled(normal, -1)),
        ]

    def coordinate(self) -> Coordinate:
        if self._last_poses is not self._world.poses:
            self._update()
        return Coordinate(self._slip, self._world.speed(self._jacobian), 0.0, self._jacobian)

    def _make_row(self, h: float) -> ConstraintRow:
        coord, later = self.coordinate(), self._gears(self._world.predict(h))
        slip = self._phase(*later, self._angles_after(later, h)) - self._start
        convective = (slip - coord.value) / h - coord.rate
        speed = -coord.value / self._world.max_sub_step - convective
        return ConstraintRow(coord.jacobian, speed, structural=True, at_any_spin=True)

    def after_substep(self, h: float) -> None:
        super().after_substep(h)
        self._update(h)
        if self._gap > _PARTED * self._smaller:
            raise blow_up(f"the gears of mesh {self._fields.name!r} parted by {self._gap:.3g} m")

    def _report(self, force: float) -> None:
        self._values[self._outputs] = 0.0 - force, self.coordinate().value


class Meshes(Transmissions):
    keys = ("meshes",)
    fields = MeshFields
    kind = Mesh
