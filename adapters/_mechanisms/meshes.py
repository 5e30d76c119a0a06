"""Gear meshes between bodies: their fields, and the checks that their gears fit."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Name, Number, Word

from .._bodies.mujoco.engine import PartKind, call, doubles, new
from .._bodies.mujoco.stepper import Stepper
from .._bodies.substeps import blow_up
from .._common.geometry import ZERO, Pose, Triple, align_x, cross, dot, transposed
from .._common.variable_list import VariableList, output
from .._joints.extension import Joints
from .._joints.model import Direction
from .transmission import Transmission, Transmissions, rigid_frame

# The pitch points may miss each other by this share of the smaller radius at the start, and by the
# second before the teeth count as parted. The first also bounds the axes' misalignment, in rad.
_FITTING, _PARTED = 0.01, 0.5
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
        c.most_gap = _PARTED * self._smaller
        call("sn_mesh_set_up", world.c, c)
        a, b = (transposed(world.pose(body).then(own).rotation)[0] for body, own in gears)
        self._check_fit(a, b)
        self._check_bearings(a, b)
        c.base.outputs_at = variables.add("meshes", fields.name, _OUTPUTS).start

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

    def failure(self, code: int, amount: float) -> Exception:
        return blow_up(f"the gears of mesh {self._fields.name!r} parted by {amount:.3g} m")

    def saved(self) -> Sequence[Array]:
        return *super().saved(), doubles(self.c, "state")


class Meshes(Transmissions):
    keys = ("meshes",)
    fields = MeshFields
    member = Mesh
