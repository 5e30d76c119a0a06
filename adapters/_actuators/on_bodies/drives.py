"""The drives that apply actuators' laws to bodies. Each fills an sn_drive, for drives.c."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pydantic.alias_generators import to_snake

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, SimulationError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.equations import UNLIMITED

from ..._bodies.extension import Part
from ..._bodies.media import Air, Water
from ..._bodies.mujoco.engine import PartKind, doubles, new
from ..._bodies.mujoco.stepper import Stepper
from ..._bodies.variables import WIND
from ..._common.geometry import ZERO, Triple, dot, plus, to_body, to_world
from ..._common.variable_list import VariableList, output
from ..laws.oar import plate_law, stroke_pose
from ..laws.signals import DRIVE, GAUGE, demands, feedback, motion, receiving, sending
from ..model.actuators import Actuator, Blade, Motor, Pointed, Spin, Torque
from ..model.fields import Aim
from ..model.waveforms import TOLERANCE


class Site(NamedTuple):
    """Where a drive is built: its world and variables, and the body or marker that it is on."""

    world: Stepper
    variables: VariableList
    node: str


class SpinTracker(Part):
    """Integrates a body's rotation about an axis. Its totals count from the start of the run."""

    def __init__(self, site: Site, axis: Aim | None) -> None:
        self.world, self.body = site.world, site.world.frame("node", site.node).body
        aim = axis or Aim("body", (1.0, 0.0, 0.0))
        frame = site.world.frame("frame", site.node if aim.frame == "body" else aim.frame)
        carried = to_world(frame.rotation, aim.vector)
        self._first_axis = to_world(self.world.pose(frame.body).rotation, carried)
        self.c = new("sn_drive", body=self.body, carrier=frame.body, axis=carried)
        self._first_signal = len(site.variables.variables)

    def _find_signals(self, variables: VariableList) -> dict[str, int]:
        """Points each `<signal>_at` of its struct at that variable, among those it has listed."""
        listed = enumerate(variables.variables[self._first_signal :], self._first_signal)
        places = {to_snake(variable.field) + "_at": place for place, variable in listed}
        for member, _ in self.c._fields_:
            if member.endswith("_at"):
                setattr(self.c, member, places.get(member, -1))
        return places

    def saved(self) -> Sequence[Array]:
        return [doubles(self.c, "state")]


class BodyGauge(SpinTracker):
    kind = PartKind.GAUGE

    def __init__(self, site: Site, name: str, axis: Aim) -> None:
        super().__init__(site, axis)
        sending(site.variables, name + GAUGE, motion())
        self._find_signals(site.variables)


def _effort_outputs(effort: str, unit: str) -> list[Variable]:
    return [
        output(effort, unit, f"Mean {effort} over the last step"),
        *(output(f"{effort}{a}", unit, f"Mean along the world's {a.lower()}") for a in "XYZ"),
        *(output(f"point{a}", "m", f"Where it acts, along the world's {a.lower()}") for a in "XYZ"),
    ]


class BodyDrive(SpinTracker):
    """A drive along one direction."""

    def __init__(self, site: Site, fields: Actuator, aim: Aim | None) -> None:
        super().__init__(site, aim)
        world, variables, node = site
        if world.is_static(self.body):
            raise ModelError(f"node = {node!r}: is static, so nothing moves it; remove `static`")
        self._label, self.c.is_linear = fields.label(fields.name), fields.is_linear
        effort, unit = ("force", "N") if fields.is_linear else ("torque", "N.m")
        self.demands = receiving(variables, fields.name + DRIVE, demands(fields, on_body=True))
        sending(variables, fields.name + DRIVE, [*feedback(fields), *_effort_outputs(effort, unit)])
        self.c.effort_at = self._find_signals(variables)[f"{effort}_at"]

    def failure(self, code: int, amount: float) -> Exception:
        return SimulationError(
            f"{self._label} has no limit to its torque, and its body cannot follow; check its "
            "`axis` against the body's joints and other drives, or give it a `maxTorque`"
        )


