"""The example car: held by its brakes, pulling away in a high gear, and launched with shifts."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet import ShaftNetwork
from shaftnet.core._reauthor import reauthored

from .._harness.scene import TIMES, Array, Scene
from .._peers.mjcf import mjcf_of

CAR_FILE = Path(__file__).parents[2] / "examples" / "car.toml"
# From 2900 to 6200 rpm: well under way, and short of the fall to the rev limit.
_PULLING = {"engine": (300.0, 650.0)}


def _scene(name: str, fields: Mapping[str, float], **run: Any) -> Scene:
    car = reauthored(ShaftNetwork.load(CAR_FILE), fields)
    return Scene(f"car, {name}", car, mjcf_of(car), **run)


def _launch_inputs() -> dict[str, Array]:
    """The example's launch, with a foot that is never still."""
    times, *columns = np.loadtxt(CAR_FILE.with_name("launch.csv"), delimiter=",", skiprows=1).T
    throttle, engage, ratio = columns
    return {
        "engine.throttle": np.interp(TIMES, times, throttle) * (0.95 + 0.04 * np.sin(3 * TIMES))
        + 0.01 * np.sin(TIMES) ** 2,
        "clutch.engage": np.interp(TIMES, times, engage),
        "gear.ratio": ratio[np.searchsorted(times, TIMES, side="right") - 1],
    }


def scenes() -> Iterator[Scene]:
    pulling = {"engine.throttle": 1, "gear.ratio": 1.4}
    # The engine's 180 N·m are 490 N·m at each wheel.
    braked = {"engine.initialSpeed": 0, "rearLeft.brake": 1000, "rearRight.brake": 1000}
    still = {"engine": (-1e-9, 1e-9)}
    yield _scene("held", pulling | braked, end_speeds=still, holds=("rearLeft", 0))
    yield _scene("turning", pulling, end_speeds=_PULLING, holds=("clutch", 2))
    yield _scene(
        "launch with shifts",
        {},
        end_speeds=_PULLING,
        inputs=_launch_inputs(),
        holds=("clutch", 8.5),
    )
