"""The families of whole cars. They are made on demand, since the launch integrates its answer."""

from ..._harness.case import Case, NeedsData, cases_in
from . import chassis, launch, outside_data, relaxation, road, split_grip, step_steer
from .saloon import COUPLED, STRAIGHT, Car

OUTSIDE_DATA = (
    NeedsData("Magic Formula against MFeval", outside_data.mfeval),
    NeedsData("The driver follows UDDS", outside_data.udds, is_long=True),
    *step_steer.CASES,
)
CHASSIS = cases_in(chassis)


def _for_either(car: Car) -> list[Case]:
    return [launch.launch(car), *split_grip.cases(car), road.slope_hold(car), road.coast_down(car)]


def in_one_fmu() -> list[Case]:
    return _for_either(STRAIGHT)


def coupled() -> list[Case]:
    return [*_for_either(COUPLED), road.slow_turn(), road.top_speed(), relaxation.toe_in()]
