"""What a benchmark describes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shaftnet import ShaftNetwork

Array = NDArray[np.float64]

STEP = 1 / 60
STEP_COUNT = 600
TIMES = np.arange(STEP_COUNT) * STEP


@dataclass(frozen=True)
class Scene:
    name: str
    network: ShaftNetwork
    # The same machine for MuJoCo: a hinge named after each part, and a motor on each driven one.
    mjcf: str
    # Where each of these parts' speeds must end, in rad/s, for the run to be what its name says.
    end_speeds: Mapping[str, tuple[float, float]]
    # Real inputs that the host sets before every step, one value for each of TIMES.
    inputs: Mapping[str, Array] = field(default_factory=dict)
    # A clutch, or a part's friction, that must hold from this time in s until the end.
    holds: tuple[str, float] | None = None