def _needed(fields: Actuator, key: str) -> Aim:
    aim: Aim | None = getattr(fields, key)
    if aim is None:
        raise ModelError(f"`{key}` is missing, and a body needs it; add it, such as [0, 0, 1]")
    return aim


class PushDrive(BodyDrive):
    kind = PartKind.PUSH

    def __init__(self, site: Site, fields: Pointed | Torque) -> None:
        is_angular = isinstance(fields, Torque) or (fields.axis and not fields.is_linear)
        super().__init__(site, fields, _needed(fields, "axis" if is_angular else "dir"))
        if isinstance(fields, Pointed):
            self.c.point = self._point(fields)
        self.c.time_tolerance = TOLERANCE

    def _point(self, fields: Pointed) -> Triple:
        if fields.point is None:
            return plus(ZERO, fields.at or ZERO)
        frame = self.world.frame("point", fields.point)
        if frame.body != self.body:
            raise ModelError(f"point = {fields.point!r}: is not on its node; name a marker that is")
        return frame.position


class MotorDrive(BodyDrive):
    kind = PartKind.MOTOR
    max_rows = 1

    def __init__(self, site: Site, fields: Motor | Spin) -> None:
        super().__init__(site, fields, _needed(fields, "axis"))
        self.c.gain, self.c.unlimited = fields.gain or math.inf, UNLIMITED


class TurnDrive(BodyDrive):
    """Prescribes the angle at the end of each sub-step. It also holds a body that has no joint in
    its other five degrees of freedom, as a bearing would."""

    kind = PartKind.TURN

    def __init__(self, site: Site, fields: Spin, jointed_bodies: Collection[int]) -> None:
        super().__init__(site, fields, _needed(fields, "axis"))
        c, pose = self.c, self.world.pose(self.body)
        c.is_bearing = self.body not in jointed_bodies
        self.max_rows = 6 if c.is_bearing else 1
        c.ramps_up, c.ramps_down = fields.ramp_up > 0, fields.ramp_down > 0
        c.centre, c.fixed_axis = pose.position, self._first_axis
        c.own_axis = to_body(pose.rotation, self._first_axis)

    def after_move(self, bodies: Collection[int]) -> None:
        if self.body in bodies:
            c, axis = self.c, doubles(self.c, "axis").tolist()
            c.centre = self.world.pose(self.body).position
            c.fixed_axis = to_world(self.world.pose(c.carrier).rotation, axis)
            c.own_axis = to_body(
                self.world.pose(self.body).rotation, doubles(c, "fixed_axis").tolist()
            )

    def saved(self) -> Sequence[Array]:
        held = (doubles(self.c, member) for member in ("centre", "fixed_axis", "own_axis"))
        return *super().saved(), *held


class BladeDrive(BodyDrive):
    kind = PartKind.BLADE
    max_rows = 1

    def __init__(self, site: Site, fields: Blade, media: tuple[Water | None, Air]) -> None:
        super().__init__(site, fields, None)
        self._blade, self._media = fields, media
        listed = enumerate(site.variables.variables)
        self._wind = [n for n, each in listed if each.name in WIND]
        self._values = site.variables.values

    def answer(self, subject: int) -> bool:
        """Places the blade at the time that is asked for, and gives the law of its plate."""
        c, demands, pose = self.c, self.demands, self.world.pose(self.body)
        strokes = demands["strokes"] + demands["rate"] * (c.asked_time - demands["strokesTime"])
        point, velocity, normal = stroke_pose(self._blade.oar, strokes)
        wind = [self._values[n] for n in self._wind]
        c.drag, flow = plate_law(self._blade, *self._media, pose.point(point)[2], wind)
        c.point, c.normal = point, (normal := to_world(pose.rotation, normal))
        c.plate_speed = dot(normal, plus(flow, to_world(pose.rotation, velocity), -demands["rate"]))
        return True
