"""Rainflow counts of a run's signal, and the load that does the same damage."""

import numpy as np
import xarray as xr

from shaftnet.core._base.doubts import reporting, warn
from shaftnet.core._declaration.fields import Number, checked

from ._signals import samples_of, times_of

# A sine with so few rows from trough to peak may lose 8 % of its range.
_LEAST_ROWS = 4
_POSITIVE = Number("", positive=True)


@reporting
def count_cycles(result: xr.Dataset, signal: str) -> xr.Dataset:
    """Counts a signal's load cycles by the rainflow method of ASTM E1049.

    Args:
        result: A run.
        signal: The name of one of its variables, such as "links.shaft.stress".

    Returns:
        Over `cycle`: its `range` from trough to peak and its `mean`, in the signal's unit; its
        `count`, which is 1 or 0.5; and the times (s) of its `start` and `end`. There is a warning
        if the rows are too far apart to catch the peaks.
    """
    import rainflow

    values, time = samples_of(result, signal), times_of(result)
    cycles = np.reshape(list(rainflow.extract_cycles(values.tolist())), (-1, 5))
    ranges, means, counts, *ends = cycles[cycles[:, 0] > 0].T
    first, last = np.array(ends, int)
    # Weighted as damage is, so that noise does not count.
    damage = counts * (ranges / ranges.max(initial=0)) ** 3
    if damage[last - first < _LEAST_ROWS].sum() > 0.1 * damage.sum():
        warn(
            f"{signal}: large cycles take under {2 * _LEAST_ROWS} rows, so peaks fall between rows "
            "and the ranges are understated; run with a shorter step"
        )
    unit = {key: value for key, value in result[signal].attrs.items() if key == "units"}
    columns = {
        "range": (ranges, unit),
        "mean": (means, unit),
        "count": (counts, {}),
        "start": (time[first], {"units": "s"}),
        "end": (time[last], {"units": "s"}),
    }
    return xr.Dataset({name: ("cycle", *column) for name, column in columns.items()})


def damage_equivalent_load(
    result: xr.Dataset, signal: str, slope: float, *, cycles: float | None = None
) -> float:
    """Finds the one range that does as much fatigue damage as a signal's rainflow cycles.

    That is (Σ count × range^slope / cycles)^(1 / slope), by Miner's rule. Means are ignored.

    Args:
        result: A run.
        signal: The name of one of its variables.
        slope: The exponent m of the S-N curve, such as 3 for welds or 5 for a plain shaft.
        cycles: How many cycles of that range. By default, one for each second of the run.

    Returns:
        The range from trough to peak, in the signal's unit.
    """
    exponent, counted = checked("slope", slope, _POSITIVE), count_cycles(result, signal)
    number = np.ptp(times_of(result)) if cycles is None else checked("cycles", cycles, _POSITIVE)
    return equivalent_range(counted, exponent, number)


def equivalent_range(counted: xr.Dataset, slope: float, cycles: float) -> float:
    ranges = counted["range"].values
    largest = ranges.max(initial=0)
    damage = counted["count"].values @ (ranges / largest) ** slope
    return float(largest * (damage / cycles) ** (1 / slope))
