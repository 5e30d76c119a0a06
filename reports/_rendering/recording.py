"""A scene's declarations, and some rows of its run."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from shaftnet.adapters._actuators.model.check import check_actuators
from shaftnet.adapters._bodies.model import WORLD, check_bodies
from shaftnet.adapters._joints.check import check_joints
from shaftnet.adapters._mechanisms.meshes import MeshFields
from shaftnet.adapters._mechanisms.winches import WinchFields
from shaftnet.adapters._multibody import EXTENSION_KEYS
from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array, Mask
from shaftnet.core._base.variable import name_path
from shaftnet.core._declaration.checker import Checker
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.scene import layout_of
from shaftnet.fmus._scenes.wiring.actuators import ACTUATORS, ActuatorSubsystem
from shaftnet.fmus._scenes.wiring.vehicles import BODIES, BodiesSubsystem

from .._common.signals import events_of, group_by

Rows = NDArray[np.intp]
# The groups of the outputs that a picture reads.
DRAWN_GROUPS = ("bodies", "wheels", "joints", "winches", "meshes", "actuators", "particles")
# An axial force is positive in tension. A share is of the load that breaks a joint.
Measure = Literal["axial", "force", "share"]


class Load(NamedTuple):
    measure: Measure
    values: Array


class Trajectory(NamedTuple):
    """A frame's position and rotation matrix at each row."""

    position: Array
    rotation: Array

    def direction(self, own: ArrayLike) -> Array:
        """Turns a vector, or one for each row, from its own axes into the world's."""
        turned: Array = (self.rotation @ np.asarray(own, float)[..., None])[..., 0]
        return turned

    def point(self, own: ArrayLike) -> Array:
        return self.position + self.direction(own)

    def then(self, position: ArrayLike, rotation: ArrayLike | None = None) -> "Trajectory":
        turned = self.rotation if rotation is None else self.rotation @ np.asarray(rotation)
        return Trajectory(self.point(position), turned)


def rotation_matrices(roll: ArrayLike, pitch: ArrayLike, yaw: ArrayLike) -> Array:
    angles = np.stack(np.broadcast_arrays(roll, pitch, yaw), axis=-1).astype(float)
    return np.asarray(Rotation.from_euler("xyz", angles).as_matrix())


def unit(vectors: Array) -> Array:
    ways: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
    return ways


def dot(first: Array, second: Array) -> Array:
    products: Array = (first * second).sum(axis=-1)
    return products


def bodies_of(scene: Scene) -> BodiesSubsystem:
    if not isinstance(scene, Scene):
        raise ModelError(f"scene: is a {type(scene).__name__}; give a Scene, as from Scene.load")
    if not isinstance(subsystem := layout_of(scene).subsystems.get(BODIES), BodiesSubsystem):
        raise ModelError(
            f"scene {scene.name!r}: has no `bodies` to draw; `shaftnet check --diagram` draws its "
            "networks"
        )
    return subsystem


def times_of(result: xr.Dataset) -> Array:
    if not isinstance(result, xr.Dataset):
        raise ModelError(f"result: is a {type(result).__name__}; give what scene.simulate returns")
    if others := [str(name) for name in result.dims if name not in ("time", "event")]:
        raise ModelError(f"result: holds several runs; pick one with result.isel({others[0]}=0)")
    if "time" not in result.coords or not result["time"].size:
        raise ModelError("result: has no rows along `time`; give what scene.simulate returns")
    return np.atleast_1d(result["time"].values).astype(float)


