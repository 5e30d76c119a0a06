"""The bodies' ports, drag, springs and outputs in C, for a motion that MuJoCo finds."""

import ctypes
from collections.abc import Sequence
from ctypes import c_double, c_int32, c_void_p

import numpy as np

from shaftnet.core._base.arrays import Array

from .._common.c_component import library
from .._common.c_model import CModel
from .._common.state import Stateful
from .._common.variable_list import VariableList
from .linkage import BODIES
from .lower import split_state
from .motion import Motion, MotionSlices


class BodyLaws(Stateful):
    """Its variables are the first of `listing`. See c/body_calls.c."""

    saved = ("_state",)

    def __init__(
        self, model: CModel, listing: VariableList, slices: Sequence[MotionSlices]
    ) -> None:
        kind = model.kind
        self._model, self._struct, self._library = model, model.struct(), library(kind)
        self._state: Array = model.tables["initial"].copy()
        self._values, self._places = listing.values, np.array(model.places, np.intp)
        listing.variables += model.variables
        listing.values += self._state[self._places].tolist()

        # Where the numbers of a `Motion` go, and where each body's wrench is.
        bodies, wheels = split_state(np.arange(len(self._state), dtype=float), len(slices))
        positions, velocities = list[float](), list[float]()
        for body, own in zip(bodies, slices, strict=True):
            centre, attitude, velocity, spin = body["motion"].item()
            positions += (*centre, *attitude, *wheels["compression"][own.wheels])
            velocities += (*velocity, *spin, *wheels["rate"][own.wheels])
        self._motion = np.array([*positions, *velocities, *wheels["load"]], np.intp)
        self._wrenches = np.array([(*b["force"], *b["torque"]) for b in bodies], np.intp)
        self._slices = slices
        self._springs = np.zeros((len(wheels), 3))
        self._planes = np.zeros((len(wheels), BODIES.length("sn_body_motion")))

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, f"sn_bodies_{name}")
        function(ctypes.byref(self._struct), c_void_p(self._state.ctypes.data), *arguments)

    def _publish(self) -> None:
        self._values[: len(self._places)] = self._state[self._places].tolist()

    def follow(self, motion: Motion) -> None:
        self._state[self._motion] = motion.positions + motion.velocities + motion.loads

    def springs(self, h: float = 0.0) -> Array:
        """Each strut's stiffness, its compression of no force, and its damping, for a sub-step."""
        if len(self._springs):
            self._call("springs", c_double(h), c_void_p(self._springs.ctypes.data))
        return self._springs

    def planes(self, h: float) -> Array:
        """The plane under each wheel for a sub-step, as a point and a quaternion."""
        self._call("planes", c_double(h), c_void_p(self._planes.ctypes.data))
        return self._planes[:, :7]

    def start(self) -> None:
        self._state[self._places] = self._values[: len(self._places)]
        self._call("start_spins")

    def wrenches(self, tick: float, world_torque: bool) -> list[list[float]]:
        """Each body's force, in the world's axes, and its torque, to be held over a tick."""
        self._call("push", c_double(tick), c_int32(world_torque))
        wrenches: list[list[float]] = self._state[self._wrenches].tolist()
        return wrenches

    def begin(self, motion: Motion, accelerations: Sequence[float]) -> None:
        """Publishes the start, given the accelerations under `wrenches(0)`."""
        self.follow(motion)
        rates = np.array([accelerations[own.motion] for own in self._slices])
        self._call("begin", c_void_p(rates.ctypes.data))
        self._publish()

    def begin_step(self, step: float) -> None:
        self._state[self._places] = self._values[: len(self._places)]
        self._call("begin_step", c_double(step))

    def end_tick(self, motion: Motion, tick: float) -> None:
        self.follow(motion)
        self._call("end_tick", c_double(tick))

    def end_step(self, step: float) -> None:
        self._call("end_step", c_double(step))
        self._publish()
