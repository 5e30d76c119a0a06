"""Cases whose answers are Dymola's reference results for the Modelica Standard Library."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from shaftnet.adapters import read_table
from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, NeedsData
from ..._harness.checks import Basis, Check, Comparison, Values, column
from ..._harness.grid import CaseGrid, RunSpec
from ..._harness.rigs import IN_PYTHON
from ..common import reference_file
from .dymola_models import EXAMPLES, Contact, Example, WeightedSum

_SHARE_OF_SIZE = 1e-3
_EVENT_LIMIT = 1e-3
# Dymola keeps a stuck speed within about 1e-10 of 0.
_STUCK = 1e-9
_WHERE_FROM = (
    "put it there, from github.com/modelica/MAP-LIB_ReferenceResults at v4.0.0, or choose cases "
    "with --only"
)
# Rows that are closer than this stand at one event.
_SAME_TIME = 1e-7
_LEDGER = ("energy.*", "settled")


def _between_rows(at: Array, times: Array, values: Array) -> Array:
    """The reference by cubic splines from event to event, since lines would use up the limit."""
    from scipy.interpolate import CubicSpline

    found = np.interp(at, times, values)
    for rows in np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) < _SAME_TIME) + 1):
        inside = (times[rows[0]] < at) & (at < times[rows[-1]])
        if inside.any():
            found[inside] = CubicSpline(times[rows], values[rows])(at[inside])
    return found


@dataclass(frozen=True, eq=False)
class _ReferenceCheck:
    """A signal against a column of the reference, at the rows of whichever has fewer."""

    label: str
    signal: WeightedSum
    times: Array
    values: Array
    plot: bool
    basis: Basis = Basis.LIMIT

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison:
        total = np.sum([factor * column(result, n) for n, factor in self.signal.items()], axis=0)
        units = result[next(iter(self.signal))].attrs["units"]
        limit = _SHARE_OF_SIZE * float(np.abs(self.values).max())
        if len(grid.t) < len(self.times):
            expected = _between_rows(grid.t, self.times, self.values)
            return Comparison(grid.t, total, expected, limit, units)
        simulated = np.interp(self.times, grid.t, total)
        return Comparison(self.times, simulated, self.values, limit, units)


def _changes(contact: Contact, times: Array, values: Array) -> Array:
    """The first and last instant of each spell of holding, but for the run's own ends."""
    holds = np.abs(values) >= contact.play - _STUCK if contact.play else np.abs(values) <= _STUCK
    rows = np.flatnonzero(np.diff(holds))
    found = times[np.where(holds[rows], rows, rows + 1)]
    return np.asarray(found[found > _EVENT_LIMIT])


def _without_grazes(times: Array) -> Array:
    """A slip that only touches 0 sticks for an instant or not at all, as rounding decides."""
    brief = np.flatnonzero(np.diff(times) < _EVENT_LIMIT)
    return np.delete(times, [*brief, *brief + 1])


def _event_times(contact: Contact, expected: Array, result: xr.Dataset) -> Array:
    if "events.time" in result:
        return np.extract(result["events.source"] == contact.name, column(result, "events.time"))
    # `tick` lists no events, and an open clutch between parts at rest has no slip either.
    found = _changes(contact, column(result, "time"), column(result, contact.variable))
    nearest: Array = found[np.abs(found - expected[:, None]).argmin(axis=1)]
    return nearest


def _case(example: Example, title: str, folder: Path) -> Case:
    name = f"msl/{example.name}.csv"
    path = reference_file(folder, name, _WHERE_FROM)
    headings = list(dict.fromkeys([*example.signals, *(h.column for h in example.contacts)]))
    units = {"time": "s"} | dict.fromkeys(headings, "")
    times, *columns = read_table(path, units, skip_others=True)
    reference = dict(zip(headings, columns, strict=True))

    checks: list[Check] = [
        _ReferenceCheck(heading, signal, times, reference[heading], plot=number == 1)
        for number, (heading, signal) in enumerate(example.signals.items())
    ]
    for contact in example.contacts:
        expected = _without_grazes(_changes(contact, times, reference[contact.column]))
        measured = partial(_event_times, contact, expected)
        label = f"events of {contact.name}"
        checks.append(Values(label, measured, expected, absolute=_EVENT_LIMIT, units="s"))
    variables = [name for signal in example.signals.values() for name in signal]
    runs = [RunSpec(60, method="precise", tolerance=example.tolerance)]
    runs += [RunSpec(example.tick_rate, method="tick")] if example.tick_rate else []
    return Case(
        name=f"dymola_{example.name}",
        title=title,
        setup=example.setup,
        rig=IN_PYTHON,
        runs=runs,
        parts=example.parts,
        links=example.links,
        duration=example.duration,
        outputs=[*variables, *(contact.variable for contact in example.contacts), *_LEDGER],
        derivation={
            f"|Δy| ≤ {_SHARE_OF_SIZE:g}·max|y|": (
                f"Limit, for every angle and speed y in {name}, which Dymola 2020x computed."
            ),
            f"|Δt| ≤ {_EVENT_LIMIT:g} s": "Limit, for every stick, slip, contact and release.",
        },
        checks=checks,
    )


CASES = tuple(NeedsData(f"MSL {example.name}", partial(_case, example)) for example in EXAMPLES)
