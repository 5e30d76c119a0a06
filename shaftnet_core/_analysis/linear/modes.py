"""Natural frequencies, damping ratios and mode shapes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.optimize import linear_sum_assignment

from ..._base.arrays import Array
from ..._elements.links.bar import Bar
from .model import LinearModel

# A damped motion belongs to an undamped mode that holds this share of its kinetic energy.
_SAME_MODE = 0.5


class Undamped(NamedTuple):
    frequencies: Array  # angular, ascending
    shapes: Array  # dof, mode:  Φᵀ M Φ = 1
    torques: Array  # row, mode:  k J Φ, without the rounding that a stiff spring would magnify


def undamped(linear: LinearModel, held: Sequence[int]) -> Undamped:
    """The modes in which these rows do not slip.

    The frequencies are the singular values of √k J N. The eigenvalues of Nᵀ K N are their squares,
    and would lose a soft mode beside a stiff one.
    """
    springs = np.flatnonzero(linear.stiffness)
    basis, rigid = linear.unit_motions(held), linear.unit_motions([*held, *springs])
    roots = np.sqrt(linear.stiffness[springs, None])
    strains = roots * (linear.jacobian[springs] @ basis)
    loads, sizes, directions = np.linalg.svd(strains, full_matrices=False)
    elastic = np.arange(basis.shape[1] - rigid.shape[1])[::-1]
    frequencies = np.r_[np.zeros(rigid.shape[1]), sizes[elastic]]
    torques = np.zeros((len(linear.stiffness), len(frequencies)))
    torques[springs, rigid.shape[1] :] = roots * loads[:, elastic] * sizes[elastic]
    return Undamped(frequencies, np.hstack([rigid, basis @ directions[elastic].T]), torques)


def _poles(linear: LinearModel, frequencies: Array, shapes: Array) -> np.ndarray:
    """The oscillating pole that belongs to each mode, or NaN."""
    basis = linear.unit_motions(linear.held)
    matched = np.full(len(frequencies), np.nan + 1j * np.nan)
    if not linear.damping_of(basis).any():
        return np.where(frequencies > 0, 1j * frequencies, matched)
    poles, states = np.linalg.eig(linear.system_matrix(basis))
    oscillates = poles.imag > 0
    poles, speeds = poles[oscillates], states[basis.shape[1] :, oscillates]
    speeds = speeds / np.linalg.norm(speeds, axis=0)
    shares = np.abs((shapes.T * linear.inertia) @ basis @ speeds) ** 2
    for mode, pole in zip(*linear_sum_assignment(shares, maximize=True), strict=True):
        # Modes of one frequency may be mixed in any way, so they count together.
        alike = np.isclose(frequencies, frequencies[mode], rtol=1e-9, atol=0)
        if frequencies[mode] and shares[alike, pole].sum() > _SAME_MODE:
            matched[mode] = poles[pole]
    return matched


def modes(linear: LinearModel) -> xr.Dataset:
    lowered = linear.kernel.lowered
    # Tyres roll without slip.
    frequencies, shapes, _ = undamped(linear, [*linear.held, *linear.tyres])
    elastic = np.where(frequencies > 0, frequencies, np.nan)
    poles = _poles(linear, frequencies, shapes)
    # ζ = -Re λ / |λ|. An overdamped mode takes φᵀ C φ / 2ω, which for damping that is
    # proportional to mass and stiffness is the same.
    modal = np.diag(linear.damping_of(shapes)) / (2 * elastic)
    ratios = np.where(np.isnan(poles), modal, -poles.real / np.abs(poles)) + 0.0

    strain = linear.stiffness[:, None] * (linear.jacobian @ shapes) ** 2 / elastic**2
    springs = {n: e.rows for n, e in lowered.elements.items() if linear.stiffness[e.rows].any()}
    shares = [strain[rows].sum(axis=0) for rows in springs.values()]
    parts = {n: e.dofs for group in ("parts", "bodies") for n, e in lowered.groups[group].items()}
    # A bar counts as a part, which swings as the disc of it that swings most.
    bars = {n: e.dofs for n, e in lowered.groups["links"].items() if isinstance(e.element, Bar)}
    # It stands after the first of its ends, so that a line's shape reads in order.
    rank = {dofs[0]: number for number, dofs in enumerate(parts.values())}
    places = {name: min(rank[end] for end in dofs[:2]) + 0.5 for name, dofs in bars.items()}
    places |= {name: number for number, name in enumerate(parts)}
    parts |= {name: dofs[2:] for name, dofs in bars.items()}
    parts = {name: parts[name] for name in sorted(parts, key=places.__getitem__)}
    amplitudes, energy = np.zeros((2, len(frequencies), len(parts)))
    for column, dofs in enumerate(parts.values()):
        swings = shapes[dofs]
        amplitudes[:, column] = np.take_along_axis(swings, np.abs(swings).argmax(0)[None], 0)
        energy[:, column] = linear.inertia[dofs] @ swings**2
    # Scale by the first of the largest amplitudes, so that rounding cannot flip a symmetric mode.
    sizes = np.abs(amplitudes)
    largest = (sizes >= (1 - 1e-9) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    scales = amplitudes[np.arange(len(amplitudes)), largest]

    def described(dims: str, values: Array, meaning: str, units: str = "") -> xr.Variable:
        attributes = {"description": meaning} | ({"units": units} if units else {})
        return xr.Variable(dims.split(), values, attributes)

    variables = {
        "frequency": described("mode", frequencies / (2 * np.pi), "Undamped frequency", "Hz"),
        "dampingRatio": described("mode", ratios, "Damping over critical damping"),
        "dampedFrequency": described(
            "mode", poles.imag / (2 * np.pi), "Frequency of the free swing", "Hz"
        ),
        "shape": described(
            "mode part",
            amplitudes / np.where(scales, scales, 1)[:, None] + 0.0,
            "Each part's swing, the largest being 1",
        ),
        "kineticShare": described("mode part", energy, "Share of the mode's kinetic energy"),
        "strainShare": described(
            "mode spring",
            np.reshape(shares, (len(springs), len(frequencies))).T,
            "Share of the mode's strain energy",
        ),
    }
    coords = {
        "mode": np.arange(len(frequencies)),
        "part": np.array([*parts], str),
        "spring": np.array([*springs], str),
    }
    attributes = {"name": lowered.model.name, "loose": ", ".join(linear.loose)}
    return xr.Dataset(variables, coords, attributes)
