"""The example car pulls away in a high gear: the clutch locks, and the engine climbs its curve."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shaftnet import ShaftNetwork

from .._mjcf import mjcf_of
from .._scene import TIMES, Scene

CAR_FILE = Path(__file__).parents[2] / "examples" / "car.toml"
# From 2900 to 6200 rpm: well under way, and short of the fall to the rev limit.
_PULLING = {"engine": (300.0, 650.0)}


def scenes() -> Iterator[Scene]:
    example = ShaftNetwork.load(CAR_FILE)
    settings = {"engine": {"throttle": 1.0}, "gear": {"ratio": 1.4}}
    car = ShaftNetwork(
        [part.with_fields(settings.get(part.name, {})) for part in example.parts],
        [link.with_fields(settings.get(link.name, {})) for link in example.links],
        name="car",
    )
    yield Scene("car, full throttle", car, mjcf_of(car), _PULLING)
    pedal = {"engine.throttle": 0.85 + 0.15 * np.sin(3 * TIMES)}
    yield Scene("car, new throttle each step", car, mjcf_of(car), _PULLING, pedal)
