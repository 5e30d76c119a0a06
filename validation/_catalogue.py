"""All cases by family, and which of them a run takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import (
    _brakes,
    _clutches,
    _differentials,
    _gears,
    _launch,
    _outside_data,
    _road,
    _sources,
    _split_grip,
    _springs,
)
from ._car import COUPLED, STRAIGHT
from ._case import Case

_COUPLED_CARS, _OUTSIDE_DATA = "Cars as coupled FMUs", "Against outside data"

FAMILIES: Mapping[str, Sequence[Case]] = {
    "Shafts and gears": _gears.CASES,
    "Clutches": _clutches.CASES,
    "Differentials": _differentials.CASES,
    "Brakes and drag": _brakes.CASES,
    "Torque curves and driven parts": _sources.CASES,
    "Springs": _springs.CASES,
}


@dataclass(frozen=True)
class _Extra:
    """A case that runs only when asked for."""

    family: str
    title: str
    # Takes the title, and the folder of reference data if it needs one.
    make: Callable[..., Case]
    is_long: bool = False
    needs_data: bool = False

    @property
    def options(self) -> str:
        return " ".join(["--full"] * self.is_long + ["--reference DIR"] * self.needs_data)


_EXTRAS = (
    _Extra(_COUPLED_CARS, "Top speed", _road.top_speed, is_long=True),
    _Extra(_OUTSIDE_DATA, "Magic Formula against MFeval", _outside_data.mfeval, needs_data=True),
    _Extra(
        _OUTSIDE_DATA, "The driver follows UDDS", _outside_data.udds, is_long=True, needs_data=True
    ),
)


def select(full: bool, reference: Path | None) -> tuple[dict[str, list[Case]], dict[str, str]]:
    """The cases to run by family, and the options that would add each of the others."""
    families = {family: list(cases) for family, cases in FAMILIES.items()}
    # Built here and not on import, because the launch integrates its reference.
    for family, car in (("Cars in one native FMU", STRAIGHT), (_COUPLED_CARS, COUPLED)):
        families[family] = [_launch.launch(car), *_split_grip.cases(car), *_road.cases(car)]
    left_out = {}
    for extra in _EXTRAS:
        if (extra.is_long and not full) or (extra.needs_data and reference is None):
            left_out[extra.title] = extra.options
        else:
            case = extra.make(extra.title, *[reference] * extra.needs_data)
            families.setdefault(extra.family, []).append(case)
    return families, left_out
