"""A network's small motions about its present state, read from the kernel's rows and dofs.

    M v' = torques - C v - K q - Jᵀ T,    J v = 0 for the rows that hold

Nothing here knows a kind of link. What slips passes a constant torque, and so drops out.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _abi
from ._echelon import Echelon, Terms
from ._errors import ModelError, suggest
from ._kernel import Kernel
from ._lowering import Place
from ._schedule import Array

_HOLD, _GRIP, _SEGMENT = (_abi.CONSTANTS["SN_LAW_" + law] for law in ("HOLD", "GRIP", "SEGMENT"))
# Long enough to put what `set` has requested into effect, and too short to move anything.
_INSTANT = 1e-9
# Of the speeds on either side.
_NO_SLIP = 1e-9
_BRAKES = ("brake", "brake_torque")
_MOST_DOFS = 3000


@dataclass(frozen=True)
class Linear:
    """Dofs and rows are numbered as in the kernel."""

    kernel: Kernel
    inertia: Array  # by dof
    drag: Array
    stiffness: Array  # by row
    damping: Array
    jacobian: Array  # row, dof
    fixed: list[int]  # immovable dofs
    held: list[int]  # rows with no slip
    tyres: list[int]  # rows that grip with some slip, as dampers
    slipping: list[str]  # the links and wheels that might hold, but do not now

    def motions(self, held: Iterable[int]) -> Array:
        """A column for each way in which the dofs can move, with these rows held."""
        rows = [_terms(self.jacobian[row]) for row in held] + [{dof: 1.0} for dof in self.fixed]
        speeds = Echelon(dict(enumerate(rows)), len(self.inertia)).motions()
        column_of = {free: n for n, free in enumerate(sorted(set().union(*speeds)))}
        basis = np.zeros((len(speeds), len(column_of)))
        for dof, terms in enumerate(speeds):
            basis[dof, [column_of[free] for free in terms]] = list(terms.values())
        return basis

    def unit_motions(self, held: Iterable[int]) -> Array:
        """The same, combined so that Nᵀ M N = 1."""
        basis = self.motions(held)
        # Each column's own inertia first, or those of a long reduction would differ too much.
        basis /= np.sqrt(self.inertia @ basis**2)
        lower = np.linalg.cholesky(basis.T @ (self.inertia[:, None] * basis))
        return np.asarray(np.linalg.solve(lower, basis.T).T, np.float64)

    def damping_of(self, basis: Array) -> Array:
        """Nᵀ C N"""
        slips = self.jacobian @ basis
        matrix: Array = basis.T @ (self.drag[:, None] * basis)
        return matrix + slips.T @ (self.damping[:, None] * slips)

    def stiffness_of(self, basis: Array) -> Array:
        """Nᵀ K N"""
        windups = self.jacobian @ basis
        matrix: Array = windups.T @ (self.stiffness[:, None] * windups)
        return matrix

    def system_matrix(self, unit_basis: Array) -> Array:
        """A, for the state (q, v) in these motions."""
        unit = np.eye(unit_basis.shape[1])
        forces = [-self.stiffness_of(unit_basis), -self.damping_of(unit_basis)]
        return np.block([[0 * unit, unit], forces])


def _terms(row: Array) -> Terms:
    return {int(dof): float(row[dof]) for dof in np.flatnonzero(row)}


def rows_of(place: Place) -> range:
    return range(place.first_row, place.first_row + len(place.kind.blueprint.rows))


def _field(place: Place, fields: Array, name: str) -> float:
    slot = place.kind.blueprint.slots.get(name)
    return 0.0 if slot is None else float(fields[place.first_field + slot])


def _curve_slopes(kernel: Kernel, speeds: Array) -> Iterator[tuple[int, float]]:
    """Each curve's dof, and how much its torque falls with speed there."""
    rows = kernel.sections()["rows"]
    for curve in kernel.lowered.tables["curves"]:
        segments = rows[curve["first_row"] :][: curve["point_count"]]
        if len(passed := segments[segments["target"] <= speeds[curve["dof"]]]):
            yield int(curve["dof"]), float(passed["damping"][-1])