class Recording:
    """Reads chosen rows of a run. With no result it has one: the scene as it starts, unloaded."""

    def __init__(self, scene: Scene, result: xr.Dataset | None, rows: Rows) -> None:
        self._subsystem, self._layout = bodies_of(scene), layout_of(scene)
        self._result, self._rows = result, rows
        self.name, self.has_run = scene.name, result is not None
        self._all_times = np.zeros(1) if result is None else times_of(result)
        self.time: Array = self._all_times[rows]
        self.events = [] if result is None else events_of(result)

        data, checker = dict(self._subsystem.data), Checker()
        self.model = check_bodies(data, EXTENSION_KEYS)
        self.joints = list(check_joints(data, checker))
        self.meshes = checker.build_list(data, "meshes", MeshFields)
        self.winches = checker.build_list(data, "winches", WinchFields)
        member = self._layout.subsystems.get(ACTUATORS)
        declared = check_actuators(member.data) if isinstance(member, ActuatorSubsystem) else None
        self.actuators = declared.actuators if declared else {}
        self.zones = list(declared.zones.values()) if declared else []
        self.water = declared.water if declared else None
        self.bodies = {body.name: body for body in self.model.bodies}
        self._names_at = group_by(self._layout.names, self._layout.names.get)

        still = Trajectory(np.zeros((len(rows), 3)), np.tile(np.eye(3), (len(rows), 1, 1)))
        self.tracks = {WORLD: still}
        # The body that each body or marker is fixed in.
        self.owners = {name: name for name in (WORLD, *self.bodies)}
        for name in self.bodies:
            angles = (self.output(f"bodies.{name}.{turn}") for turn in ("roll", "pitch", "yaw"))
            self.tracks[name] = Trajectory(
                self.vector(f"bodies.{name}.", "xyz"), rotation_matrices(*angles)
            )
        for marker in self.model.markers:
            own = marker.position, rotation_matrices(*marker.orientation)
            self.tracks[marker.name] = self.tracks[marker.body].then(*own)
            self.owners[marker.name] = self.owners[marker.body]

    def has(self, name: str) -> bool:
        return name in self._layout.names

    def holds(self, name: str) -> bool:
        """Whether it can be read. A narrowed result may lack what a picture can do without."""
        return self.has(name) and (self._result is None or name in self._result)

    def _all_rows(self, name: str) -> Array:
        if self._result is None:
            return np.array([self._subsystem.start.get(name, 0.0)])
        if name not in self._result:
            raise ModelError(
                f"result: has no {name}, which the picture needs; give a run of scene "
                f'{self.name!r}, with "{name_path(name)[0]}.*" among any `outputs`'
            )
        values = np.atleast_1d(self._result.variables[name].values).astype(float)
        if not np.isfinite(values).all():
            first = self._all_times[~np.isfinite(values)][0]
            raise ModelError(f"result: {name} is no number at t = {first:g} s; cut those rows off")
        return values

    def output(self, name: str) -> Array:
        return self._all_rows(name)[self._rows]

    def load(self, measure: Measure, name: str) -> Load | None:
        return Load(measure, self.output(name)) if self.has_run else None

    def vector(self, prefix: str, endings: Iterable[str] = "XYZ") -> Array:
        return np.stack([self.output(prefix + ending) for ending in endings], axis=-1)

    def integral(self, name: str) -> Array:
        steps = np.diff(self._all_times, prepend=self._all_times[0])
        return np.cumsum(self._all_rows(name) * steps)[self._rows]

    def setting(self, name: str) -> Array:
        """An input of the bodies: as the run drove it, as a connection fed it, or as it starts."""
        return self._all_settings(name)[self._rows]

    def _all_settings(self, name: str) -> Array:
        fed = self._names_at.get(self._layout.sources.get((BODIES, name)))
        if self._result is not None and (fed or name in self._result):
            return self._all_rows(fed[0] if fed else name)
        return np.full(len(self._all_times), self._subsystem.start[name])

    def is_on(self, name: str) -> Mask:
        """At which rows a body, or a marker's, is switched on."""
        if (body := self.owners[name]) == WORLD:
            return np.ones(len(self._rows), bool)
        own = f"bodies.{body}.active"
        return self.setting(own if self.has(own) else f"{body}.active") > 0

    def jumps(self, body: str) -> Mask:
        """The rows that a body may have reached by being put there, since the row before."""
        names = [f"{body}.{each}" for each in ("place", *"xyz")]
        orders = [np.r_[self._subsystem.start[name], self._all_settings(name)] for name in names]
        changes = np.asarray(np.diff(orders).any(axis=0))
        # An input shows in the pose of its own row or of the next.
        counts = np.cumsum(changes | np.r_[False, changes[:-1]])[self._rows]
        return np.diff(counts, prepend=counts[0]) > 0

    def is_fixed(self, name: str) -> bool:
        return (owner := self.owners[name]) == WORLD or self.bodies[owner].static


def drawn_outputs(scene: Scene) -> list[str]:
    """All that a Recording may read, beside the run's inputs."""
    layout = layout_of(scene)
    feeders = {source for (fmu, _), source in layout.sources.items() if fmu == BODIES}
    return [
        name
        for name, (variable, endpoint) in layout.public.items()
        if variable.role == "output"
        if (variable.group in DRAWN_GROUPS and not variable.scope) or endpoint in feeders
    ]
