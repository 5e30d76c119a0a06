"""Rigid bodies, some on sprung wheels, as a component that the network can push through ports."""

from collections.abc import Mapping
from typing import Any

from shaftnet.core._errors import SimulationError

from ._body_model import LONGEST_TICK, check_bodies
from ._engine import Engine, pieces
from ._listed import ListedComponent, Listing, check_step
from ._rigid_body import Motion, RigidBody
from ._stance import stances


class Bodies(ListedComponent):
    """Built from a scene's `gravity`, `maxSubStep`, `ground`, `bodies` and `wheels`."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        model = check_bodies(data)
        standing = stances(model)
        self._engine = Engine(model, standing)
        listing = Listing()
        self._bodies = [
            RigidBody(listing, stance, address, model)
            for stance, address in zip(standing, self._engine.addresses, strict=True)
        ]
        super().__init__(listing, model)

        self._apply_forces(self._read_motion(), 0.0)
        accelerations = self._engine.accelerations()
        self._motion = self._read_motion()
        for body, stance in zip(self._bodies, standing, strict=True):
            # The engine's loads lack the tyre forces that hold a vehicle on a slope.
            if stance.static_loads:
                self._motion.loads[body.address.wheels] = stance.static_loads
            body.begin(self._motion, accelerations)

    def start(self, time: float) -> None:
        """The start depends on neither the time nor the inputs, so it is already published."""

    def step(self, step: float) -> None:
        check_step(step)
        published = self._values.copy()
        try:
            self._advance(step)
        except SimulationError:
            self._values[:] = published
            raise

    def _advance(self, step: float) -> None:
        for body in self._bodies:
            body.receive(step)
        count = pieces(step, LONGEST_TICK)
        tick = step / count
        for _ in range(count):
            before = self._motion
            self._apply_forces(before, tick)
            self._engine.advance(tick)
            self._motion = self._read_motion()
            for body in self._bodies:
                body.follow(before, self._motion, tick)
        for body in self._bodies:
            body.report(self._motion, step)

    def _apply_forces(self, motion: Motion, tick: float) -> None:
        for body in self._bodies:
            self._engine.applied[body.address.motion] = body.wrench(motion, tick)

    def _read_motion(self) -> Motion:
        engine = self._engine
        return Motion(engine.positions.tolist(), engine.velocities.tolist(), engine.loads.tolist())

    def _hidden_state(self) -> list[float]:
        return [number for body in self._bodies for number in body.memory] + self._engine.state()

    def _restore_hidden_state(self, numbers: list[float]) -> None:
        first = 0
        for body in self._bodies:
            end = first + len(body.memory)
            body.memory, first = numbers[first:end], end
        self._engine.restore(numbers[first:])
        self._motion = self._read_motion()
