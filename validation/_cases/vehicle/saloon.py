"""The car of the vehicle cases, as coupled FMUs or inside one network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._harness.case import link, part
from ..._harness.rigs import NATIVE, SCENE, Rig
from ..common import GRAVITY

MASS, WHEEL_MASS = 1500.0, 25.0
BODY_MASS = MASS - 4 * WHEEL_MASS
PITCH_INERTIA = 2200.0
DRAG, ROLLING = 0.4, 0.012
RADIUS, WHEEL_INERTIA = 0.3, 1.2
GRIP, SLIP_STIFFNESS = 1.0, 80_000.0
# From the body's centre of mass to the hubs. It is midway, so each wheel has a quarter of the load.
HALF_BASE, HALF_TRACK, HUB_DROP = 1.35, 0.8, 0.2
SPRING, DAMPER = 31_000.0, 2600.0
FINAL_DRIVE = 3.9

WHEEL_LOAD = MASS * GRAVITY / 4
# A wheel's inertia, as a mass at its rim.
RIM_MASS = WHEEL_INERTIA / RADIUS**2
HUBS = {
    "fl": (HALF_BASE, HALF_TRACK),
    "fr": (HALF_BASE, -HALF_TRACK),
    "rl": (-HALF_BASE, HALF_TRACK),
    "rr": (-HALF_BASE, -HALF_TRACK),
}
WHEEL_PARTS = {"fl": "frontLeft", "fr": "frontRight", "rl": "rearLeft", "rr": "rearRight"}
REAR_PARTS = [part(WHEEL_PARTS[wheel], wheel=wheel) for wheel in ("rl", "rr")]

ByWheel = Mapping[str, float]


def rear_differential(**fields: Any) -> dict[str, Any]:
    sides = WHEEL_PARTS["rl"], WHEEL_PARTS["rr"]
    return link("diff", "differential", *sides, input="driveshaft", ratio=FINAL_DRIVE, **fields)


@dataclass(frozen=True)
class Car:
    # Starts its cases' names.
    prefix: str
    rig: Rig
    # On springs in three dimensions, or else a mass on a line.
    is_sprung: bool
    # The variables that give its speed along a level road, and its position.
    speed: str
    position: tuple[str, ...]

    def keys(
        self,
        *,
        speed: float = 0.0,
        grade: float = 0.0,
        drag: float = DRAG,
        rolling: float = ROLLING,
        ground_grip: ByWheel | None = None,
        **wheel_fields: ByWheel,
    ) -> dict[str, Any]:
        """All of the model but its drivetrain. A sprung car has `ground_grip` where it starts."""
        ground_grip = ground_grip or {}
        body = {"name": "car", "drag": drag, "initialSpeed": speed}
        tyre = {"grip": GRIP, "slipStiffness": SLIP_STIFFNESS, "rollingResistance": rolling}
        wheels = {
            name: {"name": name, "radius": RADIUS, "inertia": WHEEL_INERTIA}
            | {field: values[name] for field, values in wheel_fields.items() if name in values}
            for name in HUBS
        }
        if not self.is_sprung:
            return {
                "chassis": body | {"mass": MASS, "grade": grade},
                "wheels": [
                    wheel | tyre | {"grip": GRIP * ground_grip.get(name, 1.0)}
                    for name, wheel in wheels.items()
                ],
            }
        strut = {"body": "car", "mass": WHEEL_MASS, "stiffness": SPRING, "damping": DAMPER}
        patches = [_patch_under(wheel, grip) for wheel, grip in ground_grip.items()]
        return {
            "ground": {"grade": grade, "patches": patches},
            "bodies": [body | {"mass": BODY_MASS, "inertia": [500, PITCH_INERTIA, 2400]}],
            "wheels": [
                wheel | strut | {"position": [*HUBS[name], -HUB_DROP], "tyre": "road"}
                for name, wheel in wheels.items()
            ],
            "tyres": [{"name": "road", "corneringStiffness": 60_000, **tyre}],
        }


def _patch_under(wheel: str, grip: float) -> dict[str, Any]:
    x, y = ([round(centre - 0.5, 2), round(centre + 0.5, 2)] for centre in HUBS[wheel])
    return {"x": x, "y": y, "grip": grip}


STRAIGHT = Car("straight", NATIVE, False, "bodies.car.speed", ("bodies.car.x",))
COUPLED = Car(
    "coupled", SCENE, True, "bodies.car.velocityX", tuple(f"bodies.car.{axis}" for axis in "xyz")
)
