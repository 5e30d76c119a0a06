"""Gear meshes between bodies: their fields, and the checks that their gears fit."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Name, Number, Word

from .._bodies.mujoco.engine import PartKind, call, doubles, new
from .._bodies.mujoco.stepper import Stepper
from .._common.geometry import ZERO, Pose, Triple, align_x, cross, dot, to_world, transposed
from .._common.variable_list import VariableList, counter, output
from .._joints.extension import Joints
from .._joints.model import Direction
from .transmission import Transmission, Transmissions, rigid_frame

# The pitch points may miss each other by this share of the smaller radius at the start, and by the
# second before the teeth count as parted. The first also bounds the axes' misalignment, in rad.
_FITTING, _PARTED = 0.01, 0.5
# Teeth of no stated width surely meet up to this offset along the axis, in the smaller radius.
_SURE_OFFSET = 0.1
_PARALLEL = ("spur", "internal")
# In the order of transmissions.c.
_KINDS = (*_PARALLEL, "bevel", "worm", "rack")
_OUTPUTS = (
    output("force", "N", "Of a's teeth on b's, the way that a turns or a worm points"),
    output("slip", "m", "By how much a's teeth are ahead of b's"),
)
_Radius = Annotated[float, Number("Pitch radius", "m", positive=True)]


class MeshFields(Element):
    noun: ClassVar[str] = "a mesh"

    name: Annotated[str, Name("A name that no other mesh has")]
    kind: Annotated[str, Word("The kind of gear pair", _KINDS)] = "spur"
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
    face_width: (
        Annotated[
            float,
            Number(
                "Mean width of the two gears' teeth, or the length of a worm's thread; a gear that "
                "slides off them is free",
                "m",
                positive=True,
            ),
        ]
        | None
    ) = None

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


class Mesh(Transmission):
    kind = PartKind.MESH

    def __init__(self, fields: MeshFields, world: Stepper, variables: VariableList) -> None:
        super().__init__(fields, world, variables)
        frames = rigid_frame(world, "a", fields.a), rigid_frame(world, "b", fields.b)
        self._bodies = [frame.body for frame in frames]
        if frames[0].body == frames[1].body or all(map(world.is_static, self._bodies)):
            raise ModelError("its gears cannot move against each other; put them on two bodies")
        gears = [
            (frame.body, frame.pose.then(Pose(ZERO, align_x(axis))))
            for frame, axis in zip(frames, (fields.axis_a, fields.axis_b), strict=True)
        ]
        self._smaller = min(fields.radius_a, fields.radius_b or math.inf)
        self.c = c = new("sn_mesh", kind=_KINDS.index(fields.kind), lead=fields.lead)
        c.gears[:], c.radii[:] = gears, (fields.radius_a, fields.radius_b or 0.0)
        a, b = (transposed(world.pose(body).then(own).rotation)[0] for body, own in gears)
        c.shaft_angle = math.atan2(math.hypot(*cross(a, b)), dot(a, b))
        c.most_gap, c.most_offset = self._reaches()
        call("sn_mesh_set_up", world.c, c)
        self._check_fit(a, b)
        self._check_bearings(a, b)
        self._list(variables, "meshes", _OUTPUTS)
        c.base.engaged, c.alarm_at = not fields.face_width or c.offset < c.most_offset, -1
        if not fields.face_width:
            alarm = counter("alarm", "1 once it has held gears that are apart along the axis")
            cause = self._doubt(f"its gears are over {c.most_offset:.3g} m apart along their axis")
            c.alarm_at = variables.add(
                "meshes", fields.name, [replace(alarm, alarms=(cause,))]
            ).start
            warn(*self._doubts(a))

    def _reaches(self) -> tuple[float, float]:
        """The gap between the pitch points, and the offset along the axis, that teeth bridge."""
        fields, width, gap = self._fields, self._fields.face_width, _PARTED * self._smaller
        if fields.kind == "bevel":
            return min(gap, width or math.inf), math.inf
        if fields.kind == "worm":
            return gap, (width or fields.radius_b) / 2
        return gap, width or _SURE_OFFSET * self._smaller

    def _doubt(self, cause: str) -> str:
        return (
            f"{MeshFields.label(self._fields.name)}: {cause}, and count as in mesh all the same; "
            "give it a `faceWidth`"
        )

    def _doubts(self, axis: Triple) -> Iterator[str]:
        """What is known before a run of an offset along `axis`, which is that of `a`."""
        if self.c.offset >= self.c.most_offset:
            yield self._doubt(f"its gears start {self.c.offset:.3g} m apart along their axis")
        elif self._fields.kind not in ("bevel", "worm"):
            world = self._world
            branches = {branch.child: branch for branch in world.topology.branches}
            # The branches that carry one gear and not the other.
            between = set[str]()
            for name in (world.names[body] for body in self._bodies):
                while name in branches:
                    between, name = between ^ {name}, branches[name].parent
            for name in sorted(name for name in between if branches[name].freedom == "SLIDE"):
                way = to_world(world.placed(world.frames[name]).rotation, branches[name].axis)
                if abs(dot(way, axis)) > _FITTING:
                    yield self._doubt(f"its gears can slide apart along their axis, with {name!r}")

    def _check_fit(self, a: Triple, b: Triple) -> None:
        """`a` and `b` are the gears' axes, here and below."""
        kind, sine = self._fields.kind, math.hypot(*cross(a, b))
        if kind in _PARALLEL and sine > _FITTING:
            raise ModelError(
                'its axes are not parallel; correct `axisA` or `axisB`, or use "bevel"'
            )
        if kind in ("worm", "rack") and abs(dot(a, b)) > _FITTING:
            raise ModelError("its axes are not at a right angle; correct `axisA` or `axisB`")
        if (gap := self.c.gap) > _FITTING * self._smaller:
            raise ModelError(
                f"its pitch circles miss each other by {gap:.3g} m; move a gear, or fix a radius"
            )

    def _check_bearings(self, a: Triple, b: Triple) -> None:
        """A gear on a hinge that lies across its axis would jam the other."""
        joints = found.by_name.values() if (found := self._world.find(Joints)) else ()
        for key, axis, body in zip("ab", (a, b), self._bodies, strict=True):
            own = [joint for joint in joints if body in (joint.near.body, joint.far.body)]
            is_gear = not self._world.is_static(body) and (key, self._fields.kind) != ("b", "rack")
            if is_gear and [joint.fields.kind for joint in own] == ["hinge"]:
                turning = transposed(own[0].frames[0].rotation)[0]
                if math.hypot(*cross(turning, axis)) > _FITTING:
                    raise ModelError(
                        f"`{key}` turns on joint {own[0].fields.name!r}, whose axis is not the "
                        f"gear's; fix that `axis` (y if unset) or `axis{key.upper()}` (z if unset)"
                    )

    def after_move(self, bodies: Collection[int]) -> None:
        if any(body in bodies for body in self._bodies):
            call("sn_mesh_set_up", self._world.c, self.c)

    def saved(self) -> Sequence[Array]:
        return *super().saved(), doubles(self.c, "state")


class Meshes(Transmissions):
    keys = ("meshes",)
    fields = MeshFields
    member = Mesh
