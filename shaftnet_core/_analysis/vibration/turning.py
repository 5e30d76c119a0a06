"""How each part turns while the reference turns steadily, and the damping which that brings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._base.arrays import Array
from ..._base.errors import ModelError, short_repr, suggest
from ..._elements.links.clutches import Clutch
from ..._runtime.kernel import Kernel
from ..linear.model import INSTANT, LinearModel, curve_falls


def dof_named(linear: LinearModel, key: str, name: object) -> int:
    parts = linear.kernel.lowered.groups["parts"]
    if not isinstance(name, str) or name not in parts:
        raise ModelError(f"{key} = {short_repr(name)}: no such part; {suggest(name, parts)}")
    return parts[name].dofs[0]


def _steady_motions(linear: LinearModel) -> Iterator[Array]:
    """Bases of the motions that wind nothing up, each with fewer constraints than the last."""
    firm = [*linear.held, *linear.tyres, *np.flatnonzero(linear.stiffness)]
    joins = np.count_nonzero(linear.jacobian, axis=1) > 1
    # A viscous damper's ring turns with its hub, and a differential runs straight.
    viscous = [
        row
        for link in linear.kernel.lowered.groups["links"].values()
        for row in link.rows
        if linear.yields[row] and not isinstance(link.element, Clutch)
        if not linear.stiffness[row]
    ]
    frames = [dof for dof in linear.fixed if linear.speeds[dof] == 0]
    # A rig on a spring to its frame is taken to turn with that frame.
    for fixed, rows in ((frames, firm), ([], [row for row in firm if joins[row]])):
        yield replace(linear, fixed=fixed).free_motions([*rows, *viscous])[0]
        yield replace(linear, fixed=fixed).free_motions(rows)[0]


def speed_ratios(linear: LinearModel, reference: str) -> Array:
    """Each dof's speed over the reference's. It is 0 where that does not decide it."""
    dof = dof_named(linear, "reference", reference)
    if "mass" in linear.kernel.lowered.elements[reference].type.fields:
        raise ModelError(f"reference = {reference!r}: has a `mass`; name a part that turns")
    for basis in _steady_motions(linear):
        if (own := basis[dof]).any():
            ratios = basis @ own / (own @ own)
            apart = np.abs(basis - np.outer(ratios, own)).max(axis=1)
            return np.where(apart <= 1e-9 * np.abs(basis).max(axis=1), ratios, 0.0)
    raise ModelError(f"reference = {reference!r}: its links jam it; `shaftnet check` names them")


def mean_torques(linear: LinearModel, ratios: Array, reference: str) -> Array:
    """Each row's torque at the present windups, with no ripple in the speeds."""
    trial = Kernel(linear.kernel.lowered)
    trial.restore(linear.kernel.save())
    speeds, turns = trial.sections()["dofs"]["speed"], ratios != 0
    speeds[turns] = ratios[turns] * speeds[trial.lowered.dof_of[reference]]
    # The first may be an impact.
    for _ in range(2):
        trial.step(INSTANT)
    return np.array(trial.sections()["rows"]["torque"])


def without_swept_damping(linear: LinearModel) -> LinearModel:
    """Without the parts' curves and `drag`, which `swept_damping` gives at each speed."""
    drag, damping = linear.drag.copy(), linear.damping.copy()
    for dof, fall in curve_falls(linear.kernel, linear.speeds):
        drag[dof] -= fall
    for part in linear.kernel.lowered.groups["parts"].values():
        damping[part.rows] = 0
    return replace(linear, drag=drag, damping=damping)


def swept_damping(linear: LinearModel, ratios: Array, omega: Array) -> dict[int, Array]:
    """By dof: -d torque / d speed of its curve and `drag`, at each speed of the reference."""
    kernel, found = linear.kernel, dict[int, Array]()
    apart = np.where(ratios, 0, linear.speeds)
    for part in kernel.lowered.groups["parts"].values():
        if "drag" in part.type.fields:
            (dof,) = part.dofs
            # d(drag v²)/dv
            speeds = omega * ratios[dof] + apart[dof]
            found[dof] = 2 * kernel.requested(part.field("drag")) * np.abs(speeds)
    for row, speed in enumerate(omega if len(kernel.lowered.tables["curves"]) else ()):
        for dof, fall in curve_falls(kernel, speed * ratios + apart):
            found.setdefault(dof, np.zeros(len(omega)))[row] += fall
    return {dof: values for dof, values in found.items() if values.any()}
