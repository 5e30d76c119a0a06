"""What a vehicle used on its cycle, as a function of a result and as metrics of a sweep."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shaftnet.core import ModelError
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.variable import TRIP, Variable, decode_name

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    import xarray as xr

UNITS = {
    "distance": "km",
    "electricity": "kWh/100 km",
    "fuel": "L/100 km",
    "range": "km",
    "charge_change": "",
    "worst_miss": "km/h",
    "shifts": "",
}
_READ = {
    TRIP: ("distance", "worstMiss"),
    "batteries": ("energy", "charge", "fullEnergy"),
    "engines": ("fuelVolume", "tankVolume", "energy"),
    "transmissions": ("shifts",),
}
_JOULES_PER_KWH = 3.6e6
# A hybrid that takes more of its energy from its cells could not keep that up for a whole tank.
_MOST_FROM_CELLS = 0.05
# Of `fullEnergy`, which follows a `voltage` that is an expression.
_MOST_DRIFT = 0.001


def is_summarised(variable: Variable) -> bool:
    """Whether the summary reads this output."""
    return variable.field in _READ.get(variable.group, ())


def driver_count(outputs: "Iterable[str]") -> int:
    return sum((v.group, v.field) == (TRIP, "distance") for v in map(decode_name, outputs))


def check_vehicle(outputs: "Iterable[str]") -> None:
    if (count := driver_count(outputs)) != 1:
        raise ModelError(
            f"a summary is of one vehicle, and this has {count} drivers; keep the outputs of one"
            if count
            else "a vehicle's summary needs `trip.distance`; add the library's `driver` to the "
            "model's assemblies, and record `*.trip.*`"
        )


def summary_between(first: "Mapping[str, float]", last: "Mapping[str, float]") -> dict[str, float]:
    """From the outputs in a run's first and last rows, by name."""
    ends, gains = defaultdict(list), defaultdict(list)
    for variable in filter(is_summarised, map(decode_name, last)):
        key = variable.group, variable.field
        ends[key].append(last[variable.name])
        gains[key].append(last[variable.name] - first[variable.name])
    check_vehicle(last)
    km = gains[TRIP, "distance"][0] / 1000
    per_100_km = 100 / km if km > 0 else math.nan
    summary = {"distance": km}
    drawn, full = gains["batteries", "energy"], ends["batteries", "fullEnergy"]
    if drawn:
        summary["electricity"] = sum(drawn) / _JOULES_PER_KWH * per_100_km
    if burnt := gains["engines", "fuelVolume"]:
        summary["fuel"] = 1000 * sum(burnt) * per_100_km
    if drawn and len(full) == len(drawn) and not any(burnt):
        # By energy and not by charge, since the first kilometres have the highest voltage.
        summary["range"] = km * sum(full) / sum(drawn) if sum(drawn) > 0 else math.inf
        if abs(sum(gains["batteries", "fullEnergy"])) > _MOST_DRIFT * sum(full):
            warn(
                "the range is unsure, since the batteries' `fullEnergy` changed during the run; "
                "give `voltage` as points over the charge, or `capacity` as an energy"
            )
    lives_on_fuel = sum(drawn) <= _MOST_FROM_CELLS * sum(gains["engines", "energy"])
    if any(burnt) and lives_on_fuel and len(tanks := ends["engines", "tankVolume"]) == len(burnt):
        summary["range"] = km * sum(tanks) / sum(burnt)
    if (changes := gains["batteries", "charge"]) and len(changes) in (1, len(full)):
        weights = full if changes[1:] else [1.0]
        summary["charge_change"] = math.fsum(
            change * weight / sum(weights) for change, weight in zip(changes, weights, strict=True)
        )
    if misses := ends[TRIP, "worstMiss"]:
        summary["worst_miss"] = 3.6 * max(misses)
    if shifts := gains["transmissions", "shifts"]:
        summary["shifts"] = sum(shifts)
    return summary


def vehicle_summary(result: "xr.Dataset") -> dict[str, float]:
    """Sums up what a vehicle used between a result's first and last rows.

    Args:
        result: One run of a model with the library's `driver`, or of its FMU.

    Returns:
        Those of these figures that the vehicle has and the result records: `distance` (km),
        `electricity` from the cells (kWh/100 km), `fuel` (L/100 km), `range` on full tanks or, if
        no fuel was burnt, on full batteries (km), `charge_change` (-1 to 1), `worst_miss` of the
        cycle's speed since the run began (km/h), and the number of `shifts`.

    Raises:
        ModelError: The result is not that of one run of one vehicle.
    """
    if "time" not in result.dims or set(result.dims) - {"time", "event"}:
        raise ModelError("give one run over `time`; for a sweep, use metrics=vehicle_metrics()")
    series = {str(n): v.values for n, v in result.variables.items() if v.dims == ("time",)}
    read = {name: values for name, values in series.items() if is_summarised(decode_name(name))}
    first, last = ({name: float(values[row]) for name, values in read.items()} for row in (0, -1))
    return summary_between(first, last)


@dataclass(frozen=True)
class SummaryMetric:
    """One figure of the summary. A sweep works it out from only the outputs that it reads."""

    figure: str

    def __call__(self, result: "xr.Dataset") -> float:
        return vehicle_summary(result).get(self.figure, math.nan)


def vehicle_metrics() -> dict[str, Callable[["xr.Dataset"], float]]:
    """The figures of `vehicle_summary`, for the `metrics` of a sweep.

    Returns:
        A metric for each figure, by its name and in its unit. It is NaN where a vehicle has no
        such figure.
    """
    return {figure: SummaryMetric(figure) for figure in UNITS}
