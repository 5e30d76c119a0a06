"""Rigid links whose `b` is made to lead their `a`, as a Cardan joint's is.

The motion is Φ p + X e, with e the leads. Since Φᵀ M X = 0, the leads drive the modes by

    f = -Φᵀ (K (1 + iη) + iω C) X e
"""

from collections.abc import Sequence

import numpy as np

from ..._base.arrays import Array
from ..._base.doubts import warn
from ..linear.model import LinearModel
from ..linear.modes import Undamped


def _motions(linear: LinearModel, links: Sequence[str]) -> Array:
    """For each link: a motion with a lead of 1 in it, and with no slip in any other held row."""
    motions = np.zeros((len(linear.inertia), len(links)))
    free = np.setdiff1d(np.arange(len(motions)), linear.fixed)
    holding = linear.jacobian[linear.held][:, free]
    for column, name in enumerate(links):
        slips = -1.0 * np.equal(linear.held, linear.kernel.lowered.elements[name].first_row)
        motion = np.linalg.lstsq(holding, slips, rcond=None)[0]
        if np.allclose(holding @ motion, slips, rtol=0, atol=1e-8):
            motions[free, column] = motion
        else:
            warn(
                f"link {name!r}: its ripple is left out, since rigid links or driven parts hold "
                "both its ends; put a `spring` beside it"
            )
    return motions


def with_leads(linear: LinearModel, modes: Undamped, links: Sequence[str]) -> Undamped:
    """The modes, and after them a column of X for each link."""
    motions = _motions(linear, links)
    motions -= modes.shapes @ (modes.shapes.T @ (linear.inertia[:, None] * motions))
    torques = linear.stiffness[:, None] * (linear.jacobian @ motions)
    return Undamped(
        np.pad(modes.frequencies, (0, len(links))),
        np.hstack([modes.shapes, motions]),
        np.hstack([modes.torques, torques]),
    )
