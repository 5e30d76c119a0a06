"""Each body's pose at the start, with its wheels' springs preloaded and in static equilibrium."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.checker import Checker

from .._common.geometry import (
    Quaternion,
    Triple,
    angles_of,
    compose,
    from_angles,
    plus,
    rotation_of,
    to_body,
    to_world,
    unwrap,
)
from .linkage import BODIES, Linkages, rate_at_rest
from .model import Body, BodyModel, Ground, Suspension, reach

_UNSPRUNG_SHARE = 0.08
_RIDE_FREQUENCY = 2 * math.pi * 1.5
_DAMPING_RATIO = 0.4
# A contact exists only where shapes overlap, so what rests on the ground starts this far in.
SINK = 1e-7
# How deep shapes may start inside the ground or each other (m).
MOST_OVERLAP = 1e-3
_NEWTON_ROUNDS = 30
# Of the search for the tangents of the struts and the road, and its tolerance in m.
_TANGENT_ROUNDS, _AT_REST = 200, 1e-9
_CANNOT_REST = (
    "cannot rest on its springs within their travel; put its wheels around its centre of "
    "mass (their positions are measured from it), raise their `stiffness` or `travel`, "
    "or give its `position` as [x, y, z] to start it unsettled"
)


@dataclass(frozen=True)
class Corner:
    """A wheel with every default filled in."""

    wheel: Suspension
    mass: float
    stiffness: float
    damping: float
    travel: float
    # The spring's force at no compression.
    preload: float


@dataclass(frozen=True)
class InitialPose:
    body: Body
    corners: Sequence[Corner]
    position: Triple
    orientation: Quaternion
    compressions: Sequence[float]
    # The normal force on each wheel, if the body was settled on its springs.
    static_loads: Sequence[float] | None
    linkages: Linkages

    @property
    def total_mass(self) -> float:
        return self.body.mass + sum(corner.mass for corner in self.corners)

    @property
    def angles(self) -> Triple:
        """Roll, pitch and yaw."""
        roll, pitch, yaw = self.body.orientation or angles_of(rotation_of(self.orientation))
        return roll + 0.0, pitch + 0.0, unwrap(yaw, self.body.initial_yaw) + 0.0

    @property
    def velocity(self) -> Triple:
        forward = to_world(rotation_of(self.orientation), (self.body.initial_speed, 0, 0))
        return plus(forward, self.body.initial_velocity)


def initial_poses(model: BodyModel) -> list[InitialPose]:
    wheels: dict[str, list[Suspension]] = defaultdict(list)
    for wheel in model.wheels:
        wheels[wheel.body].append(wheel)
    gravity = model.settings.gravity
    found, checker, linkages = [], Checker(), Linkages(model)
    for body in model.bodies:
        with checker.collecting(Body.label(body.name)):
            corners = _corners(body, wheels[body.name], gravity)
            found.append(_initial_pose(body, corners, model, linkages))
    checker.finish()
    return found


def _shares(wheels: Sequence[Suspension], stiffness: Array) -> Array:
    """The part of the body's weight on each spring: least Σ share²/stiffness, in balance."""
    balance = np.array([(1.0, *wheel.position[:2]) for wheel in wheels]).T
    root = np.sqrt(stiffness)
    shares: Array = root * np.linalg.lstsq(balance * root, np.array([1.0, 0, 0]), rcond=1e-12)[0]
    return shares


def _corners(body: Body, wheels: Sequence[Suspension], gravity: float) -> list[Corner]:
    if not wheels:
        return []
    count = len(wheels)
    # The mass on each wheel. The lower bound gives a spring even to one that carries nothing.
    sprung = (body.mass * np.maximum(_shares(wheels, np.ones(count)), 0.1 / count)).tolist()
    rates = [
        rate_at_rest(wheel.spring_curve)
        if wheel.spring_curve
        else wheel.stiffness or mass * _RIDE_FREQUENCY**2
        for wheel, mass in zip(wheels, sprung, strict=True)
    ]
    preloads = (body.mass * gravity * _shares(wheels, np.array(rates))).tolist()
    return [
        Corner(
            wheel,
            wheel.mass or _UNSPRUNG_SHARE * body.mass / count,
            rate,
            2 * _DAMPING_RATIO * math.sqrt(rate * mass) if wheel.damping is None else wheel.damping,
            wheel.travel or wheel.radius / 2,
            preload,
        )
        for wheel, mass, rate, preload in zip(wheels, sprung, rates, preloads, strict=True)
    ]


