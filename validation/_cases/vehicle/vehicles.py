"""The families of whole cars. They are made on demand, since the launch integrates its answer."""

from ..._harness.case import Case, NeedsData
from . import launch, outside_data, road, split_grip
from .saloon import COUPLED, STRAIGHT

OUTSIDE_DATA = (
    NeedsData("Magic Formula against MFeval", outside_data.mfeval),
    NeedsData("The driver follows UDDS", outside_data.udds, is_long=True),
)


def in_one_fmu() -> list[Case]:
    return [launch.launch(STRAIGHT), *split_grip.cases(STRAIGHT), *road.cases(STRAIGHT)]


def coupled() -> list[Case]:
    return [
        launch.launch(COUPLED),
        *split_grip.cases(COUPLED),
        *road.cases(COUPLED),
        road.top_speed(),
    ]
