"""Linearises a network about its present state, as matrices over the kernel's dofs and rows.

    M v' = torques - drag v - Jᵀ T

A row that holds has J v = 0. Any other has T = stiffness J q + G v, where G is its `damping`.
Which is which is read from the kernel's rows, so nothing here knows a kind of link. A row that
slips passes a constant torque, and so drops out.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..._base.arrays import Array, Mask
from ..._base.doubts import warn
from ..._base.errors import ModelError, suggest
from ..._base.variable import matching
from ..._compiler.tables import ElementOffsets, averaging_fields
from ..._elements.links.cardan import Cardan
from ..._elements.links.own_equations import OwnEquations
from ..._elements.periodic import RIPPLED
from ..._native import abi
from ..._runtime.kernel import Kernel
from ..echelon import Echelon, Terms

_LAW = {name.removeprefix("SN_LAW_"): n for name, n in abi.CONSTANTS.items() if "_LAW_" in name}
# Long enough to put what `set` has requested into effect, and too short to move anything.
INSTANT = 1e-9
# As shares of the speeds involved: a slip that counts as none, and a finite difference's step.
_NO_SLIP, _PERTURBATION = 1e-9, 1e-6
_PAST_A_POINT = 1e-12
_BRAKES = ("brake", "brake_torque")
_MOST_DOFS = 2000
# Of a joint's ratio, about its mean.
_MOST_RIPPLE = 0.01


def _terms(row: Array) -> Terms:
    return {int(dof): float(row[dof]) for dof in np.flatnonzero(row)}


@dataclass(frozen=True)
class LinearModel:
    kernel: Kernel
    inertia: Array  # by dof
    drag: Array  # by dof
    stiffness: Array  # by row
    damping: Array  # row, dof
    jacobian: Array  # row, dof
    fixed: list[int]  # immovable dofs
    held: list[int]  # rows with no slip
    tyres: list[int]  # rows that grip with some slip, as dampers
    speeds: Array  # by dof
    yields: Mask  # rows that are springs or dampers
    is_still: Mask  # rows whose slip is 0 at present
    loose: list[str]  # the links and wheels that slip or are slack

    def free_motions(self, held: Iterable[int]) -> tuple[Array, list[int]]:
        """A basis N of the speeds that these held rows allow, and the dof that is 1 in each."""
        rows = [_terms(self.jacobian[row]) for row in held] + [{dof: 1.0} for dof in self.fixed]
        speeds = Echelon(dict(enumerate(rows)), len(self.inertia)).motions()
        column_of = {free: n for n, free in enumerate(sorted(set().union(*speeds)))}
        basis = np.zeros((len(speeds), len(column_of)))
        for dof, terms in enumerate(speeds):
            basis[dof, [column_of[free] for free in terms]] = list(terms.values())
        return basis, list(column_of)

    def unit_motions(self, held: Iterable[int]) -> Array:
        """The same basis, mass-normalised so that Nᵀ M N = 1."""
        basis, _ = self.free_motions(held)
        # Scale each column first, as a long reduction makes their inertias differ too much.
        basis /= np.sqrt(self.inertia @ basis**2)
        lower = np.linalg.cholesky(basis.T @ (self.inertia[:, None] * basis))
        return np.asarray(np.linalg.solve(lower, basis.T).T, np.float64)

    def damping_of(self, basis: Array) -> Array:
        """Nᵀ C N"""
        matrix: Array = basis.T @ (self.drag[:, None] * basis)
        return matrix + (self.jacobian @ basis).T @ (self.damping @ basis)

    def stiffness_of(self, basis: Array) -> Array:
        """Nᵀ K N"""
        windups = self.jacobian @ basis
        matrix: Array = windups.T @ (self.stiffness[:, None] * windups)
        return matrix

    def system_matrix(self, unit_basis: Array) -> Array:
        """The matrix A of x' = A x, for x = (q, v) in a mass-normalised basis."""
        unit = np.eye(unit_basis.shape[1])
        forces = [-self.stiffness_of(unit_basis), -self.damping_of(unit_basis)]
        return np.block([[0 * unit, unit], forces])


