"""What c/bodies.h needs of each wheel's axle, steering, curves and road."""

import ctypes
import math
from collections import defaultdict
from collections.abc import Sequence
from ctypes import c_int32, c_void_p
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from shaftnet.core._base.arrays import Array

from .._common.c_component import library
from .._common.c_model import Kind
from .curves import Points
from .model import Axle, Body, BodyModel, Suspension
from .road import envelope, felt, rough_profile

BODIES = Kind("bodies", __package__)

# In m or m/s. A spring's or a damper's curve goes on straight for this far past its ends.
_FAR = 1e3
_NO_AXLE = {"partner": -1, "bar_stiffness": 0, "scrub": 0, "dive_slope": 0, "squat_slope": 0}
_UNSTEERED = {"steer_lead": 0, "steer_offset": 0}


def _extended(curve: Points) -> list[Array]:
    """The curve through the origin, with its first and last pieces drawn out."""
    x, y = np.array(curve.x), np.array(curve.values)
    first, last = (np.diff(y) / np.diff(x))[[0, -1]]
    x, y = np.r_[x[0] - _FAR, x, x[-1] + _FAR], np.r_[y[0] - _FAR * first, y, y[-1] + _FAR * last]
    return [x, y - np.interp(0, x, y)]


def rate_at_rest(curve: Points) -> float:
    """A spring's mean slope just above and below no compression."""
    x, y = _extended(curve)
    return float(np.diff(np.interp([-1e-6, 1e-6], x, y))[0] / 2e-6)


class Linkages:
    """`bodies` and `wheels` hold members of sn_body and sn_wheel, by the name of their owner."""

    def __init__(self, model: BodyModel) -> None:
        self._ground = model.ground
        # No table starts at 0, which stands for none.
        self._packed: list[Array] = [np.zeros(1)]
        self._length = 1
        self._roads: dict[tuple[object, ...], int] = {}
        self.wheels = {wheel.name: self._own(wheel) for wheel in model.wheels}
        of_body: dict[str, list[Suspension]] = defaultdict(list)
        for wheel in model.wheels:
            of_body[wheel.body].append(wheel)
        self.bodies = {body.name: self._steer(body, of_body[body.name]) for body in model.bodies}
        by_name = {wheel.name: wheel for wheel in model.wheels}
        for axle in model.axles:
            pair = [by_name[name] for name in axle.wheels]
            self._join(axle, pair, of_body[pair[0].body])
        self.tables: Array = np.concatenate(self._packed)

    def _add(self, *arrays: ArrayLike) -> int:
        """Packs axes and values as expr_table.c reads them, and returns where they start."""
        flat = [np.ravel(each) for each in arrays]
        self._packed.append(np.concatenate([[len(axis) for axis in flat[:-1]], *flat]))
        self._length += len(self._packed[-1])
        return self._length - len(self._packed[-1])

    def _road(self, road: Points | None, radius: float) -> int:
        if road and (key := (id(road), radius)) not in self._roads:
            self._roads[key] = self._add(*felt(road, radius))
        return self._roads[key] if road else 0

    def _rough(self, is_left: bool, radius: float) -> int:
        roughness, key = self._ground.roughness, ("rough", is_left, radius)
        if roughness and key not in self._roads:
            profile = rough_profile(roughness, is_left, 2 * radius)
            self._roads[key] = self._add(*envelope(*profile, radius))
        return self._roads.get(key, 0)

    def _own(self, wheel: Suspension) -> dict[str, object]:
        ground, is_left = self._ground, wheel.position[1] >= 0
        spring, damper = wheel.spring_curve, wheel.damper_curve
        heights = self._road(ground.height, wheel.radius)
        is_grid = bool(ground.height and ground.height.y)
        return {
            **_NO_AXLE,
            **_UNSTEERED,
            "is_on_axle": False,
            "outward": 1 if is_left else -1,
            "spring_curve": self._add(*_extended(spring)) if spring else 0,
            "damper_curve": self._add(*_extended(damper)) if damper else 0,
            "toe": self._add(wheel.toe.x, wheel.toe.values) if wheel.toe else 0,
            "camber": self._add(wheel.camber.x, wheel.camber.values) if wheel.camber else 0,
            "grid": heights if is_grid else 0,
            "profile": 0 if is_grid else heights,
            "track": self._road(ground.left if is_left else ground.right, wheel.radius),
            "roughness": self._rough(is_left, wheel.radius),
            "rough_period": ground.roughness.length if ground.roughness else 0,
            "has_road": ground.is_uneven,
            "spin_inertia": wheel.inertia,
        }

    def _steer(self, body: Body, wheels: Sequence[Suspension]) -> dict[str, float]:
        if not (steering := body.steering):
            return {"steering_ratio": 0, "steering_base": 0, "trail": 0}
        leads = steering.leads(wheels)
        for wheel in wheels:
            if wheel.name in leads:
                offset = steering.ackermann * wheel.position[1]
                self.wheels[wheel.name] |= {"steer_lead": leads[wheel.name], "steer_offset": offset}
        base = max(map(abs, leads.values()))
        return {"steering_ratio": steering.ratio, "steering_base": base, "trail": steering.trail}

    def _join(self, axle: Axle, pair: Sequence[Suspension], wheels: Sequence[Suspension]) -> None:
        ahead = [wheel.position[0] for wheel in wheels]
        # The pull that a wheel's force along x needs from its links, per unit of that force, for
        # them to carry all the load that it transfers.
        height = fmean(wheel.radius - wheel.position[2] for wheel in pair)
        full = height / (max(ahead) - min(ahead) or math.inf)
        full = math.copysign(full, pair[0].position[0] - (max(ahead) + min(ahead)) / 2)
        for wheel, other in (pair, pair[::-1]):
            track = wheel.position[1] - other.position[1]
            self.wheels[wheel.name] |= {
                "is_on_axle": True,
                "partner": wheels.index(other) if axle.anti_roll else -1,
                "bar_stiffness": axle.anti_roll / track**2,
                "scrub": 2 * axle.roll_centre / track,
                "dive_slope": axle.anti_dive * full,
                "squat_slope": axle.anti_squat * full,
            }

    def at_rest(self, wheels: Array, compressions: ArrayLike, places: ArrayLike) -> Array:
        """Three rows for a table of sn_wheel: the struts' forces, their stiffnesses, and the road's
        lift at `places` in the world."""
        states = np.zeros(len(wheels), np.dtype(BODIES.structs["sn_wheel_state"]))
        states["compression"] = compressions
        places, found = np.ascontiguousarray(places, float), np.zeros((len(wheels), 3))
        model = BODIES.structs["sn_bodies_model"](
            tables=self.tables.ctypes.data, wheels=wheels.ctypes.data
        )
        pointers = (c_void_p(each.ctypes.data) for each in (states, places, found))
        library(BODIES).sn_bodies_at_rest(ctypes.byref(model), c_int32(len(wheels)), *pointers)
        return found.T
