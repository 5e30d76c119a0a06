"""Everything that can take part in the bodies' FMU.

Bodies, on wheels or joints or neither, as a component that networks can push through ports.
"""

from collections.abc import Mapping
from typing import Any, Protocol

from shaftnet.core._base.errors import ModelError, SimulationError

from ._actuators.on_bodies.extension import BodyDrives
from ._bodies.extension import Extension
from ._bodies.initial_pose import stances
from ._bodies.model import LONGEST_TICK, check_bodies
from ._bodies.mujoco.free_stepper import Engine, Motion, pieces
from ._bodies.mujoco.jointed_stepper import Mechanics
from ._bodies.rigid_body import RigidBody
from ._common.variable_list import VariableList, VariableListComponent, check_step
from ._joints.extension import Joints
from ._mechanisms.meshes import Meshes
from ._mechanisms.ports import MechanismPorts
from ._mechanisms.winches import Winches

EXTENSIONS: tuple[type[Extension], ...] = (
    Joints,
    BodyDrives,
    Meshes,
    Winches,
    MechanismPorts,
)
EXTENSION_KEYS = tuple(key for kind in EXTENSIONS for key in kind.keys)
# Those that a scene file states.
SCENE_KEYS = tuple(key for kind in EXTENSIONS for key in kind.keys if key not in kind.derived_keys)


class _Remembering(Protocol):
    memory: list[float]


class Bodies(VariableListComponent):
    """Built from a scene's `gravity`, `maxSubStep`, `ground`, `bodies`, `wheels` and `markers`,
    and from the keys of the extensions."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        model = check_bodies(data, EXTENSION_KEYS)
        standing = stances(model)
        kinds = [k for k in EXTENSIONS if any(data.get(key, []) not in ([], ()) for key in k.keys)]
        is_plain = not kinds and not any(body.static or body.soft for body in model.bodies)
        self._engine = engine = (Engine if is_plain else Mechanics)(model, standing)
        listing = VariableList()
        self._bodies = [
            RigidBody(listing, stance, address, model)
            for stance, address in zip(standing, engine.addresses, strict=True)
        ]
        self._moving = [body for body in self._bodies if not body.is_static]
        self.extensions: list[Extension] = []
        if isinstance(engine, Mechanics):
            self.extensions = engine.extensions
            for kind in kinds:
                self.extensions.append(kind(data, engine, listing))
        super().__init__(listing, (model, [_canonical(data.get(key)) for key in EXTENSION_KEYS]))
        self._was_read = listing.was_read
        if self._was_read:
            # Not an override, which would slow the hundreds of reads in each step of a vehicle.
            self.get = self._get_and_note  # type: ignore[method-assign]

        engine.assemble()
        self._apply_forces(engine.motion(), 0.0)
        accelerations = engine.accelerations()
        self._motion = engine.motion()
        for body, stance in zip(self._bodies, standing, strict=True):
            # The engine's loads lack the tyre forces that hold a vehicle on a slope.
            if stance.static_loads:
                self._motion.loads[body.address.wheels] = stance.static_loads
            body.begin(self._motion, accelerations)
        for extension in self.extensions:
            extension.begin()

    def start(self, time: float) -> None:
        """The start depends on neither the time nor the inputs, so it is already published."""
        if isinstance(self._engine, Mechanics):
            self._engine.time = time

    def _get_and_note(self, variable: int) -> float:
        if variable in self._was_read:
            self._was_read[variable] = True
        return self._values[variable]

    def step(self, step: float) -> None:
        check_step(step)
        published = self._values.copy()
        try:
            self._advance(step)
        except (ModelError, SimulationError):
            self._values[:] = published
            raise

    def _advance(self, step: float) -> None:
        for extension in self.extensions:
            extension.begin_step(step)
        for body in self._moving:
            body.receive(step)
        count = pieces(step, LONGEST_TICK)
        tick = step / count
        for _ in range(count):
            before = self._motion
            self._apply_forces(before, tick)
            self._engine.advance(tick)
            self._motion = self._engine.motion()
            for body in self._moving:
                body.follow(before, self._motion, tick)
        for body in self._moving:
            body.report(self._motion, step)
        for extension in self.extensions:
            extension.end_step(step)

    def _apply_forces(self, motion: Motion, tick: float) -> None:
        engine = self._engine
        for body in self._moving:
            engine.apply(body.address, body.wrench(motion, tick, engine.takes_world_torque))

    def _remembering(self) -> list[_Remembering]:
        return [*self._bodies, *self.extensions]

    def _hidden_state(self) -> list[float]:
        remembered = [number for each in self._remembering() for number in each.memory]
        return [*self._was_read.values(), *remembered, *self._engine.state()]

    def _restore_hidden_state(self, numbers: list[float]) -> None:
        first = len(self._was_read)
        self._was_read.update(zip(self._was_read, map(bool, numbers[:first]), strict=True))
        for each in self._remembering():
            end = first + len(each.memory)
            each.memory, first = numbers[first:end], end
        self._engine.restore(numbers[first:])
        self._motion = self._engine.motion()


def _canonical(data: Any) -> object:
    """Equal for equal data, whether it came from Python or through JSON."""
    if isinstance(data, Mapping):
        return sorted((str(key), _canonical(value)) for key, value in data.items())
    if hasattr(data, "tolist"):
        data = data.tolist()
    return [_canonical(each) for each in data] if isinstance(data, list | tuple) else data
