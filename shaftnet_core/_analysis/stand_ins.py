"""Warns where the inertia that stands in for an `inertia` of 0 is large enough to matter."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from .._elements.parts import LIGHT_SHAFT
from .._model.model import Model
from .echelon import Terms
from .topology import Topology

_LARGEST_SHARE = 0.01
_MOST_NAMED = 3


def _mobilities(
    motions: Sequence[Terms], inertias: Sequence[float], dofs: Collection[int]
) -> dict[int, float]:
    """1 / the inertia that a torque on each of `dofs` meets:  the diagonal of N (N' M N)^-1 N'."""
    reduced: dict[tuple[int, int], float] = defaultdict(float)
    for motion, inertia in zip(motions, inertias, strict=True):
        for row, first in motion.items():
            for column, second in motion.items():
                reduced[row, column] += inertia * first * second
    coupled = {row for row, column in reduced if row != column}
    found = {
        dof: sum(speed**2 / reduced[free, free] for free, speed in motions[dof].items())
        for dof in dofs
    }
    # Only a differential or a planetary set needs a linear solve, and scipy is slow to load.
    if others := [dof for dof in dofs if motions[dof].keys() & coupled]:
        import numpy as np
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        count = len(motions)
        entries = {(free, free): 1.0 for free in range(count)} | reduced
        rows, columns = np.array([*entries], np.intp).T
        factor = splu(csc_array((np.fromiter(entries.values(), np.float64), (rows, columns))))
        for dof in others:
            arm = np.zeros(count)
            arm[[*motions[dof]]] = [*motions[dof].values()]
            found[dof] = float(arm @ factor.solve(arm))
    return found


def stand_in_shares(model: Model) -> dict[str, float]:
    """For each part whose stand-in matters, its share of all that turns rigidly with the part."""
    heavy_wheels = {wheel.name for wheel in model.wheels if wheel.inertia}
    light = [
        part.name
        for part in model.parts
        if not (part.inertia or part.mass or part.wheel in heavy_wheels)
        if part.driven_speed is None
    ]
    if not light:
        return {}
    topology = Topology(model)
    # What turns with a part in another FMU is not known here, so that part counts as immovable.
    drives = topology.kernel.lowered.groups["actuators"]
    joined = (row for row in topology.port_rows if row.is_rigid and row.owner not in drives)
    fixed = topology.driven.union(topology.ports, *(row.terms for row in joined))
    fixed |= {topology.dof_of[part.name] for part in model.parts if part.joint}
    motions = topology.eliminate(topology.rigid, fixed).motions()
    motions = [{} if dof in fixed else motion for dof, motion in enumerate(motions)]
    dofs = {name: topology.dof_of[name] for name in light}
    mobilities = _mobilities(motions, topology.dofs["inertia"].tolist(), dofs.values())
    shares = {name: LIGHT_SHAFT * mobilities[dof] for name, dof in dofs.items()}
    return {name: share for name, share in shares.items() if share > _LARGEST_SHARE}


def _warning(part: str, share: float) -> str:
    cause = f"part {part!r}: an inertia of 0 stands for {LIGHT_SHAFT} kg.m2"
    rest = LIGHT_SHAFT * (1 / share - 1)
    if rest < 1e-9 * LIGHT_SHAFT:
        return f"{cause}, and nothing else turns rigidly with it; state its `inertia`"
    negligible = 10.0 ** math.floor(math.log10(rest) - 6)
    return (
        f"{cause}, which is {100 * share:.3g} % of all that turns rigidly with it; state its "
        f"`inertia`, or write inertia = {negligible:g} to neglect it"
    )


def stand_in_warnings(shares: Mapping[str, float]) -> list[str]:
    worst = sorted(shares, key=lambda part: -shares[part])
    lines = [_warning(part, shares[part]) for part in worst[:_MOST_NAMED]]
    more = len(worst) - _MOST_NAMED
    return [*lines, f"the same holds for {more} more with an inertia of 0"] if more > 0 else lines
