"""What all kinds of joint share: two ends, live settings, switching, latching and breaking."""

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.fields import checked
from shaftnet.core._declaration.sizes import LARGEST, TOO_LARGE

from .._bodies.extension import Part
from .._bodies.mujoco.engine import as_pose, call, doubles, new
from .._bodies.mujoco.stepper import Stepper
from .._bodies.substeps import blow_up
from .._bodies.topology import Branch
from .._common.events import EventOutput
from .._common.geometry import ORIGIN, ZERO, BodyFrame, Pose, Triple, align_x, plus, to_body
from .._common.variable_list import VariableList, flag, output
from .ends import far_end, particles_in
from .free_axes import FreeAxis
from .inputs import inputs_of
from .model import NO_LENGTH, JointFields
from .reaction_loads import LOADS, PEAKS

_STATUS = (
    flag("engaged", "Whether it joins its bodies now"),
    flag("broken", "Whether it broke when it last let go"),
    output("forceAtBreak", "N", "Its force when it last broke"),
    output("torqueAtBreak", "N.m", "Its torque when it last broke"),
    *(output(axis, "m", f"Its anchor along the world's {axis}") for axis in "xyz"),
    *(output(f"remote{a.upper()}", "m", f"The other anchor along the world's {a}") for a in "xyz"),
)