def _jacobian(kernel: Kernel) -> Array:
    tables, counts = kernel.lowered.tables, kernel.lowered.counts
    jacobian = np.zeros((counts["row_count"], counts["dof_count"]))
    row_of = np.repeat(np.arange(len(jacobian)), np.diff(tables["shapes"]["first_entry"]))
    np.add.at(jacobian, (row_of, tables["entry_dofs"]), kernel.sections()["entries"])
    return jacobian


def _checked_names(locked: Any, places: Mapping[str, Place]) -> list[str]:
    names = [locked] if isinstance(locked, str) else list(locked)
    if unknown := [name for name in names if name not in places]:
        raise ModelError(
            *(f"locked: nothing is named {n!r}; {suggest(n, places)}" for n in unknown)
        )
    return names


def linearise(present: Kernel, locked: Iterable[str] = ()) -> Linear:
    """`locked` names clutches and the like that are to hold, though they are open or slipping."""
    lowered = present.lowered
    if (count := lowered.counts["dof_count"]) > _MOST_DOFS:
        raise ModelError(f"modes are found for up to {_MOST_DOFS} parts; this network has {count}")
    locked = _checked_names(locked, lowered.places)
    kernel = Kernel(lowered)
    kernel.restore(present.save())
    kernel.step(_INSTANT)
    state, jacobian = kernel.sections(), _jacobian(kernel)
    dofs, rows, laws = state["dofs"], state["rows"], lowered.tables["shapes"]["law"][:-1]
    # From before the instant, so that a new ratio does not jolt a locked clutch loose.
    speeds = np.where(dofs["driven"] != 0, dofs["speed"], present.sections()["dofs"]["speed"])

    is_on = (rows["low"] < rows["high"]) | (rows["gain"] > 0)
    is_rigid = (rows["low"] <= -_abi.UNLIMITED) & (rows["high"] >= _abi.UNLIMITED)
    is_still = np.abs(jacobian @ speeds) <= _NO_SLIP * (np.abs(jacobian) @ np.abs(speeds))
    is_dry = (laws == _HOLD) | ((laws == _GRIP) & (rows["compliance"] == 0))
    is_tyre = is_on & (laws == _GRIP) & ~is_dry
    grips = is_tyre & (rows["side"] == 0)
    holds = is_on & is_dry & (is_rigid | is_still)
    drag = dofs["damping"].copy()
    slipping = []
    for name, place in lowered.places.items():
        own = np.array(rows_of(place), np.intp)
        on_frame = np.array([len(shape.ends) == 1 for shape in place.kind.blueprint.rows], bool)
        if not any(_field(place, state["fields"], brake) > 0 for brake in _BRAKES):
            # Bearing friction sticks at rest too, but nobody means that by a machine's modes.
            holds[own[on_frame]] = False
        if name in locked:
            holds[own] |= is_dry[own] & ~(is_tyre[own].any() & on_frame)
            grips[own] = is_tyre[own]
        elif ((is_on & is_dry & ~holds | is_tyre & ~grips)[own] & ~on_frame).any():
            slipping.append(name)
        if name in lowered.dof_of:
            # d(drag v²)/dv is twice the drag |v| that a step uses.
            dof = lowered.dof_of[name]
            drag[dof] += _field(place, state["fields"], "drag") * abs(speeds[dof])
    for dof, fall in _curve_slopes(kernel, speeds):
        drag[dof] += fall

    is_soft = is_on & (laws != _SEGMENT)
    damping = np.where(is_soft, rows["damping"], 0.0)
    damping[grips] = 1 / rows["compliance"][grips]
    inertia = dofs["inertia"].copy()
    # What hangs on a flange is the host's, and unknown here.
    inertia[[dof for name, dof in lowered.dof_of.items() if name.endswith(".host")]] = 0
    return Linear(
        kernel=kernel,
        inertia=inertia,
        drag=drag,
        stiffness=np.where(is_soft, rows["stiffness"], 0.0),
        damping=damping,
        jacobian=jacobian,
        fixed=np.flatnonzero(dofs["driven"]).tolist(),
        held=np.flatnonzero(holds).tolist(),
        tyres=np.flatnonzero(grips).tolist(),
        slipping=slipping,
    )
