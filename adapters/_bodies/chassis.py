"""Couples a body on wheels to a network: six ports, and each tyre's Jacobian over them."""

import math
from collections.abc import Sequence

import numpy as np

from shaftnet.core._base.arrays import Array

from .._common.geometry import Rotation, cross, to_body, to_world
from .._common.variable_list import VariableList, internal, live, output
from .initial_pose import InitialPose
from .model import BodyModel
from .ports import LINEAR, ROTARY, ChassisPort

AXES = dict.fromkeys(("surge", "sway", "heave"), LINEAR)
AXES |= dict.fromkeys(("roll", "pitch", "yaw"), ROTARY)
# Time constants, in s. In roll and pitch the suspension reacts to the tyres' own forces. Fed back
# unfiltered, a step or two late, that reaction makes a stiff or light vehicle, or one on its stops,
# chatter at 30 Hz.
_SMOOTHING = {"roll": 0.1, "pitch": 0.1}
_ENDLESS = (-math.inf, math.inf)
_WHEEL_OUTPUTS = (
    output("load", "N", "Force normal to the ground; 0 off it"),
    output("groundGrip", None, "The ground's grip under the wheel"),
    output("compression", "m", "Rise of the hub from its stated position"),
    *(
        internal(
            output(
                f"{direction}{axis.capitalize()}",
                None if units is LINEAR else "m",
                f"Speed of the contact point {direction} the wheel, per unit of the {axis} port's",
            )
        )
        for direction in ("along", "across")
        for axis, units in AXES.items()
    ),
)


def _inertia(initial: InitialPose) -> Array:
    """The 6×6 mass matrix that an impulse on the body meets, over its twist (velocity, spin).

    A wheel follows the body except along its strut, which passes on no impulse.
    """
    inertia = np.diag([*[initial.body.mass] * 3, *initial.body.moments])
    for corner, compression in zip(initial.corners, initial.compressions, strict=True):
        x, y, z = corner.wheel.position
        for direction in ((1, 0, 0), (0, 1, 0)):
            jacobian = (*direction, *cross((x, y, z + compression), direction))
            inertia += corner.mass * np.outer(jacobian, jacobian)
    return inertia


class ChassisCoupling:
    """Twists and wrenches are at the body's centre of mass, in its own axes."""

    def __init__(self, variables: VariableList, initial: InitialPose, model: BodyModel) -> None:
        name = initial.body.name
        self._values = variables.values
        self._ports = [
            ChassisPort(variables, f"{name}.{axis}", units, _SMOOTHING.get(axis, 0.0))
            for axis, units in AXES.items()
        ]
        # For each wheel: its hub and radius, and where its input and its outputs are.
        self._wheels = []
        for wheel in (corner.wheel for corner in initial.corners):
            steer = live("steer", "rad", "Turn about the body's z, to the left", wheel.steer)
            steer_at = variables.add("", wheel.name, [steer]).start
            outputs = variables.add("wheels", wheel.name, _WHEEL_OUTPUTS)
            self._wheels.append(((*wheel.position, wheel.radius), steer_at, outputs))
        self._normal = model.ground.normal
        self._grip = model.ground.grip
        # A later patch lies on top.
        self._patches = [
            (*(patch.x or _ENDLESS), *(patch.y or _ENDLESS), patch.grip)
            for patch in reversed(model.patches)
        ]

        # inertia = Uᵀ D U, with U unit upper triangular and D diagonal. The ports' speeds are U ·
        # twist, so that an impulse on one port changes no other's speed.
        root = np.linalg.cholesky(_inertia(initial)).T
        self._inverse_inertias: list[float] = (root.diagonal() ** -2).tolist()
        self._basis = root / root.diagonal()[:, None]
        self._inverse_basis = np.linalg.inv(self._basis)

    def begin(self, twist: Sequence[float], twist_rate: Sequence[float]) -> None:
        speeds, rates = self._basis.dot(twist).tolist(), self._basis.dot(twist_rate).tolist()
        for port, *start in zip(self._ports, speeds, rates, self._inverse_inertias, strict=True):
            port.begin(*start)

    def receive(self, step: float) -> list[float]:
        """The ports' wrench for this step: Uᵀ · their forces."""
        wrench: list[float] = np.dot([p.receive(step) for p in self._ports], self._basis).tolist()
        return wrench

    def report_ports(self, twist: Sequence[float], step: float) -> None:
        for port, speed in zip(self._ports, self._basis.dot(twist).tolist(), strict=True):
            port.report(speed, step)

    def report_wheels(
        self,
        centre: Sequence[float],
        rotation: Rotation,
        compressions: Sequence[float],
        loads: Sequence[float],
    ) -> None:
        values = self._values
        up = up_x, up_y, up_z = to_body(rotation, self._normal)
        jacobians: list[float] = []
        grips = []
        for ((x, y, z, radius), steer, _), rise in zip(self._wheels, compressions, strict=True):
            contact = x - radius * up_x, y - radius * up_y, z + rise - radius * up_z
            # The wheel rolls where its plane meets the ground: along axle × up.
            a, b, c = cross((-math.sin(values[steer]), math.cos(values[steer]), 0.0), up)
            length = math.hypot(a, b, c)
            along = (a / length, b / length, c / length) if length else (0.0, 0.0, 1.0)
            across = cross(up, along)
            # speed = direction · (velocity + spin × contact)
            jacobians += (*along, *cross(contact, along), *across, *cross(contact, across))
            grips.append(self._grip_at(centre, rotation, contact) if self._patches else self._grip)
        rows = np.array(jacobians).reshape(-1, 6).dot(self._inverse_basis).reshape(-1, 12).tolist()
        for (_, _, outputs), load, grip, rise, row in zip(
            self._wheels, loads, grips, compressions, rows, strict=True
        ):
            values[outputs] = load, grip, rise, *row

    def _grip_at(
        self, centre: Sequence[float], rotation: Rotation, point: Sequence[float]
    ) -> float:
        x, y, _ = to_world(rotation, point)
        x, y = x + centre[0], y + centre[1]
        for x_from, x_to, y_from, y_to, grip in self._patches:
            if x_from <= x < x_to and y_from <= y < y_to:
                return grip
        return self._grip
