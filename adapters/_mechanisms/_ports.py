"""The bodies' side of the networks' body ports (shaftnet_core/_body_ports.py).

For each network the bodies publish its ports' motion and inverse inertia. At each joint they take
the network's model in return, and solve it in every sub-step as a rotor on that joint. So what only
the bodies can know, such as an impact, meets the drive's true inertia and brake at once.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shaftnet.core._schedule import Array

from .._bodies._extension import Extension
from .._bodies._mechanics import Mechanics
from .._joints._axes import AxisJoint
from .._joints._extension import Joints
from .._listed import Listing
from ._meshes import Meshes
from ._port import LEAST_MOBILITY, BodyPort, JointPort, TransmissionPort
from ._port_mobility import factor, inverse_inertia
from ._winches import Winches

# The step that the first model is for.
_FIRST_STEP = 1 / 60


class _Group:
    """One network's ports. It keeps nothing from one step to the next."""

    def __init__(self, world: Mechanics, ports: Sequence[BodyPort]) -> None:
        self._world, self.ports = world, ports

    def _speeds(self) -> Array:
        return np.array([port.main().rate for port in self.ports])

    def _forces(self) -> Array:
        return np.array([port.force for port in self.ports])

    def begin_step(self) -> None:
        self._first_speeds = self._last_speeds = self._speeds()
        self._impulses = np.zeros(len(self.ports))

    def follow(self, h: float) -> None:
        speeds = self._speeds()
        self._last_rates, self._last_speeds = (speeds - self._last_speeds) / h, speeds
        self._impulses += self._forces() * h

    def _accelerations(self, inverse: Array, step: float) -> Array:
        """Δspeeds = accelerations · time + inverse inertia · impulses"""
        latest: Array = self._last_rates - inverse @ self._forces()
        mean: Array = (self._last_speeds - self._first_speeds - inverse @ self._impulses) / step
        # The latest lag least, but an impact in the last sub-step will not go on.
        return latest if np.linalg.norm(latest) <= 2 * np.linalg.norm(mean) else mean

    def publish(self, time: float, step: float) -> None:
        """A `step` of 0 is the start."""
        world, axes = self._world, [port.main() for port in self.ports]
        levers = [axis.lever for axis in axes]
        # The network solves its own rows itself.
        own = {id(row) for port in self.ports for row in port.rows}
        others = [row for row in world.solved_rows if id(row) not in own]
        # A load under a slack rope is about to be snatched off the ground, not held to it.
        is_slack = any(
            isinstance(port, TransmissionPort) and row and row.saturated
            for port in self.ports
            for row in port.rows
        )
        inverse = inverse_inertia(world, levers, others, step or _FIRST_STEP, not is_slack)
        if step:
            accelerations = self._accelerations(inverse, step)
        else:
            accelerations = world.accelerations_of(levers) - inverse @ self._forces()
        least = [LEAST_MOBILITY * world.free_mobility(lever) for lever in levers]
        lower, pivots = factor(inverse, least)
        for n, (port, axis) in enumerate(zip(self.ports, axes, strict=True)):
            port.publish(axis, time, float(accelerations[n]), pivots[n], *lower[n, :n].tolist())


class MechanismPorts(Extension):
    """`ports` has a list for each network, as that network's `bodyPorts`. A scene checks them."""

    keys = derived_keys = ("ports",)

    def __init__(self, data: Mapping[str, Any], world: Mechanics, listing: Listing) -> None:
        super().__init__(data, world, listing)

        def port(name: str, kind: str, earlier: int) -> BodyPort:
            owner: Any = world.find({"mesh": Meshes, "rope": Winches}.get(kind, Joints))
            source = owner.by_name[name]
            port_class = JointPort if isinstance(source, AxisJoint) else TransmissionPort
            return port_class(listing, name, source, earlier)

        self._groups = [
            _Group(world, [port(each["name"], each["kind"], n) for n, each in enumerate(group)])
            for group in data["ports"]
        ]
        self._joints = [p for g in self._groups for p in g.ports if isinstance(p, JointPort)]
        self.most_rows = 2 * len(self._joints)
        self._time = 0.0

    def begin(self) -> None:
        self.end_step(0.0)

    def begin_step(self, step: float) -> None:
        for port in self._joints:
            port.begin_step(self._time, step)
        for group in self._groups:
            group.begin_step()

    def act(self, h: float) -> None:
        for port in self._joints:
            port.act(self.world, h)

    def follow(self, h: float) -> None:
        for port in self._joints:
            port.follow(h)
        for group in self._groups:
            group.follow(h)

    def end_step(self, step: float) -> None:
        self._time += step
        for group in self._groups:
            group.publish(self._time, step)

    @property
    def memory(self) -> list[float]:
        return [self._time, *(number for port in self._joints for number in port.memory)]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        rest = iter(numbers)
        self._time = next(rest)
        for port in self._joints:
            port.memory = [next(rest) for _ in port.memory]
