"""A scene's bodies as one component, with the list of extensions that may act on them."""

from collections.abc import Mapping
from typing import Any

from shaftnet.core._base.errors import ModelError, SimulationError

from ._actuators.on_bodies.extension import BodyDrives
from ._bodies.extension import StepHooks
from ._bodies.initial_pose import initial_poses
from ._bodies.laws import BodyLaws
from ._bodies.lower import lower_bodies
from ._bodies.model import LONGEST_TICK, BodyModel, check_bodies
from ._bodies.mujoco.free_stepper import FreeStepper
from ._bodies.mujoco.jointed_stepper import JointedStepper
from ._bodies.particles import ParticleOutputs
from ._bodies.substeps import count_steps
from ._common.c_component import CComponent
from ._common.variable_list import VariableList, VariableListComponent, check_step
from ._joints.extension import Joints
from ._mechanisms.meshes import Meshes
from ._mechanisms.ports import MechanismPorts
from ._mechanisms.winches import Winches

# In the order in which they are built and called.
EXTENSIONS = (Joints, BodyDrives, Meshes, Winches, MechanismPorts)
EXTENSION_KEYS = tuple(key for kind in EXTENSIONS for key in kind.keys)
# Those that a scene file states.
SCENE_KEYS = tuple(key for kind in EXTENSIONS for key in kind.keys if key not in kind.derived_keys)


def _extensions_in(data: Mapping[str, Any]) -> list[Any]:
    return [k for k in EXTENSIONS if any(data.get(key, []) not in ([], ()) for key in k.keys)]


def needs_of_mujoco(data: Mapping[str, Any], model: BodyModel) -> list[str]:
    """What keeps the bodies from the native engine, in words. `model` is that of `data`."""
    needs = [f"`{key}`" for key in EXTENSION_KEYS if data.get(key, []) not in ([], ())]
    solids = [body for body in model.bodies if body.size and body.collides]
    for body in model.bodies:
        if body.static or body.soft:
            needs.append(f"the {'static' if body.static else 'soft'} body {body.name!r}")
        elif body.size and body.collides and (model.has_ground or len(solids) > 1):
            needs.append(f"the colliding shape of {body.name!r}")
    return needs


def bodies_of(data: Mapping[str, Any]) -> "Bodies | CComponent":
    """The bodies on the native engine where that can step them, and else on MuJoCo."""
    model = check_bodies(data, EXTENSION_KEYS)
    if needs_of_mujoco(data, model):
        return Bodies(data, model)
    return CComponent(lower_bodies(model, initial_poses(model)))


class Bodies(VariableListComponent):
    """The bodies on MuJoCo. Built from a scene's `gravity`, `maxSubStep`, `ground`, `bodies`,
    `wheels` and `markers`, and from the keys of the extensions."""

    def __init__(self, data: Mapping[str, Any], model: BodyModel | None = None) -> None:
        """`model` is that of `data`, if it has been checked."""
        model = model or check_bodies(data, EXTENSION_KEYS)
        starts = initial_poses(model)
        kinds = _extensions_in(data)
        is_plain = not kinds and not any(body.static or body.soft for body in model.bodies)
        self._stepper = stepper = (FreeStepper if is_plain else JointedStepper)(model, starts)
        variables = VariableList()
        self._laws = laws = BodyLaws(lower_bodies(model, starts), variables, stepper.slices)
        self._moving = [n for n, initial in enumerate(starts) if not initial.body.static]
        self._hooks: list[StepHooks] = []
        if isinstance(stepper, JointedStepper):
            self._hooks = stepper.hooks
            for kind in kinds:
                extension = kind(data, stepper, variables)
                self._hooks += *extension.parts, extension
            soft = (number for number, body in enumerate(model.bodies, start=1) if body.soft)
            self._hooks += (ParticleOutputs(number, stepper, variables) for number in soft)
        self._stateful: list[BodyLaws | StepHooks] = [laws, *self._hooks]
        super().__init__(variables, (model, [_canonical(data.get(key)) for key in EXTENSION_KEYS]))
        self._was_read = variables.was_read
        if self._was_read:
            # Not an override, which would slow the hundreds of reads in each step of a vehicle.
            self.get = self._get_and_note  # type: ignore[method-assign]

        # MuJoCo holds a strut's tangent and a wheel's plane for a tick.
        self._longest_tick = LONGEST_TICK if model.has_linear_wheels else stepper.max_sub_step
        self._set_wheels(0.0)
        stepper.assemble()
        laws.follow(stepper.motion())
        self._apply_forces(0.0)
        accelerations = stepper.accelerations()
        motion = stepper.motion()
        for own, initial in zip(stepper.slices, starts, strict=True):
            # The stepper's loads lack the tyre forces that hold a vehicle on a slope.
            if initial.static_loads:
                motion.loads[own.wheels] = initial.static_loads
        laws.begin(motion, accelerations)
        for each in self._hooks:
            each.begin()

    def start(self, time: float) -> None:
        """No output depends on the time or the inputs, so the start is already published."""
        self._laws.start()
        if isinstance(self._stepper, JointedStepper):
            self._stepper.time = time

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
        for each in self._hooks:
            each.begin_step(step)
        self._laws.begin_step(step)
        count = count_steps(step, self._longest_tick)
        tick = step / count
        for _ in range(count):
            self._apply_forces(tick)
            self._stepper.advance(tick)
            self._laws.end_tick(self._stepper.motion(), tick)
        self._laws.end_step(step)
        for each in self._hooks:
            each.end_step(step)

    def _set_wheels(self, tick: float) -> None:
        self._stepper.set_springs(self._laws.springs(tick))
        if self._stepper.body_model.ground.is_uneven:
            self._stepper.set_planes(self._laws.planes(tick))

    def _apply_forces(self, tick: float) -> None:
        stepper = self._stepper
        self._set_wheels(tick)
        wrenches = self._laws.wrenches(tick, stepper.takes_world_torque)
        for body in self._moving:
            stepper.apply(stepper.slices[body], wrenches[body])

    def _hidden_state(self) -> list[float]:
        parts = [number for part in self._stateful for number in part.save_state()]
        return [*self._was_read.values(), *parts, *self._stepper.state()]

    def _restore_hidden_state(self, numbers: list[float]) -> None:
        rest = iter(numbers)
        self._was_read.update(zip(self._was_read, map(bool, rest), strict=False))
        for part in self._stateful:
            part.restore_state(rest)
        self._stepper.restore(list(rest))


def _canonical(data: Any) -> object:
    """Equal for equal data, whether it came from Python or through JSON."""
    if isinstance(data, Mapping):
        return sorted((str(key), _canonical(value)) for key, value in data.items())
    if hasattr(data, "tolist"):
        data = data.tolist()
    return [_canonical(each) for each in data] if isinstance(data, list | tuple) else data
