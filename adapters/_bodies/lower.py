"""From the bodies' checked model to the tables and the initial state of c/bodies.h."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from .._common.c_model import CModel, PlacedVariables
from .._common.geometry import ZERO, cross, rotation_of, to_body
from .initial_pose import SINK, InitialPose
from .linkage import BODIES
from .model import LONGEST_TICK, BodyModel, Patch
from .ports import AXES
from .variables import (
    place_air,
    place_body,
    place_ledger,
    place_orders,
    place_ports,
    place_spin_alarm,
    place_vehicle,
    place_wheel,
)

# Time constants, in s. In roll and pitch the suspension reacts to the tyres' own forces. Fed back
# unfiltered, a step or two late, that reaction makes a stiff or light vehicle, or one on its stops,
# chatter at 30 Hz.
_SMOOTHING = {"roll": 0.1, "pitch": 0.1}
# The ground and the stops are springs on which the vehicle would bounce at this rate, in rad/s, so
# that it sinks by 10 µm. Their damping undoes any deeper overlap with this time constant, in s.
_HARD_FREQUENCY, _HARD_RECOVERY = 1000.0, 1 / 60
_ENDLESS = (-math.inf, math.inf)


def lower_bodies(model: BodyModel, starts: Sequence[InitialPose]) -> CModel:
    listing = PlacedVariables(BODIES)
    body_length, wheel_length = BODIES.length("sn_body_state"), BODIES.length("sn_wheel_state")
    wheels_start = len(starts) * body_length
    bodies, wheels = [], list[tuple[object, ...]]()
    for number, initial in enumerate(starts):
        place_body(listing, initial.body, number * body_length)
        if initial.corners:
            place_vehicle(listing, initial.body, number * body_length)
            place_ports(listing, BODIES, initial.body, number * body_length)
        for index, corner in enumerate(initial.corners, start=len(wheels)):
            first = wheels_start + index * wheel_length
            place_wheel(listing, model, initial.body, corner.wheel, first)
        bodies.append(({"first_wheel": len(wheels)}, _body(initial), initial, initial.body))
        wheels += _wheels(initial, model.settings.gravity)
    common_start = wheels_start + len(wheels) * wheel_length
    place_air(listing, model, common_start)
    place_spin_alarm(listing, common_start)
    place_ledger(listing, common_start + BODIES.place("sn_common_state", "ledger"))
    for number, initial in enumerate(starts):
        place_orders(listing, initial, number * body_length)
    state = listing.initial(common_start + BODIES.length("sn_common_state"))
    _write_start(starts, *split_state(state, len(starts)))
    numbers = {
        "gravity": float(model.settings.gravity),
        "max_sub_step": float(model.settings.max_sub_step),
        "longest_tick": LONGEST_TICK,
        "body_count": len(bodies),
        "wheel_count": len(wheels),
        "patch_count": len(model.patches),
    }
    tables = {
        "ground": BODIES.table("sn_ground", [[model.ground]]),
        "patches": BODIES.table("sn_patch", [(_bounds(patch), patch) for patch in model.patches]),
        "bodies": BODIES.table("sn_body", bodies),
        "wheels": BODIES.table("sn_wheel", wheels),
        "tables": starts[0].linkages.tables if starts else np.zeros(1),
        "initial": state,
    }
    return CModel(BODIES, numbers, tables, listing.variables, listing.places)


def split_state(state: Array, body_count: int) -> tuple[Any, Any]:
    """Views of a state, as arrays of sn_body_state and of sn_wheel_state."""
    starts = [body_count * BODIES.length("sn_body_state"), -BODIES.length("sn_common_state")]
    bodies, wheels, _ = np.split(state, starts)
    body_type, wheel_type = (np.dtype(BODIES.structs[f"sn_{n}_state"]) for n in ("body", "wheel"))
    return np.frombuffer(bodies.data, body_type), np.frombuffer(wheels.data, wheel_type)


def _write_start(starts: Sequence[InitialPose], bodies: Any, wheels: Any) -> None:
    bodies["taken"] = bodies["given"]
    bodies["kept_velocity"] = [to_body(rotation_of(s.orientation), s.velocity) for s in starts]
    bodies["kept_spin"] = spins = [tuple(s.body.initial_spin) for s in starts]
    bodies["motion"] = [
        (s.position, s.orientation, *((s.velocity, spin) if s.body.active else (ZERO, ZERO)))
        for s, spin in zip(starts, spins, strict=True)
    ]
    bodies["yaw"] = [s.body.initial_yaw for s in starts]
    wheels["compression"] = [rise for s in starts for rise in s.compressions]
    wheels["load"] = [load * s.body.active for s in starts for load in _static_loads(s)]


def _static_loads(initial: InitialPose) -> Sequence[float]:
    return initial.static_loads or [0.0] * len(initial.corners)


def _bounds(patch: Patch) -> dict[str, float]:
    # The largest double stands for infinity, which C cannot spell without its library.
    bounds = np.nan_to_num([*(patch.x or _ENDLESS), *(patch.y or _ENDLESS)])
    return dict(zip(("x_from", "x_to", "y_from", "y_to"), bounds, strict=True))


def _body(initial: InitialPose) -> dict[str, object]:
    body = initial.body
    # inertia = Uᵀ D U, with U unit upper triangular and D diagonal. The ports' speeds are U ·
    # twist, so that an impulse on one port changes no other's speed.
    root = np.linalg.cholesky(_inertia(initial)).T if initial.corners else np.eye(6)
    basis = root / root.diagonal()[:, None]
    return {
        **initial.linkages.bodies[body.name],
        "moments": ZERO if body.static else tuple(body.moments),
        "basis": basis.ravel(),
        "inverse_basis": np.linalg.inv(basis).ravel(),
        "inverse_inertias": root.diagonal() ** -2,
        "smoothing": [_SMOOTHING.get(axis, 0.0) for axis in AXES],
        "wheel_count": len(initial.corners),
        "is_static": body.static,
        "starts_settled": initial.static_loads is not None,
    }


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


def _wheels(initial: InitialPose, gravity: float) -> Iterator[tuple[object, ...]]:
    hard = initial.total_mass / max(len(initial.corners), 1) * _HARD_FREQUENCY**2
    for corner, load in zip(initial.corners, _static_loads(initial), strict=True):
        derived = {
            "position": tuple(corner.wheel.position),
            "has_soft_tyre": bool(corner.wheel.tyre_stiffness),
            "stop_stiffness": hard,
            "stop_damping": hard * _HARD_RECOVERY,
            "contact_stiffness": hard,
            "contact_damping": hard * _HARD_RECOVERY,
            # So that a settled wheel starts at rest.
            "contact_margin": load / hard - SINK if load > 0 else 0.0,
        }
        if stiffness := corner.wheel.tyre_stiffness:
            # `radius` is the height of the hub at rest, so the unloaded tyre is larger.
            resting = load if initial.static_loads else corner.preload + corner.mass * gravity
            derived |= {
                "contact_stiffness": stiffness,
                "contact_damping": corner.wheel.tyre_damping,
                "contact_margin": resting / stiffness - SINK,
            }
        yield derived, initial.linkages.wheels[corner.wheel.name], corner, corner.wheel