def _at_rest(
    corners: Sequence[Corner],
    linkages: Linkages,
    place: Sequence[float],
    orientation: Quaternion,
    compressions: Sequence[float],
) -> Array:
    """Each strut's force and stiffness, and the road's lift of each hub, by the laws in C."""
    unused = dict.fromkeys(np.dtype(BODIES.structs["sn_wheel"]).names or (), 0)
    rows = [
        ({"position": tuple(c.wheel.position)}, linkages.wheels[c.wheel.name], c, unused)
        for c in corners
    ]
    hubs = np.array([c.wheel.position for c in corners]) + np.outer(compressions, (0, 0, 1))
    places = hubs @ np.transpose(rotation_of(orientation)) + (*place[:2], 0)
    return linkages.at_rest(BODIES.table("sn_wheel", rows), compressions, places)


def _initial_pose(
    body: Body, corners: Sequence[Corner], model: BodyModel, linkages: Linkages
) -> InitialPose:
    ground = model.ground
    x, y, *stated_height = body.position
    if not model.has_ground:
        stated_height = stated_height or [0.0]
    compressions, loads = [0.0] * len(corners), None
    if body.orientation:
        orientation = from_angles(*body.orientation)
    elif stated_height:
        orientation = from_angles(0, 0, body.initial_yaw)
    else:
        orientation = along_ground(ground, body.initial_yaw)
        if corners:
            orientation, compressions, loads = _settle_fully(
                body, corners, orientation, model, linkages
            )

    up = to_body(rotation_of(orientation), ground.normal)
    shape_depth = reach(body.shape, body.size, up) if body.size else 0.0
    wheel_depths = [
        corner.wheel.radius - float(np.dot(up, corner.wheel.position)) - up[2] * compression
        for corner, compression in zip(corners, compressions, strict=True)
    ]
    cosine = ground.normal[2]
    if corners and ground.is_uneven:
        lifts = _at_rest(corners, linkages, (x, y), orientation, compressions)[2]
        wheel_depths = (wheel_depths + lifts * cosine).tolist()
    if stated_height:
        z = stated_height[0]
    else:
        z = ground.plane_at(x, y) + (max(wheel_depths, default=shape_depth) - SINK) / cosine
    height = (z - ground.plane_at(x, y)) * cosine

    if (overlap := max(wheel_depths, default=-math.inf) - height) > MOST_OVERLAP:
        raise ModelError(
            f"a wheel starts {overlap:.3g} m inside the ground; "
            "raise the body, or give its `position` as [x, y] to rest it on its springs"
        )
    meets_ground = model.has_ground and body.size and body.collides and not body.static
    if meets_ground and (overlap := shape_depth - height) > MOST_OVERLAP:
        raise ModelError(
            f"its shape starts {overlap:.3g} m inside the ground; "
            "raise it, make `size` smaller, or set `collides = false`; "
            "a scene with `ground = false` has none"
        )
    return InitialPose(body, corners, (x, y, z), orientation, compressions, loads, linkages)


def along_ground(ground: Ground, yaw: float = 0.0) -> Quaternion:
    """Flat on the slope, with the stated yaw as seen from above."""
    pitch = -math.atan(ground.grade)
    roll = math.atan(ground.bank / math.hypot(1, ground.grade))
    tilt = from_angles(roll, pitch, 0)
    cosine, sine = math.cos(yaw), math.sin(yaw)
    x, y, _ = to_body(rotation_of(tilt), (cosine, sine, ground.plane_at(cosine, sine)))
    return compose(tilt, from_angles(0, 0, math.atan2(y, x)))


