"""Checks that every case must pass, whatever its machine."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from ._checks import ROUNDING, Basis, Check, Comparison, Derived, column, exact, flag
from ._grid import Array, Grid


@dataclass(frozen=True)
class LedgerCloses:
    """Δ(kinetic + elastic) = supplied − dissipated − numerical, to rounding in the largest term."""

    label: str = "energy ledger closes"
    basis: Basis = Basis.EXACT
    plot: bool = False

    def compare(self, result: xr.Dataset, grid: Grid) -> Comparison:
        names = ("kinetic", "elastic", "supplied", "dissipated", "numerical")
        terms = np.array([column(result, f"energy.{name}") for name in names])
        kinetic, elastic, supplied, dissipated, numerical = terms
        stored = kinetic + elastic
        return Comparison(
            time=grid.t,
            simulated=stored - stored[0],
            expected=supplied - dissipated - numerical,
            limits=ROUNDING * float(np.abs(terms).max()),
            units="J",
        )


def _count_non_finite(result: xr.Dataset) -> Array:
    series = (v for v in result.data_vars.values() if v.dims == ("time",))
    outputs = np.array([variable.values for variable in series], dtype=np.float64)
    return np.asarray((~np.isfinite(outputs)).sum(axis=0), dtype=np.float64)


INVARIANTS: tuple[Check, ...] = (
    flag(Derived("outputs that are not finite", "", _count_non_finite), lambda _: 0),
    exact(Derived("time", "s", lambda result: column(result, "time")), lambda g: g.t),
)