def _field(kernel: Kernel, offsets: ElementOffsets, name: str) -> float:
    return kernel.requested(offsets.field(name)) if name in offsets.type.equations.slots else 0.0


def _an_instant_later(present: Kernel) -> Kernel:
    """A copy of the kernel, in which the values that were set have taken effect."""
    kernel = Kernel(present.lowered)
    kernel.restore(present.save())
    kernel.request(kernel.lowered.whole.field("method"), 0)
    for field in averaging_fields(kernel.lowered):
        kernel.request(field, 1)
    for part in kernel.lowered.groups["parts"].values():
        if RIPPLED in part.type.equations.slots:
            kernel.request(part.field(RIPPLED), 0)
    kernel.step(INSTANT)
    return kernel


def _jacobian(kernel: Kernel) -> Array:
    tables, counts = kernel.lowered.tables, kernel.lowered.counts
    jacobian = np.zeros((counts["row_count"], counts["dof_count"]))
    row_of = np.repeat(np.arange(len(jacobian)), np.diff(tables["shapes"]["first_entry"]))
    np.add.at(jacobian, (row_of, tables["entry_dofs"]), kernel.sections()["entries"])
    return jacobian


def curve_falls(kernel: Kernel, speeds: Array) -> Iterator[tuple[int, float]]:
    """(dof, -d torque / d speed) for each curve."""
    lowered, rows = kernel.lowered, kernel.sections()["rows"]
    for curve in lowered.tables["curves"]:
        segments = rows[curve["first_row"] :][: curve["point_count"]]
        if len(passed := segments[segments["target"] <= speeds[curve["dof"]]]):
            yield int(curve["dof"]), float(passed["damping"][-1])


def _drags(kernel: Kernel, speeds: Array) -> Iterator[tuple[int, float]]:
    """(dof, -d torque / d speed) for each curve and air drag, beyond the dof's own damping."""
    yield from curve_falls(kernel, speeds)
    for offsets in kernel.lowered.groups["bodies"].values():
        # d(drag v²)/dv is twice the drag |v| that a step uses.
        (dof,) = offsets.dofs
        yield dof, _field(kernel, offsets, "drag") * abs(speeds[dof])


def _nonlinear_slopes(kernel: Kernel, speeds: Array, jacobian: Array, is_nonlinear: Mask) -> Array:
    """d torque / d speed of the flow rows, by central differences with every dof driven."""
    slopes, trial = np.zeros_like(jacobian), Kernel(kernel.lowered)
    dofs, rows = (trial.sections()[name] for name in ("dofs", "rows"))
    for dof in np.flatnonzero(jacobian[is_nonlinear].any(axis=0)):
        # A step from rest must not be lost in the rounding of the other side's speed.
        joined = jacobian[is_nonlinear & (jacobian[:, dof] != 0)].any(axis=0)
        size = max(abs(speeds[dof]), abs(speeds[joined]).max() / 100)
        delta = _PERTURBATION * (size or _PERTURBATION)
        for way in (1, -1):
            trial.restore(kernel.save())
            for bound in ("low", "high", "gain", "counter_gain"):
                rows[bound][~is_nonlinear] = 0
            dofs["driven"], dofs["driven_speed"] = 1, speeds
            dofs["driven_speed"][dof] += way * delta
            trial.step(INSTANT)
            slopes[is_nonlinear, dof] += way * rows["torque"][is_nonlinear] / (2 * delta)
    return slopes