class Joint(Part):
    """Joins two frames: `near` is fixed in its `body`, and `far` in the `connected` one."""

    # Its struct, which starts with an sn_joint.
    c_type: ClassVar[str]
    free_axes: Iterable[FreeAxis] = ()

    def __init__(
        self,
        fields: JointFields,
        ends: tuple[BodyFrame, BodyFrame],
        world: Stepper,
        variables: VariableList,
    ) -> None:
        name = fields.name
        self.fields, self.world, self._ends = fields, world, ends
        self.c = new(self.c_type)
        self.common = common = self.c.joint
        self.state = state = common.state
        state.armed, state.seated, state.fit = True, True, ORIGIN
        self.connected, self._first_far = fields.connected, ends[1]
        self._first_anchor = plus(ZERO, fields.remote_anchor or self._unstated_anchor())
        self._first_code = world.frame_numbers[fields.connected]
        found = {"connected": self._first_code, "remote_anchor": self._first_anchor}
        inputs, self._bounds = zip(*inputs_of(fields, found), strict=True)
        self._input_names = [variable.name for variable in inputs]
        self.inputs = variables.add("", name, inputs)
        self._values = variables.values
        self._warned_of: set[int] = set()
        # The inputs as it last took them.
        self._taken = array("d", variables.values[self.inputs])
        common.status_at = variables.add("joints", name, _STATUS).start
        common.outputs_at = variables.add("joints", name, self._set_up(variables)).start
        common.loads_at = variables.add("joints", name, LOADS).start
        common.peaks_at = variables.add("joints", name, PEAKS).start
        common.break_at = self._event(variables, "break", "N", "The force that broke it")
        common.latch_at = -1
        if fields.latch_reach:
            common.latch_at = self._event(
                variables, "latch", "m/s", "The speed between its anchors"
            )
        # The branch of a kinematic tree that it can be. Unless `state.in_tree`, rows hold it.
        self.branch: Branch | None = None
        self._configure()
        if fields.active and not fields.latch_reach:
            self.engage(at_start=True)

    def _event(self, variables: VariableList, kind: str, unit: str, meaning: str) -> int:
        return int(EventOutput(variables, self.fields.name, kind, unit, meaning).outputs.start)

    # For each kind to fill in.

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        """Sets up what the kind needs, and gives the outputs of its state."""
        return ()

    def _unstated_anchor(self) -> Triple:
        """Where the far anchor starts in the frame of `connected`, if the scene does not say."""
        return ZERO

    def _apply_settings(self) -> None:
        """Follows `self.settings`. A restore calls it too, so it must change no state."""

    def _on_settings_change(self, before: dict[str, float]) -> None:
        """The settings have just changed from `before`."""

    def _on_engage(self, at_start: bool) -> None:
        """It has just engaged, with the bodies in their present poses."""

    # Geometry.

    def _vector(self, name: str) -> Triple:
        x, y, z = (self.settings.get(name + axis, 0.0) for axis in "XYZ")
        return x, y, z

    @property
    def _has_remote_anchor(self) -> bool:
        """Whether the scene states it, or an input has moved it."""
        return bool(self.fields.remote_anchor) or self._vector("remoteAnchor") != self._first_anchor

    def _configure(self) -> None:
        self._configured = self._configuration()
        self.settings = dict(zip(self._input_names, self._taken, strict=True))
        for name, value in self.settings.items():
            if abs(value) > LARGEST:
                raise ModelError(f"{name} = {value:g}: {TOO_LARGE}")
        axis, far_axis = self._vector("axis"), self._vector("remoteAxis")
        if "axisX" in self.settings and math.hypot(*axis) < NO_LENGTH:
            raise ModelError("its axis is all zeros; give a direction")
        near, far = self._ends[0], self._first_far
        anchor, self.connected = self._vector("remoteAnchor"), self.fields.connected
        if (code := self.settings["connected"]) != self._first_code:
            self.connected, far = far_end(self.fields, self.world, near, code)
        # An anchor that is not stated is all in the fit.
        anchor = anchor if self._has_remote_anchor else ZERO
        self._ends = near, far
        self._choose_particles()
        own = Pose(self._vector("localAnchor"), align_x(axis))
        self._far_turn = align_x(far_axis if any(far_axis) else axis)
        other = Pose(anchor, self._far_turn)
        self.near = BodyFrame(near.body, *near.pose.then(own))
        self.far = BodyFrame(far.body, *far.pose.then(other).then(as_pose(self.state.fit)))
        common, settings = self.common, self.settings
        common.near, common.far = (near.body, self.near.pose), (far.body, self.far.pose)
        common.break_force = settings["breakForce"]
        common.break_torque = settings.get("breakTorque", 0.0)
        common.latch_reach = settings.get("latchReach", 0.0)
        common.is_active = bool(settings["active"])
        self._apply_settings()

    def _choose_particles(self) -> None:
        """Gives each end that is a region the particles that the settings ask for."""
        regions = {"region": self.fields.region, "remoteRegion": self.fields.remote_region}
        self._particles = []
        for (key, region), (link, *_) in zip(regions.items(), self._ends, strict=True):
            if region:
                names = ("min", "max") if region.box else ("nearest",)
                points = [self._vector(f"{key}.{name}") for name in names]
                chosen = particles_in(self.world, self.world.whole(link), key, region.space, points)
                self.world.change_region(link, chosen)
                self._particles.append(chosen)

    @property
    def frames(self) -> tuple[Pose, Pose]:
        """The near and the far frame in the world, now."""
        return self.world.placed(self.near), self.world.placed(self.far)

    # Switching and live settings.

    @property
    def engaged(self) -> bool:
        return bool(self.state.engaged)

    def engage(self, at_start: bool = False) -> None:
        self.state.engaged, self.state.broken = True, False
        self._on_engage(at_start)

    def start(self) -> None:
        given = dict(zip(self._input_names, self._values[self.inputs], strict=True))
        for axis in self.free_axes:
            axis.start_from(given)

    def take_inputs(self, given: Sequence[float]) -> None:
        """Follows inputs that have changed. Each that is bad keeps its last value, and warns."""
        before, frames = self.settings, (self.near, self.far)
        anchor, particles = self._vector("remoteAnchor"), self._particles
        changes = {n: value for n, value in enumerate(given) if value != self._taken[n]}
        # Some are sound only together, as both ends of a range may be.
        if self._try(changes):
            for n, value in changes.items():
                if (problem := self._try({n: value})) and n not in self._warned_of:
                    self._warned_of.add(n)
                    warn(
                        f"{JointFields.label(self.fields.name)}: {problem}; while it is bad, "
                        f"`{self._input_names[n]}` keeps its last sound value"
                    )
        if anchor != self._vector("remoteAnchor") and not self.fields.remote_anchor:
            unstated = ZERO if self._has_remote_anchor else self._first_anchor
            self.state.fit.position = to_body(self._far_turn, unstated)
            self._configure()
        if frames != (self.near, self.far):
            self.state.in_tree = self.state.seated = False
        if particles != self._particles:
            self.world.run("locate")
        is_new = before["connected"] != self.settings["connected"] or particles != self._particles
        if self.engaged and (is_new or not self.settings["active"]):
            call("sn_joint_release", self.c)
        if is_new:
            self.state.armed, self.state.was_holding = True, -1
        is_due = self.settings["active"] and (is_new or not before["active"])
        if is_due and not self.fields.latch_reach:
            self.engage()
        self._on_settings_change(before)

    def _try(self, changes: Mapping[int, float]) -> str | None:
        """Takes all of these inputs, or else none, and then gives the problem."""
        seen = self._taken[:]
        try:
            for n, value in changes.items():
                if bounds := self._bounds[n]:
                    checked(self._input_names[n], value, bounds)
                self._taken[n] = value
            self._configure()
        except ModelError as error:
            self._taken[:] = seen
            self._configure()
            return str(error)
        return None

    def failure(self, code: int, amount: float) -> Exception:
        return blow_up(
            f"joint {self.fields.name!r} is forced against another, with no cap, yield or "
            "break force to give way at"
        )

    def saved(self) -> Sequence[Array]:
        return doubles(self.common, "state"), np.asarray(self._taken)

    def after_restore(self) -> None:
        if self._configured != self._configuration():
            self._configure()

    def _configuration(self) -> bytes:
        """All that `_configure` reads and that can change."""
        return bytes(self._taken) + bytes(self.state.fit)
