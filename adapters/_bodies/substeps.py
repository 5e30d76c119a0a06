"""How a step is cut into sub-steps, and the error for a motion that has blown up."""

import math

from shaftnet.core._base.errors import SimulationError

# A host's fixed step varies in its last bits, which must not change a count of sub-steps.
ROUNDING = 1e-6


def count_steps(duration: float, longest: float) -> int:
    return max(1, math.ceil(duration / longest - ROUNDING))


def blow_up(cause: str) -> SimulationError:
    return SimulationError(
        f"the bodies blew up ({cause}); "
        "check the forces and impulses on them, or lower `maxSubStep`"
    )