class _RowStates:
    """Which rows hold, which grip as tyres, and which yield as springs or dampers.

    A first guess comes from each row's law and bounds. `classify` corrects it for each element.
    """

    def __init__(self, kernel: Kernel, jacobian: Array, speeds: Array) -> None:
        self._kernel, self._rows = kernel, (rows := kernel.sections()["rows"])
        shapes = kernel.lowered.tables["shapes"][:-1]
        laws, self._leaders = shapes["law"], shapes["leader"]
        has_following_bound = (rows["gain"] > 0) & (rows["torque"][self._leaders] != 0)
        self._is_on = (rows["low"] < rows["high"]) | has_following_bound
        is_rigid = (rows["low"] <= -abi.UNLIMITED) & (rows["high"] >= abi.UNLIMITED)
        self.is_still = np.abs(jacobian @ speeds) <= _NO_SLIP * (abs(jacobian) @ abs(speeds))
        self._joins_dofs = np.count_nonzero(jacobian, axis=1) > 1
        is_grip, is_spring = laws == _LAW["GRIP"], laws == _LAW["SPRING"]
        self._is_dry = (laws == _LAW["HOLD"]) | (is_grip & (rows["compliance"] == 0))
        self._is_tyre = self._is_on & is_grip & ~self._is_dry
        self._is_contact = is_spring & ~is_rigid & (rows["stiffness"] > 0)
        self.is_nonlinear: Mask = laws == _LAW["NONLINEAR"]
        self.holds: Mask = self._is_on & self._is_dry & (is_rigid | self.is_still)
        self.grips: Mask = self._is_tyre & (rows["active_bound"] == 0)
        # A governor is a damper between its bounds. A contact's damper has none of its own.
        is_between = (rows["low"] < rows["torque"]) & (rows["torque"] < rows["high"])
        is_damper = (laws == _LAW["DAMPER"]) & (is_rigid | is_between)
        self.yields: Mask = (is_rigid & is_spring) | is_damper

    def classify(self, offsets: ElementOffsets, is_locked: bool) -> bool:
        """Corrects the element's rows, and returns whether it slips or is slack."""
        shapes = dict(zip(offsets.rows, offsets.type.equations.rows, strict=True))
        is_loose = self._classify_contacts([n for n in shapes if not shapes[n].is_piece], is_locked)
        if pieces := [row for row, shape in shapes.items() if shape.is_piece]:
            self._classify_pieces(pieces, offsets.rows)
            is_loose = not (self.yields * self._rows["stiffness"])[offsets.rows].any()
        has_brake = any(_field(self._kernel, offsets, name) > 0 for name in _BRAKES)
        for row, shape in shapes.items():
            if self._is_tyre[row]:
                self.grips[row] |= is_locked
                is_loose |= not self.grips[row]
            elif not self._is_dry[row]:
                continue
            elif shape.slides:
                self.holds[row] = is_locked
            elif shape.is_brake:
                # Bearing friction sticks at rest too, but only a brake fixes a part in the modes.
                is_part = len(offsets.type.equations.ends) == 1
                self.holds[row] = (self.holds[row] and has_brake) or (is_locked and is_part)
            elif shape.leader is not None and shape.reported_as == "torque":
                # The friction of a gear's efficiency holds only if the gear is self-locking.
                self.holds[row] = self.is_still[row] and self._rows["counter_gain"][row] >= 1
            else:
                self.holds[row] |= is_locked and self._joins_dofs[row]
                is_loose |= self._is_on[row] and not self.holds[row]
        return bool(is_loose)

    def _classify_pieces(self, pieces: list[int], own: range) -> None:
        """Each bears between two windups. At a point of a curve, the one above it does."""
        for row in pieces:
            piece = self._rows[row]
            torque = piece["stiffness"] * (piece["windup"]["value"] + _PAST_A_POINT - piece["play"])
            bears = piece["low"] < torque < piece["high"]
            self.yields[[n for n in own if row in (n, self._leaders[n])]] = bears

    def _classify_contacts(self, own: list[int], is_locked: bool) -> bool:
        """Of a backlash's two flanks, one always bears. A lone contact may be slack."""
        if not (contacts := [row for row in own if self._is_contact[row]]):
            return False
        first = self._rows[contacts[0]]
        depth = (first["windup"]["value"] - first["play"]) * (1 if first["high"] > 0 else -1)
        bears = is_locked or len(contacts) > 1 or depth > -INSTANT
        self.yields[[row for row in own if contacts[0] in (row, self._leaders[row])]] = bears
        return not bears


