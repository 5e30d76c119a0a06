"""A scene's bodies as one component, with the list of extensions that may act on them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, SimulationError

from ._actuators.on_bodies.extension import BodyDrives
from ._bodies.initial_pose import initial_poses
from ._bodies.lower import lower_bodies
from ._bodies.model import BodyModel, check_bodies
from ._bodies.mujoco.stepper import Stepper
from ._bodies.particles import ParticleOutputs
from ._common.c_component import CComponent
from ._common.variable_list import SharedVariableList, VariableListComponent, check_step
from ._joints.extension import Joints
from ._mechanisms.meshes import Meshes
from ._mechanisms.placing import Placing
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
        laws = lower_bodies(model, starts)
        self._stepper = stepper = Stepper(model, starts, laws)
        variables = SharedVariableList()
        variables.variables += laws.variables
        variables.values.extend(laws.tables["initial"][laws.places].tolist())
        for kind in _extensions_in(data):
            extension = kind(data, stepper, variables)
            stepper.parts += *extension.parts, extension
        stepper.parts.append(Placing(stepper, variables))
        soft = (number for number, body in enumerate(model.bodies, start=1) if body.soft)
        stepper.parts += (ParticleOutputs(number, stepper, variables) for number in soft)
        super().__init__(variables, (model, [_canonical(data.get(key)) for key in EXTENSION_KEYS]))
        self._shared = np.asarray(variables.values)
        # An output that holds a peak starts again in the step after it is read.
        self._was_read = np.zeros(len(self._shared), bool)
        self._peaks = [n for n, variable in enumerate(self.variables) if variable.is_peak]
        stepper.assemble(self._shared, self._was_read)

    def notes(self) -> list[str]:
        """What is worth knowing about it as it starts, though nothing is wrong."""
        joints = self._stepper.find(Joints)
        return list(joints.notes()) if joints else []

    def start(self, time: float) -> None:
        """No output depends on the time or the inputs, so the start is already published."""
        self._stepper.start(time)

    def get(self, variable: int) -> float:
        self._was_read[variable] = True
        return self._values[variable]

    def get_many(self, variables: NDArray[np.intp]) -> Array:
        self._was_read[variables] = True
        return self._shared[variables]

    def step(self, step: float) -> None:
        check_step(step)
        published = self._shared.copy()
        try:
            self._stepper.step(step)
        except (ModelError, SimulationError):
            self._shared[:] = published
            raise

    def _hidden_state(self) -> list[float]:
        return [*self._was_read[self._peaks].tolist(), *self._stepper.state().tolist()]

    def _restore_hidden_state(self, numbers: list[float]) -> None:
        self._was_read[self._peaks] = numbers[: len(self._peaks)]
        self._stepper.restore(numbers[len(self._peaks) :])


def _canonical(data: Any) -> object:
    """Equal for equal data, whether it came from Python or through JSON."""
    if isinstance(data, Mapping):
        return sorted((str(key), _canonical(value)) for key, value in data.items())
    if hasattr(data, "tolist"):
        data = data.tolist()
    return [_canonical(each) for each in data] if isinstance(data, list | tuple) else data