def _settle_fully(
    body: Body, corners: Sequence[Corner], flat: Quaternion, model: BodyModel, linkages: Linkages
) -> tuple[Quaternion, list[float], list[float]]:
    """Settles it on its struts' tangents and the heights under its wheels, until they hold."""
    orientation, compressions, loads = flat, [0.0] * len(corners), list[float]()
    tangents, lifts = corners, np.zeros(len(corners))
    for _ in range(_TANGENT_ROUNDS):
        if not model.has_linear_wheels:
            forces, rates, lifts = _at_rest(
                corners, linkages, body.position, orientation, compressions
            )
            tangents = [
                replace(corner, stiffness=rate, preload=force - rate * compression)
                for corner, force, rate, compression in zip(
                    corners, forces, rates, compressions, strict=True
                )
            ]
        before = orientation, compressions
        orientation, compressions, loads = _settle(body, tangents, flat, model, lifts)
        change = np.r_[orientation, compressions] - np.r_[before]
        if model.has_linear_wheels or np.abs(change).max() < _AT_REST:
            break
    if not (np.abs(compressions) <= [corner.travel for corner in corners]).all():
        raise ModelError(_CANNOT_REST)
    return orientation, compressions, loads


def _settle(
    body: Body, corners: Sequence[Corner], flat: Quaternion, model: BodyModel, lifts: Array
) -> tuple[Quaternion, list[float], list[float]]:
    """Orientation, compressions and loads at rest, with the tyres holding it on any slope.

    Works in the axes of `flat`, from the point of the ground under the centre of mass. Tyre
    forces lie in the ground, so have no moment about x or y there.
    """
    gravity = np.array(to_body(rotation_of(flat), (0, 0, -model.settings.gravity)))
    hubs = np.array([corner.wheel.position for corner in corners])
    radius, mass, rate, preload = np.array(
        [(c.wheel.radius, c.mass, c.stiffness, c.preload) for c in corners]
    ).T
    on_axles = {name for axle in model.axles for name in axle.wheels}
    swings = radius * [corner.wheel.name in on_axles for corner in corners]
    # The road's mean lift raises the whole vehicle, and changes no load.
    radius += (lifts - lifts.mean()) * model.ground.normal[2]

    def imbalance(pose: Array) -> tuple[Array, Array, Array]:
        height, roll, pitch = pose
        rotation = np.array(rotation_of(from_angles(roll, pitch, 0)))
        centre, strut = np.array([0, 0, height]), rotation[:, 2]
        unmoved = centre + hubs @ rotation.T
        # Along the strut: load · strut_z = preload + rate · compression − mass · gravity·strut
        hanging = (mass * (gravity @ strut) - preload) / rate
        compression = np.maximum((radius - unmoved[:, 2]) / strut[2], hanging)
        load = rate * (compression - hanging) / strut[2]
        forces = np.outer(mass, gravity) + np.outer(load, (0, 0, 1))
        points = unmoved + np.outer(compression, strut)
        moment = np.cross(points, forces).sum(axis=0) + np.cross(centre, body.mass * gravity)
        # An axle's contact points swing out as the body rolls; see sn_body_push.
        moment[0] += load @ swings * rotation[2, 1]
        lift = forces[:, 2].sum() + body.mass * gravity[2]
        return np.array([lift, *moment[:2]]), compression, load

    # Start with every wheel as near to the ground as a rigid body can bring them.
    plane = np.column_stack([np.ones(len(corners)), hubs[:, 1], -hubs[:, 0]])
    pose = np.linalg.lstsq(plane, radius - hubs[:, 2], rcond=1e-12)[0]
    nudge = 1e-7
    for _ in range(_NEWTON_ROUNDS):
        residual, compression, load = imbalance(pose)
        if np.abs(residual).max() <= 1e-12 * rate.sum():
            break
        slopes = [(residual - imbalance(pose - step)[0]) / nudge for step in nudge * np.eye(3)]
        pose = pose - np.linalg.lstsq(np.array(slopes).T, residual, rcond=1e-9)[0]
    else:
        raise ModelError(_CANNOT_REST)
    return compose(flat, from_angles(pose[1], pose[2], 0)), compression.tolist(), load.tolist()