def warn_of_own_laws(kernel: Kernel) -> None:
    """For analyses that take each coefficient as constant."""
    for name, offsets in kernel.lowered.groups["links"].items():
        if isinstance(eq := offsets.type.equations, OwnEquations) and eq.follows_motion:
            warn(
                f"link {name!r}: the linear model leaves out how its coefficients vary with speed "
                "or angle; state a law of speeds with eq.nonlinear, or use linearize()"
            )


def warn_of_friction_and_ripple(linear: LinearModel, neglect: Iterable[str]) -> None:
    """For the links whose stiffness or ratio is not the one that the linear model has."""
    lowered, sections = linear.kernel.lowered, linear.kernel.sections()
    accepted = matching(neglect, lowered.elements, "part or link")
    cure = "list it under `neglect` in the [vibration] table"
    for name, link in lowered.groups["links"].items():
        if name in accepted:
            continue
        for row, shape in zip(link.rows, link.type.equations.rows, strict=True):
            if shape.slides and row not in linear.held and sections["rows"]["high"][row] > 0:
                warn(
                    f"link {name!r}: the linear model leaves out its friction, which damps a large "
                    f"swing and holds against a small one; name it in `locked`, or {cure}"
                )
        if isinstance(link.element, Cardan):
            ripple = 1 / np.cos(sections["fields"][link.field("bend")]) - 1
            if ripple > _MOST_RIPPLE:
                warn(
                    f"link {name!r}: the linear model takes its ratio as 1, though that swings by "
                    f"{100 * ripple:.2g} %; check its effect by a run in time, and then {cure}"
                )


def linear_model(present: Kernel, locked: Iterable[str] = ()) -> LinearModel:
    """`locked` names clutches and the like that are to hold, though they are open or slipping."""
    lowered = present.lowered
    if (count := lowered.counts["dof_count"]) > _MOST_DOFS:
        raise ModelError(f"modes are found for up to {_MOST_DOFS} parts; this network has {count}")
    known, locked = lowered.elements, [locked] if isinstance(locked, str) else list(locked)
    if unknown := [name for name in locked if name not in known]:
        raise ModelError(*(f"locked: nothing is named {n!r}; {suggest(n, known)}" for n in unknown))
    kernel = _an_instant_later(present)
    dofs, rows, jacobian = kernel.sections()["dofs"], kernel.sections()["rows"], _jacobian(kernel)
    # The speeds from before that short step, so that a new ratio cannot make a locked clutch slip.
    speeds = np.where(dofs["driven"] != 0, dofs["speed"], present.sections()["dofs"]["speed"])
    states = _RowStates(kernel, jacobian, speeds)
    loose = [name for name, offsets in known.items() if states.classify(offsets, name in locked)]

    drag = dofs["damping"].copy()
    for dof, fall in _drags(kernel, speeds):
        drag[dof] += fall
    damping = np.where(states.yields, rows["damping"], 0.0)
    damping[states.grips] = 1 / rows["compliance"][states.grips]
    # A host's inertia at a flange is unknown, so is 0. A port that no row holds counts as fixed.
    is_port, is_tied = dofs["is_port"] != 0, jacobian[states.holds].any(axis=0)
    hosts = [flange.dofs[-1] for flange in lowered.groups["flanges"].values()]
    inertia = dofs["inertia"].copy()
    inertia[hosts] = 0
    return LinearModel(
        kernel=kernel,
        inertia=inertia,
        drag=drag,
        stiffness=np.where(states.yields, rows["stiffness"], 0.0),
        damping=damping[:, None] * jacobian
        + _nonlinear_slopes(kernel, speeds, jacobian, states.is_nonlinear),
        jacobian=jacobian,
        fixed=np.flatnonzero((dofs["driven"] != 0) | (is_port & ~is_tied)).tolist(),
        held=np.flatnonzero(states.holds).tolist(),
        tyres=np.flatnonzero(states.grips).tolist(),
        speeds=speeds,
        yields=states.yields,
        is_still=states.is_still,
        loose=loose,
    )
