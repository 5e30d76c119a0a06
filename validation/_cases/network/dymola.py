"""Cases whose answers are Dymola's reference results for the Modelica Standard Library."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from shaftnet.adapters import read_table
from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, Equation, NeedsData
from ..._harness.checks import Basis, Check, Comparison, Values, column
from ..._harness.grid import Grid, Run
from ..._harness.rigs import IN_PYTHON
from .dymola_models import EXAMPLES, RATE, Example, Holder, Sum

_SHARE_OF_SIZE = 1e-3
_EVENT_LIMIT = 1e-3
# Dymola keeps a stuck speed within about 1e-10 of 0.
_STUCK = 1e-9
_LEDGER = ("energy.*", "settled")


@dataclass(frozen=True, eq=False)
class _Follows:
    """At each of the reference's rows."""

    label: str
    signal: Sum
    times: Array
    values: Array
    plot: bool
    basis: Basis = Basis.LIMIT

    def compare(self, result: xr.Dataset, grid: Grid) -> Comparison:
        total = np.sum([factor * column(result, n) for n, factor in self.signal.items()], axis=0)
        units = result[next(iter(self.signal))].attrs["units"]
        limit = _SHARE_OF_SIZE * float(np.abs(self.values).max())
        simulated = np.interp(self.times, grid.t, total)
        return Comparison(self.times, simulated, self.values, limit, units)


def _changes(holder: Holder, times: Array, values: Array) -> Array:
    """The first and last instant of each spell of holding, but for the run's own ends."""
    holds = np.abs(values) >= holder.play - _STUCK if holder.play else np.abs(values) <= _STUCK
    rows = np.flatnonzero(np.diff(holds))
    found = times[np.where(holds[rows], rows, rows + 1)]
    return np.asarray(found[found > 1 / RATE])


def _event_times(holder: Holder, expected: Array, result: xr.Dataset) -> Array:
    if "events.time" in result:
        return np.extract(result["events.source"] == holder.name, column(result, "events.time"))
    # `tick` lists no events, and an open clutch between parts at rest has no slip either.
    found = _changes(holder, column(result, "time"), column(result, holder.variable))
    nearest: Array = found[np.abs(found - expected[:, None]).argmin(axis=1)]
    return nearest


def _case(example: Example, title: str, folder: Path) -> Case:
    name = f"msl/{example.name}.csv"
    if not (folder / name).is_file():
        raise ModelError(
            f"reference data in {folder}: has no {name}; put it there, from "
            "github.com/modelica/MAP-LIB_ReferenceResults at v4.0.0, or choose cases with --only"
        )
    headings = list(dict.fromkeys([*example.signals, *(h.column for h in example.holders)]))
    units = {"time": "s"} | dict.fromkeys(headings, "")
    times, *columns = read_table(folder / name, units, skip_others=True)
    reference = dict(zip(headings, columns, strict=True))

    checks: list[Check] = [
        _Follows(heading, signal, times, reference[heading], plot=number == 1)
        for number, (heading, signal) in enumerate(example.signals.items())
    ]
    for holder in example.holders:
        expected = _changes(holder, times, reference[holder.column])
        measured = partial(_event_times, holder, expected)
        label = f"events of {holder.name}"
        checks.append(Values(label, measured, expected, absolute=_EVENT_LIMIT, units="s"))
    variables = [name for signal in example.signals.values() for name in signal]
    methods = ("precise",) if example.needs_precise else ("tick", "precise")
    return Case(
        name=f"dymola_{example.name}",
        title=title,
        setup=f"{example.setup} Each step holds its inputs at the values of its middle.",
        rig=IN_PYTHON,
        runs=[Run(RATE, method=method) for method in methods],
        parts=example.parts,
        links=example.links,
        inputs=example.inputs,
        duration=example.duration,
        outputs=[*variables, *(holder.variable for holder in example.holders), *_LEDGER],
        closed_form=[
            Equation(
                f"|Δy| ≤ {_SHARE_OF_SIZE:g}·max|y|",
                f"Limit, for every angle and speed y in {name}, which Dymola 2020x computed.",
            ),
            Equation(
                f"|Δt| ≤ {_EVENT_LIMIT:g} s", "Limit, for every stick, slip, contact and release."
            ),
        ],
        checks=checks,
    )


CASES = tuple(NeedsData(f"MSL {example.name}", partial(_case, example)) for example in EXAMPLES)
